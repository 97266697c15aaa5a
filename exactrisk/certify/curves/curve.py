"""The optimal risk as a function of the budget."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, cast, overload

from exactrisk.api import Progress
from exactrisk.certify.curves.budgets import Budget, choose_budgets, position, read_threats, strength
from exactrisk.certify.curves.schedule import solve_all
from exactrisk.certify.curves.series import Series
from exactrisk.certify.curves.truncation import read_sizes, truncated
from exactrisk.data.dataset import Dataset, as_dataset
from exactrisk.data.rationals import float_above, float_below, spell
from exactrisk.errors import CurveInterrupted as CurveInterrupted
from exactrisk.results.scale import scale_notes
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Watch
from exactrisk.threats import Ball

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Sequence[Solution]):
    """One solution a budget, in the order given."""

    solutions: tuple[Solution, ...]
    notes: tuple[str, ...] = ()
    truncated: dict[int, tuple[Fraction | None, ...]] = field(default_factory=dict)  # L*(L) by L, then budget

    def __len__(self) -> int:
        return len(self.solutions)

    @overload
    def __getitem__(self, index: int) -> Solution: ...
    @overload
    def __getitem__(self, index: slice) -> Curve: ...
    def __getitem__(self, index: int | slice) -> Solution | Curve:
        if not isinstance(index, slice):
            return self.solutions[index]
        truncated = {size: column[index] for size, column in self.truncated.items()}
        return Curve(self.solutions[index], self.notes, truncated)

    @property
    def threats(self) -> list[Budget]:
        return [cast(Budget, solution.threat) for solution in self]

    @property
    def budgets(self) -> list[float]:
        """eps or tau of each solution, as floats. The exact ones are in `threats`."""
        return [position(threat) for threat in self.threats]

    def to_frame(self) -> pandas.DataFrame:
        """One row a budget. `lower` and `upper` are rounded outward, so they are still bounds."""
        import pandas

        return pandas.DataFrame(self.records())

    def records(self) -> list[dict[str, Any]]:
        rows = [record(solution) for solution in self]
        for size, column in self.truncated.items():
            for row, bound in zip(rows, column, strict=True):
                row[f"largest_{size}"] = math.nan if bound is None else float_below(bound)
                row[f"exact_largest_{size}"] = None if bound is None else spell(bound)
        return rows

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """The risk against the budget, as `plot_curve` draws it."""
        from exactrisk.certify.curves.display import plot_curve

        return plot_curve(self, ax, **options)

    def __repr__(self) -> str:
        from exactrisk.certify.curves.display import table

        return table(self)

    def _repr_html_(self) -> str:
        from exactrisk.certify.curves.display import html

        return html(self)


def record(solution: Solution) -> dict[str, Any]:
    """A solution as a row of a table: floats to compute with, then the exact numbers as text."""
    threat = cast(Budget, solution.threat)
    name = "eps" if isinstance(threat, Ball) else "tau"
    squared = isinstance(threat, Ball) and threat.metric == "l2"
    return {
        name: position(threat),
        "lower": float_below(solution.lower),
        "upper": float_above(solution.upper),
        "risk": float(solution.lower) if solution.status == "optimal" else math.nan,
        "status": solution.status,
        f"exact_{name}": threat.to_json().get(name),
        **({"exact_eps_squared": spell(strength(threat))} if squared else {}),
        "exact_lower": spell(solution.lower),
        "exact_upper": spell(solution.upper),
    }


def curve(
    X: Any,
    y: Any = None,
    budgets: Any = None,
    metric: str | None = None,
    *,
    eps_squared: Any = None,
    taus: Any = None,
    power: Any = None,
    largest: Any = None,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Curve:
    """The optimal risk at each budget, under `metric` ("l2" unless given).

    `budgets` holds radii, or ready `Ball`s or `Penalty`s. `eps_squared` gives squared l2 radii
    instead, and `taus` with `power` gives penalties. With none of them a range is chosen.
    `largest` adds L*(L) for one or more sizes L of a group, as `.truncated`.
    `time_limit` is for the whole call, and every budget gets proved bounds.
    """
    watch = Watch(time_limit)
    if isinstance(X, Dataset) and budgets is None:
        y, budgets = None, y
    threats, metric, notes = read_threats(budgets, metric, eps_squared, taus, power)
    sizes = [] if largest is None else read_sizes(largest)
    data = as_dataset(X, y, weights=weights, priors=priors, categorical=metric == "hamming")
    series = Series(data, metric, watch, progress)
    wanted = threats or choose_budgets(data, series.metric)
    solved = solve_all(series, wanted)
    solutions = [_under(threat, solved[strength(threat)], series) for threat in wanted]
    while not threats and len(solutions) > 2 and solutions[-3].lower == series.ceiling:
        solutions.pop()
    bounds: dict[int, list[Fraction | None]] = {size: [None] * len(solutions) for size in sizes}
    if sizes and (note := series.attempt(lambda: _truncate(series, solutions, bounds), series.share())):
        notes += (f"some values of L*(L) are missing: {note}",)
    result = Curve(
        tuple(solutions), notes + _scale_notes(solutions), {size: tuple(column) for size, column in bounds.items()}
    )
    if series.interrupted:
        raise CurveInterrupted(result)
    return result


def _truncate(series: Series, solutions: list[Solution], bounds: dict[int, list[Fraction | None]]) -> None:
    for index, solution in enumerate(solutions):
        # Sizes that hold the whole optimal attack lose nothing.
        enough = max(solution.group_sizes) if solution.status == "optimal" else math.inf
        smaller = [size for size in bounds if size < enough]
        found = dict(truncated(series.ledger(cast(Budget, solution.threat)), smaller)) if smaller else {}
        for size, column in bounds.items():
            column[index] = found.get(size, solution.lower)


def _scale_notes(solutions: list[Solution]) -> tuple[str, ...]:
    """A curve may well start and end at trivial budgets. It earns a note if it has no others."""
    moving = [solution for solution in solutions if strength(cast(Budget, solution.threat))]
    if len({(solution.lower, solution.upper) for solution in moving}) != 1:
        return ()
    ends = (end(moving, key=lambda one: strength(cast(Budget, one.threat))) for end in (min, max))
    weakest, strongest = (scale_notes(end.geometry, end.upper) for end in ends)
    return tuple(weakest) if weakest == strongest else ()


def _under(threat: Budget, solution: Solution, series: Series) -> Solution:
    """The solution that names this very threat: under Hamming, radii 1 and 1.5 are one ball."""
    if solution.threat == threat:
        return solution
    certificate = replace(solution.certificate, threat=threat)
    return replace(solution, certificate=certificate, geometry=threat.on(series.data, series.metric))
