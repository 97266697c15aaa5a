"""The options that name one threat, or a list of them."""

import argparse
from fractions import Fraction
from functools import partial
from typing import Any

from exactrisk.cli.data_options import add_data_options, read_data
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import parse
from exactrisk.errors import InputError
from exactrisk.threats import Ball, Penalty, Threat
from exactrisk.threats.metric import METRICS

LONGEST_RANGE = 10_000


def add_problem_options(parser: argparse.ArgumentParser) -> None:
    """DATA, the data options and the threat."""
    add_data_options(parser)
    group = parser.add_argument_group("threat", "Numbers are exact: 0.15, 8/255 or 1e-3.")
    budget = group.add_mutually_exclusive_group(required=True).add_argument
    budget("--eps", metavar="E", help="the attacker moves each point within a closed ball of this radius")
    budget("--eps-squared", metavar="E2", help="the squared radius instead, for l2")
    budget("--tau", metavar="T", help="the attacker moves anywhere, and pays distance^P / T")
    group.add_argument("--power", metavar="P", help="the power of the penalty (default: 2)")
    group.add_argument("--metric", choices=METRICS, default="l2", help="default: l2")


def read_problem(arguments: argparse.Namespace) -> tuple[Dataset, Threat]:
    threat: Threat
    if arguments.tau is not None:
        threat = Penalty(arguments.tau, 2 if arguments.power is None else arguments.power, arguments.metric)
    elif arguments.power is not None:
        raise InputError("--power belongs to a penalty: give --tau in place of --eps, or leave it out")
    else:
        threat = Ball(arguments.eps, arguments.metric, eps_squared=arguments.eps_squared)
    return read_data(arguments, threat.categorical), threat


def add_budget_options(parser: argparse.ArgumentParser) -> None:
    """DATA, the data options and a list of threats."""
    add_data_options(parser)
    group = parser.add_argument_group(
        "budgets", "A LIST is 0.1,0.2,8/255 or START:STOP:STEP, with STOP included. With no list, a range is chosen."
    )
    budget = partial(group.add_mutually_exclusive_group().add_argument, nargs="+", action="extend", metavar="LIST")
    budget("--eps", "--budgets", help="the radii of the balls")
    budget("--eps-squared", help="the squared radii instead, for l2")
    budget("--tau", help="the scales T of the penalty distance^P / T")
    group.add_argument("--power", metavar="P", help="the power of the penalty (default: 2)")
    group.add_argument("--metric", choices=METRICS, default="l2", help="default: l2")


def read_budgets(arguments: argparse.Namespace) -> tuple[Dataset, list[Any] | None]:
    """The data, and the threats if any are listed."""
    from exactrisk.certify.curves.budgets import read_threats

    if arguments.power is not None and arguments.tau is None:
        raise InputError("--power belongs to a penalty: give --tau in place of --eps, or leave it out")
    eps, squares, taus = (read_list(words) for words in (arguments.eps, arguments.eps_squared, arguments.tau))
    threats = read_threats(eps, arguments.metric, squares, taus, arguments.power)[0]
    return read_data(arguments, arguments.metric == "hamming"), threats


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
