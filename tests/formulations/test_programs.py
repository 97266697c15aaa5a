"""The papers' programs: their optima, their own variables, and the maps between them."""

from fractions import Fraction as F

import networkx
import numpy as np
import oracle
import pytest
from cases import CASES, OTHER_PENALTIES, random_case, random_cases

from exactrisk import (
    Ball,
    FiniteSpace,
    InputError,
    LimitError,
    Penalty,
    Wasserstein,
    conflict_graph,
    load,
    program,
    solve,
    verify,
)

TRIANGLE = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"]
SMALL = [
    case for kind in (None, "finite", "hamming", "table", "cosine") for case in random_cases(5, kind, rows=6, classes=3)
]


def methods(case):
    classes = len(set(case.y))
    chosen = ["barycenter", "stratified", "multimarginal"]
    chosen += ["lifted"] * (classes <= 5) + ["mot"] * ((len(case.y) + 1) ** classes < 50_000 or classes <= 3)
    return chosen + ["strassen"] * (classes == 2 and case.threat.on(case.data).hard)


@pytest.mark.parametrize("case", CASES + SMALL, ids=str)
def test_every_method_gives_the_same_fraction_with_no_gap(case):
    risk = oracle.risk(case.X, case.y, case.threat, case.weights) if case.risk is None else case.risk
    for method in methods(case):
        solution = solve(case.data, case.threat, method=method)
        primal, dual = solution.details.primal, solution.details.dual
        assert solution.risk == primal.risk == risk, method
        assert primal.program.value(primal.values) == dual.program.value(dual.values)
        assert verify(solution.certificate, case.data).upper == risk


@pytest.mark.parametrize("kind", OTHER_PENALTIES, ids=str)
def test_irrational_costs_give_a_narrow_interval(kind):
    case = random_case(1, kind, rows=5, classes=3)
    risk = oracle.risk(case.X, case.y, case.threat, case.weights)
    for method in ("auto", *methods(case)):
        solution = solve(case.data, case.threat, method=method)
        assert solution.upper - solution.lower <= F(1, 10**9), method
        assert abs(solution.lower - risk) < 1e-6


@pytest.mark.parametrize("case", SMALL, ids=str)
def test_the_maps_between_the_forms_lose_nothing(case):
    exact = solve(case.data, case.threat)
    source = exact
    for method in methods(case):
        source = program(case.data, case.threat, method=method).convert(source)
        assert source.risk == exact.risk and source.objective == source.dual_objective, method


@pytest.mark.parametrize("method", ["barycenter", "stratified", "multimarginal"])
def test_a_wasserstein_ball_is_one_more_constraint(method):
    assert solve([0, 2], ["a", "b"], Wasserstein("1/2"), method=method).risk == F(1, 8)
    points, labels = np.random.default_rng(8).random((6, 2)) * 4, list("abcabc")
    assert solve(points, labels, Wasserstein(0.5), method=method).risk == solve(points, labels, Wasserstein(0.5)).risk
    irrational = solve(points, labels, Wasserstein(0.5, 1), method=method)
    assert irrational.upper - irrational.lower < 1e-8
    with pytest.raises(InputError, match="Wasserstein"):
        program(points, labels, Wasserstein(0.5), method="mot")


def test_each_program_has_the_papers_own_variables():
    expected = {
        "barycenter": ([("lambda", 6), ("pi", 9)], F(1, 2)),
        "stratified": ([("lambda", 6), ("mu", 9), ("pi", 9)], F(1, 2)),
        "multimarginal": ([("m", 6)], F(1, 2)),
        "lifted": ([("gamma", 7)], F(1, 2)),
        "mot": ([("pi", 4**3)], F(1, 4)),
    }
    for method, (blocks, optimum) in expected.items():
        lp = program(*TRIANGLE, Ball(3), method=method)
        assert (lp.variables.blocks, lp.solve().objective) == (blocks, optimum)
    lifted = program(*TRIANGLE, Ball(3), method="lifted")
    assert lifted.lp.costs[lifted.variables.positions["gamma_0_1_2"]] == F(3, 2)


def test_the_barycenter_dominates_the_perturbed_measures():
    details = solve(*TRIANGLE, Ball(3), weights=[8, 7, 5], method="barycenter").details
    assert details.barycenter == {(3, 0): F(1, 4), (F(3, 2), 2): F(3, 20), (F(9, 2), 2): F(1, 10)}
    assert [sum(measure.values()) for measure in details.perturbed.values()] == [F(2, 5), F(7, 20), F(1, 4)]
    assert all(mass <= details.barycenter[z] for measure in details.perturbed.values() for z, mass in measure.items())
    assert details.strata["a", "b"].coupling == {(0, 1): F(1, 4)}


def test_strassens_set_and_dominated_measure():
    X, y = [0, 1, 2, 9, 3, 8, 10, 11, 20], [0] * 4 + [1] * 5
    details = solve(X, y, Ball(1), method="strassen").details
    near = [j for j in range(4, 9) if any(abs(X[i] - X[j]) <= 2 for i in details.set_a)]
    assert details.expansion == near and F(len(details.set_a) - len(near), 9) == details.primal.objective == F(2, 9)
    assert sum(details.dominated.values()) == 1 and max(details.dominated.values()) * F(4, 9) <= F(1, 9)
    assert details.d_eps == F(1, 2)


def test_within_two_eps_does_not_mean_can_meet():
    discrete = FiniteSpace.from_distances([[0, 1], [1, 0]], Ball("1/2"))
    for method in ("auto", "barycenter", "strassen", "mot"):
        assert solve([0, 1], ["a", "b"], discrete, method=method).risk == 0
    assert solve([["x"], ["y"]], ["a", "b"], Ball("1/2", "hamming")).risk == 0
    assert solve([0, 1], ["a", "b"], Ball("1/2")).risk == F(1, 2)


def test_a_graph_has_only_its_nodes_as_meeting_points():
    def risk(length):
        return solve([0, length], ["a", "b"], FiniteSpace.from_graph(networkx.path_graph(9), Ball("3/2"))).risk

    assert (risk(2), risk(3)) == (F(1, 2), 0)


@pytest.mark.parametrize("method", ["barycenter", "stratified", "multimarginal", "lifted", "mot"])
def test_a_large_program_is_refused(method):
    with pytest.raises(LimitError, match="auto"):
        program(load("digits"), Ball(25), method=method, limit=50_000)


def test_strassen_needs_two_classes_and_a_ball():
    with pytest.raises(InputError, match="two classes"):
        program(*TRIANGLE, Ball(3), method="strassen")
    with pytest.raises(InputError, match="free or impossible"):
        program([0, 1], [0, 1], Penalty(1), method="strassen")


def test_the_conflict_graph():
    graph = conflict_graph(*TRIANGLE, Ball("5/2"))
    assert sorted(graph.edges) == [(0, 2), (1, 2)] and graph.nodes[1] == {"label": "b", "weight": F(1, 3)}
    assert program(*TRIANGLE, Penalty(40)).to_networkx().edges[0, 1]["cost"] == F(18, 40)
