"""What a threat says of itself, before it meets any data."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

from exactrisk.data import Dataset, brief, exact, excerpt, parse, spell
from exactrisk.errors import InputError
from exactrisk.threats.norms import Norm
from exactrisk.threats.powers import float_root

LISTED = 12  # moves that a description spells out
THREATS: dict[str, type[Threat]] = {}  # by kind


class Threat(ABC):
    """The attacker's cost c(x, z). A subclass with a `kind` of its own can be read from a certificate."""

    kind: ClassVar[str]
    hard: bool = True  # every move is free or impossible
    categorical: bool = False  # the features are names rather than numbers
    mixed: bool = False  # a table may hold numbers, text and missing cells side by side
    allowance: tuple[Fraction, Fraction] | None = None  # bounds on a limit to the mean cost, if the moves share one
    norm: Norm | None = None  # if the cost depends on nothing but this norm of z - x
    power: Fraction = Fraction(1)  # of that norm, in a cost that is not hard

    # Only curves need these. The first two are enough for one, and the methods from `with_budget` on follow from them.
    budget_name: str | None = None  # if one number sets the threat's strength
    budget: Fraction | None = None  # that number, unless it is irrational
    degree: int = 1  # the power of the budget that is rational even then
    budget_step: Fraction | None = None  # if only multiples of this make a difference
    budget_bound: Fraction | None = None  # if every budget must be below this

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            THREATS[cls.kind] = cls

    @abstractmethod
    def on(self, data: Dataset) -> Any:
        """Its `Geometry` on this data."""

    def terms(self) -> dict[str, Any]:
        """The keyword arguments that make it again. Each is a Fraction, or else something that JSON holds."""
        raise NotImplementedError

    def to_json(self) -> dict[str, Any]:
        """Its `kind` and its terms, with fractions as text."""
        terms = self.terms().items()
        return {"kind": self.kind} | {name: spell(term) if isinstance(term, Fraction) else term for name, term in terms}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Threat:
        return cls(**cls.own_terms(fields))

    @classmethod
    def own_terms(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Without the keys that are none of its arguments."""
        return {name: fields[name] for name in inspect.signature(cls).parameters if name in fields}

    def __repr__(self) -> str:
        terms = (f"{name}={term!r}" for name, term in self.to_json().items() if name != "kind")
        return f"{type(self).__name__}({', '.join(terms)})"

    @property
    def subtracts_cost(self) -> bool:
        """Whether the risk is the error less what the attacker pays."""
        return not self.hard and self.allowance is None

    def priced(self, multiplier: Fraction) -> Threat:
        """The threat whose costs bound the potentials, given the multiplier of the `allowance`."""
        return self

    @property
    def family(self) -> str:
        """The threat in words, without its budget."""
        return self.kind

    def describe(self) -> str:
        """The threat in one line, with all its terms."""
        return self.family if self.budget is None else f"{self.family}, {self.budget_name} = {brief(self.budget)}"

    def rule(self) -> str:
        """What follows "The attacker" in a sentence."""
        return f"moves each point as the {self.describe()} allows"

    def flags(self) -> list[str] | None:
        """The words that state it on the command line, if any do."""
        return None

    def refusal(self, feature: str, remedy: str = "") -> InputError:
        """The error of a feature that cannot serve this threat."""
        return InputError(f"{feature} cannot serve the {self.describe()}" + (f"; {remedy}" if remedy else ""))

    def with_budget(self, budget: Any) -> Threat:
        """The same threat with another budget."""
        if self.budget_name is None:
            raise self.refusal("a change of budget", "it has none")
        return self.from_json(self.to_json() | {self.budget_name: exact(budget, self.budget_name)})

    @property
    def strength(self) -> Fraction:
        """The budget to the `degree`. Within a family the risk grows with it."""
        if self.budget is None:
            raise self.refusal("a change of budget", "it has none")
        return self.budget**self.degree

    def with_strength(self, strength: Fraction) -> Threat:
        return self.with_budget(strength)

    @cached_property
    def other_terms(self) -> dict[str, Any]:
        """What the threats of one family share: all their terms but the budget."""
        any_budget = Fraction(1, 2)  # a penalty has no 0, and a cosine ball no 1
        return (self if self.budget_name is None else self.with_budget(any_budget)).to_json()

    def is_within(self, other: Threat) -> bool:
        """Whether this is the other threat, with the same budget or a smaller one."""
        return self.other_terms == other.other_terms and (self.budget_name is None or self.strength <= other.strength)

    @property
    def position(self) -> float:
        """The budget as a float to plot."""
        return float_root(self.strength, self.degree) if self.budget is None else float_root(self.budget, 1)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Threat) and self.to_json() == other.to_json()

    def __getstate__(self) -> dict[str, Any]:
        """Without what is only cached, which scikit-learn would take for a change of its parameter."""
        return {name: value for name, value in vars(self).items() if name != "other_terms"}

    def __hash__(self) -> int:
        return hash(self.kind)


def read_threat(fields: dict[str, Any]) -> Threat:
    """The threat that wrote this JSON."""
    if not isinstance(fields["kind"], str) or fields["kind"] not in THREATS:
        raise InputError(f"the kind of threat must be one of {', '.join(THREATS)}, not {excerpt(fields['kind'])}")
    return THREATS[fields["kind"]].from_json(fields)


def json_number(value: Any, name: str) -> Fraction:
    """A number of a threat's JSON. A float would leave open which number is meant."""
    if type(value) not in (str, int, Fraction):
        raise InputError(f"{name} must be text or a whole number, not {excerpt(value)}")
    return parse(value) if isinstance(value, str) else Fraction(value)


def parameter(value: Any, name: str, least: int = 0) -> Fraction:
    """A number that the user gives to a threat."""
    number = value if isinstance(value, Fraction) else exact(value, name)  # a check never guesses
    if number < least:
        raise InputError(f"{name} must be {least} or more, not {brief(number)}")
    return number
