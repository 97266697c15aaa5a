"""The pictures of a problem and of its solution. Each takes `ax=`, and returns the axes."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.errors import InputError
from exactrisk.plots.images import Images
from exactrisk.plots.layout import Network, layout_of
from exactrisk.plots.measures import GREY, Layer, draw_layers, strata_layers
from exactrisk.plots.regions import PIE, Regions, check_planar, draw_chances, draw_tints
from exactrisk.plots.scene import (
    NAMED_CLASSES,
    axes_for,
    draw_balls,
    draw_key,
    number_rows,
    scatter_classes,
    set_title,
    threat_words,
    title_of,
)
from exactrisk.plots.style import OptionalAxes, colour_of, new_axes, plain
from exactrisk.results.causes import class_pairs
from exactrisk.results.solution import Solution
from exactrisk.text import short
from exactrisk.threats import Data, Labels, Threat, problem, takes_dataset
from exactrisk.threats.abilities import Located


@takes_dataset
def plot_problem(
    X: Data, y: Labels = None, threat: Threat | None = None, *, ax: OptionalAxes = None, legend: bool = True
) -> Any:
    """The question without its answer: the rows, numbered if they are few, and where each can go."""
    data, threat = problem(X, y, threat)
    layout = layout_of(threat.on(data))
    ax = axes_for(layout, ax)
    balls = draw_balls(ax, layout)
    entries = scatter_classes(ax, layout) + balls
    number_rows(ax, layout)
    set_title(ax, threat_words(threat))
    draw_key(ax, entries if legend else [])
    return ax


def plot_class_pairs(solution: Solution, ax: OptionalAxes = None) -> Any:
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
    set_title(ax, title_of(solution.certificate))
    return ax


def _clipped(label: object) -> str:
    """A label that fits above an image."""
    return plain(label if len(str(label)) <= 12 else f"{str(label)[:10]}...")


def plot_meetings(
    solution: Solution, ax: OptionalAxes = None, *, count: int = 6, shape: Sequence[int] | None = None
) -> Any:
    """For images: the `count` most harmful groups, one a column, with the meeting point above its members.

    A caption gives the row and its label. `shape` is (height, width) or has 3 channels as well;
    it is needed if the rows are flat.
    """
    data, images = solution.data, Images.of(solution.data, shape)
    if images is None:
        raise InputError("these rows do not look like images; give shape=(height, width)")
    chosen = solution.attack.worst_groups[:count]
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
    set_title(ax, title_of(solution.certificate))
    return ax


def plot_barycenter(solution: Solution, ax: OptionalAxes = None) -> Any:
    """The lightest measure that covers every class after the attack."""
    atoms = solution.objects.atoms
    title = f"The barycenter, of mass {short(sum(atoms.barycenter.values(), Fraction(0)))}"
    return draw_layers(atoms, [Layer("barycenter", GREY, atoms.barycenter)], title, ax)


def plot_perturbed(solution: Solution, ax: OptionalAxes = None) -> Any:
    """Each class after the attack."""
    atoms = solution.objects.atoms
    layers = [Layer(str(label), colour_of(k), measure) for k, (label, measure) in enumerate(atoms.perturbed.items())]
    return draw_layers(atoms, layers, "Each class after the attack", ax)


def plot_strata(solution: Solution, ax: OptionalAxes = None) -> Any:
    """The barycenter, split by the set of classes that meet."""
    atoms = solution.objects.atoms
    return draw_layers(atoms, strata_layers(atoms), "The barycenter, by the classes that meet", ax)


def plot_least_favourable_pair(solution: Solution, ax: OptionalAxes = None) -> Any:
    """For two classes: the distributions within reach of the data that are hardest to tell apart."""
    d_eps, atoms = solution.attack.d_eps, solution.objects.atoms
    layers = [
        Layer(str(label), colour_of(k), {place: mass / prior for place, mass in measure.items()})
        for k, ((label, measure), prior) in enumerate(
            zip(atoms.perturbed.items(), solution.data.class_weights, strict=True)
        )
    ]
    return draw_layers(atoms, layers, f"The least favourable pair, each of mass 1; D_eps = {short(d_eps)}", ax)


def plot_regions(
    solution: Solution,
    ax: OptionalAxes = None,
    *,
    resolution: int = 250,
    margin: float | None = None,
    points: bool = True,
    legend: bool = True,
) -> Any:
    """Tint the plane by `predict_proba`, hatched where it randomizes. In a finite space each location gets a pie.

    The picture reaches `margin` past the data; by default, far enough to hold every ball.
    """
    if not isinstance(solution.geometry, Located):
        check_planar(solution.data)
    layout = layout_of(solution.geometry)
    ax = axes_for(layout, ax, margin, clearance=PIE)
    if isinstance(layout, Network):
        key = draw_chances(ax, layout, solution.classifier)
    else:
        lows, highs = layout.box(margin)
        key = draw_tints(
            ax, Regions(solution.classifier, lows, highs, resolution), (lows[0], highs[0], lows[1], highs[1])
        )
    entries = scatter_classes(ax, layout) if points else []
    draw_key(ax, entries + key if legend else [])
    return ax
