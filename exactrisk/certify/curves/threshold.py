"""The inverse question: up to which budget is a given robust accuracy still possible?"""

from __future__ import annotations

import math
from dataclasses import field
from fractions import Fraction

from exactrisk.certify.curves.budgets import read_family
from exactrisk.certify.curves.curve import Curve
from exactrisk.certify.curves.jumps import Jump, JumpFinder
from exactrisk.certify.curves.ranges import choose_budgets
from exactrisk.certify.population import proportion
from exactrisk.data import Dataset, Number, decimal
from exactrisk.errors import NotOptimalError
from exactrisk.ledger import LongCall, Progress
from exactrisk.proof.jumps import check_jump
from exactrisk.results.solution import Solution
from exactrisk.text import Fact, Record, Result, budget_text, value
from exactrisk.text.statements import family_terms
from exactrisk.threats import Data, Labels, Priors, Threat, Weights, takes_dataset

FEW = 10
AHEAD = 3  # budgets of the climb that share a pass over the distances


class Threshold(Result):
    """The accuracy is possible at every budget below `ball`, and at none from `ball` on.

    Balls are closed, so the threshold itself is never included. `status` is "exact"; "always" or
    "never" if the budget makes no difference; or "bounded" if the run was cut short.
    """

    accuracy: Fraction
    status: str
    possible: Solution | None  # at the largest budget where the accuracy was proved possible
    impossible: Solution | None  # at the smallest where it was proved impossible
    data: Dataset
    family: Threat = field(repr=False)  # the threat, at any budget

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

    def facts(self) -> list[Fact]:
        name = self.family.budget_name
        facts = [*family_terms(self.data, self.family), ("Robust accuracy", f"{decimal(100 * self.accuracy)}%")]
        verdicts = {
            "always": "possible at every budget",
            "never": f"impossible even at {name} = 0",
            "bounded": "undecided" if not (self.possible or self.impossible) else "known only as far as this",
        }
        if self.status in verdicts or not self.impossible:
            facts.append(("Verdict", verdicts[self.status]))
        else:
            limit = budget_text(self.impossible.threat)
            facts.append(("Verdict", f"possible at every budget below {name} = {limit}, and at none from there on"))
        for heading, side in (("Possible", self.possible), ("Impossible", self.impossible)):
            if side:
                where = (
                    "just below that"
                    if self.status == "exact" and side is self.possible
                    else f"at {name} = {budget_text(side.threat)}"
                )
                facts.append((heading, f"{where}, where the best is {value(1 - side.lower)}"))
        return facts

    def records(self) -> list[Record]:
        return self.sides.records()

    @property
    def sides(self) -> Curve:
        """Those of `possible` and `impossible` that exist."""
        return Curve(tuple(filter(None, (self.possible, self.impossible))))


@takes_dataset
def threshold(
    X: Data,
    y: Labels = None,
    accuracy: Number | None = None,
    metric: str | Threat | None = None,
    *,
    threat: Threat | None = None,
    weights: Weights = None,
    priors: Priors = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Threshold:
    """The exact budget from which no classifier has this robust accuracy, with a proof on each side.

    The threat is a ball in `metric` ("l2" unless given), or any other hard `threat`, whose own budget does not matter.
    """
    call = LongCall(time_limit, progress)
    target = proportion(accuracy, "the accuracy")
    family = read_family(X, y, metric, threat, weights, priors)[0]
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
                check_jump(family.geometry, outcome.below.certificate, outcome.at.certificate)
                sides.update({True: outcome.below, False: outcome.at})
                return
            place(outcome)

    note = call.attempt(job) if 1 - target < family.ceiling else None
    possible, impossible = sides.get(True), sides.get(False)
    status = "bounded" if note else "always" if not impossible else "exact" if possible else "never"
    return call.deliver(
        Threshold(target, status, possible, impossible, family.data, family.threat, **call.ending(note))
    )
