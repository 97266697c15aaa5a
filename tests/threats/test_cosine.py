"""Cosine balls against brute force, at rational and irrational ties."""

from fractions import Fraction as F

import numpy as np
import oracle
import pytest
from cases import random_cases
from test_geometry import HAIR, conflicts

from exactrisk import Ball, CertificateError, InputError, solve, verify
from exactrisk.data.dataset import as_dataset
from exactrisk.threats import cosine


def cosines(a, b):
    return (a * b).sum(axis=-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def risk_of_classifier(solution):
    attack = solution.attack
    chances = solution.classifier.predict_proba(attack.points)
    return attack.masses @ (1 - chances[np.arange(len(attack)), solution.data.labels[attack.sources]])


@pytest.mark.parametrize("case", random_cases(25, "cosine", rows=6), ids=str)
def test_against_brute_force(case):
    solution = solve(case.X, case.y, case.threat, weights=case.weights)
    assert solution.risk == oracle.risk(case.X, case.y, case.threat, case.weights)
    assert risk_of_classifier(solution) == pytest.approx(float(solution.risk), abs=1e-12)


@pytest.mark.parametrize(
    ("X", "eps", "at", "below"),
    [
        ([[4, 3], [4, -3]], F(1, 5), F(1, 2), 0),
        ([[3, 4, 0], [6, -8, 0], [3, 0, 4], [3, 0, -4]], F(2, 5), F(3, 4), F(1, 2)),  # on one circle
        ([[1, 1, 0, 0], [1, -1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 3]], F(1, 2), F(3, 4), F(2, 3)),  # at no rational point
    ],
)
def test_ties(X, eps, at, below):
    risks = [solve(X, range(len(X)), Ball(budget, "cosine")).risk for budget in (eps, eps - HAIR)]
    assert risks == [at, below]


@pytest.mark.parametrize("length", [1, 2, 3])
def test_a_tie_of_two_rows_leaves_no_room_for_a_third_that_is_a_hair_too_far(length):
    """The two meet only along (1, 0, 0). Their length decides on which side rounding puts the third."""
    attack = {"format": 2, "threat": Ball("1/5", "cosine").to_json(), "groups": [{"rows": [0, 1, 2], "mass": "1/3"}]}
    fields = attack | {"lower": "2/3", "upper": "1", "potentials": [0] * 3}
    tied = [[4 * length, 3 * length, 0], [4 * length, -3 * length, 0]]
    assert verify(fields, [*tied, [4, 0, 3 - HAIR]], range(3)).lower == F(2, 3)
    with pytest.raises(CertificateError, match="cannot meet"):
        verify(fields, [*tied, [4, 0, 3 + HAIR]], range(3))


def test_exact_meeting_points():
    assert solve([[4, 3], [8, -6]], [0, 1], Ball("1/5", "cosine")).attack.exact_point(0) == [4, 0]
    irrational = solve([[1, 1, 0, 0], [1, -1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 3]], range(4), Ball("1/2", "cosine"))
    with pytest.raises(InputError, match="no rational point"):
        irrational.attack.exact_point(0)


@pytest.mark.parametrize("small", [1 << 20, 0])
def test_pairs_within_rounding_of_the_budget(small, monkeypatch):
    """Rotated copies of a pair at a tie, with one of its rows turned by far less than floats can tell."""
    monkeypatch.setattr(cosine, "SMALL", small)
    for a, b in np.random.default_rng(0).integers(1, 10**6, (10, 2)).tolist():
        for nudge, meets in [(0, True), (HAIR, False), (-HAIR, True)]:
            X = [[x * a - z * b, x * b + z * a] for x, z in [(4, 3 + nudge), (12, -9)]]
            assert bool(conflicts(as_dataset(X, [0, 1]), Ball("1/5", "cosine"))) == meets


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_attack_keeps_norms_and_the_classifier_ignores_them(dtype):
    rng = np.random.default_rng(1)
    X, y = (rng.normal(size=(90, 4)) * rng.uniform(0.1, 9, (90, 1))).astype(dtype), rng.integers(0, 4, 90)
    solution = solve(X, y, Ball(0.04, "cosine"))
    attack, units = solution.attack, X / np.linalg.norm(X, axis=1, keepdims=True)
    assert solution.risk == solve(units, y, Ball(eps_squared=1 - F(96, 100) ** 2)).risk > 0.2
    assert attack.points.dtype == dtype and max(solution.group_sizes) > 2
    assert np.allclose(np.linalg.norm(attack.points, axis=1), np.linalg.norm(X[attack.sources], axis=1), rtol=1e-6)
    assert (1 - cosines(attack.points, X[attack.sources]) <= 0.04).all()
    assert risk_of_classifier(solution) == pytest.approx(float(solution.risk), abs=1e-12)
    Z = rng.normal(size=(300, 4))
    chances, reached = solution.classifier.predict_proba(Z), 1 - cosines(X[:, None], Z) <= 0.04
    assert (chances == solution.classifier.predict_proba(8 * Z)).all()
    assert (solution.potentials.floats()[:, None] - 1e-12 <= chances[:, y].T)[reached].all()


def test_what_has_no_cosine_is_refused():
    with pytest.raises(InputError, match="row 1 is a zero vector"):
        solve([[1, 2], [0, 0]], [0, 1], Ball(0.1, "cosine"))
    with pytest.raises(InputError, match="below 1"):
        Ball(1, "cosine")
