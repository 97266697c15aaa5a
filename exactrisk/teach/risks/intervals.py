"""Finite unions of intervals of the line, with exact ends that are open or closed."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

from exactrisk.data import exact, excerpt, parse, spell
from exactrisk.errors import InputError
from exactrisk.threats.threat import parameter

# An end cuts the line just before a number or just after it, so that open and closed ends sort together.
BEFORE, AFTER = 0, 1
Cut = tuple[Any, int]
FIRST, LAST = (-math.inf, AFTER), (math.inf, BEFORE)

_PIECE = re.compile(r"([\[(])([^,\[\](){}]+),([^,\[\](){}]+)([\])])|\{([^\[\](){}]*)\}")
_INFINITE = {"-inf": -math.inf, "inf": math.inf, "+inf": math.inf}


class Intervals:
    """A set such as `Intervals("(-inf, 0) [1/3, 2] {5}")`. It has `|`, `&`, `~` and `in`."""

    def __init__(self, text: object = "") -> None:
        self.cuts: tuple[Cut, ...] = text.cuts if isinstance(text, Intervals) else _merge(_read(text))

    @classmethod
    def _of(cls, pieces: Iterable[tuple[Cut, Cut]]) -> Intervals:
        result = cls()
        result.cuts = _merge(pieces)
        return result

    def pieces(self) -> Iterator[tuple[Cut, Cut]]:
        return zip(self.cuts[::2], self.cuts[1::2], strict=True)

    @property
    def ends(self) -> list[Fraction]:
        """The boundary points, in order."""
        return sorted({cut[0] for cut in self.cuts if cut not in (FIRST, LAST)})

    def expand(self, eps: Any) -> Intervals:
        """The Minkowski expansion: the union of the closed balls around the set's points."""
        eps = parameter(eps, "eps")
        return self._of((_shift(start, -eps), _shift(stop, eps)) for start, stop in self.pieces())

    def expand_closed(self, eps: Any) -> Intervals:
        """The closed expansion: the points whose distance from the set, an infimum, is at most eps."""
        eps = parameter(eps, "eps")
        return self._of(
            (_shift((low, BEFORE), -eps), _shift((high, AFTER), eps)) for (low, _), (high, _) in self.pieces()
        )

    def __contains__(self, point: Any) -> bool:
        return bisect_right(self.cuts, (exact(point, "the point"), BEFORE)) % 2 == 1

    def __or__(self, other: Intervals | str) -> Intervals:
        return self._of([*self.pieces(), *Intervals(other).pieces()])

    def __invert__(self) -> Intervals:
        return self._of(zip((FIRST, *self.cuts[1::2]), (*self.cuts[::2], LAST), strict=True))

    def __and__(self, other: Intervals | str) -> Intervals:
        return ~(~self | ~Intervals(other))

    def __bool__(self) -> bool:
        return bool(self.cuts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Intervals) and self.cuts == other.cuts

    def __hash__(self) -> int:
        return hash(self.cuts)

    def __str__(self) -> str:
        return " ".join(_spell(start, stop) for start, stop in self.pieces()) or "{}"

    def __repr__(self) -> str:
        return f"Intervals({str(self)!r})"


def _shift(cut: Cut, step: Fraction) -> Cut:
    return cut if isinstance(cut[0], float) else (cut[0] + step, cut[1])


def _merge(pieces: Iterable[tuple[Cut, Cut]]) -> tuple[Cut, ...]:
    cuts: list[Cut] = []
    for start, stop in sorted((max(start, FIRST), min(stop, LAST)) for start, stop in pieces):
        if start >= stop:
            continue
        if cuts and start <= cuts[-1]:
            cuts[-1] = max(cuts[-1], stop)
        else:
            cuts += [start, stop]
    return tuple(cuts)


def _read(text: Any) -> Iterator[tuple[Cut, Cut]]:
    if not isinstance(text, str) or _PIECE.sub("", text).strip(" \t\n,|U"):
        raise InputError(f'{excerpt(text)} is not a set of intervals; write text like "(-inf, 0) [1, 2] {{5}}"')
    for match in _PIECE.finditer(text):
        opening, left, right, closing, points = match.groups()
        if points is not None:
            for point in map(parse, points.split(",") if points.strip() else ()):
                yield (point, BEFORE), (point, AFTER)
            continue
        low, high = (_INFINITE.get(end.strip()) or parse(end) for end in (left, right))
        if low > high:
            raise InputError(f"the interval {excerpt(match[0])} runs backwards; put its lower end first")
        yield (low, BEFORE if opening == "[" else AFTER), (high, AFTER if closing == "]" else BEFORE)


def _spell(start: Cut, stop: Cut) -> str:
    low, high = (str(end) if isinstance(end, float) else spell(end) for end, _ in (start, stop))
    return f"{{{low}}}" if low == high else f"{'[('[start[1]]}{low}, {high}{')]'[stop[1]]}"
