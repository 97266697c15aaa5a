"""Sinkhorn against the exact answer and against POT."""

from fractions import Fraction as F

import numpy as np
import ot
import pytest
from cases import CASES

from exactrisk import Ball, InputError, LimitError, Penalty, entropic_problem, load, sinkhorn, solve, verify

TRIANGLE = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"], Ball(3)
TWO = load("iris", classes=["versicolor", "virginica"])


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_bounds_contain_the_risk_at_every_reg(case):
    forms = ["strata"] + ["mot"] * ((len(case.y) + 1) ** len(set(case.y)) < 2000)
    for form in forms:
        for reg in (1, 0.01, 1e-4):
            run = sinkhorn(case.data, case.threat, reg=reg, form=form)
            assert run.converged and run.lower <= case.risk <= run.upper, (form, reg)
        assert abs(run.estimate - case.risk) < 0.01
        assert verify(run.certificate, case.data).lower == run.lower


@pytest.mark.parametrize("threat", [Ball(16), Ball(5, "linf"), Penalty(400)], ids=repr)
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
        sinkhorn(np.zeros(4000), np.arange(4000) % 2, Ball(1))
    with pytest.raises(LimitError, match="strata"):
        sinkhorn(load("digits"), Ball(10), form="mot")
    for reg in (0, -1, float("nan")):
        with pytest.raises(InputError, match="reg"):
            sinkhorn(*TRIANGLE, reg=reg)


@pytest.mark.parametrize("iterations", [1, 7, 50])
def test_the_plain_iteration_is_the_textbooks(iterations):
    data = load("gaussians", per_class=10)
    problem = entropic_problem(data, Ball(0.8))
    members, masses = problem.incidence().toarray(), np.exp(-problem.costs / 0.02)
    for _ in range(iterations):
        for k in range(3):
            rows = data.labels == k
            masses *= np.exp(np.log(problem.marginals[rows] / (members[rows] @ masses)) @ members[rows])
    run = sinkhorn(data, Ball(0.8), reg=0.02, plain=True, max_iterations=iterations)
    assert run.iterations == len(run.errors) == iterations and run.plan.masses == pytest.approx(masses, rel=1e-9)


@pytest.mark.parametrize("form", ["strata", "mot"])
def test_both_variants_reach_one_plan_but_the_plain_one_crawls(form):
    data, options = load("gaussians", per_class=6), {"form": form, "reg": 0.1}
    newton, plain = (sinkhorn(data, Ball(0.8), plain=flag, **options) for flag in (False, True))
    assert plain.converged and plain.iterations > newton.iterations
    assert plain.plan.masses == pytest.approx(newton.plan.masses, abs=1e-8)
    stuck = sinkhorn(TWO, Ball(0.4), reg=1e-3, plain=True, max_iterations=300)
    assert not stuck.converged and stuck.lower <= solve(TWO, Ball(0.4)).risk <= stuck.upper


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_plain_bounds_hold_too(case):
    for reg in (1, 1e-6):
        run = sinkhorn(case.data, case.threat, reg=reg, plain=True, max_iterations=30)
        assert run.lower <= case.risk <= run.upper and np.isfinite(run.estimate)
    # Trivial bounds would pass that. These must close in on the risk, which is known by hand.
    run = sinkhorn(case.data, case.threat, reg=0.01, plain=True, max_iterations=1000)
    assert case.risk - F(1, 30) <= run.lower <= case.risk <= run.upper <= case.risk + F(1, 50)


@pytest.mark.parametrize("reg", [1, 0.3, 0.2])
def test_the_plain_iteration_finds_the_entropic_optimum_of_two_points(reg):
    """The pair's mass p and each point's own s have p = s^2 exp(1 / reg) and p + s = 1/2."""
    odds = np.exp(1 / reg)
    pair = 1 / 2 - (np.sqrt(1 + 2 * odds) - 1) / (2 * odds)
    run = sinkhorn([0, 1], ["a", "b"], Ball(1), reg=reg, plain=True)
    assert (run.estimate, run.lower, run.upper) == pytest.approx((pair, pair, 1 / 2), abs=1e-8)


def test_the_ghost_tensor_keeps_duplicates_apart():
    X, y = [0, 0, 1, 5], list("aabb")
    problem, run = entropic_problem(X, y, Ball(1), form="mot"), sinkhorn(X, y, Ball(1), form="mot", reg=0.01)
    assert problem.rows.tolist() == [0, 1, 2, 3, -1] and run.plan[0, 2] == pytest.approx(1 / 8, abs=1e-4)
    assert 1 - 2 * ot.emd2(*problem.marginals, problem.costs) == pytest.approx(1 / 4)


def test_its_solution_is_drawn_with_the_proved_potentials():
    solution = sinkhorn(load("three-points"), Ball(3))
    labels = [text.get_text() for text in solution.plot().texts]
    assert sum(": g " in label for label in labels) == 3
