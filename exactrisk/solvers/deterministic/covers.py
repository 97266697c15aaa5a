"""The cheapest cover of a graph's weights by cliques and odd cycles, by column generation on HiGHS.

Its dual is (3.13) with every clique in place of every group, and with half of each odd cycle. The
duals are called shares: how much of each row a set would hold, if it could hold parts of rows.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Dataset, Rationals
from exactrisk.lp.exact import exact_vertex, scaled
from exactrisk.lp.highs import Model
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import Effort, Search
from exactrisk.proof.tree import Cover
from exactrisk.solvers.deterministic.graphs import Subgraph
from exactrisk.solvers.randomized.pool import unseen
from exactrisk.threats import Ball, Groups

GRID = 720720 * 32  # masses are rounded to this share of a typical weight, which keeps small fractions
NOISE = 1e-6
CLIQUE_EFFORT = Effort(bar=1.001, climb=True, nodes=30, quota=3)
CYCLE_SOURCES = 100
INTERIOR_FROM = 250  # new columns from which the interior point method beats a warm simplex


class Relaxation:
    """Rows are counted as in the graph."""

    def __init__(self, graph: Subgraph, data: Dataset, cliques: Groups, cycles: Groups) -> None:
        self.graph = graph
        # The search asks a geometry which cliques can meet, and under linf they all can.
        self.pairwise = Ball(0, "linf").on(data.subset(graph.rows))
        count = len(graph)
        self.matrix = -scipy.sparse.eye_array(count, dtype=np.int64, format="csc")  # rows may be overcovered
        self.demands = scaled(graph.weights)
        self.model = Model(self.matrix, self.demands, np.zeros(count))
        self.sets, self.is_cycle, self.limits = Groups.of([]), np.empty(0, bool), np.empty(0, np.int64)
        self.fresh, self.random = 0, np.random.default_rng(0)
        self.add(Groups.join([Groups.columns(np.arange(count)), cliques]), cycle=False)
        self.add(cycles, cycle=True)

    def add(self, sets: Groups, cycle: bool) -> int:
        """Add the sets that are new, and count them."""
        sets = sets.take(unseen(sets, self.sets.take(self.is_cycle == cycle)))
        limits = sets.sizes // 2 if cycle else np.ones(len(sets), np.int64)
        columns = sets.incidence(len(self.graph))
        self.model.add_columns(columns, limits.astype(float))
        self.matrix = scipy.sparse.hstack([self.matrix, columns], format="csc")
        self.sets, self.limits = Groups.join([self.sets, sets]), np.append(self.limits, limits)
        self.is_cycle = np.append(self.is_cycle, np.full(len(sets), cycle))
        self.fresh += len(sets)
        return len(sets)

    def solve(self) -> tuple[Cover, Array]:
        """A cover that is the cheapest up to rounding, and the shares."""
        self.model.optimize("ipx" if self.fresh >= INTERIOR_FROM else "simplex")
        self.fresh = 0
        masses, shares = self.model.solution()
        heaviest = int(self.demands.argmax())
        unit = self.graph.weights[heaviest] / Fraction(self.demands[heaviest])
        return self._cover(Rationals.below(masses + 0.5 / GRID, GRID) * unit), shares

    def solve_exactly(self) -> tuple[Cover, Array]:
        """The same without rounding, for ties that floats cannot decide."""
        self.model.optimize()
        costs = Rationals.whole(np.append(np.zeros(len(self.graph)), self.limits))
        masses, shares = exact_vertex(self.matrix, self.graph.weights, costs, self.model.basis())
        return self._cover(masses), shares.floats()

    def _cover(self, masses: Rationals) -> Cover:
        masses = masses.take(slice(len(self.graph), None))
        used = (masses.numerators > 0) & (self.sets.sizes > 1)
        cliques, cycles = np.flatnonzero(used & ~self.is_cycle), np.flatnonzero(used & self.is_cycle)
        masses = masses.take(np.append(cliques, cycles)).reduced()
        return Cover(self.sets.take(cliques), self.sets.take(cycles), masses)

    def tight(self, shares: Array) -> tuple[Groups, Groups]:
        """The cliques and the cycles that the shares fill."""
        full = (self.sets.sums(shares) > self.limits - NOISE) & (self.sets.sizes > 1)
        return self.sets.take(full & ~self.is_cycle), self.sets.take(full & self.is_cycle)

    def add_cliques(self, shares: Array) -> int:
        """Add cliques whose shares exceed 1. A trace of share in every row lets them grow to full size."""
        grid = np.ceil((shares.clip(0, 1 - NOISE) + NOISE * self.random.random(len(shares))) * ONE)
        search = Search(self.pairwise, self.graph.conflicts, grid)
        return self.add(Groups.join(list(search.batches(CLIQUE_EFFORT))), cycle=False)

    def add_cycles(self, shares: Array) -> int:
        """Add overfull odd cycles. Each is a short path between a row's two copies in the double cover."""
        from scipy.sparse.csgraph import dijkstra

        places = np.flatnonzero(partial := (shares > NOISE) & (shares < 1 - NOISE))
        count, (first, second, _) = len(places), self.graph.among(partial).pairs
        if not count:
            return 0
        room = np.maximum(1 - shares[places[first]] - shares[places[second]], 0) + 1e-4
        ends = np.append(first, second), np.append(second, first) + count
        double = scipy.sparse.csr_array((np.tile(room, 2), ends), (2 * count, 2 * count))
        sources = self.random.permutation(count)[:CYCLE_SOURCES]
        lengths, trails = dijkstra(double, False, sources, return_predecessors=True, limit=0.95)
        cycles = []
        for source, length, trail in zip(sources, lengths, trails, strict=True):
            if length[source + count] < np.inf:
                walk = [source + count]
                while trail[walk[-1]] != source:
                    walk.append(trail[walk[-1]])
                cycles.append(_first_odd_loop(places[np.array(walk) % count].tolist()))
        return self.add(Groups.of(cycles), cycle=True)


def _first_odd_loop(walk: list[int]) -> list[int]:
    """A shortest path meets a row again only in its other copy, so what lies between is an odd cycle."""
    seen: dict[int, int] = {}
    for position, row in enumerate(walk):
        if row in seen:
            return walk[seen[row] : position]
        seen[row] = position
    return walk
