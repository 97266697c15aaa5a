"""Proved bounds on the least cross-entropy: the minimum of -sum w_i log g_i under (3.13)."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data.rationals import Rationals
from exactrisk.proof.entropy import Mixture, entropy_lower_bound
from exactrisk.results.ledger import Ledger
from exactrisk.threats.base import Geometry
from exactrisk.threats.groups import Groups

GAP = Fraction(1, 10**9)  # in nats: the solvers stop here
MIXING_STEPS = 100
UNIFORM = 1  # its place in the mixture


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
        self.mixture = Mixture(geometry)
        self.mixture.add(self.data.class_weights.take(self.data.labels), self.finder)
        self.primal = Primal(*self.mixture.upper_bound({0: 1}))
        weighted = Rationals.whole(self.weights.numerators[self.data.twins] > 0)
        self.mixture.add(weighted * Fraction(1, len(self.data.classes)), self.finder)  # the uniform guess

    @property
    def lower(self) -> Fraction:
        return self.dual.lower

    @property
    def upper(self) -> Fraction:
        return self.primal.upper

    @property
    def has_conflicts(self) -> bool:
        return self._conflicts is not None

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
        """Check a solution of (3.13), and keep the best mixture with the earlier ones. Returns the upper bound."""
        among = self.among
        covered = among is not None and among.covered[self.data.twins[potentials.numerators > 0]].all()
        self.mixture.add(potentials, self.finder.fresh(), among if covered else self.conflicts())
        self._mix(self._nearly_alone(potentials))
        if not self.closed:
            self._mix(self._best_shares())
        return self.upper

    def _mix(self, shares: dict[int, int]) -> None:
        upper, potentials = self.mixture.upper_bound(shares)
        if upper <= self.upper:
            self.primal = Primal(upper, potentials.reduced())

    def _nearly_alone(self, potentials: Rationals) -> dict[int, int]:
        """A zero would cost infinitely much, so it needs a share of the uniform guess."""
        newest, own = len(self.mixture.parts) - 1, potentials.take(self.rows)
        if own.numerators.all():
            return {newest: 1}
        weights, floats, uniform = self.masses.floats(), own.floats(), 1 / len(self.data.classes)
        bits = max(range(50), key=lambda bits: weights @ np.log((floats + uniform / 2**bits) / (1 + 0.5**bits)))
        return {newest: 1 << bits, UNIFORM: 1}

    def _best_shares(self) -> dict[int, int]:
        """By expectation maximization, as for the weights of any mixture."""
        table = np.array([part.take(self.rows).floats() for part in self.mixture.parts])
        weights, shares = self.masses.floats(), np.full(len(table), 1 / len(table))
        for _ in range(MIXING_STEPS):
            shares *= table @ (weights / np.maximum(shares @ table, 1e-300))
        return {part: int(share * 2**20) for part, share in enumerate(shares) if share * 2**20 >= 2} | {
            UNIFORM: 1 + int(shares[UNIFORM] * 2**20)
        }
