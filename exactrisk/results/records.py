"""Results as tables: one record a row, for data frames and CSV."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar

from exactrisk.data.rationals import float_above, float_below, spell
from exactrisk.runtime.files import PathLike, records_csv, write_text

if TYPE_CHECKING:
    import pandas

Record = dict[str, Any]


class Tabular:
    """A result that lists its `records`, and so comes as a data frame and as CSV."""

    COLUMNS: ClassVar[tuple[str, ...]] = ()  # of a table that a time limit can leave empty

    def records(self) -> list[Record]:
        raise NotImplementedError

    def to_frame(self) -> pandas.DataFrame:
        """One row a record. `lower` and `upper` are rounded outward, so they are still bounds."""
        import pandas

        return pandas.DataFrame(self.records() or dict.fromkeys(self.COLUMNS, ()))

    def to_csv(self, path: PathLike) -> None:
        write_text(path, records_csv(self.records(), self.COLUMNS))


def float_bounds(lower: Fraction | None, upper: Fraction | None) -> Record:
    """Floats to compute with, rounded outward."""
    return {
        "lower": None if lower is None else float_below(lower),
        "upper": None if upper is None else float_above(upper),
    }


def exact_bounds(lower: Fraction | None, upper: Fraction | None) -> Record:
    """The same bounds as fraction strings."""
    return {
        "exact_lower": None if lower is None else spell(lower),
        "exact_upper": None if upper is None else spell(upper),
    }
