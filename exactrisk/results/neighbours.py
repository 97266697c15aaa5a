"""The rows of the data that lie near new points, found without an array of all pairs."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactrisk.data.exact import largest
from exactrisk.data.numbers import ExactArray
from exactrisk.data.rationals import Array, float_below
from exactrisk.results.gaps import blocks, on_one_grid, within
from exactrisk.results.points import capped_floats, radius
from exactrisk.runtime.memory import reserve
from exactrisk.runtime.watch import tick
from exactrisk.threats.base import Geometry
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
    """For any geometry. It asks for the exact cost of every move, apart from those that a chart decides."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry, self.data, self.points = geometry, geometry.data, geometry.data.points

    @cached_property
    def _chart(self) -> tuple[Array, float] | None:
        return self.geometry.chart(self.points)

    def links(self, queries: ExactArray, missing: Array | None = None) -> Iterator[Links]:
        """Every pair whose move costs less than 1, and those that miss a ball narrowly."""
        if self._chart:
            yield from self._charted_links(queries, *self._chart)
            return
        rows, floats = np.arange(len(self.data)), self.points.floats()
        for query in range(len(queries.values)):
            tick()
            costs, allowed = self.geometry.moves(rows, queries.take(query).rationals())
            lengths = np.hypot.reduce(floats[allowed] - queries.floats(query), axis=1, initial=0)
            asked, prices = np.full(len(lengths), query), capped_floats(costs.take(allowed))
            yield Links(asked, rows[allowed], lengths, allowed[allowed], prices)

    def _charted_links(self, queries: ExactArray, chart: Array, reach: float) -> Iterator[Links]:
        count, error = len(chart), 4 * (chart.shape[1] + 8) * ULP
        joint = Metric("l2", ExactArray(np.concatenate([chart, self._placed(queries)])))
        sides, outer = np.arange(len(joint.frame)) >= count, Fraction(reach * (1 + HAIR) + 2.0**-20) ** 2
        for pairs in joint.pairs_within(np.arange(len(sides)), sides.astype(int), outer):
            rows, ends = np.sort([pairs.first, pairs.second], axis=0)
            asked, lengths = ends - count, np.sqrt(pairs.values)
            inside = lengths < reach - error
            close = np.flatnonzero(~inside & (lengths <= reach + error))
            close = close[np.argsort(asked[close], kind="stable")]
            for ties in np.split(close, np.flatnonzero(np.diff(asked[close], prepend=-1)))[1:]:
                tick()
                inside[ties] = self.geometry.moves(rows[ties], queries.take(asked[ties[0]]).rationals()).finite
            yield Links(asked, rows, lengths, inside)

    def _placed(self, points: ExactArray) -> Array:
        chart = self.geometry.chart(points)
        return chart[0] if chart else points.floats()

    def nearest(self, queries: ExactArray, missing: Array | None = None) -> Array:
        """For each query the nearest row, as floats see it."""
        frame = self._chart[0] if self._chart else self.points.floats()
        size = largest(frame) or 1
        return nearest_rows(L2, frame / size, self._placed(queries) / size)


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
            sides = np.repeat([0, 1], [count, len(near)])
            scale = self.norm.root(metric.unit) if self.numeric else 1.0
            for pairs in metric.pairs_within(np.arange(len(sides)), sides, outer):
                rows = np.minimum(pairs.first, pairs.second)
                asked = near[np.maximum(pairs.first, pairs.second) - count]
                inside = pairs.values <= (sure if self.hard else np.inf)
                close = np.flatnonzero(~inside & (pairs.values <= possible))
                for part in blocks(len(close), width):
                    ties = close[part]
                    ends = self.points.take(rows[ties]), queries.take(asked[ties])
                    inside[ties] = within(self.norm, *ends, self.limit)
                lengths = pairs.values ** (1 / self.exponent) * scale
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

    def _centred(self, points: ExactArray) -> Array:
        """Floats of modest size, whatever the data's offset and scale."""
        if not self.numeric:
            return points.values
        span = largest(self.high - self.low) or 1.0
        scale = float_below(Fraction(2) ** -int(np.frexp(span)[1]))
        with np.errstate(over="ignore"):
            return np.clip((points.floats() - self.low) * scale, -1e9, 1e9)

    @cached_property
    def _frame(self) -> Array:
        reserve(16 * self.points.values.size, "the nearest rows", "Use fewer rows or features.")
        return self._centred(self.points)

    def nearest(self, queries: ExactArray, missing: Array | None = None) -> Array:
        return nearest_rows(self.norm, self._frame, self._centred(queries))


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
