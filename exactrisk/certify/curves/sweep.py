"""Many independent solves, through joblib: on this machine's cores, or on a cluster."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import combinations, product
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.api import solve
from exactrisk.data.dataset import Dataset, as_dataset
from exactrisk.data.rationals import excerpt, float_above, float_below, spell
from exactrisk.errors import InputError
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.verify import Proof
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Watch
from exactrisk.threats import Threat
from exactrisk.threats.problem import problem

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class Run(Proof):
    """One solve of a sweep, checked by its worker. `data` has this run's own rows and weights."""

    classes: tuple[Any, ...] | None
    resample: int | None
    notes: tuple[str, ...]

    @property
    def solution(self) -> Solution:
        return Solution(self.certificate, self.data, self.threat.on(self.data), notes=self.notes)

    def record(self) -> dict[str, Any]:
        first, second = self.classes or (None, None)
        return {
            "first_class": first,
            "second_class": second,
            "resample": self.resample,
            "threat": self.threat.describe(),
            "lower": float_below(self.lower),
            "upper": float_above(self.upper),
            "status": self.status,
            "exact_lower": spell(self.lower),
            "exact_upper": spell(self.upper),
        }


class Sweep(tuple[Run, ...]):
    """The runs, by class pair, then by resample, then by threat."""

    def records(self) -> list[dict[str, Any]]:
        return [run.record() for run in self]

    def to_frame(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(self.records())

    def __repr__(self) -> str:
        from exactrisk.certify.curves.display import sweep_table

        return sweep_table(self)


def sweep(
    X: Any,
    y: Any = None,
    threats: Any = None,
    *,
    pairs: bool = False,
    resamples: int = 0,
    seed: int = 0,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    n_jobs: int | None = -1,
) -> Sweep:
    """Solve under each of the `threats`; with `pairs`, for each two classes alone; and for each resample.

    A resample draws each class's rows again, with replacement, and keeps the class's total weight.
    `time_limit` is for each solve. `n_jobs` goes to joblib, whose `parallel_config` chooses the backend.
    """
    from joblib import Parallel, delayed

    if isinstance(X, Dataset) and threats is None:
        y, threats = None, y
    listed = list(threats) if np.iterable(threats) else [threats]
    if not listed:
        raise InputError("the list of threats is empty")
    data = problem(X, y, listed[0], weights, priors)[0]
    for threat in listed:
        problem(data, threat=threat)
    for name, count in (("resamples", resamples), ("the seed", seed)):
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"{name} must be a whole number, 0 or more, not {excerpt(count)}")
    if n_jobs == 0:
        raise InputError("the number of jobs must be 1 or more, or -1 for one a core")
    Watch(time_limit)  # refuses a bad limit here, rather than in each worker
    weighted = data.classes[data.class_weights.numerators > 0].tolist()
    if pairs and len(weighted) < 2:
        raise InputError("class pairs need two classes with weight")
    parts: list[tuple[Dataset, Any, int | None]] = []
    for classes in combinations(weighted, 2) if pairs else [None]:
        chosen = data if classes is None else data.of_classes(classes)
        for resample in range(resamples) if resamples else [None]:
            parts.append((chosen if resample is None else _resampled(chosen, [seed, resample]), classes, resample))
    tasks = list(product(parts, listed))
    answers = Parallel(n_jobs)(delayed(_solve)(part[0], threat, time_limit) for part, threat in tasks)
    return Sweep(
        Run(proof, own, classes, resample, notes)
        for ((own, classes, resample), _), (proof, notes) in zip(tasks, answers, strict=True)
    )


def _solve(data: Dataset, threat: Threat, time_limit: float | None) -> tuple[Certificate, tuple[str, ...]]:
    solution = solve(data, threat, time_limit=time_limit)
    return solution.certificate, solution.notes


def _resampled(data: Dataset, seed: list[int]) -> Dataset:
    """Each row's weight is multiplied by how often it was drawn, so rows keep their numbers."""
    rng = np.random.default_rng(seed)
    counts, weighted = np.zeros(len(data), np.int64), data.weights.numerators > 0
    for label in range(len(data.classes)):
        rows = np.flatnonzero((data.labels == label) & weighted)
        np.add.at(counts, rng.choice(rows, len(rows)), 1)
    redrawn = as_dataset(data, weights=data.weights.numerators * counts, categorical=data.categories is not None)
    return replace(redrawn.with_priors(list(data.class_weights)), options=data.options)
