"""The user's own attack: what its moves cost, and whether the threat allows them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from exactrisk.data.exact import largest
from exactrisk.data.numbers import ExactArray, read
from exactrisk.data.rationals import Array, Rationals
from exactrisk.errors import InputError
from exactrisk.results.gaps import blocks
from exactrisk.results.points import capped_floats, category_codes, flat_cells, float_costs
from exactrisk.results.rounding import fit
from exactrisk.threats.base import Geometry, each
from exactrisk.threats.box import coordinates
from exactrisk.threats.finite import positions
from exactrisk.threats.groups import Groups


def user_moves(geometry: Geometry, rows: Array, Z: Any, name: str = "Z") -> tuple[Array, Array]:
    """What each row pays to reach its point of Z, infinite if it may not; and the points, in X's shape.

    A point that misses the budget by no more than rounding counts, and comes back drawn into the budget.
    """
    data, cells = geometry.data, flat_cells(geometry.data, Z, name)
    if len(cells) != len(rows):
        raise InputError(f"{name} needs one point for each of the {len(rows):,} rows, not {len(cells):,}")
    if geometry.threat.categorical:
        named = geometry.locations
        codes = category_codes(data, cells).values if named is None else positions(cells, named, "locations")[:, None]
        costs, points = _exact_costs(geometry, rows, ExactArray(codes)), cells
    else:
        costs, points = (_table_moves if data.mixed else _numeric_moves)(geometry, rows, cells, name)
    return costs, points.reshape(len(rows), *data.shape)


def _numeric_moves(geometry: Geometry, rows: Array, cells: Array, name: str) -> tuple[Array, Array]:
    data, exact, norm = geometry.data, read(cells, name), geometry.threat.norm
    if (cells.dtype.kind != "f" and _is_long(exact)) or (norm is None and not geometry.hard):
        return _exact_costs(geometry, rows, exact), cells
    dtype = cells.dtype if cells.dtype.kind in "iubf" else np.dtype(float)
    costs, points = np.empty(len(rows)), np.empty(cells.shape, dtype)
    for block in blocks(len(rows), data.dimension):
        own, targets = data.points.floats(rows[block]), exact.floats(block)
        points[block] = fit(geometry, rows[block], targets, dtype)
        if geometry.hard:
            far = _drawn_far(own, targets, points[block], by_column=geometry.threat.mixed)
            costs[block] = np.where(far.any(axis=1), np.inf, 0)
        else:
            costs[block] = float_costs(geometry, targets - own)
    return costs, points


def _table_moves(geometry: Geometry, rows: Array, cells: Array, name: str) -> tuple[Array, Array]:
    data = geometry.data
    numbers, missing = data.encode(cells)
    own, own_gaps = np.hsplit(coordinates(data, rows), 2)
    targets, gaps = np.hsplit(coordinates(replace(data, points=numbers, missing=missing), np.arange(len(rows))), 2)
    is_text = np.array([names is not None for names in data.categories or ()])
    is_free = (np.abs(np.array(geometry.intervals())) == math.inf).all(axis=0)[data.labels[rows]]
    fitted = np.where(is_text, targets, fit(geometry, rows, targets, np.dtype(float)))
    replaced = (is_text & (targets != own)) | (gaps != own_gaps)
    refused = _drawn_far(own, targets, fitted, by_column=True) | (replaced & ~is_free)
    return np.where(refused.any(axis=1), np.inf, 0), np.where(fitted == targets, cells, fitted.astype(object))


def _is_long(points: ExactArray) -> bool:
    """Whether these are exact numbers with more digits than a float has."""
    return points.values.dtype.kind != "f" and max(largest(points.values), points.unit.denominator) >= 1 << 53


def _drawn_far(own: Array, targets: Array, fitted: Array, by_column: bool) -> Array:
    """Which cells `fit` had to change by more than rounding explains, on the scale of each column or of the row."""
    ulp = float(np.finfo(fitted.dtype).eps) if fitted.dtype.kind == "f" else 0.0
    slack = 64 * ulp * np.abs(own) + max(64 * ulp, 2.0**-14) * np.abs(targets - own)
    return np.abs(fitted - targets) > (slack if by_column else slack.max(axis=1, keepdims=True))


def _exact_costs(geometry: Geometry, rows: Array, points: ExactArray) -> Array:
    paid = [geometry.moves(rows[[k]], points.take(k).rationals()) for k, _ in enumerate(each(Groups.columns(rows)))]
    return np.where([cost.finite[0] for cost in paid], capped_floats(Rationals.join([c.values for c in paid])), np.inf)
