"""From nearly optimal estimates to the exact vertex, by column generation on HiGHS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from exactrisk.data import Array, Rationals, integers
from exactrisk.ledger import Ledger
from exactrisk.lp.crossover import basis_from_elsewhere
from exactrisk.lp.exact import exact_vertex
from exactrisk.lp.highs import Model
from exactrisk.proof.search import UNLIMITED, Effort
from exactrisk.runtime import tick
from exactrisk.solvers.randomized.pricing import Pricer
from exactrisk.threats import Conflicts

WARM_UP_FROM = 1500  # conflicts; on fewer, HiGHS is quicker alone
FINE = 1e-8  # a violation that HiGHS can see
CAP_GRID, LIFT = 1000, 4  # caps on the potentials are in thousandths, and are raised by four at a time
HIGHS_OPTIONS: dict[str, Any] = {
    "simplex_strategy": 4,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}
CROSS_OVER_UP_TO = 3e8  # rows times groups in use: about half a second, which a deadline can wait for


class Master(Pricer):
    """The restricted program. Rows may be over-covered, which keeps the potentials from going negative."""

    def __init__(self, ledger: Ledger, conflicts: Conflicts, largest: int = UNLIMITED) -> None:
        super().__init__(ledger, conflicts, largest)
        self.model: Model | None = None
        self.caps: Array | None = None  # on the potentials, in multiples of 1 / CAP_GRID

    def optimize(self, progress: Callable[[], None]) -> tuple[Rationals, Rationals]:
        """Exact masses for the pool and potentials for the rows, once searches find no better group."""
        model = self.model = self.model or self._start_model(progress)
        pool, count = self.pool, len(self.rows)
        while True:
            tick("linear program")
            new = slice(model.columns - 2 * count, None)
            model.add_columns(self.local(pool.groups.take(new)).incidence(count), pool.prices[new])
            model.optimize(**HIGHS_OPTIONS)
            values, self.potentials = model.solution()
            pool.masses, self.central = values[2 * count :], self.potentials
            progress()
            if self.recall(FINE) + self._lift_caps(model, values[:count] > FINE):
                continue
            effort = Effort(1 + FINE, climb=True, nodes=2000, quota=4, largest=self.largest)
            if self.caps is None and self.price(self.potentials, effort, FINE).added:
                continue
            tick("exact vertex")
            matrix, prices = self._program()
            masses, potentials = exact_vertex(matrix, self.weights, prices, model.basis())
            if not self._lift_caps(model, masses.numerators[:count] > 0):
                return masses.take(slice(2 * count, None)), potentials

    def _lift_caps(self, model: Model, used: Array) -> int:
        """Raise the caps that are in the way, and count them.

        A vertex takes any freedom of the potentials to an extreme, where groups that no search has met are violated.
        So where searches are slow, each potential is capped just above its estimate, by lowering the price of its
        row alone. A solution that uses no such price is optimal without the caps too.
        """
        if self.caps is None:
            return 0
        rows = np.flatnonzero(used & (self.caps < CAP_GRID))
        self.caps[rows] = np.minimum(self.caps[rows] + LIFT, CAP_GRID)
        model.change_costs(rows, self.caps[rows] / CAP_GRID)
        return len(rows)

    def _program(self) -> tuple[scipy.sparse.csc_array, Rationals]:
        """The columns and their prices: each row alone, each row's surplus, then the pool."""
        count = len(self.rows)
        alone = scipy.sparse.eye_array(count, dtype=np.int64)
        matrix = scipy.sparse.hstack([alone, -alone, self.local(self.pool.groups).incidence(count)], format="csc")
        prices = Rationals.ones(count) if self.caps is None else Rationals(integers(self.caps), CAP_GRID)
        return matrix, Rationals.join([prices, Rationals.zeros(count), self.pool.exact_prices])

    def _start_model(self, progress: Callable[[], None]) -> Model:
        """HiGHS at an optimal basis for the pool."""
        large, converged = len(self.conflicts) >= WARM_UP_FROM, False
        if large:
            listed = self.fill_pool(progress)
            converged = self.converge() < 1e-2
            if listed:
                self.caps = np.minimum(np.ceil(self.potentials * CAP_GRID).astype(np.int64) + 2, CAP_GRID)
        tick("linear program")
        matrix, prices = self._program()
        program = matrix, self.demand, prices.floats()
        model = Model(*program)
        # From estimates that are near the optimum, a basis is reached without the interior point method.
        crossed = converged and self._cross_over(model, program)
        model.optimize("ipx" if large and not crossed else "simplex", **HIGHS_OPTIONS)
        return model

    def _cross_over(self, model: Model, program: tuple[Any, Array, Array]) -> bool:
        masses, g, lacking = self.pool.masses, self.potentials, self.lacking()
        values = np.concatenate([np.maximum(lacking, 0), np.maximum(-lacking, 0), masses])
        point = values, g, np.concatenate([program[2][: len(g)] - g, g, -self.gains(g)])
        if len(self.rows) * np.count_nonzero(masses) <= CROSS_OVER_UP_TO:
            return model.cross_over(*point)
        if (basis := basis_from_elsewhere(program, point)) is not None:
            model.set_basis(basis)
        return basis is not None
