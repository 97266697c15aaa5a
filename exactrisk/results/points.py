"""Between the geometry's points and the user's: rows as they were given, meeting points, and new points."""

from __future__ import annotations

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data.arrays import in_order
from exactrisk.data.dataset import Dataset
from exactrisk.data.numbers import ExactArray, as_array
from exactrisk.data.rationals import Array, Rationals, listing
from exactrisk.errors import InputError
from exactrisk.results.gaps import blocks
from exactrisk.results.naming import named_points
from exactrisk.results.rounding import as_given, fit, float_type
from exactrisk.threats.base import Geometry, Witnesses, each
from exactrisk.threats.box import coordinates
from exactrisk.threats.groups import Groups

OBJECT = np.dtype(object)
RESOLUTION = 2.0**-12  # the share of the budget by which rounding to a type may move a point


def radius(geometry: Geometry) -> float:
    """With a `metric`: the length of the longest free move, or of one that costs 1. It is never quite 0."""
    assert geometry.metric is not None
    norm = geometry.metric.norm
    return min(norm.root(geometry.pair_limit / 2**norm.exponent), 1e300) or math.ulp(0)


def rows_as_given(geometry: Geometry, rows: Array, dtype: Any = None) -> Array:
    """Rows in X's shape. Numbers come in `dtype`; categories, locations and a mixed table's cells as themselves."""
    data = geometry.data
    if geometry.threat.categorical:
        return named_points(geometry, Groups.columns(rows))
    if data.missing is not None:
        points = replace(data, points=data.points.take(rows), missing=data.missing[rows]).cells()
    elif dtype == OBJECT:
        points = simplest(data.points.fractions(rows))
    else:
        points = as_given(data, data.points.take(rows), np.dtype(dtype or float_type(data)))
    return points.reshape(len(rows), *data.shape)


def simplest(cells: Array) -> Array:
    """With each whole Fraction or float as an int."""
    return np.frompyfunc(lambda x: int(x) if isinstance(x, Fraction | float) and x % 1 == 0 else x, 1, 1)(cells)


def in_float_range(data: Dataset, dtype: Any = float) -> bool:
    """Whether the largest entry leaves a float type ample room on both sides."""
    size, room = np.abs(data.points.corners().fractions()).max(), Fraction(float(np.finfo(dtype).max)) / 2**40
    return not size or 1 / room < size < room


def resolves(geometry: Geometry, groups: Groups, dtype: np.dtype[Any]) -> bool:
    """Whether a float type is fine enough for the rows, and for the moves of these groups."""
    data, info = geometry.data, np.finfo(dtype)
    if not in_float_range(data, dtype):
        return False
    size = np.abs(data.points.corners().fractions()).max()
    if data.dtype.kind != "f" and size * Fraction(float(info.eps)) > 1:  # whole numbers that it may not hold
        large = replace(data.points, values=np.unique(data.points.values)).fractions()
        if any(x.denominator == 1 and x not in (Fraction(float(x)), Fraction(str(dtype.type(x)))) for x in large):
            return False
    heads, sizes = groups.rows[groups.starts[groups.owners]], np.zeros(data.dimension)
    for block in blocks(len(heads), data.dimension):
        ends = np.array([groups.rows[block], heads[block]])
        moving = ends[:, (data.points.values[ends[0]] != data.points.values[ends[1]]).any(axis=1)]
        sizes = np.maximum(sizes, np.abs(data.points.floats(moving.ravel())).max(axis=0, initial=0))
    errors = (sizes * float(info.eps) + np.sign(sizes) * float(info.smallest_subnormal)) / RESOLUTION
    if geometry.threat.norm is not None:
        with np.errstate(over="ignore"):
            return bool(geometry.threat.norm.floats(errors / radius(geometry)) <= 1)
    if (intervals := geometry.intervals()) is not None:
        widths = np.maximum(-intervals.down, intervals.up).max(axis=0)
        return bool(((widths == 0) | (errors <= widths)).all())
    return True


def meetings(geometry: Geometry, groups: Groups, witnesses: Witnesses) -> Array:
    """A meeting point (3.4) of each group, in doubles. The common closed forms need no exact arithmetic."""
    data = geometry.data
    found = np.full((len(groups), data.dimension * (2 if data.mixed else 1)), np.nan)
    for size in np.unique(groups.sizes).tolist():
        chosen = np.flatnonzero(groups.sizes == size)
        members = groups.take(chosen).rows.reshape(-1, size)
        quick = coordinates(data, members[:, 0]) if size == 1 else geometry.float_meetings(members)
        found[chosen] = np.nan if quick is None else quick
    slow = np.flatnonzero(~np.isfinite(found).all(axis=1))
    for index, group in zip(slow, each(groups.take(slow)), strict=True):
        point = geometry.meeting_point(group, witnesses)
        found[index] = ExactArray(point.numerators, Fraction(1, point.denominator)).floats()
    return found


def fitted_cells(geometry: Geometry, rows: Array, targets: Array, within_budget: bool) -> Array:
    """For a mixed table: the rows' targets as cells. One that stays the same is the row's own."""
    data, width = geometry.data, geometry.data.dimension
    cells, own = rows_as_given(geometry, rows).reshape(len(rows), width), coordinates(data, rows)
    numbers, gaps = targets[:, :width], targets[:, width:] > 0
    numbers = fit(geometry, rows, numbers, np.dtype(float)) if within_budget else numbers
    for j, names in enumerate(data.categories or ()):
        values = numbers[:, j] if names is None else targets[:, j]
        changed = (values != own[:, j]) | (gaps[:, j] != own[:, width + j])
        cells[changed, j] = simplest(values[changed]) if names is None else names[values[changed].astype(int)]
    return np.where(gaps, np.array(None), cells)


def flat_cells(data: Dataset, Z: Any, name: str = "Z") -> Array:
    """New points, one flat point a row. A data frame's columns are matched by name."""
    is_series = getattr(Z, "ndim", None) == 1  # of points with one feature, so its index names rows
    cells = as_array(Z if is_series else in_order(Z, data.columns, name), name)
    if not cells.ndim or cells.size != len(cells) * data.dimension:
        names = f" ({listing(data.columns)})" if data.columns else ""
        raise InputError(
            f"{name} must hold one point a row, each with {data.dimension} features{names}, but its shape is "
            f"{cells.shape}; put a single point in a list of its own"
        )
    return cells.reshape(len(cells), data.dimension)


def category_codes(data: Dataset, cells: Array) -> ExactArray:
    """Categories match as themselves or as text. One that the data lacks differs from all."""
    codes = np.empty(cells.shape, dtype=np.int64)
    for j, names in enumerate(data.categories or ()):
        known = {name: code for spell in (str, lambda x: x) for code, name in enumerate(map(spell, names))}
        codes[:, j] = [known.get(cell, known.get(str(cell), len(names))) for cell in cells[:, j].tolist()]
    return ExactArray(codes)


def capped_floats(costs: Rationals) -> Array:
    return Rationals(np.minimum(costs.numerators, 10**300 * costs.denominator), costs.denominator).floats()


def float_costs(geometry: Geometry, moves: Array) -> Array:
    """Under a penalty with a norm: what these moves cost."""
    norm, power = geometry.threat.norm, geometry.threat.power
    assert norm is not None
    with np.errstate(over="ignore"):
        return norm.floats(moves / radius(geometry)) ** float(power)
