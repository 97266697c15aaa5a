"""Large arrays as NPZ and CSV files."""

import csv
from collections.abc import Iterable
from typing import Any

import numpy as np

from exactrisk.data import Array
from exactrisk.runtime import PathLike, atomic
from exactrisk.runtime.files import inert


def write_npz(path: PathLike, arrays: dict[str, Array]) -> None:
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, **dict[str, Any](zip(arrays, map(_unpickled, arrays.values()), strict=True)))


def write_arrays_csv(path: PathLike, header: list[str], blocks: Iterable[list[Array]]) -> None:
    """Each block of lines comes as some arrays that stand side by side."""
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(inert, header))
        for block in blocks:
            writer.writerows(np.hstack(list(map(_texts, block))).tolist())


def _unpickled(values: Array) -> Array:
    """Python objects become text, empty for a missing cell, so that the file loads without pickle."""
    if values.dtype != object:
        return values
    return np.array(["" if value is None else str(value) for value in values.flat]).reshape(values.shape)


def _texts(values: Array) -> Array:
    if values.dtype.kind not in "iuf":
        return np.frompyfunc(lambda cell: "" if cell is None else inert(cell), 1, 1)(values)
    distinct = np.unique(values)  # images have few
    return np.array(list(map(str, distinct.tolist())), dtype=object)[np.searchsorted(distinct, values)]
