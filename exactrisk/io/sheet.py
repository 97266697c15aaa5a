"""Rows of text, as CSV files and spreadsheets hold them, stored compactly."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exactrisk.data.numbers import CellError, ExactArray
from exactrisk.data.rationals import Array, excerpt
from exactrisk.errors import InputError
from exactrisk.io.layout import HEAD, find_layout
from exactrisk.io.spelling import matches, read_texts
from exactrisk.io.table import Table
from exactrisk.runtime.memory import reserve
from exactrisk.runtime.watch import tick

Record = tuple[int, list[str]]  # a row's number in the file, from 1, and its cells

_BLOCK = 1 << 18
_REMEDY = "Save fewer rows, or save an NPZ file."


@dataclass(eq=False, kw_only=True)
class Sheet(Table):
    """Cell (i, j) holds `texts[codes[i, j]]`, so a text that recurs is stored and parsed about once.

    Code 0 is the empty cell.
    """

    codes: Array
    texts: pa.Array
    lines: Array
    line_word: str
    semicolons: bool

    def __len__(self) -> int:
        return len(self.codes)

    def column(self, j: int) -> Array:
        return _spell_out(self.texts, self.codes[:, j])

    def row_name(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]} (data row {row})"

    def _used(self, chosen: list[int]) -> tuple[Array, Array]:
        codes = self.codes.take(chosen, axis=1)
        used = np.zeros(len(self.texts), dtype=bool)
        used[codes] = True
        return codes, used

    def settle_decimal_mark(self, chosen: list[int]) -> None:
        if not pc.any(pc.match_substring(self.texts, ",")).as_py():
            return
        codes, used = self._used(chosen)
        commas = matches(self.texts, r"^[+-]?\d*,\d+([eE][+-]?\d+)?$")
        if not (commas & used).any():
            return
        points = matches(self.texts, r"^[+-]?\d*\.\d") & used
        thousands = matches(self.texts, r"^[+-]?[1-9]\d{0,2},\d{3}$")
        if points.any() or not (self.semicolons or (commas & used & ~thousands).any()):
            row, j = np.argwhere(commas[codes])[0]
            problem = f"the comma in {excerpt(self.column(chosen[j])[row])} may mark decimals or thousands"
            if points.any():
                problem += f", since {excerpt(self.texts[int(points.argmax())].as_py())} has a point"
            raise self.error(row, chosen[j], f"{problem}; write all numbers like 1234.5")
        self.texts = pc.if_else(commas, pc.replace_substring(self.texts, ",", "."), self.texts)
        self.notes.append("a comma in a number is its decimal mark")

    def numbers(self, chosen: list[int]) -> tuple[ExactArray, np.dtype[Any]]:
        if len(chosen) == 1:  # in time that does not grow with the other columns
            present, codes = np.unique(self.codes[:, chosen], return_inverse=True)
        else:
            codes, used = self._used(chosen)
            present = np.flatnonzero(used)
            codes = (np.cumsum(used, dtype=codes.dtype) - 1)[codes]
        texts = self.texts.take(present)
        try:
            meanings = read_texts(texts)
        except CellError as error:
            index = tuple(np.argwhere(codes == error.index[0])[0].tolist())
            empty = present[error.index[0]] == 0
            raise CellError(index, "the cell is empty; fill it in" if empty else error.problem) from None
        values = meanings.values
        if values.dtype == np.int64 and 0 <= values.min() <= values.max() < 256:
            values = values.astype(np.uint8)
        reserve(codes.size * values.itemsize, f"the numbers of {self.source}", _REMEDY)
        whole = values.dtype != object and matches(texts, r"^[+-]?\d+$").all()
        return replace(meanings, values=values[codes]), np.dtype(np.int64 if whole else float)


def read_sheet(
    source: str, records: Iterable[Record], wanted: set[str], line_word: str, semicolons: bool = False
) -> Sheet:
    """The table among these rows. `wanted` has the column names that the user's options mention."""
    codes, texts, lines = _store(source, records)
    top = _spell_out(texts, codes[:HEAD]).tolist()
    layout = find_layout(top, lines[:HEAD].tolist(), wanted, lambda j: _spell_out(texts, codes[:, j]), source)
    codes, lines = codes[layout.start :], lines[layout.start :]
    if not len(codes):
        raise InputError(f"{source} has no rows of data; give it one row a point, below the column names")
    for row in np.flatnonzero(codes[:, layout.width :].any(axis=1))[:1]:
        raise InputError(
            f"{source}, {line_word} {lines[row]} (data row {row}): there are "
            f"{np.flatnonzero(codes[row])[-1] + 1} cells, but the table has {layout.width} columns. "
            "Remove the extra cell, name its column, or put quotes round a cell that holds the separator."
        )
    names = layout.names or [""] * layout.width
    kept = [j for j, filled in enumerate(codes[:, : layout.width].max(axis=0)) if filled or names[j]]
    return Sheet(
        source,
        [names[j] for j in kept] if layout.names else [str(j) for j in range(len(kept))],
        (),
        has_header=bool(layout.names),
        notes=layout.notes,
        codes=codes if len(kept) == codes.shape[1] else codes.take(kept, axis=1),
        texts=texts,
        lines=lines,
        line_word=line_word,
        semicolons=semicolons,
    )


def _spell_out(texts: pa.Array, codes: Array) -> Array:
    present, inverse = np.unique(codes, return_inverse=True)
    spelled = [unicodedata.normalize("NFC", text) for text in texts.take(present).to_pylist()]
    return np.array(spelled, dtype=object)[inverse]


def _batches(records: Iterable[Record]) -> Iterator[tuple[list[str], list[int], list[int]]]:
    """The cells, lengths and numbers of the rows that are not empty, without empty cells at their ends."""
    cells: list[str] = []
    lengths, lines = [], []
    for line, row in records:
        while row and not row[-1].strip():
            row.pop()
        if row:
            cells += row
            lengths.append(len(row))
            lines.append(line)
        if len(cells) >= _BLOCK:
            yield cells, lengths, lines
            cells, lengths, lines = [], [], []
    if cells:
        yield cells, lengths, lines


def _store(source: str, records: Iterable[Record]) -> tuple[Array, pa.Array, Array]:
    texts, blocks, lines = [pa.array([""], pa.large_string())], [], []
    count, size = 1, 0
    for cells, lengths, numbers in _batches(records):
        tick()
        encoded = pa.array(cells, pa.large_string()).dictionary_encode()
        texts.append(pc.utf8_trim_whitespace(encoded.dictionary))
        filled = pc.binary_length(texts[-1]).to_numpy() > 0
        renamed = (count + np.arange(len(filled))) * filled
        count += len(filled)
        blocks.append((renamed.astype(np.min_scalar_type(count))[encoded.indices.to_numpy()], lengths))
        lines += numbers
        size += texts[-1].nbytes + blocks[-1][0].nbytes
        reserve(3 * size, f"reading on in {source}", _REMEDY)
    if not blocks:
        raise InputError(f"{source} is empty; it needs one row a point, with the features and a label")
    width, kind = max(max(lengths) for _, lengths in blocks), np.min_scalar_type(count)
    reserve(2 * len(lines) * width * kind.itemsize, f"the {width:,} columns of {source}", _REMEDY)
    codes = np.zeros((len(lines), width), dtype=kind)
    stop = len(lines)
    while blocks:
        block, lengths = blocks.pop()
        codes[stop - len(lengths) : stop][np.arange(width) < np.array(lengths)[:, None]] = block
        stop -= len(lengths)
    return codes, pa.concat_arrays(texts), np.array(lines)
