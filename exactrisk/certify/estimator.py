"""The optimal classifier as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from exactrisk.api import solve
from exactrisk.data import Array, Dataset
from exactrisk.errors import InputError
from exactrisk.points.classifier import Classifier
from exactrisk.threats import Ball, Data, Priors, Threat, Weights, problem


class NotFittedError(InputError, exceptions.NotFittedError):
    """The estimator was used before `fit`."""


class OptimalClassifier(ClassifierMixin, BaseEstimator):
    """`fit` solves the training sample and keeps its classifier, which promises nothing about new data.

    The parameters are those of `solve`; with no threat, nothing moves. `solution_` holds the proof.
    """

    def __init__(
        self,
        threat: Threat | None = None,
        *,
        priors: Priors = None,
        deterministic: bool = False,
        time_limit: float | None = None,
    ) -> None:
        self.threat, self.priors = threat, priors
        self.deterministic, self.time_limit = deterministic, time_limit

    def fit(self, X: Data, y: ArrayLike | None = None, sample_weight: Weights = None) -> OptimalClassifier:
        if not isinstance(X, Dataset):
            with _as_input_error():
                self._check_points(X)
                validate_data(self, X, y, skip_check_array=True)
                y = column_or_1d(y, warn=True)
                check_classification_targets(y)
        data, threat = problem(X, y, self._threat(), sample_weight, self.priors)
        # A row without weight must not attract new points either. Its class keeps its column.
        kept = np.flatnonzero(data.weights.numerators)
        data = replace(data.subset(kept), labels=data.labels[kept], classes=data.classes)
        self.solution_ = solve(data, threat, deterministic=self.deterministic, time_limit=self.time_limit)
        self.classes_, self.n_features_in_ = data.classes, data.dimension
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        return self._classifier_for(X).predict_proba(X)

    def predict(self, X: ArrayLike) -> Array:
        return self._classifier_for(X).predict(X)

    def score(self, X: Data, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        if isinstance(X, Dataset):
            return self._classifier_for(X.X).score(X, y, sample_weight)
        return super().score(X, y, sample_weight)

    def _threat(self) -> Threat:
        return Ball(0) if self.threat is None else self.threat

    def _classifier_for(self, X: Any) -> Classifier:
        if not hasattr(self, "solution_"):
            raise NotFittedError("this OptimalClassifier is not fitted yet; call fit first")
        with _as_input_error():
            if self._check_points(X) == 2:
                validate_data(self, X, reset=False, skip_check_array=True)
        return self.solution_.classifier

    def _check_points(self, X: Any) -> int | None:
        """Refuse what scikit-learn refuses, in its words, and count the axes. Its rounded copy is not used."""
        if self._threat().categorical or self._threat().mixed:
            return None
        return check_array(X, accept_sparse=True, allow_nd=True, estimator=self, input_name="X").ndim

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.three_d_array = True
        return tags


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
