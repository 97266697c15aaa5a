"""Figures 5 and 6 of GJK, with the exact answer beside the entropic one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from exactrisk.comparison.experiments import Experiment
from exactrisk.data import listing
from exactrisk.plots.layout import layout_of
from exactrisk.plots.scene import Key, scatter_classes
from exactrisk.plots.style import COLOURS, MARKERS, plain
from exactrisk.results.pictures import plot_regions
from exactrisk.results.solution import Solution

SURE = 0.99  # a potential above this counts as 1, and one as near to 0 as 0, since Sinkhorn's are not whole


def regions_figure(experiment: Experiment) -> Figure:
    """A column for each budget; a row for each `reg`, and one for the exact classifier."""
    rows: dict[str, Any] = {f"Sinkhorn, reg {reg:g}": runs for reg, runs in experiment.entropic.items()}
    rows["exact"], count = experiment.exact, len(experiment.exact)
    figure = Figure((max(2.7 * count + 0.4, 6.5), 3.5 * len(rows) + 0.7), layout="compressed")
    grid = figure.subplots(len(rows), count, sharex=True, sharey=True, squeeze=False)
    span = np.ptp(experiment.exact[0].data.points.floats(), axis=0).max() or 1
    for axes, (name, solutions) in zip(grid, rows.items(), strict=True):
        for ax, solution in zip(axes, solutions, strict=False):
            plot_regions(solution, ax, resolution=200, margin=span / 12, points=False, legend=False)
            key, lost = _draw_fates(ax, solution)
            value = f"risk {float(solution.lower):.4f}" if name == "exact" else f"estimate {solution.estimate:.4f}"
            ax.set(xlabel="", ylabel="")
            ax.set_title(f"eps {solution.threat.position:g}, {value}\n{lost} given up", fontsize="medium")
        axes[0].set_ylabel(name)
    key.append((Patch(fc="0.75", ec="white", hatch="////"), "answers at random"))
    figure.legend(*zip(*key, strict=True), loc="outside lower center", ncols=min(6, 2 * count), fontsize="small")
    return figure


def _draw_fates(ax: Any, solution: Solution) -> tuple[Key, int]:
    """Draw the rows, and mark those that are not defended against every attack. Also counts those given up."""
    layout, chances = layout_of(solution.geometry), solution.certificate.potentials.floats()
    lost = chances < 1 - SURE
    key = scatter_classes(ax, layout)
    crosses = ax.scatter(*layout.points[lost].T, 34, "black", marker="x", lw=0.9, zorder=4)
    rings = ax.scatter(*layout.points[~lost & (chances < SURE)].T, 70, "none", ec="black", lw=0.8, zorder=4)
    return [*key, (crosses, "given up"), (rings, "right only by chance")], int(lost.sum())


def curves_figure(experiments: Sequence[Experiment]) -> Figure:
    """A panel for each metric: the exact risk, and Sinkhorn's estimates in their proved bounds.

    The risk rises in steps. Between two solved budgets it lies in the box that they span, and no line crosses that.
    """
    figure = Figure((4.8 * len(experiments), 4), layout="constrained")
    axes = figure.subplots(1, len(experiments), sharey=True, squeeze=False)[0]
    for ax, experiment in zip(axes, experiments, strict=True):
        budgets = np.array([solution.threat.position for solution in experiment.steps])
        risks = np.array([float(solution.lower) for solution in experiment.steps])
        corners = np.repeat(budgets, 2)[1:-1], np.repeat(risks[:-1], 2), np.repeat(risks[1:], 2)
        ax.fill_between(*corners, color="0.7", lw=0, label="between solved budgets")
        ax.plot(budgets, risks, color="black", lw=1.2, drawstyle="steps-post", label="exact")
        for (reg, runs), colour, marker in zip(experiment.entropic.items(), cycle(COLOURS), cycle(MARKERS)):
            reached = [run.threat.position for run in runs]
            lower, upper = np.array([(run.lower, run.upper) for run in runs], dtype=float).T
            ax.vlines(reached, lower, upper, color=colour, alpha=0.45, lw=2.5)
            estimates = [run.estimate for run in runs]
            ax.plot(reached, estimates, marker, color=colour, ms=4, label=f"Sinkhorn, reg {reg:g}, in its bounds")
        ax.set_xlabel(f"eps, {experiment.metric}")
    axes[0].set_ylabel("optimal adversarial risk")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2 * len(axes), fontsize="small"
    )
    data = experiments[0].exact[0].data
    title = f"{data.name}: {len(data):,} rows of the classes {listing(data.classes.tolist())}"
    figure.suptitle(plain(title), fontsize="medium", wrap=True)
    return figure
