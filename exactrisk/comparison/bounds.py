"""From a float plan and float potentials, ours or a user's, to bounds that the checker accepts."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactrisk.comparison.scaling import Scaling
from exactrisk.comparison.strata import Plan, Strata
from exactrisk.data import Array
from exactrisk.ledger import Ledger
from exactrisk.ledger.plans import round_down
from exactrisk.runtime import tick
from exactrisk.solvers.randomized.repair import offer_estimate

DUST = 1e-12  # a share of a weight that is not worth a line of the certificate


def offer_rounded(ledger: Ledger, plan: Plan) -> Fraction:
    """Scale the groups that gain something down until no row is overdrawn, and leave the rest in place."""
    tick("checking the attack")
    weights, groups = ledger.data.weights.floats(), plan.groups
    lightest = np.minimum.reduceat(weights[groups.rows], groups.starts[:-1])
    kept = np.flatnonzero((plan.costs < groups.sizes) & (plan.masses > DUST * lightest))
    groups = groups.take(kept)
    return ledger.offer_plan(groups, round_down(groups, plan.masses[kept], weights))


def offer_repaired(ledger: Ledger, strata: Strata, scaling: Scaling, potentials: Array) -> Fraction:
    """Repair the potentials as they are, and also extrapolated to `reg` 0, and offer the better.

    This sees nothing but the potentials, so that a user's solver is treated exactly as ours is.
    `scaling` is that of the `strata`.
    """
    tick("checking the potentials")
    weighted = strata.marginals > 0
    guesses = [potentials]
    if (limit := scaling.without_entropy(potentials[weighted])) is not None:
        guesses.append(strata.potentials(limit))
    best = max((_raised(strata, guess) for guess in guesses), key=lambda raised: raised @ strata.marginals)
    # Twins swap freely in any group, so each may have the highest of them.
    return offer_estimate(ledger, ledger.data.highest_of_twins(np.where(weighted, best, 0)))


def _raised(strata: Strata, guess: Array) -> Array:
    """Clip to [0, 1], share out each group's slack in (3.13), then let each class in turn take the rest."""
    groups, labels = strata.groups, strata.data.labels
    potentials = np.clip(guess, 0, 1)
    rise = np.ones(len(labels))
    np.minimum.at(rise, groups.rows, ((strata.costs - groups.sums(potentials)) / groups.sizes)[groups.owners])
    potentials = np.clip(potentials + rise, 0, 1)
    slack, seat_labels = strata.costs - groups.sums(potentials), labels[groups.rows]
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
