"""Costs as the search's float filter sees them: quick, and never too high.

Potentials that suit these costs pass the checker without any exact geometry, which some threats make slow.
"""

from __future__ import annotations

import math

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.proof.search import linked
from exactrisk.threats import Costs, Geometry, Groups
from exactrisk.threats.base import no_floor as floor


def _floors(
    starts: Array, rows: Array, values: Array, frame: Array, constants: Array, pair: Array, memo: Array, costs: Array
) -> None:
    """`values` are those of each group's pairs, ordered by the later member."""
    cursor = 0
    for group in range(len(costs)):
        members = rows[starts[group] : starts[group + 1]]
        for later in range(len(members)):
            for earlier in range(later):
                pair[later, earlier] = pair[earlier, later] = values[cursor]
                costs[group] = math.inf if values[cursor] == math.inf else costs[group]
                cursor += 1
            if costs[group] < math.inf:
                costs[group] = floor(frame, constants, members, later + 1, pair, memo)


def rough_costs(geometry: Geometry, groups: Groups) -> Costs:
    pruner, depth, costs = geometry.pruner(), int(groups.sizes.max(initial=1)), np.zeros(len(groups))
    values, scratch = (
        geometry.pair_values(*groups.pairs()[1:]),
        (np.zeros((depth, depth)), np.zeros((depth, pruner.memo_width))),
    )
    kernel = linked(_floors, tuple(pruner.loops.items()))
    kernel(groups.starts, groups.rows, values, pruner.frame, pruner.constants, *scratch, costs, steps=40 * len(values))
    finite = costs < groups.sizes
    return Costs(Rationals.below(np.where(finite, costs, 0)), finite)
