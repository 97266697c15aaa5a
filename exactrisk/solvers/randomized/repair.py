"""From approximate potentials to ones that the checker accepts."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from exactrisk.data.rationals import Array, Rationals, integers
from exactrisk.proof.check import Violation, violations
from exactrisk.proof.search import ONE, Effort
from exactrisk.results.ledger import Ledger
from exactrisk.threats.base import Conflicts
from exactrisk.threats.groups import Groups


def offer_estimate(
    ledger: Ledger, estimate: Array, conflicts: Conflicts | None = None, likely_valid: bool = False
) -> Fraction:
    """Clip float potentials to [0, 1], lower them until no group is violated, offer them, and return their bound.

    Each root of the search gives up the excess of its worst group, so one search mostly mends every group.
    Only the entries of `ledger.rows` are read; twins follow them. `conflicts` may cover just the rows with a potential.
    Potentials that are `likely_valid` go to the checker at once.
    """
    unit, conflicts = int(ONE), ledger.conflicts() if conflicts is None else conflicts
    grid = np.zeros(len(ledger.data), np.int64)
    grid[ledger.rows] = np.floor(np.clip(estimate[ledger.rows], 0, 1) * ONE)
    efforts = [Effort(), Effort(climb=True), Effort(climb=True, quota=1)]
    cuts = np.zeros_like(grid)
    while True:
        if not likely_valid:
            potentials = Rationals(integers(grid), unit)
            found = violations(ledger.geometry, potentials, ledger.finder, conflicts, efforts[-1])
            cuts = _cuts(ledger, grid, (groups for groups, *_ in found))
        grid = np.maximum(grid - cuts, 0)
        try:
            return ledger.offer_potentials(Rationals(integers(grid[ledger.data.twins]), unit))
        except Violation as violation:
            if likely_valid and not cuts.any():  # the checker's search has just named the few that are violated
                cuts = _cuts(ledger, grid, [violation.groups])
                continue
            if not cuts.any():  # a group that only looked violated has hidden a real one from the climb
                efforts.pop()
            likely_valid = False


def _cuts(ledger: Ledger, grid: Array, batches: Iterable[Groups]) -> Array:
    """For each row, the largest excess among the groups that it is the root of, rounded up to the grid."""
    cuts = np.zeros_like(grid)
    for groups in batches:
        costs = ledger.geometry.floors(groups.sorted(), ledger.finder).values
        excess = groups.sums(grid) - int(ONE) - costs.numerators * int(ONE) // costs.denominator
        np.maximum.at(cuts, groups.rows[groups.starts[:-1]], excess.astype(np.int64))
    return cuts
