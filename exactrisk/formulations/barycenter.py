"""The generalized barycenter problem (GJK 2.8), and its dual (3.12).

minimize  sum_z lambda(z) + sum_iz c(x_i, z) pi(i, z)
          subject to  sum_z pi(i, z) = w_i,   lambda(z) >= sum over i in class k of pi(i, z)
maximize  sum_i w_i g_i   subject to  g_i <= f_k(z) + c(x_i, z) for i in class k,   sum_k f_k(z) <= 1
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.formulations.base import GroupMasses, support
from exactrisk.formulations.names import Family, Index
from exactrisk.formulations.sites import OnSites
from exactrisk.points.codec import named
from exactrisk.threats import Group, Groups
from exactrisk.threats.abilities import Located


class Barycenter(OnSites):
    title = "generalized barycenter program (2.8)"
    dual_title = "dual (3.12) of the generalized barycenter program"

    def build(self) -> None:
        if isinstance(self.geometry, Located):
            self._take_all_locations(self.geometry.reachable(self.rows))
        else:
            self.find_sites()
        rows = self.reach.rows
        self.check_size(len(self.sites) + len(rows), 3 * len(rows))
        self.set_blocks([[None, self.members(Groups.columns(rows))], self.find_seats()], ">")
        self.variables = [
            Family(
                ("lambda", "the barycenter's mass at {}"),
                ("simplex", "the classifier's probabilities at {} add up to at most 1"),
                self.by_site(self.site),
            ),
            Family(
                ("pi", "the mass that row {} sends to {}"),
                ("move", "row {} is worth no more than its class's probability at {}, plus the cost of going there"),
                Index(rows),
                self.by_site(self.reach.owners),
            ),
        ]
        self.constraints.append(
            Family(
                ("dominate", "the barycenter covers the perturbed {} at {}"),
                ("f", "the probability that the classifier gives to {} at {}"),
                self.by_class(),
                self.by_site(self.seat_atom),
            )
        )

    def _take_all_locations(self, reachable: Array) -> None:
        """A finite space names its sites itself, so no group needs to be listed."""
        self.check_size(int(reachable.sum()), 3 * int(reachable.sum()))
        self.reached = np.flatnonzero(reachable.any(axis=0))
        self.sites = [Rationals.whole([z]) for z in self.reached]
        self.price_moves([self.rows] * len(self.sites), np.empty(0))

    def placed(self, group: Group) -> list[tuple[int, Group]]:
        if not isinstance(self.geometry, Located):
            return super().placed(group)
        location = int(self.geometry.meeting_point(group, self.ledger.finder)[0])
        return [(int(np.searchsorted(self.reached, location)), group)]

    def from_plan(self, plan: GroupMasses) -> Rationals:
        return Rationals.join(self.pushed(plan))

    def from_potentials(self, potentials: Rationals) -> Rationals:
        return Rationals.join([potentials, self.scores(potentials)])

    def objects(self, values: Rationals, duals: Rationals) -> dict[str, Any]:
        classes, scores = self.data.classes.tolist(), duals.take(slice(len(self.rows), None))
        f: dict[Any, dict[Any, Fraction]] = {label: {} for label in classes}
        for k, score in support(scores):
            f[classes[self.seat_class[k]]][named(self.geometry, self.sites[self.seat_atom[k]])] = score
        return {"f": f}
