"""A curve, a threshold or a sweep as a table, as JSON and as a picture."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.certify.curves.budgets import position
from exactrisk.certify.curves.curve import Curve
from exactrisk.certify.curves.steps import Steps
from exactrisk.certify.curves.threshold import Threshold
from exactrisk.data.rationals import brief, listing, spell
from exactrisk.results.solution import Solution
from exactrisk.results.style import COLOURS, MARKERS, new_axes, plain
from exactrisk.results.text import SHORT, aligned, as_json, bound, columns, data_line, decimal, html_table, with_notes
from exactrisk.threats import Ball, Threat

if TYPE_CHECKING:
    from exactrisk.certify.curves.sweep import Sweep


def budget_name(threat: Threat) -> str:
    return "eps" if isinstance(threat, Ball) else "tau"


def budget_text(threat: Any) -> str:
    """eps or tau, exactly: as a decimal where that is short."""
    number = threat.eps if isinstance(threat, Ball) else threat.tau
    if number is None:
        return f"sqrt({brief(threat.eps_squared)}) ~ {position(threat):.6g}"
    return decimal(number) if 10**9 % number.denominator == 0 and number < SHORT else brief(number)


def family(threat: Any) -> str:
    """The threat without its budget."""
    if isinstance(threat, Ball):
        return f"{threat.metric} ball"
    return f"{threat.metric} penalty, power = {brief(threat.power)}"


def _risk_cells(lower: Fraction, upper: Fraction) -> list[str]:
    exact = spell(lower) if lower == upper and lower.denominator < SHORT else ""
    return [exact, bound(lower, math.floor), bound(upper, math.ceil), "optimal" if lower == upper else "bounded"]


def _lines(curve: Curve) -> list[list[str]]:
    name = "from " * isinstance(curve, Steps) + budget_name(curve[0].threat)
    lines = [[name, "risk", "lower", "upper", "status", *(f"L*({size})" for size in curve.truncated)]]
    for solution, *bounds in zip(curve, *curve.truncated.values(), strict=True):
        truncated = ["" if value is None else bound(value, math.floor) for value in bounds]
        lines.append([budget_text(solution.threat), *_risk_cells(solution.lower, solution.upper), *truncated])
    return lines


def table(curve: Curve, notes: bool = True) -> str:
    if not len(curve):
        return "An empty curve"
    heading = [data_line(curve[0].data), ("Threat", family(curve[0].threat))]
    if isinstance(curve, Steps):
        end = "for every budget" if curve.end is None else f"up to eps = {budget_text(curve.end)}"
        heading.append(("Steps", f"each holds from its budget, included, to the next; they are complete {end}"))
    return with_notes(f"{aligned(heading)}\n\n{columns(_lines(curve))}", curve.notes * notes)


def html(curve: Curve) -> str:
    return html_table(_lines(curve) if len(curve) else [], notes=curve.notes)


def curve_json(curve: Curve) -> dict[str, Any]:
    """`solutions` holds what `solve --json` prints, for each budget."""
    solutions = [as_json(solution) for solution in curve]
    for size, column in curve.truncated.items():
        for fields, value in zip(solutions, column, strict=True):
            fields[f"largest_{size}"] = None if value is None else spell(value)
    status = "optimal" if all(solution.status == "optimal" for solution in curve) else "bounded"
    end = {"end": curve.end and curve.end.to_json()} if isinstance(curve, Steps) else {}
    return {"status": status, "solutions": solutions, **end, "notes": list(curve.notes)}


def verdict(threshold: Threshold) -> str:
    claim = f"A robust accuracy of {decimal(100 * threshold.accuracy)}% is"
    possible, impossible = threshold.possible, threshold.impossible

    def best(solution: Solution) -> str:
        return f"the best is {decimal(1 - solution.lower, 6)} ({brief(1 - solution.lower)})"

    if threshold.status == "always":
        return f"{claim} possible at every budget: always predict the heaviest class."
    if threshold.status == "never" and impossible:
        return f"{claim} impossible even with no attack: {best(impossible)}."
    if threshold.status == "exact" and possible and impossible:
        return (
            f"{claim} possible at every budget below eps = {budget_text(impossible.threat)} "
            f"({family(impossible.threat)}), and at none from there on.\n"
            f"Just below it {best(possible)}; at it {best(impossible)}."
        )
    sides = {"possible up to": possible, "impossible from": impossible}
    known = [f"{words} eps = {budget_text(side.threat)}" for words, side in sides.items() if side]
    return with_notes(f"{claim} {' and '.join(known) or 'undecided'}.", threshold.notes)


def threshold_json(threshold: Threshold) -> dict[str, Any]:
    sides = {"possible": threshold.possible, "impossible": threshold.impossible}
    fields = {name: side and as_json(side) for name, side in sides.items()}
    return {"status": threshold.status, "accuracy": spell(threshold.accuracy), **fields}


def sweep_table(sweep: Sweep) -> str:
    lines = [["classes", "resample", "threat", "risk", "lower", "upper", "status"]]
    for run in sweep:
        part = [listing(run.classes or ()), "" if run.resample is None else str(run.resample)]
        lines.append([*part, run.threat.describe(), *_risk_cells(run.lower, run.upper)])
    return columns(lines, 1 + sum(map(bool, lines[1][:2])))


def plot_curve(curve: Curve, ax: Any = None, *, label: str | None = None, colour: str | None = None) -> Any:
    """The risk against the budget. It never falls, so between two budgets it lies in the shaded box."""
    ax = new_axes(ax)
    order = np.argsort(curve.budgets)
    budgets = np.array(curve.budgets)[order]
    lower, upper = np.array([(solution.lower, solution.upper) for solution in curve], dtype=float)[order].T
    colour = colour or COLOURS[len(ax.lines) % len(COLOURS)]
    name = "optimal risk" if label is None else plain(label)
    if isinstance(curve, Steps):
        end = position(curve.end) if curve.end else 1.1 * budgets[-1] or 1
        ax.step([*budgets, end], [*lower, lower[-1]], where="post", color=colour, label=name)
        ax.scatter(budgets, lower, 12, colour)
    else:
        corners = np.column_stack([budgets[:-1], budgets[1:]]).ravel()
        ax.fill_between(corners, lower[:-1].repeat(2), upper[1:].repeat(2), color=colour, alpha=0.15, lw=0)
        ax.vlines(budgets, lower, upper, color=colour)
        ax.plot(budgets, lower, "o-", ms=4, color=colour, label=name)
    for place, (size, column) in enumerate(curve.truncated.items(), 1):
        values = np.array([math.nan if value is None else float(value) for value in column])[order]
        style = f"{MARKERS[place % len(MARKERS)]}:"
        ax.plot(budgets, values, style, ms=3, color=COLOURS[place % len(COLOURS)], label=f"L*({size})")
    threat = curve[0].threat
    ax.set(xlabel=f"{budget_name(threat)} ({family(threat)})", ylabel="optimal adversarial risk")
    if label is not None or curve.truncated:
        ax.legend(fontsize="small")
    return ax
