"""`compare`: approximations beside the exact answer."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.api import Progress, solve
from exactrisk.comparison.own import Verdict, judge_plan, judge_potentials, read_estimate
from exactrisk.comparison.sinkhorn import SinkhornSolution, check_form, read_reg, sinkhorn
from exactrisk.data.rationals import float_above, float_below, spell
from exactrisk.errors import InputError
from exactrisk.results.ledger import Ledger
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Stopped, Watch
from exactrisk.threats import Threat
from exactrisk.threats.problem import problem

if TYPE_CHECKING:
    import pandas

DEFAULT_REGS = (0.1, 0.03, 0.01, 0.001)
KNOWN = Fraction(1, 10**8)  # a gap that is narrow enough to measure errors by
QUICK = 2.0  # seconds


@dataclass(frozen=True)
class Entry:
    """One line of the table. What does not apply is None."""

    source: str  # "exact", "sinkhorn", or the user's "estimate", "plan" or "potentials"
    estimate: float | None
    error: float | None  # the estimate minus the risk
    lower: Fraction | None = None
    upper: Fraction | None = None
    reg: float | None = None
    infeasibility: float | None = None
    converged: bool | None = None
    iterations: int | None = None
    seconds: float | None = None
    solution: Solution | None = field(default=None, repr=False)

    def record(self) -> dict[str, Any]:
        """Floats to compute with, the bounds rounded outward, then the exact bounds as text."""
        lower, upper = self.lower, self.upper
        return {
            "source": self.source,
            "reg": self.reg,
            "estimate": self.estimate,
            "lower": None if lower is None else float_below(lower),
            "upper": None if upper is None else float_above(upper),
            "error": self.error,
            "infeasibility": self.infeasibility,
            "converged": self.converged,
            "iterations": self.iterations,
            "seconds": self.seconds,
            "exact_lower": None if lower is None else spell(lower),
            "exact_upper": None if upper is None else spell(upper),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    exact: Solution
    exact_seconds: float
    rows: tuple[Entry, ...]  # Sinkhorn at each `reg`, then the user's own
    notes: tuple[str, ...] = ()

    @property
    def exact_row(self) -> Entry:
        exact, risk = self.exact, _risk(self.exact)
        error = None if risk is None else 0.0
        return Entry("exact", risk, error, exact.lower, exact.upper, seconds=self.exact_seconds)

    def records(self) -> list[dict[str, Any]]:
        return [row.record() for row in (*self.rows, self.exact_row)]

    def to_frame(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.records())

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

    `plan` maps groups of rows to masses, lists (rows, mass), or is a matrix that couples two classes.
    `potentials` are g of (3.13), one a row. With any of the three, Sinkhorn runs only if `reg` is given.
    """
    watch = Watch(time_limit)
    data, threat = problem(X, y, threat, weights, priors)
    check_form(form, largest)
    if reg is None:
        reg = DEFAULT_REGS if estimate is None and plan is None and potentials is None else ()
    regs = [read_reg(one) for one in (reg if np.iterable(reg) and not isinstance(reg, str) else [reg])]
    claim = None if estimate is None else read_estimate(estimate)
    verdicts = _judge(watch, lambda: Ledger(threat.on(data)), plan, potentials)
    shared: dict[str, Any] = {"progress": progress}
    jobs = [partial(sinkhorn, data, threat, reg=one, form=form, largest=largest, **shared) for one in regs]
    *runs, (exact, exact_seconds) = _timed([*jobs, partial(solve, data, threat, **shared)], watch)
    risk = _risk(exact)

    def entry(source: str, value: float, **more: Any) -> Entry:
        return Entry(source, float(value), None if risk is None else float(value - risk), **more)

    rows, notes = [], list(exact.notes)
    if risk is None:
        notes.append("the exact solve only bounds the risk, so the errors are unknown")
    for run, seconds in runs:
        assert isinstance(run, SinkhornSolution)
        same = {name: getattr(run, name) for name in ("lower", "upper", "reg", "converged", "iterations")}
        missed = float(np.abs(run.plan.marginals - data.weights.floats()).sum())
        rows.append(entry("sinkhorn", run.estimate, **same, infeasibility=missed, seconds=seconds, solution=run))
        notes += [f"reg {run.reg:g}: {note}" for note in run.notes if note not in exact.notes]
    if claim is not None:
        rows.append(entry("estimate", claim))
    for source, (value, lower, upper, infeasibility, remarks) in verdicts.items():
        rows.append(entry(source, value, lower=lower, upper=upper, infeasibility=infeasibility))
        notes += remarks
    return Comparison(exact, exact_seconds, tuple(rows), tuple(notes))


def _risk(exact: Solution) -> float | None:
    return float((exact.lower + exact.upper) / 2) if exact.upper - exact.lower <= KNOWN else None


def _judge(watch: Watch, ledger: Callable[[], Ledger], plan: Any, potentials: Any) -> dict[str, Verdict]:
    given = (("plan", judge_plan, plan), ("potentials", judge_potentials, potentials))
    try:
        return {name: watch.run(partial(judge, ledger(), own)) for name, judge, own in given if own is not None}
    except Stopped as stop:
        if stop.interrupted:
            raise KeyboardInterrupt from None
        raise InputError("the time limit ran out while your results were checked; raise it") from None


def _timed(jobs: Sequence[Callable[..., Solution]], watch: Watch) -> list[tuple[Solution, float]]:
    """Each job from scratch, with an equal share of the time that is left."""
    results = []
    for done, job in enumerate(jobs):
        # The first run of a solver also loads its libraries, which would swamp a quick time.
        for _ in range(2 if done in (0, len(jobs) - 1) and watch.remaining > 100 * QUICK else 1):
            start = time.perf_counter()
            solution = job(time_limit=watch.remaining / (len(jobs) - done))
            if (seconds := time.perf_counter() - start) > QUICK:
                break
        results.append((solution, seconds))
    return results
