"""Cells of text, as CSV files and spreadsheets hold them. Arrow parses them, many at a time."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exactrisk.data import Array, ExactArray, Rationals, excerpt, parse
from exactrisk.data.exact_array import AS_WRITTEN, from_decimals, largest, narrow
from exactrisk.data.floats import BINARY, DECIMALS, Rule, read_apart, read_together
from exactrisk.errors import InputError
from exactrisk.io.formats.table import EMPTY, MISSING, MISSING_WORDS, NUMBER, TEXT, Table
from exactrisk.runtime import in_threads, reserve

SMALLER = "Save fewer rows, or save an NPZ file."
_BLOCK = 1 << 16
_WHOLE = "0123456789+-"
_DECIMAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"
_COMMA = r"^([+-]?\d*),(\d+([eE][+-]?\d+)?)$"
_INTEGER, _SHORT, _LONG, _UNUSUAL = range(4)  # how a number is spelt; a double holds all that the first two say


@dataclass(eq=False, kw_only=True)
class Sheet(Table):
    """Row i has `counts[i]` cells, from `texts[starts[i]]` on, and stands on line `lines[i]` of the file."""

    texts: pa.Array
    starts: Array
    counts: Array
    lines: Array
    places: Array  # of the columns in a row
    survey: tuple[Array, ...]  # `kinds`, `floats`, and how each number is spelt
    line_word: str = "line"
    heights: dict[str, int] = field(default_factory=dict)  # of the workbook's sheets that have a table, this one first
    decimal_commas: bool | None = None  # True between semicolons, where a comma hardly marks thousands

    @classmethod
    def of(cls, source: str, texts: pa.Array, counts: Array, lines: Array, **fields: Any) -> Sheet:
        """From all the cells of the file in one array."""
        width = int(counts.max(initial=0))
        reserve(30 * len(counts) * width, f"the {width:,} columns of {source}", SMALLER)
        blocks = in_threads(_survey, (texts[start : start + _BLOCK] for start in range(0, len(texts) + 1, _BLOCK)))
        cells = [np.concatenate(parts) for parts in zip(*blocks, strict=True)]
        survey = tuple(_padded(flat, counts, width, gap) for flat, gap in zip(cells, (EMPTY, np.nan, 0), strict=True))
        rows = {"starts": np.cumsum(counts) - counts, "counts": counts, "lines": lines}
        return cls(source, [], (), texts=texts, places=np.arange(width), survey=survey, **rows, **fields)

    @classmethod
    def of_rows(cls, source: str, rows: Iterable[tuple[int, list[str]]], **fields: Any) -> Sheet:
        """From the number and the cells of each line."""
        lines, cells = tuple(zip(*rows, strict=True)) or ((), ())
        texts = pc.utf8_trim_whitespace(pa.array(cells, pa.large_list(pa.large_string())).flatten())
        return cls.of(source, texts, np.array(list(map(len, cells)), int), np.array(lines, int), **fields)

    def part(self, rows: Any, columns: Any = slice(None), **fields: Any) -> Sheet:
        survey = tuple(cells[rows][:, columns] for cells in self.survey)
        kept = {"starts": self.starts[rows], "counts": self.counts[rows], "lines": self.lines[rows]}
        return replace(self, places=self.places[columns], survey=survey, **kept, **fields)

    def are_integers(self, rows: slice) -> Array:
        """Which cells are whole numbers with no point: 2, and not 2.0."""
        return (self.survey[2][rows] == _INTEGER) & (self.kinds[rows] == NUMBER)

    def without_empty_rows(self) -> Sheet:
        if not len(rows := np.flatnonzero(self.kinds.any(axis=1))):
            raise InputError(f"{self.source} is empty; it needs one row a point, with the features and a label")
        return self.part(slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows)  # a slice is no copy

    def row_name(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]} (data row {row})"

    def cells(self, rows: Any, chosen: Any) -> Array:
        places, starts = self.places[chosen], self.starts[rows, None]
        texts = self.texts.take(pa.array((starts + places).ravel(), mask=(places >= self.counts[rows, None]).ravel()))
        texts = texts.fill_null("").dictionary_encode()
        spelt = [unicodedata.normalize("NFC", text) for text in texts.dictionary.to_pylist()]
        return np.array(spelt, dtype=object)[texts.indices.to_numpy()].reshape(len(starts), len(places))

    def column(self, j: int) -> Array:
        cells = self.cells(slice(None), [j])[:, 0]
        if self.decimal_commas and not self.text_counts[j]:
            return np.array([cell.replace(",", ".") for cell in cells], dtype=object)
        return cells

    def numbers(self, chosen: list[int], used: Array, heard: Array, rule: Rule) -> tuple[ExactArray, np.dtype[Any]]:
        self._check_commas(chosen, used)
        read = partial(self._read_together, np.array(chosen))
        numbers = read_apart(self.floats.take(chosen, axis=1), used, heard, read, rule)
        whole = (numbers.reading, numbers.unit) == (AS_WRITTEN, 1) and numbers.values.dtype != object
        return numbers, np.dtype(np.int64 if whole else float)

    def _read_together(self, chosen: Array, columns: Any, used: Array, rule: Rule) -> ExactArray:
        """As written, unless all are floats as some program prints them."""
        floats, spellings = (cells.take(chosen[columns], axis=1) for cells in self.survey[1:])
        floats[~used] = 0
        spelling = (spellings * used).max()
        if spelling == _INTEGER:
            return ExactArray(floats.astype(np.uint8 if 0 <= floats.min() <= floats.max() < 256 else np.int64))
        if grid := _grid_of_singles(floats, used, rule):
            return grid
        if spelling == _SHORT and (decimals := read_together(floats, used, rule)).reading == DECIMALS:
            return decimals
        texts = self._texts_at(chosen[columns], used)
        texts = _respelt(texts) if spelling == _UNUSUAL else texts
        whole = _only(texts[:64], _WHOLE).all() and _only(texts, _WHOLE).all()
        if not whole and AS_WRITTEN not in rule.named and _are_printed(texts, floats[used]):
            return read_together(floats, used, rule)
        written = _as_written(texts)
        values = np.zeros(used.shape, written.values.dtype)
        values[used] = written.values
        return replace(written, values=values)

    def _texts_at(self, chosen: Any, used: Array) -> pa.Array:
        return self.texts.take((self.starts[:, None] + self.places[chosen])[used])

    def _check_commas(self, chosen: list[int], used: Array) -> None:
        """A comma may mark decimals or thousands."""
        if not (self.survey[2].take(chosen, axis=1)[used] == _UNUSUAL).any():
            return
        texts = self._texts_at(chosen, used)
        if (commas := _matches(texts, _COMMA)).any():
            points, thousands = _matches(texts, r"\."), _matches(texts, r"^[+-]?[1-9]\d{0,2},\d{3}$")
            if points.any() or not (self.decimal_commas or (commas & ~thousands).any()):
                row, k = np.argwhere(used)[commas.argmax()]
                problem = f"the comma in {excerpt(texts[commas.argmax()].as_py())} may mark decimals or thousands"
                problem += f", since {excerpt(texts[points.argmax()].as_py())} has a point" if points.any() else ""
                raise self.error(row, chosen[k], f"{problem}; write all numbers like 1234.5")
            self.decimal_commas = True
            self.notes.append("a comma in a number is its decimal mark")


def _padded(cells: Array, counts: Array, width: int, gap: Any) -> Array:
    if len(cells) == len(counts) * width:
        return cells.reshape(len(counts), width)
    rows = np.full((len(counts), width), gap, cells.dtype)
    rows[np.arange(width) < counts[:, None]] = cells
    return rows


def _matches(texts: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _only(texts: pa.Array, characters: str) -> Array:
    return pc.binary_length(pc.ascii_ltrim(texts, characters)).to_numpy() == 0


def _respelt(texts: pa.Array) -> pa.Array:
    """With a decimal point, an ASCII minus sign, and 1 and 0 for True and False."""
    texts = pc.replace_substring_regex(pc.replace_substring(texts, "\N{MINUS SIGN}", "-"), _COMMA, r"\1.\2")
    return pc.replace_substring_regex(pc.replace_substring_regex(texts, "(?i)^true$", "1"), "(?i)^false$", "0")


def _survey(texts: pa.Array) -> tuple[Array, Array, Array]:
    """What each cell holds, its nearest double, and how it is spelt."""
    lengths = pc.binary_length(texts).to_numpy()
    plain, floats = _only(texts, "0123456789.+-eE") & (lengths > 0), np.full(len(texts), np.nan)
    try:
        floats[plain] = pc.cast(texts if plain.all() else texts.filter(plain), pa.float64()).to_numpy()
    except pa.ArrowInvalid:  # a date, or a dash
        plain[:] = False
    spelling = np.where(lengths <= 15, _SHORT, _LONG).astype(np.uint8)
    if (whole := (floats == np.rint(floats)) & (lengths <= 15)).any():
        spelling[whole] = np.where(_only(texts if whole.all() else texts.filter(whole), _WHOLE), _INTEGER, _SHORT)
    if (tiny := (np.abs(floats) < 1e-300) & (spelling == _SHORT)).any():  # 1e-400 is no 0
        spelling[tiny] = np.where(_only(texts.filter(tiny), "0.+-"), _SHORT, _LONG)
    kinds = np.where(lengths == 0, EMPTY, NUMBER).astype(np.uint8)
    if (odd := (~plain & (lengths > 0)) | np.isinf(floats)).any():
        distinct = texts.filter(odd).dictionary_encode()
        respelt, codes = _respelt(distinct.dictionary), distinct.indices.to_numpy()
        decimal = _matches(respelt, _DECIMAL)
        floats[odd] = pc.cast(pc.if_else(decimal, respelt, "nan"), pa.float64()).to_numpy()[codes]
        missing = _matches(respelt, f"^({MISSING_WORDS.pattern})$")
        number = decimal | _matches(respelt, r"^[+-]?\d+ */ *\d*[1-9]\d*$")
        kinds[odd] = np.select([number, missing], [NUMBER, MISSING], TEXT)[codes]
        spelling[odd] = _UNUSUAL
    return kinds, floats, spelling


def _grid_of_singles(floats: Array, used: Array, rule: Rule) -> ExactArray | None:
    """The fractions that these are, if they are float32 as NumPy prints them and lie on a grid."""

    def are_singles(some: Array) -> bool:
        return np.array_equal(some.astype(np.float32).astype(str).astype(float), some)

    if rule.format_1 or any(other in rule.named for other in (AS_WRITTEN, DECIMALS, BINARY)):
        return None
    if not (largest(floats) < 1e38 and are_singles(floats.flat[:64])):
        return None
    grid = read_together(floats.astype(np.float32), used, rule)
    if not (grid.reading.startswith("fractions") and are_singles(distinct := np.unique(floats[used]))):
        return None
    # That text is float32 is only a guess, so no two numbers that the file tells apart may become one.
    return grid if np.diff(np.rint(distinct / float(grid.unit))).all() else None


def _are_printed(texts: pa.Array, floats: Array) -> bool:
    """Whether the texts are these doubles as `repr` or `numpy.savetxt` prints them."""

    def printed(start: int) -> bool:
        block, doubles = texts[start : start + _BLOCK], floats[start : start + _BLOCK]
        if len(block[0].as_py()) > 23:
            usual = pa.array((" %.18e" * len(doubles) % tuple(doubles.tolist())).split(), block.type)
        else:  # Arrow prints the same shortest digits as `repr`, and far sooner
            usual = pc.cast(pa.array(doubles), block.type)
        return all(map(_prints, pc.ascii_lower(pc.unique(block.filter(pc.not_equal(usual, block)))).to_pylist()))

    return printed(0) and all(in_threads(printed, range(_BLOCK, len(texts), _BLOCK)))


def _prints(text: str) -> bool:
    """Other programs drop the `.0` of `repr`, or start to use an exponent at another size."""
    double = float(text) if "/" not in text else np.inf
    if text == (f"{double:.18e}" if len(text) > 23 else repr(double)):
        return True
    positional = np.format_float_positional(double, trim="-") if abs(double) < 2**53 else None
    return text in (repr(double), positional, np.format_float_scientific(double, trim="-"))


def _as_written(texts: pa.Array) -> ExactArray:
    if _matches(texts, _DECIMAL).all():
        blocks = in_threads(_digits, (texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK)))
        return from_decimals(*map(np.concatenate, zip(*blocks, strict=True)))
    distinct = texts.dictionary_encode()
    try:
        numbers = Rationals.of(map(parse, distinct.dictionary.to_pylist()))
    except InputError as error:
        raise type(error)(f"a number of the file is out of range: {error}") from None
    return ExactArray(narrow(numbers.numerators)[distinct.indices.to_numpy()], Fraction(1, numbers.denominator))


def _digits(texts: pa.Array) -> tuple[Array, Array]:
    """Plain decimals as whole numbers and their powers of ten."""
    parts = pc.split_pattern(pc.ascii_ltrim(pc.ascii_lower(texts), "+"), "e")
    mantissas = pc.list_element(parts, 0)
    scientific = pc.list_value_length(parts).to_numpy() > 1
    exponents = np.zeros(len(texts), dtype=np.int64)
    powers = pc.ascii_ltrim(pc.list_element(parts.filter(scientific), 1), "+")
    exponents[scientific] = pc.cast(powers, pa.int64()).to_numpy()
    point, length = pc.find_substring(mantissas, ".").to_numpy(), pc.binary_length(mantissas).to_numpy()
    exponents -= np.where(point < 0, 0, length - point - 1)
    digits = pc.replace_substring(mantissas, ".", "")
    if pc.max(pc.binary_length(pc.ascii_ltrim(digits, "-0"))).as_py() <= 18:
        return pc.cast(digits, pa.int64()).to_numpy(), exponents
    wholes = (int(text) if len(text) < 600 else parse(text).numerator for text in digits.to_pylist())
    return np.fromiter(wholes, dtype=object, count=len(texts)), exponents
