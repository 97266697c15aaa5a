"""`verify`: read the data that a certificate speaks of, and hand both to the checker."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial
from typing import Any

from exactrisk.data.dataset import Dataset, as_dataset
from exactrisk.errors import CertificateError, InputError, LimitError
from exactrisk.io.loading import load
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.verify import Proof, as_certificate, confirm
from exactrisk.runtime.files import PathLike


def verify(
    certificate: Certificate | PathLike | dict[str, Any],
    X: Any,
    y: Any = None,
    *,
    weights: Any = None,
    priors: Any = None,
) -> Proof:
    """Check a certificate, or raise `CertificateError` and name the flaw.

    `X` is an array with labels `y`, or a `Dataset`; both are taken as they are. If it is a file or
    a bundled name, it is read with the data options that the certificate records.
    """
    claim = as_certificate(certificate)
    if isinstance(X, str | os.PathLike):
        X = load_as_recorded(claim, X)
    return confirm(claim, as_dataset(X, y, weights=weights, priors=priors, categorical=claim.threat.categorical))


def load_as_recorded(claim: Certificate, source: PathLike, **overrides: Any) -> Dataset:
    """The file, read with the certificate's data options except where others are given.

    If it can be read only without some of the recorded options, the certificate is at fault.
    """
    read = partial(load, source, categorical=claim.threat.categorical)
    recorded = claim.options.given()
    try:
        return read(**recorded | overrides)
    except InputError as error:
        columns = {name: recorded[name] for name in ("label", "weight", "drop") if name in recorded}
        for fewer in (columns, {}):
            if fewer | overrides != recorded | overrides and not isinstance(error, LimitError):
                with suppress(InputError):
                    read(**fewer | overrides)
                    break
        else:
            raise
        raise CertificateError(f"the data options of the certificate do not fit this data: {error}") from None
