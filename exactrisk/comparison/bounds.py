"""From an entropic plan and its potentials to bounds that the checker accepts."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from exactrisk.comparison.strata import Plan, Strata
from exactrisk.data.rationals import Array, Rationals
from exactrisk.results.ledger import Ledger
from exactrisk.runtime.watch import tick
from exactrisk.solvers.randomized.repair import offer_estimate

DUST = 1e-12  # a share of a weight that is not worth a line of the certificate


def offer_rounded(ledger: Ledger, plan: Plan) -> Fraction:
    """Scale the groups that gain something down until no row is overdrawn, and leave the rest in place."""
    tick("checking the attack")
    weights, groups = ledger.data.weights.floats(), plan.groups
    lightest = np.minimum.reduceat(weights[groups.rows], groups.starts[:-1])
    kept = np.flatnonzero((plan.costs < groups.sizes) & (plan.masses > DUST * lightest))
    groups, masses = groups.take(kept), plan.masses[kept]
    used = np.bincount(groups.rows, masses[groups.owners], len(weights))
    room = weights / np.maximum(np.maximum(used, weights), np.finfo(float).tiny)
    masses = masses * np.minimum.reduceat(room[groups.rows], groups.starts[:-1]) * (1 - DUST)
    return ledger.offer_plan(groups, Rationals.below(masses, 1 << 60))


def offer_raised(ledger: Ledger, strata: Strata, guesses: Iterable[Array]) -> Fraction:
    """Repair each guess at the potentials, and offer the best."""
    tick("checking the potentials")
    best = max((_raised(strata, guess) for guess in guesses), key=lambda raised: raised @ strata.marginals)
    # Twins swap freely in any group, so each may have the highest of them.
    return offer_estimate(ledger, ledger.data.highest_of_twins(np.where(strata.marginals > 0, best, 0)))


def _raised(strata: Strata, guess: Array) -> Array:
    """Clip to [0, 1], share out each group's slack in (3.13), then let each class in turn take the rest."""
    groups, labels, members = strata.groups, strata.data.labels, strata.incidence().T
    potentials = np.clip(guess, 0, 1)
    rise = np.ones(len(labels))
    np.minimum.at(rise, groups.rows, ((strata.costs - members @ potentials) / groups.sizes)[groups.owners])
    potentials = np.clip(potentials + rise, 0, 1)
    slack, seat_labels = strata.costs - members @ potentials, labels[groups.rows]
    for label in np.argsort(-strata.data.class_weights.floats()):
        tick()
        seats = np.flatnonzero(seat_labels == label)
        rows, owners = groups.rows[seats], groups.owners[seats]
        rise = np.where(labels == label, 1.0, 0.0)
        np.minimum.at(rise, rows, slack[owners])
        rise = np.clip(potentials + rise, 0, 1) - potentials
        slack[owners] -= rise[rows]
        potentials += rise
    return potentials
