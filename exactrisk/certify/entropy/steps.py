"""Two floating-point solvers for max sum w_i log g_i, with g summing to at most 1 on each given group.

At the optimum g_i = w_i / c_i, where c_i is the sum of the multipliers m_G of row i's groups.
The weights have mean 1, and every row is in some group.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse

from exactrisk.data import Array
from exactrisk.runtime import Kernel, current, tick
from exactrisk.threats import Groups

OVERSHOOT = 1.7  # over-relaxation takes a third of the sweeps, or fewer
NEWTON_STEPS = 200


def _sweep(starts: Array, rows: Array, weights: Array, masses: Array, cover: Array, count: int, halt: Array) -> None:
    for _ in range(count):
        if halt[0]:
            break
        for group in range(len(masses)):
            total, slope, least = 0.0, 0.0, np.inf
            for seat in range(starts[group], starts[group + 1]):
                inverse = 1 / cover[rows[seat]]
                potential = weights[rows[seat]] * inverse
                total, slope, least = (total + potential, slope + potential * inverse, min(least, cover[rows[seat]]))
            if total <= 1 and masses[group] == 0:
                continue
            # Newton's step on 1 / total, which is nearly linear. No row loses more than half its cover.
            step = total * (total - 1) / slope
            step = max(min(OVERSHOOT * step, step + least / 2), -masses[group], -least / 2)
            masses[group] += step
            for seat in range(starts[group], starts[group + 1]):
                cover[rows[seat]] += step


_kernel = Kernel(_sweep)


def covering(groups: Groups, masses: Array, weights: Array) -> Array:
    """Each row's c_i, kept clear of zero."""
    return np.maximum(np.bincount(groups.rows, masses[groups.owners], len(weights)), weights / 4)


def ascend(groups: Groups, weights: Array, masses: Array, count: int) -> tuple[Array, Array]:
    """The multipliers and the potentials after `count` sweeps of coordinate ascent on the dual."""
    masses, cover = masses.copy(), covering(groups, masses, weights)
    arguments = groups.starts, groups.rows, weights, masses, cover, count, current().halt
    _kernel(*arguments, steps=5 * count * len(groups.rows))
    tick()
    return masses, weights / covering(groups, masses, weights)


def interior_point(groups: Groups, weights: Array, gap: float) -> tuple[Array, Array]:
    """The multipliers and the potentials, by Mehrotra's method on g_i c_i = w_i + mu and m_G slack_G = mu.

    Its steps are dear, but long chains of conflicts and uneven weights do not slow it.
    """
    from scipy.sparse.linalg import splu

    count = len(weights)
    members = groups.incidence(count).T.astype(float)
    potentials = np.full(count, 1 / (groups.sizes.max() + 1))
    masses = np.full(len(groups), weights.max() * groups.sizes.max())
    # `primal` and `dual` pair up: the potentials with their cover, then the slacks with the masses.
    primal = np.concatenate([potentials, 1 - members @ potentials])
    dual = np.concatenate([members.T @ masses, masses])
    goal = np.concatenate([weights, np.zeros(len(groups))])

    def direction(residual: Array) -> tuple[Array, Array, float]:
        """Newton's step for `primal * dual` to change by the residual, and how far it can be followed."""
        pull, stiffness = residual / primal, dual / primal
        rise = factors.solve(pull[:count] - members.T @ pull[count:])
        sums = members @ rise
        growth = pull[count:] + stiffness[count:] * sums
        steps = np.concatenate([rise, -sums]), np.concatenate([members.T @ growth, growth])
        return *steps, 1 / max(1.0, (-steps[0] / primal).max() / 0.99, (-steps[1] / dual).max() / 0.99)

    for _ in range(NEWTON_STEPS):
        tick()
        residual, stiffness = goal - primal * dual, dual / primal
        error = np.abs(residual).sum()
        if error <= gap * count:
            break
        normal = members.T @ (members * stiffness[count:, None])
        normal = normal + scipy.sparse.diags_array(stiffness[:count] + 1e-15 * normal.diagonal())
        factors = splu(normal.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        up, down, length = direction(residual)
        centre = max((1 - length) ** 2, 0.01) * error / len(goal)
        up, down, length = direction(residual + centre - length**2 * up * down)
        primal, dual = primal + length * up, dual + length * down
    return dual[count:], primal[:count]
