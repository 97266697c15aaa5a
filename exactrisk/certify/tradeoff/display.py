"""A trade-off as a table, as JSON and as a picture."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from exactrisk.certify.tradeoff.frontier import Tradeoff
from exactrisk.data.rationals import decimal, listing, spell
from exactrisk.proof.terms import terms
from exactrisk.results.style import COLOURS, new_axes, plain
from exactrisk.results.text import SHORT, aligned, columns, data_json, value, with_notes

STATUS = {
    "optimal": "optimal: every corner and every edge is checked in exact arithmetic",
    "bounded": "bounded: these rates can be reached, but better ones are not ruled out",
}


def _rate_name(result: Tradeoff, k: int) -> str:
    name = f"miss rate of {listing([result.classes[k]])}"
    return f"{name}, less the attacker's cost" if result.threat.subtracts_cost else name


def table(result: Tradeoff, notes: bool = True) -> str:
    lines = [[_rate_name(result, 0), _rate_name(result, 1), f"best at a prior of {listing(result.classes[:1])}"]]
    for rates, record in zip(result.vertices, result.records(), strict=True):
        cells = [value(rate) if rate.denominator < SHORT else decimal(rate, 9, math.ceil) for rate in rates]
        lines.append([*cells, f"from {record['prior_from']:.6g} to {record['prior_to']:.6g}"])
    heading = aligned([*terms(result.data, result.threat), ("Status", STATUS[result.status])])
    return with_notes(f"{heading}\n\n{columns(lines, left=3)}", result.notes if notes else ())


def tradeoff_json(result: Tradeoff) -> dict[str, Any]:
    return {
        "status": result.status,
        "classes": result.classes,
        "vertices": [list(map(spell, rates)) for rates in result.vertices],
        "supports": [{"prior": spell(prior), "risk": spell(risk)} for prior, risk in result.supports],
        "threat": result.threat.to_json(),
        "data": data_json(result.data),
        "notes": list(result.notes),
    }


def plot_tradeoff(result: Tradeoff, ax: Any = None, *, label: str | None = None, colour: str | None = None) -> Any:
    """The frontier, above the shaded rates that are proved impossible. With a `label`, several can share axes."""
    ax = new_axes(ax, (5.2, 4.8))
    colour = colour or COLOURS[len(ax.lines) % len(COLOURS)]
    first, second = np.array(result.vertices, dtype=float).T
    grid = np.union1d(first, np.linspace(0, first[-1], 200))
    floor = np.max([0 * grid, *((float(risk) - float(t) * grid) / float(1 - t) for t, risk in result.supports)], axis=0)
    ax.fill_between(grid, 0, floor, color=colour, alpha=0.15, lw=0, label="impossible" if label is None else None)
    style, name = ("o-", "best possible") if result.status == "optimal" else ("o:", "best found")
    ax.plot(first, second, style, ms=3.5, color=colour, clip_on=False, label=name if label is None else plain(label))
    edge = min(1.0, 1.1 * float(max(ax.dataLim.max))) or 1.0
    ax.set(xlim=(0, edge), ylim=(0, edge), xlabel=plain(_rate_name(result, 0)), ylabel=plain(_rate_name(result, 1)))
    ax.set_aspect("equal")
    if label is None:
        ax.set_title(plain(result.threat.describe()), fontsize="medium", wrap=True)
    ax.legend(fontsize="small")
    return ax
