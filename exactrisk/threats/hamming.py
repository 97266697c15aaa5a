"""Meeting points of categorical rows. A location picks one category for each feature."""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactrisk.data import Array
from exactrisk.runtime import reserve, tick


def plurality(codes: Array) -> Array:
    """The commonest category of each column."""
    votes = (codes[:, None] == codes[None]).sum(axis=1)
    return codes[votes.argmax(axis=0), np.arange(codes.shape[1])]


def best_location(codes: Array, radius: int, price: Callable[[tuple[int, ...]], Any]) -> Array | None:
    """Of the locations within `radius` of every row, one whose distances have the lowest price.

    A category that no row holds is never better than one that some row holds, so this tries those,
    a column at a time, and keeps one location for each list of distances reached.
    """
    size = len(codes)
    columns = np.flatnonzero((codes != codes[0]).any(axis=0)).tolist()
    unavoidable = (codes != plurality(codes)).sum(axis=0).tolist()
    ahead = sum(unavoidable)
    reached: dict[tuple[int, ...], tuple[int, ...]] = {(0,) * size: ()}
    for j in columns:
        tick()
        reserve(len(reached) * size * 8 * (30 + size + len(columns)), "a Hamming search", "Lower the budget.")
        ahead -= unavoidable[j]
        column, before, reached = codes[:, j].tolist(), reached, {}
        for choice in dict.fromkeys(column):
            for distances, choices in before.items():
                moved = tuple(d + (own != choice) for d, own in zip(distances, column, strict=True))
                if max(moved) <= radius and sum(moved) + ahead <= size * radius:
                    reached.setdefault(moved, (*choices, choice))
    if not reached:
        return None
    location = codes[0].copy()
    location[columns] = reached[min(reached, key=price)]
    return location
