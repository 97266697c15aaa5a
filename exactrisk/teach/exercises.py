"""Seeded exercises that are small enough for a blackboard, and that only a randomized classifier solves."""

from __future__ import annotations

import math
import random
import string
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from exactrisk.api import solve
from exactrisk.data.dataset import Dataset, as_dataset
from exactrisk.data.rationals import excerpt
from exactrisk.errors import InputError
from exactrisk.results.solution import Solution
from exactrisk.runtime.files import PathLike, records_csv, write_text
from exactrisk.teach.grade import Grade, grade
from exactrisk.threats import Ball

MOST_ROWS = 26
# Points on a ring, with the ring's radius in units of eps, such that neighbours meet but nothing else does.
RINGS = {"l2": {3: 1.08, 5: 1.45}, "linf": {5: 1.6}, "l1": {5: 1.2}}


@dataclass(frozen=True, eq=False)
class Exercise:
    """Whole points in the plane, with equal weights. No potentials of 0 and 1 are optimal."""

    data: Dataset
    threat: Ball
    solution: Solution

    def __repr__(self) -> str:
        return f"<Exercise: {self.data.summary()}, {self.threat.describe()}>"

    @property
    def X(self) -> Any:
        return self.data.X

    @property
    def y(self) -> Any:
        return self.data.y

    def grade(self, attack: Any = None, potentials: Any = None) -> Grade:
        return grade(self.data, self.threat, attack=attack, potentials=potentials)

    def save(self, path: PathLike) -> None:
        """Write the points and the labels as CSV."""
        rows = zip(self.X.tolist(), self.y.tolist(), strict=True)
        write_text(path, records_csv([{"x1": x1, "x2": x2, "label": label} for (x1, x2), label in rows]))


def exercise(seed: int = 0, *, rows: int = 6, classes: int = 3, metric: str = "l2") -> Exercise:
    """An instance whose optimal risk is no multiple of 1 / rows. The same arguments give the same one."""
    if metric not in RINGS:
        raise InputError(f"an exercise's metric is one of {', '.join(RINGS)}, not {excerpt(metric)}")
    fewest = min(RINGS[metric])
    if not isinstance(seed, Integral):
        raise InputError(f"the seed must be a whole number, not {excerpt(seed)}")
    if not isinstance(rows, Integral) or not fewest <= rows <= MOST_ROWS:
        raise InputError(f"an exercise under {metric} has from {fewest} to {MOST_ROWS} rows, not {excerpt(rows)}")
    if not isinstance(classes, Integral) or not 3 <= classes <= rows:
        raise InputError(f"a fractional optimum needs from 3 to {rows} classes, not {excerpt(classes)}")
    rng = random.Random(int(seed))
    while True:
        ball = Ball(3 + _below(rng, 3), metric)
        points, labels = _draw(rng, ball, rows, classes)
        if len(set(points)) == rows:
            data = replace(as_dataset(np.array(points), labels), name=f"exercise {seed}", columns=("x1", "x2"))
            solution = solve(data, ball)
            if (solution.risk * rows).denominator > 1:
                return Exercise(data, ball, solution)


def _below(rng: random.Random, count: int) -> int:
    """Of all Python's draws, only `random` is promised to repeat in later versions."""
    return int(rng.random() * count)


def _draw(rng: random.Random, ball: Ball, rows: int, classes: int) -> tuple[list[tuple[int, int]], list[str]]:
    """An odd ring of conflicts, and more points around it."""
    sizes = [size for size in RINGS[ball.metric] if size <= rows]
    size, turn, eps = sizes[_below(rng, len(sizes))], rng.random(), float(ball.eps or 0)
    radii = [eps * RINGS[ball.metric][size] * (0.9 + rng.random() / 5) for _ in range(size)]
    radii += [eps * (1 + rng.random() * math.sqrt(rows)) for _ in range(rows - size)]
    angles = [math.tau * (turn + k / size if k < size else rng.random()) for k in range(rows)]
    xs, ys = ([round(r * wave(a)) for r, a in zip(radii, angles, strict=True)] for wave in (math.cos, math.sin))
    order = sorted(range(rows), key=lambda _: rng.random())
    return [(xs[k] - min(xs), ys[k] - min(ys)) for k in order], [string.ascii_lowercase[k % classes] for k in order]
