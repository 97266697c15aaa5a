"""What `solve` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from exactrisk.data.rationals import Rationals
from exactrisk.proof.verify import Proof
from exactrisk.threats.base import Geometry

if TYPE_CHECKING:
    from exactrisk.results.attack import Attack
    from exactrisk.results.classifier import Classifier


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Proof):
    """Proved bounds on the optimal risk, with the attack and the classifier that prove them."""

    geometry: Geometry
    method: str = "auto"
    seconds: dict[str, float] = field(default_factory=dict)  # by stage
    notes: tuple[str, ...] = ()  # such as why the bounds do not meet
    details: Any = None  # an explicit method's own objects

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
        from exactrisk.results.text import summary_lines

        return summary_lines(self)

    def __str__(self) -> str:
        from exactrisk.results.text import aligned

        return aligned(self._lines())

    def _repr_html_(self) -> str:
        from exactrisk.results.text import html_table

        return html_table(self._lines(), heading=False)
