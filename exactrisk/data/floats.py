"""What floats mean: short decimals, fractions over one denominator, or their binary values.

A reading may restore what rounding took, and may never erase what the data says. docs/data.md has the rule.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data.arrays import SHORT_DIGITS, CellError
from exactrisk.data.exact_array import ROUNDINGS, ExactArray, blocks, from_decimals, largest, narrow
from exactrisk.data.rationals import Array, integers

DECIMALS = "short decimals"
BINARY = "exact binary values"

LARGEST_DENOMINATOR = 1000
CHANCE, LOW_CHANCE = 0.01, 0.002  # that arbitrary floats fit a grid: to their last bit, or in any looser way
_DENOMINATORS = np.arange(1, LARGEST_DENOMINATOR + 1)
_LARGE = 2.0**40
_POWERS = np.array([float(10**k) for k in range(23)])


class Rule(NamedTuple):
    """What a caller asks of a reading."""

    named: str = ""  # the readings to try first, as an `ExactArray` or a certificate names them
    shares: bool = False  # weights have no unit, so if all are below 1, the largest takes its place in the slack
    format_1: bool = False  # then a grid had to fit to the last bit, and chance was not considered


NO_GRID = Rule(f"{DECIMALS} and {BINARY}")  # for a model's coefficients


class Slack(NamedTuple):
    """How far arithmetic may have moved an entry: a share of its own magnitude, or of `least` if that is more."""

    share: float
    least: float

    def of(self, values: Array, denominators: Any) -> Array:
        """It stays a small part of the grid's step, or else most floats would fit."""
        return np.minimum(self.share * np.maximum(np.abs(values), self.least), 1 / (64 * denominators))


def read_float(number: Any) -> Fraction:
    """One finite float, such as a budget. No array vouches for it, so it gets hardly any slack."""
    binary = Fraction(float(number))

    def nearest_fraction(spacing: float) -> Fraction:
        """Among so few that one is unlikely to round to a given float by chance."""
        return binary.limit_denominator(int(np.clip(math.sqrt(CHANCE / spacing), 1, LARGEST_DENOMINATOR)))

    short, spacing = Fraction(f"{number:.{SHORT_DIGITS[number.itemsize]}g}"), math.ulp(number)
    for meant in (short, nearest_fraction(spacing)):
        if abs(meant - binary) <= 2 * spacing:
            return meant
    with np.errstate(over="ignore"):
        meant = nearest_fraction(spacing * 2**29)  # that of a float32, which may have been widened since
        if float(np.float32(float(meant))) == binary:
            return meant
        return short if type(number)(float(short)) == number else binary


def read_floats(array: Array, name: str, rule: Rule, heard: Any = True) -> ExactArray:
    """By a reading that the rule names if it fits, and else by the first that does. Only cells `heard` choose it."""
    if not math.isfinite(largest(array)):
        index = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise CellError(index, f"{array[index]} is not a finite number; fill it in or leave out the row", name)

    def read(columns: Any, used: Any, rule: Rule) -> ExactArray:
        return read_together(array if used is True else np.where(used, array[:, columns], 0), used, rule)

    return read_apart(array, True, heard, read, rule) if array.ndim == 2 and array.size else read(None, True, rule)


def read_apart(
    floats: Array, used: Any, heard: Any, read: Callable[[Any, Any, Rule], ExactArray], rule: Rule
) -> ExactArray:
    """A table whose reading is chosen by the cells that are `heard`, in the columns where they vary.

    The other cells that are `used` are read apart, so that a constant column or a row without weight cannot change the
    risk. Both masks may be just True. `floats` has the cells roughly. `read` takes some columns, a mask of their cells
    and a rule, and gives 0 in the other cells.
    """
    said = floats if heard is True else np.where(heard, floats, np.nan)
    varying = np.fmax.reduce(said) > np.fmin.reduce(said)
    quiet = ~(varying & heard) & (floats != 0 if used is True else used)  # a rough 0 may stand for 1e-400
    if not varying.any() or (heard is True and not quiet.any()):
        return read(slice(None), used, rule)
    numbers = read(slice(None), np.broadcast_to(varying & heard, floats.shape), rule)
    if not len(columns := np.flatnonzero(quiet.any(axis=0))):
        return numbers
    alike = rule._replace(named=f"{numbers.reading} and {rule.named}")
    rest = read(columns, quiet[:, columns], alike)
    if (
        rest.reading == BINARY != numbers.reading
        and (whole := read(slice(None), used, alike)).reading == numbers.reading
    ):
        return whole  # they were too few to show the grid by themselves
    return numbers.with_entries(quiet, rest.take(quiet[:, columns]))


def read_together(array: Array, used: Any, rule: Rule) -> ExactArray:
    """One reading for all these finite floats. The cells that are not `used` hold 0."""
    fitting = next(filter(None, _grids(array, used, rule)), None)
    return fitting or ExactArray(array, reading=BINARY, epsilon=float(np.finfo(_narrowest(array)).eps))


def _grids(array: Array, used: Any, rule: Rule) -> Iterator[ExactArray | None]:
    """The decimals and fractions in the order in which they are tried, with None for those that do not fit."""
    least = min(largest(array), 1) if rule.shares else 1
    if DECIMALS in rule.named:
        yield _as_decimals(array)
    for denominator in sorted(map(int, re.findall(r"fractions over ([1-9]\d{0,2}|1000)\b", rule.named))):
        yield _as_fractions(array, np.array([denominator]))
        yield _on_a_grid(array, used, np.array([denominator]), least)
    if BINARY not in rule.named:
        yield _as_decimals(array)
        yield _as_fractions(array, _DENOMINATORS) if rule.format_1 else _on_a_grid(array, used, _DENOMINATORS, least)


def _narrowest(array: Array) -> Any:
    """The narrowest float type that holds every entry: widening does not undo a rounding."""
    with np.errstate(over="ignore"):
        for kind in (np.float16, np.float32):
            if array.dtype == kind or all((block.astype(kind) == block).all() for block in blocks(array)):
                return kind
    return np.float64


def _on_a_grid(array: Array, used: Any, denominators: Array, least: float) -> ExactArray | None:
    """Fractions over one denominator: to the last bit, or else to a few roundings, but never by chance."""
    kind = _narrowest(array)
    working = np.promote_types(kind, np.float32)  # a few roundings of a float16 would be a third of a per cent
    trials = [
        (array.dtype, None, CHANCE),
        (kind, None, LOW_CHANCE),
        (working, Slack(ROUNDINGS * float(np.finfo(working).eps), least), LOW_CHANCE),
    ]
    for dtype, slack, level in trials:
        floats = array.astype(dtype, copy=False)
        grid = _as_fractions(floats, denominators, slack)
        if grid and _beyond_chance(floats, grid.unit.denominator, slack, level):
            return None if slack and _erases(array, used, grid.unit.denominator) else grid
    return None


def _erases(array: Array, used: Any, denominator: int) -> bool:
    """Whether two values of a column would become one, though they are not within their own roundings of it."""
    share = ROUNDINGS * float(np.finfo(array.dtype).eps)
    columns, kept = (cells.reshape(len(array), -1).T for cells in (array, np.broadcast_to(used, array.shape)))
    width = 1 + 2**18 // len(array)
    for start in range(0, len(columns), width):
        some = np.ascontiguousarray(columns[start : start + width])
        ordered = np.sort(np.where(kept[start : start + width] & (np.abs(some) < np.float32(_LARGE)), some, np.inf))
        steps = np.nonzero(ordered[:, 1:] != ordered[:, :-1])
        neighbours = np.array([ordered[:, :-1][steps], ordered[:, 1:][steps]], dtype=float)
        meant = np.rint(neighbours * denominator) / denominator
        merged, meant = neighbours[:, meant[0] == meant[1]], meant[0, meant[0] == meant[1]]
        if (np.abs(meant - merged) > share * np.abs(merged)).any():
            return True
    return False


def _beyond_chance(array: Array, denominator: int, slack: Slack | None, level: float) -> bool:
    """Whether arbitrary floats would fit this grid, or a coarser one, with a probability below `level`."""
    shares: dict[float, float] = {}  # at each point of the grid that is hit, the share of floats that would fit
    for block in blocks(array):
        entries = np.unique(block[np.abs(block) < min(_LARGE, float(np.finfo(block.dtype).max))])
        numerators = np.rint(entries.astype(float) * denominator)
        widths, telling = np.abs(np.spacing(entries)).astype(float), numerators != 0
        if slack:
            widths = np.maximum(widths, 2 * slack.of(entries, denominator))
            telling &= numerators / denominator != entries
        shares.update(zip(numerators[telling].tolist(), (widths[telling] * denominator).tolist(), strict=True))
        if denominator * math.prod(min(share, 1) for share in shares.values()) < level:
            return True
    return False


def _nearest(values: Array, denominators: Any, slack: Slack | None = None) -> tuple[Array, Array]:
    """The nearest numerators, and whether each fraction rounds to the very float given, or is within the slack."""
    numerators = np.rint(values.astype(float) * denominators)
    near = numerators / denominators
    fits = near.astype(values.dtype) == values
    return numerators, fits | (np.abs(near - values) <= slack.of(values, denominators)) if slack else fits


def _over(array: Array, denominator: int, slack: Slack | None = None) -> tuple[Array | None, Array]:
    """The numerators over this denominator, or else some entries that do not fit it."""
    pieces = [np.empty(0, np.uint8)]
    for block in blocks(array):
        nearest, fits = _nearest(block, denominator, slack)
        if not fits.all():
            return None, block[~fits][:64]
        low, high = nearest.min(), nearest.max()
        kind = np.uint8 if 0 <= low <= high < 256 else np.int16 if max(-low, high) < 2**15 else np.int64
        pieces.append(nearest.astype(kind))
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


def _as_decimals(array: Array) -> ExactArray | None:
    places, size = 0, largest(array)
    while places <= 22 and size * 10**places < 10 ** SHORT_DIGITS[array.itemsize]:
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


def _as_fractions(array: Array, denominators: Array, slack: Slack | None = None) -> ExactArray | None:
    """Over the first of these denominators that fits."""
    # A double cannot hold the numerator of a large entry, so its whole part is kept aside.
    any_large = largest(array) >= _LARGE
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
        if (wholes + tops / smallest == array[large]).all():
            if any_large:
                numerators = integers(numerators)
                numerators[large] = [int(w) * smallest + int(top) for w, top in zip(wholes, tops, strict=True)]
                numerators = narrow(numerators)
            return ExactArray(numerators, Fraction(1, smallest), f"fractions over {smallest}")
        denominators = denominators[1:]
    return None
