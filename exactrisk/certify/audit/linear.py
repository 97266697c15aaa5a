"""The exact robust risk of a linear classifier."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data.dataset import Dataset
from exactrisk.data.numbers import ExactArray, as_array, read
from exactrisk.data.rationals import Array, Rationals, integers
from exactrisk.errors import InputError
from exactrisk.results.gaps import blocks, largest
from exactrisk.threats import Ball, Penalty
from exactrisk.threats.metric import lengths
from exactrisk.threats.penalty import DUAL_NORMS
from exactrisk.threats.powers import power


class LinearModel:
    """Predicts the class with the highest score `coef @ x + intercept`; the first, where several tie.

    `coef` has one row a class. A single row scores the second of two classes against the first, so a
    score of 0 means the first. `classes` defaults to the sorted labels of the data that is audited.
    """

    def __init__(self, coef: Any, intercept: Any = 0, classes: Any = None) -> None:
        table = as_array(coef, "coef")
        if not table.ndim or not table.size:
            raise InputError(f"coef needs one row a class, or one row for two classes; its shape is {table.shape}")
        table = table.reshape(len(table) if table.ndim > 1 else 1, -1)
        weights, offsets = read(table, "coef"), read(as_array(intercept, "intercept").ravel(), "intercept")
        if len(offsets.values) not in (1, len(table)):
            raise InputError(f"intercept needs {len(table)} numbers, one a row of coef, not {len(offsets.values)}")
        self.slopes, self.step = weights.whole(), weights.step
        self.offsets = offsets.rationals().take(np.arange(len(table)) % len(offsets.values))
        if len(table) == 1:
            self.slopes = np.vstack([0 * self.slopes, self.slopes])
            self.offsets = Rationals.join([Rationals.of([0]), self.offsets])
        self.classes = None if classes is None else as_array(classes, "classes").ravel()

    def __repr__(self) -> str:
        return "<LinearModel: {} classes, {} features>".format(*self.slopes.shape)

    def scores(self, points: ExactArray) -> Iterator[tuple[slice, Array, Fraction]]:
        """Blocks of exact scores, as Python integers and what 1 stands for."""
        count, width = self.slopes.shape
        # Pieces this short multiply and add up in doubles without rounding.
        bits = (52 - width.bit_length()) // 2
        slopes = [(shift, piece.T) for shift, piece in _pieces(self.slopes, bits)]
        for block in blocks(len(points.values), max(width, 8 * count), 1 << 20):
            part = points.take(block)
            products: dict[int, Any] = defaultdict(int)
            for shift, piece in _point_pieces(part, bits):
                for other, columns in slopes:
                    products[shift + other] += (piece @ columns).astype(np.int64)
            total = np.zeros((len(part.values), count), dtype=object)
            for shift, product in products.items():
                total += integers(product) << shift
            unit = part.step * self.step
            denominator = math.lcm(unit.denominator, self.offsets.denominator)
            scores = total * int(unit * denominator) + self.offsets.over(denominator)
            yield block, scores, Fraction(1, denominator)

    def choices(self, points: ExactArray) -> Array:
        """The position of each point's predicted class."""
        return np.concatenate([scores.argmax(axis=1) for _, scores, _ in self.scores(points)])


def _pieces(whole: Array, bits: int) -> Iterator[tuple[int, Array]]:
    """Python integers as a sum of `piece << shift`."""
    signs, sizes = np.sign(whole).astype(float), np.abs(whole)
    for shift in range(0, int(sizes.max()).bit_length(), bits):
        if (piece := ((sizes >> shift) & ((1 << bits) - 1)).astype(float)).any():
            yield shift, signs * piece


def _point_pieces(points: ExactArray, bits: int) -> Iterator[tuple[int, Array]]:
    """The pieces of `points.whole()`, without leaving machine numbers where that is possible."""
    size, scale = largest(points.values), int(points.unit / points.step).bit_length() - 1
    if points.values.dtype == object or size >= 1 << 53 or scale > 900:
        yield from _pieces(points.whole(), bits)
        return
    rest = np.ldexp(points.values, scale, dtype=float)
    for shift in reversed(range(0, math.frexp(size)[1] + scale, bits)):
        piece = np.trunc(rest * 2.0**-shift) if shift else rest
        yield shift, piece
        if not shift or not (rest := rest - piece * 2.0**shift).any():
            return


class LinearRisk(NamedTuple):
    lower: Fraction
    upper: Fraction  # above `lower` only where a penalty's costs are irrational
    losses: Array  # by row, as floats
    ties: Array  # the rows whose fate the tie rule decides


def linear_risk(model: LinearModel, seats: Array, data: Dataset, threat: Ball | Penalty) -> LinearRisk:
    """`seats` holds each row's position among the model's classes, or -1 if the model lacks its label.

    A move of length d lowers the margin over class k by d * |w_y - w_k|* at most, and some move does.
    """
    exponent = 2 if threat.metric == "l2" else 1
    slopes = model.slopes
    duals = np.array([integers(lengths(DUAL_NORMS[threat.metric], row - slopes)) for row in slopes])
    wins = ~np.tri(len(slopes), k=-1, dtype=bool)  # whether class y wins a tie against class k
    judge = _ball_losses if isinstance(threat, Ball) else _penalty_losses
    lows, highs, ties = np.ones(len(data), object), np.ones(len(data), object), np.zeros(len(data), bool)
    for block, scores, unit in model.scores(data.points):
        known = np.flatnonzero(seats[block] >= 0)
        rows, own = block.start + known, seats[block][known]
        margins = scores[known, own][:, None] - scores[known]
        rate = (model.step / unit) ** exponent  # turns `duals` into the margins' unit
        lows[rows], highs[rows], ties[rows] = judge(margins, own, duals, rate, wins, threat)
    lower = _expected(data.weights, lows)
    upper = lower if (lows == highs).all() else _expected(data.weights, highs)
    return LinearRisk(lower, upper, lows.astype(float), np.flatnonzero(ties))


def _ball_losses(
    margins: Array, own: Array, duals: Array, rate: Fraction, wins: Array, ball: Any
) -> tuple[Array, Array, Array]:
    reach = rate * ball.limit
    tops = duals * reach.numerator
    drops = tops // reach.denominator  # the most that the attacker takes off a margin, rounded down
    if ball.metric == "l2":
        drops = np.frompyfunc(math.isqrt, 1, 1)(drops)
    whole = drops ** (2 if ball.metric == "l2" else 1) * reach.denominator == tops
    level = (margins == drops[own]) & whole[own] & (np.arange(len(duals)) != own[:, None])
    beaten = ((margins <= drops[own]) & ~level & (np.arange(len(duals)) != own[:, None])).any(axis=1)
    lost = integers((beaten | (level & ~wins[own]).any(axis=1)).astype(int))
    return lost, lost, level.any(axis=1) & ~beaten


def _penalty_losses(
    margins: Array, own: Array, duals: Array, rate: Fraction, wins: Array, penalty: Any
) -> tuple[Array, Array, Array]:
    """1 minus the cost of reaching the nearest other class, if that is positive. It is a supremum."""
    exponent = 2 if penalty.metric == "l2" else 1
    steady = duals[own] == 0  # no move changes these margins
    level = steady & (margins == 0) & (np.arange(len(duals)) != own[:, None])
    beaten = (margins < 0).any(axis=1)
    lows = integers((beaten | (level & ~wins[own]).any(axis=1)).astype(int))
    highs = lows.copy()
    rows = np.flatnonzero(~lows.astype(bool) & ~steady.all(axis=1))
    tops, bottoms = margins[rows] ** exponent, np.where(steady[rows], 1, duals[own[rows]])
    # Rounding down keeps the order, so the nearest class is among those whose rounded distance is least.
    rounded = (tops << 32) * rate.denominator // (bottoms * rate.numerator)
    rounded[steady[rows]] = rounded.max(initial=0) + 1
    for k, nearest in enumerate(rounded == rounded.min(axis=1, keepdims=True)):
        distance = min(map(Fraction, tops[k, nearest], bottoms[k, nearest])) / rate
        cheap, dear = power(distance, penalty.power / exponent, penalty.tau)
        lows[rows[k]], highs[rows[k]] = max(1 - dear, 0), max(1 - cheap, 0)
    return lows, highs, level.any(axis=1) & ~beaten


def _expected(weights: Rationals, losses: Array) -> Fraction:
    """Losses with one denominator are added first, since a sum over many denominators grows long."""
    totals: dict[int, int] = defaultdict(int)
    for weight, loss in zip(weights.numerators, losses, strict=True):
        totals[loss.denominator] += weight * loss.numerator
    parts = [Fraction(top, bottom) for bottom, top in totals.items()]
    while len(parts) > 1:
        parts = [sum(parts[k : k + 2], Fraction(0)) for k in range(0, len(parts), 2)]
    return parts[0] / weights.denominator
