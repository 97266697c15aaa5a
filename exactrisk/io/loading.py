"""From a file or a bundled name, and the data options, to a data set."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from exactrisk.data.dataset import DataOptions, Dataset, as_dataset
from exactrisk.data.numbers import CellError, exact
from exactrisk.data.rationals import brief, excerpt, listing, parse, spell
from exactrisk.errors import InputError, LimitError
from exactrisk.io.columns import dropped_columns, split_names, table_dataset
from exactrisk.io.instances import SHAPES, list_instances, read_instance
from exactrisk.io.labels import read_labels
from exactrisk.io.readers import read_arrays, read_table

__all__ = ["list_instances", "load"]


def load(
    source: str | os.PathLike[str],
    *,
    label: str | int | None = None,
    weight: str | int | None = None,
    priors: Any = None,
    drop: Any = (),
    classes: Any = (),
    per_class: int | None = None,
    scale: Any = None,
    categorical: bool = False,
    mixed: bool = False,
    reading: str = "",
) -> Dataset:
    """A bundled instance, or a CSV, TSV, Excel, Parquet or NPZ file.

    `label`, `weight` and `drop` give columns by name, or by position from 0. The rows are then chosen by
    `classes` and `per_class` (the first of each), the features multiplied by `scale`, and the classes
    weighted by `priors`. With `categorical`, features are names that are only compared for equality.
    `load(source, **data.options.given())` gives the same data set again.
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"load takes a file or a bundled name, not {excerpt(source)}; solve takes arrays")
    options = DataOptions(
        label=None if label is None else str(label),
        weight=None if weight is None else str(weight),
        drop=_texts(drop),
        classes=_texts(classes),
        per_class=_count(per_class),
        scale=_factor(scale, categorical),
    )
    try:
        data = _read(source, options, categorical)
    except MemoryError:
        raise LimitError(f"memory limit: {os.fspath(source)} does not fit. Save fewer rows.") from None
    data = _choose_rows(replace(data, name=Path(source).name, options=options, resolved=options))
    if options.scale is not None:
        data = replace(data, points=data.points.scaled(parse(options.scale)))
    return data if priors is None else data.with_priors(priors)


def _texts(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))


def _count(per_class: Any) -> int | None:
    if per_class is None:
        return None
    if not isinstance(per_class, numbers.Integral) or isinstance(per_class, bool) or per_class < 1:
        raise InputError(f"--per-class must be a whole number, 1 or more, not {excerpt(per_class)}")
    return int(per_class)


def _factor(scale: Any, categorical: bool) -> str | None:
    if scale is None:
        return None
    if categorical:
        raise InputError("categories cannot be scaled; leave out --scale")
    factor = exact(scale, "--scale")
    if factor <= 0:
        raise InputError(f"--scale must be positive, such as 1/255, not {brief(factor)}")
    return spell(factor)


def _read(source: str | os.PathLike[str], options: DataOptions, categorical: bool) -> Dataset:
    if isinstance(source, str) and source in list_instances():
        data = table_dataset(read_instance(source), options, categorical)
        shape = SHAPES.get(source, data.shape)
        return replace(data, shape=shape if np.prod(shape) == data.dimension else data.shape, notes=())
    path = Path(os.path.expanduser(source))
    if os.path.isdir(path) or not os.path.exists(path):
        raise InputError(
            f"{excerpt(os.fspath(source))} {'is a folder' if os.path.isdir(path) else 'does not exist'}. "
            f"Name a data file, or one of the bundled instances: {listing(list_instances())}."
        )
    if path.suffix.lower() == ".npz":
        return _npz_dataset(path, options, categorical)
    wanted = {name for name in (options.label, options.weight, *split_names(options.drop, ())) if name}
    return table_dataset(read_table(path, wanted), options, categorical)


def _npz_dataset(path: Path, options: DataOptions, categorical: bool) -> Dataset:
    """Here `label` and `weight` name arrays, and `drop` gives positions in a flattened point."""
    label, weight = options.label or "y", options.weight or "weights"
    arrays, unused = read_arrays(path, ["X", label, weight])
    for name in ("X", label, options.weight):
        if name is not None and name not in arrays:
            raise InputError(
                f"{path.name} has no array {excerpt(name)}, only {listing([*arrays, *unused]) or 'nothing'}. "
                "Save it with numpy.savez(path, X=X, y=y); --label and --weight name other arrays."
            )
    X, y = arrays["X"], arrays[label]
    if options.drop and X.ndim and X.size:
        X = X.reshape(len(X), -1)
        X = np.delete(X, list(dropped_columns(list(map(str, range(X.shape[1]))), options, path.name)), axis=1)
    try:
        if y.size and y.shape[1:] in ((), (1,)):
            y = read_labels(y.ravel(), lambda row, text: CellError((row,), text, label), True, True)
        data = as_dataset(X, y, weights=arrays.get(weight), categorical=categorical)
    except InputError as error:
        error.args = (f"{path.name}: {error}",)
        raise
    return replace(
        data,
        label_column=label,
        weight_column=weight if weight in arrays else None,
        notes=(f"arrays that are not used: {listing(unused)}",) if unused else (),
    )


def _choose_rows(data: Dataset) -> Dataset:
    options = data.options
    if not options.classes and options.per_class is None:
        return data
    names = [str(name) for name in data.classes.tolist()]
    chosen = list(dict.fromkeys(map(data.class_index, split_names(options.classes, names))))
    order = np.argsort(data.labels, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(data.labels))[:-1])
    kept = {names[k]: members[k][: options.per_class] for k in chosen or range(len(names))}
    short = [name for name, rows in kept.items() if len(rows) < (options.per_class or 0)]
    notes = (f"fewer than {options.per_class:,} rows in class {listing(short)}",) if short else ()
    return replace(
        data.subset(np.sort(np.concatenate(list(kept.values())))),
        options=replace(options, classes=tuple(names[k] for k in chosen)),
        notes=data.notes + notes,
    )
