"""Read a list of budgets, and the family of threats that they belong to."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data.numbers import exact
from exactrisk.data.rationals import brief, decimal, excerpt
from exactrisk.errors import InputError
from exactrisk.threats import Ball, Penalty, Threat


class Budgets(NamedTuple):
    threats: list[Threat] | None  # if any were given
    family: Threat  # any member
    notes: tuple[str, ...] = ()  # on how the numbers were read


def read_family(metric: Any, threat: Any) -> Threat:
    """The given threat, whose budget does not matter, or else a ball in the metric."""
    if threat is None and isinstance(metric, Threat):
        metric, threat = None, metric
    if threat is None:
        return Ball(0, "l2" if metric is None else metric)
    if not isinstance(threat, Threat):
        raise InputError(f"the threat must be one such as Ball(0.1) or Penalty(2), not {excerpt(threat)}")
    if metric is not None and (Ball(0, metric).norm, Ball(0, metric).categorical) != (threat.norm, threat.categorical):
        raise InputError(f"the {threat.family} does not have the metric {metric}; leave out the metric")
    if threat.budget_name is None:
        raise threat.refusal("a curve", "it has no budget to vary, so use solve or sweep")
    return threat


def read_threats(
    budgets: Any, metric: Any, eps_squared: Any = None, taus: Any = None, power: Any = None, threat: Any = None
) -> Budgets:
    lists = {"budgets": budgets, "eps_squared": eps_squared, "taus": taus}
    given = [name for name, values in lists.items() if values is not None]
    if len(given) > 1:
        raise InputError(f"give one list, not {' and '.join(given)}")
    if power is not None and taus is None:
        raise InputError("a power belongs to penalties: give taus in place of budgets, or leave it out")
    family = read_family(metric, threat)
    if not given:
        return Budgets(None, family)
    name, values = given[0], lists[given[0]]
    stated = threat is not None or isinstance(metric, Threat)
    if stated and name != "budgets":
        raise InputError(f"with a threat, give its budgets as budgets, not as {name}")
    if isinstance(values, Mapping):
        raise InputError(f"{name} must be a list of numbers, not {excerpt(values)}")
    single = isinstance(values, str) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0
    entries = [values] if single else list(values)
    if not entries:
        raise InputError(f"{name} is empty; give at least one number")
    numbers, notes = _evened(entries)
    norm = "l2" if metric is None else metric
    make: Any = {
        "budgets": lambda budget: budget if isinstance(budget, Threat) else family.with_budget(budget),
        "eps_squared": lambda square: Ball(metric=norm, eps_squared=square),
        "taus": lambda tau: Penalty(tau, 2 if power is None else power, norm),
    }[name]
    threats = [make(number) for number in numbers]
    if not stated:
        family = read_family(metric, threats[0])
    if any(other.other_terms != family.other_terms for other in threats):
        raise InputError(f"the threats of one curve must differ only in {family.budget_name}")
    return Budgets(threats, family, notes)


def budget_text(threat: Threat) -> str:
    """The budget, exactly: as a decimal where that is short."""
    number = threat.budget
    if number is None:
        power, exactly = degree(threat), brief(threat.strength)
        root = f"sqrt({exactly})" if power == 2 else f"({exactly})^(1/{power})"
        return f"{root} ~ {threat.position:.6g}"
    return decimal(number) if 10**9 % number.denominator == 0 and number < 10**12 else brief(number)


def degree(threat: Threat) -> int:
    """The power of the budget that its `strength` is."""
    return max(threat.with_budget(Fraction(1, 2)).strength.denominator.bit_length() - 1, 1)


def _evened(entries: list[Any]) -> tuple[list[Any], tuple[str, ...]]:
    """Evenly spaced floats, without the rounding that `linspace` and `arange` leave in them.

    0.7999999999999999 among 0.6, 0.7 and 0.9 stands for 4/5, and a tie at 4/5 would tell the two apart.
    """
    if len(entries) < 3 or not all(isinstance(entry, float | np.floating) for entry in entries):
        return entries, ()
    own = [exact(entry, "a budget") for entry in entries]
    binary = [x == float(entry) and x != Fraction(str(entry)) for x, entry in zip(own, entries, strict=True)]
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
