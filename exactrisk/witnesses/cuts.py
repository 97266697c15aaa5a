"""The smallest l1 ball around a group, as a linear program with one row a member.

Each gap between two neighbouring values of a column cuts the group in two. A centre crosses some
share of the gap, which takes it away from one side and towards the other. Gaps that make the same
cut are merged, so k members give fewer than 2^(k-1) variables in any dimension.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Rationals, integers
from exactrisk.lp.basic import first_limit
from exactrisk.lp.highs import basis_of, new_highs


class Cuts:
    """The cuts of some points with whole coordinates, not all equal. A crossing starts on member 0's side."""

    def __init__(self, points: Array) -> None:
        size = len(points)
        self.order = np.argsort(points, axis=0, kind="stable")
        ordered = np.take_along_axis(points, self.order, axis=0)
        self._corner, self._gaps = ordered[0], np.diff(ordered, axis=0)
        self._open = np.nonzero(self._gaps)
        bits = np.array([1 << member for member in range(size)], dtype=np.int64 if size < 63 else object)
        below = np.cumsum(bits[self.order], axis=0)[self._open]
        self._downward = below & 1 == 0
        near, self._cut = np.unique(np.where(self._downward, sum(bits) - below, below), return_inverse=True)
        self.widths = Rationals(self._gaps[self._open]).totals(self._cut, len(near)).numerators
        self.signs = np.where(near & bits[:, None], 1, -1)  # how a crossing changes each member's distance

    def point(self, shares: Rationals) -> Rationals:
        """The point that crosses these shares of the cuts. No member is farther than the program says."""
        crossed, whole = shares.numerators[self._cut], shares.denominator
        point = integers(self._corner) * whole
        np.add.at(point, self._open[1], self._gaps[self._open] * np.where(self._downward, whole - crossed, crossed))
        return Rationals(point, whole)

    def smallest_ball(self) -> tuple[Fraction, Rationals, Array]:
        """The exact radius, the centre's shares of the cuts, and whole weights that prove the radius.

        The variables are how far each cut is crossed, the radius, and each member's slack. Each lies between 0 and
        its limit, and those outside the basis are at 0 or else `full`. Where floats have missed the optimal basis,
        the dual simplex method goes on in integers, and Bland's rule ends it.
        """
        size, count = self.signs.shape
        matrix = np.column_stack([self.signs, np.full(size, -1), np.eye(size, dtype=int)])
        limits = np.append(self.widths, integers([2 * sum(self.widths)] * (size + 1)))  # the last are never reached
        distances: Array = (self.signs < 0) @ self.widths  # from member 0, where nothing is crossed
        basis, full = _float_basis(matrix[:, : count + 1], limits[: count + 1], distances)
        while True:
            inverse, unit = _inverse(matrix[:, basis])
            weights = -inverse[basis.tolist().index(count)]
            costs = weights @ matrix
            full = (costs < 0) | (full & (costs == 0))
            full[basis] = False
            values = limits * full * unit
            values[basis] = inverse @ (-distances - matrix[:, full] @ limits[full])
            if not len(wrong := np.flatnonzero((values < 0) | (values > limits * unit))):
                shares = Rationals.of(map(Fraction, values[:count], self.widths * unit))
                return Fraction(values[count], unit), shares, weights // math.gcd(*weights)
            leaving, too_high = basis == wrong[0], values[wrong[0]] > 0
            rates = (inverse[leaving][0] @ matrix) * np.where(full == too_high, -1, 1)
            rates[basis] = 0
            basis[leaving], full[wrong[0]] = first_limit(np.abs(costs), rates), too_high


def _float_basis(matrix: Array, limits: Array, distances: Array) -> tuple[Array, Array]:
    """HiGHS's basis, and which variables it has nearer their limit than 0. The matrix lacks the slacks."""
    (size, count), scale, highs = matrix.shape, max(distances), new_highs()
    upper, rhs = (limits / scale).astype(float), (-distances / scale).astype(float)
    highs.setOptionValue("presolve", "off")
    highs.addCols(count, np.eye(1, count, count - 1)[0], np.zeros(count), upper, 0, [], [], [])
    entries = np.arange(size) * count, np.tile(np.arange(count), size), matrix.ravel()
    highs.addRows(size, np.full(size, -math.inf), rhs, matrix.size, *entries)
    highs.run()
    return basis_of(highs), np.append(2 * np.array(highs.getSolution().col_value) > upper, np.zeros(size, bool))


def _inverse(matrix: Array) -> tuple[Array, int]:
    """As whole numbers over a positive one."""
    from flint import fmpq_mat

    numerators, denominator = fmpq_mat(matrix.tolist()).inv().numer_denom()
    return integers(list(map(int, numerators.entries()))).reshape(matrix.shape), int(denominator)
