"""Cross-entropy, the five risks and the W-infinity distance, beside solvers that prove nothing."""

from __future__ import annotations

import warnings
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from typing import Any

import cvxpy
import networkx
import numpy as np
import scipy.sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import maximum_bipartite_matching, shortest_path
from scipy.spatial.distance import cdist

from benchmarks.deterministic import cut_short
from benchmarks.harness import Inputs, Row, command, timed
from exactrisk import Ball, Dataset, cross_entropy, faces, solve, w_infinity
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import Effort, Search
from exactrisk.threats.groups import Groups

PUBLISHED = 0.2498621512686806  # Bhagoji et al., MNIST 3 and 7 at l2 969
# The data, its options, the l2 budget, and whether CVXPY can solve it from a list of every group.
PROBLEMS: list[tuple[str, dict[str, Any], float, bool]] = [
    ("digits", {}, 16, True),
    ("digits", {}, 18, False),
    ("mnist", {"classes": [3, 7], "per_class": 2000}, 969, True),
    ("mnist", {"classes": [1, 4, 7], "per_class": 1000}, 765, False),
    ("mnist", {"classes": [1, 4, 7], "per_class": 1000}, 892.5, False),
    ("mnist", {"per_class": 1000}, 892.5, False),
]


def by_cvxpy(data: Dataset, ball: Ball) -> float:
    geometry, rows = ball.on(data), np.arange(len(data))
    search = Search(geometry, geometry.conflicts(rows), np.full(len(data), ONE))
    groups = Groups.join([Groups.columns(rows), *search.batches(Effort(every=True))])
    members = scipy.sparse.csr_array((np.ones(len(groups.rows)), groups.rows, groups.starts))
    g = cvxpy.Variable(len(data))
    program = cvxpy.Problem(cvxpy.Minimize(-cvxpy.sum(cvxpy.log(g))), [members @ g <= 1])
    with warnings.catch_warnings(action="ignore"):  # the caller checks the accuracy
        return program.solve("CLARABEL") / len(data)


def by_highs(graph: Any, X: Any, y: Any, eps: int, labels: Any) -> float:
    """The risk over Markov kernels alone."""
    sources, targets = np.nonzero(shortest_path(networkx.to_scipy_sparse_array(graph))[X] <= eps)
    rows = scipy.sparse.csr_array((np.ones(len(sources)), (sources, np.arange(len(sources)))))
    return -linprog(-1.0 * (labels[targets] != y[sources]), A_eq=rows, b_eq=np.ones(len(X))).fun / len(X)


def by_matching(first: Any, second: Any) -> float:
    distances = cdist(first, second)
    steps = np.unique(distances)

    def matches(limit: float) -> bool:
        return bool((maximum_bipartite_matching(scipy.sparse.csr_array(distances <= limit)) >= 0).all())

    return steps[bisect_left(steps, True, key=matches)]


def run(inputs: Inputs) -> Iterator[Row]:
    for name, options, eps, listed in PROBLEMS:
        if (data := inputs.data(name, **options)) is None:
            continue
        seconds, result = timed(partial(cross_entropy, data, Ball(eps)))
        assert result.status == "converged"
        assert eps != 969 or result.lower <= PUBLISHED <= result.upper
        yardstick, other = timed(partial(by_cvxpy if listed else solve, data, Ball(eps)))
        assert not listed or abs(other - result.lower) < 1e-5
        work = f"cross-entropy, {name}, {len(data):,} rows of {len(data.classes)} classes, l2 {eps}"
        title = "CVXPY on every group" if listed else "`solve`"
        yield Row(work, seconds, title, yardstick, result=f"{result.lower:.10f}, gap {result.gap:.0e}")
    ours, plain = (timed(partial(command, word, "digits", "--eps", 18))[0] for word in ("cross-entropy", "solve"))
    yield Row("`exactrisk cross-entropy`, digits, l2 18", ours, "`exactrisk solve`", plain)
    yield from cut_short(inputs, "cross-entropy", cross_entropy)

    rng = np.random.default_rng(0)
    for side in (10, 32):
        graph = networkx.convert_node_labels_to_integers(networkx.grid_2d_graph(side, side))
        X, labels = np.arange(side * side), np.arange(side * side) * 2 // side**2
        y = labels ^ (rng.random(len(X)) < 0.1)
        seconds, risks = timed(partial(faces, X, y, Ball(3), labels, space=graph))
        yardstick, risk = timed(partial(by_highs, graph, X, y, 3, labels))
        assert risks.agree and abs(risk - risks.kernels) < 1e-9
        yield Row(f"five risks, grid of {len(X):,} nodes", seconds, "one risk by HiGHS", yardstick)
    for count in (200, 2000):
        first, second = rng.normal(size=(2, count, 10))
        seconds, exact = timed(partial(w_infinity, first, second))
        yardstick, distance = timed(partial(by_matching, first, second))
        assert abs(distance - float(exact)) < 1e-9
        yield Row(f"W-infinity, {count:,} points each", seconds, "bisection on SciPy's matching", yardstick)
