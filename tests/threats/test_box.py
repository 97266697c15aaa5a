"""Boxes against brute force, at ties and a hair from them; and tables that come back as they went in."""

import csv
import json
import random
from fractions import Fraction as F
from itertools import combinations, product

import numpy as np
import oracle
import pandas as pd
import pytest
from cases import random_cases
from test_geometry import HAIR, SHAPES, conflicts

from exactrisk import Ball, Box, InputError, load, solve, verify
from exactrisk.cli import main
from exactrisk.data.dataset import as_dataset
from exactrisk.threats.base import Witnesses
from exactrisk.threats.threat import read_threat

LOANS = pd.DataFrame(
    {
        "Income": [100, 130, 130, 300, 305],
        "Debt": [900.5, 500.5, 500.5, None, None],
        "Home": ["rent", "own", "own", None, "own"],
        "City": ["A", "A", "B", "B", "B"],
    }
)
VERDICTS = ["bad", "good", "good", "bad", "good"]
MOVES = {"Income": 30, "Debt": (-400, 0), "Home": "any"}


@pytest.mark.parametrize("case", [*random_cases(15, "box", rows=7), *random_cases(20, "table", rows=7)], ids=str)
def test_the_saddle_point_against_brute_force(case):
    solution, fields = solve(case.X, case.y, case.threat, weights=case.weights), case.threat.to_json()
    assert solution.risk == oracle.risk(case.X, case.y, case.threat, case.weights)
    assert read_threat(json.loads(json.dumps(fields))) == case.threat
    attack, classifier = solution.attack, solution.classifier
    exact = [attack.exact_point(group) for group in attack.groups]
    for source, point in zip(attack.sources, exact, strict=True):
        assert oracle.box_allows(fields, case.y[source], case.X[source], point)
    own = classifier.predict_proba(attack.points)[np.arange(len(attack)), case.data.labels[attack.sources]]
    assert attack.masses @ (1 - own) == pytest.approx(float(solution.risk), abs=1e-12)
    # No attack beats the classifier: try the meeting points, and rows with cells taken from them.
    rng = random.Random(0)
    places = exact + [list(map(rng.choice, zip(x, z, strict=True))) for x, z in product(case.X, exact)]
    chances = classifier.predict_proba(places)
    for x, label, k, potential in zip(case.X, case.y, case.data.labels, solution.potentials, strict=True):
        reached = [oracle.box_allows(fields, label, x, z) for z in places]
        assert chances[reached, k].min(initial=1) >= potential - 1e-12


@pytest.mark.parametrize("kind", SHAPES)
def test_conflicts_at_a_tie_and_a_hair_below_it(kind):
    rng = np.random.default_rng(0)
    for width in (2, 131):
        data = as_dataset(SHAPES[kind](rng, (9, width)), np.arange(9) % 3)
        points, moves = data.points.fractions(), [(-1 - j % 2, 2 + j % 3) for j in range(width)]
        down, up = np.array(moves, dtype=object).T
        needs = {}  # class 2 stays
        for i, j in combinations(range(9), 2):
            if (i - j) % 3:
                a, b, gaps = int(i % 3 < 2), int(j % 3 < 2), points[j] - points[i]
                needs[i, j] = max(*(gaps / (a * up - b * down)), *(gaps / (a * down - b * up)))
        for tie in sorted(needs.values())[::9]:
            for eps in (tie, tie * (1 - HAIR)):
                assert conflicts(data, Box(moves, eps, attacked=[0, 1])) == [one for one in needs if needs[one] <= eps]


def test_a_large_table_loses_no_pair():
    rng = np.random.default_rng(1)
    X, y = rng.integers(0, [10**6, 40, 5, 3], (1500, 4)), rng.integers(0, 3, 1500)
    gaps = np.abs(X[:, None] - X)
    expected = np.argwhere(np.triu((gaps <= [200_000, 3, 0, 9]).all(axis=2) & (y[:, None] != y)))
    assert conflicts(as_dataset(X, y), Box([100_000, (0, 3), 0, "any"])) == list(map(tuple, expected.tolist()))


def test_it_matters_who_is_attacked():
    risks = [solve([0, 3], ["a", "b"], Box([(0, 3)], attacked=who)).risk for who in (["a"], "b", None, [])]
    assert risks == [F(1, 2), 0, F(1, 2), 0]


def test_equal_budgets_are_an_linf_ball():
    iris = load("iris")
    assert solve(iris, Box({"*": 0.05}, eps=5)).risk == solve(iris, Ball(0.25, "linf")).risk == F(19, 150)


def test_a_table_comes_back_in_its_own_columns_and_values():
    solution = solve(LOANS, VERDICTS, Box(MOVES, attacked=["bad"]))
    assert solution.risk == F(2, 5) == verify(solution.certificate.to_json(), LOANS, VERDICTS).risk
    moved = dict(zip(solution.attack.sources.tolist(), solution.attack.points.tolist(), strict=True))
    assert moved[0] == moved[1] == [130, 500.5, "own", "A"] and moved[3] == moved[4] == [305, None, "own", "B"]
    frame = solution.attack.to_frame()
    assert list(frame.columns[-4:]) == list(LOANS.columns) and frame["Income"].dtype.kind == "i"
    assert solution.classifier.predict(LOANS[["City", "Home", "Debt", "Income"]])[2] == "good"
    assert solution.classifier.predict_proba([[0, None, "tent", "Z"]]).sum() == 1


def test_what_is_left_goes_to_the_nearest_row_and_not_to_the_nearest_box():
    """Only the box of the weightless first row holds the point, and the second row is nearer."""
    classifier = solve([0, 10, 30], list("aba"), Box([(0, 9)]), weights=[0, 1, 1]).classifier
    assert classifier.predict_proba([1, 8]).tolist() == [[1, 0], [0, 1]]


def test_a_missing_cell_changes_only_if_its_feature_is_free():
    X, y = [[0.0], [np.nan]], ["a", "b"]
    assert [solve(X, y, Box([move])).risk for move in (9, (0, np.inf), "any")] == [0, 0, F(1, 2)]
    assert solve(X, y, Box(["any"], attacked="a")).attack.points.tolist() == [[None], [None]]


def test_a_forgotten_feature_that_keeps_the_classes_apart_is_named():
    assert "Income is fixed" in solve(LOANS, VERDICTS, Box({"Debt": 900, "Home": "any"})).notes[0]
    assert not solve(LOANS, VERDICTS, Box({"Income": 1, "Home": "any"})).notes


def test_the_strength_at_which_a_group_meets():
    geometry = Box([(-1, 2), 3], attacked="a").on(as_dataset([[0, 0], [5, 6], [-3, 0]], list("abb")))
    assert [geometry.least_strength(group, Witnesses()) for group in [(0, 1), (0, 2)]] == [F(5, 2), 3]
    assert geometry.pair_budgets(np.array([0, 2]), np.array([1, 0])).tolist() == [2.5, 3]
    assert F(8, 3) < geometry.just_below(F(3)) < 3 <= geometry.full_strength()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Box({"Incme": 1}), "Is it 'Income'"),
        (lambda: Box({7: 1}), "no feature"),
        (lambda: Box({"Income": 1, 0: 2}), "twice"),
        (lambda: Box({"Home": 1}), "holds text"),
        (lambda: Box([1, 2]), "lists 2 moves"),
        (lambda: Box({"Income": (1, 2)}), "no change"),
        (lambda: Box({"Income": -1}), "no change"),
        (lambda: Box({"Income": "all"}), "must be a number"),
        (lambda: Box({"Income": (1, 2, 3)}), "must be a number"),
        (lambda: Box({"Income": 1}, eps=-1), "0 or more"),
        (lambda: Box({"Income": 1}, attacked=["Bad"]), "no class"),
    ],
)
def test_boxes_that_make_no_sense(make, words):
    with pytest.raises(InputError, match=words):
        solve(LOANS, VERDICTS, make())


def test_the_command_line(tmp_path, capsys):
    LOANS.assign(label=VERDICTS).to_csv(path := tmp_path / "loans.csv", index=False)
    box = Box(MOVES, attacked="bad")
    words = ["--move", "*=15", "--move", "Debt=-200:0", "--move", "Home=any", "--attacked", "bad", "--eps", "2"]
    for flags in (words, box.flags()):
        assert main(["attack", str(path), *flags, "--json", "-o", str(tmp_path / "attack.csv")]) == 0
        assert json.loads(capsys.readouterr().out)["risk"] == "2/5"
    rows = {row["source"]: row for row in csv.DictReader((tmp_path / "attack.csv").read_text().splitlines())}
    assert [rows["3"][name] for name in LOANS.columns] == ["305", "", "own", "B"]
    for wrong in (["--move", "Income"], ["--move", "Income=1", "--tau", "1"], ["--eps", "1", "--attacked", "bad"], []):
        assert main(["solve", str(path), *wrong]) == 2


def test_an_endless_move_on_the_largest_floats():
    attack = solve(np.array([[1e308], [0.0]]), [0, 1], Box([(0, "inf")])).attack
    assert attack.coordinates(np.arange(1)).tolist() == [[1e308]]
