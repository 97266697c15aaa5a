"""The exact robust risk of a linear model.

A row is lost once its margin over some rival class is below 0, or is 0 with the tie going to the rival.
Floats enclose the length of the shortest such move, and integers settle the cases that they leave open.
Lengths are raised to the norm's exponent.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from exactrisk.certify.audit.bounds import Bounds
from exactrisk.certify.audit.crossing import shortest_moves
from exactrisk.certify.audit.linear import TAME, LinearModel, is_tame, rounding_error
from exactrisk.certify.audit.losses import loss
from exactrisk.data.rationals import Array, float_above, float_below
from exactrisk.results.gaps import blocks
from exactrisk.runtime.watch import tick
from exactrisk.threats.base import Geometry
from exactrisk.threats.powers import power

FAR = 1e140  # stands for unlimited room: more than tame numbers ever need, and its square is a float
EXACT_WORK = 10**8  # products of short integers. Past this, costs that are not just 0 stay enclosed by floats.
BOUNDED_WORK = 30  # times that of a move with unlimited room


class LinearRisk(NamedTuple):
    lower: Fraction
    upper: Fraction
    failed: Array  # rows
    tied: Array  # those whose fate the tie rule decides


class _Prices(NamedTuple):
    """For each row, what a failure costs the attacker: an exact number, or infinity."""

    least: Array
    most: Array
    tied: Array


def serves_bounds(geometry: Geometry) -> bool:
    """Whether a move that is cut short at a feature's bound is no dearer for it."""
    return geometry.threat.norm is not None or geometry.intervals() is not None


def linear_risk(model: LinearModel, seats: Array, geometry: Geometry, bounds: Bounds | None) -> LinearRisk | None:
    """None if the threat does not say enough of its moves.

    `seats` holds each row's position among the model's classes, or -1 if the model lacks its label.
    """
    data, threat = geometry.data, geometry.threat
    prices = _Prices(np.zeros(len(data), object), np.zeros(len(data), object), np.zeros(len(data), bool))
    attacker = _Attacker(model, geometry, bounds) if serves_bounds(geometry) else None
    for label in np.unique(data.labels[seats >= 0]).tolist():
        members = np.flatnonzero(data.labels == label)
        own = int(seats[members[0]])
        find = _Margins(attacker, label, own).prices if attacker else partial(_by_signs, model, geometry, own)
        for block in blocks(len(members), max(model.slopes.shape), 1 << 17):
            if (found := find(members[block])) is None:
                return None
            for total, part in zip(prices, found, strict=True):
                total[members[block]] = part
    lower, failed = loss(threat, data.weights, prices.most)
    upper = loss(threat, data.weights, prices.least, upper=True).risk
    return LinearRisk(lower, upper, failed, np.flatnonzero(prices.tied))


def _by_signs(model: LinearModel, geometry: Geometry, own: int, rows: Array) -> _Prices | None:
    """For a threat that knows the least sign of a linear function among a row's free moves."""
    rivals = np.delete(np.arange(len(model.slopes)), own)
    directions, offsets = (part[own] - part[rivals] for part in (model.slopes, model.offsets.numerators))
    signs = geometry.least_signs(rows, directions, geometry.data.points.whole(rows) @ directions.T, offsets)
    if signs is None:
        return None
    beaten = (signs < 0).any(axis=1)
    may_lose, loses = (beaten | (signs == 0)[:, ties[rivals]].any(axis=1) for ties in model.lost_ties(own))
    return _Prices(_free(may_lose), _free(loses), (signs == 0).any(axis=1) & ~beaten)


def _free(lost: Array) -> Array:
    return np.where(lost, 0, np.full(len(lost), math.inf, object))


class _Attacker:
    """The threat as this file needs it: room for each feature, and a limit on a move's length or its price."""

    def __init__(self, model: LinearModel, geometry: Geometry, bounds: Bounds | None) -> None:
        self.model, self.points, self.bounded = model, geometry.data.points, bounds is not None
        self.threat: Any = geometry.threat
        self.bounds, self.intervals = bounds or Bounds.none(geometry.data.dimension), geometry.intervals()
        # Where each feature moves on its own, every move that has room counts as of length 0.
        self.norm = None if self.intervals else self.threat.norm
        self.limit: Fraction | None = Fraction(1) if self.intervals else self.threat.strength
        if not self.threat.hard and self.limit:
            self.limit = None
        ends = np.concatenate([*self.bounds, *map(np.ravel, self.intervals or ())])
        finite = [end for end in set(ends) if not isinstance(end, float)]
        self.tame = model.is_tame and is_tame(self.points) and max(map(abs, finite), default=0) < TAME
        # In multiples of 1 / scale every coordinate is whole, and so is every score over the model's step.
        numbers = [self.points.step, *finite, Fraction(1, model.offsets.denominator) / model.step]
        self.scale = math.lcm(*(Fraction(number).denominator for number in numbers))
        words = 1 + int(np.abs(model.slopes).max()).bit_length() // 256
        work = self.points.values.size * words**2 * (BOUNDED_WORK if self.bounded else 1)
        self.settles = self.limit is not None or work <= EXACT_WORK or not self.tame

    def price(self, length: Any, passes: bool) -> tuple[Any, Any]:
        """Bounds on the cost of a move of this length, or of one that `passes` it by ever so little."""
        if length == math.inf:
            return math.inf, math.inf
        if self.limit is not None:
            return (0, 0) if length < self.limit or (length == self.limit and not passes) else (math.inf, math.inf)
        return power(Fraction(length), self.threat.power / self.threat.norm.exponent, self.threat.tau)


class _Margins:
    """The margins of one class's rows over the other classes."""

    def __init__(self, attacker: _Attacker, label: int, own: int) -> None:
        self.attacker, self.model, self.norm, self.own = attacker, attacker.model, attacker.norm, own
        self.steps = Bounds.none(len(attacker.bounds.low))  # how far each feature may move, down and up
        if attacker.intervals:
            self.steps = Bounds(attacker.intervals.down[label], attacker.intervals.up[label])

    def prices(self, rows: Array) -> _Prices:
        attacker, limit = self.attacker, self.attacker.limit
        near, far = np.zeros((len(rows), len(self.model.slopes))), np.full(len(rows), np.inf)
        if attacker.tame:
            near, far = self._enclose(attacker.points.floats(rows))
        near[:, self.own] = np.inf
        lost = self._surely_lost(far)
        prices = _Prices(_free(lost), _free(lost), np.zeros(len(rows), bool))
        if not attacker.settles:
            for line in np.flatnonzero(~lost):
                prices.least[line] = attacker.price(near[line].min(), True)[0]
                prices.most[line] = attacker.price(far[line], True)[1]
            return prices
        reach = far if limit is None else np.minimum(far, float_above(limit))
        lines, rivals = np.nonzero((near <= reach[:, None]) & (near < np.inf) & ~lost[:, None])
        may_lose, loses = self.model.lost_ties(self.own)
        by_passing, by_tying = prices.most.copy(), prices.most.copy()
        for block in blocks(len(lines), self.model.slopes.shape[1], 1 << 15):
            exact = self._exactly(rows[lines[block]], rivals[block])
            for line, rival, (tying, passing) in zip(lines[block], rivals[block], exact, strict=True):
                if self.model.rounds and limit is not None and tying == passing:  # all but a tie
                    prices.least[line], by_tying[line] = 0, 0
                    continue
                prices.least[line] = min(prices.least[line], (tying if may_lose[rival] else passing)[0])
                prices.most[line] = min(prices.most[line], (tying if loses[rival] else passing)[1])
                by_passing[line], by_tying[line] = min(by_passing[line], passing[1]), min(by_tying[line], tying[1])
        return prices._replace(tied=(by_tying < by_passing) & (by_tying < 1))

    def _surely_lost(self, far: Array) -> Array:
        return far < float_below(self.attacker.limit or 0)

    @cached_property
    def _directions(self) -> Array:
        return self.model.directions(self.own)

    @cached_property
    def _float_limits(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        return self.attacker.bounds.floats(), self.steps.floats()

    def _enclose(self, points: Array) -> tuple[Array, Array]:
        """For each row and rival, a length below which no move ties; for each row, one at which some move wins.

        The second is -1 if the row is lost as it stands. Rounding anywhere acts like a small change of the margin.
        """
        attacker, directions = self.attacker, self._directions
        (low, high), (down, up) = self._float_limits
        spread = sum(np.where(np.abs(ends) < FAR, np.abs(ends), 0) for ends in (low, high, down, up))
        scores, errors = self.model.scores(points, spread)
        margins = scores[:, [self.own]] - scores
        ends = margins - errors[:, None], margins + errors[:, None]
        below, above = (
            np.clip(room, 0, FAR) for room in (np.minimum(points - low, -down), np.minimum(high - points, up))
        )
        drops = below @ np.maximum(directions, 0).T + above @ np.maximum(-directions, 0).T
        lengths = [np.zeros_like(margins), np.zeros_like(margins)]
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.norm:  # with unlimited room
                lengths = [end**self.norm.exponent / self.norm.dual.lengths(directions) for end in ends]
            near, far = (
                np.where(end <= 0, floor, np.where(end <= drops, length, np.inf))
                for end, length, floor in zip(ends, lengths, (0, -1), strict=True)
            )
            far = far.min(axis=1)
            if self.norm and attacker.bounded:
                far = self._refine(near, np.where(far < 0, far, np.inf), ends, drops, below, above)
        error = rounding_error(points.shape[1])
        return near * (1 - error), far * (1 + error)

    def _refine(
        self, near: Array, far: Array, ends: tuple[Array, Array], drops: Array, below: Array, above: Array
    ) -> Array:
        """Allow for the room, nearest rival first, for as long as one could matter. `near` rises in place."""
        assert self.norm
        waiting, limit = near.copy(), self.attacker.limit
        waiting[:, self.own] = np.inf
        cutoff = np.inf if limit is None else float_above(limit)
        while len(lines := np.flatnonzero((waiting.min(axis=1) < np.minimum(far, cutoff)) & ~self._surely_lost(far))):
            tick()
            rivals = waiting[lines].argmin(axis=1)
            directions = self._directions[rivals]
            slopes, room = np.abs(directions), np.where(directions > 0, below[lines], above[lines])
            for end, is_far in ((ends[1], True), (ends[0], False)):
                margins = end[lines, rivals]
                needed = np.flatnonzero(
                    (margins > 0) & (margins <= drops[lines, rivals]) & ~self._surely_lost(far[lines])
                )
                tops, bottoms = shortest_moves(self.norm, slopes[needed], room[needed], margins[needed])
                lengths = np.where(bottoms > 0, tops / bottoms, np.inf)
                if is_far:
                    far[lines[needed]] = np.minimum(far[lines[needed]], lengths)
                else:
                    near[lines[needed], rivals[needed]] = lengths
            waiting[lines, rivals] = np.inf
        return far

    def _exactly(self, rows: Array, rivals: Array) -> list[tuple[Any, Any]]:
        """For each row and its rival, bounds on the price of a tie, and on that of a win."""
        attacker, model, scale = self.attacker, self.model, self.attacker.scale
        points = attacker.points.whole(rows) * int(attacker.points.step * scale)
        distinct, which = np.unique(rivals, return_inverse=True)
        directions = model.slopes[self.own] - model.slopes[distinct]
        offsets = model.offsets.numerators * int(scale / model.step / model.offsets.denominator)
        margins = np.einsum("ij,ij->i", directions[which], points) + offsets[self.own] - offsets[rivals]
        if self.norm and not attacker.bounded:
            tops, bottoms = margins**self.norm.exponent, self.norm.dual.lengths(directions)[which]
            spare = np.where(bottoms > 0, 1, -margins)
        else:
            enough = np.abs(margins).max() + np.abs(points).max() + 1  # slopes are whole, so no move needs more
            low, high, down, up = (_whole(ends, scale, enough) for ends in (*attacker.bounds, *self.steps))
            slopes = np.abs(directions)[which]
            room = np.where((directions > 0)[which], np.minimum(points - low, -down), np.minimum(high - points, up))
            spare, tops, bottoms = (slopes * room).sum(axis=1) - margins, 0 * margins, 0 * margins + 1
            if self.norm:
                some = (spare >= 0) & (margins > 0)
                tops[some], bottoms[some] = shortest_moves(self.norm, slopes[some], room[some], margins[some])
        unit, prices = scale ** (self.norm.exponent if self.norm else 1), []
        for margin, left, top, bottom in zip(margins, spare, tops, bottoms, strict=True):
            length = math.inf if left < 0 else Fraction(top, bottom * unit) if margin > 0 else 0
            tying = attacker.price(length, False)
            prices.append((tying, tying if margin < 0 else attacker.price(length if left > 0 else math.inf, True)))
        return prices


def _whole(ends: Array, scale: int, enough: int) -> Array:
    return np.array(
        [int(np.sign(end)) * enough if isinstance(end, float) else int(end * scale) for end in ends], object
    )
