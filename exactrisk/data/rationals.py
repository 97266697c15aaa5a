"""Exact numbers: one from text and back, and vectors of them over a common denominator."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactrisk.errors import InputError, LimitError
from exactrisk.runtime import reserve

Array = NDArray[Any]

MAX_DIGITS = 100_000
MAX_EXPONENT = 1_000
_LARGEST_FLOAT = int(np.finfo(float).max)

_NUMBER = re.compile(r"([+-]?\d+)\s*/\s*(\d+)|[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE]([+-]?\d+))?", re.ASCII)


def excerpt(value: object) -> str:
    """A value as a message quotes it."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 60 else text[:57] + "..."


def listing(names: Sequence[object], limit: int = 16, separator: str = ", ") -> str:
    """Names as a message lists them: without the middle of a long list, and without control characters."""
    shown = names if len(names) <= limit else [*names[:4], "...", *names[-2:]]
    texts = (text if text.isprintable() and 0 < len(text) <= 60 else excerpt(text) for text in map(str, shown))
    return separator.join(texts)


def parse(text: str) -> Fraction:
    """The number that `7`, `-0.15`, `1e-12` or `8/255` spells."""
    if len(text) > 2 * MAX_DIGITS:
        raise LimitError(f"{excerpt(text)} is longer than the limit of {2 * MAX_DIGITS:,} characters")
    match = _NUMBER.fullmatch(text.strip())
    if not match:
        raise InputError(f"{excerpt(text)} is not a finite number; write it like 3, 0.15, 1e-12 or 8/255")
    numerator, denominator, exponent = match.groups()
    # Decimal converts integers of any length, where int() and str() stop at 4,300 digits.
    if denominator is not None:
        if not Decimal(denominator):
            raise InputError(f"{excerpt(text)} divides by zero")
        return Fraction(int(Decimal(numerator)), int(Decimal(denominator)))
    if exponent is not None and not -MAX_EXPONENT <= Decimal(exponent) <= MAX_EXPONENT:
        raise LimitError(f"the exponent of {excerpt(text)} is beyond the limit of {MAX_EXPONENT}; rescale it")
    return Fraction(Decimal(match.group()))


def spell(number: Fraction | int) -> str:
    """The fraction string, such as `7/150` or `0`."""
    top = str(Decimal(number.numerator))
    return top if number.denominator == 1 else f"{top}/{Decimal(number.denominator)}"


def brief(number: Fraction | int) -> str:
    """The fraction string where a person can read it, and otherwise its leading digits."""
    if max(abs(number.numerator), number.denominator) < 10**40:
        return spell(number)
    return f"about {Decimal(number.numerator) / Decimal(number.denominator):.12g}"


def decimal(number: Fraction, places: int = 9, rounding: Callable[[Fraction], int] = round, pad: bool = False) -> str:
    """`rounding` is `math.floor` for a lower bound and `math.ceil` for an upper one. `pad` keeps final zeros."""
    scaled = rounding(Fraction(number) * 10**places)
    digits = spell(abs(scaled)).zfill(places + 1)
    whole, rest = digits[: len(digits) - places], digits[len(digits) - places :]
    return f"{'-' if scaled < 0 else ''}{whole}.{rest if pad else rest.rstrip('0')}".rstrip(".")


def significant(number: Fraction, digits: int, rounding: Callable[[Fraction], int] = round) -> Fraction:
    """The number rounded to so many significant digits."""
    size = Decimal(number.numerator).adjusted() - Decimal(number.denominator).adjusted()
    if abs(number) < Fraction(10) ** size:
        size -= 1
    step = Fraction(10) ** (size + 1 - digits)
    return rounding(number / step) * step


def float_below(number: Fraction | int) -> float:
    """The largest float that is at most the number."""
    if not -_LARGEST_FLOAT <= number <= _LARGEST_FLOAT:
        return float(_LARGEST_FLOAT) if number > 0 else -math.inf
    nearest = float(number)
    return nearest if Fraction(nearest) <= number else math.nextafter(nearest, -math.inf)


def float_above(number: Fraction | int) -> float:
    """The smallest float that is at least the number."""
    return 0.0 - float_below(-number)


def integers(values: Any) -> Array:
    """Whole numbers as an array of Python integers, which never overflow."""
    return values.astype(object) if isinstance(values, np.ndarray) else np.array(values, dtype=object)


def freeze(array: Array) -> Array:
    """The same array, read-only, since a check rests on it."""
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Rationals:
    """A vector of fractions: Python integers over one positive denominator."""

    numerators: Array
    denominator: int = 1

    def __post_init__(self) -> None:
        # Machine integers would overflow in silence.
        machine_numbers = getattr(self.numerators, "dtype", np.dtype(object)).kind != "O"
        if machine_numbers or type(self.denominator) is not int or self.denominator <= 0:
            raise TypeError("fractions need Python integers, over a positive one")

    @classmethod
    def of(cls, numbers: Iterable[Fraction | int]) -> Rationals:
        listed = list(numbers)
        denominator = 1
        for part in {number.denominator for number in listed}:
            denominator = math.lcm(denominator, part)
            if denominator.bit_length() > MAX_DIGITS * math.log2(10):
                raise LimitError(f"the common denominator is longer than the limit of {MAX_DIGITS:,} digits")
        reserve(len(listed) * denominator.bit_length() / 2, "these fractions", "Use shorter numbers.")
        return cls(integers([x.numerator * (denominator // x.denominator) for x in listed]), denominator)

    @classmethod
    def whole(cls, values: Any) -> Rationals:
        """From machine integers or booleans."""
        return cls(integers(np.asarray(values, dtype=np.int64)))

    @classmethod
    def zeros(cls, count: int) -> Rationals:
        return cls(np.zeros(count, dtype=object))

    @classmethod
    def ones(cls, count: int) -> Rationals:
        return cls(np.ones(count, dtype=object))

    @classmethod
    def below(cls, values: Array, denominator: int = 1 << 40) -> Rationals:
        """Floats of modest size, rounded down to a grid."""
        return cls(integers(np.floor(values * denominator).astype(np.int64)), denominator)

    @classmethod
    def join(cls, parts: Sequence[Rationals]) -> Rationals:
        denominator = math.lcm(*(part.denominator for part in parts))
        return cls(np.concatenate([integers([]), *(part.over(denominator) for part in parts)]), denominator)

    def over(self, denominator: int) -> Array:
        """The numerators over a multiple of the denominator, in a new array."""
        factor = denominator // self.denominator
        return self.numerators.copy() if factor == 1 else self.numerators * factor

    def __len__(self) -> int:
        return len(self.numerators)

    def __getitem__(self, index: int) -> Fraction:
        return Fraction(self.numerators[index], self.denominator)

    def __iter__(self) -> Iterator[Fraction]:
        fractions = {top: Fraction(top, self.denominator) for top in set(self.numerators)}
        return (fractions[top] for top in self.numerators)

    def __repr__(self) -> str:
        shown = ", ".join(map(brief, self.take(slice(12))))
        return f"Rationals([{shown}{', ...' if len(self) > 12 else ''}])"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(list(self), dtype=dtype or object)

    def __add__(self, other: Rationals | int) -> Rationals:
        if isinstance(other, int):
            return Rationals(self.numerators + other * self.denominator, self.denominator)
        denominator = math.lcm(self.denominator, other.denominator)
        return Rationals(self.over(denominator) + other.over(denominator), denominator)

    def __sub__(self, other: Rationals | int) -> Rationals:
        return self + other * -1

    def __mul__(self, factor: Fraction | int) -> Rationals:
        return Rationals(self.numerators * factor.numerator, self.denominator * factor.denominator)

    def take(self, index: Any) -> Rationals:
        return Rationals(self.numerators[index], self.denominator)

    def replace(self, index: Any, values: Rationals) -> Rationals:
        """A copy with the entries at `index` replaced."""
        denominator = math.lcm(self.denominator, values.denominator)
        numerators = self.over(denominator)
        numerators[index] = values.over(denominator)
        return Rationals(numerators, denominator)

    def totals(self, bins: Array, count: int) -> Rationals:
        """The sum of the entries in each of `count` bins."""
        sums = np.zeros(count, dtype=object)
        np.add.at(sums, bins, self.numerators)
        return Rationals(sums, self.denominator)

    def sum(self) -> Fraction:
        return Fraction(sum(self.numerators), self.denominator)

    def dot(self, other: Rationals) -> Fraction:
        return Fraction(sum(self.numerators * other.numerators), self.denominator * other.denominator)

    def reduced(self) -> Rationals:
        """The same numbers over the smallest denominator."""
        common = math.gcd(self.denominator, *set(self.numerators))
        return self if common == 1 else Rationals(self.numerators // common, self.denominator // common)

    def frozen(self) -> Rationals:
        """A copy that nobody can write to."""
        numerators = np.fromiter(map(operator.index, self.numerators), object, len(self))
        return Rationals(freeze(numerators), self.denominator)

    def floats(self) -> Array:
        """The nearest floats."""
        return (self.numerators / self.denominator).astype(float)

    def strings(self) -> list[str]:
        spelled = {top: spell(Fraction(top, self.denominator)) for top in set(self.numerators)}
        return [spelled[top] for top in self.numerators]
