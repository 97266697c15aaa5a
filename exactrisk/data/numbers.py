"""The number rule: what an array of integers, text or floats means exactly."""

from __future__ import annotations

import numbers
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data.arrays import SHORT_DIGITS, CellError, as_array
from exactrisk.data.exact import AS_WRITTEN, ExactArray, narrow
from exactrisk.data.floats import BINARY as BINARY
from exactrisk.data.floats import FIRST_RULE, read_floats
from exactrisk.data.rationals import Array, Rationals, excerpt, parse
from exactrisk.errors import InputError


def exact(number: Any, name: str) -> Fraction:
    """One number, such as a budget, by the number rule."""
    if isinstance(number, Fraction):
        return number
    array = as_array(number, name)
    if array.size != 1 or isinstance(number, bool | np.bool_):
        raise InputError(f"{name} must be one number, not {excerpt(number)}")
    try:
        return read(array.reshape(1), name).fractions()[0]
    except CellError as error:
        raise CellError((), error.problem, name) from None


def first_rule(reading: str) -> str:
    """What to ask of `read` for the reading that a certificate of format 1 records."""
    return f"{reading} and {FIRST_RULE}"


def rule_of(reading: str) -> str:
    """What to ask of `read` for weights and priors, when the features have this reading."""
    return FIRST_RULE if FIRST_RULE in reading else ""


def read(source: Any, name: str, reading: str = "") -> ExactArray:
    """The exact meaning of an array-like. Raises `CellError` at the first entry that has none.

    Floats get the named `reading` if it fits them, and otherwise the first that does.
    """
    if isinstance(source, ExactArray):
        return source
    array = as_array(source, name)
    if array.dtype.kind in "iub":
        return ExactArray(array.view(np.uint8) if array.dtype.kind == "b" else array)
    if array.dtype.kind == "f" and array.itemsize in SHORT_DIGITS:
        return read_floats(array, name, reading)
    if array.dtype.kind in "OUST":
        return _read_cells(array.astype(str if array.dtype.kind == "S" else object).astype(object), name, reading)
    raise InputError(f"{name} holds values of type {array.dtype}; give integers, floats, fractions or text")


def _read_cells(cells: Array, name: str, reading: str) -> ExactArray:
    """Entries of mixed types. The floats of one precision share one reading."""
    flat = cells.ravel()
    kinds = set(map(type, flat))
    if kinds == {float}:
        return read_floats(cells.astype(float), name, reading)
    if kinds == {int}:
        return ExactArray(narrow(cells))
    parts: list[tuple[Array, Rationals]] = []
    readings, epsilon = set(), 0.0
    is_float = np.zeros(len(flat), dtype=bool)
    for dtype, types in ((np.float64, float), (np.float32, np.float32), (np.float16, np.float16)):
        if any(issubclass(kind, types) for kind in kinds):
            chosen = np.array([isinstance(cell, types) for cell in flat])
            floats = read_floats(np.where(chosen, flat, 0).astype(dtype).reshape(cells.shape), name, reading)
            parts.append((chosen, floats.rationals().take(chosen)))
            readings.add(floats.reading)
            epsilon = max(epsilon, floats.epsilon)
            is_float |= chosen
    meanings: list[Fraction] = []
    known: dict[Any, int] = {}
    codes = []
    for position in np.flatnonzero(~is_float).tolist():
        cell = flat[position]
        try:
            if (key := (type(cell), cell)) not in known:
                known[key] = len(meanings)
                meanings.append(_read_cell(cell))
        except (InputError, TypeError) as error:
            problem = str(error) if isinstance(error, InputError) else f"{excerpt(cell)} is not a number"
            raise CellError(tuple(map(int, np.unravel_index(position, cells.shape))), problem, name) from None
        codes.append(known[key])
    result = Rationals(np.zeros(len(flat), dtype=object))
    for chosen, part in [*parts, (~is_float, Rationals.of(meanings).take(np.array(codes, dtype=int)))]:
        result = result.replace(chosen, part)
    values = narrow(result.numerators.reshape(cells.shape))
    return ExactArray(values, Fraction(1, result.denominator), " and ".join(sorted(readings)) or AS_WRITTEN, epsilon)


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
