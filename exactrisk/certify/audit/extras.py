"""The parts of an audit that take work of their own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple, TypeVar

from exactrisk.api import solve
from exactrisk.certify.audit.bounds import Bounds, own_range
from exactrisk.certify.audit.linear import LinearModel
from exactrisk.certify.audit.linear_risk import linear_risk
from exactrisk.data import Array
from exactrisk.ledger import LongCall
from exactrisk.results.causes import Causes, PairCause, RowCause
from exactrisk.results.proof import known_risk
from exactrisk.results.solution import Solution
from exactrisk.threats.abilities import Columnwise

Found = TypeVar("Found")
MANY_FEATURES = 50  # past this, a solve for each is done only when `.features` is asked for


class FeatureCause(NamedTuple):
    """Bounds on the optimal risk if the attacker could not change this one feature."""

    feature: str
    lower: Fraction
    upper: Fraction

    @property
    def risk(self) -> Fraction:
        return known_risk(self.lower, self.upper)


class RangeRisk(NamedTuple):
    """A linear model's robust risk if no feature may leave a range that the data itself suggests."""

    name: str
    lower: Fraction
    upper: Fraction


class Blame(NamedTuple):
    pairs: list[PairCause]
    rows: list[RowCause]
    caveat: str


@dataclass(eq=False)
class Extras:
    """Each part is found when it is first asked for, unless a call has found it before."""

    solution: Solution
    rule: tuple[LinearModel, Array] | None = None  # with each row's position among its classes; if it had no bounds
    known: dict[object, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def found(self, find: Callable[[Extras, LongCall], Found], call: LongCall | None = None) -> Found:
        if find not in self.known:
            own = call or LongCall()
            part = find(self, own)
            self.known[find] = part if call else own.deliver(part)
        return self.known[find]


def find_causes(extras: Extras, call: LongCall) -> Blame:
    found = []

    def job(caveat: str = "") -> None:
        causes = Causes(extras.solution, quick=bool(caveat))
        found.append(Blame(causes.pairs(), causes.rows(), caveat))

    if note := call.attempt(job):
        job(", from one attack")
        extras.notes.append(f"{note}, so the pairs and rows come from one attack, and another may blame others")
    return found[-1]


def find_ranges(extras: Extras, call: LongCall) -> list[RangeRisk]:
    found, geometry = [], extras.solution.geometry

    def job(rule: LinearModel, seats: Array) -> None:
        own = own_range(geometry.data)
        overall = Bounds(0 * own.low + own.low.min(), 0 * own.high + own.high.max())
        ranges = {f"the data's range, {overall.describe()}": overall}
        if (own.low != overall.low).any() or (own.high != overall.high).any():
            ranges["each feature's own range"] = own
        for name, bounds in ranges.items():
            if risk := linear_risk(rule, seats, geometry, bounds):
                found.append(RangeRisk(name, risk.lower, risk.upper))

    if extras.rule and (note := call.attempt(partial(job, *extras.rule))):
        extras.notes.append(f"{note}, so the model's risk within the data's range is not known")
    return list(found)


def find_features(extras: Extras, call: LongCall) -> list[FeatureCause]:
    """One for each feature that the threat lets move on its own. The one whose fixing helps most is first."""
    solution = extras.solution
    threats = solution.threat.with_each_fixed(solution.data) if isinstance(solution.threat, Columnwise) else {}
    causes = []
    for done, (name, threat) in enumerate(threats.items()):
        lower, upper = Fraction(0), solution.upper  # a weaker attacker does no better
        if upper and not call.is_over():
            job = partial(solve, solution.data, threat, deterministic=solution.deterministic)
            fixed = call.delegate(job, min(1, 2 / (len(threats) - done)))
            lower, upper = fixed.lower, min(fixed.upper, upper)
        causes.append(FeatureCause(name, lower, upper))
    return sorted(causes, key=lambda cause: (cause.upper, cause.lower))
