"""How a row becomes an image."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from exactrisk.data import Array, Dataset, excerpt
from exactrisk.errors import InputError

FEWEST_PIXELS = 64  # of flat rows that are taken for images unasked
SAMPLE = 200  # rows that are looked at for that
WHITE = 250  # bytes that reach this are pixels, however rough
SMOOTH = 0.9  # neighbouring pixels differ by less than this share of what distant ones do


class Images:
    """Rows as bytes to display: height x width, or height x width x 3."""

    def __init__(self, data: Dataset, shape: tuple[int, ...]) -> None:
        self.shape, values = shape, data.points.values
        ends = np.array([values.min(), values.max()]).astype(float) * float(data.points.unit)
        self.low, self.span = ends[0], ends[1] - ends[0] or 1

    @classmethod
    def of(cls, data: Dataset, shape: Sequence[int] | None = None) -> Images | None:
        """By the given shape, X's own, or that of flat pixels that fill a square. None if there is none."""
        if shape is not None and (math.prod(shape) != data.dimension or not _is_image(tuple(shape))):
            raise InputError(
                f"an image's shape is (height, width), with 3 channels first or last if it has any, and must hold "
                f"all {data.dimension:,} features, unlike {excerpt(shape)}"
            )
        if data.categories is not None:
            return None
        if _is_image(own := data.shape if shape is None else tuple(shape)):
            return cls(data, own)
        grey, colour = math.isqrt(data.dimension), math.isqrt(data.dimension // 3)
        for square in ((grey, grey), (colour, colour, 3)):
            if FEWEST_PIXELS <= data.dimension == math.prod(square):
                sample = data.points.values[:: -(-len(data) // SAMPLE)]
                return cls(data, square) if _look_like_images(sample.reshape(-1, *square)) else None
        return None

    def __call__(self, points: Array) -> Array:
        images = np.rint(255 * np.clip((points - self.low) / self.span, 0, 1)).astype(np.uint8)
        images = images.reshape(len(points), *self.shape)
        if images.ndim == 4 and self.shape[-1] not in (1, 3):
            images = np.moveaxis(images, 1, -1)
        return images[..., 0] if images.ndim == 4 and images.shape[-1] == 1 else images


def _is_image(shape: tuple[int, ...]) -> bool:
    plain = len(shape) == 2 or (len(shape) == 3 and bool({shape[0], shape[-1]} & {1, 3}))
    return plain and min(shape) > 0 and sorted(shape)[-2] > 1


def _look_like_images(images: Array) -> bool:
    """A survey's answers can fill a square too. But they are small, and no closer to their neighbours in it."""
    if images.dtype.kind in "iu" and images.min() >= 0 and WHITE <= images.max() <= 255:
        return True
    if images.dtype == object:  # numbers too long for any pixel
        return False
    images = images.astype(float)
    distant = np.abs(images - np.roll(images, images.shape[2] // 2, axis=2)).mean()
    return all(np.abs(np.diff(images, axis=axis)).mean() < SMOOTH * distant for axis in (1, 2))
