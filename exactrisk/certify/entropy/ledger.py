"""Proved bounds on the least cross-entropy: the minimum of -sum w_i log g_i under (3.13)."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data.rationals import Array, Rationals, integers
from exactrisk.errors import CertificateError
from exactrisk.proof.check import potentials_bound
from exactrisk.results.ledger import Ledger
from exactrisk.threats.base import Geometry
from exactrisk.threats.groups import Groups

GAP = Fraction(1, 10**9)  # in nats: the solvers stop here
LOG_2 = Fraction("0.693147180559945309417232121458"), Fraction("0.693147180559945309417232121459")
GRID = 1 << 60
LOG_ERROR = 1 << 12  # on that grid: 2^-48


def mean_log(weights: Rationals, tops: Array, bottoms: Array) -> tuple[Fraction, Fraction]:
    """Bounds on the sum of w log(top / bottom), for positive integers of any size.

    No library promises its logarithm's error, so this uses only operations that IEEE 754 rounds correctly.
    A ratio is 2^e x with x in [1/2, 2], and log x = 2 atanh s with s = (x - 1) / (x + 1) in [-1/3, 1/3].
    Rounding s costs under 2^-53, the series' tail under 2^-60, and Horner's rule, whose terms are positive
    and fall ninefold, under 2^-50. Each term is then moved outward by more than their sum.
    """
    exponents = np.array([a.bit_length() - b.bit_length() for a, b in zip(tops, bottoms, strict=True)])
    tops, bottoms = tops << integers(np.maximum(-exponents, 0)), bottoms << integers(np.maximum(exponents, 0))
    s = ((tops - bottoms) / (tops + bottoms)).astype(float)
    series = np.zeros(len(s))
    for odd in range(39, 0, -2):
        series = series * (s * s) + 2 / odd
    middle = weights.dot(Rationals.below(series * s, GRID))
    error = weights.take(tops != bottoms).sum() * Fraction(LOG_ERROR, GRID)
    low, high = sorted(weights.dot(Rationals.whole(exponents)) * end for end in LOG_2)
    return low + middle - error, high + middle + error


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
        self.primal = Primal(self._loss(priors), priors)

    @property
    def lower(self) -> Fraction:
        return self.dual.lower

    @property
    def upper(self) -> Fraction:
        return self.primal.upper

    @property
    def closed(self) -> bool:
        return self.upper - self.lower <= GAP

    def _loss(self, potentials: Rationals) -> Fraction:
        ones = np.full(len(self.rows), potentials.denominator, dtype=object)
        return mean_log(self.masses, ones, potentials.numerators[self.rows])[1]

    def offer_multipliers(self, groups: Groups, masses: Rationals) -> Fraction:
        """Check masses m on groups that meet, keep them unless they are worse, and return their bound.

        Scale m to sum to 1, and let c_i be the mass of row i's groups. Under (3.13), sum c_i g_i <= 1,
        so Jensen's inequality gives -sum w_i log g_i >= sum w_i log(c_i / w_i).
        """
        used = np.flatnonzero(masses.numerators > 0)
        groups = Groups(groups.starts, self.data.twins[groups.rows]).take(used).sorted()
        masses = Rationals(masses.numerators[used], sum(masses.numerators[used]))
        seats = groups.owners * len(self.data.classes) + self.data.labels[groups.rows]
        meets = self.geometry.ceilings(groups.take(groups.sizes > 1), self.finder).finite
        if len(np.unique(seats)) < len(seats) or not meets.all():
            raise CertificateError("a group of the cross-entropy's lower bound repeats a label or cannot meet")
        cover = groups.coverage(masses, len(self.data)).take(self.rows)
        if not cover.numerators.all():
            return Fraction(0)
        ratios = cover.numerators * self.masses.denominator, self.masses.numerators * cover.denominator
        lower = mean_log(self.masses, *ratios)[0]
        if lower >= self.lower:
            self.dual = Dual(lower, groups, masses)
        return lower

    def offer_potentials(self, potentials: Rationals) -> Fraction:
        """Check a solution of (3.13), keep it unless it is worse, and return its cross-entropy.

        A zero would cost infinitely much, so it is first mixed with the uniform guess, in the best share.
        """
        if not potentials.numerators[self.rows].all():
            count, floats = len(self.data.classes), potentials.take(self.rows).floats()
            weights, shares = self.masses.floats(), 0.5 ** np.arange(50)
            share = Fraction(max(shares, key=lambda t: weights @ np.log((1 - t) * floats + t / count)))
            uniform = Rationals.whole(self.weights.numerators[self.data.twins] > 0) * (share / count)
            potentials = potentials * (1 - share) + uniform
        potentials_bound(self.geometry, potentials, self.finder.fresh(), self.conflicts())
        upper = self._loss(potentials)
        if upper <= self.upper:
            self.primal = Primal(upper, potentials.reduced())
        return upper
