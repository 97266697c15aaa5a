"""Between the geometry's exact points and the user's own cells, in both directions."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from exactrisk.data import Array, Dataset, ExactArray, Rationals, as_array, excerpt, listing, read
from exactrisk.data.arrays import in_order
from exactrisk.data.columns import plain_array
from exactrisk.data.exact_array import largest
from exactrisk.errors import InputError
from exactrisk.points.gaps import exact_prices
from exactrisk.points.rounding import as_given, fit, radius
from exactrisk.runtime import blocks
from exactrisk.threats import Geometry, Groups, Witnesses
from exactrisk.threats.abilities import Charted, Located, QuickMeetings, free_moves
from exactrisk.threats.base import each
from exactrisk.threats.box import coordinates
from exactrisk.threats.finite import positions

OBJECT = np.dtype(object)


def codec_of(geometry: Geometry) -> Codec:
    if geometry.threat.categorical:
        return NameCodec(geometry)
    return TableCodec(geometry) if geometry.data.mixed else Codec(geometry)


class Codec:
    """For features that are all numbers. Cells come flat, one point a row."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry, self.data = geometry, geometry.data

    def flat(self, Z: Any, name: str) -> Array:
        """New points as cells. A data frame's columns are matched by name."""
        data = self.data
        is_series = getattr(Z, "ndim", None) == 1  # of points with one feature, so its index names rows
        cells = as_array(Z if is_series else in_order(Z, data.columns, name), name)
        if not cells.ndim or cells.size != len(cells) * data.dimension:
            names = f" ({listing(data.columns)})" if data.columns else ""
            raise InputError(
                f"{name} must hold one point a row, each with {data.dimension} features{names}, but its shape is "
                f"{cells.shape}; put a single point in a list of its own"
            )
        return cells.reshape(len(cells), data.dimension)

    def encode(self, cells: Array, name: str) -> tuple[ExactArray, Array | None]:
        """The exact points, and which of their cells are missing."""
        return read(cells, name), None

    def rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        """Rows of the data as cells. Numbers come in `dtype`."""
        points = self.data.points.take(rows)
        return simplest(points.fractions()) if dtype == OBJECT else as_given(points, dtype)

    def arrivals(self, rows: Array, groups: Groups, owners: Array, witnesses: Witnesses, dtype: np.dtype[Any]) -> Array:
        """The cells of the points at which these rows meet the groups that are their `owners`, within the budget."""
        geometry = self.geometry
        if dtype == OBJECT:
            exact = [named(geometry, geometry.meeting_point(group, witnesses)) for group in each(groups)]
            return simplest(np.array(exact, dtype=object))[owners]
        return self._rounded(rows, meetings(geometry, groups, witnesses)[owners], dtype)

    def _rounded(self, rows: Array, targets: Array, dtype: np.dtype[Any]) -> Array:
        if isinstance(self.geometry, Charted):
            targets = self.geometry.landings(self.data.points.floats(rows), targets)
        return fit(self.geometry, rows, targets, dtype)

    def moves(self, rows: Array, cells: Array, name: str) -> tuple[Array, Array]:
        """What each row pays to reach its cells, infinite if it may not; and the cells.

        A point that misses the budget by no more than rounding counts, and comes back drawn into the budget.
        """
        geometry, exact = self.geometry, self.encode(cells, name)[0]
        is_long = cells.dtype.kind != "f" and _is_long(exact)
        if is_long or geometry.threat.categorical or (geometry.threat.norm is None and not geometry.hard):
            return exact_prices(geometry, rows, exact), cells
        costs, points = np.empty(len(rows)), np.empty(cells.shape, cells.dtype if cells.dtype.kind in "iubf" else float)
        for block in blocks(len(rows), self.data.dimension):
            own, targets = self.data.points.floats(rows[block]), exact.floats(block)
            points[block] = fit(geometry, rows[block], targets, points.dtype)
            if geometry.hard:
                costs[block] = np.where(self._drawn_far(own, targets, points[block]).any(axis=1), np.inf, 0)
            else:
                costs[block] = self.float_costs(targets - own)
        return costs, points

    def _drawn_far(self, own: Array, targets: Array, fitted: Array) -> Array:
        """Which cells `fit` had to change by more than rounding explains, on the scale of each column or of the row."""
        ulp = float(np.finfo(fitted.dtype).eps) if fitted.dtype.kind == "f" else 0.0
        slack = 64 * ulp * np.abs(own) + max(64 * ulp, 2.0**-14) * np.abs(targets - own)
        return np.abs(fitted - targets) > (slack if self.geometry.threat.mixed else slack.max(axis=1, keepdims=True))

    def float_costs(self, moves: Array) -> Array:
        """Under a penalty with a norm: what these moves cost."""
        threat = self.geometry.threat
        assert threat.norm is not None
        with np.errstate(over="ignore"):
            return threat.norm.floats(moves / radius(self.geometry)) ** float(threat.power)


class TableCodec(Codec):
    """For a mixed table. Its cells are Python objects, and None where they are missing."""

    def encode(self, cells: Array, name: str) -> tuple[ExactArray, Array]:
        return self.data.encode(cells)

    def rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        return replace(
            self.data, points=self.data.points.take(rows), missing=np.asarray(self.data.missing)[rows]
        ).cells()

    def _rounded(self, rows: Array, targets: Array, dtype: np.dtype[Any]) -> Array:
        """A cell that stays the same is the row's own."""
        (own, own_gaps), (codes, gaps) = np.hsplit(coordinates(self.data, rows), 2), np.hsplit(targets, 2)
        cells, numbers = self.rows(rows, dtype), fit(self.geometry, rows, codes, np.dtype(float))
        for j, names in enumerate(self.data.categories or ()):
            values = (numbers if names is None else codes)[:, j]
            changed = (values != own[:, j]) | (gaps[:, j] != own_gaps[:, j])
            cells[changed, j] = simplest(values[changed]) if names is None else names[values[changed].astype(int)]
        return np.where(gaps > 0, np.array(None), cells)

    def moves(self, rows: Array, cells: Array, name: str) -> tuple[Array, Array]:
        data, (numbers, missing) = self.data, self.encode(cells, name)
        own, own_gaps = np.hsplit(coordinates(data, rows), 2)
        targets, gaps = np.hsplit(coordinates(replace(data, points=numbers, missing=missing), np.arange(len(rows))), 2)
        is_free = (np.abs(np.array(free_moves(self.geometry))) == math.inf).all(axis=0)[data.labels[rows]]
        fitted = np.where(data.is_text, targets, fit(self.geometry, rows, targets, np.dtype(float)))
        replaced = (data.is_text & (targets != own)) | (gaps != own_gaps)
        refused = self._drawn_far(own, targets, fitted) | (replaced & ~is_free)
        return np.where(refused.any(axis=1), np.inf, 0), np.where(fitted == targets, cells, fitted.astype(object))


class NameCodec(Codec):
    """For categories, and for the locations of a finite space."""

    def flat(self, Z: Any, name: str) -> Array:
        by_name = isinstance(self.geometry, Located) and not hasattr(Z, "columns")
        return np.atleast_1d(as_array(Z, name)) if by_name else super().flat(Z, name)

    def encode(self, cells: Array, name: str) -> tuple[ExactArray, None]:
        """Categories match as themselves or as text. One that the data lacks differs from all."""
        if isinstance(self.geometry, Located):
            return ExactArray(positions(cells, self.geometry.locations, "locations")[:, None]), None
        codes = [
            places_of(column.tolist(), names) for column, names in zip(cells.T, self.data.categories or (), strict=True)
        ]
        return ExactArray(np.column_stack(codes)), None

    def rows(self, rows: Array, dtype: np.dtype[Any]) -> Array:
        if isinstance(self.geometry, Located):
            return self.arrivals(rows, Groups.columns(rows), np.arange(len(rows)), Witnesses(), dtype)
        return self._names(self.data.points.values[rows])

    def arrivals(self, rows: Array, groups: Groups, owners: Array, witnesses: Witnesses, dtype: np.dtype[Any]) -> Array:
        point_of = cache(lambda group: self.geometry.meeting_point(group, witnesses).numerators)
        # Groups of twins meet at the same place.
        return self._names(np.array(list(map(point_of, each(groups.renumbered(self.data.twins)))), dtype=int))[owners]

    def _names(self, codes: Array) -> Array:
        """In X's type or else in a plain one, if that holds every name."""
        data = self.data
        if not isinstance(self.geometry, Located):
            everyone = np.concatenate(data.categories or ())
            cells = np.stack([names[column] for names, column in zip(data.categories or (), codes.T, strict=True)], 1)
        else:
            table = self.geometry.locations[:, None]
            if data.dimension > 1:  # X spreads each name, a tuple, over several columns
                for (name,) in table:
                    if not isinstance(name, tuple) or len(name) != data.dimension:
                        raise InputError(f"the location {excerpt(name)} does not fit the rows of X; use exact_point")
                table = np.array(table[:, 0].tolist(), dtype=object)
            everyone, cells = table.ravel(), table[codes[:, 0]]
        plain = plain_array(everyone)
        keeps = plain.dtype.kind in "if" and data.dtype.kind in "iuf" and (plain.astype(data.dtype) == plain).all()
        return cells.astype(data.dtype if keeps else plain.dtype)


def places_of(names: Iterable[Any], among: Array) -> Array:
    """The position of each name, as itself or as text; -1 if it is not there."""
    known = {name: k for spelt in (map(str, among.tolist()), among.tolist()) for k, name in enumerate(spelt)}
    return np.array([known.get(name, known.get(str(name), -1)) for name in names], dtype=np.int64)


def named(geometry: Geometry, point: Rationals) -> Any:
    """An exact point in the user's terms: a tuple of fractions and categories, or a location's name."""
    return geometry.locations[int(point[0])] if isinstance(geometry, Located) else _cells(geometry.data, list(point))


def exact_cells(data: Dataset, row: int) -> tuple[Any, ...]:
    """Likewise a row of the data."""
    return _cells(data, coordinates(data, np.array([row]), exactly=True)[0])


def _cells(data: Dataset, point: Any) -> tuple[Any, ...]:
    """In a mixed table, a flag for each gap follows the coordinates."""
    kinds = data.categories or [None] * data.dimension
    cells = zip(point, kinds, point[data.dimension :] if data.mixed else [0] * len(kinds), strict=False)
    return tuple(None if gap else x if names is None else names.item(int(x)) for x, names, gap in cells)


def simplest(cells: Array) -> Array:
    """With each whole Fraction or float as an int."""
    return np.frompyfunc(lambda x: int(x) if isinstance(x, Fraction | float) and x % 1 == 0 else x, 1, 1)(cells)


def meetings(geometry: Geometry, groups: Groups, witnesses: Witnesses) -> Array:
    """A meeting point (3.4) of each group, in doubles. The common closed forms need no exact arithmetic."""
    data = geometry.data
    found = np.full((len(groups), data.dimension * (2 if data.mixed else 1)), np.nan)
    for size in np.unique(groups.sizes).tolist():
        chosen = np.flatnonzero(groups.sizes == size)
        members = groups.take(chosen).rows.reshape(-1, size)
        if size == 1:
            found[chosen] = coordinates(data, members[:, 0])
        elif isinstance(geometry, QuickMeetings):
            found[chosen] = geometry.float_meetings(members)
    slow = np.flatnonzero(~np.isfinite(found).all(axis=1))
    for index, group in zip(slow, each(groups.take(slow)), strict=True):
        point = geometry.meeting_point(group, witnesses)
        found[index] = ExactArray(point.numerators, Fraction(1, point.denominator)).floats()
    return found


def _is_long(points: ExactArray) -> bool:
    """Whether these are exact numbers with more digits than a float has."""
    return points.values.dtype.kind != "f" and max(largest(points.values), points.unit.denominator) >= 1 << 53
