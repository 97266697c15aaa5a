"""How far a model, or a claim about one, is from the optimum."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from exactrisk.api import solve
from exactrisk.certify.audit.bounds import Ranges, read_bounds
from exactrisk.certify.audit.extras import MANY_FEATURES, Extras, find_causes, find_features, find_ranges
from exactrisk.certify.audit.fitted import linear_rule
from exactrisk.certify.audit.linear import LinearModel
from exactrisk.certify.audit.linear_risk import LinearRisk, linear_risk, serves_bounds
from exactrisk.certify.audit.model import Model, UserModel
from exactrisk.certify.audit.result import Audit
from exactrisk.certify.audit.trial import Trial
from exactrisk.certify.population import proportion
from exactrisk.data import Number
from exactrisk.errors import InputError
from exactrisk.ledger import LongCall, Progress
from exactrisk.ledger.starts import Start
from exactrisk.results.solution import Solution
from exactrisk.runtime import tick
from exactrisk.threats import Data, Geometry, Labels, Priors, Threat, Weights, problem, takes_dataset

SOLVE_SHARE = 0.75  # of the time left; the rest goes on the model's trial and on the causes
WHOLE_NUMBERS = (
    "the model was given {} points, as in X, so the attack was rounded to whole numbers that the threat allows. That "
    "can weaken it, even below the optimum, which is for real-valued moves; if the model takes floats, pass dtype=float"
)
RESCALING = (
    "this threat lets a point shrink towards 0, where the class with the highest intercept wins, so the other "
    "classes lose every row; a model without intercepts is safe from that"
)


@takes_dataset
def audit(
    model: Model | None,
    X: Data | Solution,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    weights: Weights = None,
    priors: Priors = None,
    claimed_accuracy: Number | None = None,
    bounds: Ranges | None = None,
    adversarial: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    batch_size: int = 1024,
    dtype: DTypeLike | None = None,
    time_limit: float | None = None,
    gap: Number | None = None,
    start: Start = None,
    progress: Progress | None = None,
) -> Audit:
    """Set a model, a claimed robust accuracy, or both beside the optimum, and name the risk's causes.

    `model` is a `predict` or `predict_proba` function, an object with either, a torch module, a `LinearModel`,
    `(coef, intercept)`, or None. A `Solution` can stand in for `X, y, threat`. No feature may leave
    `bounds=(low, high)`. `adversarial` is your own attack, one point for each row. `classes` gives the label
    of each output. The model gets batches in X's shape and type, unless `dtype` names a float type.
    The other arguments are those of `solve`.
    """
    call = LongCall(time_limit, progress)
    claim = None if claimed_accuracy is None else proportion(claimed_accuracy, "the claimed accuracy")
    if not isinstance(X, Solution):
        data, threat = problem(X, y, threat, weights, priors)
        geometry = threat.on(data)
    elif any(given is not None for given in (y, threat, weights, priors, gap, start)):
        raise InputError("a Solution has its own data and threat: give nothing else about them")
    else:
        geometry = X.geometry
    if model is None and (adversarial is not None or bounds is not None):
        raise InputError("bounds and adversarial points need a model; they do not change the optimum")
    judge = None
    if model is not None:
        judge = Judge(
            call, model, geometry, X, adversarial, bounds=bounds, classes=classes, batch_size=batch_size, dtype=dtype
        )
    if isinstance(X, Solution):
        solution = X
    else:
        solution = call.delegate(partial(solve, geometry.data, geometry.threat, gap=gap, start=start), SOLVE_SHARE)
    result = judge.verdict(solution) if judge else Audit(solution, Extras(solution))
    if time_limit is not None or progress is not None:  # printing the result must not take more time later
        result.extras.found(find_ranges, call)
        result.extras.found(find_causes, call)
        if geometry.data.dimension <= MANY_FEATURES:
            result.extras.found(find_features, call)
    call.stop_reason = call.stop_reason or solution.stop_reason
    ending = call.ending(*solution.notes, *result.notes, *result.extras.notes)
    return call.deliver(replace(result, claimed_accuracy=claim, **ending))


class Judge:
    """Does at once all that needs no optimum, so that a mistake shows before the solve.

    The user's model runs in the caller's own thread, where its settings hold.
    """

    def __init__(
        self,
        call: LongCall,
        model: Any,
        geometry: Geometry,
        X: Any = None,
        adversarial: ArrayLike | None = None,
        *,
        bounds: Ranges | None = None,
        classes: ArrayLike | None = None,
        batch_size: int = 1024,
        dtype: DTypeLike | None = None,
    ) -> None:
        if bounds is not None and not serves_bounds(geometry):
            raise geometry.threat.refusal("bounds on the features", "leave them out")
        limits = None if bounds is None else read_bounds(bounds, geometry.data)
        self.trial = Trial(UserModel(model, geometry.data, classes, X), geometry, limits, batch_size, dtype)
        self.call, self.notes = call, list[str]()
        self.rule: LinearModel | None = None
        self.exact: LinearRisk | None = None
        self._attempt(partial(self._begin, adversarial))

    def _begin(self, adversarial: Any) -> None:
        trial = self.trial
        choices = trial.try_data()
        if adversarial is not None:
            trial.try_own_attack(adversarial)
        if rule := linear_rule(trial.model, choices):
            tick("finding the model's exact risk")
            self.rule, self.exact = rule, linear_risk(rule, trial.model.seats, trial.geometry, trial.bounds)

    def _attempt(self, job: Callable[[], None]) -> None:
        if not self.notes and (note := self.call.attempt(job, here=True)):
            self.notes.append(f"{note}, so the model's trial is incomplete")

    def verdict(self, solution: Solution) -> Audit:
        trial, rows = self.trial, self.trial.data.source_rows
        self._attempt(partial(trial.try_optimal_attack, solution))
        extras, notes, fields = Extras(solution), [*self.notes, *trial.notes], trial.findings
        if self.rule and self.exact:
            lower, upper, failed, tied = self.exact
            fields = fields | {"linear": True, "ties": self.rule.ties, "tied_rows": rows[tied]}
            if not serves_bounds(trial.geometry):
                notes += [RESCALING] if len(set(self.rule.offsets)) > 1 else []
            elif trial.bounds is None:
                extras.rule = self.rule, trial.model.seats
        else:
            (lower, failed), upper = trial.found(), Fraction(1)
            if trial.rounds_moves:
                notes.append(WHOLE_NUMBERS.format(trial.dtype))
            else:
                lower = max(lower, solution.lower)
        fields = fields | {"lower": lower, "upper": upper, "failed_rows": rows[failed]}
        return Audit(solution, extras, bounds=trial.bounds, notes=tuple(notes), **fields)
