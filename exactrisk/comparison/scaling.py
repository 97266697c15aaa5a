"""The iterations: find g such that the masses m_G = exp((sum of g over G - price_G) / reg) meet the weights.

A Sinkhorn sweep makes one class's marginal exact at a time. Sweeps alone crawl at small `reg`, so each
is followed by a damped Newton step on the same concave dual, which has the same fixed point.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.data.rationals import Array
from exactrisk.runtime.watch import tick
from exactrisk.threats.groups import Groups

FIRST_REG = 0.1
COOLING = 2  # each stage divides reg by about this
ROUGH = 0.03  # the tolerance of the stages on the way
PATIENCE = 20  # iterations of the last stage, before the way is retraced with care
FACTOR_WORK = 3e10  # a bound on the operations of a factorization that is worth trying
TINY = -700.0  # exponents stop here, short of the slow denormal floats


class Iterate(NamedTuple):
    reg: float
    potentials: Array
    limit: Array  # a guess at the potentials as reg goes to 0
    error: float  # the largest relative error of a row's marginal


class Scaling:
    """Each row is in some group, and a group has at most one row of each of the `classes`."""

    def __init__(self, groups: Groups, prices: Array, weights: Array, classes: Array) -> None:
        self.prices, self.weights = prices, weights
        entries = np.ones(len(groups.rows)), groups.rows, groups.starts
        self.members = scipy.sparse.csr_array(entries, (len(groups), len(weights)))
        seats = self.members.T.tocsr()
        self.blocks = []  # for each class: its rows, their groups end to end, and where each row's start
        for label in np.unique(classes):
            rows = np.flatnonzero(classes == label)
            block = seats[rows]
            self.blocks.append((rows, block.indices.astype(np.intp), block.indptr))
        # No group can hold more than its lightest member.
        self.log_room = np.log(np.minimum.reduceat(weights[groups.rows], groups.starts[:-1]))

    def log_masses(self, potentials: Array, reg: float) -> Array:
        return (self.members @ potentials - self.prices) / reg

    def masses(self, state: Iterate) -> Array:
        return np.exp(self.log_masses(state.potentials, state.reg))

    def error(self, masses: Array) -> float:
        """The largest relative error of a row's marginal."""
        return float(np.abs(masses @ self.members / self.weights - 1).max())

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
            shortfall = self.weights - masses @ self.members
            error = float(np.abs(shortfall / self.weights).max())
            if earlier:
                limit = potentials + (potentials - earlier.potentials) * (reg / (earlier.reg - reg))
            yield Iterate(reg, potentials, limit, error)
            if error <= goal:
                return
            # The rounding noise of heavy rows would drown what light rows still lack.
            shortfall[np.abs(shortfall) < self.weights * goal / 30] = 0
            step = self._newton(logs, masses, shortfall, max(damping * min(error, 1), 1e-13), careful)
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

    def _newton(self, logs: Array, masses: Array, shortfall: Array, ridge: float, careful: bool) -> Array:
        """Newton's step for g / reg. The ridge damps it, and hides the groups that are lighter still."""
        heavy = np.flatnonzero(logs - self.log_room > math.log(ridge / 100))
        roots = np.sqrt(self.weights * (1 + ridge) - shortfall)
        part = self.members[heavy]
        part.data = np.repeat(np.sqrt(masses[heavy]), np.diff(part.indptr)) / roots[part.indices]
        hessian = part.T @ part
        hessian.setdiag(np.maximum(hessian.diagonal() + ridge, 1))
        return _solve(hessian.tocsc(), shortfall / roots, careful) / roots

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


def _solve(matrix: scipy.sparse.csc_array, target: Array, careful: bool) -> Array:
    """Conjugate gradients can stall or neglect light rows. Then factorize, if that stays sparse."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import cg, splu

    guess, stalled = (np.zeros(len(target)), True) if careful else cg(matrix.T, target, rtol=0.02, maxiter=100)
    if not stalled:
        return guess
    rank = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    widths = rank - np.minimum.reduceat(rank[matrix.indices], matrix.indptr[:-1])
    if np.square(widths, dtype=float).sum() > FACTOR_WORK:
        return cg(matrix.T, target, guess, rtol=0.02, maxiter=2000)[0]
    return splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve(target)
