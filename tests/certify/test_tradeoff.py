"""The frontier of two miss rates, against every set of rows that a classifier could defend."""

import json
import random
from fractions import Fraction
from itertools import combinations, product

import oracle
import pytest

from exactrisk import Ball, InputError, Penalty, load, solve, tradeoff
from exactrisk.cli import main

TWO = load("iris", classes=["versicolor", "virginica"])


def beaten(point, others):
    """Whether another point, or a mixture of two, is as good in both rates."""
    x, y = point
    chords = (b + (d - b) * (x - a) / (c - a) for (a, b), (c, d) in combinations(sorted(others), 2) if a < x < c)
    return any(a <= x and b <= y for a, b in others) or any(height <= y for height in chords)


@pytest.mark.parametrize("seed", range(25))
def test_against_brute_force(seed):
    rng = random.Random(seed)
    X, y = [rng.randint(0, 9) for _ in range(8)], [0, 1, *(rng.randint(0, 1) for _ in range(6))]
    weights = [rng.randint(1, 4) for _ in y]
    totals = [sum(w for w, label in zip(weights, y, strict=True) if label == k) for k in (0, 1)]
    reached = {
        tuple(1 - Fraction(sum(weights[i] for i in range(8) if kept[i] and y[i] == k), totals[k]) for k in (0, 1))
        for kept in product((0, 1), repeat=8)
        if not any(kept[i] and kept[j] and y[i] != y[j] and abs(X[i] - X[j]) <= 2 for i, j in combinations(range(8), 2))
    }
    result = tradeoff(X, y, Ball(1), weights=weights)
    assert result.status == "optimal"
    assert result.vertices == sorted(point for point in reached if not beaten(point, reached - {point}))


def test_the_spelling_of_the_labels_only_mirrors_it():
    names = {"versicolor": "z", "virginica": "a"}
    result, other = tradeoff(TWO, Ball(0.3)), tradeoff(TWO.X, [names[label] for label in TWO.y], Ball(0.3))
    assert len(result.vertices) > 3 and result.vertices == [rates[::-1] for rates in other.vertices[::-1]]
    for prior in (Fraction(1, 10), Fraction(1, 2), Fraction(5, 7)):
        best = min(prior * first + (1 - prior) * second for first, second in result.vertices)
        assert best == solve(TWO, Ball(0.3), priors=[prior, 1 - prior]).risk


def test_penalties():
    X, y, threat = [[0], [1], [3], [4]], [0, 1, 0, 1], Penalty(4)
    result = tradeoff(X, y, threat)
    assert result.status == "optimal"
    for share in range(1, 6):
        best = min(share * first + (6 - share) * second for first, second in result.vertices) / 6
        assert best == oracle.risk(X, y, threat, [share, 6 - share] * 2)
    root = tradeoff([[0, 0], [1, 1]], [0, 1], Penalty(4, 1))
    assert root.status == "bounded" and float(min(map(sum, root.vertices))) == pytest.approx(1 - 2**0.5 / 4)


def test_a_run_that_is_cut_short_says_so():
    result = tradeoff(TWO, Ball(0.3), time_limit=0)
    assert (result.status, result.vertices) == ("bounded", [(0, 1), (1, 0)]) and "time limit" in str(result)


def test_three_classes_are_refused():
    with pytest.raises(InputError, match="two classes"):
        tradeoff(load("iris"), Ball(1))


def test_command(tmp_path, capsys):
    picture, table = tmp_path / "frontier.png", tmp_path / "frontier.csv"
    words = ["tradeoff", "iris", "--classes", "versicolor,virginica", "--eps", "0.3"]
    assert main([*words, "--json", "--plot", str(picture), "--csv", str(table)]) == 0
    vertices = [tuple(map(Fraction, rates)) for rates in json.loads(capsys.readouterr().out)["vertices"]]
    assert vertices == tradeoff(TWO, Ball(0.3)).vertices and picture.stat().st_size
    assert len(table.read_text().splitlines()) == 1 + len(vertices)
