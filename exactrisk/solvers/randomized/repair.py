"""From approximate potentials to ones that the checker accepts."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactrisk.data.rationals import Array, Rationals, integers
from exactrisk.proof.check import Violation, violations
from exactrisk.proof.search import ONE, Effort
from exactrisk.results.ledger import Ledger
from exactrisk.threats.base import Conflicts


def offer_estimate(
    ledger: Ledger, estimate: Array, conflicts: Conflicts | None = None, likely_valid: bool = False
) -> Fraction:
    """Clip float potentials to [0, 1], lower them until no group is violated, offer them, and return their bound.

    Each root of the search gives up the excess of its worst group, so one search mostly mends every group.
    Only the entries of `ledger.rows` are read; twins follow them. `conflicts` may cover just the rows with a potential.
    """
    unit, conflicts = int(ONE), ledger.conflicts() if conflicts is None else conflicts
    grid = np.zeros(len(ledger.data), np.int64)
    grid[ledger.rows] = np.floor(np.clip(estimate[ledger.rows], 0, 1) * ONE)
    efforts = [Effort(), Effort(climb=True), Effort(climb=True, quota=1)]
    while True:
        cuts = np.zeros_like(grid)
        found = violations(ledger.geometry, Rationals(integers(grid), unit), ledger.finder, conflicts, efforts[-1])
        for groups, sums, limits in () if likely_valid else found:
            excess = sums - limits
            amounts = -(-excess.numerators * unit // excess.denominator)
            np.maximum.at(cuts, groups.rows[groups.starts[:-1]], amounts.astype(np.int64))
        grid = np.maximum(grid - cuts, 0)
        try:
            return ledger.offer_potentials(Rationals(integers(grid[ledger.data.twins]), unit))
        except Violation:
            if not cuts.any() and not likely_valid:  # a group that only looked violated hid a real one from the climb
                efforts.pop()
            likely_valid = False
