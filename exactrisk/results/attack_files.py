"""An attack as an NPZ or a CSV file."""

from __future__ import annotations

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.data.rationals import Array
from exactrisk.errors import InputError
from exactrisk.results.gaps import blocks
from exactrisk.results.points import simplest
from exactrisk.runtime.files import PathLike, atomic, inert

if TYPE_CHECKING:
    from exactrisk.results.attack import Attack

_COLUMNS = {"source": "source_rows", "group": "groups", "mass": "masses", "cost": "costs", "label": "labels"}


def check_path(path: PathLike) -> None:
    """Raise `InputError` unless an attack can be saved under such a name."""
    if Path(path).suffix.lower() not in (".npz", ".csv"):
        raise InputError(f"cannot save the attack as {path}: the name must end in .npz or .csv")


def save(attack: Attack, path: PathLike) -> None:
    check_path(path)
    with atomic(path) as draft:
        (_save_npz if Path(path).suffix.lower() == ".npz" else _save_csv)(attack, draft)


def _save_npz(attack: Attack, path: Path) -> None:
    names = ("sources", "source_rows", "groups", "masses", "costs", "labels", "points")
    arrays: dict[str, Any] = {name: _unpickled(getattr(attack, name)) for name in names}
    with path.open("wb") as file:
        np.savez(file, exact_masses=np.array(attack.exact_masses.strings()), **arrays)


def _unpickled(values: Array) -> Array:
    """Python objects become text, empty for a missing cell, so that the file loads without pickle."""
    if values.dtype != object:
        return values
    return np.array(["" if value is None else str(value) for value in values.flat]).reshape(values.shape)


def _fields(attack: Attack) -> tuple[dict[str, Array], list[str]]:
    """What a table says of each entry, and the names of the features. Those keep their names, whatever they are."""
    features = list(attack.data.columns or (f"x{j}" for j in range(attack.data.dimension)))
    fields = {}
    for name, array in _COLUMNS.items():
        while name in features:
            name = f"attack_{name}"
        fields[name] = getattr(attack, array)
    return fields, features


def _cells(attack: Attack, points: Array) -> Array:
    """One flat point a row. Where each column has its own budget, whole numbers stay whole."""
    cells = points.reshape(len(points), -1)
    return simplest(cells.astype(object)) if attack.geometry.threat.mixed and attack.data.columns else cells


def to_frame(attack: Attack) -> Any:
    import pandas

    fields, features = _fields(attack)
    points = pandas.DataFrame(_cells(attack, attack.points), columns=features).infer_objects()
    return pandas.concat([pandas.DataFrame(fields), points], axis=1)


def _save_csv(attack: Attack, path: Path) -> None:
    (fields, features), width = _fields(attack), attack.data.dimension
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*fields, *map(inert, features)])
        for block in blocks(len(attack), width):
            points = _cells(attack, attack.place(np.arange(block.start, block.stop)))
            parts = [*(values[block, None] for values in fields.values()), points]
            writer.writerows(np.hstack([_texts(part) for part in parts]).tolist())


def _texts(values: Array) -> Array:
    if values.dtype.kind not in "iuf":
        return np.frompyfunc(lambda cell: "" if cell is None else inert(cell), 1, 1)(values)
    distinct = np.unique(values)  # images have few
    return np.array(list(map(str, distinct.tolist())), dtype=object)[np.searchsorted(distinct, values)]
