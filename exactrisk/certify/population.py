"""From the sample's optimal risk to the population's."""

from __future__ import annotations

import math
from dataclasses import field
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data import Dataset, Number, brief, decimal, exact, excerpt
from exactrisk.errors import InputError
from exactrisk.proof.check import attack_bound
from exactrisk.results.proof import Proof
from exactrisk.text import Fact, Result, terms

GRID = 10**12


class PopulationBound(Result, eq=True):
    """With probability `confidence`, the population's optimal risk is at least `lower`.

    `margin` is what was taken off the sample's bound, rounded up. If `fixed_shares`, the population is
    the one whose classes have the shares that they have in the sample.
    """

    lower: Fraction
    margin: Fraction
    confidence: Fraction
    fixed_shares: bool
    terms: list[Fact] = field(repr=False)  # the data and the threat

    def __float__(self) -> float:
        return float(self.lower)

    def facts(self) -> list[Fact]:
        shares = ", from a population with these class shares" if self.fixed_shares else ""
        lower, confidence = decimal(self.lower, 6, math.floor), decimal(100 * self.confidence, 12, math.floor)
        return [
            *self.terms,
            ("Population's optimal risk", f"at least {lower} with {confidence}% confidence"),
            (
                "That assumes",
                f"rows drawn independently{shares}, and a threat fixed beforehand; no upper bound follows",
            ),
        ]


def proportion(value: Any, name: str) -> Fraction:
    """A number from 0 to 1, such as 0.95, "19/20" or "95%"."""
    percent = isinstance(value, str) and value.strip().endswith("%")
    number = exact(value.strip()[:-1], name) / 100 if percent else exact(value, name)
    if not 0 <= number <= 1:
        raise InputError(f"{name} must be from 0 to 1, such as 0.95 or 95%, not {excerpt(value)}")
    return number


def sampling_margin(data: Dataset, confidence: Number) -> Fraction:
    """Hoeffding's sqrt(log(1/delta) * sum(w^2) / 2), which is sqrt(log(1/delta) / 2n) for equal weights."""
    delta = 1 - proportion(confidence, "the confidence")
    if delta in (0, 1):
        raise InputError(f"the confidence must lie strictly between 0 and 1, not {brief(1 - delta)}")
    if data.options.scale in ("std", "range"):
        raise InputError(
            f"the population bound needs a threat that was fixed beforehand, and the scale {data.options.scale} "
            "comes from this sample; give the factors as numbers, chosen without these rows"
        )
    weights = data.weights.numerators
    if (weights != weights[np.unique(data.labels, return_index=True)[1]][data.labels]).any():
        raise InputError(
            "the population bound needs independent draws, with one weight for all rows of a class; "
            "leave out the weights (priors are fine), or repeat each row as often as it was drawn"
        )
    squares = data.weights.dot(data.weights)
    with localcontext(prec=50):
        surprise = (Decimal(delta.denominator) / delta.numerator).ln()
        margin = (surprise * squares.numerator / (2 * squares.denominator)).sqrt()
        return Fraction(math.floor(margin * GRID + Decimal("1e-9")) + 1, GRID)


def population_bound(solution: Proof, confidence: Number = "0.95") -> PopulationBound:
    """A lower confidence bound on the optimal risk of the population that the rows were drawn from.

    The population's best classifier loses between 0 and 1 on each row, so its sample risk, which is at
    least the sample's optimum, is near its true risk. The threat must be fixed before the data is seen.
    A sample gives no such upper bound. That classifier may randomize, so of a deterministic solution
    only the attack counts.
    """
    if not isinstance(solution, Proof):
        raise InputError(f"population_bound takes the result of solve or verify, not {excerpt(solution)}")
    data = solution.data
    margin = sampling_margin(data, confidence)
    fixed = data.options.per_class is not None or len(set(data.weights.numerators)) > 1
    level = proportion(confidence, "the confidence")
    lower = solution.lower
    if solution.deterministic:
        claim = solution.certificate
        lower = attack_bound(claim.threat.on(data), claim.groups, claim.masses, claim.witnesses)
    return PopulationBound(max(lower - margin, Fraction(0)), margin, level, fixed, terms(data, solution.threat))
