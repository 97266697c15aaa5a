"""The locations on which a barycenter can live (GJK Corollary 3.12), and the moves that reach them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError
from exactrisk.formulations.base import DEAR, PRUNED, REMEDY, Formulation, GroupMasses, stack
from exactrisk.points.atoms import Meeting, place_words, summed
from exactrisk.points.codec import named
from exactrisk.runtime import reserve, tick
from exactrisk.threats import Group, Groups
from exactrisk.threats.base import each

VARIABLES_PER_SITE = 40  # a site takes about as long to place as this many variables take to build
COMPARISONS = 2 * 10**10  # of two features, in the search for each point's neighbours
LISTED = 1000  # sites that a legend spells out


class OnSites(Formulation):
    """A program whose variables include moves of the points to `sites`."""

    sites: list[Rationals]
    site_of: Array  # each listed group's site
    reach: Groups  # for each site, the rows that can move there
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
        numbers: dict[tuple[int, ...], int] = {}
        self.sites, site_of = [], []
        candidates = np.zeros_like(near)
        for group, bits in zip(each(groups), near, strict=True):
            point = self.geometry.meeting_point(group, self.ledger.finder).reduced()
            site_of.append(numbers.setdefault((point.denominator, *point.numerators), len(numbers)))
            if len(numbers) > len(self.sites):
                self.sites.append(point)
            candidates[site_of[-1]] |= bits
        self.site_of = np.array(site_of)
        members = np.unique(self.site_of[groups.owners] * len(self.data) + groups.rows)
        rows = (self.rows[np.flatnonzero(np.unpackbits(bits))] for bits in candidates[: len(self.sites)])
        self.price_moves(rows, members)
        return groups

    def _near(self, groups: Groups) -> Array:
        """As bits over `rows`: the points that may reach each group's site, since they are near all its members."""
        count, geometry = len(self.rows), self.geometry
        reserve(4 * len(groups) * count / 8, "the moves to the meeting points", REMEDY)
        table = np.tile(np.packbits(np.ones(count, dtype=bool)), (count, 1))
        if geometry.hard or self.prune:
            for block in np.array_split(np.arange(count), 1 + count**2 // 10**6):
                tick()
                values = geometry.pair_values(np.repeat(self.rows[block], count), np.tile(self.rows, len(block)))
                table[block] = np.packbits(values.reshape(len(block), count) < np.inf, axis=1)
        near = table[self.place[groups.rows[groups.starts[:-1]]]]
        for seat in range(1, groups.sizes.max()):
            tick()
            longer = np.flatnonzero(groups.sizes > seat)
            near[longer] &= table[self.place[groups.rows[groups.starts[longer] + seat]]]
        return near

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
        self.prices = Rationals.join(prices)

    def move(self, site: int, row: int) -> int:
        """The number of the move of a row to a site."""
        return int(self.reach.starts[site]) + self.reach[site].index(row)

    def glue(self, arrivals: Iterable[tuple[int, int, int, Fraction]]) -> Iterator[Meeting]:
        """Groups from (meeting, site, row, mass): what arrives at one meeting is coupled (Proposition 3.8)."""
        meetings: dict[tuple[int, int], dict[int, list[tuple[int, Fraction]]]] = {}
        for meeting, site, row, mass in arrivals:
            meetings.setdefault((meeting, site), {}).setdefault(self.data.labels[row], []).append((row, mass))
        for (_, site), piles in meetings.items():
            for group, mass in stack(piles.values()):
                yield tuple(sorted(group)), self.sites[site], mass

    def to_plan(self, values: Rationals) -> GroupMasses:
        return summed((group, mass) for group, _, mass in self.meetings(values))

    def parts(self, plan: GroupMasses) -> Iterator[tuple[int, Group, Fraction]]:
        """The plan in listed groups, each with its number."""
        for group, mass in plan.items():
            for number in self.listed(group):
                yield number, self._groups[number], mass

    def scores(self, potentials: Rationals, moves: Array, bins: Array, count: int) -> Rationals:
        """The classifier of Corollary 4.7: in each bin of moves, the largest g_i - c(x_i, z), or 0."""
        gains = potentials.take(self.place[self.reach.rows[moves]]) - self.prices.take(moves)
        best = np.zeros(count, dtype=object)
        np.maximum.at(best, bins, gains.numerators)
        return Rationals(best, gains.denominator)

    def site_words(self, site: int) -> str:
        return f"z{site} = {place_words(named(self.geometry, self.sites[site]))}"

    def legend(self) -> Iterator[str]:
        yield from super().legend()
        yield from (f"k{label} is {self.class_words(label)}." for label in range(len(self.data.classes)))
        yield from map(self.site_words, range(min(len(self.sites), LISTED)))
        if len(self.sites) > LISTED:
            yield f"... and {len(self.sites) - LISTED:,} more locations"
