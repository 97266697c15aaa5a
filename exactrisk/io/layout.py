"""Where the table is among the first rows of a file: its title, its header and its first row of data.

A row is skipped only if it cannot be data. A doubtful one stays in, so that its cells are reported.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from exactrisk.data.rationals import Array, excerpt
from exactrisk.errors import InputError
from exactrisk.io.table import LABEL_NAMES

HEAD = 64  # rows that decide the layout

# Loose on purpose: a misspelled or missing number still marks a row of data.
_NUMBER = re.compile(
    r"[-+\u2212]?([.,]?\d([\d.,/]*\d)?\.?(e[-+]?\d+)?|nan|inf(inity)?)|true|false|#?n/a|\?|(?-i:NA)", re.I
)


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    width: int
    names: list[str] | None
    notes: list[str]


def looks_like_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def find_layout(
    rows: list[list[str]], lines: list[int], wanted: set[str], column: Callable[[int], Array], source: str
) -> Layout:
    """`rows` are the first rows, padded to one length; `column` gives a whole column of the file."""
    head = _Head(rows, {name.casefold() for name in wanted if not name.lstrip("-").isdigit()}, column)
    first_data = next((i for i in range(len(rows)) if head.is_data(i)), len(rows))
    headers = [i for i in range(first_data) if head.is_header(i)]
    header: int | None = None
    if headers:
        # Of several, prefer one that names the label, then the fullest, then one below an empty row.
        def merit(i: int) -> tuple[bool, int, bool]:
            return head.names_a_role(i), head.filled[i].sum(), i > 0 and lines[i] > lines[i - 1] + 1

        header = max(headers, key=merit)
        doubtful = not (head.numeric.any() or head.names_a_role(header) or head.labels_repeat(header))
    else:
        top = next((i for i in range(len(rows)) if not head.is_title(i)), 0)
        verdict = head.numbers_are_names(top)
        header, doubtful = top if verdict is not False else None, verdict is None
    if doubtful and header is not None and header + 1 < len(rows):
        raise InputError(
            f"{source}, line {lines[header]}: {excerpt(', '.join(filter(None, rows[header])))} may be "
            "column names or data. Start the file with a row of names, and call the label column 'label'."
        )
    skipped = top if header is None else header
    notes = [f"the title above line {lines[skipped]} is skipped"] if skipped else []
    if header is None:
        return Layout(skipped, head.width, None, [*notes, "no header; the columns are numbered from 0"])
    names = rows[header][: _length(rows[header])]
    if len(names) == head.width - 1 and _counts([row[0] for row in rows[header + 1 :]], 1):
        names = ["", *names]  # R leaves the column of row numbers out of the header
    return Layout(header + 1, len(names), names, notes)


def _length(row: list[str]) -> int:
    return max(j for j, cell in enumerate(row) if cell) + 1


def _counts(cells: list[str], start: int) -> bool:
    return len(cells) > 1 and cells == [str(start + i) for i in range(len(cells))]


class _Head:
    """The first rows. The later half of them shows what a row of data looks like."""

    def __init__(self, rows: list[list[str]], wanted: set[str], column: Callable[[int], Array]) -> None:
        self.rows, self.wanted = rows, wanted
        self.tally = cache(lambda j: Counter(column(j).tolist()))
        known = cache(looks_like_number)
        self.number = np.array([list(map(known, row)) for row in rows])
        self.filled = np.array([list(map(bool, row)) for row in rows])
        later = slice(len(rows) // 2, None)
        self.numeric = self.number[later].mean(axis=0) >= 0.5
        self.usual = self.filled[later].mean(axis=0) >= 0.5
        self.width = Counter(map(_length, rows[later])).most_common(1)[0][0]
        self.textual = np.flatnonzero(self.usual & ~self.numeric).tolist()

    def recurs(self, i: int, j: int) -> bool:
        return self.filled[i, j] and self.tally(j)[self.rows[i][j]] > 1

    def labels_repeat(self, i: int) -> bool:
        """Whether some column of text has a value twice, and row i's value once."""
        return any(max(self.tally(j).values()) > 1 and not self.recurs(i, j) for j in self.textual)

    def names_a_role(self, i: int, names: tuple[str, ...] = LABEL_NAMES) -> bool:
        roles = {*names, *self.wanted}
        return any(cell.casefold() in roles and not self.recurs(i, j) for j, cell in enumerate(self.rows[i]))

    def is_data(self, i: int) -> bool:
        if self.filled[i].sum() < 2 or self.names_a_role(i, LABEL_NAMES[:-1]):  # "y" may be a class
            return False
        if self.number[i, self.numeric].sum() > self.numeric.sum() / 2:
            return True
        # With no number to go by, a row of data shows itself by a category that occurs again.
        if self.numeric.any():
            return any(self.recurs(i, j) for j in self.textual) and not self.all_words(i)
        return self.filled[i, self.usual].all() and any(self.recurs(i, j) for j in self.textual)

    def all_words(self, i: int) -> bool:
        """A header may share a word with the data: a column spam holds spam, and joined files repeat it."""
        words = all(re.match(r"[^\W\d]", self.rows[i][j]) for j in np.flatnonzero(self.numeric))
        return words and not self.number[i].any() and self.numeric.sum() > 1

    def is_header(self, i: int) -> bool:
        full = self.filled[i, self.usual].sum() > max(1, self.usual.sum() / 2)
        return full and (self.names_a_role(i) or not self.number[i, self.numeric].any())

    def is_title(self, i: int) -> bool:
        return self.rows[i][0] != "" and not self.is_data(i) and not self.number[i].any()

    def numbers_are_names(self, i: int) -> bool | None:
        """Whether a first row such as `0,1,2,species` is a header. None if it could be either."""
        row, below = self.rows[i][: self.width], self.rows[i + 1 :]
        numbers = [cell for cell, number in zip(row, self.number[i], strict=False) if number]
        words = [j for j, cell in enumerate(row) if cell and not self.number[i, j]]
        if not below or any(self.recurs(i, j) for j in words):
            return False
        lone = len(below) >= 8 and any(sorted(self.tally(j).values())[1:2] > [1] for j in words)
        if not (_counts(numbers, 0) or (_counts(numbers, 1) and len(numbers) > 4)):
            rising = len(numbers) > 4 and all(map(str.isdigit, numbers))
            return None if lone and rising and numbers == sorted(set(numbers), key=int) else False
        if lone or len(numbers) > 4 or (not row[0] and self.usual[0]) or self.numeric[words].any():
            return True
        # pandas prints 2.0 in a column of floats, so a bare 2 above such cells is a name.
        floats = [all("." in cells[j] for cells in below) for j in np.flatnonzero(self.number[i])]
        if len(below) >= 4 and sum(floats) >= max(2, len(floats) - 1):
            return True
        return False if words else None
