"""The optimal risk as a function of the budget."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from exactrisk.certify.curves.budgets import Budgets, read_family
from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.certify.curves.ranges import choose_budgets
from exactrisk.certify.curves.saved import certificate_path, save_certificates, saved_certificates
from exactrisk.certify.curves.schedule import Schedule
from exactrisk.certify.curves.truncation import Truncation, read_sizes
from exactrisk.data import Number, decimal, spell
from exactrisk.errors import CertificateError, InputError, WriteError
from exactrisk.ledger import LongCall, Progress
from exactrisk.ledger.calls import read_gap
from exactrisk.ledger.starts import Start, read_starts
from exactrisk.plots.curves import draw_curve
from exactrisk.plots.style import OptionalAxes
from exactrisk.results.scale import scale_notes
from exactrisk.results.series import Series
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike, interruptible
from exactrisk.runtime.files import check_writable
from exactrisk.runtime.watch import Stopped
from exactrisk.text import Fact, Record, budget_text
from exactrisk.text.records import as_json
from exactrisk.text.result import first_stop
from exactrisk.text.statements import family_terms
from exactrisk.threats import Data, Labels, Priors, Threat, Weights, takes_dataset

CHOOSING = 3.0  # seconds that the choice of budgets gets under any time limit
CHOSEN_RANGE = 60.0  # seconds of solving, unless a limit or a gap is given: its upper half may never finish
BESIDE_TRUNCATION = 10.0  # seconds for groups of any size, or as long as the truncated problems took


def plot_curve(curve: Curve, ax: OptionalAxes = None, *, label: str | None = None) -> Any:
    """The risk against the budget: a dot where it is exact, and a bar where it is only bounded.

    The risk never falls, so between two budgets it lies in the pale band. A line is drawn only where it is known.
    """
    if not isinstance(curve, Curve) or not curve:
        raise InputError("only a curve with a budget or more can be drawn so; a solution has its own plot")
    bounds = [(one.lower, one.upper) for one in curve]
    return draw_curve(ax, curve.threats, bounds, curve.path(), curve.truncated, label)


class Curve(Series[Solution]):
    """One solution a budget, in the order given."""

    @property
    def threats(self) -> list[Threat]:
        return [solution.threat for solution in self]

    @property
    def budgets(self) -> list[float]:
        """The budget of each solution, as a float. The exact ones are in `threats`."""
        return [threat.position for threat in self.threats]

    @property
    def truncated(self) -> dict[int, tuple[Fraction | None, ...]]:
        """The lower bounds from small groups: by their largest size, then by budget."""
        parts = [one for one in self if isinstance(one, Truncation)]
        return {size: tuple(one.bounds.get(size) for one in parts) for first in parts[:1] for size in first.sizes}

    def entries(self) -> Record:
        return {"status": self.status, "solutions": self.solutions}

    def facts(self) -> list[Fact]:
        return family_terms(self[0].data, self[0].threat) if self else [("Budgets", "none")]

    def records(self) -> list[Record]:
        return list(map(_record, self))

    def tables(self) -> dict[str, list[Record]]:
        return {"": list(map(_line, self))}

    def path(self) -> list[tuple[float, float]]:
        """If the risk is known between the budgets too: the corners of a line that draws it."""
        return []

    plot = plot_curve


def _record(solution: Solution) -> Record:
    """The budget is a float to compute with, and also text, as is the power of it that is surely rational."""
    threat = solution.threat
    name, power = f"{threat.budget_name}", threat.degree
    raised = f"exact_{name}_squared" if power == 2 else f"exact_{name}_to_the_{power}"
    record = {name: threat.position} | solution.bounds_record() | {f"exact_{name}": as_json(threat.budget)}
    return record | {raised: spell(threat.strength)} if power > 1 else record


def _line(solution: Solution) -> Record:
    """As it is printed, with the risk first."""
    return {f"{solution.threat.budget_name}": budget_text(solution.threat), "risk": None} | solution.bounds_record()


@takes_dataset
def curve(
    X: Data,
    y: Labels = None,
    budgets: Budgets = None,
    metric: str | Threat | None = None,
    *,
    threat: Threat | None = None,
    eps: Budgets = None,
    eps_squared: Budgets = None,
    taus: Budgets = None,
    power: Number | None = None,
    largest: int | Iterable[int] | None = None,
    weights: Weights = None,
    priors: Priors = None,
    time_limit: float | None = None,
    gap: Number | None = None,
    start: Start = None,
    certificates: PathLike | None = None,
    progress: Progress | None = None,
) -> Curve:
    """The optimal risk at each budget of a ball in `metric` ("l2" unless given), or of any other `threat`.

    `budgets`, or `eps`, holds numbers, or ready threats. `eps_squared` gives squared l2 radii instead, and `taus`
    with `power` gives penalties. With none of them, a range is chosen in which the risk changes.
    `largest` asks first for the lower bounds from groups of at most so many rows, as `.truncated`.

    `time_limit` is for the whole call, and every budget gets proved bounds. A budget is left once they
    are within `gap`. `start` takes earlier curves, solutions or certificates, of any budgets.
    `certificates` is the start of the files' names in which the proofs are saved, and from which a later call resumes.
    """
    call, width = LongCall(time_limit, progress), read_gap(gap)
    lists = {"budgets": budgets, "eps": eps, "eps_squared": eps_squared, "taus": taus}
    family, listed, notes = read_family(X, y, metric, threat, weights, priors, power, **lists)
    member, sizes = family.threat, [] if largest is None else read_sizes(largest, family.threat)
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
    solutions = [schedule.solution(one, cause, sizes) for one in wanted]
    while not listed and len(solutions) > 2 and solutions[-3].lower == family.ceiling:
        solutions.pop()
    reason = first_stop(solutions)
    if any(len(task.truncated) < len(sizes) for task in schedule.tasks):
        notes += (f"some bounds from small groups are missing: {stopped or 'see the notes of their budgets'}",)
        reason = reason or call.stop_reason or "size limit"
    if not all(task.done for task in schedule.tasks):
        notes += _gap_notes(solutions, cause if stopped else None, bool(sizes))
    result = Curve(tuple(solutions), notes=notes + _scale_notes(solutions), stop_reason=reason)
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
