"""The rows of the data that lie near new points, found without an array of all pairs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data import Array, ExactArray
from exactrisk.data.exact_array import largest
from exactrisk.points.gaps import exact_prices, on_one_grid, prices, within
from exactrisk.runtime import blocks, reserve, tick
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
    lengths: Array  # floats that put narrowly missed balls first; from `MetricNeighbours`, the distances
    inside: Array  # exactly whether the row may move to the point
    costs: Array | float = 0.0


class Neighbours:
    """For any geometry. It asks for the exact cost of every move."""

    norm = L2  # by which a row is the nearest

    def __init__(self, geometry: Any) -> None:
        self.geometry, self.data = geometry, geometry.data
        self.points = self.placed(self.data.points)
        self.low, self.high = self.points.corners().floats()

    def placed(self, points: ExactArray) -> ExactArray:
        """In the coordinates in which near means near."""
        return points

    def links(self, queries: ExactArray, missing: Array | None = None) -> Iterator[Links]:
        """Every pair whose move costs less than 1, and those that miss a ball narrowly."""
        for query in range(len(queries.values)):
            tick()
            costs = prices(self.geometry.moves(np.arange(len(self.data)), queries.take(query).rationals()))
            rows = np.flatnonzero(costs < np.inf)
            yield Links(np.full(len(rows), query), rows, costs[rows], np.full(len(rows), True), costs[rows])

    def _modest(self, points: ExactArray) -> Array:
        """Placed points as floats, shifted and scaled so that the rows span about 1."""
        with np.errstate(over="ignore"):
            exponent = math.frexp(largest(self.high - self.low))[1]
            return np.clip(np.ldexp(points.floats() - self.low, -exponent), -1e9, 1e9)

    @cached_property
    def frame(self) -> Array:
        reserve(16 * self.points.values.size, "the nearest rows", "Use fewer rows or features.")
        return self._modest(self.points)

    def nearest(self, queries: ExactArray, missing: Array | None = None) -> Array:
        """For each query the nearest row, as floats see it."""
        return nearest_rows(self.norm, self.frame, self._modest(self.placed(queries)))


class MetricNeighbours(Neighbours):
    """Float distances decide all but the near ties. `radius` is the ball's, or the length of a move that costs 1."""

    def __init__(self, geometry: Geometry, norm: Norm, radius: float) -> None:
        super().__init__(geometry)
        self.norm, self.radius = norm, radius
        # No row is longer than `size`. The error covers the rounding of both points and of their distance.
        size = max(largest(self.low), largest(self.high)) * float(norm.floats(np.ones(self.data.dimension)))
        self.error = 8 * (self.data.dimension + 8) * ULP * (size + radius) + 2.0**-1000
        self.reach = radius * (1 + HAIR) + min(size * 2.0**-20, radius) + 4 * self.error

    def links(self, queries: ExactArray, missing: Array | None = None) -> Iterator[Links]:
        (count, width), norm, threat = self.points.values.shape, self.norm, self.geometry.threat
        placed = self.placed(queries)
        for block in blocks(len(queries.values), width, max(1 << 23, count * width // 2)):
            near = block.start + np.flatnonzero(self._is_near(placed.take(block)) | threat.categorical)
            if not len(near):
                continue
            metric, everyone = Metric(norm.name, self._joined(placed.take(near))), np.arange(count + len(near))
            sides = (everyone >= count).astype(int)
            for first, second, values in metric.pairs_within(everyone, sides, Fraction(self.reach) ** norm.exponent):
                rows, asked = np.minimum(first, second), near[np.maximum(first, second) - count]
                lengths = values ** (1 / norm.exponent) * norm.root(metric.unit)
                inside = lengths < (self.radius - self.error if threat.hard else np.inf)
                close = np.flatnonzero(~inside & (lengths <= self.radius + self.error))
                for part in blocks(len(close), width):
                    ties = close[part]
                    inside[ties] = self._reaches(rows[ties], queries.take(asked[ties]))
                costs = 0.0 if threat.hard else (lengths / self.radius) ** float(threat.power)
                yield Links(asked, rows, lengths, inside, costs)

    def _is_near(self, queries: ExactArray) -> Array:
        """Points far from the rows' bounding box have no links, and would coarsen the floats of the others."""
        floats = queries.floats()
        return ((floats >= self.low - self.reach) & (floats <= self.high + self.reach)).all(axis=1)

    def _joined(self, queries: ExactArray) -> ExactArray:
        """The rows and then the queries: exactly, unless that would turn floats into long integers."""
        points = self.points
        reserve(24 * (points.values.size + queries.values.size), "the classifier", "Use fewer rows.")
        if points.unit == queries.unit and points.values.dtype == queries.values.dtype:
            return ExactArray(np.concatenate([points.values, queries.values]), points.unit)
        if "f" in (points.values.dtype.kind, queries.values.dtype.kind):
            return ExactArray(np.concatenate([points.floats(), queries.floats()]))
        first, second, step = on_one_grid(points, queries)
        return ExactArray(np.concatenate([first, second]), step)

    def _reaches(self, rows: Array, queries: ExactArray) -> Array:
        """Exactly whether each row may move to its query."""
        return within(self.norm, self.points.take(rows), queries, self.geometry.threat.strength)


class ChartNeighbours(MetricNeighbours):
    """In its chart, such a geometry is an l2 ball."""

    def placed(self, points: ExactArray) -> ExactArray:
        return ExactArray(self.geometry.chart(points))

    def _is_near(self, queries: ExactArray) -> Array:
        return np.full(len(queries.values), True)  # a chart is bounded

    def _reaches(self, rows: Array, queries: ExactArray) -> Array:
        return np.isfinite(exact_prices(self.geometry, rows, queries))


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
