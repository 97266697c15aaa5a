"""What `verify` returns, and what every solution is."""

from fractions import Fraction
from typing import Any

from exactrisk.data import Dataset, brief
from exactrisk.errors import NotOptimalError
from exactrisk.proof.bounds import require_checked
from exactrisk.proof.certificate import Certificate
from exactrisk.text import Fact, Record, Result, interval, terms
from exactrisk.text.statements import terms_line
from exactrisk.threats import Threat


def known_risk(lower: Fraction, upper: Fraction, subject: str = "the risk") -> Fraction:
    if lower != upper:
        known = f"between {brief(lower)} and {brief(upper)}"
        raise NotOptimalError(f"{subject} is only known to lie {known}; use .lower and .upper")
    return lower


class Bounded:
    """Bounds on a risk."""

    lower: Any
    upper: Any

    @property
    def status(self) -> str:
        """Either "optimal", if the bounds meet, or "bounded"."""
        return "optimal" if self.lower == self.upper else "bounded"

    @property
    def risk(self) -> Fraction:
        """Raises `NotOptimalError` unless the bounds meet."""
        return known_risk(self.lower, self.upper)

    def bounds_record(self) -> Record:
        """Both bounds; the risk, or None if it is only bounded; and the status."""
        risk = self.lower if self.lower == self.upper else None
        return {"lower": self.lower, "upper": self.upper, "risk": risk, "status": self.status}


class Proof(Bounded, Result):
    """A certificate that the checker has accepted for this data."""

    certificate: Certificate
    data: Dataset

    def __post_init__(self) -> None:
        require_checked(self.data, self.certificate)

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

    def entries(self) -> Record:
        return self.bounds_record() | {"deterministic": self.deterministic, "threat": self.threat, "data": self.data}

    def facts(self) -> list[Fact]:
        return [("Certificate", "valid"), *statement(self)]

    def __repr__(self) -> str:
        bounds = (
            f"= {brief(self.lower)}" if self.lower == self.upper else f"in [{brief(self.lower)}, {brief(self.upper)}]"
        )
        claim = f"{self.status}, {self.certificate.subject} {bounds}"
        return f"<{type(self).__name__}: {claim}, {terms_line(self.data, self.threat)}>"


def statement(proof: Proof) -> list[Fact]:
    """What has been proved."""
    # A valid certificate may state bounds of any size, but a risk lies in [0, 1].
    lower, upper = max(proof.lower, Fraction(0)), min(proof.upper, Fraction(1))
    accuracy = "Best accuracy plus attack cost" if proof.threat.subtracts_cost else "Best robust accuracy"
    gap = "0," if proof.lower == proof.upper else f"{float(upper - lower):.3g}, and both bounds are"
    facts = terms(proof.data, proof.threat)
    if proof.deterministic:
        facts.append(("Classifiers", "deterministic only; a randomized one may do better"))
    return [
        *facts,
        (f"Optimal {proof.certificate.subject}", interval(lower, upper)),
        (accuracy, interval(1 - upper, 1 - lower)),
        ("Status", f"{proof.status}: the gap is {gap} checked in exact arithmetic"),
    ]
