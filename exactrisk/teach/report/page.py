"""One HTML file that needs nothing else. The page only draws: every number comes from a checked certificate."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from importlib.resources import files
from typing import Any

import numpy as np

from exactrisk import __version__
from exactrisk.certify.curves.curve import Curve
from exactrisk.certify.curves.steps import Steps
from exactrisk.data import Array, Dataset, Rationals, excerpt, significant
from exactrisk.errors import InputError
from exactrisk.plots.images import Images
from exactrisk.plots.style import COLOURS
from exactrisk.results.causes import Causes
from exactrisk.results.proof import statement
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike, write_text
from exactrisk.teach.report import words
from exactrisk.teach.report.picture import Picture, png
from exactrisk.text import budget_text, short

# The page says so wherever one of these leaves something out.
GROUPS = 2000  # for each budget
PAIRS = 45  # of classes, for each budget
PICTURED = 12  # groups of images for each budget, though each pair gets 2 at least
EVEN_ROWS = 2000  # up to here the pairs' shares are worth another pass over the distances, and then are unique
TRACE = 1e-6  # a smaller share of the risk is rounding
COLUMNS, CELLS = 16, 100_000  # of features: so many columns, or more if there is room


def report(curve: Curve, path: PathLike, *, shape: Sequence[int] | None = None, source: PathLike | None = None) -> None:
    """Write a page whose slider moves through the solutions of a `curve`.

    `shape` shows flat rows as images. `source` is the data file's path in the page's commands; by default, its name.
    """
    if not isinstance(curve, Curve) or not len(curve):
        raise InputError(f"report takes the result of curve or breakpoints, not {excerpt(curve)}")
    page, style, script = (
        files("exactrisk.teach.report").joinpath(f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    # With no "<" in it, nothing that the user wrote can end the script element.
    content = json.dumps(_Report(curve, shape, source).content(), separators=(",", ":")).replace("<", "\\u003c")
    write_text(path, page.replace("/*style*/", style).replace("/*script*/", script).replace("/*content*/", content))


def _coded(numbers: Rationals) -> dict[str, Any]:
    """The distinct numbers in rising order, and each entry's place among them."""
    distinct, codes = np.unique(numbers.numerators, return_inverse=True)
    values = Rationals(distinct, numbers.denominator)
    return {"texts": list(map(short, values)), "values": values.floats().tolist(), "codes": codes.tolist()}


def _features(data: Dataset) -> dict[str, Any]:
    count = min(data.dimension, max(COLUMNS, CELLS // max(len(data), 1000)))
    some = (slice(None), slice(count))
    missing = None if data.missing is None else data.missing[some]
    first = replace(
        data, points=data.points.take(some), categories=data.categories and data.categories[:count], missing=missing
    )
    cells = [["" if cell is None else str(cell) for cell in row] for row in first.cells().tolist()]
    return {
        "names": (data.columns or [f"x{j + 1}" for j in range(count)])[:count],
        "cells": cells,
        "of": data.dimension,
    }


def _ticks(highest: Fraction) -> list[tuple[float, str]]:
    """Three round risks, the last no lower than the highest."""
    top = significant(highest, 1, math.ceil) if highest else Fraction(1, 10)
    return [(float(risk), f"{float(risk):g}") for risk in (0, top / 2, top)]


class _Report:
    def __init__(self, curve: Curve, shape: Sequence[int] | None, source: PathLike | None) -> None:
        self.curve, self.data, self.source = curve, curve[0].data, source
        self.solutions = sorted(curve, key=lambda solution: solution.threat.strength)
        self.images, self.originals = Images.of(self.data, shape), set[int]()
        middle = self.solutions[len(self.solutions) // 2].geometry
        self.picture = None if self.data.is_text.all() else Picture(middle)

    def content(self) -> dict[str, Any]:
        data, threat = self.data, self.curve[0].threat
        highest = max(solution.upper for solution in self.solutions)
        content = {
            "name": data.name,
            "about": f"{data.name}: {data.summary()}; {threat.family}",
            "version": __version__,
            "budget": threat.budget_name,
            "hard": threat.hard,
            "notes": self.curve.notes,
            "colours": COLOURS,
            "classes": list(map(str, data.classes.tolist())),
            "labels": data.labels.tolist(),
            "rows": data.source_rows.tolist(),
            "weights": _coded(data.weights),
            "features": None if self.images else _features(data),
            "plane": self.picture and self.picture.content(),
            "frames": list(map(self._frame, self.solutions)),
            "ticks": _ticks(highest),
            # The page opens where something has begun to happen.
            "start": next((k for k, one in enumerate(self.solutions) if 3 * one.lower >= highest), 0),
        }
        if isinstance(self.curve, Steps):
            content["known"] = {"words": self.curve.between, "path": self.curve.path()}
        if self.images:
            rows = sorted(self.originals)
            pictures = map(png, self.images(data.points.floats(np.array(rows, dtype=int))))
            content["images"] = dict(zip(rows, pictures, strict=True))
        return content

    def _frame(self, solution: Solution) -> dict[str, Any]:
        attack, every = solution.attack, solution.attack.worst_groups
        chosen = every[:GROUPS]
        return {
            "budget": budget_text(solution.threat),
            "address": words.address(solution),
            "position": min(solution.threat.position, 1e300),
            "headline": words.headline(solution),
            "unsolved": words.unsolved(solution),
            "meaning": words.meaning(solution),
            "bounds": words.bounds(solution),
            "statement": [*statement(solution), *(("Note", note) for note in solution.notes)],
            "commands": words.commands(solution, self.source),
            "potentials": _coded(solution.certificate.potentials),
            "groups": list(attack.members.take(chosen)),
            "masses": _coded(attack.group_masses.take(chosen)),
            "groupCount": len(every),
            **self._pairs(solution, every),
            **(self.picture.frame(solution, chosen) if self.picture else {}),
        }

    def _pairs(self, solution: Solution, every: Array) -> dict[str, Any]:
        """The pairs of classes that cause risk, the worst first, each with some of its own groups of images."""
        quick = len(self.data) > EVEN_ROWS or bool(words.unsolved(solution))
        risks = np.triu(Causes(solution, quick).matrix)
        ranked = sorted(np.argwhere(risks > TRACE * risks.sum()).tolist(), key=lambda pair: -risks[*pair])
        total, pairs = risks.sum(), []
        for a, b in ranked[:PAIRS]:
            share = risks[a, b] / total
            text = f"{risks[a, b]:.4g}, or {share:.1%} of it all"
            cards = self._cards(solution, every, a, b, max(2, PICTURED // len(ranked)))
            pairs.append({"pair": (a, b), "risk": text, "share": share, "cards": cards})
        return {"pairs": pairs, "pairCount": len(ranked), "oneAttack": quick}

    def _cards(self, solution: Solution, every: Array, a: int, b: int, count: int) -> list[dict[str, Any]]:
        if self.images is None:
            return []
        members = solution.attack.members
        holds_both = members.sums(np.isin(self.data.labels, (a, b)).astype(int)) == 2
        own = every[holds_both[every]]
        own = own[np.argsort(members.sizes[own], kind="stable")[:count]]  # groups of just these two show it best
        if not len(own):
            return []
        self.originals.update(members.take(own).rows.tolist())
        meetings = map(png, self.images(solution.attack.coordinates(own)))
        return [{"rows": rows, "meeting": image} for rows, image in zip(members.take(own), meetings, strict=True)]
