"""The attacker may move the data to any distribution within a Wasserstein distance, and pays nothing."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from exactrisk.data.rationals import MAX_DIGITS, brief, spell
from exactrisk.errors import LimitError
from exactrisk.threats import powers
from exactrisk.threats.penalty import Penalty
from exactrisk.threats.threat import Threat, json_number, parameter


class Wasserstein(Penalty):
    """Any moves whose mean distance^power is at most radius^power. Labels stay.

    Its geometry is that of the penalty at tau = 1, so a cost is a plain distance^power. The costs are
    not taken off the error: they must stay within the `allowance`.
    """

    kind, budget_name = "wasserstein", "radius"

    def __init__(self, radius: Any, power: Any = 2, metric: str = "l2") -> None:
        super().__init__(1, power, metric)
        self.budget = self.radius = parameter(radius, "the radius")
        if math.log10(max(self.radius.numerator, self.radius.denominator)) * self.power > MAX_DIGITS:
            raise LimitError(f"radius^power is longer than the limit of {MAX_DIGITS:,} digits; use a shorter radius")
        self.allowance = powers.power(self.radius, self.power)

    def priced(self, multiplier: Fraction) -> Threat:
        """The penalty that charges `multiplier` for each unit of the allowance. At 0 no cost matters."""
        return Penalty(1 / multiplier, self.power, self.metric) if multiplier else self

    @property
    def family(self) -> str:
        return f"{self.metric} Wasserstein ball, power = {brief(self.power)}"

    def describe(self) -> str:
        return f"{self.metric} Wasserstein ball, radius = {brief(self.radius)}, power = {brief(self.power)}"

    def rule(self) -> str:
        power = brief(self.power)
        return (
            f"may move each point, as long as the mean of ({self.metric} distance)^{power} "
            f"is at most ({brief(self.radius)})^{power}"
        )

    def flags(self) -> list[str]:
        return ["--metric", self.metric, "--wasserstein", spell(self.radius), "--power", spell(self.power)]

    def __repr__(self) -> str:
        return f"Wasserstein(radius={spell(self.radius)!r}, power={spell(self.power)!r}, metric={self.metric!r})"

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "metric": self.metric, "radius": spell(self.radius), "power": spell(self.power)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Wasserstein:
        return cls(json_number(fields["radius"], "radius"), json_number(fields["power"], "power"), fields["metric"])
