"""The multimarginal form by strata (GJK 3.6), and its dual (3.13).

minimize  sum_G (1 + c_G) m_G   subject to  sum over G containing i of m_G = w_i
maximize  sum_i w_i g_i         subject to  sum over i in G of g_i <= 1 + c_G
"""

from __future__ import annotations

from exactrisk.data import Rationals
from exactrisk.formulations.base import Formulation, GroupMasses, constant, scatter, sparse, support
from exactrisk.formulations.names import Family, tag


class Multimarginal(Formulation):
    title = "multimarginal program by strata (3.6)"
    dual_title = "dual (3.13) of the multimarginal program"

    def build(self) -> None:
        groups, costs = self.list_groups(self.limit // 2)
        self.check_size(len(groups), len(groups.rows))
        matrix = sparse((len(self.rows), len(groups)), (self.place[groups.rows], groups.owners, 1))
        self.set_program(constant(len(groups), 1), costs, matrix, "=", self.weights)

    @property
    def variables(self) -> list[Family]:
        groups = self._groups
        return [Family(len(groups), lambda k: tag(groups[k]), ("m", "the mass {0}"), ("group", "{1}"), self._words)]

    def _words(self, k: int) -> list[str]:
        rows = self.row_words(self._groups[k])
        if self._groups.sizes[k] == 1:
            return [f"of {rows} that meets no other", f"the potential of {rows} is at most 1"]
        cost = "the multiplier times the cost" if self.geometry.threat.allowance else "the cost"
        return [
            f"that each of {rows} sends to their meeting point",
            f"{rows} can meet, so their potentials add up to at most 1"
            + ("" if self.geometry.hard else f" plus {cost} of meeting"),
        ]

    def to_plan(self, values: Rationals) -> GroupMasses:
        return {self._groups[k]: mass for k, mass in support(values)}

    def from_plan(self, plan: GroupMasses) -> Rationals:
        return scatter(len(self._groups), ((k, mass) for group, mass in plan.items() for k in self.listed(group)))
