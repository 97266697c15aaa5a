"""What each formulation provides: its linear program, its names, and its maps to and from (3.6) and (3.13)."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals, excerpt
from exactrisk.errors import LimitError
from exactrisk.formulations.groups import all_groups, choices
from exactrisk.formulations.names import Family, Index
from exactrisk.ledger import Ledger
from exactrisk.lp.program import LinearProgram
from exactrisk.points.atoms import Meeting
from exactrisk.runtime import reserve
from exactrisk.threats import Group, Groups

LIMIT = 4_000_000  # variables
IN_FULL = 20_000  # variables up to which a penalty's program lists even the groups that cannot help
DEAR = 10**6  # even a small program leaves out a cost above this, which would swamp a floating-point solver
BYTES_PER_ENTRY = 70
PRUNED = "Groups and moves too dear to help the attacker are left out; the optimum is the same."
REMEDY = 'Use fewer rows, or solve with method "auto", which finds the same risk without writing it out.'

GroupMasses = dict[Group, Fraction]  # a solution of (3.6)


class Formulation(ABC):
    """One program on the points `rows`: those with weight, each standing for its twins too."""

    title: ClassVar[str]
    dual_title: ClassVar[str]
    integer_title: ClassVar[str]  # if its dual is also solved in whole numbers
    risk_formula: ClassVar[str] = "1 - optimum"
    serves_a_budget: ClassVar[bool] = True  # its costs split into mass and `transport`
    is_complete: ClassVar[bool] = True  # its optimum gives the optimal risk
    key: ClassVar[Sequence[str]] = ()  # lines of the legend that are the same for all data
    lp: LinearProgram  # a minimization
    transport: Rationals  # what a unit of each variable pays for its moves
    variables: list[Family]
    dual_bounds: Sequence[Family] = ()  # constraints that the paper adds to the plain dual

    def __init__(self, ledger: Ledger, limit: int = LIMIT, prune: bool | None = None) -> None:
        self.ledger, self.geometry, self.data = ledger, ledger.geometry, ledger.data
        threat = self.geometry.threat
        if threat.allowance is not None and not self.serves_a_budget:
            raise threat.refusal(f"the {self.title}", 'use the method "multimarginal", "barycenter" or "stratified"')
        # A move can be too dear to help only if its cost comes off the attacker's gain.
        self.limit, self.prune = limit, prune if threat.subtracts_cost else False
        self.take_rows(ledger.rows)
        self.notes: list[str] = []
        if len(self.rows) < len(self.data):
            self.notes.append(
                "Rows with the same point and label count as one, under the first one's number. "
                "Rows without weight are left out."
            )
        worth = "chance of being right" if self.geometry.hard else "payoff"
        sides = ("weight", "all the weight of row {} is accounted for"), ("g", f"the defender's {worth} on row {{}}")
        self.constraints = [Family(*sides, Index(self.rows))]
        self.build()

    def take_rows(self, rows: Array) -> None:
        self.rows, self.weights = rows, self.ledger.weights.take(rows)
        self.place = np.full(len(self.data), -1)  # of each row among `rows`
        self.place[rows] = np.arange(len(rows))

    @abstractmethod
    def build(self) -> None:
        """Set `lp` and the `variables`, and the `constraints` unless there is just one for each row's weight."""

    @abstractmethod
    def to_plan(self, values: Rationals) -> GroupMasses:
        """A solution of (3.6) that proves at least as much as these values."""

    @abstractmethod
    def from_plan(self, plan: GroupMasses) -> Rationals:
        """Values that prove at least as much as this solution of (3.6)."""

    def to_potentials(self, duals: Rationals) -> Rationals:
        """A solution of (3.13) on `rows`, from the dual's variables."""
        return duals.take(slice(len(self.rows)))

    def from_potentials(self, potentials: Rationals) -> Rationals:
        """The dual's variables, from a solution of (3.13) on `rows` that lies in [0, 1]."""
        return potentials

    def risk(self, value: Fraction) -> Fraction:
        return 1 - value

    def bound_dual(self, plain: LinearProgram) -> LinearProgram:
        """The dual with the `dual_bounds`."""
        return plain

    def whole_optimum(self) -> Rationals:
        """The dual's best variables among those of 0 and 1."""
        raise NotImplementedError

    def pooled(self, potentials: Rationals) -> Rationals:
        """Potentials on `rows`, from one for each row of the data."""
        return Rationals(self.data.highest_of_twins(potentials.numerators)[self.rows], potentials.denominator)

    def set_program(
        self, mass: Rationals, transport: Rationals, matrix: Any, senses: Array | str, rhs: Rationals
    ) -> None:
        """Minimize the barycenter's mass, plus the cost of the moves unless a budget limits that instead."""
        self.transport = transport
        self.lp = minimize(mass + transport if self.geometry.threat.subtracts_cost else mass, matrix, senses, rhs)

    def tidy(self, duals: Rationals) -> Rationals:
        """Optimal multipliers, moved into the `dual_bounds`."""
        return duals

    def meetings(self, values: Rationals) -> Iterator[Meeting]:
        for group, mass in self.to_plan(values).items():
            yield group, self.geometry.meeting_point(group, self.ledger.finder), mass

    def objects(self, values: Rationals, duals: Rationals) -> dict[str, Any]:
        """What the paper reads off this program alone."""
        return {}

    def representatives(self) -> Array | None:
        """The variables that stand for all others, if the program is symmetric."""
        return None

    def legend(self) -> Iterator[str]:
        """What the parts of the names stand for."""
        yield "A bare number in a name is a row of the data, counted from 0."
        yield from self.key

    def check_size(self, variables: int, entries: int, about: str = "") -> None:
        """Refuse the program, before it is built, if it is too large."""
        if variables > self.limit:
            count = f"{variables:,}" if variables < 10**15 else f"over 10^{(variables.bit_length() - 1) * 3 // 10}"
            raise LimitError(
                f"the {self.title} would have {about}{count} variables; the limit is {self.limit:,}. {REMEDY}"
            )
        reserve(BYTES_PER_ENTRY * (variables + entries), f"the {self.title}", REMEDY)

    def list_groups(self, limit: int, variables_each: int = 1) -> tuple[Groups, Rationals]:
        """The groups of a program that has up to `variables_each` variables for each."""
        if self.prune is None and choices(self.data.labels[self.rows]) * variables_each > IN_FULL:
            self.prune = True
        self._groups, costs = all_groups(self.ledger, limit=limit, useful_only=bool(self.prune), remedy=REMEDY)
        if self.prune is None and max(costs.numerators) > DEAR * costs.denominator:
            self.prune = True
            return self.list_groups(limit)
        if self.prune:
            self.notes.append(PRUNED)
        return self._groups, costs

    @cached_property
    def _group_numbers(self) -> dict[Group, int]:
        return {group: number for number, group in enumerate(self._groups)}

    def listed(self, group: Group) -> list[int]:
        """The group's number in `list_groups`; if it was pruned, those of parts that cost no more."""
        if len(group) == 1:
            return [int(self.place[group[0]])]
        if group in self._group_numbers:
            return [self._group_numbers[group]]
        point = self.geometry.meeting_point(group, self.ledger.finder)
        cost, dearest = max(zip(self.geometry.moves(np.array(group), point).values, group, strict=True))
        if cost < 1:
            return self.place[list(group)].tolist()
        return self.listed((dearest,)) + self.listed(tuple(row for row in group if row != dearest))

    def members(self, groups: Groups) -> scipy.sparse.csc_array:
        """What a unit of mass on each group takes from the weights of the `rows`."""
        return groups.renumbered(self.place).incidence(len(self.rows))

    def class_words(self, label: int) -> str:
        return f"class {excerpt(self.data.classes[label])}"

    @staticmethod
    def row_words(rows: Iterable[int]) -> str:
        *first, last = map(str, rows)
        return f"rows {', '.join(first)} and {last}" if first else f"row {last}"


def minimize(costs: Rationals, matrix: Any, senses: Array | str, rhs: Rationals) -> LinearProgram:
    return LinearProgram(matrix, np.full(len(rhs), senses), rhs, costs, np.zeros(len(costs), dtype=bool))


def scatter(count: int, entries: Iterable[tuple[int, Fraction]]) -> Rationals:
    """A vector with each amount added at its index."""
    listed = list(entries)
    bins = np.array([index for index, _ in listed], dtype=np.int64)
    return Rationals.of(amount for _, amount in listed).totals(bins, count)


def support(values: Rationals) -> Iterator[tuple[int, Fraction]]:
    """The entries that are not 0, with their indices."""
    used = np.flatnonzero(values.numerators)
    return zip(used.tolist(), values.take(used), strict=True)


def stack(piles: Iterable[list[tuple[int, Fraction]]]) -> Iterator[tuple[Group, Fraction]]:
    """Couple some piles of (row, mass): stand them side by side, and cut wherever one changes its row."""
    left = [pile[::-1] for pile in piles]
    while left := [pile for pile in left if pile]:
        height = min(pile[-1][1] for pile in left)
        yield tuple(pile[-1][0] for pile in left), height
        for pile in left:
            row, mass = pile.pop()
            if mass > height:
                pile.append((row, mass - height))
