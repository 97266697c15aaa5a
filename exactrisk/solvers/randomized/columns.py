"""Column generation to the exact optimum, on rows that have no conflict with any others.

First-order steps find nearly all the right groups. HiGHS then only has to find the vertex.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.data.rationals import Array, Rationals, integers
from exactrisk.lp.crossover import basis_from_elsewhere
from exactrisk.lp.exact import exact_vertex
from exactrisk.lp.highs import Model
from exactrisk.proof.graph import Graph
from exactrisk.proof.search import ONE, UNLIMITED, Effort, Search
from exactrisk.results.ledger import Ledger
from exactrisk.runtime.watch import tick
from exactrisk.solvers.randomized.estimate import FEW, NEARLY_TIGHT, Estimate
from exactrisk.threats.base import Conflicts
from exactrisk.threats.groups import Groups

# None of these numbers affects the result. They were chosen on images of ten classes.
WARM_UP_FROM = 1500  # conflicts; on fewer, HiGHS is quicker alone
CROWDED = 150  # conflicts a row, from which capped searches are not even tried
ROUND_STEPS = 4000  # for each row, the steps of a search that take as long as one round of local search
QUICK_STEPS = 5 * ROUND_STEPS  # for each row, what a capped search may take
ROUGH, FINE = 1e-4, 1e-8  # violations that first-order steps can see, and that HiGHS can
MARGIN = 0.02  # a full search also collects groups that are this near to violated, which saves later searches
CLIMBED, LISTED = 16, 300  # groups for each root, in the two kinds of full search
TIED = 10  # nearly violated pairs a row
CAP_GRID, LIFT = 1000, 4  # caps on the potentials are in thousandths, and are raised by four at a time
HIGHS_OPTIONS: dict[str, Any] = {
    "simplex_strategy": 4,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}
CROSS_OVER_UP_TO = 3e8  # rows times groups in use: about half a second, which a deadline can wait for


class Priced(NamedTuple):
    added: int  # groups that are new and violated
    share: float  # of the roots, for which the steps lasted
    cut: bool  # whether a shortcut skipped anything
    exhausted: bool  # whether roots are left for the next search


class Master(Estimate):
    """The restricted program. Rows may be over-covered, which keeps the potentials from going negative.

    Its course depends on counts of work and never on the clock, so the same input gives the same vertex.
    """

    def __init__(self, ledger: Ledger, conflicts: Conflicts, largest: int = UNLIMITED) -> None:
        rows = np.flatnonzero(conflicts.covered)
        super().__init__(ledger, rows, lambda own: Graph.of_pairs(conflicts.pairs, own.place), largest)
        self.conflicts, self.random = conflicts, np.random.default_rng(0)
        self.visited = np.zeros(len(self.place), dtype=bool)  # the roots of the search in progress, by row of the data
        self.margin = MARGIN if ledger.geometry.hard else MARGIN / 4  # under a penalty a margin costs far more time
        self.model: Model | None = None
        self.closing = True  # whether full searches are affordable, so that the end is in sight
        self.caps: Array | None = None  # on the potentials, in multiples of 1 / CAP_GRID

    def optimize(self, progress: Callable[[], None]) -> tuple[Rationals, Rationals]:
        """Exact masses for the pool and potentials for the rows, once searches find no better group."""
        model = self.model = self.model or self._start_model(progress)
        pool, count = self.pool, len(self.rows)
        while True:
            tick("linear program")
            new = slice(model.columns - 2 * count, None)
            model.add_columns(self._incidence(pool.groups.take(new)), pool.prices[new])
            model.optimize(**HIGHS_OPTIONS)
            values, self.potentials = model.solution()
            pool.masses, self.central = values[2 * count :], self.potentials
            progress()
            if self.recall(FINE) + self._lift_caps(model, values[:count] > FINE):
                continue
            effort = Effort(1 + FINE, climb=True, nodes=2000, quota=4, largest=self.largest)
            if self.caps is None and self._price(self.potentials, effort, FINE).added:
                continue
            tick("exact vertex")
            matrix, prices = self._program()
            masses, potentials = exact_vertex(matrix, self.weights, prices, model.basis())
            if not self._lift_caps(model, masses.numerators[:count] > 0):
                return masses.take(slice(2 * count, None)), potentials

    def _lift_caps(self, model: Model, used: Array) -> int:
        """Raise the caps that are in the way, and count them.

        A vertex takes any freedom of the potentials to an extreme, where groups that no search has met are violated.
        So where searches are slow, each potential is capped just above its estimate, by lowering the price of its
        row alone. A solution that uses no such price is optimal without the caps too.
        """
        if self.caps is None:
            return 0
        rows = np.flatnonzero(used & (self.caps < CAP_GRID))
        self.caps[rows] = np.minimum(self.caps[rows] + LIFT, CAP_GRID)
        model.change_costs(rows, self.caps[rows] / CAP_GRID)
        return len(rows)

    def _incidence(self, groups: Groups) -> scipy.sparse.csc_array:
        entries = np.ones(len(groups.rows), np.int64), self.place[groups.rows], groups.starts
        return scipy.sparse.csc_array(entries, (len(self.rows), len(groups)))

    def _program(self) -> tuple[scipy.sparse.csc_array, Rationals]:
        """The columns and their prices: each row alone, each row's surplus, then the pool."""
        alone = scipy.sparse.eye_array(len(self.rows), dtype=np.int64)
        matrix = scipy.sparse.hstack([alone, -alone, self._incidence(self.pool.groups)], format="csc")
        ones = np.ones(len(self.rows))
        prices = Rationals.whole(ones) if self.caps is None else Rationals(integers(self.caps), CAP_GRID)
        return matrix, Rationals.join([prices, Rationals.whole(0 * ones), self.pool.exact_prices])

    def _start_model(self, progress: Callable[[], None]) -> Model:
        """HiGHS at an optimal basis for the pool."""
        large = len(self.conflicts) >= WARM_UP_FROM
        converged = large and self._warm_up(progress) < 1e-2
        tick("linear program")
        matrix, prices = self._program()
        program = matrix, self.demand, prices.floats()
        model = Model(*program)
        # From estimates that are near the optimum, a basis is reached without the interior point method.
        crossed = converged and self._cross_over(model, program)
        model.optimize("ipx" if large and not crossed else "simplex", **HIGHS_OPTIONS)
        return model

    def _warm_up(self, progress: Callable[[], None]) -> float:
        """Fill the pool, and return the error of the estimates."""
        rows = len(self.rows)
        quick = len(self.conflicts) <= CROWDED * rows or len(self.ledger.data.classes) <= 3
        if not quick:
            self.closing = False
            while self.explore() > 5 * FEW:
                progress()
            quick = self.closing = self._is_tied() and len(self.conflicts) < 3 * CROWDED * rows
        listed = not (quick and self._price_quickly(progress)) and self._price_patiently(progress)
        self.prune(NEARLY_TIGHT)
        error = self._converge()
        if listed:
            self.caps = np.minimum(np.ceil(self.potentials * CAP_GRID).astype(np.int64) + 2, CAP_GRID)
        return error

    def _cross_over(self, model: Model, program: tuple[Any, Array, Array]) -> bool:
        masses, g, lacking = self.pool.masses, self.potentials, self._lacking()
        values = np.concatenate([np.maximum(lacking, 0), np.maximum(-lacking, 0), masses])
        point = values, g, np.concatenate([program[2][: len(g)] - g, g, -self.gains(g)])
        if len(self.rows) * np.count_nonzero(masses) <= CROSS_OVER_UP_TO:
            return model.cross_over(*point)
        if (basis := basis_from_elsewhere(program, point)) is not None:
            model.set_basis(basis)
        return basis is not None

    def _price(self, potentials: Array, effort: Effort, least_gain: float) -> Priced:
        tick("pricing")
        search = Search(self.ledger.geometry, self.conflicts, np.rint(self.by_row(potentials.clip(0, 1)) * ONE))
        roots = self.random.permutation(search.prepare(effort))
        if len(waiting := roots[~self.visited[roots]]):  # a search that ran out of steps is continued
            roots = waiting
        found = Groups.join(list(search.from_roots(roots)))
        self.visited[search.finished] = True
        if not search.exhausted:
            self.visited[:] = False
        share = max(len(search.finished), 0.5) / max(len(search.rows), 1)
        return Priced(self.take_in(found, potentials, least_gain), share, search.cut, search.exhausted)

    def _price_quickly(self, progress: Callable[[], None]) -> bool:
        """Alternate capped searches with first-order steps. Returns False as soon as a search proves slow.

        Both start cheap, and grow more thorough as fewer groups are found.
        """
        rows, steps, nodes = len(self.rows), 150 if self.explored else 30, 10
        while True:
            effort = Effort(
                1 + ROUGH,
                True,
                nodes,
                quota=8,
                steps=max(QUICK_STEPS * rows, 400 * len(self.conflicts)),
                largest=self.largest,
            )
            added, _, cut, exhausted = self._price(self.potentials, effort, ROUGH)
            self.improve(steps, 3)
            self.prune(0.1)
            progress()
            if exhausted or (added < FEW * rows and (not cut or nodes > 1000)):
                return not exhausted
            if added < rows / 2:
                steps, nodes = min(steps * 3 // 2, 400), min(nodes * 4, UNLIMITED)

    def _price_patiently(self, progress: Callable[[], None]) -> bool:
        """Give each turn to local search or to part of a full search, whichever last found more groups for its work.

        Once few groups are violated, the search lists all that come near, unless ties make those too many. This ends
        when it has been through every root and found little, and returns whether it listed them. At the hardest
        budgets it never ends.
        """
        rows, spent, self.closing = len(self.rows), self.explored * ROUND_STEPS * len(self.rows), False
        local_yield, search_yield, listing, found = (5 * FEW if self.explored else math.inf), 5 * FEW, False, 0
        while True:
            progress()
            if local_yield > search_yield:
                local_yield, spent = self.explore(), spent + ROUND_STEPS * rows
                continue
            steps = max(spent // 3, 100 * len(self.conflicts))
            effort = Effort(1 + ROUGH, climb=True, quota=CLIMBED, steps=steps, largest=self.largest)
            if listing:
                every = self.ledger.geometry.hard
                effort = Effort(1 - self.margin, quota=LISTED, steps=steps, every=every, largest=self.largest)
            added, share, _, exhausted = self._price(self.central, effort, ROUGH)
            search_yield, spent, found = min(added, rows) * ROUND_STEPS / steps, spent + steps, found + added
            self.closing |= share > 1 / 5
            self._settle()
            if not exhausted and found < rows * (1 / 2 if listing else FEW):
                return listing
            if not listing and added < 3 * share * rows and not self._is_tied():
                listing, found, self.visited[:] = True, 0, False
            elif not exhausted:
                found = 0

    def _is_tied(self) -> bool:
        """Whether so many pairs are nearly violated that the groups which are so cannot be listed."""
        stride, potentials = 1 + len(self.conflicts) // 100_000, self.by_row(self.central)
        first, second, values = (column[::stride] for column in self.conflicts.pairs)
        gains = potentials[first] + potentials[second] - 1 - self.ledger.geometry.pair_floors(values)
        return bool(stride * np.count_nonzero(gains > -self.margin) > TIED * len(self.rows))

    def _settle(self) -> None:
        """First-order steps, until the reserve has few violated groups."""
        for turn in range(20):
            self.improve(100)
            self.prune(MARGIN / 2)
            if self.recall(ROUGH) < FEW * len(self.rows) and turn >= 3:
                break

    def _converge(self) -> float:
        """First-order steps until the estimates are nearly exact, or gain too slowly. Returns their error."""
        for _ in range(3 + len(self.rows) // 1000):
            self.recall(-MARGIN / 10)
            self.improve(min(len(self.rows) // 2, 400))
            g, masses = self.potentials, self.pool.masses
            errors = np.append(np.clip(g + self._lacking(), 0, 1) - g, np.minimum(masses, -self.gains(g)))
            if (error := float(np.abs(errors).max())) < 1e-8:
                break
        return error

    def _lacking(self) -> Array:
        groups = self.local(self.pool.groups)
        return self.demand - np.bincount(groups.rows, self.pool.masses[groups.owners], len(self.rows))
