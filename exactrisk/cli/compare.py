"""`exactrisk compare`"""

import argparse
import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.paths import Input
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished, given
from exactrisk.comparison.compare import DEFAULT_REGS, compare
from exactrisk.comparison.sinkhorn import FORMS
from exactrisk.errors import InputError

FORM_HELP = "strata (the default): a mass for each group of rows that can meet; mot: the paper's dense transport tensor"


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument_group("Sinkhorn").add_argument
    defaults = ",".join(map(str, DEFAULT_REGS))
    add("--reg", nargs="+", action="extend", metavar="R", help=f"the regularizations (default: {defaults})")
    add(
        "--plain",
        action=argparse.BooleanOptionalAction,
        help="run only the textbook iteration, or only the one with Newton steps (default: both)",
    )
    add("--form", choices=FORMS, default="strata", help=FORM_HELP)
    add("--largest", type=int, metavar="L", help="cap the size of a group (default: no cap)")
    add = parser.add_argument_group(
        "your own solver", "FILE is NPY, CSV or JSON. With any of these, Sinkhorn runs only if --reg is given."
    ).add_argument
    add("--estimate", metavar="RISK", help="your estimate of the risk")
    add(
        "--plan",
        type=Input,
        metavar="FILE",
        help="a matrix that couples two classes, the tensor, a mass for each group, or JSON: [[rows, mass], ...]",
    )
    add(
        "--potentials",
        type=Input,
        metavar="FILE",
        help="your dual variables: one for each row, or a line for each marginal, as POT's u and v",
    )
    add_shared(parser, "--time-limit", "--json", "--csv", "--plot")


def run(arguments: Namespace) -> Reply:
    options = given(arguments, "plain", "estimate", "form", "largest")
    options["reg"] = arguments.reg and ",".join(arguments.reg).split(",")
    options |= {"plan": _read(arguments.plan, "groups"), "potentials": _read(arguments.potentials, "potentials")}
    comparison = finished(arguments, compare, *read_problem(arguments), **options)
    return Reply(comparison, figure=comparison.figure)


def _read(name: str | None, key: str) -> Any:
    """A file of bare numbers. JSON may hold them under `key`, as a certificate does."""
    if name is None:
        return None
    path = Path(name)
    try:
        if path.suffix.lower() == ".npy":
            return np.load(path, allow_pickle=False)
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() != ".json":
            return [line.replace(",", " ").split() for line in text.splitlines() if line.strip()]
        content = json.loads(text)
        return content[key] if isinstance(content, dict) and "u" not in content else content
    except KeyError as error:
        raise InputError(f"cannot read {name}: the key {error} is missing") from None
    except (OSError, ValueError, EOFError, RecursionError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None
