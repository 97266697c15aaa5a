"""A linear program as text for people, and the sums that the LP format shares with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from exactrisk.data import Array, Rationals, brief
from exactrisk.lp.program import RELATIONS, LinearProgram
from exactrisk.lp.rows import lines

WIDTH = 100  # of a line, where the terms allow


def term(factor: str, name: str) -> str:
    sign, size = ("-", factor[1:]) if factor[0] == "-" else ("+", factor)
    return f"{sign} {name}" if size == "1" else f"{sign} {size} {name}"


def wrapped(head: str, terms: Iterable[str], tail: str = "") -> Iterator[str]:
    line = f" {head}:"
    for index, text in enumerate(terms):
        if index and len(line) + len(text) > WIDTH:
            yield line
            line = "   "
        line += f" {text if index else text.removeprefix('+ ')}"
    yield line + tail


def readable(
    program: LinearProgram, variables: Sequence[str], constraints: Sequence[str], limit: int | None = None
) -> Iterator[str]:
    """The program in fractions. With a `limit`, longer sums and lists are cut, and say so."""

    def total(columns: Array | list[int], factors: Rationals) -> Iterator[str]:
        for index, column in enumerate(columns[:limit]):
            yield term(brief(factors[index]), variables[column])
        if limit is not None and len(columns) > limit:
            yield f"+ ... ({len(columns) - limit:,} more)"
        if not len(columns):
            yield "0"

    paying = np.flatnonzero(program.costs.numerators)
    yield from wrapped("maximize" if program.maximize else "minimize", total(paying, program.costs.take(paying)))
    yield " subject to"
    for row, (columns, factors) in enumerate(islice(lines(program.matrix), limit)):
        terms = total(columns, Rationals.whole(factors))
        tail = f" {RELATIONS[program.senses[row]]} {brief(program.rhs[row])}"
        yield from (f"  {line}" for line in wrapped(constraints[row], terms, tail))
    if limit is not None and len(constraints) > limit:
        yield f"   ... ({len(constraints) - limit:,} more)"
