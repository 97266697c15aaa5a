"""The lifted form (GJK 3.10), made finite by taking r in {0, 1}^K (Proposition 3.14).

minimize  sum_t B*(t) gamma_t   subject to  sum over t containing i of gamma_t = w_i

A tuple t chooses at most one point a class, whether or not they can meet. r_k is 1 where it chooses one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactrisk.data import Rationals
from exactrisk.formulations.base import Formulation, GroupMasses, minimize, scatter, sparse, support
from exactrisk.formulations.groups import choices
from exactrisk.formulations.names import Family, tag
from exactrisk.formulations.tuples import GHOST, TupleCosts, check_subsets, entries
from exactrisk.points.atoms import summed


class Lifted(Formulation):
    title = "lifted program (3.10)"
    dual_title = "dual of the lifted program (3.10)"
    serves_a_budget = False

    def build(self) -> None:
        labels = self.data.labels[self.rows]
        count, width = choices(labels), len(np.unique(labels))
        self.check_size(count, count * width)
        check_subsets(count, width)
        self.tuples = tuples = TupleCosts(self.ledger)
        digits = np.unravel_index(np.arange(1, count + 1), tuples.shape, order="F")
        self.table = np.column_stack(
            [np.append(GHOST, members)[digit] for members, digit in zip(tuples.members, digits, strict=True)]
        )
        columns, places = np.nonzero(self.table != GHOST)
        matrix = sparse((len(self.rows), count), (self.place[self.table[columns, places]], columns, 1))
        self.lp = minimize(tuples.costs(self.table), matrix, "=", self.weights)

    @property
    def variables(self) -> list[Family]:
        return [
            Family(
                len(self.table),
                lambda k: tag("o" if row == GHOST else row for row in self.table[k].tolist()),
                ("gamma", "the mass of the tuple that holds {}"),
                ("tuple", "the potentials of the tuple that holds {} add up to at most its own optimal value"),
                lambda k: [self.row_words(self.table[k][self.table[k] != GHOST])],
            )
        ]

    def legend(self) -> Iterator[str]:
        yield from super().legend()
        yield "A tuple has one place for each class; o marks a place with r = 0."

    def to_plan(self, values: Rationals) -> GroupMasses:
        used = np.flatnonzero(values.numerators)
        return summed(self.tuples.split(self.table[used], values.take(used)))

    def from_plan(self, plan: GroupMasses) -> Rationals:
        """Each group is a tuple."""
        codes = self.tuples.codes
        return scatter(len(self.table), ((codes[list(group)].sum() - 1, mass) for group, mass in plan.items()))

    def objects(self, values: Rationals, duals: Rationals) -> dict[str, Any]:
        return {"coupling": {entries(self.table[k]): mass for k, mass in support(values)}}
