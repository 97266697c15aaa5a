"""`sinkhorn`: the entropic estimate of the risk, and the bounds that it proves."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import islice

import numpy as np

from exactrisk.api import fill
from exactrisk.comparison.bounds import offer_repaired, offer_rounded
from exactrisk.comparison.ghost import Ghost
from exactrisk.comparison.scaling import Iterate, Scaling
from exactrisk.comparison.strata import Plan, Strata
from exactrisk.data import Array, Number, exact, excerpt, one_of, whole_number
from exactrisk.errors import InputError
from exactrisk.ledger import Ledger, LongCall, Progress
from exactrisk.results.proof import statement
from exactrisk.results.solution import Solution
from exactrisk.runtime import interruptible, tick
from exactrisk.text import Fact, Record
from exactrisk.threats import Data, Groups, Labels, Priors, Threat, Weights, problem, takes_dataset

NEWTON, PLAIN = "sinkhorn-newton", "sinkhorn-plain"

KEY = {
    NEWTON: "each sweep is followed by a Newton step, and reg falls in stages",
    PLAIN: "the textbook iteration, with no Newton step and no stages",
}
FORMS = ("strata", "mot")
REGS = (1e-9, 1e6)  # below this, the rounding of a potential shows in the masses


class SinkhornSolution(Solution):
    """Proved bounds, with the raw floats that they were made from."""

    _: KW_ONLY
    reg: float
    plain: bool  # the textbook iteration
    plan: Plan
    raw_potentials: Array
    converged: bool  # the plan is at `reg`, and every marginal is within the tolerance
    iterations: int
    marginal_error: float  # the largest, relative to the weight
    errors: Array  # the same after each iteration
    coupling: Array | None = None  # the tensor of (1.2), for the form "mot"

    @property
    def estimate(self) -> float:
        """1 minus the plan's cost, without the entropy. It is not a proved bound."""
        return 1 - self.plan.cost

    @property
    def potentials(self) -> Array:  # type: ignore[override]
        """The raw potentials, one float a row. The repaired ones are in `certificate.potentials`."""
        return self.raw_potentials

    def entries(self) -> Record:
        names = "estimate", "reg", "plain", "converged", "iterations", "marginal_error"
        return super().entries() | {name: getattr(self, name) for name in names}

    def facts(self) -> list[Fact]:
        state, variant = "converged" if self.converged else "not converged", PLAIN if self.plain else NEWTON
        estimate = f"{self.estimate:.9f} at reg = {self.reg:g}, {state} after {self.iterations} iterations"
        return [*statement(self), ("Sinkhorn estimate", estimate), ("Variant", f"{variant}: {KEY[variant]}")]


@takes_dataset
def sinkhorn(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    reg: Number = 0.01,
    plain: bool = False,
    form: str = "strata",
    weights: Weights = None,
    priors: Priors = None,
    largest: int | None = None,
    tolerance: Number = 1e-9,
    max_iterations: int = 2000,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> SinkhornSolution:
    """Solve the transport problem with an entropy of weight `reg`, and prove what follows.

    The form "strata" has a mass for each group that can meet (3.6); "mot" is the dense tensor (1.2).
    `plain` runs the textbook iteration. The default adds Newton steps and lowers `reg` in stages, which
    reaches the same plan far sooner. It has converged when each marginal is within `tolerance` of its weight,
    relatively. `largest` caps the size of the plan's groups; the bounds are still for the true risk.
    """
    call = LongCall(time_limit, progress)
    data, threat = problem(X, y, threat, weights, priors)
    check_form(form, largest, threat)
    whole_number(max_iterations, "max_iterations", 1)
    job = _Job(Ledger(threat.on(data)), read_reg(reg), bool(plain), _between(tolerance, "tolerance", 1e-15, 1))
    proved = fill(job.ledger, lambda: job(form, largest, max_iterations), call, "sinkhorn")
    return call.deliver(job.result(proved, largest))


@takes_dataset
def entropic_problem(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    form: str = "strata",
    weights: Weights = None,
    priors: Priors = None,
    largest: int | None = None,
    reg: Number | None = None,
) -> Strata | Ghost:
    """The `.costs` and `.marginals` that `sinkhorn` works on, for another solver.

    Under a penalty, `reg` leaves out the groups that get no mass at that regularization or below.
    """
    data, threat = problem(X, y, threat, weights, priors)
    check_form(form, largest, threat)
    ledger, reg = Ledger(threat.on(data)), None if reg is None else read_reg(reg)
    return interruptible(lambda: _listed(ledger, form, reg, largest))


def read_reg(reg: Number) -> float:
    return _between(reg, "reg", *REGS)


def check_form(form: str, largest: int | None, threat: Threat) -> None:
    if threat.allowance is not None:
        raise threat.refusal("Sinkhorn's algorithm", "its moves share one budget. Use a Penalty, or solve")
    one_of(form, FORMS, "the form")
    if largest is not None:
        whole_number(largest, "largest", 1)
        if form == "mot":
            raise InputError("the form mot has groups of every size; leave out `largest=`")


def _between(number: Number, name: str, low: float, high: float) -> float:
    value = exact(number, name)
    if not 0 < value < 2 * high or not low <= float(value) <= high:  # the first test keeps `float` from overflowing
        raise InputError(f"{name} must be between {low:g} and {high:g}, not {excerpt(number)}")
    return float(value)


def _listed(ledger: Ledger, form: str, reg: float | None, largest: int | None) -> Strata | Ghost:
    return Ghost.of(ledger) if form == "mot" else Strata.of(ledger, reg, largest)


@dataclass
class _Job:
    """A run, whose latest iterate outlives a deadline."""

    ledger: Ledger
    reg: float
    plain: bool
    tolerance: float
    errors: list[float] = field(default_factory=list)
    latest: tuple[int, Iterate] | None = None
    program: Strata | Ghost = field(init=False)
    scaling: Scaling = field(init=False)

    def __call__(self, form: str, largest: int | None, max_iterations: int) -> None:
        self.program = _listed(self.ledger, form, self.reg, largest)
        tick("Sinkhorn iterations")
        self.scaling = self.program.scaling()
        self.program.plan(self.scaling.prices * 0)  # its set-up must not fall after a deadline
        # Half the tolerance is kept for the rounding of the masses when they are computed afresh.
        iterates = self.scaling.plain_iterates if self.plain else self.scaling.iterates
        for count, state in enumerate(islice(iterates(self.reg, self.tolerance / 2), max_iterations), 1):
            self.errors.append(state.error)
            self.latest = count, state
            if self.ledger.checkpoint_is_due():
                with self.ledger.checkpoint():
                    self._prove(state)
                tick("Sinkhorn iterations")
        self._prove(state)

    def _prove(self, state: Iterate) -> None:
        offer_rounded(self.ledger, self.program.plan(self.scaling.masses(state)))
        strata = self.program.strata
        scaling = self.scaling if strata is self.program else strata.scaling()
        offer_repaired(self.ledger, strata, scaling, self.program.potentials(state.potentials))

    def result(self, proved: Solution, largest: int | None) -> SinkhornSolution:
        data, notes, coupling = proved.data, list(proved.notes), None
        if (latest := self.latest) is None:
            count, error, converged = 0, 0.0, False
            plan = Plan(data, Groups.columns(np.arange(len(data))), data.weights.floats(), np.ones(len(data)))
            potentials = np.zeros(len(data))
            notes.append("not converged: Sinkhorn had not begun, so its plan moves nothing")
        else:
            count, state = latest
            masses = self.scaling.masses(state)
            plan, potentials = self.program.plan(masses), self.program.potentials(state.potentials)
            error = self.scaling.error(masses)
            if not (converged := state.reg == self.reg and error <= self.tolerance):
                notes.append(
                    f"not converged: after {count:,} iterations the plan is at reg = {state.reg:.3g}, "
                    f"and a marginal is off by {error:.2g} of its weight"
                )
            if isinstance(self.program, Ghost):
                coupling = masses.reshape(self.program.costs.shape)
        if largest is not None and largest < len(data.classes):
            notes.append(f"the estimate is for groups of at most {largest} rows, L*({largest}); the bounds are for all")
        reason = proved.stop_reason or (None if converged else "iteration limit")
        return SinkhornSolution(
            **vars(replace(proved, notes=tuple(notes), stop_reason=reason)),
            reg=self.reg,
            plain=self.plain,
            errors=np.array(self.errors[:count]),
            plan=plan,
            raw_potentials=potentials,
            converged=converged,
            iterations=count,
            marginal_error=error,
            coupling=coupling,
        )
