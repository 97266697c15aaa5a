"""`exactrisk solve` and `exactrisk verify`, as a user runs them."""

import json
import os
import signal
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from exactrisk.cli import COMMANDS, main

EXACTRISK = [sys.executable, "-m", "exactrisk"]


def test_the_default_output_can_be_quoted(run):
    status, out, err = run("solve iris --eps 0.15 --metric linf")
    assert status == 0
    for part in ("7/150 ~ 0.046666667", "143/150", "the gap is 0", "7 of size 2"):
        assert part in out
    assert "petal_width" in err


def test_a_certificate_verifies_in_a_new_process_with_its_recorded_options(run):
    options = "--classes 3,8 --per-class 50 --scale 1/16 --priors 1,3"
    solved = json.loads(run(f"solve digits {options} --eps 1.1 --certificate proof.json --json")[1])
    assert 0 < Fraction(solved["risk"]) < Fraction(1, 4)
    checked = subprocess.run([*EXACTRISK, "verify", "proof.json", "digits"], capture_output=True, text=True)
    assert checked.returncode == 0
    for part in (solved["risk"], "--classes 3,8", "--scale 1/16", "100 rows", "l2 ball, eps = 11/10"):
        assert part in checked.stdout


def test_a_false_certificate_has_status_1(run, tmp_path):
    run("solve iris --eps 0.3 --certificate proof.json")
    status, out, err = run("verify proof.json wine --json")
    assert (status, json.loads(out)["status"]) == (1, "invalid")
    assert "refused" in err
    (tmp_path / "proof.json").write_text("{")
    assert run("verify proof.json iris")[0] == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve nowhere.csv --eps 1", "nowhere.csv"),
        ("solve iris --eps wide", "wide"),
        ("solve iris --eps=-1", "0 or more"),
        ("solve iris --eps 1 --power 2", "--tau"),
        ("solve iris --eps 1 --time-limit nan", "time limit"),
        ("solve iris --eps 1 --certificate missing/proof.json", "cannot write"),
        ("verify nowhere.json iris", "cannot read"),
    ],
)
def test_bad_input_has_status_2(run, line, cause):
    status, out, err = run(line)
    assert (status, out) == (2, "")
    assert cause in err


def test_an_output_never_replaces_the_data(run, tmp_path):
    table = tmp_path / "points.csv"
    table.write_text("x,label\n0.5,a\n1.5,b\n")
    assert run("solve points.csv --eps 1 --certificate points.csv")[0] == 2
    assert table.read_text() == "x,label\n0.5,a\n1.5,b\n"


def test_a_bounded_run_has_no_risk(run):
    answer = json.loads(run("solve digits --eps 20 --time-limit 0 --json")[1])
    assert (answer["status"], answer["risk"]) == ("bounded", None)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    assert stop.value.code == 0
    assert f"exactrisk {command}" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_saves_proved_bounds(run):
    rng = np.random.default_rng(0)
    np.savez("hard.npz", X=rng.normal(size=(1500, 40)), y=np.arange(1500) % 30)
    line = [*EXACTRISK, "solve", "hard.npz", "--eps", "5.3", "--certificate", "proof.json", "--json"]
    with subprocess.Popen(
        line,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        next(text for text in process.stderr if "<= risk <=" in text)
        process.send_signal(signal.SIGINT)
        answer = json.loads(process.stdout.read())
    assert (process.returncode, answer["status"]) == (0, "bounded")
    assert json.loads(run("verify proof.json hard.npz --json")[1])["upper"] == answer["upper"]


def test_data_options_that_fit_no_data_are_the_certificates_flaw(tmp_path):
    path = tmp_path / "proof.json"
    assert main(["solve", "three-points", "--eps", "3", "--certificate", str(path)]) == 0
    proof = json.loads(path.read_text())
    proof["data"]["options"]["classes"] = ["z"]
    path.write_text(json.dumps(proof))
    assert main(["verify", str(path), "three-points"]) == 1
    assert main(["verify", str(path), str(tmp_path / "missing.csv")]) == 2


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_no_false_certificate_and_loses_no_proof(run):
    with open("/dev/full", "w") as full:
        line = [*EXACTRISK, "solve", "three-points", "--eps", "3", "--certificate", "proof.json"]
        assert subprocess.run(line, stdout=full, stderr=subprocess.DEVNULL).returncode == 3
        line = [*EXACTRISK, "verify", "proof.json", "three-points"]
        assert subprocess.run(line, stdout=full, stderr=full).returncode == 3
    assert run("verify proof.json three-points")[0] == 0


def test_a_name_that_the_terminal_cannot_encode(run, tmp_path):
    (tmp_path / "数据.csv").write_text("x,label\n0.5,a\n1.5,b\n")
    run("solve 数据.csv --eps 1 --certificate proof.json")
    line, narrow = [*EXACTRISK, "verify", "proof.json", "数据.csv"], os.environ | {"PYTHONIOENCODING": "cp1252"}
    checked = subprocess.run(line, env=narrow, capture_output=True)
    assert checked.returncode == 0 and rb"\u6570\u636e.csv" in checked.stdout


def test_an_unexpected_failure_has_status_3(run, monkeypatch):
    monkeypatch.setattr("exactrisk.cli.solve.solve", lambda *_, **__: 1 / 0)
    status, _, err = run("solve three-points --eps 3")
    assert status == 3 and "ZeroDivisionError" in err


def test_gap_and_starts_of_other_budgets(run):
    run("solve iris --metric linf --eps 0.15 --certificate low.json")
    run("solve iris --metric linf --eps 0.25 --certificate high.json")
    answer = json.loads(
        run("solve iris --metric linf --eps 0.2 --start low.json --start high.json --gap 0.1 --json")[1]
    )
    assert (answer["lower"], answer["upper"]) == ("7/150", "19/150")
