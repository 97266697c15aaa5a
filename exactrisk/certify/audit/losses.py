"""A model's risk, from what it costs the attacker to make it fail at each row."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.runtime import tick
from exactrisk.threats import Threat


class Loss(NamedTuple):
    risk: Fraction
    failed: Array  # the rows that add to it, ascending


def loss(threat: Threat, weights: Rationals, costs: Array, upper: bool = False) -> Loss:
    """`costs` holds exact numbers, and infinity where the model holds. `upper` rounds an allowance up."""
    rows = np.flatnonzero(costs < (1 if threat.allowance is None else math.inf))
    if threat.allowance is None:
        return Loss(_total(zip(weights.numerators[rows], 1 - costs[rows], strict=True)) / weights.denominator, rows)
    # The attacker shares one allowance among the rows, and so buys the cheapest failures first.
    rows, allowance = rows[np.argsort(costs[rows], kind="stable")], threat.allowance[upper] * weights.denominator
    bought, spent = 0, Fraction(0)
    for row in rows:
        tick()
        if spent + weights.numerators[row] * costs[row] > allowance:
            break
        bought, spent = bought + 1, spent + weights.numerators[row] * costs[row]
    part = (allowance - spent) / costs[rows[bought]] if bought < len(rows) else 0
    risk = Fraction(sum(weights.numerators[rows[:bought]]) + part) / weights.denominator
    return Loss(risk, np.sort(rows[: bought + bool(part)]))


def _total(terms: Iterable[tuple[int, Fraction]]) -> Fraction:
    """Terms with one denominator are added first, since a sum over many denominators grows long."""
    totals: dict[int, int] = defaultdict(int)
    for weight, value in terms:
        totals[value.denominator] += weight * value.numerator
    parts = [Fraction(top, bottom) for bottom, top in totals.items()]
    while len(parts) > 1:
        tick()
        parts = [sum(parts[k : k + 2], Fraction(0)) for k in range(0, len(parts), 2)]
    return sum(parts, Fraction(0))
