"""Proved bounds on the least cross-entropy: the minimum of -sum w_i log g_i under (3.13)."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data.rationals import Rationals
from exactrisk.proof.entropy import entropy_lower_bound, entropy_upper_bound
from exactrisk.results.ledger import Ledger
from exactrisk.threats.base import Geometry
from exactrisk.threats.groups import Groups

GAP = Fraction(1, 10**9)  # in nats: the solvers stop here


class Dual(NamedTuple):
    lower: Fraction
    groups: Groups
    masses: Rationals


class Primal(NamedTuple):
    upper: Fraction
    potentials: Rationals


class EntropyLedger(Ledger):
    """A ledger whose bounds are in nats.

    It starts with no attack, and with the classifier that always predicts the priors. That satisfies (3.13)
    without a search, since a group holds each label once at most.
    """

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.masses = self.weights.take(self.rows)
        self.dual = Dual(Fraction(0), Groups.columns(self.rows), self.masses)
        priors = self.data.class_weights.take(self.data.labels)
        self.primal = Primal(entropy_upper_bound(geometry, priors, self.finder), priors)

    @property
    def lower(self) -> Fraction:
        return self.dual.lower

    @property
    def upper(self) -> Fraction:
        return self.primal.upper

    @property
    def closed(self) -> bool:
        return self.upper - self.lower <= GAP

    def offer_multipliers(self, groups: Groups, masses: Rationals) -> Fraction:
        """Check masses on groups that meet, keep them unless they are worse, and return their bound."""
        used = np.flatnonzero(masses.numerators > 0)
        groups = Groups(groups.starts, self.data.twins[groups.rows]).take(used).sorted()
        masses = Rationals(masses.numerators[used], sum(masses.numerators[used]))
        lower = entropy_lower_bound(self.geometry, groups, masses, self.finder)
        if lower >= self.lower:
            self.dual = Dual(lower, groups, masses)
        return lower

    def offer_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> Fraction:
        """Check a solution of (3.13), keep it unless it is worse, and return its cross-entropy.

        A zero would cost infinitely much, so it is first mixed with the uniform guess, in the best share.
        """
        if not potentials.numerators[self.rows].all():
            count, floats = len(self.data.classes), potentials.take(self.rows).floats()
            weights, shares = self.masses.floats(), 0.5 ** np.arange(50)
            share = Fraction(max(shares, key=lambda t: weights @ np.log((1 - t) * floats + t / count)))
            uniform = Rationals.whole(self.weights.numerators[self.data.twins] > 0) * (share / count)
            potentials = potentials * (1 - share) + uniform
        upper = entropy_upper_bound(self.geometry, potentials, self.finder.fresh(), self.conflicts())
        if upper <= self.upper:
            self.primal = Primal(upper, potentials.reduced())
        return upper
