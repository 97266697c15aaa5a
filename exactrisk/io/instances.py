"""The data sets that ship with the package."""

from pathlib import Path

import numpy as np

from exactrisk.io.table import Table

# A wheel holds the folder inside the package, and a checkout beside it.
FOLDER = next(home / "instances" for home in Path(__file__).parents[1:3] if (home / "instances" / "iris.csv").exists())
SHAPES = {"digits": (8, 8)}


def list_instances() -> list[str]:
    """The names that `load` knows."""
    return ["three-points", "iris", "wine", "digits", "gaussians"]


def read_instance(name: str) -> Table:
    """These files are tidy, so they do without the general reader and the time that its imports take."""
    header, *lines = (FOLDER / f"{name}.csv").read_text(encoding="utf-8").splitlines()
    names = header.split(",")
    kind = float if "." in lines[0] else np.uint8
    features = np.loadtxt(lines, kind, delimiter=",", usecols=range(len(names) - 1))
    labels = np.array([line.rpartition(",")[2] for line in lines])
    return Table(name, names, [*features.T, labels.astype(int) if labels[0].isdigit() else labels])
