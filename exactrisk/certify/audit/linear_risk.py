"""The exact robust risk of a linear model.

A row is lost once its margin over some rival class is below 0, or is 0 with the tie going to the rival.
Floats enclose the length of the shortest such move, and integers settle the cases that they leave open.
Lengths are raised to the norm's exponent.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from exactrisk.certify.audit.attacker import Attacker
from exactrisk.certify.audit.bounds import Bounds
from exactrisk.certify.audit.crossing import shortest_moves
from exactrisk.certify.audit.enclosure import Enclosure
from exactrisk.certify.audit.linear import LinearModel
from exactrisk.certify.audit.losses import loss
from exactrisk.data import Array
from exactrisk.runtime import blocks
from exactrisk.threats import Geometry
from exactrisk.threats.abilities import Boxed, Charted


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
    return geometry.threat.norm is not None or isinstance(geometry, Boxed)


def linear_risk(model: LinearModel, seats: Array, geometry: Geometry, bounds: Bounds | None) -> LinearRisk | None:
    """None if the threat does not say enough of its moves.

    `seats` holds each row's position among the model's classes, or -1 if the model lacks its label.
    """
    if not (serves_bounds(geometry) or isinstance(geometry, Charted)):
        return None
    data, threat = geometry.data, geometry.threat
    prices = _Prices(np.zeros(len(data), object), np.zeros(len(data), object), np.zeros(len(data), bool))
    attacker = Attacker(model, geometry, bounds) if serves_bounds(geometry) else None
    for label in np.unique(data.labels[seats >= 0]).tolist():
        members = np.flatnonzero(data.labels == label)
        own = int(seats[members[0]])
        find = _Margins(attacker, label, own).prices if attacker else partial(_by_signs, model, geometry, own)
        for block in blocks(len(members), max(model.slopes.shape), 1 << 17):
            for total, part in zip(prices, find(members[block]), strict=True):
                total[members[block]] = part
    lower, failed = loss(threat, data.weights, prices.most)
    upper = loss(threat, data.weights, prices.least, upper=True).risk
    return LinearRisk(lower, upper, failed, np.flatnonzero(prices.tied))


def _by_signs(model: LinearModel, geometry: Any, own: int, rows: Array) -> _Prices:
    """For a threat that knows the least sign of a linear function among a row's free moves."""
    rivals = np.delete(np.arange(len(model.slopes)), own)
    directions, offsets = (part[own] - part[rivals] for part in (model.slopes, model.offsets.numerators))
    signs = geometry.least_signs(rows, directions, geometry.data.points.whole(rows) @ directions.T, offsets)
    beaten = (signs < 0).any(axis=1)
    may_lose, loses = (beaten | (signs == 0)[:, ties[rivals]].any(axis=1) for ties in model.lost_ties(own))
    return _Prices(_free(may_lose), _free(loses), (signs == 0).any(axis=1) & ~beaten)


def _free(lost: Array) -> Array:
    return np.where(lost, 0, np.full(len(lost), math.inf, object))


class _Margins:
    """The margins of one class's rows over the other classes."""

    def __init__(self, attacker: Attacker, label: int, own: int) -> None:
        self.attacker, self.model, self.norm, self.own = attacker, attacker.model, attacker.norm, own
        self.steps, self.floats = attacker.steps(label), Enclosure(attacker, label, own) if attacker.tame else None

    def prices(self, rows: Array) -> _Prices:
        attacker = self.attacker
        near, far = np.zeros((len(rows), len(self.model.slopes))), np.full(len(rows), np.inf)
        if self.floats:
            near, far = self.floats.lengths(attacker.points.floats(rows))
        near[:, self.own] = np.inf
        lost = attacker.surely_affords(far)
        prices = _Prices(_free(lost), _free(lost), np.zeros(len(rows), bool))
        if not attacker.settles:
            for line in np.flatnonzero(~lost):
                prices.least[line] = attacker.price(near[line].min(), True)[0]
                prices.most[line] = attacker.price(far[line], True)[1]
            return prices
        reach = np.minimum(far, attacker.reach)
        lines, rivals = np.nonzero((near <= reach[:, None]) & (near < np.inf) & ~lost[:, None])
        may_lose, loses = self.model.lost_ties(self.own)
        blurred = self.model.rounds and attacker.tame and attacker.limit is not None
        by_passing, by_tying = prices.most.copy(), prices.most.copy()
        for block in blocks(len(lines), self.model.slopes.shape[1], 1 << 15):
            exact = self._exactly(rows[lines[block]], rivals[block])
            for line, rival, (tying, passing) in zip(lines[block], rivals[block], exact, strict=True):
                if blurred and tying == passing:  # all but a tie
                    prices.least[line], by_tying[line] = 0, 0
                    continue
                prices.least[line] = min(prices.least[line], (tying if may_lose[rival] else passing)[0])
                prices.most[line] = min(prices.most[line], (tying if loses[rival] else passing)[1])
                by_passing[line], by_tying[line] = min(by_passing[line], passing[1]), min(by_tying[line], tying[1])
        return prices._replace(tied=(by_tying < by_passing) & (by_tying < 1))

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
