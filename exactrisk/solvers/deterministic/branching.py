"""Branch and bound for the heaviest set of rows without conflicts. The search tree is the proof.

A `Case` loses its crown and falls into connected `Part`s, whose bounds add up. A part is bounded by
a cover, and if that is not enough, it branches into two cases. The search always works on the case
with the higher bound. Weights and bounds are numerators over the data's one denominator.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from exactrisk.data import Array, Dataset, Rationals
from exactrisk.proof.tree import Branch, Cover, Node, Split
from exactrisk.runtime import reserve, tick
from exactrisk.solvers.deterministic.covers import NOISE, Relaxation
from exactrisk.solvers.deterministic.graphs import Subgraph
from exactrisk.solvers.graph.crowns import find_crown
from exactrisk.threats import Groups

NOTHING = Groups.of([])
STALL = 0.03  # cycles are added while a round of them closes this share of the gap
BYTES_PER_CONFLICT = 200
HEADROOM = 64 << 20  # the tree grows by small steps, and must leave room to write its certificate


class Case:
    """Some open rows. `hints` are cliques and cycles to start from; they count rows as the data does."""

    def __init__(self, graph: Subgraph, hints: tuple[Groups, Groups] = (NOTHING, NOTHING)) -> None:
        from scipy.sparse.csgraph import connected_components

        self.winners, self.settled = graph.rows, 0
        self.cover = self.pairs = Cover(NOTHING, NOTHING, Rationals.of([]))
        self.parts: list[Part] = []
        if not len(graph):
            return
        winners, core, pairs, masses = find_crown(graph.conflicts, graph.weights, graph.labels)
        self.winners, self.settled = graph.rows[winners], graph.weight(winners)
        self.pairs = Cover(pairs.renumbered(graph.rows), NOTHING, masses)
        ends = pairs.rows[::2]
        self.cover = Cover(self.pairs.cliques.take(~core[ends]), NOTHING, masses.take(~core[ends]))
        if not core.any():
            return
        remainder = graph.among(core)
        count, components = connected_components(remainder.matrix, directed=False)
        homes = np.full(len(graph), -1)
        homes[core] = components
        for number in range(count):
            tick()
            piece, own = remainder.among(components == number), homes[ends] == number
            cover = Cover(_within(self.pairs.cliques.take(own), piece.rows), NOTHING, masses.take(own))
            self.parts.append(Part(piece, cover, hints))
        self.parts.sort(key=lambda part: len(part.graph))

    @property
    def bound(self) -> int:
        return self.settled + sum(part.bound for part in self.parts)

    @property
    def weight(self) -> int:
        return self.settled + sum(part.weight for part in self.parts)

    @property
    def chosen(self) -> Array:
        """The heaviest set found, as rows of the data."""
        return np.concatenate([self.winners, *(part.graph.rows[part.chosen] for part in self.parts)])

    def adopt(self, rows: Array) -> None:
        """Start each part from its share of a set without conflicts."""
        for part in self.parts:
            part.offer_set(part.graph.greedy(np.isin(part.graph.rows, rows).astype(float)))

    def search(self, data: Dataset) -> Iterator[None]:
        """Close the gap. It yields after each step, when `chosen` and `tree` are up to date."""
        while self.bound > self.weight:
            path, case, enough = [], self, self.weight
            while True:  # `enough` is the bound at which the part would need no more work
                part = next(part for part in case.parts if part.bound > part.weight)
                enough = max(enough - (case.bound - part.bound), part.weight)
                path.append(part)
                if not part.cases:
                    break
                case, bonus = max(part.cases, key=lambda option: option[0].bound + option[1])
                enough -= bonus
            for _ in part.advance(data, enough):
                for above in reversed(path):
                    above.update()
                yield

    def tree(self) -> tuple[Node, ...]:
        nodes: list[Node] = []
        waiting: list[Case | Part | Node] = [self]
        while waiting:
            item = waiting.pop()
            if isinstance(item, Case):
                waiting.append(item.cover)
                for part in item.parts:
                    waiting += [part, Split(part.graph.rows)]
            elif not isinstance(item, Part):
                nodes.append(item)
            elif item.bound < item.cover_bound:
                waiting += [item.cases[1][0], item.cases[0][0], Branch(int(item.graph.rows[item.pivot]))]
            else:
                cliques, cycles, masses = item.cover
                nodes.append(Cover(cliques.renumbered(item.graph.rows), cycles.renumbered(item.graph.rows), masses))
        return tuple(nodes)


class Part:
    """A connected graph without a crown."""

    def __init__(self, graph: Subgraph, cover: Cover, hints: tuple[Groups, Groups]) -> None:
        self.graph, self.hints = graph, hints
        self.cases: list[tuple[Case, int]] = []  # without the pivot and with it, and the weight that it adds
        self.pivot: int = -1
        self.chosen, self.weight = np.zeros(len(graph), dtype=bool), 0
        self.cover, self.cover_bound = cover, self._bound(cover)
        self.bound = self.cover_bound

    def _bound(self, cover: Cover) -> int:
        weights = self.graph.weights
        return int(cover.bound(weights, np.arange(len(weights))) * weights.denominator)

    def offer_cover(self, cover: Cover) -> None:
        if (bound := self._bound(cover)) < self.cover_bound:
            self.cover, self.cover_bound, self.bound = cover, bound, bound

    def offer_set(self, chosen: Array) -> None:
        if (weight := self.graph.weight(chosen)) > self.weight:
            self.chosen, self.weight = chosen, weight

    def update(self) -> None:
        """Learn from the two cases."""
        if not self.cases:
            return
        self.bound = min(self.cover_bound, max(case.bound + bonus for case, bonus in self.cases))
        for case, bonus in self.cases:
            if case.weight + bonus > self.weight:
                chosen = np.isin(self.graph.rows, case.chosen)
                chosen[self.pivot] = bool(bonus)
                self.offer_set(chosen)

    def advance(self, data: Dataset, enough: int) -> Iterator[None]:
        """Find the best cover if that is still to do, and otherwise branch."""
        if self.pivot < 0:
            yield from self._relax(data, enough)
            return
        graph = self.graph
        growth = BYTES_PER_CONFLICT * len(graph.pairs.first)
        reserve(HEADROOM + growth, "the branching tree", "Lower the budget or use fewer rows.")
        without = np.arange(len(graph)) != self.pivot
        apart = without.copy()
        apart[graph.neighbours(self.pivot)] = False
        self.cases = [
            (Case(graph.among(without), self.hints), 0),
            (Case(graph.among(apart), self.hints), graph.weights.numerators[self.pivot]),
        ]
        for case, _ in self.cases:
            case.adopt(graph.rows[self.chosen])
        yield

    def _relax(self, data: Dataset, enough: int) -> Iterator[None]:
        graph = self.graph
        cliques, cycles = self.hints
        cliques = Groups.join([self.cover.cliques, _within(cliques, graph.rows)])
        whole = cycles.sums(np.bincount(graph.rows, minlength=len(data))) == cycles.sizes
        relaxation = Relaxation(graph, data, cliques, _within(cycles.take(whole), graph.rows))
        solve, before, exact = relaxation.solve, np.inf, False
        demands = relaxation.demands
        while True:
            cover, shares = solve()
            self.offer_cover(cover)
            self.offer_set(graph.fuse(self.chosen, graph.greedy(shares)))
            yield
            if self.bound <= max(enough, self.weight):
                break
            gap = demands @ shares - max(enough, self.weight) / graph.weight(slice(None)) * demands.sum()
            if gap < NOISE * len(graph) and not exact:
                solve, exact = relaxation.solve_exactly, True
                continue
            if relaxation.add_cliques(shares):
                continue
            self.offer_set(graph.improve(graph.greedy(shares)))
            if self.bound <= self.weight or gap > before * (1 - STALL) or not relaxation.add_cycles(shares):
                break
            before = gap
        cliques, cycles = relaxation.tight(shares)
        self.hints = cliques.renumbered(graph.rows), cycles.renumbered(graph.rows)
        doubt = np.minimum(shares, 1 - shares).clip(NOISE)
        at_stake = doubt * demands
        self.pivot = int(np.argmax(doubt * (graph.matrix @ at_stake + at_stake)))
        yield


def _within(sets: Groups, rows: Array) -> Groups:
    """What the sets hold of the ascending rows, by place in them."""
    kept = np.isin(sets.rows, rows)
    sizes = np.bincount(sets.owners[kept])
    return Groups.sized(sizes[sizes > 0], np.searchsorted(rows, sets.rows[kept]))
