"""Look for violated groups by local search. It proves nothing, but its time does not grow with the budget.

Each row in turn is the *anchor*. It draws up a shortlist of neighbours that are near and have high potentials. Then,
a few times, it drops some members of a group that it is in, and grows the group again greedily from the shortlist.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array
from exactrisk.proof.graph import Graph
from exactrisk.proof.search import PARTS, UNLIMITED, linked
from exactrisk.runtime import current, in_threads
from exactrisk.threats import Geometry, Groups
from exactrisk.threats.base import no_charge as charge
from exactrisk.threats.base import no_floor as floor

# These were chosen on images of ten classes. Many cheap rounds beat a few thorough ones, until they stall.
SHORTLIST, TRIALS = 40, 2
THOROUGH = 4  # times as many of both
DROPPED = 3  # members at most
NEARNESS = 8.0  # under a hard threat, the farthest neighbour loses this many mean potentials
SETBACK = 0.02  # a trial that is worse by less than this is the start of the next
LEAST_WORTH = 1 + 1e-4


class Round(NamedTuple):
    """One round. Points are numbered as in the graph, class by class."""

    rows: Array
    potentials: Array
    starts: Array  # with `members`: for each point, a group to start from
    members: Array
    slope: float  # the potential that one unit of pair value is worth
    window: int  # neighbours that are looked at for each place on the shortlist
    hard: bool


class Work(NamedTuple):
    """The scratch arrays. A candidate is known by its place on the shortlist, which starts with the anchor."""

    shortlist: Array
    place: Array  # by point: which candidate it is
    values: Array  # of the candidates' pairs, filled a line at a time
    filled: Array
    candidates: Array
    sums: Array  # by candidate: of its values with the members
    kept: Array  # the group that trials start from
    picks: Array  # the group that is growing
    rows: Array  # the same, as rows of the data
    link: Array  # for `floor` and `charge`
    pair: Array
    memo: Array


def _explore(
    anchors: Array,
    graph: Graph,
    task: Round,
    frame: Array,
    constants: Array,
    work: Work,
    draws: Array,
    found: Array,
    halt: Array,
) -> None:
    """Write each anchor's best violated group, if it meets one, into its line of `found`."""
    shortlist, place, values, filled, candidates, sums, kept, picks, rows, link, pair, memo = work
    starts, neighbours, arcs, dense = graph
    potentials, absent = task.potentials, len(shortlist)

    def enlist(point: int, count: int) -> int:
        if place[point] == absent:
            shortlist[count], place[point], filled[count] = point, count, False
            count += 1
        return count

    def draw_up(anchor: int, count: int, slope: float, offset: float) -> int:
        """Add the best of each stretch of the anchor's neighbours. They come class by class, so each gets some."""
        first, degree = starts[anchor], starts[anchor + 1] - starts[anchor]
        length = degree // (absent - len(rows)) + 1
        for start in range(int(offset * max(length - task.window, 0)), degree, length):
            best, winner = -math.inf, np.int64(anchor)
            for arc in range(
                np.uint64(first + start), np.uint64(first + min(start + min(length, task.window), degree))
            ):
                point = np.uint64(arc - np.uint64(first)) if dense else np.uint64(neighbours[arc])
                score = potentials[point] - slope * arcs[arc]
                if score > best:
                    best, winner = score, np.int64(point)
            count = enlist(int(winner), count)
        return count

    def fill(h: int, count: int) -> None:
        filled[h], first = True, starts[shortlist[h]]
        for other in range(count):
            values[h, other] = arcs[first + shortlist[other]] if dense else math.inf
        for arc in range(first, first if dense else starts[shortlist[h] + 1]):
            values[h, place[neighbours[arc]]] = arcs[arc]

    def grow(count: int, keep: int, taboo: int, slope: float) -> tuple[float, int]:
        """Take the first `keep` kept members, then the best candidates. Returns the best prefix's worth and size."""
        left, size, h, total, best, best_size = 0, 0, 0, 0.0, -math.inf, 0
        for other in range(1, count):
            candidates[left], sums[other] = other, 0.0
            left += int(other != taboo)
        while size <= max(best_size + 1, keep):
            picks[size], rows[size] = h, task.rows[shortlist[h]]
            for i in range(size):
                pair[size, i] = pair[i, size] = values[picks[i], h]
            cost = floor(frame, constants, rows, size + 1, pair, memo)
            if cost < math.inf:
                size, total = size + 1, total + potentials[shortlist[h]]
                if total - cost >= best:
                    best, best_size = total - cost, size
                if not filled[h]:
                    fill(h, count)
                before, left = left, 0
                for position in range(before):
                    other = candidates[left] = candidates[position]
                    link[size - 1, other], sums[other] = values[h, other], sums[other] + values[h, other]
                    fits = values[h, other] < math.inf
                    if fits and task.hard and size >= keep:
                        fits = charge(constants, size, link, other, memo, total, cost, pair) < math.inf
                    left += int(fits)
            if not left or size == len(rows) or (size < keep and cost == math.inf):
                break
            if size < keep:
                h = kept[size]
                continue
            top, winner = -math.inf, 0
            for position in range(left):
                score = potentials[shortlist[candidates[position]]] - slope / (size + 1) * sums[candidates[position]]
                if score > top:
                    top, winner = score, position
            left -= 1
            h, candidates[winner] = candidates[winner], candidates[left]
        return best, best_size

    for line in range(len(anchors)):
        if halt[0]:
            return
        anchor, size = anchors[line], 0
        for entry in range(task.starts[anchor] - 1, task.starts[anchor + 1]):
            size = enlist(anchor if entry < task.starts[anchor] else task.members[entry], size)
            kept[size - 1] = size - 1
        count = draw_up(anchor, size, task.slope * (0.5 + draws[line, 0]), draws[line, 1])
        record, present = LEAST_WORTH, 0.0
        for draw in range(2, draws.shape[1], DROPPED + 2):
            keep = max(size - 1 - int(DROPPED * draws[line, draw]), 1)
            for last in range(size - 1, keep - 1, -1):  # the dropped go to the end
                other = 1 + int(last * draws[line, draw + 1 + size - last])
                kept[last], kept[other] = kept[other], kept[last]
            spread = 2 * draws[line, draw + 1] if task.hard else 0.7 + 0.6 * draws[line, draw + 1]
            worth, grown = grow(count, keep, kept[keep] if keep < size else 0, task.slope * spread)
            if worth > present - SETBACK:
                present, size = worth, grown
                for i in range(size):
                    kept[i] = picks[i]
            if worth > record and grown > 1:
                record = worth
                for i in range(len(rows)):
                    found[line, i] = rows[i] if i < grown else -1
        for h in range(count):
            place[shortlist[h]] = absent


class LocalSearch:
    """`rows` are the graph's points, class by class."""

    def __init__(self, geometry: Geometry, graph: Graph, rows: Array, largest: int = UNLIMITED) -> None:
        self.geometry, self.graph, self.rows, self.pruner = geometry, graph, rows, geometry.pruner()
        classes = len(np.unique(geometry.data.labels[rows]))
        self.depth = min(classes, largest, int(np.diff(graph.starts).max()) + 1)
        self.effort = 1  # or THOROUGH
        self.kernel = linked(_explore, tuple(self.pruner.loops.items()))
        self.random, self.rounds = np.random.default_rng(0), 0
        some = graph.values[self.random.integers(len(graph.values), size=min(len(graph.values), 10_000))]
        self.some_values = np.unique(np.append(some[some < math.inf].astype(float), 0))

    def _slope(self, potentials: Array) -> float:
        if len(self.some_values) < 2:
            return 1e-300
        if self.geometry.hard:
            return NEARNESS * max(float(potentials.mean()), 1e-3) / self.some_values[-1]
        # A newcomer to a large group pays about twice a pair's cost. The pairs that matter cost about a half.
        near = self.some_values[1:][np.abs(self.geometry.pair_floors(self.some_values[1:]) - 0.5).argmin()]
        return max(float(np.diff(self.geometry.pair_floors(near * np.array([0.9, 1.1])))[0]) / (0.1 * near), 1e-300)

    def _work(self) -> Work:
        depth = self.depth
        width = self.effort * max(SHORTLIST, 2 * depth) + depth + 1
        return Work(
            shortlist=np.zeros(width, np.int64),
            place=np.full(len(self.rows), width, np.int64),
            values=np.zeros((width, width + 1)),
            filled=np.zeros(width, bool),
            candidates=np.zeros(width, np.int64),
            sums=np.zeros(width),
            kept=np.zeros(depth, np.int64),
            picks=np.zeros(depth, np.int64),
            rows=np.zeros(depth, np.int64),
            link=np.zeros((depth, width)),
            pair=np.zeros((depth, depth)),
            memo=np.zeros((depth, self.pruner.memo_width)),
        )

    def round(self, potentials: Array, groups: Groups, masses: Array) -> Groups:
        """Groups of data rows that look violated. Each anchor starts from one of its `groups` that has mass."""
        count, self.rounds = len(self.rows), self.rounds + 1
        used = np.flatnonzero(masses[groups.owners] > 0)
        used = used[np.argsort(masses[groups.owners[used]] * self.random.random(len(used)))]
        homes = np.arange(count) + len(groups)
        homes[groups.rows[used]] = groups.owners[used]
        starts = Groups.join([groups, Groups.columns(np.arange(count))]).take(homes)
        # Early potentials are rough, and not worth a look at every neighbour.
        task = Round(
            self.rows,
            potentials,
            starts.starts,
            starts.rows,
            self._slope(potentials),
            8 * self.rounds,
            self.geometry.hard,
        )
        draws = self.random.random((count, 2 + self.effort * TRIALS * (DROPPED + 2)))
        found = np.full((count, self.depth), -1)

        def explore(part: slice) -> None:
            inputs = np.arange(count)[part], self.graph, task, self.pruner.frame, self.pruner.constants
            self.kernel(*inputs, self._work(), draws[part], found[part], current().halt, steps=2000 * count)

        size = max(-(-count // PARTS), 200)
        in_threads(explore, [slice(start, start + size) for start in range(0, count, size)])
        sizes = (found >= 0).sum(axis=1)
        return Groups.sized(sizes[sizes > 0], found[found >= 0])
