"""The optimal classifier as a scikit-learn estimator."""

from __future__ import annotations

import sys
from typing import Any

from exactrisk.api import solve
from exactrisk.data.rationals import Array
from exactrisk.errors import InputError
from exactrisk.results.classifier import Classifier
from exactrisk.threats import Ball, Threat

PARAMETERS = ("threat", "priors", "deterministic", "time_limit")


class NotFittedError(InputError, AttributeError):
    """The estimator was used before `fit`."""


class OptimalClassifier:
    """`fit` solves the training sample and keeps its classifier, which promises nothing about new data.

    The parameters are those of `solve`; with no threat, nothing moves. `solution_` holds the proof.
    """

    _estimator_type = "classifier"

    def __init__(
        self,
        threat: Threat | None = None,
        *,
        priors: Any = None,
        deterministic: bool = False,
        time_limit: float | None = None,
    ) -> None:
        self.threat, self.priors = threat, priors
        self.deterministic, self.time_limit = deterministic, time_limit

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.get_params().items() if value is not None)
        return f"OptimalClassifier({', '.join(given)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in PARAMETERS}

    def set_params(self, **parameters: Any) -> OptimalClassifier:
        for name in parameters.keys() - set(PARAMETERS):
            raise InputError(f"there is no parameter {name!r}; the parameters are {', '.join(PARAMETERS)}")
        vars(self).update(parameters)
        return self

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> OptimalClassifier:
        options = self.get_params()
        options["threat"] = Ball(0) if self.threat is None else self.threat
        self.solution_ = solve(X, y, weights=sample_weight, **options)
        self.classes_, self.n_features_in_ = self.solution_.data.classes, self.solution_.data.dimension
        return self

    def _fitted(self) -> Classifier:
        if not hasattr(self, "solution_"):
            raise NotFittedError("this OptimalClassifier is not fitted yet; call fit first")
        return self.solution_.classifier

    def predict_proba(self, X: Any) -> Array:
        return self._fitted().predict_proba(X)

    def predict(self, X: Any) -> Array:
        return self._fitted().predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return self._fitted().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is loaded already."""
        utils = sys.modules["sklearn.utils"]
        return utils.Tags("classifier", utils.TargetTags(True), classifier_tags=utils.ClassifierTags())
