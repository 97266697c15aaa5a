"""Meeting points among categories and in finite spaces, by the user's own names."""

from __future__ import annotations

import numpy as np

from exactrisk.data.rationals import Array, excerpt
from exactrisk.errors import InputError
from exactrisk.runtime.watch import tick
from exactrisk.threats.base import Geometry, Witnesses
from exactrisk.threats.groups import Groups


def _codes(geometry: Geometry, groups: Groups) -> Array:
    """For each group, the codes of its categories or of its one location."""
    values, heads = geometry.data.points.values, groups.rows[groups.starts[:-1]]
    codes = values[heads] if geometry.locations is None else np.empty((len(groups), 1), np.int64)
    asked = np.flatnonzero((groups.sizes > 1) | (geometry.locations is not None))
    known: dict[bytes, Array] = {}  # groups with the same points meet at the same place
    for index, group in zip(asked, groups.take(asked), strict=True):
        tick()
        key = values[list(group)].tobytes()
        if key not in known:
            known[key] = geometry.meeting_point(group, Witnesses()).numerators
        codes[index] = known[key]
    return codes


def named_points(geometry: Geometry, groups: Groups) -> Array:
    """Each group's meeting point in X's shape, and in its type or that of the locations."""
    data, codes, locations = geometry.data, _codes(geometry, groups), geometry.locations
    if locations is None:
        everyone = np.concatenate(data.categories or ())
        cells = np.stack([names[column] for names, column in zip(data.categories or (), codes.T, strict=True)], 1)
    elif data.dimension == 1:
        everyone, cells = locations, locations[codes]
    else:  # X spreads each name, a tuple, over several columns
        for name in locations:
            if not isinstance(name, tuple) or len(name) != data.dimension:
                raise InputError(f"the location {excerpt(name)} does not fit the rows of X; use exact_point")
        table = np.array(locations.tolist(), dtype=object)
        everyone, cells = table.ravel(), table[codes[:, 0]]
    if set(map(type, everyone)) in ({int}, {str}, {float}, {bool}):
        plain = np.array(everyone.tolist())
        keeps = plain.dtype.kind in "if" and data.dtype.kind in "iuf" and (plain.astype(data.dtype) == plain).all()
        cells = cells.astype(data.dtype if keeps else plain.dtype)
    return cells.reshape(len(groups), *data.shape)
