"""`verify`: read the data that a certificate speaks of, and hand both to the checker."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from exactrisk.data.dataset import Dataset, as_dataset
from exactrisk.data.numbers import first_rule
from exactrisk.data.options import DataOptions
from exactrisk.data.rationals import excerpt, listing
from exactrisk.errors import CertificateError, InputError, LimitError
from exactrisk.io.loading import load
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.verify import Proof, as_certificate, confirm
from exactrisk.runtime.files import PathLike
from exactrisk.runtime.quoting import printable

OLD_GUESS = (
    "A certificate of format 1 does not record which columns were used, and an earlier release may have guessed "
    "others. If so, it verifies once you name them with --features and --label (and --header or --no-header)."
)
COLUMN_OPTIONS = ("label", "labels", "features", "weight", "drop", "header", "skip_rows", "complete_rows")


def verify(
    certificate: Certificate | PathLike | dict[str, Any],
    X: Any,
    y: Any = None,
    *,
    weights: Any = None,
    priors: Any = None,
    **options: Any,
) -> Proof:
    """Check a certificate, or raise `CertificateError` and name the flaw.

    `X` is an array with labels `y`, or a `Dataset`; no data option is applied to either. A file or a
    bundled name is read with the data options that the certificate records, except where `options`
    (those of `load`) replace them. Floats are read as the certificate says, if that fits them.
    """
    return verify_against(as_certificate(certificate), X, y, weights, priors, options)


def verify_against(
    claim: Certificate,
    X: Any,
    y: Any,
    weights: Any,
    priors: Any,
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
        source = _load_as_recorded(claim, partial(load, X, **kind), options) if is_file else X
        data = as_dataset(source, y, weights=weights, priors=priors, **kind)
        announce(data)
        hints = _differences(claim, data) + hints
        return confirm(claim, data)
    except CertificateError as error:
        message = " ".join([f"{str(error).rstrip('.')}.", *hints]) if hints else str(error)
        error.args = (printable(message),)
        raise
    except InputError as error:
        message = str(error) if claim.resolved.flags().isprintable() else printable(str(error))
        error.args = ("\n".join([message, *([] if isinstance(error, LimitError) else hints)]),)
        raise


def _load_as_recorded(claim: Certificate, read: Callable[..., Dataset], options: dict[str, Any]) -> Dataset:
    """If the file can be read only without some of the recorded options, the certificate is at fault."""
    chosen = claim.resolved.overridden(**options).given()
    try:
        return read(**chosen)
    except LimitError:
        raise
    except InputError as error:
        columns = {name: value for name, value in chosen.items() if name in COLUMN_OPTIONS}
        for fewer in (columns | options, options):
            if fewer.keys() != chosen.keys():
                with suppress(InputError):
                    read(**fewer)
                    break
        else:
            raise
        raise CertificateError(f"the data options of the certificate do not fit this data: {error}") from None


def _differences(claim: Certificate, data: Dataset) -> list[str]:
    """How the certificate's own data was read, where that may explain a refusal."""
    hints = []
    if claim.resolved not in (data.options, data.resolved):
        hints.append(f"The certificate was made with {claim.resolved.brief()[:500] or 'no data options'}.")
    if claim.reading not in ("", data.points.reading):
        hints.append(f"It read the numbers as {excerpt(claim.reading)}, not {excerpt(data.points.reading)}.")
    if claim.rows not in ("", data.row_ranges()):
        hints.append(f"It used the rows {excerpt(claim.rows)}, not {excerpt(data.row_ranges())}.")
    return hints
