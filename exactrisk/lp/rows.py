"""Add rows with any fractions to a program whose matrix holds small whole numbers.

A row is multiplied through to whole numbers. If those are long, it is added up as on paper, a block of
digits at a time: each block gets a row of its own, and passes a carry, a free variable, to the next.
The rows together say exactly what the long one does, and no solver ever meets a number that it would round.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals
from exactrisk.lp.program import LinearProgram
from exactrisk.runtime import tick

LONG = 10**6  # a row with a larger coefficient is split
BLOCK = 10**4


class Row(NamedTuple):
    columns: Array
    factors: Rationals
    sense: str
    rhs: Fraction


class Added(NamedTuple):
    """A row became one that is about `scale` times it, then `carries` more rows and as many variables."""

    scale: Fraction
    carries: int


def lines(matrix: Any) -> Iterator[tuple[list[int], list[int]]]:
    """The columns and the coefficients of each row of a sparse matrix."""
    rows = matrix.tocsr()
    for start, stop in pairwise(rows.indptr.tolist()):
        tick()
        yield rows.indices[start:stop].tolist(), rows.data[start:stop].tolist()


def with_rows(program: LinearProgram, rows: Iterable[Row]) -> tuple[LinearProgram, list[Added]]:
    """The program with more rows at its end, and any carries after its own variables."""
    width = program.matrix.shape[1]
    entries: list[tuple[int, int, int]] = []
    senses: list[str] = []
    rhs: list[Fraction] = []
    added = []
    for row in rows:
        tick()
        scale, blocks = _blocks(row)
        for place, (factors, bound) in enumerate(blocks):
            line = len(rhs)
            entries += [(line, *entry) for entry in zip(row.columns.tolist(), factors, strict=True) if entry[1]]
            if place:
                entries += [(line, width, -BLOCK), (line - 1, width, 1)]
                width += 1
            senses.append("=" if place else row.sense)
            rhs.append(bound)
        added.append(Added(scale, len(blocks) - 1))
    places, columns, values = np.array(entries, dtype=np.int64).reshape(-1, 3).T
    below = scipy.sparse.csr_array((values, (places, columns)), (len(rhs), width))
    longer = with_free_variables(program, Rationals.zeros(width - program.matrix.shape[1]))
    return replace(
        longer,
        matrix=scipy.sparse.vstack([longer.matrix, below], format="csr"),
        senses=np.append(program.senses, np.array(senses, dtype=str)),
        rhs=Rationals.join([program.rhs, Rationals.of(rhs)]),
    ), added


def with_free_variables(program: LinearProgram, costs: Rationals) -> LinearProgram:
    """The program with more variables, which are in no row yet."""
    matrix = program.matrix.tocsr(copy=True)
    matrix.resize(matrix.shape[0], matrix.shape[1] + len(costs))
    free = np.append(program.free, np.ones(len(costs), dtype=bool))
    return replace(program, matrix=matrix, costs=Rationals.join([program.costs, costs]), free=free)


def _blocks(row: Row) -> tuple[Fraction, list[tuple[list[int], Fraction]]]:
    """The row's scale, and the coefficients and the right side of each block of digits, the leading one first."""
    whole = row.factors.reduced()
    factors, scale = whole.numerators.tolist(), whole.denominator
    largest = max(map(abs, factors), default=0)
    if largest <= LONG:
        return Fraction(scale), [(factors, row.rhs * scale)]
    count = 1
    while BLOCK**count <= largest:
        count += 1
    fill = (BLOCK**count - 1) // largest  # a full leading block keeps every carry small beside it
    numbers, blocks = [factor * fill for factor in (*factors, row.rhs * scale)], []
    for power in reversed(range(count)):
        unit = BLOCK**power
        digits = [int(Fraction(number, unit)) for number in numbers] if power else numbers
        numbers = [number - digit * unit for number, digit in zip(numbers, digits, strict=True)]
        blocks.append((digits[:-1], Fraction(digits[-1])))
    return Fraction(scale * fill, BLOCK ** (count - 1)), blocks
