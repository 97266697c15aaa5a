"""Find nearly all the right groups before HiGHS starts: searches for violated groups, between first-order steps.

The course of this depends on counts of work and never on the clock, so the same input gives the same groups.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array
from exactrisk.ledger import Ledger
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import UNLIMITED, Effort, Search
from exactrisk.runtime import tick
from exactrisk.solvers.randomized.estimate import FEW, NEARLY_TIGHT, Estimate
from exactrisk.threats import Conflicts, Groups

# None of these numbers affects the result. They were chosen on images of ten classes.
CROWDED = 150  # conflicts a row, from which local search comes first
ROUND_STEPS = 4000  # for each row, the steps of a search that take as long as one round of local search
ROUGH = 1e-4  # a violation that first-order steps can see
MARGIN = 0.02  # a full search also collects groups that are this near to violated, which saves later searches
CLIMBED, LISTED = 16, 300  # groups for each root, in the two kinds of full search
TIED = 10  # nearly violated pairs a row


class Priced(NamedTuple):
    added: int  # groups that are new and violated
    share: float  # of the roots, for which the steps lasted
    cut: bool  # whether a shortcut skipped anything
    exhausted: bool  # whether roots are left for the next search


class Pricer(Estimate):
    """The estimate on rows that have no conflict with any others."""

    def __init__(self, ledger: Ledger, conflicts: Conflicts, largest: int) -> None:
        rows = np.flatnonzero(conflicts.covered)
        super().__init__(ledger, rows, conflicts, largest)
        self.conflicts, self.random = conflicts, np.random.default_rng(0)
        self.visited = np.zeros(len(self.place), dtype=bool)  # the roots of the search in progress, by row of the data
        self.margin = MARGIN if ledger.geometry.hard else MARGIN / 4  # under a penalty a margin costs far more time
        self.closing = True  # whether full searches are affordable, so that the end is in sight

    def fill_pool(self, progress: Callable[[], None]) -> bool:
        """Search until little is found. Returns whether the groups that are nearly violated have all been listed."""
        crowding = len(self.conflicts) / len(self.rows)
        quick = crowding <= CROWDED or len(self.ledger.data.classes) <= 3
        if not quick:
            self.closing = False
            while self.explore() > 5 * FEW:
                progress()
            quick = self.closing = self._is_tied() and crowding < 3 * CROWDED  # ties mean small groups
        listed = not (quick and self._price_quickly(progress)) and self._price_patiently(progress)
        self.prune(NEARLY_TIGHT)
        return listed

    def price(self, potentials: Array, effort: Effort, least_gain: float) -> Priced:
        """One search, whose groups join the pool or its reserve."""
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
        """Alternate capped searches with first-order steps. Returns whether that sufficed, or searches proved slow.

        Both start cheap, and grow more thorough as fewer groups are found.
        """
        rows, steps, nodes = len(self.rows), 150 if self.explored else 30, 10
        allowance = max(5 * ROUND_STEPS * rows, 400 * len(self.conflicts))
        while True:
            effort = Effort(1 + ROUGH, climb=True, nodes=nodes, quota=8, steps=allowance, largest=self.largest)
            added, _, cut, exhausted = self.price(self.potentials, effort, ROUGH)
            self.improve(steps, 3)
            self.prune(0.1)
            progress()
            if exhausted or (added < FEW * rows and (not cut or nodes > 1000)):
                return not cut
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
            added, share, _, exhausted = self.price(self.central, effort, ROUGH)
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

    def converge(self) -> float:
        """First-order steps until the estimates are nearly exact, or gain too slowly. Returns their error."""
        for _ in range(3 + len(self.rows) // 1000):
            self.recall(-MARGIN / 10)
            self.improve(min(len(self.rows) // 2, 400))
            g, masses = self.potentials, self.pool.masses
            errors = np.append(np.clip(g + self.lacking(), 0, 1) - g, np.minimum(masses, -self.gains(g)))
            if (error := float(np.abs(errors).max())) < 1e-8:
                break
        return error

    def lacking(self) -> Array:
        """What the masses leave of each row's weight; negative where they overdraw it."""
        groups = self.local(self.pool.groups)
        return self.demand - np.bincount(groups.rows, self.pool.masses[groups.owners], len(self.rows))
