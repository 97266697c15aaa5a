"""An array of exact numbers, stored as compactly as they were given."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from exactrisk.data.rationals import Array, Rationals, integers
from exactrisk.errors import InputError
from exactrisk.runtime import reserve

AS_WRITTEN = "as written"
ROUNDINGS = 3  # a float that some arithmetic made is off by at most this many epsilons of what it was made from
_BLOCK = 1 << 16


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
        sizes = (np.abs(block).min(where=block != 0, initial=1) for block in blocks(self.values))
        return 53 - math.frexp(min(sizes, default=1.0))[1]

    @property
    def step(self) -> Fraction:
        """What 1 stands for in `whole`."""
        return self.unit / (1 << self._binary_shift)

    @property
    def rounding(self) -> Fraction:
        """How far an entry of a column that varies may be from what was meant. It is 0 on a grid."""
        if not self.epsilon:
            return Fraction(0)
        ends = self.corners().fractions()
        return ROUNDINGS * Fraction(self.epsilon) * abs(ends * (ends[0] != ends[1])).max()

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

    def with_entries(self, mask: Array, entries: ExactArray) -> ExactArray:
        """A copy with these entries, in order, in the cells of the mask. The reading stays."""
        own, new, step = self.values, entries.values, self.unit
        floats_hold_both = own.dtype.kind == "f" and (new.dtype.kind == "f" or largest(new) < 1 << 53)
        if not (floats_hold_both and self.unit == entries.unit):
            step = self.step / (entries.step / self.step).denominator
            own, new = self._in_steps_of(step), entries._in_steps_of(step)
        values = own.astype(np.result_type(own, new))
        values[mask] = new
        return replace(self, values=narrow(values) if values.dtype == object else values, unit=step)

    def _in_steps_of(self, step: Fraction) -> Array:
        factor = int(self.step / step)
        if np.can_cast(self.values.dtype, np.int64) and (largest(self.values) + 1) * factor < 1 << 63:
            return self.values if factor == 1 else self.values.astype(np.int64) * factor
        reserve(self.values.size * (100 + factor.bit_length() / 4), "these long numbers", "Round them to fewer digits.")
        return self.whole() * factor

    def corners(self) -> ExactArray:
        """Two rows: each column's lowest entry, and its highest."""
        return replace(self, values=np.stack([self.values.min(axis=0), self.values.max(axis=0)]))

    def scaled(self, factor: Fraction) -> ExactArray:
        return replace(self, unit=self.unit * factor)

    def rationals(self) -> Rationals:
        return (Rationals(self.whole().ravel()) * self.step).reduced()


def largest(values: Array) -> float:
    """The greatest absolute value, as a Python number."""
    return max(abs(end) for end in np.array([values.min(initial=0), values.max(initial=0)]).tolist())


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


def blocks(array: Array) -> Iterator[Array]:
    """Pieces that stay in the cache; the first is short, since it refutes most wrong readings."""
    flat = array.reshape(-1)
    return (flat[start:stop] for start, stop in pairwise([0, *range(64, len(flat), _BLOCK), None]) if len(flat))
