"""Labelled, weighted points."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any
from uuid import UUID, uuid4

import numpy as np

from exactrisk.data.arrays import CellError, as_array, as_pandas, in_order, is_frame
from exactrisk.data.columns import Features, missing_cells, plain_array, plain_numbers, read_features
from exactrisk.data.exact_array import ExactArray
from exactrisk.data.numbers import Reading, read, rule_of_shares
from exactrisk.data.options import DataOptions
from exactrisk.data.rationals import Array, Rationals, brief, excerpt, freeze, listing, parse
from exactrisk.errors import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    """Points x_i with labels y_i and masses w_i that sum to 1, all exact.

    Rows are counted from 0 everywhere. `source_rows` maps them to the rows of the file or array
    that they were chosen from.
    """

    points: ExactArray  # one flattened point a row; in a column of categories, `values` holds their codes
    labels: Array  # indices into `classes`
    classes: Array  # the user's labels, sorted
    weights: Rationals
    source_rows: Array
    shape: tuple[int, ...]  # of one point, as the user gave it
    dtype: np.dtype[Any]  # as the user gave it
    categories: tuple[Any, ...] | None = None  # for each column: the value behind each code, or None for numbers
    missing: Array | None = None  # in a mixed table: which cells are. A missing number is stored as 0.
    columns: tuple[str, ...] | None = None
    name: str = "the data"
    options: DataOptions = field(default_factory=DataOptions)  # as the user gave them
    resolved: DataOptions = field(default_factory=DataOptions)  # the same, with nothing left to guess
    notes: tuple[str, ...] = ()  # what the reader decided, for the user to see
    label_column: str | None = None
    weight_column: str | None = None
    weights_given: bool = False  # by the caller, and so by no option
    identity: UUID = field(
        default_factory=uuid4, init=False
    )  # a copy in another process has the same; a changed one not

    def __post_init__(self) -> None:
        for array in (self.points.values, self.labels, self.weights.numerators, self.missing):
            if array is not None:
                freeze(array)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.summary()}>"

    def summary(self) -> str:
        counts = ((len(self), "row", "s"), (self.dimension, "feature", "s"), (len(self.classes), "class", "es"))
        return ", ".join(f"{count:,} {noun}{'' if count == 1 else ending}" for count, noun, ending in counts)

    @property
    def weighting(self) -> str:
        """Where the weights came from, in words."""
        origin = "given with the call" if self.weights_given else "equal"
        origin = origin if self.weight_column is None else f"column {listing([self.weight_column])}"
        if self.options.priors is None:
            return origin
        within = "equal within each class" if origin == "equal" else origin
        return f"{within}, with class totals {listing(list(map(brief, self.class_weights)))}"

    def row_ranges(self) -> str:
        """`source_rows` in short, such as `0-49,100-149`."""
        runs = np.split(self.source_rows, np.flatnonzero(np.diff(self.source_rows) != 1) + 1)
        return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)

    @property
    def mixed(self) -> bool:
        """Whether this is a table with text or missing cells beside its numbers."""
        return self.missing is not None

    @property
    def is_text(self) -> Array:
        """Which columns hold categories."""
        return np.array([names is not None for names in self.categories or (None,) * self.dimension])

    @property
    def dimension(self) -> int:
        return self.points.values.shape[1]

    @property
    def X(self) -> Array:
        """The points in the user's shape: integers as given, categories, or the nearest floats; None if missing."""
        if self.categories is not None:
            values = self.cells()
        elif self.points.unit == 1 and self.dtype.kind in "iub":
            values = self.points.values.astype(self.dtype)
        else:
            values = self.points.floats()
        return values.reshape(len(self), *self.shape)

    def cells(self) -> Array:
        """The flattened points as Python objects, with no two values of a column made one."""
        cells = np.empty(self.points.values.shape, dtype=object)
        for j, names in enumerate(self.categories or (None,) * self.dimension):
            column = self.points.take((slice(None), j))
            cells[:, j] = plain_numbers(column) if names is None else names[column.values.astype(int)]
        return cells if self.missing is None else np.where(self.missing, np.array(None), cells)

    @property
    def y(self) -> Array:
        return self.classes[self.labels]

    @cached_property
    def class_weights(self) -> Rationals:
        return self.weights.totals(self.labels, len(self.classes))

    @cached_property
    def twins(self) -> Array:
        """For each row, the first row with the same label and the same point."""
        values = self.points.values if self.missing is None else np.hstack([self.points.values, self.missing])
        twins, suspects = np.arange(len(self)), np.arange(len(self))
        if values.dtype != object:  # equal rows have equal fingerprints, and most others do not
            words = np.ascontiguousarray(values).view(f"u{math.gcd(values[0].nbytes, 8)}")
            keys = np.random.default_rng(0).integers(1 << 64, size=words.shape[1], dtype=np.uint64)
            _, kinds, counts = np.unique(np.einsum("ij,j->i", words, keys), return_inverse=True, return_counts=True)
            suspects = np.flatnonzero(counts[kinds] > 1)
        points = map(tuple if values.dtype == object else np.ndarray.tobytes, values[suspects])
        first: dict[Any, int] = {}
        twins[suspects] = [
            first.setdefault((label, point), row)
            for row, label, point in zip(suspects.tolist(), self.labels[suspects].tolist(), points, strict=True)
        ]
        return freeze(twins)

    def first_twins(self, group: tuple[int, ...]) -> tuple[int, ...]:
        """The ascending rows that stand for these: the same points with the same labels."""
        return tuple(sorted(self.twins[list(group)].tolist()))

    def highest_of_twins(self, values: Array) -> Array:
        """At each first twin, the highest value of its set, or 0 if that is more; 0 at the other rows."""
        highest = np.zeros(len(self), dtype=values.dtype)
        np.maximum.at(highest, self.twins, values)
        return highest

    def subset(self, rows: Array) -> Dataset:
        """The given rows, with their weights scaled to sum to 1 and only the classes that remain."""
        present, labels = np.unique(self.labels[rows], return_inverse=True)
        return replace(
            self,
            points=self.points.take(rows),
            missing=None if self.missing is None else self.missing[rows],
            labels=labels,
            classes=self.classes[present],
            weights=_normalized(self.weights.take(rows)),
            source_rows=self.source_rows[rows],
        )

    def of_classes(self, classes: Sequence[Any]) -> Dataset:
        """The rows with these labels, as if the option `classes` had chosen them."""
        rows = np.flatnonzero(np.isin(self.labels, list(map(self.class_index, classes))))
        part = self.subset(rows)
        priors = self.options.priors and ",".join(part.class_weights.strings())
        # A spread would be that of the other rows too, so only its factors describe these.
        return part.recording(classes=tuple(map(str, classes)), priors=priors, scale=self.resolved.scale)

    def recording(self, **options: Any) -> Dataset:
        return replace(self, options=replace(self.options, **options), resolved=replace(self.resolved, **options))

    def encode(self, Z: Any) -> tuple[ExactArray, Array]:
        """Other rows of this table, as `points` and `missing` hold its own. A new category has the code -1."""
        known = self.categories or (None,) * self.dimension
        rows = read_features(in_order(Z, self.columns, "Z"), "Z", mixed=True, known=known)
        return rows.points, np.zeros(rows.points.values.shape, bool) if rows.missing is None else rows.missing

    def class_index(self, label: Any) -> int:
        """The position in `classes` of a label, given as itself or as text."""
        known = self.classes.tolist()
        for candidates in (known, [str(name) for name in known]):
            if label in candidates:
                return candidates.index(label)
        if isinstance(label, str):
            with contextlib.suppress(ValueError):  # 3.0 names class 3
                return known.index(parse(label))
        raise InputError(f"there is no class {excerpt(label)}; the classes are {listing(known)}")

    def with_weights(self, weights: Any, reading: Reading = "") -> Dataset:
        """These weights in place of all that the data had, its priors included."""
        masses = _masses(weights, len(self), "weights", "row", reading)
        data = replace(self, weights=masses, weight_column=None, weights_given=True)
        return data.recording(weight=None, priors=None)

    def with_priors(self, priors: Any, reading: Reading = "") -> Dataset:
        """Each class rescaled to a given total.

        `priors` is "equal", a mapping from label to total, a sequence in the order of `classes`, or
        either as text: "1,3" or "cat=1,dog=3".
        """
        count = len(self.classes)
        pairs = list(priors.items()) if isinstance(priors, Mapping) or hasattr(priors, "to_dict") else []
        if isinstance(priors, str):
            priors = ["1"] * count if priors in ("equal", "uniform", "balanced") else priors.split(",")
            if all("=" in part for part in priors):
                pairs = [tuple(map(str.strip, part.rsplit("=", 1))) for part in priors]
        if pairs:
            by_index = {self.class_index(label): share for label, share in pairs}
            if len(by_index) < len(pairs):
                raise InputError("the priors name a class twice; give each class one share")
            missing = [label for k, label in enumerate(self.classes.tolist()) if k not in by_index]
            if missing:
                raise InputError(f"the priors leave out class {listing(missing)}; give each class a share")
            priors = [by_index[k] for k in sorted(by_index)]
        shares = _masses(priors, count, "priors", "class", reading)
        factors = []
        for label, share, total in zip(self.classes.tolist(), shares, self.class_weights, strict=True):
            if share and not total:
                raise InputError(f"class {label!r} has no weight, so its prior cannot be {brief(share)}")
            factors.append(share / total if share else Fraction(0))
        weights = Rationals(self.weights.numerators * Rationals.of(factors).numerators[self.labels])
        return replace(self, weights=_normalized(weights)).recording(priors=",".join(shares.strings()))


def as_dataset(
    X: Any,
    y: Any = None,
    *,
    weights: Any = None,
    priors: Any = None,
    categorical: bool = False,
    mixed: bool = False,
    reading: Reading = "",
) -> Dataset:
    """A data set from arrays, or from a `Dataset` with `y` left out.

    With `categorical`, entries are names that are only compared for equality. With `mixed`, each column holds
    numbers or categories, and cells may be missing. `reading` asks for a reading of the floats in `X`.
    """
    if isinstance(X, Dataset):
        if y is not None:
            raise InputError("a Dataset has its own labels: leave out y")
        data = _as_kind(X, categorical, mixed)
    elif y is None:
        raise InputError("the labels y are missing")
    else:
        X = list(X) if isinstance(X, Iterator) else X  # it may be read twice
        features = X if isinstance(X, Features) else read_features(X, "X", categorical, mixed, reading)
        count = len(features.points.values)
        classes, labels = _read_labels(as_pandas(y), count)
        equal = Rationals(np.ones(count, dtype=object), count)
        data = Dataset(labels=labels, classes=classes, weights=equal, source_rows=np.arange(count), **vars(features))
    data = data if weights is None else data.with_weights(weights, reading)
    data = data if priors is None else data.with_priors(priors, reading)
    if isinstance(X, Dataset | Features) or (weighted := data.weights.numerators > 0).all():
        return data
    # Rows without weight have no say in what the floats mean.
    return replace(data, points=read_features(X, "X", categorical, mixed, reading, heard=weighted[:, None]).points)


def _as_kind(data: Dataset, categorical: bool, mixed: bool) -> Dataset:
    if categorical and (data.categories is None or data.mixed):
        names = read_features(data.cells(), "X", categorical=True)
        return replace(data, points=names.points, categories=names.categories, missing=None)
    if mixed and data.categories is not None and not data.mixed:
        return replace(data, missing=np.zeros(data.points.values.shape, dtype=bool))
    if data.mixed and not mixed:
        raise InputError(
            f"{data.name} has text or missing cells, and only a Box takes those as they are. For another threat, "
            "load it with `drop=` for the columns of text and `complete_rows=True`, or compare categories with hamming."
        )
    if data.categories is not None and not (categorical or mixed):
        raise InputError('these features are categories; use metric="hamming", a Box or a finite space')
    return data


def is_one_hot(table: Array) -> bool:
    """Whether every row is zeros and a single 1."""
    ones = table == 1
    return bool((ones | (table == 0)).all() and (ones.sum(axis=1) == 1).all())


def _read_labels(y: Any, count: int) -> tuple[Array, Array]:
    if isinstance(y, Sequence) and y and all(isinstance(label, tuple) for label in y):
        names = np.fromiter(y, dtype=object, count=len(y))
    else:
        names = as_array(y, "y")
    if names.ndim == 2 and names.shape[1] > 1 and is_one_hot(names):
        names = (as_array(y.columns, "y") if is_frame(y) else np.arange(names.shape[1]))[(names == 1).argmax(axis=1)]
    if names.shape not in ((count,), (count, 1)):
        raise InputError(
            f"X has {count} rows, so y needs {count} labels, one a row or one-hot; its shape is {names.shape}"
        )
    names = names.ravel()
    if (missing := missing_cells(names)).any():
        raise CellError((int(missing.argmax()),), "the label is missing; fill it in or leave out the row", "y")
    try:
        classes, labels = np.unique(names, return_inverse=True)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in names}))
        raise InputError(f"the labels mix {kinds}, which cannot be sorted; give them one type") from None
    return plain_array(classes), labels


def _masses(source: Any, count: int, name: str, owner: str, reading: Reading) -> Rationals:
    array = read(source, name, rule_of_shares(reading))
    if array.values.shape not in ((count,), (count, 1)):
        raise InputError(f"{name} needs {count} numbers, one a {owner}; its shape is {array.values.shape}")
    masses = array.rationals()
    if (negative := masses.numerators < 0).any():
        index = int(negative.argmax())
        raise CellError((index,), f"{brief(masses[index])} is negative; {name} must be 0 or more", name)
    return _normalized(masses, name)


def _normalized(masses: Rationals, name: str = "weights") -> Rationals:
    total = sum(masses.numerators)
    if not total:
        raise InputError(f"the {name} are all zero; at least one must be positive")
    common = math.gcd(*set(masses.numerators))
    return Rationals(masses.numerators // common, total // common)
