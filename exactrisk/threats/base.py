"""A threat applied to a data set: who conflicts, where a group meets, and at what cost."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array, Dataset, Rationals, float_below
from exactrisk.data.rationals import freeze
from exactrisk.errors import CertificateError
from exactrisk.runtime import blocks, reserve, tick
from exactrisk.runtime.kernels import Loop
from exactrisk.threats.groups import Group, Groups, Pairs
from exactrisk.threats.metric import Metric
from exactrisk.threats.threat import Threat

# A float bound is moved by this share before it is relied on. It exceeds the rounding error of any
# sum of up to a million terms, which covers every loop over the members of a group.
SLACK = 1e-9
BYTES_PER_CONFLICT = 80  # at the peak of a solve


@dataclass(frozen=True, eq=False)
class Conflicts:
    """The conflict graph on the `covered` rows. Each pair has two labels and is listed once.

    Under a hard threat these are exactly the pairs that can meet. Otherwise they include every
    pair that costs less than 2, and no potentials in [0, 1] can make a dearer pair matter.
    """

    covered: Array  # a mask over the rows of the data
    pairs: Pairs

    def __len__(self) -> int:
        return len(self.pairs.first)

    def among(self, mask: Array) -> Conflicts:
        kept = np.flatnonzero(mask[self.pairs.first] & mask[self.pairs.second])
        return Conflicts(self.covered & mask, self.pairs.take(kept))


class Costs(NamedTuple):
    """Bounds on the costs c_G of some groups. Where `finite` is false the value is 0 and means nothing."""

    values: Rationals
    finite: Array

    @classmethod
    def of(cls, costs: Iterable[Fraction | None]) -> Costs:
        listed = list(costs)
        finite = np.array([cost is not None for cost in listed], dtype=bool)
        return cls(Rationals.of(cost or 0 for cost in listed), finite)

    @classmethod
    def free(cls, meets: Array) -> Costs:
        return cls(Rationals.zeros(len(meets)), meets)


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Untrusted hints, for geometry that has no closed form. The geometry checks each before use."""

    points: dict[Group, Rationals] = field(default_factory=dict)  # by the group's sorted rows
    separators: dict[Group, Rationals] = field(default_factory=dict)

    def expect(self, groups: Groups) -> None:
        """Notice of the groups that will be asked about, for a subclass that finds witnesses in batches."""

    def point(self, group: Group) -> Rationals:
        """Where the group is said to meet."""
        if group not in self.points:
            raise CertificateError(f"the group of rows {list(group)} comes without its meeting point")
        return self.points[group]

    def separating(self, group: Group) -> Iterator[tuple[Group, Rationals]]:
        """The separators of the group and of its parts."""
        if group in self.separators:
            yield group, self.separators[group]
        members = set(group)
        for row in group:
            for part in self._by_first_row.get(row, ()):
                if part != group and members.issuperset(part):
                    yield part, self.separators[part]

    def add_separator(self, part: Group, separator: Rationals) -> None:
        if part not in self.separators:
            self._by_first_row.setdefault(part[0], []).append(part)
            self.separators[part] = separator

    @cached_property
    def _by_first_row(self) -> dict[int, list[Group]]:
        index: dict[int, list[Group]] = {}
        for part in self.separators:
            index.setdefault(part[0], []).append(part)
        return index


def no_floor(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """A lower bound on the cost of the group `rows[:size]`; infinite only if it cannot meet.

    The search calls it on each prefix in turn. `pair` holds the values of the members' pairs, and
    `memo[size - 1]` is this call's own scratch row, which the calls for its extensions may read.
    """
    return 0.0


def no_charge(
    constants: Array, size: int, link: Array, other: int, memo: Array, total: float, cost: float, pair: Array
) -> float:
    """What to take off the potential of a candidate, whose pair values are `link[:size, other]`.

    In a violated group with no violated part, the first members' value plus the later members'
    charged potentials must exceed 1. `total` is the sum of the first members' potentials, `cost`
    their floor, and `pair` the values of their pairs.
    """
    return 0.0


@dataclass(frozen=True, eq=False)
class Pruner:
    """A geometry's float filter for the search: `floor` and `charge`, with the helpers they call."""

    loops: Mapping[str, Loop] = field(default_factory=dict)
    frame: Array = field(default_factory=lambda: np.zeros((1, 1)))
    constants: Array = field(default_factory=lambda: np.zeros(1))
    memo_width: int = 1
    quadratic: bool = False  # a group of k costs at least 2 / k times the sum of its pairs' floors


class Geometry(ABC):
    """A threat applied to a data set. `moves` and `meeting_point` define it; the defaults are correct but slow.

    This is all that a solver or a check asks for. What else a geometry can do, it says by the protocols of `abilities`.
    """

    metric: Metric | None = None  # if the costs depend on nothing else
    pair_limit: Fraction  # with a metric: no two rows farther apart than this conflict

    def __init__(self, threat: Threat, data: Dataset) -> None:
        self.threat, self.data, self.hard = threat, data, threat.hard

    @abstractmethod
    def moves(self, rows: Array, point: Rationals) -> Costs:
        """The cost c(x_i, z) of moving each row to the point, rounded up where it is irrational."""

    @abstractmethod
    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        """A point (3.4) at which the group pays its ceiling. Categories and locations come as codes."""

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        """Costs at which the groups, each sorted, can meet: c_G of (3.3) or more."""
        paid = (self.moves(np.array(group), self.meeting_point(group, witnesses)) for group in each(groups))
        return Costs.of(costs.values.sum() if costs.finite.all() else None for costs in paid)

    def floors(self, groups: Groups, witnesses: Witnesses) -> Costs:
        """Costs below which the groups, each sorted, cannot meet: c_G or less. By default no point is cheaper."""
        return self.ceilings(groups, witnesses)

    def needs_witness(self, size: int) -> bool:
        """Whether groups of this size have no closed form."""
        return False

    def pair_values(self, first: Array, second: Array) -> Array:
        """The `Pairs.values` of pairs of rows, whatever their labels. Infinite where they do not conflict."""
        costs = self.floors(Groups.columns(first, second).sorted(), Witnesses())
        values = np.array([float_below(cost) for cost in costs.values], dtype=float)
        return np.where(costs.finite & (values < 2), values, np.inf)

    def pair_floors(self, values: Array) -> Array:
        """Lower bounds on the costs of pairs, from their values."""
        return np.zeros(len(values))

    def pruner(self) -> Pruner:
        return Pruner()

    def conflicts(self, rows: Array, observer: Callable[[list[Pairs]], None] | None = None) -> Conflicts:
        """The conflict graph on the given rows. `observer` sees the pairs found so far."""
        batches, count = [], 0
        for batch in self.pair_batches(rows, self.data.labels):
            batches.append(Pairs(*map(freeze, batch)))
            count += len(batch.first)
            if observer:
                observer(list(batches))
            reserve(BYTES_PER_CONFLICT * count, f"{count:,} conflicts", "Lower the budget or use fewer rows.")
        covered = np.zeros(len(self.data), dtype=bool)
        covered[rows] = True
        return Conflicts(covered, Pairs.join(batches))

    def pair_batches(self, rows: Array, labels: Array) -> Iterator[Pairs]:
        """Once, each conflicting pair of these rows whose `labels`, one for each row of the data, differ."""
        rows, labels = rows.astype(np.int32), labels[rows]
        for block in blocks(len(rows), len(rows), 1 << 20):
            first, second = np.nonzero(np.less.outer(labels[block], labels))
            yield self._conflicting(rows[block][first], rows[second])

    def pair_table(self, rows: Array) -> Array:
        """For heuristics: about the values of all pairs of these rows; infinite without a conflict or two labels."""
        table, place = np.full((len(rows), len(rows)), np.inf, np.float32), np.zeros(len(self.data), np.int32)
        place[rows] = np.arange(len(rows))
        for first, second, values in self.pair_batches(rows, self.data.labels):
            table[place[first], place[second]] = table[place[second], place[first]] = values
        return table

    def _conflicting(self, first: Array, second: Array) -> Pairs:
        pairs = Pairs(first, second, self.pair_values(first, second))
        return pairs.take(np.flatnonzero(pairs.values < np.inf))

    def under(self, threat: Threat) -> Geometry:
        """The geometry of the same family at another budget. It shares what does not depend on the budget."""
        return threat.on(self.data)

    def narrow(self, wider: Conflicts) -> Conflicts:
        """The conflicts at this budget, from those of the same family at a larger one."""
        return Conflicts(wider.covered, self._conflicting(wider.pairs.first, wider.pairs.second))


def each(groups: Groups) -> Iterator[Group]:
    """The groups one by one, for slow exact work that a deadline must be able to stop."""
    for group in groups:
        tick()
        yield group
