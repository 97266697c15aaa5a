"""Where points go in a flat picture, and how a row becomes an image."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array, excerpt
from exactrisk.errors import InputError
from exactrisk.results.gaps import blocks, root
from exactrisk.results.solution import Solution
from exactrisk.threats import Ball, Threat

SAMPLE = 1000  # rows that choose the principal directions


def radius_of(threat: Threat) -> float:
    return root(threat.limit, threat.metric) if isinstance(threat, Ball) else 0.0


class Plane:
    """One or two features as they are, which is `faithful`; more by their two principal directions."""

    def __init__(self, data: Dataset) -> None:
        if data.categories is not None:
            raise InputError("categories and named locations have no place in a picture; print the solution instead")
        self.data, self.faithful = data, data.dimension <= 2
        self.centre, self.directions = np.zeros(data.dimension), np.eye(data.dimension, 2)
        self.axes = [*(data.columns or ("x1", "x2"))[: data.dimension], ""][:2]
        if not self.faithful:
            sample = data.points.floats(np.arange(0, len(data), -(-len(data) // SAMPLE)))
            self.centre = sample.mean(axis=0)
            self.directions = _principal(sample - self.centre)
            self.axes = ["first principal direction", "second principal direction"]
        self.points = np.vstack([self(data.points.floats(block)) for block in blocks(len(data), data.dimension)])

    def __call__(self, points: Array) -> Array:
        return (points.reshape(len(points), len(self.centre)) - self.centre) @ self.directions

    def box(self, radius: float, margin: Any = None) -> tuple[Array, Array]:
        """Two corners. By default they leave room for balls that are no larger than the data."""
        if margin is None:
            spans = np.ptp(self.points, axis=0)
            span = spans.max() or radius or 1
            margin = min(radius, span) + span / 14 if self.faithful else np.maximum(spans, span / 1e6) / 14
        return self.points.min(axis=0) - margin, self.points.max(axis=0) + margin

    def meetings(self, solution: Solution, groups: Array) -> Array:
        """Where some groups of the attack meet."""
        places = [self(meeting_points(solution, groups[block])) for block in blocks(len(groups), self.data.dimension)]
        return np.vstack([np.empty((0, 2)), *places])


def _principal(sample: Array) -> Array:
    sample = sample / (np.abs(sample).max() or 1)
    span = np.random.default_rng(0).normal(size=(sample.shape[1], 10))
    for _ in range(6):
        span = np.linalg.qr(sample.T @ (sample @ span))[0]
    along = sample @ span
    return span @ np.linalg.eigh(along.T @ along)[1][:, :-3:-1]


def meeting_points(solution: Solution, groups: Array) -> Array:
    attack = solution.attack
    return attack.place(attack.members.starts[groups], float, fit=False)


def moves(solution: Solution) -> Array:
    """The numbers of the attack's groups that meet, those that cause the most risk first."""
    attack = solution.attack
    harms = attack.group_masses.floats() * (attack.members.sizes - 1)
    return np.argsort(-harms, kind="stable")[: np.count_nonzero(attack.members.sizes > 1)]


class Images:
    """Rows as bytes to display: height x width, or height x width x 3."""

    def __init__(self, data: Dataset, shape: tuple[int, ...]) -> None:
        self.shape, values = shape, data.points.values
        ends = np.array([values.min(), values.max()]).astype(float) * float(data.points.unit)
        self.low, self.span = ends[0], ends[1] - ends[0] or 1

    @classmethod
    def of(cls, data: Dataset, shape: Sequence[int] | None = None) -> Images | None:
        """By the given shape, X's own, or that of flat bytes that fill a square. None if there is none."""
        if shape is not None and (math.prod(shape) != data.dimension or not _is_image(tuple(shape))):
            raise InputError(
                f"an image's shape is (height, width), with 3 channels first or last if it has any, and must hold "
                f"all {data.dimension:,} features, unlike {excerpt(shape)}"
            )
        if data.categories is not None:
            return None
        options = [data.shape if shape is None else tuple(shape)]
        values = data.points.values
        if data.dimension >= 64 and values.dtype.kind in "iu" and 0 <= values.min() <= values.max() <= 255:
            grey, colour = math.isqrt(data.dimension), math.isqrt(data.dimension // 3)
            options += [(grey, grey), (colour, colour, 3)]
        fitting = (one for one in options if _is_image(one) and math.prod(one) == data.dimension)
        return next((cls(data, one) for one in fitting), None)

    def __call__(self, points: Array) -> Array:
        images = np.rint(255 * np.clip((points - self.low) / self.span, 0, 1)).astype(np.uint8)
        images = images.reshape(len(points), *self.shape)
        if images.ndim == 4 and self.shape[-1] not in (1, 3):
            images = np.moveaxis(images, 1, -1)
        return images[..., 0] if images.ndim == 4 and images.shape[-1] == 1 else images


def _is_image(shape: tuple[int, ...]) -> bool:
    plain = len(shape) == 2 or (len(shape) == 3 and bool({shape[0], shape[-1]} & {1, 3}))
    return plain and min(shape) > 0 and sorted(shape)[-2] > 1
