"""A faster search for costs that are sums over pairs, as under the quadratic penalty, on a dense graph.

There a group G of k members costs (2 / k) sum c_ij. With the *bond* B_ij = g_i + g_j - 2 c_ij and the *lack*
h_i = 1 - g_i, k times its violation is F(G) = sum B_ij - sum h_i. The search rests on two facts:

- (k - 1) F(G) is the sum over G's pairs of A_ij = (k - 1) B_ij - h_i - h_j. A set of three or more with a positive
  sum keeps one without its member of least row sum. So G can be built a member at a time, always with a positive
  sum, and the newcomer's row sum the least. A larger k in A only raises the sum, so one search serves a few sizes.
- If G has no violated part and splits into S and T, then F(T) <= 0, so F(S) plus the bonds between them is positive.

Bonds are rounded up to whole numbers and lacks down, so the loop makes no error of its own.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array
from exactrisk.proof.cliques import ONE, Shortcuts
from exactrisk.proof.graph import matrix, renumbered
from exactrisk.threats import Geometry, Pairs

BLOCK = 64  # points of one class that are handled side by side; each class is padded to whole blocks
UNIT = 1 << 13  # what 1 is. Bonds lie between -4 and 2.
LOWEST = -(1 << 31)


class Bonds(NamedTuple):
    rows: Array  # by point; -1 for padding
    labels: Array  # by block
    lacks: Array
    table: Array  # B, in 16 bits, since the loop mostly waits for memory

    @classmethod
    def make(cls, geometry: Geometry, pairs: Pairs, numbers: Array, grid: Array, bar: float) -> Bonds:
        """`numbers` gives each row its padded place or -1, and `grid` its potential in multiples of 1 / ONE."""
        chosen, count = np.flatnonzero(numbers >= 0), (int(numbers.max()) // BLOCK + 1) * BLOCK
        rows, potentials = np.full(count, -1), np.zeros(count, np.int64)
        rows[numbers[chosen]] = chosen
        potentials[numbers[chosen]] = -(-grid[chosen].astype(np.int64) * UNIT // int(ONE))

        def bonded(part: Pairs) -> Pairs:
            costs = np.floor(2 * UNIT * np.minimum(geometry.pair_floors(part.values), 2))
            return part._replace(values=potentials[part.first] + potentials[part.second] - costs)

        # Two rows that do not conflict are in no violated group without a violated part, so any bond will do for them.
        table = matrix(map(bonded, renumbered(pairs, numbers)), count, np.int16(-4 * UNIT))
        labels = np.unique(geometry.data.labels[rows[::BLOCK]], return_inverse=True)[1]
        return cls(rows, labels, math.floor(bar * UNIT) - potentials, table)


def padded_places(labels: Array) -> Array:
    """Places for points with these ascending labels, such that each class starts a block."""
    padding = -np.bincount(labels) % BLOCK
    return np.arange(len(labels)) + (np.cumsum(padding) - padding)[labels]


class Work(NamedTuple):
    """The scratch arrays. The first index of most is the node's number of members."""

    members: Array
    excesses: Array  # F of the members
    lacking: Array  # the sum of their h
    row_sums: Array  # of A among the members
    ties: Array  # [size, point]: the sum of its bonds with the members
    blocks: Array  # those that may still give a member
    block_counts: Array
    tops: Array  # of each of these blocks, the highest tie
    bests: Array  # by class, the highest tie
    ranking: Array
    children: Array  # the points that may come next
    child_counts: Array

    @classmethod
    def make(cls, bonds: Bonds, depth: int, classes: int) -> Work:
        count, blocks, nodes = len(bonds.rows), len(bonds.labels), depth + 1
        work = cls(
            members=np.zeros(depth, np.int64),
            excesses=np.zeros(nodes, np.int64),
            lacking=np.zeros(nodes, np.int64),
            row_sums=np.zeros((nodes, depth), np.int64),
            ties=np.zeros((nodes, count), np.int32),
            blocks=np.zeros((nodes, blocks), np.int64),
            block_counts=np.zeros(nodes, np.int64),
            tops=np.zeros(blocks, np.int64),
            bests=np.zeros(classes, np.int64),
            ranking=np.zeros(classes, np.int64),
            children=np.zeros((nodes, count + 1), np.int64),
            child_counts=np.zeros(nodes, np.int64),
        )
        work.blocks[0], work.block_counts[0] = np.arange(blocks), blocks
        return work


def peel(
    roots: Array, bonds: Bonds, shortcuts: Shortcuts, work: Work, found: Array, halt: Array
) -> tuple[int, int, bool]:
    """As `cliques.walk`. The bar is part of the lacks, and a climb names each group that beats those before it."""
    members, excesses, lacking, row_sums, ties, blocks, block_counts, tops, bests, ranking, children, child_counts = (
        work
    )
    rows, labels, lacks, table = bonds
    groups, finished, cut, steps = 0, 0, False, shortcuts.steps
    width = len(rows) // len(labels)  # BLOCK. Loops are vectorized only if it is no constant, and indices are unsigned.

    def affinity(i: int, j: int, k: int) -> int:
        return (k - 1) * int(table[i, j]) - lacks[i] - lacks[j]

    def find_tops(size: int, newcomer: int) -> None:
        """The highest ties with the newcomer and the members before it, in the blocks of the other classes."""
        kept, taken = 0, labels[newcomer // width]
        for label in range(len(bests)):
            bests[label] = LOWEST
        for place in range(block_counts[size - 1]):
            block = blocks[size - 1, place]
            if labels[block] != taken:
                top = np.int32(LOWEST)
                for y in range(np.uint64(block * width), np.uint64(block * width + width)):
                    top = max(top, np.int32(ties[size - 1, y] + table[newcomer, y]))
                blocks[size, kept], tops[kept], bests[labels[block]] = block, top, max(bests[labels[block]], top)
                kept += 1
        block_counts[size] = kept

    def hope_of(size: int, fewest: int, most: int) -> tuple[int, int]:
        """F of the members plus the highest ties of the best classes; and the tie that another class would displace."""
        for label in range(len(bests)):
            place = label
            while place and ranking[place - 1] < bests[label]:
                ranking[place], place = ranking[place - 1], place - 1
            ranking[place] = bests[label]
        hope, taken = excesses[size], 0
        while taken < max(fewest - size, 1) or (taken < most - size and ranking[taken] > 0):
            hope, taken = hope + ranking[taken], taken + 1
        return hope, ranking[taken - 1] if taken == most - size else min(ranking[taken - 1], 0)

    def list_children(size: int, k: int, hope: int, displaced: int) -> None:
        """Keep the blocks with a point that leaves the hope positive, and list those that keep the sum of A so."""
        kept, count, total = 0, 0, 0
        for i in range(size):
            total += row_sums[size, i]
        needed = lacking[size] - total // 2
        for place in range(block_counts[size]):
            block = blocks[size, place]
            least = max(bests[labels[block]], displaced) - hope
            if tops[place] > least:
                blocks[size, kept], kept = block, kept + 1
                for y in range(np.uint64(block * width), np.uint64(block * width + width)):
                    ties[size, y] = ties[size - 1, y] + table[members[size - 1], y]
                if (k - 1) * tops[place] - size * lacks[block * width] > needed:  # the first point lacks least
                    for y in range(np.uint64(block * width), np.uint64(block * width + width)):
                        tie, children[size, count] = int(ties[size, y]), y
                        count += int((tie > least) & ((k - 1) * tie - size * lacks[y] > needed))
        block_counts[size], child_counts[size] = kept, count

    def comes_next(size: int, k: int, point: int) -> bool:
        """Whether the sum of A stays positive, and the point's row sum is the least; ties go by number."""
        own, total = (k - 1) * int(ties[size, point]) - size * lacks[point] - lacking[size], 0
        for i in range(size):
            other = row_sums[size + 1, i] = row_sums[size, i] + affinity(members[i], point, k)
            if other < own or (other == own and members[i] > point):
                return False
            total += row_sums[size, i]
        row_sums[size + 1, size] = own
        return rows[point] >= 0 and (not size or total // 2 + own > 0)

    for root in roots:
        named, record = 0, 0.0
        k = 1
        while k < len(members):
            fewest, k = k + 1, min(k + 2 + k // 7, len(members))  # groups of `fewest` to k members
            size, children[0, 0], child_counts[0] = 0, root, 1
            while size >= 0:
                if not child_counts[size]:
                    size -= 1
                    continue
                if halt[0] or steps < 0 or groups == len(found):
                    return groups, finished, cut
                if named >= shortcuts.quota > 1:
                    cut = True
                    break
                child_counts[size] -= 1
                point = members[size] = children[size, child_counts[size]]
                if not comes_next(size, k, point):
                    continue
                excess = excesses[size + 1] = excesses[size] + int(ties[size, point]) - lacks[point]
                lacking[size + 1] = lacking[size] + lacks[point]
                if size + 1 >= fewest and excess / (size + 1) > record:
                    for i in range(len(members)):
                        found[groups, i] = rows[members[i]] if i <= size else -1
                    named, groups, record = named + 1, groups + 1, excess / (size + 1) if shortcuts.climb else 0.0
                if size + 1 < k:
                    find_tops(size + 1, point)
                    steps -= block_counts[size] + 200
                    hope, displaced = hope_of(size + 1, fewest, k)
                    if hope > 0:
                        size += 1
                        list_children(size, k, hope, displaced)
        finished += 1
    return groups, finished, cut
