"""The papers' measures, on the exact meeting points of an attack: the barycenter, the perturbed classes, the strata."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from exactrisk.data import Rationals, brief, excerpt, listing
from exactrisk.points.codec import named
from exactrisk.threats import Geometry, Group

Measure = dict[Any, Fraction]  # the mass at each location or row that has some
Meeting = tuple[Group, Rationals, Fraction]  # a group, where it meets, and its mass


def summed(entries: Iterable[tuple[Any, Fraction]]) -> Measure:
    totals: Measure = {}
    for key, amount in entries:
        totals[key] = totals.get(key, 0) + amount
    return totals


def place_words(place: Any) -> str:
    """A location in a few characters."""
    if not isinstance(place, tuple):
        return excerpt(place)
    return f"({listing([brief(x) if isinstance(x, Fraction) else excerpt(x) for x in place], 6)})"


@dataclass(frozen=True)
class Stratum:
    """The mass that meets with exactly one set of classes A."""

    barycenter: Measure  # lambda_A of (3.1)
    parts: dict[Any, Measure]  # mu_{k,A} of (3.1): by label, then by row
    coupling: dict[Group, Fraction]  # pi_A of (3.6)


class Atoms:
    """An attack's measures, on places that are numbered: `points[k]` is place k."""

    def __init__(self, geometry: Geometry, meetings: Iterable[Meeting]) -> None:
        numbers: dict[tuple[int, ...], int] = {}
        self.geometry = geometry
        self.points: list[Rationals] = []
        self.meetings: list[tuple[Group, int, Fraction]] = []
        for group, point, mass in meetings:
            point = point.reduced()
            place = numbers.setdefault((point.denominator, *point.numerators), len(numbers))
            if place == len(self.points):
                self.points.append(point)
            self.meetings.append((group, place, mass))

    @cached_property
    def barycenter(self) -> Measure:
        return summed((place, mass) for _, place, mass in self.meetings)

    @cached_property
    def perturbed(self) -> dict[Any, Measure]:
        data = self.geometry.data
        arrivals: list[list[tuple[int, Fraction]]] = [[] for _ in data.classes]
        for group, place, mass in self.meetings:
            for row in group:
                arrivals[data.labels[row]].append((place, mass))
        return dict(zip(data.classes.tolist(), map(summed, arrivals), strict=True))

    @cached_property
    def strata(self) -> dict[tuple[Any, ...], Stratum]:
        labels, classes = self.geometry.data.labels.tolist(), self.geometry.data.classes.tolist()
        sets: dict[tuple[int, ...], list[tuple[Group, int, Fraction]]] = {}
        for meeting in self.meetings:
            sets.setdefault(tuple(sorted(labels[row] for row in meeting[0])), []).append(meeting)
        return {
            tuple(classes[k] for k in present): Stratum(
                summed((place, mass) for _, place, mass in meetings),
                {
                    classes[k]: summed((row, mass) for group, _, mass in meetings for row in group if labels[row] == k)
                    for k in present
                },
                summed((group, mass) for group, _, mass in meetings),
            )
            for present, meetings in sorted(sets.items())
        }

    def name(self, place: int) -> Any:
        """A place in the user's terms."""
        return named(self.geometry, self.points[place])
