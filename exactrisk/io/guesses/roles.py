"""The roles of a table's columns. Each rule is one function here, and one row of docs/data.md."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from exactrisk.data import Array, DataOptions, excerpt, listing
from exactrisk.data.dataset import is_one_hot
from exactrisk.data.floats import Rule
from exactrisk.errors import InputError
from exactrisk.io.formats.table import HEAD, NUMBER, TEXT, Table
from exactrisk.io.guesses.questions import Question

LABEL_NAMES = ("label", "labels", "class", "target", "y")
ENOUGH_ROWS = 8  # fewer say too little about a column
RARE = 0.8  # a column hardly repeats if it has this many different values a row
LISTED = 40  # features that a command may spell out
SAMPLE = 2000  # rows that show whether a column could hold classes

_INDEX = re.compile(r"unnamed: 0(\.\d+)?|__index_level_\d+__", re.I)  # as pandas names it
_CLASS_ID = re.compile(r"(class|label|target|category|cluster|group|species)[_ .-]?id", re.I)
_ID = re.compile(r"(?i:(.*[_ .-])?id|rowid|index|idx|level_0|row[_ .]?names?)|.*[a-z]I[dD]")
_NUMBERED = re.compile(r"(?i:(.*[_ .-])?(no|nr|number|code|key|account)\.?)|.*[a-z](No|Nr|Number|Code|Key)")
_COUNTER = re.compile(r"#|n[or]\.?|(row|sample|obs|case)([_ .]?(no|num|number))?", re.I)
AMOUNT = re.compile(
    r"([^\W\d]{1,3}(\.? |\$))?\W{0,3}"  # a currency, or a sign such as <
    r"(\d{1,3}([,.'\s]\d{2,3})*[,.'\s]\d{3}|\d+)([.,]\d+)?"  # a number, perhaps with its thousands grouped
    r"(\D{0,8}|\s\S+|\[\d+\])"  # a unit, or a footnote
)


@dataclass(frozen=True)
class Needs:
    """What a threat or a certificate asks of the features."""

    categorical: bool
    mixed: bool
    rule: Rule
    moved: Collection[str]  # names of columns that are surely features; a mapping has their moves too

    @property
    def text_allowed(self) -> bool:
        return self.categorical or self.mixed

    def misses_numbers(self, table: Table, j: int, settled: bool = False) -> bool:
        """Whether a box would make categories of a column that is mostly numbers, and so leave them unmoved.

        If the box's moves are not known, that matters unless the user has `settled` the features.
        """
        if isinstance(self.moved, Mapping):
            name = table.names[j]
            harmless = ("0", "any") if name in self.moved else ("0",)  # "*" passes over a column of text
            settled = str(self.moved.get(name, self.moved.get("*", 0))).strip().lower() in harmless
        if settled or not self.mixed:
            return False
        texts = Counter(map(str, table.column(j)[table.kinds[:, j] == TEXT]))
        amounts = sum(count for text, count in texts.items() if AMOUNT.fullmatch(text))
        return bool(table.number_counts[j] + amounts > texts.total() - amounts)


@dataclass(frozen=True)
class Roles:
    label: list[int]  # several if one-hot
    features: list[int]
    weight: list[int]


def find_roles(table: Table, options: DataOptions, needs: Needs) -> Roles:
    """The options first, then the rules in turn."""
    label, weight = table.find([options.label], "label"), table.find([options.weight], "weight")
    named, dropped = table.find(options.features, "features"), table.find(options.drop, "drop")
    taken = [*label, *weight, *{*named, *dropped}]
    if len(set(taken)) < len(taken) or len(weight) > 1:
        raise InputError("a column is named by two of `label=`, `weight=`, `features=` and `drop=`; give it one role")
    weight = weight or _without(table.declared("weight"), taken)[:1]
    unnamed = _without(range(len(table.names)), taken + table.declared("weight"))
    free = [j for j in unnamed if table.names[j] not in needs.moved]  # the rules choose among these
    if not (label or options.labels):
        label = _named_label(table, free)
    free, unlabelled = _without(free, label), not (label or options.labels)
    spare = len(_without(unnamed, label) + named) > 1 + unlabelled
    useless = _empty_columns(table, free, unlabelled) | _row_numbers(table, free, spare)
    free = _without(free, useless)
    if unlabelled and free:
        label = _unnamed_label(table, free, needs.text_allowed)
    features = _without(named, dropped) if named else _without(unnamed, [*label, *useless])
    if not features or not (label or options.labels):
        raise InputError(
            f"{table.source} has no column left for the {'label' if features else 'features'}, among "
            f"{listing(table.names)}; it needs a label and at least one feature, separated by commas, semicolons, "
            "tabs or spaces"
        )
    if unusable := [j for j in label + features if j in table.unusable]:
        raise InputError(f"{table.source}, {table.column_name(unusable[0])}: it holds {table.unusable[unusable[0]]}")
    if not named:
        _ask_about_one_hot(table, features, label)
        _ask_about_identifiers(table, features, label, needs)
        table.notes += [f"column {listing([table.key(j)])} is left out: {reason}" for j, reason in useless.items()]
    return Roles(label, features, weight)


def _without(columns: Iterable[int], others: Iterable[int]) -> list[int]:
    others = set(others)
    return [j for j in columns if j not in others]


def _distinct(table: Table, j: int, rows: slice = slice(None)) -> int:
    floats = table.floats[rows, j]
    return len(set(table.column(j)[rows].tolist()) if np.isnan(floats).any() else np.unique(floats))


def has_fractions(floats: Array) -> bool:
    return bool((floats > np.floor(floats)).any())


def _count_classes(table: Table, j: int) -> int:
    """The number of values if they could be classes, as text or whole numbers that repeat; and 0 if not."""
    rows = slice(None, None, 1 + len(table) // SAMPLE)
    floats, count = table.floats[rows, j], _distinct(table, j, rows)
    most = len(floats) / 2 if len(floats) >= ENOUGH_ROWS else len(floats)
    if not table.text_counts[j]:
        most = 0 if has_fractions(floats) else min(most, max(20, len(floats) / 4))
    return count if 1 < count <= most else 0


def _named_label(table: Table, free: list[int]) -> list[int]:
    """The column with one of the usual names. A column y may be a coordinate, and gives way."""
    if declared := [j for j in table.declared("label") if j in free]:
        return declared
    stems = dict.fromkeys(table.names[j].partition("[")[0] for j in free)
    found = [stem for stem in stems if stem.casefold() in LABEL_NAMES[:-1]]
    if len(found) > 1:
        raise Question(
            f"{table.source}: the columns {listing(found)} could each be the label. Choose one with `label=`, and "
            "`drop=` any that is no feature.",
            *({"label": name} for name in found),
        )
    ys = [j for j in free if table.names[j].casefold() == "y"][-1:]
    coordinate = ys and ys != free[-1:] and "x" in map(str.casefold, table.names)
    gives_way = coordinate and (not _count_classes(table, *ys) or table.text_counts[free[-1]] == len(table))
    return table.find(found, "label") or ([] if gives_way else ys)


def _empty_columns(table: Table, free: list[int], unlabelled: bool) -> dict[int, str]:
    """They say nothing. But after columns of numbers, an empty last one may be where the labels belong."""
    empty = _without(free, np.flatnonzero(table.kinds.any(axis=0)))
    if unlabelled and empty and empty[-1] == free[-1] and not table.text_counts[free].any():
        doubt = f"{table.source}: {table.column_name(free[-1])} is the last and is empty, so the labels may be missing"
        raise Question(f"{doubt}. Name them with `label=`, or `drop=` this column.", {"drop": (table.key(free[-1]),)})
    return dict.fromkeys(empty, "it is empty")


def _row_numbers(table: Table, free: list[int], spare: bool) -> dict[int, str]:
    """An index; and, if there are `spare` features, a column that counts the rows or an ID that never repeats."""

    def numbers_the_rows(j: int) -> bool:
        name, floats = table.names[j], table.floats[:, j]
        index = _INDEX.fullmatch(name) if name else j == 0
        identifier, counter = _ID.fullmatch(name) and not _CLASS_ID.fullmatch(name), _COUNTER.fullmatch(name)
        if floats[0] in (0, 1) and floats[-1] >= len(table) - 1 and set(np.diff(floats)) == {1}:
            return bool(index or identifier or counter or (spare and len(table) >= ENOUGH_ROWS))
        if not (index or (spare and (identifier or counter))):
            return False
        whole = table.number_counts[j] == len(table) and not has_fractions(floats)
        distinct = _distinct(table, j) == len(table) > 1
        return bool((whole or distinct) if index else distinct and (table.text_counts[j] or (whole and identifier)))

    return {j: "it only tells the rows apart" for j in free if table.roles.get(j) == "ignored" or numbers_the_rows(j)}


def _unnamed_label(table: Table, free: list[int], text_allowed: bool) -> list[int]:
    """The last column, or the only one of text, unless another could as well be the label."""
    last, text = free[-1], [j for j in free if table.text_counts[j] > table.number_counts[j]]
    if [last] in (text, free):
        return [last]
    enough = len(table) >= ENOUGH_ROWS
    classes = {j: count for j in (free if enough else [*text, last]) if (count := _count_classes(table, j))}
    rivals = [j for j in text if j in classes and not text_allowed]
    if rivals and len(text) == 1 and last not in classes:
        table.notes.append(f"{table.column_name(text[0])} is the label, since it is the only one of text")
        return text
    rivals += _rivals_of_the_last(table, free, classes, text) if enough else []
    if set(rivals) <= {last} or _one_hot_run(table, free, last) or _CLASS_ID.fullmatch(table.names[last]):
        table.notes.append("the last column is taken as the label; `label=` names another")
        return [last]
    keys = [table.key(j) for j in classes if j in rivals or j == last or text == free]
    raise Question(
        f"{table.source}: the label is in doubt, since no column is called label, class or target. It could be "
        f"{'any of the columns' if len(keys) > 1 else 'column'} {listing(keys)}"
        f"{'' if last in classes else ', as the last one does not look like classes'}. Name it with `label=`.",
        *({"label": key} for key in keys),
    )


def _rivals_of_the_last(table: Table, free: list[int], classes: dict[int, int], text: list[int]) -> list[int]:
    """The first column, and those with fewer `classes` if that sets them apart from most."""
    first, last = free[0], free[-1]
    fewest = classes.get(last, len(table))
    sparse = (table.floats[:, free] == 0).mean(axis=0) > 1 / 2
    blends_in = sparse[-1] and sparse.mean() > 1 / 2 and not sparse[0]  # the last column, as among word counts
    rivals = [j for j in classes if classes[j] < fewest] if last not in text and len(classes) <= len(free) / 2 else []
    return [*rivals, first] if first in classes and (classes[first] <= fewest or first in text or blends_in) else rivals


def _one_hot_run(table: Table, columns: list[int], j: int) -> list[int]:
    """Neighbouring columns, from j to either side, of which exactly one holds 1 in each row and the others 0."""
    for step in (1, -1) if len(table) >= ENOUGH_ROWS else ():
        run: list[int] = []
        for other in columns[columns.index(j) :: step]:
            cells = table.floats[:, [*run, other]]
            if not np.isin(cells, (0, 1)).all() or cells.sum(axis=1).max() > 1:
                break
            run.append(other)
        if len(run) > 1 and is_one_hot(table.floats[:, run]):
            return sorted(run)
    return []


def _ask_about_one_hot(table: Table, features: list[int], label: list[int]) -> None:
    """The label may be one of several columns that stand for the classes together."""
    if len(label) != 1 or table.names[label[0]].casefold() in LABEL_NAMES:
        return
    if 0 < len(keys := list(map(table.key, _one_hot_run(table, sorted(features + label), *label)))) <= len(features):
        raise Question(
            f"{table.source}: the columns {listing(keys)} look like one-hot labels. "
            "Name them all with `label=`, or name the features with `features=`.",
            {"label": ",".join(keys)},
        )


def _ask_about_identifiers(table: Table, features: list[int], label: list[int], needs: Needs) -> None:
    """A column that keeps the classes apart by itself makes the risk 0, whatever the real features are."""
    spans = dict(zip(features, (np.fmax.reduce(table.floats) - np.fmin.reduce(table.floats))[features], strict=True))

    def doubt(j: int) -> str | None:
        if label and _repeats_label(table, j, label[0]):
            return "it repeats the label under other names"
        if _ID.fullmatch(table.names[j]) and not has_fractions(table.floats[:, j]):
            return "by its name it identifies something, though it does not number the rows"
        if len(table) < ENOUGH_ROWS:
            return None
        if table.text_counts[j]:
            suspect = needs.text_allowed and not needs.misses_numbers(table, j) and _keeps_rows_apart(table, j, label)
            harm = "It keeps most rows apart from all those of other classes"
        else:
            suspect, harm = _looks_issued(table, j, spans), "As a feature it would keep the classes apart by itself"
        if not suspect:
            return None
        values = f"{_distinct(table, j):,} different values in {len(table):,} rows"
        return f"it may be an identifier, with {values}, such as {excerpt(table.column(j)[0])}. {harm}"

    doubts = {j: why for j in features if len(features) > 1 and table.names[j] not in needs.moved and (why := doubt(j))}
    if doubts:
        lines = "\n".join(f"{table.source}, {table.column_name(j)}: {why}." for j, why in doubts.items())
        remedy = f"If it is a feature, name the features with `features=`; if not, `drop={table.typed(doubts)}`."
        keep = [{"features": tuple(map(table.key, features))}] if len(features) <= LISTED else []
        raise Question(f"{lines} {remedy}", *keep, {"drop": tuple(map(table.key, doubts))})


def _keeps_rows_apart(table: Table, j: int, label: list[int]) -> bool:
    """Whether a column of text has many values, and most rows share theirs with no row of another class."""
    cells = table.column(j).tolist()
    classes = Counter(cell for cell, _ in set(zip(cells, table.column(label[0]) if label else cells, strict=True)))
    many = len(classes) >= min(RARE * len(table), max(20, len(table) / 4))
    return many and sum(classes[cell] == 1 for cell in cells) > len(table) / 2


def _looks_issued(table: Table, j: int, spans: dict[int, float]) -> bool:
    """Whether a column has whole numbers that hardly repeat, and that were handed out rather than measured.

    `spans` has the width of each feature's range.
    """
    if has_fractions(table.floats[:HEAD, j]):  # the quick answer for most columns
        return False
    values = table.floats[table.kinds[:, j] == NUMBER, j]
    if not len(values) or has_fractions(values) or not RARE * len(table) - 1 <= np.ptp(values) < 2**64:
        return False
    count, span = len(np.unique(values)), np.ptp(values) + 1
    if count < RARE * len(table):
        return False
    issued = (
        _NUMBERED.fullmatch(table.names[j])
        or count >= RARE * span
        or (np.diff(values) > 0).all()
        or len(f"{values.max():.0f}") == len(f"{values.min():.0f}") > 4
        or (j == next(iter(spans)) and (table.header is False or span > 10_000 * count))
    )
    others = [other for k, other in spans.items() if k != j and other > 0] if issued else []
    return count == span or bool(issued and span > 5 * np.median(others or 0))


def _repeats_label(table: Table, j: int, label: int) -> bool:
    """Whether the column is named like a label, and has one value for each class."""
    like_a_label = f"label|class|target|{re.escape(table.names[label])}"
    if table.header is False or not re.search(like_a_label, table.names[j], re.I):
        return False
    pairs = set(zip(table.column(j), table.column(label), strict=True))
    return len(pairs) == _distinct(table, j) == _distinct(table, label) <= len(table) / 4
