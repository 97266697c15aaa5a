"""Curves, breakpoints, thresholds and L*(L), against separate solves and brute force."""

import json
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import oracle
import pytest
from cases import BALL_CASES, random_cases

from exactrisk import Ball, InputError, Penalty, breakpoints, curve, load, solve, threshold, truncation, verify
from exactrisk.cli import main

SMALL = [case for kind in ("l2", "linf", "l1", "hamming") for case in random_cases(6, kind, rows=7, classes=4)]
HAIR = F(1, 10**30)


@pytest.mark.parametrize("case", SMALL + [case for case in BALL_CASES if len(case.y) <= 6][::2], ids=str)
def test_the_steps_equal_brute_force_at_below_and_above_each_breakpoint(case):
    metric, data = case.threat.metric, case.data
    steps = breakpoints(data, metric=metric)

    def risk(limit):
        return oracle.risk(case.X, case.y, Ball.reaching(limit, metric), case.weights)

    for before, step in pairwise(steps):
        limit = step.threat.limit
        assert risk(limit - HAIR) == before.risk < step.risk == risk(limit) == risk(limit + HAIR)
        assert verify(step.certificate, data).upper == step.risk
    assert steps[0].risk == risk(F(0)) and steps[-1].risk == risk(F(10**6))


def test_the_breakpoints_of_three_points():
    steps = breakpoints(load("three-points"))
    assert [threat.eps_squared for threat in steps.threats] == [0, F(25, 4), 9, F(625, 64)]
    assert [steps.risk_at(eps) for eps in (2, 3, "3.12499999999999999999", 100)] == [0, F(1, 2), F(1, 2), F(2, 3)]


@pytest.mark.parametrize(
    ("name", "threats"),
    [
        ("iris", [Ball(eps, "linf") for eps in (0.25, 0, 3, 0.15, 0.15, 2)]),
        ("digits", [Ball(eps) for eps in (17, 12, 16)]),
        ("gaussians", [Penalty(tau) for tau in (4, 0.1, 1)]),
    ],
)
def test_a_curve_equals_separate_solves_in_the_order_given(name, threats):
    data = load(name)
    solutions = curve(data.X, data.y, threats)
    assert [solution.risk for solution in solutions] == [solve(data, threat).risk for threat in threats]
    frame = solutions.to_frame()
    assert all(F(row.lower) <= one.risk <= F(row.upper) for row, one in zip(frame.itertuples(), solutions, strict=True))


def test_a_chosen_range_runs_from_no_risk_to_a_constant_classifier():
    solutions = curve(load("gaussians"))
    assert 8 <= len(solutions) <= 21 and (solutions[0].risk, solutions[-1].risk) == (0, F(2, 3))


def test_evenly_spaced_floats_keep_their_ties():
    solutions = curve(load("iris"), budgets=np.linspace(0, 0.5, 11), metric="linf")
    assert (solutions[3].risk, solutions[5].risk) == (F(7, 150), F(19, 150))


def test_a_time_limit_leaves_bounds_at_every_budget():
    solutions = curve(load("iris"), budgets=[0.15, 0.25], metric="linf", time_limit=0)
    assert all(one.lower <= risk < one.upper for one, risk in zip(solutions, (F(7, 150), F(19, 150)), strict=True))


@pytest.mark.parametrize("metric", ["l2", "linf", "l1"])
def test_the_threshold_is_exact(metric):
    data = load("iris")
    limit = threshold(data, accuracy="90%", metric=metric).ball.limit
    assert (
        solve(data, Ball.reaching(limit - HAIR, metric)).risk
        <= F(1, 10)
        < solve(data, Ball.reaching(limit, metric)).risk
    )


def test_thresholds_that_no_budget_decides():
    assert threshold([0, 1], ["a", "b"], 0.5).status == "always"
    assert threshold([0, 0], ["a", "b"], 0.9).status == "never"
    with pytest.raises(InputError, match="from 0 to 1"):
        threshold([0, 1], ["a", "b"], 90)


@pytest.mark.parametrize("case", random_cases(20), ids=str)
def test_truncation_against_brute_force(case):
    groups = oracle.groups(case.X, case.y, case.threat)
    weights = oracle.masses(case.weights, len(case.y))
    for size, bound in truncation(case.data, case.threat).bounds.items():
        kept = {group: cost for group, cost in groups.items() if len(group) <= size}
        rows = [[int(row in group) for row in range(len(weights))] for group in kept]
        assert bound == 1 - oracle.maximize(weights, rows, [1 + cost for cost in kept.values()])


def test_the_command(tmp_path, capsys):
    def answer(*words):
        assert main(["curve", "three-points", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    prefix = str(tmp_path / "proof")
    solutions = answer("--eps", "2:3:0.5", "4", "--largest", "2", "--certificates", prefix)["solutions"]
    assert [(one["risk"], one["largest_2"]) for one in solutions[1:]] == [("1/3",) * 2, ("1/2",) * 2, ("2/3", "1/2")]
    assert verify(f"{prefix}l2-ball-eps-4.json", "three-points").lower == F(2, 3)
    assert len(answer("--breakpoints", "--plot", str(tmp_path / "steps.svg"))["solutions"]) == 4
    assert answer("--accuracy", "0.5")["impossible"]["threat"]["eps"] == "25/8"
    for words in (["--eps", "1:0:1"], ["--eps", "1", "--breakpoints"], ["--power", "2"], ["--eps", "x"]):
        assert main(["curve", "three-points", *words]) == 2
