"""The fast path: conflicts, crowns, components, then column generation until the checker agrees."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from traceback import clear_frames

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError, SolverError
from exactrisk.ledger import Ledger
from exactrisk.proof.check import Violation, violations
from exactrisk.proof.search import UNLIMITED, Effort
from exactrisk.runtime import current, reserve, tick
from exactrisk.solvers.graph.crowns import find_crown
from exactrisk.solvers.randomized import dense
from exactrisk.solvers.randomized.columns import Master
from exactrisk.solvers.randomized.estimate import Guess
from exactrisk.solvers.randomized.greedy import find_conflicts, pair_up, stack_classes
from exactrisk.solvers.randomized.interim import Interim
from exactrisk.threats import Conflicts, Groups
from exactrisk.threats.base import BYTES_PER_CONFLICT

BATCH_ROWS = 1000  # small components share one program up to this size
CONNECTED = 200  # conflicts a row, from which it is not worth looking for components


def solve_fast(ledger: Ledger, hints: Groups | None = None, largest: int = UNLIMITED) -> Groups:
    """Close the ledger's gap, and return the groups that were worth keeping. They make good `hints`.

    Both bounds improve on the way, so a deadline leaves a narrow interval, and a later call goes on from there.
    With `largest`, the ledger gets the best attack whose groups have at most that many members (2 or more),
    and no potentials.
    """
    every_size = largest >= len(ledger.data.classes)
    if ledger.geometry.hard and every_size:
        stack_classes(ledger)
        if ledger.lower == ledger.upper:
            return ledger.attack.groups

    guess, count = Guess.of(ledger, hints), dense.count_conflicts(ledger.geometry, ledger.rows)
    interim = Interim(ledger, count, with_upper=every_size)
    start_ahead = partial(dense.head_start, ledger, guess, interim, largest, with_upper=every_size)
    if ahead := dense.is_worth_a_head_start(ledger, count):
        guess = start_ahead()
    try:
        reserve(BYTES_PER_CONFLICT * count, f"about {count:,.0f} conflicts", "Lower the budget or use fewer rows.")
        conflicts = find_conflicts(ledger, pair_early=not ahead)
    except (LimitError, MemoryError) as error:
        clear_frames(error.__traceback__)  # frees the conflicts found so far
        interim.conclude(guess if ahead else start_ahead())
        raise
    if current().remaining < math.inf and not ledger.lower:  # the next stages may have to compile first
        pair_up(ledger, [conflicts.pairs])
    interim.conflicts = len(conflicts)
    return _Run(ledger, conflicts, guess, interim, largest).finish()


class _Run:
    """The crown, and one master for each batch of the core's components."""

    def __init__(self, ledger: Ledger, conflicts: Conflicts, guess: Guess, interim: Interim, largest: int) -> None:
        self.ledger, self.interim, self.largest = ledger, interim, largest
        if ledger.geometry.hard:
            tick("settling easy rows")
            winners, core, self.pairs, self.masses = find_crown(conflicts, ledger.weights, ledger.data.labels)
        else:
            core = np.zeros_like(conflicts.covered)
            core[conflicts.pairs.first] = core[conflicts.pairs.second] = True
            winners, self.pairs, self.masses = conflicts.covered & ~core, Groups.of([]), Rationals.of([])
        self.potentials = Rationals.whole(winners)
        self.masters = [Master(ledger, part, largest) for part in _batches(conflicts, core)]
        self.home = np.full(len(core), -1)  # each row's master
        # The flow's pairs are a good start, unless there is a better one.
        masses = self.masses.floats() * (guess.masses[guess.groups.sizes > 1].sum() == 0)
        for number, master in enumerate(self.masters):
            self.home[master.rows] = number
            master.adopt(Guess.join([guess, Guess(self.pairs, masses, guess.potentials)]))
        self.plans: dict[int, Rationals] = {}

    def finish(self) -> Groups:
        ledger, pending = self.ledger, list(range(len(self.masters)))
        if pending:
            ledger.offer_plan(self.pairs, self.masses)
        failures = 0  # of potentials that only groups already in the pools violate
        while True:
            for number in pending:
                master = self.masters[number]
                self.plans[number], potentials = master.optimize(lambda: self.interim(self._guess, master.closing))  # noqa: B023
                self.potentials = self.potentials.replace(master.rows, potentials)
            tick("checking")
            settled = self.home[self.pairs.rows[::2]] < 0
            groups = [self.pairs.take(settled), *(master.pool.groups for master in self.masters)]
            masses = [self.masses.take(settled), *(self.plans[number] for number in range(len(self.masters)))]
            ledger.offer_plan(Groups.join(groups), Rationals.join(masses))
            ledger.estimate, shrinks = self.potentials.floats(), ledger.shrinks()
            violated = self._violated(self.potentials * (1 - shrinks[min(failures, len(shrinks) - 1)]))
            if violated is None:
                return Groups.join(groups[1:])
            pending = self._distribute(violated)
            failures += not pending
            if failures >= len(shrinks):
                raise SolverError(f"no witness was found for the group of rows {sorted(violated[0])}")

    def _distribute(self, groups: Groups) -> list[int]:
        """Hand each group to the master that holds all of it. Returns the masters that learnt something."""
        homes = np.maximum.reduceat(self.home[groups.rows], groups.starts[:-1])
        inside = (groups.sums(self.home) == homes * groups.sizes) & (homes >= 0)
        numbers = np.unique(homes[inside]).tolist()
        return [number for number in numbers if self.masters[number].pool.add(groups.take(inside & (homes == number)))]

    def _violated(self, potentials: Rationals) -> Groups | None:
        ledger = self.ledger
        if self.largest < len(ledger.data.classes):
            effort = Effort(largest=self.largest)
            found = violations(ledger.geometry, potentials, ledger.finder, ledger.conflicts(), effort)
            return next((groups for groups, *_ in found), None)
        try:
            ledger.offer_potentials(potentials.take(ledger.data.twins))
        except Violation as violation:
            return violation.groups
        return None

    def _guess(self) -> Guess:
        settled = self.home[self.pairs.rows[::2]] < 0
        potentials = np.where(self.home < 0, self.potentials.floats(), np.nan)
        crown = Guess(self.pairs.take(settled), self.masses.take(settled).floats(), potentials)
        return Guess.join([crown, *(master.guess() for master in self.masters)])


def _batches(conflicts: Conflicts, rows: Array) -> Iterator[Conflicts]:
    """The connected components among some rows, small ones together and first."""
    core = conflicts if (rows == conflicts.covered).all() else conflicts.among(rows)
    if rows.sum() <= BATCH_ROWS or len(core) > CONNECTED * rows.sum():
        yield from [core] * bool(core.covered.any())
        return
    from scipy.sparse.csgraph import connected_components

    count = len(core.covered)
    graph = scipy.sparse.coo_array((np.ones(len(core)), core.pairs[:2]), (count, count))
    component = connected_components(graph, directed=False)[1]
    sizes = np.bincount(component, core.covered).astype(np.int64)
    order = np.argsort(sizes, kind="stable")
    batch: Array = np.empty(len(sizes), np.int64)
    batch[order] = (np.cumsum(sizes[order]) - 1) // BATCH_ROWS + (sizes[order] > BATCH_ROWS)
    for number in np.unique(batch[sizes > 0]):
        yield core.among(batch[component] == number)
