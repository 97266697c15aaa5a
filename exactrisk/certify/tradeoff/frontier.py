"""The frontier of two classes' miss rates.

The reachable pairs of rates form a convex polygon. The optimum under the priors (t, 1 - t) touches it
along the line of that slope, so a solve at the slope of a chord proves it an edge, or finds a point below.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Rationals, listing, spell
from exactrisk.errors import InputError
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.results.calls import LongCall, Progress
from exactrisk.results.ledger import Ledger
from exactrisk.results.records import Record, Tabular
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.threats import Threat
from exactrisk.threats.problem import problem

Rates = tuple[Fraction, Fraction]
ZERO, ONE = Fraction(0), Fraction(1)


class Support(NamedTuple):
    """No classifier has `prior * first rate + (1 - prior) * second rate` below `risk`."""

    prior: Fraction
    risk: Fraction


@dataclass(frozen=True, eq=False, repr=False)
class Tradeoff(Tabular):
    """Each of the `vertices` is reached by some classifier, and no classifier gets below any of the `supports`.

    A vertex is (the miss rate of the first sorted class, that of the second), and the first rises.
    """

    vertices: list[Rates]
    supports: list[Support]
    data: Dataset
    threat: Threat
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> list[Any]:
        return list(self.data.classes.tolist())

    @property
    def status(self) -> str:
        """Either "optimal", if the vertices are proved to be the whole frontier, or "bounded"."""
        return "optimal" if set(map(_chord, pairwise(self.vertices))) <= set(self.supports) else "bounded"

    def records(self) -> list[Record]:
        """Each vertex, and the range of the first class's prior in which it is the best one."""
        priors = [ONE, *(_chord(ends).prior for ends in pairwise(self.vertices)), ZERO]
        return [
            {
                "first_miss_rate": float(first),
                "second_miss_rate": float(second),
                "prior_from": float(low),
                "prior_to": float(high),
                "exact_first": spell(first),
                "exact_second": spell(second),
            }
            for (first, second), (high, low) in zip(self.vertices, pairwise(priors), strict=True)
        ]

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """The frontier, as `plot_tradeoff` draws it."""
        from exactrisk.certify.tradeoff.display import plot_tradeoff

        return plot_tradeoff(self, ax, **options)

    def __repr__(self) -> str:
        from exactrisk.certify.tradeoff.display import table

        return table(self)


def tradeoff(
    X: Any,
    y: Any = None,
    threat: Threat | None = None,
    *,
    weights: Any = None,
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
            "choose two with classes= in load (--classes)"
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
    return call.deliver(Tradeoff(_corners(list(reached)), sorted(supports), data, threat, (note,) if note else ()))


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
