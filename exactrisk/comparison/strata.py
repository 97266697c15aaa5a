"""The entropic form of (3.6): minimize sum (1 + c_G) m_G + reg sum m_G (log m_G - 1) under its marginals."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
import scipy.sparse

from exactrisk.comparison.scaling import Scaling
from exactrisk.data import Array, Dataset, Rationals
from exactrisk.errors import InputError, LimitError
from exactrisk.formulations.groups import all_groups
from exactrisk.ledger import Ledger
from exactrisk.runtime import reserve
from exactrisk.text import Fact, Record, Result, data_terms
from exactrisk.threats import Group, Groups

REMEDY = "Lower the budget, use fewer rows, or cap the size of a group (`largest=`); solve needs no such list."
LIGHTEST = 1e-200
NEGLIGIBLE = 30  # a mass below exp(-30) of a weight is left out


def float_weights(data: Dataset) -> Array:
    weights = data.weights.floats()
    if len(light := np.flatnonzero((weights < LIGHTEST) & (data.weights.numerators > 0))):
        raise LimitError(f"Sinkhorn works in floats, and the weight of row {light[0]} is below {LIGHTEST:g}; use solve")
    return weights


def float_prices(costs: Rationals) -> Array:
    """A cost past the range of floats is as good as infinite."""
    return (np.minimum(costs.numerators, 10**15 * costs.denominator) / costs.denominator).astype(float)


def two_sides(data: Dataset) -> tuple[Array, Array]:
    """The rows of the first class and of the second: the rows and the columns of a transport matrix."""
    if len(data.classes) != 2:
        raise InputError(f"a transport matrix is for two classes, and the data has {len(data.classes)}")
    first, second = (np.flatnonzero(data.labels == label) for label in (0, 1))
    reserve(8 * len(first) * len(second), "the dense matrix", "Use the list of groups.")
    return first, second


def matrix_cells(data: Dataset, groups: Groups) -> tuple[Array, ...]:
    """Each group's row and column in a transport matrix. The last column and the last row hold the points that stay."""
    place = np.where(data.labels, np.cumsum(data.labels), np.cumsum(1 - data.labels)) - 1
    cells = np.full((2, len(groups)), -1)
    cells[data.labels[groups.rows], groups.owners] = place[groups.rows]
    return tuple(cells)


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Mapping[Group, float]):
    """Float masses m_G of (3.6). As a mapping, it leads from a group's sorted rows to its mass."""

    data: Dataset
    groups: Groups
    masses: Array
    costs: Array  # 1 + c_G

    @property
    def cost(self) -> float:
        return float(self.masses @ self.costs)

    @property
    def marginals(self) -> Array:
        """Each row's total mass."""
        return np.bincount(self.groups.rows, self.masses[self.groups.owners], len(self.data))

    def matrix(self) -> Array:
        """For two classes: the masses of the pairs, then a last column and row for the mass that stays."""
        matrix = np.zeros([len(side) + 1 for side in two_sides(self.data)])
        matrix[matrix_cells(self.data, self.groups)] = self.masses
        return matrix

    @cached_property
    def _by_group(self) -> dict[Group, float]:
        return dict(zip(self.groups, self.masses.tolist(), strict=True))

    def __getitem__(self, group: Group) -> float:
        return self._by_group[tuple(sorted(group))]

    def __iter__(self) -> Iterator[Group]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    def __repr__(self) -> str:
        return f"<Plan: {len(self):,} groups, cost {self.cost:.9g}>"


class Strata(Result):
    """The costs and the marginals of (3.6), in floats. Rows without weight are in no group."""

    data: Dataset
    groups: Groups
    costs: Array  # 1 + c_G
    marginals: Array  # w, one a row

    @classmethod
    def of(cls, ledger: Ledger, reg: float | None, largest: int | None) -> Strata:
        """Every group. Under a penalty, `reg` leaves out those whose entropic mass is `NEGLIGIBLE`.

        A group that costs d more than two parts of it has exp(-d / reg) times the product of their
        masses. So the groups to keep are those that are useful under a penalty milder by `factor`.
        """
        data, threat, factor = ledger.data, ledger.geometry.threat, Fraction(1)
        weights, trimmed = float_weights(data), reg is not None and threat.subtracts_cost and bool(threat.budget)
        if trimmed and reg:
            factor += Fraction(math.ceil(1000 * NEGLIGIBLE * reg), 1000)
            ledger = Ledger(ledger.geometry.under(threat.with_strength(threat.strength * factor)), ledger.store)
        groups, costs = all_groups(ledger, largest, rows=np.flatnonzero(weights), useful_only=trimmed, remedy=REMEDY)
        return cls(data, groups, 1 + float(factor) * float_prices(costs), weights)

    def facts(self) -> list[Fact]:
        return [*data_terms(self.data), ("Groups", f"{len(self.groups):,}")]

    def records(self) -> list[Record]:
        return [
            {"rows": " ".join(map(str, rows)), "cost": cost} for rows, cost in zip(self.groups, self.costs, strict=True)
        ]

    def incidence(self) -> scipy.sparse.csc_array:
        """A in the constraint A m = w: one row a point, one column a group."""
        return self.groups.incidence(len(self.data)).astype(float)

    def transport(self) -> tuple[Array, Array, Array]:
        """For two classes: marginals a and b and costs M, whose optimal transport costs 1 minus the risk.

        A dummy ends each side, with the other side's total weight. Pairs that cannot meet cost 2,
        as their points do alone.
        """
        first, second = (self.marginals[side] for side in two_sides(self.data))
        costs = np.pad(np.full((len(first), len(second)), 2.0), (0, 1), constant_values=1)
        costs[matrix_cells(self.data, self.groups)] = self.costs
        costs[-1, -1] = 0
        return np.append(first, second.sum()), np.append(second, first.sum()), costs

    @property
    def strata(self) -> Strata:
        return self

    def scaling(self) -> Scaling:
        weighted = self.marginals > 0
        local = self.groups.renumbered(np.cumsum(weighted) - 1)
        return Scaling(local, self.costs, self.marginals[weighted], self.data.labels[weighted])

    def plan(self, masses: Array) -> Plan:
        return Plan(self.data, self.groups, masses, self.costs)

    def potentials(self, scaled: Array) -> Array:
        """One a row, from those of `scaling`."""
        potentials = np.zeros(len(self.data))
        potentials[self.marginals > 0] = scaled
        return potentials
