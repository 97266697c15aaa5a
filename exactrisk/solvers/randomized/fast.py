"""The fast path: conflicts, crowns, components, then column generation until the checker agrees."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import scipy.sparse

from exactrisk.data.rationals import Array, Rationals
from exactrisk.errors import SolverError
from exactrisk.proof.check import Violation, violations
from exactrisk.proof.search import UNLIMITED, Effort
from exactrisk.results.ledger import Ledger
from exactrisk.runtime.watch import current, for_at_most, tick
from exactrisk.solvers.graph.crowns import find_crown
from exactrisk.solvers.randomized.columns import Master
from exactrisk.solvers.randomized.greedy import find_conflicts, pair_up, stack_classes
from exactrisk.solvers.randomized.repair import offer_estimate
from exactrisk.threats.base import Conflicts
from exactrisk.threats.groups import Groups

BATCH_ROWS = 1000  # small components share one program up to this size
# Where costs are only enclosed, potentials that suit the ceilings shrink by this share to suit the floors.
SHRINK = Fraction(1, 1 << 31)


def solve_fast(ledger: Ledger, hints: Groups | None = None, largest: int = UNLIMITED) -> Groups:
    """Close the ledger's gap, and return the groups that were worth keeping. They make good `hints`.

    With `largest`, the ledger gets the best attack whose groups have at most that many members
    (2 or more), and no potentials.
    """
    if ledger.geometry.hard and largest >= len(ledger.data.classes):
        stack_classes(ledger)
        if ledger.lower == ledger.upper:
            return ledger.attack.groups

    conflicts = find_conflicts(ledger)
    if current().remaining < math.inf:  # the next stages may have to compile first
        pair_up(ledger, [conflicts.pairs])
    run = _Run(ledger, conflicts, largest)
    run.distribute(run.pairs if hints is None else Groups.join([run.pairs, hints]))
    return run.finish()


class _Run:
    """The crown, and one master for each batch of the core's components."""

    def __init__(self, ledger: Ledger, conflicts: Conflicts, largest: int) -> None:
        self.ledger, self.largest = ledger, largest
        if ledger.geometry.hard:
            tick("crowns")
            winners, core, self.pairs, self.masses = find_crown(conflicts, ledger.weights, ledger.data.labels)
        else:
            core = np.zeros_like(conflicts.covered)
            core[conflicts.pairs.first] = core[conflicts.pairs.second] = True
            winners, self.pairs, self.masses = conflicts.covered & ~core, Groups.of([]), Rationals.of([])
        self.potentials = Rationals.whole(winners)
        self.masters = [Master(ledger, part, largest) for part in _batches(conflicts.among(core))]
        self.home = np.full(len(core), -1)  # each row's master
        for number, master in enumerate(self.masters):
            self.home[master.rows] = number
        self.plans: dict[int, Rationals] = {}

    def distribute(self, groups: Groups) -> list[int]:
        """Hand each group to the master that holds all of it. Returns the masters that learnt something."""
        groups = Groups(groups.starts, self.ledger.data.twins[groups.rows])
        homes = np.maximum.reduceat(self.home[groups.rows], groups.starts[:-1])
        inside = (groups.sums(self.home) == homes * groups.sizes) & (groups.sizes > 1) & (homes >= 0)
        inside &= groups.sizes <= self.largest
        numbers = np.unique(homes[inside]).tolist()
        return [number for number in numbers if self.masters[number].add(groups.take(inside & (homes == number)))]

    def finish(self) -> Groups:
        pending, shrink = list(range(len(self.masters))), Fraction(0)
        if pending:
            self._offer_plan()  # the best attack that uses pairs alone
        while True:
            for number in pending:
                master = self.masters[number]
                self.plans.pop(number, None)
                self.plans[number], potentials = master.optimize(self._checkpoint)
                self.potentials = self.potentials.replace(master.rows, potentials)
            tick("checking")
            self._offer_plan()
            shrink = shrink or SHRINK * self._has_irrational_costs()
            violated = self._violated(self.potentials * (1 - shrink))
            if violated is None:
                return Groups.join([master.groups for master in self.masters])
            pending = self.distribute(violated)
            if not pending:
                if self.ledger.geometry.hard or shrink > SHRINK * 10**6:
                    raise SolverError(f"no witness was found for the group of rows {list(violated[0])}")
                shrink = 2 * shrink or SHRINK

    def _has_irrational_costs(self) -> bool:
        """If the attack has, unshrunk potentials are sure to fail, and a search is saved."""
        geometry, groups, finder = self.ledger.geometry, self.ledger.attack.groups, self.ledger.finder
        if geometry.hard:
            return False
        moved = groups.take(groups.sizes > 1)
        return geometry.floors(moved, finder).values.sum() < geometry.ceilings(moved, finder).values.sum()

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

    def _offer_plan(self) -> None:
        """The flow's pairs, replaced by each master's own plan once it has one."""
        started = [number for number, master in enumerate(self.masters) if number in self.plans or master.masses.any()]
        flowing = ~np.isin(self.home[self.pairs.rows[::2]], started)
        groups, masses = [self.pairs.take(flowing)], [self.masses.take(flowing)]
        for number in started:
            master = self.masters[number]
            masses.append(self.plans[number] if number in self.plans else master.rounded_plan())
            groups.append(master.groups.take(slice(len(masses[-1]))))
        self.ledger.offer_plan(Groups.join(groups), Rationals.join(masses))

    def _checkpoint(self) -> None:
        """Prove interim bounds. This leaves the masters alone, so timing never changes the final certificate."""
        if not self.ledger.checkpoint_is_due() or self.largest < len(self.ledger.data.classes):
            return
        tick("interim bounds")
        with self.ledger.checkpoint():
            self._offer_plan()
            estimate = self.potentials.floats()
            for master in self.masters:
                estimate[master.rows] = master.potentials
            with for_at_most(max(1.0, current().elapsed / 3)):  # a search of all groups can take for ever
                offer_estimate(self.ledger, estimate)


def _batches(core: Conflicts) -> Iterator[Conflicts]:
    """The connected components, small ones together and first."""
    if core.covered.sum() <= BATCH_ROWS:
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
