"""`compare`: approximations beside the exact answer."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from exactrisk.api import solve
from exactrisk.comparison.own import Verdict, judge_plan, judge_potentials, read_estimate
from exactrisk.comparison.sinkhorn import check_form, read_reg, sinkhorn
from exactrisk.data.dataset import Dataset
from exactrisk.results.calls import LongCall, Progress
from exactrisk.results.ledger import Ledger
from exactrisk.results.records import Record, Tabular, exact_bounds, float_bounds
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import for_at_most, tick
from exactrisk.threats import Threat
from exactrisk.threats.problem import problem

NEWTON, PLAIN = "sinkhorn-newton", "sinkhorn-plain"
DEFAULT_REGS = (0.1, 0.03, 0.01, 0.001)
KNOWN = Fraction(1, 10**8)  # a gap that is narrow enough to measure errors by
QUICK = 2.0  # seconds


@dataclass(frozen=True)
class Entry:
    """One line of the table. What does not apply is None."""

    source: str  # "exact", NEWTON, PLAIN, or the user's "estimate", "plan" or "potentials"
    estimate: Any  # a float, or None for an exact solve that only bounds the risk
    error: float | None = None  # the estimate minus the risk
    lower: Fraction | None = None
    upper: Fraction | None = None
    reg: float | None = None
    infeasibility: float | None = None
    converged: bool | None = None
    iterations: int | None = None
    seconds: float | None = None
    solution: Solution | None = field(default=None, repr=False)

    def record(self) -> Record:
        """Floats to compute with, the bounds rounded outward, then the exact bounds as text."""
        return {
            "source": self.source,
            "reg": self.reg,
            "estimate": self.estimate,
            **float_bounds(self.lower, self.upper),
            **{name: getattr(self, name) for name in ("error", "infeasibility", "converged", "iterations", "seconds")},
            **exact_bounds(self.lower, self.upper),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    exact: Solution
    exact_seconds: float
    rows: tuple[Entry, ...]  # each variant of Sinkhorn at each `reg`, then the user's own
    notes: tuple[str, ...] = ()

    @property
    def exact_row(self) -> Entry:
        exact, risk = self.exact, _risk(self.exact)
        error = None if risk is None else 0.0
        return Entry("exact", risk, error, exact.lower, exact.upper, seconds=self.exact_seconds)

    def records(self) -> list[Record]:
        return [row.record() for row in (*self.rows, self.exact_row)]

    def plot(self, ax: Any = None) -> Any:
        from exactrisk.comparison.display import plot_comparison

        return plot_comparison(self, ax)

    def __repr__(self) -> str:
        from exactrisk.comparison.display import table

        return table(self)


def compare(
    X: Any,
    y: Any = None,
    threat: Threat | None = None,
    *,
    reg: Any = None,
    plain: bool | None = None,
    estimate: Any = None,
    plan: Any = None,
    potentials: Any = None,
    form: str = "strata",
    largest: int | None = None,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Sinkhorn at one or more values of `reg`, or the user's own results, beside the exact solve.

    Sinkhorn runs both with Newton steps and as in the textbook, unless `plain` picks one.
    `plan` maps groups of rows to masses, lists (rows, mass), or has the shape of any costs that `entropic_problem`
    hands out. `potentials` are one a row, or the dual variables of such a problem, or POT's scalings (u, v).
    With an `estimate`, a `plan` or `potentials`, Sinkhorn runs only if `reg` is given.
    """
    call = LongCall(time_limit, progress)
    data, threat = problem(X, y, threat, weights, priors)
    check_form(form, largest, threat)
    if reg is None:
        reg = DEFAULT_REGS if estimate is None and plan is None and potentials is None else ()
    regs = [read_reg(one) for one in (reg if np.iterable(reg) and not isinstance(reg, str) else [reg])]
    own, notes = [] if estimate is None else [Entry("estimate", read_estimate(estimate))], list[str]()
    for source, given, judge in (
        ("plan", plan, partial(judge_plan, form=form, regs=regs, largest=largest)),
        ("potentials", potentials, partial(judge_potentials, form=form, largest=largest)),
    ):
        if given is not None:
            own += _judged(call, source, partial(_on_a_ledger, judge, data, threat, given), notes)

    variants = (False, True) if plain is None else (bool(plain),)
    entropic = partial(sinkhorn, data, threat, form=form, largest=largest)
    jobs = [partial(entropic, reg=one, plain=variant) for variant in variants for one in regs]
    # The first run refuses a problem that is too large. The exact solve is next, as every error needs it.
    place = min(1, len(jobs))
    runs = _timed(call, [*jobs[:place], partial(solve, data, threat), *jobs[place:]], place)
    exact, exact_seconds = runs.pop(place)

    rows, notes = [], [*(["interrupted"] if call.interrupted else exact.notes), *notes]
    for run, seconds in runs:
        same = {name: getattr(run, name) for name in ("lower", "upper", "reg", "converged", "iterations")}
        missed = float(np.abs(run.plan.marginals - data.weights.floats()).sum())
        source = PLAIN if run.plain else NEWTON
        rows.append(Entry(source, run.estimate, **same, infeasibility=missed, seconds=seconds, solution=run))
        notes += [f"{source}, reg {run.reg:g}: {note}" for note in run.notes if note not in exact.notes]
    if len(runs) < len(jobs):
        notes.append(f"stopped with {len(jobs) - len(runs)} of the {len(jobs)} runs of Sinkhorn not begun")
    rows += own
    if (risk := _risk(exact)) is None:
        notes.append("the exact solve only bounds the risk, so the errors are unknown")
    else:
        rows = [replace(row, error=float(row.estimate) - risk) for row in rows]
    return call.deliver(Comparison(exact, exact_seconds, tuple(rows), tuple(notes)))


def _risk(exact: Solution) -> float | None:
    return float((exact.lower + exact.upper) / 2) if exact.upper - exact.lower <= KNOWN else None


def _on_a_ledger(judge: Callable[..., Verdict], data: Dataset, threat: Threat, given: Any) -> Verdict:
    return judge(Ledger(threat.on(data)), given)


def _judged(call: LongCall, source: str, judge: Callable[[], Verdict], notes: list[str]) -> list[Entry]:
    """The user's row, if half of the time left is enough to check it."""
    verdicts: list[Verdict] = []

    def job() -> None:
        with for_at_most(call.remaining / 2):
            tick(f"the check of your {source}")
            verdicts.append(judge())

    if (cause := call.attempt(job)) or not verdicts:
        notes.append(f"the check of your {source} is missing: {cause or 'time limit reached'}")
        return []
    value, lower, upper, infeasibility, remarks = verdicts[0]
    notes += remarks
    return [Entry(source, float(value), lower=lower, upper=upper, infeasibility=infeasibility)]


def _timed(call: LongCall, jobs: Sequence[Callable[..., Any]], exact: int) -> list[tuple[Any, float]]:
    """Each job from scratch, with up to a third of the time left; the `exact` one may take half.

    Once the call is over, only the jobs up to that one are begun, and they return their first bounds.
    """
    results = []
    for done, job in enumerate(jobs):
        if done > exact and call.is_over():
            break
        share = 1 / min(len(jobs) - done, 2 if done == exact else 3)
        start = time.perf_counter()
        result, seconds = call.delegate(job, share), time.perf_counter() - start
        # The first run of a solver also loads its libraries, which would swamp a quick time.
        if done <= exact and seconds < QUICK and call.remaining > 100 * QUICK:
            start = time.perf_counter()
            again = call.delegate(job, share)
            if not call.is_over():
                result, seconds = again, time.perf_counter() - start
        results.append((result, seconds))
    return results
