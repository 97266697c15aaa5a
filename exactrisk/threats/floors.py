"""Float bounds that steer the search under a penalty. None overstates a cost.

A floor and a charge have the arguments of `no_floor` and `no_charge`, and each depends on those alone: `memo` is
scratch that nothing reads afterwards. A measure m means a move that costs at least (rate * (m - absolute))^exponent.
The rate is short by a share of SLACK, which pays for the rounding here.
"""

import math

from exactrisk.data import Array
from exactrisk.runtime.kernels import Loop
from exactrisk.threats.base import SLACK
from exactrisk.threats.medians import least_sum

RATE, ABSOLUTE, EXPONENT, POWER, CLASSES = range(5)  # the constants
UNBOUNDED = -6.0  # a charge that rules nothing out, since no other exceeds 4
ROUNDS = 8


def at_least(constants: Array, measure: float) -> float:
    """The least distance that a measure can stand for, where a move of 1 costs 1. Squared under l2."""
    return constants[RATE] * max(measure - constants[ABSOLUTE], 0.0)


def mean_to_members(constants: Array, size: int, link: Array, other: int) -> float:
    """Of a candidate's distances."""
    total = 0.0
    for i in range(size):
        total += max(link[i, other] - constants[ABSOLUTE], 0.0)
    return constants[RATE] * total / size


def spread(constants: Array, size: int, pair: Array) -> float:
    """Under l2, the sum of the members' squared distances to their mean."""
    total = 0.0
    for i in range(size):
        for j in range(i):
            total += max(pair[i, j] - constants[ABSOLUTE], 0.0)
    return constants[RATE] * total / size


HELPERS: dict[str, Loop] = {helper.__name__: helper for helper in (at_least, mean_to_members, spread)}


def spread_floor(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """Under l2 with power 2, a group's cost is its spread."""
    return spread(constants, size, pair)


def spread_charge(
    constants: Array, size: int, link: Array, other: int, memo: Array, total: float, cost: float, pair: Array
) -> float:
    """Under l2 with power 2: the later members obey their own constraint, which bounds their spread."""
    return mean_to_members(constants, size, link, other) - total / size


def holder_floor(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """Under l2, Hölder's bound. A member's dual vector is its weight times its offset from the weighted mean.

    Any weights give a bound. Each round moves them towards the best (Weiszfeld's method).
    """
    half, best = constants[EXPONENT], 0.0
    weights, squares = memo[size - 1, :size], memo[size - 1, size : 2 * size]  # squared distances to the mean
    for i in range(size):
        weights[i] = 1 / size
    for _ in range(ROUNDS):
        variance, largest = 0.0, 0.0
        for i in range(size):
            for j in range(i):
                variance += weights[i] * weights[j] * at_least(constants, pair[i, j])
        if variance < 1e-100:
            break
        for i in range(size):
            mean = 0.0
            for j in range(size):
                mean += weights[j] * (constants[RATE] * (pair[i, j] + constants[ABSOLUTE]))
            squares[i] = mean * (1 + 1e-6) - variance  # generous, as this cancels
            largest = max(largest, weights[i] ** 2 * squares[i])
        norm, reached, total = 0.0, 0.0, 0.0
        for i in range(size):
            weight, square = weights[i], squares[i]
            if half > 0.5:
                norm += (weight * weight * square / largest) ** (half / (2 * half - 1))
            cost = square**half if half > 0.5 else math.sqrt(square)
            weights[i] = cost / square if half < 1 else (weight * square) ** (1 - 1 / half)
            reached, total = reached + cost, total + weights[i]
        best = max(best, (variance * (variance / largest) / norm ** (2 - 1 / half)) ** half)
        if reached < best * 1.001 or best > size:
            break
        for i in range(size):
            weights[i] /= total
    return best


def convex_floor(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """A convex cost is least when the least sum of distances is shared as equally as the farthest two allow."""
    rate, absolute, power = constants[RATE], constants[ABSOLUTE], constants[POWER]
    length, widest = max(least_sum(frame, rows, size, pair, memo[size - 1]) - size * absolute, 0.0), 0.0
    for i in range(size):
        for j in range(i):
            widest = max(widest, pair[i, j] - absolute)
    if size > 2 and widest / 2 > length / size:
        rest = max(length - widest, 0.0) / (size - 2)
        return 2 * (rate * widest / 2) ** power + (size - 2) * (rate * rest) ** power
    return size * (rate * length / size) ** power


def pair_charge(
    constants: Array, size: int, link: Array, other: int, memo: Array, total: float, cost: float, pair: Array
) -> float:
    """Wherever a group meets, each first member and each later one pay at least their pair's cost.

    Add that up over those pairs. The first members pay between their floor and their potentials,
    or else the later ones would be violated alone; the upper end counts only if they are fewer.
    """
    length = 0.0
    for i in range(size):
        measure = at_least(constants, link[i, other])
        length += math.sqrt(measure) if constants[EXPONENT] < constants[POWER] else measure
    mean_pair = length / size if constants[POWER] == 1 else 2 * (length / size / 2) ** constants[POWER]
    outnumbered = max(1 - size / (constants[CLASSES] - size), 0.0)
    return mean_pair - (cost + outnumbered * max(total - cost, 0.0)) / size


def tangent_charge(
    constants: Array, size: int, link: Array, other: int, memo: Array, total: float, cost: float, pair: Array
) -> float:
    """Under l2 with power below 2, where a cost c is concave in the squared distance.

    Replace each cost by its tangent at the meeting point. The group stays violated and its parts do
    not become so, and the argument of `spread_charge` applies with weights. Whatever they are, it
    charges at least c(a), for any a >= 0 such that the c(D_i - a) add up to the first members' potentials.
    """
    half = constants[EXPONENT]
    reach = (total / size) ** (1 / half)
    guess, paid = mean_to_members(constants, size, link, other) - reach, 0.0
    for i in range(size):
        guess = min(guess, at_least(constants, link[i, other]))
    for i in range(size):
        rest = at_least(constants, link[i, other]) - guess
        paid += (math.sqrt(rest) if half == 0.5 else rest**half) / size
    # A power mean of exponent below 1 rises at least as fast as its arguments.
    excess = guess - max(reach - paid ** (1 / half), 0.0) - SLACK
    return excess**half if excess > 0 else UNBOUNDED


def reach_charge(
    constants: Array, size: int, link: Array, other: int, memo: Array, total: float, cost: float, pair: Array
) -> float:
    """Under l2 with power above 2. The first members can only afford to meet near their mean."""
    variance, mean = spread(constants, size, pair) / size, mean_to_members(constants, size, link, other)
    leeway = math.sqrt(max((total / size) ** (1 / constants[EXPONENT]) - variance, 0.0) + SLACK)
    return max(math.sqrt(max(mean - variance - SLACK, 0.0)) - leeway, 0.0) ** constants[POWER]
