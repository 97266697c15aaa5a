"""The cost of a tuple in (1.2) and (3.10): B* of its entries at unit mass, which is itself a small (3.6)."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError
from exactrisk.formulations.base import REMEDY, constant, minimize, sparse, support
from exactrisk.formulations.groups import all_groups
from exactrisk.ledger import Ledger
from exactrisk.lp.exact import solve_exactly
from exactrisk.runtime import reserve, tick
from exactrisk.threats import Group

GHOST = -1  # an entry that holds no point
SUBSETS = 50_000_000  # of all tuples together
BATCH = 3000  # variables of small programs that are solved as one


def entries(line: Array) -> tuple[int | None, ...]:
    """A tuple as users see it, with None for the ghost."""
    return tuple(None if row == GHOST else row for row in line.tolist())


def check_subsets(tuples: int, width: int) -> None:
    if tuples << width > SUBSETS:
        raise LimitError(
            f"the costs of {tuples:,} tuples of {width} classes take a linear program each, which is too much. {REMEDY}"
        )


class TupleCosts:
    """A choice of at most one point a class has a number: the sum of its rows' `codes`."""

    def __init__(self, ledger: Ledger) -> None:
        labels, rows = ledger.data.labels, ledger.rows
        self.members = [rows[labels[rows] == k] for k in np.unique(labels[rows])]
        self.shape = tuple(len(members) + 1 for members in self.members)
        # Both arrays end with an entry for the ghost.
        self.codes, self.class_bits = np.zeros((2, len(labels) + 1), np.int64)
        count = 1
        for k, members in enumerate(self.members):
            self.codes[members], self.class_bits[members] = count * np.arange(1, len(members) + 1), 1 << k
            count *= len(members) + 1
        groups, costs = all_groups(ledger, limit=count, useful_only=True, remedy=REMEDY)
        tops, kinds = np.unique(costs.numerators, return_inverse=True)
        self.prices = Rationals(np.append(0, tops + costs.denominator), costs.denominator)
        self.kinds = np.zeros(count, np.int32)  # each choice's index in `prices`; 0 unless it is a group
        self.kinds[groups.sums(self.codes)] = kinds + 1

    def patterns(self, table: Array) -> Array:
        """For each tuple and each subset of its places, the kind of the group that the subset forms."""
        reserve(40 * len(table) << table.shape[1], "the tuples' costs", REMEDY)
        keys, seen = np.zeros((2, len(table), 1), np.int64)
        valid = np.ones((len(table), 1), dtype=bool)
        for rows in table.T[:, :, None]:
            joins = valid & (rows != GHOST) & (seen & self.class_bits[rows] == 0)
            keys = np.hstack([keys, (keys + self.codes[rows]) * joins])
            seen, valid = np.hstack([seen, seen | self.class_bits[rows]]), np.hstack([valid, joins])
        return self.kinds[keys]

    def solve(self, patterns: Array) -> tuple[Array, Array, Rationals]:
        """Each pattern's (3.6), side by side in a few programs: its variables' owners, subsets and masses."""
        width = patterns.shape[1].bit_length() - 1
        owners, subsets = np.nonzero(patterns)
        cuts = np.unique(np.searchsorted(owners, owners[::BATCH]))
        masses = []
        for batch in np.split(np.arange(len(owners)), cuts)[1:]:
            tick()
            columns, places = np.nonzero(subsets[batch, None] >> np.arange(width) & 1)
            seats, rows = np.unique(owners[batch][columns] * width + places, return_inverse=True)
            costs = self.prices.take(patterns[owners[batch], subsets[batch]])
            matrix = sparse((len(seats), len(batch)), (rows, columns, 1))
            masses.append(solve_exactly(minimize(costs, matrix, "=", constant(len(seats), 1))).values)
        return owners, subsets, Rationals.join(masses)

    def costs(self, table: Array) -> Rationals:
        """The cost of each line of a table of rows and ghosts. Tuples with the same pattern share one program."""
        tick("costing tuples")
        patterns = self.patterns(table)
        lines = patterns.view(f"V{patterns.shape[1] * patterns.itemsize}").ravel()
        _, first, inverse = np.unique(lines, return_index=True, return_inverse=True)
        owners, subsets, masses = self.solve(patterns[first])
        prices = self.prices.take(patterns[first[owners], subsets])
        paid = Rationals(masses.numerators * prices.numerators, masses.denominator * prices.denominator)
        return paid.totals(owners, len(first)).reduced().take(inverse)

    def split(self, table: Array, masses: Rationals) -> Iterator[tuple[Group, Fraction]]:
        """The groups into which tuples with these masses break up, at no extra cost."""
        owners, subsets, shares = self.solve(self.patterns(table))
        for k, share in support(shares):
            rows = [row for place, row in enumerate(table[owners[k]].tolist()) if subsets[k] >> place & 1]
            yield tuple(sorted(rows)), share * masses[owners[k]]
