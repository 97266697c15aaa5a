"""The published table of values agrees with the solver."""

import csv
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import pytest

from exactrisk import Ball, load, solve

TABLE = list(csv.DictReader((Path(__file__).parents[2] / "instances" / "certified.csv").read_text().splitlines()))


@pytest.mark.parametrize("name", ["three-points", "gaussians", "iris", "wine"])
def test_the_small_instances(name):
    data, rows = load(name), [row for row in TABLE if row["data"] == name]
    assert len(rows) > 10
    for row in rows:
        risk = solve(data, Ball(row["eps"], row["metric"])).risk
        assert Fraction(row["lower"]) <= risk == Fraction(row["risk"]) <= Fraction(row["upper"])


def test_no_bound_contradicts_one_at_a_larger_budget():
    for smaller, larger in pairwise(TABLE):
        if (smaller["data"], smaller["metric"]) == (larger["data"], larger["metric"]):
            assert Fraction(smaller["eps"]) < Fraction(larger["eps"])
            assert Fraction(smaller["lower"]) <= Fraction(larger["upper"])
