"""Pictures of one solution. Each takes `ax=`, and returns the axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from exactrisk.data.rationals import brief
from exactrisk.errors import InputError
from exactrisk.results.causes import class_pairs
from exactrisk.results.layout import Images, Plane, meeting_points, moves, radius_of
from exactrisk.results.solution import Solution
from exactrisk.results.style import COLOURS, MARKERS, new_axes, plain
from exactrisk.results.text import decimal
from exactrisk.threats import Ball

NAMED_CLASSES = 12  # up to here a legend or a matrix spells everything out
NUMBERED_ROWS = 26
_TURN = np.linspace(0, 2 * np.pi, 72, endpoint=False)
OUTLINES = {
    "l2": np.column_stack([np.cos(_TURN), np.sin(_TURN)]),
    "linf": np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]),
    "l1": np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]),
}


def scatter_classes(ax: Any, plane: Plane) -> list[tuple[Any, str]]:
    """Draw the rows. Returns the legend's entries, unless they are too many."""
    data, entries = plane.data, []
    size = float(np.clip(3000 / len(data), 3, 45))
    for k, label in enumerate(data.classes.tolist()):
        style = {"color": COLOURS[k % len(COLOURS)], "marker": MARKERS[k % len(MARKERS)], "ec": "black", "lw": 0.3}
        entries.append((ax.scatter(*plane.points[data.labels == k].T, size, zorder=3, **style), plain(label)))
    return entries if len(entries) <= NAMED_CLASSES else []


def plot_attack(solution: Solution, ax: Any = None, *, balls: bool = True, legend: bool = True) -> Any:
    """The points with their balls, and an arrow from each member of a group to its meeting point.

    More than two features are projected, and then no ball is drawn, since overlaps would mislead.
    """
    from matplotlib.collections import PolyCollection

    from exactrisk.results.labels import label_points

    data, threat, plane = solution.data, solution.threat, Plane(solution.data)
    ax, radius = new_axes(ax, (6, 5)), radius_of(threat)
    if balls and plane.faithful and isinstance(threat, Ball):
        colours = [COLOURS[k % len(COLOURS)] for k in data.labels]
        outlines = plane.points[:, None] + radius * OUTLINES[threat.metric]
        ax.add_collection(PolyCollection(list(outlines), fc=colours, ec=colours, lw=0.6, alpha=0.13))
    entries = scatter_classes(ax, plane)
    chosen = moves(solution)
    if len(chosen):
        groups, places = solution.attack.members.take(chosen), plane.meetings(solution, chosen)
        starts, size = plane.points[groups.rows], float(np.clip(8 / len(chosen) ** 0.5, 0.7, 2.5))
        arrows = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": size / 600, "headwidth": 4}
        ax.quiver(*starts.T, *(places[groups.owners] - starts).T, color="0.2", zorder=4, **arrows)
        stars = ax.scatter(*places.T, 20 * size**2, "white", marker="*", ec="black", lw=0.6, zorder=5)
        entries.append((stars, "meeting point"))
    if len(data) <= NUMBERED_ROWS:
        label_points(ax, plane.points, [f"{row}: g = {brief(g)}" for row, g in enumerate(solution.potentials)])
    lows, highs = plane.box(radius)
    ax.set(xlim=(lows[0], highs[0]), ylim=(lows[1], highs[1]), xlabel=plain(plane.axes[0]), ylabel=plain(plane.axes[1]))
    ax.set_aspect("equal" if plane.faithful else "auto")
    ax.set_title(_title(solution), fontsize="medium")
    if legend and entries:
        ax.legend(*zip(*entries, strict=True), fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _title(solution: Solution) -> str:
    lower, upper = solution.lower, solution.upper
    risk = f"between {decimal(lower, 4, math.floor)} and {decimal(upper, 4, math.ceil)}"
    if lower == upper:
        risk = brief(lower) if lower.denominator < 10**6 else f"about {float(lower):.6g}"
    return f"{solution.threat.describe()}: risk {risk}"


def plot_class_pairs(solution: Solution, ax: Any = None) -> Any:
    """The part of the risk that each two classes cause, in per cent of the data's weight."""
    matrix, names = 100 * class_pairs(solution), [plain(label) for label in solution.data.classes.tolist()]
    ax, top = new_axes(ax, (5.6, 4.6)), matrix.max() or 1
    image = ax.imshow(matrix, cmap="Blues", vmin=0, vmax=top)
    ticks = range(0, len(names), -(-len(names) // 25))
    ax.set_xticks(ticks, names[:: ticks.step], rotation=90 * (max(map(len, names)) > 2))
    ax.set_yticks(ticks, names[:: ticks.step])
    for row, column in np.argwhere(matrix > 0) if len(names) <= NAMED_CLASSES else ():
        value = matrix[row, column]
        colour = "white" if value > top / 2 else "black"
        ax.text(column, row, f"{value:.2g}", ha="center", va="center", fontsize="x-small", color=colour)
    ax.figure.colorbar(image, ax.inset_axes((1.04, 0, 0.04, 1)), label="risk caused by the pair, %")
    ax.set_title(_title(solution), fontsize="medium")
    return ax


def plot_meetings(solution: Solution, ax: Any = None, *, count: int = 6, shape: Sequence[int] | None = None) -> Any:
    """For images: the `count` most harmful groups, one a column, with the meeting point above its members.

    A caption gives the row and its label. `shape` is (height, width) or has 3 channels as well;
    it is needed if the rows are flat.
    """
    data, images = solution.data, Images.of(solution.data, shape)
    if images is None:
        raise InputError("these rows do not look like images; give shape=(height, width)")
    chosen = moves(solution)[:count]
    if not len(chosen):
        raise InputError(f"no two images meet under the {solution.threat.describe()}; raise the budget")
    groups = solution.attack.members.take(chosen)
    lines = int(groups.sizes.max()) + 1
    ax = new_axes(ax, (1.15 * len(groups) + 0.3, 1.25 * lines + 0.4))
    for column, (group, meeting) in enumerate(zip(groups, images(meeting_points(solution, chosen)), strict=True)):
        captions = ["meeting", *(f"{data.source_rows[row]}: {plain(data.y[row])}" for row in group)]
        for line, tile in enumerate([meeting, *images(data.points.floats(np.array(group)))]):
            left, top = 1.15 * column, 1.3 * line + 0.15 * (line > 0)
            extent = (left, left + 1, top + 1, top)
            ax.imshow(tile, cmap="gray", vmin=0, vmax=255, extent=extent, interpolation="nearest")
            ax.text(left + 0.5, top - 0.05, captions[line], ha="center", fontsize="x-small")
    ax.set(xlim=(0, 1.15 * len(groups) - 0.15), ylim=(1.3 * lines - 0.15, -0.25))
    ax.set_axis_off()
    ax.set_title(_title(solution), fontsize="medium")
    return ax
