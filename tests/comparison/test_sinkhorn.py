"""Sinkhorn against the exact answer and against POT."""

import csv
import json
from fractions import Fraction as F

import numpy as np
import ot
import pytest
from cases import CASES

from exactrisk import Ball, InputError, LimitError, Penalty, compare, entropic_problem, load, sinkhorn, solve, verify
from exactrisk.cli import main

TRIANGLE = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"], Ball(3)
TWO = load("iris", classes=["versicolor", "virginica"])


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_bounds_contain_the_risk_at_every_reg(case):
    forms = ["strata"] + ["mot"] * ((len(case.y) + 1) ** len(set(case.y)) < 2000)
    for form in forms:
        for reg in (1, 0.1, 0.01, 1e-3, 1e-4):
            run = sinkhorn(case.data, case.threat, reg=reg, form=form)
            assert run.converged and run.lower <= case.risk <= run.upper, (form, reg)
        assert abs(run.estimate - case.risk) < 0.01
        assert verify(run.certificate, case.data).lower == run.lower


@pytest.mark.parametrize("threat", [Ball(16), Ball(5, "linf"), Penalty(500)], ids=repr)
def test_the_bounds_are_close_on_images(threat):
    data = load("digits", per_class=60)
    run = sinkhorn(data, threat, reg=0.001)
    assert run.converged and run.lower <= solve(data, threat).risk <= run.upper <= run.lower + F(1, 100)
    chances = run.classifier.predict_proba(run.attack.points)
    assert 1 - run.attack.masses @ (chances[np.arange(len(chances)), run.attack.labels] + run.attack.costs) <= run.upper


@pytest.mark.parametrize("threat", [Ball(0.4), Penalty(1)], ids=repr)
def test_the_two_class_plan_is_pots(threat):
    reg, problem = 0.1, entropic_problem(TWO, threat)
    run = sinkhorn(TWO, threat, reg=reg)
    ours, costs = run.plan.matrix(), problem.transport()[2]
    costs[-1, -1] = 1e3
    if isinstance(threat, Ball):
        costs[costs == 2] = 1e3
    a, b = (np.append(np.full(50, 0.01), stays) for stays in (ours[-1].sum(), ours[:, -1].sum()))
    theirs = ot.sinkhorn(a, b, costs, reg, method="sinkhorn_log", numItermax=20_000, stopThr=1e-11)
    assert np.abs(ours - theirs).max() < 1e-8


def test_the_exported_transport_problem_has_the_exact_optimum():
    assert 1 - ot.emd2(*entropic_problem(TWO, Ball(0.4)).transport()) == pytest.approx(
        float(solve(TWO, Ball(0.4)).risk)
    )


def test_the_ghost_coupling_is_pots():
    problem = entropic_problem([0, 1, 2, 5], [0, 1, 0, 1], Ball(1), form="mot")
    run = sinkhorn([0, 1, 2, 5], [0, 1, 0, 1], Ball(1), form="mot", reg=0.1)
    assert np.abs(run.coupling - ot.sinkhorn(*problem.marginals, problem.costs, 0.1, stopThr=1e-12)).max() < 1e-8


def test_a_run_that_stops_early_says_so_and_keeps_true_bounds():
    for limit in ({"max_iterations": 2}, {"time_limit": 0}):
        run = sinkhorn(TWO, Ball(0.4), reg=1e-4, **limit)
        assert not run.converged and "not converged" in str(run)
        assert run.lower <= solve(TWO, Ball(0.4)).risk <= run.upper


def test_a_cap_on_the_size_is_explicit():
    capped = sinkhorn(*TRIANGLE[:2], Ball(4), reg=0.001, largest=2)
    assert capped.estimate == pytest.approx(1 / 2) and capped.upper >= F(2, 3) and "L*(2)" in capped.notes[0]
    assert sinkhorn(*TRIANGLE[:2], Ball(4), reg=0.001).estimate == pytest.approx(2 / 3)


def test_refusals():
    with pytest.raises(LimitError, match="groups"):
        sinkhorn(load("digits"), Ball(30))
    with pytest.raises(LimitError, match="strata"):
        sinkhorn(load("digits"), Ball(10), form="mot")
    for reg in (0, -1, float("nan")):
        with pytest.raises(InputError, match="reg"):
            sinkhorn(*TRIANGLE, reg=reg)


def test_compare_judges_the_users_own_results():
    result = compare(*TRIANGLE, estimate=0.6, plan={(0, 1): 0.5}, potentials=[0.75, 0.5, 0.5])
    estimate, plan, potentials = result.rows
    assert estimate.error == pytest.approx(0.1)
    assert plan.infeasibility == pytest.approx(1 / 3) and F(1, 3) - F(1, 10**9) < plan.lower <= F(1, 3)
    assert potentials.infeasibility == pytest.approx(0.25) and potentials.upper >= F(1, 2)
    assert compare(*TRIANGLE, plan={(0, 1, 2): 1 / 3}).rows[0].lower == 0


def test_compare_takes_a_transport_matrix():
    matrix = ot.emd(*entropic_problem(TWO, Ball(0.4)).transport())
    (row,) = compare(TWO, Ball(0.4), plan=matrix).rows
    assert abs(row.error) < 1e-9 and row.infeasibility < 1e-9


def test_the_commands(tmp_path, capsys):
    table, picture = str(tmp_path / "table.csv"), tmp_path / "picture.png"
    words = ["compare", "iris", "--eps", "0.4", "--reg", "0.1,0.01", "--json", "--csv", table, "--plot", str(picture)]
    assert main(words) == 0 and picture.stat().st_size
    answer = json.loads(capsys.readouterr().out)
    assert all(F(row["lower"]) <= F(answer["risk"]) <= F(row["upper"]) for row in answer["rows"])
    assert (
        main(["figure", "6", "digits", "--per-class", "5", "--eps", "10,20", "-o", str(picture), "--csv", table]) == 0
    )
    with open(table) as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 8 and all(float(row["lower"]) <= float(row["risk"]) <= float(row["upper"]) for row in rows)
