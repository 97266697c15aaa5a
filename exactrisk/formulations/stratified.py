"""The stratified barycenter problem (GJK 3.1). A stratum A is a set of classes.

minimize    sum_A [ sum_z lambda_A(z) + sum_iz c(x_i, z) pi_A(i, z) ]
subject to  sum_A mu_A(i) = w_i,   sum_z pi_A(i, z) = mu_A(i),
            sum over i in class k of pi_A(i, z) = lambda_A(z) for each k in A

lambda_A lives on the meeting points of the groups whose labels are A. A stratum with none is left out.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from exactrisk.data import Rationals, excerpt
from exactrisk.formulations.base import GroupMasses, constant, scatter, sparse, support
from exactrisk.formulations.names import Family
from exactrisk.formulations.sites import OnSites
from exactrisk.points.atoms import Meeting
from exactrisk.threats.groups import spans


class Stratified(OnSites):
    title = "stratified barycenter program (3.1)"
    dual_title = "dual of the stratified barycenter program (3.1)"

    def build(self) -> None:
        groups = self.find_sites()
        labels, reach, classes = self.data.labels, self.reach, len(self.data.classes)
        numbers: dict[tuple[int, ...], int] = {}
        stratum_of = np.array(
            [numbers.setdefault(tuple(sorted(labels[list(group)].tolist())), len(numbers)) for group in groups]
        )
        self.strata = list(numbers)
        holds = np.array([(a * classes + k) for a, stratum in enumerate(self.strata) for k in stratum])

        # An atom is a stratum with a site: one variable lambda_A(z). Its classes' moves there are its arcs.
        atoms, self.atom_of = np.unique(stratum_of * len(self.sites) + self.site_of, return_inverse=True)
        self.stratum, self.site = np.divmod(atoms, len(self.sites))
        sizes = reach.sizes[self.site]
        if sizes.sum() > 4 * self.limit:
            self.check_size(int(sizes.sum()), 0, "up to ")
        atom, move = np.repeat(np.arange(len(atoms)), sizes), spans(reach.starts[self.site], sizes)
        inside = np.isin(self.stratum[atom] * classes + labels[reach.rows[move]], holds)
        self.arc_atom, self.arc_move = atom[inside], move[inside]
        self.arc_row = reach.rows[self.arc_move]
        parts, self.part_of = np.unique(self.stratum[self.arc_atom] * len(labels) + self.arc_row, return_inverse=True)
        self.part_stratum, self.part_row = np.divmod(parts, len(labels))
        seats, self.seat_of = np.unique(self.arc_atom * classes + labels[self.arc_row], return_inverse=True)
        self.seat_atom, self.seat_class = np.divmod(seats, classes)

        self.first_arc, count = len(atoms) + len(parts), len(self.rows)
        arcs, each_part = self.first_arc + np.arange(len(self.arc_row)), np.arange(len(parts))
        self.check_size(self.first_arc + len(arcs), 3 * len(arcs))
        matrix = sparse(
            (count + len(parts) + len(seats), self.first_arc + len(arcs)),
            (self.place[self.part_row], len(atoms) + each_part, 1),
            (count + self.part_of, arcs, 1),
            (count + each_part, len(atoms) + each_part, -1),
            (count + len(parts) + np.arange(len(seats)), self.seat_atom, 1),
            (count + len(parts) + self.seat_of, arcs, -1),
        )
        mass = Rationals.join([constant(len(atoms), 1), constant(len(parts) + len(arcs), 0)])
        transport = Rationals.join([constant(self.first_arc, 0), self.prices.take(self.arc_move)])
        rhs = Rationals.join([self.weights, constant(len(parts) + len(seats), 0)])
        self.set_program(mass, transport, matrix, "=", rhs)

    def _stratum_words(self, a: int) -> str:
        return f"A{a} = {{{', '.join(excerpt(self.data.classes[k]) for k in self.strata[a])}}}"

    def _atom_tag(self, k: int) -> str:
        return f"A{self.stratum[k]}_z{self.site[k]}"

    def _atom_words(self, k: int) -> list[str]:
        return [self._stratum_words(self.stratum[k]), self.site_words(self.site[k])]

    def _of_parts(self, primal: tuple[str, str], dual: tuple[str, str]) -> Family:
        return Family(
            len(self.part_row),
            lambda k: f"A{self.part_stratum[k]}_{self.part_row[k]}",
            primal,
            dual,
            lambda k: [self._stratum_words(self.part_stratum[k]), str(self.part_row[k])],
        )

    @property
    def variables(self) -> list[Family]:
        return [
            Family(
                len(self.site),
                self._atom_tag,
                ("lambda", "the mass of the barycenter of stratum {} at {}"),
                ("simplex", "the scores of the classes of {} at {} add up to at most 1"),
                self._atom_words,
            ),
            self._of_parts(
                ("mu", "the part of row {1} that joins stratum {0}"),
                ("choice", "row {1} is worth no more than it is in stratum {0}"),
            ),
            Family(
                len(self.arc_row),
                lambda k: f"A{self.stratum[self.arc_atom[k]]}_{self.arc_row[k]}_z{self.site[self.arc_atom[k]]}",
                ("pi", "the mass that row {2} sends to {1} within stratum {0}"),
                (
                    "move",
                    "in {0}, row {2} is worth no more than its class's score at {1}, plus the cost of going there",
                ),
                lambda k: [*self._atom_words(self.arc_atom[k]), str(self.arc_row[k])],
            ),
        ]

    @property
    def constraints(self) -> list[Family]:
        return [
            self.weight_family(),
            self._of_parts(
                ("leave", "the whole part of row {1} in stratum {0} is moved"),
                ("h", "what row {1} is worth in stratum {0}"),
            ),
            Family(
                len(self.seat_atom),
                lambda k: f"{self._atom_tag(self.seat_atom[k])}_k{self.seat_class[k]}",
                ("arrive", "{2} brings exactly the mass that the barycenter of {0} has at {1}"),
                ("f", "the score of {2} at {1} in stratum {0}"),
                lambda k: [*self._atom_words(self.seat_atom[k]), self.class_words(self.seat_class[k])],
            ),
        ]

    def legend(self) -> Iterator[str]:
        yield from super().legend()
        yield from map(self._stratum_words, range(len(self.strata)))

    def meetings(self, values: Rationals) -> Iterator[Meeting]:
        """Proposition 3.8: the plans of one stratum are glued along its barycenter."""
        moved = support(values.take(slice(self.first_arc, None)))
        atoms, rows = self.arc_atom, self.arc_row
        return self.glue((atoms[k], self.site[atoms[k]], int(rows[k]), mass) for k, mass in moved)

    def from_plan(self, plan: GroupMasses) -> Rationals:
        """Proposition 3.9: each coupling is pushed forward to its groups' meeting points."""
        keys, entries = self.arc_atom * len(self.data) + self.arc_row, []
        for number, group, mass in self.parts(plan):
            atom = self.atom_of[number]
            arcs = np.searchsorted(keys, atom * len(self.data) + np.array(group))
            columns = [atom, *len(self.site) + self.part_of[arcs], *self.first_arc + arcs]
            entries += [(column, mass) for column in columns]
        return scatter(len(self.lp.costs), entries)

    def from_potentials(self, potentials: Rationals) -> Rationals:
        scores = self.scores(potentials, self.arc_move, self.seat_of, len(self.seat_atom))
        return Rationals.join([potentials, potentials.take(self.place[self.part_row]), scores])
