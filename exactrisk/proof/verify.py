"""Check a certificate against data, from nothing but the two."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

from exactrisk.data import Dataset
from exactrisk.errors import CertificateError, InputError, LimitError
from exactrisk.proof.bounds import checked
from exactrisk.proof.certificate import Certificate
from exactrisk.runtime import PathLike, interruptible
from exactrisk.threats import Geometry, Threat

Claim: TypeAlias = Certificate | PathLike | dict[str, Any]  # a certificate, its file or its JSON


def as_certificate(source: Claim) -> Certificate:
    source = getattr(source, "certificate", source)  # a solution stands for its own
    if isinstance(source, Certificate):
        source = source.to_json()  # the reader enforces the shapes that the checker relies on
    return Certificate.load(source) if isinstance(source, str | os.PathLike) else Certificate.from_json(source)


def confirm(claim: Certificate, data: Dataset) -> Certificate:
    """A stamped copy, unless the checker raises `CertificateError`."""
    return interruptible(lambda: checked(claim, _geometry(claim.threat, data)))


def _geometry(threat: Threat, data: Dataset) -> Geometry:
    try:
        return threat.on(data)
    except LimitError:
        raise
    except InputError as error:
        raise CertificateError(f"the threat of the certificate does not fit this data: {error}") from None
