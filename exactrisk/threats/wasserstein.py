"""The attacker may move the data to any distribution within a Wasserstein distance, and pays nothing."""

from __future__ import annotations

import math
from fractions import Fraction

from exactrisk.data import Number, brief
from exactrisk.data.rationals import MAX_DIGITS
from exactrisk.errors import InputError, LimitError
from exactrisk.threats import powers
from exactrisk.threats.penalty import Penalty
from exactrisk.threats.spatial import RootedThreat
from exactrisk.threats.threat import Threat


class Wasserstein(RootedThreat, Penalty):
    """Any moves whose mean distance^power is at most radius^power. Labels stay.

    Under a whole power, `mean_cost` can give radius^power instead; `radius` is then None unless the root is rational.

    The geometry is that of the penalty at tau = 1, so a cost is a plain distance^power. Costs are not taken
    off the error: their mean must stay within the `allowance`.
    """

    kind, noun, budget_name, raised_name = "wasserstein", "Wasserstein ball", "radius", "mean_cost"
    allowance: tuple[Fraction, Fraction]

    def __init__(
        self, radius: Number | None = None, power: Number = 2, metric: str = "l2", *, mean_cost: Number | None = None
    ) -> None:
        super().__init__(1, power, metric)
        if self.power.denominator == 1:
            self.degree = self.power.numerator
        elif mean_cost is not None:
            raise InputError("mean_cost is for whole powers only; give the radius")
        self._take_budget(radius, mean_cost)
        self.radius = self.budget
        if self.radius and math.log10(max(self.radius.as_integer_ratio())) * self.power > MAX_DIGITS:
            raise LimitError(f"radius^power passes the limit of {MAX_DIGITS:,} digits; use a shorter radius")
        self.allowance = powers.power(self.strength, self.power / self.degree)

    def priced(self, multiplier: Fraction) -> Threat:
        """The penalty that charges `multiplier` for each unit of the allowance. At 0 no cost matters."""
        return Penalty(1 / multiplier, self.power, self.metric) if multiplier else self

    def numbers(self) -> dict[str, Fraction]:
        return super().numbers() | {"power": self.power}

    def rule(self) -> str:
        power = brief(self.power)
        limit = brief(self.strength) if self.radius is None else f"({brief(self.radius)})^{power}"
        return f"may move each point, as long as the mean of ({self.metric} distance)^{power} is at most {limit}"
