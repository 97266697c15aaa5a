"""A command's long call: its options, its clock, and its progress on standard error."""

import math
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar

from exactrisk.cli.paths import Input, Output
from exactrisk.data import decimal
from exactrisk.errors import Interrupted, LimitError
from exactrisk.runtime import interruptible, printable
from exactrisk.runtime.watch import Stopped

Returned = TypeVar("Returned")

READING = 2.0  # seconds that reading the data gets under any time limit, since nothing is proved without it

SHARED: dict[str, dict[str, Any]] = {
    "--time-limit": {
        "type": float,
        "metavar": "S",
        "help": "stop after S seconds in all with proved bounds, as Ctrl-C does",
    },
    "--gap": {"metavar": "G", "help": "stop a solve once its bounds are this close, such as 0.01"},
    "--start": {
        "action": "append",
        "type": Input,
        "metavar": "FILE",
        "help": "go on from an earlier certificate, of this budget or another; may be repeated",
    },
    "--deterministic": {"action": "store_true", "help": "allow only classifiers that do not randomize"},
    "--json": {"action": "store_true", "help": "print one JSON object"},
    "--csv": {
        "nargs": "?",
        "const": "-",
        "type": Output,
        "metavar": "FILE",
        "help": "save the table as CSV; with no FILE, print it so",
    },
    "--plot": {"type": Output, "metavar": "FILE", "help": "save a picture: PNG, SVG or PDF"},
}


def add_shared(parser: ArgumentParser, *flags: str) -> None:
    for flag in flags:
        parser.add_argument(flag, **SHARED[flag])


def given(arguments: Namespace, *names: str) -> dict[str, Any]:
    """Some options, as the keyword arguments of the same names."""
    return {name: getattr(arguments, name) for name in names}


def time_left(arguments: Namespace, share: float = 1) -> float | None:
    """What remains of this share of --time-limit, which began with the command."""
    if (limit := arguments.time_limit) is None or not limit >= 0:
        return limit
    return max(0.0, share * limit - (time.monotonic() - arguments.started))


def read_in_time(read: Callable[[], Returned], arguments: Namespace) -> Returned:
    """Read the data within the command's --time-limit, if it has one."""
    if (left := time_left(arguments)) is None:
        return read()
    try:
        return interruptible(read, max(left, READING) if left >= 0 else left)
    except Stopped:
        raise LimitError(
            f"time limit: {arguments.time_limit:g} s ran out while the data was read, so nothing is proved. "
            "Allow more time, or save the data as NPZ or Parquet, which are quick to read."
        ) from None


def finished(arguments: Namespace, call: Callable[..., Returned], *leading: Any, **options: Any) -> Returned:
    """The call's result within --time-limit, or what it holds at Ctrl-C."""
    try:
        return call(*leading, **{"time_limit": time_left(arguments), "progress": ProgressLines()} | options)
    except Interrupted as stop:
        return stop.result


class ProgressLines:
    """Reports on standard error, from the second second on, ever less often."""

    def __init__(self, subject: str = "risk") -> None:
        self.subject, self.next = subject, 2.0

    def __call__(self, seconds: float, stage: str, lower: Fraction, upper: Fraction) -> None:
        if seconds >= self.next:
            self.next = seconds + min(1 + seconds / 5, 30)
            low, high = decimal(lower, 6, math.floor, pad=True), decimal(upper, 6, math.ceil, pad=True)
            print(
                f"{seconds:6.0f} s  {low} <= {self.subject} <= {high}  {printable(stage)}", file=sys.stderr, flush=True
            )
