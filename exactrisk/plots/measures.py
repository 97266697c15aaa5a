"""Pictures of the papers' measures.

On a line a mass is the height of a stem, in the plane or a graph the area of a disc, and among categories a bar.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from exactrisk.data import Array, listing
from exactrisk.plots.labels import label_points
from exactrisk.plots.layout import Layout, Plane, layout_of
from exactrisk.plots.scene import NAMED_CLASSES, Key, axes_for, draw_key, draw_pies, scatter_classes, set_title
from exactrisk.plots.style import COLOURS, colour_of, new_axes, plain
from exactrisk.points.atoms import Atoms, Measure, place_words, summed
from exactrisk.text import short
from exactrisk.threats.abilities import Located

GREY = "0.35"
WEIGHED = 16  # places up to which each mass is written out
BARS = 20
RADIUS = 15  # of the largest disc, in points
STEM = 5  # the width of a stem, in points


class Layer(NamedTuple):
    name: str
    colour: str
    measure: Measure


def strata_layers(atoms: Atoms) -> list[Layer]:
    """A class on its own keeps its colour. If there are too many strata, they are pooled by their number of classes."""
    classes, strata = atoms.geometry.data.classes.tolist(), sorted(atoms.strata.items(), key=lambda item: len(item[0]))
    if len(classes) + sum(len(labels) > 1 for labels, _ in strata) <= len(COLOURS):
        spare = iter(COLOURS[len(classes) :])
        return [
            Layer(
                f"{{{listing(labels, 6)}}}", next(spare) if labels[1:] else colour_of(classes.index(labels[0])), measure
            )
            for labels, measure in ((labels, stratum.barycenter) for labels, stratum in strata)
        ]
    return [
        Layer(
            "one class" if size == 1 else f"{size} classes",
            GREY if size == 1 else colour_of(size - 2),
            summed(entry for labels, stratum in strata if len(labels) == size for entry in stratum.barycenter.items()),
        )
        for size in sorted({len(labels) for labels, _ in strata})
    ]


def draw_layers(atoms: Atoms, layers: Sequence[Layer], title: str, ax: Any = None, legend: bool = True) -> Any:
    """Some measures on the places of an attack."""
    geometry, names = atoms.geometry, list(map(atoms.name, range(len(atoms.points))))
    key: Key = [
        (Patch(fc=layer.colour), plain(f"{layer.name}: {short(sum(layer.measure.values(), Fraction(0)), 3)}"))
        for layer in (layers if len(layers) <= NAMED_CLASSES else [])
    ]
    if not isinstance(geometry, Located) and geometry.data.is_text.all():
        ax = _draw_bars(new_axes(ax, (7, 4.5)), names, layers)
    elif isinstance(layout := layout_of(geometry), Plane) and layout.lanes:
        places = layout(names)[:, 0].tolist()
        on_line = [layer._replace(measure=summed((places[k], x) for k, x in layer.measure.items())) for layer in layers]
        ax = draw_stems(new_axes(ax, (8, 3.2)), on_line)
        ax.set_xlabel(plain(layout.axes[0]))
    else:
        ax = axes_for(layout, ax, clearance=RADIUS)
        key += _draw_discs(ax, layout, layout(names), atoms, layers)
    set_title(ax, title)
    draw_key(ax, key if legend else [])
    return ax


def draw_stems(ax: Any, layers: Sequence[Layer]) -> Any:
    """Measures on a line, as {x: mass}. Stems at one place stand side by side."""
    places = sorted({x for layer in layers for x in layer.measure})
    width = STEM if len(places) <= WEIGHED else 1.5
    stems: dict[tuple[str, float], list[tuple[float, float]]] = {}  # by colour and by shift
    for x in places:
        here = [layer for layer in layers if x in layer.measure]
        for seat, layer in enumerate(here):
            shift = width * (seat - (len(here) - 1) / 2)
            stems.setdefault((layer.colour, shift), []).append((float(x), float(layer.measure[x])))
    for (colour, shift), ends in stems.items():
        xs, heights = np.array(ends).T
        ax.vlines(
            xs, 0, heights, colour, lw=width, transform=offset_copy(ax.transData, ax.figure, shift, units="points")
        )
    tops = [(float(x), max(float(layer.measure.get(x, 0)) for layer in layers)) for x in places]
    margin = (tops[-1][0] - tops[0][0] or 1) / 10
    ax.set(xlim=(tops[0][0] - margin, tops[-1][0] + margin), ylim=(0, 1.4 * max(top for _, top in tops)), ylabel="mass")
    if len(places) <= WEIGHED:
        ax.scatter(*np.vstack([np.multiply(tops, (1, k / 30)) for k in range(31)]).T, 0)  # labels keep off markers
        label_points(ax, tops, [_masses(layers, x) for x in places])
    return ax


def _masses(layers: Sequence[Layer], place: Any) -> str:
    masses = [short(layer.measure[place], 2) for layer in layers if place in layer.measure]
    return f"{masses[0]} each" if len(masses) > 1 and len(set(masses)) == 1 else ", ".join(masses)


def _draw_discs(ax: Any, layout: Layout, spots: Array, atoms: Atoms, layers: Sequence[Layer]) -> Key:
    """The rows, a line from each to where it goes, and at each place a disc that the measures share like a pie."""
    masses = np.zeros((len(spots), len(layers)))
    for column, layer in enumerate(layers):
        masses[list(layer.measure), column] = [float(mass) for mass in layer.measure.values()]
    totals = masses.sum(axis=1)
    ways = [(layout.points[row], spots[place]) for group, place, _ in atoms.meetings if totals[place] for row in group]
    ax.add_collection(LineCollection(ways, colors="0.55", lw=0.7, zorder=1.5))
    classes = scatter_classes(ax, layout)
    for rows in ax.collections[-len(layout.data.classes) :]:
        rows.set_sizes(rows.get_sizes() / 3)
    used = np.flatnonzero(totals)
    radius = RADIUS if len(used) <= WEIGHED else float(np.clip(60 / np.sqrt(len(used)), 2.5, 6))
    areas = radius**2 * totals / totals.max()
    draw_pies(ax, spots, masses, [layer.colour for layer in layers], areas, ec="white", lw=0.4, alpha=0.75)
    if len(used) <= WEIGHED:
        label_points(ax, spots[used], [_masses(layers, z) for z in used.tolist()], 0.8 * radius)
    size, words = (9, "area shows mass") if len(used) <= WEIGHED else (2 * radius, f"mass {totals.max():.2g}")
    key = [
        (Line2D([], [], ls="", marker="o", ms=size, color="0.8"), words),
        (Line2D([], [], lw=0.7, color=GREY), "a move"),
    ]
    return key + classes if len(layers) == 1 else key


def _draw_bars(ax: Any, names: Sequence[Any], layers: Sequence[Layer]) -> Any:
    totals = summed(entry for layer in layers for entry in layer.measure.items())
    shown = sorted(totals, key=lambda place: -totals[place])[:BARS]
    left = np.zeros(len(shown))
    for layer in layers:
        widths = np.array([float(layer.measure.get(place, 0)) for place in shown])
        bars = ax.barh(range(len(shown)), widths, left=left, color=layer.colour, ec="white")
        left += widths
    ax.bar_label(bars, [_masses(layers, place) for place in shown], padding=3, fontsize="small")
    ax.set_yticks(range(len(shown)), [plain(place_words(names[place])) for place in shown], fontsize="small")
    label = "mass" if len(totals) <= BARS else f"mass, at the {BARS} heaviest of {len(totals):,} places"
    ax.set(xlabel=label, xlim=(0, 1.4 * left.max()), ylim=(len(shown) - 0.5, -0.5))
    return ax
