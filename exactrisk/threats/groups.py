"""Many small sets of rows, stored end to end."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data import Array, Rationals

Group = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Groups:
    """Group `k` is `rows[starts[k]:starts[k + 1]]`. No group is empty."""

    starts: Array
    rows: Array

    @classmethod
    def sized(cls, sizes: Any, rows: Any) -> Groups:
        return cls(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)]), np.asarray(rows, dtype=np.int64))

    @classmethod
    def of(cls, groups: Iterable[Sequence[int]]) -> Groups:
        listed = list(groups)
        return cls.sized([len(group) for group in listed], list(chain.from_iterable(listed)))

    @classmethod
    def columns(cls, *members: Array) -> Groups:
        """Groups of one size, from an array of first members, one of second members, and so on."""
        return cls.sized(np.full(len(members[0]), len(members)), np.column_stack(members).ravel())

    @classmethod
    def join(cls, parts: Sequence[Groups]) -> Groups:
        nothing = np.empty(0, dtype=np.int64)
        sizes = np.concatenate([nothing, *(part.sizes for part in parts)])
        return cls.sized(sizes, np.concatenate([nothing, *(part.rows for part in parts)]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, index: int) -> Group:
        return tuple(self.rows[self.starts[index] : self.starts[index + 1]].tolist())

    def __iter__(self) -> Iterator[Group]:
        rows = self.rows.tolist()
        return (tuple(rows[start:stop]) for start, stop in pairwise(self.starts.tolist()))

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Array:
        """For each entry of `rows`, the index of its group."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def take(self, index: Any) -> Groups:
        sizes = self.sizes[index]
        return Groups.sized(sizes, self.rows[spans(self.starts[:-1][index], sizes)])

    def renumbered(self, numbers: Array) -> Groups:
        """The same groups, with each row replaced by its entry of `numbers`."""
        return Groups(self.starts, numbers[self.rows])

    def sorted(self) -> Groups:
        """The same groups, each in ascending order."""
        width = int(self.rows.max(initial=0)) + 1
        return Groups(self.starts, np.sort(self.owners * width + self.rows) - self.owners * width)

    def sums(self, by_row: Array) -> Array:
        """For each group, the sum of its members' values."""
        return np.add.reduceat(by_row[self.rows], self.starts[:-1])

    def coverage(self, masses: Rationals, count: int) -> Rationals:
        """For each of `count` rows, the total mass of its groups."""
        return masses.take(self.owners).totals(self.rows, count)

    def incidence(self, count: int) -> Any:
        """A sparse matrix: a line for each of `count` rows, and a column for each group with 1 at its members."""
        from scipy.sparse import csc_array  # not at start-up

        return csc_array((np.ones_like(self.rows), (self.rows, self.owners)), (count, len(self)))

    def pairs(self) -> tuple[Array, Array, Array]:
        """Every pair within a group, as (group, earlier member, later member), ordered by the later."""
        entries = np.arange(len(self.rows))
        heads = self.starts[self.owners]
        later = np.repeat(entries, entries - heads)
        return self.owners[later], self.rows[spans(heads, entries - heads)], self.rows[later]


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges `start, ..., start + length - 1`, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


class Pairs(NamedTuple):
    first: Array
    second: Array
    values: Array  # what the geometry's pruner wants to know of each pair; smaller is nearer

    def take(self, index: Array) -> Pairs:
        return Pairs(self.first[index], self.second[index], self.values[index])

    @classmethod
    def join(cls, parts: Iterable[Pairs]) -> Pairs:
        nothing = (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))
