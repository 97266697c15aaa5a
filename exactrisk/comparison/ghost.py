"""The entropic form of (1.2): minimize sum c(t) pi_t + reg sum pi_t (log pi_t - 1) over couplings."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy.sparse

from exactrisk.comparison.scaling import Scaling
from exactrisk.comparison.strata import Plan, Strata, float_prices, float_weights
from exactrisk.data import Array
from exactrisk.formulations.mot import GhostTensor
from exactrisk.ledger import Ledger
from exactrisk.runtime import reserve
from exactrisk.text import Fact, Record, Result, data_terms

CELLS = 3_000_000
REMEDY = 'Use fewer rows or classes, or the sparse form "strata".'


class Ghost(Result):
    """The costs and the marginals of (1.2), in floats. Its optimum is (1 - risk) / 2."""

    tensor: GhostTensor
    strata: Strata

    @classmethod
    def of(cls, ledger: Ledger) -> Ghost:
        data = ledger.data
        weights = float_weights(data)
        tensor = GhostTensor(ledger, data.weights, CELLS, REMEDY)  # merging duplicates would change the entropy
        return cls(tensor, Strata(data, tensor.tuples.groups, 1 + float_prices(tensor.tuples.group_costs), weights))

    def entries(self) -> Record:
        return {"data": self.strata.data, "rows": self.rows, "costs": self.costs, "marginals": self.marginals}

    def facts(self) -> list[Fact]:
        return [*data_terms(self.strata.data), ("Shape of the tensor", str(self.tensor.shape))]

    def records(self) -> list[Record]:
        """One for each place along an axis."""
        return [{"row": row, "marginal": mass} for row, mass in zip(self.rows, self.marginals[0], strict=True)]

    @property
    def rows(self) -> Array:
        """What each axis runs over: the rows that have weight, then the ghost as -1."""
        return self.tensor.rows

    @cached_property
    def costs(self) -> Array:
        return self.tensor.costs.floats().reshape(self.tensor.shape)

    @property
    def marginals(self) -> Array:
        """One line an axis. They are all the same."""
        return self.tensor.marginals.floats().reshape(-1, len(self.rows))

    def scaling(self) -> Scaling:
        """Each cell is a group with one member on each axis, so a sweep updates an axis at a time."""
        axes = np.arange(self.costs.ndim)
        reserve(80 * self.costs.size * len(axes), "Sinkhorn on the ghost tensor", REMEDY)
        return Scaling(self.tensor.cells(), self.costs.ravel(), self.marginals.ravel(), axes.repeat(len(self.rows)))

    @cached_property
    def _parts(self) -> scipy.sparse.csr_array:
        """For each tuple, the shares of the groups into which it breaks at no extra cost."""
        tuples = self.tensor.tuples
        lines, groups, shares = tuples.parts(np.arange(len(tuples.table)))
        return scipy.sparse.csr_array((shares.floats(), (groups, lines)), (len(tuples.groups), len(tuples.table)))

    def plan(self, masses: Array) -> Plan:
        """The solution of (3.6) that the coupling stands for. It costs twice as much (Theorem 2.8)."""
        return self.strata.plan(self._parts @ np.bincount(self.tensor.tuple_of, masses) * (2 / self.costs.ndim))

    def potentials(self, scaled: Array) -> Array:
        """g_i = sum_j phi_j(i) + sum_j phi_j(ghost), from the potentials phi of (2.12)."""
        sums = scaled.reshape(-1, len(self.rows)).sum(axis=0)
        return self.strata.potentials(sums[:-1] + sums[-1])
