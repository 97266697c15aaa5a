"""The conflict graph, arranged for compiled loops: as a matrix where it is dense, and otherwise as lists."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.data import Array
from exactrisk.runtime import reserve, tick
from exactrisk.threats import Pairs

CELLS_PER_PAIR = 40  # a matrix is used if it has no more cells than this for each conflict
CHUNK = 1 << 18  # pairs that are handled at once, so that no copy of them all is made


class Graph(NamedTuple):
    """Point i has the pair values `values[starts[i]:starts[i + 1]]`.

    If the graph is `dense`, there is one for every point, infinite where the two do not conflict. Otherwise
    they belong to the ascending `neighbours` in the same places.
    """

    starts: Array
    neighbours: Array
    values: Array
    dense: bool

    @classmethod
    def of_matrix(cls, matrix: Array) -> Graph:
        return cls(np.arange(len(matrix) + 1) * len(matrix), np.empty(0, np.int32), matrix.reshape(-1), True)

    @classmethod
    def of_pairs(cls, pairs: Pairs, numbers: Array) -> Graph:
        """`numbers` gives each row of the data its point, or -1 to leave it out."""
        count = int(numbers.max()) + 1
        # Single precision halves the memory that the loops wait for, and is used where it loses nothing.
        with np.errstate(over="ignore"):
            narrow = all((part.values.astype(np.float32) == part.values).all() for part in _chunks(pairs))
        kind = np.float32 if narrow else np.float64
        if is_dense(pairs, numbers):
            return cls.of_matrix(matrix(renumbered(pairs, numbers), count, kind(math.inf)))
        lists = sparse(renumbered(pairs, numbers), len(pairs.first), count, kind)
        return cls(lists.indptr.astype(np.int64), lists.indices.astype(np.int32, copy=False), lists.data, False)

    def degrees(self) -> Array:
        if not self.dense:
            return np.diff(self.starts)
        return np.array([np.count_nonzero(line < math.inf) for line in self.values.reshape(len(self.starts) - 1, -1)])


def is_dense(pairs: Pairs, numbers: Array) -> bool:
    """Whether a matrix is worth its memory, judged by some of the pairs."""
    stride = 1 + len(pairs.first) // 10_000
    kept = int(np.count_nonzero((numbers[pairs.first[::stride]] >= 0) & (numbers[pairs.second[::stride]] >= 0)))
    return (int(numbers.max()) + 1) ** 2 <= CELLS_PER_PAIR * kept * stride


def renumbered(pairs: Pairs, numbers: Array) -> Iterator[Pairs]:
    """The pairs whose rows both have a number, by those numbers."""
    numbers = numbers.astype(np.int32)
    for part in _chunks(pairs):
        first, second = numbers[part.first], numbers[part.second]
        yield Pairs(first, second, part.values).take(np.flatnonzero((first >= 0) & (second >= 0)))


def matrix(parts: Iterable[Pairs], count: int, elsewhere: Any) -> Array:
    """The symmetric matrix of the pairs' values, in the type of the value that stands `elsewhere`."""
    reserve(elsewhere.itemsize * count**2, "the matrix of conflicts", "Lower the budget or use fewer rows.")
    table = np.full((count, count), elsewhere)
    for first, second, values in parts:
        table[first, second] = table[second, first] = values.astype(table.dtype)
    return table


def sparse(parts: Iterable[Pairs], most: int, count: int, kind: type) -> scipy.sparse.csr_array:
    """The symmetric matrix of `most` pairs or fewer, with sorted indices."""
    return _arcs(parts, most, count, kind).tocsc().tocsr()  # the second conversion sorts


def _arcs(parts: Iterable[Pairs], most: int, count: int, kind: type) -> Any:
    """Each pair in both directions. The arrays are filled in place, since they may take gigabytes."""
    (tails, heads), size = np.empty((2, 2 * most), np.int32), 0
    values: Array = np.empty(2 * most, kind)
    for part in parts:
        for ends in ((part.first, part.second), (part.second, part.first)):
            here = slice(size, size := size + len(part.values))
            (tails[here], heads[here]), values[here] = ends, part.values
    arcs = scipy.sparse.coo_array((values[:size], (tails[:size], heads[:size])), (count, count))
    arcs.has_canonical_format = True  # no pair is listed twice
    return arcs


def _chunks(pairs: Pairs) -> Iterator[Pairs]:
    for start in range(0, len(pairs.first), CHUNK):
        tick()
        yield Pairs(*(column[start : start + CHUNK] for column in pairs))
