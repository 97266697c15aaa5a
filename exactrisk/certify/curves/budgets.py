"""Read a list of budgets, or choose one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data.dataset import Dataset
from exactrisk.data.numbers import BINARY, exact, read
from exactrisk.data.rationals import brief, excerpt
from exactrisk.errors import InputError
from exactrisk.threats import Ball, Penalty
from exactrisk.threats.metric import Metric, check_metric

Budget = Ball | Penalty

INTERVALS = 20  # at most, in a chosen range
SAMPLED_PAIRS = 200_000
MOST_CONFLICTS = 1_000_000


def strength(threat: Budget) -> Fraction:
    """A number that the optimal risk grows with, among threats of one family."""
    return threat.limit if isinstance(threat, Ball) else threat.tau


def position(threat: Budget) -> float:
    """eps or tau, as a float to plot."""
    if isinstance(threat, Penalty):
        return _float(threat.tau)
    return math.sqrt(_float(threat.eps_squared)) if threat.eps is None else _float(threat.eps)


def _float(number: Fraction) -> float:
    return float(number) if number < 1e308 else math.inf


def read_threats(
    budgets: Any, metric: str | None, eps_squared: Any = None, taus: Any = None, power: Any = None
) -> tuple[list[Budget] | None, str, tuple[str, ...]]:
    """The threats, if any were given; their metric; and notes on how the numbers were read."""
    lists = {"budgets": budgets, "eps_squared": eps_squared, "taus": taus}
    given = [name for name, values in lists.items() if values is not None]
    if len(given) > 1:
        raise InputError(f"give one list, not {' and '.join(given)}")
    if power is not None and taus is None:
        raise InputError("a power belongs to penalties: give taus in place of budgets, or leave it out")
    norm = check_metric("l2" if metric is None else metric)
    if not given:
        return None, norm, ()
    name, values = given[0], lists[given[0]]
    if isinstance(values, Mapping):
        raise InputError(f"{name} must be a list of numbers, not {excerpt(values)}")
    single = isinstance(values, str) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0
    entries = [values] if single else list(values)
    if not entries:
        raise InputError(f"{name} is empty; give at least one number")
    numbers, notes = _evened(entries)
    make: Any = {
        "budgets": lambda eps: eps if isinstance(eps, Budget) else Ball(eps, norm),
        "eps_squared": lambda square: Ball(metric=norm, eps_squared=square),
        "taus": lambda tau: Penalty(tau, 2 if power is None else power, norm),
    }[name]
    threats = [make(number) for number in numbers]
    families = {(threat.metric, getattr(threat, "power", None)) for threat in threats}
    if len(families) > 1 or metric not in (None, threats[0].metric):
        raise InputError("the threats of one curve must differ only in eps, or only in tau")
    return threats, threats[0].metric, notes


def _evened(entries: list[Any]) -> tuple[list[Any], tuple[str, ...]]:
    """Evenly spaced floats, without the rounding that `linspace` and `arange` leave in them.

    0.7999999999999999 among 0.6, 0.7 and 0.9 stands for 4/5, and a tie at 4/5 would tell the two apart.
    """
    if len(entries) < 3 or not all(isinstance(entry, float | np.floating) for entry in entries):
        return entries, ()
    own = [exact(entry, "a budget") for entry in entries]
    binary = [read([entry], "a budget").reading == BINARY for entry in entries]
    rough = (own[-1] - own[0]) / (len(own) - 1)
    precision = np.finfo(type(entries[0]))
    noise = 2 * len(own) * Fraction(float(precision.eps)) * max(map(abs, own))
    if not any(binary) or binary[0] or abs(rough) <= 100 * noise:
        return entries, ()
    rounded = Fraction(f"{float(rough):.{precision.precision * 2 // 3}g}")
    for step in [rounded, rough.limit_denominator(1000)] if binary[-1] else [rough]:
        grid = [own[0] + index * step for index in range(len(own))]
        if all(abs(a - b) <= noise * loose for a, b, loose in zip(grid, own, binary, strict=True)):
            return grid, (f"the evenly spaced budgets were read as exact steps of {brief(step)}",)
    return entries, ()


def choose_budgets(data: Dataset, metric: Metric) -> list[Budget]:
    """Round budgets from 0 to where the classes merge, or to where the conflicts become too many.

    The time goes on groups, so the more classes there are, the fewer conflicts a row may have.
    """
    count, classes = len(data), len(data.classes)
    if count**2 <= SAMPLED_PAIRS:
        first, second = np.divmod(np.arange(count**2), count)
    else:
        first, second = np.random.default_rng(0).integers(count, size=(2, SAMPLED_PAIRS))
    across = np.flatnonzero(data.labels[first] != data.labels[second])
    distances = np.sort(metric.measure(first[across], second[across]))
    if not distances.any():
        return [Ball(0, metric.name)]
    neighbours = math.inf if classes == 2 else max(30, 1200 / (classes - 1) ** 2)
    affordable = min(max(count * neighbours / 2, 3000 / classes), MOST_CONFLICTS)
    share = affordable / (count**2 / 2 * len(across) / len(first))
    rank = max(int(min(share, 0.95) * len(distances)), int(np.count_nonzero(distances == 0)))
    top = _root(Fraction(distances[rank]) * metric.unit, metric.exponent) / 2
    if share >= 1:
        top *= Fraction(3, 2)  # groups meet later than their pairs do
    step = _round_above(top / INTERVALS)
    if metric.name == "hamming":
        step = Fraction(math.ceil(step))
    return [Ball(index * step, metric.name) for index in range(max(1, round(top / step)) + 1)]


def _root(number: Fraction, exponent: int) -> Fraction:
    """Near the root, at any scale."""
    if exponent == 1:
        return number
    return Fraction(math.isqrt(number.numerator * number.denominator << 40), number.denominator << 20)


def _round_above(number: Fraction) -> Fraction:
    """The next of 1, 2, 2.5 or 5 times a power of ten."""
    decade = Fraction(10) ** math.floor(math.log10(number.numerator) - math.log10(number.denominator))
    return next(step for factor in (2, 4, 5, 10, 20, 40) if (step := factor * decade / 2) >= number)
