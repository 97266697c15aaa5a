"""The attacker may move each point anywhere in a closed ball (GJK Example 2.3)."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from exactrisk.data import Dataset, Number, brief
from exactrisk.errors import InputError
from exactrisk.threats.ball_geometries import HammingBall, L1Ball, L2Ball, LinfBall
from exactrisk.threats.cosine import CosineGeometry
from exactrisk.threats.metric import Metric
from exactrisk.threats.norms import L2, METRICS
from exactrisk.threats.spatial import MetricGeometry, MetricThreat
from exactrisk.threats.threat import parameter


class Ball(MetricThreat):
    """Moves of length at most `eps` are free, and longer ones are impossible.

    `metric` is "l2", "linf", "l1", "hamming" for categorical features, or "cosine" for 1 - cos(x, z). An l2 ball can
    be given by `eps_squared` instead; its `eps` is then None unless the root is rational.
    """

    kind, noun, budget_name = "ball", "ball", "eps"

    def __init__(self, eps: Number | None = None, metric: str = "l2", *, eps_squared: Number | None = None) -> None:
        super().__init__(metric)
        if (eps is None) == (eps_squared is None):
            raise InputError("a Ball takes exactly one of eps and eps_squared")
        self.eps: Fraction | None
        if eps_squared is None:
            self.eps = parameter(eps, "eps")
            self.eps_squared = self.eps**2
        elif self.metric == "l2":
            self.eps_squared = parameter(eps_squared, "eps_squared")
            root = Fraction(math.isqrt(self.eps_squared.numerator), math.isqrt(self.eps_squared.denominator))
            self.eps = root if root**2 == self.eps_squared else None
        else:
            raise InputError(f"eps_squared is for l2 only; give eps for {self.metric}")
        self.budget, self.budget_step = self.eps, Fraction(1) if self.categorical else None
        if self.metric == "cosine":
            self.budget_bound = Fraction(1)
            if self.strength >= 1:
                raise InputError(
                    f"a cosine ball's eps is 1 - cos(x, z) and must be below 1, not {brief(self.strength)}"
                )

    @property
    def strength(self) -> Fraction:
        """The longest move as `Metric` counts distance: squared under l2, whole under Hamming."""
        if self.eps is None or self.metric == "l2":
            return self.eps_squared
        return Fraction(math.floor(self.eps)) if self.categorical else self.eps

    def with_strength(self, strength: Fraction) -> Ball:
        return Ball(eps_squared=strength) if self.metric == "l2" else Ball(strength, self.metric)

    def with_budget(self, budget: Any) -> Ball:
        return Ball(budget, self.metric)

    @property
    def position(self) -> float:
        return L2.root(self.eps_squared)

    def on(self, data: Dataset, metric: Metric | None = None) -> Any:
        if self.metric != "cosine":
            return super().on(data, metric)
        return CosineGeometry(self, data, Ball)

    def _geometry(self) -> type[MetricGeometry]:
        return {"l2": L2Ball, "linf": LinfBall, "l1": L1Ball, "hamming": HammingBall}[self.metric]

    def numbers(self) -> dict[str, Fraction]:
        return {"eps_squared": self.eps_squared} if self.eps is None else {"eps": self.eps}

    def rule(self) -> str:
        radius = f"sqrt({brief(self.eps_squared)})" if self.eps is None else brief(self.eps)
        return f"may move each point by {self.metric} distance {radius} at most (that is {METRICS[self.metric]})"
