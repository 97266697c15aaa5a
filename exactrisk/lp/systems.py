"""Exact solutions of sparse integer systems, from one floating-point factorization.

Each step solves for the residual in floats and keeps the leading bits. Once enough bits are known,
continued fractions recover the denominators, and one exact product confirms the result.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals, integers
from exactrisk.errors import SolverError
from exactrisk.lp.program import product
from exactrisk.runtime import tick

KEPT_BITS = 40


class System:
    """A square nonsingular matrix B."""

    def __init__(self, matrix: Any) -> None:
        from scipy.sparse.linalg import splu

        self.matrix = matrix
        try:
            self.factors = splu(matrix.astype(float).tocsc())
        except RuntimeError as error:
            raise SolverError("the basis that HiGHS returned is singular") from error

    def solve(self, rhs: Rationals) -> Rationals:
        """The x with B x = rhs."""
        return _solve(self.matrix.tocsr(), self.factors.solve, rhs)

    def solve_transposed(self, rhs: Rationals) -> Rationals:
        """The y with y B = rhs."""
        return _solve(self.matrix.T.tocsr(), lambda vector: self.factors.solve(vector, "T"), rhs)


def _solve(matrix: Any, approximate: Callable[[Array], Array], rhs: Rationals) -> Rationals:
    kept = min(KEPT_BITS, 62 - int(abs(matrix).sum(axis=1).max()).bit_length())
    # The solution is (known + B^-1 residual) / 2^shift.
    known, residual, shift = np.zeros(len(rhs), dtype=object), rhs.numerators, 0
    attempt, error = 16, math.inf
    while size := max(map(abs, residual)):
        tick()
        dropped = max(size.bit_length() - 60, 0)
        guess = approximate((residual >> dropped).astype(float))
        leading = math.frexp(np.abs(guess).max())[1]
        if leading + dropped - shift > error - 2 or not np.isfinite(guess).all():
            raise SolverError("the basis that HiGHS returned is too ill-conditioned to solve exactly")
        error = leading + dropped - shift  # in bits
        if -error >= attempt:
            attempt = -error * 3 // 2
            found = _reconstruct(known, shift, -error - 1)
            if found and not (product(matrix, found) - Rationals(rhs.numerators)).numerators.any():
                return found * Fraction(1, rhs.denominator)
        digits = np.rint(np.ldexp(guess, kept - leading)).astype(np.int64)
        place = leading - kept + dropped
        up, down = max(place, 0), max(-place, 0)
        known = (known << down) + (integers(digits) << up)
        residual = (residual << down) - (integers(matrix @ digits) << up)
        shift += down
    return Rationals(known, rhs.denominator << shift).reduced()


def _reconstruct(known: Array, shift: int, bits: int) -> Rationals | None:
    """Simple fractions within 2^-bits of `known / 2^shift`, if there are some."""
    unit, denominator, unsettled = 1 << shift, 1, np.array(list(set(known)), dtype=object)
    while True:
        tolerance = denominator << max(shift - bits, 0)
        unsettled = unsettled[(unsettled * denominator + tolerance) % unit > 2 * tolerance]
        if not len(unsettled):
            return Rationals((known * denominator + unit // 2) >> shift, denominator)
        largest = math.isqrt(unit // tolerance >> 8)
        value = Fraction(unsettled[0] * denominator, unit)
        nearest = value.limit_denominator(max(largest, 1))
        if abs(nearest - value) * unit > tolerance:
            return None
        denominator *= nearest.denominator
