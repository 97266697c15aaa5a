"""Finitely many locations, and a table of what each move costs (GJK Assumption 2.1; PJ Lemma D.1)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.data import Array, Dataset, Rationals, as_array, brief, excerpt, integers, listing, read, spell
from exactrisk.errors import InputError
from exactrisk.runtime import reserve
from exactrisk.runtime.quoting import fingerprint
from exactrisk.threats.ball import Ball
from exactrisk.threats.base import SLACK, Costs, Geometry, Pruner, Witnesses, each
from exactrisk.threats.groups import Group, Groups
from exactrisk.threats.penalty import Penalty
from exactrisk.threats.threat import LISTED, Threat, json_number


class FiniteSpace(Threat):
    """`costs[a][z]` is the price of moving from source `a` to location `z`; `inf` or None forbids the move.

    Each row needs a zero. X then holds one source a row. Sources and locations are numbered from 0
    unless they are named; a square table's sources are its locations. Names are matched as text.
    """

    kind, categorical = "finite", True
    edges: Array | None = None  # of the graph that it came from, as pairs of locations

    def __init__(
        self, costs: ArrayLike, locations: Iterable[Any] | None = None, sources: Iterable[Any] | None = None
    ) -> None:
        table = as_array(costs, "costs")
        if table.ndim != 2 or not table.size:
            raise InputError(f"costs must be a matrix, one row a source; its shape is {table.shape}")
        self.allowed = ~np.isin(table.astype(str), ("inf", "None"))
        prices = read(np.where(self.allowed, table, table.dtype.type(0)), "costs")
        self.prices, self.step = prices.whole(), prices.step
        negative, stuck = (self.prices < 0).any(axis=1), ~(self.allowed & (self.prices == 0)).any(axis=1)
        if negative.any():
            raise InputError(f"row {negative.argmax()} of costs has a negative entry; costs must be 0 or more")
        if stuck.any():
            raise InputError(f"row {stuck.argmax()} of costs has no zero; staying in place must be free")
        self.locations = _names(locations, table.shape[1], "locations")
        square = sources is None and table.shape[0] == table.shape[1]
        self.sources = self.locations if square else _names(sources, table.shape[0], "sources")

    @classmethod
    def from_distances(
        cls, distances: ArrayLike, threat: Ball | Penalty, locations: Iterable[Any] | None = None
    ) -> FiniteSpace:
        """A ball or a penalty on a table of distances, which replaces the threat's own metric."""
        return cls(distances, locations)._price_lengths(threat)

    def _price_lengths(self, threat: Ball | Penalty) -> FiniteSpace:
        """Read the prices so far as lengths, and replace them by the threat's costs."""
        if isinstance(threat, Ball):
            self.allowed &= self.prices <= math.isqrt(math.floor(threat.eps_squared / self.step**2))
            self.prices, self.step = 0 * self.prices, Fraction(1)
        elif isinstance(threat, Penalty) and threat.subtracts_cost and threat.power.denominator == 1:
            power = threat.power.numerator
            self.prices, self.step = self.prices**power, self.step**power / threat.tau
        else:
            raise InputError(f"a finite space takes a Ball, or a Penalty with a whole power, not {excerpt(threat)}")
        return self

    @classmethod
    def from_graph(
        cls, graph: Any, threat: Ball | Penalty, weight: str | Callable[..., Any] | None = "weight"
    ) -> FiniteSpace:
        """A ball or a penalty in the path metric of a NetworkX graph.

        `weight` is the name of the edges' attribute, without which an edge has length 1. Or it is a function
        as NetworkX takes it: of an edge's two ends and its attributes, with None for an edge that is closed.
        """
        import networkx

        nodes, edges = list(graph), _weighted_edges(graph, weight)
        reserve(200 * len(nodes) ** 2, "the graph's table of distances", "Use a smaller graph.")
        lengths = read([length for *_, length in edges] or [0], "edge weights").rationals()
        if min(lengths.numerators) < 0:
            raise InputError("an edge has a negative weight; lengths must be 0 or more")
        index = {node: i for i, node in enumerate(nodes)}
        whole = networkx.empty_graph(len(nodes), networkx.DiGraph)
        arcs = ((index[a], index[b], length) for (a, b, _), length in zip(edges, lengths.numerators, strict=False))
        whole.add_weighted_edges_from(sorted(arcs, key=lambda arc: -arc[2]))  # of parallel edges the shortest stays
        reach = (
            math.isqrt(math.floor(threat.eps_squared * lengths.denominator**2)) if isinstance(threat, Ball) else None
        )
        distances = np.full((len(nodes), len(nodes)), None, dtype=object)
        for source, reached in networkx.all_pairs_dijkstra_path_length(whole, reach):
            distances[source, list(reached)] = integers(list(reached.values()))
        space = cls(distances, nodes)
        space.edges = np.array(list(whole.to_undirected().edges), dtype=int).reshape(-1, 2)
        space.step /= lengths.denominator
        return space._price_lengths(threat)

    @cached_property
    def hard(self) -> bool:  # type: ignore[override]
        return not self.prices.any()

    def on(self, data: Dataset) -> FiniteGeometry:
        return FiniteGeometry(self, data)

    @property
    def family(self) -> str:
        return f"finite space of {len(self.locations):,} locations"

    def describe(self) -> str:
        return self._description

    @cached_property
    def _description(self) -> str:
        """With its costs; where those are too many for a line, with their range and a fingerprint."""
        space, count = self.family, int(self.allowed.sum())
        if count <= LISTED:
            sources, locations = ([listing([name]) for name in names] for names in (self.sources, self.locations))
            moves = (
                f"{sources[a]}->{locations[z]} costs {brief(self.prices[a, z] * self.step)}"
                for a, z in np.argwhere(self.allowed)
            )
            plain = all(name.replace(".", "").replace("_", "").isalnum() for name in sources + locations)
            return f"{space}, where {', '.join(moves)}" + ("" if plain else f" ({fingerprint(self.to_json())})")
        dearest = brief(self.prices.max() * self.step)
        return f"{space}, with {count:,} moves that cost up to {dearest} ({fingerprint(self.to_json())})"

    def rule(self) -> str:
        return "moves each point at the price that the finite space lists"

    def __repr__(self) -> str:
        return f"<FiniteSpace: {len(self.sources)} sources, {len(self.locations)} locations>"

    def terms(self) -> dict[str, Any]:
        moves = [
            {str(self.locations[z]): spell(prices[z] * self.step) for z in np.flatnonzero(allowed)}
            for prices, allowed in zip(self.prices, self.allowed, strict=True)
        ]
        costs = dict(zip(map(str, self.sources), moves, strict=True))
        return {"locations": list(map(str, self.locations)), "costs": costs}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> FiniteSpace:
        index = {name: z for z, name in enumerate(fields["locations"])}
        reserve(200 * len(fields["costs"]) * len(index), "the table of costs", "Use a smaller space.")
        table = np.full((len(fields["costs"]), len(index)), None, dtype=object)
        for row, moves in enumerate(fields["costs"].values()):
            table[row, [index[name] for name in moves]] = [json_number(cost, "a cost") for cost in moves.values()]
        return cls(table, fields["locations"], list(fields["costs"]))


def _weighted_edges(graph: Any, weight: Any) -> list[tuple[Any, Any, Any]]:
    """Each edge in each direction that it can be walked, with its length."""
    directed = graph.to_directed(as_view=True)
    if not callable(weight):
        return list(directed.edges(data=weight, default=1))
    edges = ((a, b, weight(a, b, own)) for a, neighbours in directed.adjacency() for b, own in neighbours.items())
    return [edge for edge in edges if edge[2] is not None]


def _names(names: Any, count: int, what: str) -> Array:
    listed = list(range(count) if names is None else names)
    if len(listed) != count or len(set(map(str, listed))) != count:
        raise InputError(f"{what} needs {count} names that differ as text")
    return np.fromiter(listed, dtype=object, count=count)


def positions(points: Array, names: Array, what: str) -> Array:
    """The index of each point among the names. A row of several entries is the tuple of them."""
    index = {str(name): i for i, name in enumerate(names)}
    found = []
    for row, entries in enumerate(points.reshape(len(points), -1).tolist()):
        entries = [int(x) if isinstance(x, float) and x.is_integer() and str(x) not in index else x for x in entries]
        name = entries[0] if len(entries) == 1 else tuple(entries)
        if str(name) not in index:
            raise InputError(f"row {row}: {excerpt(name)} is none of the space's {what}, {excerpt(list(names))}")
        found.append(index[str(name)])
    return np.array(found, dtype=np.int64)


def _cheapest(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """Keep the group's cost at every location. `constants` maps each row to its source. A `floor`."""
    source, least = int(constants[rows[size - 1]]), math.inf
    for z in range(frame.shape[1]):
        memo[size - 1, z] = frame[source, z] + (memo[size - 2, z] if size > 1 else 0.0)
        least = min(least, memo[size - 1, z])
    return least


class FiniteGeometry(Geometry):
    threat: FiniteSpace

    def __init__(self, threat: FiniteSpace, data: Dataset) -> None:
        super().__init__(threat, data)
        self.sources = positions(data.X, threat.sources, "sources")
        self.locations = threat.locations
        capped = np.minimum(threat.prices, math.ceil(10**6 / threat.step))  # floats need no dearer move
        prices = (Rationals(capped.ravel()) * threat.step).floats().reshape(capped.shape)
        self.float_costs = np.where(threat.allowed, prices, math.inf)

    @cached_property
    def _share(self) -> Array:
        """Which two sources have a location in common that neither finds too dear."""
        reach = (self.float_costs <= 2).astype(np.float32)
        return reach @ reach.T > 0

    def pair_values(self, first: Array, second: Array) -> Array:
        return np.where(self._share[self.sources[first], self.sources[second]], 0.0, np.inf)

    def pruner(self) -> Pruner:
        frame = self.float_costs * (1 - SLACK)
        return Pruner({"floor": _cheapest}, frame, self.sources.astype(float), frame.shape[1])

    def _best(self, group: Group) -> tuple[Fraction | None, int]:
        sources = self.sources[list(group)]
        common = np.flatnonzero(self.threat.allowed[sources].all(axis=0))
        if not len(common):
            return None, -1
        totals = self.threat.prices[np.ix_(sources, common)].sum(axis=0)
        return min(totals) * self.threat.step, int(common[np.argmin(totals)])

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        return Costs.of(self._best(group)[0] for group in each(groups))

    def moves(self, rows: Array, point: Rationals) -> Costs:
        sources, location = self.sources[rows], int(point[0])
        prices = Rationals(integers(self.threat.prices[sources, location])) * self.threat.step
        return Costs(prices, self.threat.allowed[sources, location])

    # No check rests on the rest.

    def reachable(self, rows: Array) -> Array:
        return self.threat.allowed[self.sources[rows]]

    def network(self) -> tuple[Array, Array]:
        index = {str(name): z for z, name in enumerate(self.threat.locations)}
        homes = np.array([index.get(str(name), -1) for name in self.threat.sources])
        sources, ends = np.nonzero(self.threat.allowed)
        moves = np.column_stack([homes[sources], ends])[(homes[sources] >= 0) & (homes[sources] != ends)]
        return homes[self.sources], moves if self.threat.edges is None else self.threat.edges

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        if len(group) == 1:  # a point that stays, stays at its own location where it has one
            source = self.sources[group[0]]
            free = np.flatnonzero(self.threat.allowed[source] & (self.threat.prices[source] == 0))
            own = [z for z in free if str(self.threat.locations[z]) == str(self.threat.sources[source])]
            return Rationals.whole([*own, *free][:1])
        return Rationals.whole([self._best(group)[1]])
