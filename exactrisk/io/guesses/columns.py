"""From a table whose columns have their roles to a data set, or to one message on all its unusable cells."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from exactrisk.data import Array, DataOptions, Dataset, as_dataset, excerpt, listing
from exactrisk.data.columns import Features
from exactrisk.data.dataset import is_one_hot
from exactrisk.data.numbers import rule_of_shares
from exactrisk.data.rationals import MAX_EXPONENT
from exactrisk.errors import InputError
from exactrisk.io.formats.table import EMPTY, MISSING, NUMBER, TEXT, Table
from exactrisk.io.guesses.labels import array_labels, check_spellings, read_labels, read_values
from exactrisk.io.guesses.questions import Question
from exactrisk.io.guesses.roles import AMOUNT, ENOUGH_ROWS, LABEL_NAMES, Needs, Roles, find_roles

_TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.I)
_LISTED = 12  # columns in one message


def table_dataset(table: Table, options: DataOptions, needs: Needs, y: Array | None) -> Dataset:
    """`y` has the labels of a second file."""
    roles = find_roles(table, options, needs)
    kept: Any = np.ones(len(table), dtype=bool)
    if options.complete_rows:
        kept = (table.kinds[:, roles.label + roles.features + roles.weight] > MISSING).all(axis=1)
        if not kept.any():
            raise InputError(f"every row of {table.source} has a missing cell; `drop=` the columns that have most")
        table.notes.append(f"{(~kept).sum():,} of {len(table):,} rows have a missing cell, and are left out")
    rows, declared = np.flatnonzero(kept), table.lists_classes or options.settle_columns
    _check_rows(table, roles, rows, options.settle_columns)
    _check_cells(table, roles, rows, needs, settled=bool(options.features))
    _ask_about_declared_numerals(table, roles.features, needs)
    weighted = (table.floats[:, roles.weight] != 0).all(axis=1)
    features = _features(table, roles.features, kept, weighted, needs, declared)
    labels = _labels(table, roles.label, rows, options, declared) if y is None else array_labels(y[rows], options)
    data = as_dataset(features, labels, categorical=needs.categorical, mixed=needs.mixed)
    for j in roles.weight:
        weights, _ = table.numbers([j], kept[:, None], kept[:, None], rule_of_shares(needs.rule))
        with table.placing(rows, j):
            data = replace(data, weights=data.with_weights(weights.take(rows)).weights, weight_column=table.names[j])
    for j in roles.features if not roles.weight else ():
        if table.names[j].casefold() in ("weight", "weights", "sample_weight"):
            table.notes.append(f"{table.names[j]} is a feature; `weight={table.typed([j])}` weighs the rows by it")
    resolved = replace(
        options,
        label=",".join(map(table.key, roles.label)) or None,
        features=tuple(map(table.key, roles.features)),
        weight=table.key(roles.weight[0]) if roles.weight else None,
        drop=(),
        sheet=table.sheet or options.sheet,
        header=table.header,
    )
    label_column = ",".join(table.names[j] for j in roles.label) or None
    notes = tuple(dict.fromkeys(table.notes))
    return replace(data, source_rows=rows, resolved=resolved, label_column=label_column, notes=notes)


def _check_rows(table: Table, roles: Roles, rows: Array, settled: bool) -> None:
    """Name a row of units, a repeated header or a total row as such."""
    columns = [j for j in roles.features if table.number_counts[j] > max(1, table.text_counts[j])]
    if not columns:
        if not settled:
            _check_rows_of_words(table, roles, rows)
        return
    kinds, last = table.kinds[rows], rows[-1]
    words = np.count_nonzero(kinds[:, columns] == TEXT, axis=1)
    wordy = (words > max(1, len(columns) / 2)) & (kinds[:, roles.features] != NUMBER).all(axis=1)
    if wordy.any() and not words[~wordy].any():
        row = rows[wordy.argmax()]
        cells = [str(table.column(j)[row]) for j in columns[:4]]
        what = "repeats the header" if cells[0] == table.names[columns[0]] else "looks like a row of units or of notes"
        raise InputError(f"{table.source}, {table.row_name(row)}: {excerpt(', '.join(cells))} {what}; delete it")

    def is_lone(j: int) -> bool:
        return table.kinds[last, j] <= MISSING or (table.column(j) == table.column(j)[last]).sum() == 1

    texts = np.flatnonzero(table.kinds[last] == TEXT)[:_LISTED]
    said = len(rows) > 2 and any(_TOTAL.fullmatch(str(table.column(j)[last])) and is_lone(j) for j in texts)
    with np.errstate(over="ignore"):
        sums = table.floats[:last].sum(axis=0, where=np.isfinite(table.floats[:last]))[columns]
    adds_up = len(rows) > 4 and np.count_nonzero(sums) > 1 and np.allclose(table.floats[last, columns], sums, 1e-6, 0)
    if said or (adds_up and all(map(is_lone, roles.label))):
        doubt = f"{table.row_name(last)} looks like a total row"
        if not settled:
            raise Question(f"{table.source}, {doubt}. Delete it; if it is data, give `features=` and `label=`.")
        table.notes.append(f"{doubt}, and is read as data")


def _check_rows_of_words(table: Table, roles: Roles, rows: Array) -> None:
    """Among categories and classes that recur, a row that shares no cell with any other is hardly data."""
    alone = np.ones(len(rows), dtype=bool)
    for j in roles.label + roles.features:
        codes = read_values(table.column(j)[rows], numbers=False)[1]
        single = np.bincount(codes)[codes] == 1
        if not (alone := alone & single).any() or single.sum() > len(rows) / 4:
            return
    if roles.label and len(rows) >= ENOUGH_ROWS and len(roles.features) > 1:
        doubt = f"{table.row_name(rows[alone.argmax()])} shares no cell with any other, like a second header or a note"
        raise Question(f"{table.source}, {doubt}. Delete it; if it is data, give `features=` and `label=`.")


def _check_cells(table: Table, roles: Roles, rows: Array, needs: Needs, settled: bool) -> None:
    """List every column that has text or a missing cell where none may be."""
    kinds = table.kinds[rows]
    missing, text = kinds <= MISSING, kinds == TEXT
    text[:, roles.label] = False
    if needs.text_allowed:
        for j in roles.features:
            text[:, j] &= text[:, j].any() and needs.misses_numbers(table, j, settled)
        missing[:, roles.features] = (kinds[:, roles.features] == EMPTY) & needs.categorical  # "?" can be a category
    flawed = (missing | text).any(axis=0)
    if not (columns := [j for j in sorted(roles.features + roles.label + roles.weight) if flawed[j]]):
        return
    lines, features = [], set(roles.features)
    for j in columns[:_LISTED]:
        cells = text[:, j] if text[:, j].any() else missing[:, j]
        what = "label" if j in roles.label else "category" if needs.categorical and j in features else "value"
        count = f" ({cells.sum():,} such cells)" if cells.sum() > 1 else ""
        lines.append(f"{_flaw(table, int(rows[cells.argmax()]), j, what)}{count}.")
    if len(columns) > _LISTED:
        lines.append(f"So it is with the columns {listing(list(map(table.key, columns[_LISTED:])), 200)}.")
    labelled = ~missing[:, roles.label].any(axis=1)  # a footnote is no reason to drop a column
    drop = [j for j in columns if j in features and (text[labelled, j].any() or missing[:, j].mean() > 0.5)]
    answer: dict[str, Any] = {"drop": tuple(map(table.key, drop))} if drop else {}
    remedies = ["Correct the cells", *([f"leave out the columns with `drop={table.typed(drop)}`"] if drop else [])]
    if missing[:, sorted(set(columns).difference(drop))].any():
        answer["complete_rows"] = True
        remedies.append("leave out the rows that have a missing cell with `complete_rows=True`")
    lines.append(", or ".join(remedies) + ".")
    if needs.mixed and (wordy := [j for j in columns if j in features]):
        how = _fixing(table, wordy[0]) if isinstance(needs.moved, Mapping) else "`features=`"
        lines.append(f"With text among its numbers a column is one of categories. If it is meant so, say {how}.")
    elif features.intersection(columns):
        hamming = ", and `categorical=True` compares categories"
        lines.append(
            "What is left out changes the risk. A Box (`mixed=True`) takes text and missing "
            f"cells as they are{hamming if text.any() and not needs.categorical else ''}."
        )
    # Numbers that a box is to move are no less wanted for being badly written.
    helps = answer and len(drop) < len(features) and not (drop and isinstance(needs.moved, Mapping))
    raise Question("\n".join(lines), *[answer] if helps else [])


def _ask_about_declared_numerals(table: Table, features: list[int], needs: Needs) -> None:
    """A move for all the numbers may or may not be meant for categories that are spelt 1, 2, 3."""
    if not isinstance(needs.moved, Mapping) or str(needs.moved.get("*", 0)) == "0":
        return
    unnamed = (j for j in features if j in table.textual and table.names[j] not in needs.moved)
    if doubtful := [j for j in unnamed if not table.text_counts[j] and not table.has_codes(j)]:
        names = listing(list(map(table.key, doubtful)))
        raise InputError(
            f"{table.source} calls {names} text or categories, but the cells are numerals. "
            f"Give each a move of its own, such as {_fixing(table, doubtful[0])} to fix it."
        )


def _fixing(table: Table, j: int) -> str:
    """The move that keeps a column as it is."""
    return f"`move={excerpt(table.key(j) + '=0')}`"


def _flaw(table: Table, row: int, j: int, what: str) -> InputError:
    cell, kind = excerpt(table.column(j)[row]), table.kinds[row, j]
    if kind == EMPTY:
        problem = "the cell is empty; fill it in" if what == "value" else f"the {what} is missing"
    elif kind == MISSING:
        problem = f"the {what} is missing ({cell})"
    elif AMOUNT.fullmatch(str(table.column(j)[row])):
        problem = (
            f"{cell} is not a finite number as it stands; write it like 1234.5, with no thousands separator or unit"
        )
    elif table.text_counts[j] > table.number_counts[j]:
        problem = f"{cell} is text, not a number"
    elif re.search(r"\d[eE][+-]?\d{4}", cell):
        problem = f"the exponent of {cell} is beyond the limit of {MAX_EXPONENT}; rescale it"
    else:
        problem = f"{cell} is not a finite number"
    return table.error(row, j, problem)


def _features(table: Table, chosen: list[int], rows: Array, weighted: Array, needs: Needs, declared: bool) -> Features:
    """`rows` and `weighted` are masks: the rows that are kept, and those with weight.

    With `declared` categories, similar names are no slips.
    """
    kinds, names = table.kinds.take(chosen, axis=1), tuple(table.names[j] for j in chosen)
    text, missing = (kinds[rows] == TEXT).any(axis=0) | needs.categorical, kinds[rows] <= MISSING
    if needs.mixed:
        text |= [is_text or table.has_codes(j) for j, is_text in zip(chosen, text, strict=True)]
    used = (kinds == NUMBER) & ~text & rows[:, None]
    points, dtype = table.numbers(chosen, used, used & weighted[:, None], needs.rule)
    points = points if rows.all() else points.take(rows)
    if not text.any() and not missing.any():
        return Features(points, _shape(names), dtype, names)
    texts = {}
    for k in np.flatnonzero(text).tolist():
        j, gaps = chosen[k], missing[:, k]
        cells = table.column(j)[rows]
        values, codes = read_values(cells[~gaps], numbers=needs.categorical and not _is_literal(table, j))
        if not declared:
            with table.placing(np.flatnonzero(rows)[~gaps], j):
                check_spellings(values, codes, "categories")
        texts[k] = np.full(len(cells), cells[gaps.argmax()], dtype=object)  # NA and ? are one category
        texts[k][~gaps] = np.array(values, dtype=object)[codes]
    points = replace(points, reading="categories") if needs.categorical else points
    features = Features(points, (len(chosen),), np.dtype(object), names)
    return features.with_categories(texts, None if needs.categorical else missing)


def _is_literal(table: Table, j: int) -> bool:
    return j in table.textual and table.has_codes(j)


def _shape(names: tuple[str, ...]) -> tuple[int, ...]:
    """That of a nested list, such as an image, if the features are just its entries."""
    shape = tuple(int(size) + 1 for size in re.findall(r"\[(\d+)\]", names[-1]))
    return shape if len(shape) > 1 and np.prod(shape) == len(names) else (len(names),)


def _labels(table: Table, label: list[int], rows: Array, options: DataOptions, declared: bool) -> Array:
    if len(label) == 1:
        [j], chosen = label, options.label is not None
        named = chosen or table.names[j].casefold() in LABEL_NAMES
        with table.placing(rows, j):
            return read_labels(table.column(j)[rows], chosen, named, declared, _is_literal(table, j))
    cells, names = table.floats[rows][:, label], [table.names[j] for j in label]
    if not is_one_hot(cells):
        raise InputError(
            f"{table.source}: the columns {listing(names)} are not one-hot; name one of them with `label=`"
        )
    return (np.arange(len(label)) if names[0].endswith("[0]") else np.array(names))[cells.argmax(axis=1)]
