"""What an explicit method adds to the `details` of its solution."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from exactrisk.formulations.optimum import ProgramSolution
from exactrisk.points.atoms import Meeting


class ProgramDetails:
    """The program and both its optima. Some programs add objects of their own; `dir` lists them."""

    def __init__(self, solution: ProgramSolution) -> None:
        self.program, self.primal = solution.program, solution
        self.potentials = solution.potentials  # which has the checker look at both sides

    @property
    def dual(self) -> ProgramSolution:
        return self.primal.dual()

    def meetings(self) -> Iterator[Meeting]:
        return self.program.form.meetings(self.primal.masses)

    @cached_property
    def _own(self) -> dict[str, Any]:
        rows = self.program.form.lp.matrix.shape[0]
        return self.program.form.objects(self.primal.masses, self.primal.duals.take(slice(rows)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._own:
            raise AttributeError(name)
        return self._own[name]

    def __dir__(self) -> list[str]:
        return ["program", "primal", "dual", *self._own]
