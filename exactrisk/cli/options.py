"""The options that name one threat, or a list of them."""

import argparse
from argparse import ArgumentParser, Namespace
from fractions import Fraction
from functools import partial
from typing import Any

from exactrisk.cli.data_options import add_data_options, read_data
from exactrisk.data import Dataset, excerpt, parse
from exactrisk.errors import InputError
from exactrisk.threats import Ball, Box, Penalty, Threat, Wasserstein
from exactrisk.threats.norms import METRICS, check_metric

LONGEST_RANGE = 10_000
BUDGETS = ("eps", "eps_squared", "tau", "wasserstein")


def metric_name(word: str) -> str:
    """The `type` of an option that names a metric."""
    try:
        return check_metric(word)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_problem_options(parser: ArgumentParser, lists: bool = False) -> None:
    """DATA, the data options and the threat, which may have `lists` of budgets."""
    add_data_options(parser)
    words = "Numbers are exact: 0.15, 8/255 or 1e-3."
    many: dict[str, Any] = {"nargs": "+", "action": "extend"} if lists else {}
    if lists:
        words += (
            " A budget may be a list: 0.1,0.2 or START:STOP:STEP, with STOP included. With none, a range is chosen."
        )
    group = parser.add_argument_group("threat", words)
    budget = partial(group.add_mutually_exclusive_group().add_argument, **many)
    budget(
        "--eps",
        *["--budgets"] * lists,
        metavar="E",
        help="the attacker moves each point within a closed ball of this radius",
    )
    budget("--eps-squared", metavar="E2", help="the squared radius instead, for l2")
    budget("--tau", metavar="T", help="the attacker moves anywhere, and pays distance^P / T")
    budget("--wasserstein", metavar="R", help="the attacker moves anywhere, with a mean distance^P of R^P at most")
    add = group.add_argument
    add("--power", metavar="P", help="the power of the distance, with --tau or --wasserstein (default: 2)")
    add("--metric", type=metric_name, default="l2", metavar="M", help=f"{', '.join(METRICS)} (default: l2)")
    add(
        "--move",
        action="append",
        metavar="COLUMN=MOVE",
        help="a budget for one column, in place of a ball: Income=20, Debt=-500:0 or Home=any. '*=0.1' covers the "
        "other columns of numbers, and the rest are fixed. Repeat it for each column; --eps multiplies them all.",
    )
    add("--attacked", action="append", metavar="A,B", help="with --move: only these classes are attacked")


def _threat(arguments: Namespace, name: str, budget: Any) -> Threat:
    """The threat that the options state, with this value for the option `name`."""
    if arguments.move:
        if (name, arguments.power, arguments.metric) != ("eps", None, "l2"):
            raise InputError("--move gives each column its own budget, so it takes --eps and --attacked, and no metric")
        attacked = arguments.attacked and ",".join(arguments.attacked).split(",")
        return Box(_read_moves(arguments.move), budget, attacked=attacked)
    if arguments.attacked:
        raise InputError("--attacked belongs to --move; for an linf ball on some classes, give --move '*=E'")
    if name in ("tau", "wasserstein"):
        power = 2 if arguments.power is None else arguments.power
        return (Penalty if name == "tau" else Wasserstein)(budget, power, arguments.metric)
    if arguments.power is not None:
        raise InputError("--power belongs to a penalty or a Wasserstein ball: give --tau or --wasserstein with it")
    return Ball(metric=arguments.metric, **{name: budget})


def _read_moves(words: list[str]) -> dict[str, str]:
    moves = {}
    for word in words:
        column, _, move = word.rpartition("=")
        if not column:
            raise InputError(
                f"--move takes COLUMN=MOVE, such as Income=20, Debt=-500:0 or Home=any, not {excerpt(word)}"
            )
        if column in moves:
            raise InputError(f"--move names {excerpt(column)} twice; give each column one move")
        moves[column] = move
    return moves


def _budget(arguments: Namespace) -> tuple[str, Any]:
    """The budget's option and its value, which is None if none is given."""
    given = ((name, getattr(arguments, name)) for name in BUDGETS)
    return next((option for option in given if option[1] is not None), ("eps", None))


def read_problem(arguments: Namespace) -> tuple[Dataset, Threat]:
    name, budget = _budget(arguments)
    if budget is None and not arguments.move:
        raise InputError("the threat is missing: give --eps, --eps-squared, --tau, --wasserstein or --move")
    threat = _threat(arguments, name, 1 if budget is None else budget)
    return read_data(arguments, threat, _read_moves(arguments.move or [])), threat


def read_budgets(arguments: Namespace) -> tuple[Dataset, Threat, list[Threat] | None]:
    """The data; the threat at some budget; and the threats, if any are listed."""
    name, words = _budget(arguments)
    family = _threat(arguments, name, 1 if arguments.move else Fraction(1, 4))
    threats = None if words is None else [_threat(arguments, name, budget) for budget in read_list(words) or ()]
    if threats == []:
        raise InputError("the list of budgets is empty; give at least one number")
    return read_data(arguments, family, _read_moves(arguments.move or [])), family, threats


def read_list(words: list[str] | None) -> list[Fraction] | None:
    if words is None:
        return None
    numbers = []
    for part in filter(str.strip, ",".join(words).split(",")):
        start, *rest = map(parse, part.split(":"))
        if rest and (len(rest) != 2 or rest[1] <= 0 or not 0 <= (rest[0] - start) / rest[1] <= LONGEST_RANGE):
            raise InputError(f"a range is START:STOP:STEP, rising in {LONGEST_RANGE:,} steps at most, unlike {part}")
        numbers += [start + k * rest[1] for k in range((rest[0] - start) // rest[1] + 1)] if rest else [start]
    return numbers
