"""Proved bounds on the cross-entropy while the solver is still at work.

The lower bound needs no search. The upper one needs a search of all groups, whose time rises steeply with the
number of classes. So where that would not end in time, the problem is solved on a few classes at once, for several
choices that cover them all, and the classifier tosses a coin between the choices.
"""

from __future__ import annotations

import math
import time
from contextlib import suppress

import numpy as np

from exactrisk.certify.entropy.estimate import EntropyEstimate
from exactrisk.certify.entropy.ledger import EntropyLedger
from exactrisk.data import Array
from exactrisk.errors import LimitError
from exactrisk.runtime import current, for_at_most, tick
from exactrisk.solvers.randomized.defence import SEARCHES, search_seconds
from exactrisk.solvers.randomized.estimate import FEW
from exactrisk.solvers.randomized.repair import offer_estimate

FIRST = 1.0  # seconds; a run that is over sooner proves only its final answer
SHARE, UNHURRIED_SHARE = 0.7, 0.2  # of the time so far, for upper bounds: with a deadline or a gap, and without
FEWEST, GROWTH = 3, 1.4  # classes at once, and how their number rises
ORDERS = 200  # of the classes, tried for the one that keeps rivals apart


class EntropyInterim:
    def __init__(self, ledger: EntropyLedger, estimate: EntropyEstimate) -> None:
        self.ledger, self.estimate, self.start = ledger, estimate, time.monotonic()
        self.lower_due = self.upper_due = self.start + min(FIRST, current().remaining / 5)
        self.classes = np.unique(ledger.data.labels[ledger.rows])
        self.size = FEWEST  # classes at once
        self.random = np.random.default_rng(0)

    def __call__(self) -> None:
        """Prove what is due. The solver calls this between its steps."""
        start, watch = time.monotonic(), current()
        if start >= min(self.lower_due, self.upper_due):
            tick("interim bounds")
            self.ledger.offer_multipliers(*self.estimate.multipliers())
            now = time.monotonic()
            self.lower_due = now + max(6 * (now - start), (now - self.start) / 5)
        if start >= self.upper_due:
            spent, left = time.monotonic() - self.start, watch.remaining
            share = SHARE if watch.gap or left < math.inf else UNHURRIED_SHARE
            # One long search proves more than two short ones, so the last gets nearly all that is left.
            self.defend(0.9 * left if left < 3 * spent else share * spent)
            now = time.monotonic()
            self.upper_due = now + min((now - self.start) / 2, watch.remaining / 4)

    def conclude(self) -> None:
        """Prove the most that the estimate gives, in about as much time again as it took."""
        self.ledger.offer_multipliers(*self.estimate.multipliers())
        self.defend(min(2 * (time.monotonic() - self.start), 0.9 * current().remaining))

    def defend(self, seconds: float) -> None:
        """Offer potentials on ever more classes, for about this long."""
        ledger, deadline = self.ledger, time.monotonic() + seconds
        with suppress(LimitError, MemoryError), for_at_most(1.5 * seconds + 0.5):
            if ledger.store.covers(ledger.geometry) and self._offer(self.estimate, seconds):
                return
            most = len(self.classes)  # at once, as far as is known
            while self.size <= most and time.monotonic() < deadline:
                if not self._cover(deadline):
                    most, self.size = self.size - 1, max(self.size - 1, FEWEST)
                elif self.size == most:
                    return
                else:
                    self.size = min(math.ceil(GROWTH * self.size), most)

    def _cover(self, deadline: float) -> bool:
        """Offer each of some choices that cover the classes, unless there is no time for it."""
        if self.size == len(self.classes):
            return self._offer(self.estimate, deadline - time.monotonic())
        ledger, choices = self.ledger, self._choices()
        for done, classes in enumerate(choices):
            now = time.monotonic()
            due = now + (deadline - now) * min(1, 1.5 / (len(choices) - done))
            part = self._solved(ledger.rows[np.isin(ledger.data.labels[ledger.rows], classes)], now + (due - now) / 4)
            if not self._offer(part, due - time.monotonic()):
                return False
        return True

    def _choices(self) -> list[Array]:
        """Windows on a cycle of the classes that cover them about evenly, with classes that rarely meet together."""
        count, labels = len(self.classes), np.searchsorted(self.classes, self.ledger.data.labels)
        # Past half of the classes, it is the gaps between the windows that must cover them.
        number = math.ceil(count / self.size if 2 * self.size <= count else min(count / (count - self.size), 4))
        windows = (np.arange(number)[:, None] * count // number + np.arange(self.size)) % count
        pool, meetings = self.estimate.pool, np.zeros((count, count))
        owners, first, second = pool.groups.pairs()
        np.add.at(meetings, (labels[first], labels[second]), pool.masses[owners])
        tries = (self.random.permutation(count)[windows] for _ in range(ORDERS))
        return list(self.classes[min(tries, key=lambda choices: meetings[choices[..., None], choices[:, None]].sum())])

    def _solved(self, rows: Array, patience: float) -> EntropyEstimate:
        conflicts = self.ledger.conflicts_among(rows)
        part = EntropyEstimate(self.ledger, rows, conflicts)
        if len(conflicts):
            part.adopt(self.estimate.guess())
            part.alone = part.demand / 4
            part.sweep(10)
            while part.explore() > FEW and (part.is_young or time.monotonic() < patience):
                pass
        return part

    def _offer(self, estimate: EntropyEstimate, seconds: float) -> bool:
        """Its potentials, if a sample of the search says that there is time to check them."""
        ledger, potentials = self.ledger, estimate.by_row(estimate.feasible())
        conflicts = ledger.conflicts_among(np.sort(estimate.rows))
        allowed = max(seconds, 0.05) / SEARCHES
        if len(conflicts) and search_seconds(ledger, conflicts, potentials, allowed) > allowed:
            return False
        offer_estimate(ledger, potentials, conflicts)
        return True
