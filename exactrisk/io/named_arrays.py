"""From the arrays of an NPZ, MAT, NPY or IDX file to a data set."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from exactrisk.data.arrays import CellError, as_array
from exactrisk.data.columns import missing_cells
from exactrisk.data.dataset import Dataset, as_dataset, is_one_hot
from exactrisk.data.options import DataOptions
from exactrisk.data.rationals import Array, excerpt, listing
from exactrisk.errors import InputError
from exactrisk.io.labels import read_labels
from exactrisk.io.questions import Question
from exactrisk.io.readers import Arrays, find_array
from exactrisk.io.roles import LABEL_NAMES
from exactrisk.io.table import MISSING, Table


def array_dataset(
    arrays: Arrays, source: str, options: DataOptions, y: Array | None, categorical: bool, mixed: bool, reading: str
) -> Dataset:
    """Here `features`, `label` and `weight` name arrays, and `drop` gives positions in a flattened point."""
    features, label, weight = _roles(arrays, source, options, y is None)
    X, y = as_array(arrays[features], features), as_array(arrays[label], label) if label else y
    unused = [name for name in arrays if name not in (features, label, weight)]
    notes = [f"arrays that are not used: {listing(unused)}"] if unused else []
    if y is None or not X.ndim or not y.ndim or len(y) not in (len(X), X.shape[-1]) or not X.size:
        raise InputError(
            f"{source}: {features} has the shape {X.shape}, and the labels {np.shape(y)}; each row needs one"
        )
    if len(y) != len(X):
        X = np.moveaxis(X, -1, 0)
        notes.append(f"the points run along the last axis of {features}")
    if options.drop:
        X = X.reshape(len(X), -1)
        X = np.delete(X, Table(source, list(map(str, range(X.shape[1]))), ()).find(options.drop, "--drop"), axis=1)
    y = y.ravel() if y.shape[1:] == (1,) else y
    gaps = Table(source, [], [y]).kinds[:, 0] <= MISSING if y.ndim == 1 else np.zeros(len(y), bool)
    if gaps.any() and not options.complete_rows:
        raise Question(f"{source}: the label is missing in row {gaps.argmax()}.", complete_rows=True)
    rows, weights = np.arange(len(X)), arrays[weight] if weight else None
    if options.complete_rows:
        rows = np.flatnonzero(~gaps & ~missing_cells(X.reshape(len(X), -1)).any(axis=1))
        notes.append(f"{len(X) - len(rows):,} of {len(X):,} rows have a missing cell, and are left out")
        X, y, weights = X[rows], y[rows], weights[rows] if np.shape(weights)[:1] == (len(X),) else weights
    try:
        if y.ndim == 1:
            y = read_labels(y, lambda row, text: CellError((row,), text, label or "y"), True, True)
        data = as_dataset(X, y, weights=weights, categorical=categorical, mixed=mixed, reading=reading)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    resolved = replace(options, features=(features,), label=label or options.label, weight=weight)
    roles = {"label_column": label, "weight_column": weight, "weights_given": False}
    return replace(data, source_rows=rows, resolved=resolved, notes=tuple(notes), **roles)


def _roles(arrays: Arrays, source: str, options: DataOptions, labelled: bool) -> tuple[str, str | None, str | None]:
    """The arrays X, y and weights; or else the only one that can be the features, and the only one for the labels."""
    given = {
        "--features": ",".join(options.features),
        "--label": labelled and options.label,
        "--weight": options.weight,
    }
    for option, name in given.items():
        if name and not find_array(arrays, name, source):
            raise InputError(f"{option}: {source} has no array {excerpt(name)}, only {listing(list(arrays))}")
    features = find_array(arrays, given["--features"] or "X", source)
    names = [options.label] if options.label else LABEL_NAMES[::-1]
    label = next(filter(None, (find_array(arrays, name, source) for name in names)), None) if labelled else None
    weight = find_array(arrays, options.weight or "weights", source)
    free = {name: a for name, a in arrays.items() if name not in (features, label, weight) and np.ndim(a)}
    labels = [
        name for name, a in free.items() if a.shape[1:] in ((), (1,)) or (a.ndim == 2 and is_one_hot(as_array(a, name)))
    ]
    tables = [features] if features else [name for name in free if name not in labels] or labels
    tables.sort(key=lambda name: -np.shape(arrays[name])[0] if np.ndim(arrays[name]) else 0)
    labels = [
        name for name in labels if tables and free[name].shape[0] in np.shape(arrays[tables[0]]) and name != tables[0]
    ]
    if len(tables) == 1 and (label or not labelled or len(labels) == 1):
        return tables[0], label or (labels[0] if labelled else None), weight
    if len(arrays) == 1:
        raise InputError(f"{source} holds one array and no labels. Name their file with --labels FILE.")
    shapes = listing([f"{name} {np.shape(array)}" for name, array in arrays.items()]) or "nothing"
    answer = {"features": (tables[0],), "label": label or labels[0]} if tables and (label or labels) else {}
    raise Question(f"{source} holds {shapes}. Name the arrays with --features and --label.", **answer)
