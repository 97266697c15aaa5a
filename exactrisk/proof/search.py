"""The search for groups that violate (3.13): sum of g_i over G <= 1 + c_G.

It is a branch and bound over the cliques of the conflict graph. Each group is met once, with its
members in order of falling potential. Potentials are rounded up and costs down, so the search can
name a group that is not violated, but it never misses a violated group that has no violated part.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse

from exactrisk.data.rationals import Array, Rationals
from exactrisk.runtime.kernels import SMALL_JOB, Kernel, Loop
from exactrisk.runtime.memory import reserve
from exactrisk.runtime.watch import cores, current, in_threads
from exactrisk.threats.base import Conflicts, Geometry
from exactrisk.threats.base import no_charge as charge
from exactrisk.threats.base import no_floor as floor
from exactrisk.threats.groups import Groups

# Potentials become whole multiples of 1 / ONE, which floats add without error. ONE is divisible by
# every denominator up to 22, so that the many groups that sum to exactly 1 are not even named.
ONE = float(math.lcm(*range(1, 23)) << 14)
UNLIMITED = 1 << 60
CACHED_VALUES = 1 << 20

Workspace = tuple[tuple[Array, ...], tuple[Array, ...]]


@dataclass(frozen=True)
class Effort:
    """Shortcuts for solvers. The defaults take none."""

    bar: float = 1.0  # name groups whose value exceeds this
    climb: bool = False  # name only the best group that starts with each pair
    nodes: int = UNLIMITED  # extensions tried for each starting pair
    quota: int = UNLIMITED  # groups named for each first member; a climb with a quota of 1 names its best
    every: bool = False  # also name the extensions of a named group
    largest: int = UNLIMITED  # members in a group; 2 or more


def _walk(
    roots: Array,
    graph: tuple[Array, Array, Array],
    points: tuple[Array, Array, Array],
    frame: Array,
    constants: Array,
    work: Workspace,
    found: tuple[Array, Array],
    bars: tuple[float, float],
    switches: tuple[bool, bool],
    caps: tuple[int, int, int],
    halt: Array,
) -> tuple[int, int, int, bool]:
    """Fill `found` with the sizes and rows of the roots' groups, and return how many of each there are,
    the roots finished, and whether any was cut short.

    Points are numbered by falling potential, and `graph` lists each one's later neighbours in order.
    """
    starts, neighbours, values = graph
    rows, labels, potentials = points
    low_bar, dead = bars
    climb, descend = switches
    nodes, quota, budget = caps
    members, lengths, cursors, totals, worths, pair, memo, pool, hopes, link = work[0]
    label, potential, place, best, cached, holder = work[1]
    found_sizes, found_rows = found
    depth, widest = pool.shape
    groups, entries, finished, cut = 0, 0, 0, False

    for root in roots:
        first, count = starts[root], starts[root + 1] - starts[root]
        slots = min(count, len(cached) // (count + 1))
        for h in range(count):
            other = neighbours[first + h]
            place[other], label[h], potential[h], holder[h] = h, labels[other], potentials[other], -1
            pool[0, h], link[0, h] = h, values[first + h]
        members[0], totals[0], worths[0], lengths[0] = rows[root], potentials[root], potentials[root], count
        floor(frame, constants, members, 1, pair, memo)
        size, fresh, bar, named, tried, replace, cost = 1, True, low_bar, 0, 0, False, 0.0

        while size > 0:
            level = size - 1
            if fresh:  # a candidate's hope: its own gain, and the best later gain in each other class
                fresh, kept = False, 0
                for position in range(lengths[level]):
                    h = pool[level, position]
                    gain = potential[h] - ONE * charge(constants, size, link, h, memo, totals[level] / ONE, cost, pair)
                    if gain > -math.inf:
                        pool[level, kept], hopes[level, kept] = h, math.ceil(gain)  # whole, so sums are exact
                        best[label[h]] = 0.0
                        kept += 1
                later = 0.0
                for position in range(kept - 1, -1, -1):
                    gain, k = hopes[level, position], label[pool[level, position]]
                    hopes[level, position] = worths[level] + gain + (later - best[k])
                    if gain > best[k]:
                        later += gain - best[k]
                        best[k] = gain
                budget -= lengths[level]
                lengths[level], cursors[level] = kept, 0

            if level == 0:
                tried = 0
                if quota > 1:
                    bar, replace = low_bar, False
            position = cursors[level]
            while position < lengths[level] and hopes[level, position] <= bar:
                position += 1
            if position == lengths[level]:
                size -= 1
                continue
            budget -= 8 * size
            if halt[0] or budget < 0 or groups == len(found_sizes):
                return groups, entries, finished, cut
            if tried >= nodes or (named >= quota and not replace):
                size, cut = (1 if level else 0), True
                continue
            tried += 1
            cursors[level] = position + 1

            h = pool[level, position]
            other = neighbours[first + h]
            members[size], totals[size] = rows[other], totals[level] + potential[h]
            for i in range(size):
                pair[size, i] = pair[i, size] = link[i, h]
            cost = floor(frame, constants, members, size + 1, pair, memo)
            worths[size] = totals[size] - ONE * cost
            if worths[size] <= dead:
                continue
            if worths[size] > bar:
                if replace:
                    named, groups, entries = named - 1, groups - 1, entries - found_sizes[groups - 1]
                found_sizes[groups] = size + 1
                for i in range(size + 1):
                    found_rows[entries + i] = members[i]
                named, groups, entries = named + 1, groups + 1, entries + size + 1
                if climb:
                    bar, replace = worths[size], True
                # A group that clears the bar only by rounding may be sound while its extensions are not.
                if not descend and worths[size] > bar + size + 1:
                    continue
            if size + 1 == depth or position + 1 == lengths[level]:
                continue

            slot = h % slots  # the new member's pair values with the root's neighbours; -1 for no conflict
            base = slot * (count + 1)
            if holder[slot] != h:
                holder[slot] = h
                for spot in range(base + h, base + count):
                    cached[spot] = -1.0
                for arc in range(starts[other], starts[other + 1]):
                    cached[base + min(place[neighbours[arc]], count)] = values[arc]
                budget -= starts[other + 1] - starts[other]
            kept = 0
            for following in range(position + 1, lengths[level]):
                h = pool[level, following]
                pool[size, kept], link[size, h] = h, cached[base + h]
                kept += int(cached[base + h] >= 0)
            lengths[size], size, fresh = kept, size + 1, True

        for h in range(count):
            place[neighbours[first + h]] = widest
        finished += 1
    return groups, entries, finished, cut


def _workspace(depth: int, widest: int, rows: int, classes: int, memo_width: int) -> Workspace:
    """The arrays of `_walk`. It would take twice as long to compile if it made them itself."""
    members, lengths, cursors = np.zeros((3, depth), np.int64)
    totals, worths = np.zeros((2, depth))  # of each prefix: its potentials, and those less its cost
    pair, memo = np.zeros((depth, depth)), np.zeros((depth, memo_width))
    # Candidates are known by their place among the root's neighbours.
    pool, (hopes, link) = np.zeros((depth, widest), np.int32), np.zeros((2, depth, widest))
    label, potential, place = np.zeros(widest, np.int64), np.zeros(widest), np.full(rows, widest, np.int32)
    cached, holder = np.empty(min(widest * widest, CACHED_VALUES) + 2 * widest + 2), np.zeros(widest + 1, np.int64)
    by_level = members, lengths, cursors, totals, worths, pair, memo, pool, hopes, link
    return by_level, (label, potential, place, np.zeros(classes), cached, holder)


@cache
def _kernel(loops: tuple[tuple[str, Loop], ...]) -> Kernel:
    helpers: dict[str, Any] = {"floor": floor, "charge": charge, **dict(loops)}
    return Kernel(_walk, **helpers)


def levels(potentials: Rationals) -> Array:
    """Potentials of at most 1, rounded up to the search's grid. Negative ones count as 0."""
    positive = np.maximum(potentials.numerators, 0)
    if int(ONE) % potentials.denominator == 0:
        return positive.astype(float) * (int(ONE) // potentials.denominator)
    return (-(-positive * int(ONE) // potentials.denominator)).astype(float)


class Search:
    """The conflict graph, arranged for one list of potentials in multiples of 1 / ONE."""

    def __init__(self, geometry: Geometry, conflicts: Conflicts, grid: Array) -> None:
        self.hard, self.pruner = geometry.hard, geometry.pruner()
        self.cut = False  # whether a shortcut has skipped part of the tree
        # A member whose potential does not pay for its own move can be left out of a violated group.
        pairs = conflicts.among(grid > 0).pairs
        if not self.hard:
            pairs = pairs.take(geometry.pair_floors(pairs.values) * ONE < grid[pairs.first] + grid[pairs.second])
        rows = np.flatnonzero(conflicts.covered & (grid > 0))
        rows = rows[np.argsort(-grid[rows], kind="stable")]
        rank = np.zeros(len(grid), np.int32)
        rank[rows] = np.arange(len(rows))
        a, b = rank[pairs.first], rank[pairs.second]
        arcs = scipy.sparse.coo_array((pairs.values, (np.minimum(a, b), np.maximum(a, b))), (len(rows) + 1,) * 2)
        arcs.has_canonical_format = True  # no pair is listed twice; the second conversion sorts
        graph = arcs.tocsc().tocsr()
        self.graph = graph.indptr.astype(np.int64), graph.indices.astype(np.int32, copy=False), graph.data
        self.points = rows, geometry.data.labels[rows].astype(np.int64), grid[rows]
        degrees = np.diff(graph.indptr)
        self.roots = np.flatnonzero(degrees)
        self.classes, self.widest = len(geometry.data.classes), int(degrees.max())
        self.kernel = _kernel(tuple(self.pruner.loops.items()))

    def keep_first(self, share: float) -> None:
        """A shortcut for solvers: start only from this share of the rows, those of highest potential."""
        self.roots, self.cut = self.roots[: math.ceil(share * len(self.roots))], share < 1

    def batches(self, effort: Effort | None = None, room: int = 6000) -> Iterator[Groups]:
        """The named groups, each with its first member first, in batches. A group may come twice.

        The caller can stop at the first real violation, before a false proof fills the memory.
        """
        count = min(8 * cores(), 1 + len(self.graph[1]) // 2000)
        pending = [self.roots[part::count].copy() for part in range(count)]
        budget = SMALL_JOB if self.kernel.interprets(10 * len(self.graph[1])) else UNLIMITED
        while pending := [roots for roots in pending if len(roots)]:
            reserve(
                (220 + 8 * min(self.classes, self.widest)) * room * len(pending),
                "the groups under examination",
                "Lower the budget.",
            )
            outcomes = in_threads(lambda roots: self._run(roots, effort or Effort(), room, budget), pending)  # noqa: B023
            self.cut |= any(cut for *_, cut in outcomes)
            yield Groups.join([Groups.sized(sizes, rows) for sizes, rows, *_ in outcomes])
            pending = [roots[outcome[2] :] for roots, outcome in zip(pending, outcomes, strict=True)]
            room, budget = 4 * room, UNLIMITED

    def _run(self, roots: Array, effort: Effort, room: int, budget: int) -> tuple[Array, Array, int, bool]:
        # Sums are exact under a hard threat. Under a soft one, a lower bar makes up for their rounding,
        # and a prefix that is worth nothing is part of no smallest violated group.
        bars = (effort.bar * ONE, -1.0) if self.hard else ((effort.bar - 1e-10) * ONE, -1e-10 * ONE)
        switches = effort.climb, effort.climb or effort.every or not self.hard
        depth = min(self.classes, self.widest + 1, effort.largest)
        work = _workspace(depth, self.widest, len(self.points[0]), self.classes, self.pruner.memo_width)
        sizes, rows = np.empty(room, np.int64), np.empty(room * depth, np.int64)
        shared = self.graph, self.points, self.pruner.frame, self.pruner.constants
        limits = bars, switches, (effort.nodes, effort.quota, budget), current().halt
        groups, entries, finished, cut = self.kernel(roots, *shared, work, (sizes, rows), *limits, steps=budget)
        return sizes[:groups].copy(), rows[:entries].copy(), finished, cut
