"""Column generation for (3.6), on rows that have no conflict with any others."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import scipy.sparse

from exactrisk.data.rationals import Array, Rationals
from exactrisk.lp.exact import exact_vertex, scaled
from exactrisk.lp.highs import Model
from exactrisk.proof.search import ONE, UNLIMITED, Effort, Search
from exactrisk.results.ledger import Ledger
from exactrisk.runtime.watch import tick
from exactrisk.solvers.randomized.first_order import improve
from exactrisk.threats.base import Conflicts
from exactrisk.threats.groups import Groups

WARM_UP_FROM = 1500  # conflicts
CHEAP_PAIRS = 25  # a row, on average, in the first graph that is searched
MEMBERS = 50  # of the groups found in one round, for each row; large groups are sought from fewer rows
CROSS_OVER_UP_TO = 3e8  # rows times groups in use: about half a second, which a deadline can wait for


def _cheapest_first(conflicts: Conflicts) -> Iterator[Conflicts]:
    """Ever larger parts of the graph. Under a penalty, most good groups consist of cheap pairs."""
    count = CHEAP_PAIRS * int(conflicts.covered.sum())
    while 2 * count < len(conflicts):
        cheap = np.sort(np.argpartition(conflicts.pairs.values, count)[:count])
        yield Conflicts(conflicts.covered, conflicts.pairs.take(cheap))
        count *= 3
    yield conflicts


class Master:
    """The restricted program. Rows may be over-covered, which keeps the potentials from going negative."""

    def __init__(self, ledger: Ledger, conflicts: Conflicts, largest: int = UNLIMITED) -> None:
        self.ledger, self.conflicts, self.largest = ledger, conflicts, largest
        self.rows = np.flatnonzero(conflicts.covered)
        self.place = np.cumsum(conflicts.covered) - 1
        self.weights = ledger.weights.take(self.rows)
        self.demand = scaled(self.weights)
        self.keys = np.random.default_rng(0).integers(1 << 63, size=len(self.place), dtype=np.uint64)
        self.groups, self.prices = Groups.of([]), Rationals.of([])  # the pool, and each group's 1 + c_G
        self.float_prices, self.hashes = np.empty(0), np.empty(0, np.uint64)
        self.masses = np.empty(0)  # the estimates, with masses in the unit of `demand`
        self.potentials = np.full(len(self.rows), 0.5 if ledger.geometry.hard else 1.0)
        self.model: Model | None = None
        self.share = min(1.0, 10 / len(ledger.data.classes))  # of the rows that the next search starts from
        self.graphs = [conflicts] if ledger.geometry.hard else list(_cheapest_first(conflicts))

    def add(self, groups: Groups, least_gain: float = -np.inf) -> int:
        """Add those of the groups that are new, can meet, and gain enough. Returns their number."""
        hashes, first = np.unique(groups.sums(self.keys), return_index=True)
        new = ~np.isin(hashes, self.hashes, assume_unique=True, kind="sort")
        order = np.argsort(first[new])
        groups, hashes = groups.take(first[new][order]).sorted(), hashes[new][order]
        costs = self.ledger.geometry.ceilings(groups, self.ledger.finder)
        prices = costs.values + Rationals.whole(np.ones(len(groups)))
        floats = prices.floats()
        kept = np.flatnonzero(costs.finite & (self._local(groups).sums(self.potentials) - floats > least_gain))
        groups = groups.take(kept)
        self.groups, self.prices = (
            Groups.join([self.groups, groups]),
            Rationals.join([self.prices, prices.take(kept)]),
        )
        self.float_prices, self.hashes = (
            np.append(self.float_prices, floats[kept]),
            np.append(self.hashes, hashes[kept]),
        )
        self.masses = np.append(self.masses, np.zeros(len(kept)))
        if self.model and len(kept):
            self.model.add_columns(self._incidence(groups), floats[kept])
        return len(kept)

    def _keep(self, index: Array) -> None:
        self.groups, self.prices = self.groups.take(index), self.prices.take(index)
        self.float_prices, self.hashes, self.masses = (self.float_prices[index], self.hashes[index], self.masses[index])

    def _local(self, groups: Groups) -> Groups:
        return Groups(groups.starts, self.place[groups.rows])

    def _incidence(self, groups: Groups) -> scipy.sparse.csc_array:
        entries = np.ones(len(groups.rows), np.int64), self.place[groups.rows], groups.starts
        return scipy.sparse.csc_array(entries, (len(self.rows), len(groups)))

    def _program(self) -> tuple[scipy.sparse.csc_array, Rationals]:
        """The columns and their prices: each row alone, each row's surplus, then the pool."""
        alone = scipy.sparse.eye_array(len(self.rows), dtype=np.int64)
        matrix = scipy.sparse.hstack([alone, -alone, self._incidence(self.groups)], format="csc")
        return matrix, Rationals.join([Rationals.whole(np.repeat([1, 0], len(self.rows))), self.prices])

    def _price(self, effort: Effort) -> tuple[int, bool]:
        """Add groups that gain at least `effort.bar - 1`. Returns their number, and whether the search was cut."""
        tick("pricing")
        grid = np.zeros(len(self.place))
        grid[self.rows] = np.rint(np.clip(self.potentials, 0, 1) * ONE)
        added, enough = 0, 1 if self.model else len(self.rows) / 25
        # Once HiGHS has the program, the checker's own search of the whole graph is enough.
        for graph in self.graphs[: -1 if self.model and len(self.graphs) > 1 else None]:
            search = Search(self.ledger.geometry, graph, grid)
            search.keep_first(self.share)
            named = Groups.join(list(search.batches(replace(effort, largest=self.largest))))
            self.share = min(1.0, self.share * MEMBERS * len(self.rows) / (len(named.rows) + 1))
            if (added := added + self.add(named, effort.bar - 1)) >= enough:
                break
        return added, search.cut

    def _gains(self) -> Array:
        return self._local(self.groups).sums(self.potentials) - self.float_prices

    def _shortfalls(self) -> Array:
        groups = self._local(self.groups)
        return self.demand - np.bincount(groups.rows, self.masses[groups.owners], len(self.rows))

    def _improve(self, count: int, restarts: int) -> None:
        tick("first-order steps")
        self.masses, self.potentials = improve(
            self._local(self.groups), self.float_prices, self.demand, self.masses, self.potentials, count, restarts
        )

    def _warm_up(self, progress: Callable[[], None]) -> None:
        count, nodes = 30, 10
        for _ in range(200):
            added, cut = self._price(Effort(bar=1 + 1e-4, climb=True, nodes=nodes, quota=8))
            self._improve(count, 3)
            self._keep(np.flatnonzero((self.masses > 0) | (self._gains() > -0.1)))
            progress()
            if added < len(self.rows) / 25 and (not cut or nodes > 1000 or len(self.graphs) > 1):
                break
            if added < len(self.rows) / 2:
                count, nodes = min(count * 3 // 2, 400), min(nodes * 4, 1 << 20)
        self._keep(np.flatnonzero((self.masses > 0) | (self._gains() > -0.03)))

    def _cross_over(self, model: Model) -> bool:
        """Where first-order steps come near the optimum, a basis is reached without the interior point method."""
        for _ in range(3 + len(self.rows) // 1000):
            self._improve(min(len(self.rows) // 2, 400), 1)
            lacking, gains, g = self._shortfalls(), self._gains(), self.potentials
            error = max(
                np.abs(np.clip(g + lacking, 0, 1) - g).max(), np.abs(np.minimum(self.masses, -gains)).max(initial=0)
            )
            if error < 1e-8:
                break
        if error > 1e-2 or len(self.rows) * np.count_nonzero(self.masses) > CROSS_OVER_UP_TO:
            return False
        tick("linear program")
        values = np.concatenate([np.maximum(lacking, 0), np.maximum(-lacking, 0), self.masses])
        return model.cross_over(values, g, np.concatenate([1 - g, g, -gains]))

    def optimize(self, progress: Callable[[], None]) -> tuple[Rationals, Rationals]:
        """Exact masses for the pool and potentials for the rows, once quick searches find no better group."""
        solver = "simplex"
        if self.model is None:
            if large := len(self.conflicts) >= WARM_UP_FROM:
                self._warm_up(progress)
            matrix, prices = self._program()
            self.model = Model(matrix, self.demand, prices.floats())
            if large and not self._cross_over(self.model):
                solver = "ipx"
        while True:
            tick("linear program")
            self.model.optimize(solver, simplex_strategy=4)
            values, self.potentials = self.model.solution()
            self.masses, solver = values[2 * len(self.rows) :], "simplex"
            progress()
            if not self._price(Effort(bar=1 + 1e-7, climb=True, nodes=2000, quota=4))[0]:
                break
        tick("exact vertex")
        matrix, prices = self._program()
        values_, potentials = exact_vertex(matrix, self.weights, prices, self.model.basis())
        return values_.take(slice(2 * len(self.rows), None)), potentials

    def rounded_plan(self) -> Rationals:
        """The estimated masses, scaled down so that they overdraw no row."""
        groups = self._local(self.groups)
        coverage = self.demand - self._shortfalls()
        room = self.demand / np.maximum(coverage, np.maximum(self.demand, 1e-300))
        masses = np.maximum(self.masses, 0) * np.minimum.reduceat(room[groups.rows], groups.starts[:-1])
        return Rationals.below(masses * (float(self.weights.sum()) * (1 - 1e-9) / self.demand.sum()), 1 << 60)
