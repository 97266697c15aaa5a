"""The command line. Each command is a module here, with `configure(parser)` and `run(arguments)`,
which returns a `Reply`.
"""

import gc
import io
import os
import sys
import threading
import time
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from exactrisk import __version__
from exactrisk.cli.reply import (
    BAD_INPUT,
    CLOSED_PIPE,
    FAILURE,
    FALSE_CERTIFICATE,
    INTERRUPTED,
    Reply,
    deliver,
    with_flags,
)
from exactrisk.errors import CertificateError, ExactRiskError, InputError, WriteError

COMMANDS = {
    "solve": "find the optimal adversarial risk, with a proof",
    "verify": "check a certificate against the data, in exact arithmetic",
    "bundle": "write a certificate, its exact data and a plain checker into a folder, for a paper's supplement",
    "curve": "find the risk at many budgets, its breakpoints, or the budget at which an accuracy is lost",
    "sweep": "solve many budgets, class pairs and resamples in parallel",
    "compare": "set Sinkhorn, or your own solver's results, beside the exact answer",
    "figure": "draw a figure of the two papers from exact solutions",
    "export": "write one of the papers' programs as an LP or MPS file",
    "attack": "save the optimal attack as NPZ or CSV",
    "audit": "judge a claimed accuracy or a linear model, and list what causes the risk",
    "tradeoff": "find the best pairs of miss rates that two classes can have under attack",
    "cross-entropy": "bound the least cross-entropy of any classifier under attack",
    "explain": "work through the primal, the dual and why they meet",
    "lessons": "write the course as notebooks, for students and for the teacher",
    "exercise": "make a small seeded exercise: its data, and a page to hand out",
    "grade": "say what bound an attack or potentials prove, or which constraints they break",
    "report": "write an interactive HTML report that works offline",
}


def main(words: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status. Only a false certificate gives 1."""
    try:
        status = _run(list(sys.argv[1:] if words is None else words))
        sys.stdout.flush()
        return status
    except CertificateError as error:
        return _fail(f"refused: {error}", FALSE_CERTIFICATE)
    except ExactRiskError as error:
        bad_input = isinstance(error, InputError) and not isinstance(error, WriteError)
        return _fail(f"error: {error}", BAD_INPUT if bad_input else FAILURE)
    except MemoryError:
        return _fail("error: memory limit: the job does not fit. Use fewer rows or a lower budget.", BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        return CLOSED_PIPE
    except OSError as error:
        return _fail(f"error: {error}", FAILURE)
    except Exception:
        return _fail(f"error: an unexpected failure; please report it.\n{traceback.format_exc()}", FAILURE)


def _run(words: list[str]) -> int:
    defaults = Namespace(words=words, started=time.monotonic(), time_limit=None, json=False, csv=None, plot=None)
    parser = ArgumentParser(
        prog="exactrisk", description="The lowest adversarial error that any classifier can reach, with a proof."
    )
    parser.add_argument("--version", action="version", version=f"exactrisk {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")
        if words[:1] == [name]:  # the other commands' imports would only cost time
            module = import_module(f"exactrisk.cli.{name.replace('-', '_')}")
            module.configure(command)
    arguments = parser.parse_args(words, defaults)
    from exactrisk.cli.paths import check_paths

    check_paths(arguments)
    try:
        return deliver(module.run(arguments), arguments)
    except WriteError as error:
        if error.result is not None:  # a long call has failed to save what it had proved
            deliver(Reply(error.result), arguments)
        raise


def _fail(message: str, status: int) -> int:
    with suppress(OSError):
        print(f"exactrisk: {with_flags(message)}", file=sys.stderr)
    return status


def console() -> None:
    """The installed command."""
    gc.set_threshold(100_000)  # a short run spends a fifth of its time collecting nothing, at import and at exit
    # Arrow's own allocator claims a gigabyte of address space, which a cap on memory then denies the solver.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does, for a name that it cannot encode
    status = main()
    gc.freeze()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    except OSError:  # Python would try again as it exits, and change the status
        os._exit(status)
    if any(thread.name.startswith("exactrisk") for thread in threading.enumerate()):
        os._exit(status)  # don't wait for work that a deadline has abandoned
    sys.exit(status)
