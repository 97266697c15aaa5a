"""From approximate potentials to ones that the checker accepts."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactrisk.data.rationals import Array, Rationals, integers
from exactrisk.proof.check import Violation, violations
from exactrisk.proof.search import ONE, Effort
from exactrisk.results.ledger import Ledger


def offer_estimate(ledger: Ledger, estimate: Array) -> Fraction:
    """Clip float potentials to [0, 1], lower them until (3.13) holds, offer them, and return their bound.

    Each group's highest member gives up the excess, so one search mostly mends every group.
    Only the entries of `ledger.rows` are read; twins follow them.
    """
    unit, conflicts = int(ONE), ledger.conflicts()
    grid = np.zeros(len(ledger.data), np.int64)
    grid[ledger.rows] = np.floor(np.clip(estimate[ledger.rows], 0, 1) * ONE)
    efforts = [Effort(), Effort(climb=True), Effort(climb=True, quota=1)]
    while True:
        cuts = np.zeros_like(grid)
        found = violations(ledger.geometry, Rationals(integers(grid), unit), ledger.finder, conflicts, efforts[-1])
        for groups, sums, limits in found:
            excess = sums - limits
            highest = np.lexsort((-grid[groups.rows], groups.owners))[groups.starts[:-1]]
            amounts = -(-excess.numerators * unit // excess.denominator)
            np.maximum.at(cuts, groups.rows[highest], amounts.astype(np.int64))
        grid = np.maximum(grid - cuts, 0)
        try:
            return ledger.offer_potentials(Rationals(integers(grid[ledger.data.twins]), unit))
        except Violation:
            if not cuts.any():  # a group that only looked violated has hidden a real one from the climb
                efforts.pop()
