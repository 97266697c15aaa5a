"""The labels of a file: one spelling a class, and really classes."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np

from exactrisk.data.columns import is_missing, plain_numbers
from exactrisk.data.numbers import CellError, read
from exactrisk.data.rationals import Array, excerpt
from exactrisk.errors import InputError

_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?"}
_OTHER_COLUMN = "name the label column with --label"

Complaint = Callable[[int, str], InputError]  # from a row and a problem


def read_values(cells: Array, what: str, complain: Complaint) -> tuple[list[Any], Array]:
    """The distinct labels or categories, and each row's index among them.

    If all are numbers they become numbers, so that `1`, `1.0` and `1.0e+00` are one value.
    """
    if cells.dtype.kind == "S":
        cells = np.array([cell.decode(errors="backslashreplace") for cell in cells.tolist()])
    seen: dict[Any, int] = {}
    try:
        codes = np.array([seen.setdefault(cell, len(seen)) for cell in cells.tolist()])
    except TypeError:
        raise complain(0, f"{excerpt(cells[0])} cannot be a {what}; use a number or text") from None
    values = [unicodedata.normalize("NFC", v.strip()) if isinstance(v, str) else v for v in seen]
    for code, value in enumerate(values):
        # To a category, "?" or "NA" is as good a name as any.
        if is_missing(value) or value in (_MISSING if what == "label" else ("", "NaN", "nan")):
            shown = f" ({excerpt(value)})" if value else ""
            problem = f"the {what} is missing{shown}; fill it in or leave out the row"
            raise complain(int(np.argmax(codes == code)), problem)
    if cells.dtype.kind in "iub" or any(isinstance(v, str) and re.match(r"0\d|\d+/", v) for v in values):
        return values, codes  # codes such as 007 and 1/2 are names
    try:
        numbers = read(np.array(values, dtype=object if cells.dtype.kind != "f" else cells.dtype), what)
    except CellError:
        return values, codes
    return plain_numbers(numbers), codes


def read_labels(cells: Array, complain: Complaint, chosen: bool, named: bool) -> Array:
    """`chosen`: the user gave the column. `named`: at least its name says that it holds labels."""
    values, codes = read_values(cells, "label", complain)

    def row_of(value: Any) -> int:
        return int(np.argmax(codes == values.index(value)))

    if all(isinstance(value, str) for value in values):
        spellings: dict[str, str] = {}
        for value in values:
            if re.search(r"[\x00-\x08\n\r\x1b]", value):
                problem = f"the label {excerpt(value)} has a line break or a control character; remove it"
                raise complain(row_of(value), problem)
            if (other := spellings.setdefault(_folded(value), value)) != value:
                raise complain(
                    row_of(value),
                    f"the labels {excerpt(value)} and {excerpt(other)} differ only in "
                    f"{'case' if value.casefold() == other.casefold() else 'spacing or typography'}; "
                    "spell them alike if they are one class, or else rename one",
                )
    elif all(type(value) in (int, float) for value in values):
        count, rows = len(set(values)), len(codes)
        broken = [value for value in values if value != int(value)]
        if broken:
            continuous = not named or count > min(10, rows / 2)
        else:
            scattered = max(values) - min(values) >= 5 * count // 4
            continuous = not chosen and count > max(20, rows / 4) and (scattered or not named)
        if continuous:
            example = (broken or values)[0]
            remedy = "give the classes names" if broken else "confirm this one with --label"
            raise complain(
                row_of(example),
                f"the labels look continuous ({count:,} values in {rows:,} rows, such as {example}); "
                f"{_OTHER_COLUMN}, or {remedy}",
            )
        if count == 1 < rows and not named:
            raise complain(0, f"every row has {values[0]} here, so this is hardly the label; {_OTHER_COLUMN}")
    return np.array(values, dtype=object)[codes]


def _folded(label: str) -> str:
    visible = "".join(c for c in unicodedata.normalize("NFKC", label) if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().split()).removesuffix(".")
