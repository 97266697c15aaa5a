"""The smallest Euclidean ball around a group, from squared distances D alone.

For shares l on the simplex, the point z = sum l_i x_i has |x_j - z|^2 = (Dl)_j - l'Dl/2, and the
squared radius is the largest l'Dl/2. So any l gives a radius from below and one from above.
"""

import math
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.runtime import Kernel, tick
from exactrisk.threats.base import Pruner
from exactrisk.threats.base import no_floor as floor
from exactrisk.threats.groups import Groups

# A memo row holds the two squared radii, the largest Dl that a newcomer may have, then the shares and their Dl.
INNER, OUTER, REACH, SHARES = range(4)
STEPS = 2000


def enclose(frame: Array, constants: Array, rows: Array, size: int, pair: Array, memo: Array) -> float:
    """Improve the shares by moving weight from the nearest member to the farthest. A `floor`."""
    fits, too_large, tolerance = constants[0], constants[1], constants[2]
    level, last = size - 1, size - 1
    means = SHARES + (memo.shape[1] - SHARES) // 2
    if size == 1:
        memo[0, INNER], memo[0, OUTER], memo[0, REACH], memo[0, SHARES] = 0.0, 0.0, 4 * too_large, 1.0
        return 0.0
    inner, mean = memo[level - 1, INNER], 0.0
    for i in range(last):
        mean += memo[level - 1, SHARES + i] * pair[last, i]
    share = (mean - 2 * inner) / (2 * (mean - inner)) if mean > 2 * inner else 0.0
    for i in range(last):
        memo[level, SHARES + i] = (1 - share) * memo[level - 1, SHARES + i]
    memo[level, SHARES + last] = share
    for i in range(size):
        mean = 0.0
        for j in range(size):
            mean += pair[i, j] * memo[level, SHARES + j]
        memo[level, means + i] = mean
    for step in range(STEPS):
        inner, far, near, most, least = 0.0, 0, 0, -1.0, math.inf
        for i in range(size):
            share, mean = memo[level, SHARES + i], memo[level, means + i]
            inner += share * mean / 2
            if mean > most:
                far, most = i, mean
            if mean < least and share > 0:
                near, least = i, mean
        outer = most - inner
        memo[level, INNER], memo[level, OUTER] = inner, outer
        if inner > too_large:
            return math.inf
        gap = outer - inner
        if gap <= (tolerance if outer <= fits else 1e-13) * inner or pair[far, near] <= 0 or step == STEPS - 1:
            break
        moved = min(memo[level, SHARES + near], (most - least) / (2 * pair[far, near]))
        memo[level, SHARES + far] += moved
        memo[level, SHARES + near] -= moved
        for i in range(size):
            memo[level, means + i] += moved * (pair[far, i] - pair[near, i])
    # Mixing in a newcomer with Dl = p gives a squared radius of p^2 / 4 (p - inner).
    memo[level, REACH] = 2 * (too_large + math.sqrt(too_large) * math.sqrt(too_large - inner))
    return 0.0


def stretch(
    constants: Array, size: int, link: Array, other: int, memo: Array, total: float, cost: float, pair: Array
) -> float:
    """Infinite if the best mix of the present shares with the candidate is too large. A `charge`."""
    mean = 0.0
    for i in range(size):
        mean += memo[size - 1, SHARES + i] * link[i, other]
    return math.inf if mean > memo[size - 1, REACH] else 0.0


def each_floor(
    starts: Array, rows: Array, values: Array, frame: Array, constants: Array, pair: Array, memo: Array, found: Array
) -> None:
    """Write each group's floor into its line of `found`, and after it the start of its last memo row."""
    cursor = 0
    for group in range(len(found)):
        members, cost = rows[starts[group] : starts[group + 1]], 0.0
        for later in range(len(members)):
            for earlier in range(later):
                pair[later, earlier] = pair[earlier, later] = values[cursor]
                cost = math.inf if values[cursor] == math.inf else cost
                cursor += 1
            if cost < math.inf:
                cost = floor(frame, constants, members, later + 1, pair, memo)
        for place in range(found.shape[1]):
            found[group, place] = memo[len(members) - 1, place - 1] if place else cost


enclose_each = Kernel(each_floor, floor=enclose)


def floors_of(groups: Groups, values: Array, pruner: Pruner, kernel: Kernel, kept: int = 0) -> tuple[Array, Array]:
    """The groups' floors, and `kept` entries of their memos, by a kernel of `each_floor`. `values` follow `pairs()`."""
    depth, found = int(groups.sizes.max(initial=1)), np.zeros((len(groups), 1 + kept))
    scratch = np.zeros((depth, depth)), np.zeros((depth, pruner.memo_width))
    kernel(groups.starts, groups.rows, values, pruner.frame, pruner.constants, *scratch, found, steps=40 * len(values))
    return found[:, 0], found[:, 1:]


def smallest_ball(distances: Array) -> tuple[Fraction, Array]:
    """The exact squared radius and the shares of the centre, from a matrix of whole numbers.

    An active-set method: the support stays affinely independent, and the radius grows in each round.
    """
    shares = np.full(len(distances), Fraction(0), dtype=object)
    for end in divmod(int(np.argmax(distances)), len(distances)):  # start with the farthest pair
        shares[end] += Fraction(1, 2)
    while True:
        tick()
        whole = Rationals.of(shares)
        means = distances @ whole.numerators
        double, far = whole.numerators @ means, int(np.argmax(means))
        if means[far] * whole.denominator <= double:
            return Fraction(double, 2 * whole.denominator**2), shares
        support = [*np.flatnonzero(shares).tolist(), far]
        while True:
            direction, reaches = _ascent(distances[np.ix_(support, support)], shares[support])
            room = [-share / d for share, d in zip(shares[support], direction, strict=True) if d < 0]
            length = min([*room, 1] if reaches else room)
            shares[support] += length * direction
            if reaches and length == 1:
                break
            support = [member for member in support if shares[member] or member == far]


def _ascent(distances: Array, shares: Array) -> tuple[Array, bool]:
    """The step to the circumcentre; or, if the last point depends on the others, a ray that favours it."""
    edges = distances[0, 1:]
    system = row_reduced(np.column_stack([np.add.outer(edges, edges) - distances[1:, 1:], edges]))
    if system[-1, -2]:  # the Gram matrix is definite up to its last row
        return np.append(1 - system[:, -1].sum(), system[:, -1]) - shares, True
    ray = np.array([*-system[:-1, -2], Fraction(1)])
    return np.append(-ray.sum(), ray), False


def row_reduced(matrix: Array) -> Array:
    """The reduced row echelon form of a matrix of whole numbers, in Fractions."""
    from flint import fmpz_mat

    numerators, denominator, _ = fmpz_mat(matrix.tolist()).rref()
    return np.array([[Fraction(int(top), int(denominator)) for top in line] for line in numerators.tolist()])
