"""`compare`: approximations beside the exact answer."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.api import solve
from exactrisk.comparison.drawing import Entry, draw_costs, draw_estimates, runs_of
from exactrisk.comparison.own import judge_estimate, judge_plan, judge_potentials
from exactrisk.comparison.sinkhorn import KEY, NEWTON, PLAIN, check_form, read_reg, sinkhorn
from exactrisk.data import Number, as_list
from exactrisk.ledger import Ledger, LongCall, Progress
from exactrisk.ledger.given import GivenPlan
from exactrisk.plots.style import OptionalAxes
from exactrisk.results.proof import statement
from exactrisk.results.solution import Solution
from exactrisk.runtime import for_at_most, tick
from exactrisk.text import Fact, Record, Result, is_settled
from exactrisk.text.result import first_stop
from exactrisk.threats import Data, Labels, Priors, Threat, Weights, problem, takes_dataset

DEFAULT_REGS = (0.1, 0.03, 0.01, 0.001)
STYLES = {"error": "+.1e", "infeasibility": ".1e", "seconds": ".3f"}  # of the printed columns
QUICK = 2.0  # seconds


class Comparison(Result):
    exact: Solution
    exact_seconds: float
    rows: tuple[Entry, ...]  # each variant of Sinkhorn at each `reg`, then the user's own

    @property
    def exact_row(self) -> Entry:
        exact, risk = self.exact, _risk(self.exact)
        error = None if risk is None else 0.0
        return Entry("exact", None, risk, exact.lower, exact.upper, error, seconds=self.exact_seconds)

    def entries(self) -> Record:
        return self.exact.entries() | {"seconds": self.exact_seconds, "rows": self.records()[:-1]}

    def facts(self) -> list[Fact]:
        return [*statement(self.exact), *((variant, KEY[variant]) for variant in runs_of(self.rows))]

    def records(self) -> list[Record]:
        return [row.entries() for row in (*self.rows, self.exact_row)]

    def tables(self) -> dict[str, list[Record]]:
        records = self.records()
        for record in records:
            if record["source"] not in ("exact", *KEY):
                record["source"] = f"your {record['source']}"
            record |= {name: format(record[name], style) for name, style in STYLES.items() if record[name]}
        return {"": records}

    def plot(self, ax: OptionalAxes = None) -> Any:
        """The estimates and the proved bounds against `reg`, with the exact risk and the user's own values."""
        return draw_estimates(ax, self.rows, self.exact)

    def figure(self) -> Any:
        """`plot`, beside the proved gaps, the iterations and the time."""
        return draw_costs(self.rows, self.exact, self.exact_seconds)


@takes_dataset
def compare(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    reg: Number | Iterable[Number] | None = None,
    plain: bool | None = None,
    estimate: Number | None = None,
    plan: GivenPlan | ArrayLike | None = None,
    potentials: ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike] | None = None,
    form: str = "strata",
    largest: int | None = None,
    weights: Weights = None,
    priors: Priors = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Sinkhorn at one or more values of `reg`, or the user's own results, beside the exact solve.

    Sinkhorn runs both with Newton steps and as in the textbook, unless `plain` picks one.
    `plan` maps groups of rows to masses, lists (rows, mass), or has the shape of any costs that `entropic_problem`
    hands out. `potentials` are one a row, or the dual variables of such a problem, or Sinkhorn's scalings (u, v).
    With an `estimate`, a `plan` or `potentials`, Sinkhorn runs only if `reg` is given.
    """
    call = LongCall(time_limit, progress)
    data, threat = problem(X, y, threat, weights, priors)
    check_form(form, largest, threat)
    if reg is None:
        reg = DEFAULT_REGS if estimate is None and plan is None and potentials is None else ()
    regs = [read_reg(one) for one in as_list(reg)]
    own, notes = [] if estimate is None else [judge_estimate(estimate)], list[str]()
    if plan is not None:
        own += _judged(call, "plan", lambda: judge_plan(Ledger(threat.on(data)), plan, form, regs, largest), notes)
    if potentials is not None:
        own += _judged(
            call, "potentials", lambda: judge_potentials(Ledger(threat.on(data)), potentials, form, largest), notes
        )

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
        rows.append(Entry(source, estimate=run.estimate, **same, infeasibility=missed, seconds=seconds, solution=run))
        notes += [f"{source}, reg {run.reg:g}: {note}" for note in run.notes if note not in exact.notes]
    if len(runs) < len(jobs):
        notes.append(f"stopped with {len(jobs) - len(runs)} of the {len(jobs)} runs of Sinkhorn not begun")
    rows += own
    if (risk := _risk(exact)) is None:
        notes.append("the exact solve only bounds the risk, so the errors are unknown")
    else:
        rows = [replace(row, error=row.estimate - risk) for row in rows]
    call.stop_reason = call.stop_reason or ("time limit" if len(runs) < len(jobs) else first_stop([exact, *dict(runs)]))
    return call.deliver(Comparison(exact, exact_seconds, tuple(rows), **call.ending(*notes)))


def _risk(exact: Solution) -> float | None:
    return float((exact.lower + exact.upper) / 2) if is_settled(exact.lower, exact.upper) else None


def _judged(call: LongCall, source: str, judge: Callable[[], Entry], notes: list[str]) -> list[Entry]:
    """The user's row, if half of the time left is enough to check it."""
    verdicts: list[Entry] = []

    def job() -> None:
        with for_at_most(call.remaining / 2):
            tick(f"the check of your {source}")
            verdicts.append(judge())

    if (cause := call.attempt(job)) or not verdicts:
        notes.append(f"the check of your {source} is missing: {cause or 'time limit reached'}")
        return []
    notes += verdicts[0].notes
    return verdicts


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
