"""The one reader of a data set, a family of threats and its budgets."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.data import Number, as_list, brief, exact, excerpt
from exactrisk.errors import InputError
from exactrisk.threats import Ball, Data, Labels, Penalty, Priors, Threat, Weights, problem
from exactrisk.threats.arguments import as_threat

Budgets: TypeAlias = Number | ArrayLike | Threat | Iterable[Number | Threat] | None


def read_family(
    X: Data,
    y: Labels,
    metric: str | Threat | None,
    threat: Threat | None,
    weights: Weights,
    priors: Priors,
    power: Number | None = None,
    **lists: Budgets,
) -> tuple[BudgetFamily, list[Threat], tuple[str, ...]]:
    """The family; the threats of the one list that is given, if any is; and notes on how its numbers were read.

    The family is that of `threat`, whose own budget does not matter; or else of the list; or else a ball in `metric`.
    """
    if isinstance(metric, Threat):
        metric, threat = None, threat or metric
    ball = Ball(0, "l2" if metric is None else metric)
    name, *others = [name for name, values in lists.items() if values is not None] or [""]
    if others:
        raise InputError(f"give one list, not {name} and {' and '.join(others)}")
    if power is not None and name != "taus":
        raise InputError("a power belongs to penalties: give taus in place of budgets, or leave it out")
    if threat is not None and name in ("eps_squared", "taus"):
        raise InputError(f"with a threat, give its budgets as budgets, not as {name}")

    def at(budget: Any) -> Threat:
        if name == "taus":
            return Penalty(budget, 2 if power is None else power, ball.metric)
        if name == "eps_squared":
            return Ball(metric=ball.metric, eps_squared=budget)
        return budget if isinstance(budget, Threat) else family.with_budget(budget)

    family = _with_budget(threat or ball)
    numbers, notes = _evened(_entries(lists[name], name)) if name else ([], ())
    threats = list(map(at, numbers))
    family = _with_budget(threat or next(iter(threats), ball))
    if metric is not None and (ball.norm, ball.categorical) != (family.norm, family.categorical):
        raise InputError(f"the {family.family} does not have the metric {metric}; leave out the metric")
    if any(other.other_terms != family.other_terms for other in threats):
        raise InputError(f"the threats of one curve must differ only in {family.budget_name}")
    return BudgetFamily(*problem(X, y, family, weights, priors)), threats, notes


def _with_budget(given: object) -> Threat:
    threat = as_threat(given)
    if threat.budget_name is None:
        raise threat.refusal("a curve", "it has no budget to vary, so use solve or sweep")
    return threat


def _entries(values: Any, name: str) -> list[Any]:
    if isinstance(values, Mapping):
        raise InputError(f"{name} must be a list of numbers, not {excerpt(values)}")
    if not (entries := as_list(values)):
        raise InputError(f"{name} is empty; give at least one number")
    return entries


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
