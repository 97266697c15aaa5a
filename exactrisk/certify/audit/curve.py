"""Models beside the optimum, at every budget of a curve."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from exactrisk.certify.audit.audit import Judge
from exactrisk.certify.audit.result import Audit
from exactrisk.certify.curves.curve import Curve
from exactrisk.data.rationals import decimal, excerpt
from exactrisk.errors import InputError
from exactrisk.proof.terms import data_terms
from exactrisk.results.calls import LongCall, Progress
from exactrisk.results.records import Record, Tabular, exact_bounds, float_bounds
from exactrisk.results.style import COLOURS, MARKERS, plain
from exactrisk.results.text import aligned, columns, with_notes


@dataclass(frozen=True, eq=False, repr=False)
class CurveAudit(Tabular):
    """`audits[name]` holds that model's audit at each budget of `curve`."""

    curve: Curve
    audits: dict[str, list[Audit]]

    @property
    def notes(self) -> tuple[str, ...]:
        each = (f"{name}: {note}" for name, line in self.audits.items() for result in line for note in result.own_notes)
        return tuple(dict.fromkeys(each))

    def records(self) -> list[Record]:
        """The curve's own, with each model's bounds in further columns."""
        records = self.curve.records()
        for name, line in self.audits.items():
            for record, result in zip(records, line, strict=True):
                cells = float_bounds(result.lower, result.upper) | exact_bounds(result.lower, result.upper)
                record.update({f"{name}_{key}": cell for key, cell in cells.items()})
        return records

    def json(self) -> dict[str, list[Record]]:
        return {name: [exact_bounds(one.lower, one.upper) for one in line] for name, line in self.audits.items()}

    def plot(self, ax: Any = None) -> Any:
        """A model's line is solid where its risk is known, and dashed where it is only a lower bound."""
        ax = self.curve.plot(ax, label="optimum")
        for place, (name, line) in enumerate(self.audits.items(), 1):
            points = sorted(zip(self.curve.budgets, (float(result.lower or 0) for result in line), strict=True))
            known = all(map(_is_known, line))
            style = {"color": COLOURS[place % len(COLOURS)], "marker": MARKERS[place % len(MARKERS)], "ms": 4}
            label = plain(name if known else f"{name}, at least")
            ax.plot(*zip(*points, strict=True), ls="-" if known else "--", label=label, **style)
        ax.set_ylabel("adversarial risk")
        ax.legend(fontsize="small")
        return ax

    def __repr__(self) -> str:
        return with_notes(self.table(), self.notes)

    def table(self) -> str:
        first = self.curve[0]
        lines = [[str(first.threat.budget_name), "optimum", *self.audits]]
        for solution, *results in zip(self.curve, *self.audits.values(), strict=True):
            cells = [_cell(result.lower, _is_known(result)) for result in results]
            lines.append(
                [f"{solution.threat.position:.9g}", _cell(solution.lower, solution.status == "optimal"), *cells]
            )
        heading = [*data_terms(first.data), ("Threat", first.threat.family)]
        if bounds := next(iter(self.audits.values()))[0].bounds:
            heading.append(("Bounds on the features", bounds.describe()))
        return f"{aligned(heading)}\n\n{columns(lines)}"


def _is_known(result: Audit) -> bool:
    """To the digits that are shown."""
    return (result.upper or 0) - (result.lower or 0) < Fraction(1, 10**8)


def _cell(lower: Fraction | None, known: bool) -> str:
    text = decimal(lower or Fraction(0), 6, math.floor, pad=True)
    return text if known else f"at least {text}"


def audit_curve(
    models: Any, curve: Curve, *, time_limit: float | None = None, progress: Progress | None = None, **options: Any
) -> CurveAudit:
    """Audit one model, or several by name, at each budget of a curve.

    The options are `bounds`, `classes`, `batch_size` and `dtype`, as in `audit`.
    """
    call = LongCall(time_limit, progress)
    if not isinstance(curve, Curve) or not len(curve):
        raise InputError(f"audit_curve takes the result of curve, with a budget or more, not {excerpt(curve)}")
    named = dict(models) if isinstance(models, Mapping) else {"model": models}
    if not named or any(model is None for model in named.values()):
        raise InputError("audit_curve needs a model, or a mapping from names to models")
    audits = {
        str(name): _rising([Judge(call, model, one.geometry, **options).verdict(one) for one in curve])
        for name, model in named.items()
    }
    return call.deliver(CurveAudit(curve, audits))


def _rising(audits: list[Audit]) -> list[Audit]:
    """An attack that works at one budget works at every larger one."""
    best = Fraction(0)
    for place in sorted(range(len(audits)), key=lambda place: audits[place].solution.threat.strength):
        best = max(best, audits[place].lower or best)
        audits[place] = replace(audits[place], lower=best)
    return audits
