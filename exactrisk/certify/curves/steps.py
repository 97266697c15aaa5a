"""The optimal risk as an exact function of the budget."""

from __future__ import annotations

from bisect import bisect_right
from dataclasses import replace
from fractions import Fraction

import numpy as np

from exactrisk.certify.curves.budgets import read_family
from exactrisk.certify.curves.corners import find_corners
from exactrisk.certify.curves.curve import Curve
from exactrisk.certify.curves.jumps import Jump, find_steps
from exactrisk.data import Number
from exactrisk.errors import InputError, LimitError
from exactrisk.ledger import LongCall, Progress
from exactrisk.proof.jumps import check_corners, check_steps
from exactrisk.results.solution import Solution
from exactrisk.text import Fact, Record, budget_text
from exactrisk.threats import Ball, Data, Labels, Priors, Threat, Weights, takes_dataset


class Steps(Curve):
    """The solutions at 0 and at each breakpoint, from which the risk follows at every budget.

    Under a hard threat a risk holds from its breakpoint, included, to the next. `below[k]` proves that step k reaches
    the next breakpoint: no group starts to meet between their budgets. In a Wasserstein ball the risk is linear in
    radius^power from each breakpoint to the next.
    """

    below: tuple[Solution, ...] = ()
    end: Threat | None = None  # the risk is known up to this threat, or for every budget

    def _sliced(self, index: slice) -> Curve:
        start, stop, stride = index.indices(len(self))
        if stride != 1 or start >= stop:  # the risk between such budgets is not known
            return Curve(self.solutions[index])
        if stop == len(self):
            return replace(self, solutions=self.solutions[index], below=self.below[start:])
        end = self[stop if self.below else stop - 1].threat
        return Steps(self.solutions[index], self.below[start:stop], end)

    @property
    def _ends_at_a_jump(self) -> bool:
        """As a slice may. The risk at `end` itself is then the next step's."""
        return len(self.below) == len(self)

    def risk_at(self, eps: Number | None = None, *, eps_squared: Number | None = None) -> Fraction:
        """The optimal risk at any budget."""
        first = self[0].threat
        threat = first.with_budget(eps) if eps_squared is None else Ball(eps, eps_squared=eps_squared)
        if threat.other_terms != first.other_terms:
            raise InputError(f"eps_squared is for the l2 ball only; give eps for the {first.family}")
        if threat.strength < first.strength:
            raise InputError(f"these steps start at the {first.describe()}")
        if self.end is not None and threat.strength > self.end.strength:
            raise InputError(f"these steps end at the {self.end.describe()}")
        if self.end is not None and threat.strength == self.end.strength and self._ends_at_a_jump:
            raise InputError(f"these steps end at the {self.end.describe()}, where the next one starts")
        following = bisect_right(self, threat.strength, key=lambda step: step.threat.strength)
        step, slope = self[following - 1], self[following].certificate.multiplier if following < len(self) else 0
        return step.risk + slope * (threat.strength - step.threat.strength)

    @property
    def between(self) -> str:
        """What holds between the budgets, in words."""
        limit = "below" if self._ends_at_a_jump else "up to"
        end = "for every budget" if self.end is None else f"{limit} {self.end.budget_name} = {budget_text(self.end)}"
        if self[0].threat.hard:
            return f"each risk holds from its budget, included, to the next; the steps are complete {end}"
        return f"the risk is linear in radius^power from each line to the next; the corners are complete {end}"

    def entries(self) -> Record:
        return super().entries() | {"end": self.end}

    def facts(self) -> list[Fact]:
        return [*super().facts(), ("Between", self.between)]

    def path(self) -> list[tuple[float, float]]:
        starts, risks = self.budgets, [float(step.lower) for step in self]
        last = self.end.position if self.end else 1.1 * starts[-1] or 1
        if self[0].threat.hard:
            return [(x, risk) for risk, *span in zip(risks, starts, [*starts[1:], last], strict=True) for x in span]
        radii, power = np.union1d(starts, np.linspace(starts[0], last, 200)), self[0].threat.degree
        heights = np.interp((radii / (last or 1)) ** power, (np.array(starts) / (last or 1)) ** power, risks)
        return list(zip(radii.tolist(), heights.tolist(), strict=True))


@takes_dataset
def breakpoints(
    X: Data,
    y: Labels = None,
    metric: str | Threat | None = None,
    *,
    threat: Threat | None = None,
    up_to: Number | None = None,
    weights: Weights = None,
    priors: Priors = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Steps:
    """Every budget at which the optimal risk jumps, exactly, for small data. In a Wasserstein ball: its corners.

    The threat is a ball in `metric` ("l2" unless given), or any other `threat`, whose own budget does not
    matter. `up_to` is the largest budget of interest. After `time_limit` seconds the result has the steps
    found so far, and its `end` says how far they go.
    """
    call = LongCall(time_limit, progress)
    family = read_family(X, y, metric, threat, weights, priors)[0]
    end = None if up_to is None else family.threat.with_budget(up_to)
    is_linear, found = family.threat.allowance is not None, list[Jump]()
    search = find_corners if is_linear else find_steps
    note = call.attempt(lambda: search(family, end, call, found))
    if not found:
        raise KeyboardInterrupt if call.interrupted else LimitError(f"no step was found: {note}")
    belows, solutions = zip(*list(found), strict=True)
    below, proofs = () if is_linear else belows[1:], [one.certificate for one in solutions]
    if is_linear:
        check_corners(family.geometry, proofs)
    else:
        check_steps(family.geometry, proofs, [one.certificate for one in below])
    if solutions[-1].lower == family.ceiling:
        end = note = None
    elif note or is_linear:
        end = solutions[-1].threat
    notes = (f"{note}; later steps are missing",) if note else ()
    return call.deliver(Steps(solutions, below, end, notes=notes, stop_reason=note and call.stop_reason))
