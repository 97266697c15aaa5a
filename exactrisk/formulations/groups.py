"""The list of all groups that can meet, with their costs c_G of (3.3)."""

from __future__ import annotations

from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import LimitError
from exactrisk.ledger import Ledger
from exactrisk.proof.cliques import ONE
from exactrisk.proof.search import UNLIMITED, Effort, Search
from exactrisk.runtime import reserve, tick
from exactrisk.threats import Conflicts, Geometry, Groups, Pairs
from exactrisk.threats.abilities import Located
from exactrisk.threats.groups import spans

LIMIT = 2_000_000
REMEDY = 'Lower the budget or use fewer rows; solve with method "auto" needs no such list.'
BLOCK = 50_000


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
    largest = UNLIMITED if largest is None else largest
    refusal = LimitError(f"there are more than {limit:,} groups to list. {remedy}")
    if len(rows) > limit:
        raise refusal
    tables = [rows[:, None]]
    if largest > 1 and len(np.unique(ledger.data.labels[rows])) > 1:
        if ledger.geometry.hard or useful_only:
            tables += _searched(ledger, rows, largest, limit - len(rows), refusal)
        else:
            tables += _extended(ledger.geometry, rows, largest, limit - len(rows), refusal)
    tick("costing groups")
    groups, costs = [Groups.columns(rows)], [Rationals.whole(np.zeros(len(rows)))]
    for table in tables[1:]:
        for start in range(0, len(table), BLOCK):
            tick()
            block = Groups.columns(*table[start : start + BLOCK].T)
            values, kept = ledger.geometry.ceilings(block, ledger.finder)
            if useful_only:
                kept = kept & (values.numerators < (table.shape[1] - 1) * values.denominator)
            groups.append(block.take(kept))
            costs.append(values.take(kept))
    return Groups.join(groups), Rationals.join(costs).reduced()


def choices(labels: Array) -> int:
    """How many groups there are if all can meet: non-empty choices of at most one point a class."""
    return int(np.prod(np.bincount(labels).astype(object) + 1)) - 1


def conflicts_among(ledger: Ledger, rows: Array, limit: int, refusal: LimitError) -> Conflicts:
    """The conflict graph on `rows`. The search for it stops as soon as it has more than `limit` pairs."""

    def count(batches: list[Pairs]) -> None:
        if sum(len(batch.first) for batch in batches) > limit:
            raise refusal

    if np.array_equal(rows, ledger.rows):
        return ledger.conflicts(count)
    return ledger.geometry.conflicts(rows, count)


def _searched(ledger: Ledger, rows: Array, largest: int, limit: int, refusal: LimitError) -> list[Array]:
    """The groups that potentials of 1 may violate, in one table for each size."""
    conflicts = conflicts_among(ledger, rows, limit if ledger.geometry.hard else 4 * limit, refusal)
    if ledger.geometry.hard and min(largest, len(ledger.data.classes)) == 2:
        pairs = np.sort(np.column_stack(conflicts.pairs[:2]), axis=1)
        return [pairs[np.lexsort(pairs.T[::-1])]]
    grid = np.zeros(len(ledger.data))
    grid[rows] = ONE
    tables: dict[int, Array] = {}
    for batch in Search(ledger.geometry, conflicts, grid).batches(
        Effort(every=True, largest=largest), min(limit, 40_000)
    ):
        if len(batch) > limit:
            raise refusal
        for size in np.unique(batch.sizes).tolist():
            table = np.sort(batch.take(batch.sizes == size).rows.reshape(-1, size), axis=1)
            table = np.concatenate([tables.get(size, table[:0]), table])
            table = table[np.lexsort(table.T[::-1])]
            tables[size] = table[np.append(True, (table[1:] != table[:-1]).any(axis=1))]
        if sum(map(len, tables.values())) > limit:
            raise refusal
    return [tables[size] for size in sorted(tables)]


def _extended(geometry: Geometry, rows: Array, largest: int, limit: int, refusal: LimitError) -> list[Array]:
    """All groups under a penalty, or those with a common location in a finite space, size by size."""
    labels = geometry.data.labels
    rows = rows[np.argsort(labels[rows], kind="stable")]
    next_class = np.searchsorted(labels[rows], labels[rows], side="right")
    finite = isinstance(geometry, Located)
    table, tables = np.arange(len(rows))[:, None], []
    while table.shape[1] < largest:
        tick()
        starts = next_class[table[:, -1]]
        counts = len(rows) - starts
        if not counts.any():
            break
        if counts.sum() > limit * (20 if finite else 1):  # there, most candidates may yet be dropped
            raise refusal
        reserve(40 * int(counts.sum()) * (table.shape[1] + 1), "the list of groups", REMEDY)
        table = np.column_stack([np.repeat(table, counts, axis=0), spans(starts, counts)])
        if finite:
            table = table[_share_a_location(geometry, rows[table])]
        if (limit := limit - len(table)) < 0:
            raise refusal
        members = np.sort(rows[table], axis=1)
        tables.append(members[np.lexsort(members.T[::-1])])
    return tables


def _share_a_location(geometry: Any, table: Array) -> Array:
    reach = np.packbits(geometry.reachable(np.arange(len(geometry.data))), axis=1)
    blocks = np.array_split(table, 1 + table.size * reach.shape[1] // 10**7)
    return np.concatenate([np.bitwise_and.reduce(reach[block], axis=1).any(axis=1) for block in blocks])
