"""A record is one line of a table, by column, with its numbers exact. Every form of a table follows from its records.

A column whose name ends in "lower" is rounded down, and one that ends in "upper" is rounded up.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from exactrisk.data import Dataset, Rationals, decimal, float_above, float_below, spell
from exactrisk.text.numbers import READABLE, Rounding
from exactrisk.text.statements import data_entries
from exactrisk.threats import Groups, Threat

Record = dict[str, Any]
Fact = tuple[str, str]  # a heading, and what is said under it

# These columns hold names, even if they are numbers.
LABELS = ("label", "first", "second", "first_class", "second_class")


def as_json(thing: Any) -> Any:
    """Fractions become strings such as "7/150", arrays lists, and whatever JSON lacks becomes text."""
    if hasattr(thing, "to_json"):
        return thing.to_json()
    if isinstance(thing, Dataset):
        thing = data_entries(thing)
    elif isinstance(thing, np.ndarray | np.generic):
        thing = thing.tolist()
    elif hasattr(thing, "_asdict"):
        thing = thing._asdict()
    if isinstance(thing, dict):
        return {str(key): as_json(entry) for key, entry in thing.items()}
    if isinstance(thing, list | tuple | Rationals | Groups):
        return list(map(as_json, thing))
    if isinstance(thing, Fraction):
        return spell(thing)
    is_plain = thing is None or isinstance(thing, str | int) or (isinstance(thing, float) and math.isfinite(thing))
    return thing if is_plain else str(thing)


def flattened(records: list[Record]) -> list[Record]:
    """For a data frame or CSV: each fraction as a float to compute with, and as text in a column `exact_...`."""
    exact_columns = [
        name
        for name in (records[0] if records else ())
        if any(isinstance(record[name], Fraction) for record in records)
        or ((name == "risk" or _rounding(name)) and all(record[name] is None for record in records))
    ]
    lines = []
    for record in records:
        plain = {name: _for_frame(name, entry) for name, entry in record.items()}
        missing = {name: math.nan for name in exact_columns if record[name] is None}
        lines.append(plain | missing | {f"exact_{name}": as_json(record[name]) for name in exact_columns})
    return lines


def _rounding(name: str) -> Rounding | None:
    if name.endswith("upper"):
        return math.ceil
    return math.floor if name.endswith(("lower", "bound")) or name.startswith("largest_") else None


def _for_frame(name: str, entry: Any) -> Any:
    if isinstance(entry, Fraction):
        rounding = _rounding(name)
        return float(entry) if not rounding else float_above(entry) if rounding is math.ceil else float_below(entry)
    return entry.describe() if isinstance(entry, Threat) else entry


def cell_text(name: str, entry: Any) -> str:
    """An entry as a printed table shows it."""
    if name in LABELS and entry is not None:
        return str(entry)
    if isinstance(entry, Fraction):
        if rounding := _rounding(name):
            return decimal(entry, 9, rounding, pad=True)
        return spell(entry) if entry.denominator < READABLE else f"~{decimal(entry)}"
    if isinstance(entry, bool):
        return "yes" if entry else "NO"
    if isinstance(entry, float):
        return f"{entry:.7g}"
    return "" if entry is None else str(_for_frame(name, entry))


def table_lines(records: list[Record]) -> list[list[str]]:
    """The names of the columns, and then each record's cells. Empty columns are left out."""
    columns = ([name, *(cell_text(name, record[name]) for record in records)] for name in records[0])
    return list(map(list, zip(*(column for column in columns if any(column[1:])), strict=True)))
