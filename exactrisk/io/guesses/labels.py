"""The labels of a file: one spelling a class, and really classes."""

from __future__ import annotations

import contextlib
import re
import unicodedata
from typing import Any

import numpy as np

from exactrisk.data import Array, DataOptions, excerpt, read
from exactrisk.data.arrays import CellError
from exactrisk.data.columns import plain_array, plain_numbers
from exactrisk.io.formats.table import MISSING, Table

_OTHER_COLUMN = "name the label column with `label=`"


def read_values(cells: Array, numbers: bool = True) -> tuple[list[Any], Array]:
    """The distinct labels or categories, and each row's index among them.

    If all are `numbers` they become numbers, so that `1`, `1.0` and `1.0e+00` are one value.
    """
    listed = cells.tolist()
    seen = {cell: code for code, cell in enumerate(dict.fromkeys(listed))}
    codes = np.fromiter(map(seen.__getitem__, listed), np.intp, len(listed))
    values = [v.decode(errors="backslashreplace") if isinstance(v, bytes) else v for v in seen]
    values = [unicodedata.normalize("NFC", v.strip()) if isinstance(v, str) else v for v in values]
    codes_as_names = any(isinstance(v, str) and re.match(r"0\d|\d+/", v) for v in values)  # such as 007 and 1/2
    if numbers and cells.dtype.kind not in "iub" and not codes_as_names:
        with contextlib.suppress(CellError):
            values = plain_numbers(read(np.array(values, cells.dtype if cells.dtype.kind == "f" else object), "y"))
    return values, codes


def read_labels(cells: Array, chosen: bool, named: bool, declared: bool, literal: bool = False) -> Array:
    """`chosen`: the user gave the column. `named`: at least its name says that it holds labels.

    `declared`: the file lists its classes, or the user has settled the columns, so similar names are no slips.
    `literal`: numerals stay text.
    """
    values, codes = read_values(cells, not literal)

    if all(isinstance(value, str) for value in values):
        for value in values:
            if re.search(r"[\x00-\x08\n\r\x1b]", value):
                problem = f"the label {excerpt(value)} has a line break or a control character; remove it"
                raise _refusal(codes == values.index(value), problem)
        if not declared:
            check_spellings(values, codes, "labels")
    elif all(type(value) in (int, float) for value in values):
        count, rows = len(set(values)), len(codes)
        broken = [value for value in values if value % 1 != 0]
        if broken:
            continuous = not named or count > min(10, rows / 2)
        else:
            scattered = max(values) - min(values) >= 5 * count // 4
            continuous = not chosen and count > max(20, rows / 4) and (scattered or not named)
        if continuous:
            example = (broken or values)[0]
            remedy = "give the classes names" if broken else "confirm this one with `label=`"
            raise _refusal(
                codes == values.index(example),
                f"the labels look continuous ({count:,} values in {rows:,} rows, such as {example}); "
                f"{_OTHER_COLUMN}, or {remedy}",
            )
        if count == 1 < rows and not named:
            raise CellError((0,), f"every row has {values[0]} here, so this is hardly the label; {_OTHER_COLUMN}", "y")
    return plain_array(np.array(values, dtype=object))[codes]


def check_spellings(values: list[Any], codes: Array, what: str) -> None:
    """Refuse two labels or categories that are probably one."""
    spellings: dict[str, str] = {}
    for code, value in enumerate(values):
        if isinstance(value, str) and (other := spellings.setdefault(_folded(value), value)) != value:
            raise _refusal(
                codes == code,
                f"the {what} {excerpt(value)} and {excerpt(other)} differ only in "
                f"{'case' if value.casefold() == other.casefold() else 'spacing or typography'}; "
                "spell them alike if they are one. If they are two, say so by giving `label=` and `features=`",
            )


def array_labels(y: Array, options: DataOptions) -> Array:
    """From an array of a file, or from a second file. One-hot labels stay as they are."""
    if y.shape[1:] not in ((), (1,)):
        return y
    if (missing := Table("y", ["y"], [y.ravel()]).kinds[:, 0] <= MISSING).any():
        raise _refusal(missing, "the label is missing; fill it in or leave out the row")
    return read_labels(y.ravel(), chosen=True, named=True, declared=options.settle_columns)


def _refusal(rows: Array, problem: str) -> CellError:
    """At the first of the rows in this mask."""
    return CellError((int(rows.argmax()),), problem, "y")


def _folded(label: str) -> str:
    visible = "".join(c for c in unicodedata.normalize("NFKC", label) if unicodedata.category(c) != "Cf")
    return " ".join(visible.casefold().split()).removesuffix(".")
