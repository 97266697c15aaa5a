"""The rows of a table whose boxes hold new points."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Dataset, ExactArray
from exactrisk.points.gaps import blocks
from exactrisk.points.neighbours import Links, Neighbours, nearest_rows
from exactrisk.points.rounding import in_float_range
from exactrisk.threats import Box, Geometry
from exactrisk.threats.abilities import free_moves
from exactrisk.threats.box import ANY, FIXED, coordinates
from exactrisk.threats.norms import L2

ROUNDING = 2.0**-20  # a box that is missed by this share of a column's largest entry counts as narrowly missed
SHOWN = 32  # categories of a column that the nearest row tells apart


class BoxNeighbours(Neighbours):
    """Slightly wider boxes, in floats, name the candidates. Each column's exact order then decides."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        data = geometry.data
        self.intervals = np.array(free_moves(geometry))
        self.text = data.is_text
        self.ends = np.clip(self.intervals, -(10**307), 10**307).astype(float)
        longest = np.where(np.abs(self.ends) < 1e307, np.abs(self.ends), 0).max(axis=(0, 1))
        self.single = in_float_range(data, np.float32) and longest.max() < 1e30  # precision enough for the candidates
        self.sizes = np.abs(data.points.corners().floats()).max(axis=0) + 2.0**-1000
        self.slack = ROUNDING * (self.sizes + longest) + (2.0**-140 if self.single else 0)
        self.ranked = [np.unique(column, return_inverse=True) for column in data.points.values.T]
        self.ranks = np.stack([ranks.astype(np.int32) for _, ranks in self.ranked], axis=1)

    def _table(self, points: ExactArray, missing: Array | None) -> Dataset:
        gaps = np.zeros(points.values.shape, dtype=bool) if missing is None else missing
        return replace(
            self.data, points=points, missing=gaps, categories=self.data.categories or (None,) * len(self.text)
        )

    def _floats(self, points: ExactArray, missing: Array | None) -> list[Array]:
        """The numbers and codes, and the flags of the gaps."""
        return np.hsplit(coordinates(self._table(points, missing), np.arange(len(points.values))), 2)

    def links(self, queries: ExactArray, missing: Array | None = None) -> Iterator[Links]:
        data, count = self.data, len(self.data)
        sides = self._floats(data.points, data.missing), self._floats(queries, missing)
        floats, gaps = (np.concatenate(parts) for parts in zip(*sides, strict=True))
        labels = np.repeat([0, 1], [count, len(queries.values)])
        rough = np.clip(floats, -1e36, 1e36).astype(np.float32) if self.single else floats
        joint = replace(self._table(ExactArray(rough), gaps > 0), labels=labels, classes=np.arange(2), columns=None)
        classes: dict[tuple[Fraction, ...], list[int]] = {}  # those with the same moves go together
        for k in range(len(data.classes)):
            classes.setdefault(tuple(self.intervals[:, k].ravel()), []).append(k)
        for alike in classes.values():
            down, up = self.intervals[:, alike[0]]
            wider = [
                (ANY if high > 0 else FIXED) if text else (low - Fraction(slack), high + Fraction(slack))
                for low, high, slack, text in zip(down, up, self.slack, self.text, strict=True)
            ]
            lows, highs = self.ends[:, alike[0]]
            least, most = self._rank_limits(queries, down, up)
            members = np.flatnonzero(np.append(np.isin(data.labels, alike), labels[count:]))
            for pairs in Box(wider, attacked=[0]).on(joint).pair_batches(members, labels):
                for block in blocks(len(pairs.first), data.dimension):
                    rows, ends = np.sort([pairs.first[block], pairs.second[block]], axis=0)
                    ranks, asked = self.ranks[rows], ends - count
                    inside = ((least[asked] <= ranks) & (ranks < most[asked])).all(axis=1)
                    moves = floats[ends[~inside]] - floats[rows[~inside]]
                    lengths = pairs.values[block].copy()
                    misses = np.maximum(np.maximum(lows - moves, moves - highs), 0) / self.slack
                    lengths[~inside] = misses.max(axis=1, initial=0)
                    yield Links(asked, rows, lengths, inside)

    def _rank_limits(self, queries: ExactArray, down: Array, up: Array) -> tuple[Array, Array]:
        """For each cell of the queries, the range of ranks of the column's values that can move to it."""
        points, shape = self.data.points, queries.values.shape
        least, most = np.zeros(shape, np.int32), np.full(shape, len(self.data), np.int32)
        for j in np.flatnonzero(~self.text):
            distinct, repeat = np.unique(queries.values[:, j], return_inverse=True)
            own, asked = replace(points, values=self.ranked[j][0]), replace(queries, values=distinct)
            ends = [end for end in (down[j], up[j]) if abs(end) < math.inf]
            common = math.lcm(*(x.denominator for x in (own.step, asked.step, *ends)))
            values, targets = (side.whole() * int(side.step * common) for side in (own, asked))
            if up[j] < math.inf:
                least[:, j] = np.searchsorted(values, targets - int(up[j] * common))[repeat]
            if down[j] > -math.inf:
                most[:, j] = np.searchsorted(values, targets - int(down[j] * common), side="right")[repeat]
        return least, most

    def nearest(self, queries: ExactArray, missing: Array | None = None) -> Array:
        """With each number in standard deviations of its column. Another category, or a gap, counts about as one."""
        sides = self._floats(self.data.points, self.data.missing), self._floats(queries, missing)
        numbers = sides[0][0][:, ~self.text]
        centre, sizes = numbers.mean(axis=0), self.sizes[~self.text]
        spread = (numbers / sizes).std(axis=0) * sizes
        codes = [
            (j, np.arange(min(len(names), SHOWN))) for j, names in enumerate(self.data.categories or ()) if self.text[j]
        ]

        def placed(floats: Array, gaps: Array) -> Array:
            scaled = np.clip((floats[:, ~self.text] - centre) / np.where(spread > 0, spread, np.inf), -1e9, 1e9)
            marks = [floats[:, j, None] % SHOWN == known for j, known in codes]
            return np.hstack([np.where(gaps[:, ~self.text], 0, scaled), gaps[:, sides[0][1].any(axis=0)], *marks])

        return nearest_rows(L2, *(placed(*side) for side in sides))
