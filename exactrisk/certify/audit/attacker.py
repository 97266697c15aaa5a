"""What the attacker of a linear model may do."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.certify.audit.bounds import Bounds
from exactrisk.certify.audit.linear import TAME, LinearModel, is_tame
from exactrisk.data import Array, float_above, float_below
from exactrisk.threats import Geometry
from exactrisk.threats.abilities import free_moves
from exactrisk.threats.powers import power

EXACT_WORK = 10**8  # products of short integers. Past this, costs that are not just 0 stay enclosed by floats.
BOUNDED_WORK = 30  # times that of a move with unlimited room


class Attacker:
    """The threat as a linear model meets it: room for each feature, and a limit on a move's length or its price.

    Lengths are raised to the norm's exponent. `limit` is the longest free move, or None if moves have a price.
    """

    def __init__(self, model: LinearModel, geometry: Geometry, bounds: Bounds | None) -> None:
        self.model, self.points, self.bounded = model, geometry.data.points, bounds is not None
        self.threat: Any = geometry.threat
        self.bounds, self.intervals = bounds or Bounds.none(geometry.data.dimension), free_moves(geometry)
        # Where each feature moves on its own, every move that has room counts as of length 0.
        self.norm = None if self.intervals else self.threat.norm
        self.limit: Fraction | None = Fraction(1) if self.intervals else self.threat.strength
        if not self.threat.hard and self.limit:
            self.limit = None
        ends = np.concatenate([*self.bounds, *map(np.ravel, self.intervals or ())])
        finite = [end for end in set(ends) if not isinstance(end, float)]
        self.tame = model.is_tame and is_tame(self.points) and max(map(abs, finite), default=0) < TAME
        # In multiples of 1 / scale every coordinate is whole, and so is every score over the model's step.
        numbers = [self.points.step, *finite, Fraction(1, model.offsets.denominator) / model.step]
        self.scale = math.lcm(*(Fraction(number).denominator for number in numbers))
        words = 1 + int(np.abs(model.slopes).max()).bit_length() // 256
        work = self.points.values.size * words**2 * (BOUNDED_WORK if self.bounded else 1)
        self.settles = self.limit is not None or work <= EXACT_WORK or not self.tame

    def price(self, length: Any, passes: bool) -> tuple[Any, Any]:
        """Bounds on the cost of a move of this length, or of one that `passes` it by ever so little."""
        if length == math.inf:
            return math.inf, math.inf
        if self.limit is not None:
            return (0, 0) if length < self.limit or (length == self.limit and not passes) else (math.inf, math.inf)
        return power(Fraction(length), self.threat.power / self.threat.norm.exponent, self.threat.tau)

    def steps(self, label: int) -> Bounds:
        """How far each feature of this class's rows may move, down and up."""
        if self.intervals is None:
            return Bounds.none(len(self.bounds.low))
        return Bounds(self.intervals.down[label], self.intervals.up[label])

    def surely_affords(self, lengths: Array) -> Array:
        return lengths < float_below(self.limit or 0)

    @property
    def reach(self) -> float:
        """No longer move matters."""
        return math.inf if self.limit is None else float_above(self.limit)
