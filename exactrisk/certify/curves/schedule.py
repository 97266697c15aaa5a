"""In which order a list of budgets is solved, and how it shares a time limit."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable
from fractions import Fraction
from functools import partial

from exactrisk.certify.curves.budgets import Budget, strength
from exactrisk.certify.curves.series import Series, borrow_attack, borrow_potentials, solution_of
from exactrisk.errors import LimitError
from exactrisk.proof.check import Violation
from exactrisk.results.ledger import Ledger
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Watch
from exactrisk.solvers.randomized.greedy import stack_classes
from exactrisk.threats import Ball

GRACE = 0.4  # seconds past the deadline in which budgets may still lend each other their bounds


def solve_all(series: Series, threats: Iterable[Budget]) -> dict[Fraction, Solution]:
    """A solution for each threat, by its strength."""
    ordered = [threat for _, threat in sorted({strength(threat): threat for threat in threats}.items())]
    schedule, pending = _Schedule(series), list(ordered)
    while pending and schedule.stack(pending[-1]):
        pending.pop()
    series.attempt(partial(_widen_within_memory, series, pending), series.share())
    # Weakest first, and none may starve the later ones. A second round spends the time left over.
    for _ in range(1 if series.watch.remaining == math.inf else 2):
        for done, threat in enumerate(pending):
            schedule.solve(threat, series.share(2 / (len(pending) - done + 1)))
        pending = [threat for threat in pending if strength(threat) not in schedule.finished]
    schedule.tighten(pending)
    return schedule.solutions


def _widen_within_memory(series: Series, threats: list[Budget]) -> None:
    for threat in reversed(threats):
        with contextlib.suppress(LimitError, MemoryError):
            return series.widen(threat)


class _Schedule:
    def __init__(self, series: Series) -> None:
        self.series = series
        self.solutions: dict[Fraction, Solution] = {}
        self.finished: set[Fraction] = set()
        self._open: dict[Fraction, Ledger] = {}  # of the runs that were cut short
        self._previous: tuple[int, Solution] | None = None  # the last one finished, with its conflicts' count

    def stack(self, threat: Budget) -> bool:
        """Solve without conflicts, if the budget joins everything."""
        if not isinstance(threat, Ball):
            return False
        ledger, watch = self.series.ledger(threat), self.series.share()
        self.series.attempt(partial(stack_classes, ledger), watch)
        if ledger.lower == ledger.upper:
            self._finish(threat, solution_of(ledger, watch.stage_seconds))
        return ledger.lower == ledger.upper

    def solve(self, threat: Budget, watch: Watch) -> None:
        if not watch.remaining:
            return
        ledger = self._open.pop(strength(threat), None) or self.series.ledger(threat)
        note = self.series.attempt(partial(self._close, ledger), watch)
        self.solutions[strength(threat)] = solution = solution_of(ledger, watch.stage_seconds, note)
        if note and solution.status != "optimal":
            self._open[strength(threat)] = ledger
            return
        self._finish(threat, solution)
        if not note:
            self._previous = len(ledger.conflicts()), solution

    def _close(self, ledger: Ledger) -> None:
        """On a plateau the last certificate still holds, and checking it costs less than solving."""
        if self._previous and ledger.geometry.hard and not self._open:
            count, previous = self._previous
            if previous.lower == self.series.ceiling or count == len(ledger.conflicts()):
                with contextlib.suppress(Violation):
                    borrow_potentials(ledger, previous)
                    borrow_attack(ledger, previous)
        self.series.close(ledger)

    def _finish(self, threat: Budget, solution: Solution) -> None:
        self.solutions[strength(threat)] = solution
        self.finished.add(strength(threat))
        self.series.report("done")

    def tighten(self, unfinished: list[Budget]) -> None:
        """Give each budget the best bounds that any other has proved for it."""
        series = self.series
        cause = "interrupted" if series.interrupted else "time limit reached"
        ledgers = {strength(one): self._open.get(strength(one)) or series.ledger(one) for one in unfinished}

        def lend() -> None:
            for level, ledger in ledgers.items():  # attacks first: they need no search
                weaker = [known for other, known in self.solutions.items() if other < level]
                if weaker:
                    borrow_attack(ledger, max(weaker, key=lambda known: known.lower))
            for level, ledger in ledgers.items():
                stronger = [known for other, known in self.solutions.items() if other > level]
                if stronger:
                    borrow_potentials(ledger, min(stronger, key=lambda known: known.upper))

        if ledgers:
            series.attempt(lend, Watch(series.share().remaining + GRACE))
        final = {}
        for level, ledger in ledgers.items():
            own = self.solutions.get(level)
            note = own.notes[0] if own else f"{cause} before this budget was started"
            final[level] = solution_of(ledger, own.seconds if own else None, note)
        self.solutions |= final
