"""Other solvers find the same optimum in the exported programs."""

import re
import shutil
import subprocess
from fractions import Fraction as F

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
from cases import CASES
from test_programs import TRIANGLE, methods

from exactrisk import Ball, LimitError, Penalty, load, program
from exactrisk.cli import main

SMALL = [case for case in CASES if len(case.y) <= 6 and len(set(case.y)) <= 3]
FLOATS = np.random.default_rng(0).random((7, 3))
AWKWARD = {
    "thirds": lambda: program(*TRIANGLE, Ball(3)),
    "no conflict": lambda: program(*TRIANGLE, Ball(0), method="mot"),
    "long decimals": lambda: program(*TRIANGLE, Ball(3), weights=[1, 2**99, 2**99 - 1]),
    "tiny weights": lambda: program(*TRIANGLE, Ball(3), weights=["1e-60", 1, 2], method="lifted"),
    "floats": lambda: program(FLOATS[:, :2], list("abcabca"), Penalty(0.7), weights=FLOATS[:, 2], method="barycenter"),
    "irrational costs": lambda: program(*TRIANGLE, Penalty(11, 1), method="stratified"),
    "huge costs": lambda: program([0, 1, 1e200], list("abc"), Penalty(3)),
    "one class": lambda: program([0, 1], ["a", "a"], Ball(1), method="strassen"),
    "added": lambda: program(*TRIANGLE, Ball(4)).with_constraint({"m_0_1_2": np.pi, "m_0": "-1/7"}, "<=", 0.1, "e1"),
}


def programs(case):
    for method in methods(case):
        primal = program(case.data, case.threat, method=method)
        yield from (primal, primal.dual())


def output(*words):
    if not shutil.which(words[0]):
        pytest.skip(f"needs {words[0]}")
    return subprocess.run(words, check=True, capture_output=True, text=True, timeout=60).stdout


def by_highs(path):
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getObjectiveValue()


def by_cbc(path):
    answer = path.with_suffix(".cbc")
    answer.unlink(missing_ok=True)
    log = output("cbc", path, "solve", "solution", answer)
    assert not re.search("ERROR|Bad image|Invalid", log), log
    return float(re.match(r"Optimal - objective value (\S+)", answer.read_text())[1])


def by_glpk(path):
    answer = path.with_suffix(".glpk")
    output("glpsol", "--lp" if path.suffix == ".lp" else "--freemps", path, "-o", answer)
    return float(re.search(r"OPTIMAL\nObjective: +objective = (\S+)", answer.read_text())[1])


def by_qsopt(path):
    answer = path.with_suffix(".sol")
    answer.unlink(missing_ok=True)
    output("esolver", *(["-L"] if path.suffix == ".lp" else []), "-O", answer, path)
    return F(re.search(r"Value = (\S+)", answer.read_text())[1])


def risks(lp, solver, folder, exact):
    """What each format gives, by the formula in the file's own header."""
    for path in (folder / "model.lp", folder / "model.mps"):
        lp.write(path, exact=exact)
        formula = re.search(r"risk = (.*)", path.read_text())[1]
        formula = formula.replace("weight of the lighter class", "lighter")
        yield eval(formula, {"optimum": solver(path), "lighter": lp.risk(0)})


@pytest.mark.parametrize("case", SMALL[::2], ids=str)
def test_qsopt_ex_finds_the_same_fraction(case, tmp_path):
    for lp in programs(case):
        assert list(risks(lp, by_qsopt, tmp_path, exact=True)) == [case.risk] * 2, lp.title


@pytest.mark.parametrize("solver", [by_highs, by_cbc, by_glpk])
@pytest.mark.parametrize("case", SMALL[::7], ids=str)
def test_float_solvers_find_the_same_value(case, solver, tmp_path):
    for lp in programs(case):
        assert list(risks(lp, solver, tmp_path, exact=False)) == pytest.approx([case.risk] * 2, abs=1e-6), lp.title


@pytest.mark.parametrize("solver", [by_highs, by_cbc, by_glpk, by_qsopt])
@pytest.mark.parametrize("name", AWKWARD)
def test_no_solver_misreads_awkward_numbers(name, solver, tmp_path):
    primal = AWKWARD[name]()
    risk = primal.solve().risk
    for lp in (primal, primal.dual()):
        for exact in (False, True):
            expected = [risk] * 2 if exact and solver is by_qsopt else pytest.approx([risk] * 2, abs=1e-6)
            assert list(risks(lp, solver, tmp_path, exact)) == expected, (lp.title, exact)


@pytest.mark.parametrize("solver", [by_highs, by_cbc, by_glpk])
def test_the_integer_program_stays_whole(solver, tmp_path):
    for lp, risk in (
        (program(*TRIANGLE, Ball(3), deterministic=True), 2 / 3),
        (program(*TRIANGLE, Ball(3), weights=[np.e, 3, 2], deterministic=True), 1 - 3 / (5 + np.e)),
        (program(load("iris"), Ball(0.15, "linf"), deterministic=True), 7 / 150),
    ):
        for exact in (False, True):
            assert list(risks(lp, solver, tmp_path, exact)) == pytest.approx([risk] * 2, abs=1e-6)


@pytest.mark.parametrize("case", SMALL[::3], ids=str)
def test_pyomo_and_cvxpy_find_the_same_value(case):
    whole = [program(case.data, case.threat, deterministic=True)] if case.threat.hard else []
    for lp in (*programs(case), *whole):
        model = lp.to_pyomo()
        pyo.SolverFactory("appsi_highs").solve(model)
        values = [pyo.value(model.objective), lp.to_cvxpy().solve("HIGHS")]
        assert values == pytest.approx([lp.solve().objective] * 2, abs=1e-6), lp.title


def test_an_exact_file_holds_short_whole_numbers_only(tmp_path):
    path = tmp_path / "model.mps"
    assert AWKWARD["floats"]().write(path, exact=True) == 0
    numbers = [line.split()[2] for line in path.read_text().splitlines() if line.startswith("    ")]
    assert numbers and all(re.fullmatch(r"-?\d{1,7}", number) for number in numbers)


def test_a_cost_that_solvers_take_for_infinite_is_refused(tmp_path):
    with pytest.raises(LimitError, match="prune"):
        program([0, 1e30], ["a", "b"], Penalty(1), prune=False).write(tmp_path / "model.lp")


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
    assert main([*words, str(tmp_path / "model.mps"), "--dual"]) == 0
    assert "risk = 1 + 2 * optimum" in capsys.readouterr().out
    assert main([*words, str(tmp_path / "model.txt")]) == 2
    words = ["export", "three-points", "--eps", "3", "--deterministic", "-o", str(tmp_path / "model.lp")]
    assert main(words) == 0 and by_highs(tmp_path / "model.lp") == pytest.approx(1 / 3)
    assert main([*words, "--dual"]) == 2
