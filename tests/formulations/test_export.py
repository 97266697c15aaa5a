"""Other solvers find the same optimum in the exported programs."""

import re
import shutil
import subprocess
from fractions import Fraction as F

import highspy
import pyomo.environ as pyo
import pytest
from cases import CASES
from test_programs import TRIANGLE, methods

from exactrisk import Ball, program
from exactrisk.cli import main

SMALL = [case for case in CASES if len(case.y) <= 6 and len(set(case.y)) <= 3]


def programs(case):
    for method in methods(case):
        primal = program(case.data, case.threat, method=method)
        yield from (primal, primal.dual())


def by_qsopt(path):
    answer = path.with_suffix(".sol")
    subprocess.run(["esolver", *["-L"] * (path.suffix == ".lp"), "-O", answer, path], check=True, capture_output=True)
    return F(re.search(r"Value = (\S+)", answer.read_text())[1])


@pytest.mark.skipif(not shutil.which("esolver"), reason="needs QSopt_ex")
@pytest.mark.parametrize("case", SMALL, ids=str)
def test_qsopt_ex_finds_the_same_fraction(case, tmp_path):
    for lp in programs(case):
        for path in (tmp_path / "model.lp", tmp_path / "model.mps"):
            assert lp.write(path, exact=True) == 0
            assert lp.risk(by_qsopt(path)) == case.risk, (lp.title, path.suffix)


@pytest.mark.parametrize("case", SMALL[::3], ids=str)
def test_float_solvers_find_the_same_value(case, tmp_path):
    for lp in programs(case):
        model = lp.to_pyomo()
        pyo.SolverFactory("appsi_highs").solve(model)
        values = [pyo.value(model.objective), lp.to_cvxpy().solve("HIGHS")]
        for path in (tmp_path / "model.lp", tmp_path / "model.mps"):
            lp.write(path)
            highs = highspy.Highs()
            highs.silent()
            highs.readModel(str(path))
            highs.run()
            values.append(highs.getObjectiveValue())
        assert [lp.risk(value) for value in values] == pytest.approx([float(case.risk)] * 4, abs=1e-6), lp.title


def test_finite_decimals_are_exact_and_rounding_is_announced(tmp_path):
    path = tmp_path / "model.lp"
    assert program(*TRIANGLE, Ball(3), weights=[1, 39, 40]).write(path) == 0
    assert "= 0.0125\n" in path.read_text()
    assert program(*TRIANGLE, Ball(3)).write(path) == 3
    assert "rounded" in path.read_text()


def test_labels_cannot_add_lines_to_a_file(tmp_path):
    path = tmp_path / "model.lp"
    program([0, 1], ["a\nEnd\n", "b\rMaximize é"], Ball(1), method="stratified").write(path)
    lines = path.read_text("ascii").splitlines()
    assert lines.count("End") == 1 and not any(line.startswith("Maximize") for line in lines)


def test_a_model_can_be_extended():
    model = program(*TRIANGLE, Ball(4)).to_pyomo()
    model.no_triple = pyo.Constraint(expr=model.x["m_0_1_2"] == 0)
    pyo.SolverFactory("appsi_highs").solve(model)
    assert pyo.value(model.objective) == pytest.approx(1 / 2)


def test_the_command(tmp_path, capsys):
    words = ["export", "three-points", "--eps", "3", "--method", "mot", "-o"]
    assert main([*words, str(tmp_path / "model.mps")]) == 0
    assert "risk = 1 - 2 * optimum" in capsys.readouterr().out
    assert main([*words, str(tmp_path / "model.txt")]) == 2
