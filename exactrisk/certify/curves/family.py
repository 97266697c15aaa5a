"""One data set under threats that differ only in their budget, paying once for the distances."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from exactrisk.data.dataset import Dataset
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.results.ledger import Ledger
from exactrisk.results.plans import pooled_weights
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import tick
from exactrisk.threats import Threat
from exactrisk.threats.base import Pairs

Observer = Callable[[list[Pairs]], None]


class BudgetFamily:
    """`threat` is any member of the family."""

    def __init__(self, data: Dataset, threat: Threat) -> None:
        self.data, self.threat, self.geometry = data, threat, threat.on(data)
        self.rows = np.flatnonzero(pooled_weights(data).numerators)
        self.ceiling = 1 - max(data.class_weights)  # the risk of the best constant classifier
        self.store = ConflictStore()

    def covers(self, threat: Threat) -> bool:
        """Whether the threat's conflicts need no further pass over the distances."""
        return self.store.covers(self.geometry, threat)

    def widen(self, threat: Threat, observer: Observer | None = None) -> None:
        """One pass over the distances, which serves every weaker threat."""
        if not self.covers(threat):
            tick("conflicts")
            self.store.of(self.geometry.under(threat), self.rows, observer)

    def ledger(self, threat: Threat) -> Ledger:
        return Ledger(self.geometry.under(threat), self.store)

    def solution(self, certificate: Certificate, seconds: dict[str, float] | None = None, note: str = "") -> Solution:
        notes = (note,) if note and certificate.lower < certificate.upper else ()
        geometry = self.geometry.under(certificate.threat)
        return Solution(certificate, self.data, geometry, "auto", dict(seconds or {}), notes)
