"""What `audit` returns."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from fractions import Fraction
from typing import TYPE_CHECKING

from exactrisk.certify.audit.bounds import Bounds
from exactrisk.certify.audit.extras import (
    MANY_FEATURES,
    Extras,
    FeatureCause,
    RangeRisk,
    find_causes,
    find_features,
    find_ranges,
)
from exactrisk.data import Array, decimal, listing, one_of
from exactrisk.errors import InputError
from exactrisk.results.causes import PairCause, RowCause
from exactrisk.results.proof import known_risk, statement
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike
from exactrisk.text import Fact, Record, Result, interval, value
from exactrisk.text.numbers import READABLE

if TYPE_CHECKING:
    import pandas


TABLES = {"rows": RowCause._fields, "pairs": PairCause._fields, "features": FeatureCause._fields}
SCOPE = (
    "The verdict holds only for these rows, in this space: "
    "it says nothing of another split, and a budget on embeddings says nothing about pixels"
)


class Audit(Result):
    """The model's robust risk lies between `lower` and `upper`. Without a model its fields are None.

    Those bounds are for the model's top choice. `argmax_risk` and `randomized_risk` are its loss on the
    optimal attack, less a penalty's cost: by its top choice, and by a draw from its probabilities.
    """

    solution: Solution
    extras: Extras = field(repr=False)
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
    top: int = 5  # lines of each printed table
    table: str = "rows"  # the one in `records`

    @property
    def risk(self) -> Fraction:
        """The model's robust risk, where it is known exactly."""
        if self.lower is None or self.upper is None:
            raise InputError("this audit had no model; the optimal risk is in .solution")
        return known_risk(self.lower, self.upper, "the model's risk")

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
        return self.extras.found(find_causes).pairs

    @property
    def rows(self) -> list[RowCause]:
        """The rows that cause the optimal risk, worst first."""
        return self.extras.found(find_causes).rows

    @property
    def features(self) -> list[FeatureCause]:
        """Under a box: the optimal risk with each feature fixed in turn, lowest first."""
        return self.extras.found(find_features)

    @property
    def within_range(self) -> list[RangeRisk]:
        """For a linear model without `bounds`: its risk within the data's range, then within each feature's own."""
        return self.extras.found(find_ranges)

    def _cheap_features(self) -> list[FeatureCause]:
        """A solve for each of very many features is left until the user asks for it."""
        return (
            self.features if self.solution.data.dimension <= MANY_FEATURES or find_features in self.extras.known else []
        )

    def entries(self) -> Record:
        model = claim = None
        if self.failed_rows is not None:
            names = ("lower", "upper", "excess", "clean_risk", "argmax_risk", "adversarial_risk", "within_range")
            model = {name: getattr(self, name) for name in (*names, "ties", "failed_rows", "tied_rows")}
            model |= {
                "risk": self.lower if self.lower == self.upper else None,
                "bounds": self.bounds and self.bounds.describe(),
            }
        if self.claimed_accuracy is not None:
            claim = {"accuracy": self.claimed_accuracy, "verdict": self.verdict, "scope": SCOPE}
        rows = [cause._asdict() | {"meets": sorted(cause.meets)} for cause in self.rows]
        causes = {"pairs": self.pairs, "rows": rows, "features": self._cheap_features()}
        return self.solution.entries() | {"model": model, "claim": claim} | causes

    def facts(self) -> list[Fact]:
        return [*statement(self.solution), *self._model_facts(), *self._claim_facts()]

    def _model_facts(self) -> Iterator[Fact]:
        lower, upper, excess, solution = self.lower, self.upper, self.excess, self.solution
        if lower is None or upper is None or excess is None:
            return
        if self.bounds:
            yield "Bounds on the features", self.bounds.describe()
        is_exact = lower == upper
        risk = _known(lower, upper) if self.linear or is_exact else f"{_at_least(lower)} (a lower bound only)"
        yield "Model's robust risk", risk
        for name, low, high in self.within_range:
            if high < upper and low < lower:
                yield "With a range kept", f"{_known(low, high)} within {name}"
                lower, upper = low, high
        yield "Above the optimum by", value(excess) if is_exact and solution.status == "optimal" else _at_least(excess)
        figures = {
            "With no attack": self.clean_risk,
            "On your attack": self.adversarial_risk,
            "On the attack, argmax": self.argmax_risk,
            "On the attack, randomized": self.randomized_risk,
            "Attack's cost, subtracted": self.attack_cost if solution.threat.subtracts_cost else None,
        }
        for heading, figure in figures.items():
            if figure is not None:
                yield heading, value(figure) if isinstance(figure, Fraction) else f"{figure:.9g}"
        if self.tied_rows is not None:
            rule = f"go to the model's {self.ties} class" if self.ties else "may go either way"
            if self.ties and not is_exact and solution.threat.hard:
                rule += ", and the model's rounding settles nearly equal ones"
            tied = f"rows {listing(self.tied_rows.tolist())}" if len(self.tied_rows) else "no row"
            yield "Ties", f"equal scores {rule}; that decides {tied}"

    def _claim_facts(self) -> Iterator[Fact]:
        if (claim := self.claimed_accuracy) is None:
            return
        who = "deterministic classifier" if self.solution.deterministic else "classifier"
        reason = {
            "impossible": f"no {who} passes {decimal(1 - self.solution.lower, 9, math.ceil)}",
            "possible": f"the optimal {who} reaches it",
        }.get(f"{self.verdict}", "it lies between the bounds; allow more time")
        if self.verdict != "impossible" and self.lower is not None and claim > 1 - self.lower:
            reason += "; this model's top choice does not"
        yield "Claimed accuracy", f"{decimal(claim, 12)} is {self.verdict}: {reason}"
        yield "Scope", SCOPE

    def tables(self) -> dict[str, list[Record]]:
        if not self.top:
            return {}
        rows = [
            cause._asdict() | {"meets": listing([f"{row} ({label})" for row, label in cause.meets.items()], 6)}
            for cause in self.rows[: self.top]
        ]
        features = self._cheap_features()
        fixed = [{"feature": f"{one.feature}:", "risk": interval(one.lower, one.upper)} for one in features[: self.top]]
        pairs = [pair._asdict() for pair in self.pairs[: self.top]]
        caveat = self.extras.found(find_causes).caveat
        return {
            f"Class pairs that cause the optimal risk ({len(pairs)} of {len(self.pairs):,}{caveat})": pairs,
            f"Rows that cause it, counted from 0 ({len(rows)} of {len(self.rows):,})": rows,
            f"The optimal risk with one feature fixed ({len(fixed)} of {len(features):,})": fixed,
        }

    def header(self) -> Sequence[str]:
        return TABLES[self.table]

    def records(self) -> list[Record]:
        one_of(self.table, TABLES, "the table")
        if self.table == "rows":
            return [cause._asdict() | {"meets": " ".join(map(str, cause.meets))} for cause in self.rows]
        if self.table == "pairs":
            return [pair._asdict() for pair in self.pairs]
        if not self.features:
            raise self.solution.threat.refusal("the table of features", "it needs a Box in which some feature moves")
        return [cause._asdict() for cause in self.features]

    def to_frame(self, table: str = "rows") -> pandas.DataFrame:
        """The table of "rows", of class "pairs" or of "features"."""
        return Result.to_frame(replace(self, table=table))

    def to_csv(self, path: PathLike, table: str = "rows") -> None:
        Result.to_csv(replace(self, table=table), path)


def _at_least(number: Fraction) -> str:
    return f"at least {value(number) if number.denominator < READABLE else decimal(number, 9, math.floor)}"


def _known(lower: Fraction, upper: Fraction) -> str:
    return interval(lower, upper) + (" (exact)" if lower == upper else "")
