"""The best classifier that does not randomize, under a hard threat.

It is right under attack on the heaviest set of rows of which no two conflict: (3.13) with
potentials of 0 and 1. The set proves the upper bound, and a branching tree the lower one.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data.rationals import Array, Rationals
from exactrisk.errors import InputError, SolverError
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.check import check_deterministic
from exactrisk.proof.tree import Node, tree_bound
from exactrisk.results.ledger import Ledger
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import tick
from exactrisk.solvers.deterministic.branching import Case
from exactrisk.solvers.deterministic.graphs import Graph
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.solvers.randomized.greedy import find_conflicts, stack_classes
from exactrisk.threats.base import Geometry


class Price(NamedTuple):
    """The `details` of a deterministic solution that ran to its end."""

    randomized: Solution  # the optimum over all classifiers, with its own certificate
    price: Fraction  # of not randomizing: the deterministic risk less the randomized one


class CheckedTree(NamedTuple):
    lower: Fraction
    nodes: tuple[Node, ...]


class DeterministicLedger(Ledger):
    """A ledger that takes only potentials of 0 and 1, and also a tree."""

    def __init__(self, geometry: Geometry) -> None:
        if not geometry.hard:
            raise InputError(
                "the deterministic optimum needs a threat whose moves are free or impossible, such as a "
                f"ball, and not the {geometry.threat.describe()}; use a ball, or allow randomized classifiers"
            )
        super().__init__(geometry)
        self.tree = CheckedTree(Fraction(0), ())

    @property
    def lower(self) -> Fraction:
        return max(self.attack.lower, self.tree.lower)

    def offer_potentials(self, potentials: Rationals) -> Fraction:
        check_deterministic(self.geometry, potentials)
        return super().offer_potentials(potentials)

    def offer_set(self, rows: Array) -> Fraction:
        """Offer potentials of 1 on the rows and their twins, and of 0 elsewhere."""
        return self.offer_potentials(Rationals.whole(np.isin(self.data.twins, self.data.twins[rows])))

    def offer_tree(self, nodes: tuple[Node, ...]) -> Fraction:
        """Check a tree, keep it unless it is worse, and return its bound."""
        checked = CheckedTree(tree_bound(self.geometry, nodes), nodes)
        if checked.lower >= self.tree.lower:
            self.tree = checked
        return checked.lower

    def certificate(self) -> Certificate:
        plain, tree = super().certificate(), self.tree
        if tree.lower <= plain.lower:
            return replace(plain, deterministic=True)
        return replace(plain, deterministic=True, lower=tree.lower, tree=tree.nodes)


def solve_deterministic(ledger: Ledger, seed: Certificate | None = None) -> Price:
    """Close the ledger's gap, then find the randomized optimum, whose attack the certificate keeps."""
    assert isinstance(ledger, DeterministicLedger)
    if seed is not None:
        _resume(ledger, seed)
    stack_classes(ledger)
    if ledger.lower < ledger.upper:
        _search(ledger)
    if ledger.attack.lower == ledger.upper:
        relaxed = Ledger(ledger.geometry)
        relaxed.attack, relaxed.defence = ledger.attack, ledger.defence
    else:
        relaxed = Ledger(ledger.geometry, ledger.conflicts())
        solve_fast(relaxed)
        ledger.attack = relaxed.attack
    randomized = Solution(relaxed.certificate(), ledger.data, ledger.geometry)
    return Price(randomized, ledger.upper - randomized.risk)


def _resume(ledger: DeterministicLedger, seed: Certificate) -> None:
    ledger.offer_attack(seed.groups, seed.masses)
    ledger.offer_tree(seed.tree)
    # Two rows that conflict cannot both have a potential above one half.
    ledger.offer_potentials(Rationals.whole(2 * seed.potentials.numerators > seed.potentials.denominator))


def _search(ledger: DeterministicLedger) -> None:
    data, conflicts = ledger.data, find_conflicts(ledger)
    tick("crowns")
    root = Case(Graph(np.arange(len(data)), conflicts.pairs, ledger.weights, data.labels).among(conflicts.covered))
    ledger.offer_plan(root.pairs.cliques, root.pairs.masses)
    root.adopt(np.flatnonzero(ledger.defence.potentials.numerators))
    ledger.offer_set(root.chosen)
    if ledger.lower == ledger.upper:
        return
    tick("branching")
    for _ in root.search(data):
        if ledger.checkpoint_is_due():
            with ledger.checkpoint():
                ledger.offer_set(root.chosen)
                ledger.offer_tree(root.tree())
    tick("checking the tree")
    if ledger.offer_set(root.chosen) != ledger.offer_tree(root.tree()):
        raise SolverError("the search has ended, but its tree does not prove its set the heaviest")
