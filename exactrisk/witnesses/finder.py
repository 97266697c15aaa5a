"""Find the witnesses that the checker asks for. Nothing here is trusted."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactrisk.data import Array, Rationals, integers
from exactrisk.runtime import reserve, tick
from exactrisk.threats import Geometry, Group, Groups, Witnesses
from exactrisk.witnesses.cuts import Cuts
from exactrisk.witnesses.medians import enclose

BATCH = 1 << 20  # floats in the largest array of one batch


class Finder(Witnesses):
    """Witnesses computed on demand. `points` and `separators` record those that were handed out."""

    def __init__(self, geometry: Geometry, known: _Known | None = None) -> None:
        super().__init__()
        self.geometry = geometry
        self._known = known or (_L1Balls if geometry.hard else _Enclosures)(geometry)

    def fresh(self) -> Finder:
        """A finder that shares this one's cache but has handed out nothing, so that it records one check."""
        return Finder(self.geometry, self._known)

    def expect(self, groups: Groups) -> None:
        self._known.expect(groups.renumbered(self.geometry.data.twins).sorted())

    def learn(self, other: Finder, rows: Array) -> None:
        """Take over all that was found on a part of the data, whose ascending `rows` these are."""
        own, their = self._known, other._known
        for kept, found in ((own.points, their.points), (own.separators, their.separators)):
            kept.update(zip(Groups.of(found).renumbered(rows), found.values(), strict=True))

    def point(self, group: Group) -> Rationals:
        """Under an l1 ball, an exact point of least radius. Under a penalty, one of nearly least cost."""
        self.points[group] = self._known.point(self.geometry.data.first_twins(group))
        return self.points[group]

    def separating(self, group: Group) -> Iterator[tuple[Group, Rationals]]:
        """The group's dual vectors; or, if it fits in no l1 ball, the weights that separate a part of it."""
        for part, separator in self._known.separating(group):
            self.separators[part] = separator
            yield part, separator
            break


class _Known(Witnesses):
    """Every witness found so far."""

    def __init__(self, geometry: Any) -> None:
        super().__init__()
        self.geometry = geometry

    def point(self, group: Group) -> Rationals:
        if group not in self.points:
            self._solve(group)
        return self.points[group]

    def _solve(self, group: Group) -> None:
        raise NotImplementedError


class _L1Balls(_Known):
    def separating(self, group: Group) -> Iterator[tuple[Group, Rationals]]:
        if group not in self.points and not any(super().separating(group)):
            self._solve(group)
        return super().separating(group)

    def _solve(self, group: Group) -> None:
        points, step = self.geometry.whole(group), self.geometry.data.points.step
        if (points == points[0]).all():
            self.points[group] = Rationals(integers(points[0])) * step
            return
        cuts = Cuts(points)
        radius, shares, weights = cuts.smallest_ball()
        self.points[group] = (cuts.point(shares) * step).reduced()
        if radius * step > self.geometry.threat.strength:
            part = tuple(row for row, weight in zip(group, weights, strict=True) if weight)
            self.add_separator(part, Rationals(weights[weights != 0]))


class _Enclosures(_Known):
    def separating(self, group: Group) -> Iterator[tuple[Group, Rationals]]:
        self.point(group)
        yield group, self.separators[group]

    def expect(self, groups: Groups) -> None:
        for size in filter(self.geometry.needs_witness, np.unique(groups.sizes).tolist()):
            new = [group for group in dict.fromkeys(groups.take(groups.sizes == size)) if group not in self.points]
            entries = size * self.geometry.data.dimension
            reserve(100 * len(new) * entries, "the groups' witnesses", "Lower tau or use fewer rows.")
            count = max(1, BATCH // (size * max(entries, size * size)))
            for start in range(0, len(new), count):
                self._solve(*new[start : start + count])

    def _solve(self, *groups: Group) -> None:
        threat, step = self.geometry.threat, self.geometry.data.points.step
        found = enclose(self.geometry.whole(list(groups)), self.geometry.metric.norm, float(threat.power))
        for group, (point, duals) in zip(groups, found, strict=True):
            tick()
            self.separators[group] = Rationals(integers(duals.ravel()))
            self.points[group] = point * step
