import pytest

from exactrisk.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line):
        return main(line.split()), *capsys.readouterr()

    return command
