"""Texts beside the points of a picture, placed so that none overprints another.

Only when a figure is drawn is it known how large a text is on its axes, so that is when they are placed.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.patheffects import withStroke
from matplotlib.quiver import Quiver
from matplotlib.transforms import IdentityTransform

from exactrisk.data import Array

# Lengths are in typographic points. A label tries each direction at each distance, from below its point onward.
DISTANCES = np.array([6, 10, 14, 21, 30, 42, 58, 80, 110, 150])
TURNS = np.array([12, 4, 0, 8, 14, 10, 2, 6, 13, 11, 3, 5, 15, 9, 1, 7]) * np.pi / 8
LEADER_FROM = 14  # from this distance on, a line joins a label to its point
PADDING = 1.5
MARKER_PRICE, LINE_PRICE = 30, 2  # what covering one is worth, as a distance; a line counts once a sample
SAMPLES = np.linspace(0, 1, 12)[:, None, None]  # along each line


def label_points(ax: Any, points: Any, texts: Iterable[str], clearance: float = 0, **style: Any) -> None:
    """Write each text near its point: inside the axes, clear of other texts, and off markers and lines if it can be.

    `clearance` is extra room around each point, for a large marker. Larger texts choose their places first, and a
    label for which the axes have no room left is not drawn.
    """
    placer = next((artist for artist in ax.artists if isinstance(artist, _Placer)), None) or ax.add_artist(_Placer())
    halo = [withStroke(linewidth=2, foreground="white", alpha=0.7)]
    style = {"fontsize": "small", "zorder": 6, "path_effects": halo, **style, "ha": "center", "va": "center"}
    for point, text in zip(points, texts, strict=True):
        label = ax.annotate(text, tuple(point), (0, -12), textcoords="offset points", **style)
        label.set_in_layout(False)
        placer.labels[label] = clearance


class _Placer(Artist):
    """Moves the labels of its axes just before they are drawn, and draws their leader lines."""

    axes: Any
    zorder = 2

    def __init__(self) -> None:
        super().__init__()
        self.labels: dict[Any, float] = {}  # with their clearances
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        ax, unit = self.axes, renderer.points_to_pixels(1)
        fixed = [text for text in (*ax.texts, ax.get_legend()) if text and text not in self.labels]
        taken = [text.get_window_extent(renderer).get_points() for text in fixed]
        markers, lines = _markers(ax), _lines(ax)
        distances = np.repeat(DISTANCES, len(TURNS))
        directions = np.tile(np.column_stack([np.cos(TURNS), np.sin(TURNS)]), (len(DISTANCES), 1))
        leaders = []
        for label in sorted(self.labels, key=lambda label: -label.get_fontsize()):
            label.set_visible(True)
            point = ax.transData.transform(label.xy)
            half = label.get_window_extent(renderer).size / 2 + PADDING * unit
            tips = point + unit * (self.labels[label] + distances[:, None]) * directions
            centres = tips + half * np.clip(1.5 * directions, -1, 1)
            free = ((centres - half >= ax.bbox.min) & (centres + half <= ax.bbox.max)).all(axis=1)
            for low, high in taken:
                free &= ((centres + half <= low) | (centres - half >= high)).any(axis=1)
            if not free.any():
                label.set_visible(False)
                continue
            covered = MARKER_PRICE * _count(markers, centres, half + 2 * unit) + LINE_PRICE * _count(
                lines, centres, half
            )
            best = np.argmin(np.where(free, distances + covered, np.inf))
            label.xyann = tuple((centres[best] - point) / unit)
            taken.append((centres[best] - half, centres[best] + half))
            if distances[best] >= LEADER_FROM:
                leaders.append((point, tips[best]))
        LineCollection(leaders, colors="0.45", lw=0.5, transform=IdentityTransform(), figure=ax.figure).draw(renderer)


def _count(points: Array, centres: Array, half: Array) -> Array:
    """How many of the points each box covers."""
    return (np.abs(points - centres[:, None]) < half).all(axis=2).sum(axis=1)


def _markers(ax: Any) -> Array:
    scattered = [np.asarray(one.get_offsets()) for one in ax.collections if isinstance(one, PathCollection)]
    return ax.transData.transform(np.vstack([np.empty((0, 2)), *scattered]))


def _lines(ax: Any) -> Array:
    """Points along the lines and arrows."""
    paths = [line.get_xydata() for line in ax.lines]
    for one in ax.collections:
        if isinstance(one, LineCollection):
            paths += one.get_segments()
        elif isinstance(one, Quiver):
            paths += list(np.stack([one.XY, one.XY + np.column_stack([one.U, one.V])], axis=1))
    samples = [(path[:-1] + SAMPLES * np.diff(path, axis=0)).reshape(-1, 2) for path in paths if len(path) > 1]
    return ax.transData.transform(np.vstack([np.empty((0, 2)), *samples]))
