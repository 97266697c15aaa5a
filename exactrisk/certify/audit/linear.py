"""A linear classifier, in exact numbers."""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.data import Array, ExactArray, Rationals, as_array, excerpt, read
from exactrisk.data.arrays import as_pandas, in_order
from exactrisk.data.floats import NO_GRID
from exactrisk.errors import InputError

TIES = ("first", "last", None)
TAME = 10**40  # between this and its inverse, no product of a few floats overflows or underflows


class LinearModel:
    """Predicts the class with the highest score `coef @ x + intercept`.

    `coef` has one row a class. A single row scores the second of two classes against the first.
    `classes` defaults to the sorted labels of the data that is audited. Equal scores go to the "first"
    of their classes or the "last"; with `ties=None` an audit allows for either.
    """

    def __init__(
        self, coef: ArrayLike, intercept: ArrayLike = 0, classes: ArrayLike | None = None, ties: str | None = "first"
    ) -> None:
        table = as_array(coef := as_pandas(coef), "coef")
        if not table.ndim or not table.size:
            raise InputError(f"coef needs one row a class, or one row for two classes; its shape is {table.shape}")
        table = table.reshape(len(table) if table.ndim > 1 else 1, -1)
        weights = read(table, "coef", NO_GRID)
        offsets = read(as_array(intercept, "intercept").ravel(), "intercept", NO_GRID)
        if len(offsets.values) not in (1, len(table)):
            raise InputError(f"intercept needs {len(table)} numbers, one a row of coef, not {len(offsets.values)}")
        if ties not in TIES:
            raise InputError(f'ties must be "first", "last" or None, not {excerpt(ties)}')
        self.slopes, self.step = weights.whole(), weights.step  # Python integers, and what 1 stands for
        self.offsets = offsets.rationals().take(np.arange(len(table)) % len(offsets.values))
        if len(table) == 1:
            self.slopes = np.vstack([0 * self.slopes, self.slopes])
            self.offsets = Rationals.join([Rationals.of([0]), self.offsets])
        self.classes = None if classes is None else as_array(classes, "classes").ravel()
        self.ties = ties
        first = coef[0] if isinstance(coef, list | tuple) else coef
        self.names = list(map(str, first.keys())) if hasattr(first, "iloc") else None  # of its features
        self.rounds = False  # whether it stands for a model in floats, whose rounding decides the nearest of ties

    def __repr__(self) -> str:
        return "<LinearModel: {} classes, {} features>".format(*self.slopes.shape)

    def for_columns(self, columns: tuple[str, ...] | None) -> LinearModel:
        """The same model, with coefficients that have names in the order of the data's columns."""
        if self.names is None or columns is None or len(self.names) != len(columns):
            return self
        import pandas

        order = in_order(pandas.Series(range(len(columns)), self.names), columns, "coef").to_numpy()
        return self.behind(len(order), np.argsort(order), Rationals.ones(len(order)), Rationals.zeros(len(order)))

    def behind(self, width: int, sources: Array, factors: Rationals, shifts: Rationals) -> LinearModel:
        """The model of `width` features x that feeds this one `x[sources] * factors + shifts`."""
        model = LinearModel(np.zeros((len(self.slopes), width), int), classes=self.classes, ties=self.ties)
        np.add.at(model.slopes.T, sources, (self.slopes * factors.numerators).T)
        model.step = self.step / factors.denominator
        model.offsets = self.offsets + Rationals(self.slopes @ shifts.numerators, shifts.denominator) * self.step
        return model

    def lost_ties(self, own: int) -> tuple[Array, Array]:
        """The classes to which this one may lose a tie, and those to which it surely does, as masks."""
        later = np.arange(len(self.slopes)) > own
        surely = {"first": ~later, "last": later, None: np.zeros_like(later)}[self.ties]
        return surely | (self.ties is None), surely

    @cached_property
    def is_tame(self) -> bool:
        """Whether floats can stand in for its numbers."""
        sizes = np.abs(self.slopes[self.slopes != 0])
        large = max(sizes.max(initial=0) * self.step, *map(abs, self.offsets))
        return large < TAME and sizes.min(initial=1 / self.step) * self.step > Fraction(1, TAME)

    @cached_property
    def float_slopes(self) -> Array:
        return self._floats(self.slopes)

    def directions(self, own: int) -> Array:
        """The slopes of one class less those of each class, as floats with a small relative error."""
        if self._doubles is None:
            return self._floats(self.slopes[own] - self.slopes)
        return (self._doubles[own] - self._doubles) * float(self.step)

    def _floats(self, whole: Array) -> Array:
        return (whole * self.step.numerator / self.step.denominator).astype(float)

    @cached_property
    def _doubles(self) -> Array | None:
        """`slopes` itself, if doubles hold it."""
        fits = np.abs(self.slopes).max() < 1 << 500 and (self.slopes.astype(float) == self.slopes).all()
        return self.slopes.astype(float) if fits else None

    def scores(self, points: Array) -> tuple[Array, Array]:
        """Float scores, and for each point a bound on the error of their differences."""
        errors = self.sizes(points) * rounding_error(points.shape[1]) + 1e-100
        return points @ self.float_slopes.T + self._float_offsets, errors

    def sizes(self, points: Array) -> Array:
        """For each point, a bound on the sum of the sizes of any score's terms."""
        return np.abs(points) @ self._largest_slopes + np.abs(self._float_offsets).max()

    @cached_property
    def _float_offsets(self) -> Array:
        return self.offsets.floats()

    @cached_property
    def _largest_slopes(self) -> Array:
        return np.abs(self.float_slopes).max(axis=0)

    def choices(self, points: ExactArray) -> Array:
        """The position of each point's predicted class."""
        choices, doubts = np.zeros(len(points.values), int), np.arange(len(points.values))
        if self.is_tame and is_tame(points):
            scores, errors = self.scores(points.floats())
            choices = scores.argmax(axis=1)
            doubts = np.flatnonzero((scores >= (scores.max(axis=1) - errors)[:, None]).sum(axis=1) > 1)
        unit = points.step * self.step * self.offsets.denominator
        exact = points.whole(doubts) @ self.slopes.T * unit.numerator + self.offsets.numerators * unit.denominator
        last = len(self.slopes) - 1
        choices[doubts] = last - exact[:, ::-1].argmax(axis=1) if self.ties == "last" else exact.argmax(axis=1)
        return choices


def rounding_error(width: int) -> float:
    """Of a few sums over this many features, relative to the sum of the terms' sizes, with room to spare."""
    return (width + 8) * 2.0**-47


def is_tame(points: ExactArray) -> bool:
    return bool(np.abs(points.corners().fractions()).max() < TAME)
