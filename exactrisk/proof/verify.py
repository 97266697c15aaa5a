"""Check a certificate against data, from nothing but the two."""

from __future__ import annotations

import os
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import brief
from exactrisk.errors import CertificateError, InputError, LimitError, NotOptimalError
from exactrisk.proof.bounds import checked
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.terms import terms_line
from exactrisk.runtime.files import PathLike
from exactrisk.runtime.watch import interruptible
from exactrisk.threats import Threat
from exactrisk.threats.base import Geometry


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """A certificate that the checker has accepted for this data."""

    certificate: Certificate
    data: Dataset

    def __post_init__(self) -> None:
        if self.certificate.stamp != self.data.identity:
            raise RuntimeError("a solver has slipped: the certificate has not been checked on this data")

    @property
    def lower(self) -> Fraction:
        return self.certificate.lower

    @property
    def upper(self) -> Fraction:
        return self.certificate.upper

    @property
    def threat(self) -> Threat:
        return self.certificate.threat

    @property
    def deterministic(self) -> bool:
        """Whether the bounds are on the best classifier that does not randomize."""
        return self.certificate.deterministic

    @property
    def status(self) -> str:
        return "optimal" if self.lower == self.upper else "bounded"

    @property
    def risk(self) -> Fraction:
        if self.lower != self.upper:
            raise NotOptimalError(
                f"the risk is only known to lie between {brief(self.lower)} and {brief(self.upper)}; "
                "use .lower and .upper"
            )
        return self.lower

    def __repr__(self) -> str:
        bounds = f"= {brief(self.lower)}"
        if self.lower != self.upper:
            bounds = f"in [{brief(self.lower)}, {brief(self.upper)}]"
        claim = f"{self.status}, {self.certificate.subject} {bounds}"
        return f"<{type(self).__name__}: {claim}, {terms_line(self.data, self.threat)}>"


def as_certificate(source: Certificate | PathLike | dict[str, Any]) -> Certificate:
    if isinstance(source, Certificate):
        source = source.to_json()  # the reader enforces the shapes that the checker relies on
    return Certificate.load(source) if isinstance(source, str | os.PathLike) else Certificate.from_json(source)


def confirm(claim: Certificate, data: Dataset) -> Proof:
    """The proof, unless the checker raises `CertificateError`."""
    return Proof(interruptible(lambda: checked(claim, _geometry(claim.threat, data))), data)


def _geometry(threat: Threat, data: Dataset) -> Geometry:
    try:
        return threat.on(data)
    except LimitError:
        raise
    except InputError as error:
        raise CertificateError(f"the threat of the certificate does not fit this data: {error}") from None
