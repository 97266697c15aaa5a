"""Many independent solves, through joblib: on this machine's cores, or on a cluster."""

from __future__ import annotations

import os
import warnings
from collections.abc import Generator, Iterable
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np

from exactrisk.api import solve
from exactrisk.data import Dataset, Number, as_list, whole_number
from exactrisk.errors import InputError
from exactrisk.ledger import LongCall, Progress
from exactrisk.ledger.calls import read_gap
from exactrisk.proof.certificate import Certificate
from exactrisk.results.proof import Proof
from exactrisk.results.series import Series
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Watch
from exactrisk.text import Fact, Record, data_terms
from exactrisk.text.result import first_stop
from exactrisk.threats import Data, Labels, Priors, Threat, Weights, problem, takes_dataset
from exactrisk.threats.abilities import Columnwise

Answer = tuple[int, Certificate, dict[str, Any]]  # a problem's number, its proof, and its notes and reason to stop


class Run(Proof):
    """One solve of a sweep, checked by its worker. `data` has this run's own rows and weights."""

    classes: tuple[Any, ...] | None
    resample: int | None

    @property
    def solution(self) -> Solution:
        return Solution(
            self.certificate, self.data, self.threat.on(self.data), notes=self.notes, stop_reason=self.stop_reason
        )


class Sweep(Series[Run]):
    """The runs, by class pair, then by resample, then by threat."""

    data: Dataset  # all of it, before pairs and resamples

    def entries(self) -> Record:
        return {"status": self.status, "runs": self.records(), "data": self.data}

    def facts(self) -> list[Fact]:
        return data_terms(self.data)

    def records(self) -> list[Record]:
        return [
            dict(zip(("first_class", "second_class"), run.classes or (None, None), strict=True))
            | {"resample": run.resample, "threat": run.threat}
            | run.bounds_record()
            for run in self
        ]

    def tables(self) -> dict[str, list[Record]]:
        return {"": self.records()}


@takes_dataset
def sweep(
    X: Data,
    y: Labels = None,
    threats: Threat | Iterable[Threat] | None = None,
    *,
    pairs: bool = False,
    resamples: int = 0,
    seed: int = 0,
    weights: Weights = None,
    priors: Priors = None,
    time_limit: float | None = None,
    gap: Number | None = None,
    n_jobs: int | None = -1,
    progress: Progress | None = None,
) -> Sweep:
    """Solve under each of the `threats`; with `pairs`, for each two classes alone; and for each resample.

    A resample draws each class's rows again, with replacement, and keeps the class's total weight.
    `time_limit` and `gap` are for each solve. `n_jobs` goes to joblib, whose `parallel_config` chooses the
    backend. `progress` hears of each run as it ends, and after Ctrl-C the result has those that had.
    """
    call = LongCall(progress=progress)
    if not (listed := as_list(threats)):
        raise InputError("the list of threats is empty")
    data = problem(X, y, listed[0], weights, priors)[0]
    resamples, seed = whole_number(resamples, "resamples"), whole_number(seed, "the seed")
    if n_jobs == 0:
        raise InputError("the number of jobs must be 1 or more, or -1 for one a core")
    Watch(time_limit)  # refuses a bad limit here, rather than in each worker
    limits = {"time_limit": time_limit, "gap": read_gap(gap)}
    weighted = data.classes[data.class_weights.numerators > 0].tolist()
    if pairs and len(weighted) < 2:
        raise InputError("class pairs need two classes with weight")
    parts: list[tuple[Dataset, Any, int | None]] = []
    for classes in combinations(weighted, 2) if pairs else [None]:
        chosen = data if classes is None else data.of_classes(classes)
        for resample in range(resamples) if resamples else [None]:
            parts.append((chosen if resample is None else _resampled(chosen, [seed, resample]), classes, resample))
    tasks = list(product(parts, listed))
    runs: dict[int, Run] = {}
    problems = [
        problem(part, None, one.among(data, part) if isinstance(one, Columnwise) else one) for (part, *_), one in tasks
    ]
    answers = _answers(problems, limits, n_jobs)
    try:
        for number, certificate, ending in answers:
            _, classes, resample = tasks[number][0]
            run = runs[number] = Run(certificate, problems[number][0], classes, resample, **ending)
            if progress:
                stage = f"{run.threat.describe()}: {len(runs):,} of {len(tasks):,} runs done"
                progress(call.elapsed, stage, run.lower, run.upper)
    except KeyboardInterrupt:
        call.interrupt()
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib counts the tasks that it cancels
            answers.close()
    missing = len(tasks) - len(runs)
    notes = (f"interrupted: {missing:,} of {len(tasks):,} runs are missing",) if missing else ()
    reason = call.stop_reason or first_stop(runs.values())
    return call.deliver(Sweep(tuple(runs[number] for number in sorted(runs)), data, notes=notes, stop_reason=reason))


def _answers(
    problems: list[tuple[Dataset, Threat]], limits: dict[str, Any], n_jobs: int | None
) -> Generator[Answer, None, None]:
    """Each problem's answer, as soon as it is there. Leaving the loop stops the workers."""
    from joblib import Parallel, delayed

    try:
        parallel = Parallel(n_jobs, return_as="generator_unordered")
    except ValueError:  # some backends hand over all results at the end
        parallel = Parallel(n_jobs)
    # A starting worker would otherwise import files of the working folder, such as a random.py, as modules.
    was_safe = "PYTHONSAFEPATH" in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield from parallel(delayed(_solve)(number, *both, limits) for number, both in enumerate(problems))
    finally:
        if not was_safe:
            os.environ.pop("PYTHONSAFEPATH", None)


def _solve(number: int, data: Dataset, threat: Threat, limits: dict[str, Any]) -> Answer:
    solution = solve(data, threat, **limits)
    return number, solution.certificate, {"notes": solution.notes, "stop_reason": solution.stop_reason}


def _resampled(data: Dataset, seed: list[int]) -> Dataset:
    """Each row's weight is multiplied by how often it was drawn, so rows keep their numbers."""
    rng = np.random.default_rng(seed)
    counts, weighted = np.zeros(len(data), np.int64), data.weights.numerators > 0
    for label in range(len(data.classes)):
        rows = np.flatnonzero((data.labels == label) & weighted)
        np.add.at(counts, rng.choice(rows, len(rows)), 1)
    redrawn = data.with_weights(data.weights.numerators * counts)
    return replace(redrawn.with_priors(list(data.class_weights)), options=data.options)
