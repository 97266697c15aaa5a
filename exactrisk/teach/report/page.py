"""One HTML file that needs nothing else. The page only draws: every number comes from a checked certificate."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np

from exactrisk import __version__
from exactrisk.certify.curves.budgets import position
from exactrisk.certify.curves.curve import Curve
from exactrisk.certify.curves.display import budget_name, budget_text, family
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array, Rationals, excerpt, spell
from exactrisk.errors import InputError
from exactrisk.results.layout import Images, Plane, meeting_points, moves, radius_of
from exactrisk.results.regions import region_image
from exactrisk.results.solution import Solution
from exactrisk.results.style import COLOURS
from exactrisk.results.text import data_line, statement
from exactrisk.runtime.files import PathLike, write_text
from exactrisk.teach.document import number

# The page says so wherever one of these leaves something out.
GROUPS = 2000  # for each budget
PICTURED = 12  # groups of images, for each budget
COLUMNS = 16
REGION_ROWS = 3000  # up to here, decision regions are drawn
SIDE = 10_000  # the picture's longer side, in whole steps


def report(curve: Curve, path: PathLike, *, shape: Sequence[int] | None = None) -> None:
    """Write a page whose slider moves through the solutions of a `curve`. `shape` shows flat rows as images."""
    if not isinstance(curve, Curve) or not len(curve):
        raise InputError(f"report takes the result of curve or breakpoints, not {excerpt(curve)}")
    page, style, script = (
        files("exactrisk.teach.report").joinpath(f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    # With no "<" in it, nothing that the user wrote can end the script element.
    content = json.dumps(_Report(curve, shape).content(), separators=(",", ":")).replace("<", "\\u003c")
    write_text(path, page.replace("/*style*/", style).replace("/*script*/", script).replace("/*content*/", content))


def _png(image: Array, palette: bool = False) -> str:
    from PIL import Image

    buffer, picture = io.BytesIO(), Image.fromarray(image)
    (picture.quantize() if palette else picture).save(buffer, "PNG")
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


def _coded(numbers: Rationals) -> dict[str, Any]:
    """The distinct numbers in rising order, and each entry's place among them."""
    distinct, codes = np.unique(numbers.numerators, return_inverse=True)
    values = Rationals(distinct, numbers.denominator)
    return {"texts": [number(x).plain for x in values], "values": values.floats().tolist(), "codes": codes.tolist()}


def _features(data: Dataset) -> dict[str, Any]:
    count = min(data.dimension, COLUMNS)
    if data.categories is None:
        cells = [[f"{x:.6g}" for x in row] for row in data.points.take((slice(None), slice(count))).floats().tolist()]
    else:
        cells = [list(map(str, row)) for row in data.X.reshape(len(data), -1)[:, :count].tolist()]
    names = (data.columns or [f"x{j}" for j in range(count)])[:count]
    return {"names": names, "cells": cells, "of": data.dimension}


class _Report:
    def __init__(self, curve: Curve, shape: Sequence[int] | None) -> None:
        self.curve, self.data = curve, curve[0].data
        self.solutions = [curve[int(k)] for k in np.argsort(curve.budgets, kind="stable")]
        self.images, self.originals = Images.of(self.data, shape), set[int]()
        self.plane = Plane(self.data) if self.data.categories is None else None
        if self.plane:
            middle = self.solutions[len(self.solutions) // 2]
            self.lows, self.highs = self.plane.box(radius_of(middle.threat))
            spans = self.highs - self.lows
            self.scale = np.full(2, SIDE / spans.max()) if self.plane.faithful else (SIDE, 0.8 * SIDE) / spans

    def _placed(self, points: Array) -> list[list[int]]:
        """In the picture's steps, from its top left corner."""
        return np.rint((points - (self.lows[0], self.highs[1])) * self.scale * (1, -1)).astype(int).tolist()

    def content(self) -> dict[str, Any]:
        data, threat = self.data, self.curve.threats[0]
        content = {
            "name": data.name,
            "about": f"{data_line(data)[1]}; {family(threat)}",
            "version": __version__,
            "budget": budget_name(threat),
            "metric": threat.metric,
            "hard": self.curve[0].geometry.hard,
            "notes": self.curve.notes,
            "colours": COLOURS,
            "classes": list(map(str, data.classes.tolist())),
            "labels": data.labels.tolist(),
            "rows": data.source_rows.tolist(),
            "weights": _coded(data.weights),
            "features": None if self.images else _features(data),
            "frames": list(map(self._frame, self.solutions)),
        }
        if self.plane:
            content["plane"] = {
                "points": self._placed(self.plane.points),
                "size": ((self.highs - self.lows) * self.scale).tolist(),
                "ranges": [f"{low:.4g} to {high:.4g}" for low, high in zip(self.lows, self.highs, strict=True)],
                "axes": self.plane.axes,
                "faithful": self.plane.faithful,
            }
        if self.images:
            rows = sorted(self.originals)
            pictures = map(_png, self.images(data.points.floats(np.array(rows, dtype=int))))
            content["images"] = dict(zip(rows, pictures, strict=True))
        return content

    def _frame(self, solution: Solution) -> dict[str, Any]:
        attack, every = solution.attack, moves(solution)
        chosen = every[:GROUPS]
        groups = attack.members.take(chosen)
        frame: dict[str, Any] = {
            "budget": budget_text(solution.threat),
            "position": min(position(solution.threat), 1e300),  # type: ignore[arg-type]
            "statement": [*statement(solution)[2:], *(("Note", note) for note in solution.notes)],
            "bounds": [{"exact": spell(bound), "value": float(bound)} for bound in (solution.lower, solution.upper)],
            "potentials": _coded(solution.certificate.potentials),
            "groups": list(groups),
            "masses": _coded(attack.group_masses.take(chosen)),
            "groupCount": len(every),
        }
        if self.plane:
            frame["radius"] = min(radius_of(solution.threat) * self.scale[0], 10 * SIDE)
            frame["meetings"] = self._placed(self.plane.meetings(solution, chosen))
            if self.data.dimension == 2 and len(self.data) <= REGION_ROWS:
                tints = region_image(solution, self.lows, self.highs, 200)[::-1]
                frame["regions"] = _png(np.rint(255 * tints).astype(np.uint8), palette=True)
        if self.images and len(chosen):
            frame["images"] = list(map(_png, self.images(meeting_points(solution, chosen[:PICTURED]))))
            self.originals.update(groups.take(slice(PICTURED)).rows.tolist())
        return frame
