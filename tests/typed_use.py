"""What a user's type checker must infer. `mypy` checks this file; nothing runs it."""

from fractions import Fraction
from typing import assert_type

import exactrisk
from exactrisk import Ball, Certificate, Curve, Dataset, Solution, curve, load, solve

data = assert_type(load("iris"), Dataset)
solution = assert_type(solve(data.X, data.y, Ball(0.15, metric="linf")), Solution)
assert_type(solution.risk, Fraction)
assert_type(solution.certificate, Certificate)
assert_type(exactrisk.verify(solution.certificate, data.X, data.y).upper, Fraction)
assert_type(curve(data.X, data.y), Curve)

# mypy reports an ignore that is not needed, so these two must stay errors.
solve(data.X, data.y, Ball(1), time_limt=1)  # type: ignore[call-arg]
misspelt = exactrisk.sovle  # type: ignore[attr-defined]
