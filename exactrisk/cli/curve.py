"""`exactrisk curve`"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from exactrisk.certify.curves.curve import curve, record
from exactrisk.certify.curves.display import curve_json, table, threshold_json, verdict
from exactrisk.certify.curves.steps import breakpoints
from exactrisk.certify.curves.threshold import threshold
from exactrisk.cli.options import add_budget_options, read_budgets
from exactrisk.cli.output import (
    add_table_options,
    check_table_options,
    finished,
    print_table,
)
from exactrisk.errors import InputError
from exactrisk.results.style import check_picture_path, save
from exactrisk.runtime.files import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_budget_options(parser)
    question = parser.add_mutually_exclusive_group().add_argument
    question("--breakpoints", action="store_true", help="every budget at which the risk jumps, for small data")
    question("--accuracy", metavar="A", help="the budget from which a robust accuracy, such as 0.9, is impossible")
    question("--largest", nargs="+", type=int, metavar="L", help="add L*(L): the bound from groups of L at most")
    add = parser.add_argument
    add("--up-to", metavar="E", help="with --breakpoints: the largest radius of interest")
    add("--time-limit", type=float, metavar="S", help="for all the budgets together")
    add("--plot", metavar="FILE", help="save a picture: PNG, SVG or PDF")
    add("--certificates", metavar="PREFIX", help="save each line's proof, as PREFIX0.json, PREFIX1.json, ...")
    add_table_options(parser)


def _check(arguments: argparse.Namespace) -> None:
    check_table_options(arguments)
    listed = arguments.eps or arguments.eps_squared or arguments.tau
    if listed and (arguments.breakpoints or arguments.accuracy is not None):
        raise InputError("--breakpoints and --accuracy find their own budgets; leave out the list")
    if arguments.up_to is not None and not arguments.breakpoints:
        raise InputError("--up-to belongs to --breakpoints; for a range, give --eps START:STOP:STEP")
    if arguments.accuracy is not None and (arguments.plot or arguments.csv):
        raise InputError("--accuracy gives one budget, so it has no plot and no table")
    if arguments.plot is not None:
        check_picture_path(arguments.plot)
    if arguments.certificates is not None:
        check_writable(f"{arguments.certificates}0.json")


def run(arguments: argparse.Namespace) -> None:
    _check(arguments)
    data, threats = read_budgets(arguments)
    if arguments.accuracy is not None:
        result = finished(partial(threshold, data, accuracy=arguments.accuracy, metric=arguments.metric), arguments)
        solutions = list(filter(None, (result.possible, result.impossible)))
        print_table(arguments, verdict(result), threshold_json(result), list(map(record, solutions)))
    else:
        if arguments.breakpoints:
            job: Callable[..., Any] = partial(breakpoints, data, up_to=arguments.up_to)
        else:
            job = partial(curve, data, budgets=threats, largest=arguments.largest)
        solutions = result = finished(partial(job, metric=arguments.metric), arguments)
        print_table(arguments, table(result, notes=False), curve_json(result), result.records())
    for number, solution in enumerate(solutions if arguments.certificates is not None else ()):
        solution.certificate.save(Path(f"{arguments.certificates}{number}.json"))
    if arguments.plot is not None:
        save(result.plot().figure, arguments.plot)
