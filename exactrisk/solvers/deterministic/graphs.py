"""A piece of the conflict graph, and heavy sets of its rows in which no two conflict."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.ledger import Ledger
from exactrisk.solvers.graph.crowns import adjacency, find_crown
from exactrisk.threats import Conflicts, Pairs


@dataclass(frozen=True, eq=False)
class Subgraph:
    """The conflicts among `rows`, which ascend. Every other array counts rows by their place in these."""

    rows: Array
    pairs: Pairs
    weights: Rationals
    labels: Array

    @classmethod
    def of(cls, ledger: Ledger, conflicts: Conflicts) -> Subgraph:
        """On all rows of the data."""
        return cls(np.arange(len(ledger.data)), conflicts.pairs, ledger.weights, ledger.data.labels)

    def __len__(self) -> int:
        return len(self.rows)

    def among(self, mask: Array) -> Subgraph:
        place = (np.cumsum(mask) - 1).astype(np.int32)
        first, second, values = self.conflicts.among(mask).pairs
        pairs = Pairs(place[first], place[second], values)
        return Subgraph(self.rows[mask], pairs, self.weights.take(mask), self.labels[mask])

    @property
    def conflicts(self) -> Conflicts:
        return Conflicts(np.ones(len(self), dtype=bool), self.pairs)

    @cached_property
    def matrix(self) -> Any:
        return adjacency(self.pairs.first, self.pairs.second, len(self))

    def neighbours(self, place: int) -> Array:
        return self.matrix.indices[self.matrix.indptr[place] : self.matrix.indptr[place + 1]]

    def weight(self, mask: Array | slice) -> int:
        """As a numerator."""
        return sum(self.weights.numerators[mask])

    def greedy(self, preference: Array) -> Array:
        """Take each row in turn, the most preferred first, unless it conflicts with one taken."""
        free = np.ones(len(self), dtype=bool)
        for place in np.argsort(-preference, kind="stable").tolist():
            if free[place]:
                free[self.neighbours(place)] = False
        return free

    def fuse(self, chosen: Array, rival: Array) -> Array:
        """The heaviest set within two sets. Their union is bipartite, so one minimum cut finds it."""
        return find_crown(self.conflicts.among(chosen | rival), self.weights, rival).winners

    def improve(self, chosen: Array) -> Array:
        """Fuse the set with each class in turn, until none adds weight."""
        while True:
            before = self.weight(chosen)
            for label in np.unique(self.labels):
                chosen = self.fuse(chosen, self.labels == label)
            if self.weight(chosen) == before:
                return chosen
