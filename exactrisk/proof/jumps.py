"""The check that the risk under a hard threat is a given step function of the budget.

The risk never falls as the budget grows, and it changes only where some group starts to meet.
"""

from __future__ import annotations

from collections.abc import Sequence

from exactrisk.errors import CertificateError
from exactrisk.proof.check import require_hard
from exactrisk.proof.verify import Proof
from exactrisk.threats.base import Geometry


def check_jump(geometry: Geometry, below: Proof, at: Proof) -> None:
    """Raise `CertificateError` unless the risk is `below`'s from its budget until `at`'s, where it jumps.

    `geometry` is that of the proofs' data and family of threats, at any budget.
    """
    require_hard(geometry, "a breakpoint")
    _check_family(geometry, below, at)
    if not below.lower == below.upper < at.lower:
        raise CertificateError(f"the bounds show no jump at the {at.threat.describe()}")
    nearest = at.threat.with_strength(geometry.just_below(at.threat.strength))
    if below.threat.strength < nearest.strength:
        raise CertificateError(
            f"the risk may change between the {below.threat.describe()} and the {at.threat.describe()}"
        )


def check_steps(geometry: Geometry, starts: Sequence[Proof], ends: Sequence[Proof]) -> None:
    """Raise `CertificateError` unless each risk in `starts` holds from its budget until the next one's.

    `ends` has one proof fewer: of each step but the last, just below the next step.
    """
    if len(ends) != len(starts) - 1:
        raise CertificateError(f"{len(starts)} steps need {len(starts) - 1} ends, not {len(ends)}")
    _check_family(geometry, *starts)
    for start, end, following in zip(starts, ends, starts[1:], strict=False):
        check_jump(geometry, end, following)
        if start.lower != end.upper:
            raise CertificateError(f"the risk may change between the {start.threat.describe()} and the next step")


def _check_family(geometry: Geometry, *proofs: Proof) -> None:
    for proof in proofs:
        same_threat = proof.threat == geometry.threat.with_strength(proof.threat.strength)
        if proof.data is not geometry.data or not same_threat or proof.deterministic != proofs[0].deterministic:
            raise CertificateError(f"the proof for the {proof.threat.describe()} belongs to another curve")
