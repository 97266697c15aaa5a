"""Sinkhorn, with its proof, against POT's log-domain one at the same true error; and against the exact solve."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import ot
from sklearn.metrics.pairwise import euclidean_distances

from benchmarks.harness import Inputs, Row, command, timed
from exactrisk import Ball, Dataset, sinkhorn, solve

REGS = (0.2, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01)
COUNTS = (5, 10, 20, 40, 1000)
ERROR = 1e-3


def by_pot(data: Dataset, eps: float, reg: float, iterations: int) -> float:
    """Two classes of one size: the mass that the entropic plan matches within reach."""
    first, second = (data.X[data.labels == k].reshape(len(data) // 2, -1).astype(float) for k in (0, 1))
    apart = euclidean_distances(first, second, squared=True) > 4 * eps**2
    even = np.full(len(first), 1 / len(first))
    with warnings.catch_warnings(action="ignore"):
        plan = ot.sinkhorn(even, even, apart.astype(float), reg, method="sinkhorn_log", numItermax=iterations)
    return float(plan[~apart].sum() / 2)


def run(inputs: Inputs) -> Iterator[Row]:
    for title, name, options, eps in (
        ("digits 3, 8", "digits", {"classes": (3, 8), "per_class": 170}, 16),
        ("MNIST 3, 7; 1,000 a class", "mnist", {"classes": (3, 7), "per_class": 1000}, 969),
    ):
        if (data := inputs.data(name, **options)) is None:
            continue
        risk = solve(data, Ball(eps)).risk
        own = next(one for one in REGS if abs(sinkhorn(data, Ball(eps), reg=one).estimate - risk) <= ERROR)
        whole = timed(partial(sinkhorn, data.X, data.y, Ball(eps), reg=own))[0]
        early = next(
            job
            for count, reg in product(COUNTS, REGS)
            for job in [partial(sinkhorn, data.X, data.y, Ball(eps), reg=reg, plain=True, max_iterations=count)]
            if abs(job().estimate - risk) <= ERROR
        )
        # Both run to their own stopping rules; then both are stopped as early as hindsight allows.
        for yardstick, counts, ours, words in (
            ("POT's `sinkhorn_log`", [1000], whole, f"reg {own}"),
            ("the same, stopped early", COUNTS, timed(early)[0], "plain, reg {reg}, {max_iterations} iterations"),
        ):
            for count, reg in product(counts, REGS):
                theirs, estimate = timed(partial(by_pot, data, eps, reg, count), patience=0.2)
                if abs(estimate - risk) <= ERROR:
                    result = f"{words.format(**early.keywords)}; POT: reg {reg}, up to {count} iterations"
                    yield Row(f"Sinkhorn to {ERROR}, {title}, l2 {eps}", ours, yardstick, theirs, 2, result)
                    break
    for title, name, options, eps in (
        ("digits", "digits", {}, 16),
        ("digits", "digits", {}, 18),
        ("MNIST 1, 4, 7; 1,000 a class", "mnist", {"classes": (1, 4, 7), "per_class": 1000}, 892.5),
    ):
        if (data := inputs.data(name, **options)) is not None:
            ours, entropic = timed(partial(sinkhorn, data, Ball(eps), reg=0.001))
            result = f"gap {float(entropic.upper - entropic.lower):.1e}, {entropic.iterations} iterations"
            exact = timed(partial(solve, data, Ball(eps)))[0]
            yield Row(f"Sinkhorn at reg 0.001, {title}, l2 {eps}", ours, "`solve`", exact, result=result)
    ours, exact = (timed(partial(command, word, "digits", "--eps", 16))[0] for word in ("compare", "solve"))
    yield Row("`exactrisk compare`, digits, l2 16", ours, "`exactrisk solve`", exact)
