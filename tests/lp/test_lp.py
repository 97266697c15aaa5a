"""Exact linear algebra, exact vertices and exact flows, against independent solvers."""

import random
from fractions import Fraction

import networkx
import numpy as np
import oracle
import pytest
import scipy.sparse

from exactrisk.data.rationals import Rationals, integers
from exactrisk.lp import exact
from exactrisk.lp.crossover import basis_from_elsewhere
from exactrisk.lp.exact import solve_exactly
from exactrisk.lp.program import LinearProgram
from exactrisk.lp.systems import System
from exactrisk.solvers.graph.flow import maximum_flow


@pytest.mark.parametrize("size", [1, 5, 120])
def test_systems_with_long_denominators(size):
    rng = np.random.default_rng(size)
    matrix = rng.integers(-3, 4, (size, size)) + 7 * np.eye(size, dtype=int)
    rhs = Rationals.of(Fraction(int(top), 10 ** int(top % 40)) for top in rng.integers(1, 999, size))
    system = System(scipy.sparse.csc_array(matrix))
    assert list(integers(matrix) @ np.array(system.solve(rhs))) == list(rhs)
    assert list(np.array(system.solve_transposed(rhs)) @ integers(matrix)) == list(rhs)


@pytest.mark.parametrize("magnifications", [0, exact.ROUNDS])
@pytest.mark.parametrize("seed", range(40))
def test_optima_decided_far_past_float_precision(seed, magnifications, monkeypatch):
    monkeypatch.setattr(exact, "ROUNDS", magnifications)
    rng = random.Random(seed)

    def nearly_whole():
        return rng.randint(1, 2) + Fraction(rng.randint(-5, 5), 10 ** rng.choice([9, 20, 50]))

    rows = [[rng.randint(0, 1) for _ in range(14)] for _ in range(9)] + [[1] * 14]
    gains, bounds = [nearly_whole() for _ in range(14)], [nearly_whole() for _ in range(9)] + [Fraction(5)]
    program = LinearProgram(
        scipy.sparse.csc_array(np.array(rows)),
        np.full(10, "<"),
        Rationals.of(bounds),
        Rationals.of(gains),
        np.zeros(14, bool),
        maximize=True,
    )
    vertex = solve_exactly(program)
    assert vertex.objective == oracle.maximize(gains, rows, bounds) == program.rhs.dot(vertex.duals)
    assert min(vertex.values) >= 0
    assert all(integers(rows) @ np.array(vertex.values) <= np.array(bounds))
    assert all(np.array(vertex.duals) @ integers(rows) >= np.array(gains))


@pytest.mark.parametrize("seed", range(20))
def test_flows_of_any_size(seed):
    rng = random.Random(seed)
    graph = networkx.gnp_random_graph(30, rng.choice([0.05, 0.3]), seed)
    supply, demand = ([rng.randrange(2 ** rng.choice([2, 2 + 20 * seed])) for _ in graph] for _ in "sd")
    network = networkx.DiGraph((("left", a), ("right", b)) for a, b in graph.to_directed().edges)
    for row in graph:
        network.add_edge("source", ("left", row), capacity=supply[row])
        network.add_edge(("right", row), "sink", capacity=demand[row])
    adjacency = networkx.to_scipy_sparse_array(graph).sorted_indices()
    flow = maximum_flow(adjacency, integers(supply), integers(demand))
    cut = sum(integers(supply)[~flow.left_reached]) + sum(integers(demand)[flow.right_reached])
    assert sum(flow.amounts) == cut == networkx.maximum_flow_value(network, "source", "sink")
    assert all(Rationals(flow.amounts).totals(flow.left, 30).numerators <= integers(supply))
    assert all(Rationals(flow.amounts).totals(flow.right, 30).numerators <= integers(demand))


def test_a_crossover_that_fails_says_why(caplog):
    assert basis_from_elsewhere(("no matrix", np.ones(1), np.ones(1)), ()) is None
    assert "'str' object has no attribute 'tocsc'" in caplog.text
