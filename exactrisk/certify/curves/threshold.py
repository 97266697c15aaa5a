"""The inverse question: up to which budget is a given robust accuracy still possible?"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

from exactrisk.api import Progress
from exactrisk.certify.curves.budgets import choose_budgets, position, strength
from exactrisk.certify.curves.curve import CurveInterrupted
from exactrisk.certify.curves.edges import Edge, Edges, limit_of
from exactrisk.certify.curves.series import Series
from exactrisk.certify.population import proportion
from exactrisk.data.dataset import Dataset, as_dataset
from exactrisk.errors import NotOptimalError
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Watch
from exactrisk.threats import Ball
from exactrisk.threats.metric import check_metric

FEW = 10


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
    notes: tuple[str, ...] = ()

    @property
    def ball(self) -> Ball | None:
        """The exact threshold, or None if the accuracy is always possible."""
        if self.status == "bounded":
            raise NotOptimalError("the threshold is only bounded; use .possible and .impossible")
        return cast(Ball, self.impossible.threat) if self.impossible else None

    @property
    def eps(self) -> float:
        """The threshold as a float."""
        return math.inf if self.ball is None else position(self.ball)

    def __repr__(self) -> str:
        from exactrisk.certify.curves.display import verdict

        return verdict(self)


def threshold(
    X: Any,
    y: Any = None,
    accuracy: Any = None,
    metric: str = "l2",
    *,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Threshold:
    """The exact budget from which no classifier has this robust accuracy, with a proof on each side."""
    watch = Watch(time_limit)
    if accuracy is None and isinstance(X, Dataset):
        y, accuracy = None, y
    target = proportion(accuracy, "the accuracy")
    data = as_dataset(X, y, weights=weights, priors=priors, categorical=check_metric(metric) == "hamming")
    series = Series(data, metric, watch, progress)
    if 1 - target >= series.ceiling:
        return Threshold(target, "always", None, None)
    edges = Edges(series)
    sides: dict[bool, Solution] = {}  # by whether the accuracy is possible

    def place(solution: Solution) -> None:
        sides[solution.upper <= 1 - target] = solution

    def job() -> None:
        # Climb from below in small steps, since the budgets far past the threshold are the slow ones.
        grid = choose_budgets(data, series.metric)
        series.widen(grid[-1])
        limits = map(strength, grid)
        while False not in sides:
            limit = next(limits, None)
            if limit is None:
                limit = edges.beyond(limit_of(sides[True]))
                series.widen(edges.ball(limit))
            place(edges.solve(limit))
        while True in sides:
            outcome = edges.split(sides[True], sides[False], FEW)
            if isinstance(outcome, Edge):
                sides.update({True: outcome.below, False: outcome.at})
                return
            place(outcome)

    note = series.attempt(job, watch)
    status = "bounded" if note else "exact" if True in sides else "never"
    result = Threshold(target, status, sides.get(True), sides.get(False), (note,) if note else ())
    if series.interrupted:
        raise CurveInterrupted(result)
    return result
