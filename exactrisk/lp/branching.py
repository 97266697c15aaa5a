"""Exact answers for programs that may be infeasible, or have variables of 0 and 1."""

from __future__ import annotations

from fractions import Fraction

import numpy as np
import scipy.sparse

from exactrisk.data import Rationals
from exactrisk.errors import SolverError
from exactrisk.lp.exact import solve_exactly
from exactrisk.lp.program import LinearProgram, Vertex
from exactrisk.lp.rows import Row, with_rows


def is_feasible(program: LinearProgram) -> bool:
    """Whether the least total amount by which the rows must be broken is 0."""
    rows, count = program.matrix.shape
    eye = scipy.sparse.eye_array(rows, dtype=np.int64)
    matrix = scipy.sparse.hstack([program.matrix, eye, -eye], format="csc")
    costs = Rationals.whole(np.arange(count + 2 * rows) >= count)
    free = np.append(program.free, np.zeros(2 * rows, dtype=bool))
    return not solve_exactly(LinearProgram(matrix, program.senses, program.rhs, costs, free)).objective


def best_binary(program: LinearProgram) -> Rationals | None:
    """Plain branch and bound on exact vertices, for a small maximization. None if nothing is feasible."""
    best: Vertex | None = None
    cases: list[list[Row]] = [[]]
    while cases:
        fixed = cases.pop()
        case = with_rows(program, fixed)[0]
        try:
            vertex = solve_exactly(case)
        except SolverError:
            if is_feasible(case):
                raise
            continue
        if best is not None and vertex.objective <= best.objective:
            continue
        broken = np.flatnonzero(vertex.values.numerators[: program.binaries] % vertex.values.denominator)
        if len(broken):
            cases += [[*fixed, Row(broken[:1], Rationals.of([1]), "=", Fraction(value))] for value in (0, 1)]
        else:
            best = vertex
    return None if best is None else best.values
