"""Audits of linear models, of black boxes and of claims; and the population bound."""

import json
import math
import re
import sys
from contextlib import nullcontext
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from cases import CASES

from exactrisk import (
    Ball,
    Box,
    FiniteSpace,
    InputError,
    LinearModel,
    Penalty,
    Wasserstein,
    audit,
    audit_curve,
    class_pairs,
    curve,
    load,
    population_bound,
    solve,
    verify,
)
from exactrisk.cli import main

IRIS, TIES = load("iris"), Ball(0.15, "linf")
DIGITS = load("digits", per_class=20)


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
    assert main(words) == 0 and re.search(r"\n +1 +cat +0.16\d+ +3 \(dog\)\n", capsys.readouterr().out)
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
    with pytest.raises(InputError, match="beforehand"):
        population_bound(solve(load("iris", scale="std"), TIES))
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


@pytest.mark.parametrize("labels", ["bbbba", "abbbb"])
def test_the_row_whose_removal_lowers_the_risk_comes_first(labels):
    result = audit(None, [1, 1.1, 0.9, 1.05, 1.02], list(labels), Ball(0.2))
    assert [(row.row, row.risk, len(row.meets)) for row in result.rows] == [(labels.index("a"), 0.2, 4)]


@pytest.mark.parametrize("seed", range(4))
def test_flipped_labels_come_first(seed):
    digits, rng = load("digits"), np.random.default_rng(seed)
    y, flipped = digits.y.copy(), rng.choice(len(digits), 50, replace=False)
    y[flipped] = (y[flipped] + rng.integers(1, 10, 50)) % 10
    assert np.isin([cause.row for cause in audit(None, digits.X, y, Ball(14)).rows[:50]], flipped).sum() >= 42


@pytest.mark.parametrize("threat", [Ball(19), Penalty(500)], ids=repr)
def test_causes_do_not_depend_on_the_order_of_the_rows(threat):
    order = np.random.default_rng(0).permutation(len(DIGITS))
    one, other = audit(None, DIGITS.X, DIGITS.y, threat), audit(None, DIGITS.X[order], DIGITS.y[order], threat)
    assert class_pairs(one.solution) == pytest.approx(class_pairs(other.solution), abs=1e-12)
    shares = {cause.row: cause.risk for cause in one.rows}
    assert len(shares) > 20 and {order[cause.row]: cause.risk for cause in other.rows} == pytest.approx(shares)


def test_class_pairs_share_ties_evenly_and_keep_separate_risks_apart():
    # b can meet a or c. Far away, three classes all meet.
    matrix = class_pairs(solve([0, 1, 2, 9, 9, 9], list("abcdef"), Ball(0.5)))
    assert matrix[[0, 1, 0, 3, 3, 4], [1, 2, 2, 4, 5, 5]] * 6 == pytest.approx([1 / 2, 1 / 2, 0, 2 / 3, 2 / 3, 2 / 3])


def test_features_and_tables(tmp_path, capsys):
    table = tmp_path / "loans.csv"
    table.write_text("income,home,debt,label\n10,rent,5,bad\n30,own,5,good\n80,own,5,=bad\n80,rent,5,good\n")
    data = load(table, mixed=True)
    result = audit(None, data, Box({"income": 10, "home": "any", "debt": 1}))
    assert result.solution.risk == Fraction(1, 2)
    assert [(cause.feature, cause.risk * 4) for cause in result.features] == [("home", 0), ("income", 1), ("debt", 2)]
    assert result.to_frame("features")["upper"].tolist() == [0, 0.25, 0.5] and re.search("income: +1/4", str(result))
    assert result.to_frame()["risk"].sum() == result.to_frame("pairs")["risk"].sum() == pytest.approx(0.5)
    result.to_csv(tmp_path / "rows.csv")
    assert "'=bad" in (tmp_path / "rows.csv").read_text()
    assert main(["audit", str(table), "--move", "home=any", "--csv", "--table", "features"]) == 0
    assert capsys.readouterr().out.splitlines()[1] == "home,0.0,0.0,0,0"
    assert list(audit(None, IRIS, Ball(0)).to_frame().columns) == ["row", "label", "risk", "meets"]


def striped(Z):
    """Right at whole numbers, and wrong a quarter away."""
    return (np.abs(Z[:, 0] - np.rint(Z[:, 0])) > 0.2) ^ (Z[:, 0] > 5)


def test_the_users_own_attack():
    X, y = np.float32([[0], [1], [2], [9]]), [False, False, False, True]
    moved = X + np.float32([[0.3], [-0.3], [0], [0.3]])  # some are past 3/10, by rounding
    assert audit(striped, X, y, Ball(0.3)).lower == 0
    result = audit(striped, X, y, Ball(0.3), adversarial=moved)
    assert result.lower == result.adversarial_risk == Fraction(3, 4) and result.failed_rows.tolist() == [0, 1, 3]
    assert audit(striped, X, y, Box([0.3]), adversarial=moved).lower == Fraction(3, 4)
    assert float(audit(striped, X, y, Penalty("0.4", 1), adversarial=moved).lower) == pytest.approx(3 / 16, abs=1e-5)
    assert float(audit(striped, X, y, Wasserstein("0.225", 1), adversarial=moved).lower) == pytest.approx(
        0.75, abs=1e-5
    )
    for threat, options, words in [
        (Ball(0.29), {}, "3 of the adversarial points go further"),
        (Ball(0.3), {"bounds": (0, 9)}, "leave the bounds .*rows 3"),
        (Wasserstein(0.2, 1), {}, "cost 0.225"),
    ]:
        with pytest.raises(InputError, match=words):
            audit(striped, X, y, threat, adversarial=moved, **options)
    with pytest.raises(InputError, match="one point for each"):
        audit(striped, X, y, Ball(1), adversarial=moved[:2])


def test_bounds_and_an_attack_on_the_command_line(tmp_path, capsys):
    data, moved, model = (tmp_path / name for name in ("data.csv", "moved.csv", "model.npz"))
    data.write_text("a,b,label\n0,0,no\n1,0,no\n2,2,yes\n")
    moved.write_text("a,b,label\n0,1,no\n2,0,no\n2,1,yes\n")
    np.savez(model, coef=[[1, -2]], intercept=[-1.5])
    words = ["audit", str(data), "--eps=1", "--metric=linf", "--model", str(model), "--json"]
    risks = []
    for more in ([], ["--bounds", "0:2"], ["--bounds", "b=0:", "--adversarial", str(moved)]):
        assert main([*words, *more]) == 0
        risks.append(json.loads(capsys.readouterr().out)["model"])
    assert [fields["risk"] for fields in risks] == ["1", "2/3", "2/3"] and risks[2]["adversarial_risk"] == "2/3"
    assert risks[0]["within_range"][0]["lower"] == "2/3"
    assert main([*words, "--bounds", "0:1"]) == 2 and "spans [0, 2]" in capsys.readouterr().err


def test_big_endian_arrays():
    for kind in (">f8", ">f4", ">i4"):
        X = np.array([[0], [2], [9]], dtype=kind)
        assert audit((np.array([1], kind), -1), X, [0, 1, 1], Ball(1)).risk == Fraction(1, 3)
        assert audit(lambda Z: (Z > 1).astype(">i2"), X, [0, 1, 1], Ball(1)).lower == Fraction(1, 3)


def test_a_torch_module_gets_tensors_of_its_own_type_in_evaluation_mode(monkeypatch):
    class Module:
        training = True

        def parameters(self):
            yield SimpleNamespace(dtype=np.float32, device="cpu")

        def modules(self):
            return [self]

        def eval(self):
            self.training = False

        def __call__(self, tensor):
            assert tensor.array.dtype == np.float32 and not self.training
            return np.hstack([1 - tensor.array, tensor.array])

    def tensor(points, dtype, device):
        return SimpleNamespace(array=points.astype(dtype))

    torch = SimpleNamespace(nn=SimpleNamespace(Module=Module), no_grad=nullcontext, tensor=tensor, zeros=np.zeros)
    monkeypatch.setitem(sys.modules, "torch", torch)
    module = Module()
    assert audit(module, [[0], [1]], [0, 1], Ball(0.5)).argmax_risk == Fraction(1, 2) and module.training


def test_a_pipeline_gets_the_data_frame_that_it_needs():
    import pandas as pd
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder
    from sklearn.tree import DecisionTreeClassifier

    frame, y = pd.DataFrame({"home": ["rent", "own", "own"], "age": [20, 30, 50]}), [0, 1, 1]
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["home"])), DecisionTreeClassifier()).fit(frame, y)
    box = Box({"home": "any", "age": 5})
    for result in (audit(model, frame, y, box), audit(model, solve(frame, y, box))):
        assert (result.clean_risk, result.argmax_risk) == (0, Fraction(1, 3))
    assert audit(model, frame, y, box, adversarial=frame.assign(home=["own", "rent", "rent"])).lower == 1


def test_a_run_that_is_cut_short_says_what_is_missing():
    result = audit(([1], 0), [-1, 1], [0, 1], Ball(1), time_limit=0)
    assert (result.lower, result.upper, result.rows) == (0, 1, []) and "trial is incomplete" in str(result)


def test_models_on_a_curve():
    X, y = [[0.0], [1.0], [4.0]], [0, 0, 1]
    models = {"linear": ([1], -2), "$step": lambda Z: (Z[:, 0] > 2).astype(int)}
    result = audit_curve(models, curve(X, y, [0.5, 1.5, 2.5]))
    assert result.to_frame()["exact_linear_upper"].tolist() == ["0", "1/3", "1"] and "at least 0.333333" in str(result)
    assert [line.get_label() for line in result.plot().lines][-2:] == ["linear", r"\$step, at least"]


def test_a_model_on_a_curve_on_the_command_line(tmp_path, capsys):
    data, model, picture = tmp_path / "data.npz", tmp_path / "model.npz", tmp_path / "curve.png"
    np.savez(data, X=[[0, 0], [4, 0]], y=[0, 1])
    np.savez(model, coef=[[1, -1]], intercept=[-2])
    words = ["curve", str(data), "--metric=l1", "--eps=1,2", "--model", str(model), "--ties=last", "--json"]
    assert main([*words, "--bounds=0:4", "--plot", str(picture)]) == 0 and picture.exists()
    assert [fields["upper"] for fields in json.loads(capsys.readouterr().out)["models"][str(model)]] == [
        "0",
        "1/2",
    ]
