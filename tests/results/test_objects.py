"""The barycenter, the perturbed measures, the strata and the least favourable pair, of any solution."""

import json
from fractions import Fraction as F

import networkx
import pytest
from cases import CASES, random_cases
from matplotlib.figure import Figure
from pictures import overprinted

import exactrisk
from exactrisk import Ball, FiniteSpace, Penalty, Wasserstein, load, sinkhorn, solve
from exactrisk.cli import main

TRIANGLE = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"]
OTHERS = [case for kind in ("finite", "hamming", "box", "table") for case in random_cases(3, kind, rows=6, classes=3)]


@pytest.mark.parametrize("case", CASES[::4] + OTHERS, ids=str)
def test_the_objects_of_a_default_solve_obey_their_definitions(case):
    solution = solve(case.data, case.threat)
    details, data = solution.details, case.data
    assert [sum(measure.values()) for measure in details.perturbed.values()] == list(data.class_weights)
    for place, mass in details.barycenter.items():
        assert mass == max(measure.get(place, 0) for measure in details.perturbed.values())
        assert mass == sum(stratum.barycenter.get(place, 0) for stratum in details.strata.values())
    if case.threat.hard:
        assert sum(details.barycenter.values()) == 1 - solution.risk
    for row, (label, weight) in enumerate(zip(data.y.tolist(), data.weights, strict=True)):
        assert weight == sum(stratum.parts.get(label, {}).get(row, 0) for stratum in details.strata.values())


def test_every_kind_of_solution_has_them():
    midpoints = {(3, 0): F(1, 6), (F(3, 2), 2): F(1, 6), (F(9, 2), 2): F(1, 6)}
    whole = solve(*TRIANGLE, Ball(3), deterministic=True)
    assert whole.details.barycenter == solve(*TRIANGLE, Ball(3)).barycenter == midpoints
    assert whole.details.price == F(1, 6) and "price" in dir(whole.details)
    assert sinkhorn(*TRIANGLE, Ball(3), reg=1e-3).details.barycenter[3, 0] == pytest.approx(1 / 6)
    assert sum(solve(*TRIANGLE, Ball(3), deterministic=True, time_limit=0).barycenter.values()) == 1
    assert solve([0, 2], ["a", "b"], Wasserstein("1/2")).strata["a", "b"].barycenter == {(1,): F(1, 8)}
    assert solve([0, 2, 5], list("aba"), Ball(1)).details.least_favourable_pair().d_eps == 0
    with pytest.raises(AttributeError, match="only barycenter"):
        _ = solve(*TRIANGLE, Ball(3)).details.phi


@pytest.mark.parametrize(
    "problem",
    [
        ([0, 1, 3, 4, 9], list("ababa"), Ball(1)),
        ([(0, 0), (1, 1), (3, 0), (4, 0), (9, 9)], list("ababa"), Penalty(8)),
        ([0, 2, 4, 6, 9], list("ababa"), FiniteSpace.from_graph(networkx.cycle_graph(12), Ball(1))),
        ([list("xyz"), list("xww"), list("uvv"), list("qvr"), list("$$$")], list("ababa"), Ball(1, "hamming")),
    ],
    ids=["line", "plane", "graph", "categories"],
)
def test_each_plot_shows_the_masses(problem):
    solution = solve(*problem)
    for name, mass in (("barycenter", "1/5"), ("perturbed", "1/5 each"), ("least_favourable_pair", "1/3, 1/2")):
        figure = Figure((7, 5), layout="constrained")
        ax = getattr(exactrisk, f"plot_{name}")(solution, figure.subplots())
        assert not overprinted(figure)
        assert mass in [text.get_text() for text in ax.texts if text.get_visible()]


def test_many_strata_are_pooled_by_size():
    ax = exactrisk.plot_strata(solve(load("digits", per_class=10), Ball(19)), Figure().subplots())
    assert ax.get_legend().texts[1].get_text().startswith("2 classes: ")


@pytest.mark.parametrize(
    "method, line, key",
    [
        ("barycenter", "1/6 at (3, 0)", "perturbed"),
        ("stratified", "Stratum a, b:", "stratum"),
        ("multimarginal", "1/6 on rows (0, 1)", "stratum"),
        ("mot", "ghost", "coupling"),
        ("strassen", "Least favourable b:", "set_a"),
    ],
)
def test_the_command_prints_the_objects_of_its_method(method, line, key, capsys):
    words = ["solve", "three-points", "--eps", "3", "--method", method]
    words += ["--classes", "a,b"] if method == "strassen" else []
    assert main(words) == 0 and line in capsys.readouterr().out
    assert main([*words, "--json"]) == 0 and key in json.loads(capsys.readouterr().out)["objects"]
