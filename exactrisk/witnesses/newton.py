"""Newton's method for the meeting points (3.4) of many groups at once, in floats.

Each problem is to minimize the p-norm of the members' distances, which are scaled to about 1.
Every array's first axis runs over the groups. A method improves its `State` a step at a time, and
offers a point and a dual solution with the bounds that they give.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from exactrisk.data import Array
from exactrisk.runtime import tick

State = tuple[Array, ...]
Offer = tuple[Array, Array]  # a bound, and the solution that gives it
Step = Callable[[State, Array, float], tuple[State, Offer, Offer]]

GAP = 3e-12  # relative, between the two bounds on a cost
STEPS = 300
SMOOTHING = 1e-13  # rounds off the tip of a Euclidean distance


def minimize(step: Step, state: State, power: float) -> tuple[Array, Array]:
    """The best primal and dual solution of each group."""
    count = len(state[0])
    active, bounds, best = np.arange(count), np.full((2, count), math.inf), list[Array]()
    gap = np.ones(count)
    with np.errstate(all="ignore"):  # a step that breaks down offers NaN, which is never the best
        for _ in range(STEPS):
            tick()
            state, (upper, primal), (lower, dual) = step(state, gap, power)
            best = best or [primal.copy(), dual.copy()]
            for side, (bound, solution) in enumerate(((upper, primal), (-lower, dual))):
                better = bound < bounds[side, active]
                bounds[side, active[better]], best[side][active[better]] = bound[better], solution[better]
            gap = bounds[:, active].sum(axis=0)
            going = (gap > max(GAP / power, 1e-13) * bounds[0, active]) & np.isfinite(upper)
            if not going.any():
                break
            if not going.all():
                active, gap, state = active[going], gap[going], tuple(part[going] for part in state)
    return best[0], best[1]


def _norm(sizes: Array, power: float) -> Array:
    largest = sizes.max(axis=-1)
    return largest * ((sizes / largest[..., None]) ** power).sum(axis=-1) ** (1 / power)


def _holder(work: Array, strengths: Array, power: float) -> Array:
    return work / _norm(strengths, power / (power - 1) if power > 1 else math.inf)


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


def _solve(matrices: Array, vectors: Array) -> Array:
    """With the diagonal raised by about its rounding error, so that no pivot is zero."""
    diagonal = np.arange(matrices.shape[-1])
    matrices[:, diagonal, diagonal] *= 1 + 4e-15
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def _backtrack(merit: Callable[[Array], Array], length: Array) -> Array:
    """The given step lengths, each halved until its merit does not rise."""
    bar = merit(0 * length)
    bar += 2e-15 * np.abs(bar)
    for _ in range(60):
        worse = ~(merit(length) <= bar)
        if not worse.any():
            break
        length = np.where(worse, length / 2, length)
    return length


def _smooth(gaps: Array) -> Array:
    return np.sqrt((gaps * gaps).sum(axis=-1) + SMOOTHING**2)


def euclidean_start(points: Array, power: float) -> State:
    """The best of the mean and the members, so that no descent can be caught at a member's tip."""
    starts = np.concatenate([points.mean(axis=1, keepdims=True), points], axis=1)
    best = _norm(_smooth(points[:, None] - starts[:, :, None]), power).argmin(axis=1)
    centre = starts[np.arange(len(points)), best]
    return points - centre[:, None], centre


def euclidean_step(state: State, gap: Array, power: float) -> tuple[State, Offer, Offer]:
    """Offers a centre, and the members' dual vectors as they will be after the step, when they sum to 0."""
    gaps, centre = state
    radii = _smooth(gaps)
    upper = _norm(radii, power)
    weights = (radii / upper[:, None]) ** (power - 1) / radii
    bends = (power - 2) * weights / radii**2
    weights_ = weights * (1 + 1e-14)  # keeps the Hessian definite where the members lie on a line
    hessian = (gaps.mT * bends[:, None]) @ gaps + weights_.sum(axis=1)[:, None, None] * np.eye(gaps.shape[2])
    move = _solve(hessian, _times(gaps.mT, weights))
    duals = (weights - bends * _times(gaps, move))[..., None] * gaps - weights_[..., None] * move[:, None]
    stiffest = np.arange(len(gaps)), weights.argmax(axis=1)  # its vector suffers most from rounding
    duals[stiffest] = 0
    duals[stiffest] = -duals.sum(axis=1)
    lower = _holder((duals * gaps).sum(axis=(1, 2)), np.linalg.norm(duals, axis=2), power)
    longest = np.minimum(1, 1 / np.abs(move).max(axis=1))
    move *= _backtrack(lambda t: _norm(_smooth(gaps - (t[:, None] * move)[:, None]), power), longest)[:, None]
    return (gaps - move[:, None], centre + move), (upper, centre), (lower, duals)


def _slopes(radii: Array, power: float) -> tuple[Array, Array, Array]:
    """The norm, its gradient, and the diagonal part of its Hessian."""
    norm = _norm(radii, power)
    slopes = (radii / norm[:, None]) ** (power - 1)
    return norm, slopes, (power - 1) * slopes / radii


def _target(gap: Array, slacks: Array) -> Array:
    """The barrier's weight, which aims at a fraction of the present gap."""
    return gap[:, None] / (12 * slacks.shape[1])


def _room(values: Array, changes: Array) -> Array:
    return 0.995 / np.maximum((-changes / values).max(axis=1), 0.995)


def _advance(radii: State, slacks: State, prices: Array, target: Array, power: float) -> tuple[Array, Array, Array]:
    """An interior point step from (values, changes): its length, the new slacks and their new prices."""
    (now, change), (slack, shift) = radii, slacks

    def merit(length: Array) -> Array:
        barrier = (target * np.log1p(length[:, None] * shift / slack)).sum(axis=1)
        return _norm(now + length[:, None] * change, power) - barrier

    length = _backtrack(merit, _room(slack, shift))[:, None]
    rise = (target - prices * shift) / slack - prices
    return length, slack + length * shift, prices + _room(prices, rise)[:, None] * rise


def cuts_start(signs: Array, widths: Array) -> State:
    halves = np.full((len(widths), 2 * widths.shape[1]), 0.5)
    return signs * widths[:, None], halves, np.tile(widths, 2) + 0.1 / widths.shape[1]


def cuts_step(state: State, gap: Array, power: float) -> tuple[State, Offer, Offer]:
    """Under l1. Offers shares of the cuts, and weights of the members. The slacks keep shares in [0, 1]."""
    effects, slacks, prices = state
    count, target = effects.shape[2], _target(gap, slacks)
    shares, rest = slacks[:, :count], slacks[:, count:]
    radii = _times(np.maximum(effects, 0), shares) - _times(np.minimum(effects, 0), rest)
    upper, slopes, bends = _slopes(radii, power)
    ease = 1 / (prices[:, :count] / shares + prices[:, count:] / rest)
    force = target / shares - target / rest - _times(effects.mT, slopes)
    eased = effects * ease[:, None]
    system = np.eye(radii.shape[1]) + bends[..., None] * (eased @ effects.mT)
    correction = _solve(system, bends * _times(eased, force))
    move = ease * (force - _times(effects.mT, correction))
    weights = np.maximum(slopes + correction, 0)
    sides = weights.sum(axis=1)[:, None] * np.abs(effects[:, 0]) - np.abs(_times(effects.mT, weights))
    lower = _holder(sides.sum(axis=1) / 2, weights, power)
    shift = np.concatenate([move, -move], axis=1)
    _, slacks, prices = _advance((radii, _times(effects, move)), (slacks, shift), prices, target, power)
    return (effects, slacks, prices), (upper, shares), (lower, weights)


def _incidence(size: int) -> Array:
    """A row for each i <= j, that adds radius i to radius j."""
    first, second = np.triu_indices(size)
    return np.eye(size)[first] + np.eye(size)[second]


def reaches_start(distances: Array) -> State:
    """From tables of linf distances of at most 1."""
    size = distances.shape[1]
    needs = distances[:, *np.triu_indices(size)]
    return needs, np.full((len(needs), size), 0.75), 1.5 - needs, np.full(needs.shape, 1 / size**2)


def reaches_step(state: State, gap: Array, power: float) -> tuple[State, Offer, Offer]:
    """Under linf, radii meet if each two reach each other. Offers radii, and tensions of the pairs i <= j."""
    needs, radii, slacks, prices = state
    adds, target = _incidence(radii.shape[1]), _target(gap, slacks)
    upper, slopes, bends = _slopes(radii, power)
    system = (adds.T * (prices / slacks)[:, None]) @ adds + bends[..., None] * np.eye(radii.shape[1])
    move = _solve(system, (target / slacks) @ adds - slopes)
    length, slacks, prices = _advance((radii, move), (slacks, move @ adds.T), prices, target, power)
    tensions = prices * (needs > 0)
    lower = _holder((tensions * needs).sum(axis=1), tensions @ adds, power)
    return (needs, radii + length * move, slacks, prices), (upper, radii), (lower, tensions)
