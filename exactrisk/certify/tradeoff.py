"""The frontier of two classes' miss rates.

The reachable pairs of rates form a convex polygon. The optimum under the priors (t, 1 - t) touches it
along the line of that slope, so a solve at the slope of a chord proves it an edge, or finds a point below.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data import Dataset, Rationals, listing
from exactrisk.errors import InputError
from exactrisk.ledger import Ledger, LongCall, Progress
from exactrisk.plots.style import OptionalAxes, colour_of, new_axes, plain
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.text import Fact, Record, Result, terms, value
from exactrisk.threats import Data, Labels, Threat, Weights, problem, takes_dataset

Rates = tuple[Fraction, Fraction]
ZERO, ONE = Fraction(0), Fraction(1)


class Support(NamedTuple):
    """No classifier has `prior * first rate + (1 - prior) * second rate` below `risk`."""

    prior: Fraction
    risk: Fraction


def plot_tradeoff(result: Tradeoff, ax: OptionalAxes = None, *, label: str | None = None) -> Any:
    """The frontier, above the shaded rates that are proved impossible. With a `label`, several can share axes."""
    axes = new_axes(ax, (5.2, 4.8))
    colour, (first, second) = colour_of(len(axes.lines)), np.array(result.vertices, dtype=float).T
    grid = np.union1d(first, np.linspace(0, first[-1], 200))
    limits = ((float(risk) - float(t) * grid) / float(1 - t) for t, risk in result.supports)
    shade = "impossible" if label is None else None
    axes.fill_between(grid, 0, np.max([0 * grid, *limits], axis=0), color=colour, alpha=0.15, lw=0, label=shade)
    style, name = ("o-", "best possible") if result.status == "optimal" else ("o:", "best found")
    axes.plot(first, second, style, ms=3.5, color=colour, clip_on=False, label=plain(label or name))
    edge, (across, up) = min(1.0, 1.1 * float(max(axes.dataLim.max))) or 1.0, map(plain, result._rate_names())
    axes.set(xlim=(0, edge), ylim=(0, edge), xlabel=across, ylabel=up, aspect="equal")
    if label is None:
        axes.set_title(plain(result.threat.describe()), fontsize="medium", wrap=True)
    axes.legend(fontsize="small")
    return axes


class Tradeoff(Result):
    """Each of the `vertices` is reached by some classifier, and no classifier gets below any of the `supports`.

    A vertex is (the miss rate of the first sorted class, that of the second), and the first rises.
    """

    vertices: list[Rates]
    supports: list[Support]
    data: Dataset
    threat: Threat

    @property
    def classes(self) -> list[Any]:
        return list(self.data.classes.tolist())

    @property
    def status(self) -> str:
        """Either "optimal", if the vertices are proved to be the whole frontier, or "bounded"."""
        return "optimal" if set(map(_chord, pairwise(self.vertices))) <= set(self.supports) else "bounded"

    def entries(self) -> Record:
        return {"status": self.status, "classes": self.classes} | super().entries()

    def facts(self) -> list[Fact]:
        meaning = {
            "optimal": "every corner and every edge is checked in exact arithmetic",
            "bounded": "these rates can be reached, but better ones are not ruled out",
        }
        return [*terms(self.data, self.threat), ("Status", f"{self.status}: {meaning[self.status]}")]

    def records(self) -> list[Record]:
        """Each vertex, and the range of the first class's prior in which it is the best one."""
        priors = [ONE, *(_chord(ends).prior for ends in pairwise(self.vertices)), ZERO]
        return [
            {"first_miss_rate": first, "second_miss_rate": second, "prior_from": low, "prior_to": high}
            for (first, second), (high, low) in zip(self.vertices, pairwise(priors), strict=True)
        ]

    def tables(self) -> dict[str, list[Record]]:
        names = *self._rate_names(), f"best at a prior of {listing(self.classes[:1])}"
        cells = (
            (value(first), value(second), f"from {float(low):.6g} to {float(high):.6g}")
            for first, second, low, high in map(dict.values, self.records())
        )
        return {"": [dict(zip(names, line, strict=True)) for line in cells]}

    def _rate_names(self) -> list[str]:
        less = ", less the attacker's cost" if self.threat.subtracts_cost else ""
        return [f"miss rate of {listing([label])}{less}" for label in self.classes]

    plot = plot_tradeoff


@takes_dataset
def tradeoff(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    weights: Weights = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Tradeoff:
    """For two classes: every pair of miss rates under attack that no classifier improves on.

    The arguments are those of `solve`. Under a penalty, each rate is less what the attacker pays in that class.
    """
    call = LongCall(time_limit, progress)
    data, threat = problem(X, y, threat, weights)
    if len(data.classes) != 2 or not all(data.class_weights):
        raise InputError(
            f"a trade-off needs two classes, both with weight, and the data has {listing(data.classes.tolist())}; "
            "choose two with `classes=` when it is loaded"
        )
    if threat.allowance is not None:
        raise threat.refusal("the trade-off", "the classes share its budget, so neither has a miss rate of its own")
    reached = [(ZERO, ONE), (ONE, ZERO)]  # by the two constant classifiers
    supports: list[Support] = []

    def job() -> None:
        store, waiting = ConflictStore(), [(reached[0], reached[1])]
        while waiting:
            left, right = waiting.pop(0)
            if left[0] >= right[0] or left[1] <= right[1]:  # one end is better in both rates
                continue
            prior, chord = _chord((left, right))
            call.bounds = ledger = Ledger(threat.on(data.with_priors([prior, 1 - prior])), store)
            solve_fast(ledger)
            supports.append(Support(prior, ledger.lower))
            if chord - ledger.upper > ledger.upper - ledger.lower:  # irrational costs leave a little doubt
                reached.append(_miss_rates(data, ledger.defence.potentials))
                waiting += [(left, reached[-1]), (reached[-1], right)]

    note = call.attempt(job)
    return call.deliver(Tradeoff(_corners(list(reached)), sorted(supports), data, threat, **call.ending(note)))


def _miss_rates(data: Dataset, potentials: Rationals) -> Rates:
    first, second = (
        1 - data.weights.take(data.labels == k).dot(potentials.take(data.labels == k)) / data.class_weights[k]
        for k in (0, 1)
    )
    return first, second


def _chord(ends: tuple[Rates, Rates]) -> Support:
    """The prior under which two pairs of rates have the same risk, and that risk."""
    (a, b), (c, d) = ends
    prior = (b - d) / (b - d + c - a)
    return Support(prior, prior * a + (1 - prior) * b)


def _corners(points: Iterable[Rates]) -> list[Rates]:
    """Those that no other point, and no mixture of two, matches in both rates."""
    corners: list[Rates] = []
    for point in sorted(points):
        if corners and point[1] >= corners[-1][1]:
            continue
        while len(corners) > 1 and _chord((corners[-2], corners[-1])).prior <= _chord((corners[-1], point)).prior:
            corners.pop()
        corners.append(point)
    return corners
