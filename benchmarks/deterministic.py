"""The proved deterministic optimum against HiGHS's own MIP on the conflicts, which proves nothing."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from scipy.optimize import LinearConstraint, milp

from benchmarks.harness import Inputs, Row, timed
from exactrisk import Ball, Dataset, solve, verify
from exactrisk.lp.exact import scaled
from exactrisk.text import interval

LIMIT = 60.0  # seconds, for either side
WORK = [
    ("digits", "digits", {}, Ball(16)),
    ("digits; equal priors", "digits", {"priors": "equal"}, Ball(16)),
    ("digits", "digits", {}, Ball(18)),
    ("digits", "digits", {}, Ball(5, "linf")),
    ("MNIST 1, 4, 7; 1,000 a class", "mnist", {"classes": (1, 4, 7), "per_class": 1000}, Ball(765)),
    ("MNIST; 1,000 a class", "mnist", {"per_class": 1000}, Ball(765)),
]
# Budgets at which no run ends soon: the data, its options, the l2 radius and the time limit.
HARD: list[tuple[str, dict[str, Any], int, float]] = [
    ("digits", {}, 20, 5),
    ("digits", {}, 24, 5),
    ("digits", {}, 28, 5),
    ("mnist", {"per_class": 1000}, 1020, 20),
    ("mnist", {"per_class": 1000}, 1275, 20),
]


def cut_short(inputs: Inputs, title: str, call: Callable[..., Any]) -> Iterator[Row]:
    """The bounds that a call proves within each limit."""
    for name, options, eps, limit in HARD:
        if (data := inputs.data(name, **options)) is not None:
            start = time.perf_counter()
            result = call(data, Ball(eps), time_limit=limit)
            seconds, bounds = time.perf_counter() - start, interval(Fraction(result.lower), Fraction(result.upper))
            yield Row(f"{title}: {name}, {len(data):,} rows, l2 {eps}", seconds, "the time limit", limit, result=bounds)


def plain_mip(data: Dataset, ball: Ball) -> float | None:
    """The risk by one constraint a conflict; None if the time runs out."""
    first, second, _ = ball.on(data).conflicts(np.arange(len(data))).pairs
    places = np.tile(np.arange(len(first)), 2), np.append(first, second)
    matrix = scipy.sparse.csr_array((np.ones(2 * len(first)), places), (len(first), len(data)))
    weights = scaled(data.weights)
    result = milp(
        -weights,
        constraints=LinearConstraint(matrix, ub=1),
        integrality=1,
        bounds=(0, 1),
        options={"mip_rel_gap": 0, "time_limit": LIMIT},
    )
    return 1 + result.fun / weights.sum() if result.success else None


def run(inputs: Inputs) -> Iterator[Row]:
    for name, source, options, ball in WORK:
        if (data := inputs.data(source, **options)) is None:
            continue
        work = f"Deterministic: {name}, {ball.metric} {ball.eps}"
        seconds, solution = timed(partial(solve, data, ball, deterministic=True, time_limit=LIMIT))
        plain_seconds, risk = timed(partial(plain_mip, data, ball))
        if risk is not None and not solution.lower - 1e-7 <= risk <= solution.upper + 1e-7:
            raise AssertionError(f"the plain MIP found {risk}, against {solution!r}")
        yardstick = "HiGHS's MIP, unproved" + (", unfinished" if risk is None else "")
        result = f"{solution.status}, {float(solution.upper):.9f}, {len(solution.certificate.tree)} nodes"
        yield Row(work, seconds, yardstick, plain_seconds, result=result)
        yield Row(f"{work}: `verify`", timed(partial(verify, solution.certificate, data))[0], "`solve`", seconds, 1)
    yield from cut_short(inputs, "Deterministic", partial(solve, deterministic=True))
