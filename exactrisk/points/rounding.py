"""Machine numbers for attack points: which type is fine enough, and how to round so that the threat allows it."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data import Array, Dataset, ExactArray
from exactrisk.points.gaps import blocks, distinct_pairs, within
from exactrisk.runtime import tick
from exactrisk.threats import Geometry, Groups
from exactrisk.threats.abilities import Charted, free_moves
from exactrisk.threats.metric import ULP
from exactrisk.threats.norms import L2, LINF, Norm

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
    data, threat = geometry.data, geometry.threat
    sources = data.points.take(rows)
    if not geometry.hard:
        return nearest_of_type(targets, dtype)
    if threat.norm is not None:
        return _InBall(threat.norm, threat.strength, dtype).fit(sources, targets)
    if free_moves(geometry) is not None:
        return _fit_intervals(geometry, rows, targets, dtype)
    return _fit_by_trial(geometry, rows, targets, dtype)


def nearest_of_type(targets: Array, dtype: np.dtype[Any]) -> Array:
    if dtype.kind == "f":
        return targets.astype(dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.clip(np.rint(targets), low, high).astype(dtype)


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
            points[cells] = _InBall(LINF, radius, dtype).fit(sources.take(cells), targets[cells])
    return points


def _fit_by_trial(geometry: Geometry, rows: Array, targets: Array, dtype: np.dtype[Any]) -> Array:
    """With nothing but `moves`, and a chart if there is one."""
    sources = geometry.data.points.take(rows)
    own, points = as_given(sources, dtype), nearest_of_type(targets, dtype)
    ulp = share = float(np.finfo(dtype if dtype.kind == "f" else float).eps)
    left = np.arange(len(rows))
    while len(left) and share < 1:
        tick()
        if isinstance(geometry, Charted):
            lengths = L2.floats(geometry.chart(_exactly(points[left])) - geometry.chart(sources.take(left)))
            left = left[lengths > geometry.chart_reach - 4 * ((own.shape[1] + 8) * ULP + ulp)]
        # With a chart, only a target may be closer to the boundary than floats can tell.
        if share == ulp or not isinstance(geometry, Charted):
            left = left[[not geometry.moves(rows[[k]], _exactly(points[k]).rationals()).finite[0] for k in left]]
        points[left] = nearest_of_type(targets[left] - share * (targets[left] - own[left]), dtype)
        share *= 2
    points[left] = own[left]
    return points


def _exactly(points: Array) -> ExactArray:
    return ExactArray(points.astype(np.uint8) if points.dtype.kind == "b" else points)


class _InBall:
    """A float point must pass in exact arithmetic, against the data and against its floats, and in floats too."""

    def __init__(self, norm: Norm, limit: Fraction, dtype: np.dtype[Any]) -> None:
        self.norm, self.limit, self.dtype = norm, limit, dtype
        self.radius = norm.root(limit)
        # Lengths are taken in this unit, which changes no rounding and keeps squares from overflowing.
        self.shift = -min(max(math.frexp(self.radius)[1], -1000), 1000)
        self.ulp = float(np.finfo(dtype if dtype.kind == "f" else float).eps)

    def fit(self, sources: ExactArray, targets: Array) -> Array:
        own = as_given(sources, self.dtype)
        if self.dtype.kind != "f":
            return self._fit_whole(sources, own, targets)
        points = targets.astype(self.dtype)
        with np.errstate(over="ignore"):
            if self.norm != LINF:
                rows = np.flatnonzero(~self._clear(own, points))
                points[rows] = self._settle(sources.take(rows), own[rows], points[rows])
                return points
            # Each coordinate is a ball of its own, and the same few ties recur.
            rows, columns = np.nonzero(~self._clear(own[..., None], points[..., None]))
            first, repeat = distinct_pairs(sources.values[rows, columns], points[rows, columns])
            cells = (rows[first, None], columns[first, None])
            points[rows, columns] = self._settle(sources.take(cells), own[cells], points[cells])[repeat, 0]
        return points

    def _fit_whole(self, sources: ExactArray, own: Array, targets: Array) -> Array:
        """The nearest whole point, or else the one that rounds every coordinate towards the source."""
        steps = targets - own
        attempts = [targets, own + np.trunc(steps), own + np.trunc(steps * 0.99)]
        points, left = own.copy(), np.arange(len(own))
        for attempt in attempts:
            tried = nearest_of_type(attempt[left], self.dtype)
            fits = within(self.norm, sources.take(left), _exactly(tried), self.limit)
            points[left[fits]], left = tried[fits], left[~fits]
        return points

    def _clear(self, own: Array, points: Array) -> Array:
        """Inside by more than any rounding could undo."""
        width, scaled = own.shape[-1], np.ldexp(own, self.shift, dtype=float)
        length = self.norm.floats(np.ldexp(np.subtract(points, own, dtype=float), self.shift))
        margin = (width + 2) * ULP + (1 + math.log2(width)) * self.ulp
        return length * (1 + margin) + self.ulp * self.norm.floats(scaled) < math.ldexp(self.radius, self.shift)

    def _passes(self, sources: ExactArray, own: Array, points: Array) -> Array:
        passes, bound = np.ones(len(own), dtype=bool), math.ldexp(self.radius, self.shift)
        for kind in {self.dtype, np.dtype(float)}:
            gaps = np.ldexp(np.subtract(points, own, dtype=kind), self.shift)
            passes &= (self.norm.floats(gaps) <= bound) & (self.norm.lengths(gaps) <= bound**self.norm.exponent)
        for reference in (sources, ExactArray(own)):
            rows = np.flatnonzero(passes)
            passes[rows] = within(self.norm, reference.take(rows), ExactArray(points[rows]), self.limit)
        return passes

    def _settle(self, sources: ExactArray, own: Array, targets: Array) -> Array:
        points, left = targets.copy(), np.flatnonzero(~self._passes(sources, own, targets))
        share = self.ulp
        while len(left) and share < 1:
            points[left] = targets[left] - share * np.subtract(targets[left], own[left], dtype=float)
            left, share = left[~self._clear(own[left], points[left])], 2 * share
        points[left] = own[left]
        return points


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
