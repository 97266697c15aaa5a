"""The papers' objects, read off any solution: the barycenter, the perturbed measures and the strata."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.data.rationals import Rationals, brief, excerpt, listing
from exactrisk.proof.certificate import Certificate
from exactrisk.runtime.memory import reserve
from exactrisk.threats.base import Geometry
from exactrisk.threats.groups import Group

if TYPE_CHECKING:
    from exactrisk.results.attack import LeastFavourablePair

Measure = dict[Any, Fraction]  # the mass at each location or row that has some
Meeting = tuple[Group, Rationals, Fraction]  # a group, where it meets, and its mass
BYTES_PER_COORDINATE = 150
COMMON = ("barycenter", "perturbed", "strata", "least_favourable_pair", "potentials")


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
        return self.geometry.named(self.points[place])


class Details:
    """`Solution.details`. A method may add objects of its `own`, which read as attributes; `dir` lists them all.

    A measure is {location: mass}. Only an optimal solution's measures are the papers' minimizers.
    """

    def __init__(self, certificate: Certificate, geometry: Geometry, own: Any = None) -> None:
        self.certificate, self.geometry, self.own = certificate, geometry, own

    @cached_property
    def atoms(self) -> Atoms:
        size = len(self.certificate.groups) * self.geometry.data.dimension
        reserve(BYTES_PER_COORDINATE * size, "the exact meeting points", "Use the attack, whose points are floats.")
        return Atoms(self.geometry, getattr(self.own, "meetings", self._meetings)())

    def _meetings(self) -> Iterator[Meeting]:
        proof = self.certificate
        used = np.flatnonzero(proof.masses.numerators)
        for group, mass in zip(proof.groups.take(used), proof.masses.take(used), strict=True):
            yield group, self.geometry.meeting_point(group, proof.witnesses), mass

    @cached_property
    def _names(self) -> list[Any]:
        return [self.atoms.name(place) for place in range(len(self.atoms.points))]

    def _named(self, measure: Measure) -> Measure:
        return summed((self._names[place], mass) for place, mass in measure.items())

    @cached_property
    def barycenter(self) -> Measure:
        """lambda of (2.8): the lightest measure that covers every class after the attack."""
        return self._named(self.atoms.barycenter)

    @cached_property
    def perturbed(self) -> dict[Any, Measure]:
        """Each class after the attack: the measures m_k of (2.8)."""
        return {label: self._named(measure) for label, measure in self.atoms.perturbed.items()}

    @cached_property
    def strata(self) -> dict[tuple[Any, ...], Stratum]:
        """The strata of (3.1) that carry mass, by their sorted labels."""
        return {
            labels: Stratum(self._named(stratum.barycenter), stratum.parts, stratum.coupling)
            for labels, stratum in self.atoms.strata.items()
        }

    @property
    def potentials(self) -> Rationals:
        """g of (3.13), one a row."""
        return getattr(self.own, "potentials", self.certificate.potentials)

    def least_favourable_pair(self) -> LeastFavourablePair:
        """For two classes: the distributions within reach of the data that are hardest to tell apart."""
        from exactrisk.results.attack import Attack

        return Attack.of(self.certificate, self.geometry).least_favourable_pair()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "own":
            raise AttributeError(name)
        if not hasattr(self.own, name):
            raise AttributeError(
                f"these details have no {name!r}, only {', '.join(dir(self))}. "
                "A method adds objects of its own once it has run to its end."
            )
        return getattr(self.own, name)

    def __dir__(self) -> list[str]:
        own = getattr(self.own, "_fields", None) or [name for name in dir(self.own) if not name.startswith("_")]
        return [*COMMON, *own]

    def __repr__(self) -> str:
        return f"<Details: {', '.join(self.__dir__())}>"
