"""The option `scale`: one exact factor for all features, or one for each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.data import Array, Dataset, Number, Rationals, as_array, brief, exact, parse, significant, spell
from exactrisk.data.arrays import in_order
from exactrisk.data.exact_array import narrow
from exactrisk.errors import InputError
from exactrisk.runtime import reserve, tick

SPREADS = ("std", "range")
DIGITS = 9  # of a factor that would be irrational

Scale: TypeAlias = Number | Sequence[Number] | ArrayLike  # "std", "range", one factor, or one for each numeric feature


def scale_text(scale: Scale) -> str:
    """The option as a certificate records it."""
    if isinstance(scale, str) and scale.lower() in SPREADS:
        return scale.lower()
    entries = scale.split(",") if isinstance(scale, str) else as_array(scale, "scale").ravel()
    try:
        factors = [exact(entry, "`scale=`") for entry in entries]
    except InputError as error:
        raise InputError(f"{error}, or give std or range") from None
    if min(factors, default=0) <= 0:
        raise InputError(f"`scale=` must be positive, such as 1/255, not {brief(min(factors, default=0))}")
    return ",".join(map(spell, factors))


def scaled(data: Dataset, scale: Scale) -> Dataset:
    """With each feature times its factor, or divided by its "std" or its "range" over these rows."""
    if data.categories is not None and not data.mixed:
        raise InputError("categories cannot be scaled; leave out `scale=`")
    numeric = np.flatnonzero(~data.is_text).tolist()
    text = scale_text(in_order(scale, data.columns and [data.columns[j] for j in numeric], "scale"))
    factors = [_factor(data, j, text) for j in numeric] if text in SPREADS else list(map(parse, text.split(",")))
    if len(factors) not in (1, len(numeric)):
        raise InputError(f"`scale=` has {len(factors)} factors, but {data.name} has {len(numeric)} numeric features")
    points = data.points.scaled(factors[0]) if factors else data.points
    if len(set(factors)) > 1:
        common = Rationals.of(factors)
        size = data.points.values.size * (100 + common.denominator.bit_length() / 4)
        reserve(size, "the scaled features", "Use fewer rows, or one factor for all.")
        values = data.points.values.astype(object)
        values[:, numeric] = data.points.whole((slice(None), numeric)) * common.numerators
        if len(numeric) < data.dimension:  # the codes of categories stay as they are
            values = np.frompyfunc(int, 1, 1)(values)
        points = replace(data.points, values=narrow(values), unit=data.points.step / common.denominator)
    resolved = replace(data.resolved, scale=",".join(map(spell, factors)) or None)
    return replace(data, points=points, options=replace(data.options, scale=text), resolved=resolved)


def _factor(data: Dataset, j: int, spread: str) -> Fraction:
    """The standard deviation is NumPy's, without weights. A constant feature stays as it is."""
    tick()
    values: Array = data.points.whole((slice(None) if data.missing is None else ~data.missing[:, j], j))
    if not len(values) or min(values) == max(values):
        return Fraction(1)
    if spread == "range":
        return 1 / ((max(values) - min(values)) * data.points.step)
    square = len(values) * values.dot(values) - sum(values) ** 2  # of the count times the deviation
    extra = 10 ** (2 * DIGITS)
    root = math.isqrt(square * extra**2)
    factor = Fraction(len(values) * extra, root) / data.points.step
    return factor if root**2 == square * extra**2 else significant(factor, DIGITS)
