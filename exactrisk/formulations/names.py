"""What a program's variables and constraints are called, and what each one says."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple

from exactrisk.data import Array
from exactrisk.threats import Groups

SHOWN = 30  # names in a list and terms in a sum, when printing


class Index(NamedTuple):
    """What tells the members of a family apart: a value for each, and how it reads in a name and in a sentence."""

    values: Array | Groups
    tag: Callable[[Any], str] | None = str
    words: Callable[[Any], str] = str


class Family:
    """A run of variables, with the dual's constraints; or a run of constraints, with the dual's variables.

    Each side is a symbol and a sentence, which the `indices` complete. A family without any has one member.
    """

    def __init__(self, own: tuple[str, str], dual: tuple[str, str], *indices: Index) -> None:
        self.own, self.dual, self.indices = own, dual, indices
        self.symbol, self.sentence = own
        self.count = len(indices[0].values) if indices else 1

    def __iter__(self) -> Iterator[str]:
        tags = (map(tag, values) for values, tag, _ in self.indices if tag)
        return map("_".join, zip(repeat(self.symbol, self.count), *tags, strict=True))

    def name(self, member: int) -> str:
        return "_".join([self.symbol, *(tag(values[member]) for values, tag, _ in self.indices if tag)])

    def meaning(self, member: int) -> str:
        return self.sentence.format(*(words(values[member]) for values, _, words in self.indices))


class Names(Sequence[str]):
    """The names of a program's variables or constraints. Each is made when it is asked for."""

    def __init__(self, *families: Family) -> None:
        self.families = families
        self.blocks = [(family.symbol, family.count) for family in families]

    def plus(self, families: Iterable[Family]) -> Names:
        return Names(*self.families, *families)

    def dual(self) -> Names:
        """What the dual calls the constraints of these variables, or the variables of these constraints."""
        return Names(*(Family(family.dual, family.own, *family.indices) for family in self.families))

    def __len__(self) -> int:
        return sum(count for _, count in self.blocks)

    def __iter__(self) -> Iterator[str]:
        return chain(*self.families)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        return Family.name(*self._find(index))

    def __repr__(self) -> str:
        shown = [*map(repr, self[:SHOWN]), "..."] if len(self) > SHOWN else map(repr, self)
        return f"[{', '.join(shown)}]"

    def _find(self, index: int) -> tuple[Family, int]:
        index = range(len(self))[index]
        for family in self.families:
            if index < family.count:
                return family, index
            index -= family.count
        raise IndexError(index)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self)}

    def meaning(self, index: int) -> str:
        """What entry `index` says, in one line."""
        return Family.meaning(*self._find(index))

    def examples(self) -> Iterator[str]:
        """The last name of each kind, with its meaning."""
        for family in self.families:
            if (last := family.count - 1) >= 0:
                yield f"{family.name(last)}: {family.meaning(last)}"
