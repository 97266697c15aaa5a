"""The lifted form (GJK 3.10), made finite by taking r in {0, 1}^K (Proposition 3.14).

minimize  sum_t B*(t) gamma_t   subject to  sum over t containing i of gamma_t = w_i

A tuple t chooses at most one point a class, whether or not they can meet. r_k is 1 where it chooses one.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.formulations.base import Formulation, GroupMasses, minimize, scatter
from exactrisk.formulations.groups import choices
from exactrisk.formulations.names import Family, Index
from exactrisk.formulations.tuples import GHOST, Tuples, by_class, check_subsets, coupling
from exactrisk.threats import Groups


class Lifted(Formulation):
    title = "lifted program (3.10)"
    dual_title = "dual of the lifted program (3.10)"
    serves_a_budget = False
    key = ("A tuple has one place for each class; o marks a place with r = 0.",)

    def build(self) -> None:
        labels = self.data.labels[self.rows]
        count, width = choices(labels), len(np.unique(labels))
        self.check_size(count, count * width)
        check_subsets(count, width)
        # The first class varies fastest, so that line k holds the choice whose number is k + 1.
        axes = np.meshgrid(*(np.append(GHOST, rows) for rows in by_class(self.data.labels, self.rows)), indexing="ij")
        table = np.column_stack([axis.ravel("F")[1:] for axis in axes])
        self.tuples, chosen = Tuples(self.ledger, self.rows, table), table != GHOST
        matrix = self.members(Groups.sized(chosen.sum(axis=1), table[chosen]).sorted())
        self.lp = minimize(self.tuples.costs, matrix, "=", self.weights)
        self.variables = [
            Family(
                ("gamma", "the mass of the tuple that holds {}"),
                ("tuple", "the potentials of the tuple that holds {} add up to at most its own optimal value"),
                Index(table, self._tag, self._words),
            )
        ]

    def _tag(self, line: Array) -> str:
        return "_".join("o" if row == GHOST else str(row) for row in line.tolist())

    def _words(self, line: Array) -> str:
        return self.row_words(line[line != GHOST])

    def to_plan(self, values: Rationals) -> GroupMasses:
        return self.tuples.plan(values)

    def from_plan(self, plan: GroupMasses) -> Rationals:
        """Each group is a tuple."""
        codes = self.tuples.codes
        return scatter(len(self.lp.costs), ((codes[list(group)].sum() - 1, mass) for group, mass in plan.items()))

    def objects(self, values: Rationals, duals: Rationals) -> dict[str, Any]:
        return {"coupling": coupling(self.tuples.table, values)}
