"""The lines of a comparison, and their pictures."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import field
from fractions import Fraction
from typing import Any

from exactrisk.comparison.sinkhorn import NEWTON, PLAIN
from exactrisk.plots.style import COLOURS, new_axes, plain
from exactrisk.results.solution import Solution
from exactrisk.text import Result, is_settled

VARIANTS = {NEWTON: "Sinkhorn with Newton steps", PLAIN: "plain Sinkhorn"}
LOOKS: dict[str, dict[str, Any]] = {
    NEWTON: {"color": COLOURS[0], "marker": "o"},
    PLAIN: {"color": COLOURS[5], "marker": "s", "ls": "--"},
}
FLOOR = 1e-12  # smaller errors are drawn here


class Entry(Result):
    """One line of the table. What does not apply is None."""

    source: str  # "exact", NEWTON, PLAIN, or the user's "estimate", "plan" or "potentials"
    reg: float | None = None
    estimate: Any = None  # a float, or None for an exact solve that only bounds the risk
    lower: Fraction | None = None
    upper: Fraction | None = None
    error: float | None = None  # the estimate minus the risk
    infeasibility: float | None = None
    converged: bool | None = None
    iterations: int | None = None
    seconds: float | None = None
    solution: Solution | None = field(default=None, repr=False)


def runs_of(entries: Sequence[Entry]) -> dict[str, list[Any]]:
    """The rows of each variant that ran, by rising `reg`."""
    rows = sorted(entries, key=lambda row: row.reg or 0)
    runs = {variant: [row for row in rows if row.source == variant] for variant in VARIANTS}
    return {variant: own for variant, own in runs.items() if own}


def _draw(ax: Any, runs: dict[str, list[Any]], value: Callable[[Any], float], **style: Any) -> None:
    """A line for each variant. A run that has not converged has a hollow marker."""
    for variant, rows in runs.items():
        looks = {"label": VARIANTS[variant], "ms": 4 if variant == PLAIN else 8, **LOOKS[variant], **style}
        ax.plot([row.reg for row in rows], list(map(value, rows)), **looks)
        if failed := [(row.reg, value(row)) for row in rows if not row.converged]:
            ax.plot(*zip(*failed, strict=True), **looks | {"label": None, "ls": "", "mfc": "white", "ms": 8})
    ax.set(xscale="log", xlabel="reg")


def draw_estimates(ax: Any, entries: Sequence[Entry], exact: Solution) -> Any:
    """The estimates and the proved bounds against `reg`, with the exact risk and the user's own values."""
    ax, runs = new_axes(ax), runs_of(entries)
    if exact.lower == exact.upper:
        ax.axhline(float(exact.lower), color="black", lw=1.2, label="exact risk")
    else:
        ax.axhspan(float(exact.lower), float(exact.upper), ec="black", fc="0.85", label="bounds of solve")
    for variant, rows in runs.items():
        regs, lower, upper = zip(*((row.reg, float(row.lower), float(row.upper)) for row in rows), strict=True)
        label = "proved bounds" if variant == next(iter(runs)) else None
        ax.fill_between(regs, lower, upper, color=LOOKS[variant]["color"], alpha=0.13, lw=0, label=label)
        ax.vlines(regs, lower, upper, color=LOOKS[variant]["color"], alpha=0.4)
    if runs:
        _draw(ax, runs, lambda row: row.estimate)
    else:
        ax.set_xticks([])
    if any(row.converged is False for row in entries):
        ax.plot([], [], "s", color="0.3", mfc="white", ms=8, label="not converged")
    own = [row for row in entries if row.source not in VARIANTS]
    for row, colour, dashes in zip(own, COLOURS[1:], ("--", "-.", ":"), strict=False):
        ax.axhline(row.estimate, color=colour, ls=dashes, label=f"your {row.source}")
    ax.set_ylabel("risk")
    ax.set_title(plain(f"{exact.data.name}, {exact.threat.describe()}"), fontsize="medium", wrap=True)
    ax.legend(fontsize="small")
    return ax


def draw_costs(entries: Sequence[Entry], exact: Solution, exact_seconds: float) -> Any:
    """`draw_estimates`, beside the proved gaps, the iterations and the time."""
    from matplotlib.figure import Figure

    runs = runs_of(entries)
    figure = Figure((9, 6.4) if runs else (6, 3.6), layout="constrained")
    if not runs:
        draw_estimates(figure.subplots(), entries, exact)
        return figure
    (values, gaps), (iterations, seconds) = figure.subplots(2, 2)
    draw_estimates(values, entries, exact)
    _draw(gaps, runs, lambda row: max(float(row.upper - row.lower), FLOOR), label=None)
    title = "gap between the proved bounds"
    if is_settled(exact.lower, exact.upper):
        _draw(gaps, runs, lambda row: max(abs(row.error), FLOOR), label=None, ls=":", ms=3, alpha=0.6)
        title = "proved gap, and true error (dotted)"
    _draw(iterations, runs, lambda row: max(row.iterations, 1), label=None)
    _draw(seconds, runs, lambda row: row.seconds, label=None)
    seconds.axhline(exact_seconds, color="black", lw=1.2, label="exact solve")
    seconds.legend(fontsize="small")
    for ax, text in ((gaps, title), (iterations, "iterations"), (seconds, "seconds, with the proof")):
        ax.set_yscale("log")
        ax.set_title(text, fontsize="medium")
    return figure
