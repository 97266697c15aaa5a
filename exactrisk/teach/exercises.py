"""Seeded exercises that are small enough for a blackboard, and that the obvious answer does not solve."""

from __future__ import annotations

import cmath
import math
import random
import string
import textwrap
from dataclasses import field, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, MultipleLocator

from exactrisk.api import solve
from exactrisk.data import Dataset, as_dataset, excerpt, whole_number
from exactrisk.errors import InputError
from exactrisk.ledger.given import GivenPlan
from exactrisk.plots.style import PICTURE_FORMATS, OptionalAxes, save
from exactrisk.results.pictures import plot_problem
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike, write_text
from exactrisk.runtime.files import check_writable
from exactrisk.teach.grade import Grade, grade
from exactrisk.text import Fact, Record, Result, terms
from exactrisk.threats import Ball, Weights

MOST_ROWS, FEWEST_OF_TWO = 26, 4
# For each norm's order p and each odd number of points: the radius of a ring, in units of eps, on which
# neighbours meet but nothing else does.
RINGS = {2: {3: 1.08, 5: 1.45}, math.inf: {5: 1.6}, 1: {5: 1.2}}

Drawn = tuple[list[tuple[int, int]], list[str]]  # points and labels


class Exercise(Result):
    """Whole points in the plane, with equal weights."""

    data: Dataset
    threat: Ball
    solution: Solution = field(repr=False)

    def facts(self) -> list[Fact]:
        return terms(self.data, self.threat)

    def records(self) -> list[Record]:
        rows = zip(self.X.tolist(), self.y.tolist(), strict=True)
        return [{"x1": x1, "x2": x2, "label": label} for (x1, x2), label in rows]

    def tables(self) -> dict[str, list[Record]]:
        return {"": self.records()}

    @property
    def X(self) -> Any:
        return self.data.X

    @property
    def y(self) -> Any:
        return self.data.y

    def grade(self, attack: GivenPlan | None = None, potentials: Weights = None) -> Grade:
        return grade(self.data, self.threat, attack=attack, potentials=potentials)

    def plot(self, ax: OptionalAxes = None) -> Any:
        """The points and their balls on squared paper, with nothing of the answer."""
        ax = plot_problem(self.data, self.threat, ax=ax)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True))
            axis.set_minor_locator(MultipleLocator(1))
        ax.grid(which="both", color="0.9", lw=0.5)
        ax.set_axisbelow(True)
        return ax

    def save(self, path: PathLike) -> tuple[Path, Path]:
        """Write the data as CSV, and a page to hand out with the budget, the drawing and the tasks.

        `path` names either, and the other goes beside it, but never over a different file. The page is SVG,
        unless `path` ends in .pdf or .png. Returns the paths of the data and of the page.
        """
        check_writable(path)
        path = Path(path)
        is_page = path.suffix.lower() in PICTURE_FORMATS
        table, page = (path.with_suffix(".csv"), path) if is_page else (path, path.with_suffix(".svg"))
        if is_page:  # the file that was not named comes first, so that its refusal changes nothing
            write_text(table, self.csv(), named=False)
        save(self._page(), page, named=is_page)
        if not is_page:
            write_text(table, self.csv())
        return table, page

    def _page(self) -> Any:
        question = (
            f"The budget is eps = {self.threat.eps}: the attacker {self.threat.rule()}, and labels stay. Each of the "
            f"{len(self.data)} points weighs 1/{len(self.data)}. What is the lowest error that any classifier can have?"
        )
        tasks = [
            "(a) List the groups: sets of points with different labels whose balls share a point. Touching counts.",
            "(b) Give an attack: a mass for each group, such that no point sends more than its weight. "
            "The risk is at least the sum of mass times (members - 1).",
            "(c) Give potentials: a number for each point, such that none exceeds 1 and no group's add up to more "
            "than 1. The risk is at most 1 less the sum of weight times potential.",
            "(d) Improve both until the bounds meet. Must an optimal classifier toss a coin?",
        ]
        cells = [
            "{:>2}: {label} at ({x1}, {x2})".format(row, **one).ljust(20) for row, one in enumerate(self.records())
        ]
        listed = "\n".join("".join(cells[start : start + 4]) for start in range(0, len(cells), 4))
        figure = Figure((8.27, 11))  # fits both A4 and letter paper
        figure.text(0.08, 0.95, self.data.name.capitalize(), fontsize="x-large", weight="bold")
        figure.text(0.08, 0.935, textwrap.fill(question, 95), va="top")
        self.plot(figure.add_axes((0.11, 0.39, 0.65, 0.47)))
        figure.text(0.08, 0.33, listed, va="top", family="monospace")
        figure.text(
            0.08, 0.2, "\n".join(textwrap.fill(task, 95, subsequent_indent=" " * 5) for task in tasks), va="top"
        )
        return figure


def exercise(seed: int = 0, *, rows: int = 6, classes: int = 3, metric: str = "l2") -> Exercise:
    """A small instance. The same arguments give the same one.

    With three classes or more, only a classifier that randomizes is optimal. With two, the attack that matches
    the nearest pairs first is not optimal, and neither is a classifier that always gives one answer.
    """
    family = Ball(0, metric)
    rings = RINGS.get(family.norm.order) if family.norm else None
    if rings is None:
        raise InputError(f"an exercise cannot serve the {family.family}; use the metric l2, linf or l1")
    fewest = FEWEST_OF_TWO if classes == 2 else min(rings)
    if not isinstance(seed, Integral):
        raise InputError(f"the seed must be a whole number, not {excerpt(seed)}")
    if not fewest <= whole_number(rows, "rows") <= MOST_ROWS:
        raise InputError(f"such an exercise has from {fewest} to {MOST_ROWS} rows, not {rows}")
    if not 2 <= whole_number(classes, "classes") <= rows:
        raise InputError(f"an exercise of {rows} rows has from 2 to {rows} classes, not {classes}")
    rng = random.Random(int(seed))
    while True:
        ball = Ball(3 + _below(rng, 3), metric)
        points, labels = (
            _chain(rng, ball.position, rows) if classes == 2 else _ring(rng, ball.position, rings, rows, classes)
        )
        if len(set(points)) == rows:
            data = replace(as_dataset(np.array(points), labels), name=f"exercise {seed}", columns=("x1", "x2"))
            solution = solve(data, ball)
            if _defeats_greed(solution) if classes == 2 else (solution.risk * rows).denominator > 1:
                return Exercise(data, ball, solution)


def _defeats_greed(solution: Solution) -> bool:
    """Whether the nearest pairs, taken first, fall short. Where the rows allow it, a constant answer must too."""
    count = len(solution.data)
    first, second, distances = solution.geometry.conflicts(np.arange(count)).pairs
    matched: set[int] = set()
    for k in np.lexsort((second, first, distances)):
        if matched.isdisjoint(pair := (first[k], second[k])):
            matched.update(pair)
    most = count // 2 - 1 if count >= FEWEST_OF_TWO + 2 else 2
    return len(matched) // 2 < solution.risk * count <= most


def _below(rng: random.Random, count: int) -> int:
    """Of all Python's draws, only `random` is promised to repeat in later versions."""
    return int(rng.random() * count)


def _ring(rng: random.Random, eps: float, rings: dict[int, float], rows: int, classes: int) -> Drawn:
    """An odd ring of conflicts, and more points around it."""
    sizes = [size for size in rings if size <= rows]
    size, turn = sizes[_below(rng, len(sizes))], rng.random()
    radii = [eps * rings[size] * (0.9 + rng.random() / 5) for _ in range(size)]
    radii += [eps * (1 + rng.random() * math.sqrt(rows)) for _ in range(rows - size)]
    angles = [math.tau * (turn + k / size if k < size else rng.random()) for k in range(rows)]
    xs, ys = ([round(r * wave(a)) for r, a in zip(radii, angles, strict=True)] for wave in (math.cos, math.sin))
    return _shuffled(rng, xs, ys, classes)


def _chain(rng: random.Random, eps: float, rows: int) -> Drawn:
    """Four points in a crooked line whose middle step is short, and more points around them."""
    points, turn = [0j], rng.random()
    for length in (1.7, 1.1, 1.7):
        points.append(points[-1] + cmath.rect(length * eps, math.tau * (turn + rng.random() / 6)))
    for _ in range(rows - len(points)):
        radius = eps * (1 + rng.random() * math.sqrt(rows))
        points.append(points[2] + cmath.rect(radius, math.tau * rng.random()))
    return _shuffled(rng, [round(z.real) for z in points], [round(z.imag) for z in points], 2)


def _shuffled(rng: random.Random, xs: list[int], ys: list[int], classes: int) -> Drawn:
    """The points in a random order, with no negative coordinate. The labels take turns in the given order."""
    order = sorted(range(len(xs)), key=lambda _: rng.random())
    return [(xs[k] - min(xs), ys[k] - min(ys)) for k in order], [string.ascii_lowercase[k % classes] for k in order]
