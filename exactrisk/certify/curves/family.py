"""One data set under threats that differ only in their budget, paying once for the distances."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array
from exactrisk.proof.certificate import Certificate
from exactrisk.results.ledger import Ledger
from exactrisk.results.plans import pooled_weights
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import tick
from exactrisk.threats import Threat
from exactrisk.threats.base import Conflicts, Geometry, Pairs

Observer = Callable[[list[Pairs]], None]


class BudgetFamily:
    """`threat` is any member of the family."""

    def __init__(self, data: Dataset, threat: Threat) -> None:
        self.data, self.threat, self.geometry = data, threat, threat.on(data)
        self.rows = np.flatnonzero(pooled_weights(data).numerators)
        self.ceiling = 1 - max(data.class_weights)  # the risk of the best constant classifier
        self._widest: tuple[Fraction, Conflicts] | None = None

    def covers(self, threat: Threat) -> bool:
        """Whether `widen` has found the threat's conflicts."""
        return self._widest is not None and threat.strength <= self._widest[0]

    def widen(self, threat: Threat, observer: Observer | None = None) -> None:
        """One pass over the distances, which serves every weaker threat."""
        if not self.covers(threat):
            tick("conflicts")
            self._widest = threat.strength, self.geometry.under(threat).conflicts(self.rows, observer)

    def conflicts(self, geometry: Geometry) -> Conflicts | None:
        return geometry.narrow(self._widest[1]) if self._widest and self.covers(geometry.threat) else None

    def ledger(self, threat: Threat) -> SharingLedger:
        return SharingLedger(self.geometry.under(threat), self)

    def solution(self, certificate: Certificate, seconds: dict[str, float] | None = None, note: str = "") -> Solution:
        notes = (note,) if note and certificate.lower < certificate.upper else ()
        geometry = self.geometry.under(certificate.threat)
        return Solution(certificate, self.data, geometry, "auto", dict(seconds or {}), notes)


class SharingLedger(Ledger):
    """A ledger that takes its conflicts from the family's, and only while it needs them."""

    def __init__(self, geometry: Geometry, family: BudgetFamily) -> None:
        super().__init__(geometry)
        self.family = family

    def conflicts(self, observer: Observer | None = None) -> Conflicts:
        if self._conflicts is None:
            self._conflicts = self.family.conflicts(self.geometry)
        return super().conflicts(observer)

    def conflicts_among(self, rows: Array) -> Conflicts:
        if self.family.covers(self.geometry.threat):
            self.conflicts()
        return super().conflicts_among(rows)

    def release(self) -> None:
        self.among = None
        if self.family.covers(self.geometry.threat):
            self._conflicts = None
