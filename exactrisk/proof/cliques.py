"""The general search: a branch and bound over the cliques of the conflict graph.

A node holds some members, and the candidates that could join them, listed by class. A group takes one candidate
of a class at most, so it is worth no more than the members plus the best *gain* of each class. That is the node's
*hope*. Candidates are tried and struck off until the hope no longer exceeds the bar. The order only affects the speed.

Potentials, gains and worths are in multiples of 1 / ONE. `floor` and `charge` come from the geometry's `Pruner`.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array
from exactrisk.proof.graph import Graph
from exactrisk.threats.base import no_charge as charge
from exactrisk.threats.base import no_floor as floor

# Potentials become whole multiples of 1 / ONE, which floats add without error. ONE is divisible by
# every denominator up to 22, so that the many groups that sum to exactly 1 are not even named.
ONE = float(math.lcm(*range(1, 23)) << 14)
CACHED_VALUES = 1 << 22


class Points(NamedTuple):
    """The graph's points, numbered class by class, and by falling potential within each."""

    rows: Array
    labels: Array
    potentials: Array
    turns: Array  # a group is found from its *root*, the member whose turn comes first
    by_turn: bool  # whether its other members come in turn too


class Rules(NamedTuple):
    bar: float  # groups that are worth more are named
    dead: float  # members that are worth no more are not extended
    hard: bool  # no charge is negative, so a candidate gains its potential at most
    descend: bool  # named groups are extended too
    climb: bool  # the rest are the shortcuts of `Effort`
    nodes: int
    quota: int
    steps: int


class Work(NamedTuple):
    """The scratch arrays, made outside because a loop that allocates takes twice as long to compile.

    The first index of most is the node's number of members. A candidate is known by its place among the root's values.
    """

    members: Array
    totals: Array  # the members' potentials
    costs: Array  # what `floor` said of the members
    worths: Array  # their potentials less their cost
    hopes: Array  # the sum of each class's best gain
    pair: Array  # the values of the members' pairs
    memo: Array
    link: Array  # [member, candidate]: the value of their pair
    classes: Array  # how many lists of candidates there are
    heads: Array  # list j is candidates[heads[j]:ends[j]]
    ends: Array
    urgencies: Array  # the most urgent list is tried first
    candidates: Array
    gains: Array
    bests: Array  # the best gain from here to the list's end, where it is 0
    point: Array  # by candidate
    potential: Array
    place: Array  # by point: which candidate it is
    cache: Array  # of a sparse graph: some members' values, by candidate
    holders: Array  # whose values each line of the cache holds

    @classmethod
    def make(cls, graph: Graph, depth: int, classes: int, memo_width: int) -> Work:
        width = int(np.diff(graph.starts).max()) + 1
        by_node, by_list, by_entry = depth + 1, (depth + 1, classes), (depth + 1, width + classes)
        return cls(
            members=np.zeros(depth, np.int64),
            totals=np.zeros(by_node),
            costs=np.zeros(by_node),
            worths=np.zeros(by_node),
            hopes=np.zeros(by_node),
            pair=np.zeros((depth, depth)),
            memo=np.zeros((depth, memo_width)),
            link=np.zeros((depth, width)),
            classes=np.zeros(by_node, np.int64),
            heads=np.zeros(by_list, np.int64),
            ends=np.zeros(by_list, np.int64),
            urgencies=np.zeros(by_list),
            candidates=np.zeros(by_entry, np.uint32),
            gains=np.zeros(by_entry),
            bests=np.zeros(by_entry),
            point=np.zeros(width, np.int64),
            potential=np.zeros(width),
            place=np.full(len(graph.starts), width, np.int32),
            cache=np.empty(0 if graph.dense else min(width * width, CACHED_VALUES) + width, graph.values.dtype),
            holders=np.zeros(width, np.int64),
        )


def root_order(potentials: Array, labels: Array, degrees: Array) -> Array:
    """The points by falling urgency, as in `walk`, but weighed by the work that each root's neighbours make."""
    places, ends = np.arange(len(labels)), np.searchsorted(labels, labels, side="right")
    work, falls = np.append(0, np.cumsum(degrees**2 + 1)), np.zeros(len(labels))
    for length in 1 << np.arange(int((ends - places).max()).bit_length() + 1):
        stops = np.minimum(places + length, ends)
        later = np.where(stops < ends, np.append(potentials, 0)[stops], 0)
        falls = np.maximum(falls, (potentials - later) / (work[stops] - work[places]))
    urgencies = np.concatenate([np.minimum.accumulate(part) for part in np.split(falls, np.unique(ends)[:-1])])
    return np.argsort(-urgencies, kind="stable")


def walk(
    roots: Array,
    graph: Graph,
    points: Points,
    frame: Array,
    constants: Array,
    rules: Rules,
    work: Work,
    found: Array,
    halt: Array,
) -> tuple[int, int, bool]:
    """Write the roots' groups into the lines of `found`, each up to a -1.

    Returns the number of groups, the number of roots finished, and whether a shortcut skipped anything.
    """
    members, totals, costs, worths, hopes = work.members, work.totals, work.costs, work.worths, work.hopes
    pair, memo, link, classes = work.pair, work.memo, work.link, work.classes
    heads, ends, urgencies, candidates = work.heads, work.ends, work.urgencies, work.candidates
    gains, bests, point, potential = work.gains, work.bests, work.point, work.potential
    place, holders, turns, by_turn = work.place, work.holders, points.turns, points.by_turn
    starts, neighbours, values, dense = graph
    table = values if dense else work.cache
    groups, finished, cut, steps = 0, 0, False, rules.steps

    def list_neighbours(root: int, count: int) -> None:
        """The node without members: the neighbours whose turn comes after the root's."""
        lists, end, label = 0, -1, -1
        for h in range(count):
            other = h if dense else neighbours[starts[root] + h]
            point[h], potential[h], place[other], holders[h] = other, points.potentials[other], h, -1
            if turns[other] > turns[root] and values[starts[root] + h] < math.inf:
                if points.labels[other] != label:
                    label, heads[0, lists], lists, end = points.labels[other], end + 1, lists + 1, end + 1
                    hopes[0] += potential[h]
                candidates[0, end], bests[0, end], end = h, potential[h], end + 1
                ends[0, lists - 1], bests[0, end] = end, 0.0
        point[count], potential[count], holders[count], classes[0] = root, points.potentials[root], -1, lists

    def values_of(h: int, count: int) -> tuple[int, int]:
        """Where in the table this candidate's values with the other candidates start, and the steps that this took."""
        if dense:
            return starts[point[h]], 0
        line = h % (len(table) // (count + 1))
        base, copied = line * (count + 1), 0
        if holders[line] != h:
            holders[line], copied = h, starts[point[h] + 1] - starts[point[h]]
            for spot in range(base, base + count):
                table[spot] = math.inf
            for arc in range(starts[point[h]], starts[point[h] + 1]):
                table[base + min(place[neighbours[arc]], count)] = values[arc]
        return base, copied // 2

    def gain_of(h: int, size: int, base: int) -> float:
        """At least what the candidate adds to the members, the last of which has its values at `base`."""
        value = table[np.uint64(base) + h]
        if value == math.inf:
            return -math.inf
        link[size - 1, h] = value
        return potential[h] - ONE * charge(constants, size, link, h, memo, totals[size] / ONE, costs[size], pair)

    def first_hope(size: int, taken: int, base: int, hope: float, needed: float) -> float:
        """Under a hard threat each list's first survivor is its best. Most nodes end here, after a few looks."""
        for j in range(classes[size - 1]):
            if j != taken and hope > needed:
                position, end = heads[size - 1, j], ends[size - 1, j]
                hope -= bests[size - 1, position]
                while position < end and hope + bests[size - 1, position] > needed:
                    if gain_of(candidates[size - 1, position], size, base) > -math.inf:
                        hope += bests[size - 1, position]
                        break
                    position += 1
                heads[size, j] = position
        return hope

    def urgency(size: int, j: int) -> float:
        """How fast the hope falls as this list is struck off. Long lists of equal gains are thus never tried."""
        head, end = heads[size, j], ends[size, j]
        if head == end:
            return -math.inf
        if by_turn:
            return -float(turns[point[candidates[size, head]]])
        fall, length = bests[size, head] / (end - head), 1
        while head + length < end:
            fall, length = max(fall, (bests[size, head] - bests[size, head + length]) / length), 2 * length
        return fall

    def list_survivors(size: int, taken: int, base: int, spare: float) -> None:
        """The lists of a new node. A candidate that falls `spare` short of its class's best cannot help."""
        lists, end, hopes[size] = 0, 0, 0.0
        for j in range(classes[size - 1]):
            first, head = heads[size if rules.hard else size - 1, j], end
            if j == taken:
                continue
            least = bests[size - 1, first] - spare
            for position in range(first, ends[size - 1, j]):
                h = candidates[size - 1, position]
                if potential[h] <= least:
                    break
                gain = gain_of(h, size, base)
                candidates[size, end], gains[size, end] = h, np.ceil(gain)  # whole, so that sums are exact
                end += int(gain > -math.inf)
            if end > head:
                bests[size, end] = 0.0
                for position in range(end - 1, head - 1, -1):
                    bests[size, position] = max(gains[size, position], bests[size, position + 1])
                heads[size, lists], ends[size, lists] = head, end
                hopes[size], urgencies[size, lists] = hopes[size] + bests[size, head], urgency(size, lists)
                lists, end = lists + 1, end + 1
        classes[size] = lists

    def strike_off(size: int) -> tuple[int, int, float, float]:
        """The most urgent list, its first candidate, that one's gain, and the hope of the other lists."""
        taken = 0
        for j in range(classes[size]):
            if urgencies[size, j] > urgencies[size, taken]:
                taken = j
        head = heads[size, taken]
        if not classes[size] or head == ends[size, taken]:
            return -1, -1, 0.0, 0.0
        rest, heads[size, taken] = hopes[size] - bests[size, head], head + 1
        hopes[size], urgencies[size, taken] = rest + bests[size, head + 1], urgency(size, taken)
        return taken, int(candidates[size, head]), gains[size, head], rest

    for root in roots:
        count, hopes[0] = starts[root + 1] - starts[root], 0.0
        list_neighbours(root, count)
        size, taken, h, rest = 0, -1, count, hopes[0]
        bar, named, tried, replace = rules.bar, 0, 0, False
        while h >= 0:  # try candidate h, from list `taken`, as the next member
            steps, tried = steps - 8 * (size + 1), tried + 1
            if halt[0] or steps < 0 or groups == len(found):
                return groups, finished, cut
            members[size], totals[size + 1] = points.rows[point[h]], totals[size] + potential[h]
            for i in range(size):
                pair[size, i] = pair[i, size] = link[i, h]
            costs[size + 1] = floor(frame, constants, members, size + 1, pair, memo)
            worth = worths[size + 1] = totals[size + 1] - ONE * costs[size + 1]
            extend = worth > rules.dead and size + 1 < len(members)
            if size and worth > bar:
                named, groups = named + 1 - replace, groups + 1 - replace
                for i in range(len(members)):
                    found[groups - 1, i] = members[i] if i <= size else -1
                # A group that clears the bar only by rounding may be sound while its extensions are not.
                extend &= rules.descend or worth <= bar + size + 1
                if rules.climb:
                    bar, replace = worth, True
            if extend:
                (base, copying), needed = values_of(h, count), bar - worth
                spare = first_hope(size + 1, taken, base, rest, needed) - needed if rules.hard else math.inf
                steps -= copying + ends[size, max(classes[size] - 1, 0)]
                if spare > 0:
                    size += 1
                    list_survivors(size, taken, base, spare)

            if tried >= rules.nodes and size > 1:
                size, cut = 1, True
            h = -1
            while h < 0 and size:
                if size == 1:
                    tried = 0
                    if rules.quota > 1:
                        bar, replace = rules.bar, False
                taken = -1
                if worths[size] + hopes[size] > bar:
                    taken, h, gain, rest = strike_off(size)
                    h = h if worths[size] + gain + rest > bar else -1
                size -= taken < 0
            if h >= 0 and named >= rules.quota and not replace:
                h, cut = -1, True

        for h in range(count):
            place[point[h]] = len(point)
        finished += 1
    return groups, finished, cut
