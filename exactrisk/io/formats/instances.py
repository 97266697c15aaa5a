"""The data sets that ship with the package."""

from pathlib import Path

import numpy as np

from exactrisk.io.formats.table import Table

# A wheel holds the folder inside the package, and a checkout beside it.
FOLDER = next(home / "instances" for home in Path(__file__).parents[2:4] if (home / "instances" / "iris.csv").exists())
SHAPES = {"digits": (8, 8)}


def list_instances() -> list[str]:
    """The names that `load` knows."""
    return ["three-points", "iris", "wine", "digits", "gaussians", "penguins"]


def read_instance(name: str) -> Table:
    """These files are tidy, so they do without the general reader and the time that its imports take."""
    header, *lines = (FOLDER / f"{name}.csv").read_text(encoding="utf-8").splitlines()
    names, first = header.split(","), lines[0].split(",")
    numeric = [j for j, cell in enumerate(first) if not cell[0].isalpha()]
    filled = [line.replace(",,", ",nan,").replace(",,", ",nan,") for line in lines]
    numbers = np.loadtxt(filled, float if "." in lines[0] else np.uint8, delimiter=",", usecols=numeric)
    columns = dict(zip(numeric, numbers.T, strict=True))
    texts = {j: np.array([line.split(",")[j] for line in lines]) for j in range(len(names)) if j not in columns}
    return Table(name, names, [(columns | texts)[j] for j in range(len(names))], roles={len(names) - 1: "label"})
