"""Exact numbers for people to read. A bound is always rounded outward, so that it is still a bound."""

import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from exactrisk.data import brief, decimal, significant, spell
from exactrisk.threats import Threat

ENCLOSED = Fraction(1, 10**7)  # irrational costs leave a smaller gap than this in a finished run
READABLE = 10**12  # longer denominators give way to decimals in text
GLANCE = 10**7  # and these in pictures

Rounding = Callable[[Fraction], int]


def is_settled(lower: Fraction, upper: Fraction) -> bool:
    """Whether two bounds differ by no more than the rounding of irrational costs."""
    return upper - lower <= ENCLOSED


def value(number: Fraction) -> str:
    """The fraction, and the decimal that equals it or is near it."""
    if number.denominator == 1:
        return spell(number)
    places = 9 + max(0, -math.floor((number.numerator.bit_length() - number.denominator.bit_length()) * 0.3) - 3)
    is_exact = (number * 10**places).denominator == 1
    return f"{brief(number)} {'=' if is_exact else '~'} {decimal(number, places)}"


def interval(lower: Fraction, upper: Fraction) -> str:
    """Both bounds, or their `value` if they meet."""
    if lower == upper:
        return value(lower)
    text = f"between {decimal(lower, 9, math.floor)} and {decimal(upper, 9, math.ceil)}"
    readable = max(lower.denominator, upper.denominator) < READABLE
    return f"{text} ({spell(lower)} and {spell(upper)})" if readable else text


def leading(number: Fraction, digits: int, rounding: Rounding = round) -> str:
    """The number's first digits, however small it is."""
    rounded = significant(number, digits, rounding)
    return f"{Decimal(rounded.numerator) / rounded.denominator:g}"


def short(number: Fraction, digits: int = 6, rounding: Rounding = round) -> str:
    """A fraction that can be taken in at a glance, or else its leading digits, after "≈" unless they are a bound."""
    if number.denominator < GLANCE:
        return spell(number)
    text = leading(number, digits, rounding)
    return f"≈{text}" if Fraction(text) != number and rounding is round else text


def budget_text(threat: Threat) -> str:
    """The budget, exactly: as a decimal where that is short."""
    number = threat.budget
    if number is None:
        power, exactly = threat.degree, brief(threat.strength)
        root = f"sqrt({exactly})" if power == 2 else f"({exactly})^(1/{power})"
        return f"{root} ~ {threat.position:.6g}"
    return decimal(number) if 10**9 % number.denominator == 0 and number < READABLE else brief(number)
