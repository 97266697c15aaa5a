"""The decision regions of a solution's classifier: on the line, in the plane or in a finite space."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from exactrisk.data import Array, Dataset, listing
from exactrisk.errors import InputError
from exactrisk.plots.layout import Network
from exactrisk.plots.scene import Key, draw_pies
from exactrisk.plots.style import colour_of, plain
from exactrisk.points.classifier import Classifier

TINT = 0.38  # how much of a class's colour its region has
SURE = 0.999  # a class with this chance is the answer, as far as a picture can show
PIE = 10  # the radius of a location's pie, in typographic points
MIXES = 4  # random choices that a key names one by one


def check_planar(data: Dataset) -> None:
    if data.categories is not None or data.dimension > 2:
        found = "categories or missing cells" if data.categories is not None else data.dimension
        raise InputError(f"decision regions need one or two numeric features, and this data has {found}")


class Regions:
    """The classifier on a grid between two corners, bottom line first. Colours mix where it randomizes."""

    def __init__(self, classifier: Classifier, lows: Array, highs: Array, resolution: int) -> None:
        data = classifier.data
        centres = (np.arange(resolution) + 0.5) / resolution
        grid = lows + (highs - lows) * np.stack(np.meshgrid(centres, centres if data.dimension == 2 else [0.5]), -1)
        chances = classifier.predict_proba(grid.reshape(-1, 2)[:, : data.dimension])
        self.classes = data.classes.tolist()
        self.palette = to_rgba_array(list(map(colour_of, range(len(self.classes)))))[:, :3]
        self.chances = np.broadcast_to(
            chances.reshape(len(grid), resolution, -1), (*[resolution] * 2, len(self.classes))
        )
        self.colours = np.clip(self.chances @ self.palette, 0, 1)  # red, green and blue
        self.random = self.chances.max(axis=2) < SURE

    def mixes(self) -> list[tuple[str, Array]]:
        """A key to the randomized regions, as (words, colour): the largest few, and one entry for the rest."""
        kinds, areas = np.unique(self.chances[self.random].round(2), axis=0, return_counts=True)
        rest = ("random choice; the colours\nmix by their chances", np.full(3, 0.5))
        largest = np.argsort(-areas, kind="stable")[:MIXES]
        if 2 * areas[largest].sum() < areas.sum():  # chances that vary from place to place, as under a penalty
            return [rest]
        named = [(self._words(kinds[k]), kinds[k] @ self.palette / kinds[k].sum()) for k in largest]
        return [*named, ("another random choice", rest[1])] if len(kinds) > MIXES else named

    def _words(self, chances: Array) -> str:
        return "at random: " + listing([f"{self.classes[k]} ({chances[k]:.0%})" for k in np.flatnonzero(chances)], 6)


def draw_tints(ax: Any, regions: Regions, extent: tuple[float, ...]) -> Key:
    def tint(colours: Array) -> Array:
        return np.clip(1 - TINT * (1 - colours), 0, 1)

    ax.imshow(tint(regions.colours), origin="lower", extent=extent, aspect=ax.get_aspect(), zorder=0)
    if regions.random.any():
        style = {"levels": [0.5, 1.5], "colors": "none", "hatches": ["////"], "origin": "lower", "zorder": 0.5}
        ax.contourf(regions.random.astype(float), extent=extent, **style).set(edgecolor="white", linewidth=0)
    return [(Patch(fc=tuple(tint(mix)), ec="white", hatch="////"), plain(words)) for words, mix in regions.mixes()]


def draw_chances(ax: Any, network: Network, classifier: Classifier) -> Key:
    chances = classifier.predict_proba(network.geometry.locations)
    colours = list(map(colour_of, range(chances.shape[1])))
    areas = np.full(len(chances), min(PIE**2, 10_000 / len(chances)))
    draw_pies(ax, network.nodes, chances, colours, areas, lw=0, alpha=0.55)
    pie = Line2D([], [], ls="", marker="o", ms=12, fillstyle="left", mfc="0.6", markerfacecoloralt="0.85", mew=0)
    return [(pie, "the chance of each answer")]
