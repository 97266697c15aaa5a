"""The integer program of the best deterministic classifier: (3.13) with potentials of 0 and 1.

maximize  sum_i w_i g_i   subject to  g_i + g_j <= 1 for each two rows that can meet,   g in {0, 1}

Pairs are enough, since a larger group holds two defended rows only if one of its pairs does.
"""

from __future__ import annotations

from exactrisk.data import Rationals
from exactrisk.formulations.base import REMEDY, minimize
from exactrisk.formulations.groups import all_groups
from exactrisk.formulations.multimarginal import Multimarginal
from exactrisk.ledger import Ledger


class Pairwise(Multimarginal):
    """The integer program is this one's dual, with whole values."""

    title = "program that covers the weights by pairs"
    dual_title = "relaxed program of the best deterministic classifier"
    integer_title = "integer program of the best deterministic classifier"
    is_complete = False

    def build(self) -> None:
        if not self.geometry.hard:
            raise self.geometry.threat.refusal(
                "the deterministic program", "it needs moves that are free or impossible, as under a ball"
            )
        self._groups = groups = all_groups(self.ledger, 2, self.limit, remedy=REMEDY)[0]
        self.lp = minimize(Rationals.ones(len(groups)), self.members(groups), ">", self.weights)
        self.name_groups()

    def whole_optimum(self) -> Rationals:
        """The heaviest set of rows of which no two can meet, as proved by `solve(deterministic=True)`."""
        from exactrisk.solvers.deterministic.solver import solve_deterministic

        ledger = Ledger(self.geometry, deterministic=True)
        solve_deterministic(ledger)
        return self.pooled(ledger.defence.potentials)
