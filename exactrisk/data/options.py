"""The options that make a data set of a file."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath
from typing import Any

from exactrisk.data.arrays import is_list
from exactrisk.data.rationals import excerpt, listing
from exactrisk.runtime.quoting import fingerprint

GUESSED = ("label", "features", "weight", "sheet", "header")  # the options that a reader may fill in


@dataclass(frozen=True)
class DataOptions:
    """The arguments of `load`, as a certificate records them."""

    label: str | None = None
    labels: str | None = None  # a second file
    features: tuple[str, ...] = ()
    weight: str | None = None
    priors: str | None = None
    drop: tuple[str, ...] = ()
    sheet: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    complete_rows: bool | None = None
    classes: tuple[str, ...] = ()
    per_class: int | None = None
    scale: str | None = None

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value not in (None, ())}

    @property
    def settle_columns(self) -> bool:
        return bool(self.features and (self.label or self.labels))

    def settled_by(self, resolved: DataOptions) -> DataOptions:
        """These options, with the outcome of each guess that they leave open. What was typed stays."""
        guesses = {name: value for name, value in resolved.given().items() if name in GUESSED}
        beside = self.labels and PureWindowsPath(self.labels).name  # the name alone, from a path of any system
        return replace(replace(self, **guesses | self.given()), labels=beside)

    def overridden(self, **given: Any) -> DataOptions:
        """With other values. A column that gets a new role is no longer among the recorded features."""
        if {"label", "weight", "drop"} & given.keys() and "features" not in given:
            given["features"] = ()
        return replace(self, **_frozen(given))

    def flags(self) -> str:
        """The options as they are typed on the command line."""
        return shlex.join(word for name, value in self.given().items() for word in _words(name, value))

    def brief(self) -> str:
        """The same for a statement: without control characters, and with a fingerprint in place of a long list."""
        words = (
            shlex.quote(word) if word.isprintable() and len(word) <= 100 else listing(word.split(","), 6)
            for word in shlex.split(self.flags())
        )
        text = " ".join(words)
        return text if text == self.flags() else f"{text} ({fingerprint(self.given())})"

    def keywords(self) -> str:
        """The options as a message names them, such as `header=False`."""
        values = {name: value.split(",") if isinstance(value, str) else value for name, value in self.given().items()}
        return " ".join(f"`{name}={typed(value) if is_list(value) else value}`" for name, value in values.items())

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


def typed(names: Sequence[str]) -> str:
    """The value of an option in a message, such as `'a,b'`."""
    return repr(listing(names, separator=","))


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
