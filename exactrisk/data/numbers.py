"""The number rule: what an array of integers, text or floats means exactly."""

from __future__ import annotations

import numbers
from collections.abc import Collection
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from exactrisk.data.arrays import SHORT_DIGITS, CellError, as_array
from exactrisk.data.exact_array import AS_WRITTEN, ExactArray, narrow
from exactrisk.data.floats import Rule, read_float, read_floats
from exactrisk.data.rationals import Array, Rationals, excerpt, parse
from exactrisk.errors import InputError

_FLOATS = ((np.float64, float), (np.float32, np.float32), (np.float16, np.float16))  # with the type of a cell


Number: TypeAlias = Fraction | float | str | Decimal | np.number  # text such as "8/255" is exact
Reading: TypeAlias = str | Rule  # text names a reading, such as "fractions over 255"


def whole_number(number: object, name: str, least: int = 0) -> int:
    """A count that the user gives."""
    if not isinstance(number, numbers.Integral) or isinstance(number, bool) or int(number) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {excerpt(number)}")
    return int(number)


def one_of(given: object, choices: Collection[str], name: str) -> None:
    if not isinstance(given, str) or given not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {excerpt(given)}")


def exact(number: Any, name: str) -> Fraction:
    """One number, such as a budget, by the number rule."""
    if isinstance(number, Fraction):
        return number
    array = as_array(number, name)
    if array.size != 1 or isinstance(number, bool | np.bool_):
        raise InputError(f"{name} must be one number, not {excerpt(number)}")
    cell = array.flat[0]
    for dtype, kind in _FLOATS:
        if isinstance(cell, kind) and np.isfinite(cell):
            return read_float(dtype(cell))
    try:
        return _read_cell(cell)
    except InputError as error:
        raise CellError((), str(error), name) from None


def as_rule(reading: Reading) -> Rule:
    return Rule(reading) if isinstance(reading, str) else reading


def first_rule(reading: str) -> Rule:
    """The rule for the reading that a certificate of format 1 records."""
    return Rule(reading, format_1=True)


def rule_of_shares(reading: Reading) -> Rule:
    """The rule for weights and priors, when the features have this reading."""
    format_1 = as_rule(reading).format_1
    return Rule(shares=not format_1, format_1=format_1)


def read(source: Any, name: str, reading: Reading = "", heard: Any = True) -> ExactArray:
    """The exact meaning of an array-like. Raises `CellError` at the first entry that has none.

    Floats get the named `reading` if it fits them, and otherwise the first that does. Only the cells of a table
    that are `heard` have a say in that.
    """
    if isinstance(source, ExactArray):
        return source
    array = as_array(source, name)
    if array.dtype.kind in "iub":
        return ExactArray(array.view(np.uint8) if array.dtype.kind == "b" else array)
    if array.dtype.kind == "f" and array.itemsize in SHORT_DIGITS:
        return read_floats(array, name, as_rule(reading), heard)
    if array.dtype.kind in "OUST":
        cells = array.astype(str if array.dtype.kind == "S" else object).astype(object)
        return _read_cells(cells, name, as_rule(reading), heard)
    raise InputError(f"{name} holds values of type {array.dtype}; give integers, floats, fractions or text")


def _read_cells(cells: Array, name: str, rule: Rule, heard: Any) -> ExactArray:
    """Entries of mixed types. The floats of one precision share one reading."""
    kinds = set(map(type, cells.flat))
    if kinds == {float}:
        return read_floats(cells.astype(float), name, rule, heard)
    if kinds == {int}:
        return ExactArray(narrow(cells))
    parts, others = [], np.ones(cells.shape, dtype=bool)
    for dtype, kind in _FLOATS:
        if any(issubclass(found, kind) for found in kinds):
            chosen = np.array([isinstance(cell, kind) for cell in cells.flat]).reshape(cells.shape)
            floats = read_floats(np.where(chosen, cells, 0).astype(dtype), name, rule, chosen & heard)
            parts.append((chosen, floats.take(chosen)))
            others &= ~chosen
    meanings: list[Fraction] = []
    known: dict[Any, int] = {}
    codes: list[int] = []
    for cell in cells[others]:
        try:
            if (key := (type(cell), cell)) not in known:
                known[key] = len(meanings)
                meanings.append(_read_cell(cell))
        except (InputError, TypeError) as error:
            problem = str(error) if isinstance(error, InputError) else f"{excerpt(cell)} is not a number"
            raise CellError(tuple(np.argwhere(others)[len(codes)].tolist()), problem, name) from None
        codes.append(known[key])
    result = ExactArray(
        np.zeros(cells.shape, np.uint8),
        reading=" and ".join(sorted({part.reading for _, part in parts})) or AS_WRITTEN,
        epsilon=max((part.epsilon for _, part in parts), default=0.0),
    )
    written = Rationals.of(meanings)
    parts.append((others, ExactArray(narrow(written.numerators)[codes], Fraction(1, written.denominator))))
    for chosen, part in parts:
        result = result.with_entries(chosen, part)
    return result


def _read_cell(cell: Any) -> Fraction:
    if isinstance(cell, str | Decimal):
        return parse(str(cell))
    if isinstance(cell, np.timedelta64):  # which NumPy counts among the integers
        raise InputError(f"{cell} is a duration; convert it to a number")
    if isinstance(cell, numbers.Integral | np.bool_):
        return Fraction(int(cell))
    if isinstance(cell, numbers.Rational):
        return Fraction(int(cell.numerator), int(cell.denominator))
    raise InputError(f"{excerpt(cell)} is not a number; fill it in or leave out the row")
