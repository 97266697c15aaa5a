"""What the papers' schematic figures illustrate, drawn from small instances that are solved exactly."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

from matplotlib.figure import Figure
from matplotlib.patches import Patch

from exactrisk.api import solve
from exactrisk.data import listing
from exactrisk.plots.measures import GREY, Layer, draw_layers, draw_stems, strata_layers
from exactrisk.plots.scene import draw_key
from exactrisk.plots.style import colour_of
from exactrisk.points.atoms import Atoms, Measure, summed
from exactrisk.results.solution import Solution, plot_attack
from exactrisk.threats import Ball, Penalty


def _on_a_line() -> Solution:
    """Three classes, whose optimal attack has strata of one, two and three classes."""
    return solve([0, 1, 2, 4, 7, 9, 12], list("acbabca"), Ball(1), weights=[2, 2, 3, 1, 1, 2, 1])


def _flat(measure: Measure, factor: Fraction | int = 1) -> Measure:
    return {x: mass * factor for (x,), mass in measure.items()}


def _at_rows(solution: Solution, masses: Measure) -> Measure:
    """No two rows of these instances share a point."""
    return {solution.data.X.item(row): mass for row, mass in masses.items()}


def _after(solution: Solution, names: Iterable[str], factor: Fraction | int = 1) -> list[Layer]:
    """Each class after the attack."""
    named = zip(names, solution.perturbed.values(), strict=True)
    return [Layer(name, colour_of(k), _flat(measure, factor)) for k, (name, measure) in enumerate(named)]


def _before(solution: Solution, names: Iterable[str], factor: Fraction | int = 1) -> list[Layer]:
    return _after(solve(solution.data, Ball(0)), names, factor)


def _panels(figure: Any, title: str, panels: Sequence[tuple[str, Sequence[Layer]]]) -> None:
    """Measures on one line and to one scale, a panel below another."""
    axes = figure.subplots(len(panels), sharex=True, sharey=True)
    for ax, (words, layers) in zip(axes, panels, strict=True):
        draw_stems(ax, layers)
        ax.set_title(words, fontsize="medium", loc="left")
        draw_key(ax, [(Patch(fc=layer.colour), layer.name) for layer in layers])
    entries = [(float(x), float(mass)) for _, layers in panels for layer in layers for x, mass in layer.measure.items()]
    places, masses = zip(*entries, strict=True)
    axes[-1].set(xlim=(min(places) - 1, max(places) + 1), ylim=(0, 1.45 * max(masses)))
    figure.suptitle(title)


def barycenter_figure() -> Figure:
    """Figure 1 of GJK: the classes move, and the barycenter covers them."""
    solution, figure = _on_a_line(), Figure((8, 6), layout="constrained")
    cover = Layer("barycenter", GREY, _flat(solution.barycenter))
    panels = [
        ("The three classes", _before(solution, "abc")),
        ("The attacker moves each mass by 1 at most, so that the classes overlap", _after(solution, "abc")),
        (f"The barycenter is the lightest measure above all three. Its mass is {1 - solution.risk}", [cover]),
    ]
    _panels(figure, f"The generalized barycenter: risk = 1 - its mass = {solution.risk}", panels)
    return figure


def strata_figure() -> Figure:
    """Figure 2 of GJK: the barycenter and the classes, split by the set of classes that meet."""
    solution, figure = _on_a_line(), Figure((8, 8), layout="constrained")
    strata = [solution.strata[labels] for labels in sorted(solution.strata, key=len)]
    looks = list(zip(strata_layers(solution.objects.atoms), strata, strict=True))
    whole = [layer._replace(measure=_flat(stratum.barycenter)) for layer, stratum in looks]
    panels = [("The barycenter, split into strata: which classes meet in each part", whole)]
    for label in "abc":
        parts = [
            layer._replace(measure=_at_rows(solution, stratum.parts[label]))
            for layer, stratum in looks
            if label in stratum.parts
        ]
        panels.append((f"Class {label} before the attack, split by the stratum that each part joins", parts))
    _panels(figure, "Strata: each is an ordinary barycenter problem of parts with equal mass", panels)
    return figure


def couplings_figure() -> Figure:
    """Figure 3 of GJK: a stratum's barycenter is its coupling, pushed forward to the meeting points."""
    points = [(0, 0), (3, 0), (1, 3), (6, 4), (9, 4), (8, 1), (9, 7), (1, 7), (3, 6)]
    solution = solve(points, list("abcabcbab"), Penalty(12), weights=[2, 2, 2, 2, 1, 1, 1, 2, 2])
    atoms, figure = solution.objects.atoms, Figure((10.5, 3.9), layout="constrained")
    for ax, labels in zip(figure.subplots(1, 2, sharey=True), ("abc", "ab"), strict=True):
        groups = solution.strata[tuple(labels)].coupling
        meetings = ((group, atoms.points[place], mass) for group, place, mass in atoms.meetings if group in groups)
        part = Atoms(solution.geometry, meetings)
        layer = Layer("barycenter", GREY, part.barycenter)
        draw_layers(part, [layer], f"The stratum {{{', '.join(labels)}}}", ax, legend=labels == "ab")
    figure.suptitle("A stratum couples one row of each class, and its barycenter lies at their meeting points")
    return figure


def three_points_figure() -> Figure:
    """Figure 4 of GJK: the optimal attack on three points, in each case of section 5.2 in which some meet."""
    triangle, figure = [(0, 0), (6, 0), (3, 4)], Figure((11.5, 9.4), layout="compressed")
    cases = [
        ("All three can meet", triangle, 4, [8, 7, 5]),
        ("Only a and b can meet", [(0, 0), (5, 0), (3, 6)], 3, [8, 7, 5]),
        ("Each pair can meet, and no class has half the weight", triangle, 3, [8, 7, 5]),
        ("Each pair can meet, and a has over half the weight", triangle, 3, [12, 5, 3]),
    ]
    for ax, (words, points, eps, weights) in zip(
        figure.subplots(2, 2, gridspec_kw={"hspace": 0.06}).flat, cases, strict=True
    ):
        solution = solve(points, list("abc"), Ball(eps), weights=weights)
        plot_attack(solution, ax, legend=ax.get_subplotspec().num1 == 1)
        ax.set_title(
            f"{words}\nweights {listing(list(solution.data.weights))}: risk {solution.risk}", fontsize="medium"
        )
    return figure


def distances_figure() -> Figure:
    """Figure 1 of PJ: five expressions for the risk of two classes."""
    figure = Figure((13, 8), layout="constrained")
    left, right = figure.subfigures(1, 2, squeeze=False)[0]
    points, labels = [0, 4, 9, 2, 6, 13], list("000111")

    even = solve(points, labels, Ball(1), weights=[2, 1, 1, 1, 2, 1], method="strassen")
    d_eps, before, after = even.details.d_eps, _before(even, ["p0", "p1"], 2), _after(even, ["p0*", "p1*"], 2)
    panels = [
        (f"A. All but D_eps = {d_eps} of p0 can be matched to p1 within 2 eps", before),
        (f"B. Each moves by eps at most; the least total variation is {_variation(*after)}", after),
    ]
    _panels(left, f"Equal priors, eps = 1: risk = (1 - {d_eps}) / 2 = {even.risk}", panels)

    uneven = solve(points, labels, Ball(1), weights=[1, 5, 2, 2, 1, 1], method="strassen")
    details, ratio = uneven.details, 1 / min(uneven.data.class_weights)
    heavy, light = _before(uneven, ["T p0", "p1"], ratio)
    heavy_moved, light_moved = _after(uneven, ["T p0'", "p1'"], ratio)
    part = Layer("q", GREY, _at_rows(uneven, details.dominated))
    # A part of the heavy class goes where its partners are met, and the rest of it stays.
    pairs = [(points[i], points[j], mass * ratio) for (i, j), mass in details.coupling.items()]
    arrivals = summed((Fraction(a + b, 2) if abs(a - b) <= 2 else b, mass) for a, b, mass in pairs)
    part_moved = Layer("q'", GREY, arrivals)
    gap = _variation(part_moved, light_moved)
    panels = [
        (f"C. Choose q below T p0: the least D_eps(q, p1) is {details.d_eps}", [heavy, part, light]),
        (f"D. Choose q, then move it and p1: the total variation is {gap}", [part_moved, light_moved]),
        (f"E. Move p0 and p1, then choose q' below T p0': again {gap}", [heavy_moved, part_moved, light_moved]),
    ]
    title = f"Priors T : 1 with T = {ratio - 1}: risk = (1 - {details.d_eps}) / (T + 1) = {uneven.risk}"
    _panels(right, title, panels)
    return figure


def _variation(first: Layer, second: Layer) -> Fraction:
    gaps = [mass - second.measure.get(x, 0) for x, mass in first.measure.items()]
    return sum((gap for gap in gaps if gap > 0), Fraction(0))


ILLUSTRATIONS: dict[str, Callable[[], Figure]] = {
    "1": barycenter_figure,
    "2": strata_figure,
    "3": couplings_figure,
    "4": three_points_figure,
    "pydi-jog": distances_figure,
}
