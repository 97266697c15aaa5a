"""Under a hard threat, one flow settles most rows (Nemhauser and Trotter 1975).

A crown is a set I without conflicts, and its neighbours H, all of whose mass can be paired into I.
Then g = 1 on I and g = 0 on H is optimal, and the remaining core is solved alone.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals
from exactrisk.proof.graph import sparse
from exactrisk.solvers.graph.flow import Flow, maximum_flow
from exactrisk.threats import Conflicts, Groups, Pairs

CROWDED, SAMPLED = 150, 30  # conflicts a row
RETRIES = 4


class Crown(NamedTuple):
    winners: Array  # masks over the rows: I, and the core
    core: Array
    pairs: Groups  # an optimal plan on the crown; on the core, the best plan that uses pairs alone
    masses: Rationals


def adjacency(first: Array, second: Array, count: int) -> Any:
    """The graph of these pairs on `count` rows, as a symmetric CSR array with sorted indices."""
    return sparse([Pairs(first, second, np.ones(len(first), bool))], len(first), count, bool)


def find_crown(conflicts: Conflicts, weights: Rationals, labels: Array) -> Crown:
    """The largest crown among the covered rows. With two classes it leaves no core (PJ Theorem 7).

    More conflicts only shrink a crown. So on a crowded graph a few of each row's are tried first, and their crown is
    the right one once they include all the conflicts of its winners.
    """
    rows, (first, second, _) = conflicts.covered, conflicts.pairs
    if len(first) > CROWDED * rows.sum() and len(np.unique(labels[rows])) > 3:
        degrees = np.bincount(first, minlength=len(rows)) + np.bincount(second, minlength=len(rows))
        chances = (256 * SAMPLED // np.maximum(degrees, 1)).clip(0, 255).astype(np.uint8)
        draws = np.random.default_rng(0).integers(256, size=len(first), dtype=np.uint8)
        tried = draws <= np.maximum(chances[first], chances[second])
        for _ in range(RETRIES):
            crown = _crown(rows, first[tried], second[tried], weights, labels)
            missing = (crown.winners[first] | crown.winners[second]) & ~tried
            if not missing.any():
                return crown
            tried |= missing
    return _crown(rows, first, second, weights, labels)


def _crown(rows: Array, first: Array, second: Array, weights: Rationals, labels: Array) -> Crown:
    graph = adjacency(first, second, len(rows))
    amounts = np.where(rows, weights.numerators, 0)
    present = np.unique(labels[rows])
    if len(present) <= 2:
        left = labels == present[0]
        flow = maximum_flow(graph, np.where(left, amounts, 0), np.where(left, 0, amounts))
        winners = rows & np.where(left, flow.left_reached, ~flow.right_reached)
        core, doubled = np.zeros_like(rows), 2 * flow.amounts
    else:
        flow = maximum_flow(graph, amounts, amounts)
        winners, core = _split(graph, flow, rows & ~flow.left_reached & ~flow.right_reached)
        winners |= flow.left_reached
        # The double cover carries each pair both ways: half of each in the core, the winner's in the crown.
        doubled = flow.amounts * (2 * winners[flow.left] + core[flow.left])
    used = np.flatnonzero(doubled)
    pairs = Groups.columns(flow.left[used], flow.right[used]).sorted()
    return Crown(winners, core, pairs, Rationals(doubled[used], 2 * weights.denominator))


def _split(graph: Any, flow: Flow, rest: Array) -> tuple[Array, Array]:
    """Winners and core among rows that the flow saturates, by the residual graph's strong components."""
    from scipy.sparse.csgraph import connected_components

    rows, count = np.flatnonzero(rest), int(rest.sum())
    winners, core = np.zeros_like(rest), rest.copy()
    if not count:
        return winners, core
    place, inside = np.cumsum(rest) - 1, rest[flow.left] & rest[flow.right]
    ends = place[flow.right[inside]], place[flow.left[inside]]
    back = scipy.sparse.csr_array((np.ones(len(ends[0]), bool), ends), (count, count))
    forward = graph[rows][:, rows]
    starts = np.concatenate([forward.indptr, forward.nnz + back.indptr[1:]])
    heads = np.concatenate([forward.indices + count, back.indices])
    residual = scipy.sparse.csr_array((np.ones(len(heads)), heads, starts), (2 * count,) * 2)
    component = connected_components(residual, connection="strong")[1]
    # As in 2-SAT, a row wins if its left copy is nearer the sinks. SciPy numbers those first, undocumented.
    if (np.repeat(component, np.diff(starts)) >= component[heads]).all():
        winners[rows] = component[:count] < component[count:]
        core[rows] = component[:count] == component[count:]
    return winners, core
