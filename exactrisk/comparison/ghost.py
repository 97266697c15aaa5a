"""The entropic form of (1.2): minimize sum c(t) pi_t + reg sum pi_t (log pi_t - 1) over couplings."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy.sparse

from exactrisk.comparison.scaling import Scaling
from exactrisk.comparison.strata import Plan, Strata, float_weights
from exactrisk.data import Array
from exactrisk.formulations.mot import GhostTensor, ghost_tensor
from exactrisk.ledger import Ledger
from exactrisk.runtime import reserve
from exactrisk.text import Fact, Record, Result, data_terms
from exactrisk.threats import Groups

CELLS = 3_000_000
REMEDY = 'Use fewer rows or classes, or the sparse form "strata".'


class Ghost(Result):
    """The costs and the marginals of (1.2), in floats. Its optimum is (1 - risk) / 2."""

    tensor: GhostTensor
    strata: Strata

    @classmethod
    def of(cls, ledger: Ledger) -> Ghost:
        apart = replace(ledger.data)
        float_weights(apart)
        vars(apart)["twins"] = np.arange(len(apart))  # merging duplicates would change the entropy
        ledger = Ledger(ledger.geometry.threat.on(apart))
        return cls(ghost_tensor(ledger, CELLS, REMEDY), Strata.of(ledger, 0.0, None))

    def entries(self) -> Record:
        return {"data": self.strata.data, "rows": self.rows, "costs": self.costs, "marginals": self.marginals}

    def facts(self) -> list[Fact]:
        return [*data_terms(self.strata.data), ("Shape of the tensor", str(self.tensor.shape))]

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
        return np.tile(self.tensor.marginal.floats(), (len(self.tensor.shape), 1))

    def scaling(self) -> Scaling:
        """Each cell is a group with one member on each axis, so a sweep updates an axis at a time."""
        shape, side = self.tensor.shape, len(self.rows)
        reserve(80 * self.costs.size * len(shape), "Sinkhorn on the ghost tensor", REMEDY)
        places = np.indices(shape).reshape(len(shape), -1)
        cells = Groups.columns(*(line + side * axis for axis, line in enumerate(places)))
        return Scaling(cells, self.costs.ravel(), self.marginals.ravel(), np.arange(len(shape)).repeat(side))

    def coupling(self, masses: Array) -> Array:
        return masses.reshape(self.tensor.shape)

    @cached_property
    def _parts(self) -> tuple[Array, scipy.sparse.csr_array]:
        """For each cell, its tuple up to order; and the groups into which those break at no extra cost."""
        shape, tuples, groups = self.tensor.shape, self.tensor.tuples, self.strata.groups
        ordered = np.ravel_multi_index(np.sort(np.indices(shape).reshape(len(shape), -1), axis=0), shape)
        cells, unordered = np.unique(ordered, return_inverse=True)
        table = self.tensor.table(cells)
        patterns, pattern = np.unique(tuples.patterns(table), axis=0, return_inverse=True)
        owners, subsets, shares = tuples.solve(patterns)
        by_pattern = scipy.sparse.csr_array((shares.floats(), (owners, subsets)), patterns.shape)
        parts = by_pattern[pattern.ravel()].tocoo()
        inside = parts.col[:, None] >> np.arange(len(shape)) & 1
        index = np.zeros(len(tuples.kinds), np.int64)
        index[groups.sums(tuples.codes)] = np.arange(len(groups))
        places = index[(tuples.codes[table[parts.row]] * inside).sum(axis=1)], parts.row
        return unordered, scipy.sparse.csr_array((parts.data, places), (len(groups), len(cells)))

    def plan(self, masses: Array) -> Plan:
        """The solution of (3.6) that the coupling stands for. It costs twice as much (Theorem 2.8)."""
        unordered, parts = self._parts
        return self.strata.plan(parts @ np.bincount(unordered, masses) * (2 / len(self.tensor.shape)))

    def potentials(self, scaled: Array) -> Array:
        """g_i = sum_j phi_j(i) + sum_j phi_j(ghost), from the potentials phi of (2.12)."""
        sums = scaled.reshape(len(self.tensor.shape), -1).sum(axis=0)
        return self.strata.potentials(sums[:-1] + sums[-1])
