"""Pictures of one problem or solution. Each takes `ax=`, and returns the axes."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.errors import InputError
from exactrisk.results.causes import class_pairs
from exactrisk.results.images import Images
from exactrisk.results.layout import Layout, Network, Plane, layout_of, moves
from exactrisk.results.solution import Solution
from exactrisk.results.style import MARKERS, colour_of, new_axes, plain, short
from exactrisk.threats import Threat
from exactrisk.threats.problem import problem

NAMED_CLASSES = 12  # up to here a legend or a matrix spells everything out
NUMBERED_ROWS = 26
WEIGHED_ROWS = 12  # up to here each meeting point shows its mass
NAMED_NODES = 40
TITLE = 56  # characters in a line
OUTLINED_ROWS = 3000  # more balls than this would only be a blot

Key = list[tuple[Any, str]]  # a legend's entries


def axes_for(layout: Layout, ax: Any = None, margin: float | None = None, clearance: float = 0) -> Any:
    """The given axes or new ones, framed and named for the layout. A finite space's graph is drawn in."""
    lanes = isinstance(layout, Plane) and layout.lanes
    classes = layout.data.classes.tolist()
    ax = new_axes(ax, (8, min(1.6 + 0.7 * len(classes), 8)) if lanes else (7, 5))
    lows, highs = layout.box(margin)
    ax.set(xlim=(lows[0], highs[0]), ylim=(lows[1], highs[1]), xlabel=plain(layout.axes[0]))
    ax.set(ylabel=plain(layout.axes[1]), aspect="equal" if layout.to_scale else "auto")
    if lanes:
        named = classes if len(classes) <= NAMED_CLASSES else []
        ax.set_yticks(-np.arange(len(named)), list(map(plain, named)))
    if isinstance(layout, Network):
        _draw_network(ax, layout, clearance)
    return ax


def _draw_network(ax: Any, network: Network, clearance: float) -> None:
    from matplotlib.collections import LineCollection

    from exactrisk.results.labels import label_points

    ax.add_collection(LineCollection(list(network.spots[network.links]), colors="0.8", lw=1, zorder=1))
    ax.scatter(*network.nodes.T, 14, "0.7", zorder=1)
    if len(network.names) <= NAMED_NODES:
        label_points(ax, network.nodes, map(plain, network.names), clearance, color="0.45", fontsize="x-small")
    ax.set(xticks=[], yticks=[])


def scatter_classes(ax: Any, layout: Layout) -> Key:
    """Draw the rows. Returns the legend's entries, unless they are too many."""
    data, entries = layout.data, []
    size = float(np.clip(3000 / len(data), 3, 55))
    for k, label in enumerate(data.classes.tolist()):
        style = {"color": colour_of(k), "marker": MARKERS[k % len(MARKERS)], "ec": "black", "lw": 0.3}
        entries.append((ax.scatter(*layout.points[data.labels == k].T, size, zorder=3, **style), plain(label)))
    return entries if len(entries) <= NAMED_CLASSES else []


def draw_balls(ax: Any, layout: Layout) -> Key:
    """Show where each row can go, if the picture can show it truly."""
    from matplotlib.collections import LineCollection, PolyCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    data, words = layout.data, "where a point can go"
    if len(data) > OUTLINED_ROWS:
        return []
    colours = list(map(colour_of, data.labels))
    if isinstance(layout, Network) and layout.geometry.hard and len(data) <= NUMBERED_ROWS:
        rows, ends = np.nonzero(layout.geometry.reachable(np.arange(len(data))))
        rays = list(np.stack([layout.points[rows], layout.nodes[ends]], axis=1))
        style: dict[str, Any] = {"lw": 13, "alpha": 0.2, "capstyle": "round", "zorder": 0.5}
        ax.add_collection(LineCollection(rays, colors=[colours[row] for row in rows], **style))
        return [(Line2D([], [], color="0.85", lw=8), words)]
    if layout.outlines is None:
        return []
    ax.add_collection(PolyCollection(list(layout.outlines), fc=colours, ec=colours, lw=0.6, alpha=0.15))
    return [(Patch(fc="0.9", ec="0.8"), words)]


def draw_key(ax: Any, entries: Key) -> None:
    """A legend beside the axes, where it hides nothing."""
    if entries:
        ax.legend(*zip(*entries, strict=True), fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _number_rows(ax: Any, layout: Layout, potentials: Sequence[Fraction] | None = None) -> None:
    from exactrisk.results.labels import label_points

    if (count := len(layout.data)) <= NUMBERED_ROWS:
        word = "row " if isinstance(layout, Network) else ""  # there the locations have numbers too
        ends = [""] * count if potentials is None else [f": g {short(g, 2, equals=True)}" for g in potentials]
        label_points(ax, layout.points, [f"{word}{row}{end}" for row, end in enumerate(ends)])


def plot_problem(X: Any, y: Any = None, threat: Threat | None = None, *, ax: Any = None, legend: bool = True) -> Any:
    """The question without its answer: the rows, numbered if they are few, and where each can go."""
    data, threat = problem(X, y, threat)
    layout = layout_of(threat.on(data))
    ax = axes_for(layout, ax)
    balls = draw_balls(ax, layout)
    entries = scatter_classes(ax, layout) + balls
    _number_rows(ax, layout)
    set_title(ax, _threat_words(threat))
    draw_key(ax, entries if legend else [])
    return ax


def plot_attack(solution: Solution, ax: Any = None, *, balls: bool = True, legend: bool = True) -> Any:
    """The points with their balls and potentials g, and an arrow from each member of a group to its meeting point.

    More than two features are projected, and then no ball is drawn, since overlaps would mislead.
    """
    from exactrisk.results.labels import label_points

    layout = layout_of(solution.geometry)
    ax = axes_for(layout, ax)
    reach = draw_balls(ax, layout) if balls else []
    entries, chosen = scatter_classes(ax, layout) + reach, moves(solution)
    _number_rows(ax, layout, list(solution.certificate.potentials) if len(solution.data) <= NUMBERED_ROWS else None)
    if len(chosen):
        groups, places = solution.attack.members.take(chosen), layout.meetings(solution, chosen)
        starts, size = layout.points[groups.rows], float(np.clip(8 / len(chosen) ** 0.5, 0.7, 2.5))
        # Among few rows a star goes behind, where its tips still show if a group meets at one of its members.
        depth, area = (2.5, 240) if len(solution.data) <= NUMBERED_ROWS else (4, 20 * size**2)
        arrows = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches", "width": size / 150}
        ax.quiver(*starts.T, *(places[groups.owners] - starts).T, color="0.2", zorder=depth, headwidth=4, **arrows)
        stars = ax.scatter(*places.T, area, "white", marker="*", ec="black", lw=0.6, zorder=depth)
        weighed = len(solution.data) <= WEIGHED_ROWS
        entries.append((stars, "meeting point, and the\nmass from each member" if weighed else "meeting point"))
        if weighed:
            masses = [short(mass, 2) for mass in solution.attack.group_masses.take(chosen)]
            label_points(ax, places, masses, 3, color="0.3", style="italic")
    set_title(ax, title_of(solution))
    draw_key(ax, entries if legend else [])
    return ax


def _threat_words(threat: Threat) -> str:
    """Its description, or the start of a long one and its budget."""
    if len(threat.describe()) <= TITLE:
        return threat.describe()
    budget = "" if threat.budget is None else f", {threat.budget_name} = {short(threat.budget)}"
    return textwrap.shorten(threat.family, TITLE - len(budget), placeholder=" ...") + budget


def title_of(solution: Solution) -> str:
    lower, upper = solution.lower, solution.upper
    risk = short(lower) if lower == upper else f"between {short(lower, 4, math.floor)} and {short(upper, 4, math.ceil)}"
    threat, subject = _threat_words(solution.threat), "deterministic risk" if solution.deterministic else "risk"
    line = f"{threat}: {subject} {risk}"
    return line if len(line) <= TITLE else f"{threat}:\n{subject} {risk}"


def set_title(ax: Any, text: str) -> None:
    ax.set_title(plain("\n".join(textwrap.fill(line, TITLE + 1) for line in text.splitlines())), fontsize="medium")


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
        text = f"{value:.2g}" if value >= 0.1 else f"{value:.2f}" if value >= 0.01 else "<.01"
        ax.text(column, row, text, ha="center", va="center", fontsize="x-small", color=colour)
    ax.figure.colorbar(image, ax.inset_axes((1.04, 0, 0.04, 1)), label="risk caused by the pair, %")
    set_title(ax, title_of(solution))
    return ax


def _clipped(label: object) -> str:
    """A label that fits above an image."""
    return plain(label if len(str(label)) <= 12 else f"{str(label)[:10]}...")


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
    ax = new_axes(ax, (1.15 * len(groups) + 0.3, 1.4 * lines + 0.3))
    for column, (group, meeting) in enumerate(zip(groups, images(solution.attack.coordinates(chosen)), strict=True)):
        captions = ["meeting", *(f"row {data.source_rows[row]}\n{_clipped(data.y[row])}" for row in group)]
        for line, tile in enumerate([meeting, *images(data.points.floats(np.array(group)))]):
            left, top = 1.15 * column, 1.5 * line
            extent = (left, left + 1, top + 1, top)
            ax.imshow(tile, cmap="gray", vmin=0, vmax=255, extent=extent, interpolation="nearest")
            ax.text(left + 0.5, top - 0.05, captions[line], ha="center", fontsize="x-small")
    ax.set(xlim=(0, 1.15 * len(groups) - 0.15), ylim=(1.5 * lines - 0.5, -0.25))
    ax.set_axis_off()
    set_title(ax, title_of(solution))
    return ax
