"""Cosine balls: the attacker may move x to any z with 1 - cos(x, z) <= c, where c < 1.

A group meets exactly if its unit vectors fit in an l2 ball of squared radius 1 - (1 - c)^2. Those vectors are
irrational. So a slightly smaller ball and a slightly larger one judge their floats, and what lies between is decided
from the rows themselves.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactrisk.data import Array, Dataset, ExactArray, Rationals, integers
from exactrisk.errors import InputError
from exactrisk.runtime import blocks, reserve
from exactrisk.threats.base import Costs, Geometry, Pruner, Witnesses, each
from exactrisk.threats.enclosing import row_reduced, smallest_ball
from exactrisk.threats.groups import Group, Groups, Pairs
from exactrisk.threats.metric import ULP, Metric
from exactrisk.threats.norms import L2
from exactrisk.threats.threat import Threat

SMALL = 1 << 20  # entries, up to which the unit vectors are kept in double precision


def unit_vectors(values: Array, dtype: type = float) -> Array:
    """The directions of the rows. In doubles each is within (width + 8) ULP of the truth."""
    reserve(values.size * np.dtype(dtype).itemsize, "the unit vectors", "Use fewer rows or features.")
    units: Array = np.empty(values.shape, dtype)
    block = max(1, (1 << 16) // values.shape[1])
    for start in range(0, len(values), block):
        rows = values[start : start + block].astype(object if values.dtype == object else float)
        sizes = np.abs(rows).max(axis=1, keepdims=True)
        if not sizes.all():
            raise InputError(f"row {start + sizes.argmin()} is a zero vector, which has no direction; leave it out")
        rows = (rows / sizes).astype(float, copy=False)
        units[start : start + block] = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return units


def _versus(dots: Array, cosine: Fraction, squares: Array) -> Array:
    """Numbers with the sign of dots - cosine * sqrt(squares)."""
    return dots * np.abs(dots) * cosine.denominator**2 - squares * cosine.numerator * abs(cosine.numerator)


def _sign(terms: Iterable[tuple[Fraction, int]]) -> int:
    """Of the sum of factor * sqrt(square). Roots with irrational ratios are independent over the rationals."""
    roots: dict[int, Fraction] = {}
    for factor, square in terms:
        base = next((base for base in roots if math.isqrt(base * square) ** 2 == base * square), square)
        roots[base] = roots.get(base, 0) + factor * Fraction(math.isqrt(base * square), base)
    factors = Rationals.of(roots.values()).numerators.tolist()
    error, bits = sum(map(abs, factors)), 64  # each root below is short by less than 1
    while error:
        total = sum(factor * math.isqrt(base << 2 * bits) for base, factor in zip(roots, factors, strict=True))
        if abs(total) > error:
            return 1 if total > 0 else -1
        bits *= 2
    return 0


def _inverse(gram: Array, chosen: Array) -> Array:
    """The inverse of the Gram matrix of the chosen rows, less any that depend on earlier ones; 0 elsewhere."""
    basis = [np.flatnonzero(line)[0] for line in row_reduced(gram * chosen) if any(line)]
    block, inverse = np.ix_(basis, basis), 0 * gram
    inverse[block] = row_reduced(np.hstack([gram[block], np.eye(len(basis), dtype=int)]))[:, len(basis) :]
    return inverse


class CosineGeometry(Geometry):
    def __init__(
        self, threat: Threat, data: Dataset, ball: Callable[[Fraction], Any], units: Metric | None = None
    ) -> None:
        """`ball` makes the l2 ball of a radius."""
        super().__init__(threat, data)
        values = data.points.values
        self.ball, self.cosine = ball, 1 - threat.strength
        self.chart_reach = L2.root(2 * threat.strength)
        self.units = units or Metric(
            "l2", ExactArray(unit_vectors(values, np.float32 if values.size > SMALL else float))
        )
        error = Fraction((data.dimension + 8) * ULP + float(np.finfo(self.units.frame.dtype).eps))
        radius = Fraction(math.isqrt(math.floor((1 - self.cosine**2) * 4**60)), 2**60)  # short by less than the error
        directions = replace(data, points=self.units.points)
        self.outer = ball(radius + 2 * error).on(directions, self.units)
        self.inner = ball(radius - error).on(directions, self.units) if radius > error else None

    def under(self, threat: Threat) -> Geometry:
        alike = threat.family == self.threat.family
        return CosineGeometry(threat, self.data, self.ball, self.units) if alike else threat.on(self.data)

    def pruner(self) -> Pruner:
        return self.outer.pruner()

    def _true_conflicts(self, pairs: Pairs) -> Array:
        """Of some pairs that the outer ball has measured. Two rows meet if their angle is at most twice the ball's."""
        meets = pairs.values <= (self.units.bracket(4 * self.inner.threat.strength)[0] if self.inner else -1)
        close = np.flatnonzero(~meets & (pairs.values < np.inf))
        for part in blocks(len(close), self.data.dimension):
            block = close[part]
            x, z = self.data.points.whole(pairs.first[block]), self.data.points.whole(pairs.second[block])
            meets[block] = _versus((x * z).sum(axis=1), 2 * self.cosine**2 - 1, L2.lengths(x) * L2.lengths(z)) >= 0
        return meets

    def pair_values(self, first: Array, second: Array) -> Array:
        pairs = Pairs(first, second, self.outer.pair_values(first, second))
        return np.where(self._true_conflicts(pairs), pairs.values, np.inf)

    def pair_batches(self, rows: Array, labels: Array) -> Iterator[Pairs]:
        return (pairs.take(self._true_conflicts(pairs)) for pairs in self.outer.pair_batches(rows, labels))

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        meets = self.inner.ceilings(groups, witnesses).finite if self.inner else groups.sizes == 1
        close = np.flatnonzero(~meets)[self.outer.ceilings(groups.take(~meets), witnesses).finite]
        meets[close] = [self._decide(group) is not None for group in each(groups.take(close))]
        return Costs.free(meets)

    def _decide(self, group: Group) -> Array | None:
        """Weights a of the members whose mix z = sum a_i x_i they all reach, or None if they cannot meet.

        The weights are a hair off where the only meeting point is irrational.
        """
        points = self.data.points.whole(np.array(group))
        gram, bits = points @ points.T, 64
        squares = gram.diagonal()
        while True:
            norms = integers([math.isqrt(square << 2 * bits) for square in squares])  # rounded down, times 2^bits
            scales = (max(norms) << bits) // norms  # make the rows about equally long
            scaled = gram * np.outer(scales, scales)
            shares = Rationals.of(smallest_ball(np.add.outer(scaled.diagonal(), scaled.diagonal()) - 2 * scaled)[1])
            weights = shares.numerators * scales
            length = weights @ gram @ weights
            if length and (_versus(gram @ weights, self.cosine, squares * length) >= 0).all():
                return weights
            # If all reached a unit vector w, then |z| >= z . w >= (1 - c) sum a_i |x_i|.
            if length << 2 * bits < (self.cosine * (weights @ norms)) ** 2:
                return None
            # At a tie, try the z with x_i . z = |x_i| for the members that have a share. It must be short enough,
            # and the others must do as well.
            inverse, first = _inverse(gram, weights > 0), squares[np.argmax(weights > 0)]
            terms = zip(-inverse.ravel(), np.outer(squares, squares).ravel(), strict=True)
            lines = gram @ inverse - np.eye(len(gram), dtype=int)
            if _sign([(self.cosine**-2, 1), *terms]) >= 0 and all(
                _sign(zip(line, squares, strict=True)) >= 0 for line in lines
            ):
                return Rationals.of(inverse @ [math.isqrt(first * square << 2 * bits) for square in squares]).numerators
            bits *= 2

    def moves(self, rows: Array, point: Rationals) -> Costs:
        x, z = self.data.points.whole(rows), point.numerators
        return Costs.free((_versus(x @ z, self.cosine, L2.lengths(x) * (z @ z)) >= 0) & any(z))

    # No check rests on the rest.

    def pair_table(self, rows: Array) -> Array:
        return self.outer.pair_table(rows)

    def pair_budgets(self, first: Array, second: Array) -> Array:
        squares = np.minimum(self.units.measure(first, second) / 4, 1)  # of the sine of half the angle
        return np.where(squares < 1, squares / (1 + np.sqrt(1 - squares)), np.inf)

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        """Any multiple would do. This one has the first member's largest entry, and few digits if it can."""
        rows = np.array(group)
        points, weights = self.data.points.whole(rows), self._decide(group)
        if weights is not None:
            mix, size = weights @ points, np.abs(points[0]).max() * self.data.points.step
            top = np.abs(mix).max()
            exact = (Rationals(mix, top) * size).reduced()
            rounded = [Rationals((2 * mix * 10**k + top) // (2 * top), 10**k) * size for k in (3, 6, 12)]
            for point in sorted([exact, *rounded], key=lambda point: point.denominator):
                if self.moves(rows, point).finite.all():
                    return point.reduced()
        raise self.threat.refusal("an exact meeting point", f"the rows {list(group)} meet at no rational point")

    def float_meetings(self, members: Array) -> Array:
        centres = self.outer.float_centres(members)[0]
        return self.landings(self.data.points.floats(members[:, 0]), centres)

    def landings(self, sources: Array, targets: Array) -> Array:
        """Each keeps its source's norm."""
        lengths = np.einsum("ij,ij->i", sources, unit_vectors(sources))
        return unit_vectors(targets) * lengths[:, None]

    def chart(self, points: ExactArray) -> Array:
        return unit_vectors(points.values)

    @cached_property
    def _squares(self) -> Array:
        parts = blocks(len(self.data), self.data.dimension)
        return np.concatenate([L2.lengths(self.data.points.whole(part)) for part in parts])

    def least_signs(self, rows: Array, slopes: Array, products: Array, offsets: Array) -> Array:
        """A point may shrink towards 0, where only the offset counts, and grow without end."""
        sine = 1 - self.cosine**2  # squared, of the ball's angle: the least cosine between a row and a safe slope
        limits = np.outer(self._squares[rows], L2.lengths(slopes)) * sine.numerator
        turned = np.sign(products * np.abs(products) * sine.denominator - limits).astype(int)
        offsets = np.sign(offsets).astype(int)
        return np.where((turned < 0) | (offsets < 0), -1, np.maximum(turned, offsets))

    def outlines(self, points: Array) -> Array:
        angles = np.arctan2(points[:, 1:], points[:, :1]) + np.linspace(-1, 1, 24) * math.acos(self.cosine)
        arcs = 3 * np.abs(points).max() * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        return np.concatenate([0 * arcs[:, :1], arcs], axis=1)
