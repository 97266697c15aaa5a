"""The best set and the best tree that the checker has accepted so far."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import InputError
from exactrisk.ledger import Ledger
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.threats import Geometry


class DeterministicLedger(Ledger):
    """A ledger that takes only potentials of 0 and 1, and also a tree."""

    def __init__(self, geometry: Geometry, store: ConflictStore | None = None) -> None:
        if not geometry.hard:
            raise InputError(
                "the deterministic optimum needs a threat whose moves are free or impossible, such as a "
                f"ball, and not the {geometry.threat.describe()}; use a ball, or allow randomized classifiers"
            )
        super().__init__(geometry, store, deterministic=True)

    def offer_set(self, rows: Array) -> Fraction:
        """Offer potentials of 1 on the rows and their twins, and of 0 elsewhere."""
        return self.offer_potentials(Rationals.whole(np.isin(self.data.twins, self.data.twins[rows])))
