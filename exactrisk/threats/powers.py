"""Fractions on either side of an irrational cost."""

import math
from collections.abc import Iterable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction

# Each operation errs by at most one unit in the 40th digit, and no formula here cancels digits.
_CONTEXT = Context(prec=40, Emax=MAX_EMAX, Emin=MIN_EMIN)
_WIDEN = Decimal("1e-25")
_GRID = 1 << 56
_EXACT_BITS = 1 << 17  # of the longest number that the search for a rational root may build


def _decimal(number: Fraction) -> Decimal:
    return Decimal(number.numerator) / number.denominator


def _raise(base: Fraction | Decimal, exponent: Fraction) -> Decimal:
    value = base if isinstance(base, Decimal) else _decimal(base)
    if exponent.denominator in (2, 4):  # roots and whole powers are ten times faster than logarithms
        return _raise(value.sqrt(), 2 * exponent)
    return value ** _decimal(exponent)


def _enclose(value: Decimal) -> tuple[Fraction, Fraction]:
    low, high = math.floor(value * (1 - _WIDEN) * _GRID), math.ceil(value * (1 + _WIDEN) * _GRID)
    return Fraction(low, _GRID), Fraction(high, _GRID)


def whole_root(number: int, order: int) -> int:
    """Rounded down, by Newton's method from above."""
    if order >= number.bit_length():
        return min(number, 1)
    root = math.isqrt(number) if order == 2 else 1 << -(-number.bit_length() // order)
    while root**order > number:
        root = ((order - 1) * root + number // root ** (order - 1)) // order
    return root


def _rational_power(base: Fraction, exponent: Fraction) -> Fraction | None:
    """base^exponent, if it is rational."""
    top, bottom = (whole_root(part, exponent.denominator) for part in base.as_integer_ratio())
    is_root = (top**exponent.denominator, bottom**exponent.denominator) == base.as_integer_ratio()
    return Fraction(top, bottom) ** exponent.numerator if is_root else None


def power(base: Fraction, exponent: Fraction, divisor: Fraction = Fraction(1)) -> tuple[Fraction, Fraction]:
    """Bounds on base^exponent / divisor. They are equal where it is rational."""
    value = base**exponent.numerator if exponent.denominator == 1 else _rational_power(base, exponent)
    if value is not None:
        return value / divisor, value / divisor
    with localcontext(_CONTEXT):
        return _enclose(_raise(base, exponent) / _decimal(divisor))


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
    with localcontext(_CONTEXT):
        bound = _raise(base, p / 2) / _decimal(tau)
        if p > 1:
            bound /= _raise(sum((_raise(ratio, p / (p - 1) / 2) for ratio in ratios), Decimal(0)), p - 1)
        return _enclose(bound)[0]


def _rational_holder(base: Fraction, ratios: list[Fraction], p: Fraction) -> Fraction | None:
    """base^(p/2) / (sum of ratio^(p/(p-1)/2))^(p-1), if it is rational. Then so is each term of the sum."""
    total = Fraction(1)
    bits = max(part.bit_length() for number in (base, *ratios) for part in number.as_integer_ratio())
    if p.numerator**2 * bits > _EXACT_BITS:
        return None
    if p > 1:
        terms = [_rational_power(ratio, p / (p - 1) / 2) for ratio in ratios]
        if None in terms:
            return None
        total = sum(filter(None, terms), Fraction(0))
    whole_powers = base**p.numerator / total ** (2 * (p.numerator - p.denominator))
    return _rational_power(whole_powers, Fraction(1, 2 * p.denominator))
