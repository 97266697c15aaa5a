"""The least cross-entropy of any classifier under attack (Bhagoji et al. 2021; Dai et al. 2023)."""

from __future__ import annotations

import math
from fractions import Fraction

from exactrisk.certify.entropy.columns import solve_by_columns
from exactrisk.certify.entropy.cuts import solve_by_cuts
from exactrisk.certify.entropy.ledger import GAP, EntropyLedger
from exactrisk.data import Array, Dataset, Number, Rationals, decimal, float_above, float_below, significant
from exactrisk.errors import InputError
from exactrisk.ledger import Ledger, LongCall, Progress
from exactrisk.solvers.randomized.greedy import stack_classes
from exactrisk.text import Fact, Record, Result, terms
from exactrisk.threats import Data, Groups, Labels, Priors, Threat, Weights, problem, takes_dataset

DIGITS = 12  # of a bound; later ones would only show the last steps of the solver


class CrossEntropy(Result):
    """Proved bounds in nats, rounded outward. `status` is "converged" (within 1e-9) or "bounded".

    `potentials` are a classifier's, and prove `upper`. `masses` on `groups` that can meet prove `lower`; a row
    there stands for all rows with its point and label.
    """

    lower: float
    upper: float
    status: str
    potentials: Rationals
    groups: Groups
    masses: Rationals
    data: Dataset
    threat: Threat
    seconds: float

    @property
    def gap(self) -> float:
        return float_above(Fraction(self.upper) - Fraction(self.lower))

    @property
    def probabilities(self) -> Array:
        """For each row, the probability that the classifier gives its label anywhere in its ball."""
        return self.potentials.floats()

    def entries(self) -> Record:
        bounds = {"status": self.status, "lower": self.lower, "upper": self.upper, "unit": "nats"}
        rows = {"rows": self.data.source_rows, "probabilities": self.probabilities}
        return bounds | {"threat": self.threat, "data": self.data} | rows

    def facts(self) -> list[Fact]:
        low, high = decimal(Fraction(self.lower), 10, math.floor), decimal(Fraction(self.upper), 10, math.ceil)
        return [
            *terms(self.data, self.threat),
            ("Least cross-entropy", f"between {low} and {high} nats"),
            ("Status", f"{self.status}: the gap is {self.gap:.2g}, and both bounds are proved"),
        ]


@takes_dataset
def cross_entropy(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    weights: Weights = None,
    priors: Priors = None,
    time_limit: float | None = None,
    gap: Number | None = None,
    progress: Progress | None = None,
) -> CrossEntropy:
    """The least mean of -log(the true label's probability) under attack, if each move is free or impossible.

    The arguments are those of `solve`. A `time_limit`, or a `gap` in nats, stops it with the bounds so far.
    """
    call = LongCall(time_limit, progress, gap)
    data, threat = problem(X, y, threat, weights, priors)
    geometry = threat.on(data)
    if not geometry.hard:
        raise InputError(
            f"cross-entropy needs moves that are free or impossible, unlike those of the {threat.describe()}; "
            "use a ball"
        )
    ledger = EntropyLedger(geometry)
    note = call.attempt(lambda: _close(ledger), ledger)
    (lower, groups, masses), (upper, potentials) = ledger.proved.dual, ledger.proved.primal
    status, ending = ("converged", {}) if upper - lower <= GAP else ("bounded", call.ending(note))
    bounds = _below(lower), 0.0 - _below(-upper)
    return call.deliver(CrossEntropy(*bounds, status, potentials, groups, masses, data, threat, call.elapsed, **ending))


def _below(bound: Fraction) -> float:
    return min(float(significant(bound, DIGITS, math.floor)), float_below(bound))


def _close(ledger: EntropyLedger) -> None:
    data = ledger.data
    present = data.class_weights.numerators > 0
    if present.sum() == 1:
        return
    # Where the budget joins everything the priors are optimal, and the conflicts might not fit in memory.
    balanced = Ledger(ledger.geometry.threat.on(data.with_priors(present.astype(int))))
    stack_classes(balanced)
    if balanced.lower == balanced.upper:
        ledger.offer_multipliers(balanced.attack.groups, balanced.attack.masses)
        return
    (solve_by_cuts if present.sum() == 2 else solve_by_columns)(ledger)
