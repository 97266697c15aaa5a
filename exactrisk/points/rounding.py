"""Machine numbers for attack points: which type is fine enough, and how to round so that the threat allows it."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from exactrisk.data import Array, Dataset, ExactArray
from exactrisk.points.gaps import exact_prices, within
from exactrisk.runtime import blocks, tick
from exactrisk.threats import Geometry, Groups
from exactrisk.threats.abilities import Boxed, Charted, free_moves
from exactrisk.threats.metric import ULP
from exactrisk.threats.norms import L2, LINF, Norm

Test = Callable[[Array | slice, Array], Array]  # of some lines' points
RESOLUTION = 2.0**-12  # the share of the budget by which rounding to a type may move a point


def float_type(data: Dataset) -> np.dtype[Any]:
    """Single precision if X had it, and otherwise double."""
    return np.dtype(np.float32 if data.dtype == np.float32 else float)


def as_given(points: ExactArray, dtype: np.dtype[Any]) -> Array:
    """Some of the data's numbers in a machine type: the nearest to what they mean."""
    if points.unit == 1 and points.values.dtype != object:
        return points.values.astype(dtype)
    return points.floats().astype(dtype, copy=False)


def fit(geometry: Geometry, rows: Array, targets: Array, dtype: np.dtype[Any]) -> Array:
    """For each row, a point of this type that it may move to: its target, or one drawn back towards the row.

    A target that rounding has put out of reach is drawn back by a few units in the last place.
    """
    threat = geometry.threat
    if not geometry.hard:
        return nearest_of_type(targets, dtype)
    if threat.norm is not None:
        return _fit_ball(threat.norm, threat.strength, geometry.data.points.take(rows), targets, dtype)
    return (_fit_intervals if isinstance(geometry, Boxed) else _fit_by_trial)(geometry, rows, targets, dtype)


def nearest_of_type(targets: Array, dtype: np.dtype[Any]) -> Array:
    if dtype.kind == "f":
        return targets.astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.clip(np.rint(targets), low, high).astype(dtype)


def _ulp(dtype: np.dtype[Any]) -> float:
    """Of a float type, or else of the doubles in which whole numbers are handled here."""
    return float(np.finfo(dtype if dtype.kind == "f" else float).eps)


def _draw_back(own: Array, targets: Array, is_clear: Test, is_allowed: Test) -> Array:
    """The nearest points in the type of `own`. One that is not allowed backs off, in doubling steps, until it is clear.

    `is_clear` is quick, and says yes only of points that are allowed.
    """
    points = nearest_of_type(targets, own.dtype)
    left = np.flatnonzero(~is_clear(slice(None), points))
    left, share = left[~is_allowed(left, points[left])], 0.0
    while len(left) and share < 1:
        tick()
        moves = (1 - share) * (targets[left] - own[left])
        points[left] = nearest_of_type(own[left] + (moves if own.dtype.kind == "f" else np.trunc(moves)), own.dtype)
        left, share = left[~is_clear(left, points[left])], 2 * share or _ulp(own.dtype)
    points[left] = own[left]
    return points


def _fit_intervals(geometry: Geometry, rows: Array, targets: Array, dtype: np.dtype[Any]) -> Array:
    """A cell that rises or falls lies in a ball of its own, whose radius is its interval's end on that side."""
    data, ends = geometry.data, np.abs(np.array(free_moves(geometry)))
    sources = data.points.take(rows)
    radii, kinds = np.unique(ends, return_inverse=True)
    rising = (targets > sources.floats()).astype(int)
    kinds = kinds.reshape(ends.shape)[rising, data.labels[rows, None], np.arange(data.dimension)]
    points = np.where(radii[kinds] == 0, as_given(sources, dtype), nearest_of_type(targets, dtype))
    for kind, radius in enumerate(radii):
        if 0 < radius < math.inf:
            cells = tuple(index[:, None] for index in np.nonzero(kinds == kind))
            points[cells] = _fit_ball(LINF, radius, sources.take(cells), targets[cells], dtype)
    return points


def _fit_by_trial(geometry: Geometry, rows: Array, targets: Array, dtype: np.dtype[Any]) -> Array:
    """With nothing but `moves`, and a chart if there is one."""
    sources = geometry.data.points.take(rows)

    def is_allowed(lines: Array | slice, points: Array) -> Array:
        return np.isfinite(exact_prices(geometry, rows[lines], _exactly(points)))

    def is_clear(lines: Array | slice, points: Array) -> Array:
        if not isinstance(geometry, Charted):
            return is_allowed(lines, points)
        lengths = L2.floats(geometry.chart(_exactly(points)) - geometry.chart(sources.take(lines)))
        return lengths <= geometry.chart_reach - 4 * ((points.shape[1] + 8) * ULP + _ulp(dtype))

    return _draw_back(as_given(sources, dtype), targets, is_clear, is_allowed)


def _exactly(points: Array) -> ExactArray:
    return ExactArray(points.astype(np.uint8) if points.dtype.kind == "b" else points)


def _fit_ball(norm: Norm, limit: Fraction, sources: ExactArray, targets: Array, dtype: np.dtype[Any]) -> Array:
    """A float point must pass in exact arithmetic, against the data and against its floats, and in floats too."""
    width, ulp = targets.shape[1], _ulp(dtype)
    if norm == LINF and width > 1:  # each coordinate is a ball of its own
        cells = replace(sources, values=sources.values.reshape(-1, 1))
        return _fit_ball(norm, limit, cells, targets.reshape(-1, 1), dtype).reshape(-1, width)
    own = as_given(sources, dtype)
    bound, shift = math.frexp(norm.root(limit))  # units of 2^shift change no rounding, and keep squares in range

    def moves(lines: Array | slice, points: Array, precision: DTypeLike) -> Array:
        return np.ldexp(np.subtract(points, own[lines], dtype=precision), -shift)

    def is_clear(lines: Array | slice, points: Array) -> Array:
        """Inside by more than any rounding could undo."""
        margin = (width + 2) * ULP + (1 + math.log2(width)) * ulp
        size = norm.floats(np.ldexp(own[lines], -shift, dtype=float))
        return norm.floats(moves(lines, points, float)) * (1 + margin) + ulp * size < bound

    def is_allowed(lines: Array | slice, points: Array) -> Array:
        allowed = within(norm, sources.take(lines), _exactly(points), limit)
        if dtype.kind == "f":
            allowed &= within(norm, ExactArray(own[lines]), ExactArray(points), limit)
            for gaps in (moves(lines, points, dtype), moves(lines, points, float)):
                allowed &= (norm.floats(gaps) <= bound) & (norm.lengths(gaps) <= bound**norm.exponent)
        return allowed

    with np.errstate(over="ignore"):
        return _draw_back(own, targets, is_clear, is_allowed)


def radius(geometry: Geometry) -> float:
    """With a `metric`: the length of the longest free move, or of one that costs 1. It is never quite 0."""
    assert geometry.metric is not None
    norm = geometry.metric.norm
    return min(norm.root(geometry.pair_limit / 2**norm.exponent), 1e300) or math.ulp(0)


def in_float_range(data: Dataset, dtype: Any = float) -> bool:
    """Whether the largest entry leaves a float type ample room on both sides."""
    size, room = np.abs(data.points.corners().fractions()).max(), Fraction(float(np.finfo(dtype).max)) / 2**40
    return not size or 1 / room < size < room


def resolves(geometry: Geometry, groups: Groups, dtype: np.dtype[Any]) -> bool:
    """Whether a float type is fine enough for the rows, and for the moves of these groups."""
    data, info = geometry.data, np.finfo(dtype)
    if not in_float_range(data, dtype):
        return False
    size = np.abs(data.points.corners().fractions()).max()
    if data.dtype.kind != "f" and size * Fraction(float(info.eps)) > 1:  # whole numbers that it may not hold
        large = replace(data.points, values=np.unique(data.points.values)).fractions()
        if any(x.denominator == 1 and x not in (Fraction(float(x)), Fraction(str(dtype.type(x)))) for x in large):
            return False
    heads, sizes = groups.rows[groups.starts[groups.owners]], np.zeros(data.dimension)
    for block in blocks(len(heads), data.dimension):
        ends = np.array([groups.rows[block], heads[block]])
        moving = ends[:, (data.points.values[ends[0]] != data.points.values[ends[1]]).any(axis=1)]
        sizes = np.maximum(sizes, np.abs(data.points.floats(moving.ravel())).max(axis=0, initial=0))
    errors = (sizes * float(info.eps) + np.sign(sizes) * float(info.smallest_subnormal)) / RESOLUTION
    if geometry.threat.norm is not None:
        with np.errstate(over="ignore"):
            return bool(geometry.threat.norm.floats(errors / radius(geometry)) <= 1)
    if (intervals := free_moves(geometry)) is not None:
        widths = np.maximum(-intervals.down, intervals.up).max(axis=0)
        return bool(((widths == 0) | (errors <= widths)).all())
    return True
