"""Proved bounds while the solver is still at work, and how much of the time goes on them."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

import numpy as np

from exactrisk.data import Rationals
from exactrisk.ledger import Ledger
from exactrisk.runtime import current, tick
from exactrisk.solvers.randomized.defence import defend
from exactrisk.solvers.randomized.estimate import Guess

FIRST = 1.0  # seconds; a run that is over sooner proves only its final answer
PATIENCE = 3.0  # seconds without an upper bound, after which rough potentials will do
SHARE = 0.5  # of the time so far, for one upper bound. As much again then goes to the solver, and more.
CLOSING_SHARE = 0.1  # instead, once the solver's end is in sight
CLOSING_WAIT = 10.0  # seconds; until then an end in sight is waited for, as it may only be compiling
LAST = 2  # the last upper bound is begun when the time left is this many times that spent
NARROW = 0.02  # a smaller gap earns less of that


class Interim:
    """It only reads the solver's guesses, so timing never changes the final certificate."""

    def __init__(self, ledger: Ledger, conflicts: float, with_upper: bool) -> None:
        self.ledger, self.conflicts, self.with_upper = ledger, conflicts, with_upper
        self.start = self._last_call = time.monotonic()
        first = min(FIRST, current().remaining / 4)
        self._attack_due, self._defence_due = self.start + first, self.start + first / 2
        self._attack_seconds = 0.0
        self._in_vain = 0.0  # the most seconds in which no better upper bound was found

    def __call__(self, guess: Callable[[], Guess], closing: bool = False) -> None:
        """Prove what is due. The solver calls this between its steps, and says if its own end is in sight."""
        now = time.monotonic()
        last_chance = current().remaining < 1.5 * (self._attack_seconds + now - self._last_call)
        if now >= self._attack_due or last_chance:
            self._attack(guess())
        if now >= self._defence_due and self.with_upper and self._is_ripe(known := guess()):
            spent, left = time.monotonic() - self.start, current().remaining
            share = CLOSING_SHARE if closing and not current().gap else SHARE
            share *= math.sqrt(min((self.ledger.upper - self.ledger.lower) / NARROW, 1))
            # One long search proves more than two short ones, so the last gets most of what is left.
            if left < LAST * spent:
                self._defend(known, (0.5 if known.is_rough else 0.9) * left)
            elif not closing or spent > CLOSING_WAIT or current().gap:
                self._defend(known, share * spent)
        self._last_call = time.monotonic()

    def conclude(self, guess: Guess) -> None:
        """Prove the most that this guess gives, in about twice the time that it took."""
        self._attack(guess)
        if self.with_upper:
            self._defend(guess, min(2 * (time.monotonic() - self.start), 0.85 * current().remaining))

    def _is_ripe(self, guess: Guess) -> bool:
        """Rough potentials prove little, and are only used if there has long been no bound at all."""
        if np.isnan(guess.potentials[self.ledger.rows]).any():
            return False
        trivial = self.ledger.upper == 1 - max(self.ledger.data.class_weights)
        return not guess.is_rough or (trivial and min(current().remaining, PATIENCE) < time.monotonic() - self.start)

    def _attack(self, guess: Guess) -> None:
        tick("interim bounds")
        start, self.ledger.estimate = time.monotonic(), guess.potentials
        # Rows that the masses overdraw leave some of their groups, which loses far less than scaling down would.
        self.ledger.offer_plan(guess.groups, Rationals.below(np.clip(guess.masses, 0, 1), 1 << 60))
        now = time.monotonic()
        self._attack_seconds = now - start
        self._attack_due = now + max(6 * self._attack_seconds, (now - self.start) / 5)

    def _defend(self, guess: Guess, seconds: float) -> None:
        tick("interim bounds")
        before = self.ledger.upper
        if seconds > 2 * self._in_vain:
            defend(self.ledger, guess, self.conflicts, seconds)
            self._in_vain = seconds if before - self.ledger.upper < NARROW / 20 and not guess.is_rough else 0.0
        now = time.monotonic()
        spent, left = now - self.start, current().remaining
        until_last = (left - LAST * spent) / (1 + LAST)
        self._defence_due = now + min(spent, until_last if until_last > 0 else left / 3)
