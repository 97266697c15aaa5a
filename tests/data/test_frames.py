"""A table means the same in every library's frame, and columns that have names are matched by them."""

import datetime
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from exactrisk import Ball, Box, InputError, LinearModel, audit, load, solve

DAYS = [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]
CASES = {  # two rows with two labels, a threat, and the risk
    "two precisions": ({"a": np.float32([0.1, 0.4]), "b": [0.1, 0.5]}, Ball("1/4"), Fraction(1, 2)),
    "long integers": ({"a": [2**60, 2**60 + 1], "b": [0.5, 0.5]}, Ball(0), 0),
    "dates": ({"a": DAYS, "b": [1, 2]}, Box({"*": 5}), 0),
    "times": ({"a": np.array(DAYS, "datetime64[us]"), "b": [1, 2]}, Box({"*": 10**18}), 0),
    "digits as text": ({"a": ["1", "2"], "b": [1, 2]}, Box({"*": 5}), 0),
    "a free date": ({"a": DAYS, "b": [1, 2]}, Box({"*": 5, "a": "any"}), Fraction(1, 2)),
}


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("case", CASES)
def test_each_column_keeps_its_type(case, library):
    columns, threat, risk = CASES[case]
    assert solve(library(columns), [0, 1], threat).risk == risk


def test_gaps_and_categories_in_polars():
    frame = pl.DataFrame({"a": [2**60, 2**60 + 1, None], "b": pl.Series(["x", "x", None], dtype=pl.Categorical)})
    solution = solve(frame, pl.Series(["p", "q", "q"]), Box({"b": "any"}))
    assert (solution.risk, solution.data.X.tolist()) == (0, [[2**60, "x"], [2**60 + 1, "x"], [None, None]])
    with pytest.raises(InputError, match="text in a"):
        solve(pl.DataFrame(CASES["dates"][0]), [0, 1], Ball(1))


COLUMNS, Y = {"age": [20, 60], "income": [60, 20]}, ["young", "old"]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("threat", [Ball(1), Box({"age": 1})], ids=str)
def test_new_points_go_by_name(library, threat):
    predict = solve(library(COLUMNS), Y, threat).classifier.predict
    assert predict(library({"income": [60, 20], "extra": [0, 0], "age": [20, 60]})).tolist() == Y
    for names in (["Income", "age"], ["Income", "Age"]):
        with pytest.raises(InputError, match=r"lacks the data's (age, )?income, and has Income"):
            predict(library(dict(zip(names, [[60, 20], [20, 60]], strict=True))))
    assert predict([pd.Series({"income": 60, "age": 20})]).tolist() == Y[:1]
    unnamed = np.array(list(COLUMNS.values())).T
    assert predict(pd.DataFrame(unnamed)).tolist() == predict(pl.DataFrame(unnamed)).tolist() == Y


def test_bounds_go_by_name():
    X, model = pd.DataFrame(COLUMNS), LinearModel([-1, 0], 40)
    low, high = pd.Series({"income": 0, "age": 20}), pd.Series({"income": 99, "age": 60})
    for bounds in (
        (low, high),
        (pl.DataFrame({"income": [0], "age": [20]}), high),
        pd.Series({"income": (0, 99), "age": (20, 60)}),
        pd.DataFrame([low, high]),
    ):
        assert audit(model, X, Y, Ball(1), bounds=bounds).bounds.describe() == "[20, 60], [0, 99]"
    with pytest.raises(InputError, match="lacks the data's income"):
        audit(model, X, Y, Ball(1), bounds=(low.rename({"income": "incme"}), high))


def test_coefficients_go_by_name():
    X, coef = pd.DataFrame(COLUMNS), pd.Series({"income": 0, "age": -1})
    for given in (coef, coef.to_frame().T, [coef]):
        assert audit((given, 40), X, Y, Ball(1)).risk == 0
    with pytest.raises(InputError, match="lacks the data's income"):
        audit((coef.rename({"income": "incme"}), 40), X, Y, Ball(1))


def test_factors_go_by_name():
    factors = pd.Series({"petal_width": 4, "petal_length": 3, "sepal_width": 2, "sepal_length": 1})
    for given in (factors, factors.to_frame().T):
        assert load("iris", scale=given).resolved.scale == "1,2,3,4"


def test_moves_and_rows_go_by_name():
    assert solve(pd.DataFrame({"a": [0, 10], "b": 0}), Y, Box(pl.DataFrame({"b": 0, "a": 5}))).risk == Fraction(1, 2)
    assert solve([pd.Series({"a": 0, "b": 1}), pd.Series({"b": 1, "a": 0})], Y, Ball(0)).risk == Fraction(1, 2)
