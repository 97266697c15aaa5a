"""Who can meet in balls of each metric, and where."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import CertificateError
from exactrisk.threats import enclosing, hamming, medians
from exactrisk.threats.abilities import FreeMoves
from exactrisk.threats.base import SLACK, Costs, Pruner, Witnesses, each
from exactrisk.threats.groups import Group, Groups, Pairs
from exactrisk.threats.metric import at_most
from exactrisk.threats.norms import HAMMING, L1
from exactrisk.threats.spatial import MetricGeometry


class BallGeometry(MetricGeometry):
    """A group meets only if each of its pairs does. Most metrics add a test for larger groups."""

    settled_by_pairs: float = math.inf  # up to this size

    @cached_property
    def pair_limit(self) -> Fraction:  # type: ignore[override]
        return self.threat.strength * 2**self.metric.exponent

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        owners, first, second = groups.pairs()
        pairs = Pairs(first, second, self.metric.measure(first, second))
        meets = np.ones(len(groups), dtype=bool)
        meets[owners[~self.metric.within(pairs, self.pair_limit)]] = False
        undecided = meets & (groups.sizes > self.settled_by_pairs)
        if undecided.any():
            meets[undecided] = self._meet(groups.take(undecided), pairs.values[undecided[owners]], witnesses)
        return Costs.free(meets)

    def _meet(self, groups: Groups, distances: Array, witnesses: Witnesses) -> Any:
        """Which groups meet, of some whose pairs all do."""
        raise NotImplementedError

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        points = self.whole(group)
        return Rationals(points.min(axis=0) + points.max(axis=0), 2) * self.data.points.step

    def moves(self, rows: Array, point: Rationals) -> Costs:
        return Costs.free(at_most(self.metric.to_point(rows, point), self.threat.strength))

    def least_strength(self, group: Group, witnesses: Witnesses) -> Fraction:
        return max(self.metric.to_point(np.array(group), self.meeting_point(group, witnesses)))

    def just_below(self, strength: Fraction) -> Fraction:
        unit = self.data.points.step**self.metric.exponent
        whole = strength / unit
        return strength - unit / (2 * self._radius_denominator(whole) * whole.denominator)

    def _radius_denominator(self, radius: Fraction) -> int:
        """A bound on the denominator of any group's radius up to this one, in the data's own unit."""
        return 2

    def full_strength(self) -> Fraction:
        diagonal = np.diff(self.data.points.corners().fractions(), axis=0)[0]
        return Fraction(self.metric.norm.lengths(diagonal[None] / 2).item())

    def _sum_pruner(self) -> Pruner:
        radius = self.metric.bracket(self.threat.strength)[1] * (1 + SLACK)
        loops = {"floor": medians.sum_exceeds_radii, **medians.sum_loops(self.metric.name)}
        return Pruner(loops, self.metric.frame, np.array([radius]), medians.scratch_width(len(self.data.classes)))

    # No check rests on the rest.

    def pair_budgets(self, first: Array, second: Array) -> Array:
        return self._half_distances(first, second)

    def outlines(self, points: Array) -> Array:
        turn = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        circle = np.column_stack([np.cos(turn), np.sin(turn)])
        return points[:, None] + self.threat.position * circle / self.metric.norm.floats(circle)[:, None]


class LinfBall(BallGeometry):
    # No check rests on these.

    def float_meetings(self, members: Array) -> Array:
        values = self.data.points.values[members]
        return self.float_mean(np.stack([values.min(axis=1), values.max(axis=1)], axis=1))

    def intervals(self) -> FreeMoves:
        up = np.full((len(self.data.classes), self.data.dimension), self.threat.strength, dtype=object)
        return FreeMoves(-up, up)


class L2Ball(BallGeometry):
    settled_by_pairs = 2

    def constants(self, tolerance: float) -> Array:
        """For `enclose`, whose radii are sums of distances of at most 4 eps^2, with weights up to 2."""
        radius = sum(self.metric.bracket(self.threat.strength)) / 2
        margin = 8 * (SLACK + self.metric.relative) * radius + 4 * self.metric.absolute
        return np.array([radius - margin, radius + margin, tolerance])

    def pruner(self) -> Pruner:
        loops: dict[str, Any] = {"floor": enclosing.enclose, "charge": enclosing.stretch}
        width = enclosing.SHARES + 2 * len(self.data.classes)
        return Pruner(loops, constants=self.constants(0.03), memo_width=width)

    def enclose(self, groups: Groups, distances: Array, tolerance: float) -> tuple[Array, Array]:
        """For each group, 1 if it surely fits, -1 if it surely does not, else 0; and a line of its members' shares."""
        largest = int(groups.sizes.max(initial=1))
        pruner = Pruner(constants=self.constants(tolerance), memo_width=enclosing.SHARES + 2 * largest)
        costs, memos = enclosing.floors_of(
            groups, distances, pruner, enclosing.enclose_each, enclosing.SHARES + largest
        )
        fits = memos[:, enclosing.OUTER] <= pruner.constants[0]
        return np.where(costs > 0, -1, fits), memos[:, enclosing.SHARES :]

    def _meet(self, groups: Groups, distances: Array, witnesses: Witnesses) -> Array:
        verdicts = self.enclose(groups, distances, 1.0)[0]
        meets, ties = verdicts > 0, verdicts == 0
        meets[ties] = [self.smallest_ball(group)[0] <= self.threat.strength for group in each(groups.take(ties))]
        return meets

    def smallest_ball(self, group: Group) -> tuple[Fraction, Rationals]:
        """Its squared radius, and the members' shares in its centre."""
        table = self.metric.table(group)
        radius, shares = enclosing.smallest_ball(table.numerators)
        return radius / table.denominator, Rationals.of(shares)

    def _radius_denominator(self, radius: Fraction) -> int:
        """Hadamard's bound on 4 times the Gram determinant of a simplex's sides, none longer than the diameter."""
        return 4 * (int(4 * radius) + 1) ** min(len(self.data.classes) - 1, self.data.dimension)

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        return self.mix(group, self.smallest_ball(group)[1] if len(group) > 2 else None)

    # No check rests on the rest.

    def float_meetings(self, members: Array) -> Array | float:
        if members.shape[1] == 2:
            return super().float_meetings(members)
        centres, clear = self.float_centres(members)
        return np.where(clear[:, None], centres, np.nan)

    def float_centres(self, members: Array) -> tuple[Array, Array]:
        """Of the smallest balls around groups of one size; and which of those are clearly small enough."""
        groups, points = Groups.columns(*members.T), self.data.points.floats(members)
        verdicts, shares = self.enclose(groups, self.metric.measure(*groups.pairs()[1:]), 1e-13)
        centres = np.einsum("gm,gmj->gj", shares.reshape(members.shape), points)
        return np.clip(centres, points.min(axis=1), points.max(axis=1)), verdicts > 0


class L1Ball(BallGeometry):
    """Three l1 balls meet if each two do. Four need a meeting point, or weights that separate them.

    In the plane they are squares on a corner, and any number meet if each two do.
    """

    @cached_property
    def settled_by_pairs(self) -> float:  # type: ignore[override]
        return 3 if self.data.dimension > 2 else math.inf

    def needs_witness(self, size: int) -> bool:
        return size > self.settled_by_pairs

    def pruner(self) -> Pruner:
        return self._sum_pruner() if self.data.dimension > 2 else Pruner()

    def _meet(self, groups: Groups, distances: Array, witnesses: Witnesses) -> list[bool]:
        return [all(self.moves(np.array(group), witnesses.point(group)).finite) for group in each(groups)]

    def floors(self, groups: Groups, witnesses: Witnesses) -> Costs:
        small = groups.sizes <= self.settled_by_pairs
        meets = np.ones(len(groups), dtype=bool)
        meets[small] = self.ceilings(groups.take(small), witnesses).finite
        meets[~small] = [
            not self.separates(group, Rationals.ones(len(group)))
            and not any(self.separates(*separator) for separator in witnesses.separating(group))
            for group in each(groups.take(~small))
        ]
        return Costs.free(meets)

    def _radius_denominator(self, radius: Fraction) -> int:
        """Hadamard's bound on a minor of the radius's linear program, whose entries are 0, 1 or -1."""
        return len(self.data.classes) ** (len(self.data.classes) // 2 + 1)

    def separates(self, group: Group, weights: Rationals) -> bool:
        """Whether the weighted mean distance exceeds eps even at the point where it is least."""
        shares = weights.numerators
        if len(shares) != len(group) or min(shares) < 0:
            raise CertificateError(f"the witness of rows {list(group)} needs one weight a row, none negative")
        points = self.whole(group)
        distances = L1.lengths(points - medians.weighted_median(points, shares))
        return bool(shares @ distances * self.data.points.step > self.threat.strength * sum(shares))

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        if self.needs_witness(len(group)):
            return witnesses.point(group)
        if len(group) < 3:
            return self.mix(group)
        points = self.whole(group)
        if self.data.dimension <= 2:  # the middle along both diagonals, drawn into the bounding box
            diagonals = np.array([[1, 1], [1, -1]])[: self.data.dimension]
            turned = points @ diagonals
            middle = diagonals @ (turned.min(axis=0) + turned.max(axis=0))
            inside = np.minimum(np.maximum(middle, 4 * points.min(axis=0)), 4 * points.max(axis=0))
            return Rationals(inside, 4) * self.data.points.step
        # The median lies between each two. Go from it towards the farthest, until that ties with the next.
        median = np.sort(points, axis=0)[1]
        distances = L1.lengths(points - median)
        _, second, far = np.argsort(distances)
        share = Fraction(distances[far] - distances[second], 2 * distances[far] or 1)
        return Rationals.of(median + share * (points[far] - median)) * self.data.points.step


class HammingBall(BallGeometry):
    settled_by_pairs = 2

    def pruner(self) -> Pruner:
        return self._sum_pruner()

    def least_strength(self, group: Group, witnesses: Witnesses) -> Fraction:
        codes = self.data.points.values[list(group)]
        return Fraction(next(radius for radius in count() if hamming.best_location(codes, radius, max) is not None))

    def _location(self, group: Group) -> Array | None:
        codes, radius = self.data.points.values[list(group)], int(self.threat.strength)
        guess = hamming.plurality(codes)
        if HAMMING.lengths(codes - guess).max() <= radius:
            return guess
        return hamming.best_location(codes, radius, max)

    def _meet(self, groups: Groups, distances: Array, witnesses: Witnesses) -> list[bool]:
        return [self._location(group) is not None for group in each(groups)]

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        return Rationals.whole(self._location(group))
