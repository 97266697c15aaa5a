"""The lessons run and show their objects, their checks can fail, and they become notebooks."""

import re
from functools import cache
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt
import nbformat
import pytest
from pictures import overprinted

from exactrisk.cli import main

LESSONS = {path.stem[:2]: path for path in sorted((Path(__file__).parents[2] / "models").glob("*.py"))}
pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


def code(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def exercises(notebook):
    return [source for source in code(notebook) if re.match(r"answer =|def answer", source)]


@cache
def worked(number):
    """The lesson's names after its last cell, the cells that showed nothing, and its figures' overprinted texts."""
    names, silent, figures = {}, [], []
    for source in code(jupytext.read(LESSONS[number])):
        printed = []
        names["print"] = lambda *values, into=printed, **_: into.extend(map(str, values))
        exec(source, names)
        figures += [overprinted(plt.figure(k)) for k in plt.get_fignums()]
        silent += [] if printed or plt.get_fignums() else [source]
        plt.close("all")
    return names, silent, figures


@pytest.mark.parametrize("number", LESSONS)
def test_a_lesson_runs(number):
    _, silent, figures = worked(number)
    assert silent == [] and figures and not any(figures)


@pytest.mark.parametrize(
    ("number", "exercise", "answer", "right"),
    [
        ("00", 1, "[0.25, 0.25, 0.5]", False),
        ("00", 2, "[-3, 0, 0]", False),
        ("01", 2, "[2, 2, -1]", False),
        ("02", 1, "[0, 0, 0, 1]", True),
        ("02", 1, "[9]", False),
        ("06", 2, "[2, -1, -1, 0, -1]", False),
        ("06", 2, "[1, 0, 0.5, 0.5, 0]", True),
        ("08", 1, '"(100, inf)"', False),
        ("08", 1, '"{-1} (0, inf)"', True),
        ("08", 2, '"[100, 101]"', False),
        ("10", 1, "0.6, 0.8000000000000001 - 0.1", False),
    ],
)
def test_a_check_tells_right_from_wrong(number, exercise, answer, right):
    source = re.sub(
        r"answer = .*", f"answer = {answer}", exercises(jupytext.read(LESSONS[number]))[exercise - 1], count=1
    )
    if right:
        exec(source, dict(worked(number)[0]))
    else:
        with pytest.raises(AssertionError):
            exec(source, dict(worked(number)[0]))


def test_notebooks_for_students_and_the_teacher(tmp_path):
    assert main(["lessons", "-o", str(tmp_path)]) == 0 == main(["lessons", "-o", str(tmp_path)])
    for number, path in LESSONS.items():
        student, teacher = (nbformat.read(tmp_path / who / f"{path.stem}.ipynb", 4) for who in ("student", "teacher"))
        nbformat.validate(student)
        assert code(teacher) == code(jupytext.read(path)) and len(exercises(student)) == len(exercises(teacher)) > 1
        for blank in exercises(student):
            with pytest.raises((AssertionError, NotImplementedError), match="no answer yet"):
                exec(blank, dict(worked(number)[0]))
    work = tmp_path / "student" / "01_duality.ipynb"
    work.write_text("a student's work")
    assert main(["lessons", "-o", str(tmp_path)]) == 2 and work.read_text() == "a student's work"
