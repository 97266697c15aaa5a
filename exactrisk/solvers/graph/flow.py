"""Exact maximum flow across the conflict graph's bipartite double cover.

Each row has a left copy that supplies and a right copy that demands, and each conflict lets any
amount pass from either row's left copy to the other's right copy. SciPy's flow is limited to 32 bits.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from exactrisk.data import Array, integers
from exactrisk.runtime import Kernel, current, tick

PLENTY = 1 << 60


class Flow(NamedTuple):
    left: Array
    right: Array
    amounts: Array  # Python integers
    left_reached: Array  # masks: the source's side of the smallest minimum cut
    right_reached: Array


def _augment(
    starts: Array, neighbours: Array, order: Array, supply: Array, demand: Array, inflow: Array, halt: Array
) -> tuple[Array, Array]:
    """Dinic's method, in place. `inflow` is listed by right copy. Returns each copy's last depth, or -1."""
    count = len(supply)
    left_depth, right_depth = np.empty(count, np.int32), np.empty(count, np.int32)
    left_arc, right_arc = np.empty(count, np.int64), np.empty(count, np.int64)
    queue, lefts, rights = np.empty(count, np.int64), np.empty(count + 1, np.int64), np.empty(count, np.int64)
    while not halt[0]:
        tail = 0
        for i in order:
            left_depth[i], right_depth[i], left_arc[i], right_arc[i] = -1, -1, starts[i], starts[i]
            if supply[i] > 0:
                left_depth[i], queue[tail] = 0, i
                tail += 1
        head, sources, open_demand = 0, tail, False
        while head < tail:
            i = queue[head]
            head += 1
            for j in neighbours[starts[i] : starts[i + 1]]:
                if right_depth[j] < 0:
                    right_depth[j] = left_depth[i]
                    open_demand |= demand[j] > 0
                    for arc in range(starts[j], starts[j + 1]):
                        if inflow[arc] > 0 and left_depth[neighbours[arc]] < 0:
                            left_depth[neighbours[arc]], queue[tail] = left_depth[i] + 1, neighbours[arc]
                            tail += 1
        if not open_demand:
            break
        # Paths of every length are taken in one phase, which saves most of the phases.
        for source in queue[:sources]:
            depth, lefts[0] = 0, source
            while depth >= 0 and supply[source] > 0:
                i = lefts[depth]
                arc = left_arc[i]
                while arc < starts[i + 1] and right_depth[neighbours[arc]] != depth:
                    arc += 1
                left_arc[i] = arc
                if arc == starts[i + 1]:
                    left_depth[i] = -1
                    depth -= 1
                    continue
                j = rights[depth] = neighbours[arc]
                if demand[j] > 0:
                    amount = min(supply[source], demand[j])
                    for step in range(depth):
                        amount = min(amount, inflow[right_arc[rights[step]]])
                    supply[source] -= amount
                    demand[j] -= amount
                    for step in range(depth + 1):
                        low, high = starts[rights[step]], starts[rights[step] + 1]
                        while high - low > 1:
                            middle = (low + high) // 2
                            low, high = (middle, high) if neighbours[middle] <= lefts[step] else (low, middle)
                        inflow[low] += amount
                        if step < depth:
                            inflow[right_arc[rights[step]]] -= amount
                    depth = 0
                    continue
                arc = right_arc[j]
                while arc < starts[j + 1] and (inflow[arc] == 0 or left_depth[neighbours[arc]] != depth + 1):
                    arc += 1
                right_arc[j] = arc
                if arc == starts[j + 1]:
                    right_depth[j] = -1
                else:
                    depth += 1
                    lefts[depth] = neighbours[arc]
    return left_depth, right_depth


augment = Kernel(_augment)


def maximum_flow(graph: Any, supply: Array, demand: Array) -> Flow:
    """`graph` is a symmetric CSR array with sorted indices. Amounts are integers of any size.

    Those past 60 bits are handled from the leading bits down: after each pass, what can still be
    sent is small enough that the next pass may clip everything else.
    """
    count = len(supply)
    starts, neighbours = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False)
    order = np.argsort(np.diff(starts), kind="stable")  # rows with few partners choose first
    supply, demand = supply.copy(), demand.copy()
    arcs, amounts = np.empty(0, np.int64), integers([])
    shift = max(sum(supply).bit_length() - 59, 0)

    def leading(values: Array) -> Array:
        return np.minimum(values >> shift, PLENTY).astype(np.int64)

    while True:
        inflow = np.zeros(len(neighbours), np.int64)
        inflow[arcs] = leading(amounts)
        offered, wanted = leading(supply), leading(demand)
        supply -= integers(offered) << shift
        demand -= integers(wanted) << shift
        amounts -= integers(inflow[arcs]) << shift
        arguments = starts, neighbours, order, offered, wanted, inflow, current().halt
        left_depth, right_depth = augment(*arguments, steps=10 * len(neighbours) + 20 * count)
        tick()
        supply += integers(offered) << shift
        demand += integers(wanted) << shift
        carrying = np.union1d(arcs, np.flatnonzero(inflow))
        totals = integers(inflow[carrying]) << shift
        totals[np.searchsorted(carrying, arcs)] += amounts
        arcs, amounts = carrying[totals > 0], totals[totals > 0]
        if not shift:
            right = np.searchsorted(starts, arcs, side="right") - 1
            return Flow(neighbours[arcs], right, amounts, left_depth >= 0, right_depth >= 0)
        shift = max(shift - 58 + (2 * count + len(arcs)).bit_length(), 0)
