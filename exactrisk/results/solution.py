"""What `solve` returns."""

from __future__ import annotations

from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np

from exactrisk.data import Rationals
from exactrisk.plots.style import OptionalAxes
from exactrisk.points.atoms import Measure, Stratum
from exactrisk.points.attack import Attack, LeastFavourablePair
from exactrisk.points.classifier import Classifier
from exactrisk.results.details import Details, MethodObjects
from exactrisk.results.proof import Proof, statement
from exactrisk.text import Fact, Record, value
from exactrisk.threats import Geometry


def plot_attack(solution: Solution, ax: OptionalAxes = None, *, balls: bool = True, legend: bool = True) -> Any:
    """The points with their balls and potentials g, and an arrow from each member of a group to its meeting point.

    More than two features are projected, and then no ball is drawn, since overlaps would mislead.
    """
    from exactrisk.plots.scene import draw_attack

    return draw_attack(solution.attack, ax, balls, legend)


class Solution(Proof):
    """Proved bounds on the optimal risk, with the attack and the classifier that prove them."""

    geometry: Geometry
    method: str = "auto"
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    details: Any = None  # the papers' objects; a method passes its own, and they join the others

    def __post_init__(self) -> None:
        super().__post_init__()
        own = self.details.own if isinstance(self.details, Details) else self.details
        # A deterministic run's details promise its price, so they are None if it was cut short.
        if own is not None or not self.deterministic:
            object.__setattr__(self, "details", Details(self.certificate, self.geometry, own))

    @cached_property
    def objects(self) -> Details:
        """The `details`, and never None."""
        return self.details or Details(self.certificate, self.geometry)

    @property
    def barycenter(self) -> Measure:
        """The lightest measure that covers every class after the attack, as {location: mass}."""
        return self.objects.barycenter

    @property
    def perturbed(self) -> dict[Any, Measure]:
        """Each class after the attack, by label."""
        return self.objects.perturbed

    @property
    def strata(self) -> dict[tuple[Any, ...], Stratum]:
        """The attack, split by the set of classes that meet."""
        return self.objects.strata

    def least_favourable_pair(self) -> LeastFavourablePair:
        """For two classes: the distributions within reach of the data that are hardest to tell apart."""
        return self.attack.least_favourable_pair()

    @property
    def potentials(self) -> Rationals:
        """g of (3.13), one a row."""
        return self.certificate.potentials

    @property
    def group_sizes(self) -> dict[int, int]:
        """How many groups of each size the attack uses."""
        sizes, counts = np.unique(self.certificate.groups.sizes, return_counts=True)
        return dict(zip(sizes.tolist(), counts.tolist(), strict=True))

    @cached_property
    def attack(self) -> Attack:
        return Attack.of(self.certificate, self.geometry)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier.of(self.certificate, self.geometry)

    plot = plot_attack

    def _method_objects(self) -> MethodObjects | None:
        return MethodObjects(self.details, self.method) if hasattr(self.details, "program") else None

    def entries(self) -> Record:
        entries = super().entries() | {"group_sizes": self.group_sizes}
        if self.deterministic and self.details:
            entries |= {"randomized_risk": self.details.randomized.risk, "price_of_not_randomizing": self.details.price}
        if objects := self._method_objects():
            entries["objects"] = objects.entries()
        return entries

    def facts(self) -> list[Fact]:
        facts = statement(self)
        if self.deterministic and self.details:
            facts.append(("Optimal randomized risk", value(self.details.randomized.risk)))
            facts.append(("Price of not randomizing", value(self.details.price)))
        sizes = ", ".join(f"{count:,} of size {size}" for size, count in self.group_sizes.items())
        objects = self._method_objects()
        return [*facts, ("Groups in the attack", sizes), *(objects.facts() if objects else ())]
