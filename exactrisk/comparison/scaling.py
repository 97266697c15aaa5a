"""The iterations: find g such that the masses m_G = exp((sum of g over G - price_G) / reg) meet the weights.

A Sinkhorn sweep makes one class's marginal exact at a time. Sweeps alone, the `plain` iteration, crawl at
small `reg`. So by default `reg` falls in stages, and each sweep is followed by a damped Newton step on the
same concave dual, which has the same fixed point.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.data import Array
from exactrisk.runtime import tick
from exactrisk.threats import Groups

FIRST_REG = 0.1
COOLING = 2  # each stage divides reg by about this
ROUGH = 0.03  # the tolerance of the stages on the way
PATIENCE = 20  # iterations of the last stage, before the way is retraced with care
FACTOR_WORK = 3e10  # a bound on the operations of a factorization that is worth trying
REFRESH = 20  # plain sweeps that rescale the masses, before these are computed afresh from the potentials
TINY = -600.0  # exponents stop here, short of the slow denormal floats


class Iterate(NamedTuple):
    reg: float
    potentials: Array
    limit: Array  # a guess at the potentials as reg goes to 0, where the next stage starts
    error: float  # the largest relative error of a row's marginal


class Scaling:
    """Each row is in some group, and a group has at most one row of each of the `classes`."""

    def __init__(self, groups: Groups, prices: Array, weights: Array, classes: Array) -> None:
        self.groups, self.prices, self.weights = groups, prices, weights
        self.members = groups.incidence(len(weights)).T.astype(float)
        self.seats = self.members.T.tocsr()
        self.blocks = []  # for each class: its rows, their groups end to end, and where each row's start
        for label in np.unique(classes):
            rows = np.flatnonzero(classes == label)
            block = self.seats[rows]
            self.blocks.append((rows, block.indices.astype(np.intp), block.indptr))
        # No group can hold more than its lightest member.
        self.log_room = np.log(np.minimum.reduceat(weights[groups.rows], groups.starts[:-1]))

    def log_masses(self, potentials: Array, reg: float) -> Array:
        return (self.members @ potentials - self.prices) / reg

    def masses(self, state: Iterate) -> Array:
        return np.exp(self.log_masses(state.potentials, state.reg))

    def error(self, masses: Array) -> float:
        """The largest relative error of a row's marginal."""
        return float(np.abs(self.seats @ masses / self.weights - 1).max())

    def plain_iterates(self, reg: float, tolerance: float) -> Iterator[Iterate]:
        """The textbook iteration: sweeps at `reg`, from scalings of 1. The last meets the tolerance."""
        potentials = np.zeros(len(self.weights))
        # Rescaling needs no exponentials, but a product of very light weights would underflow.
        quick = REFRESH if self.weights.min() > 1e-12 else 0
        while True:
            logs = self.log_masses(potentials, reg)
            steps = self._sweep(logs)
            masses = np.exp(np.maximum(logs, TINY))
            for left in reversed(range(quick + 1)):
                tick()
                potentials, error = potentials + reg * steps, self.error(masses)
                yield Iterate(reg, potentials, potentials, error)
                if error <= tolerance:
                    return
                if left:
                    steps = self._rescale(masses)

    def _rescale(self, masses: Array) -> Array:
        """`_sweep`, on the masses themselves."""
        ratios = np.ones(len(self.weights))
        for rows, seats, starts in self.blocks:
            own = masses[seats]
            ratios[rows] = self.weights[rows] / np.add.reduceat(own, starts[:-1])
            masses[seats] = own * np.repeat(ratios[rows], np.diff(starts))
        return np.log(ratios)

    def without_entropy(self, potentials: Array) -> Array | None:
        """If the potentials can be an entropic optimum, their tangent's value at `reg` 0.

        They tell their own `reg`: at it their masses add up to the weights. The tangent then makes the groups
        as tight as it can, in least squares weighted by those masses.
        """
        slack = self.prices - self.members @ potentials
        reg = implied_reg(np.log(self.groups.sizes), slack) if slack.min() > 0 else None
        if reg is None:
            return None
        logs = -slack / reg
        masses = np.exp(np.maximum(logs, TINY))
        totals = np.maximum(self.seats @ masses, self.weights)
        return potentials + self._solve(logs, masses, totals, self.seats @ (masses * slack), 1e-6, False, 1e-6)

    def iterates(self, reg: float, tolerance: float) -> Iterator[Iterate]:
        """Every iterate, down a schedule of falling `reg`. The last has the `reg` and the tolerance."""
        count = max(0, math.ceil(math.log(FIRST_REG / reg, COOLING) - 1e-9))
        way = np.geomspace(FIRST_REG, reg, count + 1)[:-1].tolist()
        # Weights that nearly balance move the potentials far, which a rough stage does not notice.
        for careful in (False, True):
            goal = tolerance if careful else max(ROUGH, tolerance)
            state = earlier = None
            for stage in way:
                for state in islice(self._stage(stage, earlier, goal, careful), 5 * PATIENCE):
                    yield state
                earlier = state
            for state in islice(self._stage(reg, earlier, tolerance, careful), None if careful else PATIENCE):
                yield state
                if state.error <= tolerance:
                    return

    def _stage(self, reg: float, earlier: Iterate | None, goal: float, careful: bool) -> Iterator[Iterate]:
        """The potentials are nearly linear in `reg`, which gives both the warm start and the `limit`."""
        potentials, damping = np.full(len(self.weights), 0.5), 0.1
        if earlier:
            potentials = earlier.limit + (earlier.potentials - earlier.limit) * (reg / earlier.reg)
        while True:
            tick()
            logs = self.log_masses(potentials, reg)
            limit = potentials = potentials + reg * self._sweep(logs)
            masses = np.exp(np.maximum(logs, TINY))
            shortfall = self.weights - self.seats @ masses
            error = float(np.abs(shortfall / self.weights).max())
            if earlier:
                limit = potentials + (potentials - earlier.potentials) * (reg / (earlier.reg - reg))
            yield Iterate(reg, potentials, limit, error)
            if error <= goal:
                return
            # The rounding noise of heavy rows would drown what light rows still lack.
            shortfall[np.abs(shortfall) < self.weights * goal / 30] = 0
            ridge = max(damping * min(error, 1), 1e-13)
            step = self._solve(logs, masses, self.weights - shortfall, shortfall, ridge, careful, 0.02)
            share = self._share(logs, masses, self.members @ step, shortfall @ step)
            potentials = potentials + reg * share * step
            damping = damping / 4 if share == 1 else min(2 * damping / math.sqrt(share), 1)

    def _sweep(self, logs: Array) -> Array:
        """Rescale the log masses in place, class by class. Returns what was added for each row."""
        steps = np.zeros(len(self.weights))
        for rows, seats, starts in self.blocks:
            own, counts = logs[seats], np.diff(starts)
            tops = np.maximum.reduceat(own, starts[:-1])
            own -= np.repeat(tops, counts)
            shifts = np.log(self.weights[rows] / np.add.reduceat(np.exp(np.maximum(own, -60)), starts[:-1]))
            logs[seats] = own + np.repeat(shifts, counts)
            steps[rows] = shifts - tops
        return steps

    def _solve(
        self, logs: Array, masses: Array, totals: Array, target: Array, ridge: float, careful: bool, accuracy: float
    ) -> Array:
        """Divide by the dual's Hessian, whose diagonal is `totals`. The ridge damps, and hides lighter groups."""
        roots = np.sqrt(totals + self.weights * ridge)
        heavy = np.flatnonzero(logs - self.log_room > math.log(ridge / 100))
        part = self.members[heavy]
        part.data = np.repeat(np.sqrt(masses[heavy]), np.diff(part.indptr)) / roots[part.indices]
        hessian = part.T @ part
        hessian.setdiag(np.maximum(hessian.diagonal() + ridge, 1))
        return _solve_sparse(hessian.tocsc(), target / roots, careful, accuracy) / roots

    def _share(self, logs: Array, masses: Array, change: Array, slope: float) -> float:
        """How much of a step to take: no group may overflow by much, and the dual must rise."""
        rising = np.flatnonzero(change > 1)
        share = ((2 + np.maximum(self.log_room[rising] - logs[rising], 0)) / change[rising]).min(initial=1)
        for _ in range(20):
            # The dual's fall below its tangent, in a form that does not cancel.
            moves = share * change
            falls = masses * (np.expm1(np.minimum(moves, 1)) - moves)
            far = rising[moves[rising] > 1]
            falls[far] = np.exp(np.maximum(logs[far] + moves[far], TINY)) - masses[far] * (1 + moves[far])
            if falls.sum() <= 0.9 * share * slope:
                break
            share /= 2
        return float(share)


def implied_reg(logs: Array, costs: Array) -> float | None:
    """The `reg` at which the masses exp(logs - costs / reg) add up to 1, if there is one. No cost is negative."""
    rate = 0.0  # 1 / reg. The logarithm of the sum is convex in it and falls, so Newton's method climbs to the root.
    for _ in range(100):
        tick()
        exponents = logs - rate * costs
        masses = np.exp(np.maximum(exponents - exponents.max(), TINY))
        excess, slope = exponents.max() + math.log(masses.sum()), masses @ costs / masses.sum()
        if excess < 1e-9 or slope < 1e-100:
            return 1 / rate if rate and excess < 1e-9 else None
        rate += excess / slope
    return None


def _solve_sparse(matrix: scipy.sparse.csc_array, target: Array, careful: bool, accuracy: float) -> Array:
    """Conjugate gradients can stall or neglect light rows. Then factorize, if that stays sparse."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import cg, splu

    guess, stalled = (np.zeros(len(target)), True) if careful else cg(matrix.T, target, rtol=accuracy, maxiter=100)
    if not stalled:
        return guess
    rank = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    widths = rank - np.minimum.reduceat(rank[matrix.indices], matrix.indptr[:-1])
    if np.square(widths, dtype=float).sum() > FACTOR_WORK:
        return cg(matrix.T, target, guess, rtol=accuracy, maxiter=2000)[0]
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve(target)
