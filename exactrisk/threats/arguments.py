"""The arguments that most calls start with: their types, and their one reader."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeAlias, TypeVar

from numpy.typing import ArrayLike

from exactrisk.data import Dataset, Number, as_dataset, excerpt
from exactrisk.errors import InputError
from exactrisk.threats.threat import Threat

# One point a row: an array, a data frame, a tensor or nested lists. A Dataset has its labels too.
Data: TypeAlias = Dataset | ArrayLike
# One label a row. After a Dataset, the next argument stands here.
Labels: TypeAlias = ArrayLike | Threat | None
Weights: TypeAlias = ArrayLike | Sequence[Number] | None  # one a row
Priors: TypeAlias = Weights | Mapping[Any, Number]  # "equal", or each class's share: in sorted order, or by label

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def takes_dataset(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Let a `Dataset` stand for the arguments `X, y`, so that the later ones move up one place."""
    y = list(inspect.signature(function).parameters).index("y")

    @wraps(function)
    def call(*given: Any, **named: Any) -> Returned:
        if len(given) > y and isinstance(given[y - 1], Dataset) and given[y] is not None:
            if len(given) >= function.__code__.co_argcount:
                raise InputError("a Dataset has its own labels: leave out y")
            given = (*given[:y], None, *given[y:])
        return function(*given, **named)

    return call


def problem(
    X: Data, y: Labels, threat: object, weights: Weights = None, priors: Priors = None
) -> tuple[Dataset, Threat]:
    """The data as the threat needs it, and the threat."""
    if isinstance(y, Threat):
        raise InputError("the labels y are missing")
    threat = as_threat(threat)
    return as_dataset(X, y, weights=weights, priors=priors, categorical=threat.categorical, mixed=threat.mixed), threat


def as_threat(given: object) -> Threat:
    if not isinstance(given, Threat):
        raise InputError(f"the threat must be one such as Ball(0.1) or Penalty(2), not {excerpt(given)}")
    return given
