"""The W-infinity distance between two weighted samples (Pydi and Jog, equation 1)."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import field
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.data import Array, ExactArray, Rationals, as_array, as_dataset, integers, read
from exactrisk.errors import InputError
from exactrisk.runtime import interruptible, reserve
from exactrisk.solvers.graph.crowns import adjacency
from exactrisk.solvers.graph.flow import maximum_flow
from exactrisk.teach.risks.spaces import Space, distance_table, locate
from exactrisk.text import Record, Result
from exactrisk.threats import Ball, Weights
from exactrisk.threats.metric import Metric

Coupling = dict[tuple[int, int], Fraction]


class Bottleneck(Result, eq=True):
    """`squared` and `distance` are exact. An irrational `distance` is None; `float()` always works.

    `coupling` maps (row of the first sample, row of the second) to a mass. Where the space allows no
    coupling at all it is empty, and the distance is infinite.
    """

    distance: Fraction | float | None
    squared: Fraction | float
    coupling: Coupling = field(repr=False)

    def entries(self) -> Record:
        coupling = [{"rows": rows, "mass": mass} for rows, mass in self.coupling.items()]
        return super().entries() | {"coupling": coupling}

    def __float__(self) -> float:
        return math.sqrt(self.squared) if self.distance is None else float(self.distance)


def w_infinity(
    first: ArrayLike,
    second: ArrayLike,
    metric: str = "l2",
    *,
    first_weights: Weights = None,
    second_weights: Weights = None,
    space: Space = None,
    locations: Iterable[Any] | None = None,
) -> Bottleneck:
    """The least, over couplings of the two samples, of the longest move. Each sample has total mass 1.

    A row is a point under `metric`, or a location of `space`: a table of distances or a NetworkX graph.
    """
    ball = Ball(0, metric)
    if ball.norm is None and not ball.categorical:
        raise InputError(f"the W-infinity distance cannot serve the metric {ball.metric}; use l2, linf, l1 or hamming")
    if space is not None:
        table = distance_table(space, locations)
        first, second = locate(first, table), locate(second, table)
    first, second = as_array(first, "the first sample"), as_array(second, "the second sample")
    categorical = ball.categorical
    a, b = (
        as_dataset(sample, np.zeros(sample.shape[:1], int), weights=weights, categorical=categorical)
        for sample, weights in ((first, first_weights), (second, second_weights))
    )
    if a.dimension != b.dimension:
        raise InputError(f"the samples have {a.dimension} and {b.dimension} features; they need the same")
    flows = _Flows(a.weights, b.weights)
    if space is not None:
        rows, columns = flows.pairs()
        kept = table.allowed[first[rows], second[columns]]
        rows, columns = rows[kept], columns[kept]
        lengths = table.prices[first[rows], second[columns]]
        found = interruptible(lambda: flows.least(rows, columns, lengths))
        if found is None:
            return Bottleneck(math.inf, math.inf, {})
        return Bottleneck(found[0] * table.step, (found[0] * table.step) ** 2, found[1])
    if categorical:
        both = np.concatenate([sample.reshape(len(sample), -1).astype(object) for sample in (first, second)])
        points = as_dataset(both, np.zeros(len(both), int), categorical=True).points
    else:
        points = _stack(a.points, b.points)
    search = flows.by_quantiles if a.dimension == 1 and not categorical else flows.by_distances
    longest, coupling = interruptible(lambda: search(Metric(ball.metric, points)))
    ball = ball.with_strength(longest)
    return Bottleneck(ball.eps, ball.eps_squared, coupling)


def _stack(a: ExactArray, b: ExactArray) -> ExactArray:
    """Both samples in one array. Each keeps its own reading."""
    if a.unit == b.unit and a.values.dtype == b.values.dtype:
        return ExactArray(np.concatenate([a.values, b.values]), a.unit)
    both = Rationals.join([a.rationals(), b.rationals()])
    return read(both.numerators.reshape(-1, a.values.shape[1]), "X").scaled(Fraction(1, both.denominator))


class _Flows:
    """Couplings of two lists of masses. A `Metric` holds the first sample, then the second."""

    def __init__(self, first: Rationals, second: Rationals) -> None:
        self.total = math.lcm(first.denominator, second.denominator)
        self.supply, self.demand, self.offset = first.over(self.total), second.over(self.total), len(first)

    def pairs(self) -> tuple[Array, Array]:
        rows, columns = (np.flatnonzero(side).astype(np.int32) for side in (self.supply, self.demand))
        reserve(80 * len(rows) * len(columns), "the distances between the samples", "Use fewer rows.")
        return np.repeat(rows, len(columns)), np.tile(columns, len(rows))

    def _coupling(self, rows: Array, columns: Array, amounts: Array) -> Coupling:
        pairs = zip(rows.tolist(), columns.tolist(), strict=True)
        return dict(sorted(zip(pairs, Rationals(amounts, self.total), strict=True)))

    def least(self, rows: Array, columns: Array, lengths: Array) -> tuple[Any, Coupling] | None:
        """The least length up to which the pairs carry all the mass, and a coupling on them."""
        supply = np.concatenate([self.supply, 0 * self.demand])
        demand = np.concatenate([0 * self.supply, self.demand])
        steps = np.unique(lengths)
        best: list[Array] = []

        def carries(limit: Any) -> bool:
            short = lengths <= limit
            graph = adjacency(rows[short], columns[short] + self.offset, len(supply))
            flow = maximum_flow(graph, supply, demand)
            if enough := sum(flow.amounts) == self.total:
                best[:] = flow.left, flow.right - self.offset, flow.amounts
            return enough

        # Sparse graphs are cheap, so the search climbs from the short end before it halves.
        low, high = 0, len(steps) // 256
        while high < len(steps) and not carries(steps[high]):
            low, high = high + 1, min(4 * high + 1, len(steps))
        index = bisect_left(steps, True, low, high, key=carries)
        return (steps[index], self._coupling(*best)) if best else None

    def by_distances(self, metric: Metric) -> tuple[Fraction, Coupling]:
        rows, columns = self.pairs()
        measured = metric.measure(rows, columns + self.offset)
        rough, coupling = self.least(rows, columns, measured)  # type: ignore[misc]
        # Floats have placed the answer within their error. Only the pairs in that band need exact lengths.
        band = 4 * (metric.relative * rough + metric.absolute)
        if not band:
            return Fraction(rough) * metric.unit, coupling
        kept = measured <= rough + band
        rows, columns, close = rows[kept], columns[kept], measured[kept] >= rough - band
        steps, ranks = np.unique(
            (exact := metric.exact(rows[close], columns[close] + self.offset)).numerators, return_inverse=True
        )
        lengths = np.zeros(len(rows), np.int64)
        lengths[close] = ranks
        rank, coupling = self.least(rows, columns, lengths)  # type: ignore[misc]
        return Fraction(steps[rank], exact.denominator), coupling

    def by_quantiles(self, metric: Metric) -> tuple[Fraction, Coupling]:
        """On the line, the coupling that keeps the order is optimal."""
        values = metric.points.values[:, 0]
        first, second = np.argsort(values[: self.offset]), np.argsort(values[self.offset :])
        sent, received = np.cumsum(self.supply[first]), np.cumsum(self.demand[second])
        cuts = integers(sorted({0, *sent, *received}))
        rows = first[np.searchsorted(sent, cuts[:-1], side="right")]
        columns = second[np.searchsorted(received, cuts[:-1], side="right")]
        lengths = metric.exact(rows, columns + self.offset)
        return Fraction(max(lengths.numerators), lengths.denominator), self._coupling(rows, columns, np.diff(cuts))
