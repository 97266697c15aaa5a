"""From a file or a bundled name, and the data options, to a data set."""

from __future__ import annotations

import os
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from exactrisk.data import Array, DataOptions, Dataset, as_array, as_list, excerpt, listing, whole_number
from exactrisk.data.numbers import Reading, as_rule
from exactrisk.errors import InputError, LimitError
from exactrisk.io.formats.instances import SHAPES, list_instances, read_instance
from exactrisk.io.formats.readers import Arrays, Inapplicable, find_array, read_file, refuse_inapplicable
from exactrisk.io.formats.table import MISSING, Table, split_names
from exactrisk.io.guesses.columns import table_dataset
from exactrisk.io.guesses.layout import find_table
from exactrisk.io.guesses.named_arrays import array_dataset
from exactrisk.io.guesses.questions import ask_once
from exactrisk.io.guesses.roles import Needs
from exactrisk.io.scaling import Scale, scale_text, scaled
from exactrisk.runtime import PathLike
from exactrisk.threats import Priors

if TYPE_CHECKING:
    from exactrisk.io.formats.sheet import Sheet

Columns: TypeAlias = str | int | Iterable[str | int]  # names, or positions from 0; the text `a,b` names two


def load(
    source: PathLike,
    *,
    label: Columns | None = None,
    labels: PathLike | None = None,
    features: Columns | None = (),
    weight: str | int | None = None,
    priors: Priors = None,
    drop: Columns | None = (),
    sheet: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    complete_rows: bool | None = None,
    classes: Hashable | Iterable[Hashable] = (),
    per_class: int | None = None,
    scale: Scale | None = None,
    categorical: bool = False,
    mixed: bool | Collection[str] | None = None,
    reading: Reading = "",
) -> Dataset:
    """A bundled instance, or a CSV, Excel, Parquet, ARFF, NPZ, MAT, NPY or IDX file.

    `label`, `features`, `weight` and `drop` give columns by name, or by position from 0. `labels` is a second
    file, and `sheet` that of a workbook. The rows are then chosen by `complete_rows`, `classes` and `per_class`
    (the first of each), the features multiplied by `scale` or divided by their "std" or "range", and the classes
    weighted by `priors`.

    With `categorical`, features are names that are only compared for equality. With `mixed`, as a `Box` needs it,
    text and missing cells are kept; it may be the box's moves or their columns, which are then surely features.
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
        sheet=None if sheet is None else str(sheet),
        header=None if header is None else bool(header),
        skip_rows=whole_number(skip_rows or 0, "`skip_rows=`") or None,
        complete_rows=bool(complete_rows) or None,
        classes=_texts(classes),
        per_class=None if per_class is None else whole_number(per_class, "`per_class=`", 1),
        scale=None if scale is None else scale_text(scale),
    )
    name, bundled = Path(source).name, source in list_instances()
    mixed = bundled and not categorical if mixed is None else mixed
    moved = mixed if isinstance(mixed, Collection) else ()
    needs = Needs(categorical, moved is mixed or bool(mixed), as_rule(reading), moved)

    @cache
    def content(sheet: str | None, skip_rows: int | None, header: bool | None) -> Table | Arrays:
        top = replace(options, sheet=sheet, skip_rows=skip_rows, header=header)
        if bundled:
            refuse_inapplicable(top, name, "a bundled instance")
        return read_instance(name) if bundled else _read(_path(source), top)

    def read(tried: DataOptions) -> Dataset:
        found = content(tried.sheet, tried.skip_rows, tried.header)
        lone: Any = found["X"] if isinstance(found, dict) and list(found) == ["X"] else None
        if tried.label and not tried.labels and np.ndim(lone) == 2:  # then the labels are one of its columns
            found = Table.of_array(name, lone)
        y = _second_file(tried, Path(source), found) if tried.labels else None
        if isinstance(found, Table):
            return table_dataset(found, tried if y is None else replace(tried, label=None), needs, y)
        return array_dataset(found, name, tried, needs, y)

    others = {"priors": priors, "categorical": categorical or None, "mixed": mixed if needs.mixed else None}
    others = {key: value for key, value in others.items() if value is not None}
    try:
        data = replace(ask_once(read, options, os.fspath(source), others), name=name, options=options)
    except MemoryError:
        raise LimitError(f"memory limit: {os.fspath(source)} does not fit. Save fewer rows.") from None
    if bundled and name in SHAPES and np.prod(SHAPES[name]) == data.dimension:
        data = replace(data, shape=SHAPES[name])
    if options.labels:  # the name alone, so that a certificate holds in another folder
        data = replace(data, resolved=replace(data.resolved, labels=Path(options.labels).name, label=options.label))
    data = _choose_rows(data)
    data = data if scale is None else scaled(data, scale)
    return data if priors is None else data.with_priors(priors, reading)


def load_as_recorded(source: PathLike, recorded: DataOptions, typed: dict[str, Any], **kind: Any) -> Dataset:
    """With options that may have been recorded for another format, and with the `typed` ones in their place."""
    try:
        return load(source, **recorded.overridden(**typed).given(), **kind)
    except Inapplicable as error:
        if error.name in typed:
            raise
        unset: dict[str, Any] = {error.name: None}
        return load_as_recorded(source, replace(recorded, **unset), typed, **kind)


def labels_path(source: PathLike, name: str) -> str:
    """Where the second file is. A bare name is looked for beside the data first."""
    beside = os.path.expanduser(Path(source).parent / name)
    return beside if os.path.basename(name) == name and os.path.exists(beside) else name


def _read(path: Path, options: DataOptions) -> Table | Arrays:
    found = read_file(path, options)
    if isinstance(found, Table) and not found.names:
        return find_table(cast("Sheet", found), options)
    return found


def _texts(given: object) -> tuple[str, ...]:
    return () if given is None else tuple(map(str, as_list(given)))


def _path(source: PathLike) -> Path:
    path = Path(os.path.expanduser(source))
    if os.path.isdir(path) or not os.path.exists(path):
        raise InputError(
            f"{excerpt(os.fspath(source))} {'is a folder' if os.path.isdir(path) else 'does not exist'}. "
            f"Name a data file, or one of the bundled instances: {listing(list_instances())}."
        )
    return path


def _second_file(options: DataOptions, source: Path, content: Table | Arrays) -> Array:
    """The labels. `label` chooses within the file."""
    path = _path(labels_path(source, options.labels or ""))
    try:
        found = _read(path, DataOptions(label=options.label, header=None if options.label else False))
    except Inapplicable:  # its format says whether it has names
        found = _read(path, DataOptions(label=options.label))
    names = found.names if isinstance(found, Table) else list(found)
    if len(names) != 1 and not options.label:
        raise InputError(f"{path.name} holds {listing(names)}; name the labels among them with `label=`")
    counts = [len(content)] if isinstance(content, Table) else [n for a in content.values() for n in np.shape(a)[:1]]
    if isinstance(found, Table):
        j = found.find([options.label or "0"], "label")[0]
        if (missing := found.kinds[:, j] <= MISSING).any():
            raise found.error(int(missing.argmax()), j, "the label is missing; fill it in or leave out the row")
        y = found.column(j)
        if found.header is False and len(y) - 1 in counts and y[0] not in y[1:]:
            y = y[1:]  # only the number of rows can tell the name of a lone column from its first label
    elif key := find_array(found, options.label or names[0], path.name):
        y = as_array(found[key], key)
    else:
        raise InputError(f"`label=`: {path.name} has no array {excerpt(options.label)}, only {listing(names)}")
    if isinstance(content, Table) and y.shape[:1] != (len(content),):
        raise InputError(f"{content.source} has {len(content):,} rows, but the labels have the shape {y.shape}")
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
