"""Cells of text, as CSV files and spreadsheets hold them. Arrow parses them, many at a time."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exactrisk.data.numbers import AS_WRITTEN, FIRST_RULE, ExactArray, from_decimals, narrow, read
from exactrisk.data.rationals import Array, Rationals, excerpt, parse
from exactrisk.errors import InputError
from exactrisk.io.table import EMPTY, MISSING, MISSING_WORDS, NUMBER, TEXT, Table
from exactrisk.runtime.memory import reserve
from exactrisk.runtime.watch import in_threads

SMALLER = "Save fewer rows, or save an NPZ file."
_BLOCK = 1 << 17
_DECIMAL = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$"
_COMMA = r"^([+-]?\d*),(\d+([eE][+-]?\d+)?)$"
_WHOLE, _SHORT, _LONG = range(3)  # a double holds all that the first two say


@dataclass(eq=False, kw_only=True)
class Sheet(Table):
    """Row i has `counts[i]` cells, from `texts[starts[i]]` on, and stands on line `lines[i]` of the file."""

    texts: pa.Array
    starts: Array
    counts: Array
    lines: Array
    places: Array  # of the columns in a row
    survey: tuple[Array, Array, Array]  # `kinds`, `floats`, and how each number is spelt
    line_word: str = "line"
    decimal_commas: bool | None = None  # True between semicolons, where a comma hardly marks thousands

    @classmethod
    def of(cls, source: str, texts: pa.Array, counts: Array, lines: Array, **fields: Any) -> Sheet:
        """From all the cells of the file in one array."""
        width = int(counts.max(initial=0))
        reserve(30 * len(counts) * width, f"the {width:,} columns of {source}", SMALLER)
        present = np.arange(width) < counts[:, None]
        survey = np.zeros(present.shape, np.uint8), np.full(present.shape, np.nan), np.zeros(present.shape, np.uint8)
        blocks = in_threads(_survey, (texts[start : start + _BLOCK] for start in range(0, len(texts), _BLOCK)))
        for whole, parts in zip(survey, zip(*blocks, strict=True), strict=False):
            whole[present] = np.concatenate(parts)
        rows = {"starts": np.cumsum(counts) - counts, "counts": counts, "lines": lines}
        return cls(source, [], (), texts=texts, places=np.arange(width), survey=survey, **rows, **fields)

    @classmethod
    def of_rows(cls, source: str, rows: Iterable[tuple[int, list[str]]], **fields: Any) -> Sheet:
        """From the number and the cells of each line."""
        lines, cells = tuple(zip(*rows, strict=True)) or ((), ())
        texts = pc.utf8_trim_whitespace(pa.array(cells, pa.large_list(pa.large_string())).flatten())
        return cls.of(source, texts, np.array(list(map(len, cells)), int), np.array(lines, int), **fields)

    def part(self, rows: Any, columns: Any = slice(None), **fields: Any) -> Sheet:
        survey: Any = tuple(cells[rows][:, columns] for cells in self.survey)
        kept = {"starts": self.starts[rows], "counts": self.counts[rows], "lines": self.lines[rows]}
        return replace(self, places=self.places[columns], survey=survey, **kept, **fields)

    @property
    def kinds(self) -> Array:
        return self.survey[0]

    @property
    def floats(self) -> Array:
        return self.survey[1]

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
        if self.decimal_commas and (self.kinds[:, j] != TEXT).all():
            return np.array([cell.replace(",", ".") for cell in cells], dtype=object)
        return cells

    def numbers(self, chosen: list[int], used: Array, reading: str) -> tuple[ExactArray, np.dtype[Any]]:
        """As written, unless all are floats as some program prints them."""
        floats = np.where(used, self.floats.take(chosen, axis=1), 0)
        longest = self.survey[2].take(chosen, axis=1).max(where=used, initial=_WHOLE)
        if longest == _WHOLE:
            values = floats.astype(np.uint8 if 0 <= floats.min() <= floats.max() < 256 else np.int64)
            return ExactArray(values), np.dtype(np.int64)
        blocks = self._plain_texts(chosen, used) if longest == _LONG else []
        numbers = None if AS_WRITTEN in reading else _grid_of_singles(floats, reading)
        if numbers is None and (longest == _SHORT or (AS_WRITTEN not in reading and _are_printed(blocks))):
            numbers = read(floats, self.source, reading)
        if numbers is None:
            written = _as_written(blocks)
            values = np.zeros(used.shape, written.values.dtype)
            values[used] = written.values
            numbers = replace(written, values=values)
        whole = numbers.reading == AS_WRITTEN and numbers.unit == 1 and numbers.values.dtype != object
        return numbers, np.dtype(np.int64 if whole else float)

    def _plain_texts(self, chosen: list[int], used: Array) -> list[tuple[pa.Array, Array]]:
        """The texts of the used cells in their usual spelling, with their doubles, in blocks."""
        where = (self.starts[:, None] + self.places[chosen])[used]
        floats = self.floats.take(chosen, axis=1)[used]
        blocks = [
            (self.texts.take(where[k : k + _BLOCK]), floats[k : k + _BLOCK]) for k in range(0, len(where), _BLOCK)
        ]
        if all(_only(texts, "0123456789.+-eE").all() for texts, _ in blocks):
            return blocks
        texts = pa.concat_arrays([texts for texts, _ in blocks])
        if (commas := _matches(texts, _COMMA)).any():
            points, thousands = _matches(texts, r"\."), _matches(texts, r"^[+-]?[1-9]\d{0,2},\d{3}$")
            if points.any() or not (self.decimal_commas or (commas & ~thousands).any()):
                row, k = np.argwhere(used)[commas.argmax()]
                problem = f"the comma in {excerpt(texts[commas.argmax()].as_py())} may mark decimals or thousands"
                problem += f", since {excerpt(texts[points.argmax()].as_py())} has a point" if points.any() else ""
                raise self.error(row, chosen[k], f"{problem}; write all numbers like 1234.5")
            self.decimal_commas = True
            self.notes.append("a comma in a number is its decimal mark")
        return [(_respelt(texts), floats) for texts, floats in blocks]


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
    short = plain & (lengths <= 12)
    spelling = np.full(len(texts), _LONG, np.uint8)
    if short.any():
        spelling[short & _only(texts, "0123456789.+-")] = _SHORT
        spelling[short & _only(texts, "0123456789+-")] = _WHOLE
    kinds = np.where(lengths == 0, EMPTY, NUMBER).astype(np.uint8)
    if (odd := (~plain & (lengths > 0)) | np.isinf(floats)).any():
        distinct = texts.filter(odd).dictionary_encode()
        respelt, codes = _respelt(distinct.dictionary), distinct.indices.to_numpy()
        decimal = _matches(respelt, _DECIMAL)
        floats[odd] = pc.cast(pc.if_else(decimal, respelt, "nan"), pa.float64()).to_numpy()[codes]
        missing = _matches(respelt, f"^({MISSING_WORDS.pattern})$")
        number = decimal | _matches(respelt, r"^[+-]?\d+ */ *\d*[1-9]\d*$")
        kinds[odd] = np.select([number, missing], [NUMBER, MISSING], TEXT)[codes]
    return kinds, floats, spelling


def _grid_of_singles(floats: Array, reading: str) -> ExactArray | None:
    """The fractions that these are, if they are float32 as NumPy prints them and lie on a grid."""
    if FIRST_RULE in reading or not np.abs(floats).max() < 1e38:
        return None
    singles = floats.astype(np.float32)
    if not np.array_equal(singles.flat[:64].astype(str).astype(float), floats.flat[:64]):
        return None
    grid = read(singles, "the file", reading)
    if not grid.reading.startswith("fractions"):
        return None
    distinct = np.unique(floats)
    return grid if np.array_equal(distinct.astype(np.float32).astype(str).astype(float), distinct) else None


def _are_printed(blocks: list[tuple[pa.Array, Array]]) -> bool:
    """Whether the texts are doubles as `repr` or `numpy.savetxt` prints them, and not all integers."""

    def printed(block: tuple[pa.Array, Array]) -> bool:
        texts, floats = block
        # Arrow prints the same shortest digits as `repr`, which settles most cells without Python.
        doubtful = pc.unique(texts.filter(pc.not_equal(pc.cast(pa.array(floats), texts.type), texts)))
        return all(map(_prints, pc.ascii_lower(doubtful).to_pylist()))

    if all(_only(texts, "0123456789+-").all() for texts, _ in blocks):
        return False
    return printed(blocks[0]) and all(in_threads(printed, blocks[1:]))


def _prints(text: str) -> bool:
    """Other programs drop the `.0` of `repr`, or start to use an exponent at another size."""
    double = float(text) if "/" not in text else np.inf
    if text == (f"{double:.18e}" if len(text) > 23 else repr(double)):
        return True
    positional = np.format_float_positional(double, trim="-") if abs(double) < 2**53 else None
    return text in (repr(double), positional, np.format_float_scientific(double, trim="-"))


def _as_written(blocks: list[tuple[pa.Array, Array]]) -> ExactArray:
    texts = pa.concat_arrays([texts for texts, _ in blocks])
    if _matches(texts, _DECIMAL).all():
        return from_decimals(*map(np.concatenate, zip(*in_threads(_digits, (t for t, _ in blocks)), strict=True)))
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
