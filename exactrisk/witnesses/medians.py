"""Meeting points and dual solutions, which enclose a group's cost under a penalty with no closed form.

Each function takes groups of one size, as whole coordinates whose first point is the origin and
whose points are not all equal. It yields each group's point, and whole dual vectors, one a member, that sum to 0.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from exactrisk.data import Array, Rationals, integers
from exactrisk.threats.norms import L1, L2, LINF, Norm
from exactrisk.witnesses import newton
from exactrisk.witnesses.cuts import Cuts

Enclosures = Iterator[tuple[Rationals, Array]]

GRID = 10**14


def _on_grid(values: Array) -> Array:
    return np.rint(values * GRID).astype(np.int64)


def _strongest_on_grid(forces: Array) -> Array:
    return _on_grid(forces / np.abs(forces).max())


def _shrunk(numbers: Array, scales: Array) -> Array:
    return (numbers.T / scales).T.astype(float)


def _euclidean(groups: Array, power: float) -> Enclosures:
    scales = np.abs(groups).max(axis=(1, 2))
    points = _shrunk(groups, scales)
    axes = np.linalg.qr(points[:, 1:].mT)[0]  # of the affine hull
    start = newton.euclidean_start(points @ axes, power)
    for frame, scale, centre, forces in zip(
        axes, scales, *newton.minimize(newton.euclidean_step, start, power), strict=True
    ):
        duals = _strongest_on_grid(forces @ frame.T)
        duals[0] -= duals.sum(axis=0)
        yield Rationals(integers(_on_grid(frame @ centre)) * int(scale), GRID), duals


def _taxicab(groups: Array, power: float) -> Enclosures:
    all_cuts = [Cuts(points) for points in groups]
    signs = np.ones((*groups.shape[:2], max(len(cuts.widths) for cuts in all_cuts)))
    widths = np.zeros((len(groups), signs.shape[2]))
    for index, cuts in enumerate(all_cuts):
        signs[index, :, : len(cuts.widths)] = cuts.signs
        widths[index, : len(cuts.widths)] = cuts.widths / sum(cuts.widths)
    found = newton.minimize(newton.cuts_step, newton.cuts_start(signs, widths), power)
    for cuts, shares, forces in zip(all_cuts, *found, strict=True):
        # In each column, all vectors point away from the weighted median, which takes up the difference.
        weights = _strongest_on_grid(forces)[cuts.order]
        excess = 2 * np.cumsum(weights, axis=0) - weights - weights.sum(axis=0)
        duals = np.empty_like(weights)
        np.put_along_axis(duals, cuts.order, np.clip(excess, -weights, weights), axis=0)
        yield cuts.point(Rationals(integers(_on_grid(shares)), GRID)), duals


def _chebyshev(groups: Array, power: float) -> Enclosures:
    size = groups.shape[1]
    scales = 2 * np.abs(groups).max(axis=(1, 2))
    points = _shrunk(groups, scales)
    gaps = points[:, :, None] - points[:, None]
    first, second = np.triu_indices(size)
    found = newton.minimize(newton.reaches_step, newton.reaches_start(np.abs(gaps).max(axis=3)), power)
    for own, between, scale, radii, tensions in zip(points, gaps[:, first, second], scales, *found, strict=True):
        # Each pair's vectors point apart along the column in which it differs most.
        columns = np.abs(between).argmax(axis=1)
        forces = _strongest_on_grid(tensions * np.sign(between[np.arange(len(columns)), columns]))
        duals = np.zeros(own.shape, dtype=np.int64)
        np.add.at(duals, (first, columns), forces)
        np.add.at(duals, (second, columns), -forces)
        centre = ((own - radii[:, None]).max(axis=0) + (own + radii[:, None]).min(axis=0)) / 2
        yield Rationals(integers(_on_grid(centre)) * int(scale), GRID), duals


def enclose(groups: Array, norm: Norm, power: float) -> Enclosures:
    """For any groups of one size, as whole coordinates. Each point lies in its group's bounding box."""
    gaps = groups - groups[:, :1]
    spread = (gaps != 0).any(axis=(1, 2))
    found = {L2: _euclidean, L1: _taxicab, LINF: _chebyshev}[norm](gaps[spread], power)
    for points, apart in zip(groups, spread, strict=True):
        if not apart:
            yield Rationals(integers(points[0])), np.zeros(points.shape, dtype=np.int64)
            continue
        offset, duals = next(found)
        origin, low, high = (
            integers(corner) * offset.denominator for corner in (points[0], points.min(axis=0), points.max(axis=0))
        )
        point = np.minimum(np.maximum(origin + offset.numerators, low), high)
        yield Rationals(point, offset.denominator), duals
