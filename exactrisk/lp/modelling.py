"""A linear program as a Pyomo or CVXPY model. Both work in floating point."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import InputError
from exactrisk.lp.program import LinearProgram
from exactrisk.lp.rows import lines

Blocks = Sequence[tuple[str, int]]  # the name and the length of each run of variables or constraints


def to_pyomo(program: LinearProgram, variables: Sequence[str], constraints: Sequence[str], title: str) -> Any:
    import pyomo.environ as pyo
    from pyomo.core.expr import LinearExpression

    names = list(variables)
    model = pyo.ConcreteModel(name=title)
    model.x = pyo.Var(names, domain=pyo.NonNegativeReals)
    x = [model.x[name] for name in names]
    for column in np.flatnonzero(program.free):
        x[column].domain = pyo.Reals
    for variable in x[: program.binaries]:
        variable.domain = pyo.Binary

    def total(columns: Iterable[int], factors: Sequence[float]) -> Any:
        return LinearExpression(linear_coefs=factors, linear_vars=[x[column] for column in columns])

    sense = pyo.maximize if program.maximize else pyo.minimize
    model.objective = pyo.Objective(expr=total(range(len(x)), _floats(program.costs).tolist()), sense=sense)
    model.constraints = pyo.Constraint(list(constraints))
    rows = zip(constraints, lines(program.matrix), program.senses, _floats(program.rhs).tolist(), strict=True)
    for name, (columns, factors), sense, bound in rows:
        if columns:
            model.constraints[name] = _relation(total(columns, factors), sense, bound)
    return model


def to_cvxpy(program: LinearProgram, variables: Blocks, constraints: Blocks) -> Any:
    """One vector variable and one vector constraint for each block. A block has one sign, or one sense."""
    import cvxpy

    def variable(name: str, span: slice) -> Any:
        if span.start < program.binaries:
            return cvxpy.Variable(span.stop - span.start, name=name, boolean=True)
        return cvxpy.Variable(span.stop - span.start, name=name, nonneg=not program.free[span.start])

    parts = [(variable(name, span), span) for name, span in spans(variables)]
    costs, rhs, matrix = _floats(program.costs), _floats(program.rhs), program.matrix.tocsr().astype(float)
    objective = sum(costs[span] @ x for x, span in parts)
    relations = [
        _relation(sum(matrix[rows, span] @ x for x, span in parts), program.senses[rows.start], rhs[rows])
        for _, rows in spans(constraints if parts else [])
    ]
    return cvxpy.Problem(cvxpy.Maximize(objective) if program.maximize else cvxpy.Minimize(objective), relations)


def spans(blocks: Blocks) -> list[tuple[str, slice]]:
    stops = np.cumsum([count for _, count in blocks]).tolist()
    return [(name, slice(stop - count, stop)) for (name, count), stop in zip(blocks, stops, strict=True) if count]


def _relation(left: Any, sense: str, right: Any) -> Any:
    return left == right if sense == "=" else left <= right if sense == "<" else left >= right


def _floats(numbers: Rationals) -> Array:
    try:
        return numbers.floats()
    except OverflowError:
        raise InputError("a cost is too large for a float; `prune=True` leaves such groups out") from None
