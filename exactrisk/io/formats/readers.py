"""From a file to a table, or to named arrays. Each format is parsed by its library."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from exactrisk.data import Array, DataOptions, excerpt, listing
from exactrisk.errors import ExactRiskError, InputError
from exactrisk.io.formats.table import Table
from exactrisk.runtime import reserve, tick
from exactrisk.runtime.watch import Stopped

Arrays = dict[str, Any]  # None stands for an array of Python objects, which only a pickle could load

_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open, b"\xfd7z": lzma.open}
_WORKBOOK = "an Excel workbook"
_FORMATS = {  # suffixes and first bytes; any other file is CSV
    "Parquet": (".parquet .pq", rb"PAR1\x15"),
    "NPY": (".npy", rb"\x93NUMPY"),
    "MAT": (".mat", rb"MATLAB 5\.0"),
    "IDX": ("", rb"\x00\x00[\x08\x09\x0b-\x0e]"),  # then the number of axes, and each size
    "ARFF": (".arff", rb"(?i)(\xef\xbb\xbf)?(\s|%.*\n)*@relation\s"),
    "NPZ": (".npz", None),
    _WORKBOOK: (".xlsx .xlsm .xlsb .xls .ods", None),
}
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_UNREAD = {  # suffixes, first bytes, and what opens the format
    "a pickle, and pickles are never loaded": (".pkl .pickle .joblib", rb"\x80\x02|\x80\x04", "pickle.load"),
    "a PyTorch file, and pickles are never loaded": (".pt .pth", None, "torch.load"),
    "an HDF5 file (or a MAT file of version 7.3)": (".h5 .hdf5 .h5ad .nc", rb"\x89HDF|MATLAB 7\.3", "h5py.File"),
    "JSON": (".json .jsonl .ndjson", rb'\[?\{"', "pandas.read_json"),
    "a Feather or Arrow file": (".feather .arrow", rb"ARROW1", "pandas.read_feather"),
    "an R data file": (".rda .rdata .rds", rb"RDX", "R, or pyreadr.read_r"),
    "an SPSS file": (".sav", rb"\$FL", "pandas.read_spss"),
    "a Stata file": (".dta", rb"<stata_dta>", "pandas.read_stata"),
    "a SAS file": (".sas7bdat .xpt", None, "pandas.read_sas"),
    "an SQLite database": (".sqlite .db", rb"SQLite format", "pandas.read_sql"),
    "a TFRecord file": (".tfrecord .tfrecords", None, "tf.data.TFRecordDataset"),
    "a safetensors file": (".safetensors", None, "safetensors.numpy.load_file"),
    "an HTML or XML page": (".html .xml", rb"<!DOCTYPE|<html|<\?xml", "pandas.read_html"),
    "an image": (".png .jpg .jpeg", rb"\x89PNG|\xff\xd8\xff", "PIL.Image.open, one row an image"),
    "a Git LFS pointer, not the data": ("", rb"version https://git-lfs", "git lfs pull"),
    "an archive": (".zip .tar .tgz .7z .rar .z .zst", None, "your unpacking tool"),
}
_SMALLER = "Save fewer rows."


class Inapplicable(InputError):
    """The file's format has no use for the option `name`."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """A damaged file makes these libraries raise errors of many types."""
    try:
        yield
    except (ExactRiskError, MemoryError, Stopped):
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"cannot read {path} as {kind}: {reason}. Save it again, as {kind}.") from error


def read_file(path: Path, options: DataOptions) -> Table | Arrays:
    """Only the options about the top of a file matter here. A sheet comes with its title and its header."""
    tick("reading the data")
    suffix = Path(re.sub(r"\.(gz|gzip|bz2|xz)$", "", path.name.lower())).suffix
    kind = next((name for name, (suffixes, _) in _FORMATS.items() if suffix in suffixes.split()), "CSV")
    with _reading(path, kind), path.open("rb") as raw:
        file = _COMPRESSED.get(raw.peek(3)[:3], lambda plain: plain)(raw)
        start = file.peek(4096)
        kind = next((name for name, (_, mark) in _FORMATS.items() if mark and re.match(mark, start)), kind)
        for name, (suffixes, mark, tool) in _UNREAD.items():
            if suffix in suffixes.split() or (mark and re.match(mark, start)):
                raise InputError(
                    f"{path.name} is {name}. Open it with {tool}, and save the data as CSV or Parquet, "
                    "or with numpy.savez(path, X=X, y=y)."
                )
        refuse_inapplicable(options, path.name, kind)
        if kind == "NPZ":
            return _read_npz(file, path.name)
        reserve(6 * path.stat().st_size, f"reading {path.name}", _SMALLER)
        if kind == "NPY":
            return {"X": _unless_pickled(np.lib.format.read_array, file)}
        if kind == "MAT":
            return _read_mat(file)
        if kind == "Parquet":
            return _read_parquet(file, path.name)
        content = file.read()
        if kind == "IDX":
            shape = np.frombuffer(content, ">u4", content[3], 4)
            return {"X": np.frombuffer(content, _IDX_TYPES[content[2]], offset=4 + shape.nbytes).reshape(shape)}
        if kind == _WORKBOOK:
            return _read_workbook(content, path.name, options)
        return _read_text(content, path.name, kind, options)


def refuse_inapplicable(options: DataOptions, source: str, kind: str) -> None:
    """An option that would be recorded, and yet change nothing."""
    unused: dict[str, Any] = {} if kind == _WORKBOOK else {"sheet": options.sheet}
    if kind not in (_WORKBOOK, "CSV"):
        unused |= {"skip_rows": options.skip_rows, "header": False if options.header is False else None}
    for name, value in unused.items():
        if value is not None:
            option = DataOptions(**{name: value}).keywords()
            raise Inapplicable(f"{source} is {kind}, to which {option} does not apply; leave it out", name)


def _read_text(content: bytes, source: str, kind: str, options: DataOptions) -> Table:
    from exactrisk.io.formats.declared import read_arff, read_orange
    from exactrisk.io.formats.text import decoded, split_text

    if kind == "ARFF":
        return read_arff(decoded(content, source), source)
    sheet = split_text(decoded(content, source), source, options.skip_rows or 0)
    return read_orange(sheet, options) or sheet


def _read_workbook(content: bytes, source: str, options: DataOptions) -> Table:
    """The sheet that is named, or else the first visible one with a table."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    from exactrisk.io.formats.sheet import Sheet

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if options.sheet not in (None, *book.sheet_names):
        raise InputError(f"`sheet=`: {source} has no sheet {excerpt(options.sheet)}, only {listing(book.sheet_names)}")
    sheets = (
        book.get_sheet_by_name(name, load_merged_cells=False) for name in ([options.sheet] if options.sheet else names)
    )
    tables = [sheet for sheet in sheets if options.sheet or (sheet.width > 1 and sheet.height > 1)]
    if not tables:
        raise InputError(f"{source} has no sheet with a table; it needs features and a label column")
    sheet = tables[0]
    reserve(64 * sheet.total_width * sheet.total_height, f"the cells of {source}", _SMALLER)
    rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)]
    table = Sheet.of_rows(source, list(enumerate(rows, 1))[options.skip_rows :], line_word="sheet row")
    table.heights = {other.name: other.height for other in tables}
    if len(book.sheet_names) > 1:
        table.sheet = sheet.name
        table.notes.append(f"of the sheets {listing(names)}, only {listing([sheet.name])} is read")
    return table


def _cell_text(cell: object) -> str:
    """An error cell has its text, such as #DIV/0!, as its `value`."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(getattr(cell, "value", cell))


def _read_parquet(stream: Any, source: str) -> Table:
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream)
    reserve(24 * file.metadata.num_rows * file.metadata.num_columns, f"the cells of {source}", _SMALLER)
    content = file.read(use_threads=False)
    if not content.num_rows:
        raise InputError(f"{source} has no rows of data; give it one row a point")
    table = Table(source, [], columns := list[Array]())
    index = (content.schema.pandas_metadata or {}).get("index_columns", [])
    lists = pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType
    for name, chunks in zip(content.column_names, content.columns, strict=True):
        tick()
        cells, shape, unusable = chunks.combine_chunks(), list[int](), None
        if isinstance(cells, pa.ExtensionArray):
            cells = cells.storage
        while isinstance(cells.type, lists) and not unusable:
            lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
            unusable = "lists of several lengths" if not 0 < lengths.min() == lengths.max() else None
            cells, shape = cells.flatten(), [*shape, int(lengths[0])]
        if pa.types.is_nested(cells.type) and not unusable:
            unusable = "records"
            if "bytes: binary" in str(cells.type):
                unusable = (
                    "encoded images or sounds (decode images with PIL.Image.open, "
                    "and save them with numpy.savez(path, X=X, y=y))"
                )
        if name in index:
            table.roles[len(columns)] = "ignored"
        if unusable:  # an error only if the column is used
            table.unusable[len(columns)] = unusable
            cells, shape = pa.array([unusable] * content.num_rows), []
        if isinstance(cells, pa.DictionaryArray) or "string" in str(cells.type):
            table.textual.add(len(columns))
        if isinstance(cells, pa.DictionaryArray):
            cells = cells.dictionary_decode()
        gaps = cells.null_count and pa.types.is_integer(cells.type)  # floats would round long integers
        values = np.array(cells.to_pylist(), dtype=object) if gaps else cells.to_numpy(zero_copy_only=False)
        table.names += [name.strip() + "".join(f"[{k}]" for k in place) for place in np.ndindex(*shape)]
        columns += list(np.ascontiguousarray(values.reshape(content.num_rows, -1).T))
    return table


def _unless_pickled(read: Any, source: Any) -> Array | None:
    try:
        return read(source)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return None


def _read_npz(file: Any, source: str) -> Arrays:
    reserve(2 * sum(member.file_size for member in ZipFile(file).infolist()), f"the arrays of {source}", _SMALLER)
    with np.lib.npyio.NpzFile(file) as archive:
        return {name: _unless_pickled(archive.__getitem__, name) for name in archive.files}


def _read_mat(file: Any) -> Arrays:
    """MATLAB has no vectors: it stores them as one row or one column, and texts in cell arrays."""
    from scipy.io import loadmat

    found = loadmat(file, squeeze_me=True)  # its option mat_dtype would drop imaginary parts
    return {name: array for name, array in found.items() if not name.startswith("__") and np.ndim(array)}


def read_arrays(path: Path, wanted: list[str]) -> tuple[dict[str, Array], list[str]]:
    """Those of the wanted arrays that an NPZ file has, in any letter case, and the names of the others."""
    with _reading(path, "NPZ"), path.open("rb") as file:
        arrays = _read_npz(file, path.name)
    keys = {name: key for name in wanted if (key := find_array(arrays, name, path.name))}
    return {name: arrays[key] for name, key in keys.items()}, [key for key in arrays if key not in keys.values()]


def find_array(arrays: Arrays, name: str, source: str) -> str | None:
    """The key of the array with this name, in any letter case."""
    key = name if name in arrays else next((key for key in arrays if key.casefold() == name.casefold()), None)
    if key is not None and arrays[key] is None:
        raise InputError(
            f"{source}: {key} holds Python objects, and pickles are never loaded. "
            f"Save it as numbers or as text, such as {key}.astype(str)."
        )
    return key
