"""Costs as the search's float filter sees them: quick, and never too high.

Potentials that suit these costs pass the checker without any exact geometry, which some threats make slow.
"""

from __future__ import annotations

import numpy as np

from exactrisk.data import Rationals
from exactrisk.proof.search import linked
from exactrisk.threats import Costs, Geometry, Groups
from exactrisk.threats.enclosing import each_floor, floors_of


def rough_costs(geometry: Geometry, groups: Groups) -> Costs:
    pruner, values = geometry.pruner(), geometry.pair_values(*groups.pairs()[1:])
    costs = floors_of(groups, values, pruner, linked(each_floor, tuple(pruner.loops.items())))[0]
    finite = costs < groups.sizes
    return Costs(Rationals.below(np.where(finite, costs, 0)), finite)
