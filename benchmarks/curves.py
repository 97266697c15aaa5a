"""A whole curve beside its hardest budget alone, and the gaps that a time limit leaves."""

from __future__ import annotations

import time
from collections.abc import Iterator
from fractions import Fraction
from functools import partial

from benchmarks.harness import Inputs, Row, command, timed
from exactrisk import Ball, breakpoints, curve, load, solve, sweep, threshold

WORKS = [
    ("digits", "digits", {}, "l2", 20),
    ("digits", "digits", {}, "linf", 6),
    ("MNIST 1, 4, 7; 1,000 a class", "mnist", {"classes": (1, 4, 7), "per_class": 1000}, "l2", 1020),
    ("MNIST 3, 7; 5,000 a class", "mnist", {"classes": (3, 7), "per_class": 5000}, "l2", 1020),
    ("MNIST; 1,000 a class", "mnist", {"per_class": 1000}, "l2", 900),
]
LIMIT = 120
WHOLE = [
    ("MNIST; 400 a class, 400 to 1825", "mnist", {"per_class": 400}, [400 + 75 * k for k in range(20)]),
]


def run(inputs: Inputs) -> Iterator[Row]:
    for title, name, options, metric, top in WORKS:
        if (data := inputs.data(name, **options)) is None:
            continue
        balls = [Ball(Fraction(top * k, 20), metric) for k in range(1, 21)]
        ours, solutions = timed(partial(curve, data.X, data.y, balls))
        hardest, alone = timed(partial(solve, data.X, data.y, balls[-1]))
        assert solutions[-1].risk == alone.risk
        yield Row(f"20 budgets: {title}, {metric} to {top}", ours, "the hardest alone", hardest, 1 / 3)
    words = ("digits", "--eps")
    ours, alone = (timed(partial(command, *line))[0] for line in (("curve", *words, "1:20:1"), ("solve", *words, 20)))
    yield Row("`exactrisk curve`, digits, l2 to 20", ours, "`exactrisk solve` at 20", alone, 1 / 3)

    for title, name, options, budgets in WHOLE:
        if (data := inputs.data(name, **options)) is None:
            continue
        curve(data, budgets[:: len(budgets) // 4], time_limit=10)  # compiles
        start = time.perf_counter()
        gaps = [float(one.upper - one.lower) for one in curve(data, budgets, time_limit=LIMIT)]
        result = f"widest gap {max(gaps):.3f} (goal 0.06); {gaps.count(0)} of {len(gaps)} optimal"
        yield Row(f"The whole l2 curve: {title}", time.perf_counter() - start, "its time limit", LIMIT, result=result)

    iris, digits = load("iris"), load("digits")
    ours, steps = timed(partial(breakpoints, iris))
    separately = timed(lambda: [solve(iris, ball) for ball in steps.threats])[0]
    yield Row(f"`breakpoints`, iris: {len(steps)} steps", ours, "a solve at each, once known", separately)
    ours, found = timed(partial(threshold, digits, accuracy="0.6"))
    yield Row("`threshold`, digits, 60%", ours, "a solve there", timed(partial(solve, digits, found.ball))[0])
    ours, alone = (timed(partial(sweep, digits, Ball(18), resamples=40, n_jobs=jobs), 8)[0] for jobs in (-1, 1))
    yield Row("`sweep`, 40 resamples of digits, l2 18", ours, "one worker", alone)
