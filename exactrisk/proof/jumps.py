"""The checks that a few proofs give the risk at every budget between theirs.

The risk never falls as the budget grows. Under a hard threat it changes only where some group starts to meet.
Under a threat with an allowance it is concave in that, since attacks can be mixed.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from exactrisk.errors import CertificateError
from exactrisk.proof.certificate import Certificate
from exactrisk.threats import Geometry
from exactrisk.threats.abilities import Stepped


def check_jump(geometry: Geometry, below: Certificate, at: Certificate) -> None:
    """Raise `CertificateError` unless the risk is `below`'s from its budget until `at`'s, where it jumps.

    `geometry` is that of the proofs' data and family of threats, at any budget.
    """
    if not (geometry.hard and isinstance(geometry, Stepped)):
        raise CertificateError(f"the {geometry.threat.family} has no breakpoints that can be checked")
    _check_family(geometry, below, at)
    if not below.lower == below.upper < at.lower:
        raise CertificateError(f"the bounds show no jump at the {at.threat.describe()}")
    nearest = at.threat.with_strength(geometry.just_below(at.threat.strength))
    if below.threat.strength < nearest.strength:
        raise CertificateError(
            f"the risk may change between the {below.threat.describe()} and the {at.threat.describe()}"
        )


def check_steps(geometry: Geometry, starts: Sequence[Certificate], ends: Sequence[Certificate]) -> None:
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


def check_corners(geometry: Geometry, corners: Sequence[Certificate]) -> None:
    """Raise `CertificateError` unless the risk is linear in the allowance from each proof to the next.

    Mixing two attacks reaches the line between them. The later proof's potentials bound the risk at every
    allowance by a line whose slope is their multiplier, and that must be the same line.
    """
    _check_family(geometry, *corners)
    for start, end in pairwise(corners):
        width = _allowance(end) - _allowance(start)
        if width <= 0 or end.lower != end.upper or end.upper - end.multiplier * width != start.lower:
            raise CertificateError(
                f"the risk may bend between the {start.threat.describe()} and the {end.threat.describe()}"
            )


def _allowance(proof: Certificate) -> Fraction:
    bounds = proof.threat.allowance
    if bounds is None or bounds[0] != bounds[1]:
        raise CertificateError(f"the {proof.threat.describe()} has no exact allowance, so it is no corner")
    return bounds[0]


def _check_family(geometry: Geometry, *proofs: Certificate) -> None:
    for proof in proofs:
        same_threat = proof.threat.other_terms == geometry.threat.other_terms
        if proof.stamp != geometry.data.identity or not same_threat or proof.deterministic != proofs[0].deterministic:
            raise CertificateError(f"the proof for the {proof.threat.describe()} belongs to another curve")
