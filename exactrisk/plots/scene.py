"""The rows of a problem on some axes: their classes, their reach and their attack."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

from exactrisk.data import Array
from exactrisk.plots.labels import label_points
from exactrisk.plots.layout import Layout, Network, Plane, layout_of
from exactrisk.plots.style import colour_of, look_of, new_axes, plain
from exactrisk.points.attack import Attack
from exactrisk.proof.certificate import Certificate
from exactrisk.text import short
from exactrisk.threats import Threat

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
        rows = ax.scatter(*layout.points[data.labels == k].T, size, zorder=3, ec="black", lw=0.3, **look_of(k))
        entries.append((rows, plain(label)))
    return entries if len(entries) <= NAMED_CLASSES else []


def draw_balls(ax: Any, layout: Layout) -> Key:
    """Show where each row can go, if the picture can show it truly."""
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


def draw_pies(ax: Any, spots: Array, amounts: Array, colours: Sequence[str], areas: Array, **style: Any) -> None:
    """At each spot a disc of the given area, which the colours share as that spot's line of `amounts` says."""
    places, columns = np.nonzero(amounts)
    shares = amounts[places, columns] / amounts.sum(axis=1)[places]
    ends = 90 + 360 * amounts.cumsum(axis=1)[places, columns] / amounts.sum(axis=1)[places]
    wedges = [
        Path.unit_circle() if share == 1 else Path.wedge(end - 360 * share, end)
        for share, end in zip(shares, ends, strict=True)
    ]
    where = {"offsets": spots[places], "offset_transform": ax.transData, "transform": IdentityTransform()}
    ax.add_collection(PathCollection(wedges, areas[places], fc=np.take(colours, columns), zorder=2, **where | style))


def draw_key(ax: Any, entries: Key) -> None:
    """A legend beside the axes, where it hides nothing."""
    if entries:
        ax.legend(*zip(*entries, strict=True), fontsize="small", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def number_rows(ax: Any, layout: Layout, potentials: Sequence[Fraction] | None = None) -> None:
    if (count := len(layout.data)) <= NUMBERED_ROWS:
        word = "row " if isinstance(layout, Network) else ""  # there the locations have numbers too
        ends = [""] * count if potentials is None else [f": g = {short(g, 2)}".replace("= ≈", "≈ ") for g in potentials]
        label_points(ax, layout.points, [f"{word}{row}{end}" for row, end in enumerate(ends)])


def draw_attack(attack: Attack, ax: Any, balls: bool, legend: bool) -> Any:
    layout = layout_of(attack.geometry)
    ax = axes_for(layout, ax)
    reach = draw_balls(ax, layout) if balls else []
    entries, chosen = scatter_classes(ax, layout) + reach, attack.worst_groups
    number_rows(ax, layout, list(attack.certificate.potentials) if len(attack.data) <= NUMBERED_ROWS else None)
    if len(chosen):
        groups, places = attack.members.take(chosen), layout.meetings(attack, chosen)
        starts, size = layout.points[groups.rows], float(np.clip(8 / len(chosen) ** 0.5, 0.7, 2.5))
        # Among few rows a star goes behind, where its tips still show if a group meets at one of its members.
        depth, area = (2.5, 240) if len(attack.data) <= NUMBERED_ROWS else (4, 20 * size**2)
        arrows = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches", "width": size / 150}
        ax.quiver(*starts.T, *(places[groups.owners] - starts).T, color="0.2", zorder=depth, headwidth=4, **arrows)
        stars = ax.scatter(*places.T, area, "white", marker="*", ec="black", lw=0.6, zorder=depth)
        weighed = len(attack.data) <= WEIGHED_ROWS
        entries.append((stars, "meeting point, and the\nmass from each member" if weighed else "meeting point"))
        if weighed:
            masses = [short(mass, 2) for mass in attack.group_masses.take(chosen)]
            label_points(ax, places, masses, 3, color="0.3", style="italic")
    set_title(ax, title_of(attack.certificate))
    draw_key(ax, entries if legend else [])
    return ax


def threat_words(threat: Threat) -> str:
    """Its description, or the start of a long one and its budget."""
    if len(threat.describe()) <= TITLE:
        return threat.describe()
    budget = "" if threat.budget is None else f", {threat.budget_name} = {short(threat.budget)}"
    return textwrap.shorten(threat.family, TITLE - len(budget), placeholder=" ...") + budget


def title_of(claim: Certificate) -> str:
    lower, upper, threat = claim.lower, claim.upper, threat_words(claim.threat)
    risk = short(lower) if lower == upper else f"between {short(lower, 4, math.floor)} and {short(upper, 4, math.ceil)}"
    line = f"{threat}: {claim.subject} {risk}"
    return line if len(line) <= TITLE else f"{threat}:\n{claim.subject} {risk}"


def set_title(ax: Any, text: str) -> None:
    ax.set_title(plain("\n".join(textwrap.fill(line, TITLE + 1) for line in text.splitlines())), fontsize="medium")
