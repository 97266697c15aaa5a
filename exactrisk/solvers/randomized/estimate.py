"""Nearly optimal masses and potentials, in floats: first-order steps on a pool of groups that keeps changing."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array
from exactrisk.ledger import Ledger
from exactrisk.lp.exact import scaled
from exactrisk.proof.graph import Graph
from exactrisk.proof.search import UNLIMITED
from exactrisk.runtime import tick
from exactrisk.solvers.randomized.first_order import improve
from exactrisk.solvers.randomized.local import THOROUGH, LocalSearch
from exactrisk.solvers.randomized.pool import Pool, best_of
from exactrisk.threats import Conflicts, Groups

STEPS = 45  # between two rounds of local search; they take about a quarter of a round's time
SMOOTHING = 0.3  # the newest potentials' share in the central ones
NEARLY_TIGHT = 0.03  # an unused group stays in the pool if it falls short of its price by less
INTAKE = 3  # groups for each row that join the pool at once; more would only slow the steps
FEW = 1 / 30  # new groups for each row, below which a search has stalled


class Guess(NamedTuple):
    """What one stage hands to the next. Nothing in it is checked, and rows may be overdrawn."""

    groups: Groups
    masses: Array  # in the unit of the data's weights
    potentials: Array  # by row of the data; NaN where there is no guess
    is_rough: bool = False  # the potentials are still far from valid

    @classmethod
    def of(cls, ledger: Ledger, hints: Groups | None = None) -> Guess:
        """What the ledger already holds, and further groups without mass."""
        attack, hints = ledger.attack, Groups.of([]) if hints is None else hints
        groups = Groups.join([attack.groups, hints])
        groups = groups.renumbered(ledger.data.twins)
        potentials = np.full(len(ledger.data), np.nan) if ledger.estimate is None else ledger.estimate
        return cls(groups, np.append(attack.masses.floats(), np.zeros(len(hints))), potentials)

    @classmethod
    def join(cls, parts: Sequence[Guess]) -> Guess:
        """Of guesses about different rows."""
        groups, masses, potentials, rough = zip(*parts, strict=True)
        return cls(Groups.join(groups), np.concatenate(masses), np.fmax.reduce(potentials), any(rough))


class Estimate:
    """The problem on some of the rows. Its own arrays number them class by class, and their typical weight is 1.

    Without a list of their `conflicts`, local search works on a table of rough values of all their pairs.
    """

    def __init__(self, ledger: Ledger, rows: Array, conflicts: Conflicts | None, largest: int = UNLIMITED) -> None:
        self.ledger, self.largest, self._conflicts = ledger, largest, conflicts
        self.rows = rows[np.argsort(ledger.data.labels[rows], kind="stable")]
        self.place = np.full(len(ledger.data), -1)
        self.place[self.rows] = np.arange(len(rows))
        self.weights = ledger.weights.take(self.rows)
        self.demand = scaled(self.weights)
        self.unit = max(float(self.weights.sum()), 1e-300) / self.demand.sum()
        self.pool = Pool(ledger)
        self.potentials = np.full(len(rows), 0.5 if ledger.geometry.hard else 1.0)
        # The potentials swing as they exploit the groups that the pool lacks. Their running mean finds better groups.
        self.central, self._averaged = self.potentials, 0
        self.is_rough = False  # whether local search still finds violated groups everywhere
        self._search: LocalSearch | None = None

    @cached_property
    def graph(self) -> Graph:
        if self._conflicts is None:
            return Graph.of_matrix(self.ledger.geometry.pair_table(self.rows))
        return Graph.of_pairs(self._conflicts.pairs, self.place)

    @property
    def explored(self) -> int:
        """The rounds of local search so far."""
        return self._search.rounds if self._search else 0

    @property
    def is_young(self) -> bool:
        """Whether the central potentials still owe much to where they started."""
        return self._averaged < 6

    def adopt(self, guess: Guess, settled: bool = True) -> None:
        """Start from what the guess says of these rows. It is `settled` if its potentials are for these very rows."""
        groups, inside = guess.groups, self.place[guess.groups.rows] >= 0
        sizes = np.bincount(groups.owners[inside], minlength=len(groups))
        useful = (sizes > 1) & (sizes <= self.largest)
        self.pool.add(
            Groups.sized(sizes[useful], groups.rows[inside & useful[groups.owners]]), guess.masses[useful] / self.unit
        )
        if not np.isnan(known := guess.potentials[self.rows]).any():
            self.potentials = self.central = known
            self._averaged = 5 if settled else 0

    def guess(self) -> Guess:
        potentials = np.where(self.place < 0, np.nan, self.by_row(self.central))
        return Guess(self.pool.groups, self.pool.masses * self.unit, potentials, self.is_rough)

    def local(self, groups: Groups) -> Groups:
        return groups.renumbered(self.place)

    def gains(self, potentials: Array) -> Array:
        """By how much each group of the pool is violated."""
        return self.local(self.pool.groups).sums(potentials) - self.pool.prices

    def improve(self, steps: int, restarts: int = 1) -> None:
        tick("first-order steps")
        pool = self.pool
        start = pool.masses, self.potentials
        pool.masses, self.potentials = improve(
            self.local(pool.groups), pool.prices, self.demand, *start, steps, restarts
        )
        self._averaged += 1
        self.central = self.central + max(SMOOTHING, 2 / (self._averaged + 1)) * (self.potentials - self.central)

    def by_row(self, potentials: Array) -> Array:
        spread = np.zeros(len(self.place))
        spread[self.rows] = potentials
        return spread

    def take_in(self, found: Groups, potentials: Array, least_gain: float) -> int:
        """Count the new groups that are violated by more than this. The best join the pool, the rest its reserve."""
        before = len(self.pool)
        self.pool.add(found)
        gains = self.gains(potentials)[before:]
        self.pool.set_aside(np.append(np.zeros(before, bool), ~best_of(gains, least_gain, INTAKE * len(self.rows))))
        return int(np.count_nonzero(gains > least_gain))

    def recall(self, least_gain: float) -> int:
        """Bring back the best groups of the reserve that are violated by more than this, and count them."""
        return self.pool.recall(self.by_row(self.potentials), least_gain, INTAKE * len(self.rows))

    def prune(self, slack: float, keep: bool = True) -> None:
        self.pool.set_aside((self.pool.masses == 0) & (self.gains(self.central) <= -slack), keep)

    def explore(self) -> float:
        """One round of local search and first-order steps. Returns the new groups for each row and unit of effort."""
        tick("local search")
        search = self._search or LocalSearch(self.ledger.geometry, self.graph, self.rows, self.largest)
        found = search.round(self.central, self.local(self.pool.groups), self.pool.masses)
        effort, added = search.effort, self.take_in(found, self.central, 0.0) / len(self.rows)
        self.improve(STEPS * effort)
        self.prune(NEARLY_TIGHT, keep=False)
        self._search, self.is_rough = search, self.is_young or added > 0.5 * effort
        if not self.is_young and added < 5 * FEW:
            search.effort = THOROUGH
        return 1.0 if self.is_young else added / effort

    def feasible(self) -> Array:
        """The central potentials, scaled down until they violate no group of the pool."""
        groups, worst = self.local(self.pool.groups), np.ones(len(self.rows))
        np.maximum.at(worst, groups.rows, (groups.sums(self.central) / self.pool.prices)[groups.owners])
        return self.central / worst
