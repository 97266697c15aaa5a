"""The number rule: what an array of integers, text or floats means exactly."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from exactrisk.data.arrays import SHORT_DIGITS, CellError, as_array
from exactrisk.data.rationals import Array, Rationals, excerpt, integers, parse
from exactrisk.errors import InputError
from exactrisk.runtime.memory import reserve

AS_WRITTEN = "as written"
DECIMALS = "short decimals"
BINARY = "exact binary values"
FIRST_RULE = "the rule of format 1"  # a grid had to fit to the last bit, and chance was not considered

MAX_DENOMINATOR = 1000
ROUNDINGS = 3  # a float that some arithmetic made is off by at most this many epsilons of the largest entry
_DENOMINATORS = np.arange(1, MAX_DENOMINATOR + 1)
_BLOCK = 1 << 16
_LARGE = 2.0**40
_POWERS = np.array([float(10**k) for k in range(23)])


@dataclass(frozen=True, eq=False)
class ExactArray:
    """The numbers `values * unit`.

    `values` holds machine integers, Python integers, or floats that stand for their binary values.
    """

    values: Array
    unit: Fraction = Fraction(1)
    reading: str = AS_WRITTEN
    epsilon: float = 0.0  # of the float type, where floats are taken at their binary values

    @cached_property
    def _binary_shift(self) -> int:
        """A power of two that makes every float whole."""
        if self.values.dtype.kind != "f":
            return 0
        sizes = (np.abs(block).min(where=block != 0, initial=1) for block in _blocks(self.values))
        return 53 - math.frexp(min(sizes, default=1.0))[1]

    @property
    def step(self) -> Fraction:
        """What 1 stands for in `whole`."""
        return self.unit / (1 << self._binary_shift)

    @property
    def rounding(self) -> Fraction:
        """How far an entry may be from what was meant. It is 0 on a grid."""
        return (
            ROUNDINGS * Fraction(self.epsilon) * abs(self.corners().fractions()).max() if self.epsilon else Fraction()
        )

    def whole(self, index: Any = ...) -> Array:
        """The chosen entries as Python integers, in multiples of `step`."""
        chosen = self.values[index]
        if chosen.dtype.kind != "f":
            return integers(chosen)
        mantissas, exponents = np.frexp(chosen.astype(float))
        shifts = np.maximum(exponents.astype(np.int64) + self._binary_shift - 53, 0)
        return integers(np.ldexp(mantissas, 53).astype(np.int64)) << integers(shifts)

    def fractions(self, index: Any = ...) -> Array:
        return self.whole(index) * self.step

    def floats(self, index: Any = ...) -> Array:
        """The chosen entries as doubles: the nearest, or next to it for binary values that were scaled."""
        chosen = self.values[index]
        top, bottom = self.unit.numerator, self.unit.denominator
        if chosen.dtype != object and max(top, bottom) < 1 << 53:
            return chosen.astype(float) * top / bottom
        try:
            return (self.whole(index) * self.step.numerator / self.step.denominator).astype(float)
        except OverflowError:
            raise InputError("the data has numbers too large for a float; rescale it") from None

    def take(self, index: Any) -> ExactArray:
        return replace(self, values=self.values[index])

    def corners(self) -> ExactArray:
        """Two rows: each column's lowest entry, and its highest."""
        return replace(self, values=np.stack([self.values.min(axis=0), self.values.max(axis=0)]))

    def scaled(self, factor: Fraction) -> ExactArray:
        return replace(self, unit=self.unit * factor)

    def rationals(self) -> Rationals:
        return (Rationals(self.whole().ravel()) * self.step).reduced()


def exact(number: Any, name: str) -> Fraction:
    """One number, such as a budget, by the number rule."""
    if isinstance(number, Fraction):
        return number
    array = as_array(number, name)
    if array.size != 1 or isinstance(number, bool | np.bool_):
        raise InputError(f"{name} must be one number, not {excerpt(number)}")
    try:
        return read(array.reshape(1), name).fractions()[0]
    except CellError as error:
        raise CellError((), error.problem, name) from None


def first_rule(reading: str) -> str:
    """What to ask of `read` for the reading that a certificate of format 1 records."""
    return f"{reading} and {FIRST_RULE}"


def rule_of(reading: str) -> str:
    """What to ask of `read` for weights and priors, when the features have this reading."""
    return FIRST_RULE if FIRST_RULE in reading else ""


def read(source: Any, name: str, reading: str = "") -> ExactArray:
    """The exact meaning of an array-like. Raises `CellError` at the first entry that has none.

    Floats get the named `reading` if it fits them, and otherwise the first that does.
    """
    if isinstance(source, ExactArray):
        return source
    array = as_array(source, name)
    if array.dtype.kind in "iub":
        return ExactArray(array.view(np.uint8) if array.dtype.kind == "b" else array)
    if array.dtype.kind == "f" and array.itemsize in SHORT_DIGITS:
        return _read_floats(array, name, reading)
    if array.dtype.kind in "OUST":
        return _read_cells(array.astype(str if array.dtype.kind == "S" else object).astype(object), name, reading)
    raise InputError(f"{name} holds values of type {array.dtype}; give integers, floats, fractions or text")


def _read_cells(cells: Array, name: str, reading: str) -> ExactArray:
    """Entries of mixed types. The floats of one precision share one reading."""
    flat = cells.ravel()
    kinds = set(map(type, flat))
    if kinds == {float}:
        return _read_floats(cells.astype(float), name, reading)
    if kinds == {int}:
        return ExactArray(narrow(cells))
    parts: list[tuple[Array, Rationals]] = []
    readings, epsilon = set(), 0.0
    is_float = np.zeros(len(flat), dtype=bool)
    for dtype, types in ((np.float64, float), (np.float32, np.float32), (np.float16, np.float16)):
        if any(issubclass(kind, types) for kind in kinds):
            chosen = np.array([isinstance(cell, types) for cell in flat])
            floats = _read_floats(np.where(chosen, flat, 0).astype(dtype).reshape(cells.shape), name, reading)
            parts.append((chosen, floats.rationals().take(chosen)))
            readings.add(floats.reading)
            epsilon = max(epsilon, floats.epsilon)
            is_float |= chosen
    meanings: list[Fraction] = []
    known: dict[Any, int] = {}
    codes = []
    for position in np.flatnonzero(~is_float).tolist():
        cell = flat[position]
        try:
            if (key := (type(cell), cell)) not in known:
                known[key] = len(meanings)
                meanings.append(_read_cell(cell))
        except (InputError, TypeError) as error:
            problem = str(error) if isinstance(error, InputError) else f"{excerpt(cell)} is not a number"
            raise CellError(tuple(map(int, np.unravel_index(position, cells.shape))), problem, name) from None
        codes.append(known[key])
    result = Rationals(np.zeros(len(flat), dtype=object))
    for chosen, part in [*parts, (~is_float, Rationals.of(meanings).take(np.array(codes, dtype=int)))]:
        result = result.replace(chosen, part)
    values = narrow(result.numerators.reshape(cells.shape))
    return ExactArray(values, Fraction(1, result.denominator), " and ".join(sorted(readings)) or AS_WRITTEN, epsilon)


def _read_cell(cell: Any) -> Fraction:
    if isinstance(cell, str | Decimal):
        return parse(str(cell))
    if isinstance(cell, np.timedelta64):  # which NumPy counts among the integers
        raise InputError(f"{cell} is a duration; convert it to a number")
    if isinstance(cell, numbers.Integral | np.bool_):
        return Fraction(int(cell))
    if isinstance(cell, numbers.Rational):
        return Fraction(int(cell.numerator), int(cell.denominator))
    raise InputError(f"{excerpt(cell)} is not a number; fill it in or leave out the row")


def narrow(values: Array) -> Array:
    """Python integers as machine integers, if they all fit."""
    try:
        return values.astype(np.int64)
    except OverflowError:
        return values


def from_decimals(mantissas: Array, exponents: Array) -> ExactArray:
    """The numbers `mantissas * 10**exponents`, over their smallest denominator."""
    exponents = np.where(mantissas == 0, 0, exponents)
    places = -int(exponents.min(initial=0))
    shifts = exponents + places
    longest = int(shifts.max(initial=0))
    if mantissas.dtype != object and longest <= 18 and (np.abs(mantissas) < 10 ** (18 - shifts)).all():
        values = mantissas * 10**shifts
    else:
        reserve(mantissas.size * (100 + longest / 2), "these long numbers", "Round them to fewer digits.")
        values = integers(mantissas) * integers([10**k for k in range(longest + 1)])[shifts]
    common = math.gcd(10**places, int(np.gcd.reduce(values, axis=None, initial=0)))
    return ExactArray(narrow(values // common if values.any() else values), Fraction(common, 10**places))


def _blocks(array: Array) -> Iterator[Array]:
    """Pieces that stay in the cache; the first is short, since it refutes most wrong readings."""
    flat = array.reshape(-1)
    return (flat[start:stop] for start, stop in pairwise([0, *range(64, len(flat), _BLOCK), None]) if len(flat))


def _read_floats(array: Array, name: str, reading: str) -> ExactArray:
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
            if array.dtype == kind or all((block.astype(kind) == block).all() for block in _blocks(array)):
                return kind
    return np.float64


def _on_a_grid(array: Array, largest: float, denominators: Array = _DENOMINATORS) -> ExactArray | None:
    """Fractions over one denominator: to the last bit, or else to a few roundings, but never by chance."""
    kind = _narrowest(array)
    slack = ROUNDINGS * float(np.finfo(kind).eps) * largest
    coarse = denominators[denominators * slack < 1 / 64]  # on a finer grid, most floats are within the slack
    trials = [(array.dtype, denominators, 0.0, 0.01), (kind, denominators, 0.0, 0.002), (kind, coarse, slack, 0.002)]
    for dtype, candidates, allowed, level in trials:
        floats = array.astype(dtype, copy=False)
        grid = _as_fractions(floats, candidates, allowed)
        if grid and _beyond_chance(floats, grid.unit.denominator, allowed, level):
            return grid
    return None


def _beyond_chance(array: Array, denominator: int, slack: float, level: float) -> bool:
    """Whether arbitrary floats would fit this grid, or a coarser one, with a probability below `level`."""
    shares: dict[float, float] = {}  # at each point of the grid that is hit, the share of floats that would fit
    for block in _blocks(array):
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
    for block in _blocks(array):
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
    for block in _blocks(array):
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
