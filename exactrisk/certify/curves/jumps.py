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
from exactrisk.errors import InputError
from exactrisk.proof.check import Violation
from exactrisk.results.calls import LongCall
from exactrisk.results.solution import Solution
from exactrisk.results.starts import resume
from exactrisk.threats import Threat
from exactrisk.threats.groups import Groups
from exactrisk.witnesses.finder import Finder


class Jump(NamedTuple):
    """Solutions at a strength, and so little below it that no group starts to meet in between."""

    below: Solution
    at: Solution


class JumpFinder:
    def __init__(self, family: BudgetFamily, call: LongCall, feature: str) -> None:
        self.family, self.geometry, self.call = family, family.geometry, call
        try:
            self.full = self.geometry.full_strength()
        except InputError:  # its message names a budget, and the user has given none
            raise InputError(f"{feature} cannot serve the {family.threat.family}; use a curve") from None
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
            geometry = self.geometry.under(self.threat(strength))
            groups = groups.take(~geometry.ceilings(groups, Finder(geometry)).finite)
            if not len(groups):
                return strength

    def _least(self, groups: Groups, index: int) -> Fraction:
        return self.geometry.least_strength(groups[index], Finder(self.geometry))

    def _widths(self, groups: Groups) -> np.ndarray:
        owners, first, second = groups.pairs()
        widths = np.zeros(len(groups))
        np.maximum.at(widths, owners, self.geometry.pair_budgets(first, second))
        return widths
