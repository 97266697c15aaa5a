"""The experiments of GJK section 5.3: Sinkhorn and the exact solve, as the budget grows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from exactrisk.certify.curves.curve import curve, record
from exactrisk.comparison.sinkhorn import SinkhornSolution, read_reg, sinkhorn
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import float_above, float_below
from exactrisk.errors import LimitError
from exactrisk.results.calls import Progress
from exactrisk.results.solution import Solution


class Experiment(NamedTuple):
    metric: str
    exact: Sequence[Solution]  # by rising budget
    entropic: dict[float, list[SinkhornSolution]]  # by reg; shorter if the groups became too many
    notes: list[str]

    def records(self) -> list[dict[str, Any]]:
        """One line for each run of Sinkhorn, with the exact risk at its budget."""
        return [
            {
                "metric": self.metric,
                "eps": record(exact)["eps"],
                "risk": record(exact)["risk"],
                "reg": reg,
                "estimate": run.estimate,
                "lower": float_below(run.lower),
                "upper": float_above(run.upper),
                "converged": run.converged,
            }
            for reg, runs in self.entropic.items()
            for run, exact in zip(runs, self.exact, strict=False)
        ]


def experiment(
    data: Dataset, budgets: Any, metric: str, regs: Sequence[Any], form: str, progress: Progress | None = None
) -> Experiment:
    """With no `budgets`, `curve` chooses them."""
    entropic: dict[float, list[SinkhornSolution]] = {read_reg(reg): [] for reg in regs}
    solved = curve(data, budgets=budgets, metric=metric, progress=progress)
    exact, notes = sorted(solved, key=lambda solution: record(solution)["eps"]), list(solved.notes)
    for done, solution in enumerate(exact):
        try:
            for reg, runs in entropic.items():
                runs.append(sinkhorn(data, solution.threat, reg=reg, form=form, progress=progress))
                if not runs[-1].converged:
                    notes.append(f"{solution.threat.describe()}, reg {reg:g}: not converged")
        except LimitError as error:
            if not done:
                raise
            notes.append(f"Sinkhorn stops before the {solution.threat.describe()}: {error}")
            break
    return Experiment(metric, exact, entropic, notes)
