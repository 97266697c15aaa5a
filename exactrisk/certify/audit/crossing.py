"""The shortest move that takes a linear model's margin to 0, when each feature has only so much room.

The margin falls by `slopes[j]` for each unit that feature j moves, up to `room[j]` units. Each line of the
arrays is one problem. They hold floats or Python integers alike, since nothing here divides.
"""

from __future__ import annotations

import numpy as np

from exactrisk.data import Array
from exactrisk.threats.norms import Norm


def shortest_moves(norm: Norm, slopes: Array, room: Array, margins: Array) -> tuple[Array, Array]:
    """Their lengths to the norm's exponent, as numerators and denominators. The room must suffice."""
    if norm.order == 1:
        return _steepest_first(slopes, room, margins)
    # All features move at once, each at its own speed, and stop when their room is used up.
    speeds = slopes if norm.order == 2 else (slopes > 0).astype(slopes.dtype)
    drops, rates = slopes * room, slopes * speeds
    stopped = drops == 0
    rest, pace, lines = margins.copy(), margins.copy(), np.arange(len(margins))
    while len(lines):  # the others would need the time rest / pace, and some may not have the room for it
        done = stopped[lines]
        rest[lines] = margins[lines] - np.where(done, drops[lines], 0).sum(axis=1)
        pace[lines] = np.where(done, 0, rates[lines]).sum(axis=1)
        stopping = ~done & (room[lines] * pace[lines, None] < rest[lines, None] * speeds[lines])
        stopped[lines] = done | stopping
        lines = lines[stopping.any(axis=1)]
    if norm.order != 2:
        return rest, pace
    return norm.lengths(np.where(stopped & (slopes > 0), room, 0)) * pace + rest * rest, pace


def _steepest_first(slopes: Array, room: Array, margins: Array) -> tuple[Array, Array]:
    order = np.argsort(-slopes, axis=1)
    slopes, room = np.take_along_axis(slopes, order, 1), np.take_along_axis(room, order, 1)
    used = np.cumsum(slopes * room, axis=1) < margins[:, None]
    rest = margins - np.where(used, slopes * room, 0).sum(axis=1)
    last = np.where(used, 0, slopes).max(axis=1)
    return np.where(used, room, 0).sum(axis=1) * last + rest, last
