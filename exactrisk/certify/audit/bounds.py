"""The range that the features may not leave."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.data import Array, Dataset, Number, as_array, brief, exact, excerpt, listing
from exactrisk.data.arrays import as_pandas, in_order
from exactrisk.errors import InputError

ROUNDING = Fraction(1, 10**6)  # data in single precision can pass its bounds by this share; they then widen to hold it


Range: TypeAlias = Sequence[Number | ArrayLike | None]  # (low, high)
Ranges: TypeAlias = Range | Mapping[Any, Range]  # for all features, or by column


class Bounds(NamedTuple):
    """One entry a feature: a Fraction, or an infinite float."""

    low: Array
    high: Array

    @classmethod
    def none(cls, width: int) -> Bounds:
        return cls(np.full(width, -math.inf, object), np.full(width, math.inf, object))

    def describe(self) -> str:
        spans = [f"[{_text(low)}, {_text(high)}]" for low, high in zip(*self, strict=True)]
        return spans[0] if len(set(spans)) == 1 else listing(spans, 8)

    def floats(self) -> tuple[Array, Array]:
        """The nearest floats."""
        return self.low.astype(float), self.high.astype(float)


def _text(end: Any) -> str:
    return str(end) if isinstance(end, float) else brief(end) if end.denominator < 10**6 else repr(float(end))


def read_bounds(bounds: Any, data: Dataset) -> Bounds:
    """From `(low, high)`, each a number, an array in the shape of a point, or None; or from such pairs by column."""
    result = Bounds.none(data.dimension)
    numeric = ~data.is_text
    bounds = as_pandas(bounds)
    by_column = isinstance(bounds, Mapping) or (hasattr(bounds, "iloc") and np.ndim(bounds.iloc[0]) > 0)
    for name, pair in bounds.items() if by_column else [(None, bounds)]:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise InputError(f"bounds must be (low, high), such as (0, 1), not {excerpt(pair)}")
        chosen = numeric if name is None else np.arange(data.dimension) == _column(name, data)
        if not numeric[chosen].any():
            raise InputError("bounds are for numbers, and these features are categories")
        for ends, given, default in zip(result, pair, (-math.inf, math.inf), strict=True):
            ends[chosen] = _ends(given, default, data)[chosen]
    own = own_range(data)
    wider = Bounds(np.minimum(own.low, result.low), np.maximum(own.high, result.high))
    slack = np.where(own.low <= own.high, np.maximum(np.abs(own.low), np.abs(own.high)), 0) * ROUNDING
    outside = np.flatnonzero((own.low < result.low - slack) | (own.high > result.high + slack))
    if len(outside):
        j = int(outside[0])
        span, limits = (Bounds(low[[j]], high[[j]]).describe() for low, high in (own, result))
        name = listing([data.columns[j] if data.columns else j])
        raise InputError(f"feature {name} of the data spans {span}, which is not within the bounds {limits}")
    return wider


def _column(name: Any, data: Dataset) -> int:
    for names in (list(data.columns or ()), list(map(str, range(data.dimension)))):
        if str(name) in names:
            return names.index(str(name))
    raise InputError(f"the bounds name {excerpt(name)}, and the features are {listing(data.columns or names)}")


def _ends(given: Any, default: float, data: Dataset) -> Array:
    array = as_array(in_order(given, data.columns, "an end of the bounds"), "bounds")
    cells: list[Any] = [
        default if cell is None or str(cell) in ("", str(default)) else exact(cell, "a bound") for cell in array.flat
    ]
    ends = np.array(cells, dtype=object)
    if any(cell != default and abs(cell) > 1e308 for cell in cells):
        raise InputError("a bound is too large for a float; give None for a side that is open")
    try:
        return ends if len(ends) == data.dimension else np.broadcast_to(ends.reshape(array.shape), data.shape).ravel()
    except ValueError:
        raise InputError(
            f"each end of the bounds must be one number, or have a point's shape {data.shape}, not {array.shape}"
        ) from None


def own_range(data: Dataset) -> Bounds:
    """Each feature's lowest and highest value."""
    if not data.mixed:
        return Bounds(*data.points.corners().fractions())
    own = Bounds(*Bounds.none(data.dimension)[::-1])
    for j, present in enumerate(~np.asarray(data.missing).T):
        if present.any():
            own.low[j], own.high[j] = data.points.take((present, j)).corners().fractions()
    return own
