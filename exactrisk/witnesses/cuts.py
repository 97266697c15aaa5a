"""The smallest l1 ball around a group, as a linear program with one row a member.

Each gap between two neighbouring values of a column cuts the group in two. A centre crosses some
share of the gap, which takes it away from one side and towards the other. Gaps that make the same
cut are merged, so k members give fewer than 2^(k-1) variables in any dimension.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals, integers
from exactrisk.lp.exact import solve_exactly
from exactrisk.lp.highs import new_highs
from exactrisk.lp.program import LinearProgram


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
        """The exact radius, the centre's shares of the cuts, and whole weights that prove the radius."""
        start = (self.signs < 0) @ self.widths
        crossed, weights = self._guess(start) or self._solve(start)
        shares = Rationals.of(map(Fraction, crossed.numerators, self.widths * crossed.denominator))
        return Fraction(self._least_sum(weights), sum(weights)), shares, weights // math.gcd(*weights)

    def _least_sum(self, weights: Array) -> int:
        """The least weighted sum of distances: each cut is paid by its lighter side."""
        return self.widths @ (sum(weights) - np.abs(weights @ self.signs)) // 2

    def _guess(self, start: Array) -> tuple[Rationals, Array] | None:
        """The solution at HiGHS's basis, if it is exactly optimal."""
        size, count = self.signs.shape
        matrix = np.column_stack([self.signs, np.full(size, -1), np.eye(size, dtype=int)])
        total, width = max(start), count + 1 + size
        rhs = (-start / total).astype(float)
        upper = np.append((self.widths / total).astype(float), np.full(size + 1, math.inf))
        highs = new_highs()
        highs.setOptionValue("presolve", "off")
        highs.addCols(count + 1, 1.0 * (np.arange(count + 1) == count), np.zeros(count + 1), upper, 0, [], [], [])
        entries = (np.arange(size) * (count + 1), np.tile(np.arange(count + 1), size), matrix[:, : count + 1].ravel())
        highs.addRows(size, np.full(size, -math.inf), rhs, size * (count + 1), *entries)
        highs.run()
        basis = highs.getBasicVariables()[1]
        basis = np.where(basis >= 0, basis, count - basis)
        determinant = round(abs(np.linalg.det(matrix[:, basis])))
        if not 0 < determinant < 1 << 40:
            return None
        adjugate = integers(np.rint(np.linalg.inv(matrix[:, basis]) * determinant).astype(np.int64))
        values = np.zeros(width, dtype=object)
        values[:count] = self.widths * (2 * np.array(highs.getSolution().col_value[:count]) > upper[:count])
        values[basis] = 0
        basic = adjugate @ (-start - self.signs @ values[:count])
        values *= determinant
        values[basis] = basic
        crossed = np.minimum(np.maximum(values[:count], 0), self.widths * determinant)
        weights = np.maximum(-adjugate[basis == count].sum(axis=0), 0)
        reach = max(start * determinant + self.signs @ crossed)
        if weights.any() and reach * sum(weights) == self._least_sum(weights) * determinant:
            return Rationals(crossed, determinant), weights
        return None

    def _solve(self, start: Array) -> tuple[Rationals, Array]:
        size, count = self.signs.shape
        blocks = [[self.signs, np.full((size, 1), -1)], [scipy.sparse.eye_array(count, dtype=int), None]]
        program = LinearProgram(
            scipy.sparse.block_array(blocks, format="csc", dtype=np.int64),
            np.full(size + count, "<"),
            Rationals(np.append(-start, self.widths)),
            Rationals.whole(np.arange(count + 1) == count),
            np.zeros(count + 1, dtype=bool),
        )
        vertex = solve_exactly(program)
        return vertex.values.take(slice(count)), -vertex.duals.numerators[:size]
