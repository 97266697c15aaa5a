"""From the arrays of an NPZ, MAT, NPY or IDX file to a data set."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from exactrisk.data import Array, DataOptions, Dataset, as_array, as_dataset, excerpt, listing
from exactrisk.data.columns import missing_cells
from exactrisk.data.dataset import is_one_hot
from exactrisk.errors import InputError
from exactrisk.io.formats.readers import Arrays, find_array
from exactrisk.io.formats.table import Table
from exactrisk.io.guesses.labels import array_labels
from exactrisk.io.guesses.questions import Question
from exactrisk.io.guesses.roles import LABEL_NAMES, Needs


def array_dataset(arrays: Arrays, source: str, options: DataOptions, needs: Needs, y: Array | None) -> Dataset:
    """Here `features`, `label` and `weight` name arrays, and `drop` gives positions in a flattened point."""
    features, label, weight = _roles(arrays, source, options)
    X, y = as_array(arrays[features], features), as_array(arrays[label] if label else y, "y")
    unused = [name for name in arrays if name not in (features, label, weight)]
    notes = [f"arrays that are not used: {listing(unused)}"] if unused else []
    if not (X.size and X.ndim and y.ndim and len(y) in (len(X), X.shape[-1])):
        raise InputError(f"{source}: {features} has the shape {X.shape} and the labels {y.shape}; each row needs one")
    if len(y) != len(X):
        X = np.moveaxis(X, -1, 0)
        notes.append(f"the points run along the last axis of {features}")
    if options.drop:
        X = X.reshape(len(X), -1)
        X = np.delete(X, Table.of_array(source, X).find(options.drop, "drop"), axis=1)
    rows = np.arange(len(X))
    weights: Any = arrays[weight] if weight else None
    if options.complete_rows:
        rows = np.flatnonzero(~np.hstack([missing_cells(a.reshape(len(X), -1)) for a in (X, y)]).any(axis=1))
        notes.append(f"{len(X) - len(rows):,} of {len(X):,} rows have a missing cell, and are left out")
        X, y, weights = X[rows], y[rows], weights[rows] if np.shape(weights)[:1] == (len(X),) else weights
    try:
        y = array_labels(y, options)
        data = as_dataset(X, y, weights=weights, categorical=needs.categorical, mixed=needs.mixed, reading=needs.rule)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    resolved = replace(options, features=(features,), label=label, weight=weight, header=None)
    data = replace(data, label_column=label, weight_column=weight, weights_given=False)
    return replace(data, source_rows=rows, resolved=resolved, notes=tuple(notes))


def _roles(arrays: Arrays, source: str, options: DataOptions) -> tuple[str, str | None, str | None]:
    """The arrays X, y and weights; or else the only one that can be the features, and the only one of labels."""

    def find(option: str, given: str | None, *usual: str) -> str | None:
        if given and not find_array(arrays, given, source):
            raise InputError(f"`{option}=`: {source} has no array {excerpt(given)}, only {listing(list(arrays))}")
        return next(filter(None, (find_array(arrays, name, source) for name in ([given] if given else usual))), None)

    features = find("features", ",".join(options.features), "X")
    label = None if options.labels else find("label", options.label, "y", *LABEL_NAMES)
    weight = find("weight", options.weight, "weights")
    free = [name for name in arrays if name not in (features, label, weight) and np.ndim(arrays[name])]
    vectors = [name for name in free if _holds_labels(arrays[name])]
    tables = [features] if features else [name for name in free if name not in vectors] or free
    pairs = [(table, label) for table in tables]
    if not (label or options.labels):
        pairs = [(X, y) for X in tables for y in vectors if y != X and arrays[y].shape[0] in np.shape(arrays[X])]
    if len(tables) == len(pairs) == 1:
        return *pairs[0], weight
    if len(arrays) == 1:
        raise InputError(
            f"{source} holds one array. Name the file of its labels with `labels=FILE`, or their column with `label=`."
        )
    shapes = listing([f"{name} {np.shape(array)}" for name, array in arrays.items()]) or "nothing"
    answers = [{"features": (X,), "label": y or options.label} for X, y in pairs]
    raise Question(f"{source} holds {shapes}. Name the arrays with `features=` and `label=`.", *answers)


def _holds_labels(array: Any) -> bool:
    return array.shape[1:] in ((), (1,)) or (array.ndim == 2 and is_one_hot(as_array(array, "an array")))
