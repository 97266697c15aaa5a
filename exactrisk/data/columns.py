"""The features of a data set: all numbers, all categories, or a mixed table of both with missing cells."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from exactrisk.data.arrays import CellError, as_array, as_pandas, frame_columns, is_frame, stack_columns
from exactrisk.data.exact_array import ExactArray
from exactrisk.data.numbers import Reading, read
from exactrisk.data.rationals import Array, listing
from exactrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class Features:
    """The fields of a `Dataset` that come from `X`."""

    points: ExactArray
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    columns: tuple[str, ...] | None = None
    categories: tuple[Any, ...] | None = None
    missing: Array | None = None

    def with_categories(self, texts: dict[int, Array], missing: Array | None, known: Sequence[Any] = ()) -> Features:
        """With codes for these columns, in the order of first appearance or in that of the `known` categories."""
        values = self.points.values
        values = values.astype(np.result_type(values, np.int64) if values.dtype != np.uint64 else object)
        categories: list[Any] = [None] * values.shape[1]
        for j, cells in texts.items():
            cells = cells if missing is None else np.where(missing[:, j], np.array(None), cells)
            categories[j] = known[j] if known else np.fromiter(dict.fromkeys(cells.tolist()), dtype=object)
            codes = {cell: code for code, cell in enumerate(categories[j])}
            values[:, j] = [codes.get(cell, -1) for cell in cells.tolist()]
        return replace(self, points=replace(self.points, values=values), categories=tuple(categories), missing=missing)


def read_features(
    X: Any,
    name: str,
    categorical: bool = False,
    mixed: bool = False,
    reading: Reading = "",
    known: Sequence[Any] = (),
    heard: Any = True,
) -> Features:
    """`known` has the categories of the table that these rows belong to, and None for its columns of numbers."""
    X = as_pandas(X)
    array = X.values if isinstance(X, ExactArray) else as_array(X, name)
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{name} must hold one point a row, with at least one feature; its shape is {array.shape}")
    flat = array.reshape(len(array), -1)
    if known and len(known) != flat.shape[1]:
        raise InputError(f"{name} needs {len(known)} features a row, as the data has; its shape is {array.shape}")
    columns = tuple(map(str, X.columns)) if is_frame(X) else None
    features = Features(ExactArray(flat, reading="categories"), array.shape[1:], array.dtype, columns)
    if isinstance(X, ExactArray):
        return replace(features, points=replace(X, values=flat))
    if categorical:
        if (missing := missing_cells(flat)).any():
            index = tuple(np.argwhere(missing)[0].tolist())
            raise CellError(index, "the category is missing; name it or leave out the row", name)
        blank = replace(features.points, values=np.zeros(flat.shape, np.int64))
        return replace(features, points=blank).with_categories(dict(enumerate(flat.T)), None)
    if mixed and (table := _as_table(X, features, name, reading, known, heard)):
        return table
    try:
        points = read(flat, name, reading, heard)
    except CellError as error:
        raise _with_remedies(X, features, error) from None
    if np.may_share_memory(points.values, array):
        points = replace(points, values=points.values.copy())  # results outlive the caller's edits
    return replace(features, points=points)


def _as_table(
    X: Any, features: Features, name: str, reading: Reading, known: Sequence[Any], heard: Any
) -> Features | None:
    """None if there are only numbers."""
    cells = features.points.values
    missing = missing_cells(cells)
    text = [j for j, names in enumerate(known) if names is not None] if known else _text_columns(X, cells, missing)
    if not text and not missing.any():
        return None
    # Each column of a frame keeps its own type, and with it the precision of its floats.
    columns = frame_columns(X, name) if is_frame(X) else list(cells.T)
    used = ~missing
    used[:, text] = False
    points = read(stack_numbers(columns, used), name, reading, heard & used)
    features = replace(features, points=points, dtype=np.dtype(object))
    return features.with_categories({j: cells[:, j] for j in text}, missing, known)


def stack_numbers(columns: Sequence[Array], used: Array) -> Array:
    """The columns side by side, with 0 in the cells that are not `used`."""
    columns = list(columns)
    for j in np.flatnonzero(~used.all(axis=0)).tolist():
        cells = columns[j] if columns[j].dtype.kind in "iubf" else columns[j].astype(object)
        columns[j] = np.where(used[:, j], cells, 0) if used[:, j].any() else np.zeros(len(used), np.uint8)
    return stack_columns(columns)


def _text_columns(X: Any, cells: Array, missing: Array) -> list[int]:
    """A frame says what its columns are. Elsewhere, text that spells a number is that number."""
    text = []
    for j, column in enumerate(cells.T):
        if is_frame(X) and (X.dtypes.iloc[j] == "category" or any(isinstance(cell, str) for cell in column)):
            text.append(j)
        elif cells.dtype.kind not in "iubf":
            try:
                read(np.fromiter(set(column[~missing[:, j]].tolist()), dtype=object), "X")
            except CellError:
                text.append(j)
    return text


def _with_remedies(X: Any, features: Features, error: CellError) -> CellError:
    """The error of the first cell that is no number, with every column that has text or missing cells."""
    cells = features.points.values
    missing = missing_cells(cells)
    names = features.columns or range(cells.shape[1])
    found = {"text": _text_columns(X, cells, missing), "missing cells": np.flatnonzero(missing.any(axis=0)).tolist()}
    lists = [f"{what} in {listing([names[j] for j in js])}" for what, js in found.items() if js]
    advice = f". Among the columns there are {' and '.join(lists)}; a Box takes those as they are" if lists else ""
    return CellError(error.index, error.problem + advice, error.name)


def is_missing(value: Any) -> bool:
    same = value == value  # False for NaN, and neither True nor False for pandas.NA
    return value is None or not (same is True or same is np.True_)


def missing_cells(cells: Array) -> Array:
    return np.frompyfunc(is_missing, 1, 1)(cells).astype(bool) if cells.dtype == object else cells != cells


def plain_array(objects: Array) -> Array:
    """With NumPy's own type for them, if the objects are of one type and lose nothing by it."""
    if objects.dtype != object or set(map(type, objects)) not in ({str}, {int}, {float}, {bool}):
        return objects
    plain = np.array(objects.tolist())
    return plain if plain.tolist() == objects.tolist() else objects


def plain_numbers(numbers: ExactArray) -> list[Any]:
    """As ints if all are whole, else as floats, unless floats would merge some: then as Fractions."""
    distinct, codes = np.unique(numbers.values, return_inverse=True)
    fractions = replace(numbers, values=distinct).fractions().tolist()
    plain = [x.numerator for x in fractions]
    if any(x.denominator > 1 for x in fractions):
        plain = [float(x) for x in fractions if abs(x) < 1e300]
    return np.array(plain if len(set(plain)) == len(fractions) else fractions, dtype=object)[codes].tolist()
