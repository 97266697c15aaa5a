"""The rows of the data that lie near new points, found without an array of all pairs."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data import Array, ExactArray, float_below
from exactrisk.data.exact_array import largest
from exactrisk.points.codec import capped_floats
from exactrisk.points.gaps import blocks, on_one_grid, within
from exactrisk.points.rounding import radius
from exactrisk.runtime import reserve, tick
from exactrisk.threats import Geometry
from exactrisk.threats.metric import ULP, Metric
from exactrisk.threats.norms import L2, Norm

HAIR = 2.0**-8  # a ball that is missed by this share of its radius counts as narrowly missed
FEW_COLUMNS = 12  # up to here a k-d tree beats measuring every pair
FEW_PAIRS = 1 << 22


class Links(NamedTuple):
    """Pairs of a new point and a row."""

    queries: Array
    rows: Array
    lengths: Array  # floats that put near rows first, and among missed balls the narrowly missed
    inside: Array  # exactly whether the row may move to the point
    costs: Array | float = 0.0


class Neighbours:
    """For any geometry. It asks for the exact cost of every move."""

    norm = L2  # by which a row is the nearest

    def __init__(self, geometry: Any) -> None:
        self.geometry, self.data, self.points = geometry, geometry.data, geometry.data.points

    def links(self, queries: ExactArray, missing: Array | None = None) -> Iterator[Links]:
        """Every pair whose move costs less than 1, and those that miss a ball narrowly."""
        rows, floats = np.arange(len(self.data)), self.points.floats()
        for query in range(len(queries.values)):
            tick()
            costs, allowed = self.geometry.moves(rows, queries.take(query).rationals())
            lengths = np.hypot.reduce(floats[allowed] - queries.floats(query), axis=1, initial=0)
            asked, prices = np.full(len(lengths), query), capped_floats(costs.take(allowed))
            yield Links(asked, rows[allowed], lengths, allowed[allowed], prices)

    def placed(self, points: ExactArray) -> Array:
        """Floats of modest size, in which near means near."""
        return points.floats() / (largest(self.points.corners().floats()) or 1)

    @cached_property
    def frame(self) -> Array:
        reserve(16 * self.points.values.size, "the nearest rows", "Use fewer rows or features.")
        return self.placed(self.points)

    def nearest(self, queries: ExactArray, missing: Array | None = None) -> Array:
        """For each query the nearest row, as floats see it."""
        return nearest_rows(self.norm, self.frame, self.placed(queries))


class ChartNeighbours(Neighbours):
    """The chart decides all but the near ties."""

    def placed(self, points: ExactArray) -> Array:
        return self.geometry.chart(points)

    def links(self, queries: ExactArray, missing: Array | None = None) -> Iterator[Links]:
        (count, width), reach = self.frame.shape, self.geometry.chart_reach
        joint, error = (
            Metric("l2", ExactArray(np.concatenate([self.frame, self.placed(queries)]))),
            4 * (width + 8) * ULP,
        )
        for asked, rows, squares in _across(joint, count, Fraction(reach * (1 + HAIR) + 2.0**-20) ** 2):
            lengths = np.sqrt(squares)
            inside = lengths < reach - error
            close = np.flatnonzero(~inside & (lengths <= reach + error))
            close = close[np.argsort(asked[close], kind="stable")]
            for ties in np.split(close, np.flatnonzero(np.diff(asked[close], prepend=-1)))[1:]:
                tick()
                inside[ties] = self.geometry.moves(rows[ties], queries.take(asked[ties[0]]).rationals()).finite
            yield Links(asked, rows, lengths, inside)


def _across(joint: Metric, count: int, limit: Fraction) -> Iterator[tuple[Array, Array, Array]]:
    """Of a metric on `count` rows and then some queries: the queries, rows and measures of the pairs within a limit."""
    everyone = np.arange(len(joint.frame))
    for first, second, values in joint.pairs_within(everyone, (everyone >= count).astype(int), limit):
        yield np.maximum(first, second) - count, np.minimum(first, second), values


class MetricNeighbours(Neighbours):
    """`radius` is the ball's, or the length of a move that costs 1."""

    def __init__(self, geometry: Geometry, norm: Norm) -> None:
        super().__init__(geometry)
        self.norm, self.hard, self.numeric = norm, geometry.hard, not geometry.threat.categorical
        self.exponent, self.radius = norm.exponent, radius(geometry)
        self.limit = geometry.pair_limit / 2**self.exponent
        self.low, self.high = self.points.corners().floats()
        # The length of a move that is this long in every coordinate bounds what rounding does to a point.
        size = max(largest(self.low), largest(self.high)) * float(norm.floats(np.ones(len(self.low))))
        self.error = 4 * ULP * (size + self.radius * len(self.low)) + 2.0**-1000
        self.reach = self.radius * (1 + HAIR) + min(size * 2.0**-20, self.radius) + 64 * self.error
        if not self.numeric:
            self.reach = self.radius

    def links(self, queries: ExactArray, missing: Array | None = None) -> Iterator[Links]:
        count, width = self.points.values.shape
        outer = max(Fraction(self.reach) ** self.exponent, self.limit)
        for block in blocks(len(queries.values), width, max(1 << 23, count * width // 2)):
            near = np.arange(block.start, block.stop)
            if self.numeric:
                floats = queries.floats(block)
                near = near[((floats >= self.low - self.reach) & (floats <= self.high + self.reach)).all(axis=1)]
                del floats
            if not len(near):
                continue
            metric, error = self._joint(queries.take(near))
            sure, possible = self._brackets(metric, error)
            scale = self.norm.root(metric.unit) if self.numeric else 1.0
            for places, rows, values in _across(metric, count, outer):
                asked = near[places]
                inside = values <= (sure if self.hard else np.inf)
                close = np.flatnonzero(~inside & (values <= possible))
                for part in blocks(len(close), width):
                    ties = close[part]
                    ends = self.points.take(rows[ties]), queries.take(asked[ties])
                    inside[ties] = within(self.norm, *ends, self.limit)
                lengths = values ** (1 / self.exponent) * scale
                costs = 0.0 if self.hard else (lengths / self.radius) ** float(self.geometry.threat.power)
                yield Links(asked, rows, lengths, inside, costs)

    def _joint(self, queries: ExactArray) -> tuple[Metric, float]:
        """One metric on the rows and then the queries, and how far rounding has moved them."""
        points = self.points
        reserve(24 * (points.values.size + queries.values.size), "the classifier", "Use fewer rows.")
        if points.unit == queries.unit and points.values.dtype == queries.values.dtype:
            joint, error = ExactArray(np.concatenate([points.values, queries.values]), points.unit), 0.0
        elif "f" in (points.values.dtype.kind, queries.values.dtype.kind):
            joint, error = ExactArray(np.concatenate([points.floats(), queries.floats()])), self.error
        else:
            first, second, step = on_one_grid(points, queries)
            joint, error = ExactArray(np.concatenate([first, second]), step), 0.0
        return Metric(self.norm.name, joint), error

    def _brackets(self, metric: Metric, error: float) -> tuple[float, float]:
        if not error:
            return metric.bracket(self.limit)
        inner = Fraction(max(self.radius - 2 * error, 0)) ** self.exponent
        outer = max(Fraction(self.radius + 2 * error) ** self.exponent, self.limit)
        return metric.bracket(inner)[0] if inner else -1.0, metric.bracket(outer)[1]

    def placed(self, points: ExactArray) -> Array:
        if not self.numeric:
            return points.values
        span = largest(self.high - self.low) or 1.0
        scale = float_below(Fraction(2) ** -int(np.frexp(span)[1]))
        with np.errstate(over="ignore"):
            return np.clip((points.floats() - self.low) * scale, -1e9, 1e9)


def nearest_rows(norm: Norm, frame: Array, queries: Array) -> Array:
    """For each query, the nearest row of the frame."""
    count, width = frame.shape
    if norm.order and width <= FEW_COLUMNS and count * len(queries) > FEW_PAIRS:
        from scipy.spatial import KDTree

        return KDTree(frame).query(queries, p=norm.order)[1]
    nearest = np.empty(len(queries), dtype=np.int64)
    halves = np.einsum("ij,ij->i", frame, frame) / 2
    for block in blocks(len(nearest), count, 4 * FEW_PAIRS):
        if norm == L2:
            scores = queries[block] @ frame.T
            nearest[block] = np.subtract(halves, scores, out=scores).argmin(axis=1)
        else:
            from scipy.spatial.distance import cdist

            kind = {"metric": "minkowski", "p": norm.order} if norm.order else {"metric": "hamming"}
            nearest[block] = cdist(queries[block], frame, **kind).argmin(axis=1)
    return nearest
