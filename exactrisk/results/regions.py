"""The decision regions of a solution's classifier, for data with two features."""

from __future__ import annotations

from typing import Any

import numpy as np

from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array
from exactrisk.errors import InputError
from exactrisk.results.layout import Plane, radius_of
from exactrisk.results.plots import scatter_classes
from exactrisk.results.solution import Solution
from exactrisk.results.style import COLOURS, new_axes, plain

TINT = 0.38  # how much of a class's colour its region has


def check_planar(data: Dataset) -> None:
    if data.categories is not None or data.dimension != 2:
        found = "categories" if data.categories is not None else data.dimension
        raise InputError(f"decision regions need two numeric features, and this data has {found}")


def region_image(solution: Solution, lows: Array, highs: Array, resolution: int) -> Array:
    """Red, green and blue from 0 to 1, bottom line first. Colours mix where the classifier randomizes."""
    from matplotlib.colors import to_rgba_array

    centres = (np.arange(resolution) + 0.5) / resolution
    grid = lows + (highs - lows) * np.stack(np.meshgrid(centres, centres), axis=-1)
    chances = solution.classifier.predict_proba(grid.reshape(-1, 2))
    colours = to_rgba_array(COLOURS)[np.arange(len(solution.data.classes)) % len(COLOURS), :3]
    return np.clip(1 - TINT * (1 - chances @ colours), 0, 1).reshape(resolution, resolution, 3)


def plot_regions(
    solution: Solution,
    ax: Any = None,
    *,
    resolution: int = 250,
    margin: float | None = None,
    points: bool = True,
    legend: bool = True,
) -> Any:
    """Tint the plane by `predict_proba`.

    The picture reaches `margin` past the data; by default, far enough to hold every ball.
    """
    check_planar(solution.data)
    plane = Plane(solution.data)
    lows, highs = plane.box(radius_of(solution.threat), margin)
    ax = new_axes(ax, (5, 4.5))
    extent = (lows[0], highs[0], lows[1], highs[1])
    ax.imshow(region_image(solution, lows, highs, resolution), origin="lower", extent=extent, zorder=0)
    handles = scatter_classes(ax, plane) if points else []
    if legend and handles:
        ax.legend(*zip(*handles, strict=True), fontsize="small")
    ax.set(xlabel=plain(plane.axes[0]), ylabel=plain(plane.axes[1]))
    return ax
