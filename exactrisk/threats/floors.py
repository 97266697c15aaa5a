"""Float bounds that steer the search under a penalty. None overstates a cost.

A measure m means a move that costs at least (rate * (m - absolute))^exponent. The rate is short by
a share of SLACK, which pays for the rounding here.
"""

import math

from exactrisk.data.rationals import Array
from exactrisk.threats.base import SLACK
from exactrisk.threats.medians import least_sum

RATE, ABSOLUTE, EXPONENT, POWER, CLASSES = range(5)  # the constants
COST, VARIANCE = -1, -2  # what a floor leaves in its memo row, for the charges
UNBOUNDED = -6.0  # a charge that rules nothing out, since no other exceeds 4
ROUNDS = 8


def spread_floor(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """Under l2 with power 2, the sum of squared distances to the mean."""
    distances = 0.0
    for i in range(size):
        for j in range(i):
            distances += max(pair[i, j] - constants[ABSOLUTE], 0.0)
    return constants[RATE] * distances / size


def spread_charge(constants: Array, size: int, link: Array, other: int, memo: Array, total: float) -> float:
    """Under l2 with power 2: the later members obey their own constraint, which bounds their spread."""
    distances = 0.0
    for i in range(size):
        distances += max(link[i, other] - constants[ABSOLUTE], 0.0)
    return (constants[RATE] * distances - total) / size


def holder_floor(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """Under l2, Hölder's bound with each member pulling away from a weighted mean, as hard as its weight.

    Any weights give a bound. Each round moves them towards the best (Weiszfeld's method).
    """
    rate, absolute, half, level = constants[RATE], constants[ABSOLUTE], constants[EXPONENT], size - 1
    best, squares = 0.0, size  # the row holds the weights, then the squared distances to their mean
    for i in range(size):
        memo[level, i] = 1 / size
    for turn in range(ROUNDS):
        spread, largest = 0.0, 0.0
        for i in range(size):
            for j in range(i):
                spread += memo[level, i] * memo[level, j] * (rate * max(pair[i, j] - absolute, 0.0))
        if turn == 0:
            memo[level, VARIANCE] = spread
        if spread < 1e-100:
            break
        for i in range(size):
            pull = 0.0
            for j in range(size):
                pull += memo[level, j] * (rate * (pair[i, j] + absolute))
            memo[level, squares + i] = pull * (1 + 1e-6) - spread  # generous, as this cancels
            largest = max(largest, memo[level, i] ** 2 * memo[level, squares + i])
        norm, reached, total = 0.0, 0.0, 0.0
        for i in range(size):
            weight, square = memo[level, i], memo[level, squares + i]
            if half > 0.5:
                norm += (weight * weight * square / largest) ** (half / (2 * half - 1))
            cost = square**half if half > 0.5 else math.sqrt(square)
            memo[level, i] = cost / square if half < 1 else (weight * square) ** (1 - 1 / half)
            reached, total = reached + cost, total + memo[level, i]
        best = max(best, (spread * (spread / largest) / norm ** (2 - 1 / half)) ** half)
        if reached < best * 1.001 or best > size:
            break
        for i in range(size):
            memo[level, i] /= total
    memo[level, COST] = best
    return best


def convex_floor(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """A convex cost is least when the least sum of distances is shared as equally as the two farthest members allow."""
    rate, absolute, power = constants[RATE], constants[ABSOLUTE], constants[POWER]
    length, widest = max(least_sum(frame, rows, size, pair, memo[size - 1]) - size * absolute, 0.0), 0.0
    for i in range(size):
        for j in range(i):
            widest = max(widest, pair[i, j] - absolute)
    if size > 2 and widest / 2 > length / size:
        rest = max(length - widest, 0.0) / (size - 2)
        cost = 2 * (rate * widest / 2) ** power + (size - 2) * (rate * rest) ** power
    else:
        cost = size * (rate * length / size) ** power
    memo[size - 1, COST] = cost
    return cost


def pair_charge(constants: Array, size: int, link: Array, other: int, memo: Array, total: float) -> float:
    """Wherever a group meets, each first member and each later one pay at least their pair's cost.

    Add that up over those pairs. The first members pay between their floor and their potentials,
    or else the later ones would be violated alone; the upper end counts only if they are fewer.
    """
    length = 0.0
    for i in range(size):
        measure = constants[RATE] * max(link[i, other] - constants[ABSOLUTE], 0.0)
        length += math.sqrt(measure) if constants[EXPONENT] < constants[POWER] else measure
    pair = length / size if constants[POWER] == 1 else 2 * (length / size / 2) ** constants[POWER]
    cost, outnumbered = memo[size - 1, COST], max(1 - size / (constants[CLASSES] - size), 0.0)
    return pair - (cost + outnumbered * max(total - cost, 0.0)) / size


def tangent_charge(constants: Array, size: int, link: Array, other: int, memo: Array, total: float) -> float:
    """Under l2 with power below 2, where a cost c is concave in the squared distance.

    Replace each cost by its tangent at the meeting point. The group stays violated and its parts do
    not become so, and the argument of `spread_charge` applies with weights. Whatever they are, it
    charges at least c(a), for any a >= 0 such that the c(D_i - a) add up to the first members' potentials.
    """
    rate, absolute, half = constants[RATE], constants[ABSOLUTE], constants[EXPONENT]
    reach, mean, nearest = (total / size) ** (1 / half), 0.0, math.inf
    for i in range(size):
        square = rate * max(link[i, other] - absolute, 0.0)
        mean, nearest = mean + square / size, min(nearest, square)
    guess, paid = min(mean - reach, nearest), 0.0
    for i in range(size):
        rest = rate * max(link[i, other] - absolute, 0.0) - guess
        paid += (math.sqrt(rest) if half == 0.5 else rest**half) / size
    # A power mean of exponent below 1 rises at least as fast as its arguments.
    excess = guess - max(reach - paid ** (1 / half), 0.0) - SLACK
    return excess**half if excess > 0 else UNBOUNDED


def reach_charge(constants: Array, size: int, link: Array, other: int, memo: Array, total: float) -> float:
    """Under l2 with power above 2. The first members can only afford to meet near their mean."""
    half, variance, mean = constants[EXPONENT], memo[size - 1, VARIANCE], 0.0
    for i in range(size):
        mean += constants[RATE] * max(link[i, other] - constants[ABSOLUTE], 0.0) / size
    leeway = math.sqrt(max((total / size) ** (1 / half) - variance, 0.0) + SLACK)
    return max(math.sqrt(max(mean - variance - SLACK, 0.0)) - leeway, 0.0) ** constants[POWER]
