"""The exact cases of cases.json, and seeded small instances that are full of ties."""

import json
import math
import random
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from exactrisk.threats import Ball, Box, FiniteSpace, Penalty, Threat, problem

BALLS = ("l2", "linf", "l1")
EXACT_PENALTIES = (("l2", 2), ("l1", 1), ("linf", 1))
OTHER_PENALTIES = (
    *(("l2", power) for power in (1, 1.5, 3)),
    *((metric, power) for metric in ("l1", "linf") for power in (1.5, 2, 3)),
)


@dataclass(frozen=True)
class Case:
    """`X` and `weights` hold Fractions. The risks are None where they are not known."""

    name: str
    X: list
    y: list
    weights: list | None
    threat: Threat
    risk: Fraction | None = None
    deterministic_risk: Fraction | None = None

    def __str__(self):
        return self.name

    @property
    def data(self):
        return problem(self.X, self.y, self.threat, self.weights)[0]


def _read(entry):
    metric = entry["metric"]
    return Case(
        entry["name"],
        [[Fraction(x) for x in point] for point in entry["points"]],
        entry["labels"],
        [Fraction(w) for w in entry["weights"]] if "weights" in entry else None,
        Ball(entry["eps"], metric) if "eps" in entry else Penalty(entry["tau"], entry["power"], metric),
        Fraction(entry["risk"]),
        Fraction(entry["deterministic_risk"]) if "deterministic_risk" in entry else None,
    )


CASES = [_read(entry) for entry in json.loads(Path(__file__).with_name("cases.json").read_text())]
BALL_CASES = [case for case in CASES if isinstance(case.threat, Ball)]


def random_case(seed, kind=None, *, rows=9, classes=5):
    """A small instance on a coarse grid, with duplicates and with zero and tiny weights.

    `kind` is a ball's metric ("hamming" and "cosine" too), a penalty's (metric, power), "finite", "box", or "table"
    for a box on numbers, text and gaps.
    By default it is one of BALLS and EXACT_PENALTIES. `rows` and `classes` are the most that it may have.
    """
    rng = random.Random(f"{seed} {kind}")
    kind = kind or rng.choice(BALLS + EXACT_PENALTIES)
    metric, power = (kind, None) if isinstance(kind, str) else kind
    count = rng.randint((rows + 1) // 2, rows)
    present = max(rng.randint(2, classes), rng.randint(2, classes))
    y = [f"c{row % present}" for row in range(count)]
    rng.shuffle(y)
    odd = [Fraction(0), Fraction(1, 10**12), Fraction(3, 10**12), *map(Fraction, range(1, 6))]
    weights = rng.choice([None, [Fraction(rng.randint(4, 6)) for _ in y], [1, *rng.choices(odd, k=count - 1)]])
    name = f"{kind} seed {seed}"
    if metric == "finite":
        space = _random_space(rng)
        return Case(name, [[rng.randrange(len(space.sources))] for _ in y], y, weights, space)
    if metric in ("box", "table", "cosine"):
        X, threat = _random_directions(rng, y) if metric == "cosine" else _random_table(rng, y, metric == "table")
        return Case(name, X, y, weights, threat)

    width, side = rng.randint(1, 4), rng.choice([1, 2, 4])
    X = [[rng.randint(0, side) for _ in range(width + 2 * (metric == "hamming"))] for _ in y]
    if rng.random() < 0.4:
        X[-1] = X[0]
    unit = 1 if metric == "hamming" else rng.choice([Fraction(1), Fraction(1, 10), Fraction(1, 255)])
    gaps = [abs(a - b) * unit for a, b in zip(*rng.sample(X, 2), strict=True)]
    X = [[x * unit for x in point] for point in X]
    squared = sum(gap * gap for gap in gaps)
    length = {
        "l2": Fraction(round(float(squared / unit**2) ** 0.5)) * unit,
        "linf": max(gaps),
        "l1": sum(gaps),
        "hamming": Fraction(sum(map(bool, gaps))),
    }[metric]
    if power is not None:
        tau = Fraction(f"{float(length or unit) ** float(power) * rng.choice([0.5, 1, 2, 4]):.3g}")
        return Case(name, X, y, weights, Penalty(tau, power, metric))
    share = rng.choice([1, 1, 1, 1 - Fraction(1, 10**20), Fraction(4, 3), Fraction(3, 2)])
    ball = Ball(eps_squared=squared / 4 * share) if metric == "l2" else Ball(length / 2 * share, metric)
    return Case(name, X, y, weights, ball)


def _random_directions(rng, y):
    """Few directions, some with rational norms and some without, at angles that tie with the budgets."""
    shapes = rng.choice(
        [[(4, 3), (1, 0), (1, 1), (24, 7)], [(1, 2, 2), (1, 0, 0), (1, 1, 0), (0, 3, 4)], [(1, 1, 0, 0)]]
    )
    X = []
    for _ in y:
        shape, scale = rng.choice(shapes), rng.choice([1, 2, Fraction(1, 10)])
        X.append([x * scale * rng.choice([1, 1, 1, -1]) for x in rng.sample(shape, len(shape))])
    eps = rng.choice([Fraction(k, n) for k, n in [(0, 1), (1, 25), (1, 5), (1, 5), (1, 3), (2, 5), (1, 2), (9, 10)]])
    return X, Ball(eps * rng.choice([1, 1, 1 - Fraction(1, 10**20)]), "cosine")


def _random_table(rng, y, mixed):
    unit, columns, moves = rng.choice([Fraction(1), Fraction(1, 10), Fraction(1, 255)]), [], []
    for _ in range(rng.randint(1, 3)):
        columns.append([rng.choice([0, 1, 2, 3, 3, None if mixed else 4]) for _ in y])
        down, up = (rng.choice([0, unit / 2, unit, unit, 2 * unit, 3 * unit, math.inf]) for _ in range(2))
        moves.append(rng.choice([(-down, up), (-down, up), unit, "any"]))
    columns = [[x if x is None else x * unit for x in column] for column in columns]
    for _ in range(rng.randint(1, 2) if mixed else 0):
        columns.append(rng.choices(["own", "own", "own", "rent", None], k=len(y)))
        moves.append(rng.choice([0, "any"]))
    attacked = rng.choice([None, rng.sample(sorted(set(y)), rng.randint(1, len(set(y)) - 1))])
    eps = rng.choice([1, 1, 2, Fraction(1, 2), 1 - Fraction(1, 10**20)])
    return list(map(list, zip(*columns, strict=True))), Box(moves, eps, attacked=attacked)


def _random_space(rng):
    sources, locations = rng.randint(2, 7), rng.randint(2, 7)
    prices = rng.choice([[0, None, None], [0, None, 2, *(Fraction(k, 6) for k in range(1, 8))]])
    costs = [rng.choices(prices, k=locations) for _ in range(sources)]
    for source, row in enumerate(costs):
        row[source % locations] = 0
    return FiniteSpace(costs)


def random_cases(count, kind=None, **limits):
    return [random_case(seed, kind, **limits) for seed in range(count)]
