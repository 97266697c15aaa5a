"""The number rule for the text of a file, many cells at a time."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from exactrisk.data.numbers import CellError, ExactArray, from_decimals, narrow, read
from exactrisk.data.rationals import Array, Rationals, parse
from exactrisk.errors import InputError
from exactrisk.runtime.watch import tick

_PLAIN = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?$|^-?\d(\.\d+)?[eE][+-][1-3]\d\d$"
_TRUTH = {"true": Fraction(1), "false": Fraction(0)}
_BLOCK = 1 << 18


def matches(texts: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def read_texts(texts: pa.Array) -> ExactArray:
    """The texts as written, unless all are printed doubles. `CellError` names one that is no number."""
    plain = matches(texts, _PLAIN)
    others = Rationals.of(_parse_each(texts.filter(~plain).to_pylist(), np.flatnonzero(~plain)))
    if not plain.all():  # a column of True and False stands beside floats as one of 1 and 0 does
        for word, value in _TRUTH.items():
            truth = matches(texts, f"(?i)^{word}$")
            if truth.any():
                return read_texts(pc.if_else(truth, str(value), texts))
    elif not matches(texts, r"^[+-]?\d+$").all() and (doubles := _printed_doubles(texts)) is not None:
        return read(doubles, "the file")
    pieces = [_digits(block) for block in _blocks(texts if plain.all() else pc.if_else(plain, texts, "0"))]
    written = from_decimals(*map(np.concatenate, zip(*pieces, strict=True)))
    if plain.all():
        return written
    merged = written.rationals().replace(~plain, others)
    return ExactArray(narrow(merged.numerators), Fraction(1, merged.denominator))


def _blocks(texts: pa.Array) -> Iterator[pa.Array]:
    for start in range(0, len(texts), _BLOCK):
        tick()
        yield pc.ascii_lower(texts[start : start + _BLOCK])


def _parse_each(texts: list[str], positions: Array) -> Iterator[Fraction]:
    for text, position in zip(texts, positions.tolist(), strict=True):
        try:
            yield _TRUTH[text.lower()] if text.lower() in _TRUTH else parse(text)
        except InputError as error:
            raise CellError((position,), str(error)) from None


def _printed_doubles(texts: pa.Array) -> Array | None:
    """The doubles that these texts print, unless one is not how `repr` or `numpy.savetxt` prints any."""
    pieces = []
    for block in _blocks(texts):
        doubles = pc.cast(block, pa.float64())
        # Arrow prints the same shortest digits as `repr`, which settles most cells without Python.
        doubtful = pc.not_equal(pc.cast(doubles, block.type), block)
        if not all(map(_prints, doubles.filter(doubtful).to_pylist(), block.filter(doubtful).to_pylist())):
            return None
        pieces.append(doubles.to_numpy())
    return np.concatenate(pieces)


def _prints(double: float, text: str) -> bool:
    """Other programs drop the `.0` of `repr`, or start to use an exponent at another size."""
    if text == (f"{double:.18e}" if len(text) > 23 else repr(double)):
        return True
    positional = np.format_float_positional(double, trim="-") if abs(double) < 2**53 else None
    return text in (repr(double), positional, np.format_float_scientific(double, trim="-"))


def _digits(texts: pa.Array) -> tuple[Array, Array]:
    """Plain decimals as whole numbers and their powers of ten."""
    parts = pc.split_pattern(pc.ascii_ltrim(texts, "+"), "e")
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
