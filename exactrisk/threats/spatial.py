"""What balls and penalties share: their costs depend on a metric."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, Self

import numpy as np

from exactrisk.data import Array, Dataset, ExactArray, Number, Rationals, brief
from exactrisk.errors import InputError
from exactrisk.runtime import blocks
from exactrisk.threats.base import Conflicts, Geometry
from exactrisk.threats.groups import Group, Pairs
from exactrisk.threats.metric import Metric
from exactrisk.threats.norms import HAMMING, L2, NORMS, check_metric
from exactrisk.threats.powers import rational_power
from exactrisk.threats.threat import Threat, json_number, parameter


class MetricThreat(Threat):
    noun: str  # what follows the metric in its name

    def __init__(self, metric: str) -> None:
        self.metric = check_metric(metric)
        self.categorical = self.metric == HAMMING.name
        self.norm = None if self.categorical else NORMS.get(self.metric)

    def on(self, data: Dataset, metric: Metric | None = None) -> Any:
        """Several budgets can share one `metric`."""
        return self._geometry()(self, data, metric or Metric(self.metric, data.points))

    def numbers(self) -> dict[str, Fraction]:
        """Its terms but the metric, with the budget first."""
        raise NotImplementedError

    def terms(self) -> dict[str, Any]:
        return {**self.numbers(), "metric": self.metric}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Threat:
        numbers = {name: json_number(term, name) for name, term in cls.own_terms(fields).items() if name != "metric"}
        if "power" not in numbers and not cls.hard:  # it must not be left to a default
            raise KeyError("power")
        return cls(metric=fields["metric"], **numbers)

    def _words(self, skipped: int) -> str:
        numbers = [f"{name} = {brief(number)}" for name, number in self.numbers().items()]
        return ", ".join([f"{self.metric} {self.noun}", *numbers[skipped:]])

    @property
    def family(self) -> str:
        return self._words(1)

    def describe(self) -> str:
        return self._words(0)

    def flags(self) -> list[str] | None:
        options = {"radius": "wasserstein", "eps_squared": "eps-squared"}
        terms = {options.get(name, name): term for name, term in self.to_json().items() if name != "kind"}
        return None if "mean_cost" in terms else [word for name, term in terms.items() for word in (f"--{name}", term)]

    def _geometry(self) -> type[MetricGeometry]:
        raise NotImplementedError


class RootedThreat(MetricThreat):
    """Its budget can be given by its `degree`-th power, and is None if that has no rational root."""

    budget_name: str
    raised_name: str

    def _take_budget(self, budget: Number | None, raised: Number | None) -> None:
        if (budget is None) == (raised is None):
            raise InputError(f"a {self.noun} takes exactly one of {self.budget_name} and {self.raised_name}")
        if raised is None:
            self.budget = parameter(budget, self.budget_name)
        else:
            self._raised = parameter(raised, self.raised_name)
            self.budget = rational_power(self._raised, Fraction(1, self.degree))

    @property
    def strength(self) -> Fraction:
        return self._raised if self.budget is None else super().strength

    def numbers(self) -> dict[str, Fraction]:
        return {self.raised_name: self._raised} if self.budget is None else {self.budget_name: self.budget}

    def with_budget(self, budget: Any) -> Self:
        return self._with_first_term(self.budget_name, budget)

    def with_strength(self, strength: Fraction) -> Self:
        return self._with_first_term(self.raised_name if self.degree > 1 else self.budget_name, strength)

    def _with_first_term(self, name: str, number: Any) -> Self:
        _, *others = self.terms().items()
        return type(self)(**dict([(name, number), *others]))


class MetricGeometry(Geometry):
    metric: Metric

    def __init__(self, threat: MetricThreat, data: Dataset, metric: Metric) -> None:
        super().__init__(threat, data)
        self.metric = metric

    def pair_batches(self, rows: Array, labels: Array) -> Iterator[Pairs]:
        return self.metric.pairs_within(rows, labels, self.pair_limit)

    def pair_values(self, first: Array, second: Array) -> Array:
        pairs = Pairs(first, second, self.metric.measure(first, second, self.metric.bracket(self.pair_limit)[1]))
        return np.where(self.metric.within(pairs, self.pair_limit), pairs.values, np.inf)

    def under(self, threat: Threat) -> Geometry:
        if isinstance(threat, MetricThreat) and threat.metric == self.metric.name:
            return threat.on(self.data, self.metric)
        return threat.on(self.data)

    def narrow(self, wider: Conflicts) -> Conflicts:
        return Conflicts(wider.covered, wider.pairs.take(self.metric.within(wider.pairs, self.pair_limit)))

    def whole(self, group: Group) -> Array:
        """The members' points, as integers in multiples of the data's step."""
        return self.data.points.whole(np.array(group))

    def mix(self, group: Group, shares: Rationals | None = None) -> Rationals:
        """The members' mean, or their weighted mean."""
        weights = np.ones(len(group), dtype=object) if shares is None else shares.numerators
        return (Rationals(weights @ self.whole(group), sum(weights)) * self.data.points.step).reduced()

    # No check rests on the rest.

    def pair_table(self, rows: Array) -> Array:
        if self.metric.norm != L2 or not 1e-15 < self.metric.span < 1e15:
            return super().pair_table(rows)
        frame, labels = self.metric.frame[rows], self.data.labels[rows]
        frame = (frame - frame.mean(axis=0)).astype(np.float32)
        table, squares = frame @ frame.T, L2.lengths(frame)
        limit = min(self.metric.bracket(self.pair_limit)[1], 1e38)
        for block in blocks(len(rows), 1, 64):
            part = table[block]
            np.maximum(squares[block, None] + squares - 2 * part, 0, out=part)
            np.putmask(part, (part > limit) | (labels[block, None] == labels), np.inf)
        return table

    def _half_distances(self, first: Array, second: Array) -> Array:
        norm = self.metric.norm
        unit = 1.0 if self.threat.categorical else norm.root(self.metric.unit)
        return self.metric.measure(first, second) ** (1 / norm.exponent) * (unit / 2)

    def float_meetings(self, members: Array) -> Array | float:
        return self.float_mean(self.data.points.values[members]) if members.shape[1] == 2 else math.nan

    def float_mean(self, values: Array) -> Array:
        """Of the data's values, over the second axis. A mean of whole numbers is rounded only once."""
        points, size = self.data.points, values.shape[1]
        if values.dtype.kind == "f":
            return ExactArray((values / np.float64(size)).sum(axis=1), points.unit).floats()
        return ExactArray(
            values.sum(axis=1, dtype=object if values.dtype == object else float), points.unit / size
        ).floats()
