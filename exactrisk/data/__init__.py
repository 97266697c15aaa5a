"""The data, as exact numbers. The names here are those that the rest of the package computes with."""

from exactrisk.data.arrays import as_array, as_list, is_list
from exactrisk.data.dataset import Dataset, as_dataset
from exactrisk.data.exact_array import ExactArray
from exactrisk.data.numbers import Number, exact, one_of, read, whole_number
from exactrisk.data.options import DataOptions
from exactrisk.data.rationals import (
    Array,
    Rationals,
    brief,
    decimal,
    excerpt,
    float_above,
    float_below,
    integers,
    listing,
    parse,
    significant,
    spell,
)

__all__ = [
    "Array",
    "DataOptions",
    "Dataset",
    "ExactArray",
    "Number",
    "Rationals",
    "as_array",
    "as_dataset",
    "as_list",
    "brief",
    "decimal",
    "exact",
    "excerpt",
    "float_above",
    "float_below",
    "integers",
    "is_list",
    "listing",
    "one_of",
    "parse",
    "read",
    "significant",
    "spell",
    "whole_number",
]
