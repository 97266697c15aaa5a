"""Sinkhorn and `compare` as text, CSV, JSON and a picture."""

from __future__ import annotations

import math
from typing import Any

from exactrisk.comparison.compare import Comparison, Entry
from exactrisk.comparison.sinkhorn import SinkhornSolution
from exactrisk.results.style import COLOURS, new_axes, plain
from exactrisk.results.text import aligned, as_json, bound, columns, statement, with_notes

HEADINGS = ("", "reg", "estimate", "lower", "upper", "error", "infeasible", "converged", "iterations", "seconds")
PLACES = 7
FLOOR = 1e-12  # smaller errors are drawn here


def sinkhorn_lines(solution: SinkhornSolution) -> list[tuple[str, str]]:
    state = "converged" if solution.converged else "not converged"
    estimate = f"{solution.estimate:.9f} at reg = {solution.reg:g}, {state} after {solution.iterations} iterations"
    notes = (("Note", note) for note in solution.notes)
    return [*statement(solution), ("Sinkhorn estimate", estimate), *notes]


def _cells(row: Entry) -> list[str]:
    def number(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    return [
        row.source if row.source in ("exact", "sinkhorn") else f"your {row.source}",
        number(row.reg, "g"),
        number(row.estimate, f"z.{PLACES}f" if abs(row.estimate or 0) < 1e3 else ".3e"),
        "" if row.lower is None else bound(row.lower, math.floor, PLACES),
        "" if row.upper is None else bound(row.upper, math.ceil, PLACES),
        "0" if row.error == 0 else number(row.error, "+.1e"),
        "0" if row.infeasibility == 0 else number(row.infeasibility, ".1e"),
        {None: "", True: "yes", False: "NO"}[row.converged],
        number(row.iterations, "d"),
        number(row.seconds, ".3f"),
    ]


def table(comparison: Comparison, notes: bool = True) -> str:
    lines = [list(HEADINGS), *map(_cells, (*comparison.rows, comparison.exact_row))]
    return with_notes(f"{aligned(statement(comparison.exact))}\n\n{columns(lines)}", comparison.notes * notes)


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


def _runs(comparison: Comparison) -> list[Any]:
    return sorted((row for row in comparison.rows if row.reg), key=lambda row: row.reg or 0)


def plot_comparison(comparison: Comparison, ax: Any = None) -> Any:
    """The estimate and the proved bounds against `reg`, with the exact risk and the user's own values."""
    ax, exact, runs = new_axes(ax), comparison.exact, _runs(comparison)
    if exact.lower == exact.upper:
        ax.axhline(float(exact.lower), color="black", lw=1.2, label="exact risk")
    else:
        ax.axhspan(float(exact.lower), float(exact.upper), ec="black", fc="0.85", label="bounds of solve")
    regs = [row.reg for row in runs]
    if runs:
        lower, upper = [float(row.lower) for row in runs], [float(row.upper) for row in runs]
        ax.fill_between(regs, lower, upper, color=COLOURS[4], alpha=0.3, lw=0, label="proved bounds")
        ax.vlines(regs, lower, upper, color=COLOURS[4])
        ax.plot(regs, [row.estimate for row in runs], "o-", color=COLOURS[0], label="Sinkhorn estimate")
        if failed := [(row.reg, row.estimate) for row in runs if not row.converged]:
            ax.plot(*zip(*failed, strict=True), "x", ms=11, color=COLOURS[5], label="not converged")
        ax.set(xscale="log", xlabel="reg")
    else:
        ax.set_xticks([])
    own = [row for row in comparison.rows if not row.reg]
    for row, colour, dashes in zip(own, COLOURS[1:], ("--", "-.", ":"), strict=False):
        ax.axhline(row.estimate, color=colour, ls=dashes, label=f"your {row.source}")
    ax.set_ylabel("risk")
    ax.set_title(plain(f"{exact.data.name}, {exact.threat.describe()}"), fontsize="medium", wrap=True)
    ax.legend(fontsize="small")
    return ax


def comparison_figure(comparison: Comparison) -> Any:
    """`plot_comparison`, beside the errors and the work."""
    from matplotlib.figure import Figure

    runs = _runs(comparison)
    figure = Figure((11 if runs else 6, 3.6), layout="constrained")
    if not runs:
        plot_comparison(comparison, figure.subplots())
        return figure
    values, errors, work = figure.subplots(1, 3)
    plot_comparison(comparison, values)
    regs = [row.reg for row in runs]
    gaps = [max(float(row.upper - row.lower), FLOOR) for row in runs]
    errors.loglog(regs, gaps, "s-", color=COLOURS[4], label="gap between the bounds")
    if runs[0].error is not None:
        misses = [max(abs(row.error), FLOOR) for row in runs]
        errors.loglog(regs, misses, "o-", color=COLOURS[0], label="true error of the estimate")
    work.semilogx(regs, [row.seconds for row in runs], "o-", color=COLOURS[0], label="Sinkhorn, and its iterations")
    work.axhline(comparison.exact_seconds, color="black", lw=1.2, label="exact solve")
    for row in runs:
        work.annotate(row.iterations, (row.reg, row.seconds), (0, 6), textcoords="offset points", ha="center")
    slowest = max(comparison.exact_seconds, *(row.seconds for row in runs))
    work.set(ylabel="seconds, with the proof", ylim=(0, 1.45 * slowest))
    errors.set_ylabel("error")
    for ax in (errors, work):
        ax.set_xlabel("reg")
        ax.legend(fontsize="small")
    return figure
