"""Nearly optimal masses and potentials for the cross-entropy, in floats, on a pool of groups."""

from __future__ import annotations

import numpy as np

from exactrisk.certify.entropy.steps import ascend, covering, interior_point
from exactrisk.data import Array, Rationals
from exactrisk.ledger import Ledger
from exactrisk.runtime import tick
from exactrisk.solvers.randomized.estimate import Estimate
from exactrisk.threats import Conflicts, Groups

LIGHTEST = 1e-12  # of the mean weight. Only the estimates see this floor; the bounds use the true weights.
YOUTH = 6  # rounds of local search before it may be said to stall
SWEEPS_PER_STEP = 0.25  # a sweep costs about four first-order steps


class EntropyEstimate(Estimate):
    """Beside the pool, each row is a group of its own, which bounds its potential by 1."""

    def __init__(self, ledger: Ledger, rows: Array, conflicts: Conflicts | None) -> None:
        super().__init__(ledger, rows, conflicts)
        self.demand = np.maximum((self.weights * (len(rows) / self.weights.sum())).floats(), LIGHTEST)
        self.unit = max(float(self.weights.sum()), 1e-300) / len(rows)
        self.alone, self.rounds = self.demand, 0
        self.potentials = self.central = np.ones(len(rows))

    @property
    def is_young(self) -> bool:
        return self.rounds < YOUTH

    def columns(self) -> tuple[Groups, Array]:
        """The rows alone and then the pool, with their masses."""
        groups = Groups.join([Groups.columns(np.arange(len(self.rows))), self.local(self.pool.groups)])
        return groups, np.append(self.alone, self.pool.masses)

    def improve(self, steps: int, restarts: int = 1) -> None:
        self.sweep(round(SWEEPS_PER_STEP * steps))

    def sweep(self, count: int) -> None:
        tick("coordinate ascent")
        groups, masses = self.columns()
        self._keep(*ascend(groups, self.demand, masses, count))

    def solve(self, gap: float) -> None:
        tick("interior point")
        self._keep(*interior_point(self.columns()[0], self.demand, gap))

    def _keep(self, masses: Array, potentials: Array) -> None:
        self.alone, self.pool.masses = np.split(masses, [len(self.rows)])
        self.potentials = self.central = potentials
        self.rounds += 1

    def feasible(self) -> Array:
        return np.minimum(super().feasible(), 1)

    def gap(self) -> float:
        """An estimate of the gap, if the pool held every group that matters."""
        groups, masses = self.columns()
        cover = covering(groups, masses, self.demand) * self.demand.sum() / masses.sum()
        return float(np.mean(self.demand * np.log(self.demand / (cover * self.feasible()))))

    def multipliers(self) -> tuple[Groups, Rationals]:
        """Groups of data rows and exact masses, for the lower bound. A row makes up any lack of cover alone."""
        (groups, masses), grid = self.columns(), (1 << 61) // len(self.rows)
        cover = np.bincount(groups.rows, masses[groups.owners])
        masses[: len(self.rows)] += np.maximum(self.demand - cover, 0) + 2 / grid
        return groups.renumbered(self.rows), Rationals.below(masses, grid)
