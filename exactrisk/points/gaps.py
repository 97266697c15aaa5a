"""Exact distances between two arrays of points, each with a reading of its own."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, ExactArray, Rationals, float_below
from exactrisk.data.exact_array import largest
from exactrisk.runtime import blocks
from exactrisk.threats import Costs, Geometry
from exactrisk.threats.metric import ULP
from exactrisk.threats.norms import LINF, Norm


def on_one_grid(a: ExactArray, b: ExactArray) -> tuple[Array, Array, Fraction]:
    """Both as multiples of one step: in machine integers where any length fits them, else in Python's."""
    step = Fraction(math.gcd(a.step.numerator, b.step.numerator), math.lcm(a.step.denominator, b.step.denominator))
    parts = [(side, int(side.step / step)) for side in (a, b)]
    if all(side.values.dtype.kind in "iu" for side in (a, b)):
        size = sum(max(largest(side.values), 1) * factor for side, factor in parts)
        if size * size * a.values.shape[-1] < 1 << 62:
            kind = np.min_scalar_type(-int(size) - 1)
            first, second = (side.values.astype(kind) * factor for side, factor in parts)
            return first, second, step
    first, second = (side.whole() * factor for side, factor in parts)
    return first, second, step


def _within_exactly(norm: Norm, a: ExactArray, b: ExactArray, limit: Fraction) -> Array:
    first, second, step = on_one_grid(a, b)
    gaps = np.subtract(first, second, dtype=np.promote_types(first.dtype, np.int64))
    return norm.lengths(gaps) <= limit // step**norm.exponent


def within(norm: Norm, a: ExactArray, b: ExactArray, limit: Fraction) -> Array:
    """Exactly which rows of `a` are within `limit` of the same row of `b`."""
    if norm != LINF or "f" not in (a.values.dtype.kind, b.values.dtype.kind):
        return _within_exactly(norm, a, b, limit)
    # Ties abound under linf, but each hangs on a few coordinates, and the same ones recur.
    x, z = a.floats(), b.floats()
    doubt = 4 * ULP * (np.abs(x) + np.abs(z)) + 2.0**-1000
    rows, columns = np.nonzero(np.abs(x - z) + doubt >= float_below(limit))
    left, right = (np.unique(side.values[rows, columns], return_inverse=True)[1] for side in (a, b))
    _, first, repeat = np.unique(left * len(right) + right, return_index=True, return_inverse=True)
    cells = (rows[first, None], columns[first, None])
    inside = np.ones(len(x), dtype=bool)
    inside[rows[~_within_exactly(norm, a.take(cells), b.take(cells), limit)[repeat]]] = False
    return inside


def prices(costs: Costs) -> Array:
    """As floats, which are infinite only where a move is impossible."""
    capped = np.minimum(costs.values.numerators, 10**300 * costs.values.denominator)
    return np.where(costs.finite, Rationals(capped, costs.values.denominator).floats(), np.inf)


def exact_prices(geometry: Geometry, rows: Array, points: ExactArray) -> Array:
    """The `prices` of moving each row to its own point. This is slow, and serves any geometry."""
    paid = (geometry.moves(rows[one], points.take(one).rationals()) for one in blocks(len(rows), 1, 1))
    return np.array(list(map(prices, paid))).ravel()
