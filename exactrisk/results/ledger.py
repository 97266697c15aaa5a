"""The best attack and the best potentials that the checker has accepted so far."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data.rationals import Array, Rationals
from exactrisk.proof.certificate import Certificate, provenance
from exactrisk.proof.check import attack_bound, potentials_bound
from exactrisk.results.plans import as_attack, pooled_weights
from exactrisk.runtime.watch import current
from exactrisk.threats.base import Conflicts, Geometry, Pairs, Witnesses
from exactrisk.threats.groups import Group, Groups
from exactrisk.witnesses.finder import Finder

# Where costs are only enclosed, potentials that suit the ceilings must shrink by some share to suit the floors.
SHRINKS = tuple(Fraction(1, 1 << bits) for bits in (31, 30, 26, 20, 11))


class CheckedAttack(NamedTuple):
    lower: Fraction
    groups: Groups
    masses: Rationals
    points: dict[Group, Rationals]


class CheckedPotentials(NamedTuple):
    upper: Fraction
    potentials: Rationals
    separators: dict[Group, Rationals]
    multiplier: Fraction = Fraction(0)  # of the attacker's allowance, where the threat has one


class Ledger:
    """Every method hands its answers in here, and a `Solution` is made from nothing else.

    It holds a certificate from the start: no point moves, and the heaviest class is always predicted.
    `conflicts` must come from trusted code, and cover `rows`.
    """

    def __init__(self, geometry: Geometry, conflicts: Conflicts | None = None) -> None:
        self.geometry, self.data = geometry, geometry.data
        self.weights = pooled_weights(self.data)
        self.rows = np.flatnonzero(self.weights.numerators)  # one of each set of twins, if it has weight
        self.finder = Finder(geometry)
        self._conflicts = conflicts
        self.among: Conflicts | None = None  # the conflicts of the last few rows that were asked about
        # Unchecked notes, from which a later run on this ledger goes on.
        self.estimate: Array | None = None  # of the optimal potentials
        self.defended: tuple[float, ...] | None = None  # the last upper bound's share of the rows, and its times
        self._last_checkpoint, self._checkpoint_seconds = 0.0, 0.0
        self.attack = self._check_attack(*as_attack(self.data, Groups.of([]), Rationals.of([])))
        heaviest = np.argmax(self.data.class_weights.numerators)
        self.defence = self._check_potentials(Rationals.whole(self.data.labels == heaviest))

    @property
    def lower(self) -> Fraction:
        return self.attack.lower

    @property
    def upper(self) -> Fraction:
        return self.defence.upper

    def conflicts(self, observer: Callable[[list[Pairs]], None] | None = None) -> Conflicts:
        """The conflict graph on `rows`. It is computed once, for the solver and the checker."""
        if self._conflicts is None:
            self._conflicts = self.geometry.conflicts(self.rows, observer)
        return self._conflicts

    def conflicts_among(self, rows: Array) -> Conflicts:
        """The conflict graph on some of the rows. It is kept for checking potentials that are 0 on the rest."""
        if len(rows) == len(self.rows):
            self.among = None
            return self.conflicts()
        chosen = np.zeros(len(self.data), dtype=bool)
        chosen[rows] = True
        known = [part for part in (self.among, self._conflicts) if part is not None and part.covered[rows].all()]
        self.among = known[0].among(chosen) if known else self.geometry.conflicts(rows)
        return self.among

    def offer_attack(self, groups: Groups, masses: Rationals) -> Fraction:
        """Check a solution of (3.6), keep it unless it is worse, and return its bound."""
        checked = self._check_attack(groups.sorted(), masses)
        if checked.lower >= self.lower:
            self.attack = checked
        return checked.lower

    def offer_plan(self, groups: Groups, masses: Rationals) -> Fraction:
        """Likewise for masses that need not add up to the weights. The groups must be able to meet."""
        return self.offer_attack(*as_attack(self.data, groups, masses))

    def offer_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> Fraction:
        """Check a solution of (3.13), keep it unless it is worse, and return its bound.

        Raises `Violation`, which holds some violated groups.
        """
        checked = self._check_potentials(potentials, multiplier)
        if checked.upper <= self.upper:
            self.defence = checked
        return checked.upper

    def shrinks(self) -> tuple[Fraction, ...]:
        """The shares to take off exactly optimal potentials, to be tried in turn until the checker accepts them.

        If the attack has irrational costs, unshrunk potentials are sure to fail, and their search is saved.
        """
        geometry, groups = self.geometry, self.attack.groups
        if geometry.hard:
            return (Fraction(0),)
        moved = groups.take(groups.sizes > 1)
        enclosed = geometry.floors(moved, self.finder).values.sum() < geometry.ceilings(moved, self.finder).values.sum()
        return SHRINKS if enclosed else (Fraction(0), *SHRINKS)

    def _check_attack(self, groups: Groups, masses: Rationals) -> CheckedAttack:
        finder = self.finder.fresh()
        return CheckedAttack(attack_bound(self.geometry, groups, masses, finder), groups, masses, finder.points)

    def _check_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> CheckedPotentials:
        finder = self.finder.fresh()
        among, whole = self.among, len(potentials) == len(self.data)
        covers = among is not None and whole and among.covered[self.data.twins[potentials.numerators > 0]].all()
        upper = potentials_bound(self.geometry, potentials, finder, among if covers else self._conflicts, multiplier)
        return CheckedPotentials(upper, potentials.reduced(), finder.separators, multiplier)

    def checkpoint_is_due(self) -> bool:
        """Whether to prove interim bounds now: a tenth of the time may go on them, and more near a deadline."""
        watch = current()
        pause = max(9 * self._checkpoint_seconds, 2.0, watch.elapsed / 4)
        if watch.remaining < math.inf:
            pause = min(pause, max(watch.remaining - 2 * self._checkpoint_seconds, self._checkpoint_seconds))
        return watch.elapsed - self._last_checkpoint >= pause

    @contextmanager
    def checkpoint(self) -> Iterator[None]:
        start = current().elapsed
        yield
        self._last_checkpoint = current().elapsed
        self._checkpoint_seconds = self._last_checkpoint - start

    def certificate(self) -> Certificate:
        attack, defence = self.attack, self.defence
        return Certificate(
            threat=self.geometry.threat,
            lower=attack.lower,
            upper=defence.upper,
            groups=attack.groups,
            masses=attack.masses,
            potentials=defence.potentials,
            witnesses=Witnesses(attack.points, defence.separators),
            multiplier=defence.multiplier,
            **provenance(self.data),
        )
