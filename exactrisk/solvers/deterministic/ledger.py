"""The best set and the best tree that the checker has accepted so far."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data.rationals import Array, Rationals
from exactrisk.errors import InputError
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.check import check_deterministic
from exactrisk.proof.tree import Node, tree_bound
from exactrisk.results.ledger import Ledger
from exactrisk.threats.base import Geometry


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

    def offer_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> Fraction:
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
