"""Bounds on the least cross-entropy under a hard threat: the minimum of -sum w_i log g_i under (3.13).

A row stands for all its twins here, and carries their weight.
"""

from __future__ import annotations

from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np

from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array, Rationals, integers
from exactrisk.errors import CertificateError
from exactrisk.proof.check import group_costs, potentials_bound, require_hard
from exactrisk.threats.base import Conflicts, Geometry, Witnesses
from exactrisk.threats.groups import Groups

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


class Mixture:
    """Solutions of (3.13), each checked alone. The constraints are linear, so any mixture of them is one too."""

    def __init__(self, geometry: Geometry) -> None:
        require_hard(geometry, "a bound on the cross-entropy")
        self.geometry, self.parts = geometry, list[Rationals]()

    def add(self, potentials: Rationals, witnesses: Witnesses, conflicts: Conflicts | None = None) -> None:
        potentials_bound(self.geometry, potentials, witnesses, conflicts)
        self.parts.append(potentials)

    def upper_bound(self, shares: dict[int, int]) -> tuple[Fraction, Rationals]:
        """The cross-entropy, rounded up, of some parts mixed in these positive proportions; and the mixture."""
        if min(shares.values()) <= 0:
            raise CertificateError("the shares of a mixture must be positive")
        total = sum(shares.values())
        mixed = reduce(add, (self.parts[part] * Fraction(share, total) for part, share in shares.items()))
        rows, weights = _weighted_rows(self.geometry.data)
        chances = mixed.numerators[rows]
        if min(chances) <= 0:
            raise CertificateError(
                f"the potential of row {rows[chances.argmin()]} is not positive: its loss is infinite"
            )
        return mean_log(weights, np.full(len(rows), mixed.denominator, dtype=object), chances)[1], mixed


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
