"""The locations on which a barycenter can live (GJK Corollary 3.12), and the moves that reach them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import repeat
from typing import Any

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError
from exactrisk.formulations.base import (
    DEAR,
    PRUNED,
    REMEDY,
    Formulation,
    GroupMasses,
    scatter,
    stack,
    support,
)
from exactrisk.formulations.names import Index
from exactrisk.lp.program import totals
from exactrisk.points.atoms import Atoms, Meeting, place_words, summed
from exactrisk.points.codec import named
from exactrisk.runtime import blocks, reserve, tick
from exactrisk.threats import Group, Groups
from exactrisk.threats.base import each

VARIABLES_PER_SITE = 40  # a site takes about as long to place as this many variables take to build
COMPARISONS = 2 * 10**10  # of two features, in the search for each point's neighbours
LISTED = 1000  # sites that a legend spells out


def distinct(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The distinct pairs of two arrays, in order: both their halves, and which of them each given pair is."""
    _, places, inverse = np.unique(first * (second.max() + 1) + second, return_index=True, return_inverse=True)
    return first[places], second[places], inverse


class OnSites(Formulation):
    """A program whose first variables are the barycenter's masses, its atoms, and whose last are moves to them.

    There is an atom at each of the `sites`, unless the program splits them up.
    """

    sites: list[Rationals]
    site: Array  # of each atom
    atom_of: Array  # each listed group's atom
    reach: Groups  # for each atom, the rows that can move there
    prices: Rationals  # of those moves, end to end

    def find_sites(self) -> Groups:
        """Take the groups' meeting points as the sites, and return the groups."""
        if len(self.rows) ** 2 * self.data.dimension > COMPARISONS:
            raise LimitError(f"{len(self.rows):,} points are too many for the {self.title}. {REMEDY}")
        groups, _ = self.list_groups(max(self.limit // VARIABLES_PER_SITE, min(self.limit, 1000)), len(self.rows))
        tick("meeting points")
        near = self._near(groups)
        estimate = int(np.bitwise_count(near).sum())
        if estimate > 2 * self.limit:
            self.check_size(estimate, 0, "up to ")
        reserve(120 * len(groups) * self.data.dimension, "the meeting points", REMEDY)
        points = (self.geometry.meeting_point(group, self.ledger.finder) for group in each(groups))
        atoms = Atoms(self.geometry, zip(groups, points, repeat(Fraction(0))))
        self.sites, self.atom_of = atoms.points, np.array([place for _, place, _ in atoms.meetings])
        candidates = np.zeros_like(near[: len(self.sites)])
        np.bitwise_or.at(candidates, self.atom_of, near)
        members = self.atom_of[groups.owners] * len(self.data) + groups.rows
        rows = (self.rows[np.flatnonzero(np.unpackbits(bits))] for bits in candidates)
        self.price_moves(rows, members)
        return groups

    def _near(self, groups: Groups) -> Array:
        """As bits over `rows`: the points that may reach each group's site, since they are near all its members."""
        count, geometry = len(self.rows), self.geometry
        reserve((len(groups.rows) + 2 * len(groups)) * count / 8, "the moves to the meeting points", REMEDY)
        table = np.tile(np.packbits(np.ones(count, dtype=bool)), (count, 1))
        if geometry.hard or self.prune:
            for block in blocks(count, count, 10**6):
                some = self.rows[block]
                values = geometry.pair_values(np.repeat(some, count), np.tile(self.rows, len(some)))
                table[block] = np.packbits(values.reshape(-1, count) < np.inf, axis=1)
        return np.bitwise_and.reduceat(table[self.place[groups.rows]], groups.starts[:-1])

    def price_moves(self, candidates: Iterable[Array], members: Array) -> None:
        """Keep each site's candidates that can move there. Pruning spares `members`, coded as site * rows + row."""
        tick("pricing moves")
        spared, reach, prices = set(members.tolist()), [], []
        for site, rows in enumerate(candidates):
            tick()
            values, kept = self.geometry.moves(rows, self.sites[site])
            if self.prune and spared:
                own = np.array([site * len(self.data) + row in spared for row in rows.tolist()])
                kept = kept & (own | (values.numerators < values.denominator))
            elif self.prune is not False and (dear := kept & (values.numerators > DEAR * values.denominator)).any():
                kept, self.notes = kept & ~dear, list(dict.fromkeys([*self.notes, PRUNED]))
            reach.append(rows[kept])
            prices.append(values.take(kept).reduced())
        self.reach = Groups.sized([len(rows) for rows in reach], np.concatenate(reach))
        self.site, self.prices = np.arange(len(reach)), Rationals.join(prices)

    def find_seats(self) -> list[Any]:
        """A seat is an atom with a class that can reach it. Returns the blocks of: its atom, less what arrives."""
        self.seat_atom, self.seat_class, self.seat_of = distinct(self.reach.owners, self.data.labels[self.reach.rows])
        return [totals(self.seat_atom).T, -totals(self.seat_of)]

    def set_blocks(self, blocks: list[list[Any]], sense: str) -> None:
        """The first constraints account for the weights. The others compare their left sides with 0."""
        matrix = scipy.sparse.block_array(blocks, format="csc")
        rows, columns = matrix.shape
        self.set_program(
            Rationals.whole(np.arange(columns) < len(self.site)),
            Rationals.join([Rationals.zeros(columns - len(self.prices)), self.prices]),
            matrix,
            np.where(np.arange(rows) < len(self.rows), "=", sense),
            Rationals.join([self.weights, Rationals.zeros(rows - len(self.rows))]),
        )

    def meetings(self, values: Rationals) -> Iterator[Meeting]:
        """Proposition 3.8: what arrives at one atom is coupled."""
        arrivals: dict[int, dict[int, list[tuple[int, Fraction]]]] = {}
        for move, mass in support(values.take(slice(-len(self.prices), None))):
            row = int(self.reach.rows[move])
            arrivals.setdefault(self.reach.owners[move], {}).setdefault(self.seat_of[move], []).append((row, mass))
        for atom, piles in arrivals.items():
            for group, mass in stack(piles.values()):
                yield tuple(sorted(group)), self.sites[self.site[atom]], mass

    def to_plan(self, values: Rationals) -> GroupMasses:
        return summed((group, mass) for group, _, mass in self.meetings(values))

    def placed(self, group: Group) -> list[tuple[int, Group]]:
        """The parts in which a group is listed, each after its atom."""
        return [(self.atom_of[number], self._groups[number]) for number in self.listed(group)]

    def pushed(self, plan: GroupMasses) -> tuple[Rationals, Rationals]:
        """Proposition 3.9: the atoms' masses and the moves, if each group goes to its meeting point."""
        atoms, moves = [], []
        for group, mass in plan.items():
            for atom, part in self.placed(group):
                atoms.append((atom, mass))
                moves += [(self.reach.starts[atom] + self.reach[atom].index(row), mass) for row in part]
        return scatter(len(self.site), atoms), scatter(len(self.prices), moves)

    def scores(self, potentials: Rationals) -> Rationals:
        """The classifier of Corollary 4.7: for each seat, the largest g_i - c(x_i, z) of its moves, or 0."""
        gains = potentials.take(self.place[self.reach.rows]) - self.prices
        best = np.zeros(len(self.seat_atom), dtype=object)
        np.maximum.at(best, self.seat_of, gains.numerators)
        return Rationals(best, gains.denominator)

    def by_site(self, atoms: Array | slice) -> Index:
        return Index(self.site[atoms], "z{}".format, self.site_words)

    def by_class(self) -> Index:
        """Of the seats."""
        return Index(self.seat_class, "k{}".format, self.class_words)

    def site_words(self, site: int) -> str:
        return f"z{site} = {place_words(named(self.geometry, self.sites[site]))}"

    def legend(self) -> Iterator[str]:
        yield from super().legend()
        yield from (f"k{label} is {self.class_words(label)}." for label in range(len(self.data.classes)))
        yield from map(self.site_words, range(min(len(self.sites), LISTED)))
        if len(self.sites) > LISTED:
            yield f"... and {len(self.sites) - LISTED:,} more locations"
