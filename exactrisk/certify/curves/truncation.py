"""L*(L) of Dai et al.: the lower bound on the risk that groups of at most L points give."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral
from typing import TYPE_CHECKING, Any

from exactrisk.api import run
from exactrisk.data.rationals import excerpt, float_below, spell
from exactrisk.errors import InputError
from exactrisk.proof.search import UNLIMITED
from exactrisk.results.ledger import Ledger
from exactrisk.results.solution import Solution
from exactrisk.runtime.watch import Watch
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.threats import Threat
from exactrisk.threats.problem import problem

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True, eq=False)
class Truncation:
    """`bounds[L]` is L*(L), and `solution` has groups of any size. A time limit can leave sizes out."""

    bounds: dict[int, Fraction]
    solution: Solution

    @property
    def losses(self) -> dict[int, Fraction]:
        """How much of the risk each size misses: exactly if `solution` is optimal, and otherwise at least."""
        return {size: max(self.solution.lower - bound, Fraction(0)) for size, bound in self.bounds.items()}

    def to_frame(self) -> pandas.DataFrame:
        import pandas

        rows = [
            (size, float_below(self.bounds[size]), float_below(loss), spell(self.bounds[size]), spell(loss))
            for size, loss in self.losses.items()
        ]
        return pandas.DataFrame(rows, columns=["largest", "bound", "loss", "exact_bound", "exact_loss"])


def read_sizes(largest: Any) -> list[int]:
    sizes = list(largest) if isinstance(largest, Iterable) and not isinstance(largest, str) else [largest]
    for size in sizes:
        if not isinstance(size, Integral) or isinstance(size, bool) or size < 1:
            raise InputError(f"the largest size of a group must be a whole number from 1, not {excerpt(size)}")
    return sorted(set(map(int, sizes)))


def truncated(ledger: Ledger, sizes: list[int]) -> Iterator[tuple[int, Fraction]]:
    """L*(L) for each of the ascending sizes. The ledger must hold no attack yet."""
    hints, solved = None, 1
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
) -> Truncation:
    """L*(L) for each L in `largest` (by default, from 2 to the number of classes), beside the optimal risk."""
    watch = Watch(time_limit)
    data, threat = problem(X, y, threat, weights, priors)
    sizes = read_sizes(range(2, len(data.classes) + 1) if largest is None else largest)
    ledger, bounds = Ledger(threat.on(data)), {}

    def job() -> None:
        for size, bound in truncated(ledger, [*sizes, UNLIMITED]):
            if size < UNLIMITED:
                bounds[size] = bound

    solution = run(ledger, job, watch)
    return Truncation(dict(bounds), solution)
