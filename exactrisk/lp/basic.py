"""The exact solution that belongs to a basis, and the simplex method in fractions."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals
from exactrisk.errors import SolverError
from exactrisk.lp.program import product
from exactrisk.lp.systems import System


class Basic:
    """For min `costs . x`, `matrix x = rhs`, with x >= 0 unless `free`.

    After the matrix's columns comes one a row, which may be basic but must end at 0: the `residual`.
    """

    def __init__(self, matrix: Any, rhs: Rationals, costs: Rationals, free: Array, basis: Array) -> None:
        rows, self.count = matrix.shape
        self.matrix, self.rhs, self.costs, self.free = matrix, rhs, costs, free
        self.whole = scipy.sparse.hstack([matrix, scipy.sparse.eye_array(rows, dtype=np.int64)], format="csc")
        self.zeros = Rationals.zeros(self.count + rows)
        self.duals, self.reduced = self.zeros.take(slice(rows)), costs
        self.move(basis)

    def move(self, basis: Array) -> None:
        """Take another basis. A row whose own column is basic keeps its dual."""
        self.basis, self.system = basis, System(self.whole[:, basis])
        self.basic_values = self.system.solve(self.rhs)
        values = self.zeros.replace(basis, self.basic_values)
        self.values, self.residual = values.take(slice(self.count)), values.take(slice(self.count, None))
        change = self.system.solve_transposed(self.zeros.replace(slice(self.count), self.reduced).take(basis))
        self.duals = (self.duals + change).reduced()
        self.reduced = self.costs - product(self.matrix.T, self.duals)

    def _infeasibility(self) -> Array:
        below = np.where(self.free, 0, np.maximum(-self.values.numerators, 0))
        return np.concatenate([below, np.abs(self.residual.numerators)])

    def _gains(self) -> Array:
        reduced = self.reduced.numerators
        return np.where(self.free, np.abs(reduced), np.maximum(-reduced, 0))

    def errors(self) -> tuple[Fraction, Fraction]:
        """How far the values and the duals are from feasible."""
        primal, dual = max(self._infeasibility()), max(self._gains())
        return Fraction(primal, self.values.denominator), Fraction(dual, self.reduced.denominator)

    def pivot_to_optimum(self) -> None:
        """Dual pivots, on costs bent to make the duals feasible, then primal ones. Bland's rule ends both."""
        bend = Rationals(np.where(self._gains() > 0, -self.reduced.numerators, 0), self.reduced.denominator)
        self.costs, self.reduced = self.costs + bend, self.reduced + bend
        while len(wrong := np.flatnonzero(self._infeasibility())):
            leaving = self.basis == wrong[0]
            row = product(self.matrix.T, self.system.solve_transposed(Rationals.whole(leaving))).numerators
            rates = row if self.basic_values.numerators[leaving][0] > 0 else -row
            entering = first_limit(self.reduced.numerators, np.where(self.free, np.abs(rates), rates))
            self.move(np.where(leaving, entering, self.basis))
        self.costs, self.reduced = self.costs - bend, self.reduced - bend
        self.move(self.basis)
        while len(gaining := np.flatnonzero(self._gains())):
            entering = int(gaining[0])
            column = self.system.solve(Rationals.whole(self.matrix[:, [entering]].toarray().ravel()))
            rates = self.zeros.numerators.copy()
            rates[self.basis] = column.numerators * (1 if self.reduced.numerators[entering] < 0 else -1)
            rates = np.concatenate([np.where(self.free, 0, rates[: self.count]), np.abs(rates[self.count :])])
            leaving = self.basis == first_limit(np.append(self.values.numerators, self.residual.numerators), rates)
            self.move(np.where(leaving, entering, self.basis))


def first_limit(amounts: Array, rates: Array) -> int:
    """The first of the amounts to run out, among those with a positive rate."""
    falling = np.flatnonzero(rates > 0).tolist()
    if not falling:
        raise SolverError("the linear program has no optimum")
    return min(falling, key=lambda index: Fraction(int(amounts[index]), int(rates[index])))
