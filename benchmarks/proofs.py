"""A Wasserstein ball beside the penalty at its optimal multiplier, and the plain checker beside its limit."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.harness import Inputs, Row, timed
from exactrisk import Ball, Wasserstein, bundle, load, solve

WASSERSTEIN = (
    ("digits", {}, 5),
    ("digits", {}, 10),
    ("digits", {}, 13),
    ("mnist", {"classes": "3,7", "per_class": 2000}, 500),
    ("mnist", {"per_class": 1000}, 300),
    ("mnist", {"per_class": 3000}, 100),
)


def run(inputs: Inputs) -> Iterator[Row]:
    for name, options, radius in WASSERSTEIN:
        if (data := inputs.data(name, **options)) is None:
            continue
        seconds, solution = timed(partial(solve, data, Wasserstein(radius)))
        penalty = solution.threat.priced(solution.certificate.multiplier)
        work = f"{name}, {data.summary()}, Wasserstein radius {radius}"
        yardstick = timed(partial(solve, data, penalty))[0]
        yield Row(work, seconds, "its penalty", yardstick, 1 / 3, f"{float(solution.risk):.6f}")

    with tempfile.TemporaryDirectory() as folder:
        bundle(solve(load("digits"), Ball(18)).certificate, "digits", folder=folder)
        check = partial(subprocess.run, [sys.executable, "check.py"], cwd=folder, check=True, capture_output=True)
        yield Row("the plain checker on digits, l2 18", timed(check)[0], "a minute", 60, 1)
