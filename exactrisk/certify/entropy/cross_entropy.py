"""The least cross-entropy of any classifier under attack (Bhagoji et al. 2021; Dai et al. 2023)."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactrisk.certify.entropy.columns import solve_by_columns
from exactrisk.certify.entropy.cuts import solve_by_cuts
from exactrisk.certify.entropy.ledger import GAP, EntropyLedger
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array, Rationals, float_above, float_below, significant
from exactrisk.errors import InputError
from exactrisk.proof.terms import terms_line
from exactrisk.results.calls import LongCall, Progress
from exactrisk.results.ledger import Ledger
from exactrisk.solvers.randomized.greedy import stack_classes
from exactrisk.threats import Threat
from exactrisk.threats.groups import Groups
from exactrisk.threats.problem import problem

DIGITS = 12  # of a bound; later ones would only show the last steps of the solver


@dataclass(frozen=True, eq=False, repr=False)
class CrossEntropy:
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
    notes: tuple[str, ...] = ()

    @property
    def gap(self) -> float:
        return float_above(Fraction(self.upper) - Fraction(self.lower))

    @property
    def probabilities(self) -> Array:
        """For each row, the probability that the classifier gives its label anywhere in its ball."""
        return self.potentials.floats()

    def __repr__(self) -> str:
        bounds = f"between {self.lower!r} and {self.upper!r} nats"
        return f"<CrossEntropy {self.status}: {bounds}; {terms_line(self.data, self.threat)}>"


def cross_entropy(
    X: Any,
    y: Any = None,
    threat: Threat | None = None,
    *,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    gap: Any = None,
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
    status, notes = ("converged", ()) if upper - lower <= GAP else ("bounded", (note,) if note else ())
    bounds = _below(lower), 0.0 - _below(-upper)
    return call.deliver(CrossEntropy(*bounds, status, potentials, groups, masses, data, threat, call.elapsed, notes))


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
