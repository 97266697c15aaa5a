"""Floats that fit no grid: how far the pairs within rounding of the budget move the risk."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from exactrisk.data import brief, decimal
from exactrisk.data.exact_array import ROUNDINGS
from exactrisk.ledger import Ledger
from exactrisk.runtime import current, for_at_most
from exactrisk.threats import Geometry
from exactrisk.threats.abilities import Charted, free_moves

SMALL = 10**9  # rows squared times features, up to which the pairs just past the budget are always looked at
SECONDS = 5.0  # or else as long as the answer itself took


Solver = Callable[[Geometry], Ledger]


def rounding_notes(ledger: Ledger, solved: Solver) -> list[str]:
    """A note on a solved ledger, if its budget is within rounding of some pairs. `solved` solves another budget."""
    notes: list[str] = []
    if ledger.lower == ledger.upper and len(ledger.data.classes) > 1 and (width := _width(ledger.geometry)):
        with for_at_most(max(SECONDS, current().elapsed)):
            _examine(ledger, width, solved, notes)
    return notes[-1:]


def look_ahead(ledger: Ledger) -> None:
    """On small data, let the solver's pass over the distances also find the pairs that the note will ask about."""
    if _is_small(ledger) and (width := _width(ledger.geometry)):
        ledger.wider = _widened(ledger.geometry, width)


def _is_small(ledger: Ledger) -> bool:
    return len(ledger.rows) ** 2 * ledger.data.dimension <= SMALL


def _widened(geometry: Geometry, width: Fraction) -> Geometry | None:
    threat, budget = geometry.threat, Fraction(geometry.threat.position) + width
    return geometry.under(threat.with_budget(budget)) if budget < (threat.budget_bound or math.inf) else None


def _width(geometry: Geometry) -> Fraction:
    """The change of the budget that makes up for rounding in every feature."""
    threat, points = geometry.threat, geometry.data.points
    if not (rounding := points.rounding) or not threat.hard or threat.budget_name is None:
        return Fraction(0)
    if threat.norm is not None:
        return rounding * math.ceil(threat.norm.floats(np.ones(geometry.data.dimension)))
    if isinstance(geometry, Charted):  # its chart has directions, which rounding turns by a share
        share = ROUNDINGS * points.epsilon
        return Fraction(2 * share * (geometry.chart_reach + share))
    moves = np.abs(np.array(free_moves(geometry) or (), dtype=object)).ravel()
    return 2 * rounding * threat.strength / min((move for move in moves if 0 < move < math.inf), default=1)


def _examine(ledger: Ledger, width: Fraction, solved: Solver, notes: list[str]) -> None:
    """Each note knows more than the one before, so the last is the best whenever the time runs out."""
    geometry, conflicts = ledger.geometry, ledger.conflicts()
    threat, budget = geometry.threat, Fraction(geometry.threat.position)
    lower, lowest = (geometry.under(threat.with_budget(max(budget - steps * width, 0))) for steps in (1, 2))
    sure = ledger.store.of(lower, ledger.rows)
    inside = len(conflicts) - len(sure)
    # Rounding scatters ties to both sides, so in large data they show as a surplus just inside the budget.
    scattered = inside > 10 + 3 * (len(sure) - len(lowest.narrow(sure)))
    if inside:
        groups, masses, least = ledger.attack.groups, ledger.attack.masses, Ledger(lower)
        meet = lower.ceilings(groups, least.finder).finite
        if least.offer_plan(groups.take(meet), masses.take(meet)) < ledger.attack.lower:
            notes.append(_note(inside, f"without them it is at least {_spelt(least.lower, math.floor)}"))
    if not (_is_small(ledger) or scattered) or not (higher := _widened(geometry, width)):
        return
    possible = ledger.store.of(higher, ledger.rows)
    if len(possible) == len(sure):
        return
    low = _spelt((solved(lower) if inside else ledger).lower, math.floor)
    high = _spelt((solved(higher) if len(possible) > len(conflicts) else ledger).upper, math.ceil)
    effect = "they do not change it" if low == high else f"it is {low} if none of them meets, and {high} if all do"
    notes.append(_note(len(possible) - len(sure), effect))


def _spelt(risk: Fraction, rounding: Callable[[Fraction], int]) -> str:
    return brief(risk) if risk.denominator < 10**9 else decimal(risk, 9, rounding)


def _note(pairs: int, effect: str) -> str:
    return (
        f"the floats fit no grid, and {pairs:,} pair{' lies' if pairs == 1 else 's lie'} within rounding of the "
        f"budget. The risk is exact for these floats; {effect}. If they were computed from exact numbers, give those."
    )
