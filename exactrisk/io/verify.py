"""`verify`: read the data that a certificate speaks of, and hand both to the checker."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from exactrisk.data import DataOptions, Dataset, as_dataset, excerpt, listing
from exactrisk.data.numbers import first_rule
from exactrisk.errors import CertificateError, InputError, LimitError
from exactrisk.io.loading import load_as_recorded
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.verify import Claim, as_certificate, confirm
from exactrisk.results.proof import Proof
from exactrisk.runtime import PathLike, printable
from exactrisk.threats import Data, Labels, Priors, Weights

OLD_GUESS = (
    "A certificate of format 1 does not record which columns were used, and an earlier release may have guessed "
    "others. If so, it verifies once you name them with `features=` and `label=` (and `header=True` or `header=False`)."
)


def verify(
    certificate: Claim,
    X: Data | PathLike,
    y: Labels = None,
    *,
    weights: Weights = None,
    priors: Priors = None,
    **options: Any,
) -> Proof:
    """Check a certificate, or raise `CertificateError` and name the flaw.

    `X` is an array with labels `y`, or a `Dataset`. Of the data options that the certificate records, only its priors
    are applied to those, unless they have their own. A file or a bundled name is read with all of them, except where
    `options` (those of `load`) replace them. Floats are read as the certificate says, if that fits them.
    """
    return verify_against(as_certificate(certificate), X, y, weights, priors, options)


def verify_against(
    claim: Certificate,
    X: Any,
    y: Labels,
    weights: Weights,
    priors: Priors,
    options: dict[str, Any],
    announce: Callable[[Dataset], None] = lambda data: None,
) -> Proof:
    """`verify`, which shows the data to `announce` before the check."""
    is_file = isinstance(X, str | os.PathLike)
    if unusable := [name for name in options if not is_file or name not in vars(DataOptions())]:
        raise InputError(f"{listing(unusable)}: verify takes only the data options of load, and only with a file")
    reading = first_rule(claim.reading) if claim.format == 1 else claim.reading
    kind: dict[str, Any] = {"categorical": claim.threat.categorical, "mixed": claim.threat.mixed, "reading": reading}
    hints = [OLD_GUESS] if claim.format == 1 and is_file and os.path.isfile(X) and "features" not in options else []
    try:
        source = _load(claim, partial(load_as_recorded, X, typed=options, **kind), bool(options)) if is_file else X
        data = as_dataset(source, y, weights=weights, priors=priors, **kind)
        if not is_file and claim.options.priors and data.options.priors is None:
            data = _with_recorded_priors(claim, data)
        announce(data)
        hints = _differences(claim, data) + hints
        return Proof(confirm(claim, data), data)
    except CertificateError as error:
        message = " ".join([f"{str(error).rstrip('.')}.", *hints]) if hints else str(error)
        error.args = (printable(message),)
        raise
    except InputError as error:
        message = str(error) if claim.resolved.flags().isprintable() else printable(str(error))
        error.args = ("\n".join([message, *([] if isinstance(error, LimitError) else hints)]),)
        raise


def _with_recorded_priors(claim: Certificate, data: Dataset) -> Dataset:
    try:
        return data.with_priors(claim.options.priors)
    except InputError as error:
        raise CertificateError(f"the certificate was made with priors that do not fit this data: {error}") from None


def _load(claim: Certificate, read: Callable[[DataOptions], Dataset], overridden: bool) -> Dataset:
    """With the options that were typed, and the recorded outcome of each guess. The rest of the record must follow."""
    used = claim.options.settled_by(claim.resolved)
    try:
        data = read(used)
    except LimitError:
        raise
    except InputError as error:
        # If the file can be read without some of the recorded options, the certificate is at fault.
        for fewer in (replace(used, classes=(), per_class=None, scale=None, priors=None), DataOptions()):
            if fewer != used:
                with suppress(InputError):
                    read(fewer)
                    break
        else:
            raise
        raise CertificateError(f"the data options of the certificate do not fit this data: {error}") from None
    for name, recorded in vars(claim.resolved).items():
        if not overridden and recorded not in (vars(claim.options)[name], vars(used)[name], vars(data.resolved)[name]):
            typed, outcome = (DataOptions(**{name: value}).keywords() for value in (vars(used)[name], recorded))
            claimed, typed = outcome or f"no {name}", typed or "its options"
            raise CertificateError(f"the certificate records {claimed}, which does not follow from {typed}")
    return data


def _differences(claim: Certificate, data: Dataset) -> list[str]:
    """How the certificate's own data was read, where that may explain a refusal."""
    hints = []
    if claim.resolved not in (data.options, data.resolved):
        hints.append(f"The certificate was made with {claim.resolved.keywords() or 'no data options'}.")
    if claim.reading not in ("", data.points.reading):
        hints.append(f"It read the numbers as {excerpt(claim.reading)}, not {excerpt(data.points.reading)}.")
    if claim.rows not in ("", data.row_ranges()):
        hints.append(f"It used the rows {excerpt(claim.rows)}, not {excerpt(data.row_ranges())}.")
    return hints
