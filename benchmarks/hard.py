"""The hard half of the curve. Each row times `verify` beside the `solve` whose bounds are its result."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Inputs, Row, bounds
from benchmarks.wide import categories, mixture
from exactrisk import Ball, Dataset, Penalty, solve, verify
from exactrisk.data.dataset import as_dataset
from exactrisk.threats import Threat

EARLY, LIMIT, OTHER_LIMIT = 5, 60, 20
DIGITS, MNIST = ("digits", "digits", {}), ("MNIST; 1,000 a class", "mnist", {"per_class": 1000})
WORKS = [  # with the widest acceptable gap
    (*DIGITS, Ball(24), 0),
    (*DIGITS, Ball(26), 0.003),
    (*DIGITS, Ball(28), 0.015),
    (*DIGITS, Ball(32), 0.001),
    (*DIGITS, Penalty(1500), 0.003),
    (*DIGITS, Penalty(3000), 0.05),
    (*MNIST, Ball(1020), 0),
    (*MNIST, Ball(1275), 0.05),
    (*MNIST, Ball(1530), 0.03),
    (*MNIST, Penalty(2_000_000), 0),
]


def run(inputs: Inputs) -> Iterator[Row]:
    for title, name, options, threat, goal in WORKS:
        if data := inputs.data(name, **options):
            yield limited(title, data, threat, LIMIT, goal)
    for title, data, threat in others(inputs):
        yield limited(title, data, threat, OTHER_LIMIT)


def others(inputs: Inputs) -> Iterator[tuple[str, Dataset, Threat]]:
    """Data and threats on which nothing was tuned."""
    if cifar := inputs.data("cifar"):
        yield "CIFAR-10; first 4,000", cifar, Ball(2000)
    digits = inputs.data("digits")
    yield "100 classes; 5,000 rows", as_dataset(*mixture(5000, 8, 100, spread=0.7)), Ball(1.6)
    for threat in (Ball(7, "linf"), Ball(100, "l1"), Penalty(60, 1), Penalty(250, 1, "l1")):
        yield "digits", digits, threat
    X, y = categories(3000)
    yield "24 categories; 3,000 rows", as_dataset(X, np.arange(len(y)) % 8, categorical=True), Ball(6, "hamming")


def limited(title: str, data: Dataset, threat: Threat, limit: float, goal: float | None = None) -> Row:
    job = partial(solve, data, threat)
    solve(data.subset(np.arange(0, len(data), 1 + len(data) // 600)), threat, gap="0.05", time_limit=limit)  # compiles
    early = job(time_limit=EARLY)
    start = time.perf_counter()
    solution = job(time_limit=limit)
    solved = time.perf_counter()
    verify(solution.certificate, data)
    checking, gap = time.perf_counter() - solved, solution.upper - solution.lower
    verdict = "" if goal is None else f" (goal {goal or 'optimal'}{' **missed**' if gap > goal else ''})"
    result = f"{bounds(solution)}{verdict}; in {EARLY} s {bounds(early)}"
    return Row(f"verify: {title}, {threat.describe()}", checking, "solve", solved - start, 1, result)
