"""HiGHS, in floating point. Nothing that it says is an answer until it has been made exact."""

from __future__ import annotations

import math
from typing import Any

import highspy
import numpy as np

from exactrisk.data import Array
from exactrisk.errors import SolverError
from exactrisk.runtime import current, reserve, tick

BYTES_PER_ENTRY = 400
LARGE = 20_000  # entries from which a run is long enough to be worth interrupting


def new_highs() -> Any:
    """A silent instance. Its thread count is left alone, since the user's own HiGHS may have fixed it."""
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("parallel", "off")
    return highs


def basis_of(highs: Any) -> Array:
    """The basic columns. Row r's own logical variable counts as column `number of columns + r`."""
    basic = np.array(highs.getBasicVariables()[1], dtype=np.int64)
    return np.where(basic >= 0, basic, highs.getNumCol() - 1 - basic)


class Model:
    """Minimize `costs . x` subject to `matrix x = rhs` and `x >= lower`."""

    def __init__(self, matrix: Any, rhs: Array, costs: Array, lower: Array | None = None) -> None:
        self.highs = new_highs()
        nothing = np.empty(0, np.int32)
        self.highs.addRows(len(rhs), rhs, rhs, 0, np.zeros(len(rhs), np.int32), nothing, np.empty(0))
        self._rhs, self._watched = rhs, False
        self.add_columns(matrix, costs, lower)

    @property
    def columns(self) -> int:
        return int(self.highs.getNumCol())

    def add_columns(self, matrix: Any, costs: Array, lower: Array | None = None) -> None:
        columns, count = matrix.tocsc(), len(costs)
        reserve(BYTES_PER_ENTRY * columns.nnz, "the linear program", "Lower the budget or use fewer rows.")
        bounds = np.zeros(count) if lower is None else lower, np.full(count, math.inf)
        entries = (columns.indptr.astype(np.int32), columns.indices.astype(np.int32), columns.data.astype(float))
        if self.highs.addCols(count, costs, *bounds, columns.nnz, *entries) == highspy.HighsStatus.kError:
            raise SolverError("HiGHS refused the linear program")

    def change_costs(self, columns: Array, costs: Array) -> None:
        self.highs.changeColsCost(len(columns), columns.astype(np.int32), costs)

    def run(self, solver: str = "simplex", **options: Any) -> bool:
        """Whether HiGHS reports an optimum. "ipx" is the interior point method; it ends with a crossover."""
        tick()
        watch = current()
        limit = self.highs.getRunTime() + watch.remaining  # the clock adds up across runs
        for name, value in {"solver": solver, "time_limit": limit, **options}.items():
            self.highs.setOptionValue(name, value)
        if not self._watched and self.highs.getNumNz() > LARGE:
            self._watched = True
            for callback in (self.highs.cbSimplexInterrupt, self.highs.cbIpmInterrupt):
                callback.subscribe(lambda event: event.interrupt(bool(watch.halt[0])))
        self.highs.run()
        tick()
        return self.highs.getModelStatus() == highspy.HighsModelStatus.kOptimal

    def optimize(self, solver: str = "simplex", **options: Any) -> None:
        """Reach an optimal basis. A run that fails for numerical reasons is repeated by plain simplex."""
        if self.run(solver, **options) and self.highs.getBasis().valid:
            return
        self.highs.clearSolver()
        if not self.run("simplex", presolve="off", simplex_strategy=1):
            status = self.highs.modelStatusToString(self.highs.getModelStatus())
            raise SolverError(f"HiGHS found no optimum: {status}")

    def cross_over(self, values: Array, duals: Array, reduced: Array) -> bool:
        """Go from a nearly optimal point to a basis, for simplex to finish. Nothing can interrupt this."""
        new_highs().run()  # sets up this thread's scheduler, without which crossover can crash
        start, used = highspy.HighsSolution(), values > np.maximum(reduced, 0)
        start.col_value, start.col_dual = values * used, np.maximum(reduced, 0) * ~used
        start.row_value, start.row_dual = self._rhs, duals
        start.value_valid = start.dual_valid = True
        return self.highs.crossover(start) != highspy.HighsStatus.kError and self.highs.getBasis().valid

    def solution(self) -> tuple[Array, Array]:
        """The values and the duals."""
        solution = self.highs.getSolution()
        return np.array(solution.col_value), np.array(solution.row_dual)

    def basis(self) -> Array:
        return basis_of(self.highs)

    def set_basis(self, basic: Array) -> None:
        columns = self.highs.getNumCol()
        status = np.full(columns + self.highs.getNumRow(), highspy.HighsBasisStatus.kLower, dtype=object)
        status[basic] = highspy.HighsBasisStatus.kBasic
        basis = highspy.HighsBasis()
        basis.col_status, basis.row_status = status[:columns].tolist(), status[columns:].tolist()
        self.highs.setBasis(basis)
