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
from dataclasses import replace
from fractions import Fraction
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
from exactrisk.runtime import tick
from exactrisk.runtime.watch import Watch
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
    rounds = _MergedRounds if 2 * len(ledger.rows) < len(ledger.data) else _Rounds
    return rounds(ledger, hints or Groups.of([])).run(ledger.defence.multiplier)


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


class _Round(Ledger):
    """The ledger of one penalty. The ball takes in each of its bounds at once, so that a deadline loses nothing."""

    def __init__(self, rounds: _Rounds, multiplier: Fraction) -> None:
        ball = rounds.ledger
        super().__init__(ball.geometry.under(ball.geometry.threat.priced(multiplier)), rounds.store)
        self.rounds, self.multiplier = rounds, multiplier
        self.finder, self.estimate = ball.finder, ball.estimate  # no witness depends on tau

    def offer_attack(self, groups: Groups, masses: Rationals) -> Fraction:
        lower = super().offer_attack(groups, masses)
        self.rounds.take_in(self)
        return lower

    def offer_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> Fraction:
        upper = super().offer_potentials(potentials)
        self.rounds.take_in(self)
        return upper


class _Rounds:
    """The ball's ledger, and what the rounds share: their attacks, their groups and their conflicts."""

    def __init__(self, ledger: Ledger, hints: Groups) -> None:
        self.ledger, self.groups, self.store = ledger, hints, ConflictStore()
        self.allowance, self.allowance_above = cast(tuple[Fraction, Fraction], ledger.geometry.threat.allowance)
        self.latest = Outcome.of(ledger, ledger.attack.groups, ledger.attack.masses)
        self.outcomes = [Outcome.of(ledger, *as_attack(ledger.data, Groups.of([]), Rationals.of([]))), self.latest]
        self.solved: list[Fraction] = []
        self.leeway = Fraction(0)  # the gap that enclosed costs leave, and that further rounds would not close
        self.watch = Watch()

    @property
    def is_open(self) -> bool:
        return self.ledger.upper - self.ledger.lower > self.leeway

    def run(self, start: Fraction) -> Groups:
        """From the multiplier `start`, unless it is 0."""
        multiplier, crowded = _first_multiplier(self.ledger, self.allowance)
        multiplier = start or multiplier
        with self.watch.until_over():
            if multiplier * self.allowance >= 1:  # the allowance may pay for any meeting at all
                stack_classes(_Round(self, multiplier / 10))
            if crowded and len(self.ledger.rows) >= AIM_FROM and self.is_open:
                multiplier = self.aim(multiplier)
            while self.is_open and multiplier not in self.solved:
                self.solve_penalty(multiplier)
                if self.is_open:
                    multiplier = self.next_multiplier(multiplier)
        return self.groups

    def take_in(self, penalty: _Round) -> None:
        """Give the ball the bounds that follow from this penalty's."""
        ledger = self.ledger
        ledger.adopt_potentials(penalty, penalty.multiplier)
        if penalty.attack.masses is not self.latest.masses:
            self.latest = Outcome.of(ledger, penalty.attack.groups, penalty.attack.masses)
            self._mix_in([self.latest])
        ledger.estimate = penalty.estimate
        if ledger.lower == ledger.upper:  # the penalty's own gap may take far longer to close
            self.watch.stop()

    def aim(self, multiplier: Fraction) -> Fraction:
        """A better multiplier, found in floats: it is steered by what the attack of a local search spends."""
        ledger, guess = self.ledger, Guess.of(self.ledger, self.groups)
        rows = ledger.rows if fits_one_table(ledger) else np.random.default_rng(0).permutation(ledger.rows)[:AIM_ROWS]
        allowance, gain, excess = self.allowance * ledger.weights.take(rows).sum(), 1 / 3, 0.0
        graph = Estimate(_Round(self, multiplier / 16), rows, None).graph  # one wide table serves every step
        for step in range(1, AIM_STEPS + 1):
            estimate = Estimate(penalty := _Round(self, multiplier), rows, None)
            estimate.graph = graph
            estimate.adopt(guess, settled=False)
            for _ in range(2):
                estimate.explore()
            guess, spent = estimate.guess(), estimate.unit * estimate.pool.masses @ (estimate.pool.prices - 1)
            before, excess = excess, math.log(np.clip(spent / max(float(allowance * multiplier), 1e-300), 0.1, 10))
            gain /= 2 if before * excess < 0 else 1
            multiplier *= Fraction(round(1000 * math.exp(gain * excess)), 1000)
            if step % 3 == 0:
                penalty.offer_plan(guess.groups, Rationals.below(np.clip(guess.masses, 0, 1), 1 << 40))
                if abs(excess) < 0.02:
                    break
        self.groups, ledger.estimate = Groups.join([self.groups, guess.groups]), guess.potentials
        return multiplier

    def solve_penalty(self, multiplier: Fraction) -> None:
        penalty, best = _Round(self, multiplier), max(self.outcomes, key=lambda one: one.error - multiplier * one.cost)
        is_widest = not self.store.covers(penalty.geometry)
        penalty.offer_attack(best.groups, best.masses)
        found = [solve_fast(penalty, self.groups)]
        if is_widest:
            pairs = penalty.conflicts().pairs
            cheapest = np.argsort(pairs.values, kind="stable")[: PAIRS_PER_ROW * len(penalty.rows)]
            found.append(Groups.columns(pairs.first[cheapest], pairs.second[cheapest]))
        self.groups = Groups.join([self.groups, penalty.attack.groups, *found])
        self.solved.append(multiplier)
        self.leeway = 2 * (penalty.upper - penalty.lower + multiplier * (self.allowance_above - self.allowance))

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
        pool = Pool(_Round(self, cautious))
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


class _MergedRounds(_Rounds):
    """Each round checks several attacks, which name every row. So these get one row for each set of twins."""

    def __init__(self, whole: Ledger, hints: Groups) -> None:
        data, self.whole = whole.data, whole
        self.place = np.where(whole.weights.numerators[data.twins] > 0, np.searchsorted(whole.rows, data.twins), -1)
        known = Groups.join([whole.attack.groups, hints])
        known = known.take((known.sizes > 1) & (known.sums((self.place < 0).astype(int)) == 0))
        merged = replace(data, weights=whole.weights).subset(whole.rows)
        super().__init__(Ledger(whole.geometry.threat.on(merged)), known.renumbered(self.place))

    def run(self, start: Fraction) -> Groups:
        found = super().run(start)
        self._hand_over()
        return found.renumbered(self.whole.rows)

    def take_in(self, penalty: _Round) -> None:
        super().take_in(penalty)
        if self.whole.checkpoint_is_due() or 0 < self.ledger.upper - self.ledger.lower <= self.watch.gap:
            with self.whole.checkpoint():
                self._hand_over()

    def _hand_over(self) -> None:
        merged, whole = self.ledger, self.whole
        whole.finder.learn(merged.finder, whole.rows)  # other witnesses could give other costs
        if merged.lower > whole.lower:
            whole.offer_plan(merged.attack.groups.renumbered(whole.rows), merged.attack.masses)
        if merged.upper < whole.upper:
            potentials = Rationals.join([merged.defence.potentials, Rationals.of([0])]).take(self.place)
            whole.offer_potentials(potentials, merged.defence.multiplier)


def _best_in_pool(ledger: Ledger, pool: Pool, allowance: Fraction) -> tuple[Fraction, list[Outcome]]:
    """The multiplier of the best attack on a pool's groups, and the exact attacks on either side of that one.

    The allowance and the multiplier are in the unit of the pool's costs. A unit of a group's mass causes
    one error for each member but one.
    """
    groups, count = pool.groups, len(ledger.data)
    if not len(groups):
        return Fraction(0), []
    uses = groups.incidence(count)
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
    costs = pool.exact_prices.take(ties) - 1
    attacks = []
    for price in (multiplier + NUDGE, multiplier - NUDGE) if len(ties) else ():
        senses, free = np.full(count, "<"), np.zeros(len(ties), dtype=bool)
        vertex = solve_exactly(LinearProgram(uses[:, ties], senses, ledger.weights, costs * price - errors, free))
        attacks.append(Outcome.of(ledger, *as_attack(ledger.data, groups.take(ties), vertex.values)))
    return multiplier, attacks
