"""The inverse question: up to which budget is a given robust accuracy still possible?"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactrisk.certify.curves.budgets import read_family
from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.certify.curves.jumps import Jump, JumpFinder
from exactrisk.certify.curves.ranges import choose_budgets
from exactrisk.certify.population import proportion
from exactrisk.data.dataset import Dataset
from exactrisk.errors import NotOptimalError
from exactrisk.proof.jumps import check_jump
from exactrisk.results.calls import LongCall, Progress
from exactrisk.results.solution import Solution
from exactrisk.threats import Threat
from exactrisk.threats.problem import problem

FEW = 10
AHEAD = 3  # budgets of the climb that share a pass over the distances


@dataclass(frozen=True, eq=False, repr=False)
class Threshold:
    """The accuracy is possible at every budget below `ball`, and at none from `ball` on.

    Balls are closed, so the threshold itself is never included. `status` is "exact"; "always" or
    "never" if the budget makes no difference; or "bounded" if the run was cut short.
    """

    accuracy: Fraction
    status: str
    possible: Solution | None  # at the largest budget where the accuracy was proved possible
    impossible: Solution | None  # at the smallest where it was proved impossible
    data: Dataset
    family: Threat  # the threat, at any budget
    notes: tuple[str, ...] = ()

    @property
    def ball(self) -> Threat | None:
        """The exact threshold, or None if the accuracy is always possible."""
        if self.status == "bounded":
            raise NotOptimalError("the threshold is only bounded; use .possible and .impossible")
        return self.impossible.threat if self.impossible else None

    @property
    def eps(self) -> float:
        """The threshold as a float."""
        return math.inf if self.ball is None else self.ball.position

    def __repr__(self) -> str:
        from exactrisk.certify.curves.display import verdict

        return verdict(self)


def threshold(
    X: Any,
    y: Any = None,
    accuracy: Any = None,
    metric: str | None = None,
    *,
    threat: Threat | None = None,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Threshold:
    """The exact budget from which no classifier has this robust accuracy, with a proof on each side.

    The threat is a ball in `metric` ("l2" unless given), or any other hard `threat`, whose own budget does not matter.
    """
    call = LongCall(time_limit, progress)
    if accuracy is None and isinstance(X, Dataset):
        y, accuracy = None, y
    target = proportion(accuracy, "the accuracy")
    family = BudgetFamily(*problem(X, y, read_family(metric, threat), weights, priors))
    finder = JumpFinder(family, call, "an exact threshold")
    sides: dict[bool, Solution] = {}  # by whether the accuracy is possible

    def place(solution: Solution) -> None:
        sides[solution.upper <= 1 - target] = solution

    def job() -> None:
        # Climb from below in small steps, since the budgets far past the threshold are the slow ones.
        steps = [one.strength for one in choose_budgets(family)]
        while False not in sides:
            if True in sides and sides[True].threat.strength >= finder.full:
                return
            steps = steps or [finder.beyond(sides[True].threat.strength)]
            if not family.covers(finder.threat(steps[0])):
                family.widen(finder.threat(steps[: 1 + AHEAD][-1]))
            place(finder.solve(steps.pop(0)))
        while True in sides:
            outcome = finder.split(sides[True], sides[False], FEW)
            if isinstance(outcome, Jump):
                check_jump(family.geometry, *outcome)
                sides.update({True: outcome.below, False: outcome.at})
                return
            place(outcome)

    note = call.attempt(job) if 1 - target < family.ceiling else None
    possible, impossible = sides.get(True), sides.get(False)
    status = "bounded" if note else "always" if not impossible else "exact" if possible else "never"
    notes = (note,) if note else ()
    return call.deliver(Threshold(target, status, possible, impossible, family.data, family.threat, notes))
