"""From approximate potentials to ones that the checker accepts."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Rationals, integers
from exactrisk.ledger import Ledger
from exactrisk.proof.check import Violation, violations
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import Effort, Search
from exactrisk.solvers.randomized.rough import rough_costs
from exactrisk.threats import Conflicts, Groups


def offer_estimate(ledger: Ledger, estimate: Array, conflicts: Conflicts | None = None) -> Fraction:
    """Clip float potentials to [0, 1], lower them until no group is violated, offer them, and return their bound.

    Each root of the search gives up the excess of its worst group, so one search mostly mends every group.
    Only the entries of `ledger.rows` are read; twins follow them. `conflicts` may cover just the rows with a potential.
    """
    conflicts, grid = ledger.conflicts() if conflicts is None else conflicts, _on_grid(ledger, estimate)
    efforts = [Effort(), Effort(climb=True), Effort(climb=True, quota=1)]
    while True:
        found = violations(ledger.geometry, Rationals(integers(grid), int(ONE)), ledger.finder, conflicts, efforts[-1])
        lowered = _lowered(grid, ((groups, limits - 1) for groups, _, limits in found))
        try:
            return _offer(ledger, lowered)
        except Violation:
            if (lowered == grid).all():  # a group that only looked violated has hidden a real one from the climb
                efforts.pop()
            grid = lowered


def offer_roughly(ledger: Ledger, estimate: Array, conflicts: Conflicts, likely_valid: bool) -> Fraction:
    """Likewise, in two searches. It believes the search's float filter, so it needs hardly any exact geometry."""
    grid = _on_grid(ledger, estimate)
    if not likely_valid:
        named = Search(ledger.geometry, conflicts, grid.astype(float)).batches(Effort(climb=True, quota=1))
        grid = _lowered(grid, ((groups, rough_costs(ledger.geometry, groups).values) for groups in named))
    for _ in range(2):
        try:
            return _offer(ledger, grid)
        except Violation as violation:
            costs = ledger.geometry.floors(violation.groups.sorted(), ledger.finder)
            grid = _lowered(grid, [(violation.groups, costs.values)])
    return offer_estimate(ledger, grid / ONE, conflicts)


def _on_grid(ledger: Ledger, estimate: Array) -> Array:
    grid = np.zeros(len(ledger.data), np.int64)
    grid[ledger.rows] = np.floor(np.clip(estimate[ledger.rows], 0, 1) * ONE)
    return grid


def _offer(ledger: Ledger, grid: Array) -> Fraction:
    return ledger.offer_potentials(Rationals(integers(grid[ledger.data.twins]), int(ONE)))


def _lowered(grid: Array, batches: Iterable[tuple[Groups, Rationals]]) -> Array:
    """Each row's potential, less the largest excess among the groups that it is the root of."""
    cuts = np.zeros_like(grid)
    for groups, costs in batches:
        excess = groups.sums(grid) - int(ONE) - costs.numerators * int(ONE) // costs.denominator
        np.maximum.at(cuts, groups.rows[groups.starts[:-1]], excess.astype(np.int64))
    return np.maximum(grid - cuts, 0)
