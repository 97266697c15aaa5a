"""The lower bound on the risk that groups of at most L rows give. Dai et al. write it L*(L)."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from fractions import Fraction

from exactrisk.api import fill
from exactrisk.data import as_list, whole_number
from exactrisk.errors import InputError
from exactrisk.ledger import Ledger, LongCall, Progress
from exactrisk.proof.search import UNLIMITED
from exactrisk.results.solution import Solution
from exactrisk.solvers.randomized.fast import solve_fast
from exactrisk.text import Record
from exactrisk.threats import Data, Groups, Labels, Priors, Threat, Weights, problem, takes_dataset


class Truncation(Solution):
    """A solution, and for each L of `sizes` the lower bound from groups of at most L rows, as `bounds[L]`.

    A time limit can leave sizes out.
    """

    sizes: Sequence[int] = ()
    bounds: dict[int, Fraction] = field(default_factory=dict)

    @property
    def solution(self) -> Solution:
        """That with groups of any size, which is this very one."""
        return self

    @property
    def losses(self) -> dict[int, Fraction]:
        """How much of the risk each size misses: exactly if the solution is optimal, and otherwise at least."""
        return {size: max(self.lower - bound, Fraction(0)) for size, bound in self.bounds.items()}

    def bounds_record(self) -> Record:
        return super().bounds_record() | {f"largest_{size}": self.bounds.get(size) for size in self.sizes}

    def header(self) -> Sequence[str]:
        return "largest", "bound", "loss", "exact_bound", "exact_loss"

    def records(self) -> list[Record]:
        return [{"largest": size, "bound": self.bounds[size], "loss": loss} for size, loss in self.losses.items()]

    def tables(self) -> dict[str, list[Record]]:
        return {"Lower bounds from small groups alone": self.records()}

    def __repr__(self) -> str:
        return str(self)


def read_sizes(largest: int | Iterable[int], threat: Threat) -> list[int]:
    if threat.allowance is not None:
        raise InputError(f"a limit on the size of groups cannot serve the {threat.family}; use a ball or a penalty")
    return sorted({whole_number(size, "the largest size of a group", 1) for size in as_list(largest)})


def truncated(ledger: Ledger, sizes: list[int], hints: Groups | None = None) -> Iterator[tuple[int, Fraction]]:
    """The bound for each of the ascending sizes. The ledger must hold no attack with larger groups."""
    solved = 1
    for size in sizes:
        if solved < min(size, len(ledger.data.classes)) and ledger.lower < ledger.upper:
            hints, solved = solve_fast(ledger, hints, size), size
        yield size, ledger.lower


@takes_dataset
def truncation(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    largest: int | Iterable[int] | None = None,
    *,
    weights: Weights = None,
    priors: Priors = None,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Truncation:
    """The bound for each size in `largest` (by default, from 2 to the number of classes), beside the optimal risk."""
    call = LongCall(time_limit, progress)
    data, threat = problem(X, y, threat, weights, priors)
    sizes = read_sizes(range(2, len(data.classes) + 1) if largest is None else largest, threat)
    ledger, bounds = Ledger(threat.on(data)), {}

    def job() -> None:
        for size, bound in truncated(ledger, [*sizes, UNLIMITED]):
            if size < UNLIMITED:
                bounds[size] = bound

    solution = fill(ledger, job, call)
    return call.deliver(Truncation(**vars(solution), sizes=sizes, bounds=dict(bounds)))
