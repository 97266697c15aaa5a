"""The exact risk of linear models, against brute force, closed forms and a convex solver."""

import random
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, linprog
from sklearn import preprocessing
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from exactrisk import Ball, Box, InputError, LinearModel, NotOptimalError, Penalty, Wasserstein, audit, load, solve
from exactrisk.certify.audit import attacker
from exactrisk.certify.audit.bounds import Bounds
from exactrisk.certify.audit.linear_risk import linear_risk
from exactrisk.data.dataset import as_dataset

IRIS, TIES = load("iris"), Ball(0.15, "linf")


def corners(metric, eps, width):
    """A linear score is least at a corner of these balls."""
    if metric == "linf":
        return list(product((eps, -eps), repeat=width))
    return [[sign * eps * (i == j) for j in range(width)] for i in range(width) for sign in (1, -1)]


@pytest.mark.parametrize("seed", range(40))
def test_a_linear_model_against_brute_force(seed):
    rng = random.Random(seed)
    metric, count = rng.choice(["linf", "l1", "l2"]), rng.randint(2, 4)
    width, eps = 1 if metric == "l2" else 3, Fraction(rng.randint(0, 2), 10)
    X = np.array([[Fraction(rng.randint(-6, 6), 10) for _ in range(width)] for _ in range(30)])
    coef = np.array([[Fraction(rng.randint(-2, 2), 10) for _ in range(width)] for _ in range(count)])
    intercept = np.array([Fraction(rng.randint(-2, 2), 100) for _ in range(count)])
    y = [np.argmax(coef @ x + intercept) if rng.random() < 0.8 else rng.randrange(count + 1) for x in X]
    weights = [rng.randint(1, 3) for _ in y]
    lost = [
        row
        for row, x in enumerate(X)
        if any(np.argmax(coef @ (x + move) + intercept) != y[row] for move in corners(metric, eps, width))
    ]
    model = LinearModel(coef.astype(float), intercept.astype(float), classes=range(count))
    result = audit(model, X.astype(float), y, Ball(eps, metric), weights=weights)
    assert result.failed_rows.tolist() == lost
    assert result.risk == Fraction(sum(weights[row] for row in lost), sum(weights))
    assert result.excess == result.risk - result.solution.risk >= 0


def test_ties_go_to_the_first_class():
    X, y = [[-0.3, -0.4], [0.3, 0.4]], ["a", "b"]
    result = audit(([3, 4], 0), X, y, Ball(0.5))
    assert (result.risk, result.failed_rows.tolist(), result.tied_rows.tolist()) == (0.5, [1], [0, 1])
    assert "first class" in str(result)
    assert audit(([3, 4], 0), X, y, Ball("0.49999999999999999999")).risk == 0
    assert audit(([3, 4], 0), X, y, Ball("0.50000000000000000001")).risk == 1
    assert audit(([1, 1], 0), [[-1, 0], [1, 0]], y, Ball(eps_squared="1/2")).risk == 0.5


@pytest.mark.parametrize(("metric", "dual"), [("l2", 2), ("l1", np.inf), ("linf", 1)])
@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_a_linear_model_under_a_penalty(metric, dual, power):
    data = load("iris", per_class=8)
    model = RidgeClassifier().fit(data.X, data.y)
    losses = []
    for scores, k in zip(model.decision_function(data.X), data.labels, strict=True):
        gaps = [
            max(scores[k] - scores[j], 0) / np.linalg.norm(model.coef_[k] - model.coef_[j], dual)
            for j in {0, 1, 2} - {k}
        ]
        losses.append(max(0, 1 - min(gaps) ** power / 2))
    result = audit(model, data, Penalty(2, power, metric))
    assert result.linear and float(result.lower) == pytest.approx(np.mean(losses), abs=1e-12)
    assert 0 <= result.upper - result.lower < 1e-15
    assert (result.lower == result.upper) == (power == 2 or (power == 1 and metric != "l2"))


def test_only_truly_linear_models_are_called_exact():
    class Cautious(LogisticRegression):
        def predict(self, X):
            return self.classes_[(self.predict_proba(X)[:, 1] > 0.9).astype(int)]

    two, solution = load("iris", classes=["versicolor", "virginica"]), solve(IRIS, TIES)
    assert not audit(SVC(kernel="linear").fit(IRIS.X, IRIS.y), solution).linear
    assert not audit(Cautious().fit(two.X, two.y), two, TIES).linear
    assert audit(SVC(kernel="linear").fit(two.X, two.y), two, TIES).linear
    model = LogisticRegression(max_iter=500).fit(IRIS.X, IRIS.y)
    exact, boxed = audit(model, solution), audit(model.predict_proba, solution)
    assert solution.risk <= boxed.lower <= exact.risk and set(boxed.failed_rows) <= set(exact.failed_rows)
    with pytest.raises(NotOptimalError):
        _ = boxed.risk
    # A model that knows more classes than the data has.
    assert audit(model, two, TIES).risk == exact.risk * Fraction(3, 2)


def test_the_tie_rule_is_learnt_from_the_model():
    X, y = [[-1], [-1], [-1], [1]], [0, 0, 0, 1]
    result = audit(SVC(kernel="linear", C=100).fit(X, y), X, y, Ball(1))
    assert (result.risk, result.ties) == (Fraction(3, 4), "last")

    class Opaque:
        coef_, intercept_, classes_ = np.ones((1, 1)), np.zeros(1), np.arange(2)

        def predict(self, Z):
            return (Z[:, 0] >= 0).astype(int)

    result = audit(Opaque(), X, y, Ball(1))
    assert (result.lower, result.upper, result.ties) == (0, 1, None) and audit(Opaque(), X, y, Ball(0.9)).risk == 0
    assert audit(LogisticRegression(max_iter=500).fit(IRIS.X, IRIS.y), IRIS, TIES).ties == "first"


@pytest.mark.parametrize("seed", range(60))
def test_bounds_and_boxes_against_brute_force(seed, monkeypatch):
    """With whole numbers throughout, these sets of moves have whole corners. Ties are common."""
    rng = np.random.default_rng(seed)
    X, coef, intercept = rng.integers(0, 4, (20, 3)), rng.integers(-2, 3, (3, 3)), rng.integers(-2, 3, 3)
    ties, eps, high = ("first", "last")[seed % 2], int(rng.integers(0, 4)), rng.integers(3, 5, 3)
    grid = np.array(list(product(*map(range, high + 1))))
    scores = grid @ coef.T + intercept
    choices = scores.argmax(axis=1) if ties == "first" else 2 - scores[:, ::-1].argmax(axis=1)
    y, moves = (X @ coef.T + intercept).argmax(axis=1), grid - X[:, None]
    threat, allowed = [
        (Ball(eps, "linf"), np.abs(moves).max(axis=2) <= eps),
        (Ball(eps, "l1"), np.abs(moves).sum(axis=2) <= eps),
        (
            Box([(-eps, 0), "any", 0], attacked=[y[0]]),
            np.where(
                (y == y[0])[:, None],
                (-eps <= moves[..., 0]) & (moves[..., 0] <= 0) & (moves[..., 2] == 0),
                ~moves.any(axis=2),
            ),
        ),
    ][seed % 3]
    if seed % 5 == 0:  # with no help from floats
        monkeypatch.setattr(attacker, "TAME", 0)
    result = audit(LinearModel(coef, intercept, range(3), ties), X, y, threat, bounds=(0, high))
    assert result.failed_rows.tolist() == np.flatnonzero((allowed & (choices != y[:, None])).any(axis=1)).tolist()
    assert result.risk == Fraction(len(result.failed_rows), 20)


def distance_to_cross(metric, x, w, margin):
    """Within the unit cube, or infinity."""
    slopes, room = np.abs(w), np.where(w > 0, x, 1 - x)
    if slopes @ room < margin:
        return np.inf
    if metric == "l1":
        return linprog(np.ones(len(x)), [-slopes], [-margin], bounds=np.column_stack([0 * room, room])).fun
    speeds = slopes if metric == "l2" else np.ones(len(x))
    time = brentq(lambda time: slopes @ np.minimum(room, time * speeds) - margin, 0, 1e9, xtol=1e-15)
    return np.linalg.norm(np.minimum(room, time * speeds), 2 if metric == "l2" else np.inf)


@pytest.mark.parametrize("metric", ["l2", "l1", "linf"])
def test_bounds_under_every_norm(metric, monkeypatch):
    rng = np.random.default_rng(0)
    X, coef = rng.normal(0.5, 0.6, (30, 5)).clip(0, 1).round(2), rng.normal(size=(3, 5))
    y = (X @ coef.T).argmax(axis=1)
    distances = np.array(
        [
            min(distance_to_cross(metric, x, w, w @ x) for w in coef[k] - np.delete(coef, k, 0))
            for x, k in zip(X, y, strict=True)
        ]
    )
    model = LinearModel(coef, 0, range(3))
    for eps in (0.2, 0.5):
        assert audit(model, X, y, Ball(eps, metric), bounds=(0, 1)).risk * 30 == (distances <= eps).sum()
    exact = audit(model, X, y, Penalty(1, 2, metric), bounds=(0, 1))
    assert float(exact.risk) == pytest.approx(np.maximum(1 - distances**2, 0).mean())
    free = audit(model, exact.solution)
    assert free.risk > free.within_range[0].lower == exact.risk and "within the data's range, [0, 1]" in str(free)
    costs = np.sort(distances[np.isfinite(distances)]) ** 2 / 30
    spent = np.interp(0.01, np.append(0, costs.cumsum()), np.arange(len(costs) + 1) / 30)
    assert float(audit(model, X, y, Wasserstein(0.1, 2, metric), bounds=(0, 1)).risk) == pytest.approx(spent)
    monkeypatch.setattr(attacker, "EXACT_WORK", 0)
    rough = audit(model, exact.solution, bounds=(0, 1))
    assert rough.lower < exact.risk < rough.upper < rough.lower + 1e-9


def test_an_exact_tie_under_l2_with_bounds():
    # From (0, 0) the first feature has room for 3, and the line x + y = 7 is then 5 away.
    problem, bounds = ([[0, 0], [3, 9]], [0, 1]), ([0, 0], [3, None])
    risks = [audit(LinearModel([1, 1], -7, ties=ties), *problem, Ball(5), bounds=bounds) for ties in ("first", "last")]
    assert [result.failed_rows.tolist() for result in risks] == [[1], [0, 1]] and risks[0].tied_rows.tolist() == [0]


def test_cosine():
    X, y = [[4, 3], [4, -3]], [1, 0]
    assert [audit(([0, 1], 0), X, y, Ball(c, "cosine")).risk for c in (0.19, 0.2, 0.21)] == [0, 0.5, 1]
    shifted = audit(([0, 1], 0.1), X, y, Ball(0.1, "cosine"))
    assert shifted.failed_rows.tolist() == [1] and "intercept" in shifted.notes[-1]
    with pytest.raises(InputError, match="cosine"):
        audit(([0, 1], 0), X, y, Ball(0.1, "cosine"), bounds=(-9, 9))


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_numbers_of_any_size(size):
    assert audit(([size], 0), [[-2 * size], [3 * size]], [0, 1], Ball(2.5 * size)).risk == 0.5


@pytest.mark.parametrize(
    "scaler",
    [
        preprocessing.StandardScaler(),
        preprocessing.StandardScaler(with_mean=False),
        make_pipeline(preprocessing.MinMaxScaler((-1, 2)), preprocessing.RobustScaler()),
        make_column_transformer((preprocessing.MaxAbsScaler(), ["d", "a"]), ("drop", ["b"]), remainder="passthrough"),
    ],
)
def test_a_linear_model_behind_a_scaler(scaler):
    frame = pd.DataFrame(IRIS.X, columns=list("abcd"))
    model = make_pipeline(scaler, RidgeClassifier()).fit(frame, IRIS.y)
    wrong = np.any([model.predict(frame + np.array(move)) != IRIS.y for move in corners("linf", 0.15, 4)], axis=0)
    result = audit(model, solve(frame, IRIS.y, TIES))
    assert result.risk * 150 == wrong.sum() and result.failed_rows.tolist() == np.flatnonzero(wrong).tolist()


@pytest.mark.parametrize("step", [preprocessing.MinMaxScaler(clip=True), preprocessing.Normalizer()])
def test_other_steps_are_not_linear(step):
    assert not audit(make_pipeline(step, RidgeClassifier()).fit(IRIS.X, IRIS.y), IRIS, TIES).linear


@pytest.mark.parametrize(("low", "high", "count"), [(-1, 1, 3), (0.1, 0.3, 3), (0, 6, 2), (1, 2, 6)])
def test_a_tie_that_rounding_blurs_is_an_interval_around_what_the_model_does(low, high, count):
    X, y = [[low]] * count + [[high]], [0] * count + [1]
    model = make_pipeline(preprocessing.StandardScaler(), SVC(kernel="linear", C=100)).fit(X, y)
    eps = (Fraction(str(high)) - Fraction(str(low))) / 2
    tied = count if model.predict([[(low + high) / 2]])[0] else 1
    # Far from the tie, one more row is surely right and another surely wrong, so that [0, 1] will not do.
    result = audit(model, [*X, [high + 50], [high + 99]], [*y, 1, 0], Ball(eps))
    least, truth, most = (Fraction(1 + lost, count + 3) for lost in (0, tied, count + 1))
    assert result.linear and least <= result.lower <= truth <= result.upper <= most
    assert count + 2 in result.failed_rows and count + 1 not in result.failed_rows


def test_bounds_that_the_data_passes_by_rounding():
    X = (np.float32([[0], [255]]) / 255 - np.float32(0.1307)) / np.float32(0.3081)
    assert audit(([-1], 2.9), X, [1, 1], Ball(1), bounds=(-0.1307 / 0.3081, 0.8693 / 0.3081), classes=[0, 1]).risk == 0


@pytest.mark.parametrize("seed", range(30))
def test_floats_never_change_the_answer(seed, monkeypatch):
    rng, metric = np.random.default_rng(seed), ("l2", "l1", "linf")[seed % 3]
    X, coef, intercept = rng.integers(0, 4, (30, 4)), rng.integers(-2, 3, (3, 4)), rng.integers(-2, 3, 3)
    model, y = LinearModel(coef / 10, intercept / 100, range(3), ties=None), (X @ coef.T + intercept).argmax(axis=1)
    data, bounds = as_dataset(X / 10, y), Bounds(np.full(4, Fraction(0)), np.full(4, Fraction(3, 10)))
    threats = [
        Ball(0, metric),
        Ball(0.1, metric),
        Ball(0.3, metric),
        Penalty(0.1, 2, metric),
        Wasserstein(0.1, 2, metric),
    ]

    def answers():
        cases = product(threats, (None, bounds))
        risks = [linear_risk(model, data.y, threat.on(data), limits) for threat, limits in cases]
        return [(risk.lower, risk.upper, risk.failed.tolist(), risk.tied.tolist()) for risk in risks]

    filtered = answers()
    monkeypatch.setattr(attacker, "TAME", 0)
    assert filtered == answers()
