"""The optimal risk as a function of the budget."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, overload

from exactrisk.certify.curves.budgets import degree, read_threats
from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.certify.curves.ranges import choose_budgets
from exactrisk.certify.curves.saved import certificate_path, save_certificates, saved_certificates
from exactrisk.certify.curves.schedule import Schedule
from exactrisk.certify.curves.truncation import check_truncation, read_sizes
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import decimal, float_below, spell
from exactrisk.errors import CertificateError, InputError, WriteError
from exactrisk.results.calls import LongCall, Progress, read_gap
from exactrisk.results.records import Record, Tabular, exact_bounds, float_bounds
from exactrisk.results.scale import scale_notes
from exactrisk.results.solution import Solution
from exactrisk.results.starts import read_starts
from exactrisk.runtime.files import PathLike, check_writable
from exactrisk.runtime.watch import Stopped, interruptible
from exactrisk.threats import Threat
from exactrisk.threats.problem import problem

CHOOSING = 3.0  # seconds that the choice of budgets gets under any time limit
CHOSEN_RANGE = 60.0  # seconds of solving, unless a limit or a gap is given: its upper half may never finish
BESIDE_TRUNCATION = 10.0  # seconds for groups of any size, or as long as the truncated problems took


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Sequence[Solution], Tabular):
    """One solution a budget, in the order given."""

    solutions: tuple[Solution, ...]
    notes: tuple[str, ...] = ()
    truncated: dict[int, tuple[Fraction | None, ...]] = field(default_factory=dict)  # by size, then budget

    def __len__(self) -> int:
        return len(self.solutions)

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> Curve: ...
    def __getitem__(self, index: int | slice) -> Solution | Curve:
        if not isinstance(index, slice):
            return self.solutions[index]
        truncated = {size: column[index] for size, column in self.truncated.items()}
        return Curve(self.solutions[index], self.notes, truncated)

    @property
    def threats(self) -> list[Threat]:
        return [solution.threat for solution in self]

    @property
    def budgets(self) -> list[float]:
        """The budget of each solution, as a float. The exact ones are in `threats`."""
        return [threat.position for threat in self.threats]

    def records(self) -> list[Record]:
        rows = [record(solution) for solution in self]
        for size, column in self.truncated.items():
            for row, bound in zip(rows, column, strict=True):
                row[f"largest_{size}"] = math.nan if bound is None else float_below(bound)
                row[f"exact_largest_{size}"] = None if bound is None else spell(bound)
        return rows

    def between(self) -> tuple[str, dict[str, Any]] | None:
        """If the risk is known between the budgets too: that in words, and as fields for JSON."""
        return None

    def path(self) -> tuple[list[float], list[float]] | None:
        """If so, the budgets and risks of a line that draws it."""
        return None

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """The risk against the budget, as `plot_curve` draws it."""
        from exactrisk.certify.curves.display import plot_curve

        return plot_curve(self, ax, **options)

    def __repr__(self) -> str:
        from exactrisk.certify.curves.display import table

        return table(self)

    def _repr_html_(self) -> str:
        from exactrisk.certify.curves.display import html

        return html(self)


def record(solution: Solution) -> Record:
    """A solution as a row of a table: floats to compute with, then the exact numbers as text."""
    threat, name = solution.threat, solution.threat.budget_name
    power = degree(threat)
    raised = f"exact_{name}_squared" if power == 2 else f"exact_{name}_to_the_{power}"
    return {
        f"{name}": threat.position,
        **float_bounds(solution.lower, solution.upper),
        "risk": float(solution.lower) if solution.status == "optimal" else math.nan,
        "status": solution.status,
        f"exact_{name}": None if threat.budget is None else spell(threat.budget),
        **({raised: spell(threat.strength)} if power > 1 else {}),
        **exact_bounds(solution.lower, solution.upper),
    }


def curve(
    X: Any,
    y: Any = None,
    budgets: Any = None,
    metric: str | None = None,
    *,
    threat: Threat | None = None,
    eps_squared: Any = None,
    taus: Any = None,
    power: Any = None,
    largest: Any = None,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    gap: Any = None,
    start: Any = None,
    certificates: PathLike | None = None,
    progress: Progress | None = None,
) -> Curve:
    """The optimal risk at each budget of a ball in `metric` ("l2" unless given), or of any other `threat`.

    `budgets` holds numbers, or ready threats. `eps_squared` gives squared l2 radii instead, and `taus`
    with `power` gives penalties. With none of them, a range is chosen in which the risk changes.
    `largest` asks first for the lower bounds from groups of at most so many rows, as `.truncated`.

    `time_limit` is for the whole call, and every budget gets proved bounds. A budget is left once they
    are within `gap`. `start` takes earlier curves, solutions or certificates, of any budgets.
    `certificates` is the start of the files' names in which the proofs are saved, and from which a later call resumes.
    """
    call, width = LongCall(time_limit, progress), read_gap(gap)
    if isinstance(X, Dataset) and budgets is None:
        y, budgets = None, y
    elif isinstance(X, Dataset) and y is not None and metric is None and isinstance(budgets, str):
        y, budgets, metric = None, y, budgets
    listed, member, notes = read_threats(budgets, metric, eps_squared, taus, power, threat)
    sizes = [] if largest is None else read_sizes(largest)
    if sizes:
        check_truncation(member)
    family = BudgetFamily(*problem(X, y, member, weights, priors))
    starts, saved = read_starts(start, member), []
    if certificates is not None:
        check_writable(certificate_path(certificates, member))
        saved = read_starts(saved_certificates(certificates, member), member)
    wanted = listed or _chosen(family, call)
    schedule = Schedule(family, wanted, call, width)

    def job() -> None:
        schedule.truncate(sizes)
        allowed = max(BESIDE_TRUNCATION, call.elapsed) if sizes else math.inf
        schedule.resume(starts)
        try:
            schedule.resume(saved)
        except CertificateError as error:
            raise InputError(
                f"the certificates saved as {certificates}... do not hold for this data: {error}. "
                "Delete them, or choose another prefix."
            ) from error
        schedule.solve(allowed if listed or time_limit is not None or width else min(allowed, CHOSEN_RANGE))

    stopped = call.attempt(job)
    cause = "interrupted" if call.interrupted else stopped if stopped and call.remaining else "time limit reached"
    solutions = [schedule.solution(one, cause) for one in wanted]
    while not listed and len(solutions) > 2 and solutions[-3].lower == family.ceiling:
        solutions.pop()
    tasks = [schedule.task(solution.threat) for solution in solutions]
    bounds = {size: tuple(task.truncated.get(size) for task in tasks) for size in sizes}
    if any(None in column for column in bounds.values()):
        notes += (f"some bounds from small groups are missing: {stopped or 'see the notes of their budgets'}",)
    if not all(task.done for task in tasks):
        notes += _gap_notes(solutions, cause if stopped else None, bool(sizes))
    result = Curve(tuple(solutions), notes + _scale_notes(solutions), bounds)
    try:
        if certificates is not None:
            save_certificates(certificates, solutions, saved)
    except WriteError as error:
        error.result = result
        raise
    return call.deliver(result)


def _chosen(family: BudgetFamily, call: LongCall) -> list[Threat]:
    try:
        return interruptible(lambda: choose_budgets(family), max(call.remaining, CHOOSING))
    except Stopped:
        return [family.threat.with_budget(1 if family.threat.subtracts_cost else 0)]


def _gap_notes(solutions: list[Solution], cause: str | None, truncated: bool) -> tuple[str, ...]:
    gaps = [solution.upper - solution.lower for solution in solutions if solution.status != "optimal"]
    if not gaps:
        return ()
    if cause is None and truncated:
        cause = "the time went to the small groups; leave out largest to spend it on the optimal risk"
    elif cause is None:
        cause = f"a chosen range gets {CHOSEN_RANGE:g} s; give a time limit or a gap to go on"
    widest = decimal(max(gaps), 6, math.ceil)
    return (f"{len(gaps)} of {len(solutions)} budgets have only bounds, up to {widest} apart: {cause}",)


def _scale_notes(solutions: list[Solution]) -> tuple[str, ...]:
    """A curve may well start and end at trivial budgets. It earns a note if it has no others."""
    moving = [solution for solution in solutions if solution.threat.strength]
    if len({(solution.lower, solution.upper) for solution in moving}) != 1:
        return ()
    ends = (end(moving, key=lambda one: one.threat.strength) for end in (min, max))
    weakest, strongest = (scale_notes(end.geometry, end.upper) for end in ends)
    return tuple(weakest) if weakest == strongest else ()
