"""What a program's variables and constraints are called, and what each one says."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

SHOWN = 30  # names in a list and terms in a sum, when printing


def _no_words(member: int) -> list[str]:
    return []


@dataclass(frozen=True)
class Family:
    """A run of variables, with the dual's constraints; or a run of constraints, with the dual's variables.

    Each side is a symbol and a sentence. Member k is called `symbol_<tag(k)>`, and `words(k)` fills its sentence.
    """

    count: int
    tag: Callable[[int], str] | None  # a family of one needs none
    primal: tuple[str, str]
    dual: tuple[str, str]
    words: Callable[[int], Sequence[str]] = _no_words

    def name(self, symbol: str, member: int) -> str:
        return symbol if self.tag is None else f"{symbol}_{self.tag(member)}"


def tag(parts: Iterable[object]) -> str:
    return "_".join(map(str, parts))


class Names(Sequence[str]):
    """The names of a program's variables or constraints. Each is made when it is asked for."""

    def __init__(self, families: Sequence[Family], dual: bool) -> None:
        self._sides = [(family, *(family.dual if dual else family.primal)) for family in families]
        self.blocks = [(symbol, family.count) for family, symbol, _ in self._sides]

    def __len__(self) -> int:
        return sum(count for _, count in self.blocks)

    def __iter__(self) -> Iterator[str]:
        return (family.name(symbol, k) for family, symbol, _ in self._sides for k in range(family.count))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        family, symbol, _, k = self._find(index)
        return family.name(symbol, k)

    def __repr__(self) -> str:
        shown = [*map(repr, self[:SHOWN]), "..."] if len(self) > SHOWN else map(repr, self)
        return f"[{', '.join(shown)}]"

    def _find(self, index: int) -> tuple[Family, str, str, int]:
        index = range(len(self))[index]
        for family, symbol, sentence in self._sides:
            if index < family.count:
                return family, symbol, sentence, index
            index -= family.count
        raise IndexError(index)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self)}

    def meaning(self, index: int) -> str:
        """What entry `index` says, in one line."""
        family, _, sentence, k = self._find(index)
        return sentence.format(*family.words(k))

    def examples(self) -> Iterator[str]:
        """The last name of each kind, with its meaning."""
        stops = np.cumsum([count for _, count in self.blocks])
        return (f"{self[k]}: {self.meaning(k)}" for k in np.unique(stops[stops > 0]) - 1)
