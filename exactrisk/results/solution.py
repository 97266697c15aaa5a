"""What `solve` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.data.rationals import Rationals
from exactrisk.proof.verify import Proof
from exactrisk.results.objects import Details, Measure, Stratum
from exactrisk.threats.base import Geometry

if TYPE_CHECKING:
    from exactrisk.results.attack import Attack, LeastFavourablePair
    from exactrisk.results.classifier import Classifier


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Proof):
    """Proved bounds on the optimal risk, with the attack and the classifier that prove them."""

    geometry: Geometry
    method: str = "auto"
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    notes: tuple[str, ...] = ()  # such as why the bounds do not meet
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
        from exactrisk.results.attack import Attack

        return Attack.of(self.certificate, self.geometry)

    @cached_property
    def classifier(self) -> Classifier:
        from exactrisk.results.classifier import Classifier

        return Classifier.of(self.certificate, self.geometry)

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """The points and the attack, as `plot_attack` draws them."""
        from exactrisk.results.plots import plot_attack

        return plot_attack(self, ax, **options)

    def _lines(self) -> list[tuple[str, str]]:
        from exactrisk.results.objects_text import object_lines
        from exactrisk.results.text import summary_lines

        return summary_lines(self) + object_lines(self)

    def __str__(self) -> str:
        from exactrisk.results.text import aligned

        return aligned(self._lines())

    def _repr_html_(self) -> str:
        from exactrisk.results.text import html_table

        return html_table(self._lines(), heading=False)
