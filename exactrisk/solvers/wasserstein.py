"""A Wasserstein ball, solved through the penalties that put a price on its allowance.

Let an attack cause the error e at the mean cost c. The penalty with the multiplier s = 1 / tau finds the
attack with the largest e - s c, and its potentials bound the ball's risk by that plus s times the allowance.
At the right s the penalty has two best attacks, one within the allowance and one beyond it, and their mix
meets the bound. Going to the slope between the two best attacks so far finds that s in finitely many
rounds (Kelley's cutting planes). A linear program over all the groups seen so far makes them few.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np
import scipy.sparse

from exactrisk.data.rationals import Array, Rationals, float_below
from exactrisk.lp.exact import INTERIOR_FROM, solve_exactly
from exactrisk.lp.highs import Model
from exactrisk.lp.program import LinearProgram
from exactrisk.results.ledger import Ledger
from exactrisk.results.plans import as_attack
from exactrisk.runtime.watch import current, tick
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.solvers.randomized.greedy import stack_classes
from exactrisk.threats.base import Conflicts, Geometry
from exactrisk.threats.groups import Groups

SAME = 1e-7  # multipliers this near, relatively, are one to a floating-point program
OFF_COURSE = 0.05  # a long round is given up if its attack misses the allowance by this share
PAIRS_PER_ROW = 3
SAMPLE = 200  # rows whose nearest rivals suggest the first multiplier


class Outcome(NamedTuple):
    """An attack, with what it costs and the error that it causes."""

    cost: Fraction
    error: Fraction
    groups: Groups
    masses: Rationals

    @classmethod
    def of(cls, ledger: Ledger, groups: Groups, masses: Rationals) -> Outcome:
        moved = groups.sizes > 1
        costs = ledger.geometry.ceilings(groups.take(moved), ledger.finder).values
        return cls(masses.take(moved).dot(costs), 1 - masses.sum(), groups, masses)


def slope(low: Outcome, high: Outcome) -> Fraction:
    return (high.error - low.error) / (high.cost - low.cost)


def solve_wasserstein(ledger: Ledger, hints: Groups | None = None) -> Groups:
    """Close the gap of a ledger whose threat has an allowance. Returns groups that make good `hints`."""
    return _Search(ledger).run(hints)


class _RoundOver(Exception):
    """The present penalty need not be solved to its end."""


class _PenaltyLedger(Ledger):
    """The ledger of one round. It reports each new bound at once, so that a deadline loses nothing."""

    def __init__(self, geometry: Geometry, conflicts: Conflicts | None, report: Callable[[Ledger], None]) -> None:
        super().__init__(geometry, conflicts)
        self.report = report

    @property
    def known_conflicts(self) -> Conflicts | None:
        return self._conflicts

    def offer_attack(self, groups: Groups, masses: Rationals) -> Fraction:
        lower = super().offer_attack(groups, masses)
        self.report(self)
        return lower

    def offer_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> Fraction:
        upper = super().offer_potentials(potentials)
        self.report(self)
        return upper


class _Search:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.geometry = ledger, ledger.geometry
        self.allowance, self.allowance_above = cast(tuple[Fraction, Fraction], self.geometry.threat.allowance)
        self.outcomes = [Outcome.of(ledger, *as_attack(ledger.data, Groups.of([]), Rationals.of([])))]
        self.outcomes.append(Outcome.of(ledger, ledger.attack.groups, ledger.attack.masses))
        self.pool = _Pool(ledger)
        self.solved: list[Fraction] = []
        self.widest: tuple[Fraction, Conflicts] | None = None  # the lowest multiplier so far, and its conflicts

    def run(self, hints: Groups | None) -> Groups:
        ledger = self.ledger
        self.pool.add(ledger.attack.groups if hints is None else Groups.join([ledger.attack.groups, hints]))
        if ledger.lower == ledger.upper:
            return self.pool.groups
        multiplier = ledger.defence.multiplier or self._first_multiplier()
        while True:
            inner, finished = self._solve_penalty(multiplier)
            # Where costs are only enclosed, the ball's bounds can come no nearer than the penalty's.
            width = inner.upper - inner.lower + multiplier * (self.allowance_above - self.allowance)
            reachable = 2 * width if finished else 0
            if ledger.upper - ledger.lower <= reachable:
                return self.pool.groups
            multiplier = self._next_multiplier(multiplier, inner)
            if ledger.upper - ledger.lower <= reachable or multiplier in self.solved:
                return self.pool.groups

    def _solve_penalty(self, multiplier: Fraction) -> tuple[Ledger, bool]:
        """One round. Each may last as long as all before it, and longer while its attack is on course."""
        ledger, patience = self.ledger, 2 * current().elapsed + 1
        latest = self.outcomes[0]

        def report(inner: Ledger) -> None:
            nonlocal latest
            upper = inner.upper + multiplier * self.allowance_above
            if upper < ledger.upper:  # the inner ledger has run the very check that the outer one would
                ledger.defence = inner.defence._replace(upper=upper, multiplier=multiplier)
            if inner.attack.groups is not latest.groups:
                latest = Outcome.of(ledger, inner.attack.groups, inner.attack.masses)
                self._mix_in([latest])
            off_course = abs(latest.cost - self.allowance) > self.allowance * Fraction(OFF_COURSE)
            if ledger.lower == ledger.upper:
                raise _RoundOver
            if off_course and current().elapsed > patience and inner.upper < 1 - max(ledger.data.class_weights):
                raise _RoundOver

        geometry = self.geometry.under(self.geometry.threat.priced(multiplier))
        conflicts = geometry.narrow(self.widest[1]) if self.widest and self.widest[0] <= multiplier else None
        inner = _PenaltyLedger(geometry, conflicts, report)
        inner.finder, inner.estimate = ledger.finder, ledger.estimate  # no witness depends on tau
        with suppress(_RoundOver):
            best = max(self.outcomes, key=lambda one: one.error - multiplier * one.cost)
            inner.offer_attack(best.groups, best.masses)
            if multiplier * self.allowance >= 1:  # the allowance may pay for any meeting at all
                stack_classes(inner)
            self.pool.add(solve_fast(inner, self.pool.groups))
            self.solved.append(multiplier)
        ledger.estimate = inner.estimate
        if ledger.lower < ledger.upper:
            self.pool.add(inner.attack.groups)
        if ledger.lower < ledger.upper and conflicts is None and (conflicts := inner.known_conflicts):
            self.widest = multiplier, conflicts
            self.pool.add(_cheap_pairs(geometry, conflicts, PAIRS_PER_ROW * len(ledger.rows)))
        return inner, multiplier in self.solved

    def _chord(self) -> tuple[Outcome, Outcome | None]:
        """The attacks within and beyond the allowance whose mix causes the most error, if one beyond helps."""
        low = max((one for one in self.outcomes if one.cost <= self.allowance), key=lambda one: (one.error, -one.cost))
        chords = [
            (within, beyond)
            for within in self.outcomes
            for beyond in self.outcomes
            if within.cost <= self.allowance < beyond.cost and beyond.error > low.error
        ]

        def height(chord: tuple[Outcome, Outcome]) -> tuple[Fraction, Fraction]:
            return chord[0].error + slope(*chord) * (self.allowance - chord[0].cost), slope(*chord)

        return max(chords, key=height, default=(low, None))

    def _mix_in(self, outcomes: list[Outcome]) -> None:
        """Offer the best attack that spends no more than the allowance, now that these are known too."""
        self.outcomes += outcomes
        low, high = self._chord()
        high, share = (
            (low, Fraction(0)) if high is None else (high, (self.allowance - low.cost) / (high.cost - low.cost))
        )
        if low.error + share * (high.error - low.error) > self.ledger.lower:
            groups, places = _distinct(Groups.join([low.groups, high.groups]))
            masses = Rationals.join([low.masses * (1 - share), high.masses * share]).totals(places, len(groups))
            used = np.flatnonzero(masses.numerators)
            self.ledger.offer_attack(groups.take(used), masses.take(used).reduced())

    def _next_multiplier(self, last: Fraction, inner: Ledger) -> Fraction:
        tick("choosing the multiplier")
        guess, ties = self.pool.relax(self.allowance, last)
        self._mix_in([Outcome.of(self.ledger, *self.pool.extreme(ties, sign)) for sign in (1, -1)])
        low, high = self._chord()
        if high is not None and any(abs(guess - known) <= SAME * known for known in [slope(low, high), *self.solved]):
            return slope(low, high)
        # Where the attack fell short, the pool lacks the dearer groups, and its guess overshoots.
        spent = Outcome.of(self.ledger, inner.attack.groups, inner.attack.masses).cost
        shortfall = math.sqrt(spent / self.allowance) if spent < self.allowance else 1
        cautious = last * Fraction(round(100 * min(max(shortfall, 0.25), 0.9)), 100)
        return cautious if guess in self.solved else max(guess, cautious)

    def _first_multiplier(self) -> Fraction:
        """The price at which the allowance would run out if each row went to meet its nearest rival."""
        ledger, random = self.ledger, np.random.default_rng(0)
        rows, labels = ledger.rows, ledger.data.labels
        sample = random.permutation(rows)[:SAMPLE]
        nearest = []
        for row in sample:
            tick()
            rivals = rows[labels[rows] != labels[row]]
            nearest.append(rivals[self.geometry.pair_budgets(np.full(len(rivals), row), rivals).argmin()])
        costs = self.geometry.ceilings(Groups.columns(sample, np.array(nearest)).sorted(), ledger.finder).values
        weights, spent, tau = ledger.weights.take(sample), Fraction(0), Fraction(0)
        for place in np.argsort(costs.numerators):
            spent += costs[place] * weights[place] / (2 * weights.sum())
            tau = costs[place]
            if spent > self.allowance:
                break
        return 1 / (max(tau * Fraction(9, 8), self.allowance) or Fraction(1))


def _cheap_pairs(geometry: Geometry, conflicts: Conflicts, most: int) -> Groups:
    """The pairs that pay, or nearly so. A solver keeps few, and another multiplier may need the others."""
    costs = geometry.pair_floors(conflicts.pairs.values)
    cheap = np.flatnonzero(costs < 1.1)
    return Groups.columns(*conflicts.pairs.take(cheap[np.argsort(costs[cheap], kind="stable")[:most]])[:2])


def _distinct(groups: Groups) -> tuple[Groups, Array]:
    """The groups without repeats, in order, and the place of each given one among them."""
    places: dict[tuple[int, ...], int] = {}
    found = [places.setdefault(group, len(places)) for group in groups]
    return Groups.of(places), np.array(found, dtype=np.int64)


class _Pool:
    """The groups seen so far, on first twins, with their costs. Each row alone comes first."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.groups, self.costs = Groups.columns(ledger.rows), Rationals.whole(np.zeros(len(ledger.rows)))

    def add(self, groups: Groups) -> None:
        ledger = self.ledger
        groups = Groups(groups.starts, ledger.data.twins[groups.rows]).sorted()
        groups = groups.take(groups.sums((ledger.weights.numerators == 0).astype(int)) == 0)
        everything = _distinct(Groups.join([self.groups, groups]))[0]
        new = everything.take(slice(len(self.groups), None))
        self.costs = Rationals.join([self.costs, ledger.geometry.ceilings(new, ledger.finder).values])
        self.groups = everything

    def _incidence(self, groups: Groups) -> scipy.sparse.csc_array:
        places = np.searchsorted(self.ledger.rows, groups.rows)
        shape = len(self.ledger.rows), len(groups)
        return scipy.sparse.csc_array((np.ones(len(places), np.int64), places, groups.starts), shape)

    def relax(self, allowance: Fraction, unit: Fraction) -> tuple[Fraction, Array]:
        """In floats, the best attack on these groups: its multiplier, and the groups that tie at that price.

        `unit` is a multiplier of about the right size.
        """
        count = len(self.ledger.rows)
        costs = np.array([min(float_below(cost), 1e9) for cost in self.costs * unit])
        matrix = scipy.sparse.block_array([[self._incidence(self.groups), None], [costs[None], np.ones((1, 1))]])
        limits = np.append(self.ledger.weights.take(self.ledger.rows).floats(), min(float_below(allowance * unit), 1e9))
        objective = np.append(np.ones(len(costs)), 0)
        model = Model(matrix, count * limits, objective)
        model.optimize("ipx" if count >= INTERIOR_FROM else "simplex")
        duals = model.solution()[1]
        ties = (objective - duals @ matrix)[:-1] < SAME
        return unit * Fraction(round(max(-duals[-1], 0) * 10**9), 10**9), np.flatnonzero(ties)

    def extreme(self, ties: Array, sign: int) -> tuple[Groups, Rationals]:
        """Exactly the cheapest (1) or the dearest (-1) attack on the groups that tie.

        Any row may also stay alone, at a prohibitive price, in case the floats were wrong about a tie.
        """
        ledger = self.ledger
        chosen = np.union1d(ties, np.arange(len(ledger.rows)))
        groups, costs = self.groups.take(chosen), self.costs.numerators[chosen]
        prices = np.where(np.isin(chosen, ties), sign * costs, 1000 * max(costs))
        senses, free = np.full(len(ledger.rows), "="), np.zeros(len(chosen), dtype=bool)
        weights = ledger.weights.take(ledger.rows)
        vertex = solve_exactly(LinearProgram(self._incidence(groups), senses, weights, Rationals(prices), free))
        return as_attack(ledger.data, groups, vertex.values)
