"""The groups that column generation has found so far."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array, Rationals, integers
from exactrisk.ledger import Ledger
from exactrisk.threats import Costs, Groups


def fingerprints(groups: Groups) -> Array:
    """For each group a number that depends on its set of rows alone, and that other sets are unlikely to share."""
    mixed = groups.rows.astype(np.uint64) + np.uint64(1)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(factor)
        mixed ^= mixed >> np.uint64(29)
    return np.add.reduceat(mixed, groups.starts[:-1])


def unseen(groups: Groups, known: Groups) -> Array:
    """The ascending indices of the groups that are not known, without repeats."""
    prints, first = np.unique(fingerprints(groups), return_index=True)
    return np.sort(first[~np.isin(prints, fingerprints(known))])


def best_of(gains: Array, least: float, most: int) -> Array:
    """A mask of the highest gains above `least`."""
    wanted = gains > least
    if np.count_nonzero(wanted) > most:
        wanted[np.argpartition(gains, -most)[:-most]] = False
    return wanted


class Columns(NamedTuple):
    groups: Groups
    exact_prices: Rationals  # 1 plus the cost
    prices: Array

    def take(self, index: Array) -> Columns:
        return Columns(self.groups.take(index), self.exact_prices.take(index), self.prices[index])

    def join(self, more: Columns) -> Columns:
        exact_prices = Rationals.join([self.exact_prices, more.exact_prices])
        return Columns(Groups.join([self.groups, more.groups]), exact_prices, np.append(self.prices, more.prices))


class Pool:
    """Distinct groups that can meet, each with its price, which is 1 plus its cost, and an estimate of its mass.

    Groups that are of no use at present wait in a reserve, since the potentials may come back to them.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.costs: Callable[[Groups], Costs] = partial(ledger.geometry.ceilings, witnesses=ledger.finder)
        self._active = self._reserve = Columns(Groups.of([]), Rationals.of([]), np.empty(0))
        self.masses = np.empty(0)

    def __len__(self) -> int:
        return len(self.masses)

    @property
    def groups(self) -> Groups:
        return self._active.groups

    @property
    def prices(self) -> Array:
        return self._active.prices

    @property
    def exact_prices(self) -> Rationals:
        return self._active.exact_prices

    def add(self, groups: Groups, masses: Array | None = None) -> int:
        """Append the groups that are new, can meet, and cost less than their members apart. Returns their number."""
        new = unseen(groups, self.groups)
        groups = groups.take(new).sorted()
        costs = self.costs(groups)
        prices = costs.values + 1
        kept = np.flatnonzero(costs.finite & (prices.numerators < integers(groups.sizes) * prices.denominator))
        self._append(Columns(groups.take(kept), prices.take(kept), prices.take(kept).floats()))
        if masses is not None:
            self.masses[len(self) - len(kept) :] = masses[new][kept]
        return len(kept)

    def set_aside(self, mask: Array, keep: bool = True) -> None:
        """Move these groups to the reserve, or else forget them."""
        if not mask.any():
            return
        if keep:
            self._reserve = self._reserve.join(self._active.take(np.flatnonzero(mask)))
        self._active, self.masses = self._active.take(np.flatnonzero(~mask)), self.masses[~mask]

    def recall(self, potentials: Array, least_gain: float, most: int) -> int:
        """Bring back the groups of the reserve that these potentials, by row of the data, violate by more."""
        wanted = best_of(self._reserve.groups.sums(potentials) - self._reserve.prices, least_gain, most)
        if not wanted.any():
            return 0
        back, self._reserve = self._reserve.take(np.flatnonzero(wanted)), self._reserve.take(np.flatnonzero(~wanted))
        new = unseen(back.groups, self.groups)
        self._append(back.take(new))
        return len(new)

    def _append(self, columns: Columns) -> None:
        self._active, self.masses = self._active.join(columns), np.append(self.masses, np.zeros(len(columns.prices)))
