"""Other threats and other shapes of data, each at a usual size and at ten times that.

The yardstick is the same work on a tenth of the rows, so a ratio of 0.1 is linear growth, and 0.01 quadratic.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas

from benchmarks.harness import Inputs, Row, command, timed
from exactrisk import Ball, Box, Penalty, Solution, load, solve
from exactrisk.data.rationals import Array
from exactrisk.threats import Threat

LIMIT = 60.0


def mixture(count: int, width: int, classes: int, spread: float = 1.0) -> tuple[Array, Array]:
    """Gaussian classes of unit variance, as floats with all their digits."""
    rng = np.random.default_rng(1)
    y = np.arange(count) % classes
    return spread * rng.normal(size=(classes, width))[y] + rng.normal(size=(count, width)), y


def embeddings(count: int) -> tuple[Array, Array]:
    """Unit vectors in single precision, near a space of 12 dimensions."""
    X, y = mixture(count, 12, 10)
    rng = np.random.default_rng(2)
    X = X @ rng.normal(size=(12, 512)) + rng.normal(size=(count, 512)) / 2
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def categories(count: int) -> tuple[Array, Array]:
    X, y = mixture(count, 24, 4, 0.6)
    return np.digitize(X, [-0.7, 0.7]), y


def grown(work: str, count: int, job: Callable[[int], Callable[[], Any]]) -> Row:
    small = timed(job(count))[0]
    large, result = timed(job(10 * count))
    summary = f"{result.status}, {float(result.upper):.4f}" if isinstance(result, Solution) else ""
    return Row(f"{work}; {10 * count:,} rows", large, f"{count:,} rows", small, result=summary)


def run(inputs: Inputs) -> Iterator[Row]:
    def mnist(count: int) -> tuple[Array, Array]:
        data = inputs.data("mnist", per_class=count // 10)
        return data.X, data.y

    works: list[tuple[str, Callable[[int], tuple[Array, Array]], int, Threat]] = [
        ("embeddings", embeddings, 3000, Ball(0.25)),
        ("2 features, 3 classes", partial(mixture, width=2, classes=3, spread=2), 10_000, Ball(0.01)),
        ("2 features, 2 classes", partial(mixture, width=2, classes=2, spread=2), 10_000, Ball(0.05, "linf")),
        ("8 features, 100 classes", partial(mixture, width=8, classes=100, spread=1.5), 2000, Ball(0.9)),
        ("8 features, 5 classes", partial(mixture, width=8, classes=5), 1000, Ball(2.2, "l1")),
        ("8 features, 5 classes", partial(mixture, width=8, classes=5), 300, Penalty(2, 1)),
        ("8 features, 5 classes", partial(mixture, width=8, classes=5), 300, Penalty(1.2, 1, "linf")),
        ("24 categories", categories, 1000, Ball(3, "hamming")),
    ]
    threats = {Ball(126, "linf"): 1000, Ball(7000, "l1"): 1000, Penalty(2 * 10**6): 1000, Penalty(10_000, 1, "l1"): 200}
    works += [("MNIST", mnist, count, threat) for threat, count in threats.items() if inputs.mnist]
    for title, make, count, threat in works:
        job = partial(solve, threat=threat, time_limit=LIMIT)
        yield grown(f"{title}, {threat.describe()}", count, lambda rows: partial(job, *make(rows)))  # noqa: B023
    if inputs.mnist:
        yield grown(
            "MNIST, float weights, l2 765",
            1000,
            lambda rows: partial(solve, *mnist(rows), Ball(765), weights=np.random.default_rng(0).random(rows)),
        )
    yield from beside_balls(inputs)
    yield from files()


def beside_balls(inputs: Inputs) -> Iterator[Row]:
    """A box and a cosine ball may take twice as long as the ball with the same risk."""
    works = [
        ("8 features, 3 classes", mixture(30_000, 8, 3), Box("0.35"), Ball("0.35", "linf")),
        ("embeddings", embeddings(30_000), Ball("0.03", "cosine"), Ball(eps_squared="0.0591")),
    ]
    if data := inputs.data("mnist", per_class=3000):
        works.append(("MNIST", (data.X, data.y), Box(126), Ball(126, "linf")))
    for title, (X, y), threat, ball in works:
        (ours, solution), (theirs, _) = (timed(partial(solve, X, y, one)) for one in (threat, ball))
        work = f"{title}, {threat.describe()}; 30,000 rows"
        yield Row(work, ours, ball.describe(), theirs, 0.5, f"{solution.status}, {float(solution.upper):.4f}")


def files() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for suffix, count in ((".csv", 50_000), (".parquet", 50_000), (".xlsx", 5000)):
            path, (X, y) = Path(folder, f"table{suffix}"), mixture(count, 40, 3)
            kind = {".xlsx": "excel"}.get(suffix, suffix[1:])
            getattr(pandas.DataFrame(X.round(4)).add_prefix("x").assign(label=y), f"to_{kind}")(path, index=False)
            ours, theirs = (timed(partial(read, path))[0] for read in (load, getattr(pandas, f"read_{kind}")))
            yield Row(f"`load`, {count:,} x 40, {suffix}", ours, "pandas", theirs)

        def from_csv(rows: int, *words: Any) -> Callable[[], str]:
            np.savetxt(path := Path(folder, f"{rows}.csv"), np.column_stack(mixture(rows, 8, 5)), delimiter=",")
            return partial(command, words[0], path, *words[1:])

        yield grown("`exactrisk solve`, CSV", 3000, lambda rows: from_csv(rows, "solve", "--eps", 0.7))
        page = ("report", "--eps", "0:0.7:0.05", "-o", Path(folder, "report.html"))
        yield grown("`exactrisk report`, CSV", 3000, lambda rows: from_csv(rows, *page))
