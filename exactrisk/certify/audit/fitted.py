"""Recognize a fitted scikit-learn model as a linear rule, and learn how it breaks ties."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactrisk.certify.audit.linear import LinearModel, is_tame
from exactrisk.certify.audit.model import UserModel
from exactrisk.data import Array, Rationals, read
from exactrisk.data.floats import NO_GRID
from exactrisk.points.codec import places_of
from exactrisk.runtime import blocks

PROBES = 64
NEAR_TIE = 1e-5  # of the scores' size; the model's own rounding may settle such a case differently


class Scaler(NamedTuple):
    """A step of a pipeline that turns x into `x[sources] * factors + shifts`, in fractions."""

    sources: Array
    factors: Array
    shifts: Array


def linear_rule(model: UserModel, choices: Array) -> LinearModel | None:
    """The model as a linear rule, if it is one. `choices` are its predictions on the data.

    `coef_` alone does not say so, since a subclass may predict otherwise. The rule must also agree with
    the model on the data, and on both sides of its boundaries.
    """
    data = model.data
    if data.categories is not None:
        return None
    if isinstance(model.source, LinearModel):
        return model.source
    rule = _declared_rule(getattr(model.source, "best_estimator_", model.source), data.dimension)
    if rule is None or len(rule.slopes) != len(model.classes) or not (rule.is_tame and is_tame(data.points)):
        return None
    for block in blocks(len(data), max(rule.slopes.shape), 1 << 17):
        if not _agrees(rule, data.points.floats(block), places_of(choices[block].tolist(), model.classes)):
            return None
    points = data.points.floats(np.linspace(0, len(data) - 1, PROBES).astype(int))
    steps = _steps_to_boundary(rule, points)
    sides = np.concatenate([points + 0.99 * steps, points + 1.01 * steps])
    if not _agrees(rule, sides, _predict(model, sides)):
        return None
    rule.ties, rule.rounds = _tie_rule(model, points + steps), True
    return rule


def _declared_rule(model: Any, width: int) -> LinearModel | None:
    *steps, last = [step for _, step in model.steps] if hasattr(model, "named_steps") else [model]
    if not all(hasattr(last, name) for name in ("coef_", "intercept_", "classes_", "predict")):
        return None
    if hasattr(last, "decision_function_shape") and len(last.classes_) > 2:  # it votes among pairs of classes
        return None
    rule = LinearModel(last.coef_, last.intercept_)
    if not steps and rule.slopes.shape[1] == width:
        return rule
    scaling = _chain(steps, width)
    if scaling is None or len(scaling.sources) != rule.slopes.shape[1]:
        return None
    return rule.behind(width, scaling.sources, Rationals.of(scaling.factors), Rationals.of(scaling.shifts))


def _chain(steps: list[Any], width: int) -> Scaler | None:
    total = Scaler(np.arange(width), np.full(width, Fraction(1)), np.full(width, Fraction(0)))
    for step in steps:
        if (scaling := _scaling(step, len(total.sources))) is None:
            return None
        sources, factors, shifts = (part[scaling.sources] for part in total)
        total = Scaler(sources, factors * scaling.factors, shifts * scaling.factors + scaling.shifts)
    return total


def _scaling(step: Any, width: int) -> Scaler | None:
    from sklearn import preprocessing
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import Pipeline

    def numbers(name: str, used: bool = True, otherwise: int = 0) -> Array:
        return read(getattr(step, name), name, NO_GRID).fractions() if used else np.full(width, Fraction(otherwise))

    kind, everything = type(step), np.arange(width)
    if step is None or step == "passthrough" or (kind is preprocessing.FunctionTransformer and step.func is None):
        return _chain([], width)
    if kind is Pipeline:
        return _chain([part for _, part in step.steps], width)
    if kind is ColumnTransformer and not step.transformer_weights:
        return _side_by_side(step, width)
    if getattr(step, "clip", False) or getattr(step, "n_features_in_", None) != width:
        return None
    if kind is preprocessing.MinMaxScaler:
        return Scaler(everything, numbers("scale_"), numbers("min_"))
    if kind is preprocessing.StandardScaler:
        centres, spreads = numbers("mean_", step.with_mean), numbers("scale_", step.with_std, 1)
    elif kind is preprocessing.RobustScaler:
        centres, spreads = numbers("center_", step.with_centering), numbers("scale_", step.with_scaling, 1)
    elif kind is preprocessing.MaxAbsScaler:
        centres, spreads = numbers("", used=False), numbers("scale_")
    else:
        return None
    return Scaler(everything, 1 / spreads, -centres / spreads)


def _side_by_side(transformer: Any, width: int) -> Scaler | None:
    import pandas
    from sklearn.utils import _safe_indexing  # documented, despite its name

    places, parts = pandas.DataFrame([range(width)], columns=getattr(transformer, "feature_names_in_", None)), []
    for _, step, selection in transformer.transformers_:
        columns = np.ravel(_safe_indexing(places, selection, axis=1)).astype(int)
        if step == "drop" or not len(columns):
            continue
        if (scaling := _scaling(step, len(columns))) is None:
            return None
        parts.append(scaling._replace(sources=columns[scaling.sources]))
    return Scaler(*map(np.concatenate, zip(*parts, strict=True)))


def _predict(model: UserModel, points: Array) -> Array:
    return places_of(model.call(model.source.predict, points).ravel().tolist(), model.classes)


def _agrees(rule: LinearModel, points: Array, chosen: Array) -> bool:
    scores = rule.scores(points)[0]
    shortfalls = scores.max(axis=1) - scores[np.arange(len(points)), chosen]
    return bool(((chosen >= 0) & (shortfalls <= NEAR_TIE * rule.sizes(points))).all())


def _steps_to_boundary(rule: LinearModel, points: Array) -> Array:
    """From each point to the nearest one at which another class has the same score, if there is any."""
    steps = np.zeros_like(points)
    for step, scores in zip(steps, rule.scores(points)[0], strict=True):
        directions = rule.float_slopes[scores.argmax()] - rule.float_slopes
        margins, squares = scores.max() - scores, np.square(directions).sum(axis=1)
        if len(rivals := np.flatnonzero(squares)):
            rival = rivals[np.argmin(margins[rivals] ** 2 / squares[rivals])]
            step[:] = -directions[rival] * margins[rival] / squares[rival]
    return steps


def _tie_rule(model: UserModel, boundary: Array) -> str | None:
    """What the model does where its own scores are equal, which they are at some points on the boundary."""
    if not hasattr(model.source, "decision_function"):
        return None
    nudges = 1 + 2.0**-52 * np.random.default_rng(0).integers(-2, 3, boundary.shape)
    points = np.concatenate([boundary, boundary * nudges, boundary.round(6)])
    scores = model.call(model.source.decision_function, points).reshape(len(points), -1)
    scores = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
    best = scores == scores.max(axis=1, keepdims=True)
    tied = best.sum(axis=1) > 1
    best, chosen = best[tied], _predict(model, points)[tied]
    ends = {"first": best.argmax(axis=1), "last": best.shape[1] - 1 - best[:, ::-1].argmax(axis=1)}
    return next((name for name, end in ends.items() if tied.any() and (end == chosen).all()), None)
