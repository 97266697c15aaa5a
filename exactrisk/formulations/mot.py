"""Multimarginal optimal transport with a ghost (GJK 1.2, 2.10, 2.11), and its dual (2.12).

minimize  sum_t c(t) pi_t                    over couplings of K copies of nu = (mu + ghost) / 2
maximize  sum_j sum_a nu(a) phi_j(a)         subject to  sum_j phi_j(t_j) <= c(t)

c(t) is B* of the measure with mass 1/K on each entry of t but the ghost. The optimum is B*/2 (Theorem 2.8).
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError
from exactrisk.formulations.base import LIMIT, REMEDY, Formulation, GroupMasses, constant, minimize, scatter, support
from exactrisk.formulations.names import Family, tag
from exactrisk.formulations.tuples import GHOST, TupleCosts, check_subsets, entries
from exactrisk.ledger import Ledger
from exactrisk.points.atoms import summed
from exactrisk.runtime import reserve

HALF = Fraction(1, 2)


class GhostTensor(NamedTuple):
    """The data of (1.2). Each of the K axes runs over `rows`, whose last entry is the ghost, -1."""

    rows: Array
    marginal: Rationals  # the same on every axis
    costs: Rationals  # flat, in C order: `costs.floats().reshape(shape)` is the tensor
    shape: tuple[int, ...]
    tuples: TupleCosts

    def table(self, flat: Array) -> Array:
        """The rows of some cells, one cell a line."""
        return self.rows[np.column_stack(np.unravel_index(flat, self.shape))]

    def plan(self, flat: Array, masses: Rationals) -> GroupMasses:
        """Masses on groups, as in (3.6), from masses on some cells. They cost twice as much."""
        return summed(self.tuples.split(self.table(flat), masses * Fraction(2, len(self.shape))))


def ghost_tensor(ledger: Ledger, limit: int = LIMIT, remedy: str = REMEDY) -> GhostTensor:
    """The costs and the marginals of (1.2). More than `limit` cells raise a `LimitError` that ends with `remedy`."""
    rows, classes = np.append(ledger.rows, GHOST), len(ledger.data.classes)
    shape, count = (len(rows),) * classes, len(rows) ** classes
    if count > limit:
        raise LimitError(f"the ghost tensor would have {len(rows):,}^{classes} cells; the limit is {limit:,}. {remedy}")
    check_subsets(math.comb(len(rows) + classes - 1, classes), classes)
    reserve(count * (40 + 8 * classes), "the ghost tensor", remedy)
    # The cost is symmetric, so only the cells whose entries ascend are worked out.
    cells = np.indices(shape, np.int32).reshape(classes, -1)
    for end in range(classes - 1, 0, -1):  # sorting whole axes is faster than sorting millions of short lines
        for j in range(end):
            cells[j], cells[j + 1] = np.minimum(cells[j], cells[j + 1]), np.maximum(cells[j], cells[j + 1])
    twin = np.ravel_multi_index(tuple(cells), shape)
    ascending = twin == np.arange(count)
    tuples = TupleCosts(ledger)
    costs = tuples.costs(rows[cells[:, ascending].T]) * Fraction(1, classes)
    marginal = Rationals.join([ledger.weights.take(ledger.rows), constant(1, 1)]) * HALF
    return GhostTensor(rows, marginal, costs.take((np.cumsum(ascending) - 1)[twin]), shape, tuples)


class Mot(Formulation):
    title = "multimarginal transport program with a ghost (1.2)"
    dual_title = "dual (2.12) of the multimarginal transport program with a ghost"
    risk_formula = "1 - 2 * optimum"
    serves_a_budget = False

    def build(self) -> None:
        self.side, self.classes = side, classes = len(self.rows) + 1, len(self.data.classes)
        count = side**classes
        self.check_size(count, count * classes)
        self.tensor = tensor = ghost_tensor(self.ledger, self.limit)
        rows = np.indices(tensor.shape, np.int32).reshape(classes, -1).T + side * np.arange(classes, dtype=np.int32)
        starts = np.arange(0, rows.size + 1, classes, dtype=np.int32)
        matrix = scipy.sparse.csc_array((np.ones(rows.size, np.int64), rows.ravel(), starts), (side * classes, count))
        self.lp = minimize(tensor.costs, matrix, "=", Rationals.join([tensor.marginal] * classes))

    def _entries(self) -> tuple[list[str], list[str]]:
        """What an axis runs over, in names and in words."""
        return [*map(str, self.rows), "ghost"], [*(f"row {row}" for row in self.rows), "the ghost"]

    @property
    def variables(self) -> list[Family]:
        (names, words), side, classes = self._entries(), self.side, self.classes
        strides = [side**j for j in reversed(range(classes))]
        return [
            Family(
                side**classes,
                lambda k: tag([names[k // stride % side] for stride in strides]),
                ("pi", "the coupling's mass on the tuple ({})"),
                ("tuple", "the potentials of the tuple ({}) add up to at most its cost"),
                lambda k: [", ".join(words[k // stride % side] for stride in strides)],
            )
        ]

    @property
    def constraints(self) -> list[Family]:
        (names, words), side, classes = self._entries(), self.side, self.classes
        return [
            Family(
                side * classes,
                lambda k: f"j{k // side}_{names[k % side]}",
                ("marginal", "marginal {} of the coupling gives {} half its weight"),
                ("phi", "the potential of {1} in marginal {0}"),
                lambda k: [str(k // side), words[k % side]],
            )
        ]

    def representatives(self) -> Array:
        cells = np.indices(self.tensor.shape).reshape(self.classes, -1)
        return np.flatnonzero((np.diff(cells, axis=0) >= 0).all(axis=0))

    def legend(self) -> Iterator[str]:
        yield from super().legend()
        yield "j0, j1, ... are the marginals, one for each class."

    def risk(self, value: Fraction) -> Fraction:
        return 1 - 2 * value

    def to_plan(self, values: Rationals) -> GroupMasses:
        used = np.flatnonzero(values.numerators)
        return self.tensor.plan(used, values.take(used))

    def from_plan(self, plan: GroupMasses) -> Rationals:
        """A group fills a tuple as often as it fits, ghosts take the other places, and all rotations share the mass."""
        cells = []
        for group, mass in plan.items():
            copies = self.classes // len(group)
            line = self.place[list(group)].tolist() * copies + [self.side - 1] * (self.classes % len(group))
            for turn in range(self.classes):
                cell = np.ravel_multi_index(line[turn:] + line[:turn], self.tensor.shape)
                cells.append((int(cell), mass / (2 * copies)))
        count = len(self.tensor.costs)
        return scatter(count, [*cells, (count - 1, 1 - sum((mass for _, mass in cells), Fraction(0)))])

    def to_potentials(self, duals: Rationals) -> Rationals:
        sums = duals.numerators.reshape(self.classes, -1).sum(axis=0)
        return Rationals(sums[:-1] + sums[-1], duals.denominator)

    def from_potentials(self, potentials: Rationals) -> Rationals:
        return Rationals.join([potentials * Fraction(1, self.classes), constant(1, 0)] * self.classes)

    def objects(self, values: Rationals, duals: Rationals) -> dict[str, Any]:
        coupling = {entries(self.tensor.table(np.array([k]))[0]): mass for k, mass in support(values)}
        phi = np.array(duals).reshape(self.classes, -1)
        return {"coupling": coupling, "phi": [dict(zip(entries(self.tensor.rows), line, strict=True)) for line in phi]}
