"""The five risks, the W-infinity distance and the capacity inequality, against brute force."""

import math
import random
from fractions import Fraction
from itertools import permutations, product

import networkx
import numpy as np
import oracle
import pytest

from exactrisk import Ball, InputError, Intervals, Penalty, capacity_inequality, faces, w_infinity
from exactrisk.data.dataset import as_dataset

GRID = [Fraction(k, 4) for k in range(-24, 49)]  # finer than the ends, the points and the budgets below


def random_set(rng):
    """The text of a set with whole ends, and its members on the grid."""
    texts, members = [], set()
    for _ in range(rng.randint(0, 3)):
        (a, b), left, right = sorted(rng.choices(range(7), k=2)), rng.choice("[("), rng.choice("])")
        texts.append(f"{left}{a}, {b}{right}")
        members |= {z for z in GRID if a <= z <= b and (z, left) != (a, "(") and (z, right) != (b, ")")}
    return " ".join(texts), members


@pytest.mark.parametrize("seed", range(60))
def test_line(seed):
    rng = random.Random(seed)
    (text, inside), (other, also) = random_set(rng), random_set(rng)
    region, eps = Intervals(text), Fraction(rng.randint(0, 4), 2)
    assert {z for z in GRID if z in (region & other)} == inside & also
    assert {z for z in GRID if z in (~region | other)} == set(GRID) - (inside - also)
    assert Intervals(str(region)) == region

    X, y = [Fraction(rng.randint(-2, 14), 2) for _ in range(8)], [0, 1] * 4
    w = oracle.masses([1, *rng.choices([0, 1, 3, "1e-15"], k=7)], 8)
    errors = [inside, set(GRID) - inside]
    # An open end lies one step of the grid from the set's first member.
    reached, near = (
        [i for i in range(8) if w[i] and any(abs(X[i] - z) <= reach for z in errors[y[i]])]
        for reach in (eps, eps + Fraction(1, 4))
    )
    result = faces(X, y, Ball(eps), text, weights=w)
    expected = sum(w[i] for i in reached)
    assert result.minkowski == result.maps == result.kernels == result.w_infinity == expected
    assert result.closed == sum(w[i] for i in near)
    assert set(result.boundary) == set(near) - set(reached)
    assert all(abs(move.source - move.target) <= eps for move in result.attack)
    assert sum(m.mass for m in result.attack if (m.target in region) != y[m.row]) == expected

    terms = capacity_inequality(X, eps, text, other, weights=w)
    assert terms.holds
    assert [terms.first, terms.second, terms.union, terms.intersection] == [
        sum(mass for x, mass in zip(X, w, strict=True) if any(abs(x - z) <= eps for z in members))
        for members in (inside, also, inside | also, inside & also)
    ]


def test_densities_close_the_gap():
    result = faces(["[0, 3]", "[2, 4]", 1], [0, 1, 0], Ball("1/2"), "(2.5, inf)", weights=[1, 1, 0])
    assert set(result.risks.values()) == {(Fraction(1, 3) + Fraction(1, 2)) / 2}
    assert result.standard == (Fraction(1, 6) + Fraction(1, 4)) / 2


@pytest.mark.parametrize("seed", range(30))
def test_any_loss_on_a_finite_space(seed):
    rng = random.Random(seed)
    table = [[0 if a == z else rng.choice([1, 2, "1/2", "inf"]) for z in range(4)] for a in range(4)]
    loss = [[Fraction(rng.randint(-3, 9), 7) for _ in range(3)] for _ in range(4)]
    if seed % 3 == 0:
        loss[rng.randrange(4)][rng.randrange(3)] = math.inf
    X, y, w = rng.choices(range(4), k=4), [0, 1, 2, 1], oracle.masses(rng.choices([1, 5, "1e-12"], k=4), 4)
    balls = [[z for z in range(4) if table[x][z] in (0, 1, "1/2")] for x in X]
    best = max(sum(w[i] * loss[z][y[i]] for i, z in enumerate(image)) for image in product(*balls))
    assert set(faces(X, y, Ball(1), loss=loss, space=table, weights=w).risks.values()) == {best}


def test_ways_to_give_a_classifier():
    grid, X, y = networkx.grid_2d_graph(3, 3), [(0, 0), (1, 1), (2, 2)], ["a", "a", "b"]
    labels = {node: "ab"[node[0] == 2] for node in grid}
    for classifier in (labels, list(labels.values()), labels.get, {(2, 0), (2, 1), (2, 2)}):
        assert set(faces(X, y, 1, classifier, space=grid).risks.values()) == {Fraction(2, 3)}
    assert faces(X, y, 1, labels, space=grid, loss=[[0, 3], [30, 0]]).kernels == 11
    assert capacity_inequality(X, 1, [(0, 1)], {(1, 0)}, space=grid).slack == Fraction(2, 3)
    assert faces(as_dataset([0.1, 0.4], [0, 1]), Ball(0.2), "[0.3, inf)").maps == 1


@pytest.mark.parametrize("metric", ["l2", "linf", "l1", "hamming"])
@pytest.mark.parametrize("seed", range(12))
def test_w_infinity(seed, metric):
    rng = random.Random(seed)
    width, blur = rng.randint(1, 3), rng.choice([0, Fraction(1, 10**25)])
    first, second = (
        [[rng.randint(0, 3) + blur * rng.randint(0, 3) for _ in range(width)] for _ in range(4)] for _ in "ab"
    )
    rows, columns = rng.choices(range(4), k=5), rng.choices(range(4), k=5)
    table = [[oracle.distance(a, b, metric) for b in second] for a in first]
    best = min(max(table[i][j] for i, j in zip(rows, order, strict=True)) for order in permutations(columns))
    weights = np.bincount(rows, minlength=4), np.bincount(columns, minlength=4)
    result = w_infinity(first, second, metric, first_weights=weights[0], second_weights=weights[1])
    assert (result.squared if metric == "l2" else result.distance) == best
    assert max(table[i][j] for i, j in result.coupling) == best
    for side, k in product(range(2), range(4)):
        assert 5 * sum(mass for pair, mass in result.coupling.items() if pair[side] == k) == weights[side][k]


def test_w_infinity_in_a_graph():
    graph = networkx.Graph([("a", "b", {"weight": 0.1}), ("b", "c", {"weight": 0.2}), ("x", "y")])
    assert w_infinity(["a"], ["b", "c"], space=graph).distance == Fraction(3, 10)
    assert w_infinity(["a", "x"], ["b", "y"], space=graph).distance == 1
    assert float(w_infinity(["a"], ["b", "x"], space=graph)) == math.inf
    assert float(w_infinity(["a"], ["x"], space=graph)) == math.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Intervals("(0, 1"), "not a set of intervals"),
        (lambda: Intervals("[2, 1]"), "backwards"),
        (lambda: faces([0, 1], [0, 1], Penalty(1), "(0, 1)"), "need a ball"),
        (lambda: faces([0, 1], [0, 1], 1), "a classifier is a region"),
        (lambda: faces([[0, 1], [1, 1]], [0, 1], 1, "(0, 1)"), "one number or interval"),
        (lambda: faces(["[0, inf)", 1], [0, 1], 1, "(0, 1)"), "spread evenly"),
        (lambda: faces([0, 1], [0, 1], 1, {0: "(-inf, 0)", 1: "(0, inf)"}), "no label to {0}"),
        (lambda: faces([0, 1], [0, 1], 1, {0: "(-inf, 0]", 1: "[0, inf)"}), "two labels to {0}"),
        (lambda: faces([0, 2], [0, 1], 1, [0, 1], space=[[0, 1], [1, 0]]), "none of the space's"),
        (lambda: faces([0, 1], [0, 1], 1, [0, 2], space=[[0, 1], [1, 0]]), "no class 2"),
        (lambda: faces([0, 1], [0, 1], 1, loss=[[0, 1]], space=[[0, 1], [1, 0]]), "needs 2 rows"),
        (lambda: faces([0, 1], [0, 1], 1, [0, 1], space=[[1, 0], [1, 0]]), "diagonal"),
        (lambda: w_infinity([[0, 1]], [0]), "features"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError) as error:
        call()
    assert message in str(error.value)
