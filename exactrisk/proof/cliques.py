"""The general search: a branch and bound over the cliques of the conflict graph.

A node holds some members, and the candidates that could join them, listed by class. A group takes one candidate
of a class at most, so it is worth no more than the members plus the best *gain* of each class. That is the node's
*hope*. Candidates are tried and struck off until the hope no longer exceeds the bar. The order only affects the speed.

Nothing is missed, because a candidate leaves a list for three reasons only: every group with it has been searched,
it cannot meet the members, or the hope with it in place of its class's best does not exceed the bar.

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


class Shortcuts(NamedTuple):
    """Those of a solver's `Effort`."""

    climb: bool
    nodes: int
    quota: int
    steps: int


class Neighbours(NamedTuple):
    """The root's neighbours, and then the root. A candidate is known by its place among them."""

    point: Array
    potential: Array
    place: Array  # by point
    cache: Array  # of a sparse graph: lines that hold one candidate's pair values with all the others
    holders: Array  # whose values each line holds


class Members(NamedTuple):
    """What `floor` and `charge` are told."""

    rows: Array
    totals: Array  # [size]: the potentials of so many members
    costs: Array  # [size]: their floor
    pair: Array  # the values of their pairs
    link: Array  # [member, candidate]: the value of their pair
    memo: Array


class Lists(NamedTuple):
    """The node with `size` members has `counts[size]` lists. List j is `candidates[size]` from its head to its end."""

    counts: Array
    hopes: Array
    heads: Array
    ends: Array
    urgencies: Array
    candidates: Array
    gains: Array
    bests: Array  # the best gain from here to the list's end, where it is that of taking no candidate


def make_work(graph: Graph, depth: int, classes: int, memo_width: int) -> tuple[Neighbours, Members, Lists]:
    """The scratch arrays, made outside because a loop that allocates takes twice as long to compile."""
    width, nodes = int(np.diff(graph.starts).max()) + 1, depth + 1
    place = np.full(len(graph.starts), width, np.int32)
    cache = np.empty(0 if graph.dense else min(width * width, CACHED_VALUES) + width, graph.values.dtype)
    point, holders = np.zeros((2, width), np.int64)
    totals, costs, hopes = np.zeros((3, nodes))
    pair, link, memo = (np.zeros((depth, length)) for length in (depth, width, memo_width))
    heads, ends = np.zeros((2, nodes, classes), np.int64)
    candidates, gains, bests = (np.zeros((nodes, width + classes), kind) for kind in (np.uint32, float, float))
    return (
        Neighbours(point, np.zeros(width), place, cache, holders),
        Members(np.zeros(depth, np.int64), totals, costs, pair, link, memo),
        Lists(np.zeros(nodes, np.int64), hopes, heads, ends, np.zeros(heads.shape), candidates, gains, bests),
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
    shortcuts: Shortcuts,
    near: Neighbours,
    chosen: Members,
    waiting: Lists,
    found: Array,
    halt: Array,
) -> tuple[int, int, bool]:
    """Write the roots' groups into the lines of `found`, each up to a -1.

    Returns the number of groups, the number of roots finished, and whether a shortcut skipped anything.
    """
    point, potential, place, cache, holders = near
    members, totals, costs, pair, link, memo = chosen
    counts, hopes, heads, ends, urgencies, candidates, gains, bests = waiting
    rows, labels, potentials, turns, by_turn = points
    starts, neighbours, values, dense = graph
    table = values if dense else cache

    def list_neighbours(root: int, degree: int) -> None:
        """The node without members lists the neighbours whose turn comes after the root's."""
        last, end, label, hopes[0] = -1, -1, -1, potentials[root]
        for candidate in range(degree):
            other = candidate if dense else neighbours[starts[root] + candidate]
            point[candidate], potential[candidate] = other, potentials[other]
            place[other], holders[candidate] = candidate, -1
            if turns[other] > turns[root] and values[starts[root] + candidate] < math.inf:
                if labels[other] != label:
                    label, last, end = labels[other], last + 1, end + 1
                    heads[0, last], urgencies[0, last], hopes[0] = end, 0, hopes[0] + potentials[other]
                candidates[0, end], bests[0, end], end = candidate, potentials[other], end + 1
                ends[0, last], bests[0, end] = end, 0.0
        # The root has the most urgent list to itself, and without the root there is no hope.
        last, head = last + 1, end + 1
        point[degree], holders[degree], candidates[0, head] = root, -1, degree
        potential[degree] = gains[0, head] = bests[0, head] = potentials[root]
        heads[0, last], ends[0, last], urgencies[0, last] = head, head + 1, 1
        counts[0], bests[0, head + 1] = last + 1, -math.inf

    def values_of(member: int, degree: int) -> tuple[int, int]:
        """Where in the table its pair values with the candidates start, and the steps taken to put them there."""
        first = starts[point[member]]
        if dense:
            return first, 0
        line, last = member % (len(table) // (degree + 1)), starts[point[member] + 1]
        base = line * (degree + 1)
        if holders[line] == member:
            return base, 0
        holders[line] = member
        for spot in range(base, base + degree):
            table[spot] = math.inf
        for arc in range(first, last):
            table[base + min(place[neighbours[arc]], degree)] = values[arc]
        return base, (last - first) // 2

    def gain_of(candidate: int, size: int, base: int, total: float) -> float:
        """At least what it adds to the members, whose potentials sum to `total`. The last has its values at `base`."""
        value = table[np.uint64(base) + candidate]
        if value == math.inf:
            return -math.inf
        link[size - 1, candidate] = value
        due = charge(constants, size, link, candidate, memo, total, costs[size], pair)
        return potential[candidate] - ONE * due

    def spare_after(size: int, taken: int, base: int, spare: float) -> float:
        """What is left of the hope's lead over the bar, once a member has joined this node from the list `taken`.

        Under a hard threat each list's first survivor is its best, and its position is left in the new node's
        `heads`. Most nodes end here, after a few looks.
        """
        for j in range(counts[size]):
            if j != taken and spare > 0:
                position, end = heads[size, j], ends[size, j]
                spare -= bests[size, position]
                while position < end and spare + bests[size, position] > 0:
                    if gain_of(candidates[size, position], size + 1, base, totals[size + 1] / ONE) > -math.inf:
                        spare += bests[size, position]
                        break
                    position += 1
                heads[size + 1, j] = position
        return spare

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
        lists, end, hopes[size], total = 0, 0, 0.0, totals[size] / ONE
        for j in range(counts[size - 1]):
            if j == taken:
                continue
            first, head = heads[size if rules.hard else size - 1, j], end
            least = bests[size - 1, first] - spare
            for position in range(first, ends[size - 1, j]):
                candidate = candidates[size - 1, position]
                if potential[candidate] <= least:
                    break
                gain = gain_of(candidate, size, base, total)
                candidates[size, end], gains[size, end] = candidate, np.ceil(gain)  # whole, so that sums are exact
                end += int(gain > -math.inf)
            if end > head:
                bests[size, end] = 0.0
                for position in range(end - 1, head - 1, -1):
                    bests[size, position] = max(gains[size, position], bests[size, position + 1])
                heads[size, lists], ends[size, lists] = head, end
                hopes[size], urgencies[size, lists] = hopes[size] + bests[size, head], urgency(size, lists)
                lists, end = lists + 1, end + 1
        counts[size] = lists

    groups, cut, steps = 0, False, shortcuts.steps
    for finished, root in enumerate(roots):
        degree = starts[root + 1] - starts[root]
        list_neighbours(root, degree)
        size, bar, tried, earlier = 0, rules.bar, 0, groups
        while size >= 0:
            if halt[0] or steps < 0 or groups == len(found):
                return groups, finished, cut

            # The solvers' shortcuts. Without them this changes nothing, and the bar stays where it is.
            if size > 1 and tried >= shortcuts.nodes:
                size, cut = 1, True
            if size == 1:  # a new pair begins
                tried, bar = 0, rules.bar if shortcuts.quota > 1 else bar
            if groups - earlier >= shortcuts.quota and bar == rules.bar:
                cut = True
                break

            # Go back if there is no hope. Otherwise strike off the first candidate of the most urgent list.
            taken, highest, worth = -1, -math.inf, totals[size] - ONE * costs[size]
            if worth + hopes[size] > bar:
                for j in range(counts[size]):
                    if urgencies[size, j] > highest:
                        taken, highest = j, urgencies[size, j]
            if taken < 0:
                size -= 1
                continue
            head = heads[size, taken]
            newcomer, others = candidates[size, head], hopes[size] - bests[size, head]
            heads[size, taken], hopes[size] = head + 1, others + bests[size, head + 1]
            urgencies[size, taken] = urgency(size, taken)
            if worth + gains[size, head] + others <= bar:
                continue

            # It joins the members. Name them if they clear the bar.
            steps, tried = steps - 8 * (size + 1), tried + 1
            members[size], totals[size + 1] = rows[point[newcomer]], totals[size] + potential[newcomer]
            for i in range(size):
                pair[size, i] = pair[i, size] = link[i, newcomer]
            costs[size + 1] = floor(frame, constants, members, size + 1, pair, memo)
            worth = totals[size + 1] - ONE * costs[size + 1]
            extend = worth > rules.dead and size + 1 < len(members)
            if size and worth > bar:
                # A group that clears the bar only by rounding may be sound while its extensions are not.
                extend &= rules.descend or worth <= bar + size + 1
                groups += bar == rules.bar  # a climb has raised the bar, and writes over its last group
                for i in range(len(members)):
                    found[groups - 1, i] = members[i] if i <= size else -1
                bar = worth if shortcuts.climb else bar

            # Go on to their node, with the candidates that are left.
            if extend:
                base, copying = values_of(newcomer, degree)
                steps -= copying + ends[size, counts[size] - 1]
                spare = spare_after(size, taken, base, others - (bar - worth)) if rules.hard else math.inf
                if spare > 0:
                    size += 1
                    list_survivors(size, taken, base, spare)

        for candidate in range(degree):
            place[point[candidate]] = len(point)
    return groups, len(roots), cut
