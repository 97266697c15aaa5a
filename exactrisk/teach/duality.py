"""The part of an explanation that reads a program, its dual and their optima, line by line.

`shown` is the number of lines in a list and of terms in a sum, or None for all.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice

import numpy as np

from exactrisk.data import Array, Rationals, brief
from exactrisk.formulations.explicit import Program, ProgramSolution
from exactrisk.lp.program import RELATIONS
from exactrisk.lp.rows import lines
from exactrisk.teach.document import Block, Cell, Grid, Heading, Math, formula, grid, number, symbol

IDLE = 30  # variables, up to which those that are 0 get a line of complementary slackness too
PATTERN = 3  # lines that show how the others go


def _linear(factors: Rationals, terms: Iterable[Math], shown: int | None, times: bool = False) -> Math:
    """The sum of each factor times its term."""
    parts: list[Math | str] = []
    for factor, term in zip(factors.take(slice(shown)), terms, strict=False):
        parts.append("-" if factor < 0 else "+")
        if abs(factor) != 1:
            parts.append(formula(number(abs(factor)), "*") if times else number(abs(factor)))
        parts.append(term)
    if shown is not None and len(factors) > shown:
        parts += ["+", "..."]
    return formula(*(parts[1:] if parts[:1] == ["+"] else parts or ["0"]))


def programs(built: Program, shown: int | None, by_pattern: bool) -> Iterator[Block]:
    """The program, and its dual if it has one. `by_pattern` lets a symmetric one be shown by its costs."""
    yield from built.notes
    if by_pattern and shown is None and (tuples := built.form.representatives()) is not None:
        yield from _costs(built, tuples)
        shown = PATTERN
    yield from _program(built, shown)
    if not built.deterministic:
        yield from _program(built.dual(), shown)


def optima(optimum: ProgramSolution, shown: int | None) -> Iterator[Block]:
    """Both optimal solutions, and why they are."""
    yield Heading("Both optima")
    for owner, side in (("attacker", optimum), ("defender", optimum.dual())):
        yield from _solution(owner, side, shown)
    yield from _slackness(optimum, shown)
    yield from _sums(optimum, shown)


def _costs(built: Program, tuples: Array) -> Iterator[Block]:
    """All that a symmetric program holds beyond its pattern."""
    named: dict[Fraction, list[str]] = {}
    for k in tuples.tolist():
        named.setdefault(built.lp.costs[k], []).append(f"({', '.join(built.variables[k].split('_')[1:])})")
    yield Heading("The costs")
    yield (
        "The program puts mass on tuples of rows, in which a ghost fills the empty seats. A tuple costs the same in "
        "any order. Every line of the two programs follows one pattern, so only the first few are written out; a "
        "higher limit shows all."
    )
    yield Grid(["cost", "tuples"], [[number(cost), " ".join(named[cost])] for cost in sorted(named)])


def _introduction(side: Program) -> str:
    opening = (
        f"This is the {side.title}, with {len(side.variables):,} variables and {len(side.constraints):,} constraints."
    )
    if side.deterministic or not side.is_dual:
        return f"{opening} It gives risk = {side.risk_formula()}."
    mirror = "a variable for each constraint of the primal, and a constraint for each variable"
    if not side.form.dual_bounds:
        return f"{opening} It has {mirror}."
    return (
        f"{opening} It is not the mechanical dual, which has just {mirror}, and in which the variable of an equality "
        "is free. The paper also keeps every variable between 0 and 1. That leaves the optimum as it is."
    )


def _program(side: Program, shown: int | None) -> Iterator[Block]:
    lp, variables, constraints = side.lp, side.variables, side.constraints
    rows, paying = list(islice(lines(lp.matrix), shown)), np.flatnonzero(lp.costs.numerators)

    def name(k: int) -> Math:
        return symbol(variables[k])

    def constraint(k: int) -> list[Cell]:
        columns, factors = rows[k]
        left = _linear(Rationals.whole(factors), map(name, columns), shown)
        return [
            symbol(constraints[k]),
            formula(left, RELATIONS[lp.senses[k]], number(lp.rhs[k])),
            constraints.meaning(k),
        ]

    def variable(k: int) -> list[Cell]:
        sign = "0 or 1" if k < lp.binaries else "free" if lp.free[k] else formula(">=", "0")
        return [name(k), sign, variables.meaning(k)]

    role = "The dual: the defender's program" if side.is_dual else "The primal: the attacker's program"
    yield Heading("The defender's integer program" if side.deterministic else role)
    yield _introduction(side)
    yield from grid(["variable", "range", "in words"], range(len(variables)), variable, shown)
    yield "Maximize" if lp.maximize else "Minimize"
    yield _linear(lp.costs.take(paying), map(name, paying.tolist()), shown)
    yield "subject to"
    yield from grid(["name", "constraint", "in words"], range(len(constraints)), constraint, shown)


def _solution(owner: str, side: ProgramSolution, shown: int | None) -> Iterator[Block]:
    names, used = side.program.variables, np.flatnonzero(side.values.numerators)
    yield f"The {owner}'s solution." + (" A variable that is not listed is 0." if len(used) < len(names) else "")
    yield from grid(
        ["variable", "value", "in words"],
        used,
        lambda k: (symbol(names[k]), number(side.values[k]), names.meaning(k)),
        shown,
    )


def _slackness(optimum: ProgramSolution, shown: int | None) -> Iterator[Block]:
    yield Heading("Complementary slackness")
    yield (
        "For any two feasible solutions, the primal's value less the dual's is the sum of each variable times the "
        "slack of its own constraint on the other side. No such product is negative, so the gap is 0 exactly when "
        "each one is. An equality has no slack, and is not listed."
    )
    yield from _products(optimum, optimum.dual(), shown)
    yield from _products(optimum.dual(), optimum, shown)


def _products(side: ProgramSolution, other: ProgramSolution, shown: int | None) -> Iterator[Block]:
    """The variables of one side, those in use first, with the slacks of their constraints on the other."""
    loose = np.flatnonzero(other.program.lp.senses[: len(side.values)] != "=")
    idle = side.values.numerators[loose] == 0
    listed = np.append(loose[~idle], loose[idle])
    if shown is None and len(loose) > IDLE:
        listed = loose[~idle]
        yield "Only the variables in use are listed, since the others' products are 0."

    def line(k: int) -> list[Cell]:
        amount, slack = side.values[k], other.slacks[k]
        words = "in use, so tight" if amount else "slack, so not in use" if slack else "tight, though not in use"
        variable, constraint = symbol(side.program.variables[k]), symbol(other.program.constraints[k])
        return [variable, number(amount), constraint, number(slack), number(amount * slack), words]

    yield from grid(["variable", "value", "constraint", "slack", "product", "in words"], listed, line, shown)
    if shown is not None and len(loose):
        yield f"All {len(loose):,} products add up to {brief(side.values.take(loose).dot(other.slacks.take(loose)))}."


def _total(factors: Rationals, values: Rationals, shown: int | None) -> Math:
    used = np.flatnonzero((factors.numerators != 0) & (values.numerators != 0))

    def term(k: int) -> Math:
        return number(values[k]) if values[k] >= 0 else formula("(", number(values[k]), ")")

    return formula(
        _linear(factors.take(used), map(term, used.tolist()), shown, times=True), "=", number(factors.dot(values))
    )


def _sums(optimum: ProgramSolution, shown: int | None) -> Iterator[Block]:
    yield Heading("The two sums meet")
    for name, side in (("primal", optimum), ("dual", optimum.dual())):
        yield f"The {name}'s value:"
        yield _total(side.program.lp.costs, side.values, shown)
    yield (
        "No feasible primal value is below any feasible dual one, so both are optimal. "
        f"So risk = {optimum.program.risk_formula()} = {number(optimum.risk).plain}."
    )
