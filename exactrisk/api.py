"""`solve`: pick the method, run it against the clock, and return what the checker has accepted."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from exactrisk.data import Number, one_of
from exactrisk.errors import InputError
from exactrisk.ledger import Ledger, LongCall, Progress
from exactrisk.ledger.starts import Start, best_of, read_starts, resume
from exactrisk.proof.certificate import Certificate
from exactrisk.results.ambiguity import look_ahead, rounding_notes
from exactrisk.results.scale import scale_notes
from exactrisk.results.solution import Solution
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.threats import Data, Geometry, Groups, Labels, Priors, Threat, Weights, problem, takes_dataset

METHODS = ("auto", "barycenter", "stratified", "multimarginal", "lifted", "mot", "strassen")


@takes_dataset
def solve(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    weights: Weights = None,
    priors: Priors = None,
    method: str = "auto",
    deterministic: bool = False,
    time_limit: float | None = None,
    gap: Number | None = None,
    start: Start = None,
    progress: Progress | None = None,
) -> Solution:
    """The lowest adversarial risk that any classifier can reach on this data, with its proof.

    `X` holds one point a row, or is a `Dataset`. A `method` other than "auto" solves one explicit
    program of the papers. `deterministic` allows only classifiers that do not randomize.

    After `time_limit` seconds, or once the bounds are within `gap` of each other, the result has the
    bounds proved so far. `start` takes one or several earlier certificates, of this budget or of others.
    `progress` is called a few times a second with the time, the stage and both bounds.
    """
    call = LongCall(time_limit, progress, gap)
    data, threat = problem(X, y, threat, weights, priors)
    one_of(method, METHODS, "the method")
    if deterministic and method != "auto":
        raise InputError(f"the {method} program is over randomized classifiers; leave out the method")
    starts = read_starts(start, threat)
    ledger = Ledger(threat.on(data), deterministic=deterministic)
    look_ahead(ledger)

    def by_method(own: Ledger, method: str, starts: list[Certificate]) -> object:
        """Fill a ledger, and return the solution's `details`."""
        seed = best_of(own.certificate(), starts) if starts else None
        if deterministic:
            from exactrisk.solvers.deterministic.solver import solve_deterministic

            return solve_deterministic(own, seed)
        if seed is not None:
            resume(own, seed)
        if method != "auto":
            from exactrisk.formulations import solve_explicitly

            return solve_explicitly(own, method)
        optimize(own, None if seed is None else seed.groups)
        return None

    def solved(geometry: Geometry) -> Ledger:
        by_method(nearby := Ledger(geometry, ledger.store, deterministic), "auto", [])
        return nearby

    solution = fill(ledger, lambda: by_method(ledger, method, starts), call, method)
    notes = list(solution.notes)
    if data.points.epsilon:
        call.attempt(lambda: notes.extend(rounding_notes(ledger, solved)))
    return call.deliver(replace(solution, notes=tuple(notes)))


def optimize(ledger: Ledger, hints: Groups | None = None) -> Groups | None:
    """Close the ledger's gap, and return groups that make good `hints` at a larger budget."""
    if ledger.lower == ledger.upper:
        return hints
    if ledger.geometry.threat.allowance is None:
        return solve_fast(ledger, hints)
    from exactrisk.solvers.wasserstein import solve_wasserstein

    return solve_wasserstein(ledger, hints)


def fill(ledger: Ledger, job: Callable[[], Any], call: LongCall, method: str = "auto") -> Solution:
    """Let a job fill the ledger until it is done or cut short. Its result becomes the solution's `details`."""
    details: list[Any] = [None]
    note = call.attempt(lambda: details.append(job()), ledger, refuse_large=method != "auto")
    certificate, notes, stop_reason = ledger.certificate(), [note] if note else [], call.stop_reason
    if certificate.lower == certificate.upper:
        notes, stop_reason = scale_notes(ledger.geometry, certificate.upper), None
    proved = certificate, ledger.data, ledger.geometry, method, dict(call.stage_seconds), details[-1]
    return Solution(*proved, notes=tuple(notes), stop_reason=stop_reason)
