"""The conflict graphs that solvers and the checker share, so that the distances are measured once.

A pair that is missing from one could let a false bound pass. So the checker takes them from here alone, and
nothing can be put in from outside.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactrisk.data import Array
from exactrisk.data.rationals import freeze
from exactrisk.threats import Conflicts, Geometry, Pairs, Threat


class _Kept(NamedTuple):
    geometry: Geometry
    conflicts: Conflicts

    @classmethod
    def frozen(cls, geometry: Geometry, conflicts: Conflicts) -> _Kept:
        for array in (conflicts.covered, *conflicts.pairs):
            freeze(array)
        return cls(geometry, conflicts)


def same_table(one: Geometry, other: Geometry) -> bool:
    """Whether they are of one kind, and about the same points and labels."""
    own, their = one.data, other.data
    same_rows = own.points is their.points and own.labels is their.labels and own.missing is their.missing
    return type(one) is type(other) and same_rows


class ConflictStore:
    """It keeps three graphs: the strongest threat's, the latest threat's, and that one's on the latest few rows."""

    def __init__(self) -> None:
        self.__widest: _Kept | None = None
        self.__latest: _Kept | None = None
        self.__part: _Kept | None = None

    def covers(self, geometry: Geometry, threat: Threat | None = None) -> bool:
        """Whether its conflicts, or those of another threat on its table, need no pass over the distances."""
        widest, threat = self.__widest, threat or geometry.threat
        return widest is not None and same_table(geometry, widest.geometry) and threat.is_within(widest.geometry.threat)

    def of(self, geometry: Geometry, rows: Array, observer: Callable[[list[Pairs]], None] | None = None) -> Conflicts:
        """The graph on these rows at least, which are all that matter. `observer` sees the pairs as they are found."""
        if (known := self._whole(geometry, rows)) is not None:
            return known
        self.__latest = None
        self.__widest = self.__latest = found = _Kept.frozen(geometry, geometry.conflicts(rows, observer))
        return found.conflicts

    def among(self, geometry: Geometry, rows: Array) -> Conflicts:
        """The graph on just these few rows."""
        known = self.known(geometry, rows)
        found = geometry.conflicts(rows) if known is None else known.among(np.isin(np.arange(len(known.covered)), rows))
        self.__part = _Kept.frozen(geometry, found)
        return found

    def known(self, geometry: Geometry, rows: Array) -> Conflicts | None:
        """The smallest graph at hand that covers these rows."""
        part = self.__part
        if part and part.geometry is geometry and part.conflicts.covered[rows].all():
            return part.conflicts
        return self._whole(geometry, rows)

    def _whole(self, geometry: Geometry, rows: Array) -> Conflicts | None:
        if not (self.__latest and self.__latest.geometry is geometry):
            if not (self.__widest and self.covers(geometry)):
                return None
            self.__latest = self.__part = None  # frees their memory first
            wider, conflicts = self.__widest
            same = geometry.threat == wider.threat
            self.__latest = _Kept.frozen(geometry, conflicts if same else geometry.narrow(conflicts))
        conflicts = self.__latest.conflicts
        return conflicts if conflicts.covered[rows].all() else None

    def forget_part(self) -> None:
        self.__part = None

    @property
    def part_size(self) -> int:
        """The number of conflicts among the latest few rows."""
        return len(self.__part.conflicts) if self.__part else 0
