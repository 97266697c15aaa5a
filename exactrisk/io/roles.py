"""The roles of a table's columns. Each rule is one function here, and one row of docs/data.md."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from exactrisk.data.dataset import is_one_hot
from exactrisk.data.options import DataOptions
from exactrisk.data.rationals import Array, excerpt, listing
from exactrisk.errors import InputError
from exactrisk.io.questions import Question
from exactrisk.io.table import NUMBER, TEXT, Table

LABEL_NAMES = ("label", "labels", "class", "target", "y")
ENOUGH_ROWS = 8  # fewer say too little about a column
SAMPLE = 2000  # rows that show whether a column could hold classes

_INDEX = re.compile(r"unnamed: 0(\.\d+)?|__index_level_\d+__|index|idx|level_0|row[_ .]?names?", re.I)
_CLASS_ID = re.compile(r"(class|label|target|category|cluster|group|species)[_ .-]?id", re.I)
_ID = re.compile(r"(?i:(.*[_ .-])?id|rowid)|.*[a-z]I[dD]")
_COUNTER = re.compile(r"#|n[or]\.?|(row|sample|obs|case)([_ .]?(no|num|number))?", re.I)


@dataclass(frozen=True)
class Roles:
    label: list[int]  # several if one-hot
    features: list[int]
    weight: list[int]


def find_roles(table: Table, options: DataOptions, text_allowed: bool, meant: Collection[str]) -> Roles:
    """`meant` has the names of columns that the threat treats as features."""
    label, weight = table.find([options.label], "--label"), table.find([options.weight], "--weight")
    features, dropped = table.find(options.features, "--features"), set(table.find(options.drop, "--drop"))
    taken = [*label, *weight, *dropped.union(features)]
    if len(set(taken)) < len(taken) or len(weight) > 1:
        raise InputError("a column is named by two of --label, --weight, --features and --drop; give it one role")
    free = sorted(set(range(len(table.names))).difference(taken))
    sure = {j for j in free if table.names[j] in meant}
    if not (label or options.labels) and table.label in free:
        label = [free.pop(free.index(table.label))]
    wanted = not (label or options.labels)
    if wanted and (label := _named_label(table, [j for j in free if j not in sure])):
        free, wanted = [j for j in free if j not in label], False
    if len(free) > (0 if features else 1) + wanted or any(_is_index(table, j) for j in free):
        numbering = {j for j in _row_numbers(table, free) if j not in sure}
        free = [j for j in free if j not in numbering]
    else:
        numbering = set()
    if wanted and free:
        label = _unnamed_label(table, [j for j in free if j not in sure] or free, text_allowed)
        free = [j for j in free if j not in label]
    roles = Roles(label, [j for j in features or free if j not in dropped], weight)
    if not roles.features or not (label or options.labels):
        raise InputError(
            f"{table.source} has no column left for the {'features' if label or options.labels else 'label'}, among "
            f"{listing(table.names)}; it needs a label and at least one feature, separated by commas, semicolons, "
            "tabs or spaces"
        )
    if unusable := [j for j in label + roles.features if j in table.unusable]:
        raise InputError(f"{table.source}, {table.column_name(unusable[0])}: it holds {table.unusable[unusable[0]]}")
    if not features:
        _check_features(table, roles, sure, text_allowed)
        table.notes += [
            f"column {table.typed([j])} is left out: it only tells the rows apart" for j in sorted(numbering)
        ]
    return roles


def _distinct(table: Table, j: int, rows: slice = slice(None)) -> int:
    floats = table.floats[rows, j]
    return len(set(table.column(j)[rows].tolist()) if np.isnan(floats).any() else np.unique(floats))


def _is_whole(floats: Array) -> Array:
    return (floats == np.rint(floats)).all(axis=0) & (np.abs(floats) < 2.0**64).all(axis=0)


def _is_index(table: Table, j: int) -> bool:
    return j in table.index or (j == 0 and not table.names[0]) or bool(_INDEX.fullmatch(table.names[j]))


def _row_numbers(table: Table, free: list[int]) -> list[int]:
    """A column that counts the rows from 0 or 1; or an index or ID with another value in each row."""
    counters = np.flatnonzero(np.isin(table.floats[0], (0, 1)) & (table.floats[-1] - table.floats[0] == len(table) - 1))
    counting = {j for j in counters.tolist() if len(table) > 1 and (np.diff(table.floats[:, j]) == 1).all()}
    found = []
    for j in free:
        name, index = table.names[j], _is_index(table, j)
        named = index or (_ID.fullmatch(name) and not _CLASS_ID.fullmatch(name))
        if j in table.index or (j in counting and (len(table) >= ENOUGH_ROWS or named or _COUNTER.fullmatch(name))):
            found.append(j)
        elif named or _COUNTER.fullmatch(name):
            whole, text = _is_whole(table.floats[:, j]), (table.kinds[:, j] == TEXT).any()
            unnamed = not name or name.startswith(("Unnamed", "__"))  # pandas' index may repeat, or be of floats
            distinct = _distinct(table, j) == len(table) > 1
            if (whole or distinct) if unnamed else distinct and (text or (whole and named)):
                found.append(j)
    return found


def _class_counts(table: Table, free: list[int]) -> dict[int, int]:
    """The columns that could hold classes, as text or whole numbers that repeat, and how many values each has."""
    rows = slice(None, None, 1 + len(table) // SAMPLE)
    floats, text = table.floats[rows], (table.kinds[rows] == TEXT).any(axis=0)
    size, possible = len(floats), text | ~(floats % 1 > 0).any(axis=0)
    counts = (np.diff(np.sort(floats, axis=0), axis=0) > 0).sum(axis=0) + 1
    found = {j: _distinct(table, j, rows) if text[j] else int(counts[j]) for j in free if possible[j]}
    most = size if size < ENOUGH_ROWS else size / 2
    return {j: count for j, count in found.items() if 1 < count <= (most if text[j] else min(most, max(20, size / 4)))}


def _named_label(table: Table, free: list[int]) -> list[int]:
    """The column with one of the usual names. A column y may be a coordinate, and gives way."""
    stems = {j: table.names[j].partition("[")[0] for j in free}
    found = list(dict.fromkeys(stem for stem in stems.values() if stem.casefold() in LABEL_NAMES[:-1]))
    if len(found) > 1:
        raise Question(
            f"{table.source}: the columns {listing(found)} could each be the label. Choose one with --label, and "
            "--drop any that is no feature.",
            label=found[-1],
        )
    if found:
        return table.find(found, "--label")
    ys = [j for j in free if table.names[j].casefold() == "y"][-1:]
    coordinate = ys and ys != free[-1:] and "x" in map(str.casefold, table.names)
    return [] if coordinate and (not _class_counts(table, ys) or (table.kinds[:, free[-1]] == TEXT).all()) else ys


def _unnamed_label(table: Table, free: list[int], text_allowed: bool) -> list[int]:
    """The last column, or the only one of text, unless another could as well be the label."""
    first, last = free[0], free[-1]
    text = [j for j in free if (table.kinds[:, j] == TEXT).sum() > (table.kinds[:, j] == NUMBER).sum()]
    if text == [last] or len(free) == 1:
        return [last]
    counts = _class_counts(table, free)
    if len(text) == 1 and last not in counts and text[0] in counts and not text_allowed:
        table.notes.append(f"{table.column_name(text[0])} is the label, since it is the only one of text")
        return text
    rivals = [j for j in text if j in counts and not text_allowed]
    if len(table) >= ENOUGH_ROWS:
        fewest = counts.get(last, len(table))
        rivals += [first] if first in counts and (counts[first] <= fewest or first in text) else []
        if last not in text and len(counts) <= len(free) / 2:
            rivals += [j for j in counts if counts[j] < fewest]
    rivals = sorted(set(rivals) - {last})
    if _one_hot_run(table, free, last) or not rivals or _CLASS_ID.fullmatch(table.names[last]):
        table.notes.append("the last column is taken as the label; --label names another")
        return [last]
    candidates = [j for j in counts if j in rivals or j == last or len(text) == len(free)]
    likeliest = min(candidates, key=lambda j: (j not in (first, last), counts[j]))
    raise Question(
        f"{table.source}: the label is in doubt, since no column is called label, class or target. It could be "
        f"{'any of the columns' if len(candidates) > 1 else 'column'} {listing(list(map(table.key, candidates)))}"
        f"{'' if last in candidates else ', as the last one does not look like classes'}. Name it with --label.",
        label=table.key(likeliest),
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


def _check_features(table: Table, roles: Roles, sure: set[int], text_allowed: bool) -> None:
    """Ask about a column that may be part of the label, or an identifier."""
    label, features = roles.label[:1], roles.features
    run = _one_hot_run(table, sorted(features + label), label[0]) if len(roles.label) == 1 else []
    if run and len(run) <= len(features) and table.names[label[0]].casefold() not in LABEL_NAMES:
        raise Question(
            f"{table.source}: the columns {listing(list(map(table.key, run)))} look like one-hot labels. "
            "Name them all with --label, or name the features with --features.",
            label=",".join(map(table.key, run)),
        )
    if len(features) < 2:
        return
    doubts = _identifiers(table, [j for j in features if j not in sure], features, label, text_allowed)
    for j in features:
        name = table.names[j]
        if _ID.fullmatch(name) and j not in sure:
            doubts.setdefault(j, "by its name it identifies something, though it does not number the rows")
        if (
            label
            and re.search(f"label|class|target|{re.escape(table.names[label[0]])}.", name, re.I)
            and table.header is not False
        ):
            pairs = set(zip(table.column(j).tolist(), table.column(label[0]).tolist(), strict=True))
            if len(pairs) == _distinct(table, j) == _distinct(table, label[0]) < len(table):
                doubts[j] = "it repeats the label under other names"
    if doubts:
        lines = [f"{table.source}, {table.column_name(j)}: {doubt}." for j, doubt in sorted(doubts.items())]
        remedy = f"Leave it out with --drop {table.typed(doubts)}, or name the features with --features."
        raise Question("\n".join(lines) + f" {remedy}", drop=tuple(map(table.key, doubts)))


def _identifiers(
    table: Table, suspects: list[int], features: list[int], label: list[int], text_allowed: bool
) -> dict[int, str]:
    """Whole numbers that hardly repeat, on a scale that keeps the classes apart; or such text, if text is read."""
    if len(table) < ENOUGH_ROWS:
        return {}
    spans, found = np.fmax.reduce(table.floats) - np.fmin.reduce(table.floats), {}
    texts = (table.kinds == TEXT).any(axis=0)
    for j in suspects:
        cells = table.floats[table.kinds[:, j] == NUMBER, j] if spans[j] >= 0.8 * len(table) - 1 else None
        if not (text_allowed if texts[j] else cells is not None and _is_whole(cells)):
            continue
        if (count := _distinct(table, j)) < 0.8 * len(table):
            continue
        others = [k for k in features if k != j and spans[k] > 0 and not texts[k]]
        usual = np.median(spans[others]) if others else 0
        wide = usual / 20 if j == features[0] else 3 * usual  # identifiers mostly come first
        if texts[j] or count == spans[j] + 1 or (spans[j] > 5 * usual and _gap(table, j, label) > wide):
            example = excerpt(table.column(j)[0])
            found[j] = (
                f"it may be an identifier, with {count:,} different values in {len(table):,} rows, such as {example}. "
                "As a feature it would keep the classes apart by itself"
            )
    return found


def _gap(table: Table, j: int, label: list[int]) -> float:
    """The usual distance, in column j, from a row to the nearest of another class."""
    order = np.flatnonzero(table.kinds[:, j] == NUMBER)
    order = order[np.argsort(table.floats[order, j])]
    values, classes = table.floats[order, j], table.column(label[0])[order] if label else order
    changes = np.flatnonzero(classes[1:] != classes[:-1]) + 1
    run = np.searchsorted(changes, np.arange(len(order)), side="right")
    before, after = np.r_[-np.inf, values[changes - 1]][run], np.r_[values[changes], np.inf][run]
    return float(np.median(np.minimum(values - before, after - values)))
