"""One data set under threats that differ only in their budget, paying once for the distances."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from exactrisk.data import Dataset
from exactrisk.ledger import Ledger
from exactrisk.ledger.plans import pooled_weights
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.results.solution import Solution
from exactrisk.runtime import tick
from exactrisk.threats import Pairs, Threat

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

    def solution(self, certificate: Certificate, kind: type[Solution] = Solution, **fields: Any) -> Solution:
        return kind(certificate, self.data, self.geometry.under(certificate.threat), **fields)
