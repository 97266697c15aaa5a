"""Named columns from a file, before any of them has a role."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from exactrisk.data import Array, ExactArray, exact, excerpt, float_below, listing, read
from exactrisk.data.arrays import CellError
from exactrisk.data.columns import is_missing, stack_numbers
from exactrisk.data.floats import Rule
from exactrisk.data.options import typed
from exactrisk.errors import InputError

HEAD = 64  # rows that decide the layout
EMPTY, MISSING, TEXT, NUMBER = range(4)  # what a cell holds
MISSING_WORDS = re.compile(
    r"NA|N/A|n/a|<NA>|(?i:-?nan)|NULL|null|\?|#(N/A|[A-Z/0_]+[!?])"
)  # the last are Excel's errors

Role = Literal["label", "weight", "ignored"]


@dataclass(eq=False)
class Table:
    """Columns that each have a type, as in a Parquet file. A sheet has no `names` until its header is found."""

    source: str
    names: list[str]
    columns: Sequence[Array]
    header: bool | None = None  # None where the format leaves no choice
    roles: dict[int, Role] = field(default_factory=dict)  # of the columns to which the file itself gives one
    textual: set[int] = field(default_factory=set)  # the columns that it calls text or categories, even of numerals
    lists_classes: bool = False  # then similar names are no slips
    unusable: dict[int, str] = field(default_factory=dict)  # what a column holds, if not cells
    sheet: str | None = None  # of a workbook that has several
    notes: list[str] = field(default_factory=list)

    @staticmethod
    def of_array(source: str, array: Array) -> Table:
        return Table(source, list(map(str, range(array.shape[1]))), list(array.T))

    def __len__(self) -> int:
        return len(self.kinds)

    @cached_property
    def survey(self) -> tuple[Array, ...]:
        kinds, floats = zip(*map(_survey, self.columns), strict=True)
        return np.array(kinds).T, np.array(floats).T

    @property
    def kinds(self) -> Array:
        """What each cell holds: `EMPTY`, a word for `MISSING`, other `TEXT`, or a `NUMBER`."""
        return self.survey[0]

    @property
    def floats(self) -> Array:
        """The numbers roughly, for judging columns; NaN in the other cells."""
        return self.survey[1]

    @cached_property
    def text_counts(self) -> Array:
        """For each column."""
        return (self.kinds == TEXT).sum(axis=0)

    @cached_property
    def number_counts(self) -> Array:
        return (self.kinds == NUMBER).sum(axis=0)

    def declared(self, role: Role) -> list[int]:
        return [j for j, given in self.roles.items() if given == role]

    def column(self, j: int) -> Array:
        return self.columns[j]

    def numbers(self, chosen: list[int], used: Array, heard: Array, rule: Rule) -> tuple[ExactArray, np.dtype[Any]]:
        """These columns exactly, with 0 in the cells that are not `used`, and their type.

        Only the used cells that are `heard` have a say in what floats mean.
        """
        cells = stack_numbers([self.columns[j] for j in chosen], used)
        return read(cells, self.source, rule, heard), cells.dtype

    def has_codes(self, j: int) -> bool:
        """Whether the column's numerals are names: such as 02134, or 1.1 beside 1.10 where the file calls them text."""
        numerals = self.kinds[:, j] == NUMBER
        values = self.floats[numerals, j]
        long = (values >= 1000).any()  # 007 beside 123 is only padded
        if not (long or j in self.textual):
            return False
        cells = {cell for cell in self.column(j)[numerals].tolist() if isinstance(cell, str)}
        alike = j in self.textual and len(cells) > len(np.unique(values))
        return alike or (long and any(re.fullmatch(r"0\d+", cell) for cell in cells))

    def row_name(self, row: int) -> str:
        return f"row {row}"

    def column_name(self, j: int) -> str:
        return f"column {excerpt(self.names[j]) if self.header is not False and self.names[j] else j}"

    def error(self, row: int, j: int, problem: str) -> InputError:
        return InputError(f"{self.source}, {self.row_name(row)}, {self.column_name(j)}: {problem}")

    @contextmanager
    def placing(self, rows: Array, j: int) -> Iterator[None]:
        """An error about an array of these cells names its place in the file."""
        try:
            yield
        except CellError as error:
            raise self.error(rows[error.index[0]], j, error.problem) from None

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        """Of each name. A column of lists, which has a column for each entry, has them all."""
        positions: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            positions.setdefault(name, []).append(j)
        lists: dict[str, list[int]] = {}
        for j, name in enumerate(self.names):
            if name.endswith("]"):
                lists.setdefault(name.partition("[")[0], []).append(j)
        return lists | positions

    def key(self, j: int) -> str:
        """How an option names the column."""
        return self.names[j] if self.names[j] and len(self._positions[self.names[j]]) == 1 else str(j)

    def typed(self, chosen: Iterable[int]) -> str:
        """The same for a message."""
        return typed(list(map(self.key, chosen)))

    def find(self, given: Iterable[str | None], option: str) -> list[int]:
        """The columns in texts such as `a,b`: by name, else by name in any letter case, else by position."""
        found = []
        for name in split_names(filter(None, given), self._positions):
            alike = self._positions.get(name) or [
                j for j, n in enumerate(self.names) if n.casefold() == name.casefold()
            ]
            if len(alike) > 1 and self.names[alike[0]].casefold() == name.casefold():
                raise InputError(
                    f"`{option}={excerpt(name)}`: columns {listing(alike)} of {self.source} have this name; "
                    "give the position of one"
                )
            width = len(self.names)
            if not alike and not (re.fullmatch(r"-?[0-9]{1,9}", name) and -width <= int(name) < width):
                raise InputError(
                    f"`{option}={excerpt(name)}`: {self.source} has no such column. Give one of {listing(self.names)}, "
                    f"or a position from 0 to {width - 1}."
                )
            found += alike or [int(name) % width]
        return list(dict.fromkeys(found))


def split_names(given: Iterable[str], known: Iterable[str]) -> list[str]:
    """The names in texts such as `a,b`, unless that is itself a known name."""
    known = set(known)
    return [part.strip() for text in given for part in ([text] if text in known else text.split(","))]


def _survey(column: Array) -> tuple[Array, Array]:
    if column.dtype.kind in "iubf":
        floats = column.astype(float)
        return np.where(np.isnan(floats), EMPTY, np.where(np.isinf(floats), TEXT, NUMBER)).astype(np.uint8), floats
    cells = column.tolist() if column.dtype.kind not in "mM" else [None if c == "NaT" else c for c in map(str, column)]
    # NumPy's own text has no null. Where a format has one, NA is a word like any other.
    known = {cell: _survey_cell(cell, words=column.dtype.kind in "US") for cell in set(cells)}
    return np.array([known[cell][0] for cell in cells], np.uint8), np.array([known[cell][1] for cell in cells])


def _survey_cell(cell: Any, words: bool) -> tuple[int, float]:
    if is_missing(cell) or cell == "":
        return EMPTY, np.nan
    try:
        return NUMBER, float_below(exact(int(cell) if isinstance(cell, bool) else cell, "a cell"))
    except InputError:
        return MISSING if words and MISSING_WORDS.fullmatch(str(cell)) else TEXT, np.nan
