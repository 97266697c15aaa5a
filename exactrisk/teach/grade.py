"""What a student's attack or potentials prove, or which constraints they break."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from exactrisk.api import solve
from exactrisk.data import Dataset, Number, Rationals, brief, excerpt, read
from exactrisk.errors import CertificateError, InputError, LimitError
from exactrisk.ledger.given import GivenPlan, read_plan
from exactrisk.proof.check import attack_bound, potentials_bound
from exactrisk.results.solution import Solution
from exactrisk.runtime import interruptible
from exactrisk.teach.flaws import MOST_GROUPS, Flaw, attack_flaws, potential_flaws
from exactrisk.text import Fact, Record, Result
from exactrisk.threats import Data, Geometry, Groups, Labels, Priors, Threat, Weights, problem, takes_dataset
from exactrisk.threats.threat import parameter
from exactrisk.witnesses.finder import Finder

PRINTED = 200  # flaws


class Grade(Result):
    """`lower` is what the attack proves and `upper` what the potentials do: None if missing or flawed."""

    lower: Fraction | None
    upper: Fraction | None
    flaws: tuple[Flaw, ...]
    geometry: Geometry = field(repr=False)

    @property
    def valid(self) -> bool:
        return not self.flaws

    def __bool__(self) -> bool:
        return self.valid

    @property
    def status(self) -> str:
        """One of "invalid", "optimal" (the two bounds meet) and "bounded"."""
        if self.flaws:
            return "invalid"
        return "optimal" if self.lower == self.upper else "bounded"

    @property
    def best(self) -> bool:
        """Whether all that was handed in is valid, and proves the optimal risk itself."""
        return self.valid and {self.lower, self.upper} - {None} == {self.solution.risk}

    @cached_property
    def solution(self) -> Solution:
        """The true answer, to tell how good a bound is."""
        return solve(self.geometry.data, self.geometry.threat)

    def entries(self) -> Record:
        return {"status": self.status, "risk": self.lower if self.status == "optimal" else None} | super().entries()

    def facts(self) -> list[Fact]:
        return [*super().facts(), *((f"Not accepted ({flaw.part})", flaw.message) for flaw in self.flaws[:PRINTED])]

    def text(self, more: Sequence[Fact] = ()) -> str:
        lines = [f"Not accepted ({flaw.part}): {flaw.message}." for flaw in self.flaws[:PRINTED]]
        if len(self.flaws) > PRINTED:
            lines.append(f"... and {len(self.flaws) - PRINTED:,} more, which are in .flaws and in the JSON.")
        if self.lower is not None:
            lines.append(f"The attack proves that the optimal risk is at least {brief(self.lower)}.")
        if self.upper is not None:
            lines.append(f"The potentials prove that the optimal risk is at most {brief(self.upper)}.")
        if self.lower is not None and self.upper is not None:
            gap = self.upper - self.lower
            lines.append(f"A gap of {brief(gap)} remains." if gap else "The bounds meet, so both are optimal.")
        return "\n".join(lines)


@takes_dataset
def grade(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    attack: GivenPlan | None = None,
    potentials: Weights | Mapping[int, Number] = None,
    multiplier: Number | None = None,
    weights: Weights = None,
    priors: Priors = None,
) -> Grade:
    """Check an attack, potentials or both in exact arithmetic. A wrong answer is a result, not an error.

    `attack` lists (rows, mass), or maps rows to masses; weight that it does not use stays in place.
    `potentials` has one number a row. Rows count from 0, and the weights add up to 1.
    Under a Wasserstein ball, potentials come with the `multiplier` of the attacker's budget.
    """
    data, threat = problem(X, y, threat, weights, priors)
    if attack is None and potentials is None:
        raise InputError("there is nothing to grade: give an attack, potentials or both")
    if multiplier is not None and threat.allowance is None:
        raise threat.refusal("a multiplier", "it belongs to a budget that all moves share, as in a Wasserstein ball")
    if multiplier is None and threat.allowance is not None and potentials is not None:
        raise threat.refusal("potentials alone", "give the multiplier of its budget too")
    geometry, rate = threat.on(data), parameter(multiplier or 0, "the multiplier")
    flaws: list[Flaw] = []
    notes: list[str] = []

    def proved(
        part: str, check: Callable[..., Fraction], listed: Callable[..., Iterator[Flaw]], *answer: Any
    ) -> Fraction | None:
        """The checker alone accepts an answer. Only one that it refuses is searched for more flaws."""
        try:
            return check(geometry, *answer, Finder(geometry))
        except CertificateError as error:
            first = Flaw(part, error.rows, str(error))
        found: list[Flaw] = []
        try:
            found.extend(listed(geometry, *answer))
        except LimitError:
            notes.append(f"more than {MOST_GROUPS:,} groups can meet, so not every flaw of the {part} is listed")
        flaws.extend(found or [first])
        return None

    def job() -> Grade:
        lower = upper = None
        if attack is not None:
            lower = proved("attack", attack_bound, attack_flaws, *_read_attack(data, attack))
        if potentials is not None:
            check, listed = partial(potentials_bound, multiplier=rate), partial(potential_flaws, multiplier=rate)
            upper = proved("potentials", check, listed, _read_potentials(data, potentials))
        return Grade(lower, upper, tuple(flaws), geometry, notes=tuple(notes))

    return interruptible(job)


def _read_attack(data: Dataset, attack: Any) -> tuple[Groups, Rationals]:
    groups, given = read_plan(data, attack)
    masses = _vector(given, len(groups), "the masses", "group") if given else Rationals.of([])
    unused = data.weights - groups.coverage(masses, len(data))
    staying = np.flatnonzero(unused.numerators > 0)
    return Groups.join([groups, Groups.columns(staying)]), Rationals.join([masses, unused.take(staying)])


def _read_potentials(data: Dataset, potentials: Any) -> Rationals:
    if isinstance(potentials, Mapping):
        if unknown := potentials.keys() - set(range(len(data))):
            raise InputError(f"the potentials name row {excerpt(unknown.pop())}, and the rows are 0 to {len(data) - 1}")
        potentials = [potentials.get(row, 0) for row in range(len(data))]
    return _vector(potentials, len(data), "the potentials", "row")


def _vector(numbers: Any, count: int, name: str, owner: str) -> Rationals:
    array = read(numbers, name)
    if array.values.shape != (count,):
        raise InputError(f"{name} need {count:,} numbers, one a {owner}; their shape is {array.values.shape}")
    return array.rationals()
