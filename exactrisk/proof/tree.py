"""The lower bound for deterministic classifiers under a hard threat.

Such a classifier is right under attack on a set of rows of which no two conflict. A tree bounds the
weight of every such set. It is a flat list, each node before its two subtrees, and every node
speaks of some *open* rows: at the root, all of them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array, Rationals, brief
from exactrisk.errors import CertificateError
from exactrisk.runtime import reserve, tick
from exactrisk.threats import Geometry, Groups, Witnesses


class Branch(NamedTuple):
    """A set leaves out the row (first subtree), or holds it and none that conflict with it (second)."""

    row: int


class Split(NamedTuple):
    """A set weighs its share of these rows (first subtree) plus its share of the others (second)."""

    rows: Array


class Cover(NamedTuple):
    """A leaf. A set holds one row of a clique at most, and no more than half of a cycle."""

    cliques: Groups  # each two members conflict
    cycles: Groups  # each member conflicts with the next, and the last with the first
    masses: Rationals  # of the cliques, then of the cycles

    def bound(self, weights: Rationals, rows: Array) -> Fraction:
        """What no set of the open `rows` can outweigh, if the cliques and cycles are real."""
        limits = np.concatenate([np.ones(len(self.cliques)), self.cycles.sizes // 2])
        coverage = Groups.join([self.cliques, self.cycles]).coverage(self.masses, len(weights))
        bare = weights.take(rows) - coverage.take(rows)
        total = self.masses.dot(Rationals.whole(limits)) + bare.take(bare.numerators > 0).sum()
        # Every set weighs a multiple of the open weights' greatest common divisor.
        step = Fraction(math.gcd(*set(weights.numerators[rows])), weights.denominator)
        return total // step * step if step else Fraction(0)


Node = Branch | Split | Cover


def tree_bound(geometry: Geometry, tree: Sequence[Node]) -> Fraction:
    """A risk that no deterministic classifier gets below. No nodes at all prove 0."""
    if not tree:
        return Fraction(0)
    data = geometry.data
    # A set can always take in the twins of its rows, so the first twin stands for all.
    weights = data.weights.totals(data.twins, len(data))
    waiting, leaves = [np.flatnonzero(weights.numerators)], []
    for number, node in enumerate(tree):
        tick()
        if not waiting:
            raise CertificateError(f"the tree is complete before its node {number}")
        reserve(8 * len(data) * len(waiting), "a tree this deep", "Check it on a larger machine.")
        rows = waiting.pop()
        try:
            if isinstance(node, Branch):
                _check_rows(geometry, np.array([node.row]))
                rest = rows[rows != node.row]
                waiting += [rest[~_conflict(geometry, np.full(len(rest), node.row), rest)], rest]
            elif isinstance(node, Split):
                inside = np.isin(rows, node.rows)
                waiting += [rows[~inside], rows[inside]]
            else:
                _check_cover(geometry, node)
                leaves.append(node.bound(weights, rows))
        except CertificateError as error:
            raise CertificateError(f"in node {number} of the tree, {error}") from None
    if waiting:
        raise CertificateError(f"the tree ends with {len(waiting):,} of its branches missing")
    bounds: list[Fraction] = []
    for node in reversed(tree):
        if isinstance(node, Cover):
            bounds.append(leaves.pop())
            continue
        first, second = bounds.pop(), bounds.pop()
        bounds.append(max(first, weights[node.row] + second) if isinstance(node, Branch) else first + second)
    return 1 - bounds[0]


def _check_cover(geometry: Geometry, cover: Cover) -> None:
    cliques, cycles, masses = cover
    _check_rows(geometry, np.concatenate([cliques.rows, cycles.rows]))
    if (least := min(masses.numerators, default=0)) < 0:
        raise CertificateError(f"the mass {brief(Fraction(least, masses.denominator))} is negative")
    if cliques.sizes.max(initial=0) > len(geometry.data.classes):
        raise CertificateError("a clique has more rows than there are classes")
    reserve(50 * np.square(cliques.sizes).sum(), "the pairs in these cliques", "Use a larger machine.")
    following = np.arange(1, len(cycles.rows) + 1)
    following[cycles.starts[1:] - 1] = cycles.starts[:-1]
    for kind, first, second in (("clique", *cliques.pairs()[1:]), ("cycle", cycles.rows, cycles.rows[following])):
        apart = ~_conflict(geometry, first, second)
        if apart.any():
            raise CertificateError(f"rows {first[apart][0]} and {second[apart][0]} of a {kind} do not conflict")


def _check_rows(geometry: Geometry, rows: Array) -> None:
    if rows.max(initial=0) >= len(geometry.data):
        raise CertificateError(f"row {rows.max()} is beyond the data, which has {len(geometry.data):,} rows")


def _conflict(geometry: Geometry, first: Array, second: Array) -> Array:
    """Which pairs have two labels and can meet."""
    meets = geometry.ceilings(Groups.columns(first, second).sorted(), Witnesses()).finite
    return meets & (geometry.data.labels[first] != geometry.data.labels[second])
