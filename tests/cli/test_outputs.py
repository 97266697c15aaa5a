"""No command writes over a file that is not its own, loses its answer to a failed save, or runs stray code."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from exactrisk import WriteError, curve, load


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def files(run, tmp_path):
    Path("d").mkdir()
    Path("d/X.csv").write_text("u,v\n0,0\n1,0\n")
    Path("d/y.csv").write_text("a\nb\n")
    Path("m.csv").write_text("u,v\n0,0\n1,0\n")
    np.savez("model.npz", coef=[1, 0], intercept=-0.5)
    os.link("d/X.csv", "hard.csv")
    Path("soft.csv").symlink_to("d/y.csv")
    assert run("solve d/X.csv --labels y.csv --eps 1 --certificate c.json")[0] == 0
    assert run("bundle c.json d/X.csv -o bundle")[0] == 0
    return contents(tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "solve {} --certificate d/y.csv",
        "solve {} --certificate d/../hard.csv",
        "solve {} --certificate soft.csv",
        "solve {} --start c.json --certificate c.json",
        "audit {} --model model.npz --adversarial m.csv --csv m.csv",
        "attack {} -o d/y.csv",
        "curve {} --model model.npz --csv model.npz",
        "curve {} --csv both.png --plot ./both.png",
        "compare {} --plan m.csv --csv m.csv",
        "compare {} --potentials m.csv --csv m.csv",
        "tradeoff {} --csv d/X.csv",
        "sweep {} --csv d/y.csv",
        "explain {} -o d/y.csv",
        "report {} -o d/y.csv",
        "figure 5 {} -o a.png --csv d/y.csv",
        "bundle bundle/certificate.json d/X.csv -o bundle",
    ],
)
def test_no_output_is_an_input_or_another_output(run, files, tmp_path, line):
    status, _, told = run(line.format("d/X.csv --labels y.csv --eps 1"))
    assert status == 2 and ("is an input" in told or "two outputs" in told)
    assert contents(tmp_path) == files


@pytest.mark.parametrize(("named", "beside"), [("task.pdf", "task.csv"), ("task.csv", "task.svg")])
def test_an_exercise_replaces_only_the_file_that_is_named(run, tmp_path, named, beside):
    assert [run(f"exercise -o {named}")[0] for _ in range(2)] == [0, 0]
    Path(beside).write_text("mine")
    before = contents(tmp_path)
    status, _, told = run(f"exercise -o {named} --seed 1")
    assert status == 2 and beside in told
    assert contents(tmp_path) == before


@pytest.fixture
def full_disk(monkeypatch):
    """For JSON files only, and only once the work is done."""
    replace = os.replace

    def failing(draft, target):
        if Path(target).suffix == ".json":
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(draft, target)

    monkeypatch.setattr(os, "replace", failing)


@pytest.mark.parametrize(
    ("line", "answer", "others"),
    [
        ("solve three-points --eps 3 --certificate c.json", "1/2", []),
        ("curve three-points --eps 2,3 --certificates c- --csv t.csv --plot p.svg", "1/2", ["p.svg", "t.csv"]),
        ("curve three-points --eps 2,3 --csv t.json --plot p.svg", "1/2", ["p.svg"]),
        ("curve three-points --breakpoints --certificates c- --csv t.csv", "2/3", ["t.csv"]),
        ("curve three-points --accuracy 0.9 --certificates c-", "eps = 2.5", []),
    ],
)
def test_a_failed_save_has_status_3_and_loses_nothing_else(run, full_disk, line, answer, others):
    status, out, told = run(line)
    assert status == 3 and "No space left" in told
    assert answer in out and sorted(os.listdir()) == others


def test_a_curve_that_cannot_be_saved_is_in_the_error(full_disk, tmp_path):
    with pytest.raises(WriteError) as caught:
        curve(load("three-points"), [0, 3], certificates=tmp_path / "c-")
    assert [solution.risk for solution in caught.value.result] == [0, 0.5]


CROSSOVER = """
from exactrisk.solvers.randomized import columns
columns.CROSS_OVER_UP_TO, found, real = 0, [], columns.basis_from_elsewhere
columns.basis_from_elsewhere = lambda *given: found.append(real(*given)) or found[-1]
sys.path[:0] = ["", pathlib.Path("elsewhere")]
assert str(exactrisk.solve(exactrisk.load("digits"), exactrisk.Ball(16)).risk) == "1013/3594"
assert found and all(basis is not None for basis in found)
"""
SWEEP = "assert len(exactrisk.sweep(exactrisk.load('iris'), map(exactrisk.Ball, [0, 1]), n_jobs=2)) == 2"


@pytest.mark.parametrize("job", [CROSSOVER, SWEEP], ids=["crossover", "sweep"])
def test_no_child_process_runs_a_file_of_the_working_folder(tmp_path, job):
    for name in ("random", "pickle", "highspy"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    code = f"import exactrisk, highspy, pathlib, random, sys\n{job}"
    subprocess.run([sys.executable, "-P", "-c", code], cwd=tmp_path, check=True)
    assert not (tmp_path / "ran").exists()
