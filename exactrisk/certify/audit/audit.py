"""How far a model, or a claim about one, is from the optimum."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np

from exactrisk.api import solve
from exactrisk.certify.audit.linear import linear_risk
from exactrisk.certify.audit.model import Model
from exactrisk.certify.population import proportion
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array, Rationals, brief, excerpt
from exactrisk.errors import InputError, NotOptimalError
from exactrisk.results.causes import PairCause, RowCause, pair_causes, row_causes
from exactrisk.results.gaps import blocks
from exactrisk.results.naming import named_points
from exactrisk.results.rounding import as_given, float_type
from exactrisk.results.solution import Solution
from exactrisk.threats import Ball, Penalty, Threat
from exactrisk.threats.groups import Groups
from exactrisk.threats.problem import problem

COST_ERROR = 1e-12  # covers the rounding in a cost that is computed in floats


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The model's robust risk lies between `lower` and `upper`. Without a model its fields are None.

    Those bounds are for the model's top choice. `argmax_risk` and `randomized_risk` are its loss on the
    optimal attack, less the attack's cost: by its top choice, and by a draw from its probabilities.
    """

    solution: Solution
    claimed_accuracy: Fraction | None = None
    lower: Fraction | None = None
    upper: Fraction | None = None
    clean_risk: Fraction | None = None
    argmax_risk: Fraction | None = None
    randomized_risk: float | None = None
    attack_cost: float | None = None
    linear: bool = False
    failed_rows: Array | None = None  # the user's rows at which the model is shown to lose
    tied_rows: Array | None = None  # of a linear model: those whose fate its tie rule decides
    notes: tuple[str, ...] = ()

    @property
    def risk(self) -> Fraction:
        """The model's robust risk, where it is known exactly."""
        if self.lower is None or self.upper is None:
            raise InputError("this audit had no model; the optimal risk is in .solution")
        if self.lower != self.upper:
            raise NotOptimalError(
                f"the model's risk is only known to lie between {brief(self.lower)} and {brief(self.upper)}; "
                "use .lower and .upper"
            )
        return self.lower

    @property
    def excess(self) -> Fraction | None:
        """The model's robust risk exceeds the optimum by at least this much."""
        return None if self.lower is None else max(self.lower - self.solution.upper, Fraction(0))

    @property
    def verdict(self) -> str | None:
        """Whether any classifier has the claimed accuracy on these rows, in this space."""
        if self.claimed_accuracy is None:
            return None
        if self.claimed_accuracy > 1 - self.solution.lower:
            return "impossible"
        return "possible" if self.claimed_accuracy <= 1 - self.solution.upper else "undecided"

    @cached_property
    def pairs(self) -> list[PairCause]:
        """The pairs of classes that cause the optimal risk, worst first."""
        return pair_causes(self.solution)

    @cached_property
    def rows(self) -> list[RowCause]:
        """The rows that cause the optimal risk, worst first."""
        return row_causes(self.solution)

    def __repr__(self) -> str:
        from exactrisk.certify.audit.display import summary

        return summary(self)


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    threat: Threat | None = None,
    *,
    weights: Any = None,
    priors: Any = None,
    claimed_accuracy: Any = None,
    classes: Any = None,
    batch_size: int = 1024,
    dtype: Any = None,
    time_limit: float | None = None,
) -> Audit:
    """Set a model, a claimed robust accuracy, or both beside the optimum, and name the risk's causes.

    `model` is a `predict` or `predict_proba` function, an object with either, a `LinearModel`,
    `(coef, intercept)`, or None. A `Solution` can stand in for `X, y, threat`. `classes` gives the label
    of each output. The model gets batches in X's shape and type, unless `dtype` names a float type.
    """
    claim = None if claimed_accuracy is None else proportion(claimed_accuracy, "the claimed accuracy")
    if isinstance(X, Solution):
        if any(given is not None for given in (y, threat, weights, priors, time_limit)):
            raise InputError("a Solution has its own data and threat: give nothing else about them")
        data, threat = X.data, X.threat
    else:
        data, threat = problem(X, y, threat, weights, priors)
    if not isinstance(batch_size, Integral) or batch_size < 1:
        raise InputError(f"batch_size must be a whole number, 1 or more, not {excerpt(batch_size)}")
    trial = None if model is None else _Trial(Model(model, data, classes), threat, X, batch_size, dtype)
    solution = X if isinstance(X, Solution) else solve(data, threat, time_limit=time_limit)
    result = Audit(solution, claim, notes=solution.notes)
    return result if trial is None else trial.judge(result)


def _batch_type(data: Dataset, dtype: Any) -> np.dtype[Any]:
    if dtype is None:
        whole = data.dtype.kind in "iub" and data.points.unit == 1
        return data.dtype if whole or data.dtype.kind == "f" else float_type(data)
    if dtype not in (float, np.float32, np.float64, "float32", "float64"):
        raise InputError(f"dtype must be float32 or float64, not {excerpt(dtype)}; by default it is X's own")
    if np.dtype(dtype).itemsize < data.dtype.itemsize and data.dtype.kind == "f":
        raise InputError(f"X is {data.dtype}, and {np.dtype(dtype)} would round it; convert X itself first")
    return np.dtype(dtype)


class _Trial:
    """Runs a model: on the data at once, so that a mistake shows before the solve; then on the attack."""

    def __init__(self, model: Model, threat: Threat, X: Any, batch_size: int, dtype: Any) -> None:
        self.model, self.data, self.X, self.batch_size = model, model.data, X, batch_size
        self.dtype = _batch_type(self.data, dtype)
        self.categories = threat.on(self.data) if threat.categorical else None
        self.rows = np.arange(len(self.data))
        self.clean = self._ask(self.rows, self._unmoved)
        model.answers(self.clean, self.rows)

    def _unmoved(self, rows: Array) -> Array:
        data = self.data
        if self.categories is not None:
            return named_points(self.categories, Groups.columns(rows))
        return as_given(data, data.points.take(rows), self.dtype).reshape(len(rows), *data.shape)

    def _wrap(self, points: Array) -> Any:
        """A data frame or a tensor, if X is one."""
        X = self.X
        if hasattr(X, "columns") and hasattr(X, "iloc"):
            return type(X)(points, columns=X.columns, copy=True).infer_objects()
        if hasattr(X, "new_tensor") and self.dtype == self.data.dtype:
            return X.new_tensor(points)
        return points.copy()

    def _ask(self, items: Array, place: Callable[[Array], Array]) -> list[Array]:
        batches = (place(items[block]) for block in blocks(len(items), 1, self.batch_size))
        replies = [self.model.ask(partial(self._wrap, points), len(points)) for points in batches]
        return [np.concatenate(parts) for parts in zip(*replies, strict=True)]

    def judge(self, result: Audit) -> Audit:
        solution, data, count = result.solution, self.data, len(self.data)
        attack, threat = solution.attack, solution.threat
        sources, costs = attack.members.rows, np.zeros(len(attack))
        moved = np.flatnonzero(attack.members.sizes[attack.members.owners] > 1)

        def place(entries: Array) -> Array:
            points = attack.place(entries, self.dtype)
            costs[entries] = attack.price(entries, points)
            return points

        outputs, asked = self.clean, sources.copy()
        if len(moved):
            outputs = [np.concatenate(two) for two in zip(self.clean, self._ask(moved, place), strict=True)]
            asked[moved] = count + np.arange(len(moved))
        answers = self.model.answers(outputs, np.append(self.rows, sources[moved]))
        charges = Rationals.below(-np.minimum(costs * (1 + COST_ERROR), 2**20)) * -1
        losses = Rationals.whole(1 - answers.argmax[asked]) - charges
        clean = Rationals.whole(1 - answers.argmax[:count])
        worst = clean.over(losses.denominator)  # the attacker gives each row its best point of those tried
        np.maximum.at(worst, sources, losses.numerators)
        chances = answers.randomized
        result = replace(
            result,
            lower=data.weights.dot(Rationals(worst, losses.denominator)),
            upper=Fraction(1),
            clean_risk=data.weights.dot(clean),
            argmax_risk=attack.exact_masses.dot(losses),
            randomized_risk=None if chances is None else float(attack.masses @ (1 - chances[asked] - costs)),
            attack_cost=float(attack.masses @ costs),
            failed_rows=data.source_rows[worst > 0],
            notes=(*result.notes, *answers.notes),
        )
        if isinstance(threat, Ball | Penalty) and not threat.categorical:
            if rule := self.model.linear(answers.choices[:count]):
                exact = linear_risk(rule, self.model.seats, data, threat)
                failed, tied = data.source_rows[exact.losses > 0], data.source_rows[exact.ties]
                bounds: dict[str, Any] = {"lower": exact.lower, "upper": exact.upper}
                return replace(result, **bounds, linear=True, failed_rows=failed, tied_rows=tied)
            if self.dtype.kind != "f":
                note = (
                    f"the model was given {self.dtype} points, as in X, so the attack was rounded to whole "
                    "numbers that the threat allows. That can weaken it, even below the optimum, which is "
                    "for real-valued moves; if the model takes floats, pass dtype=float"
                )
                return replace(result, notes=(*result.notes, note))
        return replace(result, lower=max(result.lower or Fraction(0), solution.lower))
