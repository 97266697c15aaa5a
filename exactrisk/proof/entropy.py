"""Bounds on the least cross-entropy under a hard threat: the minimum of -sum w_i log g_i under (3.13).

A row stands for all its twins here, and carries their weight.
"""

from __future__ import annotations

from fractions import Fraction
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array, Dataset, Rationals, integers
from exactrisk.errors import CertificateError
from exactrisk.proof.check import group_costs, potentials_bound, require_hard
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.threats import Geometry, Groups, Witnesses

LOG_2 = Fraction("0.693147180559945309417232121458"), Fraction("0.693147180559945309417232121459")
GRID = 1 << 60
LOG_ERROR = 1 << 12  # on that grid: 2^-48


def entropy_lower_bound(geometry: Geometry, groups: Groups, masses: Rationals, witnesses: Witnesses) -> Fraction:
    """What masses m of any size prove, on sorted groups that can meet.

    Scale m to sum to 1, and let c_i be the mass of row i's groups. Under (3.13), sum c_i g_i <= 1,
    so Jensen's inequality gives -sum w_i log g_i >= sum w_i log(c_i / w_i).
    """
    require_hard(geometry, "a bound on the cross-entropy")
    group_costs(geometry, groups, masses, witnesses)
    data = geometry.data
    rows, weights = _weighted_rows(data)
    cover = groups.coverage(masses, len(data)).totals(data.twins, len(data)).numerators[rows]
    if not cover.all():
        return Fraction(0)
    return mean_log(weights, cover * weights.denominator, weights.numerators * sum(masses.numerators))[0]


class Dual(NamedTuple):
    lower: Fraction
    groups: Groups
    masses: Rationals


class Primal(NamedTuple):
    upper: Fraction
    potentials: Rationals


class EntropyBounds:
    """The best bounds that the checker has accepted so far, in nats. A solver can offer and read, but set nothing.

    They start with no attack, and with the classifier that always predicts the priors. Solutions of (3.13) are
    checked alone, as `parts`. The constraints are linear, so any mixture of them is one too.
    """

    def __init__(self, geometry: Geometry, store: ConflictStore | None = None) -> None:
        require_hard(geometry, "a bound on the cross-entropy")
        self.__geometry, self.__store, self.__parts = geometry, store, list[Rationals]()
        data = geometry.data
        rows, weights = _weighted_rows(data)
        self.add_part(data.class_weights.take(data.labels), Witnesses())
        self.__dual, self.__primal = Dual(Fraction(0), Groups.columns(rows), weights), self.__mixed({0: 1})

    @property
    def dual(self) -> Dual:
        return self.__dual

    @property
    def primal(self) -> Primal:
        return self.__primal

    @property
    def parts(self) -> tuple[Rationals, ...]:
        return tuple(self.__parts)

    def offer_masses(self, groups: Groups, masses: Rationals, witnesses: Witnesses) -> Fraction:
        """Check masses on sorted groups, keep them unless they are worse, and return their bound."""
        masses = masses.frozen()
        if (lower := entropy_lower_bound(self.__geometry, groups, masses, witnesses)) >= self.__dual.lower:
            self.__dual = Dual(lower, groups, masses)
        return lower

    def add_part(self, potentials: Rationals, witnesses: Witnesses) -> None:
        potentials_bound(self.__geometry, part := potentials.frozen(), witnesses, self.__store)
        self.__parts.append(part)

    def offer_mixture(self, shares: dict[int, int]) -> Fraction:
        """Likewise for some parts, mixed in these positive proportions."""
        if (primal := self.__mixed(shares)).upper <= self.__primal.upper:
            self.__primal = primal
        return primal.upper

    def __mixed(self, shares: dict[int, int]) -> Primal:
        if min(shares.values()) <= 0:
            raise CertificateError("the shares of a mixture must be positive")
        total = sum(shares.values())
        mixed = reduce(add, (self.__parts[part] * Fraction(share, total) for part, share in shares.items()))
        rows, weights = _weighted_rows(self.__geometry.data)
        chances = mixed.numerators[rows]
        if min(chances) <= 0:
            raise CertificateError(
                f"the potential of row {rows[chances.argmin()]} is not positive: its loss is infinite"
            )
        upper = mean_log(weights, np.full(len(rows), mixed.denominator, dtype=object), chances)[1]
        return Primal(upper, mixed.reduced())


def _weighted_rows(data: Dataset) -> tuple[Array, Rationals]:
    pooled = data.weights.totals(data.twins, len(data))
    rows = np.flatnonzero(pooled.numerators)
    return rows, pooled.take(rows)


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
    total = np.zeros(len(s))
    for odd in range(39, 0, -2):
        total = total * (s * s) + 2 / odd
    middle = weights.dot(Rationals.below(total * s, GRID))
    error = weights.take(tops != bottoms).sum() * Fraction(LOG_ERROR, GRID)
    low, high = sorted(weights.dot(Rationals.whole(exponents)) * end for end in LOG_2)
    return low + middle - error, high + middle + error
