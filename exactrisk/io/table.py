"""Named columns from a file, before any of them has a role."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactrisk.data.arrays import CellError, stack_columns
from exactrisk.data.numbers import ExactArray, read
from exactrisk.data.rationals import Array, excerpt
from exactrisk.errors import InputError

LABEL_NAMES = ("label", "class", "target", "y")


@dataclass(eq=False)
class Table:
    """Columns that each have a type, as in a Parquet file."""

    source: str
    names: list[str]
    columns: Sequence[Array]
    has_header: bool = True
    index_columns: set[int] = field(default_factory=set)  # that the file itself declares
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0])

    def column(self, j: int) -> Array:
        return self.columns[j]

    def settle_decimal_mark(self, chosen: list[int]) -> None:
        """Decide, from all the columns that hold numbers, what a comma in a number means."""

    def numbers(self, chosen: list[int]) -> tuple[ExactArray, np.dtype[Any]]:
        """The chosen columns as one array, and its type. `CellError` counts among the chosen ones."""
        cells = stack_columns([self.columns[j] for j in chosen])
        return read(cells, self.source), cells.dtype

    def row_name(self, row: int) -> str:
        return f"row {row}"

    def flag(self, j: int) -> str:
        """How a command line names the column."""
        name = self.names[j]
        return name if name.isidentifier() and self.names.count(name) == 1 else str(j)

    def error(self, row: int, j: int, problem: str) -> InputError:
        column = excerpt(self.names[j]) if self.has_header and self.names[j] else j
        return InputError(f"{self.source}, {self.row_name(row)}, column {column}: {problem}")

    def numbers_or_none(self, j: int) -> ExactArray | None:
        try:
            return self.numbers([j])[0]
        except CellError:
            return None
