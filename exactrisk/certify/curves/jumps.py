"""Where the risk under a hard threat jumps, found by going from certificate to certificate.

The risk changes only where some group starts to meet. An attack holds from its widest group's strength
on, and potentials hold until a group that they violate can meet. Where the two coincide, it jumps.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from exactrisk.api import optimize
from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.errors import InputError, LimitError
from exactrisk.ledger import LongCall
from exactrisk.ledger.starts import resume
from exactrisk.proof.check import Violation
from exactrisk.results.solution import Solution
from exactrisk.threats import Groups, Pairs, Threat
from exactrisk.threats.abilities import Stepped
from exactrisk.witnesses.finder import Finder

MOST_CONFLICTS = 250_000  # for two classes; K classes may have this many over (K - 1)^2
FEW = 100


class Jump(NamedTuple):
    """Solutions at a strength, and so little below it that no group starts to meet in between."""

    below: Solution
    at: Solution


class JumpFinder:
    def __init__(self, family: BudgetFamily, call: LongCall, feature: str) -> None:
        if not (family.geometry.hard and isinstance(family.geometry, Stepped)):
            raise InputError(f"{feature} cannot serve the {family.threat.family}; use a curve")
        self.family = family
        self.geometry = family.geometry
        self.call = call
        self.full = family.geometry.full_strength()
        self._reach = cache(self._least_for_attack)
        self._hints: Groups | None = None

    def threat(self, strength: Fraction) -> Threat:
        step = self.family.threat.budget_step
        return self.family.threat.with_strength(strength // step * step if step else strength)

    def solve(self, strength: Fraction) -> Solution:
        ledger = self.family.ledger(self.threat(strength))
        self.call.bounds, self.call.subject = ledger, ledger.geometry.threat.describe()
        self._hints = optimize(ledger, self._hints)
        return self.family.solution(ledger.certificate())

    def beyond(self, strength: Fraction) -> Fraction:
        """A somewhat larger strength."""
        return min(strength + (self.family.threat.budget_step or strength / 4 or self.full / 1000), self.full)

    def split(self, low: Solution, high: Solution, few: int) -> Jump | Solution:
        """The only jump between two solutions of different risk; or else a new solution between them.

        That lies where a group first violates the lower one's potentials, if `few` do, or else halfway.
        """
        strength = self._reach(high)
        try:
            below = self._moved(low, self.geometry.just_below(strength))
        except Violation as violation:
            groups = violation.groups
            if len(groups) > few:
                return self.solve((low.threat.strength + strength) / 2)
            return self.solve(self._least(groups, int(np.argmin(self._widths(groups)))))
        return Jump(below, self._moved(high, strength) if strength < high.threat.strength else high)

    def _moved(self, solution: Solution, strength: Fraction) -> Solution:
        """The same attack and potentials, checked at another strength."""
        ledger = self.family.ledger(self.threat(strength))
        resume(ledger, solution.certificate)
        return self.family.solution(ledger.certificate())

    def _least_for_attack(self, solution: Solution) -> Fraction:
        """The smallest strength at which the solution's attack holds."""
        groups = solution.certificate.groups
        groups = groups.take(groups.sizes > 1)
        while True:
            strength = self._least(groups, int(np.argmax(self._widths(groups))))
            geometry = self.family.geometry.under(self.threat(strength))
            groups = groups.take(~geometry.ceilings(groups, Finder(geometry)).finite)
            if not len(groups):
                return strength

    def _least(self, groups: Groups, index: int) -> Fraction:
        return self.geometry.least_strength(groups[index], Finder(self.family.geometry))

    def _widths(self, groups: Groups) -> np.ndarray:
        owners, first, second = groups.pairs()
        widths = np.zeros(len(groups))
        np.maximum.at(widths, owners, self.geometry.pair_budgets(first, second))
        return widths


def find_steps(family: BudgetFamily, end: Threat | None, call: LongCall, found: list[Jump]) -> None:
    """List the solution at 0, and then each jump up to the threat `end`."""
    finder, classes = JumpFinder(family, call, "the search for breakpoints"), len(family.data.classes)
    top = min(finder.full, end.strength) if end else finder.full
    most = MOST_CONFLICTS // max(classes - 1, 1) ** 2

    def refuse_large(batches: list[Pairs]) -> None:
        if sum(len(batch.first) for batch in batches) > most:
            raise LimitError(
                f"size limit: listing every breakpoint of {classes} classes is for at most {most:,} pairs of rows that "
                "can meet, and here there are more. Set a lower largest budget with `up_to=`, use fewer rows, or give "
                "a list of budgets."
            )

    family.widen(finder.threat(top), refuse_large)
    low = finder.solve(Fraction(0))
    found.append(Jump(low, low))
    ahead = [finder.solve(top)]
    while ahead:
        if ahead[-1].lower == low.lower:
            low = ahead.pop()
        elif isinstance(outcome := finder.split(low, ahead[-1], FEW), Jump):
            found.append(outcome)
            low = ahead.pop()
        else:
            ahead.append(outcome)
