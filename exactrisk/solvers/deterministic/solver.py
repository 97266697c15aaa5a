"""The best classifier that does not randomize, under a hard threat.

It is right under attack on the heaviest set of rows of which no two conflict: (3.13) with
potentials of 0 and 1. The set proves the upper bound, and a branching tree the lower one.
"""

from __future__ import annotations

from contextlib import nullcontext
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data import Rationals
from exactrisk.errors import SolverError
from exactrisk.ledger import Ledger
from exactrisk.proof.certificate import Certificate
from exactrisk.results.solution import Solution
from exactrisk.runtime import current, for_at_most, tick
from exactrisk.solvers.deterministic.branching import NOTHING, Case
from exactrisk.solvers.deterministic.early import bound_early
from exactrisk.solvers.deterministic.graphs import Subgraph
from exactrisk.solvers.randomized import dense
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.solvers.randomized.greedy import find_conflicts, stack_classes

CROWDED = 20_000  # conflicts that the crown leaves, from which local search is worth its start
PATIENCE = 2.0  # seconds for the randomized optimum at least, when any bounds within a gap will do


class Price(NamedTuple):
    """The `details` of a deterministic solution that ran to its end."""

    randomized: Solution  # the optimum over all classifiers, with its own certificate
    price: Fraction  # of not randomizing: the deterministic risk less the randomized one


def solve_deterministic(ledger: Ledger, seed: Certificate | None = None) -> Price | None:
    """Close the ledger's gap, then find the randomized optimum, whose attack the certificate keeps."""
    if seed is not None:
        _resume(ledger, seed)
    stack_classes(ledger)
    if ledger.lower < ledger.upper:
        _search(ledger)
    relaxed = Ledger(ledger.geometry, ledger.store)
    if ledger.attack.lower == ledger.upper:
        relaxed.adopt_attack(ledger)
        relaxed.adopt_potentials(ledger)
    else:
        with for_at_most(max(PATIENCE, current().elapsed)) if current().gap else nullcontext():
            solve_fast(relaxed)
        ledger.adopt_attack(relaxed)
        if relaxed.lower < relaxed.upper:
            return None
    randomized = Solution(relaxed.certificate(), ledger.data, ledger.geometry)
    return Price(randomized, ledger.upper - randomized.risk)


def _resume(ledger: Ledger, seed: Certificate) -> None:
    ledger.offer_attack(seed.groups, seed.masses)
    ledger.offer_tree(seed.tree)
    # Two rows that conflict cannot both have a potential above one half.
    ledger.offer_potentials(Rationals.whole(2 * seed.potentials.numerators > seed.potentials.denominator))


def _search(ledger: Ledger) -> None:
    cliques, count = NOTHING, dense.count_conflicts(ledger.geometry, ledger.rows)
    if dense.is_worth_a_head_start(ledger, count):
        cliques = bound_early(ledger)
        if ledger.lower == ledger.upper:
            return
    conflicts = find_conflicts(ledger, pair_early=not len(cliques))
    tick("settling easy rows")
    root = Case(Subgraph.of(ledger, conflicts).among(conflicts.covered))
    ledger.offer_plan(root.pairs.cliques, root.pairs.masses)
    root.adopt(np.flatnonzero(ledger.defence.potentials.numerators))
    ledger.offer_set(root.chosen)
    if not len(cliques) and sum(len(part.graph.pairs.first) for part in root.parts) > CROWDED:
        cliques = bound_early(ledger, root)
        root.adopt(np.flatnonzero(ledger.defence.potentials.numerators))
    if ledger.lower == ledger.upper:
        return
    for part in root.parts:
        part.hints = cliques, NOTHING
    tick("branching")
    for _ in root.search(ledger.data):
        if ledger.checkpoint_is_due():
            with ledger.checkpoint():
                ledger.offer_set(root.chosen)
                ledger.offer_tree(root.tree())
    tick("checking the tree")
    if ledger.offer_set(root.chosen) != ledger.offer_tree(root.tree()):
        raise SolverError("the search has ended, but its tree does not prove its set the heaviest")
