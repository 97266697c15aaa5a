"""Wasserstein balls, against a linear program over every group."""

import random
from fractions import Fraction

import numpy as np
import oracle
import pytest
from cases import EXACT_PENALTIES, OTHER_PENALTIES, random_cases

from exactrisk import InputError, Penalty, Wasserstein, breakpoints, load, solve, verify
from exactrisk.data.rationals import Rationals
from exactrisk.ledger.ledger import Ledger
from exactrisk.runtime.watch import current, tick
from exactrisk.solvers import wasserstein
from exactrisk.threats import Groups


def brute_force(case, allowance):
    """A unit of a group's mass causes |G| - 1 errors, and uses c_G of the allowance."""
    costs = oracle.groups(case.X, case.y, Penalty(1, case.threat.power, case.threat.metric))
    rows = [[row in group for group in costs] for row in range(len(case.y))]
    limits = [*oracle.masses(case.weights, len(case.y)), allowance]
    return oracle.maximize([len(group) - 1 for group in costs], [*rows, list(costs.values())], limits)


def radii(case):
    """From no move at all to more than the attacker can use."""
    unit = Fraction(f"{float(case.threat.tau) ** (1 / float(case.threat.power)):.2g}")
    return [unit * share for share in (0, Fraction(1, 10**9), Fraction(1, 10), Fraction(1, 4), Fraction(1, 2), 5)]


@pytest.mark.parametrize("kind", [*EXACT_PENALTIES, ("hamming", 1), ("hamming", 2)], ids=str)
def test_exact_risks(kind):
    for case in random_cases(7, kind, rows=7, classes=4):
        for radius in random.Random(case.name).sample(radii(case), 2):
            solution = solve(case.data, Wasserstein(radius, kind[1], kind[0]))
            assert solution.risk == brute_force(case, radius ** kind[1]), (case, radius)
            assert verify(solution.certificate, case.data).risk == solution.risk


@pytest.mark.parametrize("kind", OTHER_PENALTIES[:4], ids=str)
def test_irrational_costs_give_narrow_bounds(kind):
    for case, radius in ((case, radii(case)[3]) for case in random_cases(2, kind, rows=5, classes=3)):
        solution, risk = solve(case.data, Wasserstein(radius, kind[1], kind[0])), brute_force(case, radius ** kind[1])
        assert solution.upper - solution.lower < 1e-7 and abs(solution.lower - risk) < 1e-5, case
        assert verify(solution.certificate, case.data).upper == solution.upper


@pytest.mark.parametrize("radius", ["0", "1e-30", "1/2", "999/1000", "1", "3", "1e300"])
def test_two_points(radius):
    assert solve([0, 2], [0, 1], Wasserstein(radius)).risk == min(Fraction(1, 2), Fraction(radius) ** 2 / 2)


def test_rational_distances_give_a_fraction_under_any_whole_power():
    X = [[0, 0], [3, 4]]
    assert solve(X, [0, 1], Wasserstein(1, power=1)).risk == Fraction(1, 5)
    assert solve(X, [0, 1], Wasserstein(1, power=3)).risk == Fraction(4, 125)


def test_the_risk_is_the_least_that_any_penalty_allows():
    iris, allowance = load("iris", per_class=15), Fraction(1, 25)
    solution = solve(iris, Wasserstein("1/5"))
    s = solution.certificate.multiplier
    bounds = [solve(iris, Penalty(1 / price)).risk + price * allowance for price in (s * 9 / 10, s, s * 11 / 10)]
    assert solution.risk == bounds[1] == min(bounds)


@pytest.mark.parametrize("kind", EXACT_PENALTIES, ids=str)
def test_the_exact_curve(kind):
    for case in random_cases(4, kind, rows=6, classes=3):
        corners = breakpoints(case.data, threat=Wasserstein(1, kind[1], kind[0]))
        slopes = [corner.certificate.multiplier for corner in corners[1:]]
        assert corners.end is None and slopes == sorted(set(slopes), reverse=True)
        assert all(verify(corner.certificate, case.data).risk == corner.risk for corner in corners)
        for radius in radii(case):
            assert corners.risk_at(radius) == brute_force(case, radius ** kind[1]), (case, radius)


def test_a_curve_that_ends_early():
    corners = breakpoints([0, 2, 10, 16], list("abab"), threat=Wasserstein(1), up_to=2)
    assert [(corner.threat.strength, corner.risk) for corner in corners] == [
        (0, 0),
        (Fraction(1, 2), Fraction(1, 4)),
        (4, Fraction(4, 9)),
    ]
    with pytest.raises(InputError, match="end at"):
        corners.risk_at(3)
    with pytest.raises(InputError, match="irrational"):
        breakpoints([[0, 0], [1, 1]], [0, 1], threat=Wasserstein(1, power=1))


def test_a_multiplier_that_is_aimed_in_floats_gives_the_same_fraction(monkeypatch):
    iris, threats = load("iris", per_class=20), [Wasserstein(radius) for radius in (1, 2, 100)]
    risks = [solve(iris, threat).risk for threat in threats]
    monkeypatch.setattr("exactrisk.solvers.wasserstein.AIM_FROM", 0)
    assert [solve(iris, threat).risk for threat in threats] == risks


def test_starts_from_other_radii():
    iris = load("iris", per_class=10)
    near = [solve(iris, Wasserstein(radius)) for radius in ("0.1", "0.3")]
    assert solve(iris, Wasserstein("0.2"), start=near).risk == solve(iris, Wasserstein("0.2")).risk


@pytest.mark.parametrize("arguments", [(-1,), (1, 0.5), (1, 2, "cosine"), ("x",), ("9" * 5000, 100)], ids=range(5))
def test_bad_terms(arguments):
    with pytest.raises(InputError):
        Wasserstein(*arguments)


@pytest.mark.parametrize("scale", [1, Fraction(1, 10**175), 10**160], ids=["1", "tiny", "huge"])
def test_multipliers_that_floats_cannot_tell_apart_or_hold(scale):
    M, y = 10**15, [0, 1, 2, 0, 2]
    X = [0, 3 * M, 0, 2 * M + 1, M + 1]
    expected = solve(X, y, Wasserstein(mean_cost=10**29), method="multimarginal").risk
    assert solve([x * scale for x in X], y, Wasserstein(mean_cost=10**29 * scale**2)).risk == expected


def test_tiny_numbers():
    # The nearest two rows meet, at a cost of 1/2 for each unit of error, and the allowance is 1/100.
    assert solve([0, "1e-160", "3e-160"], [0, 1, 2], Wasserstein("1e-161")).risk == Fraction(1, 50)


@pytest.mark.parametrize("threat", [Wasserstein("0.4"), Wasserstein("0.6", 1, "l1"), Wasserstein("1.2", 1)], ids=str)
def test_copies_of_rows_are_solved_as_weights(threat, monkeypatch):
    iris, sizes = load("iris"), set()
    rows = np.random.default_rng(0).integers(15, size=300) * 10
    weights = np.arange(300) % 3 * (rows != 70)
    expected = solve(iris.X, iris.y, threat, weights=np.bincount(rows, weights, 150).astype(int))
    fast = wasserstein.solve_fast
    monkeypatch.setattr(wasserstein, "solve_fast", lambda own, hints: sizes.add(len(own.data)) or fast(own, hints))
    monkeypatch.setattr(Ledger, "checkpoint_is_due", lambda self: True)
    solution = solve(iris.X[rows], iris.y[rows], threat, weights=weights)
    proof = verify(solution.certificate, iris.X[rows], iris.y[rows], weights=weights)
    assert max(proof.upper, expected.upper) - min(proof.lower, expected.lower) <= 2 * (expected.upper - expected.lower)
    assert sizes == {14}


def test_copies_whose_first_has_no_weight():
    assert solve([0, 1] * 3, [0, 1] * 3, Wasserstein("1/4"), weights=[0, 0, 1, 1, 1, 1]).risk == Fraction(1, 8)


def test_a_gap_stops_a_run_on_copies(monkeypatch):
    monkeypatch.setattr(Ledger, "checkpoint_is_due", lambda self: False)
    iris = load("iris")
    solution = solve(np.tile(iris.X, (3, 1)), np.tile(iris.y, 3), Wasserstein("0.7"), gap=0.2)
    assert 0 < solution.upper - solution.lower <= 0.2


@pytest.mark.parametrize("copies", [1, 3])
def test_a_round_that_is_cut_short_has_handed_over_its_bounds(copies, monkeypatch):
    iris, fast = load("iris"), wasserstein.solve_fast

    def cut_short(penalty, hints):
        fast(penalty, hints)
        current().outer.stop()  # as the deadline does
        tick()

    monkeypatch.setattr(wasserstein, "solve_fast", cut_short)
    monkeypatch.setattr(Ledger, "checkpoint_is_due", lambda self: True)
    solution = solve(np.tile(iris.X, (copies, 1)), np.tile(iris.y, copies), Wasserstein("0.7"))
    assert solution.stop_reason == "time limit" and 0 < solution.lower < solution.upper < Fraction(2, 3)


def test_a_round_ends_once_the_ball_is_solved(monkeypatch):
    def never_finished(penalty, hints):
        penalty.offer_plan(Groups.of([(0, 1)]), Rationals.of([Fraction(1, 2)]))
        tick()
        pytest.fail("the penalty was solved further")

    monkeypatch.setattr(wasserstein, "stack_classes", lambda _: None)
    monkeypatch.setattr(wasserstein, "solve_fast", never_finished)
    solution = solve([0, 2], [0, 1], Wasserstein(1))
    assert solution.risk == Fraction(1, 2) and solution.stop_reason is None
