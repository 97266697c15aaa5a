"""The least cross-entropy of three or more classes, by column generation. Crowns do not hold here."""

from __future__ import annotations

import math

import numpy as np

from exactrisk.certify.entropy.ledger import GAP, EntropyLedger
from exactrisk.certify.entropy.steps import ascend, covering, interior_point
from exactrisk.data.rationals import Array, Rationals
from exactrisk.errors import SolverError
from exactrisk.proof.check import violations
from exactrisk.proof.search import ONE, UNLIMITED, Effort, Search
from exactrisk.runtime.watch import tick
from exactrisk.solvers.randomized.repair import offer_estimate
from exactrisk.threats.groups import Groups

AIM = float(GAP) / 20  # for the estimates, so that rounding and repair have room
LIGHTEST = 1e-12  # of the mean weight. Only the estimates see this floor; the bounds use the true weights.
FEW_ROWS = 300  # up to here the interior point method is done before a compiled loop has loaded
SWEEPS = 2000  # between two searches, at most


class _Pool:
    """The groups found so far, with estimates of their masses and of the potentials.

    Groups are listed by their members' places in `ledger.rows`.
    """

    def __init__(self, ledger: EntropyLedger) -> None:
        self.ledger, self.rows, self.conflicts = ledger, ledger.rows, ledger.conflicts()
        self.weights = np.maximum(ledger.masses.floats() * len(self.rows), LIGHTEST)
        self.alone = Groups.columns(np.arange(len(self.rows)))
        self.groups, self.masses, self.potentials = self.alone, self.weights, np.ones(len(self.rows))
        self.keys = np.random.default_rng(0).integers(1 << 63, size=len(self.rows), dtype=np.uint64)
        self.peaceful = np.ones(len(ledger.data), dtype=bool)
        self.peaceful[self.conflicts.pairs.first] = self.peaceful[self.conflicts.pairs.second] = False

    def add(self, named: Groups) -> int:
        """Add those of the groups of data rows that are new and can meet. Returns their number."""
        groups = Groups(named.starts, np.searchsorted(self.rows, named.rows))
        hashes, first = np.unique(groups.sums(self.keys), return_index=True)
        new = np.sort(first[~np.isin(hashes, self.groups.sums(self.keys))])
        new = new[self.ledger.geometry.ceilings(named.take(new).sorted(), self.ledger.finder).finite]
        self.groups = Groups.join([self.groups, groups.take(new)])
        self.masses = np.append(self.masses, np.zeros(len(new)))
        return len(new)

    def by_row(self, potentials: Array) -> Array:
        full = np.zeros(len(self.ledger.data))
        full[self.rows] = np.where(self.peaceful[self.rows], 1, np.minimum(potentials, 1))
        return full

    def price(self, nodes: int) -> tuple[int, bool]:
        """Add violated groups. Returns their number, and whether the search was cut short."""
        tick("pricing")
        search = Search(self.ledger.geometry, self.conflicts, np.floor(self.by_row(self.potentials) * ONE))
        effort = Effort(bar=1 + AIM, climb=True, nodes=nodes, quota=8 if nodes < UNLIMITED else UNLIMITED)
        return self.add(Groups.join(list(search.batches(effort)))), search.cut

    def price_exactly(self) -> int:
        """Likewise with the checker's search, from which a group that cannot meet hides nothing."""
        potentials = Rationals.below(self.by_row(self.potentials) * (1 - AIM), int(ONE))
        found = violations(self.ledger.geometry, potentials, self.ledger.finder, self.conflicts)
        return next((added for groups, *_ in found if (added := self.add(groups))), 0)

    def feasible(self) -> Array:
        """The potentials, each scaled down by the largest sum among its groups."""
        worst = np.ones(len(self.rows))
        np.maximum.at(worst, self.groups.rows, self.groups.sums(self.potentials)[self.groups.owners])
        return self.potentials / worst

    def gap(self) -> float:
        """An estimate of the gap, if the pool held every group that matters."""
        cover = covering(self.groups, self.masses, self.weights) * self.weights.sum() / self.masses.sum()
        return float(np.mean(self.weights * np.log(self.weights / (cover * self.feasible()))))

    def prune(self) -> None:
        """Drop the unused groups that are far from tight. Each row keeps its own, which bounds it by 1."""
        excess = self.groups.sums(self.potentials) - 1
        margin = np.clip(100 * excess.max(), 0.001, 0.02)
        kept = (self.masses > 0) | (excess > -margin) | (self.groups.sizes == 1)
        self.groups, self.masses = self.groups.take(kept), self.masses[kept]

    def prove(self) -> None:
        tick("checking")
        grid = (1 << 61) // len(self.rows)
        # The first groups are the rows on their own. They make up any cover that falls short of the weight.
        masses = self.masses.copy()
        cover = np.bincount(self.groups.rows, masses[self.groups.owners])
        masses[: len(self.rows)] += np.maximum(self.weights - cover, 0) + 2 / grid
        groups = Groups(self.groups.starts, self.rows[self.groups.rows])
        self.ledger.offer_multipliers(groups, Rationals.below(masses, grid))
        offer_estimate(self.ledger, self.by_row(self.feasible()))


def solve_by_columns(ledger: EntropyLedger) -> None:
    """Cheap sweeps do the work for as long as they gain; then the interior point method takes over."""
    pool = _Pool(ledger)
    sweeps, nodes, gap, failures = 10, 10, math.inf, 0
    # Factorizing costs more on many rows, so the sweeps get more rounds that do not halve the gap.
    patience = 0 if len(pool.rows) <= FEW_ROWS else 3 + len(pool.rows) // 1000
    while True:
        added, cut = pool.price(nodes)
        if not added and cut and gap <= AIM:
            added = pool.price(UNLIMITED)[0]
        if not added and (gap <= AIM or patience < 0):
            pool.prove()
            if ledger.closed:
                return
            if not pool.price_exactly():
                failures, patience = failures + 1, min(patience, 0)
                if failures > 1:
                    raise SolverError(f"the gap stays at {float(ledger.upper - ledger.lower):.3g}")
        if patience > 0:
            tick("sweeps")
            pool.masses, pool.potentials = ascend(pool.groups, pool.weights, pool.masses, sweeps)
            pool.prune()
        else:
            tick("interior point")
            (pool.masses, pool.potentials), patience = interior_point(pool.groups, pool.weights, AIM), -1
        gap, last = pool.gap(), gap
        if patience > 0 and sweeps == SWEEPS and gap > max(last / 2, AIM):
            patience -= 1
        if added < len(pool.rows) / 2:
            sweeps, nodes = min(2 * sweeps, SWEEPS), min(2 * nodes, 10_000)
        if ledger.checkpoint_is_due():
            with ledger.checkpoint():
                pool.prove()
            if ledger.closed:
                return
