"""The experiments of GJK section 5.3: Sinkhorn and the exact solve, as the budget grows."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from exactrisk.api import solve
from exactrisk.certify.curves.curve import curve
from exactrisk.comparison.sinkhorn import SinkhornSolution, read_reg, sinkhorn
from exactrisk.data import Dataset
from exactrisk.errors import LimitError
from exactrisk.ledger import Progress
from exactrisk.results.solution import Solution
from exactrisk.text import Fact, Record, Result

STEEP = 0.025  # a rise of the risk between two budgets that is looked into
HALVINGS = 6


class Experiment(NamedTuple):
    metric: str
    exact: Sequence[Solution]  # by rising budget
    entropic: dict[float, list[SinkhornSolution]]  # by reg; shorter if the groups became too many
    notes: list[str]
    steps: Sequence[Solution] = ()  # the exact ones, and more where the risk rises steeply


def experiment(
    data: Dataset, budgets: Any, metric: str, regs: Sequence[Any], form: str, progress: Progress | None = None
) -> Experiment:
    """With no `budgets`, `curve` chooses them."""
    entropic: dict[float, list[SinkhornSolution]] = {read_reg(reg): [] for reg in regs}
    solved = curve(data, budgets=budgets, metric=metric, progress=progress)
    exact, notes = sorted(solved, key=_strength), list[str]()
    exact = [one if one.status == "optimal" else solve(data, one.threat, progress=progress) for one in exact]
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


def with_steps(found: Experiment, progress: Progress | None = None) -> Experiment:
    """Halve the steep intervals, until a jump shows as one."""
    steps = list(found.exact)
    for _ in range(HALVINGS):
        middles = [
            below.threat.with_strength((_strength(below) + _strength(above)) / 2)
            for below, above in pairwise(steps)
            if above.lower - below.lower > STEEP
        ]
        if middles:
            steps = sorted([*steps, *curve(steps[0].data, budgets=middles, progress=progress)], key=_strength)
    return found._replace(steps=steps)


def _strength(solution: Solution) -> Fraction:
    return solution.threat.strength


class Findings(Result):
    """The numbers behind a figure."""

    experiments: Sequence[Experiment]

    def records(self) -> list[Record]:
        """One line for each run of Sinkhorn, with the exact risk at its budget."""
        return [
            {"metric": one.metric, "eps": exact.threat.position, "risk": float(exact.lower)}
            | {name: getattr(run, name) for name in ("reg", "estimate", "lower", "upper", "converged")}
            for one in self.experiments
            for runs in one.entropic.values()
            for run, exact in zip(runs, one.exact, strict=False)
        ]

    def facts(self) -> list[Fact]:
        facts = []
        for one in self.experiments:
            for reg, runs in one.entropic.items():
                error = max(abs(run.estimate - exact.lower) for run, exact in zip(runs, one.exact, strict=False))
                gap = float(max(run.upper - run.lower for run in runs))
                facts.append(
                    (f"{one.metric}, reg {reg:g}", f"the largest error is {error:.2g}, and the widest gap {gap:.2g}")
                )
        return facts
