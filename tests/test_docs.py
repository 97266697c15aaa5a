"""The manual's examples run, its tutorials show true output, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import exactrisk
from exactrisk.cli import COMMANDS, main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    printed = []
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "sh":
            for line in block.replace("\\\n", " ").splitlines():
                if line.startswith("exactrisk "):
                    assert main(shlex.split(line, comments=True)[1:]) == 0, line
        elif language == "text" and page.name.startswith("tutorial"):  # it quotes the block before it
            assert [line for line in squeezed(block) if line not in printed] == []
        printed = squeezed(capsys.readouterr().out)
    plt.close("all")


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((path, anchor))
    assert broken == []


def test_the_reference_pages_are_complete():
    api, cli = ((ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "cli.md"))
    assert [name for name in exactrisk.__all__ if f"`{name}" not in api] == []
    assert [name for name in COMMANDS if f"| `{name} " not in cli] == []
