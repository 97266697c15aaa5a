"""The optimal risk under a ball as an exact step function of the budget."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactrisk.api import Progress
from exactrisk.certify.curves.curve import Curve, CurveInterrupted
from exactrisk.certify.curves.edges import Edge, Edges, limit_of
from exactrisk.certify.curves.series import Series
from exactrisk.data.dataset import as_dataset
from exactrisk.errors import InputError, LimitError
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Watch
from exactrisk.threats import Ball
from exactrisk.threats.base import Pairs
from exactrisk.threats.metric import check_metric

MOST_CONFLICTS = 250_000  # for two classes; K classes may have this many over (K - 1)^2
FEW = 100


@dataclass(frozen=True, eq=False, repr=False)
class Steps(Curve):
    """The solutions at 0 and at each breakpoint. A risk holds from its breakpoint, included, to the next.

    `below[k]` proves that step k reaches the next breakpoint: no group's radius lies between their budgets.
    """

    below: tuple[Solution, ...] = ()
    end: Ball | None = None  # the steps are known up to this ball, or for every budget

    def risk_at(self, eps: Any = None, *, eps_squared: Any = None) -> Fraction:
        """The optimal risk at any budget."""
        ball = Ball(eps, self.threats[0].metric, eps_squared=eps_squared)
        if self.end is not None and ball.limit > self.end.limit:
            raise InputError(f"these steps end at the {self.end.describe()}")
        return self[bisect_right(self, ball.limit, key=limit_of) - 1].risk


def breakpoints(
    X: Any,
    y: Any = None,
    metric: str = "l2",
    *,
    up_to: Any = None,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Steps:
    """Every budget at which the optimal risk jumps, exactly, for small data.

    `up_to` is the largest eps of interest. After `time_limit` seconds the result has the steps found
    so far, and its `end` says how far they go.
    """
    watch = Watch(time_limit)
    end = None if up_to is None else Ball(up_to, metric)
    data = as_dataset(X, y, weights=weights, priors=priors, categorical=check_metric(metric) == "hamming")
    series = Series(data, metric, watch, progress)
    edges = Edges(series)
    top = min(edges.span(), end.limit) if end else edges.span()
    most = MOST_CONFLICTS // max(len(data.classes) - 1, 1) ** 2
    starts: list[Solution] = []
    found: list[Edge] = []

    def refuse_large(batches: list[Pairs]) -> None:
        if sum(len(batch.first) for batch in batches) > most:
            raise LimitError(
                f"size limit: listing every breakpoint of {len(data.classes)} classes is for at most {most:,} "
                "pairs of rows that can meet, and here there are more. Set a lower largest budget (up_to, or "
                "--up-to), use fewer rows, or give a list of budgets."
            )

    def job() -> None:
        series.widen(edges.ball(top), refuse_large)
        starts.append(low := edges.solve(Fraction(0)))
        ahead = [edges.solve(top)]
        while ahead:
            if ahead[-1].lower == low.lower:
                low = ahead.pop()
            elif isinstance(outcome := edges.split(low, ahead[-1], FEW), Edge):
                found.append(outcome)
                low = ahead.pop()
            else:
                ahead.append(outcome)

    note = series.attempt(job, watch)
    if not starts and series.interrupted:
        raise KeyboardInterrupt
    if not starts:
        raise LimitError(f"no step was found: {note}")
    below, at = zip(*list(found), strict=True) if found else ((), ())
    solutions = (starts[0], *at)
    if note:
        end = edges.ball(limit_of(solutions[-1]))
    if solutions[-1].lower == series.ceiling:
        end = None
    steps = Steps(solutions, (f"{note}; later steps are missing",) if note and end else (), {}, below, end)
    if series.interrupted:
        raise CurveInterrupted(steps)
    return steps
