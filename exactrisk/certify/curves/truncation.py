"""The lower bound on the risk that groups of at most L rows give. Dai et al. write it L*(L)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral
from typing import Any

from exactrisk.api import fill
from exactrisk.data.rationals import excerpt, float_below, spell
from exactrisk.errors import InputError
from exactrisk.proof.search import UNLIMITED
from exactrisk.results.calls import LongCall, Progress
from exactrisk.results.ledger import Ledger
from exactrisk.results.records import Record, Tabular
from exactrisk.results.solution import Solution
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.threats import Threat
from exactrisk.threats.groups import Groups
from exactrisk.threats.problem import problem


@dataclass(frozen=True, eq=False)
class Truncation(Tabular):
    """`bounds[L]` comes from groups of at most L rows, and `solution` from all. A time limit can leave sizes out."""

    bounds: dict[int, Fraction]
    solution: Solution

    COLUMNS = ("largest", "bound", "loss", "exact_bound", "exact_loss")

    @property
    def losses(self) -> dict[int, Fraction]:
        """How much of the risk each size misses: exactly if `solution` is optimal, and otherwise at least."""
        return {size: max(self.solution.lower - bound, Fraction(0)) for size, bound in self.bounds.items()}

    def records(self) -> list[Record]:
        lines = ((size, self.bounds[size], loss) for size, loss in self.losses.items())
        cells = ((size, *map(float_below, numbers), *map(spell, numbers)) for size, *numbers in lines)
        return [dict(zip(self.COLUMNS, line, strict=True)) for line in cells]


def check_truncation(threat: Threat) -> None:
    if threat.allowance is not None:
        raise InputError(f"a limit on the size of groups cannot serve the {threat.family}; use a ball or a penalty")


def read_sizes(largest: Any) -> list[int]:
    sizes = list(largest) if isinstance(largest, Iterable) and not isinstance(largest, str) else [largest]
    for size in sizes:
        if not isinstance(size, Integral) or isinstance(size, bool) or size < 1:
            raise InputError(f"the largest size of a group must be a whole number from 1, not {excerpt(size)}")
    return sorted(set(map(int, sizes)))


def truncated(ledger: Ledger, sizes: list[int], hints: Groups | None = None) -> Iterator[tuple[int, Fraction]]:
    """The bound for each of the ascending sizes. The ledger must hold no attack with larger groups."""
    solved = 1
    for size in sizes:
        if solved < min(size, len(ledger.data.classes)) and ledger.lower < ledger.upper:
            hints, solved = solve_fast(ledger, hints, size), size
        yield size, ledger.lower


def truncation(
    X: Any,
    y: Any = None,
    threat: Threat | None = None,
    largest: Any = None,
    *,
    weights: Any = None,
    priors: Any = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Truncation:
    """The bound for each size in `largest` (by default, from 2 to the number of classes), beside the optimal risk."""
    call = LongCall(time_limit, progress)
    data, threat = problem(X, y, threat, weights, priors)
    check_truncation(threat)
    sizes = read_sizes(range(2, len(data.classes) + 1) if largest is None else largest)
    ledger, bounds = Ledger(threat.on(data)), {}

    def job() -> None:
        for size, bound in truncated(ledger, [*sizes, UNLIMITED]):
            if size < UNLIMITED:
                bounds[size] = bound

    solution = fill(ledger, job, call)
    return call.deliver(Truncation(dict(bounds), solution))
