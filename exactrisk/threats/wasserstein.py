"""The attacker may move the data to any distribution within a Wasserstein distance, and pays nothing."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from exactrisk.data.rationals import MAX_DIGITS, brief, spell
from exactrisk.errors import InputError, LimitError
from exactrisk.threats import powers
from exactrisk.threats.penalty import Penalty
from exactrisk.threats.threat import Threat, json_number, parameter


class Wasserstein(Penalty):
    """Any moves whose mean distance^power is at most radius^power. Labels stay.

    Under a whole power, `mean_cost` can give radius^power instead; `radius` is then None unless the root is rational.

    The geometry is that of the penalty at tau = 1, so a cost is a plain distance^power. Costs are not taken
    off the error: their mean must stay within the `allowance`.
    """

    kind, budget_name = "wasserstein", "radius"
    allowance: tuple[Fraction, Fraction]

    def __init__(self, radius: Any = None, power: Any = 2, metric: str = "l2", *, mean_cost: Any = None) -> None:
        super().__init__(1, power, metric)
        if (radius is None) == (mean_cost is None):
            raise InputError("a Wasserstein ball takes exactly one of radius and mean_cost")
        if mean_cost is None:
            self.budget = parameter(radius, "the radius")
            if math.log10(max(self.budget.numerator, self.budget.denominator)) * self.power > MAX_DIGITS:
                raise LimitError(f"radius^power passes the limit of {MAX_DIGITS:,} digits; use a shorter radius")
            self.allowance = powers.power(self.budget, self.power)
        elif self.power.denominator == 1:
            cost, degree = parameter(mean_cost, "mean_cost"), self.power.numerator
            root = Fraction(*(powers.whole_root(part, degree) for part in cost.as_integer_ratio()))
            self.budget, self.allowance = root if root**degree == cost else None, (cost, cost)
        else:
            raise InputError("mean_cost is for whole powers only; give the radius")
        self.radius = self.budget

    @property
    def strength(self) -> Fraction:
        """radius^power under a whole power, and otherwise the radius."""
        return self.allowance[0] if self.power.denominator == 1 else super().strength

    def with_strength(self, strength: Fraction) -> Threat:
        if self.power.denominator == 1:
            return Wasserstein(None, self.power, self.metric, mean_cost=strength)
        return self.with_budget(strength)

    def with_budget(self, budget: Any) -> Threat:
        return Wasserstein(budget, self.power, self.metric)

    @property
    def position(self) -> float:
        if self.radius is not None:
            return float(min(self.radius, Fraction(1e308)))
        logarithm = math.log(self.strength.numerator) - math.log(self.strength.denominator)
        return math.exp(min(logarithm / self.power, 709))

    def priced(self, multiplier: Fraction) -> Threat:
        """The penalty that charges `multiplier` for each unit of the allowance. At 0 no cost matters."""
        return Penalty(1 / multiplier, self.power, self.metric) if multiplier else self

    @property
    def family(self) -> str:
        return f"{self.metric} Wasserstein ball, power = {brief(self.power)}"

    def _size(self) -> tuple[str, Fraction]:
        return ("mean_cost", self.strength) if self.radius is None else ("radius", self.radius)

    def describe(self) -> str:
        name, value = self._size()
        return f"{self.metric} Wasserstein ball, {name} = {brief(value)}, power = {brief(self.power)}"

    def rule(self) -> str:
        power = brief(self.power)
        limit = brief(self.strength) if self.radius is None else f"({brief(self.radius)})^{power}"
        return f"may move each point, as long as the mean of ({self.metric} distance)^{power} is at most {limit}"

    def flags(self) -> list[str] | None:
        if self.radius is None:
            return None
        return ["--metric", self.metric, "--wasserstein", spell(self.radius), "--power", spell(self.power)]

    def __repr__(self) -> str:
        name, value = self._size()
        return f"Wasserstein({name}={spell(value)!r}, power={spell(self.power)!r}, metric={self.metric!r})"

    def to_json(self) -> dict[str, Any]:
        name, value = self._size()
        return {"kind": self.kind, "metric": self.metric, name: spell(value), "power": spell(self.power)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Wasserstein:
        numbers = {name: json_number(fields[name], name) for name in ("radius", "mean_cost") if name in fields}
        return cls(power=json_number(fields["power"], "power"), metric=fields["metric"], **numbers)
