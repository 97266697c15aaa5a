"""What the benchmarks share.

Each suite is a module here with `def run(inputs: Inputs) -> Iterator[Row]`, listed in `__main__.py`.
A row sets our time beside a yardstick from the same run, since only such ratios carry over.
"""

from __future__ import annotations

import math
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from exactrisk import Dataset, load
from exactrisk.data.rationals import decimal

Result = TypeVar("Result")


@dataclass(frozen=True)
class Inputs:
    """NPZ files with `X` (bytes) and `y`. A suite skips the rows whose file was not given."""

    mnist: Path | None = None
    cifar: Path | None = None

    def data(self, name: str, **options: Any) -> Dataset | None:
        source = {"mnist": self.mnist, "cifar": self.cifar}.get(name, name)
        return None if source is None else load(source, **options)


@dataclass(frozen=True)
class Row:
    work: str
    seconds: float
    yardstick: str
    yardstick_seconds: float
    goal: float | None = None  # the least acceptable `speedup`
    result: str = ""

    @property
    def speedup(self) -> float:
        return self.yardstick_seconds / self.seconds


def timed(job: Callable[[], Result], patience: float = 2.0) -> tuple[float, Result]:
    """The best time of up to five runs, and the last result. Repeats stop after `patience` seconds.

    A first run may have compiled something, so it is repeated unless it was far longer than that takes.
    """
    times: list[float] = []
    while len(times) < 5 and sum(times) < (15 if len(times) == 1 else patience):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def bounds(result: Any) -> str:
    """The optimum, or the bounds rounded outward."""
    if result.lower == result.upper:
        return f"{float(result.lower):.9f}"
    lower, upper = decimal(result.lower, 4, math.floor), decimal(result.upper, 4, math.ceil)
    return f"{lower} to {upper}, gap {decimal(result.upper - result.lower, 4, math.ceil)}"


def command(*words: object) -> str:
    """The output of an `exactrisk` command, run in a new process."""
    line = [sys.executable, "-m", "exactrisk", *map(str, words)]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout
