"""The cost of a tuple in (1.2) and (3.10): B* of its entries at unit mass, which is itself a small (3.6)."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError
from exactrisk.formulations.base import REMEDY, GroupMasses, minimize, support
from exactrisk.formulations.groups import all_groups
from exactrisk.ledger import Ledger
from exactrisk.lp.exact import solve_exactly
from exactrisk.points.atoms import summed
from exactrisk.runtime import reserve, tick
from exactrisk.threats import Groups

GHOST = -1  # an entry that holds no point
SUBSETS = 50_000_000  # of all tuples together
BATCH = 3000  # variables of small programs that are solved as one


def entries(line: Array) -> tuple[int | None, ...]:
    """A tuple as users see it, with None for the ghost."""
    return tuple(None if row == GHOST else row for row in line.tolist())


def coupling(table: Array, masses: Rationals) -> dict[tuple[int | None, ...], Fraction]:
    return {entries(table[k]): mass for k, mass in support(masses)}


def check_subsets(tuples: int, width: int) -> None:
    if tuples << width > SUBSETS:
        raise LimitError(
            f"the costs of {tuples:,} tuples of {width} classes take a linear program each, which is too much. {REMEDY}"
        )


def by_class(labels: Array, rows: Array) -> list[Array]:
    return [rows[labels[rows] == label] for label in np.unique(labels[rows])]


class Tuples:
    """The `costs` of the lines of a table of `rows` and ghosts, and the `groups` into which they break up.

    A choice of at most one row a class has a number: the sum of its rows' `codes`. A tuple's pattern is the cost of
    the group that each subset of its places forms, and tuples with one pattern share one program.
    """

    def __init__(self, ledger: Ledger, rows: Array, table: Array) -> None:
        self.table = table
        # Both arrays end with an entry for the ghost.
        self.codes, self._class_bits = np.zeros((2, len(ledger.data) + 1), np.int64)
        count = 1
        for k, members in enumerate(by_class(ledger.data.labels, rows)):
            self.codes[members], self._class_bits[members] = count * np.arange(1, len(members) + 1), 1 << k
            count *= len(members) + 1
        self.groups, self.group_costs = all_groups(ledger, limit=count, rows=rows, useful_only=True, remedy=REMEDY)
        self._numbers = np.full(count, -1, np.int32)  # of each choice among the groups
        self._numbers[self.groups.sums(self.codes)] = np.arange(len(self.groups))

        tick("costing tuples")
        _, first_of_cost, kinds = np.unique(self.group_costs.numerators, return_index=True, return_inverse=True)
        # A pattern names each cost by the first group that has it.
        patterns = np.append(first_of_cost[kinds], -1).astype(np.int32)[self._subgroups(table)]
        lines = patterns.view(f"V{patterns.shape[1] * patterns.itemsize}").ravel()
        _, first, self._pattern = np.unique(lines, return_index=True, return_inverse=True)
        owners, subsets = np.nonzero(patterns[first] >= 0)
        prices = self.group_costs.take(patterns[first[owners], subsets]) + 1
        shares = _cheapest(owners, subsets, prices, table.shape[1])
        paid = Rationals(shares.numerators * prices.numerators, shares.denominator * prices.denominator)
        self.costs = paid.totals(owners, len(first)).reduced().take(self._pattern)
        self._shares = Rationals(np.zeros(patterns[first].shape, dtype=object)).replace((owners, subsets), shares)

    def _subgroups(self, table: Array) -> Array:
        """For each tuple and each subset of its places, the number of the group that they form, or -1."""
        reserve(40 * len(table) << table.shape[1], "the tuples' costs", REMEDY)
        keys, seen = np.zeros((2, len(table), 1), np.int64)
        valid = np.ones((len(table), 1), dtype=bool)
        for rows in table.T[:, :, None]:
            joins = valid & (rows != GHOST) & (seen & self._class_bits[rows] == 0)
            keys = np.hstack([keys, (keys + self.codes[rows]) * joins])
            seen, valid = np.hstack([seen, seen | self._class_bits[rows]]), np.hstack([valid, joins])
        return self._numbers[keys]

    def parts(self, lines: Array) -> tuple[Array, Array, Rationals]:
        """How some tuples break up at no extra cost. For each part: its place in `lines`, its group and its share."""
        shares = self._shares.take(self._pattern[lines])
        used = np.nonzero(shares.numerators)
        return used[0], self._subgroups(self.table[lines])[used], shares.take(used)

    def plan(self, masses: Rationals) -> GroupMasses:
        """Masses on groups, from a mass on each tuple."""
        lines = np.flatnonzero(masses.numerators)
        parts = zip(*self.parts(lines), strict=True)
        return summed((self.groups[group], share * masses[lines[place]]) for place, group, share in parts)


def _cheapest(owners: Array, subsets: Array, prices: Rationals, width: int) -> Rationals:
    """For each owner, the masses on its subsets that cover each place once. A few programs hold them side by side."""
    masses = []
    for batch in np.split(np.arange(len(owners)), np.unique(np.searchsorted(owners, owners[::BATCH])))[1:]:
        tick()
        columns, places = np.nonzero(subsets[batch, None] >> np.arange(width) & 1)
        seats, rows = np.unique(owners[batch][columns] * width + places, return_inverse=True)
        matrix = Groups.sized(np.bincount(columns), rows).incidence(len(seats))
        masses.append(solve_exactly(minimize(prices.take(batch), matrix, "=", Rationals.ones(len(seats)))).values)
    return Rationals.join(masses)
