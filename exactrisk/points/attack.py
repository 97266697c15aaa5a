"""The optimal attack (GJK Corollary 4.7): each member of a group moves to the group's meeting point."""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from exactrisk.data import Array, Dataset, Rationals, brief
from exactrisk.errors import InputError, NotOptimalError
from exactrisk.points.codec import OBJECT, Codec, codec_of, exact_cells, meetings, named, simplest
from exactrisk.points.files import write_arrays_csv, write_npz
from exactrisk.points.rounding import as_given, float_type, resolves
from exactrisk.proof.certificate import Certificate
from exactrisk.runtime import PathLike, blocks, reserve
from exactrisk.runtime.files import suffix_of
from exactrisk.text import Fact, Record, Result, terms, value
from exactrisk.threats import Geometry, Groups
from exactrisk.threats.abilities import Located

ATTACK_FORMATS = (".npz", ".csv")
COLUMNS = {"source": "source_rows", "group": "groups", "mass": "masses", "cost": "costs", "label": "labels"}


class LeastFavourablePair(Result):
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

    def records(self) -> list[Record]:
        return [
            {"point": point, "p0": a, "p1": b}
            for point, a, b in zip(self.points.tolist(), self.p0, self.p1, strict=True)
        ]


class Attack(Result):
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
        reserve(8 * len(self) * self.data.dimension, "the attack's points", "Use place() on a part.")
        entries = np.arange(len(self))
        points = np.empty((len(self), *self.data.shape), self.place(entries[:1]).dtype)
        for block in blocks(len(self), self.data.dimension):
            points[block] = self.place(entries[block])
        return points

    @cached_property
    def costs(self) -> Array:
        """What each entry pays for a unit of mass."""
        costs = np.zeros(len(self))
        if not self.geometry.hard:
            moved = np.flatnonzero(self.members.sizes[self.members.owners] > 1)
            for block in blocks(len(moved), self.data.dimension):
                costs[moved[block]] = self.price(
                    moved[block], self.place(moved[block], np.promote_types(self.dtype, float))
                )
        return costs

    @cached_property
    def harms(self) -> Array:
        """The risk that each group causes."""
        paid = np.add.reduceat(self.costs, self.members.starts[:-1]) if self.geometry.threat.subtracts_cost else 0
        return self.group_masses.floats() * (self.members.sizes - 1 - paid)

    @property
    def worst_groups(self) -> Array:
        """The numbers of the groups that meet, those that cause the most risk first."""
        meeting = np.flatnonzero(self.members.sizes > 1)
        return meeting[np.argsort(-self.harms[meeting], kind="stable")]

    def exact_point(self, group: int) -> list[Any]:
        """A group's meeting point (3.4), flat: Fractions, categories, or one location."""
        members = self.members[group]
        if len(members) == 1 and self.data.categories is None:
            return list(exact_cells(self.data, members[0]))
        place = named(self.geometry, self.geometry.meeting_point(members, self.certificate.witnesses))
        return [place] if isinstance(self.geometry, Located) else list(place)

    def exact_costs(self, group: int) -> Rationals:
        """What each member of a group pays for a unit of mass, rounded up where that is irrational."""
        members = self.members[group]
        if len(members) == 1:
            return Rationals.of([0])
        point = self.geometry.meeting_point(members, self.certificate.witnesses)
        return self.geometry.moves(np.array(members), point).values

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The type of the numbers in `points`: the first that is fine enough, from X's own float type on."""
        kinds = () if self.geometry.threat.categorical else (float_type(self.data), np.dtype(float))
        return next((kind for kind in kinds if resolves(self.geometry, self.members, kind)), OBJECT)

    def coordinates(self, groups: Array) -> Array:
        """Where some groups meet, in doubles, to draw. A mixed table has codes for its text and NaN for its gaps."""
        points = meetings(self.geometry, self.members.take(groups), self.certificate.witnesses)
        width = self.data.dimension
        return np.where(points[:, width:] > 0, np.nan, points[:, :width]) if self.data.mixed else points

    def place(self, entries: Array, dtype: DTypeLike | None = None) -> Array:
        """The points of some entries, in any type of number that holds X, and within the budget.

        A type that is narrower than `dtype` of the attack can weaken it.
        """
        codec, rows, owners = codec_of(self.geometry), self.members.rows[entries], self.members.owners[entries]
        kind = self.dtype if dtype is None or self.data.categories is not None else np.dtype(dtype)
        if kind.kind == "f" and self.dtype == OBJECT:
            raise InputError(f"{kind} is too coarse for this budget and this data; shift or rescale the data")
        points = codec.rows(rows, kind)
        if len(moved := np.flatnonzero(self.members.sizes[owners] > 1)):
            distinct, repeat = np.unique(owners[moved], return_inverse=True)
            groups = self.members.take(distinct)
            points[moved] = codec.arrivals(rows[moved], groups, repeat, self.certificate.witnesses, kind)
        return points.reshape(len(points), *self.data.shape)

    def price(self, entries: Array, points: Array) -> Array:
        """What some entries pay for a unit of mass to reach the points that `place` gave them."""
        rows, owners = self.members.rows[entries], self.members.owners[entries]
        if self.geometry.hard:
            return np.zeros(len(rows))
        if self.geometry.threat.norm is None or points.dtype == OBJECT:
            known = {group: self.exact_costs(group).floats() for group in set(owners.tolist())}
            seats = entries - self.members.starts[owners]
            return np.array([known[group][seat] for group, seat in zip(owners.tolist(), seats, strict=True)])
        own = as_given(self.data.points.take(rows), points.dtype)
        return Codec(self.geometry).float_costs(np.subtract(points.reshape(own.shape), own, dtype=float))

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
        return LeastFavourablePair(data.classes, priors, self.place(self.members.starts[:-1]), p0, p1, d_eps)

    def entries(self) -> Record:
        two_classes = len(self.data.classes) == 2 and all(self.data.class_weights)
        has_d_eps = two_classes and self.geometry.hard and self.certificate.lower == self.certificate.upper
        return {"entries": len(self), "d_eps": self.d_eps if has_d_eps else None}

    def facts(self) -> list[Fact]:
        facts = [*terms(self.data, self.geometry.threat), ("Entries", f"{len(self):,}")]
        if (d_eps := self.entries()["d_eps"]) is not None:
            facts.append(("Cannot be confused", f"{value(d_eps)} of the lighter class (D_eps)"))
        return facts

    def _columns(self) -> tuple[dict[str, Array], list[str]]:
        """What a table says of each entry, and the names of the features. Those keep theirs, whatever they are."""
        features, columns = list(self.data.columns or (f"x{j}" for j in range(self.data.dimension))), {}
        for name, array in COLUMNS.items():
            while name in features:
                name = f"attack_{name}"
            columns[name] = getattr(self, array)
        return columns, features

    def _cells(self, entries: slice) -> Array:
        """One flat point a row. Where each column has its own budget, whole numbers stay whole."""
        cells = self.place(np.arange(len(self))[entries]).reshape(-1, self.data.dimension)
        return simplest(cells.astype(object)) if self.geometry.threat.mixed and self.data.columns else cells

    def to_frame(self) -> Any:
        """A data frame, one entry a row: its source, group, mass, cost and label, then the data's own columns."""
        import pandas

        columns, features = self._columns()
        cells = np.vstack(list(map(self._cells, blocks(len(self), len(features)))))
        return pandas.concat(
            [pandas.DataFrame(columns), pandas.DataFrame(cells, columns=features).infer_objects()], axis=1
        )

    def to_csv(self, path: PathLike) -> None:
        columns, features = self._columns()
        parts = blocks(len(self), len(features))
        lines = ([*(values[part, None] for values in columns.values()), self._cells(part)] for part in parts)
        write_arrays_csv(path, [*columns, *features], lines)

    def save(self, path: PathLike) -> None:
        """Write an `.npz` or a `.csv` file, one entry a row."""
        if suffix_of(path, ATTACK_FORMATS, "the attack") == ".csv":
            self.to_csv(path)
        else:
            arrays = {name: getattr(self, name) for name in ("sources", *COLUMNS.values(), "points")}
            write_npz(path, arrays | {"exact_masses": np.array(self.exact_masses.strings())})
