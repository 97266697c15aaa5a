"""Whatever users call an array, as a NumPy array with no entry rounded on the way."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from exactrisk.data.rationals import Array, listing
from exactrisk.errors import InputError
from exactrisk.runtime import reserve

SHORT_DIGITS = {2: 3, 4: 6, 8: 12}  # of a short decimal, by the float's size in bytes


class CellError(InputError):
    """One entry of an array is not a number. `index` says which, so that callers can name the place."""

    def __init__(self, index: tuple[int, ...], problem: str, name: str = "the array") -> None:
        place = ", ".join(f"{word} {i}" for word, i in zip(("row", "column"), index, strict=False))
        super().__init__(f"{name}, {place}: {problem}" if place else f"{name}: {problem}")
        self.index, self.problem, self.name = index, problem, name

    def __reduce__(self) -> tuple[Any, ...]:
        return CellError, (self.index, self.problem, self.name)


def as_array(source: Any, name: str) -> Array:
    """From an array, a data frame, a sparse matrix, a tensor, or nested sequences.

    The result is contiguous, in the machine's byte order, and its True is the byte 1 (Pillow's is 255),
    so that equal entries have equal bytes.
    """
    array = _unwrap(source, name)
    array = np.asarray(array, array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="), order="C")
    if array.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers; make their real and imaginary parts columns of their own")
    return np.asarray(array.view(np.uint8) != 0) if array.dtype.kind == "b" else array


def is_list(given: object) -> bool:
    """Whether an argument holds several values. Text is one."""
    return np.iterable(given) and not isinstance(given, str | bytes)


def as_list(given: Any) -> list[Any]:
    """From an argument that takes one value or several."""
    return list(given) if is_list(given) else [given]


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and hasattr(source, "iloc")


def as_pandas(source: Any) -> Any:
    """A data frame of polars, Arrow or another library as one of pandas, each column in its own type.

    Anything else stays as it is.
    """
    if is_frame(source) or not (hasattr(source, "columns") and hasattr(source, "__arrow_c_stream__")):
        return source
    import pyarrow

    table = pyarrow.table(source)
    for j, column in enumerate(table.columns):
        if pyarrow.types.is_dictionary(column.type):  # polars has unsigned codes, which older pyarrow cannot convert
            signed = column.cast(pyarrow.dictionary(pyarrow.int64(), column.type.value_type))
            table = table.set_column(j, table.column_names[j], signed)
    return table.to_pandas(integer_object_nulls=True)


def in_order(source: Any, columns: Sequence[str] | None, name: str) -> Any:
    """A frame with its columns, or a series with its entries, in the order of the data's `columns`.

    They go by position only if one side has mere numbers for names. In a list of series each is matched.
    Anything else stays as it is.
    """
    source = as_pandas(source)
    if isinstance(source, list | tuple) and source and hasattr(source[0], "iloc"):
        return [in_order(row, columns, name) for row in source]
    if columns is None or not hasattr(source, "iloc") or (given := list(map(str, source.keys()))) == list(columns):
        return source
    places = {key: j for j, key in enumerate(given)}
    if not (absent := [column for column in columns if column not in places]):
        return source.take([places[column] for column in columns], axis=source.ndim - 1)
    numbered = all(key in (str(j), f"column_{j}") for j, key in enumerate(given))  # as pandas and polars do it
    if numbered or all(column not in places and column.removeprefix("column_").isdigit() for column in columns):
        return source
    raise InputError(
        f"{name} lacks the data's {listing(absent)}, and has {listing(given)}. "
        "Spell the names as the data does, or give an array to go by position."
    )


def frame_columns(frame: Any, name: str) -> list[Array]:
    """pandas would make floats of integers that have gaps among them, and round the long ones."""
    return [as_array(c.astype(object) if c.dtype.kind in "iu" and c.hasnans else c, name) for _, c in frame.items()]


def _unwrap(source: Any, name: str) -> Array:
    source = as_pandas(source)
    if hasattr(source, "detach"):  # a tensor, perhaps with gradients or on another device
        source = source.detach().cpu().to_dense()
        if "bfloat16" in str(source.dtype):  # NumPy has no such type; float32 holds every value
            source = source.float()
    if hasattr(source, "toarray"):
        size = np.prod(source.shape, dtype=float) * (source.dtype.itemsize + 8)
        reserve(size, f"{name} as a dense array", "Use fewer rows, or leave out the empty columns.")
        source = source.toarray()
    if isinstance(source, np.ma.MaskedArray) and np.ma.is_masked(source):
        index = tuple(np.argwhere(np.ma.getmaskarray(source))[0].tolist())
        raise CellError(index, "the entry is masked; fill it or leave out the row", name)
    if is_frame(source):
        kinds = set(source.dtypes)
        if len(kinds) > 1 or not all(isinstance(kind, np.dtype) for kind in kinds):
            return stack_columns(frame_columns(source, name))
    if hasattr(source, "__array__"):
        return np.asarray(source)
    if isinstance(source, range | Iterator):
        source = list(source)
    if isinstance(source, list | tuple) and source and all(hasattr(row, "__array__") for row in source):
        names = list(map(str, source[0].keys())) if hasattr(source[0], "iloc") else None
        rows = [as_array(in_order(row, names, name), name) for row in source]
        if len({row.shape for row in rows}) == 1:
            flat = stack_columns([row.ravel() for row in rows], axis=0)
            return flat.reshape(len(rows), *rows[0].shape)
    ragged = InputError(f"the rows of {name} differ in length; give every row the same number of entries")
    try:
        cells = np.array(source, dtype=object)
    except ValueError:
        raise ragged from None
    if any(issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, cells.flat))):
        raise ragged
    return cells


def stack_columns(columns: Sequence[Array], axis: int = 1) -> Array:
    """Vectors side by side. NumPy alone would widen them to one type, which changes what they mean."""
    kinds = {column.dtype for column in columns}
    floats = [kind for kind in kinds if kind.kind == "f" and kind.itemsize in SHORT_DIGITS]
    wholes = [column for column in columns if column.dtype.kind in "iub"]
    common: Any = object
    if len(kinds) == 1 or (len(wholes) == len(columns) and np.result_type(*kinds).kind != "f"):
        common = np.result_type(*kinds)
    elif len(floats) == 1 and all(kind.kind in "iub" for kind in kinds - set(floats)):
        # A short integer means itself under every reading of floats.
        limit = 10 ** SHORT_DIGITS[floats[0].itemsize]
        if all(max(-int(column.min(initial=0)), int(column.max(initial=0))) < limit for column in wholes):
            common = floats[0]
    cells = np.empty((len(columns), len(columns[0])), dtype=common)
    for j, column in enumerate(columns):
        keeps_type = common is object and column.dtype.kind in "fmM"
        cells[j] = np.fromiter(column, object, len(column)) if keeps_type else column
    return np.ascontiguousarray(cells.T) if axis else cells
