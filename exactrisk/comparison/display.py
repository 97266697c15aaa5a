"""Sinkhorn and `compare` as text, CSV, JSON and a picture."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from exactrisk.comparison.compare import NEWTON, PLAIN, Comparison, Entry
from exactrisk.comparison.sinkhorn import SinkhornSolution
from exactrisk.data.rationals import decimal
from exactrisk.results.style import COLOURS, new_axes, plain
from exactrisk.results.text import aligned, as_json, columns, statement, with_notes

HEADINGS = ("", "reg", "estimate", "lower", "upper", "error", "infeasible", "converged", "iterations", "seconds")
VARIANTS = {NEWTON: "Sinkhorn with Newton steps", PLAIN: "plain Sinkhorn"}
KEY = {
    NEWTON: "each sweep is followed by a Newton step, and reg falls in stages",
    PLAIN: "the textbook iteration, with no Newton step and no stages",
}
LOOKS: dict[str, dict[str, Any]] = {
    NEWTON: {"color": COLOURS[0], "marker": "o"},
    PLAIN: {"color": COLOURS[5], "marker": "s", "ls": "--"},
}
PLACES = 7
FLOOR = 1e-12  # smaller errors are drawn here


def sinkhorn_lines(solution: SinkhornSolution) -> list[tuple[str, str]]:
    state = "converged" if solution.converged else "not converged"
    estimate = f"{solution.estimate:.9f} at reg = {solution.reg:g}, {state} after {solution.iterations} iterations"
    notes = (("Note", note) for note in solution.notes)
    variant = PLAIN if solution.plain else NEWTON
    return [*statement(solution), ("Sinkhorn estimate", estimate), ("Variant", f"{variant}: {KEY[variant]}"), *notes]


def _cells(row: Entry) -> list[str]:
    def number(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    return [
        row.source if row.source in ("exact", *VARIANTS) else f"your {row.source}",
        number(row.reg, "g"),
        number(row.estimate, f"z.{PLACES}f" if abs(row.estimate or 0) < 1e3 else ".3e"),
        "" if row.lower is None else decimal(row.lower, PLACES, math.floor, pad=True),
        "" if row.upper is None else decimal(row.upper, PLACES, math.ceil, pad=True),
        "0" if row.error == 0 else number(row.error, "+.1e"),
        "0" if row.infeasibility == 0 else number(row.infeasibility, ".1e"),
        {None: "", True: "yes", False: "NO"}[row.converged],
        number(row.iterations, "d"),
        number(row.seconds, ".3f"),
    ]


def table(comparison: Comparison, notes: bool = True) -> str:
    lines = [list(HEADINGS), *map(_cells, (*comparison.rows, comparison.exact_row))]
    key = [(variant, KEY[variant]) for variant in _runs(comparison)]
    parts = [aligned(statement(comparison.exact)), columns(lines), *([aligned(key)] if key else [])]
    return with_notes("\n\n".join(parts), comparison.notes if notes else ())


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    """The exact solve as `solve --json` prints it, and one object for each other line of the table."""
    rows = [row.record() for row in comparison.rows]
    for row in rows:
        row["lower"], row["upper"] = row.pop("exact_lower"), row.pop("exact_upper")
    return as_json(comparison.exact) | {
        "seconds": comparison.exact_seconds,
        "rows": rows,
        "notes": list(comparison.notes),
    }


def _runs(comparison: Comparison) -> dict[str, list[Any]]:
    """The rows of each variant that ran, by rising `reg`."""
    rows = sorted(comparison.rows, key=lambda row: row.reg or 0)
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


def plot_comparison(comparison: Comparison, ax: Any = None) -> Any:
    """The estimates and the proved bounds against `reg`, with the exact risk and the user's own values."""
    ax, exact, runs = new_axes(ax), comparison.exact, _runs(comparison)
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
    if any(row.converged is False for row in comparison.rows):
        ax.plot([], [], "s", color="0.3", mfc="white", ms=8, label="not converged")
    own = [row for row in comparison.rows if row.source not in VARIANTS]
    for row, colour, dashes in zip(own, COLOURS[1:], ("--", "-.", ":"), strict=False):
        ax.axhline(row.estimate, color=colour, ls=dashes, label=f"your {row.source}")
    ax.set_ylabel("risk")
    ax.set_title(plain(f"{exact.data.name}, {exact.threat.describe()}"), fontsize="medium", wrap=True)
    ax.legend(fontsize="small")
    return ax


def comparison_figure(comparison: Comparison) -> Any:
    """`plot_comparison`, beside the proved gaps, the iterations and the time."""
    from matplotlib.figure import Figure

    runs = _runs(comparison)
    figure = Figure((9, 6.4) if runs else (6, 3.6), layout="constrained")
    if not runs:
        plot_comparison(comparison, figure.subplots())
        return figure
    (values, gaps), (iterations, seconds) = figure.subplots(2, 2)
    plot_comparison(comparison, values)
    _draw(gaps, runs, lambda row: max(float(row.upper - row.lower), FLOOR), label=None)
    title = "gap between the proved bounds"
    if comparison.exact_row.error is not None:
        _draw(gaps, runs, lambda row: max(abs(row.error), FLOOR), label=None, ls=":", ms=3, alpha=0.6)
        title = "proved gap, and true error (dotted)"
    _draw(iterations, runs, lambda row: max(row.iterations, 1), label=None)
    _draw(seconds, runs, lambda row: row.seconds, label=None)
    seconds.axhline(comparison.exact_seconds, color="black", lw=1.2, label="exact solve")
    seconds.legend(fontsize="small")
    for ax, text in ((gaps, title), (iterations, "iterations"), (seconds, "seconds, with the proof")):
        ax.set_yscale("log")
        ax.set_title(text, fontsize="medium")
    return figure
