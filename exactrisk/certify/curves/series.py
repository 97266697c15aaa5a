"""One data set at many budgets, paying once for what they share."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from exactrisk.api import Progress
from exactrisk.certify.curves.budgets import Budget, strength
from exactrisk.data.dataset import Dataset
from exactrisk.errors import LimitError
from exactrisk.results.ledger import Ledger
from exactrisk.results.plans import pooled_weights
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Stopped, Watch, tick
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.threats.base import Conflicts, Pairs
from exactrisk.threats.groups import Groups
from exactrisk.threats.metric import Metric


class Series:
    """Threats that differ only in strength share their distances, their groups and one clock.

    An attack stays valid under a stronger threat, and potentials under a weaker one. Either is
    checked again by the ledger that borrows it.
    """

    def __init__(self, data: Dataset, metric: str, watch: Watch, progress: Progress | None = None) -> None:
        self.data, self.watch, self.progress = data, watch, progress
        self.metric = Metric(metric, data.points)
        self.ceiling = 1 - max(data.class_weights)  # the risk of the best constant classifier
        self.interrupted = False
        self._widest: tuple[Fraction, Conflicts] | None = None
        self._hints: Groups | None = None
        self._latest: Ledger | None = None

    def widen(self, threat: Budget, observer: Callable[[list[Pairs]], None] | None = None) -> None:
        """One pass over the distances, which serves every weaker threat."""
        if self._widest is None or strength(threat) > self._widest[0]:
            tick("conflicts")
            rows = np.flatnonzero(pooled_weights(self.data).numerators)
            self._widest = strength(threat), threat.on(self.data, self.metric).conflicts(rows, observer)

    def conflicts(self, threat: Budget) -> Conflicts | None:
        """The threat's conflicts, if `widen` has found those of one at least as strong."""
        if self._widest is None or strength(threat) > self._widest[0]:
            return None
        return threat.on(self.data, self.metric).narrow(self._widest[1])

    def ledger(self, threat: Budget) -> Ledger:
        self._latest = Ledger(threat.on(self.data, self.metric), self.conflicts(threat))
        return self._latest

    def close(self, ledger: Ledger) -> None:
        """Solve, starting from the groups that the last budget kept."""
        self._latest = ledger
        if ledger.lower < ledger.upper:
            self._hints = solve_fast(ledger, self._hints)

    def attempt(self, job: Callable[[], object], watch: Watch) -> str | None:
        """Run a job on a watch of its own. Returns why it was cut short, if it was."""
        try:
            if self.interrupted and not watch.remaining:
                raise Stopped(interrupted=True)
            watch.run(job, lambda: self.report(watch.stage))
        except Stopped as stop:
            self.interrupted |= stop.interrupted
            return f"{stop} during {watch.stage}"
        except (LimitError, MemoryError) as error:
            return f"stopped during {watch.stage}: {error if isinstance(error, LimitError) else 'memory limit'}"
        finally:
            watch.enter("done")
        return None

    def share(self, fraction: float = 1.0) -> Watch:
        """A watch with this fraction of the time that is left."""
        return Watch(0 if self.interrupted else fraction * self.watch.remaining)

    def report(self, stage: str) -> None:
        ledger = self._latest
        if self.progress and ledger:
            stage = f"{ledger.geometry.threat.describe()}: {stage}"
            self.progress(self.watch.elapsed, stage, ledger.lower, ledger.upper)
        elif self.progress:
            self.progress(self.watch.elapsed, stage, Fraction(0), self.ceiling)


def solution_of(ledger: Ledger, seconds: dict[str, float] | None = None, note: str | None = None) -> Solution:
    certificate = ledger.certificate()
    notes = (note,) if note and certificate.lower < certificate.upper else ()
    return Solution(certificate, ledger.data, ledger.geometry, "auto", dict(seconds or {}), notes)


def borrow_attack(ledger: Ledger, weaker: Solution) -> None:
    if weaker.lower > ledger.lower:
        ledger.offer_attack(weaker.certificate.groups, weaker.certificate.masses)


def borrow_potentials(ledger: Ledger, stronger: Solution) -> None:
    if stronger.upper < ledger.upper:
        ledger.offer_potentials(stronger.potentials)
