"""Figures 5 and 6 of GJK, with the exact answer beside the entropic one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from exactrisk.certify.curves.curve import record
from exactrisk.comparison.experiments import Experiment
from exactrisk.data.rationals import listing
from exactrisk.results.regions import plot_regions
from exactrisk.results.style import COLOURS, MARKERS, plain


def regions_figure(experiment: Experiment) -> Figure:
    """A column for each budget; a row for each `reg`, and one for the exact classifier."""
    budgets = [record(solution)["eps"] for solution in experiment.exact]
    rows: dict[str, Any] = {f"Sinkhorn, reg {reg:g}": runs for reg, runs in experiment.entropic.items()}
    rows["exact"] = experiment.exact
    figure = Figure((2.3 * len(budgets) + 0.4, 2.75 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(budgets), sharex=True, sharey=True, squeeze=False)
    span = np.ptp(experiment.exact[0].data.points.floats(), axis=0).max() or 1
    for axes, (name, solutions) in zip(grid, rows.items(), strict=True):
        for ax, eps, solution in zip(axes, budgets, solutions, strict=False):
            plot_regions(solution, ax, resolution=200, margin=span / 12, legend=ax is grid[0, 0])
            value = f"risk {float(solution.lower):.4f}" if name == "exact" else f"estimate {solution.estimate:.4f}"
            ax.set(xlabel="", ylabel="")
            ax.set_title(f"eps {eps:g}, {value}", fontsize="medium")
        axes[0].set_ylabel(name)
    return figure


def curves_figure(experiments: Sequence[Experiment]) -> Figure:
    """A panel for each metric: the exact risk, and Sinkhorn's estimates in their proved bounds."""
    figure = Figure((4.6 * len(experiments), 3.7), layout="constrained")
    axes = figure.subplots(1, len(experiments), sharey=True, squeeze=False)[0]
    for ax, experiment in zip(axes, experiments, strict=True):
        budgets = [record(solution)["eps"] for solution in experiment.exact]
        risks = [float(solution.lower) for solution in experiment.exact]
        ax.plot(budgets, risks, color="black", lw=1.3, label="exact")
        for (reg, runs), colour, marker in zip(experiment.entropic.items(), cycle(COLOURS), cycle(MARKERS)):
            reached = budgets[: len(runs)]
            lower, upper = np.array([(run.lower, run.upper) for run in runs], dtype=float).T
            ax.fill_between(reached, lower, upper, color=colour, alpha=0.18, lw=0)
            estimates = [run.estimate for run in runs]
            ax.plot(reached, estimates, f"{marker}:", color=colour, ms=4, label=f"Sinkhorn, reg {reg:g}")
        ax.set_xlabel(f"eps, {experiment.metric}")
    axes[0].set_ylabel("optimal adversarial risk")
    axes[0].legend(fontsize="small", title="shaded: proved bounds", title_fontsize="small")
    data = experiments[0].exact[0].data
    title = f"{data.name}: {len(data):,} rows of the classes {listing(data.classes.tolist())}"
    figure.suptitle(plain(title), fontsize="medium", wrap=True)
    return figure
