"""Where the table is among the lines of a file. docs/data.md lists these rules."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from exactrisk.data import Array, DataOptions, excerpt, listing
from exactrisk.errors import InputError
from exactrisk.io.formats.table import EMPTY, HEAD, MISSING, NUMBER, TEXT, split_names
from exactrisk.io.guesses.questions import Question
from exactrisk.io.guesses.roles import ENOUGH_ROWS, LABEL_NAMES

if TYPE_CHECKING:  # Arrow is slow to import
    from exactrisk.io.formats.sheet import Sheet


def find_table(sheet: Sheet, options: DataOptions) -> Sheet:
    """Without the empty rows and columns, the title and the header."""
    sheet = _ask_about_other_sheets(sheet, options).without_empty_rows()
    head = _Head(sheet, options)
    top = head.top_of_table()
    header = head.is_header(top) if options.header is None else options.header
    names = head.names(top) if header else [""] * head.width
    sheet = sheet.part(slice(top + header, None))
    if top:
        sheet.notes.append(f"the title above {head.line(top)} is skipped")
    if not len(sheet):
        raise InputError(f"{sheet.source} has no rows of data; give it one row a point, below the column names")
    if (long := sheet.kinds[:, len(names) :].any(axis=1)).any():
        row = int(long.argmax())
        raise InputError(
            f"{sheet.source}, {sheet.row_name(row)}: there are {_length(sheet.kinds[row])} cells, but the table has "
            f"{len(names)} columns. Remove the extra cell, name its column, or put quotes round a cell that holds "
            "the separator."
        )
    filled = set(np.flatnonzero(sheet.kinds.any(axis=0)).tolist())
    kept = [j for j, name in enumerate(names) if name or j in filled]
    if not header:
        sheet.notes.append("no header; the columns are numbered from 0")
    names = [names[j] if header else str(k) for k, j in enumerate(kept)]
    return sheet.part(slice(None), kept if kept[-1] >= len(kept) else slice(len(kept)), names=names, header=header)


def _ask_about_other_sheets(sheet: Sheet, options: DataOptions) -> Sheet:
    """The first table of a workbook is taken, unless a later one is longer. Then its messages name the others."""
    if len(sheet.heights) < 2:
        return sheet
    names, heights = listing(list(sheet.heights)), list(sheet.heights.values())
    if max(heights) > heights[0] and not options.features:
        doubt = f"{sheet.source} has tables on the sheets {names}. Name the one with the data, with `sheet=`."
        raise Question(doubt, *({"sheet": name} for name in sheet.heights))
    return replace(sheet, source=f"{sheet.source}, sheet {excerpt(sheet.sheet)} (`sheet=` chooses among {names})")


def _length(kinds: Array) -> int:
    return int(np.flatnonzero(kinds)[-1]) + 1


class _Head:
    """The first rows. The later half of them shows what a row of data looks like."""

    def __init__(self, sheet: Sheet, options: DataOptions) -> None:
        self.sheet, self.options, self.kinds = sheet, options, sheet.kinds[:HEAD]
        self.row = cache(lambda i: sheet.cells([i], slice(None))[0].tolist())
        self.tally = cache(lambda j: Counter(sheet.cells(slice(None), [j])[:, 0].tolist()))
        body = self.kinds[len(self.kinds) // 2 :]
        self.usual = (body != EMPTY).mean(axis=0) >= 0.5
        self.numeric = (body == NUMBER).sum(axis=0) >= np.maximum(1, (body == TEXT).sum(axis=0))
        self.textual = np.flatnonzero(self.usual & ~self.numeric).tolist()
        lengths = list(map(_length, body))
        self.width = max(set(lengths), key=lambda length: (lengths.count(length), length))
        given = split_names(filter(None, [options.label, options.weight, *options.features, *options.drop]), ())
        self.roles = {name.casefold() for name in given if not name.lstrip("-").isdigit()} | set(LABEL_NAMES[:-1])

    def line(self, i: int) -> str:
        return f"{self.sheet.line_word} {self.sheet.lines[i]}"

    def ask(self, i: int, doubt: str, **answer: object) -> NoReturn:
        cells = excerpt(", ".join(self.row(i)[: _length(self.kinds[i])]))
        raise Question(f"{self.sheet.source}, {self.line(i)}: {cells} {doubt}.", answer)

    def ask_to_skip(self, i: int, doubt: str) -> NoReturn:
        skip = int(self.sheet.lines[i])
        self.ask(i, f"{doubt}. Correct the line, or leave it out with `skip_rows={skip}`", skip_rows=skip)

    def recurs(self, i: int, j: int) -> bool:
        return self.kinds[i, j] != EMPTY and self.tally(j)[self.row(i)[j]] > 1

    def names_a_role(self, i: int) -> bool:
        """Whether a cell is called label or the like, or as the options call a column."""
        return any(cell.casefold() in self.roles for cell in self.row(i))

    def is_data(self, i: int) -> bool:
        """Data has numbers where the other rows do, or else a category that occurs again."""
        kinds = self.kinds[i, self.numeric]
        recurs = any(self.recurs(i, j) for j in self.textual)
        if not recurs and self.names_a_role(i):
            return False
        if len(kinds) > 1 and (kinds == TEXT).all():  # a column called spam may hold spam
            return False
        return recurs or (np.isin(kinds, (NUMBER, MISSING)).sum() > len(kinds) / 2 and (self.kinds[i] > 0).sum() > 1)

    def top_of_table(self) -> int:
        """The header, or the first row of data. Only what can be neither is passed over as a title."""
        first_data = next((i for i in range(len(self.kinds)) if self.is_data(i)), len(self.kinds) - 1)
        filled = (self.kinds[:, self.usual] != EMPTY).sum(axis=1)
        full = [i for i in range(first_data) if filled[i] > max(1, self.usual.sum() / 2)]
        if self.options.header is False or not full:
            titles = (self.kinds[i, 0] == TEXT and _length(self.kinds[i]) != self.width for i in range(first_data))
            top = next((i for i, title in enumerate(titles) if not title), first_data)
        elif not self.numeric.any():  # then a row of data whose cells all are rare looks like a header too
            top = max(full, key=lambda i: (self.names_a_role(i), filled[i]))
        else:
            full = [i for i in full if NUMBER not in self.kinds[i, self.numeric] or self.names_a_role(i)] or full[:1]
            top = max(full, key=lambda i: (self.names_a_role(i), filled[i], i))
            self.ask_about_second_header([i for i in full if _length(self.kinds[i]) == self.width or i == top], top)
        length, count = _length(self.kinds[top]), self.sheet.counts
        if (self.kinds[top] == NUMBER).any() and length != self.width and count[top] != count[len(self.kinds) - 1]:
            self.ask_to_skip(top, f"has {length} cells, but the rows below have {self.width}")
        return top

    def ask_about_second_header(self, wide: list[int], top: int) -> None:
        """Two rows of words, one right below the other, unless the lower has the names that the options use."""
        lines = self.sheet.lines.tolist()
        for upper in wide:
            if (
                upper + 1 in wide
                and lines[upper + 1] == lines[upper] + 1
                and (upper == top or not self.names_a_role(top))
            ):
                doubt = f"is a row of units or a second header, below {self.line(upper)}. Delete one of the two"
                remedy = f"or take the names from it with `skip_rows={lines[upper]}`"
                self.ask(upper + 1, f"{doubt}, {remedy}", skip_rows=lines[upper])

    def is_header(self, i: int) -> bool:
        """Words where numbers belong are names. Numbers are data, unless something sets their row apart."""
        words = np.flatnonzero(self.kinds[i] == TEXT).tolist()
        numbers = self.sheet.floats[i, self.kinds[i] == NUMBER].tolist()
        misplaced = bool(self.numeric[words].any())
        repeating = not self.numeric.any() and any(max(self.tally(j).values()) > 1 for j in words)
        if not self.is_data(i) and (self.names_a_role(i) or (not numbers and (misplaced or repeating))):
            return True
        if any(self.recurs(i, j) for j in words) or len(self.kinds) == i + 1:
            return not self.is_data(i) and not numbers
        apart = misplaced or self.has_lone_word(words) or self.is_bare_above_floats(i, numbers)
        counts = numbers == list(range(len(numbers))) or (numbers[4:] and numbers == list(range(1, len(numbers) + 1)))
        numbered = bool(counts and numbers[1:])  # as pandas and R name columns
        if numbered and (apart or numbers[4:] or (self.kinds[i, 0] == EMPTY and self.usual[0])):
            return True
        if not (apart or not numbers or (numbered and not words)):
            return False
        if self.options.label and self.options.features:
            return misplaced
        self.ask(i, "may be column names or data. Say which, with `header=True` or `header=False`", header=True)

    def has_lone_word(self, words: list[int]) -> bool:
        """A word that no other row has, above classes that all recur, may be their name."""
        return len(self.kinds) > ENOUGH_ROWS and any(sorted(self.tally(j).values())[1:2] > [1] for j in words)

    def is_bare_above_floats(self, i: int, numbers: list[float]) -> bool:
        """pandas prints 2.0 in a column of floats, so rising numbers without a point above such cells may be names."""
        bare = [j for j, cell in enumerate(self.row(i)) if cell.isdigit()]
        if len(bare) != len(numbers) or numbers != sorted(set(numbers)):
            return False
        below = self.sheet.cells(slice(i + 1, HEAD), bare[:HEAD])
        pointed = sum(all("." in cell for cell in column) for column in below.T)
        return len(below) >= 4 and pointed >= max(2, below.shape[1] - 1)

    def names(self, i: int) -> list[str]:
        names = self.row(i)[: _length(self.kinds[i])]
        if len(names) >= self.width or self.sheet.counts[i] >= self.sheet.counts[len(self.kinds) - 1]:
            return names + [""] * (self.width - len(names))
        first = self.sheet.floats[i + 1 :, 0]
        if len(names) == self.width - 1 and max(self.tally(0).values()) == 1 and not (first > np.floor(first)).any():
            return ["", *names]  # R leaves the names of the rows out of the header
        self.ask_to_skip(i, f"has {len(names)} names, but the rows below have {self.width} cells")
