"""The roles of a table's columns: label, weight, row numbers and features."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from exactrisk.data.dataset import DataOptions, Dataset, as_dataset
from exactrisk.data.numbers import CellError
from exactrisk.data.rationals import Array, excerpt, listing
from exactrisk.errors import InputError
from exactrisk.io.labels import read_labels, read_values
from exactrisk.io.table import LABEL_NAMES, Table

_INDEX = re.compile(r"unnamed: 0(\.\d+)?", re.I)  # what pandas calls an index that it saved and read again
_ID = re.compile(r"(?i:(.*[_ .-])?id|rowid)|.*[a-z]I[dD]")
_CLASS_ID = re.compile(r"(class|label|target|category|cluster|group|species)[_ .-]?id", re.I)
_COUNTER = re.compile(r"index|idx|level_0|#|n[or]\.?|(row|sample|obs|case)([_ .]?(no|num|number))?", re.I)


def split_names(given: Iterable[str], known: Sequence[str]) -> list[str]:
    """The names in texts such as `a,b`, unless that is itself a known name."""
    parts = ([text] if text in known else [part.strip() for part in text.split(",")] for text in given)
    return [name for part in parts for name in part]


def find_column(names: list[str], given: str, option: str, source: str) -> int:
    """By its name, else by its name in any letter case, else by its position from 0."""
    for fold in (str, str.casefold):
        found = [j for j, name in enumerate(names) if fold(name) == fold(given.strip())]
        if len(found) > 1:
            raise InputError(
                f"{option} {excerpt(given)}: columns {listing(found)} of {source} have this name; "
                "give the position of one"
            )
        if found:
            return found[0]
    if re.fullmatch(r"-?[0-9]{1,9}", given) and -len(names) <= int(given) < len(names):
        return int(given) % len(names)
    raise InputError(
        f"{option} {excerpt(given)}: {source} has no such column. Give one of {listing(names)}, "
        f"or a position from 0 to {len(names) - 1}."
    )


def dropped_columns(names: list[str], options: DataOptions, source: str) -> set[int]:
    dropped = set()
    for name in split_names(options.drop, names):
        parts = {j for j, part in enumerate(names) if part.startswith(f"{name}[")}  # of a column of lists
        dropped |= parts if parts and name not in names else {find_column(names, name, "--drop", source)}
    return dropped


def table_dataset(table: Table, options: DataOptions, categorical: bool) -> Dataset:
    """The data set that the options `label`, `weight` and `drop` make of a table."""
    label, weight = (
        None if name is None else find_column(table.names, name, option, table.source)
        for name, option in ((options.label, "--label"), (options.weight, "--weight"))
    )
    dropped = dropped_columns(table.names, options, table.source)
    taken = [*dropped, *(j for j in (label, weight) if j is not None)]
    if len(set(taken)) < len(taken):
        raise InputError("one column is named by two of --label, --weight and --drop; give it one role")
    free = sorted(set(range(len(table.names))) - set(taken))
    if label is None:
        label = _named_label(table, free)
    named = label is not None
    free = [j for j in free if j != label]
    if label is None and free and _CLASS_ID.fullmatch(table.names[free[-1]]):
        label = free.pop()
    spare = len(free) > 1 + (label is None)
    free = [j for j in free if not _leave_out(table, j, spare)]
    if label is None and free:
        label = free.pop()
    if label is None or not free:
        raise InputError(
            f"{table.source} has no column left for the features, among {listing(table.names)}; it needs "
            "a label and at least one feature, separated by commas, semicolons, tabs or spaces"
        )
    for j in free if len(free) > 1 and not categorical else ():
        if _ID.fullmatch(table.names[j]):
            problem = "by its name this identifies something, but it does not number the rows"
            raise table.error(0, j, f"{problem}; give --drop {table.flag(j)}, or rename it if it is a feature")
    table.settle_decimal_mark([*([] if categorical else free), *([] if weight is None else [weight])])
    try:
        points, dtype = (_categories(table, free), np.dtype(object)) if categorical else table.numbers(free)
    except CellError as error:
        raise _feature_error(table, free[error.index[1]], error, options.label is not None) from None
    y = read_labels(table.column(label), partial(_complain, table, label), options.label is not None, named)
    data = as_dataset(points, y, categorical=categorical)
    if weight is not None:
        try:
            data = as_dataset(data, weights=table.numbers([weight])[0], categorical=categorical)
        except CellError as error:
            raise table.error(error.index[0], weight, error.problem) from None
    if not named and data.classes.dtype.kind != "U":
        table.notes.append("the last column is taken as the label; --label names another")
    for j in free if weight is None else ():
        if table.names[j].casefold() in ("weight", "weights", "sample_weight"):
            table.notes.append(f"{table.names[j]} is a feature; --weight {table.flag(j)} weighs the rows by it")
    return replace(
        data,
        dtype=dtype,
        columns=tuple(table.names[j] for j in free),
        label_column=table.names[label],
        weight_column=None if weight is None else table.names[weight],
        notes=tuple(table.notes),
    )


def _complain(table: Table, j: int, row: int, problem: str) -> InputError:
    return table.error(row, j, problem)


def _named_label(table: Table, free: list[int]) -> int | None:
    """A column called y is a coordinate when another has a clearer name."""
    for names in (LABEL_NAMES[:-1], LABEL_NAMES[-1:]):
        found = [j for j in free if table.names[j].casefold() in names]
        if len(found) > 1:
            raise InputError(
                f"{table.source}: the columns {listing([table.names[j] for j in found])} could each be the "
                f"label. Choose one, as in --label {table.flag(found[0])}, and --drop any that is no feature."
            )
        if found:
            return found[0]
    return None


def _leave_out(table: Table, j: int, spare: bool) -> bool:
    """Whether column j only tells the rows apart. `spare`: there are features without it."""
    name = table.names[j]
    index = j in table.index_columns or (j == 0 and not name) or bool(_INDEX.fullmatch(name))
    identifier, counter = bool(_ID.fullmatch(name)), bool(_COUNTER.fullmatch(name))
    if not (index or identifier or counter or j == 0):
        return False
    numbers = table.numbers_or_none(j)
    exact = None if numbers is None else numbers.rationals()
    values = (table.column(j).astype(str) if exact is None else exact.numerators).tolist()
    whole = exact is not None and exact.denominator == 1
    distinct = len(set(values)) == len(values) > 1
    counts = whole and distinct and any(values == list(range(k, k + len(values))) for k in (0, 1))
    if index and (whole or distinct or j in table.index_columns):
        reason = "is the index of a data frame"
    elif (identifier or counter) and distinct and (whole or numbers is None) and (spare or counts):
        if counter and whole and name.casefold() not in ("index", "idx", "level_0") and not counts:
            return False
        reason = "only tells the rows apart (rename it if it is a feature)"
    elif counts and spare and not table.has_header and len(values) >= 8 and table.column(j)[0].isdigit():
        reason = "counts the rows (add a header if it is a feature)"
    else:
        if counts and spare and len(values) > 3:
            table.notes.append(f"column {listing([name])} is used; if it is no feature, --drop {table.flag(j)}")
        return False
    table.notes.append(f"column {listing([name or j])} is left out: it {reason}")
    return True


def _categories(table: Table, chosen: list[int]) -> Array:
    cells = np.empty((len(table), len(chosen)), dtype=object)
    for k, j in enumerate(chosen):
        values, codes = read_values(table.column(j), "category", partial(_complain, table, j))
        cells[:, k] = np.array(values, dtype=object)[codes]
    return cells


def _feature_error(table: Table, j: int, error: CellError, label_given: bool) -> InputError:
    """The remedy depends on whether one cell is wrong or the whole column is text."""
    flag = table.flag(j)
    cells = [cell for cell in table.column(j)[:1000].tolist() if cell != ""]
    if not cells or not all(isinstance(cell, str) and re.match(r"[^\W\d]", cell) for cell in cells):
        return table.error(error.index[0], j, f"{error.problem}, or leave out the column with --drop {flag}")
    as_label = "" if label_given else f"If it holds the labels, give --label {flag}. "
    return table.error(
        error.index[0],
        j,
        f"{excerpt(cells[0])} is text, but features must be numbers. {as_label}To leave it out, give "
        f"--drop {flag}; to compare categories, --metric hamming.",
    )
