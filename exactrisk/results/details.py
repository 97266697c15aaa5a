"""The papers' objects, read off any solution, and those of an explicit method as it prints them."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from exactrisk.data import Rationals, brief, listing
from exactrisk.errors import InputError
from exactrisk.points.atoms import Atoms, Measure, Meeting, Stratum, place_words, summed
from exactrisk.points.attack import Attack, LeastFavourablePair
from exactrisk.proof.certificate import Certificate
from exactrisk.runtime import reserve
from exactrisk.text import Fact, Record
from exactrisk.threats import Geometry

SHOWN = 4  # masses in a line, the heaviest first
LINES = 12  # of one kind of measure


COMMON = ("barycenter", "perturbed", "strata", "least_favourable_pair", "potentials")


BYTES_PER_COORDINATE = 150


class Details:
    """`Solution.details`. A method may add objects of its `own`, which read as attributes; `dir` lists them all.

    A measure is {location: mass}. Only an optimal solution's measures are the papers' minimizers.
    """

    def __init__(self, certificate: Certificate, geometry: Geometry, own: Any = None) -> None:
        self.certificate, self.geometry, self.own = certificate, geometry, own
        self._optimum = getattr(own, "primal", None)  # of an explicit program

    @cached_property
    def atoms(self) -> Atoms:
        size = len(self.certificate.groups) * self.geometry.data.dimension
        reserve(BYTES_PER_COORDINATE * size, "the exact meeting points", "Use the attack, whose points are floats.")
        return Atoms(self.geometry, self._optimum.meetings() if self._optimum else self._meetings())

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

        return Attack.of(self.certificate, self.geometry).least_favourable_pair()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "own":
            raise AttributeError(name)
        if hasattr(self.own, name):
            return getattr(self.own, name)
        if self._optimum and name in self._optimum.objects:
            return self._optimum.objects[name]
        raise AttributeError(
            f"these details have no {name!r}, only {', '.join(dir(self))}. "
            "A method adds objects of its own once it has run to its end."
        )

    def __dir__(self) -> set[str]:
        return {*COMMON, *getattr(self.own, "_fields", ()), *(self._optimum.objects if self._optimum else ())}

    def __repr__(self) -> str:
        return f"<Details: {', '.join(dir(self))}>"


class MethodObjects:
    """The measures that the method's own program speaks of: by kind, and then by what tells them apart, or None."""

    def __init__(self, details: Any, method: str) -> None:
        self.method, self.measures, self.others = method, dict[str, dict[Any, Measure]](), dict[str, Any]()
        try:
            self._collect(details)
        except InputError as error:  # as where a meeting point is irrational
            self.others["missing"] = str(error)

    def _collect(self, details: Any) -> None:
        if self.method == "barycenter":
            self.measures = {"barycenter": {None: details.barycenter}, "perturbed": details.perturbed}
        elif self.method in ("stratified", "multimarginal"):
            part = "barycenter" if self.method == "stratified" else "coupling"
            self.measures["stratum"] = {labels: getattr(stratum, part) for labels, stratum in details.strata.items()}
        else:
            self.measures["coupling"] = {None: details.coupling}
        if self.method == "strassen":
            self.others = {name: getattr(details, name) for name in ("set_a", "expansion", "d_eps")}
            self.measures["least_favourable"] = {
                label: {place: mass / total for place, mass in measure.items()}
                for label, measure in details.perturbed.items()
                if (total := sum(measure.values()))
            }

    def _is_on_rows(self, kind: str) -> bool:
        return kind == "coupling" or self.method == "multimarginal"

    def entries(self) -> Record:
        entries: Record = {}
        for kind, measures in self.measures.items():
            over = "rows" if self._is_on_rows(kind) else "at"
            listed = {of: [{over: key, "mass": mass} for key, mass in one.items()] for of, one in measures.items()}
            entries[kind] = listed.get(None, [{"of": of, "masses": masses} for of, masses in listed.items()])
        return entries | self.others

    def facts(self) -> Iterator[Fact]:
        for kind, measures in self.measures.items():
            heading = kind.replace("_", " ").capitalize()
            for of in sorted(measures, key=lambda of: -sum(measures[of].values()))[:LINES]:
                names = () if of is None else of if kind == "stratum" else [of]
                yield f"{heading} {listing(names, 6)}".strip(), _heaviest(measures[of], self._is_on_rows(kind))
            if len(measures) > LINES:
                yield f"{heading} ...", f"and {len(measures) - LINES:,} more, which the JSON lists"
        if "d_eps" in self.others:
            yield "Optimal set A, rows", listing(self.others["set_a"]) or "none"
            yield "Rows that can meet A", listing(self.others["expansion"]) or "none"
            yield "Share that stays apart", f"D_eps = {brief(self.others['d_eps'])}"
        if "missing" in self.others:
            yield "Not shown", self.others["missing"]


def _heaviest(measure: Measure, on_rows: bool) -> str:
    parts = []
    for key, mass in sorted(measure.items(), key=lambda entry: -entry[1])[:SHOWN]:
        where = (
            f"on rows ({', '.join(map(str, key)).replace('None', 'ghost')})" if on_rows else f"at {place_words(key)}"
        )
        parts.append(f"{brief(mass)} {where}")
    if len(measure) > SHOWN:
        parts.append(f"and {len(measure) - SHOWN:,} more")
    return f"mass {brief(sum(measure.values()))}: {'; '.join(parts)}".removesuffix(": ")
