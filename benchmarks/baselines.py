"""What one would write without exactrisk. All are in floating point, for l2 balls, and prove nothing."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import scipy.sparse

from exactrisk import Ball, Dataset
from exactrisk.data.rationals import Array
from exactrisk.lp.highs import Model
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import Effort, Search
from exactrisk.threats.base import Witnesses
from exactrisk.threats.groups import Groups

BLOCK = 2048


def distance_pass(X: Array, y: Array, eps: float) -> int:
    """The number of conflicts, from blocked float64 products over the pairs of different classes."""
    classes = [X[y == label].reshape(-1, X[0].size).astype(float) for label in np.unique(y)]
    blocks = [[part[start : start + BLOCK] for start in range(0, len(part), BLOCK)] for part in classes]
    halves = [[(block, np.einsum("ij,ij->i", block, block) / 2) for block in part] for part in blocks]
    count = 0
    for some, others in combinations(halves, 2):
        for left, left_half in some:
            for right, right_half in others:
                products = left @ right.T
                products -= right_half
                count += np.count_nonzero(products >= left_half[:, None] - 2 * eps**2)
    return count


def _close(X: Array, y: Array, eps: float) -> Array:
    from sklearn.metrics.pairwise import euclidean_distances

    first, second = (X[y == label].reshape(-1, X[0].size).astype(float) for label in np.unique(y))
    return euclidean_distances(first, second, squared=True) <= 4 * eps**2


def matching(X: Array, y: Array, eps: float) -> float:
    """Two classes with equal weights: scikit-learn's distances, then SciPy's matching."""
    from scipy.sparse.csgraph import maximum_bipartite_matching

    return np.count_nonzero(maximum_bipartite_matching(scipy.sparse.csr_array(_close(X, y, eps))) >= 0) / len(y)


def transport(X: Array, y: Array, weights: Array, eps: float) -> float:
    """Two classes with any weights: POT's `emd`, with a dummy point that takes the heavier class's excess."""
    import ot

    first, second = (weights[y == label] / weights.sum() for label in np.unique(y))
    excess = first.sum() - second.sum()
    gains = np.pad(_close(X, y, eps), (0, 1)).astype(float)
    plan = ot.emd(np.append(first, max(-excess, 0)), np.append(second, max(excess, 0)), 1 - gains, 10**9)
    return float(np.vdot(plan, gains))


def _cover(groups: Groups, count: int) -> tuple[float, Array]:
    """The risk and the potentials of (3.6) on the groups, by interior point without crossover."""
    members = scipy.sparse.csc_array((np.ones(len(groups.rows)), groups.rows, groups.starts), (count, len(groups)))
    alone = scipy.sparse.eye_array(count)
    costs = np.concatenate([np.ones(len(groups) + count), np.zeros(count)])
    model = Model(scipy.sparse.hstack([members, alone, -alone]), np.ones(count), costs)
    model.run("ipx", run_crossover="off")
    values, potentials = model.solution()
    return 1 - values @ costs / count, potentials


def every_group(data: Dataset, eps: str) -> float:
    """List every group that can meet, with exactrisk's compiled search, and hand them all to HiGHS."""
    geometry = Ball(eps).on(data)
    search = Search(geometry, geometry.conflicts(np.arange(len(data))), np.full(len(data), ONE))
    groups = Groups.join(list(search.batches(Effort(every=True), room=200_000))).sorted()
    return _cover(groups.take(geometry.ceilings(groups, Witnesses()).finite), len(data))[0]


def column_generation(data: Dataset, eps: str) -> float:
    """Solve, price, repeat. It borrows exactrisk's conflicts and compiled pricing, so only the loop is plain."""
    geometry = Ball(eps).on(data)
    conflicts = geometry.conflicts(np.arange(len(data)))
    pool, potentials, nodes = Groups.of([]), np.ones(len(data)), 50
    while True:
        search = Search(geometry, conflicts, np.rint(np.clip(potentials, 0, 1) * ONE))
        found = Groups.join(list(search.batches(Effort(1 + 1e-6, climb=True, nodes=nodes, quota=8)))).sorted()
        found = found.take(geometry.ceilings(found, Witnesses()).finite)
        if len(found):
            pool = Groups.join([pool, found])
            potentials = _cover(pool, len(data))[1]
        elif search.cut:
            nodes *= 100
        else:
            return 1 - potentials.mean()
