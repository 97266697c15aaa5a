"""A whole threat in one short file, to show that nothing outside `threats/` needs to know of one."""

from fractions import Fraction

import numpy as np

from exactrisk.data.rationals import Rationals
from exactrisk.threats.base import Costs, Geometry
from exactrisk.threats.threat import Threat, parameter


class Brighten(Threat):
    """The attacker may add one amount t, from 0 to eps, to all the features, and pays `price` times t."""

    kind, budget_name = "brighten", "eps"

    def __init__(self, eps, price=0):
        self.budget, self.price = parameter(eps, "eps"), parameter(price, "price")
        self.hard = not self.price

    @property
    def family(self):
        return f"brightening at the price {self.price}"

    def on(self, data):
        return Brightening(self, data)

    def terms(self):
        return {"eps": self.budget, "price": self.price}


class Brightening(Geometry):
    def moves(self, rows, point):
        def cost(rises):
            allowed = len(set(rises)) == 1 and 0 <= rises[0] <= self.threat.budget
            return Fraction(rises[0] * self.threat.price) if allowed else None

        return Costs.of(map(cost, np.array(point) - self.data.points.fractions(rows)))

    def meeting_point(self, group, witnesses):
        """At the brightest member."""
        return Rationals.of(max(self.data.points.fractions(np.array(group)), key=sum))
