"""The optimal risk under a hard threat as an exact step function of the budget."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactrisk.certify.curves.budgets import budget_text, read_family
from exactrisk.certify.curves.corners import Corners, corners
from exactrisk.certify.curves.curve import Curve
from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.certify.curves.jumps import Jump, JumpFinder
from exactrisk.errors import InputError, LimitError
from exactrisk.proof.jumps import check_steps
from exactrisk.results.calls import LongCall, Progress
from exactrisk.results.solution import Solution
from exactrisk.threats import Ball, Threat
from exactrisk.threats.base import Pairs
from exactrisk.threats.problem import problem

MOST_CONFLICTS = 250_000  # for two classes; K classes may have this many over (K - 1)^2
FEW = 100


@dataclass(frozen=True, eq=False, repr=False)
class Steps(Curve):
    """The solutions at 0 and at each breakpoint. A risk holds from its breakpoint, included, to the next.

    `below[k]` proves that step k reaches the next breakpoint: no group starts to meet between their budgets.
    """

    below: tuple[Solution, ...] = ()
    end: Threat | None = None  # the steps are known up to this threat, or for every budget

    def risk_at(self, eps: Any = None, *, eps_squared: Any = None) -> Fraction:
        """The optimal risk at any budget."""
        first = self[0].threat
        threat = first.with_budget(eps) if eps_squared is None else Ball(eps, eps_squared=eps_squared)
        if threat.other_terms != first.other_terms:
            raise InputError(f"eps_squared is for the l2 ball only; give eps for the {first.family}")
        if self.end is not None and threat.strength > self.end.strength:
            raise InputError(f"these steps end at the {self.end.describe()}")
        return self[bisect_right(self, threat.strength, key=lambda step: step.threat.strength) - 1].risk

    def between(self) -> tuple[str, dict[str, Any]]:
        end = "for every budget" if self.end is None else f"up to {self.end.budget_name} = {budget_text(self.end)}"
        words = f"each risk holds from its budget, included, to the next; the steps are complete {end}"
        return words, {"end": self.end and self.end.to_json()}

    def path(self) -> tuple[list[float], list[float]]:
        starts = self.budgets
        ends = [*starts[1:], self.end.position if self.end else 1.1 * starts[-1] or 1]
        corners = [(x, float(step.lower)) for step, *span in zip(self, starts, ends, strict=True) for x in span]
        return [x for x, _ in corners], [risk for _, risk in corners]


def breakpoints(
    X: Any,
    y: Any = None,
    metric: str | None = None,
    *,
    threat: Threat | None = None,
    up_to: Any = None,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Steps | Corners:
    """Every budget at which the optimal risk jumps, exactly, for small data. In a Wasserstein ball: its corners.

    The threat is a ball in `metric` ("l2" unless given), or any other `threat`, whose own budget does not
    matter. `up_to` is the largest budget of interest. After `time_limit` seconds the result has the steps
    found so far, and its `end` says how far they go.
    """
    call = LongCall(time_limit, progress)
    family = BudgetFamily(*problem(X, y, read_family(metric, threat), weights, priors))
    end = None if up_to is None else family.threat.with_budget(up_to)
    if family.threat.allowance is not None:
        return corners(family.geometry, end, call)
    finder = JumpFinder(family, call, "the search for breakpoints")
    top = min(finder.full, end.strength) if end else finder.full
    classes = len(family.data.classes)
    most = MOST_CONFLICTS // max(classes - 1, 1) ** 2
    starts: list[Solution] = []
    found: list[Jump] = []

    def refuse_large(batches: list[Pairs]) -> None:
        if sum(len(batch.first) for batch in batches) > most:
            raise LimitError(
                f"size limit: listing every breakpoint of {classes} classes is for at most {most:,} "
                "pairs of rows that can meet, and here there are more. Set a lower largest budget (up_to, or "
                "--up-to), use fewer rows, or give a list of budgets."
            )

    def job() -> None:
        family.widen(finder.threat(top), refuse_large)
        starts.append(low := finder.solve(Fraction(0)))
        ahead = [finder.solve(top)]
        while ahead:
            if ahead[-1].lower == low.lower:
                low = ahead.pop()
            elif isinstance(outcome := finder.split(low, ahead[-1], FEW), Jump):
                found.append(outcome)
                low = ahead.pop()
            else:
                ahead.append(outcome)

    note = call.attempt(job)
    if not starts and call.interrupted:
        raise KeyboardInterrupt
    if not starts:
        raise LimitError(f"no step was found: {note}")
    below, at = zip(*list(found), strict=True) if found else ((), ())
    solutions = (starts[0], *at)
    check_steps(family.geometry, solutions, below)
    if note:
        end = solutions[-1].threat
    if solutions[-1].lower == family.ceiling:
        end = None
    return call.deliver(Steps(solutions, (f"{note}; later steps are missing",) if note and end else (), {}, below, end))
