"""The metrics by name, and the lengths that they give to vectors."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array, excerpt
from exactrisk.errors import InputError
from exactrisk.threats.powers import float_root

METRICS = {
    "l2": "the straight-line distance",
    "linf": "the largest change of any feature",
    "l1": "the sum of the changes of the features",
    "hamming": "the number of features that change",
    "cosine": "1 less the cosine of the angle",
}
SPELLINGS = {
    "l2": ("2", "euclidean"),
    "linf": ("inf", "infinity", "linfinity", "linfty", "chebyshev", "max", "sup"),
    "l1": ("1", "manhattan", "cityblock", "taxicab"),
    "cosine": ("cos",),
}


def check_metric(name: object) -> str:
    """Our name of a metric, from any usual spelling: `L2`, `l_inf`, `euclidean`, or the number that NumPy takes."""
    word = re.sub("[-_ ]", "", str(name).lower().removesuffix(".0"))
    for metric in METRICS:
        if word == metric or word in SPELLINGS.get(metric, ()):
            return metric
    raise InputError(f"the metric must be one of {', '.join(METRICS)}, not {excerpt(name)}")


class Norm(NamedTuple):
    """An l_p norm. Exact lengths are raised to `exponent`, which keeps them rational: under l2 they are squared."""

    name: str
    order: float  # p, as NumPy and SciPy take it; 0 counts the entries that are not 0
    exponent: int

    @property
    def dual(self) -> Norm:
        """A move of length d changes w . x by at most d times the dual norm of w."""
        return NORMS[{"l2": "l2", "l1": "linf", "linf": "l1"}[self.name]]

    def lengths(self, vectors: Array) -> Array:
        """To the `exponent`, along the last axis, in the array's own arithmetic."""
        if self.order == 2:
            return (vectors * vectors).sum(axis=-1)
        if self.order == 0:
            return (vectors != 0).sum(axis=-1)
        return np.abs(vectors).sum(axis=-1) if self.order == 1 else np.abs(vectors).max(axis=-1)

    def floats(self, vectors: Array) -> Array:
        """The plain lengths of vectors of floats."""
        return self.lengths(vectors) ** (1 / self.exponent)

    def root(self, length: Fraction) -> float:
        """About the plain length that an exact one stands for, at any scale."""
        return float_root(length, self.exponent)


L2, LINF, L1, HAMMING = Norm("l2", 2, 2), Norm("linf", math.inf, 1), Norm("l1", 1, 1), Norm("hamming", 0, 1)
NORMS = {norm.name: norm for norm in (L2, LINF, L1, HAMMING)}
