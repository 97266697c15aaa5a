"""From a file to a table, or to arrays. Each format is read by its library."""

from __future__ import annotations

import csv
import gzip
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from exactrisk.data.rationals import Array, listing
from exactrisk.errors import ExactRiskError, InputError
from exactrisk.io.layout import HEAD, looks_like_number
from exactrisk.io.table import Table
from exactrisk.runtime.memory import reserve
from exactrisk.runtime.watch import Stopped

_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNREAD = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".npy", ".json", ".mat", ".h5", ".zip", ".feather")
_SEPARATORS = "\t;,| "  # the earlier wins a tie
# numpy.savetxt starts its header so. A row of data that is commented out must not come back.
_COMMENT = re.compile(r"# (?![-+.\d])(?!.*[,;\t|] *[-+.]?\d).*\s*")
_SMALLER = "Save fewer rows."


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


def read_table(path: Path, wanted: set[str]) -> Table:
    """`wanted` has the column names that the user's options mention, which helps to find the header."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD:
        raise InputError(
            f"{path.name}: {suffix} files are not read, and pickles are never loaded. "
            "Save the data as CSV, Excel or Parquet, or with numpy.savez(path, X=X, y=y)."
        )
    if suffix in _SPREADSHEETS:
        return _read_spreadsheet(path, wanted)
    return _read_parquet(path) if suffix in (".parquet", ".pq") else _read_text(path, wanted)


def _records(lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    padding = re.compile(rf'" +(?={re.escape(separator)}|\s*$)')

    def tidy(number: int, line: str) -> str:
        if number < HEAD and _COMMENT.fullmatch(line):
            line = line[2:]
        return padding.sub('"', line) if separator != " " and '" ' in line else line

    reader = csv.reader(map(tidy, count(), lines), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise csv.Error(f"line {line} has a stray quote or an overlong cell ({error})") from None


def _separator(lines: list[str]) -> str:
    """The one that splits most rows, and into the most numbers."""
    filled = [line[:4096] for line in lines if line.strip(_SEPARATORS + "\r\n")]

    def merit(separator: str) -> tuple[bool, int]:
        rows = [row for _, row in _records(filled[len(filled) // 2 :], separator, strict=False)]
        numbers = sum(looks_like_number(cell.strip()) for row in rows for cell in row)
        # Only a file without commas is split at spaces: "a 1 2, b" is two cells.
        split = sum(len(row) > 1 for row in rows) > len(rows) / 2
        return split, numbers - (separator == " ") * sum(line.count(", ") for line in filled)

    return max(_SEPARATORS, key=merit)


def _read_text(path: Path, wanted: set[str]) -> Table:
    from exactrisk.io.sheet import read_sheet

    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with _reading(path, "CSV"), opener(path, "rt", encoding="utf-8-sig", newline="") as file:
        try:
            head = list(islice(file, HEAD))
            separator = _separator(head)
            records = _records(chain(head, file), separator)
            return read_sheet(path.name, records, wanted, "line", semicolons=separator == ";")
        except UnicodeDecodeError:
            raise InputError(
                f'{path.name} is not UTF-8 text. Save it as UTF-8 (in Excel: "CSV UTF-8"), or, if it '
                "is not text, give it the suffix of its format: .xlsx, .parquet or .npz."
            ) from None


def _read_spreadsheet(path: Path, wanted: set[str]) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    from exactrisk.io.sheet import read_sheet

    with _reading(path, "an Excel workbook"), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = next((sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1), None)
        if sheet is None:
            raise InputError(f"{path.name} has no sheet with a table; it needs features and a label column")
        reserve(64 * sheet.total_width * sheet.total_height, f"the cells of {path.name}", _SMALLER)
        rows = ([_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False))
        table = read_sheet(path.name, enumerate(rows, 1), wanted, "sheet row")
    if len(names) > 1:
        table.notes.append(f"of the sheets {listing(names)}, only {listing([sheet.name])} is read")
    return table


def _cell_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _read_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow.parquet import ParquetFile

    table = Table(path.name, [], columns := list[Array]())
    with _reading(path, "Parquet"), path.open("rb") as stream:
        file = ParquetFile(stream)
        reserve(16 * file.metadata.num_rows * file.metadata.num_columns, f"the cells of {path.name}", _SMALLER)
        content = file.read(use_threads=False)
        if not content.num_rows:
            raise InputError(f"{path.name} has no rows of data; give it one row a point")
        index = (content.schema.pandas_metadata or {}).get("index_columns", [])
        for name, column in zip(content.column_names, content.columns, strict=True):
            if name in index:
                table.index_columns.add(len(columns))
            if pa.types.is_dictionary(column.type):
                column = column.cast(column.type.value_type)
            if not isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
                table.names.append(name.strip())
                columns.append(column.to_numpy())
                continue
            lengths = pc.list_value_length(column).fill_null(0).to_numpy()
            if lengths.min() < lengths.max():  # an error only if the column is used
                table.names.append(name.strip())
                columns.append(np.array([f"a list of {length}, among other lengths" for length in lengths]))
                continue
            table.names += [f"{name}[{k}]" for k in range(lengths[0])]
            columns += list(pc.list_flatten(column).to_numpy().reshape(len(lengths), lengths[0]).T)
    return table


def read_arrays(path: Path, wanted: list[str]) -> tuple[dict[str, Array], list[str]]:
    """Those of the wanted arrays that an NPZ file has, in any letter case, and the names of the others."""
    arrays = {}
    with _reading(path, "NPZ"), path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        unused = list(archive.files)
        for name in wanted:
            alike = [key for key in unused if key.casefold() == name.casefold()]
            if not alike:
                continue
            unused.remove(key := name if name in alike else alike[0])
            reserve(2 * ZipFile(file).getinfo(f"{key}.npy").file_size, f"{key} of {path.name}", _SMALLER)
            try:
                arrays[name] = archive[key]
            except ValueError as error:
                if "allow_pickle" not in str(error):
                    raise
                raise InputError(
                    f"{path.name}: {key} holds Python objects, and pickles are never loaded. "
                    f"Save it as numbers or as text, such as {key}.astype(str)."
                ) from None
    return arrays, unused
