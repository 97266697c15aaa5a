"""Which features matter: the optimal risk with each one fixed."""

from __future__ import annotations

from fractions import Fraction
from functools import partial
from typing import NamedTuple

from exactrisk.api import solve
from exactrisk.data.rationals import brief
from exactrisk.errors import NotOptimalError
from exactrisk.results.calls import LongCall
from exactrisk.results.solution import Solution

MANY_FEATURES = 50  # past this, a solve for each is done only when `.features` is asked for


class FeatureCause(NamedTuple):
    """Bounds on the optimal risk if the attacker could not change this one feature."""

    feature: str
    lower: Fraction
    upper: Fraction

    @property
    def risk(self) -> Fraction:
        if self.lower != self.upper:
            raise NotOptimalError(f"this risk is only known to lie between {brief(self.lower)} and {brief(self.upper)}")
        return self.lower


def feature_causes(solution: Solution, call: LongCall) -> list[FeatureCause]:
    """One for each feature that the threat lets move on its own. The one whose fixing helps most is first."""
    threats, causes = solution.threat.with_each_fixed(solution.data), []
    for done, (name, threat) in enumerate(threats.items()):
        lower, upper = Fraction(0), solution.upper  # a weaker attacker does no better
        if upper and not call.is_over():
            job = partial(solve, solution.data, threat, deterministic=solution.deterministic)
            fixed = call.delegate(job, min(1, 2 / (len(threats) - done)))
            lower, upper = fixed.lower, min(fixed.upper, upper)
        causes.append(FeatureCause(name, lower, upper))
    return sorted(causes, key=lambda cause: (cause.upper, cause.lower))
