"""Every call returns one kind of thing, and takes its data in one way."""

import inspect
import json
import pickle
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import exactrisk as er
from exactrisk.cli import main

POINTS, BALL = er.load("three-points"), er.Ball(3)
PAIR = er.load("iris", classes=["versicolor", "virginica"])
MODEL = er.LinearModel([[-1, -1], [1, 0], [0, 1]], [2, -3, -2])
CALLS = {
    "solve": lambda: er.solve(POINTS, BALL),
    "method": lambda: er.solve(POINTS, BALL, method="mot"),
    "deterministic": lambda: er.solve(POINTS, BALL, deterministic=True),
    "attack": lambda: er.solve(POINTS, BALL).attack,
    "classifier": lambda: er.solve(POINTS, BALL).classifier,
    "pair": lambda: er.solve(PAIR, er.Ball(0.3)).least_favourable_pair(),
    "verify": lambda: er.verify(er.solve(POINTS, BALL).certificate, POINTS),
    "population": lambda: er.population_bound(er.solve(PAIR, er.Ball(0.5))),
    "curve": lambda: er.curve(POINTS, [1, 3], largest=2),
    "steps": lambda: er.breakpoints(POINTS),
    "corners": lambda: er.breakpoints(POINTS, er.Wasserstein(1)),
    "threshold": lambda: er.threshold(POINTS, 0.6),
    "truncation": lambda: er.truncation(POINTS, er.Ball(4)),
    "sweep": lambda: er.sweep(POINTS, [BALL], pairs=True, n_jobs=1),
    "audit": lambda: er.audit(MODEL, POINTS, BALL, claimed_accuracy=0.9),
    "audit_curve": lambda: er.audit_curve(MODEL, er.curve(POINTS, [1, 3])),
    "tradeoff": lambda: er.tradeoff(PAIR, er.Ball(0.3)),
    "cross_entropy": lambda: er.cross_entropy(POINTS, BALL),
    "compare": lambda: er.compare(POINTS, BALL, reg=0.1, estimate=0.4),
    "sinkhorn": lambda: er.sinkhorn(POINTS, BALL),
    "strata": lambda: er.entropic_problem(POINTS, BALL),
    "ghost": lambda: er.entropic_problem(POINTS, BALL, form="mot"),
    "program": lambda: er.program(POINTS, BALL),
    "optimum": lambda: er.program(POINTS, BALL).solve(),
    "explain": lambda: er.explain(POINTS, BALL),
    "exercise": lambda: er.exercise(1),
    "grade": lambda: er.grade(POINTS, BALL, potentials=[1, 1, 0], attack=[([0, 1], "1/6")]),
    "faces": lambda: er.faces([0, 2], [0, 1], 1, "(1, inf)"),
    "w_infinity": lambda: er.w_infinity([[0, 0]], [[1, 1]]),
    "capacity": lambda: er.capacity_inequality([0, 2, 5], 1, "[0, 1]", "[1, 4]"),
}


@pytest.mark.parametrize("name", CALLS)
def test_every_result_has_every_form(name, tmp_path):
    result = CALLS[name]()
    assert getattr(er, type(result).__name__) is type(result) and isinstance(result, er.Result)
    fields = result.to_json()
    assert json.loads(json.dumps(fields, allow_nan=False)) == fields
    assert (fields["finished"], fields["stop_reason"], result.finished) == (True, None, True)
    assert re.search("<table.*<td", result._repr_html_(), re.S)
    for text in (str(result), repr(result), json.dumps(fields)):
        assert not re.search(r"Fraction\(|array\(|object at 0x", text)
    result.to_csv(tmp_path / "table.csv")
    saved, frame = pd.read_csv(tmp_path / "table.csv"), result.to_frame()
    assert saved.shape == frame.shape and frame.size and list(saved) == list(frame)


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("solve three-points --eps 3", "solve"),
        ("solve three-points --eps 3 --method mot", "method"),
        ("solve three-points --eps 3 --deterministic", "deterministic"),
        ("curve three-points --eps 1,3 --largest 2", "curve"),
        ("curve three-points --breakpoints", "steps"),
        ("curve three-points --accuracy 0.6", "threshold"),
        ("sweep three-points --eps 3 --pairs --jobs 1", "sweep"),
        ("tradeoff iris --classes versicolor,virginica --eps 0.3", "tradeoff"),
        ("cross-entropy three-points --eps 3", "cross_entropy"),
    ],
)
def test_a_command_prints_its_results_json(words, name, capsys):
    assert main([*words.split(), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == CALLS[name]().to_json()


def test_bounds_are_fractions_in_json_and_rounded_outward_in_frames():
    runs = er.sweep(POINTS, [er.Ball(4)], n_jobs=1)
    (run,) = runs.to_json()["runs"]
    assert (run["lower"], run["upper"], run["risk"]) == ("2/3", "2/3", "2/3")
    (line,) = runs.to_frame().itertuples()
    assert Fraction(line.lower) < Fraction(2, 3) < Fraction(line.upper) and line.exact_upper == "2/3"


def test_users_text_stays_text_in_html():
    labels = ["<script>a", "<b>"]
    results = er.tradeoff([0, 1], labels, er.Ball(1)), er.explain([0, 1], labels, er.Ball(1))
    for result in (*results, er.audit(None, [0, 1], labels, er.Ball(1))):
        assert "&lt;script&gt;a" in result._repr_html_() and "<script" not in result._repr_html_()


IRIS = er.load("iris")


@pytest.mark.parametrize(
    ("call", "rest"),
    [
        (er.threshold, (0.9, "linf")),
        (er.breakpoints, ("linf",)),
        (er.truncation, (er.Ball(0.9), 2)),
        (er.curve, ([0.1], "linf")),
        (er.curve, ([1], er.Box(0.25))),
        (lambda *given: er.audit(None, *given), (er.Ball(0.2),)),
    ],
)
def test_a_dataset_stands_for_x_and_y(call, rest):
    data = IRIS.subset(np.arange(0, 150, 5))

    def without_data(result):
        return re.sub(r"(Data|Numbers):.*", "", str(result))

    assert without_data(call(data, *rest)) == without_data(call(data.X, data.y, *rest))
    assert str(call(data, None, *rest)) == str(call(data, *rest))


def test_labels_beside_a_dataset_and_missing_labels_are_named():
    with pytest.raises(er.InputError, match="its own labels"):
        er.solve(IRIS, IRIS.y, BALL)
    with pytest.raises(er.InputError, match="labels y are missing"):
        er.solve(IRIS.X, BALL)


def test_eps_names_a_curves_budgets():
    assert [one.risk for one in er.curve(IRIS, eps=[0.15, 0.25], metric="linf")] == [
        Fraction(7, 150),
        Fraction(19, 150),
    ]
    with pytest.raises(er.InputError, match="one list"):
        er.curve(IRIS, [0.1], eps=[0.2])


def test_a_slice_of_a_sweep_is_a_sweep():
    runs = CALLS["sweep"]()
    assert isinstance(runs[1:], er.Sweep) and runs[1:].to_frame().equals(runs.to_frame()[1:].reset_index(drop=True))


def test_a_slice_of_steps_knows_the_risk_only_on_its_own_range():
    steps = er.breakpoints(POINTS)  # at the squared radii 0, 25/4, 9 and 625/64
    middle = steps[1:3]
    assert isinstance(middle, er.Steps) and len(middle) == 2
    assert (middle.risk_at("2.5"), middle.risk_at("3.1")) == (Fraction(1, 3), Fraction(1, 2))
    for outside, word in (("2.4", "start"), ("3.125", "end")):
        with pytest.raises(er.InputError, match=f"{word} at"):
            middle.risk_at(outside)
    assert middle.risk_at(eps_squared=Fraction(625, 64) - Fraction(1, 10**30)) == Fraction(1, 2)
    assert "complete below eps = 3.125" in str(middle) and "complete below eps = 3.125" in str(middle[1:])
    assert steps[2:].risk_at(100) == Fraction(2, 3)
    assert type(steps[::2]) is er.Curve  # it leaves out a jump, so the risk in between is not known


def test_a_slice_of_corners():
    corners = er.breakpoints([0, 2, 10, 16], list("abab"), er.Wasserstein(1))
    assert corners[:2].risk_at("1/2") == er.solve([0, 2, 10, 16], list("abab"), er.Wasserstein("1/2")).risk
    with pytest.raises(er.InputError, match="end at"):
        corners[:2].risk_at(1)


@pytest.mark.parametrize(
    "call",
    [
        er.solve,
        er.cross_entropy,
        er.truncation,
        er.sinkhorn,
        er.compare,
        er.explain,
        er.tradeoff,
        lambda data, ball, **limit: er.curve(data, [ball], **limit),
        lambda data, ball, **limit: er.threshold(data, 0.8, **limit),
        lambda data, ball, **limit: er.sweep(data, ball, n_jobs=1, **limit),
        lambda data, ball, **limit: er.audit(None, data, ball, **limit),
    ],
)
def test_a_result_says_why_it_stopped(call):
    result = call(PAIR, er.Ball(0.3), time_limit=0)
    assert (result.finished, result.stop_reason, result.to_json()["stop_reason"]) == (False, "time limit", "time limit")


def test_irrational_costs_leave_a_finished_run_bounded():
    solution = er.solve([[0, 0], [1, 1]], [0, 1], er.Penalty(5, 1))
    assert solution.finished and solution.status == "bounded"


@pytest.mark.parametrize("given", [(IRIS.X, IRIS.y), (IRIS,)])
def test_priors_need_not_be_repeated(given, tmp_path):
    solution = er.solve(*given, er.Ball(0.3), priors=[1, 2, 5])
    assert solution.risk != er.solve(*given, er.Ball(0.3)).risk
    proof = er.verify(solution.certificate, *given)
    assert proof.risk == solution.risk and "virginica=5/8" in str(proof)
    assert er.bundle(solution.certificate, *given, folder=tmp_path).risk == solution.risk
    with pytest.raises(er.CertificateError, match="add up to"):
        er.verify(solution.certificate, *given, priors="equal")


def test_results_survive_pickling():
    for name in ("solve", "curve", "steps", "sweep", "threshold", "truncation", "audit"):
        result = CALLS[name]()
        assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()


def test_public_parameters_say_what_to_pass():
    functions = {name: getattr(er, name) for name in er.__all__}
    untyped = [
        f"{name}({parameter.name})"
        for name, function in functions.items()
        if inspect.isfunction(function) or (inspect.isclass(function) and issubclass(function, er.Threat))
        for parameter in inspect.signature(function).parameters.values()
        if re.fullmatch(r"(typing\.)?Any", str(parameter.annotation)) and parameter.kind != parameter.VAR_KEYWORD
    ]
    assert untyped == []


def test_a_slice_has_its_own_ending():
    whole = er.curve(POINTS, [0, 3], gap=0.5)
    assert (whole.stop_reason, whole[1:].stop_reason) == ("gap", "gap")
    assert whole[:1].finished and not whole[:1].notes
    with pytest.raises(er.InputError, match="a budget or more"):
        whole[:0].plot()


def test_sinkhorn_has_finished_only_if_it_has_converged():
    assert er.sinkhorn(POINTS, BALL, reg=0.01, max_iterations=1).stop_reason == "iteration limit"


@pytest.mark.parametrize("labels", [[True, False, True], [20240101.0, 20240102.0, 20240101.0]])
def test_labels_print_as_themselves(labels):
    names = r"\s+".join(map(str, sorted(set(labels))))
    for result in (er.audit(None, POINTS.X, labels, BALL), er.sweep(POINTS.X, labels, BALL, pairs=True, n_jobs=1)):
        assert re.search(names, str(result))


def test_a_flaw_in_json_names_flags(tmp_path, capsys):
    path = str(tmp_path / "proof.json")
    assert main(["solve", "three-points", "--eps", "3", "--certificate", path]) == 0
    capsys.readouterr()
    assert main(["verify", path, "three-points", "--priors", "1,1,4", "--json"]) == 1
    assert "--features x1,x2" in json.loads(capsys.readouterr().out)["flaw"]


def test_results_of_plain_numbers_compare_by_value():
    for name in ("faces", "w_infinity", "capacity", "population"):
        assert CALLS[name]() == CALLS[name]()
    assert CALLS["w_infinity"]() != er.w_infinity([[0, 0]], [[1, 2]])


def test_plots_take_their_result_by_name():
    for plot, name, made in (
        (er.plot_attack, "solution", "solve"),
        (er.plot_curve, "curve", "curve"),
        (er.plot_tradeoff, "result", "tradeoff"),
    ):
        ax = Figure().subplots()
        assert plot(**{name: CALLS[made]()}, ax=ax) is ax and ax.has_data()


def test_a_solution_stands_for_its_certificate_and_a_dataset_can_be_scored():
    data = er.load("iris", priors=[1, 1, 8])
    solution = er.solve(data, er.Ball(0.5))
    assert er.verify(solution, data).risk == solution.risk
    right = solution.classifier.predict(data.X) == data.y
    assert solution.classifier.score(data) == pytest.approx(data.weights.floats() @ right) != right.mean()
    assert er.OptimalClassifier().fit(data).score(data) == 1


def test_a_slice_of_steps_ends_at_its_jump_however_the_budget_is_written():
    X, y = [list("aaaa"), list("bbbb")], [0, 1]
    first = er.breakpoints(X, y, "hamming")[:1]
    assert first.risk_at("1.5") == 0 < er.solve(X, y, er.Ball("2.5", "hamming")).risk
    with pytest.raises(er.InputError, match="end at"):
        first.risk_at("2.5")  # as strong as 2, where the risk jumps
