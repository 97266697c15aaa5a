"""Rule out distant pairs with float32 matrix products, a tile at a time.

Each point is centred and replaced by its coordinates along a few orthonormal directions plus the
length of the remainder. That map never increases a distance. A pair is dropped only if its images
are too far apart by more than all rounding errors together, so the choice of directions affects
the speed and never the result. docs/certificate.md derives the margin.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array
from exactrisk.runtime import blocks, reserve, tick

BATCH = 32 << 20  # pairs screened between hand-overs
DIRECTIONS = (30, 62, 94, 126, 190)


class Tile(NamedTuple):
    left: Array
    right: Array
    close: Array  # a mask over left x right

    def pairs(self) -> tuple[Array, Array]:
        cells = np.flatnonzero(self.close)
        across = cells // len(self.right)
        return self.left[across], self.right[cells - across * len(self.right)]


def candidate_tiles(frame: Array, rows: Array, labels: Array, limit: float) -> Iterator[list[Tile]]:
    """Tiles that hold, once, every pair of rows with two labels and squared distance <= limit."""
    rows, labels = rows.astype(np.int32), labels[rows]
    if len(rows) < 2 or labels.min() == labels.max():
        return
    images, norms, margin, limit = _embed(frame, rows, labels, limit)
    clusters = _clusters(images, labels, 256 if frame.shape[1] <= 8 else 1024)
    # left[i] . right[j] is half of: limit + margin * (|x_i|^2 + |x_j|^2) - |image_i - image_j|^2.
    offsets = (limit / 2 - (1 - margin) * norms) / 2
    ones = np.ones(len(rows))
    lefts = [np.column_stack([images[b], offsets[b], ones[b]]).astype(np.float32) for b in clusters]
    rights = [np.column_stack([images[b], ones[b], offsets[b]]).astype(np.float32) for b in clusters]
    lows = np.array([images[block].min(axis=0) for block in clusters], dtype=float)
    highs = np.array([images[block].max(axis=0) for block in clusters], dtype=float)
    leeway = margin * np.array([norms[block].max() for block in clusters])
    kinds = [set(labels[block].tolist()) for block in clusters]
    scores = np.empty(max(map(len, clusters)) ** 2, np.float32)
    tiles, pending = [], 0
    for a, left in enumerate(clusters):
        gaps = np.maximum(np.maximum(lows - highs[a], lows[a] - highs), 0)
        for b in np.flatnonzero((gaps * gaps).sum(axis=1) <= limit + leeway[a] + leeway).tolist():
            if b < a or len(kinds[a] | kinds[b]) == 1:
                continue
            tick()
            right = clusters[b]
            score = scores[: len(left) * len(right)].reshape(len(left), len(right))
            close = np.matmul(lefts[a], rights[b].T, out=score) >= 0
            if kinds[a] & kinds[b]:
                close &= (np.less if a == b else np.not_equal).outer(labels[left], labels[right])
            tiles.append(Tile(rows[left], rows[right], close))
            pending += close.size + 16 * int(np.count_nonzero(close))
            if pending >= BATCH:
                yield tiles
                tiles, pending = [], 0
    yield tiles


def _clusters(images: Array, labels: Array, size: int) -> list[Array]:
    """Compact blocks of points. Large classes get blocks of their own, whose inner pairs cost nothing."""
    large = np.bincount(labels) >= 128
    keys = np.where(large[labels], labels, -1)
    stack = [np.flatnonzero(keys == key) for key in np.unique(keys)]
    clusters = []
    while stack:
        block = stack.pop()
        if len(block) <= size:
            clusters.append(block)
            continue
        leading = images[block, :16]
        order = np.argsort(leading[:, np.ptp(leading, axis=0).argmax()], kind="stable")
        count = -(-len(block) // size)
        stack += np.split(block[order], [len(block) * (count // 2) // count])
    return clusters


def _embed(frame: Array, rows: Array, labels: Array, limit: float) -> tuple[Array, Array, float, float]:
    """The images, the points' squared norms, the relative margin and the widened limit, at norms up to 1."""
    width = frame.shape[1]
    sampled = max(32, min(1024, 256 + len(rows) // 20, (4 << 20) // width))
    picks = np.random.default_rng(0).permutation(len(rows))[:sampled]
    sample = frame[rows[picks]].astype(float)
    centre = sample.mean(axis=0)
    basis = _directions(sample - centre, labels[picks], limit, len(rows), frame.itemsize)
    count = width if basis is None else basis.shape[1] + 1
    reserve(20 * len(rows) * count, "the distance filter", "Use fewer rows or features.")
    images, norms = np.empty((len(rows), count)), np.empty(len(rows))
    for here in blocks(len(rows), width, max(16 * width, 1 << 17)):
        centred = frame[rows[here]] - centre
        norms[here] = np.einsum("ij,ij->i", centred, centred)
        if basis is None:
            images[here] = centred
        else:
            images[here, :-1] = along = centred @ basis
            images[here, -1] = np.sqrt(np.maximum(norms[here] - np.einsum("ij,ij->i", along, along), 0))
    margin = 8 * (count + 8) * 2.0**-24
    if basis is not None:
        skew = float(np.linalg.norm(basis.T @ basis - np.eye(count - 1))) + count * width * 2.0**-52
        margin += 5 * math.sqrt(16 * skew)
    scale = 2.0 ** -max(math.frexp(math.sqrt(norms.max()))[1], -200)
    images *= scale
    # Past a margin of 1/2 the analysis no longer holds, and a limit of 16 keeps every pair.
    limit = min(limit * scale**2 * (1 + margin) + 2.0**-80, 16.0) if margin < 0.5 else 16.0
    return images, norms * scale**2, margin, limit


def _directions(sample: Array, labels: Array, limit: float, count: int, itemsize: int) -> Array | None:
    """As many principal directions as make the whole job cheapest; None to keep all coordinates."""
    width = sample.shape[1]
    options = [k for k in DIRECTIONS if k < min(width / 1.5, len(sample), count / 40)]
    size = np.abs(sample).max()
    if not options or count * count * width < 1e9 or not size > 1e-100:
        return None
    sample, limit = (sample / size).astype(np.float32), min(limit / size**2, 1e30)
    span = (sample.T @ (sample @ sample[: options[-1] + 10].T)).astype(float)  # one step of power iteration
    basis = np.linalg.svd(span, full_matrices=False)[0]
    some, labels = sample[-256:], labels[-256:]
    norms, projected = np.square(some).sum(axis=1), some @ basis.astype(np.float32)

    def nanoseconds(k: int) -> float:
        """For one pair: its share of the products, and the chance that it has to be measured."""
        along = some if k == width else projected[:, :k]
        rest = np.sqrt(np.maximum(norms - np.square(along).sum(axis=1), 0))
        close = np.add.outer(norms, norms) - 2 * (along @ along.T + np.outer(rest, rest)) <= limit
        survival = (close & np.not_equal.outer(labels, labels)).mean()
        return 0.017 * k + survival * (15 + 0.025 * width * itemsize)

    best = min([*options, width], key=nanoseconds)
    return None if best == width else np.ascontiguousarray(basis[:, :best])
