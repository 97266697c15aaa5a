"""The stratified barycenter problem (GJK 3.1). A stratum A is a set of classes.

minimize    sum_A [ sum_z lambda_A(z) + sum_iz c(x_i, z) pi_A(i, z) ]
subject to  sum_A mu_A(i) = w_i,   sum_z pi_A(i, z) = mu_A(i),
            sum over i in class k of pi_A(i, z) = lambda_A(z) for each k in A

lambda_A lives on the meeting points of the groups whose labels are A. A stratum with none is left out.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from exactrisk.data import Array, Rationals, excerpt
from exactrisk.formulations.base import GroupMasses
from exactrisk.formulations.names import Family, Index
from exactrisk.formulations.sites import OnSites, distinct
from exactrisk.lp.program import totals
from exactrisk.threats import Group, Groups
from exactrisk.threats.groups import spans


class Stratified(OnSites):
    title = "stratified barycenter program (3.1)"
    dual_title = "dual of the stratified barycenter program (3.1)"

    def build(self) -> None:
        self._split_sites(self.find_sites())
        atoms, rows = self.reach.owners, self.reach.rows
        # A part is a stratum with a row that moves in it: one variable mu_A(i).
        part_stratum, self.part_row, self.part_of = distinct(self.stratum[atoms], rows)
        self.check_size(len(self.site) + len(part_stratum) + len(rows), 3 * len(rows))
        masses, arrivals = self.find_seats()
        self.set_blocks(
            [
                [None, self.members(Groups.columns(self.part_row)), None],
                [None, -totals(np.arange(len(part_stratum))), totals(self.part_of)],
                [masses, None, arrivals],
            ],
            "=",
        )
        by_part = self._by_stratum(part_stratum), Index(self.part_row)
        self.variables = [
            Family(
                ("lambda", "the mass of the barycenter of stratum {} at {}"),
                ("simplex", "the scores of the classes of {} at {} add up to at most 1"),
                self._by_stratum(self.stratum),
                self.by_site(slice(None)),
            ),
            Family(
                ("mu", "the part of row {1} that joins stratum {0}"),
                ("choice", "row {1} is worth no more than it is in stratum {0}"),
                *by_part,
            ),
            Family(
                ("pi", "the mass that row {1} sends to {2} within stratum {0}"),
                ("move", "in {}, row {} is worth no more than its class's score at {}, plus the cost of going there"),
                self._by_stratum(self.stratum[atoms]),
                Index(rows),
                self.by_site(atoms),
            ),
        ]
        self.constraints += [
            Family(
                ("leave", "the whole part of row {1} in stratum {0} is moved"),
                ("h", "what row {1} is worth in stratum {0}"),
                *by_part,
            ),
            Family(
                ("arrive", "{2} brings exactly the mass that the barycenter of {0} has at {1}"),
                ("f", "the score of {2} at {1} in stratum {0}"),
                self._by_stratum(self.stratum[self.seat_atom]),
                self.by_site(self.seat_atom),
                self.by_class(),
            ),
        ]

    def _split_sites(self, groups: Groups) -> None:
        """An atom is a stratum with a site: one variable lambda_A(z). Only the stratum's classes move to it."""
        labels, classes = self.data.labels, len(self.data.classes)
        numbers: dict[Group, int] = {}
        stratum_of = [numbers.setdefault(stratum, len(numbers)) for stratum in groups.renumbered(labels).sorted()]
        self.strata = Groups.of(numbers)
        self.stratum, self.site, self.atom_of = distinct(np.array(stratum_of), self.atom_of)
        reach = self.reach
        if (count := int(reach.sizes[self.site].sum())) > 4 * self.limit:
            self.check_size(count, 0, "up to ")
        near, moves = reach.take(self.site), spans(reach.starts[self.site], reach.sizes[self.site])
        inside = np.isin(
            self.stratum[near.owners] * classes + labels[near.rows], self.strata.owners * classes + self.strata.rows
        )
        self.reach = Groups.sized(np.bincount(near.owners[inside]), near.rows[inside])
        self.prices = self.prices.take(moves[inside])

    def _by_stratum(self, strata: Array) -> Index:
        return Index(strata, "A{}".format, self._stratum_words)

    def _stratum_words(self, a: int) -> str:
        return f"A{a} = {{{', '.join(excerpt(self.data.classes[k]) for k in self.strata[a])}}}"

    def legend(self) -> Iterator[str]:
        yield from super().legend()
        yield from map(self._stratum_words, range(len(self.strata)))

    def from_plan(self, plan: GroupMasses) -> Rationals:
        masses, moves = self.pushed(plan)
        return Rationals.join([masses, moves.totals(self.part_of, len(self.part_row)), moves])

    def from_potentials(self, potentials: Rationals) -> Rationals:
        return Rationals.join([potentials, potentials.take(self.place[self.part_row]), self.scores(potentials)])
