"""Many proofs as one result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar, overload

from exactrisk.results.proof import Proof
from exactrisk.text import Result
from exactrisk.text.result import first_stop

Member = TypeVar("Member", bound=Proof)


class Series(Result, Sequence[Member]):
    """A sequence whose slices are of its own kind. Its notes are about the whole, so a slice has none."""

    solutions: tuple[Member, ...]

    def __len__(self) -> int:
        return len(self.solutions)

    @overload
    def __getitem__(self, index: int) -> Member: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: int | slice) -> Member | Self:
        return self._sliced(index) if isinstance(index, slice) else self.solutions[index]

    def _sliced(self, index: slice) -> Any:
        part = self.solutions[index]
        return replace(self, solutions=part, notes=(), stop_reason=first_stop(part))

    @property
    def status(self) -> str:
        """Either "optimal", if all its members are, or "bounded"."""
        return "optimal" if all(one.status == "optimal" for one in self) else "bounded"
