"""The list of all groups that can meet, with their costs c_G of (3.3)."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError
from exactrisk.ledger import Ledger
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import Effort, Search
from exactrisk.runtime import blocks, reserve, tick
from exactrisk.threats import Groups
from exactrisk.threats.abilities import Located
from exactrisk.threats.groups import spans

LIMIT = 2_000_000
REMEDY = 'Lower the budget or use fewer rows; solve with method "auto" needs no such list.'
BLOCK = 50_000  # groups that are costed at once
ROOM = 40_000  # groups in the first batch of the search


def all_groups(
    ledger: Ledger,
    largest: int | None = None,
    limit: int = LIMIT,
    *,
    rows: Array | None = None,
    useful_only: bool = False,
    remedy: str = REMEDY,
) -> tuple[Groups, Rationals]:
    """Every group of finite cost, and that cost, rounded up where it is irrational.

    Groups are sorted, and come by size and then in dictionary order: the singletons are first. They are
    made of `rows` (by default `ledger.rows`: no twins and no zero weights) and have at most `largest`
    members. More than `limit` groups raise a `LimitError` that ends with `remedy`.

    Under a penalty, `useful_only` leaves out groups that cost at least as much in (3.6) as some parts into
    which they split. That changes neither the optimum nor the feasible potentials.
    """
    tick("listing groups")
    rows = ledger.rows if rows is None else np.sort(rows)

    def check(found: float) -> None:
        if len(rows) + found > limit:
            raise LimitError(f"there are more than {limit:,} groups to list. {remedy}")

    check(0)
    # The search knows only groups that potentials can violate. It is many times faster than costing all choices.
    find = _violable if ledger.geometry.hard or useful_only else _choices
    largest = min(largest or len(rows), len(np.unique(ledger.data.labels[rows])))
    tables = list(find(ledger, rows, largest, check)) if largest > 1 else []
    tick("costing groups")
    groups, costs = [Groups.columns(rows)], [Rationals.zeros(len(rows))]
    for table in tables:
        for part in blocks(len(table), 1, BLOCK):
            block = Groups.columns(*table[part].T)
            values, kept = ledger.geometry.ceilings(block, ledger.finder)
            if useful_only:
                kept = kept & (values.numerators < (table.shape[1] - 1) * values.denominator)
            groups.append(block.take(kept))
            costs.append(values.take(kept))
    return Groups.join(groups), Rationals.join(costs).reduced()


def choices(labels: Array) -> int:
    """How many groups there are if all can meet: non-empty choices of at most one point a class."""
    return int(np.prod(np.bincount(labels).astype(object) + 1)) - 1


def _in_order(table: Array) -> Array:
    """Groups of one size: each sorted and once, in dictionary order."""
    table = np.sort(table, axis=1)
    table = table[np.lexsort(table.T[::-1])]
    return table[np.diff(table, axis=0, prepend=-1).any(axis=1)]


def _violable(ledger: Ledger, rows: Array, largest: int, check: Callable[[float], None]) -> Iterable[Array]:
    """The groups that potentials of 1 may violate, in one table for each size."""
    geometry = ledger.geometry
    share = 1 if geometry.hard else 1 / 4  # under a penalty, most conflicts may be too dear to be listed
    conflicts = ledger.store.of(geometry, rows, lambda batches: check(share * sum(len(one.first) for one in batches)))
    chosen = np.isin(np.arange(len(ledger.data)), rows)
    if geometry.hard and largest == 2:
        pairs = np.column_stack(conflicts.among(chosen).pairs[:2])
        check(len(pairs))
        return [_in_order(pairs)]
    tables = [np.empty((0, size), np.int64) for size in range(2, largest + 1)]
    for batch in Search(geometry, conflicts, ONE * chosen).batches(Effort(every=True, largest=largest), ROOM):
        for size in np.unique(batch.sizes):
            named = batch.take(batch.sizes == size).rows.reshape(-1, size)
            tables[size - 2] = _in_order(np.vstack([tables[size - 2], named]))
        check(sum(map(len, tables)))
    return tables


def _choices(ledger: Ledger, rows: Array, largest: int, check: Callable[[float], None]) -> Iterable[Array]:
    """Likewise all choices of one row a class; in a finite space, those that have a location in common."""
    geometry, labels = ledger.geometry, ledger.data.labels
    rows = rows[np.argsort(labels[rows], kind="stable")]
    next_class = np.searchsorted(labels[rows], labels[rows], side="right")
    table, found = np.arange(len(rows))[:, None], 0
    for size in range(2, largest + 1):
        tick()
        starts = next_class[table[:, -1]]
        counts = len(rows) - starts
        check(found + counts.sum() / (20 if isinstance(geometry, Located) else 1))  # there, most may yet be dropped
        reserve(40 * int(counts.sum()) * size, "the list of groups", REMEDY)
        table = np.column_stack([np.repeat(table, counts, axis=0), spans(starts, counts)])
        if isinstance(geometry, Located):
            reach = np.packbits(geometry.reachable(rows), axis=1)
            parts = np.array_split(table, 1 + table.size * reach.shape[1] // 10**7)
            table = np.vstack([part[np.bitwise_and.reduce(reach[part], axis=1).any(axis=1)] for part in parts])
        check(found := found + len(table))
        yield _in_order(rows[table])
