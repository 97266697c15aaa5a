"""Floats that fit no grid get their exact answer, and a note on the pairs that rounding has decided."""

from fractions import Fraction

import numpy as np
import pytest

from exactrisk import Ball, solve, verify
from exactrisk.results import ambiguity
from exactrisk.threats import Geometry

PIXELS = np.array([[10 * k + gap] for k in range(25) for gap in (0, 4)])
LABELS = [0, 1] * 25
STANDARD = ((PIXELS / 255 - 0.1307) / 0.3081).astype(np.float32)
EPS = Fraction(2, 255) / Fraction("0.3081")


@pytest.mark.parametrize("options", [{}, {"deterministic": True}])
@pytest.mark.parametrize("metric", ["linf", "l2"])
def test_the_note_spans_the_risks_without_and_with_the_ties(metric, options):
    solution = solve(STANDARD, LABELS, Ball(EPS, metric), **options)
    meeting = sum(Fraction(float(b)) - Fraction(float(a)) <= 2 * EPS for a, b in STANDARD.reshape(-1, 2))
    assert 0 < solution.risk == Fraction(meeting, 50) < Fraction(1, 2)
    assert "25 pairs lie within rounding" in solution.notes[0]
    assert "it is 0 if none of them meets, and 1/2 if all do" in solution.notes[0]


def test_large_data_pays_for_no_second_pass_unless_the_ties_show(monkeypatch):
    monkeypatch.setattr(ambiguity, "SMALL", 0)
    [note] = solve(STANDARD[:12], LABELS[:12], Ball(EPS)).notes
    assert "without them it is at least 0" in note


def test_no_note_on_a_grid_or_away_from_ties():
    assert not solve(PIXELS / 255, LABELS, Ball("2/255")).notes
    assert not solve(STANDARD, LABELS, Ball(EPS * Fraction(11, 10))).notes


def test_small_data_pays_for_one_pass_over_the_distances(monkeypatch):
    passes, conflicts = [], Geometry.conflicts
    monkeypatch.setattr(Geometry, "conflicts", lambda *given: passes.append(1) or conflicts(*given))
    X = np.random.default_rng(0).normal(size=(200, 3))
    solution = solve(X, np.arange(200) % 3, Ball(0.3, "l1"))
    assert len(passes) == 1 and solution.risk == verify(solution, X, np.arange(200) % 3).risk > 0
