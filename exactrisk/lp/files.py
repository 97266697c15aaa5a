"""A program in the LP and free MPS formats, in the part of each that HiGHS, CBC, GLPK and QSopt_ex read alike."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Inexact
from fractions import Fraction
from functools import cache, partial
from itertools import chain, compress, repeat

import numpy as np

from exactrisk.data import Rationals, brief
from exactrisk.errors import LimitError
from exactrisk.lp.program import RELATIONS, LinearProgram
from exactrisk.lp.readable import term, wrapped
from exactrisk.lp.rows import Row, lines, with_free_variables, with_rows
from exactrisk.runtime import PathLike, atomic
from exactrisk.runtime.files import suffix_of

DIGITS = 17  # enough to pin down a double; CBC refuses much longer numbers
FINEST = -200  # the exponent of the last digit; CBC refuses those past 299
LARGEST = 10**15  # solvers refuse larger numbers, or take them for infinity
LONGEST = 10**300  # a denominator past the range of floats can make HiGHS call an exact file infeasible
COMMENT_WIDTH = 200  # some readers stop at 255 characters


def file_format(path: PathLike) -> str:
    return suffix_of(path, (".lp", ".mps"), "a program")


def is_negated(program: LinearProgram, path: PathLike) -> bool:
    """Whether the file minimizes minus the objective. MPS has no word for "maximize" that all solvers obey."""
    return program.maximize and file_format(path) == ".mps"


def write(
    program: LinearProgram,
    variables: Iterable[str],
    constraints: Iterable[str],
    path: PathLike,
    comments: Iterable[str],
    exact: bool = False,
) -> int:
    """Write the file, and return how many numbers had to be rounded. With `exact` none is."""
    mark, body = {".lp": ("\\", _lp), ".mps": ("*", _mps)}[file_format(path)]
    columns, rows = list(variables), list(constraints)
    _check_range(program.costs, columns)
    _check_range(program.rhs, rows)
    if is_negated(program, path):
        program = replace(program, costs=program.costs * -1, maximize=False)
    if exact:
        program, columns, rows = _in_whole_numbers(program, columns, rows)
    costs, rounded_costs = _spelled(program.costs, repeat(False))
    # Capacities go up and demands down, so that a tight program stays feasible.
    rhs, rounded_rhs = _spelled(program.rhs, program.senses == "<")
    rounded = rounded_costs + rounded_rhs
    notice = rounding_note(rounded) if rounded else "Every number is exact."
    notices = [notice, "A row with fractions is multiplied through to whole numbers."] if exact else [notice]
    header = (f"{mark} {_harmless(text)}" for text in [*comments, *notices])
    with atomic(path) as draft, draft.open("w", encoding="ascii", newline="") as file:
        file.writelines(f"{line}\n" for line in chain(header, body(program, columns, rows, costs, rhs)))
    return rounded


def rounding_note(count: int) -> str:
    return (
        f"Numbers with more than {DIGITS} digits, such as 1/3, are rounded ({count:,} in this file). "
        "`exact=True` writes the same program in whole numbers."
    )


def _check_range(numbers: Rationals, names: Sequence[str]) -> None:
    sizes = np.abs(numbers.numerators)
    if sizes.max(initial=0) >= LARGEST * numbers.denominator:
        worst = int(sizes.argmax())
        raise LimitError(
            f"{names[worst]} comes with the number {brief(numbers[worst])}, which solvers misread as infinite. "
            "Pruning, with `prune=True`, leaves out the groups and moves that are this dear."
        )


def _in_whole_numbers(
    program: LinearProgram, variables: list[str], constraints: list[str]
) -> tuple[LinearProgram, list[str], list[str]]:
    """The same program, with its rows of fractions last. The costs' fractional parts define one more variable."""
    costs, rhs, matrix = program.costs, program.rhs, program.matrix.tocsr()
    whole = rhs.numerators % rhs.denominator == 0
    rows = {}
    for place, (columns, factors) in zip(np.flatnonzero(~whole).tolist(), lines(matrix[~whole]), strict=True):
        name, (top, scale) = constraints[place], rhs[place].as_integer_ratio()
        if scale > LONGEST:
            raise LimitError(f"{name} has a denominator of over 300 digits, too long for an exact file")
        rows[name] = Row(np.array(columns), Rationals.whole(factors) * scale, program.senses[place], Fraction(top))
    floors = Rationals(np.sign(costs.numerators) * (np.abs(costs.numerators) // costs.denominator))
    rest = Rationals.join([costs - floors, Rationals.of([-1])])
    program = replace(program, matrix=matrix[whole], senses=program.senses[whole], rhs=rhs.take(whole), costs=floors)
    if len(used := np.flatnonzero(rest.numerators)) > 1:
        program, variables = with_free_variables(program, Rationals.of([1])), [*variables, "fractional_part"]
        rows["fractions"] = Row(used, rest.take(used), "=", Fraction(0))
    program, added = with_rows(program, rows.values())
    names = list(compress(constraints, whole))
    for name, (_, carries) in zip(rows, added, strict=True):
        names += [name, *(f"digits_{name}_{k + 1}" for k in range(carries))]
        variables += [f"carry_{name}_{k + 1}" for k in range(carries)]
    return program, variables, names


def _harmless(text: str) -> str:
    """One short line of printable ASCII."""
    escaped = text.encode("unicode_escape").decode("ascii")
    return escaped if len(escaped) <= COMMENT_WIDTH else escaped[: COMMENT_WIDTH - 3] + "..."


def _spelled(numbers: Rationals, upward: Iterable[bool]) -> tuple[list[str], int]:
    """The numbers as text, and how many of them are rounded."""
    spelled = list(map(cache(partial(_spell, numbers.denominator)), numbers.numerators, upward))
    return [text for text, _ in spelled], sum(rounded for _, rounded in spelled)


def _spell(denominator: int, numerator: int, upward: bool) -> tuple[str, bool]:
    if numerator % denominator == 0:
        return str(numerator // denominator), False
    context = Context(DIGITS, ROUND_CEILING if upward else ROUND_FLOOR, FINEST + DIGITS - 1)
    value = context.normalize(context.divide(numerator, denominator))
    return format(value, "f" if value.adjusted() > -5 else "e"), context.flags[Inexact]


def _lp(
    program: LinearProgram, variables: list[str], constraints: list[str], costs: list[str], rhs: list[str]
) -> Iterator[str]:
    nothing = [f"+ 0 {(variables or ['nothing'])[0]}"]  # the format has no empty sum
    yield "Maximize" if program.maximize else "Minimize"
    # Zero costs are listed too: readers number the variables as they first meet them.
    yield from wrapped("objective", map(term, costs, variables) if variables else nothing)
    yield "Subject To"
    for row, (columns, factors) in enumerate(lines(program.matrix)):
        terms = [term(str(factor), variables[column]) for column, factor in zip(columns, factors, strict=True)]
        yield from wrapped(constraints[row], terms or nothing, f" {RELATIONS[program.senses[row]]} {rhs[row]}")
    if not constraints:
        yield from wrapped("none", nothing, " = 0")
    if program.free.any():
        yield "Bounds"
        yield from (f" {variables[column]} free" for column in np.flatnonzero(program.free))
    if program.binaries:
        yield "Binaries"
        yield from (f" {name}" for name in variables[: program.binaries])
    yield "End"


def _mps(
    program: LinearProgram, variables: list[str], constraints: list[str], costs: list[str], rhs: list[str]
) -> Iterator[str]:
    yield "NAME exactrisk FREE"  # without this word, CBC reads a line with short names by its columns
    yield from ("ROWS", " N  objective")
    kinds = {"<": "L", "=": "E", ">": "G"}
    yield from (f" {kinds[sense]}  {name}" for sense, name in zip(program.senses, constraints, strict=True))
    yield "COLUMNS"
    if program.binaries:
        yield "    first  'MARKER'  'INTORG'"
    for column, (rows, factors) in enumerate(lines(program.matrix.T)):
        name = variables[column]
        yield f"    {name}  objective  {costs[column]}"
        for row, factor in zip(rows, factors, strict=True):
            yield f"    {name}  {constraints[row]}  {factor}"
        if column + 1 == program.binaries:
            yield "    last  'MARKER'  'INTEND'"
    if not variables:
        yield "    nothing  objective  0"
    yield "RHS"
    yield from (f"    rhs  {name}  {value}" for name, value in zip(constraints, rhs, strict=True) if value != "0")
    if program.free.any() or program.binaries:
        yield "BOUNDS"
        yield from (f" UP bounds  {name}  1" for name in variables[: program.binaries])
        yield from (f" FR bounds  {variables[column]}" for column in np.flatnonzero(program.free))
    yield "ENDATA"
