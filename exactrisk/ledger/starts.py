"""Certificates of other budgets: an attack holds at every larger one, and potentials at every smaller one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, Protocol, TypeAlias

from exactrisk.data import excerpt
from exactrisk.errors import InputError
from exactrisk.ledger.ledger import Ledger
from exactrisk.proof.bounds import joined
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.verify import Claim, as_certificate
from exactrisk.runtime import tick
from exactrisk.threats import Threat


class HasCertificate(Protocol):
    @property
    def certificate(self) -> Certificate: ...


Start: TypeAlias = Claim | HasCertificate | Iterable[Claim | HasCertificate] | None


def read_starts(start: Any, threat: Threat) -> list[Certificate]:
    """The certificates in a `start` argument: one or several certificates, results or files."""
    if start is None:
        return []
    if isinstance(start, Iterable) and not isinstance(start, str | bytes | Mapping):
        return [certificate for part in start for certificate in read_starts(part, threat)]
    start = getattr(start, "certificate", start)
    if not isinstance(start, Certificate | str | os.PathLike | dict):
        raise InputError(f"start takes certificates, solutions or the names of files, not {excerpt(start)}")
    certificate = as_certificate(start)
    if certificate.threat.other_terms != threat.other_terms:
        raise InputError(
            f"the starting certificate is for another threat: {certificate.threat.describe()}. "
            "Only its budget may differ."
        )
    return [certificate]


def best_of(own: Certificate, others: list[Certificate]) -> Certificate:
    """Under `own`'s threat: the best attack of a budget that is no larger, and the best potentials of no smaller."""

    def excess(other: Certificate) -> Fraction:
        return Fraction(0) if own.threat.budget_name is None else other.threat.strength - own.threat.strength

    attack = max([own, *(other for other in others if excess(other) <= 0)], key=lambda one: one.lower)
    defence = min([own, *(other for other in others if excess(other) >= 0)], key=lambda one: one.upper)
    return joined(own.threat, attack, defence)


def resume(ledger: Ledger, seed: Certificate) -> None:
    """Have the ledger check what a certificate claims to do better."""
    if seed.lower > ledger.lower:
        tick("checking a known attack")
        ledger.offer_attack(seed.groups, seed.masses)
    if seed.upper < ledger.upper:
        tick("checking known potentials")
        if seed.threat.allowance is None:  # otherwise they depend on the multiplier
            ledger.conflicts()  # the solver needs them too
        ledger.offer_potentials(seed.potentials, seed.multiplier)
