"""Proved bounds on the least cross-entropy: the minimum of -sum w_i log g_i under (3.13)."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactrisk.data import Rationals
from exactrisk.ledger import Ledger
from exactrisk.proof.entropy import EntropyBounds
from exactrisk.threats import Geometry, Groups

GAP = Fraction(1, 10**9)  # in nats: the solvers stop here
MIXING_STEPS = 100
UNIFORM = 1  # its place in the mixture


class EntropyLedger(Ledger):
    """A ledger whose bounds are in nats: those of `proved`."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.masses, self.proved = self.weights.take(self.rows), EntropyBounds(geometry, self.store)
        weighted = Rationals.whole(self.weights.numerators[self.data.twins] > 0)
        self.proved.add_part(weighted * Fraction(1, len(self.data.classes)), self.finder)  # the uniform guess

    @property
    def lower(self) -> Fraction:
        return self.proved.dual.lower

    @property
    def upper(self) -> Fraction:
        return self.proved.primal.upper

    @property
    def closed(self) -> bool:
        return self.upper - self.lower <= GAP

    def offer_multipliers(self, groups: Groups, masses: Rationals) -> Fraction:
        """Check masses on groups that meet, keep them unless they are worse, and return their bound."""
        used = np.flatnonzero(masses.numerators > 0)
        groups = groups.renumbered(self.data.twins).take(used).sorted()
        masses = Rationals(masses.numerators[used], sum(masses.numerators[used]))
        return self.proved.offer_masses(groups, masses, self.finder)

    def offer_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> Fraction:
        """Check a solution of (3.13), and keep the best mixture with the earlier ones. Returns the upper bound."""
        self.proved.add_part(potentials, self.finder.fresh())
        self.proved.offer_mixture(self._nearly_alone(potentials))
        if not self.closed:
            self.proved.offer_mixture(self._best_shares())
        return self.upper

    def _nearly_alone(self, potentials: Rationals) -> dict[int, int]:
        """A zero would cost infinitely much, so it needs a share of the uniform guess."""
        newest, own = len(self.proved.parts) - 1, potentials.take(self.rows)
        if own.numerators.all():
            return {newest: 1}
        weights, floats, uniform = self.masses.floats(), own.floats(), 1 / len(self.data.classes)
        bits = max(range(50), key=lambda bits: weights @ np.log((floats + uniform / 2**bits) / (1 + 0.5**bits)))
        return {newest: 1 << bits, UNIFORM: 1}

    def _best_shares(self) -> dict[int, int]:
        """By expectation maximization, as for the weights of any mixture."""
        table = np.array([part.take(self.rows).floats() for part in self.proved.parts])
        weights, shares = self.masses.floats(), np.full(len(table), 1 / len(table))
        for _ in range(MIXING_STEPS):
            shares *= table @ (weights / np.maximum(shares @ table, 1e-300))
        return {part: int(share * 2**20) for part, share in enumerate(shares) if share * 2**20 >= 2} | {
            UNIFORM: 1 + int(shares[UNIFORM] * 2**20)
        }
