"""How many budgets share one clock: a quick pass over all, then the time goes to the widest gaps.

An attack holds at every larger budget and potentials at every smaller one, so each budget starts
from the best that any other has proved for it, and ends with that too.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.api import optimize
from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.certify.curves.truncation import Truncation, truncated
from exactrisk.data import brief
from exactrisk.errors import LimitError
from exactrisk.ledger import Ledger, LongCall
from exactrisk.ledger.starts import resume
from exactrisk.proof.bounds import carried, joined
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.check import Violation
from exactrisk.results.solution import Solution
from exactrisk.runtime import tick
from exactrisk.solvers.randomized.dense import count_conflicts, fits
from exactrisk.solvers.randomized.greedy import stack_classes
from exactrisk.threats import Groups, Threat

QUICK_SHARE = 0.25  # of the time, for the first pass
LATER_SHARE = 0.9  # of a budget's part of the time left, for its next turn
SHORTEST, LONGEST_QUICK = 0.4, 5.0  # seconds in a turn; a shorter one would be spent on starting
FEW_CONFLICTS, MOST_CONFLICTS = 2_000_000, 50_000_000  # in a pass over the distances that budgets share
CONFLICTS_A_SECOND = 200_000  # of the time left, which keeps that pass to a small part of it
TERMS_A_SECOND = 5e10  # about, in that pass; each pair costs as much as 50 more features


@dataclass(eq=False)
class Task:
    """The work on one budget."""

    threat: Threat
    ledger: Ledger | None = None
    hints: Groups | None = None
    spent: float = 0.0
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    done: bool = False
    note: str = ""  # why it is done though its bounds differ
    stop_reason: str | None = None  # the same, as a `Result` has it
    truncated: dict[int, Fraction] = field(default_factory=dict)  # by the largest size of a group


class Schedule:
    def __init__(self, family: BudgetFamily, threats: Iterable[Threat], call: LongCall, gap: Fraction) -> None:
        self.family, self.call, self.gap = family, call, gap
        by_strength = {threat.strength: threat for threat in threats}
        self.strengths = sorted(by_strength)
        self.tasks = [Task(by_strength[strength]) for strength in self.strengths]
        self._trivial = family.ledger(family.threat).certificate()  # it holds at every budget
        self._lower = np.full(len(self.tasks), float(self._trivial.lower))
        self._upper = np.full(len(self.tasks), float(self._trivial.upper))
        # Where the search needs witnesses, another budget's search may ask for others.
        self._potentials_carry = not family.geometry.needs_witness(len(family.data.classes))
        self._busy = 0  # the task at work, whose ledger is ahead of those floats
        self._allowed = math.inf
        self._sharing = family.threat.allowance is None  # or else the conflicts depend on the multiplier
        self._plateau: tuple[int, Certificate] | None = None  # the last optimum, after its count of conflicts

    def truncate(self, sizes: list[int]) -> None:
        """The best attack with groups of each of the ascending sizes. This must come before any other attack."""
        for size in sizes:
            for index, task in enumerate(self.tasks):

                def job(ledger: Ledger, task: Task = task, size: int = size) -> None:
                    task.truncated.update(truncated(ledger, [size], ledger.attack.groups))

                self._share_distances(index)
                self._turn(index, job, math.inf)

    def resume(self, starts: list[Certificate]) -> None:
        """Check each start at the nearest budget where it holds. Attacks need no search, so they come first."""
        for start in starts:
            if (index := bisect_left(self.strengths, start.threat.strength)) < len(self.tasks):
                self._adopt(index, joined(start.threat, start, self._trivial))
        for start in sorted(starts, key=lambda start: start.threat.strength):
            index = bisect_right(self.strengths, start.threat.strength) - 1
            if index >= 0 and start.upper < self._best(index).upper:
                self._share_distances(index)
                self._adopt(index, joined(start.threat, self._trivial, start))

    def solve(self, seconds: float = math.inf) -> None:
        """Close the gaps, in a quick pass and then in turns that add up to `seconds`."""
        self._allowed, count = seconds, len(self.tasks)
        for index in reversed(range(count if self.family.threat.hard else 0)):
            # Where the budget joins everything, no conflict is needed.
            self._turn(index, stack_classes, max(self._left() / 10, SHORTEST))
            if self._own(index).lower < self._own(index).upper:
                break
            self.tasks[index].done = True
        quick, data = QUICK_SHARE * self._left(), self.family.data
        # If the distances alone may take all the time, each budget first gets the attack that needs few of them.
        slow_pass = len(data) ** 2 / 2 * (data.dimension + 50) / TERMS_A_SECOND > self.call.remaining / 3
        for index in self._open():
            length = min(max(quick / (count - index), SHORTEST), LONGEST_QUICK)
            quick -= self._improve(index, length, share=not slow_pass)
        self._allowed = seconds
        while (waiting := self._open()) and self._left() > 0:
            gaps = np.minimum.accumulate(self._upper[::-1])[::-1] - np.maximum.accumulate(self._lower)
            # A gap that does not yield must not take all the time. A closed one only awaits its check.
            index = max(waiting, key=lambda i: gaps[i] / math.sqrt(SHORTEST + self.tasks[i].spent) or math.inf)
            self._improve(index, self._turn_length(index, gaps[index] / (gaps[waiting].sum() or 1)))

    def solution(self, threat: Threat, cause: str, sizes: list[int]) -> Solution:
        """The bounds so far. `cause` says why the work has ended, if it was cut short."""
        index = bisect_left(self.strengths, threat.strength)
        task, certificate = self.tasks[index], self._best(index, self._potentials_carry)
        if not task.spent and index != self._busy:
            cause = f"{cause} before this budget was started"
        certificate = carried(self.family.data, threat, certificate, certificate)  # equally strong, but as it was given
        note, reason = (task.note, task.stop_reason) if task.done else (cause, self.call.stop_reason or "time limit")
        fields: dict[str, Any] = {"seconds": dict(task.seconds)}
        if note and certificate.lower < certificate.upper:
            fields |= {"notes": (note,), "stop_reason": reason}
        if sizes:
            fields |= {"kind": Truncation, "sizes": sizes, "bounds": dict(task.truncated)}
        return self.family.solution(certificate, **fields)

    def _open(self) -> list[int]:
        return [index for index, task in enumerate(self.tasks) if not task.done]

    def _left(self) -> float:
        return min(self._allowed, self.call.remaining)

    def _turn_length(self, index: int, share: float) -> float:
        """For a budget with this share of all the gaps. One long search proves more than two short ones."""
        left, spent = self._left(), max(self.tasks[index].spent, SHORTEST)
        if share == 1:
            return left
        if left == math.inf:
            return 4 * spent
        length = max(LATER_SHARE * share * left, spent)
        return left if length > left / 2 else length

    def _own(self, index: int) -> Certificate:
        ledger = self.tasks[index].ledger
        return ledger.certificate() if ledger else self._trivial

    def _best(self, index: int, potentials_too: bool = True) -> Certificate:
        """The best attack of this budget or a smaller one, with the best potentials of this or a larger one."""
        weaker = index - int(np.argmax(self._lower[index::-1]))
        stronger = index + int(np.argmin(self._upper[index:])) if potentials_too else index
        own, busy = self._own(index), self._busy
        attacks = [own, self._own(weaker), self._own(min(busy, index))]
        defences = [own, self._own(stronger), self._own(max(busy, index) if potentials_too else index)]
        attack, defence = max(attacks, key=lambda one: one.lower), min(defences, key=lambda one: one.upper)
        return carried(self.family.data, self.tasks[index].threat, attack, defence)

    def _adopt(self, index: int, seed: Certificate) -> None:
        self._turn(index, lambda ledger: resume(ledger, seed), math.inf)

    def _improve(self, index: int, seconds: float, share: bool = True) -> float:
        """Give a budget a turn of at most this length, and return how long it took."""
        task, seed = self.tasks[index], self._best(index)
        if self._left() <= 0:
            return 0.0
        if self._potentials_carry and seed.upper - seed.lower > self.gap:
            seed = self._best(index, potentials_too=False)  # searching them again would add nothing
        if share and seed.lower < self.family.ceiling:
            self._share_distances(index)

        def job(ledger: Ledger) -> None:
            resume(ledger, seed)
            self._try_plateau(ledger)
            below = self.tasks[max(index - 1, 0)]
            if ledger.estimate is None and below.ledger:
                ledger.estimate = below.ledger.estimate
            task.hints = optimize(ledger, below.hints)
            if ledger.lower == ledger.upper and self.family.covers(task.threat):
                self._plateau = len(ledger.conflicts()), ledger.certificate()

        start = self.call.elapsed
        finished = self._turn(index, job, min(seconds, self._left()), self.gap)
        own, taken = self._own(index), self.call.elapsed - start
        if 0 < own.upper - own.lower <= self.gap:
            task.stop_reason = "gap"
            task.note = f"stopped as asked, since the bounds are within {brief(self.gap)} of each other"
        task.done = bool(finished or task.note or own.lower == own.upper)
        task.spent += taken
        self._allowed -= min(taken, seconds)  # the rest went on compiling
        return taken

    def _try_plateau(self, ledger: Ledger) -> None:
        """With no new conflict the last optimum may still hold, and checking it costs less than solving."""
        threat = ledger.geometry.threat
        if self._plateau and threat.hard and ledger.lower < ledger.upper and self.family.covers(threat):
            count, optimum = self._plateau
            if count == len(ledger.conflicts()) and optimum.lower == ledger.lower:
                with suppress(Violation):
                    resume(ledger, optimum)

    def _turn(self, index: int, job: Callable[[Ledger], object], seconds: float, gap: Fraction | None = None) -> bool:
        """Run a job on a budget's ledger, and return whether it came to its end."""
        task = self.tasks[index]
        ledger = task.ledger = task.ledger or self.family.ledger(task.threat)
        self.call.bounds, self.call.subject = ledger, task.threat.describe()
        turn, self._busy = LongCall(seconds, gap=gap), index
        try:
            note = turn.attempt(lambda: job(ledger), ledger)
        finally:
            self._lower[index], self._upper[index] = ledger.lower, ledger.upper
            task.seconds = task.seconds | {
                name: task.seconds.get(name, 0) + t for name, t in turn.stage_seconds.items()
            }
            ledger.store.forget_part()
        if note and not turn.is_over():  # the memory is full, or the solver has failed
            task.note, task.stop_reason = note, turn.stop_reason
        return note is None

    def _share_distances(self, index: int) -> None:
        """Find this budget's conflicts, and with them those of as many larger ones as is cheap."""
        if not self._sharing or self.family.covers(self.tasks[index].threat):
            return
        self.call.subject = self.tasks[index].threat.describe()
        later = [self.tasks[i].threat for i in self._open() if i > index]
        threats = [self.tasks[index].threat, *later]
        cheap = max(FEW_CONFLICTS, CONFLICTS_A_SECOND * self.call.remaining, 4 * self._conflict_count(threats[0]))

        def is_dear(threat: Threat) -> bool:
            count = self._conflict_count(threat)
            return count > min(cheap, MOST_CONFLICTS) or not fits(2 * count)

        reach = bisect_left(threats, True, key=is_dear)
        try:
            if reach:
                self.family.widen(threats[reach - 1])
        except (LimitError, MemoryError):
            reach = 0
        self._sharing = reach > 0  # or else each budget's solver does what it can alone

    def _conflict_count(self, threat: Threat) -> float:
        tick("conflicts")
        return count_conflicts(self.family.geometry.under(threat), self.family.rows, FEW_CONFLICTS)
