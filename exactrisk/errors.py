"""The errors that exactrisk raises on purpose.

Messages and notes name an option as Python does, in backticks: `skip_rows=3`, or `label=`. The command line prints its
flag in that place.
"""

from collections.abc import Iterable
from typing import Any


class ExactRiskError(Exception):
    """Base class. The message names the cause and, where there is one, the remedy."""


class InputError(ExactRiskError, ValueError):
    """The data, a budget or an option is wrong or ambiguous."""


class LimitError(InputError):
    """The job would outgrow a stated limit, such as the free memory."""


class WriteError(InputError):
    """A file could not be written. If a long call was to save it, what that had proved is in `result`."""

    result: Any = None


class CertificateError(ExactRiskError, ValueError):
    """A certificate is damaged, or its bounds do not follow. `rows` are those of a broken constraint."""

    def __init__(self, message: str, rows: Iterable[int] = ()) -> None:
        super().__init__(message)
        self.rows = tuple(rows)


class NotOptimalError(ExactRiskError):
    """The exact risk was asked of a result that only bounds it."""


class SolverError(ExactRiskError):
    """HiGHS failed, or its answer could not be made exact."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C still stops the user's program, but what the call had proved is in `result`."""

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "the bounds proved so far are in this exception's .result"
