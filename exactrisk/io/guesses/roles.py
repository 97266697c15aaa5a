"""The roles of a table's columns. Each rule is one function here, and one row of docs/data.md."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactrisk.data import Array, DataOptions, excerpt, listing
from exactrisk.data.dataset import is_one_hot
from exactrisk.data.floats import Rule
from exactrisk.errors import InputError
from exactrisk.io.formats.table import NUMBER, TEXT, Table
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
        return bool((table.kinds[:, j] == NUMBER).sum() + amounts > texts.total() - amounts)


@dataclass(frozen=True)
class Roles:
    label: list[int]  # several if one-hot
    features: list[int]
    weight: list[int]


def find_roles(table: Table, options: DataOptions, needs: Needs) -> Roles:
    """The options first, then the rules in turn."""
    label, weight = table.find([options.label], "label"), table.find([options.weight], "weight")
    named, dropped = table.find(options.features, "features"), set(table.find(options.drop, "drop"))
    taken = [*label, *weight, *dropped.union(named)]
    if len(set(taken)) < len(taken) or len(weight) > 1:
        raise InputError("a column is named by two of `label=`, `weight=`, `features=` and `drop=`; give it one role")
    free = sorted(set(range(len(table.names))).difference(taken))
    weight = weight or [j for j in table.declared("weight") if j in free][:1]
    free = _without(free, table.declared("weight"))
    sure = [j for j in free if table.names[j] in needs.moved]
    free = _without(free, sure)
    if not (label or options.labels):
        label = _named_label(table, free)
    free = _without(free, label)
    unlabelled = not (label or options.labels)
    useless = _empty_columns(table, free, unlabelled) | _row_numbers(
        table, free, len(free + named + sure) > 1 + unlabelled
    )
    free = _without(free, useless)
    if unlabelled and free:
        label = _unnamed_label(table, free, needs.text_allowed)
    features = _without(named, dropped) if named else sorted(_without(free, label) + sure)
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
        _ask_about_identifiers(table, _without(features, sure), features, label, needs)
        table.notes += [f"column {table.typed([j])} is left out: {reason}" for j, reason in useless.items()]
    return Roles(label, features, weight)


def _without(columns: list[int], others: Iterable[int]) -> list[int]:
    others = set(others)
    return [j for j in columns if j not in others]


def _distinct(table: Table, j: int, rows: slice = slice(None)) -> int:
    floats = table.floats[rows, j]
    return len(set(table.column(j)[rows].tolist()) if np.isnan(floats).any() else np.unique(floats))


def _has_fractions(floats: Array) -> Any:
    return (floats > np.floor(floats)).any(axis=0)


def _empty_columns(table: Table, free: list[int], unlabelled: bool) -> dict[int, str]:
    """They say nothing. But after columns of numbers, an empty last one may be where the labels belong."""
    empty = _without(free, np.flatnonzero(table.kinds.any(axis=0)).tolist())
    if unlabelled and empty and empty[-1] == free[-1] and not (table.kinds[:, free] == TEXT).any():
        doubt = f"{table.source}: {table.column_name(free[-1])} is the last and is empty, so the labels may be missing"
        raise Question(f"{doubt}. Name them with `label=`, or `drop=` this column.", {"drop": (table.key(free[-1]),)})
    return dict.fromkeys(empty, "it is empty")


def _row_numbers(table: Table, free: list[int], spare: bool) -> dict[int, str]:
    """An index; and, if there are `spare` features, a column that counts the rows or an ID that never repeats."""
    floats, found = table.floats, []
    candidates = np.flatnonzero(np.isin(floats[0], (0, 1)) & (floats[-1] - floats[0] == len(table) - 1))
    counting = {j for j in candidates.tolist() if len(table) > 1 and (np.diff(floats[:, j]) == 1).all()}
    for j in free:
        name = table.names[j]
        index = bool(_INDEX.fullmatch(name)) if name else j == 0
        identifier, counter = _ID.fullmatch(name) and not _CLASS_ID.fullmatch(name), _COUNTER.fullmatch(name)
        telling = index or identifier or counter or (spare and len(table) >= ENOUGH_ROWS)
        if table.roles.get(j) == "ignored" or (j in counting and telling):
            found.append(j)
        elif index or (spare and (identifier or counter)):
            whole = (table.kinds[:, j] == NUMBER).all() and not _has_fractions(floats[:, j])
            text = (table.kinds[:, j] == TEXT).any()
            distinct = _distinct(table, j) == len(table) > 1
            if (whole or distinct) if index else distinct and (text or (whole and identifier)):
                found.append(j)
    return dict.fromkeys(found, "it only tells the rows apart")


def _class_counts(table: Table, free: list[int]) -> dict[int, int]:
    """The columns that could hold classes, as text or whole numbers that repeat, and how many values each has."""
    rows = slice(None, None, 1 + len(table) // SAMPLE)
    floats, text = table.floats[rows], (table.kinds[rows] == TEXT).any(axis=0)
    size, possible = len(floats), text | ~_has_fractions(floats)
    counts = ((ordered := np.sort(floats, axis=0))[1:] > ordered[:-1]).sum(axis=0) + 1
    found = {j: _distinct(table, j, rows) if text[j] else int(counts[j]) for j in free if possible[j]}
    most = size if size < ENOUGH_ROWS else size / 2
    return {j: count for j, count in found.items() if 1 < count <= (most if text[j] else min(most, max(20, size / 4)))}


def _named_label(table: Table, free: list[int]) -> list[int]:
    """The column with one of the usual names. A column y may be a coordinate, and gives way."""
    if declared := [j for j in table.declared("label") if j in free]:
        return declared
    stems = {j: table.names[j].partition("[")[0] for j in free}
    found = list(dict.fromkeys(stem for stem in stems.values() if stem.casefold() in LABEL_NAMES[:-1]))
    if len(found) > 1:
        raise Question(
            f"{table.source}: the columns {listing(found)} could each be the label. Choose one with `label=`, and "
            "`drop=` any that is no feature.",
            *({"label": name} for name in found),
        )
    if found:
        return table.find(found, "label")
    ys = [j for j in free if table.names[j].casefold() == "y"][-1:]
    coordinate = ys and ys != free[-1:] and "x" in map(str.casefold, table.names)
    return [] if coordinate and (not _class_counts(table, ys) or (table.kinds[:, free[-1]] == TEXT).all()) else ys


def _unnamed_label(table: Table, free: list[int], text_allowed: bool) -> list[int]:
    """The last column, or the only one of text, unless another could as well be the label."""
    first, last = free[0], free[-1]
    wordy = (table.kinds == TEXT).sum(axis=0) > (table.kinds == NUMBER).sum(axis=0)
    text = [j for j in free if wordy[j]]
    if text == [last] or len(free) == 1:
        return [last]
    counts = _class_counts(table, free)
    if len(text) == 1 and last not in counts and text[0] in counts and not text_allowed:
        table.notes.append(f"{table.column_name(text[0])} is the label, since it is the only one of text")
        return text
    rivals = [j for j in text if j in counts and not text_allowed]
    if len(table) >= ENOUGH_ROWS:
        fewest = counts.get(last, len(table))
        sparse = (table.floats[:, free] == 0).mean(axis=0) > 1 / 2
        blends_in = sparse[-1] and sparse.mean() > 1 / 2 and not sparse[0]  # the last column, as among word counts
        rivals += [first] if first in counts and (counts[first] <= fewest or first in text or blends_in) else []
        if last not in text and len(counts) <= len(free) / 2:
            rivals += [j for j in counts if counts[j] < fewest]
    rivals = sorted(set(rivals) - {last})
    if _one_hot_run(table, free, last) or not rivals or _CLASS_ID.fullmatch(table.names[last]):
        table.notes.append("the last column is taken as the label; `label=` names another")
        return [last]
    candidates = [j for j in counts if j in rivals or j == last or len(text) == len(free)]
    raise Question(
        f"{table.source}: the label is in doubt, since no column is called label, class or target. It could be "
        f"{'any of the columns' if len(candidates) > 1 else 'column'} {listing(list(map(table.key, candidates)))}"
        f"{'' if last in candidates else ', as the last one does not look like classes'}. Name it with `label=`.",
        *({"label": table.key(j)} for j in candidates),
    )


def _one_hot_run(table: Table, columns: list[int], j: int) -> list[int]:
    """Neighbouring columns, j among them, of which exactly one holds 1 in each row and the others 0."""
    if len(table) < ENOUGH_ROWS or not np.isin(table.floats[:, j], (0, 1)).all():
        return []
    for step in (1, -1):
        run = [j]
        for other in columns[columns.index(j) :: step][1:]:
            cells = table.floats[:, [*run, other]]
            if not (np.isin(cells, (0, 1)).all() and cells.sum(axis=1).max() == 1):
                break
            run.append(other)
        if len(run) > 1 and is_one_hot(table.floats[:, run]):
            return sorted(run)
    return []


def _ask_about_one_hot(table: Table, features: list[int], label: list[int]) -> None:
    """The label may be one of several columns that stand for the classes together."""
    if len(label) != 1 or table.names[label[0]].casefold() in LABEL_NAMES:
        return
    if 0 < len(run := _one_hot_run(table, sorted(features + label), label[0])) <= len(features):
        raise Question(
            f"{table.source}: the columns {listing(list(map(table.key, run)))} look like one-hot labels. "
            "Name them all with `label=`, or name the features with `features=`.",
            {"label": ",".join(map(table.key, run))},
        )


def _ask_about_identifiers(
    table: Table, suspects: list[int], features: list[int], label: list[int], needs: Needs
) -> None:
    """A column that keeps the classes apart by itself makes the risk 0, whatever the real features are."""
    if len(features) < 2:
        return
    spans = np.fmax.reduce(table.floats) - np.fmin.reduce(table.floats)
    texts, doubts = (table.kinds == TEXT).any(axis=0), {}
    for j in suspects:
        if label and _repeats_label(table, j, label[0]):
            doubts[j] = "it repeats the label under other names"
        elif _ID.fullmatch(table.names[j]) and not _has_fractions(table.floats[:, j]):
            doubts[j] = "by its name it identifies something, though it does not number the rows"
        elif len(table) < ENOUGH_ROWS or (texts[j] and needs.misses_numbers(table, j)):
            continue
        elif texts[j] and needs.text_allowed and _keeps_rows_apart(table, j, label):
            doubts[j] = f"{_may_identify(table, j)}. It keeps most rows apart from all those of other classes"
        elif not texts[j] and _looks_issued(table, j, spans[_without(features, [j])], j == features[0]):
            doubts[j] = f"{_may_identify(table, j)}. As a feature it would keep the classes apart by itself"
    if doubts:
        lines = "\n".join(f"{table.source}, {table.column_name(j)}: {doubt}." for j, doubt in doubts.items())
        remedy = f"If it is a feature, name the features with `features=`; if not, `drop={table.typed(doubts)}`."
        keep = [{"features": tuple(map(table.key, features))}] if len(features) <= LISTED else []
        raise Question(f"{lines} {remedy}", *keep, {"drop": tuple(map(table.key, doubts))})


def _may_identify(table: Table, j: int) -> str:
    values = f"{_distinct(table, j):,} different values in {len(table):,} rows"
    return f"it may be an identifier, with {values}, such as {excerpt(table.column(j)[0])}"


def _keeps_rows_apart(table: Table, j: int, label: list[int]) -> bool:
    """Whether a column of text has many values, and most rows share theirs with no row of another class."""
    cells = table.column(j).tolist()
    if len(set(cells)) < min(RARE * len(table), max(20, len(table) / 4)):
        return False
    classes = Counter(cell for cell, _ in set(zip(cells, table.column(label[0]) if label else cells, strict=True)))
    return sum(classes[cell] == 1 for cell in cells) > len(table) / 2


def _looks_issued(table: Table, j: int, other_spans: Array, first: bool) -> bool:
    """Whether a column has whole numbers that hardly repeat, and that were handed out rather than measured."""
    values = table.floats[table.kinds[:, j] == NUMBER, j]
    if not len(values) or _has_fractions(values) or not RARE * len(table) - 1 <= np.ptp(values) < 2**64:
        return False
    count, span = len(np.unique(values)), np.ptp(values) + 1
    if count < RARE * len(table) or count == span:
        return count >= RARE * len(table)
    issued = (
        _NUMBERED.fullmatch(table.names[j])
        or count >= RARE * span
        or (np.diff(values) > 0).all()
        or len(f"{values.max():.0f}") == len(f"{values.min():.0f}") > 4
        or (first and (table.header is False or span > 10_000 * count))
    )
    return bool(issued and span > 5 * np.median(other_spans[other_spans > 0].tolist() or 0))


def _repeats_label(table: Table, j: int, label: int) -> bool:
    """Whether the column is named like a label, and has one value for each class."""
    if table.header is False or not re.search(
        f"label|class|target|{re.escape(table.names[label])}", table.names[j], re.I
    ):
        return False
    pairs = set(zip(table.column(j).tolist(), table.column(label).tolist(), strict=True))
    return len(pairs) == _distinct(table, j) == _distinct(table, label) <= len(table) / 4
