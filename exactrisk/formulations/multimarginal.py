"""The multimarginal form by strata (GJK 3.6), and its dual (3.13).

minimize  sum_G (1 + c_G) m_G   subject to  sum over G containing i of m_G = w_i
maximize  sum_i w_i g_i         subject to  sum over i in G of g_i <= 1 + c_G
"""

from __future__ import annotations

from exactrisk.data import Rationals
from exactrisk.formulations.base import Formulation, GroupMasses, scatter, support
from exactrisk.formulations.names import Family, Index
from exactrisk.threats import Group


def _tag(group: Group) -> str:
    return "_".join(map(str, group))


class Multimarginal(Formulation):
    title = "multimarginal program by strata (3.6)"
    dual_title = "dual (3.13) of the multimarginal program"

    def build(self) -> None:
        groups, costs = self.list_groups(self.limit // 2)
        self.check_size(len(groups), len(groups.rows))
        self.set_program(Rationals.ones(len(groups)), costs, self.members(groups), "=", self.weights)
        self.name_groups()

    def name_groups(self) -> None:
        indices = Index(self._groups, _tag, self._mass_words), Index(self._groups, None, self._limit_words)
        self.variables = [Family(("m", "the mass {0}"), ("group", "{1}"), *indices)]

    def _mass_words(self, group: Group) -> str:
        rows = self.row_words(group)
        return f"that each of {rows} sends to their meeting point" if group[1:] else f"of {rows} that meets no other"

    def _limit_words(self, group: Group) -> str:
        if len(group) == 1:
            return f"the potential of {self.row_words(group)} is at most 1"
        cost = "the multiplier times the cost" if self.geometry.threat.allowance else "the cost"
        more = "" if self.geometry.hard else f" plus {cost} of meeting"
        return f"{self.row_words(group)} can meet, so their potentials add up to at most 1{more}"

    def to_plan(self, values: Rationals) -> GroupMasses:
        return {self._groups[k]: mass for k, mass in support(values)}

    def from_plan(self, plan: GroupMasses) -> Rationals:
        return scatter(len(self._groups), ((k, mass) for group, mass in plan.items() for k in self.listed(group)))
