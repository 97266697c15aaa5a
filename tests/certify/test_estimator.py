"""The optimal classifier inside scikit-learn."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from exactrisk import Ball, InputError, OptimalClassifier, load

IRIS = load("iris")


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_own_checks():
    check_estimator(OptimalClassifier(Ball(0.1)))


def test_a_search_over_threats():
    model = OptimalClassifier(Ball(0.15, "linf"))
    search = GridSearchCV(model, {"threat": [Ball(0.1), Ball(9)]}, cv=2).fit(IRIS.X, IRIS.y)
    assert search.best_params_ == {"threat": Ball(0.1)} and search.best_score_ > 0.85
    with pytest.raises(InputError, match="not fitted"):
        model.predict(IRIS.X)
    assert model.fit(IRIS.X, IRIS.y).solution_.risk == model.fit(IRIS).solution_.risk == Fraction(7, 150)


def test_weights_are_routed_through_a_pipeline():
    X, y, weights = [[0], [1]], ["a", "b"], [1, 3]
    with sklearn.config_context(enable_metadata_routing=True):
        assert make_pipeline(FunctionTransformer(), OptimalClassifier()).fit(X, y).score(X, y) == 1
        model = OptimalClassifier(Ball(1)).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(FunctionTransformer(), model).fit(X, y, sample_weight=weights)
        assert pipeline.score(X, y, sample_weight=weights) == 0.75


def test_exact_numbers_images_and_categories_are_kept():
    thirds = [[Fraction(1, 3)], [Fraction(10**30 + 3, 3 * 10**30)]]
    assert OptimalClassifier().fit(thirds, [0, 1]).predict(thirds).tolist() == [0, 1]
    images = np.arange(8).reshape(2, 2, 2)
    assert OptimalClassifier().fit(images, [0, 1]).score(images, [0, 1]) == 1
    table = pd.DataFrame({"colour": ["red", "blue"]})
    assert OptimalClassifier(Ball(0, "hamming")).fit(table, [0, 1]).score(table, [0, 1]) == 1
