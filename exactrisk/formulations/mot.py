"""Multimarginal optimal transport with a ghost (GJK 1.2, 2.10, 2.11), and its dual (2.12).

minimize  sum_t c(t) pi_t                    over couplings of K copies of nu = (mu + ghost) / 2
maximize  sum_j sum_a nu(a) phi_j(a)         subject to  sum_j phi_j(t_j) <= c(t)

c(t) is B* of the measure with mass 1/K on each entry of t but the ghost. The optimum is B*/2 (Theorem 2.8).
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError
from exactrisk.formulations.base import REMEDY, Formulation, GroupMasses, minimize, scatter
from exactrisk.formulations.names import Family, Index
from exactrisk.formulations.tuples import GHOST, Tuples, check_subsets, coupling, entries
from exactrisk.ledger import Ledger
from exactrisk.runtime import reserve
from exactrisk.threats import Groups

HALF = Fraction(1, 2)


class GhostTensor:
    """The data of (1.2), on the points that have `weights`. More than `limit` cells raise a `LimitError`.

    Each of the K axes runs over `rows`, whose last entry is the ghost, -1. Cells are listed flat, in C order.
    """

    def __init__(self, ledger: Ledger, weights: Rationals, limit: int, remedy: str) -> None:
        points, classes = np.flatnonzero(weights.numerators), len(ledger.data.classes)
        self.rows, side = np.append(points, GHOST), len(points) + 1
        self.shape, count = (side,) * classes, side**classes
        if count > limit:
            raise LimitError(f"the ghost tensor would have {side:,}^{classes} cells; the limit is {limit:,}. {remedy}")
        check_subsets(math.comb(side + classes - 1, classes), classes)
        reserve(count * (40 + 12 * classes), "the ghost tensor", remedy)
        self.places = np.indices(self.shape, np.int32).reshape(classes, -1)  # of each cell, one line an axis
        # The cost is symmetric, so only the cells whose entries ascend are worked out.
        cells = self.places.copy()
        for end in range(classes - 1, 0, -1):  # sorting whole axes is faster than sorting millions of short lines
            for j in range(end):
                cells[j], cells[j + 1] = np.minimum(cells[j], cells[j + 1]), np.maximum(cells[j], cells[j + 1])
        twin = np.ravel_multi_index(tuple(cells), self.shape)
        ascends = twin == np.arange(count)
        self.ascending = np.flatnonzero(ascends)
        self.tuples = Tuples(ledger, points, self.rows[cells[:, self.ascending].T])
        self.tuple_of = (np.cumsum(ascends) - 1)[twin]
        self.costs = (self.tuples.costs * Fraction(1, classes)).take(self.tuple_of)
        self.marginals = Rationals.join([weights.take(points), Rationals.ones(1)] * classes) * HALF  # end to end

    def cells(self) -> Groups:
        """Each cell, as the group of the entries of the `marginals` to which it adds."""
        return Groups.columns(*(line + len(self.rows) * axis for axis, line in enumerate(self.places)))


def _tag(line: Array) -> str:
    return "_".join("ghost" if row == GHOST else str(row) for row in line.tolist())


def _words(line: Array) -> str:
    return ", ".join("the ghost" if row == GHOST else f"row {row}" for row in line)


class Mot(Formulation):
    title = "multimarginal transport program with a ghost (1.2)"
    dual_title = "dual (2.12) of the multimarginal transport program with a ghost"
    risk_formula = "1 - 2 * optimum"
    serves_a_budget = False
    key = ("j0, j1, ... are the marginals, one for each class.",)

    def build(self) -> None:
        side = len(self.rows) + 1
        self.classes = classes = len(self.data.classes)
        self.check_size(side**classes, side**classes * classes)
        self.tensor = tensor = GhostTensor(self.ledger, self.ledger.weights, self.limit, REMEDY)
        self.table = tensor.rows[tensor.places.T]
        self.lp = minimize(tensor.costs, tensor.cells().incidence(side * classes), "=", tensor.marginals)
        self.variables = [
            Family(
                ("pi", "the coupling's mass on the tuple ({})"),
                ("tuple", "the potentials of the tuple ({}) add up to at most its cost"),
                Index(self.table, _tag, _words),
            )
        ]
        self.constraints = [
            Family(
                ("marginal", "marginal {} of the coupling gives {} half its weight"),
                ("phi", "the potential of {1} in marginal {0}"),
                Index(np.arange(classes).repeat(side), "j{}".format),
                Index(np.tile(tensor.rows, classes)[:, None], _tag, _words),
            )
        ]

    def representatives(self) -> Array:
        return self.tensor.ascending

    def risk(self, value: Fraction) -> Fraction:
        return 1 - 2 * value

    def to_plan(self, values: Rationals) -> GroupMasses:
        """The masses on groups cost twice as much as those on the cells."""
        used, tuples = np.flatnonzero(values.numerators), self.tensor.tuples
        masses = values.take(used).totals(self.tensor.tuple_of[used], len(tuples.table))
        return tuples.plan(masses * Fraction(2, self.classes))

    def from_plan(self, plan: GroupMasses) -> Rationals:
        """A group fills a tuple as often as it fits, ghosts take the other places, and all rotations share the mass."""
        cells = []
        for group, mass in plan.items():
            copies, ghosts = divmod(self.classes, len(group))
            line = self.place[list(group)].tolist() * copies + [len(self.rows)] * ghosts
            for turn in range(self.classes):
                cells.append(
                    (int(np.ravel_multi_index(line[turn:] + line[:turn], self.tensor.shape)), mass / (2 * copies))
                )
        count = len(self.table)
        return scatter(count, [*cells, (count - 1, 1 - sum((mass for _, mass in cells), Fraction(0)))])

    def to_potentials(self, duals: Rationals) -> Rationals:
        sums = duals.numerators.reshape(self.classes, -1).sum(axis=0)
        return Rationals(sums[:-1] + sums[-1], duals.denominator)

    def from_potentials(self, potentials: Rationals) -> Rationals:
        return Rationals.join([potentials * Fraction(1, self.classes), Rationals.zeros(1)] * self.classes)

    def objects(self, values: Rationals, duals: Rationals) -> dict[str, Any]:
        rows = entries(self.tensor.rows)
        phi = [dict(zip(rows, line, strict=True)) for line in np.array(duals).reshape(self.classes, -1)]
        return {"coupling": coupling(self.table, values), "phi": phi}
