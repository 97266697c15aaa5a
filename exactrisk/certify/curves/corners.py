"""The optimal risk in a Wasserstein ball, as an exact piecewise linear function of radius^power.

Take two points of the curve, and solve the penalty whose multiplier is the slope between them. Either its
attack lies above their line, and is a new point of the curve, or its potentials prove that the line is the curve.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.api import optimize
from exactrisk.certify.curves.budgets import budget_text
from exactrisk.certify.curves.curve import Curve
from exactrisk.errors import InputError, LimitError
from exactrisk.proof.jumps import check_corners
from exactrisk.results.calls import LongCall
from exactrisk.results.ledger import Ledger
from exactrisk.results.solution import Solution
from exactrisk.solvers.wasserstein import Outcome, slope
from exactrisk.threats import Threat
from exactrisk.threats.base import Geometry


@dataclass(frozen=True, eq=False, repr=False)
class Corners(Curve):
    """The solutions at radius 0 and at each corner. Between two of them the risk is linear in radius^power."""

    end: Threat | None = None  # the curve is known up to this ball, or for every radius

    def risk_at(self, radius: Any) -> Fraction:
        """The optimal risk at any radius."""
        cost = self[0].threat.with_budget(radius).strength
        if self.end is not None and cost > self.end.strength:
            raise InputError(f"this curve ends at the {self.end.describe()}")
        following = bisect_left(self, cost, key=lambda solution: solution.threat.strength)
        if following == len(self):
            return self[-1].risk
        corner = self[following]
        return corner.risk - corner.certificate.multiplier * (corner.threat.strength - cost)

    def between(self) -> tuple[str, dict[str, Any]]:
        end = "for every radius" if self.end is None else f"up to radius = {budget_text(self.end)}"
        words = f"the risk is linear in radius^power from each line to the next; the corners are complete {end}"
        return words, {"end": self.end and self.end.to_json()}

    def path(self) -> tuple[list[float], list[float]]:
        last = self.budgets[-1] if self.end else 1.1 * self.budgets[-1] or 1
        radii = sorted({*self.budgets, *np.linspace(0, last, 200).tolist()})
        return radii, [float(self.risk_at(radius)) if radius < last else float(self[-1].risk) for radius in radii]


def corners(geometry: Geometry, end: Threat | None, call: LongCall) -> Corners:
    """Every corner up to the ball `end`, or as many as the call has time for. `geometry` has any radius."""
    family, data = geometry.threat, geometry.data
    found: list[Solution] = []
    irrational = family.refusal("the search for corners", "its costs are irrational here, so give a list of radii")
    if family.with_strength(Fraction(2)).allowance != (2, 2):  # a power that is not whole
        raise irrational

    plain = Ledger(geometry)  # its costs are distance^power

    def solved(threat: Threat) -> Ledger:
        call.bounds = ledger = Ledger(geometry.under(threat))
        optimize(ledger, found[-1].certificate.groups if found else None)
        if ledger.lower != ledger.upper:
            raise irrational
        return ledger

    def outcome(ledger: Ledger) -> Outcome:
        return Outcome.of(plain, ledger.attack.groups, ledger.attack.masses)

    def job() -> None:
        start = solved(family.with_budget(0))
        found.append(Solution(start.certificate(), data, start.geometry))
        # In no metric is a move within the data's bounding box longer than the sum of its sides.
        everything = family.with_budget(np.diff(data.points.corners().fractions(), axis=0).sum())
        low, ahead = outcome(start), [outcome(solved(end or everything))]
        while ahead and ahead[-1].error > low.error:
            multiplier = slope(low, ahead[-1])
            penalty = solved(family.priced(multiplier))
            if penalty.lower > low.error - multiplier * low.cost:
                new = outcome(penalty)
                ahead = [*(point for point in ahead if point.error > new.error), new]
                continue
            low = ahead.pop()
            corner = Ledger(geometry.under(family.with_strength(low.cost)))
            corner.offer_attack(low.groups, low.masses)
            corner.offer_potentials(penalty.defence.potentials, multiplier)
            if len(found) > 1 and found[-1].certificate.multiplier == multiplier:
                found.pop()  # the line goes straight on
            found.append(Solution(corner.certificate(), data, corner.geometry))

    note = call.attempt(job)
    solutions = tuple(found)
    if not solutions and call.interrupted:
        raise KeyboardInterrupt
    if not solutions:
        raise LimitError(f"no corner was found: {note}")
    check_corners(geometry, solutions)
    last = None if solutions[-1].lower == 1 - max(data.class_weights) else solutions[-1].threat
    notes = (f"{note}; later corners are missing",) if note and last else ()
    return call.deliver(Corners(solutions, notes, end=last))
