"""Every constraint that an answer breaks. The checker stops at the first, and a student wants them all."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from exactrisk.data import Rationals, brief
from exactrisk.errors import CertificateError
from exactrisk.formulations.groups import all_groups, choices
from exactrisk.ledger import Ledger
from exactrisk.proof.check import group_costs
from exactrisk.threats import Geometry, Groups
from exactrisk.witnesses.finder import Finder

MOST_GROUPS = 200_000  # whose constraints are gone through one by one
EVEN_DEAR_ONES = 20_000  # groups, up to which those too dear to help the attacker are gone through too


class Flaw(NamedTuple):
    """A broken constraint. `part` is "attack" or "potentials"."""

    part: str
    rows: tuple[int, ...]
    message: str


def attack_flaws(geometry: Geometry, groups: Groups, masses: Rationals) -> Iterator[Flaw]:
    """The broken constraints of (3.6): those of the groups, of a shared budget, and of the rows."""
    data, threat, spent = geometry.data, geometry.threat, Fraction(0)
    for group, mass in zip(groups, masses, strict=True):
        try:
            spent += mass * group_costs(geometry, Groups.of([group]), Rationals.of([mass]), Finder(geometry))[0]
        except CertificateError as error:
            yield Flaw("attack", group, str(error))
    if threat.allowance is not None and spent > threat.allowance[0]:
        yield Flaw("attack", (), f"the mean cost is {brief(spent)}, and the budget allows {brief(threat.allowance[0])}")
    coverage = groups.coverage(masses, len(data))
    for row in np.flatnonzero((coverage - data.weights).numerators > 0).tolist():
        total, weight = brief(coverage[row]), brief(data.weights[row])
        yield Flaw("attack", (row,), f"the masses of row {row} add up to {total}, but its weight is {weight}")


def potential_flaws(geometry: Geometry, potentials: Rationals, multiplier: Fraction) -> Iterator[Flaw]:
    """The broken constraints of (3.13), small groups first. Too many groups raise a `LimitError`."""
    data = geometry.data
    for row in np.flatnonzero(potentials.numerators > potentials.denominator).tolist():
        yield Flaw("potentials", (row,), f"the potential of row {row} is {brief(potentials[row])}, which exceeds 1")
    if geometry.threat.allowance is not None:
        if not multiplier:  # no cost counts, and the checker's message says all
            return
        geometry = geometry.under(geometry.threat.priced(multiplier))
    many = choices(data.labels) > EVEN_DEAR_ONES
    groups, costs = all_groups(Ledger(geometry), limit=MOST_GROUPS, rows=np.arange(len(data)), useful_only=many)
    totals = Rationals(groups.sums(potentials.numerators), potentials.denominator)
    net = totals - costs
    for k in np.flatnonzero((net.numerators > net.denominator) & (groups.sizes > 1)).tolist():
        price = "" if geometry.hard else f" at a cost of {brief(costs[k])}"
        yield Flaw(
            "potentials",
            groups[k],
            f"the potentials of rows {list(groups[k])} add up to {brief(totals[k])}, "
            f"but they can meet{price}, so they may add up to {brief(1 + costs[k])} at most",
        )
