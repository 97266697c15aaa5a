"""The data sets that ship with the package."""

from pathlib import Path

import numpy as np

from exactrisk.data.rationals import Array
from exactrisk.io.table import Table

# A wheel holds the folder inside the package, and a checkout beside it.
FOLDER = next(home / "instances" for home in Path(__file__).parents[1:3] if (home / "instances" / "iris.csv").exists())
SHAPES = {"digits": (8, 8)}


def list_instances() -> list[str]:
    """The names that `load` knows."""
    return ["three-points", "iris", "wine", "digits", "gaussians", "penguins"]


def read_instance(name: str) -> Table:
    """These files are tidy, so they do without the general reader and the time that its imports take."""
    names, *rows = (line.split(",") for line in (FOLDER / f"{name}.csv").read_text(encoding="utf-8").splitlines())
    return Table(name, names, [_typed(cells) for cells in zip(*rows, strict=True)], label=len(names) - 1)


def _typed(cells: tuple[str, ...]) -> Array:
    if cells[0][0].isalpha():
        return np.array(cells)
    numbers = np.array([cell or "nan" for cell in cells], dtype=float)
    return numbers.astype(np.uint8) if all(map(str.isdigit, cells)) and numbers.max() < 256 else numbers
