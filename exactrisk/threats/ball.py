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
from exactrisk.threats.norms import METRICS
from exactrisk.threats.spatial import MetricGeometry, RootedThreat


class Ball(RootedThreat):
    """Moves of length at most `eps` are free, and longer ones are impossible.

    `metric` is "l2", "linf", "l1", "hamming" for categorical features, or "cosine" for 1 - cos(x, z). An l2 ball can
    be given by `eps_squared` instead; its `eps` is then None unless the root is rational.
    """

    kind, noun, budget_name, raised_name = "ball", "ball", "eps", "eps_squared"

    def __init__(self, eps: Number | None = None, metric: str = "l2", *, eps_squared: Number | None = None) -> None:
        super().__init__(metric)
        if self.metric == "l2":
            self.degree = 2
        elif eps_squared is not None:
            raise InputError(f"`eps_squared=` is for l2 only; give `eps=` for {self.metric}")
        self._take_budget(eps, eps_squared)
        self.eps, self.eps_squared = self.budget, self.strength if self.budget is None else self.budget**2
        if self.categorical:
            self.budget_step = Fraction(1)
        if self.metric == "cosine":
            self.budget_bound = Fraction(1)
            if self.strength >= 1:
                raise InputError(
                    f"a cosine ball's eps is 1 - cos(x, z) and must be below 1, not {brief(self.strength)}"
                )

    @property
    def strength(self) -> Fraction:
        """The longest move as `Metric` counts distance: squared under l2, whole under Hamming."""
        return Fraction(math.floor(super().strength)) if self.categorical else super().strength

    def on(self, data: Dataset, metric: Metric | None = None) -> Any:
        if self.metric != "cosine":
            return super().on(data, metric)
        return CosineGeometry(self, data, Ball)

    def _geometry(self) -> type[MetricGeometry]:
        return {"l2": L2Ball, "linf": LinfBall, "l1": L1Ball, "hamming": HammingBall}[self.metric]

    def rule(self) -> str:
        radius = f"sqrt({brief(self.eps_squared)})" if self.eps is None else brief(self.eps)
        return f"may move each point by {self.metric} distance {radius} at most (that is {METRICS[self.metric]})"
