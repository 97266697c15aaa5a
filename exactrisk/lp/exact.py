"""From a floating-point basis to an exact optimal vertex.

The basis is solved exactly. If it then proves infeasible or not optimal by a hair, the errors are
magnified until HiGHS can see them, and it pivots on (iterative refinement for linear programs:
Gleixner, Steffy and Wolter 2016). Should that go in circles, exact pivots finish the job.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals
from exactrisk.lp.basic import Basic
from exactrisk.lp.highs import Model
from exactrisk.lp.program import LinearProgram, Vertex

FAR = 10**6  # magnified bounds and costs are clipped here, where they act as infinite
ROUNDS = 200
INTERIOR_FROM = 1000  # rows from which the interior point method beats a cold simplex


def solve_exactly(program: LinearProgram) -> Vertex:
    """An optimal vertex with its duals, both feasible in exact arithmetic and of equal value."""
    rows, count = program.matrix.shape
    loose = np.flatnonzero(program.senses != "=")
    signs = np.where(program.senses[loose] == "<", 1, -1)
    slacks = scipy.sparse.csc_array((signs, (loose, np.arange(len(loose)))), (rows, len(loose)))
    matrix = scipy.sparse.hstack([program.matrix, slacks], format="csc", dtype=np.int64)
    direction = -1 if program.maximize else 1
    costs = Rationals.join([program.costs * direction, Rationals.zeros(len(loose))])
    free = np.append(program.free, np.zeros(len(loose), dtype=bool))
    model = Model(matrix, scaled(program.rhs), scaled(costs), np.where(free, -math.inf, 0))
    model.optimize("ipx" if rows >= INTERIOR_FROM else "simplex")
    values, duals = exact_vertex(matrix, program.rhs, costs, model.basis(), free)
    values = values.take(slice(count)).reduced()
    return Vertex(values, duals * direction, program.costs.dot(values))


def scaled(numbers: Rationals) -> Array:
    """The numbers as floats, in a unit that makes the typical one about 1, where HiGHS's tolerances work."""
    sizes = np.abs(numbers.numerators)
    unit = max(sum(sizes) // max(int(np.count_nonzero(sizes)), 1), 1)
    return Rationals(numbers.numerators, unit).floats()


def exact_vertex(
    matrix: Any, rhs: Rationals, costs: Rationals, basis: Array, free: Array | None = None
) -> tuple[Rationals, Rationals]:
    """Optimal values and duals of min `costs . x`, `matrix x = rhs`, x >= 0, from a nearly optimal basis."""
    point = Basic(matrix, rhs, costs, np.zeros(len(costs), dtype=bool) if free is None else free, basis)
    # A side without an error keeps its last magnification, so that no new error can hide below it.
    primal_unit, dual_unit = (
        Fraction(max(np.abs(side.numerators)) or 1, side.denominator * FAR) for side in (rhs, costs)
    )
    seen: set[bytes] = set()
    while any(errors := point.errors()):
        if (key := np.sort(point.basis).tobytes()) in seen or len(seen) == ROUNDS:
            point.pivot_to_optimum()
            break
        seen.add(key)
        primal_unit, dual_unit = errors[0] or primal_unit, errors[1] or dual_unit
        model = Model(
            matrix,
            _magnified(point.residual, primal_unit),
            _magnified(point.reduced, dual_unit),
            np.where(point.free, -math.inf, -_magnified(point.values, primal_unit)),
        )
        model.set_basis(point.basis)
        if model.run():
            point.move(model.basis())
    return point.values, point.duals


def _magnified(numbers: Rationals, unit: Fraction | int) -> Array:
    ratios = numbers * (1 / Fraction(unit))
    far = FAR * ratios.denominator
    return Rationals(np.minimum(np.maximum(ratios.numerators, -far), far), ratios.denominator).floats()
