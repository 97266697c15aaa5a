"""The fast path against known answers, a brute-force oracle, and what must not change the risk."""

import random
from fractions import Fraction
from itertools import count
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from cases import CASES, random_cases

from exactrisk import Ball, InputError, NotOptimalError, Penalty, load, solve, verify
from exactrisk.data.dataset import as_dataset
from exactrisk.data.rationals import Rationals
from exactrisk.ledger.ledger import Ledger
from exactrisk.runtime.kernels import Kernel
from exactrisk.solvers.graph import crowns
from exactrisk.solvers.randomized import columns, defence, dense, fast, interim
from exactrisk.solvers.randomized.estimate import FEW, Estimate
from exactrisk.threats import Groups
from exactrisk.witnesses import cuts

RANDOM = random_cases(120)


def risk(case, **changes):
    given = {"X": case.X, "y": case.y, "threat": case.threat, "weights": case.weights} | changes
    return solve(**given).risk


@pytest.mark.parametrize("case", CASES, ids=str)
def test_known_cases(case, tmp_path):
    solution = solve(case.X, case.y, case.threat, weights=case.weights)
    assert (solution.status, solution.risk) == ("optimal", case.risk)
    solution.certificate.save(tmp_path / "proof.json")
    proof = verify(tmp_path / "proof.json", case.X, case.y, weights=case.weights)
    assert proof.lower == proof.upper == case.risk


@pytest.mark.parametrize("case", RANDOM, ids=str)
def test_agrees_with_brute_force(case, monkeypatch):
    truth = oracle.risk(case.X, case.y, case.threat, case.weights)
    assert risk(case) == truth
    # Again on the route of large inputs.
    monkeypatch.setattr(columns, "WARM_UP_FROM", 0)
    monkeypatch.setattr(fast, "BATCH_ROWS", 2)
    assert risk(case) == truth


@pytest.mark.parametrize("case", RANDOM[:45], ids=str)
def test_the_route_of_hard_budgets_agrees_with_brute_force(case, monkeypatch):
    """Local search on a table of pair values, full searches, and caps on the potentials."""
    monkeypatch.setattr(Kernel, "interprets", lambda *_: True)
    monkeypatch.setattr(dense, "is_worth_a_head_start", lambda *_: True)
    monkeypatch.setattr(columns, "WARM_UP_FROM", 0)
    monkeypatch.setattr(columns.Pricer, "_price_quickly", lambda *_: False)
    assert risk(case) == oracle.risk(case.X, case.y, case.threat, case.weights)


@pytest.mark.parametrize("case", random_cases(30, rows=24), ids=str)
def test_what_must_not_change_the_risk(case):
    rng, expected = random.Random(case.name), risk(case)
    weights = case.weights or [1] * len(case.y)
    order = rng.sample(range(len(case.y)), len(case.y))
    X, y, w = ([column[i] for i in order] for column in (case.X, case.y, weights))
    assert risk(case, X=X, y=y, weights=w) == expected
    assert risk(case, y=[-int(label[1:]) for label in case.y]) == expected
    assert risk(case, X=[[x + 10**18 + Fraction(1, 7) for x in point] for point in case.X]) == expected
    split = [Fraction(weights[0], 3), *weights[1:], Fraction(2 * weights[0], 3)]
    assert risk(case, X=[*case.X, case.X[0]], y=[*case.y, case.y[0]], weights=split) == expected


@pytest.mark.parametrize("case", random_cases(30, "l2", rows=24), ids=str)
def test_what_must_only_raise_the_risk(case):
    eps = Fraction(float(case.threat.eps_squared) ** 0.5).limit_denominator(1000)
    balls = [risk(case, threat=Ball(eps, metric)) for metric in ("l1", "l2", "linf")]
    assert balls == sorted(balls)
    assert risk(case, threat=Ball(eps * Fraction(5, 4))) >= balls[1]
    assert risk(case, threat=Ball(eps), X=[[*point[:-1], 0] for point in case.X]) >= balls[1]
    assert risk(case, threat=Ball(eps), y=[min(label, "c1") for label in case.y]) <= balls[1]
    assert risk(case, threat=Penalty(2 * eps + 1)) >= risk(case, threat=Penalty(eps + 1))


@pytest.mark.parametrize("seed", range(12))
def test_weights_over_many_orders_of_magnitude(seed):
    rng = random.Random(seed)
    X = [[rng.randint(0, 6), rng.randint(0, 6)] for _ in range(14)]
    y = [row % (2 + seed % 3) for row in range(14)]
    weights = [Fraction(rng.randint(1, 9), 10 ** rng.choice([0, 0, 12, 25, 60, 300])) for _ in y]
    for threat in (Ball("1.5"), Penalty(9)):
        assert solve(X, y, threat, weights=weights).risk == oracle.risk(X, y, threat, weights)


@pytest.mark.parametrize(
    ("name", "options", "threat", "expected"),
    [
        ("iris", {}, Ball(0.15, "linf"), 7 / 150),
        ("iris", {}, Ball(0.25, "linf"), 19 / 150),
        ("digits", {}, Ball(5, "linf"), 0.081803005),
        ("digits", {}, Ball(16), 0.281858653),
        ("digits", {}, Ball(18), 0.471102828),
        ("digits", {"per_class": 30}, Ball(24), 0.686648039),
    ],
)
def test_reference_values(name, options, threat, expected):
    data = load(name, **options)
    solution = solve(data, threat)
    assert float(solution.risk) == pytest.approx(expected, abs=1e-8)
    assert verify(solution.certificate, data).risk == solution.risk


def test_pixels_keep_their_ties_when_scaled():
    data = load("digits", per_class=40)
    expected = solve(data, Ball(6, "linf")).risk
    assert solve((data.X / 255).astype(np.float32), data.y, Ball(6 / 255, "linf")).risk == expected


def test_priors_set_each_class_total():
    X, y = [[0], [0], [0], [9]], ["a", "a", "b", "b"]
    assert solve(X, y, Ball(1), priors={"a": 1, "b": 9}).risk == Fraction(1, 10)
    assert solve(X, y, Ball(1), priors={"a": 9, "b": 1}).risk == Fraction(1, 20)


def test_one_class_or_one_point_has_no_risk():
    assert solve([[1], [2]], ["a", "a"], Ball(5)).risk == 0
    assert solve([[1]], ["a"], Penalty(5)).risk == 0


def test_the_same_input_gives_the_same_certificate_with_or_without_interim_bounds(monkeypatch):
    data = load("digits", per_class=40)
    plain = solve(data, Ball(21)).certificate.to_json()
    monkeypatch.setattr(interim, "FIRST", 0)
    assert solve(data, Ball(21), time_limit=1000).certificate.to_json() == plain


def test_bounded_results_have_no_risk():
    solution = solve(load("iris"), Ball(0.3), time_limit=0)
    assert (solution.status, solution.lower, solution.upper) == ("bounded", 0, Fraction(2, 3))
    with pytest.raises(NotOptimalError, match="between 0 and 2/3"):
        _ = solution.risk


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"threat": 0.3}, "must be one such as Ball"),
        ({"method": "simplex"}, "method must be one of"),
        ({"time_limit": -1}, "time limit"),
        ({"y": [0]}, "needs 2 labels"),
        ({"weights": [1, -1]}, "negative"),
    ],
)
def test_bad_arguments_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        solve(**{"X": [[0], [1]], "y": [0, 1], "threat": Ball(1)} | changes)


def test_a_budget_on_another_scale_earns_a_note():
    digits = load("digits", per_class=20)
    assert "too small" in solve(digits, Ball(8 / 255, "linf")).notes[0]
    assert "spans all the data" in solve(digits.X / 16, digits.y, Ball(8, "linf")).notes[0]
    assert not solve(digits, Ball(6, "linf")).notes


@pytest.mark.parametrize(
    ("classes", "width", "threat"),
    [(5, 6, Ball(0.95)), (4, 2, Ball(0.12, "l1")), (5, 4, Ball(0.42, "linf")), (3, 5, Penalty(2)), (2, 2, Penalty(2))],
    ids=repr,
)
def test_column_generation_agrees_with_the_whole_program(classes, width, threat):
    rng = np.random.default_rng(classes)
    X, y, weights = rng.normal(size=(500, width)).round(2), rng.integers(classes, size=500), rng.integers(1, 9, 500)
    whole = solve(X, y, threat, weights=weights, method="multimarginal")
    assert solve(X, y, threat, weights=weights).risk == whole.risk


@pytest.mark.parametrize(
    ("threat", "optimum", "loss"), [(Ball(27), 0.7804938866, 0.04), (Penalty(1500), 0.3389089268, 0.1)], ids=repr
)
@pytest.mark.parametrize("share", [0.6, 1])
def test_potentials_that_are_quick_to_check_still_prove_much(threat, optimum, loss, share, monkeypatch):
    """No search is allowed to seem affordable on all rows at full scale."""
    data = load("digits", per_class=30)
    ledger = Ledger(threat.on(data))
    estimate = Estimate(ledger, ledger.rows, None)
    while estimate.explore() > FEW:
        pass
    interim.Interim(ledger, 0, with_upper=False).conclude(estimate.guess())
    affordable = 0.9 * estimate.central.sum()
    monkeypatch.setattr(defence, "search_seconds", lambda _, __, g, allowed: allowed * (g.sum() / affordable) ** 9)
    monkeypatch.setattr(defence, "time", SimpleNamespace(monotonic=count().__next__))  # a second for each look
    ledger.defended = share, 0.0, 0.0
    defence.defend(ledger, estimate.guess(), 0, seconds=1000)
    proof = verify(ledger.certificate(), data)
    assert optimum - 0.005 < proof.lower <= optimum + 1e-9
    assert optimum + 0.005 < proof.upper < optimum + loss  # the trivial bound is 0.9


def test_a_crossover_in_another_process_reaches_the_optimum(monkeypatch):
    bases = []
    monkeypatch.setattr(columns, "CROSS_OVER_UP_TO", 0)
    monkeypatch.setattr(
        columns.Model,
        "set_basis",
        lambda model, basis, real=columns.Model.set_basis: (bases.append(basis), real(model, basis)),
    )
    assert solve(load("digits"), Ball(16)).risk == Fraction(1013, 3594)
    assert bases


@pytest.mark.parametrize("seed", range(20))
def test_a_crown_from_a_sample_of_the_conflicts_is_the_crown(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(80, 2)) ** 3, rng.choice(5, size=80, p=[0.4, 0.15, 0.15, 0.15, 0.15])
    ledger = Ledger(Ball(0.3 + seed / 20).on(as_dataset(X.round(2), y, weights=rng.integers(1, 9, 80))))
    whole = crowns.find_crown(ledger.conflicts(), ledger.weights, ledger.data.labels)
    monkeypatch.setattr(crowns, "CROWDED", 0)
    monkeypatch.setattr(crowns, "SAMPLED", 1)
    sampled = crowns.find_crown(ledger.conflicts(), ledger.weights, ledger.data.labels)
    assert (sampled.core == whole.core).all() and sampled.masses.sum() == whole.masses.sum()
    assert ledger.weights.take(sampled.winners).sum() == ledger.weights.take(whole.winners).sum()
    assert not len(ledger.conflicts().among(sampled.winners))


def test_a_plan_may_list_a_group_twice():
    ledger = Ledger(Ball(1).on(as_dataset([0, 1, 9, 10], [0, 1, 0, 1])))
    masses = Rationals.of([Fraction(1, 8), Fraction(1, 8), 1])  # the last overdraws its rows
    assert ledger.offer_plan(Groups.of([(0, 1), (0, 1), (2, 3)]), masses) == Fraction(1, 2)


@pytest.mark.parametrize("size", [2, 4, 5, 8])
@pytest.mark.parametrize("lengths", [(1,), (1, 10**12, 10**30)], ids=["ties", "beyond floats"])
@pytest.mark.parametrize("guessed", [True, False], ids=["from HiGHS's basis", "from member 0"])
def test_an_l1_ball_comes_with_a_centre_and_weights_that_meet(size, lengths, guessed, monkeypatch):
    def at_member_0(matrix, *_):
        rows, radius = len(matrix), matrix.shape[1] - 1
        return np.append(radius, radius + 1 + np.arange(1, rows)), np.zeros(radius + 1 + rows, bool)

    if not guessed:
        monkeypatch.setattr(cuts, "_float_basis", at_member_0)
    rng = random.Random(size)
    for _ in range(20):
        points = np.array([[rng.randrange(3) * rng.choice(lengths) for _ in range(6)] for _ in range(size)], object)
        program = cuts.Cuts(points)
        radius, shares, weights = program.smallest_ball()
        assert np.abs(points - np.array(program.point(shares))).sum(axis=1).max() == radius
        least_sum = sum(min(weights @ np.abs(column - value) for value in column) for column in points.T)
        assert min(weights) >= 0 and least_sum == radius * sum(weights) > 0
