"""Both bounds early, where the linear programs of the branching would be slow.

The randomized solver's local search covers the weights by cliques, and annealing finds heavy sets. Both go by
rounds and not by the clock, so a run that finishes always gives the same certificate.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.ledger import Ledger
from exactrisk.proof.search import UNLIMITED
from exactrisk.proof.tree import Cover
from exactrisk.runtime import tick
from exactrisk.solvers.deterministic.annealing import Annealer
from exactrisk.solvers.deterministic.branching import NOTHING, Case
from exactrisk.solvers.deterministic.graphs import Subgraph
from exactrisk.solvers.randomized import dense
from exactrisk.solvers.randomized.estimate import FEW, Estimate, Guess
from exactrisk.threats import Costs, Geometry, Groups, Witnesses

GROWTH = 1.4  # of the number of rounds, from one proof to the next


class Cliques(Geometry):
    """The same conflicts, in which a group counts as meeting if each of its pairs does."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry.threat, geometry.data)
        self.pair_values, self.pair_table = geometry.pair_values, geometry.pair_table  # type: ignore[method-assign]

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        owners, first, second = groups.pairs()
        return Costs.free(np.bincount(owners[self.pair_values(first, second) == np.inf], minlength=len(groups)) == 0)

    def moves(self, *arguments: object) -> NoReturn:
        raise NotImplementedError("a clique has no meeting point")

    meeting_point = moves  # type: ignore[assignment]


def bound_early(ledger: Ledger, root: Case | None = None) -> Groups:
    """On the parts of the root, or without one on a table of all pairs. Returns the cliques that were of use."""
    relaxed = Ledger(Cliques(ledger.geometry))
    prover = _Prover(ledger, root)
    if root is None and not dense.fits_one_table(ledger):
        guess = dense.head_start(relaxed, Guess.of(relaxed, ledger.attack.groups), prover.step, UNLIMITED)
    else:
        rows = ledger.rows if root is None else np.concatenate([part.graph.rows for part in root.parts])
        estimate = Estimate(relaxed, rows, None if root is None else ledger.conflicts())
        estimate.adopt(Guess.of(ledger))
        prover.annealer = Annealer(estimate.graph, estimate.demand), estimate.rows
        while estimate.explore() > FEW and ledger.lower < ledger.upper:
            prover.step(estimate.guess)
        guess = estimate.guess()
    prover.prove(guess)
    return guess.groups.take(guess.masses > 0)


class _Prover:
    """Offers the cliques and the sets, each with what the root has settled outside its parts."""

    def __init__(self, ledger: Ledger, root: Case | None) -> None:
        self.ledger, self.root = ledger, root
        self.annealer: tuple[Annealer, Array] | None = None  # with the row of each of its points
        self.rounds, self.due = 0, 2.0

    def step(self, guess: Callable[[], Guess]) -> None:
        self.rounds += 1
        if self.rounds >= self.due:
            self.due = GROWTH * self.rounds + 1
            self.prove(guess())

    def prove(self, guess: Guess) -> None:
        tick("interim bounds")
        used = np.flatnonzero(guess.masses > 0)
        cliques, masses = guess.groups.take(used), Rationals.below(np.minimum(guess.masses[used], 1), 1 << 60)
        if self.root:
            settled = self.root.cover
            cliques, masses = Groups.join([settled.cliques, cliques]), Rationals.join([settled.masses, masses])
        self.ledger.offer_tree((Cover(cliques, NOTHING, masses),))
        if self.annealer and self.ledger.lower < self.ledger.upper:
            tick("annealing")
            annealer, rows = self.annealer
            best = annealer.best(guess.potentials[rows])
            self._fuse(np.concatenate([rows[best], self.root.winners if self.root else rows[:0]]))

    def _fuse(self, rows: Array) -> None:
        """Offer the heaviest set within this one and the ledger's."""
        ledger = self.ledger
        held = (ledger.defence.potentials.numerators > 0) & (ledger.weights.numerators > 0)
        conflicts = ledger.conflicts_among(np.union1d(rows, np.flatnonzero(held)))
        first, second, _ = conflicts.pairs
        rough = ~held[first] & ~held[second]  # the table of pairs may have missed these
        kept = conflicts.covered & ~np.isin(np.arange(len(held)), first[rough])
        ledger.offer_set(np.flatnonzero(Subgraph.of(ledger, conflicts).fuse(kept, held)))
