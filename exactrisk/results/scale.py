"""Notice a budget that was meant for data on another scale."""

from __future__ import annotations

from fractions import Fraction

from exactrisk.data.rationals import brief, integers
from exactrisk.threats.base import Geometry


def scale_notes(geometry: Geometry, upper: Fraction) -> list[str]:
    """A note if the answer is trivial because the budget dwarfs the data, or the data the budget."""
    data = geometry.data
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
    remedy = "rescale the data with --scale"
    if is_bytes and not too_large:
        remedy += " 1/255"
    return [
        f"{finding}. The features run from {low} to {high}; if the budget was meant for another scale, "
        f"convert it or {remedy}."
    ]
