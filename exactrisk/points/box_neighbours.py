"""The rows of a table whose boxes hold new points."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Literal

import numpy as np

from exactrisk.data import Array, ExactArray
from exactrisk.points.neighbours import Links, Neighbours, nearest_rows
from exactrisk.runtime import blocks
from exactrisk.threats import Box, Geometry
from exactrisk.threats.abilities import free_moves
from exactrisk.threats.norms import L2

ROUNDING = Fraction(1, 2**20)  # a box that is missed by this share of a column's largest entry is narrowly missed
SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
SHOWN = 32  # categories of a column that the nearest row tells apart


class BoxNeighbours(Neighbours):
    """Slightly wider boxes, in floats, name the candidates. Each column's exact order then decides."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.intervals, self.text = np.array(free_moves(geometry)), self.data.is_text
        reaches = np.minimum(np.abs(self.intervals), 10**307).astype(float)
        longest = reaches.max(axis=(0, 1), where=reaches < 1e307, initial=0)
        # In these units single precision is enough for the candidates. The codes of text stay whole.
        self.units = np.where(self.text, 1, np.maximum(-self.low, self.high) + longest + 2.0**-1000)
        self.ranked = [np.unique(column, return_inverse=True) for column in self.points.values.T]
        self.ranks = np.stack([ranks.astype(np.int32) for _, ranks in self.ranked], axis=1)

    def _floats(self, queries: ExactArray) -> Array:
        """The numbers and codes of the rows, and then of the queries."""
        sides = [np.where(self.text, side.values, side.floats()) for side in (self.points, queries)]
        with np.errstate(over="ignore"):
            return np.clip(np.vstack(sides).astype(float) / self.units, -1e30, 1e30)

    def links(self, queries: ExactArray, missing: Array | None = None) -> Iterator[Links]:
        data, count, floats = self.data, len(self.data), self._floats(queries)
        sides = np.repeat([0, 1], [count, len(queries.values)])
        gaps = None if missing is None else np.vstack([np.asarray(data.missing), missing])
        rough = ExactArray(floats.astype(np.float32))
        joint = replace(data, points=rough, missing=gaps, labels=sides, classes=np.arange(2), columns=None)
        classes: dict[tuple[Fraction, ...], list[int]] = {}  # those with the same moves go together
        for k in range(len(data.classes)):
            classes.setdefault(tuple(self.intervals[:, k].ravel()), []).append(k)
        for alike in classes.values():
            intervals = self.intervals[:, alike[0]]
            least, most = self._rank_limits(queries, intervals)
            ends = intervals / list(map(Fraction, self.units))
            wider = Box((ends + np.outer([-1, 1], ~self.text) * ROUNDING).T, attacked=[0]).on(joint)
            lows, highs = np.clip(ends, -(10**30), 10**30).astype(float)
            members = np.flatnonzero(np.append(np.isin(data.labels, alike), sides[count:]))
            for pairs in wider.pair_batches(members, sides):
                for block in blocks(len(pairs.first), data.dimension):
                    rows, places = np.sort([pairs.first[block], pairs.second[block]], axis=0)
                    ranks, asked = self.ranks[rows], places - count
                    inside = ((least[asked] <= ranks) & (ranks < most[asked])).all(axis=1)
                    moves, misses = floats[places[~inside]] - floats[rows[~inside]], np.zeros(len(rows))
                    misses[~inside] = np.maximum(lows - moves, moves - highs).max(axis=1, initial=0)
                    yield Links(asked, rows, misses, inside)

    def _rank_limits(self, queries: ExactArray, intervals: Array) -> Array:
        """For each cell of the queries, the range of ranks of the column's values that can move to it."""
        limits = np.zeros((2, *queries.values.shape), np.int32)
        limits[1] = len(self.data)
        for j in np.flatnonzero(~self.text):
            distinct, repeat = np.unique(queries.values[:, j], return_inverse=True)
            own, asked = replace(self.points, values=self.ranked[j][0]), replace(queries, values=distinct)
            common = math.lcm(*(x.denominator for x in (own.step, asked.step, *intervals[:, j]) if abs(x) < math.inf))
            values, targets = (part.whole() * int(part.step * common) for part in (own, asked))
            for limit, end, side in zip(limits, intervals[::-1, j], SIDES, strict=True):
                if abs(end) < math.inf:
                    limit[:, j] = np.searchsorted(values, targets - int(end * common), side)[repeat]
        return limits

    def nearest(self, queries: ExactArray, missing: Array | None = None) -> Array:
        """With each number in standard deviations of its column. Another category, or a gap, counts about as one."""
        count, floats = len(self.data), self._floats(queries)
        numbers, marks = floats[:, ~self.text], []
        centre, spread = numbers[:count].mean(axis=0), numbers[:count].std(axis=0)
        scaled = np.clip((numbers - centre) / np.where(spread > 0, spread, np.inf), -1e9, 1e9)
        if missing is not None:
            gaps = np.vstack([np.asarray(self.data.missing), missing])
            scaled[gaps[:, ~self.text]] = 0
            marks = [gaps[:, gaps[:count].any(axis=0)]]
            for codes in floats[:, self.text].T % SHOWN:
                marks.append(codes[:, None] == np.unique(codes[:count]))
        return nearest_rows(L2, *np.split(np.hstack([scaled, *marks]), [count]))
