"""The attack holds every classifier to the risk, and no attack beats the classifier."""

import csv
import json
import random
from collections import Counter, defaultdict
from fractions import Fraction
from functools import cache

import numpy as np
import oracle
import pytest
from cases import BALL_CASES, BALLS, CASES, EXACT_PENALTIES, random_cases

from exactrisk import Ball, Box, FiniteSpace, InputError, NotOptimalError, Penalty, load, solve
from exactrisk.cli import main
from exactrisk.points.codec import codec_of

KINDS = (*BALLS, *EXACT_PENALTIES, "hamming", ("hamming", 1), ("hamming", 2), "finite")
SMALL = [*CASES, *(case for kind in KINDS for case in random_cases(3, kind))]
DIGITS = load("digits", per_class=20)
IMAGE_THREATS = [Ball(21), Ball(6.5, "linf"), Ball(75, "l1"), Penalty(700), Penalty(100, 1, "l1")]


@cache
def digits(threat):
    return solve(DIGITS, threat)


def price(threat, x, z):
    """c(x, z) from the definition; None if the move is impossible."""
    fields = threat.to_json()
    if fields["kind"] == "finite":
        cost = fields["costs"][str(x[0])].get(str(z[0]))
        return cost and Fraction(cost)
    distance = oracle.distance(x, z, threat.metric)
    if fields["kind"] == "ball":
        return 0 if distance <= (threat.eps_squared if threat.metric == "l2" else threat.eps) else None
    return distance ** (threat.power / (2 if threat.metric == "l2" else 1)) / threat.tau


def best_reply(solution, X):
    """The exact risk of the best classifier against the attack, once the attack is seen to be allowed."""
    attack, paid = solution.attack, 0
    points = [tuple(attack.exact_point(group)) for group in range(attack.groups.max() + 1)]
    arrivals, departures = defaultdict(Counter), Counter()
    entries = zip(attack.sources, attack.labels, attack.groups, attack.exact_masses, attack.costs, strict=True)
    for source, label, group, mass, listed in entries:
        cost = price(solution.threat, X[source], points[group])
        assert cost is not None and listed == pytest.approx(float(cost), abs=1e-12)
        paid += mass * cost
        arrivals[points[group]][label] += mass
        departures[source] += mass
    assert [departures[row] for row in range(len(X))] == list(solution.data.weights)
    return 1 - sum(max(masses.values()) for masses in arrivals.values()) - paid


def risk_on(solution, points):
    attack, classifier = solution.attack, solution.classifier
    chances = classifier.predict_proba(points)
    assert chances.min() >= 0 and np.allclose(chances.sum(axis=1), 1, rtol=0, atol=1e-12)
    own = chances[np.arange(len(chances)), np.searchsorted(classifier.classes_, attack.labels)]
    return attack.masses @ (1 - own - attack.costs)


def exactly(points):
    return [[Fraction(x) for x in point] for point in points.reshape(len(points), -1).tolist()]


@pytest.mark.parametrize("case", SMALL, ids=str)
def test_the_attack_holds_every_classifier_to_the_risk(case):
    solution = solve(case.X, case.y, case.threat, weights=case.weights)
    expected = oracle.risk(case.X, case.y, case.threat, case.weights) if case.risk is None else case.risk
    assert best_reply(solution, case.X) == expected
    attack = solution.attack
    for points in (attack.points, attack.points[attack.members.starts[:-1]][attack.groups]):
        assert risk_on(solution, points) == pytest.approx(float(expected), abs=1e-12)


def rival_points(case, solution):
    """Where an attacker might go: the meeting points, and mixtures of rows, on boundaries too."""
    if isinstance(case.threat, FiniteSpace):
        return [[z] for z in case.threat.locations]
    rng, attack = random.Random(0), solution.attack
    points = [*case.X, *(attack.exact_point(group) for group in range(attack.groups.max() + 1))]
    for _ in range(40):
        a, b = rng.choices(points, k=2)
        share = Fraction(rng.randint(-1, 5), 4)
        if case.threat.categorical:
            points.append([rng.choice([*pair, 99]) for pair in zip(a, b, strict=True)])
        else:
            points.append([x + share * (z - x) for x, z in zip(a, b, strict=True)])
    return points


@pytest.mark.parametrize("case", SMALL, ids=str)
def test_no_attack_beats_the_classifier(case):
    solution = solve(case.X, case.y, case.threat, weights=case.weights)
    points = rival_points(case, solution)
    chances, worst = solution.classifier.predict_proba(points), []
    for x, k in zip(case.X, solution.data.labels, strict=True):
        costs = [price(case.threat, x, z) for z in points]
        worst.append(max(1 - p - c for p, c in zip(chances[:, k], costs, strict=True) if c is not None))
    assert solution.data.weights.floats() @ worst == pytest.approx(float(solution.risk), abs=1e-12)


@pytest.mark.parametrize("threat", IMAGE_THREATS, ids=repr)
def test_the_saddle_point_on_images(threat):
    solution, X = digits(threat), DIGITS.X.reshape(len(DIGITS), -1).astype(int)
    assert 0 < solution.risk < 0.9
    assert best_reply(solution, X.tolist()) == solution.risk
    assert solution.attack.points.shape == (len(solution.attack.sources), 8, 8)
    assert risk_on(solution, solution.attack.points) == pytest.approx(float(solution.risk), abs=1e-12)
    # Each image walks towards its nearest rivals, as far as the ball allows or a quarter of the way.
    order = {"l2": 2, "l1": 1, "linf": np.inf}[threat.metric]
    distances = np.linalg.norm(X[:, None] - X, order, axis=2) + 1e9 * (DIGITS.y[:, None] == DIGITS.y)
    for rivals in np.argsort(distances, axis=1)[:, :3].T:
        length = distances[np.arange(len(X)), rivals]
        share = np.full(len(X), 0.25) if isinstance(threat, Penalty) else float(threat.eps) / length * (1 - 1e-12)
        cost = (length / 4) ** float(threat.power) / float(threat.tau) if isinstance(threat, Penalty) else 0
        chances = solution.classifier.predict_proba(X + share[:, None] * (X[rivals] - X))
        assert (chances[np.arange(len(X)), DIGITS.labels] + cost >= solution.potentials.floats() - 1e-12).all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("scale", [10, 255])
@pytest.mark.parametrize(("metric", "steps", "order"), [("linf", 2, np.inf), ("l2", 3, 2), ("l1", 4, 1)])
def test_float_points_stay_within_the_budget_on_ties(metric, steps, order, scale, dtype):
    rng = np.random.default_rng(0)
    whole, y = rng.integers(0, 16, (120, 3)) + 100, rng.integers(0, 3, 120)
    X, eps = (whole / scale).astype(dtype), steps / 2 / scale
    solution = solve(X, y, Ball(eps, metric))
    attack = solution.attack
    assert solution.risk > solve(whole, y, Ball(steps / 2 - 1e-6, metric)).risk  # so ties matter
    assert attack.points.dtype == dtype
    assert np.linalg.norm(attack.points - X[attack.sources], order, axis=1).max() <= eps
    for rows in (exactly(X), (whole * Fraction(1, scale)).tolist()):
        pairs = zip(attack.sources, exactly(attack.points), strict=True)
        assert all(price(solution.threat, rows[source], point) == 0 for source, point in pairs)
    alone = np.bincount(attack.groups)[attack.groups] == 1
    assert (attack.points[alone] == X[attack.sources[alone]]).all()
    assert (
        np.abs(attack.points - attack.points[attack.members.starts[:-1]][attack.groups]).max()
        < 300 * np.finfo(dtype).eps
    )
    assert risk_on(solution, attack.points) == pytest.approx(float(solution.risk), abs=1e-12)


@pytest.mark.parametrize("threat", IMAGE_THREATS, ids=repr)
def test_members_share_a_point_where_a_float_allows_it(threat):
    attack = digits(threat).attack
    assert (attack.points == attack.points[attack.members.starts[:-1]][attack.groups]).all()


def test_whole_points_give_way_only_in_the_coordinates_that_must():
    attack = solve(np.uint8([[0, 0], [5, 3]]), [0, 1], Ball(2.5, "linf")).attack
    points = dict(zip(attack.sources.tolist(), attack.place(np.arange(2), np.uint8).tolist(), strict=True))
    assert points == {0: [2, 2], 1: [3, 2]}


def test_half_precision_does_not_keep_members_apart():
    points = solve(np.float16([0.1, 0.7]), [0, 1], Ball(0.3)).attack.points
    assert points.tolist() == pytest.approx([0.4, 0.4], abs=1e-15)


@pytest.mark.parametrize("threat", [Ball(5), Ball(5, "linf"), Box(5), Penalty(200)], ids=repr)
def test_numbers_that_floats_cannot_hold_stay_exact(threat):
    X = np.array([1, 11, 333]) + 17 * 10**17
    solution = solve(X, [0, 1, 0], threat)
    attack = solution.attack
    assert dict(zip(attack.sources.tolist(), attack.points - X[0], strict=True)) == {0: 5, 1: 5, 2: 332}
    assert risk_on(solution, attack.points) == pytest.approx(float(solution.risk), abs=1e-12)
    with pytest.raises(InputError, match="too coarse"):
        attack.place(np.arange(3), float)


def test_single_precision_gives_way_where_it_has_no_midpoint():
    points = solve(np.float32([2**24, 2**24 + 2]), [0, 1], Ball(1)).attack.points
    assert points.dtype == float and points.tolist() == [2**24 + 1] * 2


@pytest.mark.parametrize("unit", [Fraction(1, 10**400), 10**300])
def test_the_saddle_point_at_the_ends_of_the_floats(unit):
    X = [[a * unit, b * unit] for a, b in [(0, 1), (1, 3), (2, 0), (3, 2)]]
    for threat in (Ball(unit, "linf"), Box(unit), Penalty(10 * unit**2)):
        solution = solve(X, list("abcd"), threat)
        assert risk_on(solution, solution.attack.points) == pytest.approx(float(solution.risk), abs=1e-12)


def test_the_users_moves_are_judged_up_to_rounding():
    X, rows = np.float32([[0.1, 0.7], [0.3, 0.9]]), np.arange(2)
    for threat in (Ball(0.3, "linf"), Box(0.3)):
        Z = X + np.float32([[0.3000001, 0], [0.31, 0]])
        costs, points = user_moves(solve(X, [0, 1], threat).geometry, rows, Z)
        assert costs.tolist() == [0, np.inf] and 0.4 - 1e-6 < float(points[0, 0]) <= 0.4
    geometry = solve([[1, "u"], [None, "v"]], [0, 1], Box([2, 0])).geometry
    assert user_moves(geometry, rows, [[3, "u"], [None, "v"]])[0].tolist() == [0, 0]
    for Z in ([[1, "v"], [0, "v"]], [[3.5, "u"], [None, "w"]]):
        assert user_moves(geometry, rows, Z)[0].tolist() == [np.inf] * 2
    assert user_moves(solve([0, 9], [0, 1], Penalty(8)).geometry, rows, [2, 9])[0].tolist() == pytest.approx([0.5, 0])


def test_only_bytes_are_told_to_divide_by_255():
    notes = [solve([[0], [top]], [0, 1], Ball("0.1")).notes[0] for top in (255, 16, 90000)]
    assert ["1/255" in note for note in notes] == [True, False, False]


def test_a_point_that_misses_several_balls_gives_each_its_share():
    X = [[Fraction(1, 3) + (i == j) for j in range(3)] for i in range(3)]
    classifier = solve(X, ["a", "b", "c"], Ball(eps_squared="1/2")).classifier
    between = np.array([5 / 6, 5 / 6, 1 / 3 + 1e-5])  # a hair outside the first two balls
    assert classifier.predict_proba([between]).tolist() == [[0.5, 0.5, 0]]


def test_membership_of_a_ball_is_exact():
    # The nearest row is the weightless one, so only its ball speaks for class a.
    classifier = solve([["0.1"], ["0.45"], ["9"]], ["a", "b", "b"], Ball("0.3"), weights=[1, 0, 1]).classifier
    assert classifier.predict([[0.4], [0.41]]).tolist() == ["a", "b"]
    # Two balls a hair apart: in floats the same point would lie in both.
    hair = Fraction(1, 10**30)
    for metric in BALLS:
        classifier = solve([[0], [2 + hair]], ["a", "b"], Ball(1, metric)).classifier
        assert classifier.predict_proba([[1], [1 + hair]]).tolist() == [[1, 0], [0, 1]]
        assert classifier.predict([[1.0], [np.nextafter(1, 2)], [np.e]]).tolist() == ["a", "b", "b"]


@pytest.mark.parametrize(("metric", "order"), [("l2", 2), ("l1", 1), ("linf", np.inf)])
@pytest.mark.parametrize(("rows", "width"), [(2100, 2), (50, 20)])
def test_far_points_get_the_class_of_the_nearest_row(metric, order, rows, width):
    rng = np.random.default_rng(1)
    X, y, Z = rng.normal(size=(rows, width)), rng.integers(0, 4, rows), rng.normal(size=(rows, width))
    nearest = np.linalg.norm(Z[:200, None] - X, order, axis=2).argmin(axis=1)
    assert (solve(X, y, Ball(1e-7, metric)).classifier.predict(Z)[:200] == y[nearest]).all()


@pytest.mark.parametrize("case", [case for case in BALL_CASES if case.deterministic_risk], ids=str)
def test_a_deterministic_solution_does_not_randomize(case):
    solution = solve(case.X, case.y, case.threat, weights=case.weights, deterministic=True)
    points = rival_points(case, solution)
    chances = solution.classifier.predict_proba(points)
    assert set(chances.ravel()) <= {0, 1}
    safe = [
        all(p == 1 for p, z in zip(chances[:, k], points, strict=True) if price(case.threat, x, z) == 0)
        for x, k in zip(case.X, solution.data.labels, strict=True)
    ]
    assert 1 - sum(w for w, s in zip(solution.data.weights, safe, strict=True) if s) <= case.deterministic_risk


def test_bounded_solutions_have_both():
    for solution in (solve(DIGITS, Ball(18), time_limit=0), solve(load("iris", per_class=9), Penalty(4, 1.5))):
        risk = risk_on(solution, solution.attack.points)
        assert solution.lower - 1e-12 <= risk <= solution.upper + 1e-12
    with pytest.raises(NotOptimalError):
        solve([[0], [1]], [0, 1], Ball(1), time_limit=0).attack.least_favourable_pair()


@pytest.mark.parametrize("priors", ["equal", [1, 3]])
def test_the_least_favourable_pair(priors):
    solution = solve(load("iris", classes=["versicolor", "virginica"]), Ball(0.25, "linf"), priors=priors)
    pair = solution.attack.least_favourable_pair()
    assert pair.p0.sum() == pair.p1.sum() == 1 and len(pair.points) == len(pair.p0)
    masses = list(zip(pair.p0, pair.p1, strict=True))
    assert sum(min(pair.priors[0] * a, pair.priors[1] * b) for a, b in masses) == solution.risk
    assert solution.risk == min(pair.priors) * (1 - pair.d_eps)
    if priors == "equal":
        assert pair.d_eps == sum(abs(a - b) for a, b in masses) / 2 == 1 - 2 * Fraction(19, 100)
    with pytest.raises(InputError, match="two classes"):
        digits(Ball(21)).attack.least_favourable_pair()


def test_names_of_categories_and_locations():
    X = np.array([["red", "big"], ["blue", "tiny"]])
    solution = solve(X, [0, 1], Ball(1, "hamming"))
    assert solution.attack.points.tolist() in ([["red", "tiny"]] * 2, [["blue", "big"]] * 2)
    assert solution.classifier.predict_proba([["green", "big"]]).sum() == 1
    space = FiniteSpace([[0, 0, None], [None, 0, 0]], [(0, 0), (0, 1), (0, 2)], [(0, 0), (0, 2)])
    solution = solve([(0, 0), (0, 2)], [0, 1], space)
    assert solution.attack.points.tolist() == [[0, 1], [0, 1]]
    assert risk_on(solution, solution.attack.points) == 0.5


def test_files(tmp_path):
    attack = solve([[0.1, 1], [0.3, 1], [5, -2]], ["=1+1", "-3", "@a,b"], Ball(0.15)).attack
    attack.save(tmp_path / "attack.npz")
    with np.load(tmp_path / "attack.npz") as saved:
        for name in ("sources", "points", "labels", "masses", "groups", "costs"):
            assert (saved[name] == getattr(attack, name)).all()
    attack.save(tmp_path / "attack.csv")
    rows = list(csv.DictReader((tmp_path / "attack.csv").read_text().splitlines()))
    assert {row["source"]: row["label"] for row in rows} == {"0": "'=1+1", "1": "-3", "2": "'@a,b"}
    assert [[float(row["x0"]), float(row["x1"])] for row in rows] == attack.points.tolist()
    with pytest.raises(InputError, match="npz"):
        attack.save(tmp_path / "attack.txt")


def test_the_command(tmp_path, capsys):
    words = ["attack", "iris", "--classes", "versicolor,virginica", "--eps", "0.15", "--metric", "linf"]
    assert main([*words, "--json", "-o", str(tmp_path / "attack.npz")]) == 0
    assert json.loads(capsys.readouterr().out)["d_eps"] == "43/50"
    with np.load(tmp_path / "attack.npz") as saved:
        assert (saved["source_rows"] == saved["sources"] + 50).all()
    assert main([*words, "-o", str(tmp_path / "missing" / "attack.csv")]) == 2


def test_new_points_are_checked():
    import pandas as pd

    iris = load("iris")
    frame = pd.DataFrame(iris.X, columns=list("abcd"))
    classifier = solve(frame, iris.y, Ball(0)).classifier
    assert classifier.score(frame[list("dcba")], iris.y) == 1
    assert classifier.predict_proba(np.empty((0, 4))).shape == (0, 3)
    for bad in ([1, 2, 3, 4], [[1, 2, 3]], [[1, 2, 3, np.nan]], 7):
        with pytest.raises(InputError):
            classifier.predict(bad)


def user_moves(geometry, rows, Z):
    codec = codec_of(geometry)
    return codec.moves(rows, codec.flat(Z, "Z"), "Z")
