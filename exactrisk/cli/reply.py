"""What a command returns, and the one function that prints and saves it."""

from __future__ import annotations

import ast
import json
import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from exactrisk.runtime import printable, write_text
from exactrisk.runtime.files import do_all

if TYPE_CHECKING:
    from exactrisk.text import Fact, Record, Result

FALSE_CERTIFICATE, BAD_INPUT, FAILURE, INTERRUPTED, CLOSED_PIPE = 1, 2, 3, 130, 141  # exit statuses
OTHER_FLAGS = {"mixed": "--move", "categorical": "--metric hamming"}  # for what `load` is told of the threat


@dataclass
class Reply:
    """A command prints its `text`, or else its `result` with any further `facts` or, as JSON, `entries`."""

    result: Result | None = None
    text: str | None = None
    facts: Sequence[Fact] = ()
    entries: Record = field(default_factory=dict)
    notes: Sequence[str] = ()  # beside those of the result
    save: Callable[[], object] | None = None  # the command's own files
    figure: Callable[[], Any] | None = None  # for --plot, unless it is the result's own
    status: int = 0


def deliver(reply: Reply, arguments: Namespace) -> int:
    """Save the files and print the answer. Each is done even if another fails."""
    result: Any = reply.result
    for note in [*(result.notes if result is not None else ()), *reply.notes]:
        print(f"note: {with_flags(printable(note))}", file=sys.stderr)

    def show() -> None:
        if arguments.csv == "-":
            print(result.csv(), end="")
        elif arguments.json:
            print(json.dumps(result.to_json() | reply.entries))
        elif text := result.text(reply.facts) if reply.text is None else reply.text:
            print(text)

    def save_table() -> None:
        if arguments.csv not in (None, "-"):
            write_text(arguments.csv, result.csv())

    def save_plot() -> None:
        if arguments.plot is not None:
            from exactrisk.plots.style import save

            save(reply.figure() if reply.figure else result.plot().figure, arguments.plot)

    do_all(reply.save, show, save_table, save_plot)
    return reply.status


def with_flags(message: str) -> str:
    """The message with a flag for each option that it names as Python does: `skip_rows=3`, `header=False`, `label=`."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2]
        if name in OTHER_FLAGS or value in ("", "True", "False"):
            return OTHER_FLAGS.get(name, f"--no-{name}" if value == "False" else f"--{name}")
        with suppress(ValueError, SyntaxError):  # text is quoted as a shell wants it
            value = shlex.quote(printable(str(ast.literal_eval(value))))
        return f"--{name} {value}"

    return re.sub(r"`([a-z_]+)=([^`\n]*)`", flag, message)
