"""`exactrisk report`"""

import argparse
import re
from functools import partial

from exactrisk.certify.curves.budgets import budget_text
from exactrisk.certify.curves.curve import curve
from exactrisk.cli.options import add_budget_options, read_budgets, read_family
from exactrisk.cli.output import finished
from exactrisk.cli.paths import Output
from exactrisk.data.rationals import excerpt, listing
from exactrisk.errors import InputError
from exactrisk.results.images import Images
from exactrisk.teach.report.page import report
from exactrisk.teach.report.words import unsolved


def configure(parser: argparse.ArgumentParser) -> None:
    add_budget_options(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, type=Output, metavar="FILE", help="the HTML file")
    add("--shape", metavar="HxW", help="show flat rows as images of this shape, such as 28x28 or 3x32x32")
    add("--time-limit", type=float, metavar="S", help="for solving all the budgets together")


def run(arguments: argparse.Namespace) -> None:
    if arguments.shape is not None and not re.fullmatch(r"\d{1,9}([x,]\d{1,9})+", arguments.shape):
        raise InputError(f"--shape is written like 28x28 or 3x32x32, not {excerpt(arguments.shape)}")
    shape = arguments.shape and tuple(map(int, re.split("[x,]", arguments.shape)))
    data, threats = read_budgets(arguments)
    Images.of(data, shape)  # refuses a shape that does not fit, before the work
    solutions = finished(partial(curve, data, budgets=threats, threat=read_family(arguments)), arguments)
    report(solutions, arguments.output, shape=shape, source=arguments.data)
    print(
        f"{arguments.output}: {len(solutions)} {'budget' if len(solutions) == 1 else 'budgets'}; open it in a browser"
    )
    for heading in sorted(set(filter(None, map(unsolved, solutions)))):
        budgets = [budget_text(one.threat) for one in solutions if unsolved(one) == heading]
        print(f"{heading}: {solutions[0].threat.budget_name} = {listing(budgets)}. The page gives their proved bounds.")
