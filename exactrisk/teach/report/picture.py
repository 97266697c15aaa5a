"""The report's picture, in whole steps from its top left corner."""

from __future__ import annotations

import base64
import io
import math
from typing import Any

import numpy as np

from exactrisk.data import Array
from exactrisk.plots.layout import Plane
from exactrisk.plots.regions import TINT, Regions
from exactrisk.results.solution import Solution
from exactrisk.threats import Geometry

SIDE = 10_000  # the longer side, in steps
DETAILED_ROWS = 3000  # up to here, balls and decision regions are drawn
RESOLUTION = 200  # of the regions
STRIPE = 4  # pixels from one stripe of a randomized region to the next


def png(image: Array, palette: bool = False) -> str:
    from PIL import Image

    buffer, picture = io.BytesIO(), Image.fromarray(image)
    (picture.quantize() if palette else picture).save(buffer, "PNG")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


class Picture:
    """One frame for all budgets, with room for the balls of the given one."""

    def __init__(self, geometry: Geometry) -> None:
        self.plane = plane = Plane(geometry)
        self.lows, self.highs = plane.box()
        spans = self.highs - self.lows
        height = min(0.2 * spans[1], 0.8) if plane.lanes else 0.8
        self.scale = np.full(2, SIDE / spans.max()) if plane.to_scale else (SIDE, height * SIDE) / spans
        self.detailed = plane.faithful and len(plane.data) <= DETAILED_ROWS

    def _steps(self, offsets: Array) -> Array:
        return np.rint(np.clip(offsets * self.scale * (1, -1), -100 * SIDE, 100 * SIDE)).astype(int)

    def _placed(self, points: Array) -> list[list[int]]:
        return self._steps(points - (self.lows[0], self.highs[1])).tolist()

    def content(self) -> dict[str, Any]:
        size = (self.highs - self.lows) * self.scale
        return {"points": self._placed(self.plane.points), "size": size.tolist(), "caption": self._caption()}

    def _caption(self) -> str:
        plane, sentences = self.plane, []
        for way, name, low, high in zip(("Across", "Up"), plane.axes, self.lows, self.highs, strict=True):
            digits = 3 + max(0, math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))))  # tell the ends apart
            ends = (np.format_float_positional(end, digits, fractional=False, trim="-") for end in (low, high))
            sentences.append(f"{way}: {name}, {' to '.join(ends)}." if name else "Each class has a line of its own.")
        if not plane.faithful:
            sentences.append("This does not show every feature: points that look close may be far apart.")
        if plane.data.missing is not None and plane.data.missing[:, plane.columns].any():
            sentences.append("A missing number is drawn at its column's mean.")
        if plane.faithful and not self.detailed:
            sentences.append(f"With over {DETAILED_ROWS:,} rows, balls and decision regions are left out.")
        return " ".join(sentences)

    def frame(self, solution: Solution, groups: Array) -> dict[str, Any]:
        frame: dict[str, Any] = {"meetings": self._placed(self.plane.meetings(solution.attack, groups))}
        if self.detailed:
            frame |= {"reach": self._reach(solution.geometry), "regions": self._regions(solution)}
        return frame

    def _reach(self, geometry: Geometry) -> dict[str, Any] | None:
        """The distinct balls as relative moves of an SVG path, and which one each row has."""
        outlines = self.plane.outlines_under(geometry)
        if outlines is None:
            return None
        corners = self._steps(outlines - self.plane.points[:, None])
        paths = np.diff(corners, axis=1, prepend=0).reshape(len(corners), -1)
        shapes, codes = np.unique(paths, return_inverse=True, axis=0)
        return {"shapes": [" ".join(map(str, shape)) for shape in shapes.tolist()], "codes": codes.ravel().tolist()}

    def _regions(self, solution: Solution) -> dict[str, Any]:
        """The tints are translucent, so that they suit a light page and a dark one."""
        regions = Regions(solution.classifier, self.lows, self.highs, RESOLUTION)
        stripes = np.subtract(*np.indices(regions.random.shape)) % STRIPE == 0
        opacity = np.where(regions.random & stripes, 0, 0.8 * TINT)
        pixels = np.rint(255 * np.dstack([regions.colours, opacity])[::-1]).astype(np.uint8)
        key = [(words, "rgb({:.0%} {:.0%} {:.0%} / 50%)".format(*colour)) for words, colour in regions.mixes()]
        return {"image": png(pixels, palette=True), "mixes": key}
