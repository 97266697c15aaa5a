"""A cheap approximate solver for (3.6) and (3.13), which finds most of the right groups before HiGHS starts.

It is the primal-dual hybrid gradient method with diagonal steps, reflection and Halpern's anchor
(Lu and Yang 2024). Lone points need no variables: they are the bound g <= 1.
"""

from __future__ import annotations

import numpy as np

from exactrisk.data import Array
from exactrisk.runtime import Kernel
from exactrisk.threats import Groups


def _iterate(
    starts: Array,
    rows: Array,
    prices: Array,
    weights: Array,
    anchor: tuple[Array, Array],
    steps: tuple[Array, Array],
    count: int,
) -> tuple[Array, Array]:
    first_masses, first_potentials = anchor
    mass_steps, potential_steps = steps
    masses, potentials = first_masses.copy(), first_potentials.copy()
    coverage = np.zeros(len(weights))
    for turn in range(count):
        pull = 1 / (turn + 2)
        last = turn == count - 1
        for group in range(len(masses)):
            gain = -prices[group]
            for entry in range(starts[group], starts[group + 1]):
                gain += potentials[rows[entry]]
            moved = max(masses[group] + mass_steps[group] * gain, 0.0)
            mirrored = 2 * moved - masses[group]
            masses[group] = moved if last else mirrored + pull * (first_masses[group] - mirrored)
            if mirrored != 0:
                for entry in range(starts[group], starts[group + 1]):
                    coverage[rows[entry]] += mirrored
        for row in range(len(weights)):
            moved = min(max(potentials[row] + potential_steps[row] * (weights[row] - coverage[row]), 0.0), 1.0)
            mirrored = 2 * moved - potentials[row]
            potentials[row] = moved if last else mirrored + pull * (first_potentials[row] - mirrored)
            coverage[row] = 0.0
    return masses, potentials


iterate = Kernel(_iterate)


def improve(
    groups: Groups, prices: Array, weights: Array, masses: Array, potentials: Array, count: int, restarts: int = 1
) -> tuple[Array, Array]:
    """Better masses and potentials. `prices` are 1 + c_G, and the typical weight should be 1."""
    degrees = np.maximum(np.bincount(groups.rows, minlength=len(weights)), 1)
    steps = 1 / groups.sizes, 1 / degrees
    structure = groups.starts.astype(np.uint32), groups.rows.astype(np.uint32)
    for _ in range(restarts):
        masses, potentials = iterate(
            *structure, prices, weights, (masses, potentials), steps, count, steps=count * len(groups.rows)
        )
    return masses, potentials
