"""Where the table is among the lines of a file. docs/data.md lists these rules.

1. A row is data if it has numbers where the rows further down do, or a category that occurs again.
2. Above the data, the fullest row of words is the header, and the lines above that are a title.
3. With no such row, the table starts at the first line that is no title. That line is data, unless it is unlike
   the others. Then 0, 1, 2 are names, and anything else is a question.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import pairwise
from statistics import multimode
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from exactrisk.data import Array, DataOptions, excerpt, listing
from exactrisk.errors import InputError
from exactrisk.io.formats.table import EMPTY, HEAD, MISSING, NUMBER, TEXT, split_names
from exactrisk.io.guesses.questions import Question
from exactrisk.io.guesses.roles import ENOUGH_ROWS, LABEL_NAMES, has_fractions

if TYPE_CHECKING:  # Arrow is slow to import
    from exactrisk.io.formats.sheet import Sheet


def find_table(sheet: Sheet, options: DataOptions) -> Sheet:
    """Without the empty rows and columns, the title and the header."""
    sheet = _ask_about_other_sheets(sheet, options).without_empty_rows()
    head = _Head(sheet, options)
    top = head.top_of_table(options.header is not False)
    header = head.is_header(top) if options.header is None else options.header
    names = head.names(top) if header else [""] * head.width
    if top:
        sheet.notes.append(f"the title above {head.line(top)} is skipped")
    sheet = sheet.part(slice(top + header, None))
    if not len(sheet):
        raise InputError(f"{sheet.source} has no rows of data; give it one row a point, below the column names")
    if (long := sheet.kinds[:, len(names) :].any(axis=1)).any():
        row = int(long.argmax())
        raise InputError(
            f"{sheet.source}, {sheet.row_name(row)}: there are {_length(sheet.kinds[row])} cells, but the table has "
            f"{len(names)} columns. Remove the extra cell, name its column, or put quotes round a cell that holds "
            "the separator."
        )
    filled: Any = sheet.kinds.any(axis=0)
    kept = [j for j, name in enumerate(names) if name or filled[j]]
    if not header:
        sheet.notes.append("no header; the columns are numbered from 0")
    names = [names[j] if header else str(k) for k, j in enumerate(kept)]
    return sheet.part(slice(None), kept if kept[-1] >= len(kept) else slice(len(kept)), names=names, header=header)


def _ask_about_other_sheets(sheet: Sheet, options: DataOptions) -> Sheet:
    """The first table of a workbook is taken, unless a later one is longer. Then its messages name the others."""
    if len(sheet.heights) < 2:
        return sheet
    names, heights = listing(list(sheet.heights)), list(sheet.heights.values())
    if max(heights) > heights[0] and not options.features:  # older certificates name their features, and no sheet
        doubt = f"{sheet.source} has tables on the sheets {names}. Name the one with the data, with `sheet=`."
        raise Question(doubt, *({"sheet": name} for name in sheet.heights))
    return replace(sheet, source=f"{sheet.source}, sheet {excerpt(sheet.sheet)} (`sheet=` chooses among {names})")


def _length(kinds: Array) -> int:
    return int(np.flatnonzero(kinds)[-1]) + 1


class _Head:
    """The first rows. The later half of them shows what a row of data looks like."""

    def __init__(self, sheet: Sheet, options: DataOptions) -> None:
        self.sheet, self.kinds = sheet, sheet.kinds[:HEAD]
        self.row = cache(lambda i: sheet.cells([i], slice(None))[0].tolist())
        self.tally = cache(lambda j: Counter(sheet.cells(slice(None), [j]).flat))
        body = self.kinds[len(self.kinds) // 2 :]
        self.usual = (body != EMPTY).mean(axis=0) >= 0.5  # the columns that are mostly filled
        self.numeric = (body == NUMBER).sum(axis=0) >= np.maximum(1, (body == TEXT).sum(axis=0))
        self.lengths = list(map(_length, self.kinds))
        self.width = max(multimode(self.lengths[-len(body) :]))
        self.extra_cells = sheet.counts[:HEAD] - sheet.counts[:HEAD][-1]  # than a row of data has, empty ones included
        given = split_names(filter(None, [options.label, options.weight, *options.features, *options.drop]), ())
        self.roles = {name.casefold() for name in (*given, *LABEL_NAMES[:-1]) if not name.lstrip("-").isdigit()}

    def line(self, i: int) -> str:
        return f"{self.sheet.line_word} {self.sheet.lines[i]}"

    def ask(self, i: int, doubt: str, **answer: object) -> NoReturn:
        cells = excerpt(", ".join(self.row(i)[: self.lengths[i]]))
        raise Question(f"{self.sheet.source}, {self.line(i)}: {cells} {doubt}.", answer)

    def ask_to_skip(self, i: int, doubt: str) -> NoReturn:
        skip = int(self.sheet.lines[i])
        self.ask(i, f"{doubt}. Correct the line, or leave it out with `skip_rows={skip}`", skip_rows=skip)

    def names_a_role(self, i: int) -> bool:
        """Whether a cell is called label or the like, or as the options call a column."""
        return not self.roles.isdisjoint(map(str.casefold, self.row(i)))

    def recurs(self, i: int) -> bool:
        """Whether the row has a category that occurs again."""
        categories = np.flatnonzero(self.usual & ~self.numeric & (self.kinds[i] != EMPTY))
        return any(self.tally(j)[self.row(i)[j]] > 1 for j in categories)

    def is_data(self, i: int) -> bool:
        kinds = self.kinds[i, self.numeric]
        if len(kinds) > 1 and (kinds == TEXT).all():  # a column called spam may hold spam
            return False
        numbers = np.isin(kinds, (NUMBER, MISSING)).sum() > len(kinds) / 2 and np.count_nonzero(self.kinds[i]) > 1
        return self.recurs(i) or bool(numbers and not self.names_a_role(i))

    def top_of_table(self, header_allowed: bool) -> int:
        """The header, or the first row of data."""
        first_data = next(filter(self.is_data, range(len(self.kinds))), len(self.kinds) - 1)
        above, filled = range(first_data), np.count_nonzero(self.kinds[:, self.usual], axis=1)
        full = [i for i in above if header_allowed and filled[i] > max(1, self.usual.sum() / 2)]
        headers = [i for i in full if NUMBER not in self.kinds[i, self.numeric] or self.names_a_role(i)] or full[:1]
        if not headers:  # a title starts with a word, and does not end where the rows do
            top = next((i for i in above if self.kinds[i, 0] != TEXT or self.lengths[i] == self.width), first_data)
        elif not self.numeric.any():  # among words, the later of two may be data whose cells all are rare
            top = max(headers, key=lambda i: (self.names_a_role(i), filled[i]))
        else:
            top = max(headers, key=lambda i: (self.names_a_role(i), filled[i], i))
            self.ask_about_second_header([i for i in headers if i == top or self.lengths[i] == self.width], top)
        if NUMBER in self.kinds[top] and self.lengths[top] != self.width and self.extra_cells[top]:
            self.ask_to_skip(top, f"has {self.lengths[top]} cells, but the rows below have {self.width}")
        return top

    def ask_about_second_header(self, headers: list[int], top: int) -> None:
        """Two rows of words with no line between them, unless the lower has the names that the options use."""
        lines = self.sheet.lines
        for upper, lower in pairwise(headers):
            if lines[lower] == lines[upper] + 1 and (upper == top or not self.names_a_role(top)):
                doubt = f"is a row of units or a second header, below {self.line(upper)}. Delete one of the two"
                skip = int(lines[upper])
                self.ask(lower, f"{doubt}, or take the names from it with `skip_rows={skip}`", skip_rows=skip)

    def is_header(self, i: int) -> bool:
        """Words above numbers are names, and so is 0, 1, 2 above other data. What else stands out is a question."""
        words, numbers = np.flatnonzero(self.kinds[i] == TEXT), self.sheet.floats[i, self.kinds[i] == NUMBER].tolist()
        misplaced, last = self.numeric[words].any(), i == len(self.kinds) - 1
        above_categories = not self.numeric.any() and any(max(self.tally(j).values()) > 1 for j in words)
        if not self.is_data(i) and (self.names_a_role(i) or (not numbers and (misplaced or above_categories or last))):
            return True
        if last or (len(words) and self.recurs(i)):
            return False
        stands_out = misplaced or self.is_above_classes(words) or self.rises_above_floats(i, numbers)
        long, indexed = len(numbers) > 4, self.kinds[i, 0] == EMPTY and self.usual[0]  # pandas gives its index no name
        numbered = len(numbers) > 1 and numbers[0] in ((0, 1) if long else (0,)) and set(np.diff(numbers)) == {1}
        if numbered and (stands_out or long or indexed):
            return True
        if stands_out or not numbers or (numbered and not len(words)):
            self.ask(i, "may be column names or data. Say which, with `header=True` or `header=False`", header=True)
        return False

    def is_above_classes(self, words: Array) -> bool:
        """A word that no other row has may be a name, if the other words of its column recur."""
        return len(self.sheet) > ENOUGH_ROWS and any(len(self.tally(j)) <= len(self.sheet) / 2 for j in words)

    def rises_above_floats(self, i: int, numbers: list[float]) -> bool:
        """pandas prints 2.0 in a column of floats, so rising numbers without a point above such cells may be names."""
        row, *below = self.sheet.are_integers(slice(i, HEAD))
        return len(below) >= 4 and numbers == sorted(set(numbers)) and (row & ~np.any(below, axis=0)).sum() > 1

    def names(self, i: int) -> list[str]:
        names = self.row(i)[: self.lengths[i]]
        if len(names) >= self.width or self.extra_cells[i] >= 0:
            return names + [""] * (self.width - len(names))
        next_line = self.sheet.lines[i] + 1 in self.sheet.lines  # or else this may be the end of a title
        row_names = max(self.tally(0).values()) == 1 and not has_fractions(self.sheet.floats[:, 0])
        if len(names) == self.width - 1 and next_line and row_names:
            return ["", *names]  # R leaves the names of the rows out of the header
        self.ask_to_skip(i, f"has {len(names)} names, but the rows below have {self.width} cells")
