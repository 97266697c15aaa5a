"""The first arguments of every call."""

from typing import Any

from exactrisk.data.dataset import Dataset, as_dataset
from exactrisk.data.rationals import excerpt
from exactrisk.errors import InputError
from exactrisk.threats.threat import Threat


def problem(
    X: Any, y: Any = None, threat: Any = None, weights: Any = None, priors: Any = None
) -> tuple[Dataset, Threat]:
    """The data and the threat of a call written `(X, y, threat)` or `(dataset, threat)`."""
    if threat is None and isinstance(y, Threat):
        y, threat = None, y
    if not isinstance(threat, Threat):
        raise InputError(f"the threat must be one such as Ball(0.1) or Penalty(2), not {excerpt(threat)}")
    return as_dataset(X, y, weights=weights, priors=priors, categorical=threat.categorical, mixed=threat.mixed), threat
