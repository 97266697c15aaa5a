"""A curve, a threshold or a sweep as a table, as JSON and as a picture."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.certify.curves.budgets import budget_text as budget_text
from exactrisk.data.rationals import brief, decimal, listing, spell
from exactrisk.proof.terms import data_terms
from exactrisk.results.solution import Solution
from exactrisk.results.style import COLOURS, MARKERS, new_axes, plain
from exactrisk.results.text import SHORT, aligned, as_json, columns, data_json, html_table, with_notes

if TYPE_CHECKING:
    from exactrisk.certify.curves.curve import Curve
    from exactrisk.certify.curves.sweep import Sweep
    from exactrisk.certify.curves.threshold import Threshold


def _risk_cells(lower: Fraction, upper: Fraction) -> list[str]:
    exact = spell(lower) if lower == upper and lower.denominator < SHORT else ""
    bounds = decimal(lower, 9, math.floor, pad=True), decimal(upper, 9, math.ceil, pad=True)
    return [exact, *bounds, "optimal" if lower == upper else "bounded"]


def _lines(curve: Curve) -> list[list[str]]:
    small = [f"groups <= {size}" for size in curve.truncated]
    lines = [[f"{curve[0].threat.budget_name}", "risk", "lower", "upper", "status", *small]]
    for solution, *bounds in zip(curve, *curve.truncated.values(), strict=True):
        truncated = ["" if value is None else decimal(value, 9, math.floor, pad=True) for value in bounds]
        lines.append([budget_text(solution.threat), *_risk_cells(solution.lower, solution.upper), *truncated])
    return lines


def _heading(curve: Curve) -> list[tuple[str, str]]:
    lines = [*data_terms(curve[0].data), ("Threat", curve[0].threat.family)]
    return [*lines, ("Between", between[0])] if (between := curve.between()) else lines


def table(curve: Curve, notes: bool = True) -> str:
    if not len(curve):
        return "An empty curve"
    return with_notes(f"{aligned(_heading(curve))}\n\n{columns(_lines(curve))}", curve.notes if notes else ())


def html(curve: Curve) -> str:
    if not len(curve):
        return "An empty curve"
    return html_table(_heading(curve), heading=False) + html_table(_lines(curve), notes=curve.notes)


def curve_json(curve: Curve) -> dict[str, Any]:
    """`solutions` holds what `solve --json` prints, for each budget."""
    solutions = [as_json(solution) for solution in curve]
    for size, column in curve.truncated.items():
        for fields, value in zip(solutions, column, strict=True):
            fields[f"largest_{size}"] = None if value is None else spell(value)
    status = "optimal" if all(solution.status == "optimal" for solution in curve) else "bounded"
    more = between[1] if (between := curve.between()) else {}
    return {"status": status, "solutions": solutions, **more, "notes": list(curve.notes)}


def verdict(threshold: Threshold, notes: bool = True) -> str:
    heading = aligned([*data_terms(threshold.data), ("Threat", threshold.family.family)])
    claim = f"A robust accuracy of {decimal(100 * threshold.accuracy)}% is {_finding(threshold)}."
    return with_notes(f"{heading}\n\n{claim}", threshold.notes if notes else ())


def _finding(threshold: Threshold) -> str:
    possible, impossible, name = threshold.possible, threshold.impossible, threshold.family.budget_name

    def best(solution: Solution) -> str:
        return f"the best is {decimal(1 - solution.lower, 6)} ({brief(1 - solution.lower)})"

    if threshold.status == "always":
        reason = f"at the worst, {best(possible)}" if possible else "always predict the heaviest class"
        return f"possible at every budget: {reason}"
    if threshold.status == "never" and impossible:
        return f"impossible even at {name} = 0: {best(impossible)}"
    if threshold.status == "exact" and possible and impossible:
        return (
            f"possible at every budget below {name} = {budget_text(impossible.threat)}, and at none from there on.\n"
            f"Just below it {best(possible)}; at it {best(impossible)}"
        )
    sides = {"possible up to": possible, "impossible from": impossible}
    known = [f"{words} {name} = {budget_text(side.threat)}" for words, side in sides.items() if side]
    return " and ".join(known) or "undecided"


def threshold_json(threshold: Threshold) -> dict[str, Any]:
    sides = {"possible": threshold.possible, "impossible": threshold.impossible}
    fields = {name: side and as_json(side) for name, side in sides.items()}
    return {
        "status": threshold.status,
        "accuracy": spell(threshold.accuracy),
        **fields,
        "data": data_json(threshold.data),
    }


def sweep_table(sweep: Sweep, notes: bool = True) -> str:
    if not sweep:
        return "An empty sweep"
    lines = [["classes", "resample", "threat", "risk", "lower", "upper", "status"]]
    for run in sweep:
        part = [listing(run.classes or ()), "" if run.resample is None else str(run.resample)]
        lines.append([*part, run.threat.describe(), *_risk_cells(run.lower, run.upper)])
    text = f"{aligned(data_terms(sweep.data))}\n\n{columns(lines, 1 + sum(map(bool, lines[1][:2])))}"
    return with_notes(text, sweep.notes if notes else ())


def plot_curve(curve: Curve, ax: Any = None, *, label: str | None = None, colour: str | None = None) -> Any:
    """The risk against the budget: a dot where it is exact, and a bar where it is only bounded.

    The risk never falls, so between two budgets it lies in the pale band. A line is drawn only where it is known.
    """
    ax = new_axes(ax)
    order = np.argsort(curve.budgets)
    budgets = np.array(curve.budgets)[order]
    lower, upper = np.array([(solution.lower, solution.upper) for solution in curve], dtype=float)[order].T
    colour = colour or COLOURS[len(ax.lines) % len(COLOURS)]
    name = "optimal risk" if label is None else plain(label)
    if path := curve.path():
        ax.plot(*path, color=colour, label=name)
        ax.scatter(budgets, lower, 12, colour)
    else:
        corners = np.column_stack([budgets[:-1], budgets[1:]]).ravel()
        ax.fill_between(corners, lower[:-1].repeat(2), upper[1:].repeat(2), color=colour, alpha=0.18, lw=0)
        bounded = upper - lower > 1e-6  # a narrower gap is hidden by its dot
        ax.plot(budgets, np.where(bounded, np.nan, lower), "o", ms=4, color=colour, label=name)
        ax.vlines(budgets[bounded], lower[bounded], upper[bounded], color=colour, lw=4, alpha=0.6)
        for ends in (lower, upper):
            ax.scatter(budgets[bounded], ends[bounded], 40, colour, marker="_")
    for place, (size, column) in enumerate(curve.truncated.items(), 1):
        values = np.array([math.nan if value is None else float(value) for value in column])[order]
        style = {"ms": 5, "mfc": "none", "color": COLOURS[place % len(COLOURS)]}
        ax.plot(budgets, values, MARKERS[place % len(MARKERS)], **style, label=f"groups of at most {size}")
    threat = curve[0].threat
    family_name = threat.family if len(threat.family) <= 60 else threat.kind
    ax.set(xlabel=plain(f"{threat.budget_name} ({family_name})"), ylabel="optimal adversarial risk")
    if label is not None or curve.truncated:
        ax.legend(fontsize="small")
    return ax
