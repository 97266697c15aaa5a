"""From a file or a bundled name, and the data options, to a data set."""

from __future__ import annotations

import numbers
import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from exactrisk.data.arrays import as_array
from exactrisk.data.dataset import Dataset
from exactrisk.data.numbers import FIRST_RULE
from exactrisk.data.options import DataOptions
from exactrisk.data.rationals import Array, excerpt, listing
from exactrisk.errors import InputError, LimitError
from exactrisk.io.columns import table_dataset
from exactrisk.io.instances import SHAPES, list_instances, read_instance
from exactrisk.io.named_arrays import array_dataset
from exactrisk.io.questions import ask_once
from exactrisk.io.readers import Arrays, find_array, read_file
from exactrisk.io.scaling import scale_text, scaled
from exactrisk.io.table import Table, split_names

__all__ = ["list_instances", "load"]


def load(
    source: str | os.PathLike[str],
    *,
    label: Any = None,
    labels: str | os.PathLike[str] | None = None,
    features: Any = (),
    weight: str | int | None = None,
    priors: Any = None,
    drop: Any = (),
    header: bool | None = None,
    skip_rows: int | None = None,
    complete_rows: bool | None = None,
    classes: Any = (),
    per_class: int | None = None,
    scale: Any = None,
    categorical: bool = False,
    mixed: bool | Collection[str] | None = None,
    reading: str = "",
) -> Dataset:
    """A bundled instance, or a CSV, Excel, Parquet, ARFF, NPZ, MAT, NPY or IDX file.

    `label`, `features`, `weight` and `drop` give columns by name, or by position from 0; `labels` is a second
    file. The rows are then chosen by `complete_rows`, `classes` and `per_class` (the first of each), the features
    multiplied by `scale` or divided by their "std" or "range", and the classes weighted by `priors`.

    With `categorical`, features are names that are only compared for equality. With `mixed`, as a `Box` needs it,
    text and missing cells are kept; it may name the columns that the box moves, which are then surely features.
    `load(source, **data.resolved.given(), reading=data.points.reading)` gives the same data set with no guess.
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"load takes a file or a bundled name, not {excerpt(source)}; solve takes arrays")
    options = DataOptions(
        label=",".join(_texts(label)) or None,
        labels=None if labels is None else os.fspath(labels),
        features=_texts(features),
        weight=None if weight is None else str(weight),
        drop=_texts(drop),
        header=None if header is None else bool(header),
        skip_rows=_count(skip_rows, "--skip-rows", 0) or None,
        complete_rows=bool(complete_rows) or None,
        classes=_texts(classes),
        per_class=_count(per_class, "--per-class", 1),
        scale=None if scale is None else scale_text(scale),
    )
    bundled = isinstance(source, str) and source in list_instances()
    meant = mixed if isinstance(mixed, Collection) else ()
    kind = {"categorical": categorical, "mixed": bundled and not categorical if mixed is None else mixed is not False}
    contents: dict[Any, Table | Arrays] = {}

    def read(options: DataOptions) -> Dataset:
        if (top := (options.skip_rows, options.header)) not in contents:
            contents[top] = read_instance(str(source)) if bundled else read_file(_path(source), options)
        content = contents[top]
        y = _read_labels(options, Path(source), content) if options.labels else None
        if isinstance(content, Table):
            return table_dataset(
                content,
                replace(options, label=None) if options.labels else options,
                y,
                reading=reading,
                meant=meant,
                **kind,
            )
        return array_dataset(content, Path(source).name, options, y, reading=reading, **kind)

    try:
        data = ask_once(read, options, os.fspath(source))
    except MemoryError:
        raise LimitError(f"memory limit: {os.fspath(source)} does not fit. Save fewer rows.") from None
    if bundled and np.prod(shape := SHAPES.get(str(source), ())) == data.dimension:
        data = replace(data, shape=shape or data.shape)
    data = replace(data, name=Path(source).name, options=options).recording(scale=None)
    if options.labels:  # the name alone, so that a certificate holds in another folder
        data = replace(data, resolved=replace(data.resolved, labels=Path(options.labels).name, label=options.label))
    data = _choose_rows(data)
    data = data if scale is None else scaled(data, options.scale)
    return data if priors is None else data.with_priors(priors, FIRST_RULE if FIRST_RULE in reading else "")


def _texts(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))


def _count(given: Any, option: str, least: int) -> int | None:
    if given is not None and (not isinstance(given, numbers.Integral) or isinstance(given, bool) or given < least):
        raise InputError(f"{option} must be a whole number, {least} or more, not {excerpt(given)}")
    return None if given is None else int(given)


def _path(source: str | os.PathLike[str]) -> Path:
    path = Path(os.path.expanduser(source))
    if os.path.isdir(path) or not os.path.exists(path):
        raise InputError(
            f"{excerpt(os.fspath(source))} {'is a folder' if os.path.isdir(path) else 'does not exist'}. "
            f"Name a data file, or one of the bundled instances: {listing(list_instances())}."
        )
    return path


def _read_labels(options: DataOptions, source: Path, content: Table | Arrays) -> Array:
    """From a second file, which lies where it is named or beside the data. `label` chooses within it."""
    name = options.labels or ""
    beside = os.path.expanduser(source.parent / name)
    path = _path(beside if os.path.basename(name) == name and os.path.exists(beside) else name)
    found = read_file(path, DataOptions(label=options.label, header=None if options.label else False))
    if not isinstance(found, Table):
        key = find_array(found, options.label or next(iter(found), ""), path.name)
        if key is None or (len(found) > 1 and not options.label):
            raise InputError(f"{path.name} holds {listing(list(found))}; name the labels with --label")
        y = as_array(found[key], key)
    elif len(found.names) > 1 and not options.label:
        raise InputError(f"{path.name} has {len(found.names)} columns; name that of the labels with --label")
    else:
        [j, *_] = found.find([options.label or "0"], "--label")
        y = found.column(j)
        # Only the number of rows can tell the name of one column from its first label.
        rows = (
            {len(content)}
            if isinstance(content, Table)
            else {np.shape(a)[:1][0] for a in content.values() if np.ndim(a)}
        )
        y = y[1:] if found.header is False and len(y) - 1 in rows and len(y) not in rows and y[0] not in y[1:] else y
    if isinstance(content, Table):
        if np.shape(y)[:1] != (len(content),):
            raise InputError(f"{content.source} has {len(content):,} rows, but the labels have the shape {y.shape}")
        y = array_dataset({"X": np.zeros(len(y))}, path.name, DataOptions(), y, False, False, "").y
    return y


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
    part = data.subset(np.sort(np.concatenate(list(kept.values()))))
    return replace(part, notes=data.notes + notes).recording(classes=tuple(names[k] for k in chosen))
