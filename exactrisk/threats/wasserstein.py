"""The attacker may move the data to any distribution within a Wasserstein distance, and pays nothing."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from exactrisk.data import Number, brief
from exactrisk.data.rationals import MAX_DIGITS
from exactrisk.errors import InputError, LimitError
from exactrisk.threats import powers
from exactrisk.threats.penalty import Penalty
from exactrisk.threats.threat import Threat, parameter


class Wasserstein(Penalty):
    """Any moves whose mean distance^power is at most radius^power. Labels stay.

    Under a whole power, `mean_cost` can give radius^power instead; `radius` is then None unless the root is rational.

    The geometry is that of the penalty at tau = 1, so a cost is a plain distance^power. Costs are not taken
    off the error: their mean must stay within the `allowance`.
    """

    kind, noun, budget_name = "wasserstein", "Wasserstein ball", "radius"
    allowance: tuple[Fraction, Fraction]

    def __init__(
        self, radius: Number | None = None, power: Number = 2, metric: str = "l2", *, mean_cost: Number | None = None
    ) -> None:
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

    def numbers(self) -> dict[str, Fraction]:
        size = {"mean_cost": self.strength} if self.radius is None else {"radius": self.radius}
        return size | {"power": self.power}

    def rule(self) -> str:
        power = brief(self.power)
        limit = brief(self.strength) if self.radius is None else f"({brief(self.radius)})^{power}"
        return f"may move each point, as long as the mean of ({self.metric} distance)^{power} is at most {limit}"
