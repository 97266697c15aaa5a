"""Audits of linear models, of black boxes and of claims; and the population bound."""

import json
import math
import random
from fractions import Fraction
from itertools import product

import numpy as np
import oracle
import pytest
from cases import CASES

from exactrisk import (
    Ball,
    FiniteSpace,
    InputError,
    LinearModel,
    NotOptimalError,
    Penalty,
    audit,
    class_pairs,
    load,
    population_bound,
    solve,
    verify,
)
from exactrisk.cli import main
from exactrisk.data.numbers import read

IRIS, TIES = load("iris"), Ball(0.15, "linf")
DIGITS = load("digits", per_class=20)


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


@pytest.mark.parametrize("kind", ["float32", "spread", "bytes", "huge"])
def test_scores_are_exact(kind):
    rng = np.random.default_rng(0)
    X = {
        "float32": rng.normal(size=(5, 40)).astype(np.float32),
        "spread": rng.normal(size=(5, 40)) * 10.0 ** rng.integers(-30, 12, (5, 40)),
        "bytes": rng.integers(0, 256, (5, 40), dtype=np.uint8),
        "huge": rng.integers(-(2**62), 2**62, (5, 40)),
    }[kind]
    coef, intercept, exact = rng.normal(size=(3, 40)), rng.normal(size=3), np.frompyfunc(Fraction, 1, 1)
    [(_, scores, unit)] = LinearModel(coef, intercept).scores(read(X, "X"))
    assert (scores * unit == exact(X.astype(object)) @ exact(coef).T + exact(intercept)).all()


@pytest.mark.parametrize(("metric", "dual"), [("l2", 2), ("l1", np.inf), ("linf", 1)])
@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_a_linear_model_under_a_penalty(metric, dual, power):
    from sklearn.linear_model import RidgeClassifier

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
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC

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


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_optimal_classifier_is_optimal(case):
    solution = solve(case.X, case.y, case.threat, weights=case.weights)
    result = audit(solution.classifier, solution)
    assert result.randomized_risk == pytest.approx(float(case.risk), abs=1e-12)
    assert result.lower >= case.risk
    assert np.triu(class_pairs(solution)).sum() == pytest.approx(float(case.risk), abs=1e-14)
    assert sum(row.risk for row in result.rows) == pytest.approx(float(case.risk), abs=1e-14)


def test_argmax_and_randomized_risk_are_apart_and_the_cost_is_subtracted():
    # The two meet at 1, and each pays 1/4 for it.
    result = audit(lambda Z: np.tile([0.7, 0.3], (len(Z), 1)), [[0], [2], [50]], [0, 1, 1], Penalty(4))
    assert result.attack_cost == pytest.approx(1 / 6)
    assert float(result.argmax_risk) == pytest.approx(2 / 3 - 1 / 6, abs=1e-9)
    assert result.randomized_risk == pytest.approx((0.3 + 0.7 + 0.7) / 3 - 1 / 6)
    assert result.lower == result.clean_risk == Fraction(2, 3)  # staying put is better still


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("threat", [Ball(18), Ball(5.5, "linf"), Ball(70, "l1")], ids=repr)
def test_batches_have_the_shape_and_type_of_x_and_stay_in_the_budget(threat, dtype):
    X, seen = DIGITS.X.astype(dtype), []

    def model(Z):
        seen.append(Z.copy())
        Z[:] = 0
        return np.zeros(len(Z), dtype=int)

    result = audit(model, X, DIGITS.y, threat, batch_size=64)
    assert all(Z.dtype == dtype and Z.shape[1:] == (8, 8) and len(Z) <= 64 for Z in seen)
    assert (np.concatenate(seen)[: len(X)] == X).all() and result.lower == Fraction(9, 10)
    attack = result.solution.attack
    sources = attack.sources[np.bincount(attack.groups)[attack.groups] > 1]
    gaps = (np.concatenate(seen)[len(X) :].astype(float) - X[sources]).reshape(len(sources), -1)
    lengths = np.linalg.norm(gaps, {"l2": 2, "l1": 1, "linf": np.inf}[threat.metric], axis=1)
    assert threat.eps / 2 < lengths.max() <= threat.eps


def test_whole_number_inputs_do_not_overstate_the_risk():
    X, y, ball = np.array([[0], [1]], dtype=np.uint8), [0, 1], Ball(0.5)
    result = audit(lambda Z: Z[:, 0].astype(int), X, y, ball)  # no byte within the budget fools it
    assert (result.lower, result.excess, result.solution.risk) == (0, 0, 0.5) and "uint8" in result.notes[-1]
    assert audit(lambda Z: Z[:, 0].astype(int), X, y, ball, dtype=float).lower == 0.5


def test_data_frames_categories_and_finite_spaces():
    import pandas as pd

    frame = pd.DataFrame({"colour": ["red", "blue", "blue"], "legs": [2, 4, 2]})
    result = audit(lambda Z: Z["legs"] > 3, frame, [False, True, False], Ball(1, "hamming"))
    assert result.clean_risk == 0 and result.lower >= oracle.risk(frame, [0, 1, 0], Ball(1, "hamming")) > 0
    space = FiniteSpace([[0, "1/8", None], [None, "1/8", 0]], ["west", "mid", "east"], ["a", "b"])
    answers = {"west": 0, "mid": 0, "east": 1}
    result = audit(lambda Z: [answers[z] for z in Z], ["a", "b"], [0, 1], space)
    assert result.clean_risk == 0 and float(result.lower) == pytest.approx(7 / 16, abs=1e-9)


def test_kinds_of_output():
    solution = solve([[0.0], [1.0], [4.0], [9.0]], ["no", "yes", "yes", "yes"], Ball(0.5))

    def chance(Z):
        return np.minimum(Z[:, 0] / 5, 1)

    def both(Z):
        return np.column_stack([1 - chance(Z), chance(Z)])

    results = [
        audit(chance, solution),
        audit(both, solution),
        audit(lambda Z: both(Z)[:, ::-1], solution, classes=["yes", "no"]),
        audit(lambda Z: 7 * both(Z) - 9, solution),
        audit(lambda Z: np.where(Z > 2.5, "yes", "no"), solution),
    ]
    assert {result.argmax_risk for result in results} == {Fraction(1, 4)}
    assert [result.randomized_risk for result in results] == [*[pytest.approx(0.3)] * 3, None, None]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda Z: np.zeros(len(Z), int), "predicts 0"),
        (lambda Z: np.ones((len(Z), 2)) / 2, "2 classes"),
        (lambda Z: np.full((len(Z), 3), np.nan), "NaN"),
        (lambda Z: ["setosa"], "one label"),
        ("model.pkl", "must be a function"),
        ((np.ones((3, 5)), 0), "5 features"),
        ((np.ones((3, 4)), [1, 2]), "intercept"),
        (LinearModel(np.ones((3, 4)), classes=[0, 1, 2]), "classes are 0, 1, 2"),
    ],
)
def test_models_that_do_not_fit_are_refused(model, words):
    with pytest.raises(InputError, match=words):
        audit(model, IRIS, TIES)


def test_claims():
    solution = solve(IRIS, TIES)
    verdicts = [audit(None, solution, claimed_accuracy=a).verdict for a in ("143/150", 0.9534, "95%", None)]
    assert verdicts == ["possible", "impossible", "possible", None]
    assert audit(None, IRIS, TIES, claimed_accuracy=0.96, time_limit=0).verdict == "undecided"
    assert "embeddings" in str(audit(None, solution, claimed_accuracy=1))
    with pytest.raises(InputError, match="from 0 to 1"):
        audit(None, solution, claimed_accuracy=95)


def test_causes_use_the_rows_and_labels_of_the_file(tmp_path, capsys):
    table, model = tmp_path / "pets.csv", tmp_path / "model.npz"
    table.write_text("size,label\n0.5,ant\n5,cat\n20,dog\n6,dog\n")
    np.savez(model, coef=[[-1.0]], intercept=[12.0], classes=["dog", "cat"])
    words = ["audit", str(table), "--classes", "cat,dog", "--eps", "1", "--claim", "70%", "--model", str(model)]
    assert main([*words, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["claim"]["verdict"] == "impossible"
    assert (printed["model"]["risk"], printed["model"]["failed_rows"]) == ("1/3", [3])
    assert printed["pairs"] == [{"first": "cat", "second": "dog", "risk": 1 / 3}]
    assert [(row["row"], row["meets"]) for row in printed["rows"]] == [(1, [3]), (3, [1])]
    assert main(words) == 0 and "row 1 (cat) meets 3 (dog)" in capsys.readouterr().out
    np.savez(model, coef=np.array([[Fraction(1)]]), intercept=[0])
    assert main(words) == 2 and "pickle" in capsys.readouterr().err


def test_the_population_bound(capsys):
    solution = solve(DIGITS, Ball(20))
    bound = population_bound(solution, 0.99)
    assert 0 < bound.margin - math.sqrt(math.log(100) / 400) < 1e-11
    assert bound.lower == solution.risk - bound.margin > 0 and bound.fixed_shares
    assert population_bound(solve(IRIS, TIES)).lower == 0
    tilted = population_bound(solve([[0], [1], [2]], [0, 0, 1], Ball(1), priors="equal"), "50%")
    assert float(tilted.margin) == pytest.approx(math.sqrt(math.log(2) * (3 / 8) / 2))
    with pytest.raises(InputError, match="independent"):
        population_bound(solve([[0], [1], [2]], [0, 0, 1], Ball(1), weights=[1, 2, 1]))
    words = ["solve", "iris", "--eps", "1", "--json", "--confidence"]
    assert main([*words, "0.95"]) == 0
    printed = json.loads(capsys.readouterr().out)
    margin = Fraction(printed["risk"]) - Fraction(printed["population"]["lower"])
    assert float(margin) == pytest.approx(math.sqrt(math.log(20) / 300))
    assert [main([*words, bad]) for bad in ("1", "0", "95", "high")] == [2] * 4


def test_the_population_bound_covers_a_known_optimum():
    # Classes uniform on [0, 1] and [1, 2]: the half of each that lies within 2 eps of 1 is matched.
    rng, bounds = np.random.default_rng(0), []
    for _ in range(20):
        X = rng.uniform(0, 2, (300, 1))
        bounds.append(population_bound(solve(X, X[:, 0] > 1, Ball(0.25)), 0.9).lower)
    assert min(bounds) > 0.1 and sum(bound > 0.25 for bound in bounds) <= 2


def test_the_population_bound_of_a_deterministic_solution_is_on_all_classifiers(tmp_path, capsys):
    X, y = np.tile(np.eye(3, dtype=int), (1000, 1)), np.arange(3000) % 3
    solution = solve(X, y, Ball(0.75), deterministic=True)
    for proof in (solution, verify(solution.certificate, X, y)):
        bound = population_bound(proof)
        assert proof.risk == Fraction(2, 3) and bound.lower + bound.margin == Fraction(1, 2)
    np.savez(tmp_path / "corners.npz", X=X, y=y)
    assert main(["solve", str(tmp_path / "corners.npz"), "--eps=3/4", "--deterministic", "--confidence=0.95"]) == 0
    assert "at least 0.477655 " in capsys.readouterr().out
