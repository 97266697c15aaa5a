"""Work on many rows a block at a time, so that memory stays small and a deadline can stop it."""

from collections.abc import Iterator

from exactrisk.runtime.watch import tick

CELLS = 1 << 18  # numbers in a block, which then stays in the cache


def blocks(count: int, width: int, cells: int = CELLS) -> Iterator[slice]:
    """Slices of `count` rows, each of about `cells` numbers."""
    size = max(1, cells // max(width, 1))
    for start in range(0, count, size):
        tick()
        yield slice(start, min(start + size, count))
