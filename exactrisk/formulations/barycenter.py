"""The generalized barycenter problem (GJK 2.8), and its dual (3.12).

minimize  sum_z lambda(z) + sum_iz c(x_i, z) pi(i, z)
          subject to  sum_z pi(i, z) = w_i,   lambda(z) >= sum over i in class k of pi(i, z)
maximize  sum_i w_i g_i   subject to  g_i <= f_k(z) + c(x_i, z) for i in class k,   sum_k f_k(z) <= 1
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.formulations.base import GroupMasses, constant, scatter, sparse, support
from exactrisk.formulations.names import Family
from exactrisk.formulations.sites import OnSites
from exactrisk.points.atoms import Meeting
from exactrisk.points.codec import named
from exactrisk.threats import Group
from exactrisk.threats.abilities import Located


class Barycenter(OnSites):
    title = "generalized barycenter program (2.8)"
    dual_title = "dual (3.12) of the generalized barycenter program"

    def build(self) -> None:
        if not isinstance(self.geometry, Located):
            self.find_sites()
        else:
            self._take_all_locations(self.geometry.reachable(self.rows))
        count, sites, reach, classes = len(self.rows), len(self.sites), self.reach, len(self.data.classes)
        self.check_size(sites + len(reach.rows), 3 * len(reach.rows))
        # A cover is a site with a class that can reach it: there lambda must dominate that class.
        covers, self.cover_of = np.unique(reach.owners * classes + self.data.labels[reach.rows], return_inverse=True)
        self.cover_site, self.cover_class = np.divmod(covers, classes)
        moves = sites + np.arange(len(reach.rows))
        matrix = sparse(
            (count + len(covers), sites + len(moves)),
            (self.place[reach.rows], moves, 1),
            (count + np.arange(len(covers)), self.cover_site, 1),
            (count + self.cover_of, moves, -1),
        )
        self.set_program(
            Rationals.join([constant(sites, 1), constant(len(moves), 0)]),
            Rationals.join([constant(sites, 0), self.prices]),
            matrix,
            np.repeat(["=", ">"], [count, len(covers)]),
            Rationals.join([self.weights, constant(len(covers), 0)]),
        )

    def _take_all_locations(self, reachable: Array) -> None:
        """A finite space names its sites itself, so no group needs to be listed."""
        self.check_size(int(reachable.sum()), 3 * int(reachable.sum()))
        self.reached = np.flatnonzero(reachable.any(axis=0))
        self.sites = [Rationals.whole([z]) for z in self.reached]
        self.price_moves([self.rows] * len(self.sites), np.empty(0))

    @property
    def variables(self) -> list[Family]:
        rows, owners = self.reach.rows, self.reach.owners
        return [
            Family(
                len(self.sites),
                "z{}".format,
                ("lambda", "the barycenter's mass at {}"),
                ("simplex", "the classifier's probabilities at {} add up to at most 1"),
                lambda z: [self.site_words(z)],
            ),
            Family(
                len(rows),
                lambda k: f"{rows[k]}_z{owners[k]}",
                ("pi", "the mass that row {} sends to {}"),
                ("move", "row {} is worth no more than its class's probability at {}, plus the cost of going there"),
                lambda k: [str(rows[k]), self.site_words(owners[k])],
            ),
        ]

    @property
    def constraints(self) -> list[Family]:
        covers = Family(
            len(self.cover_site),
            lambda k: f"k{self.cover_class[k]}_z{self.cover_site[k]}",
            ("dominate", "the barycenter covers the perturbed {} at {}"),
            ("f", "the probability that the classifier gives to {} at {}"),
            lambda k: [self.class_words(self.cover_class[k]), self.site_words(self.cover_site[k])],
        )
        return [self.weight_family(), covers]

    def meetings(self, values: Rationals) -> Iterator[Meeting]:
        moved = support(values.take(slice(len(self.sites), None)))
        return self.glue((0, int(self.reach.owners[k]), int(self.reach.rows[k]), mass) for k, mass in moved)

    def _placed(self, plan: GroupMasses) -> Iterator[tuple[int, Group, Fraction]]:
        if not isinstance(self.geometry, Located):
            yield from ((self.site_of[number], group, mass) for number, group, mass in self.parts(plan))
            return
        for group, mass in plan.items():
            z = int(self.geometry.meeting_point(group, self.ledger.finder)[0])
            yield int(np.searchsorted(self.reached, z)), group, mass

    def from_plan(self, plan: GroupMasses) -> Rationals:
        entries = (
            (column, mass)
            for site, group, mass in self._placed(plan)
            for column in (site, *(len(self.sites) + self.move(site, row) for row in group))
        )
        return scatter(len(self.lp.costs), entries)

    def from_potentials(self, potentials: Rationals) -> Rationals:
        moves = np.arange(len(self.cover_of))
        return Rationals.join([potentials, self.scores(potentials, moves, self.cover_of, len(self.cover_site))])

    def objects(self, values: Rationals, duals: Rationals) -> dict[str, Any]:
        classes, scores = self.data.classes.tolist(), duals.take(slice(len(self.rows), None))
        f: dict[Any, dict[Any, Fraction]] = {label: {} for label in classes}
        for k, score in support(scores):
            f[classes[self.cover_class[k]]][named(self.geometry, self.sites[self.cover_site[k]])] = score
        return {"f": f}
