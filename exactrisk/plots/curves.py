"""Risks against budgets."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.plots.style import colour_of, look_of, new_axes, plain
from exactrisk.text.numbers import ENCLOSED
from exactrisk.threats import Threat


def draw_curve(
    ax: Any,
    threats: Sequence[Threat],
    bounds: Sequence[tuple[Fraction, Fraction]],
    path: list[tuple[float, float]],
    truncated: Mapping[int, Sequence[Fraction | None]],
    label: str | None,
) -> Any:
    """The bounds at each threat; a line along the `path`, if there is one; and the lower bounds from small groups."""
    ax, positions = new_axes(ax), np.array([threat.position for threat in threats])
    order = np.argsort(positions)
    budgets, (lower, upper) = positions[order], np.array(bounds, dtype=float)[order].T
    colour, name = colour_of(len(ax.lines)), "optimal risk" if label is None else plain(label)
    if path:
        ax.plot(*np.transpose(path), color=colour, label=name)
        ax.scatter(budgets, lower, 12, colour)
    else:
        corners = budgets.repeat(2)[1:-1]
        ax.fill_between(corners, lower[:-1].repeat(2), upper[1:].repeat(2), color=colour, alpha=0.18, lw=0)
        bounded = upper - lower > ENCLOSED
        ax.plot(budgets, np.where(bounded, np.nan, lower), "o", ms=4, color=colour, label=name)
        ax.vlines(budgets[bounded], lower[bounded], upper[bounded], color=colour, lw=4, alpha=0.6)
        for ends in (lower, upper):
            ax.scatter(budgets[bounded], ends[bounded], 40, colour, marker="_")
    for place, (size, column) in enumerate(truncated.items(), 1):
        words = f"groups of at most {size}"
        ax.plot(budgets, np.array(column, dtype=float)[order], ls="", ms=5, mfc="none", label=words, **look_of(place))
    family = threats[0].family if len(threats[0].family) <= 60 else threats[0].kind
    ax.set(xlabel=plain(f"{threats[0].budget_name} ({family})"), ylabel="optimal adversarial risk")
    if label is not None or truncated:
        ax.legend(fontsize="small")
    return ax
