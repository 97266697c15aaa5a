"""The least cross-entropy, against closed forms, CVXPY and a replay of both proofs by brute force."""

import json
import math
import random
from decimal import Context
from fractions import Fraction

import numpy as np
import oracle
import pytest
from cases import BALL_CASES, BALLS, random_cases

from exactrisk import Ball, CertificateError, FiniteSpace, InputError, Penalty, cross_entropy, load
from exactrisk.certify.entropy import columns as entropy_columns
from exactrisk.certify.entropy import cuts as entropy_cuts
from exactrisk.certify.entropy import interim as entropy_interim
from exactrisk.certify.entropy.ledger import EntropyLedger
from exactrisk.cli import main
from exactrisk.data.rationals import Rationals, integers
from exactrisk.proof.entropy import mean_log
from exactrisk.solvers.randomized import dense
from exactrisk.threats.groups import Groups

SMALL = [
    *BALL_CASES,
    *(case for kind in (*BALLS, "hamming") for case in random_cases(20, kind)),
    *random_cases(20, "l2", rows=14, classes=2),
]
SMALL = [case for case in SMALL if len(case.y) <= 14]


def log(ratio):
    digits = Context(60)
    return Fraction(digits.ln(digits.divide(ratio.numerator, ratio.denominator)))


def encloses(result, value):
    return result.status == "converged" and result.gap < 2e-9 and result.lower <= value <= result.upper


def test_logarithms_are_enclosed():
    rng = random.Random(0)
    for _ in range(2000):
        top = rng.getrandbits(rng.choice([3, 60, 3000])) + 1
        bottom = rng.choice([top, top + 1, 2 * top - 1, rng.getrandbits(rng.choice([3, 60])) + 1])
        low, high = mean_log(Rationals.whole([1]), integers([top]), integers([bottom]))
        assert low <= log(Fraction(top, bottom)) <= high < low + Fraction(1, 10**14)


@pytest.mark.parametrize("case", SMALL, ids=str)
def test_both_proofs_hold_by_brute_force(case):
    result = cross_entropy(case.X, case.y, case.threat, weights=case.weights)
    assert result.status == "converged" and 0 <= result.gap < 2e-9
    w, g = oracle.masses(case.weights, len(case.y)), list(result.potentials)
    meeting = oracle.groups(case.X, case.y, case.threat)
    assert all(sum(g[row] for row in group) <= 1 for group in meeting)
    assert -sum(mass * log(share) for mass, share in zip(w, g, strict=True) if mass) <= result.upper

    assert set(result.groups) <= set(meeting) and result.masses.sum() == 1 and min(result.masses) > 0
    keys = [(tuple(x), label) for x, label in zip(case.X, case.y, strict=True)]
    pooled, cover = dict.fromkeys(keys, 0), dict.fromkeys(keys, 0)
    for key, mass in zip(keys, w, strict=True):
        pooled[key] += mass
    for group, mass in zip(result.groups, result.masses, strict=True):
        for row in group:
            cover[keys[row]] += mass
    assert result.lower <= sum(mass * log(cover[key] / mass) for key, mass in pooled.items() if mass)


def test_closed_forms():
    corners = np.eye(3, dtype=int)
    assert encloses(cross_entropy(corners, [0, 1, 2], Ball(0.5)), 0)
    assert encloses(cross_entropy(corners, [0, 1, 2], Ball(0.75)), log(Fraction(2)))  # pairs, but not all three
    assert encloses(cross_entropy(corners, [0, 1, 2], Ball(0.9)), log(Fraction(3)))
    assert encloses(cross_entropy(corners, [0, 0, 0], Ball(9)), 0)
    star = FiniteSpace([[0, None, 0], [None, 0, 0], [None, None, 0]])
    assert encloses(cross_entropy([0, 1], ["a", "b"], star), log(Fraction(2)))
    for tiny in (Fraction(1, 4), Fraction(1, 10**15), Fraction(1, 10**400)):
        w = [tiny, 1 - tiny]
        entropy = -sum(mass * log(mass) for mass in w)
        assert encloses(cross_entropy([0, 1, 9], [0, 1, 0], Ball(1), weights=[*w, 1]), entropy / 2)
        assert encloses(cross_entropy([0, 1, 9], [0, 1, 2], Ball(1), weights=[*w, 1]), entropy / 2)


def test_two_classes_have_exact_probabilities(monkeypatch):
    problem = [0, 1, 2, 3, 9], [0, 1, 0, 1, 1], Ball("1/2")
    result = cross_entropy(*problem, weights=[2, 1, 1, 4, 1])
    assert result.potentials.strings() == ["2/3", "1/3", "1/5", "4/5", "1"]
    monkeypatch.setattr(entropy_cuts, "LONGEST", 1)
    rounded = cross_entropy(*problem, weights=[2, 1, 1, 4, 1])
    assert (rounded.lower, rounded.upper) == (result.lower, result.upper)


@pytest.mark.parametrize("few_rows", [0, 1000], ids=["sweeps", "interior point"])
@pytest.mark.parametrize(("metric", "classes"), [("l2", 2), ("l2", 4), ("linf", 3), ("l1", 4)])
def test_against_cvxpy(metric, classes, few_rows, monkeypatch):
    import cvxpy

    monkeypatch.setattr(entropy_columns, "FEW_ROWS", few_rows)
    rng = np.random.default_rng(classes)
    X, y, w = (rng.integers(0, 30, (40, 2)).tolist(), (np.arange(40) % classes).tolist(), rng.integers(1, 9, 40))
    members = np.array([np.isin(range(40), group) for group in oracle.groups(X, y, Ball(4, metric))], float)
    g = cvxpy.Variable(40)
    value = cvxpy.Problem(cvxpy.Minimize(-w / w.sum() @ cvxpy.log(g)), [members @ g <= 1]).solve("CLARABEL")
    result = cross_entropy(X, y, Ball(4, metric), weights=w)
    assert result.status == "converged" and result.lower == pytest.approx(value, abs=1e-6)
    assert result.probabilities == pytest.approx(g.value, abs=2e-3)


def test_a_long_chain_of_uneven_weights():
    """The sweeps stall here. Neighbours alone conflict, so two labels pose the same problem as three."""
    X, w = np.arange(600), np.where(np.arange(600) % 7 == 3, 1e-9, 1)
    cuts, columns = (cross_entropy(X, X % count, Ball("1/2"), weights=w) for count in (2, 3))
    assert encloses(columns, (cuts.lower + cuts.upper) / 2)


def test_no_time_gives_the_entropy_of_the_labels():
    result = cross_entropy(load("iris"), Ball(0.3), time_limit=0)
    assert (result.status, result.lower) == ("bounded", 0) and "time limit" in result.notes[0]
    assert result.upper == pytest.approx(math.log(3))


def test_interim_bounds_of_two_classes_hold(monkeypatch):
    data, seen = load("iris").with_priors([0, 1, 1]), []
    final = cross_entropy(data, Ball(0.4))
    monkeypatch.setattr(EntropyLedger, "checkpoint_is_due", lambda self: not seen.append((self.lower, self.upper)))
    cross_entropy(data, Ball(0.4))
    assert len(set(seen)) > 1 and all(low <= final.upper and final.lower <= high for low, high in seen)


@pytest.mark.parametrize("by_table", [False, True])
def test_where_a_search_of_all_classes_is_too_slow_a_mixture_proves_the_upper_bound(by_table, monkeypatch):
    rng = np.random.default_rng(0)
    X, y, ball = rng.integers(0, 30, (24, 2)).tolist(), (np.arange(24) % 6).tolist(), Ball(5)
    final = cross_entropy(X, y, ball)

    def search_seconds(ledger, conflicts, potentials, allowed):
        return math.inf if conflicts.covered.all() else 0

    def cut_short(finisher, interim):
        interim.ledger.offer_multipliers(*interim.estimate.multipliers())
        interim.defend(60)

    monkeypatch.setattr(entropy_interim, "search_seconds", search_seconds)
    monkeypatch.setattr(entropy_columns, "CROWDED", 0)
    monkeypatch.setattr(dense, "is_worth_a_head_start", lambda *_: by_table)
    monkeypatch.setattr(entropy_columns._Finisher, "run", cut_short)
    result = cross_entropy(X, y, ball)
    assert final.lower - 0.02 < result.lower <= final.upper < result.upper < final.upper + 0.2
    g = list(result.potentials)
    assert all(sum(g[row] for row in group) <= 1 for group in oracle.groups(X, y, ball))
    assert -sum(map(log, g)) / 24 <= result.upper


def test_a_gap_stops_a_hard_run():
    result = cross_entropy(load("digits"), Ball(24), gap=0.7)
    assert result.status == "bounded" and result.gap < 0.7001 and result.lower > 1.4 and "as asked" in result.notes[0]


def test_false_proofs_are_refused():
    ledger = EntropyLedger(Ball(0).on(load("iris")))
    for group in ((0, 1), (0, 149)):
        with pytest.raises(CertificateError):
            ledger.offer_multipliers(Groups.of([group]), Rationals.whole([1]))
    with pytest.raises(CertificateError):
        EntropyLedger(Ball(1).on(load("iris"))).offer_potentials(Rationals.whole(np.ones(150)))


def test_penalties_are_refused():
    with pytest.raises(InputError, match="use a ball"):
        cross_entropy([0, 1], [0, 1], Penalty(1))


def test_command(capsys):
    words = ["cross-entropy", "iris", "--eps", "0.25", "--metric", "linf"]
    expected = cross_entropy(load("iris"), Ball(0.25, "linf"))
    assert main([*words, "--json"]) == 0
    fields = json.loads(capsys.readouterr().out)
    assert (fields["lower"], fields["upper"]) == (expected.lower, expected.upper)
    assert -np.log(fields["probabilities"]).mean() == pytest.approx(expected.upper)
    assert main(words) == 0
    assert f"between {expected.lower:.10f}"[:-2] in capsys.readouterr().out
    assert main(["cross-entropy", "iris", "--tau", "1"]) == 2
