"""The optimal risk in a Wasserstein ball, as an exact piecewise linear function of radius^power.

Take two points of the curve, and solve the penalty whose multiplier is the slope between them. Either its
attack lies above their line, and is a new point of the curve, or its potentials prove that the line is the curve.
"""

from __future__ import annotations

import numpy as np

from exactrisk.api import optimize
from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.certify.curves.jumps import Jump
from exactrisk.ledger import Ledger, LongCall
from exactrisk.solvers.wasserstein import Outcome, slope
from exactrisk.threats import Threat


def find_corners(family: BudgetFamily, end: Threat | None, call: LongCall, found: list[Jump]) -> None:
    """List the solution at 0, and then each corner up to the ball `end`. The risk is the same just below each."""
    threat, plain = family.threat, Ledger(family.geometry)  # its costs are distance^power
    irrational = threat.refusal("the search for corners", "its costs are irrational here, so give a list of radii")
    if threat.power.denominator != 1:
        raise irrational

    def solved(other: Threat) -> Ledger:
        call.bounds = ledger = Ledger(family.geometry.under(other))
        optimize(ledger, found[-1].at.certificate.groups if found else None)
        if ledger.lower != ledger.upper:
            raise irrational
        return ledger

    def outcome(ledger: Ledger) -> Outcome:
        return Outcome.of(plain, ledger.attack.groups, ledger.attack.masses)

    def keep(ledger: Ledger) -> None:
        corner = family.solution(ledger.certificate())
        found.append(Jump(corner, corner))

    keep(start := solved(threat.with_budget(0)))
    # In no metric is a move within the data's bounding box longer than the sum of its sides.
    everything = threat.with_budget(np.diff(family.data.points.corners().fractions(), axis=0).sum())
    low, ahead = outcome(start), [outcome(solved(end or everything))]
    while ahead and ahead[-1].error > low.error:
        multiplier = slope(low, ahead[-1])
        penalty = solved(threat.priced(multiplier))
        if penalty.lower > low.error - multiplier * low.cost:
            new = outcome(penalty)
            ahead = [*(point for point in ahead if point.error > new.error), new]
            continue
        low = ahead.pop()
        ledger = family.ledger(threat.with_strength(low.cost))
        ledger.offer_attack(low.groups, low.masses)
        ledger.offer_potentials(penalty.defence.potentials, multiplier)
        if len(found) > 1 and found[-1].at.certificate.multiplier == multiplier:
            found.pop()  # the line goes straight on
        keep(ledger)
