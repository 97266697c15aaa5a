"""A head start where conflicts are so many that listing them is slow, or impossible."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from exactrisk.data import Array
from exactrisk.ledger import Ledger
from exactrisk.runtime import memory, tick
from exactrisk.solvers.randomized.estimate import FEW, Estimate, Guess
from exactrisk.solvers.randomized.repair import offer_estimate
from exactrisk.threats import Geometry
from exactrisk.threats.base import BYTES_PER_CONFLICT

Progress = Callable[[Callable[[], Guess]], None]

MANY = 8e6  # conflicts, which take about two seconds to list
DENSE = 0.1  # of all pairs
FEW_CLASSES = 4  # with no more, one flow settles most rows however dense the conflicts are
BATCH = 12_000  # rows in one table of pair values: 0.6 GB
ROUNDS = 16  # of local search on each of several batches
SAMPLE = 20_000  # pairs


def count_conflicts(geometry: Geometry, rows: Array, many: float = MANY) -> float:
    """About the number of conflicts among the rows, from a sample; or 0 if there cannot be `many`."""
    pairs = len(rows) ** 2 / 2
    if pairs < many:
        return 0.0
    first, second = np.random.default_rng(0).choice(rows, (2, SAMPLE))
    apart = geometry.data.labels[first] != geometry.data.labels[second]
    return pairs * np.count_nonzero(geometry.pair_values(first[apart], second[apart]) < math.inf) / SAMPLE


def fits(conflicts: float) -> bool:
    return conflicts < MANY / 100 or BYTES_PER_CONFLICT * conflicts < memory.free_bytes()


def is_worth_a_head_start(ledger: Ledger, conflicts: float) -> bool:
    dense = conflicts > max(MANY, DENSE * len(ledger.rows) ** 2 / 2)
    return (dense and len(ledger.data.classes) > FEW_CLASSES) or not fits(conflicts)


def _batch_size() -> int:
    return min(BATCH, math.isqrt(memory.free_bytes() // 16) + 2)


def fits_one_table(ledger: Ledger) -> bool:
    return len(ledger.rows) <= _batch_size()


def head_start(ledger: Ledger, guess: Guess, interim: Progress, largest: int, with_upper: bool = False) -> Guess:
    """Local search on a table of rough pair values. Too many rows for one table are dealt into random batches."""
    size = _batch_size()
    batches = np.array_split(np.random.default_rng(0).permutation(ledger.rows), -(-len(ledger.rows) // size))
    done: list[Guess] = []
    for rows in batches:
        tick("distances")
        estimate = Estimate(ledger, rows, None, largest)
        if len(batches) == 1 and with_upper:
            _offer_one_class(ledger, estimate.rows, estimate.graph.values.reshape(len(rows), -1))
        estimate.adopt(guess)
        rounds = 0
        while estimate.explore() > FEW / 2 and (len(batches) == 1 or (rounds := rounds + 1) < ROUNDS):
            interim(lambda: Guess.join([*done, estimate.guess()]))  # noqa: B023
        done.append(estimate.guess())
    return Guess.join(done)


def _offer_one_class(ledger: Ledger, rows: Array, table: Array) -> None:
    """Always predict one class, except on rows that are out of its reach. At the largest budgets little does better."""
    labels, weights = ledger.data.labels[rows], ledger.weights.floats()[rows]
    edges = np.flatnonzero(np.diff(labels, prepend=-1, append=-1))
    clear = max((table[start:stop].min(axis=0) == math.inf for start, stop in pairwise(edges)), key=weights.__matmul__)
    potentials = np.zeros(len(ledger.data))
    potentials[rows[clear]] = 1
    if weights @ clear > 1 - ledger.upper:
        offer_estimate(ledger, potentials, ledger.conflicts_among(np.sort(rows[clear])))
