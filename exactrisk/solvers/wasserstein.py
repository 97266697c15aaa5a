"""A Wasserstein ball, solved through the penalties that put a price on its allowance.

Let an attack cause the error e at the mean cost c. The penalty with the multiplier s = 1 / tau finds the
attack with the largest e - s c, and its potentials bound the ball's risk by that plus s times the allowance.
At the right s the penalty has two best attacks, one within the allowance and one beyond it, and their mix
meets the bound. Going to the slope between the two best attacks so far finds that s in finitely many
rounds (Kelley's cutting planes). A first guess in floats, and a linear program over all the groups seen so
far, usually make them two.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import product
from typing import NamedTuple, cast

import numpy as np
import scipy.sparse

from exactrisk.data import Rationals
from exactrisk.ledger import Ledger
from exactrisk.ledger.plans import as_attack
from exactrisk.lp.exact import INTERIOR_FROM, solve_exactly
from exactrisk.lp.highs import Model
from exactrisk.lp.program import LinearProgram
from exactrisk.proof.check import group_costs
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.proof.graph import Graph
from exactrisk.runtime import current, tick
from exactrisk.solvers.randomized.dense import fits_one_table
from exactrisk.solvers.randomized.estimate import Estimate, Guess
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.solvers.randomized.greedy import stack_classes
from exactrisk.solvers.randomized.pool import Pool, fingerprints
from exactrisk.threats import Groups
from exactrisk.threats.abilities import Ranged

SAME = Fraction(1, 10**7)  # multipliers this near, relatively, are one to a floating-point program
NUDGE = Fraction(1, 10**5)  # of a multiplier: enough to break a tie between attacks, and seldom more
PAIRS_PER_ROW = 3  # cheap pairs that are kept, since another multiplier may need them
SAMPLE = 200  # rows whose nearest rivals suggest the first multiplier
AIM_FROM, AIM_ROWS, AIM_STEPS = 500, 6000, 12  # rows from which to aim; rows to use, if not all fit; steps


class Outcome(NamedTuple):
    """An attack, with what it costs and the error that it causes."""

    cost: Fraction
    error: Fraction
    groups: Groups
    masses: Rationals

    @classmethod
    def of(cls, ledger: Ledger, groups: Groups, masses: Rationals) -> Outcome:
        cost = masses.dot(group_costs(ledger.geometry, groups, masses, ledger.finder))
        return cls(cost, 1 - masses.sum(), groups, masses)


def slope(low: Outcome, high: Outcome) -> Fraction:
    return (high.error - low.error) / (high.cost - low.cost)


def solve_wasserstein(ledger: Ledger, hints: Groups | None = None) -> Groups:
    """Close the gap of a ledger whose threat has an allowance. Returns groups that make good `hints`."""
    if 2 * len(ledger.rows) < len(ledger.data):
        return _solve_without_twins(ledger, hints)
    return _solve_in_rounds(ledger, hints, ledger.defence.multiplier)


def _solve_without_twins(ledger: Ledger, hints: Groups | None) -> Groups:
    """Each round checks several attacks, which name every row. So the rounds get one row for each set of twins."""
    data, rows = ledger.data, ledger.rows
    inner = Ledger(ledger.geometry.threat.on(replace(data, weights=ledger.weights).subset(rows)))
    place = np.where(ledger.weights.numerators[data.twins] > 0, np.searchsorted(rows, data.twins), -1)

    def hand_over() -> None:
        ledger.finder.learn(inner.finder, rows)  # other witnesses could give other costs
        if inner.lower > ledger.lower:
            ledger.offer_plan(inner.attack.groups.renumbered(rows), inner.attack.masses)
        if inner.upper < ledger.upper:
            potentials = Rationals.join([inner.defence.potentials, Rationals.of([0])]).take(place)
            ledger.offer_potentials(potentials, inner.defence.multiplier)

    def report() -> None:
        if ledger.checkpoint_is_due() or 0 < inner.upper - inner.lower <= current().gap:
            with ledger.checkpoint():
                hand_over()

    known = Groups.join([ledger.attack.groups, hints or Groups.of([])])
    known = known.take((known.sizes > 1) & (known.sums((place < 0).astype(int)) == 0))
    found = _solve_in_rounds(inner, known.renumbered(place), ledger.defence.multiplier, report)
    hand_over()
    return found.renumbered(rows)


def _solve_in_rounds(
    ledger: Ledger, hints: Groups | None, start: Fraction, report: Callable[[], None] = lambda: None
) -> Groups:
    """From the multiplier `start`, unless it is 0. `report` is called whenever a bound may have improved."""
    rounds = _Rounds(ledger, hints, report)
    multiplier, crowded = _first_multiplier(ledger, rounds.allowance)
    multiplier = start or multiplier
    if multiplier * rounds.allowance >= 1:  # the allowance may pay for any meeting at all
        with suppress(_RoundOver):
            stack_classes(rounds.penalty(multiplier / 10))
    if crowded and len(ledger.rows) >= AIM_FROM and ledger.lower < ledger.upper:
        multiplier = rounds.aim(multiplier)
    while ledger.lower < ledger.upper and multiplier not in rounds.solved:
        reachable = rounds.solve_penalty(multiplier)
        if ledger.upper - ledger.lower > reachable:
            multiplier = rounds.next_multiplier(multiplier)
        if ledger.upper - ledger.lower <= reachable:
            break
    return rounds.groups


def _first_multiplier(ledger: Ledger, allowance: Fraction) -> tuple[Fraction, bool]:
    """A little below the price at which the allowance would run out if each row went to meet its nearest rival.

    Also whether so many rows would move that they get in each other's way, which makes this a poor guess.
    """
    rows, labels = ledger.rows, ledger.data.labels
    sample, nearest = np.random.default_rng(0).permutation(rows)[:SAMPLE], []
    for row in sample:
        tick()
        rivals = rows[labels[rows] != labels[row]]
        nearest.append(rivals[cast(Ranged, ledger.geometry).pair_budgets(np.full(len(rivals), row), rivals).argmin()])
    costs = ledger.geometry.ceilings(Groups.columns(sample, np.array(nearest)).sorted(), ledger.finder).values
    weights, spent = ledger.weights.take(sample), Fraction(0)
    for tau, weight in sorted(zip(costs, weights, strict=True)):
        spent += tau * weight / 2
        if spent > allowance * weights.sum():
            break
    return 1 / (max(tau * Fraction(9, 8), allowance) or Fraction(1)), sum(cost < tau for cost in costs) > len(costs) / 3


class _RoundOver(Exception):
    """The ball's bounds have met, so the present penalty need not be solved to its end."""


class _PenaltyLedger(Ledger):
    """The ledger of one round. It reports each new bound at once, so that a deadline loses nothing."""

    report: Callable[[], None]

    def offer_attack(self, groups: Groups, masses: Rationals) -> Fraction:
        lower = super().offer_attack(groups, masses)
        self.report()
        return lower

    def offer_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> Fraction:
        upper = super().offer_potentials(potentials)
        self.report()
        return upper


class _Rounds:
    """What the rounds share: their attacks, their groups and their conflicts."""

    def __init__(self, ledger: Ledger, hints: Groups | None, report: Callable[[], None]) -> None:
        self.ledger, self.geometry, self.report = ledger, ledger.geometry, report
        self.allowance, self.allowance_above = cast(tuple[Fraction, Fraction], self.geometry.threat.allowance)
        self.latest = Outcome.of(ledger, ledger.attack.groups, ledger.attack.masses)
        self.outcomes = [Outcome.of(ledger, *as_attack(ledger.data, Groups.of([]), Rationals.of([]))), self.latest]
        self.groups = Groups.of([]) if hints is None else hints
        self.solved: list[Fraction] = []
        self.store = ConflictStore()

    def penalty(self, multiplier: Fraction) -> _PenaltyLedger:
        penalty = _PenaltyLedger(self.geometry.under(self.geometry.threat.priced(multiplier)), self.store)
        penalty.finder, penalty.estimate = self.ledger.finder, self.ledger.estimate  # no witness depends on tau
        penalty.report = partial(self._report, penalty, multiplier)
        return penalty

    def _report(self, penalty: Ledger, multiplier: Fraction) -> None:
        ledger = self.ledger
        ledger.adopt_potentials(penalty, multiplier)
        if penalty.attack.masses is not self.latest.masses:
            self.latest = Outcome.of(ledger, penalty.attack.groups, penalty.attack.masses)
            self._mix_in([self.latest])
        ledger.estimate = penalty.estimate
        self.report()
        if ledger.lower == ledger.upper:
            raise _RoundOver

    def aim(self, multiplier: Fraction) -> Fraction:
        """A better multiplier, found in floats: it is steered by what the attack of a local search spends."""
        ledger, guess = self.ledger, Guess.of(self.ledger, self.groups)
        rows = ledger.rows if fits_one_table(ledger) else np.random.default_rng(0).permutation(ledger.rows)[:AIM_ROWS]
        allowance, gain, excess = self.allowance * ledger.weights.take(rows).sum(), 1 / 3, 0.0
        wide = self.penalty(multiplier / 16).geometry
        graph = cache(lambda: Graph.of_matrix(wide.pair_table(estimate.rows)))
        for step in range(1, AIM_STEPS + 1):
            penalty = self.penalty(multiplier)
            estimate = Estimate(penalty, rows, lambda _: graph())
            estimate.adopt(guess, settled=False)
            for _ in range(2):
                estimate.explore()
            guess, spent = estimate.guess(), estimate.unit * estimate.pool.masses @ (estimate.pool.prices - 1)
            before, excess = excess, math.log(np.clip(spent / max(float(allowance * multiplier), 1e-300), 0.1, 10))
            gain /= 2 if before * excess < 0 else 1
            multiplier *= Fraction(round(1000 * math.exp(gain * excess)), 1000)
            if step % 3 == 0:
                with suppress(_RoundOver):
                    penalty.offer_plan(guess.groups, Rationals.below(np.clip(guess.masses, 0, 1), 1 << 40))
                if abs(excess) < 0.02 or ledger.lower == ledger.upper:
                    break
        self.groups, ledger.estimate = Groups.join([self.groups, guess.groups]), guess.potentials
        return multiplier

    def solve_penalty(self, multiplier: Fraction) -> Fraction:
        """One round. Returns the gap that enclosed costs leave, and that further rounds would not close."""
        ledger, penalty = self.ledger, self.penalty(multiplier)
        found, best = [], max(self.outcomes, key=lambda one: one.error - multiplier * one.cost)
        is_widest = not self.store.covers(penalty.geometry)
        with suppress(_RoundOver):
            penalty.offer_attack(best.groups, best.masses)
            found.append(solve_fast(penalty, self.groups))
            self.solved.append(multiplier)
        if is_widest and self.store.covers(penalty.geometry):
            pairs = penalty.conflicts().pairs
            cheapest = np.argsort(pairs.values, kind="stable")[: PAIRS_PER_ROW * len(ledger.rows)]
            found.append(Groups.columns(pairs.first[cheapest], pairs.second[cheapest]))
        self.groups = Groups.join([self.groups, penalty.attack.groups, *found])
        width = penalty.upper - penalty.lower + multiplier * (self.allowance_above - self.allowance)
        return 2 * width if multiplier in self.solved else Fraction(0)

    def _chord(self) -> tuple[Outcome, Outcome | None]:
        """The attacks within and beyond the allowance whose mix causes the most error, if one beyond helps."""
        within = [one for one in self.outcomes if one.cost <= self.allowance]
        best = max(within, key=lambda one: one.error)
        chords = product(within, (one for one in self.outcomes if one.error > best.error))

        def height(chord: tuple[Outcome, Outcome]) -> tuple[Fraction, Fraction]:
            return chord[0].error + slope(*chord) * (self.allowance - chord[0].cost), slope(*chord)

        return max(chords, key=height, default=(best, None))

    def _mix_in(self, outcomes: list[Outcome]) -> None:
        """Offer the best attack that spends no more than the allowance, now that these are known too."""
        self.outcomes += outcomes
        low, high = self._chord()
        share = (self.allowance - low.cost) / (high.cost - low.cost) if high else Fraction(0)
        high = high or low
        if low.error + share * (high.error - low.error) > self.ledger.lower:
            groups = Groups.join([low.groups, high.groups])
            _, first, places = np.unique(fingerprints(groups), return_index=True, return_inverse=True)
            masses = Rationals.join([low.masses * (1 - share), high.masses * share]).totals(first[places], len(groups))
            used = np.flatnonzero(masses.numerators)
            self.ledger.offer_attack(groups.take(used), masses.take(used).reduced())

    def next_multiplier(self, last: Fraction) -> Fraction:
        tick("choosing the multiplier")
        # Where the attack fell short, the dearer groups are not known yet, and only a cautious step is taken.
        shortfall = math.sqrt(self.latest.cost / self.allowance) if self.latest.cost < self.allowance else 1
        cautious = last * Fraction(round(100 * min(max(shortfall, 0.25), 0.9)), 100)
        pool = Pool(self.penalty(cautious))
        pool.add(self.groups.renumbered(self.ledger.data.twins))
        self.groups = pool.groups
        factor, attacks = _best_in_pool(self.ledger, pool, self.allowance * cautious)
        self._mix_in(attacks)
        guess, (low, high) = cautious * factor, self._chord()
        # Floats cannot tell a guess this near from what is known, so they would propose it for ever.
        known = [*self.solved, slope(low, high)] if high else self.solved
        if any(abs(guess - other) <= SAME * other for other in known):
            return slope(low, high) if high else min(cautious, min(self.solved) * Fraction(9, 10))
        return max(guess, cautious)


def _best_in_pool(ledger: Ledger, pool: Pool, allowance: Fraction) -> tuple[Fraction, list[Outcome]]:
    """The multiplier of the best attack on a pool's groups, and the exact attacks on either side of that one.

    The allowance and the multiplier are in the unit of the pool's costs. A unit of a group's mass causes
    one error for each member but one.
    """
    groups, count = pool.groups, len(ledger.data)
    if not len(groups):
        return Fraction(0), []
    uses = scipy.sparse.csc_array(
        (np.ones(len(groups.rows), np.int64), groups.rows, groups.starts), (count, len(groups))
    )
    matrix = scipy.sparse.hstack(
        [scipy.sparse.vstack([uses, pool.prices[None] - 1]), scipy.sparse.eye_array(count + 1)]
    )
    objective = np.append(1 - groups.sizes, np.zeros(count + 1))
    model = Model(matrix, count * np.append(ledger.weights.floats(), float(min(allowance, Fraction(count)))), objective)
    model.optimize("ipx" if count >= INTERIOR_FROM else "simplex")
    duals = model.solution()[1]
    multiplier = Fraction(round(-duals[-1] * 10**9), 10**9)
    ties = np.flatnonzero((objective - duals @ matrix)[: len(groups)] < float(SAME))
    errors = Rationals.whole(groups.sizes[ties] - 1)
    costs = pool.exact_prices.take(ties) - Rationals.whole(np.ones(len(ties)))
    attacks = []
    for price in (multiplier + NUDGE, multiplier - NUDGE) if len(ties) else ():
        senses, free = np.full(count, "<"), np.zeros(len(ties), dtype=bool)
        vertex = solve_exactly(LinearProgram(uses[:, ties], senses, ledger.weights, costs * price - errors, free))
        attacks.append(Outcome.of(ledger, *as_attack(ledger.data, groups.take(ties), vertex.values)))
    return multiplier, attacks
