"""Notice a trivial answer that comes from a slip: a budget meant for another scale, or a feature left fixed."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from exactrisk.data import brief, integers, listing
from exactrisk.threats import Geometry
from exactrisk.threats.abilities import free_moves


def scale_notes(geometry: Geometry, upper: Fraction) -> list[str]:
    """A note if the answer is trivial because the budget dwarfs the data, or the data the budget."""
    data = geometry.data
    if geometry.threat.mixed and not upper:
        return _fixed_feature_notes(geometry)
    if (norm := geometry.threat.norm) is None or geometry.threat.allowance is not None or len(data.classes) < 2:
        return []
    exponent, reach, values = norm.exponent, geometry.pair_limit, data.points.values
    corners = data.points.corners()
    (lows, highs), step = integers(corners.whole()), corners.step
    on_grid = values.dtype.kind != "f" and reach < data.points.unit**exponent
    too_large = reach >= norm.lengths(highs - lows) * (step * (1 if geometry.hard else 10)) ** exponent
    if too_large:
        finding = "the budget spans all the data, so no classifier does much better than a constant"
    elif reach and (on_grid or not upper) and reach < (max(highs - lows) * step / 10) ** exponent:
        finding = "the budget is too small to bring any two different points of two classes together"
    else:
        return []
    low, high = (
        f"{float(end):.6g}" if abs(end) < 1e300 else brief(end) for end in (min(lows) * step, max(highs) * step)
    )
    is_bytes = data.points.unit == 1 and values.dtype.kind != "f" and min(lows) >= 0 and 127 < max(highs) <= 255
    remedy = f"load the data with `scale={'1/255' if is_bytes and not too_large else ''}`"
    return [
        f"{finding}. The features run from {low} to {high}; if the budget was meant for another scale, "
        f"convert it or {remedy}."
    ]


def _fixed_feature_notes(geometry: Geometry) -> list[str]:
    """A note if some features move, and one that cannot keeps the classes apart by itself."""
    data, intervals = geometry.data, free_moves(geometry)
    if intervals is None or len(data.classes) < 2 or (fixed := (intervals.down == intervals.up).all(axis=0)).all():
        return []
    for j in np.flatnonzero(fixed):
        values, kinds = np.unique(data.points.values[:, j], return_inverse=True)
        if len(np.unique(kinds * len(data.classes) + data.labels)) == len(values):
            name = listing([data.columns[j] if data.columns else j])
            finding = f"the feature {name} is fixed, and no two classes share a value of it"
            return [f"{finding}. If the attacker can change it, give it a move."]
    return []
