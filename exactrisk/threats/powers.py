"""Roots and powers: exact where they are rational, and otherwise between two fractions."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

_GRID = 1 << 56
_FINE = 1 << 1200  # its steps are far smaller than any float's
_EXACT_BITS = 1 << 17  # of the longest number that the search for a rational root may build
_PRECISION_LOCK = threading.Lock()


@contextmanager
def interval_arithmetic() -> Iterator[Callable[[Fraction], Any]]:
    """Gives what turns a fraction into an interval of 128 bits. Any formula in those encloses its true value.

    FLINT has one precision for all threads. It decides only how tight the intervals are.
    """
    import flint

    with _PRECISION_LOCK, flint.ctx.workprec(128):
        yield lambda number: flint.arb(flint.fmpq(*number.as_integer_ratio()))


def _round_down(interval: Any) -> Fraction:
    return Fraction(int((interval * _GRID).lower().floor().unique_fmpz()), _GRID)


def whole_root(number: int, order: int) -> int:
    """Rounded down. The usual orders do not wait for FLINT to load."""
    if order <= 2:
        return number if order == 1 else math.isqrt(number)
    from flint import fmpz

    return int(fmpz(number).root(order)) if order < number.bit_length() else min(number, 1)


def float_root(number: Fraction, order: int) -> float:
    """The nearest float, at any scale, but 1e308 at most."""
    return min(whole_root(int(number * _FINE**order), order), 10**308 * _FINE) / _FINE


def rational_power(base: Fraction, exponent: Fraction) -> Fraction | None:
    """base^exponent, if it is rational."""
    top, bottom = (whole_root(part, exponent.denominator) for part in base.as_integer_ratio())
    is_root = (top**exponent.denominator, bottom**exponent.denominator) == base.as_integer_ratio()
    return Fraction(top, bottom) ** exponent.numerator if is_root else None


def power(base: Fraction, exponent: Fraction, divisor: Fraction = Fraction(1)) -> tuple[Fraction, Fraction]:
    """Bounds on base^exponent / divisor. They are equal where it is rational."""
    if (exact := rational_power(base, exponent)) is not None:
        return exact / divisor, exact / divisor
    with interval_arithmetic() as real:
        value = real(base) ** real(exponent) / real(divisor)
        return _round_down(value), -_round_down(-value)


def holder_floor(work: Fraction, squares: Iterable[Fraction], p: Fraction, tau: Fraction, grid: int = 1) -> Fraction:
    """A lower bound on sum d_i^p / tau, given sum u_i d_i >= work > 0 and the squares of the u_i.

    It is Hölder's bound itself where that is a fraction with a short denominator, apart from tau and the data's `grid`.
    Many long ones would have no common denominator of bearable size.
    """
    listed = list(squares)
    largest = max(listed)
    base, ratios = work * work / largest, [square / largest for square in listed]
    exact = _rational_holder(base, ratios, p)
    if exact is not None and (exact * grid ** math.ceil(p)).denominator < 1 << 32:
        return exact / tau
    with interval_arithmetic() as real:
        bound = real(base) ** real(p / 2) / real(tau)
        if p > 1:  # no term exceeds 1, however wide the exponent of a power near 1 makes its interval
            terms = (min(1, (real(ratio) ** real(p / (p - 1) / 2)).upper()) for ratio in ratios)
            bound /= sum(terms) ** real(p - 1)
        return _round_down(bound)


def _rational_holder(base: Fraction, ratios: list[Fraction], p: Fraction) -> Fraction | None:
    """base^(p/2) / (sum of ratio^(p/(p-1)/2))^(p-1), if it is rational. Then so is each term of the sum."""
    bits = max(part.bit_length() for number in (base, *ratios) for part in number.as_integer_ratio())
    if p.numerator**2 * bits > _EXACT_BITS:
        return None
    terms = [rational_power(ratio, p / (p - 1) / 2) for ratio in ratios if p > 1]  # at 1 the sum drops out
    if None in terms:
        return None
    whole_powers = base**p.numerator / sum(filter(None, terms)) ** (2 * (p.numerator - p.denominator))
    return rational_power(whole_powers, Fraction(1, 2 * p.denominator))
