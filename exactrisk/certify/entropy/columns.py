"""The least cross-entropy of three or more classes, by column generation. Crowns do not hold here."""

from __future__ import annotations

import math

import numpy as np

from exactrisk.certify.entropy.estimate import EntropyEstimate
from exactrisk.certify.entropy.interim import EntropyInterim
from exactrisk.certify.entropy.ledger import GAP, EntropyLedger
from exactrisk.data import Array, Rationals
from exactrisk.errors import SolverError
from exactrisk.proof.check import violations
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import UNLIMITED, Effort, Search
from exactrisk.runtime import tick
from exactrisk.solvers.randomized import dense
from exactrisk.solvers.randomized.estimate import FEW
from exactrisk.solvers.randomized.repair import offer_estimate
from exactrisk.threats import Groups

AIM = float(GAP) / 20  # for the estimates, so that rounding and repair have room
FEW_ROWS = 300  # up to here the interior point method is done before a compiled loop has loaded
CROWDED = 20  # conflicts a row, from which local search finds groups faster than a search with shortcuts
SWEEPS = 2000  # between two searches, at most
NODES = 10_000  # of a search with shortcuts, for each starting pair, at most


def solve_by_columns(ledger: EntropyLedger) -> None:
    """Local search finds most of the groups, and the full search the rest."""
    count = dense.count_conflicts(ledger.geometry, ledger.rows)
    by_table = dense.is_worth_a_head_start(ledger, count) and dense.fits_one_table(ledger)
    tick("conflicts")
    estimate = EntropyEstimate(ledger, ledger.rows, None if by_table else ledger.conflicts())
    interim = EntropyInterim(ledger, estimate)
    if by_table or len(ledger.conflicts()) > CROWDED * max(len(ledger.rows), FEW_ROWS):
        while estimate.explore() > FEW:
            interim()
    if by_table and not dense.fits(count):
        interim.conclude()
    tick("conflicts")
    _Finisher(ledger, estimate).run(interim)


class _Finisher:
    def __init__(self, ledger: EntropyLedger, estimate: EntropyEstimate) -> None:
        self.ledger, self.estimate, self.conflicts = ledger, estimate, ledger.conflicts()
        self.peaceful = np.ones(len(ledger.data), dtype=bool)
        self.peaceful[self.conflicts.pairs.first] = self.peaceful[self.conflicts.pairs.second] = False

    def run(self, interim: EntropyInterim) -> None:
        """Cheap sweeps do the work for as long as they gain; then the interior point method takes over."""
        ledger, estimate, count = self.ledger, self.estimate, len(self.ledger.rows)
        sweeps, nodes, gap, failures = 10, 10, math.inf, 0
        # Factorizing costs more on many rows, so the sweeps get more rounds that do not halve the gap.
        patience = 0 if count <= FEW_ROWS else 3 + count // 1000
        while not ledger.closed:
            added, cut = self._price(nodes)
            if not added and cut and gap <= AIM:
                added = self._price(UNLIMITED)[0]
            if not added and (gap <= AIM or patience < 0):
                self._prove()
                if ledger.closed:
                    return
                if not self._price_exactly():
                    failures, patience = failures + 1, min(patience, 0)
                    if failures > 1:
                        raise SolverError(f"the gap stays at {float(ledger.upper - ledger.lower):.3g}")
            if patience > 0:
                estimate.sweep(sweeps)
                worst = estimate.gains(estimate.potentials).max(initial=0)
                estimate.prune(np.clip(100 * worst, 0.001, 0.02), keep=False)
            else:
                estimate.solve(AIM)
                patience = -1
            gap, last = estimate.gap(), gap
            if patience > 0 and sweeps == SWEEPS and gap > max(last / 2, AIM):
                patience -= 1
            if added < count / 2:
                sweeps, nodes = min(2 * sweeps, SWEEPS), min(2 * nodes, NODES)
            interim()

    def _by_row(self, potentials: Array) -> Array:
        full = self.estimate.by_row(np.minimum(potentials, 1))
        return np.where(self.peaceful & (full > 0), 1, full)

    def _price(self, nodes: int) -> tuple[int, bool]:
        """Add violated groups. Returns their number, and whether the search was cut short."""
        tick("pricing")
        search = Search(self.ledger.geometry, self.conflicts, np.floor(self._by_row(self.estimate.potentials) * ONE))
        effort = Effort(bar=1 + AIM, climb=True, nodes=nodes, quota=8 if nodes < UNLIMITED else UNLIMITED)
        return self.estimate.pool.add(Groups.join(list(search.batches(effort)))), search.cut

    def _price_exactly(self) -> int:
        """Likewise with the checker's search, from which a group that cannot meet hides nothing."""
        potentials = Rationals.below(self._by_row(self.estimate.potentials) * (1 - AIM), int(ONE))
        found = violations(self.ledger.geometry, potentials, self.ledger.finder, self.conflicts)
        return next((added for groups, *_ in found if (added := self.estimate.pool.add(groups))), 0)

    def _prove(self) -> None:
        tick("checking")
        self.ledger.offer_multipliers(*self.estimate.multipliers())
        offer_estimate(self.ledger, self._by_row(self.estimate.feasible()))
