"""Reading a CSV file exactly, against pandas reading it in floats."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Inputs, Row, timed
from exactrisk import load

SHAPE = (20_000, 50)


def run(inputs: Inputs) -> Iterator[Row]:
    random = np.random.default_rng(0)
    normal, pixels = random.normal(size=SHAPE), random.integers(0, 256, SHAPE)
    files = (
        ("doubles", normal, None),
        ("float32", normal.astype(np.float32), None),
        ("six decimals", normal, "%.6f"),
        ("pixels over 255", pixels / 255, None),
        ("doubles as `savetxt` prints them", normal, "%.18e"),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for title, X, spelling in files:
            pd.DataFrame(X).assign(label=np.arange(len(X)) % 3).to_csv(path, index=False, float_format=spelling)
            (ours, data), (theirs, _) = timed(partial(load, path)), timed(partial(pd.read_csv, path))
            yield Row(f"Read a CSV of a million {title}", ours, "`pandas.read_csv`", theirs, 1 / 3, data.points.reading)
