"""A sparse linear program with exact data, and an exact solution of it."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals, integers
from exactrisk.threats import Groups

RELATIONS = {"<": "<=", "=": "=", ">": ">="}


@dataclass(frozen=True, eq=False)
class LinearProgram:
    """Optimize `costs . x` subject to `matrix x (senses) rhs`, with x >= 0 wherever `free` is false."""

    matrix: Any  # a SciPy sparse array of small integers
    senses: Array  # "<", "=" or ">" for each row
    rhs: Rationals
    costs: Rationals
    free: Array  # a mask over the variables
    maximize: bool = False
    binaries: int = 0  # this many variables, the first ones, must be 0 or 1


@dataclass(frozen=True, eq=False)
class Vertex:
    """An optimal basic solution. `costs . values` equals `rhs . duals`."""

    values: Rationals
    duals: Rationals
    objective: Fraction


def totals(bins: Array) -> Any:
    """The sparse matrix that adds up the variables in each bin."""
    return Groups.columns(bins).incidence(bins.max() + 1)


def product(matrix: Any, vector: Rationals) -> Rationals:
    """A sparse integer matrix times a vector, exactly."""
    rows = matrix.tocsr()
    largest = max(map(abs, vector.numerators), default=0)
    if largest * (int(abs(rows).sum(axis=1).max(initial=0)) + 1) < 1 << 63:
        return Rationals(integers(rows @ vector.numerators.astype(np.int64)), vector.denominator)
    terms = vector.numerators[rows.indices]
    scaled = np.flatnonzero(rows.data != 1)
    terms[scaled] *= integers(rows.data[scaled])
    filled = np.flatnonzero(np.diff(rows.indptr))
    sums = np.zeros(rows.shape[0], dtype=object)
    sums[filled] = np.add.reduceat(terms, rows.indptr[filled])
    return Rationals(sums, vector.denominator)


def dual_signs(program: LinearProgram) -> Array:
    """What turns `Vertex.duals` into the variables of the `dual`: -1 where an inequality's would be negative."""
    return np.where(program.senses == (">" if program.maximize else "<"), -1, 1)


def dual(program: LinearProgram) -> LinearProgram:
    """The dual, in which each inequality's multiplier is 0 or more."""
    signs = dual_signs(program)
    matrix = program.matrix.T.tocsr(copy=True)
    matrix.data *= signs[matrix.indices]
    gains = Rationals(program.rhs.numerators * integers(signs), program.rhs.denominator)
    senses = np.where(program.free, "=", ">" if program.maximize else "<")
    return LinearProgram(matrix, senses, program.costs, gains, program.senses == "=", not program.maximize)


def slacks(program: LinearProgram, values: Rationals) -> Rationals:
    """How much room each constraint has left. It is negative where the constraint is broken."""
    room = program.rhs - product(program.matrix, values)
    tops = room.numerators
    tops[program.senses == ">"] *= -1
    tops[program.senses == "="] = -np.abs(tops[program.senses == "="])
    return room
