"""What `audit` returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from exactrisk.certify.audit.bounds import Bounds, own_range
from exactrisk.certify.audit.features import FeatureCause, feature_causes
from exactrisk.certify.audit.linear import LinearModel
from exactrisk.certify.audit.linear_risk import linear_risk
from exactrisk.data.rationals import Array, brief
from exactrisk.errors import InputError, NotOptimalError
from exactrisk.results.calls import LongCall
from exactrisk.results.causes import Causes, PairCause, RowCause
from exactrisk.results.solution import Solution
from exactrisk.runtime.files import PathLike, write_text

if TYPE_CHECKING:
    import pandas

Found = TypeVar("Found")


class RangeRisk(NamedTuple):
    """A linear model's robust risk if no feature may leave a range that the data itself suggests."""

    name: str
    lower: Fraction
    upper: Fraction


@dataclass(eq=False)
class Extras:
    """The parts of an audit that take work of their own. They are found when first asked for, or all in one call."""

    solution: Solution
    rule: tuple[LinearModel, Array] | None = None  # with each row's position among its classes; if it had no bounds
    causes: tuple[list[PairCause], list[RowCause]] | None = None
    features: list[FeatureCause] | None = None
    ranges: list[RangeRisk] | None = None
    notes: list[str] = field(default_factory=list)

    def find_causes(self, call: LongCall) -> tuple[list[PairCause], list[RowCause]]:
        found = []

        def job(quick: bool = False) -> None:
            causes = Causes(self.solution, quick)
            found.append((causes.pairs(), causes.rows()))

        if self.causes is None:
            if note := call.attempt(job):
                job(quick=True)
                self.notes.append(f"{note}, so the pairs and rows come from one attack, and another may blame others")
            self.causes = found[-1]
        return self.causes

    def find_features(self, call: LongCall) -> list[FeatureCause]:
        if self.features is None:
            self.features = feature_causes(self.solution, call)
        return self.features

    def find_ranges(self, call: LongCall) -> list[RangeRisk]:
        found: list[RangeRisk] = []
        geometry = self.solution.geometry

        def job() -> None:
            assert self.rule
            own = own_range(geometry.data)
            overall = Bounds(0 * own.low + own.low.min(), 0 * own.high + own.high.max())
            ranges = {f"the data's range, {overall.describe()}": overall}
            if (own.low != overall.low).any() or (own.high != overall.high).any():
                ranges["each feature's own range"] = own
            for name, bounds in ranges.items():
                if risk := linear_risk(*self.rule, geometry, bounds):
                    found.append(RangeRisk(name, risk.lower, risk.upper))

        if self.ranges is None:
            if self.rule and (note := call.attempt(job)):
                self.notes.append(f"{note}, so the model's risk within the data's range is not known")
            self.ranges = list(found)
        return self.ranges


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The model's robust risk lies between `lower` and `upper`. Without a model its fields are None.

    Those bounds are for the model's top choice. `argmax_risk` and `randomized_risk` are its loss on the
    optimal attack, less a penalty's cost: by its top choice, and by a draw from its probabilities.
    """

    solution: Solution
    extras: Extras
    claimed_accuracy: Fraction | None = None
    bounds: Bounds | None = None
    lower: Fraction | None = None
    upper: Fraction | None = None
    clean_risk: Fraction | None = None
    argmax_risk: Fraction | None = None
    randomized_risk: float | None = None
    adversarial_risk: Fraction | None = None  # its error at the user's own points
    attack_cost: float | None = None
    linear: bool = False
    ties: str | None = None  # of a linear model: "first", "last", or None if its tie rule is not known
    failed_rows: Array | None = None  # the user's rows at which the model is shown to lose
    tied_rows: Array | None = None  # of a linear model: those whose fate its tie rule decides
    own_notes: tuple[str, ...] = ()

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.solution.notes, *self.own_notes, *self.extras.notes)

    @property
    def risk(self) -> Fraction:
        """The model's robust risk, where it is known exactly."""
        if self.lower is None or self.upper is None:
            raise InputError("this audit had no model; the optimal risk is in .solution")
        if self.lower != self.upper:
            raise NotOptimalError(
                f"the model's risk is only known to lie between {brief(self.lower)} and {brief(self.upper)}; "
                "use .lower and .upper"
            )
        return self.lower

    @property
    def excess(self) -> Fraction | None:
        """The model's robust risk exceeds the optimum by at least this much."""
        return None if self.lower is None else max(self.lower - self.solution.upper, Fraction(0))

    @property
    def verdict(self) -> str | None:
        """Whether any classifier has the claimed accuracy on these rows, in this space."""
        if self.claimed_accuracy is None:
            return None
        if self.claimed_accuracy > 1 - self.solution.lower:
            return "impossible"
        return "possible" if self.claimed_accuracy <= 1 - self.solution.upper else "undecided"

    @property
    def pairs(self) -> list[PairCause]:
        """The pairs of classes that cause the optimal risk, worst first."""
        return _now(self.extras.find_causes)[0]

    @property
    def rows(self) -> list[RowCause]:
        """The rows that cause the optimal risk, worst first."""
        return _now(self.extras.find_causes)[1]

    @property
    def features(self) -> list[FeatureCause]:
        """Under a box: the optimal risk with each feature fixed in turn, lowest first."""
        return _now(self.extras.find_features)

    @property
    def within_range(self) -> list[RangeRisk]:
        """For a linear model without `bounds`: its risk within the data's range, then within each feature's own."""
        return _now(self.extras.find_ranges)

    def to_frame(self, table: str = "rows") -> pandas.DataFrame:
        """The table of "rows", of class "pairs" or of "features"."""
        import pandas

        from exactrisk.certify.audit.display import table_of

        columns, lines = table_of(self, table)
        return pandas.DataFrame(lines, columns=columns)

    def to_csv(self, path: PathLike, table: str = "rows") -> None:
        from exactrisk.certify.audit.display import table_csv

        write_text(path, table_csv(self, table))

    def __repr__(self) -> str:
        from exactrisk.certify.audit.display import summary

        return summary(self)


def _now(find: Callable[[LongCall], Found]) -> Found:
    call = LongCall()
    return call.deliver(find(call))
