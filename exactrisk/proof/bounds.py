"""The best bounds that the checker has accepted so far.

A solver can offer an attack, potentials or a tree, and can read what is kept. It can set nothing. A `Proof`, and so
every solution, takes only a certificate that is stamped here.
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from exactrisk.data import Dataset, Rationals
from exactrisk.proof.certificate import Certificate, provenance
from exactrisk.proof.check import attack_bound, charge, check, check_deterministic, potentials_bound
from exactrisk.proof.conflicts import ConflictStore, same_table
from exactrisk.proof.tree import Node, tree_bound
from exactrisk.threats import Geometry, Group, Groups, Threat, Witnesses


class CheckedAttack(NamedTuple):
    lower: Fraction
    groups: Groups
    masses: Rationals
    points: dict[Group, Rationals]


class CheckedPotentials(NamedTuple):
    upper: Fraction
    potentials: Rationals
    separators: dict[Group, Rationals]
    multiplier: Fraction  # of the attacker's allowance, where the threat has one


class ProvedBounds:
    """They hold a certificate from the start: no point moves, and the heaviest class is always predicted.

    `deterministic` ones take only potentials of 0 and 1, and also a tree. Several may share a `store`.
    """

    def __init__(self, geometry: Geometry, store: ConflictStore | None = None, deterministic: bool = False) -> None:
        self.__geometry, self.__store, self.__deterministic = geometry, store or ConflictStore(), deterministic
        data = geometry.data
        rows, heaviest = np.flatnonzero(data.weights.numerators), np.argmax(data.class_weights.numerators)
        self.__attack = self.__checked_attack(Groups.columns(rows), data.weights.take(rows), Witnesses())
        self.__defence = self.__checked_potentials(Rationals.whole(data.labels == heaviest), Witnesses(), Fraction(0))
        self.__tree: tuple[Fraction, tuple[Node, ...]] = Fraction(0), ()

    @property
    def geometry(self) -> Geometry:
        return self.__geometry

    @property
    def data(self) -> Dataset:
        return self.__geometry.data

    @property
    def store(self) -> ConflictStore:
        return self.__store

    @property
    def attack(self) -> CheckedAttack:
        return self.__attack

    @property
    def defence(self) -> CheckedPotentials:
        return self.__defence

    @property
    def lower(self) -> Fraction:
        return max(self.__attack.lower, self.__tree[0])

    @property
    def upper(self) -> Fraction:
        return self.__defence.upper

    def witnesses(self) -> Witnesses:
        """The hints for one check. They need no trust, so a solver's subclass may find them on demand."""
        return Witnesses()

    def offer_attack(self, groups: Groups, masses: Rationals) -> Fraction:
        """Check a solution of (3.6), keep it unless it is worse, and return its bound."""
        return self.__keep_attack(self.__checked_attack(groups.sorted(), masses, self.witnesses()))

    def offer_potentials(self, potentials: Rationals, multiplier: Fraction = Fraction(0)) -> Fraction:
        """Likewise for a solution of (3.13). Raises `Violation`, which holds some violated groups."""
        defence = self.__checked_potentials(potentials, self.witnesses(), multiplier)
        if defence.upper <= self.__defence.upper:
            self.__defence = defence
        return defence.upper

    def offer_tree(self, nodes: tuple[Node, ...]) -> Fraction:
        """Likewise for a tree."""
        _require(self.__deterministic, "a tree bounds only deterministic classifiers")
        if (lower := tree_bound(self.__geometry, nodes)) >= self.__tree[0]:
            self.__tree = lower, nodes
        return lower

    def adopt_attack(self, other: ProvedBounds) -> None:
        """That of the same problem, with no second check."""
        _require(other.__geometry is self.__geometry, "the attack is for another problem")
        self.__keep_attack(other.__attack)

    def adopt_potentials(self, other: ProvedBounds, multiplier: Fraction = Fraction(0)) -> None:
        """Those of the same problem, or of the penalty that charges `multiplier` for the allowance."""
        own, their = self.__geometry, other.__geometry
        alike = same_table(own, their) and own.data is their.data and other.__deterministic >= self.__deterministic
        priced = their.threat.allowance is None and their.threat == own.threat.priced(multiplier)
        _require(alike and priced, "the potentials are for another problem")
        upper = other.__defence.upper + charge(own.threat, multiplier)
        if upper < self.__defence.upper:
            self.__defence = other.__defence._replace(upper=upper, multiplier=multiplier)

    def __checked_attack(self, groups: Groups, masses: Rationals, witnesses: Witnesses) -> CheckedAttack:
        masses = masses.frozen()
        return CheckedAttack(attack_bound(self.__geometry, groups, masses, witnesses), groups, masses, witnesses.points)

    def __checked_potentials(
        self, potentials: Rationals, witnesses: Witnesses, multiplier: Fraction
    ) -> CheckedPotentials:
        potentials = potentials.reduced().frozen()
        if self.__deterministic:
            check_deterministic(self.__geometry, potentials)
        upper = potentials_bound(self.__geometry, potentials, witnesses, self.__store, multiplier)
        return CheckedPotentials(upper, potentials, witnesses.separators, multiplier)

    def __keep_attack(self, attack: CheckedAttack) -> Fraction:
        if attack.lower >= self.__attack.lower:
            self.__attack = attack
        return attack.lower

    def certificate(self) -> Certificate:
        attack, defence, (bound, tree) = self.__attack, self.__defence, self.__tree
        claim = Certificate(
            threat=self.__geometry.threat,
            lower=max(attack.lower, bound),
            upper=defence.upper,
            groups=attack.groups,
            masses=attack.masses,
            potentials=defence.potentials,
            witnesses=Witnesses(attack.points, defence.separators),
            multiplier=defence.multiplier,
            deterministic=self.__deterministic,
            tree=tree if bound > attack.lower else (),
            **provenance(self.__geometry.data),
        )
        return _stamped(claim, self.__geometry.data)


def checked(claim: Certificate, geometry: Geometry) -> Certificate:
    """A stamped copy, unless the checker raises `CertificateError`."""
    _require(geometry.threat == claim.threat, "the geometry is that of another threat")
    check(claim, geometry)
    return _stamped(replace(claim), geometry.data)


def joined(threat: Threat, attack: Certificate, defence: Certificate) -> Certificate:
    """An unchecked claim: the lower bound of one certificate, and the upper bound of another."""
    lower: dict[str, Any] = {name: getattr(attack, name) for name in ("lower", "groups", "masses", "tree")}
    witnesses = Witnesses(attack.witnesses.points, defence.witnesses.separators)
    return replace(defence, threat=threat, witnesses=witnesses, **lower)


def carried(data: Dataset, threat: Threat, attack: Certificate, defence: Certificate) -> Certificate:
    """The same, stamped: an attack holds at every larger budget, and potentials at every smaller one."""
    require_checked(data, attack, defence)
    _require(attack.deterministic == defence.deterministic, "the bounds are about different classifiers")
    _require(attack.lower <= 0 or attack.threat.is_within(threat), "the attack needs a larger budget")
    trivial = defence.upper >= 1 - max(data.class_weights)
    _require(trivial or threat.is_within(defence.threat), "the potentials need a smaller budget")
    return _stamped(joined(threat, attack, defence), data)


def require_checked(data: Dataset, *claims: Certificate) -> None:
    _require(all(claim.stamp == data.identity for claim in claims), "a certificate has not been checked on this data")


def _stamped(claim: Certificate, data: Dataset) -> Certificate:
    object.__setattr__(claim, "stamp", data.identity)
    return claim


def _require(condition: bool, slip: str) -> None:
    if not condition:
        raise RuntimeError(f"a solver has slipped: {slip}")
