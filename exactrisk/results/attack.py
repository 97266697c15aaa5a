"""The optimal attack (GJK Corollary 4.7): each member of a group moves to the group's meeting point."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array, Rationals, brief
from exactrisk.errors import InputError, NotOptimalError
from exactrisk.proof.certificate import Certificate
from exactrisk.results import rounding
from exactrisk.results.gaps import blocks
from exactrisk.results.naming import named_points
from exactrisk.results.points import OBJECT, fitted_cells, float_costs, meetings, resolves, rows_as_given, simplest
from exactrisk.results.rounding import as_given, float_type, nearest_of_type
from exactrisk.runtime.files import PathLike
from exactrisk.runtime.memory import reserve
from exactrisk.threats.base import Geometry, each
from exactrisk.threats.groups import Groups


@dataclass(frozen=True, eq=False)
class LeastFavourablePair:
    """Two distributions on `points` that no test tells apart better than the optimum (PJ Theorems 8 to 11).

    `p0` and `p1` belong to `classes[0]` and `classes[1]`, and each sums to 1. `d_eps` is the share of
    the lighter class that the attacker cannot confuse: the risk is min(priors) * (1 - d_eps). Under a
    ball with equal priors it is D_eps, the total variation between p0 and p1.
    """

    classes: Array
    priors: tuple[Fraction, ...]
    points: Array
    p0: Rationals
    p1: Rationals
    d_eps: Fraction


@dataclass(frozen=True, eq=False, repr=False)
class Attack:
    """Entry k moves the mass `masses[k]` of row `sources[k]` to `points[k]`. Mass that stays is listed too.

    A row has one entry for each group that it joins. `groups[k]` numbers the entry's group.
    """

    certificate: Certificate
    geometry: Geometry
    members: Groups
    group_masses: Rationals

    @classmethod
    def of(cls, certificate: Certificate, geometry: Geometry) -> Attack:
        used = np.flatnonzero(certificate.masses.numerators)
        return cls(certificate, geometry, certificate.groups.take(used), certificate.masses.take(used))

    def __len__(self) -> int:
        return len(self.members.rows)

    def __repr__(self) -> str:
        moved = int((self.members.sizes > 1).sum())
        return f"<Attack: {len(self):,} entries, {moved:,} groups meet, {self.geometry.threat.describe()}>"

    @property
    def data(self) -> Dataset:
        return self.geometry.data

    @cached_property
    def sources(self) -> Array:
        """Rows of X."""
        return self.members.rows.copy()

    @property
    def source_rows(self) -> Array:
        """The sources as rows of the user's file, before any were left out."""
        return self.data.source_rows[self.members.rows]

    @cached_property
    def labels(self) -> Array:
        return self.data.y[self.members.rows]

    @cached_property
    def groups(self) -> Array:
        return self.members.owners.copy()

    @cached_property
    def exact_masses(self) -> Rationals:
        return self.group_masses.take(self.members.owners)

    @cached_property
    def masses(self) -> Array:
        return self.group_masses.floats()[self.members.owners]

    @cached_property
    def points(self) -> Array:
        """In X's shape, and in single precision if X is. Categories and locations come by name.

        A group's members share one point, unless no float lies in all their balls: then each stays
        in its own ball, a few units in the last place from the others. Where floats are too coarse for
        the budget, the points come in double precision, or else as exact integers and Fractions.
        """
        return self._gather(np.arange(len(self)), self.place)

    @cached_property
    def meeting_points(self) -> Array:
        """One point a group, rounded without regard to the budget: `meeting_points[groups]` is by entry."""
        return self._gather(self.members.starts[:-1], lambda entries: self.place(entries, fit=False))

    @cached_property
    def costs(self) -> Array:
        """What each entry pays for a unit of mass."""
        costs = np.zeros(len(self))
        if not self.geometry.hard:
            moved = np.flatnonzero(self.members.sizes[self.members.owners] > 1)
            for block in blocks(len(moved), self.data.dimension):
                costs[moved[block]] = self.price(moved[block], self.place(moved[block], self._double))
        return costs

    def exact_point(self, group: int) -> list[Any]:
        """A group's meeting point (3.4), flat: Fractions, categories, or one location."""
        members = self.members[group]
        if len(members) == 1 and self.data.categories is None:
            return list(self.data.points.fractions(members[0]))
        place = self.geometry.named(self.geometry.meeting_point(members, self.certificate.witnesses))
        return list(place) if self.geometry.locations is None else [place]

    def exact_costs(self, group: int) -> Rationals:
        """What each member of a group pays for a unit of mass, rounded up where that is irrational."""
        members = self.members[group]
        if len(members) == 1:
            return Rationals.of([0])
        point = self.geometry.meeting_point(members, self.certificate.witnesses)
        return self.geometry.moves(np.array(members), point).values

    @cached_property
    def _double(self) -> np.dtype[Any]:
        """Double precision, unless that is too coarse."""
        fine = self.geometry.threat.categorical or resolves(self.geometry, self.members, np.dtype(float))
        return np.dtype(float) if fine else OBJECT

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The type of the numbers in `points`."""
        single = float_type(self.data) == np.float32 and not self.geometry.threat.categorical
        return (
            np.dtype(np.float32) if single and resolves(self.geometry, self.members, np.dtype("f4")) else self._double
        )

    def coordinates(self, groups: Array) -> Array:
        """Where some groups meet, in doubles, to draw. A mixed table has codes for its text and NaN for its gaps."""
        points, width = (
            meetings(self.geometry, self.members.take(groups), self.certificate.witnesses),
            self.data.dimension,
        )
        return np.where(points[:, width:] > 0, np.nan, points[:, :width]) if self.data.mixed else points

    def place(self, entries: Array, dtype: Any = None, fit: bool = True) -> Array:
        """The points of some entries, in any type of number that holds X, and within the budget.

        A type that is narrower than `dtype` of the attack can weaken it. Without `fit`, members share their point.
        """
        geometry, data = self.geometry, self.data
        rows, owners = self.members.rows[entries], self.members.owners[entries]
        if geometry.threat.categorical:
            distinct, repeat = np.unique(owners, return_inverse=True)
            return named_points(geometry, self.members.take(distinct))[repeat]
        dtype = self.dtype if dtype is None or data.mixed else np.dtype(dtype)
        if fit and dtype.kind == "f" and self._double == OBJECT:
            raise InputError(f"{dtype} is too coarse for this budget and this data; shift or rescale the data")
        points = rows_as_given(geometry, rows, dtype).reshape(len(rows), data.dimension)
        moved = np.flatnonzero(self.members.sizes[owners] > 1)
        if len(moved):
            distinct, repeat = np.unique(owners[moved], return_inverse=True)
            groups, witnesses = self.members.take(distinct), self.certificate.witnesses
            if dtype == OBJECT:
                exact = [geometry.named(geometry.meeting_point(group, witnesses)) for group in each(groups)]
                points[moved] = simplest(np.array(exact, dtype=object))[repeat]
            else:
                points[moved] = self._round(rows[moved], meetings(geometry, groups, witnesses)[repeat], dtype, fit)
        return points.reshape(len(points), *data.shape)

    def _round(self, rows: Array, targets: Array, dtype: np.dtype[Any], fit: bool) -> Array:
        if self.data.mixed:
            return fitted_cells(self.geometry, rows, targets, fit)
        if not fit:
            return nearest_of_type(targets, dtype)
        targets = self.geometry.landings(self.data.points.floats(rows), targets)
        return rounding.fit(self.geometry, rows, targets, dtype)

    def price(self, entries: Array, points: Array) -> Array:
        """What some entries pay for a unit of mass to reach the points that `place` gave them."""
        rows, owners = self.members.rows[entries], self.members.owners[entries]
        if self.geometry.hard:
            return np.zeros(len(rows))
        if self.geometry.threat.norm is None or points.dtype == OBJECT:
            known = {group: self.exact_costs(group).floats() for group in set(owners.tolist())}
            seats = entries - self.members.starts[owners]
            return np.array([known[group][seat] for group, seat in zip(owners.tolist(), seats, strict=True)])
        own = as_given(self.data, self.data.points.take(rows), points.dtype)
        return float_costs(self.geometry, np.subtract(points.reshape(own.shape), own, dtype=float))

    def to_frame(self) -> Any:
        """A data frame, one entry a row: its source, group, mass, cost and label, then the data's own columns."""
        from exactrisk.results.attack_files import to_frame

        return to_frame(self)

    def _gather(self, entries: Array, place: Any) -> Array:
        points = np.empty(0)
        reserve(8 * len(entries) * self.data.dimension, "the attack's points", "Use place() on a part.")
        for block in blocks(len(entries), self.data.dimension):
            part = place(entries[block])
            if not block.start:
                points = np.empty((len(entries), *part.shape[1:]), part.dtype)
            points[block] = part
        return points

    @property
    def d_eps(self) -> Fraction:
        """For two classes: the share of the lighter that the attacker cannot confuse (PJ Theorem 7)."""
        data, lower, upper = self.data, self.certificate.lower, self.certificate.upper
        priors = tuple(data.class_weights)
        if len(priors) != 2 or not all(priors):
            raise InputError(
                f"D_eps and its pair need two classes with weight, and the data has {len(priors)}, "
                f"{sum(map(bool, priors))} with weight; choose two"
            )
        if lower != upper:
            raise NotOptimalError(
                f"the attack may not be optimal: the risk is between {brief(lower)} and {brief(upper)}"
            )
        return 1 - lower / min(priors)

    def least_favourable_pair(self) -> LeastFavourablePair:
        """For two classes: what the attack makes of each."""
        data, d_eps, priors = self.data, self.d_eps, tuple(self.data.class_weights)
        p0, p1 = (
            Rationals(self.group_masses.numerators * self.members.sums((data.labels == k).astype(int)))
            * (1 / (prior * self.group_masses.denominator))
            for k, prior in enumerate(priors)
        )
        return LeastFavourablePair(data.classes, priors, self.meeting_points, p0, p1, d_eps)

    def save(self, path: PathLike) -> None:
        """Write an `.npz` or a `.csv` file, one entry a row."""
        from exactrisk.results.attack_files import save

        save(self, path)
