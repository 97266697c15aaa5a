"""What a solver works on: the proved bounds, and unchecked aids beside them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction

import numpy as np

from exactrisk.data import Array, Rationals
from exactrisk.errors import InputError
from exactrisk.ledger.plans import as_attack, pooled_weights
from exactrisk.proof.bounds import ProvedBounds
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.runtime import current
from exactrisk.threats import Conflicts, Geometry, Groups, Pairs, Witnesses
from exactrisk.witnesses.finder import Finder

# Where costs are only enclosed, potentials that suit the ceilings must shrink by some share to suit the floors.
SHRINKS = tuple(Fraction(1, 1 << bits) for bits in (31, 30, 26, 20, 11))


class Ledger(ProvedBounds):
    """Every method hands its answers in here. Nothing that this class adds is trusted, or can change a bound."""

    def __init__(self, geometry: Geometry, store: ConflictStore | None = None, deterministic: bool = False) -> None:
        if deterministic and not geometry.hard:
            raise InputError(
                "the deterministic optimum needs a threat whose moves are free or impossible, such as a "
                f"ball, and not the {geometry.threat.describe()}; use a ball, or allow randomized classifiers"
            )
        super().__init__(geometry, store, deterministic)
        self.weights = pooled_weights(self.data)
        self.rows = np.flatnonzero(self.weights.numerators)  # one of each set of twins, if it has weight
        self.finder = Finder(geometry)
        self.wider: Geometry | None = None  # at a larger budget, whose conflicts will be wanted too
        # The solver's notes, from which a later run on this ledger goes on.
        self.estimate: Array | None = None  # of the optimal potentials
        self.defended: tuple[float, ...] | None = None  # the last upper bound's share of the rows, and its times
        self._last_checkpoint, self._checkpoint_seconds = 0.0, 0.0

    def witnesses(self) -> Witnesses:
        return self.finder.fresh()

    def conflicts(self, observer: Callable[[list[Pairs]], None] | None = None) -> Conflicts:
        """The conflict graph on `rows`."""
        if self.wider and not self.store.covers(self.geometry):
            self.store.of(self.wider, self.rows, observer)
        return self.store.of(self.geometry, self.rows, observer)

    def conflicts_among(self, rows: Array) -> Conflicts:
        """The conflict graph on some of the rows. It is kept for checking potentials that are 0 on the rest."""
        if len(rows) < len(self.rows):
            return self.store.among(self.geometry, rows)
        self.store.forget_part()
        return self.conflicts()

    def offer_plan(self, groups: Groups, masses: Rationals) -> Fraction:
        """As `offer_attack`, for masses that need not add up to the weights. The groups must be able to meet."""
        return self.offer_attack(*as_attack(self.data, groups, masses))

    def offer_set(self, rows: Array) -> Fraction:
        """Offer potentials of 1 on the rows and their twins, and of 0 elsewhere."""
        return self.offer_potentials(Rationals.whole(np.isin(self.data.twins, self.data.twins[rows])))

    def shrinks(self) -> tuple[Fraction, ...]:
        """The shares to take off exactly optimal potentials, to be tried in turn until the checker accepts them.

        If the attack has irrational costs, unshrunk potentials are sure to fail, and their search is saved.
        """
        geometry, groups = self.geometry, self.attack.groups
        if geometry.hard:
            return (Fraction(0),)
        moved = groups.renumbered(self.data.twins).take(groups.sizes > 1).sorted()
        enclosed = geometry.floors(moved, self.finder).values.sum() < geometry.ceilings(moved, self.finder).values.sum()
        return SHRINKS if enclosed else (Fraction(0), *SHRINKS)

    def checkpoint_is_due(self) -> bool:
        """Whether to prove interim bounds now: a tenth of the time may go on them, and more near a deadline."""
        watch = current()
        pause = max(9 * self._checkpoint_seconds, 2.0, watch.elapsed / 4)
        if watch.remaining < math.inf:
            pause = min(pause, max(watch.remaining - 2 * self._checkpoint_seconds, self._checkpoint_seconds))
        return watch.elapsed - self._last_checkpoint >= pause

    @contextmanager
    def checkpoint(self) -> Iterator[None]:
        start = current().elapsed
        yield
        self._last_checkpoint = current().elapsed
        self._checkpoint_seconds = self._last_checkpoint - start
