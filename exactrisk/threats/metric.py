"""Distances between rows: in floats with a known error, and in integers when that is not enough.

Under l2, "distance" means the squared distance throughout, so that it is always rational.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np

from exactrisk.data import Array, ExactArray, Rationals, float_above, float_below, integers
from exactrisk.data.rationals import freeze
from exactrisk.errors import CertificateError, InputError
from exactrisk.runtime import Kernel, blocks, in_threads, reserve
from exactrisk.threats.groups import Group, Pairs
from exactrisk.threats.norms import HAMMING, LINF, NORMS
from exactrisk.threats.prefilter import Tile, candidate_tiles

ULP = 2.0**-52
STRIDE = 128  # columns between looks at a running maximum; sums take 8 times as many, and bytes' fit 32 bits


def _add_square(total: float, gap: float) -> float:
    return total + gap * gap


def _add_size(total: float, gap: float) -> float:
    return total + abs(gap)


def _add_mismatch(total: float, gap: float) -> float:
    return total + (gap != 0)


def _keep_largest(total: float, gap: float) -> float:
    return max(total, abs(gap))


fold = _add_square  # each kernel below puts its own metric's step here


def _measure(frame: Array, first: Array, second: Array, cutoff: float, adds: bool, work: Array) -> Array:
    """Each pair's distance, or some value past the cutoff. `work` only carries the type to compute in."""
    kind = work.dtype.type
    width, stride = frame.shape[1], 8 * STRIDE if adds else STRIDE
    distances = np.empty(len(first))
    for pair in range(len(first)):
        x, y = np.uint64(first[pair]), np.uint64(second[pair])  # unsigned indices let the loop vectorize
        distance = 0.0
        for start in range(0, width, stride):
            part = kind(0)
            for j in range(np.uint64(start), np.uint64(min(start + stride, width))):
                part = kind(fold(part, kind(kind(frame[x, j]) - kind(frame[y, j]))))
            distance = distance + part if adds else max(distance, part)
            if distance > cutoff:
                break
        distances[pair] = distance
    return distances


_KERNELS = {
    name: Kernel(_measure, reorder=True, inline=True, fold=step)
    for name, step in zip(NORMS, (_add_square, _keep_largest, _add_size, _add_mismatch), strict=True)
}


def float_frame(points: ExactArray) -> tuple[Array, Fraction, float]:
    """Machine numbers whose differences, times a unit, are the data's; and the error of each entry."""
    values = points.values
    if values.dtype == np.uint8:
        return values, points.unit, 0.0
    reserve(16 * values.size, "a working copy of the features", "Use fewer rows or features.")
    if values.dtype.kind == "f":
        exponent = math.frexp(max(float(values.max()), -float(values.min())))[1]
        if abs(exponent) < 60:
            return values.astype(np.promote_types(values.dtype, np.float32), copy=False), points.unit, 0.0
        return np.ldexp(values.astype(float), -exponent), points.unit * Fraction(2) ** exponent, 2.0**-1000
    lows = values.min(axis=0)
    span = max(integers(values.max(axis=0)) - integers(lows))
    if span < 1 << 53:
        shifted = values - lows if values.itemsize == 8 else values.astype(np.int64) - lows
        return shifted.astype(np.uint8 if span < 256 else float), points.unit, 0.0
    scale = 1 << span.bit_length()
    return ((integers(values) - integers(lows)) / scale).astype(float), points.unit * scale, ULP


class Metric:
    """One metric on one array of points.

    A measured distance m of a true distance D satisfies |m - D / unit| <= relative * m + absolute.
    """

    def __init__(self, name: str, points: ExactArray) -> None:
        if points.unit <= 0:
            raise InputError("the scale of the features must be positive")
        self.name, self.points = name, points
        self.norm, self.exponent = NORMS[name], NORMS[name].exponent
        frame, unit, entry_error = float_frame(points)
        width = frame.shape[1]
        if self.norm == LINF and width > STRIDE:  # the liveliest columns first, so that most pairs stop early
            frame = frame.take(np.argsort(-frame[:256].std(axis=0), kind="stable"), axis=1)
        self.frame = freeze(np.ascontiguousarray(frame))
        self.unit = unit**self.exponent
        self.span = float(self.frame.max()) - float(self.frame.min())
        self._whole = points.values.dtype.kind != "f" and not entry_error and width * self.span**2 < 2**53
        self.relative = 0.0 if self._whole else (width + 8) * ULP
        # Rounded entries lie in [-1, 1], so each term moves by under 16 entry errors. Squares can underflow.
        self.absolute = 0.0 if self._whole else width * (16 * entry_error + 2.0**-1000)

    def measure(self, first: Array, second: Array, cutoff: float = math.inf) -> Array:
        """Float distances in the frame's unit. One past the cutoff may be understated, but stays past it."""
        work = np.empty(0, np.int32 if self.frame.dtype == np.uint8 else float)
        first, second = first.astype(np.int32, copy=False), second.astype(np.int32, copy=False)
        arguments = (self.frame, first, second, min(cutoff, 1e300), self.norm != LINF, work)
        return _KERNELS[self.name](*arguments, steps=len(first) * (self.frame.shape[1] + 4) * 2)

    def bracket(self, limit: Fraction) -> tuple[float, float]:
        """A measure up to the first proves distance <= limit; one past the second refutes it."""
        return _bracket(limit / self.unit, self.relative, self.absolute)

    def exact(self, first: Array, second: Array) -> Rationals:
        """The true distances."""
        if self._whole:
            return Rationals(integers(self.measure(first, second).astype(np.int64))) * self.unit
        parts = [integers([])]
        for here in blocks(len(first), self.frame.shape[1]):
            gaps = self.points.whole(first[here]) - self.points.whole(second[here])
            parts.append(integers(self.norm.lengths(gaps)))
        return Rationals(np.concatenate(parts)) * self.points.step**self.exponent

    def table(self, group: Group) -> Rationals:
        """The true distances within a group, as a square matrix."""
        members, table = np.array(group), np.zeros((len(group), len(group)), dtype=object)
        first, second = np.nonzero(np.tri(len(group), k=-1))
        distances = self.exact(members[first], members[second])
        table[first, second] = distances.numerators
        return Rationals(table + table.T, distances.denominator)

    @cached_property
    def _largest(self) -> int | None:
        """A positive bound on the size of the entries, if they are machine integers."""
        values = self.points.values
        return max(int(values.max()), -int(values.min()), 1) if values.dtype.kind in "iu" else None

    def to_point(self, rows: Array, point: Rationals) -> Rationals:
        """The true distances from some rows to any point."""
        if len(point) != self.frame.shape[1]:
            raise CertificateError(f"a meeting point has {len(point)} coordinates, not {self.frame.shape[1]}")
        step = self.points.step
        factor, target = step.numerator * point.denominator, point.numerators * step.denominator
        if self._largest and (self._largest * factor + max(map(abs, target))) ** 2 * len(point) < 1 << 63:
            gaps = self.points.values[rows].astype(np.int64) * factor - target.astype(np.int64)
        else:
            gaps = self.points.whole(rows) * factor - target
        scale = 1 if self.norm == HAMMING else (step.denominator * point.denominator) ** self.exponent
        return Rationals(integers(self.norm.lengths(gaps)), scale)

    def within(self, pairs: Pairs, limit: Fraction) -> Array:
        """Exactly which measured pairs are at distance <= limit."""
        sure, possible = self.bracket(limit)
        inside = pairs.values <= sure
        close = np.flatnonzero(~inside & (pairs.values <= possible))
        if len(close):
            inside[close] = at_most(self.exact(pairs.first[close], pairs.second[close]), limit)
        return inside

    def pairs_within(self, rows: Array, labels: Array, limit: Fraction) -> Iterator[Pairs]:
        """Every pair of the rows with two labels and distance <= limit, in batches."""
        possible = self.bracket(limit)[1]

        def settle(tile: Tile) -> Pairs:
            first, second = tile.pairs()
            pairs = Pairs(first, second, self.measure(first, second, possible))
            return pairs.take(np.flatnonzero(self.within(pairs, limit)))

        # The squared Euclidean distance in the frame that a pair within the limit can reach.
        reach, width = min(possible, 1e100), self.frame.shape[1]
        squared = {
            "l2": reach,
            "linf": width * reach * reach,
            "l1": reach * min(reach, self.span),
            "hamming": reach * self.span * self.span,
        }[self.name]
        for tiles in candidate_tiles(self.frame, rows, labels, squared):
            yield Pairs.join(in_threads(settle, tiles))


@lru_cache(64)
def _bracket(limit: Fraction, relative: float, absolute: float) -> tuple[float, float]:
    sure = float_below((limit - Fraction(absolute)) / (1 + Fraction(relative)))
    possible = float_above((limit + Fraction(absolute)) / (1 - Fraction(relative)))
    return min(sure, 1e300), min(possible, 1e300)


def at_most(numbers: Rationals, limit: Fraction) -> Array:
    return (numbers.numerators <= math.floor(limit * numbers.denominator)).astype(bool)
