"""The search for violated groups: those whose potentials add up to more than 1 plus their cost (3.13).

Potentials are rounded up and costs down, so the search can name a group that is not violated, but it never
misses a violated group that has no violated part. `cliques` and `quadratic` hold the loops.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.proof import cliques, quadratic
from exactrisk.proof.cliques import ONE, Points, Rules, Shortcuts
from exactrisk.proof.graph import Graph, is_dense
from exactrisk.runtime import Kernel, current, in_threads, reserve
from exactrisk.runtime.kernels import SMALL_JOB, Loop
from exactrisk.threats import Conflicts, Geometry, Groups
from exactrisk.threats.base import no_charge, no_floor

UNLIMITED = 1 << 60
PARTS = 32  # the roots are dealt into this many, whatever the cores, so that results are the same everywhere
QUADRATIC_FROM = 2000  # conflicts; on fewer, or with few classes, the general search ends before the other is compiled
SMALL_MATRIX = 1000  # points, for which a matrix is used however few the conflicts


@dataclass(frozen=True)
class Effort:
    """Shortcuts for solvers. The defaults take none."""

    bar: float = 1.0  # name groups whose value exceeds this
    climb: bool = False  # name only the best group that starts with each pair
    nodes: int = UNLIMITED  # extensions tried for each starting pair
    quota: int = UNLIMITED  # groups named for each first member; a climb with a quota of 1 names its best
    steps: int = UNLIMITED  # of work in all, each a few nanoseconds
    every: bool = False  # also name the groups that have a violated part
    largest: int = UNLIMITED  # members in a group; 2 or more


def levels(potentials: Rationals) -> Array:
    """Potentials of at most 1, rounded up to the search's grid. Negative ones count as 0."""
    positive = np.maximum(potentials.numerators, 0)
    if int(ONE) % potentials.denominator == 0:
        return positive.astype(float) * (int(ONE) // potentials.denominator)
    return (-(-positive * int(ONE) // potentials.denominator)).astype(float)


@cache
def linked(loop: Loop, helpers: tuple[tuple[str, Loop], ...]) -> Kernel:
    """A loop that calls a pruner's `floor` and `charge`."""
    named: dict[str, Any] = {"floor": no_floor, "charge": no_charge, **dict(helpers)}
    return Kernel(loop, **named)


class _Arranged(NamedTuple):
    """One of the two loops, ready to run."""

    kernel: Kernel
    inputs: tuple[Any, ...]
    make_work: Callable[[], tuple[Any, ...]]  # each thread needs scratch arrays of its own
    numbers: Array  # by row of the data, its point
    roots: Array
    depth: int  # members in a group, at most
    least_steps: int


class Search:
    """The search on one list of potentials, in multiples of 1 / ONE."""

    def __init__(self, geometry: Geometry, conflicts: Conflicts, grid: Array) -> None:
        self.geometry, self.pruner, self.conflicts, self.grid = geometry, geometry.pruner(), conflicts, grid
        self.cut = False  # whether a shortcut has skipped part of the tree
        self.exhausted = False  # whether the steps ran out
        self.finished: list[int] = []  # the roots that have been dealt with
        # A member without potential can be left out of a violated group.
        rows, labels = np.flatnonzero(conflicts.covered & (grid > 0)), geometry.data.labels
        self.rows = rows[np.lexsort((-grid[rows], labels[rows]))]
        self.labels = np.unique(labels[self.rows], return_inverse=True)[1]
        self.classes = int(self.labels.max(initial=0)) + 1

    def batches(self, effort: Effort | None = None, room: int = 3000) -> Iterator[Groups]:
        """The named groups, each with its root first, in batches. A group may come twice.

        The caller can stop at the first real violation, before a false proof fills the memory.
        """
        return self.from_roots(self.prepare(effort or Effort()), room)

    def prepare(self, effort: Effort) -> Array:
        """Arrange the graph, and return the rows that are roots, in turn."""
        self.effort, depth = effort, min(self.classes, effort.largest)
        if depth < 2:
            return np.empty(0, np.int64)
        self._arranged = self._for_sums_of_pairs(depth) or self._for_cliques(depth)
        return self._arranged.roots

    def _numbers(self, points: Array) -> Array:
        numbers = np.full(len(self.geometry.data), -1)
        numbers[self.rows] = points
        return numbers

    def _for_cliques(self, depth: int) -> _Arranged:
        geometry, pruner, pairs, grid = self.geometry, self.pruner, self.conflicts.pairs, self.grid
        if not geometry.hard:  # nor does it need two members whose potentials do not pay for their meeting
            pairs = pairs.take(geometry.pair_floors(pairs.values) * ONE < grid[pairs.first] + grid[pairs.second])
        numbers, potentials = self._numbers(np.arange(len(self.rows))), grid[self.rows]
        graph = Graph.of_pairs(pairs, numbers)
        degrees = graph.degrees()
        depth = min(depth, int(degrees.max()) + 1)
        # A certificate holds witnesses only for the groups that are named, so with witnesses the order is fixed.
        by_turn = geometry.needs_witness(depth)
        order = (
            np.lexsort((self.rows, -potentials)) if by_turn else cliques.root_order(potentials, self.labels, degrees)
        )
        effort, hard, loops = self.effort, geometry.hard, dict(pruner.loops)
        if effort.every and not hard:  # a penalty's charge skips groups with a violated part
            loops.pop("charge", None)
        # Sums are exact under a hard threat. Under a soft one, a lower bar makes up for their rounding,
        # and members that are worth nothing are part of no smallest violated group.
        bar, dead = (effort.bar * ONE, -1.0) if hard else ((effort.bar - 1e-10) * ONE, -1e-10 * ONE)
        rules = Rules(bar, dead, hard, descend=effort.climb or effort.every or not hard)
        points = Points(self.rows, self.labels, potentials, np.argsort(order), by_turn)
        return _Arranged(
            kernel=linked(cliques.walk, tuple(loops.items())),
            inputs=(graph, points, pruner.frame, pruner.constants, rules),
            make_work=partial(cliques.make_work, graph, depth, self.classes, pruner.memo_width),
            numbers=numbers,
            roots=self.rows[order[degrees[order] > 0]],
            depth=depth,
            least_steps=10 * len(pairs.first),
        )

    def _for_sums_of_pairs(self, depth: int) -> _Arranged | None:
        pairs, least = self.conflicts.pairs, QUADRATIC_FROM * (1 if depth > 4 else 8)
        if not self.pruner.quadratic or self.effort.every or depth < 3 or len(pairs.first) < least:
            return None
        numbers = self._numbers(quadratic.padded_places(self.labels))
        if numbers.max() > SMALL_MATRIX and not is_dense(pairs, numbers):
            return None
        bonds = quadratic.Bonds.make(self.geometry, pairs, numbers, self.grid, self.effort.bar)
        return _Arranged(
            kernel=linked(quadratic.peel, ()),
            inputs=(bonds,),
            make_work=lambda: (quadratic.Work.make(bonds, depth, self.classes),),
            numbers=numbers,
            roots=self.rows,
            depth=depth,
            least_steps=bonds.table.size,
        )

    def from_roots(self, roots: Array, room: int = 3000) -> Iterator[Groups]:
        """As `batches`, from some of the roots that `prepare` returned."""
        count = min(PARTS, 1 + len(self.conflicts) // 8000, 1 + len(roots) // 8)
        pending, steps = [roots[part::count].copy() for part in range(count)], self.effort.steps // count
        if len(roots) and steps > SMALL_JOB and self._arranged.kernel.interprets(self._arranged.least_steps):
            # A small search is over before any compiling.
            groups, rest, cut = self._run(roots, room, SMALL_JOB, trial=True)
            if len(rest):
                self.finished.clear()
            else:
                self.cut, pending = self.cut or cut, []
                yield groups
        while pending := [part for part in pending if len(part)]:
            size = (220 + 16 * self._arranged.depth) * room * len(pending)
            reserve(size, "the groups under examination", "Lower the budget.")
            outcomes = in_threads(partial(self._run, room=room, steps=steps), pending)
            # A part that stopped with room to spare has used up its steps.
            self.exhausted |= any(len(rest) and len(groups) < room for groups, rest, _ in outcomes)
            self.cut |= self.exhausted or any(cut for *_, cut in outcomes)
            pending, room = [rest for groups, rest, _ in outcomes if len(groups) == room], 4 * room
            yield Groups.join([groups for groups, *_ in outcomes])

    def _run(self, roots: Array, room: int, steps: int, trial: bool = False) -> tuple[Groups, Array, bool]:
        """The groups found, the roots that are left, and whether a shortcut was taken."""
        effort, loop = self.effort, self._arranged
        shortcuts = Shortcuts(effort.climb, effort.nodes, effort.quota, steps)
        found = np.empty((room, loop.depth), np.int64)
        arguments = loop.numbers[roots], *loop.inputs, shortcuts, *loop.make_work(), found, current().halt
        count, finished, cut = loop.kernel(*arguments, steps=loop.least_steps if trial else UNLIMITED)
        self.finished += roots[:finished].tolist()
        filled = found[:count] >= 0
        return Groups.sized(filled.sum(axis=1), found[:count][filled]), roots[finished:], cut
