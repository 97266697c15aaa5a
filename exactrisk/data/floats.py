"""What an array of floats means: short decimals, fractions over one denominator, or its binary values."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data.arrays import SHORT_DIGITS, CellError
from exactrisk.data.exact import ROUNDINGS, ExactArray, blocks, from_decimals, narrow
from exactrisk.data.rationals import Array, integers

DECIMALS = "short decimals"
BINARY = "exact binary values"
FIRST_RULE = "the rule of format 1"  # a grid had to fit to the last bit, and chance was not considered

_DENOMINATORS = np.arange(1, 1001)
_LARGE = 2.0**40
_POWERS = np.array([float(10**k) for k in range(23)])


def read_floats(array: Array, name: str, reading: str) -> ExactArray:
    largest = max(-float(array.min(initial=0)), float(array.max(initial=0)))
    if not math.isfinite(largest):
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise CellError(index, f"{array[index]} is not a finite number; fill it in or leave out the row", name)
    return next(filter(None, _readings(array, largest, reading)))


def _readings(array: Array, largest: float, named: str) -> Iterator[ExactArray | None]:
    """The readings in the order in which they are tried, with None for one that does not fit."""
    if DECIMALS in named:
        yield _as_decimals(array, largest)
    for denominator in sorted(map(int, re.findall(r"fractions over ([1-9]\d{0,2}|1000)\b", named))):
        yield _as_fractions(array, np.array([denominator]), 0)
        yield _on_a_grid(array, largest, np.array([denominator]))
    if BINARY not in named:
        yield _as_decimals(array, largest)
        yield _as_fractions(array, _DENOMINATORS, 0) if FIRST_RULE in named else _on_a_grid(array, largest)
    yield ExactArray(array, reading=BINARY, epsilon=float(np.finfo(_narrowest(array)).eps))


def _narrowest(array: Array) -> Any:
    """The narrowest float type that holds every entry: widening does not undo a rounding."""
    with np.errstate(over="ignore"):
        for kind in (np.float16, np.float32):
            if array.dtype == kind or all((block.astype(kind) == block).all() for block in blocks(array)):
                return kind
    return np.float64


def _on_a_grid(array: Array, largest: float, denominators: Array = _DENOMINATORS) -> ExactArray | None:
    """Fractions over one denominator: to the last bit, or else to a few roundings, but never by chance."""
    kind = _narrowest(array)
    slack = ROUNDINGS * float(np.finfo(kind).eps) * largest
    coarse = denominators[denominators * slack < 1 / 64]  # on a finer grid, most floats are within the slack
    trials = [  # the float type, the denominators, the slack, and the largest chance of a false fit
        (array.dtype, denominators, 0.0, 0.01),
        (kind, denominators, 0.0, 0.002),
        (kind, coarse, slack, 0.002),
    ]
    for dtype, candidates, allowed, level in trials:
        floats = array.astype(dtype, copy=False)
        grid = _as_fractions(floats, candidates, allowed)
        if grid and _beyond_chance(floats, grid.unit.denominator, allowed, level):
            return grid
    return None


def _beyond_chance(array: Array, denominator: int, slack: float, level: float) -> bool:
    """Whether arbitrary floats would fit this grid, or a coarser one, with a probability below `level`."""
    shares: dict[float, float] = {}  # at each point of the grid that is hit, the share of floats that would fit
    for block in blocks(array):
        entries = np.unique(block[np.abs(block) < min(_LARGE, float(np.finfo(block.dtype).max))])
        numerators = np.rint(entries.astype(float) * denominator)
        widths = np.full(len(entries), 2 * slack) if slack else np.abs(np.spacing(entries)).astype(float)
        telling = (numerators != 0) & ((numerators / denominator != entries) | (slack == 0))
        shares.update(zip(numerators[telling].tolist(), (widths[telling] * denominator).tolist(), strict=True))
        if denominator * math.prod(min(share, 1) for share in shares.values()) < level:
            return True
    return False


def _nearest(values: Array, denominators: Any, slack: float = 0) -> tuple[Array, Array]:
    """The nearest numerators, and whether each fraction rounds to the very float given, or is within the slack."""
    numerators = np.rint(values.astype(float) * denominators)
    near = numerators / denominators
    return numerators, np.abs(near - values) <= slack if slack else near.astype(values.dtype) == values


def _over(array: Array, denominator: int, slack: float = 0) -> tuple[Array | None, Array]:
    """The numerators over this denominator, or else some entries that do not fit it."""
    pieces = [np.empty(0, np.uint8)]
    for block in blocks(array):
        nearest, fits = _nearest(block, denominator, slack)
        if not fits.all():
            return None, block[~fits][:64]
        pieces.append(nearest.astype(np.uint8 if 0 <= nearest.min() <= nearest.max() < 256 else np.int64))
    return np.concatenate(pieces).reshape(array.shape), np.empty(0)


def _short_decimals(values: Array) -> tuple[Array, Array] | None:
    """The digits and the power of ten of the short decimal behind each float, unless one has none."""
    digits = SHORT_DIGITS[values.itemsize]
    wide = values.astype(float)
    sizes = np.floor(np.log10(np.where(wide == 0, 1, np.abs(wide)))).astype(np.int64)
    # Powers of ten up to 10**22 are doubles, so one division rounds as reading the decimal does.
    exponents = np.clip(sizes + 1 - digits, -22, 0)
    nearest, fits = _nearest(values, _POWERS[-exponents])
    fits &= (np.abs(nearest) < 10**digits) & (np.abs(wide) >= np.finfo(values.dtype).tiny) | (wide == 0)
    mantissas = np.where(fits, nearest, 0).astype(np.int64)
    for i in np.flatnonzero(~fits):
        head, _, power = np.format_float_scientific(values[i], unique=True).partition("e")
        if len(head.lstrip("-")) > digits + 1:
            return None
        mantissas[i], exponents[i] = int(head.replace(".", "")), int(power) - len(head.partition(".")[2])
    for step in (8, 4, 2, 1):
        padded = mantissas % 10**step == 0
        mantissas[padded] //= 10**step
        exponents[padded] += step
    return mantissas, np.where(mantissas == 0, 0, exponents)


def _as_decimals(array: Array, largest: float) -> ExactArray | None:
    places = 0
    while places <= 22 and largest * 10**places < 10 ** SHORT_DIGITS[array.itemsize]:
        numerators, misfits = _over(array, 10**places)
        if numerators is not None:
            return ExactArray(numerators, Fraction(1, 10**places), DECIMALS)
        decimals = _short_decimals(misfits)
        if decimals is None:
            return None
        places = max(places + 1, -int(decimals[1].min()))
    # The entries differ so much in size that no one grid of short decimals holds them.
    pieces = []
    for block in blocks(array):
        if (decimals := _short_decimals(block)) is None:
            return None
        pieces.append(decimals)
    mantissas, exponents = (np.concatenate(part).reshape(array.shape) for part in zip(*pieces, strict=True))
    return replace(from_decimals(mantissas, exponents), reading=DECIMALS)


def _as_fractions(array: Array, denominators: Array, slack: float) -> ExactArray | None:
    """Over the first of these denominators that fits."""
    # A double cannot hold the numerator of a large entry, so its whole part is kept aside.
    any_large = max(-float(array.min(initial=0)), float(array.max(initial=0))) >= _LARGE
    large = np.nonzero(np.abs(array) >= _LARGE if any_large else np.zeros_like(array[:0]))
    parts, wholes = np.modf(array[large].astype(float))
    small = np.where(np.abs(array) < _LARGE, array, 0) if any_large else array
    while len(denominators):
        smallest = int(denominators[0])
        numerators, misfits = _over(small, smallest, slack)
        if numerators is None:
            denominators = denominators[_nearest(misfits[:, None], denominators, slack)[1].all(axis=0)]
            continue
        tops = np.rint(parts * smallest)
        if (np.abs(wholes + tops / smallest - array[large]) <= slack).all():
            if any_large:
                numerators = integers(numerators)
                numerators[large] = [int(w) * smallest + int(top) for w, top in zip(wholes, tops, strict=True)]
                numerators = narrow(numerators)
            return ExactArray(numerators, Fraction(1, smallest), f"fractions over {smallest}")
        denominators = denominators[1:]
    return None
