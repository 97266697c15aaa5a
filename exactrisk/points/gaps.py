"""Exact distances between two arrays of points, each with a reading of its own."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, ExactArray, Rationals, float_below, integers
from exactrisk.data.exact_array import largest
from exactrisk.runtime import tick
from exactrisk.threats.metric import ULP, at_most
from exactrisk.threats.norms import LINF, Norm

CELLS = 1 << 18  # numbers in a block, which then stays in the cache


def blocks(count: int, width: int, cells: int = CELLS) -> Iterator[slice]:
    """Slices of `count` rows, each of about `cells` numbers."""
    size = max(1, cells // max(width, 1))
    for start in range(0, count, size):
        tick()
        yield slice(start, min(start + size, count))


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


def distances(norm: Norm, a: ExactArray, b: ExactArray) -> Rationals:
    """From each row of `a` to the same row of `b`; squared under l2."""
    first, second, step = on_one_grid(a, b)
    gaps = np.subtract(first, second, dtype=np.promote_types(first.dtype, np.int64))
    return Rationals(integers(norm.lengths(gaps))) * step**norm.exponent


def within(norm: Norm, a: ExactArray, b: ExactArray, limit: Fraction) -> Array:
    """Exactly which rows of `a` are within `limit` of the same row of `b`."""
    if norm != LINF or "f" not in (a.values.dtype.kind, b.values.dtype.kind):
        return at_most(distances(norm, a, b), limit)
    # Ties abound under linf, but each hangs on a few coordinates, and the same ones recur.
    x, z = a.floats(), b.floats()
    doubt = 4 * ULP * (np.abs(x) + np.abs(z)) + 2.0**-1000
    rows, columns = np.nonzero(np.abs(x - z) + doubt >= float_below(limit))
    first, repeat = distinct_pairs(a.values[rows, columns], b.values[rows, columns])
    cells = (rows[first, None], columns[first, None])
    inside = np.ones(len(x), dtype=bool)
    inside[rows[~at_most(distances(norm, a.take(cells), b.take(cells)), limit)[repeat]]] = False
    return inside


def distinct_pairs(first: Array, second: Array) -> tuple[Array, Array]:
    """Where each distinct pair of values first occurs, and which of those each pair is."""
    left, right = (np.unique(side, return_inverse=True)[1] for side in (first, second))
    return np.unique(left * len(right) + right, return_index=True, return_inverse=True)[1:]
