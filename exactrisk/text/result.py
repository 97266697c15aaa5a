"""What every result has in common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from html import escape
from typing import TYPE_CHECKING, Any, dataclass_transform

from exactrisk.runtime import PathLike, printable, write_text
from exactrisk.runtime.files import records_csv
from exactrisk.text.records import Fact, Record, as_json, cell_text, flattened, table_lines
from exactrisk.threats import Threat

if TYPE_CHECKING:
    import pandas


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
class _Frozen:
    """Each subclass is a frozen dataclass. With `eq=True` it compares by its fields."""

    def __init_subclass__(cls, eq: bool = False) -> None:
        super().__init_subclass__()
        dataclass(frozen=True, eq=eq, repr=False)(cls)


class Result(_Frozen):
    """A result states its `entries`, its `facts` and its `records`. Text, HTML, JSON, frame and CSV follow from those.

    `stop_reason` is None if the call has `finished`. Otherwise it is "time limit", "gap", "interrupted",
    "size limit", "iteration limit" or "solver failure", and the `notes` say more.
    """

    notes: tuple[str, ...] = field(default=(), kw_only=True, repr=False)
    stop_reason: str | None = field(default=None, kw_only=True, repr=False)

    @property
    def finished(self) -> bool:
        """Whether the work ran to its end."""
        return self.stop_reason is None

    def entries(self) -> Record:
        """What `to_json` holds, before it is converted. By default, the fields that are not marked `repr=False`."""
        return {one.name: getattr(self, one.name) for one in fields(self) if one.repr}

    def facts(self) -> list[Fact]:
        """The lines that a person reads first. By default, the entries that are single values."""
        known = ((name, entry) for name, entry in self._singles().items() if entry is not None)
        return [(name.replace("_", " ").capitalize(), cell_text("", entry)) for name, entry in known]

    def records(self) -> list[Record]:
        """The lines of its table. By default there is one, with the entries that are single values."""
        return [self._singles()]

    def header(self) -> Sequence[str]:
        """The columns of a table that can be empty."""
        return ()

    def tables(self) -> dict[str, list[Record]]:
        """The tables that are printed below the facts, by their titles."""
        return {}

    def _singles(self) -> Record:
        single = Fraction | float | int | str | Threat | None
        return {name: entry for name, entry in self.entries().items() if isinstance(entry, single)}

    def to_json(self) -> dict[str, Any]:
        """The object that `--json` prints. Exact numbers are fraction strings, such as "7/150"."""
        ending = {"finished": self.finished, "stop_reason": self.stop_reason, "notes": self.notes}
        return as_json(self.entries() | ending)

    def to_frame(self) -> pandas.DataFrame:
        """One row a record. Bounds are floats that are rounded outward, and the `exact_` columns hold the fractions."""
        import pandas

        return pandas.DataFrame(flattened(self.records()) or dict.fromkeys(self.header(), ()))

    def to_csv(self, path: PathLike) -> None:
        """Save the table of `to_frame`."""
        write_text(path, self.csv())

    def csv(self) -> str:
        return records_csv(flattened(self.records()), self.header())

    def text(self, more: Sequence[Fact] = ()) -> str:
        """The facts, with any `more` that are new, and the tables; without the notes."""
        tables = (f"{title}:\n" * bool(title) + columns(table) for title, table in self.tables().items() if table)
        return "\n\n".join([aligned(list(dict.fromkeys([*self.facts(), *more]))), *tables])

    def __str__(self) -> str:
        return "\n".join([self.text(), *(f"Note: {printable(note)}" for note in self.notes)])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        facts = html_table([*self.facts(), *(("Note", note) for note in self.notes)], heading=False)
        tables = (html_table(table_lines(table), title=title) for title, table in self.tables().items() if table)
        return "".join([facts, *tables])


def first_stop(parts: Iterable[Result]) -> str | None:
    """The `stop_reason` of a whole, from those of its parts."""
    return next((part.stop_reason for part in parts if part.stop_reason), None)


def aligned(facts: list[Fact]) -> str:
    width = max((len(heading) for heading, _ in facts), default=0) + 2
    return "\n".join(printable(f"{heading + ':':<{width}}{text}") for heading, text in facts)


def columns(records: list[Record]) -> str:
    """A table in plain text. Words are flush left, and numbers flush right."""
    padded = []
    for column in zip(*table_lines(records), strict=True):
        cells, has_words = list(map(printable, column)), any(" " in cell or cell[:1].isalpha() for cell in column[1:])
        width = max(map(len, cells))
        padded.append([cell.ljust(width) if has_words else cell.rjust(width) for cell in cells])
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*padded, strict=True))


def html_table(lines: Sequence[Sequence[str]], heading: bool = True, title: str = "") -> str:
    """For notebooks. Without a `heading`, each line starts with its own."""

    def cell(text: str, leads: bool) -> str:
        tag = "th" if leads else "td"
        return f'<{tag} style="text-align: left">{escape(printable(text))}</{tag}>'

    rows = (
        "".join(cell(text, not (row if heading else place)) for place, text in enumerate(line))
        for row, line in enumerate(lines)
    )
    body = f"<caption>{escape(title)}</caption>" + "".join(f"<tr>{row}</tr>" for row in rows)
    # The classes keep MathJax away from dollar signs in the user's labels.
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'
