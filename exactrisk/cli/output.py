"""Tables, notes and progress, and the clock that they go by."""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, TypeVar

from exactrisk import cli
from exactrisk.cli.paths import Output
from exactrisk.data.rationals import decimal
from exactrisk.errors import InputError, Interrupted, LimitError, WriteError
from exactrisk.results.style import check_picture_path, save
from exactrisk.runtime.files import do_all, records_csv, write_text
from exactrisk.runtime.quoting import printable
from exactrisk.runtime.watch import Stopped, interruptible

Result = TypeVar("Result")

READING = 2.0  # seconds that reading the data gets under any time limit, since nothing is proved without it


def add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_csv_option(parser)


def add_csv_option(parser: argparse.ArgumentParser) -> None:
    words = "save the table as CSV; with no FILE, print it so"
    parser.add_argument("--csv", nargs="?", const="-", type=Output, metavar="FILE", help=words)


def check_table_options(arguments: argparse.Namespace) -> None:
    if arguments.json and arguments.csv == "-":
        raise InputError("--json and --csv cannot both print; give --csv a file")
    if getattr(arguments, "plot", None) is not None:
        check_picture_path(arguments.plot)


def print_table(
    arguments: argparse.Namespace,
    text: str,
    fields: dict[str, Any],
    records: list[dict[str, Any]],
    figure: Callable[[], Any] = lambda: None,
) -> None:
    """Print a result, and save what --csv and --plot ask for."""
    shown = json.dumps(fields, default=str) if arguments.json else text
    plot = getattr(arguments, "plot", None)
    do_all(
        partial(print, records_csv(records) if arguments.csv == "-" else f"{shown}\n", end=""),
        None if arguments.csv in (None, "-") else partial(write_text, arguments.csv, records_csv(records)),
        plot and (lambda: save(figure(), plot)),
    )


def time_left(limit: float | None) -> float | None:
    """What remains of a time limit that began with the command."""
    return limit if limit is None or not limit >= 0 else max(0.0, limit - (time.monotonic() - cli.started))


def read_in_time(read: Callable[[], Result], arguments: argparse.Namespace) -> Result:
    """Read the data within the command's --time-limit, if it has one."""
    limit = getattr(arguments, "time_limit", None)
    if (left := time_left(limit)) is None:
        return read()
    try:
        return interruptible(read, max(left, READING) if left >= 0 else left)
    except Stopped:
        raise LimitError(
            f"time limit: {limit:g} s ran out while the data was read, so nothing is proved. "
            "Allow more time, or save the data as NPZ or Parquet, which are quick to read."
        ) from None


def note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)


def finished(
    job: Callable[..., Any],
    arguments: argparse.Namespace,
    progress: Callable[..., None] | None = None,
    share: float = 1,
) -> Any:
    """The job's result within --time-limit, or what it holds at Ctrl-C, with progress and notes on standard error."""
    limit = arguments.time_limit
    try:
        result = job(time_limit=time_left(limit and share * limit), progress=progress or ProgressLines())
    except Interrupted as stop:
        result = stop.result
    except WriteError as error:  # it ends the command, once the result has been printed
        result, arguments.unsaved = error.result, error
    for text in result.notes:
        note(text)
    return result


class ProgressLines:
    """Reports on standard error, from the second second on, ever less often."""

    def __init__(self) -> None:
        self.next = 2.0

    def __call__(self, seconds: float, stage: str, lower: Fraction, upper: Fraction) -> None:
        if seconds >= self.next:
            self.next = seconds + min(1 + seconds / 5, 30)
            low, high = decimal(lower, 6, math.floor, pad=True), decimal(upper, 6, math.ceil, pad=True)
            print(f"{seconds:6.0f} s  {low} <= risk <= {high}  {printable(stage)}", file=sys.stderr, flush=True)
