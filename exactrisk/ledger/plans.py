"""Turn any masses on groups into an attack, whose masses add up to each row's weight."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from exactrisk.data import Array, Dataset, Rationals, integers
from exactrisk.threats import Group, Groups


def pooled_weights(data: Dataset) -> Rationals:
    """The weights, with each row's moved to its first twin. Solvers work on the rows that keep some."""
    return data.weights.totals(data.twins, len(data))


def round_down(groups: Groups, masses: Array, weights: Array) -> Rationals:
    """Float masses as fractions, each scaled down so that no row's float weight is overdrawn."""
    masses = np.maximum(masses, 0)
    used = np.bincount(groups.rows, masses[groups.owners], len(weights))
    room = weights / np.maximum(np.maximum(used, weights), np.finfo(float).tiny)
    masses = masses * np.minimum.reduceat(room[groups.rows], groups.starts[:-1])
    return Rationals.below(masses * (1 - 1e-12), 1 << 60)


def as_attack(data: Dataset, groups: Groups, masses: Rationals) -> tuple[Groups, Rationals]:
    """A solution of (3.6) from a plan, in which a row stands for all its twins.

    A row that the plan overdraws leaves its last groups, which costs nothing. Unused weight stays put.
    """
    used = np.flatnonzero((masses.numerators > 0) & (groups.sizes > 1))
    groups, masses = groups.take(used), masses.take(used)
    groups = groups.renumbered(data.twins)
    overdrawn = (groups.coverage(masses, len(data)) - pooled_weights(data)).numerators > 0
    rationed = overdrawn | (np.bincount(data.twins, minlength=len(data)) > 1)
    if len(groups) and (touched := groups.sums(rationed.astype(np.int64)) > 0).any():
        denominator = math.lcm(masses.denominator, data.weights.denominator)
        amounts = masses.over(denominator)
        pieces = _ration(data, groups.take(touched), amounts[touched], rationed, denominator)
        groups = Groups.join([Groups.of(pieces), groups.take(~touched)])
        masses = Rationals(np.append(integers(list(pieces.values())), amounts[~touched]), denominator)
    unused = data.weights - groups.coverage(masses, len(data))
    alone = np.flatnonzero(unused.numerators)
    everything = Groups.join([groups.sorted(), Groups.columns(alone)])
    return everything, Rationals.join([masses, unused.take(alone)]).reduced()


def _ration(data: Dataset, groups: Groups, amounts: Array, rationed: Array, denominator: int) -> Counter[Group]:
    """Serve the groups in order, each from what its rationed members and their twins have left."""
    left = data.weights.over(denominator).tolist()
    queues: dict[int, list[int]] = {row: [] for row in np.flatnonzero(rationed).tolist()}
    for row in np.flatnonzero(rationed[data.twins])[::-1].tolist():
        if left[row]:
            queues[int(data.twins[row])].append(row)
    pieces: Counter[Group] = Counter()
    for group, amount in zip(groups, amounts, strict=True):
        steady = [row for row in group if row not in queues]
        while amount:
            waiting = [queues[row] for row in group if queues.get(row)]
            if len(steady) + len(waiting) < 2:
                break
            piece = min([amount, *(left[queue[-1]] for queue in waiting)])
            pieces[tuple(sorted(steady + [queue[-1] for queue in waiting]))] += piece
            amount -= piece
            for queue in waiting:
                left[queue[-1]] -= piece
                if not left[queue[-1]]:
                    queue.pop()
    return pieces
