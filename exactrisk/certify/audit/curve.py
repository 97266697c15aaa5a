"""Models beside the optimum, at every budget of a curve."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.certify.audit.audit import Judge
from exactrisk.certify.audit.model import Model
from exactrisk.certify.audit.result import Audit
from exactrisk.certify.curves.curve import Curve
from exactrisk.data import decimal, excerpt
from exactrisk.errors import InputError
from exactrisk.ledger import LongCall, Progress
from exactrisk.plots.style import OptionalAxes, look_of, plain
from exactrisk.text import Fact, Record, Result, is_settled


class CurveAudit(Result):
    """`audits[name]` holds that model's audit at each budget of `curve`."""

    curve: Curve
    audits: dict[str, list[Audit]]

    def entries(self) -> Record:
        models = {
            name: [{"lower": one.lower, "upper": one.upper} for one in line] for name, line in self.audits.items()
        }
        return self.curve.entries() | {"models": models}

    def facts(self) -> list[Fact]:
        bounds = next(iter(self.audits.values()))[0].bounds
        return [*self.curve.facts(), *([("Bounds on the features", bounds.describe())] if bounds else ())]

    def records(self) -> list[Record]:
        """The curve's own, with each model's bounds in further columns."""
        records = self.curve.records()
        for name, line in self.audits.items():
            for record, one in zip(records, line, strict=True):
                record |= {f"{name}_lower": one.lower, f"{name}_upper": one.upper}
        return records

    def tables(self) -> dict[str, list[Record]]:
        records = self.curve.tables()[""]
        for name, line in self.audits.items():
            for record, one in zip(records, line, strict=True):
                text = decimal(one.lower or Fraction(0), 6, math.floor, pad=True)
                record[f"{name}'s risk"] = text if _is_known(one) else f"at least {text}"
        return {"": records}

    def plot(self, ax: OptionalAxes = None) -> Any:
        """A model's line is solid where its risk is known, and dashed where it is only a lower bound."""
        axes = self.curve.plot(ax, label="optimum")
        for place, (name, line) in enumerate(self.audits.items(), 1):
            points = sorted(zip(self.curve.budgets, (float(one.lower or 0) for one in line), strict=True))
            dashes, label = ("-", name) if all(map(_is_known, line)) else ("--", f"{name}, at least")
            axes.plot(*np.transpose(points), ls=dashes, ms=4, label=plain(label), **look_of(place))
        axes.set_ylabel("adversarial risk")
        axes.legend(fontsize="small")
        return axes


def _is_known(one: Audit) -> bool:
    return one.lower is not None and one.upper is not None and is_settled(one.lower, one.upper)


def audit_curve(
    models: Model | Mapping[Any, Model],
    curve: Curve,
    *,
    time_limit: float | None = None,
    progress: Progress | None = None,
    **options: Any,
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
    notes = dict.fromkeys(f"{name}: {note}" for name, line in audits.items() for one in line for note in one.notes)
    call.stop_reason = call.stop_reason or curve.stop_reason
    return call.deliver(CurveAudit(curve, audits, **call.ending(*curve.notes, *notes)))


def _rising(audits: list[Audit]) -> list[Audit]:
    """An attack that works at one budget works at every larger one."""
    best = Fraction(0)
    for place in sorted(range(len(audits)), key=lambda place: audits[place].solution.threat.strength):
        best = max(best, audits[place].lower or best)
        audits[place] = replace(audits[place], lower=best)
    return audits
