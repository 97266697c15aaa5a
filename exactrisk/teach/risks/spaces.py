"""Weighted samples on the line or in a finite space, and what an attacker can do with them.

Both kinds of space cut a sample into sources, whose mass behaves alike, and the space into cells, on which
the classifier is constant.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from exactrisk.data import Array, Rationals, as_array, excerpt, read
from exactrisk.errors import InputError
from exactrisk.teach.risks.intervals import Intervals
from exactrisk.threats import FiniteSpace, Penalty, Threat
from exactrisk.threats.finite import positions

if TYPE_CHECKING:
    import networkx
    from numpy.typing import ArrayLike

Space: TypeAlias = "ArrayLike | networkx.Graph | None"  # a table of distances or a graph; None for the usual space
Region: TypeAlias = str | Intervals | Collection[Any]  # intervals of the line, or locations of a finite space


class Sources(NamedTuple):
    rows: Array  # of the sample
    places: Array
    masses: Rationals  # all positive

    def take(self, index: Array) -> Sources:
        return Sources(self.rows[index], self.places[index], self.masses.take(index))


class Moves(NamedTuple):
    """Every move within the budget, listed by source; staying comes first."""

    sources: Array
    cells: Array
    targets: Array  # a point of the cell


def distance_table(space: Any, locations: Any = None) -> FiniteSpace:
    """A table of distances or a NetworkX graph, as a `FiniteSpace` whose prices are the distances."""
    if hasattr(space, "is_directed"):
        if locations is not None:
            raise InputError("a graph names its own locations: leave out locations")
        return FiniteSpace.from_graph(space, Penalty(1, 1))
    if isinstance(space, Threat):
        raise InputError(f"the {space.family} holds costs, not distances; give its table of distances or its graph")
    table = FiniteSpace(space, getattr(space, "columns", None) if locations is None else locations)
    rows, columns = table.prices.shape
    if rows != columns or table.prices.diagonal().any() or not table.allowed.diagonal().all():
        raise InputError("the table of distances must be square, with zeros on its diagonal")
    return table


def locate(points: Any, table: FiniteSpace) -> Array:
    """The index of each point among the locations."""
    if isinstance(points, list | tuple | set | frozenset):
        points = np.fromiter(points, dtype=object, count=len(points))
    cells = np.atleast_1d(as_array(points, "the points"))
    return positions(cells, table.locations, "locations") if len(cells) else np.empty(0, np.int64)


class Finite:
    """Each location is a cell. A set is a mask over the locations."""

    def __init__(self, table: FiniteSpace, eps: Fraction) -> None:
        self.table, self.cells = table, len(table.locations)
        # Distances that exceed the budget are all alike, and their ranks are machine integers.
        self.balls = table.allowed & (table.prices <= math.floor(eps / table.step)).astype(bool)
        lengths, ranks = np.unique(table.prices[self.balls], return_inverse=True)
        self.budget = len(lengths) - 1
        self.distances = np.full(self.balls.shape, len(lengths), np.int32)
        self.distances[self.balls] = ranks

    def sources(self, X: Any, weights: Rationals) -> Sources:
        return Sources(np.arange(len(weights)), locate(X, self.table), weights).take(weights.numerators > 0)

    def names(self, places: Array) -> Array:
        return self.table.locations[places]

    def region(self, members: Any) -> Array:
        return np.isin(np.arange(self.cells), locate(members, self.table))

    def expand(self, region: Array) -> Array:
        return self.balls[:, region].any(axis=1)

    def holds(self, region: Array, places: Array) -> Array:
        return region[places]

    def predictions(self, classifier: Any, classes: Array) -> Sequence[Any]:
        locations = self.table.locations
        if isinstance(classifier, set | frozenset):
            return _two(classes)[self.region(classifier).astype(int)].tolist()
        if isinstance(classifier, Mapping):
            given = dict(zip(locate(list(classifier), self.table).tolist(), classifier.values(), strict=True))
            if bare := set(range(self.cells)) - set(given):
                raise InputError(f"the classifier has no label for the location {excerpt(locations[min(bare)])}")
            return [given[cell] for cell in range(self.cells)]
        if callable(classifier):
            return list(map(classifier, locations))
        if not hasattr(classifier, "__len__") or isinstance(classifier, str) or len(classifier) != self.cells:
            raise InputError(f"the classifier needs {self.cells} labels, one a location")
        return list(classifier)

    def expansions(self, order: Array, places: Array, closed: bool) -> Array:
        """For each k, which places lie in the expansion of the first k + 1 cells of the order."""
        if closed:
            return np.minimum.accumulate(self.distances[np.ix_(places, order)], axis=1) <= self.budget
        return np.logical_or.accumulate(self.balls[np.ix_(places, order)], axis=1)

    def moves(self, places: Array) -> Moves:
        sources, cells = np.nonzero(self.balls[places])
        order = np.lexsort((self.distances[places[sources], cells], cells != places[sources], sources))
        return Moves(sources[order], cells[order], self.names(cells[order]))


class Line:
    """Each of some regions is a cell. A set is an `Intervals`."""

    def __init__(self, regions: Sequence[Intervals], eps: Fraction) -> None:
        self.regions, self.eps, self.cells = regions, eps, len(regions)
        self.ends = sorted({end for region in regions for end in region.ends})

    @classmethod
    def classified(cls, classifier: Any, classes: Array, eps: Fraction) -> tuple[Line, list[Any]]:
        """The line, cut into the classifier's regions, and the label of each."""
        if not isinstance(classifier, Mapping):
            if not isinstance(classifier, str | Intervals):
                raise InputError(
                    'on the line a classifier is a region, such as "(0, inf)", or a dict from labels to '
                    "regions; for a finite space, give space="
                )
            region = Intervals(classifier)
            return cls([~region, region], eps), _two(classes).tolist()
        regions, covered = [Intervals(region) for region in classifier.values()], Intervals()
        for region in regions:
            if covered & region:
                raise InputError(f"the classifier gives two labels to {covered & region}; give it one")
            covered |= region
        if ~covered:
            raise InputError(f"the classifier gives no label to {~covered}; add it to a region")
        return cls(regions, eps), list(classifier)

    def sources(self, X: Any, weights: Rationals) -> Sources:
        """A row is a number, or an interval over which its mass is spread evenly."""
        entries = as_array(X, "X")
        if entries.size != len(weights):
            raise InputError("on the line, X holds one number or interval a row; for a finite space, give space=")
        entries = entries.ravel()
        spread = np.array([isinstance(x, Intervals) or str(x).lstrip()[:1] in ("[", "(") for x in entries])
        atoms = read(np.where(spread, 0, entries.astype(object)) if spread.any() else entries, "X").fractions()
        cuts = sorted({end + step for end in self.ends for step in (-self.eps, 0, self.eps)})
        parts = [
            (row, place, weight * share)
            for row, weight in enumerate(weights)
            for place, share in (_slices(Intervals(entries[row]), cuts) if spread[row] else [(atoms[row], 1)])
            if weight
        ]
        rows, places, masses = zip(*parts, strict=True)
        return Sources(np.array(rows), np.array(places, dtype=object), Rationals.of(masses))

    def names(self, places: Array) -> Array:
        return places

    def expand(self, region: Intervals) -> Intervals:
        return region.expand(self.eps)

    def holds(self, region: Intervals, places: Array) -> Array:
        return np.array([place in region for place in places], dtype=bool)

    def expansions(self, order: Array, places: Array, closed: bool) -> Array:
        """For each k, which places lie in the expansion of the first k + 1 cells of the order."""
        expand: Callable[..., Intervals] = Intervals.expand_closed if closed else Intervals.expand
        unions = (reduce(Intervals.__or__, (self.regions[c] for c in order[: k + 1])) for k in range(len(order)))
        return np.column_stack([self.holds(expand(union, self.eps), places) for union in unions])

    def moves(self, places: Array) -> Moves:
        found = []
        for source, place in enumerate(places):
            low, high = place - self.eps, place + self.eps
            # The classifier is constant between neighbouring ends, so these points stand for the ball.
            ends = self.ends[bisect_left(self.ends, low) : bisect_right(self.ends, high)]
            between = [(a + b) / 2 for a, b in pairwise([low, *ends, high])] if ends else []
            reached: dict[int, Fraction] = {}
            for target in [place, *ends, *between]:
                reached.setdefault(next(c for c, r in enumerate(self.regions) if target in r), target)
            found += [(source, cell, target) for cell, target in reached.items()]
        sources, cells, targets = zip(*found, strict=True)
        return Moves(np.array(sources), np.array(cells), np.array(targets, dtype=object))


def _slices(support: Intervals, cuts: list[Fraction]) -> Iterator[tuple[Fraction, Fraction]]:
    """The middle and the share of each stretch of a uniform density between neighbouring cuts."""
    spans = [(low, high) for (low, _), (high, _) in support.pieces() if low < high]
    length = sum(high - low for low, high in spans)
    if not 0 < length < math.inf:
        raise InputError(f"no mass can be spread evenly over {support}; give a finite, positive length")
    for low, high in spans:
        for a, b in pairwise([low, *cuts[bisect_right(cuts, low) : bisect_left(cuts, high)], high]):
            yield (a + b) / 2, (b - a) / length


def _two(classes: Array) -> Array:
    if len(classes) != 2:
        raise InputError(f"one region is a classifier for two classes, but y has {len(classes)}; give a dict")
    return classes
