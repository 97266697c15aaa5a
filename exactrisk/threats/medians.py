"""The geometric median of a group: the point with the least sum of distances to its members, and that sum.

The loops run on floats inside the search, and on integers when a cost has to be exact.
"""

import math
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.runtime.kernels import Loop

COLUMNS = 64  # that are sorted side by side, which the compiler vectorizes


def l1_sum(frame: Array, rows: Array, size: int, pair: Array, scratch: Array) -> float:
    """Under l1 the best point is the median of each column, which is one of the column's values."""
    if size <= 3:  # half the perimeter
        return 0.0 if size == 1 else pair[0, 1] if size == 2 else (pair[0, 1] + pair[0, 2] + pair[1, 2]) / 2
    total = 0.0
    for start in range(0, frame.shape[1], COLUMNS):
        count = min(COLUMNS, frame.shape[1] - start)
        for i in range(size):  # insertion sort, without branches: line i of the scratch ends as the i-th smallest
            source, new = frame[rows[i], start : start + count], scratch[i * COLUMNS : i * COLUMNS + count]
            for j in range(len(new)):
                new[j] = source[j]
            for place in range(i):
                old = scratch[place * COLUMNS : place * COLUMNS + count]
                for j in range(len(new)):
                    old[j], new[j] = min(old[j], new[j]), max(old[j], new[j])
        sums = scratch[size * COLUMNS : size * COLUMNS + count]
        for i in range(size // 2):  # by column, so that the rounding error grows with the width plus the size
            low, high = scratch[i * COLUMNS :], scratch[(size - 1 - i) * COLUMNS :]
            for j in range(len(sums)):
                sums[j] = (sums[j] if i else 0.0) + (high[j] - low[j])
        for j in range(len(sums)):
            total += sums[j]
    return total


def hamming_sum(frame: Array, rows: Array, size: int, pair: Array, scratch: Array) -> float:
    """Under the Hamming distance the best point takes the commonest value of each column."""
    total = 0
    for j in range(frame.shape[1]):
        commonest = 0
        for i in range(size):
            same = 0
            for other in range(i, size):
                same += frame[rows[i], j] == frame[rows[other], j]
            commonest = max(commonest, same)
        total += size - commonest
    return float(total)


def linf_sum(frame: Array, rows: Array, size: int, pair: Array, scratch: Array) -> float:
    """Under linf, radii meet if each two reach each other, so the least sum is half a heaviest assignment."""
    return heaviest_assignment(size, pair, scratch) / 2


def heaviest_assignment(size: int, pair: Array, scratch: Array) -> Any:
    """Its weight, by the Hungarian method, in the arrays' own arithmetic.

    Member i's radius is minus the mean of scratch[i] and
    scratch[size + 1 + i]. Any assignment gives a lower bound, so rounding cannot overstate the sum.
    """
    n = size + 1  # the last column is where each new row enters
    ups, downs, mates, trail, gaps, seen = 0, n, 2 * n, 3 * n, 4 * n, 5 * n
    for j in range(n):
        scratch[ups + j], scratch[downs + j], scratch[mates + j] = 0, 0, -1
    for entering in range(size):
        column = size
        scratch[mates + column] = entering
        for j in range(n):
            scratch[seen + j] = 0
        while scratch[mates + column] >= 0:
            scratch[seen + column] = 1
            row, following = int(scratch[mates + column]), -1
            for j in range(size):
                if not scratch[seen + j]:
                    gap = -pair[row, j] - scratch[ups + row] - scratch[downs + j]
                    if column == size or gap < scratch[gaps + j]:
                        scratch[gaps + j], scratch[trail + j] = gap, column
                    if following < 0 or scratch[gaps + j] < scratch[gaps + following]:
                        following = j
            least = scratch[gaps + following]
            for j in range(n):
                if scratch[seen + j]:
                    scratch[ups + int(scratch[mates + j])] += least
                    scratch[downs + j] -= least
                else:
                    scratch[gaps + j] -= least
            column = following
        while column != size:
            previous = int(scratch[trail + column])
            scratch[mates + column] = scratch[mates + previous]
            column = previous
    total = pair[0, 0]
    for j in range(size):
        total += pair[int(scratch[mates + j]), j]
    return total


least_sum = l1_sum  # each pruner puts its own metric's loop here


def sum_loops(metric: str) -> dict[str, Loop]:
    chosen: dict[str, Loop] = {"l1": l1_sum, "linf": linf_sum, "hamming": hamming_sum}
    return {"least_sum": chosen[metric], "heaviest_assignment": heaviest_assignment}


def scratch_width(size: int) -> int:
    return COLUMNS * (size + 1)


def sum_exceeds_radii(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """A ball cannot hold a group whose least sum of distances exceeds the sum of its radii. A `floor`."""
    if size > 2 and least_sum(frame, rows, size, pair, memo[size - 1]) > size * constants[0]:
        return math.inf
    return 0.0


def linf_diameters(distances: Array) -> Array:
    """Twice the members' distances to their linf median, from a matrix of integers."""
    size = len(distances)
    scratch = np.zeros(6 * (size + 1), dtype=object)
    heaviest_assignment(size, distances, scratch)
    return -scratch[:size] - scratch[size + 1 : 2 * size + 1]


def box_centre(points: Array, radii: Array) -> Rationals:
    """The middle of the box where linf balls overlap, within the points' bounding box."""
    low = np.maximum((points - radii[:, None]).max(axis=0), points.min(axis=0))
    high = np.minimum((points + radii[:, None]).min(axis=0), points.max(axis=0))
    return Rationals.of((low + high) / 2)


def weighted_median(points: Array, weights: Array) -> Array:
    """The point that minimizes the weighted sum of l1 distances, in the arrays' own arithmetic."""
    order = np.argsort(points, axis=0, kind="stable")
    middle = (2 * np.cumsum(weights[order], axis=0) >= weights.sum()).argmax(axis=0)
    columns = np.arange(points.shape[1])
    return points[order[middle, columns], columns]
