"""The options that make a data set of a file."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, replace
from typing import Any

from exactrisk.data.rationals import excerpt, listing


@dataclass(frozen=True)
class DataOptions:
    """The arguments of `load`, as a certificate records them."""

    label: str | None = None
    labels: str | None = None  # a second file
    features: tuple[str, ...] = ()
    weight: str | None = None
    priors: str | None = None
    drop: tuple[str, ...] = ()
    header: bool | None = None
    skip_rows: int | None = None
    complete_rows: bool | None = None
    classes: tuple[str, ...] = ()
    per_class: int | None = None
    scale: str | None = None

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value not in (None, ())}

    def overridden(self, **given: Any) -> DataOptions:
        """With other values. A column that gets a new role is no longer among the recorded features."""
        if {"label", "weight", "drop"} & given.keys() and "features" not in given:
            given["features"] = ()
        return replace(self, **_frozen(given))

    def flags(self) -> str:
        """The options as they are typed on the command line."""
        return shlex.join(word for name, value in self.given().items() for word in _words(name, value))

    def brief(self) -> str:
        """The same for a statement: without the middle of a long list, and without control characters."""
        return " ".join(
            shlex.quote(word) if word.isprintable() and len(word) <= 100 else listing(word.split(","), 6)
            for word in shlex.split(self.flags())
        )

    @classmethod
    def from_json(cls, given: dict[str, Any]) -> DataOptions:
        """Raises `ValueError` for an unknown option, or a value of the wrong type."""
        options = _frozen(given)
        for name, value in options.items():
            if name not in cls.__annotations__:
                raise ValueError(f"{excerpt(name)} is not a data option")
            texts = isinstance(value, tuple) and all(isinstance(text, str) for text in value)
            if not cls.__annotations__[name].startswith("tuple" if texts else f"{type(value).__name__} "):
                raise ValueError(f"the data option {name} cannot be {excerpt(value)}")
        return cls(**options)


def _frozen(given: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}


def _words(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        return [flag if value else f"--no-{flag[2:]}"]
    texts = [str(value)]
    if isinstance(value, tuple):
        texts = list(value) if any("," in text for text in value) else [",".join(value)]
    return [word for text in texts for word in ([f"{flag}={text}"] if text.startswith("-") else [flag, text])]
