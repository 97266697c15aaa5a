"""`exactrisk report`"""

import re
from argparse import ArgumentParser, Namespace

from exactrisk.certify.curves.curve import curve
from exactrisk.cli.options import add_problem_options, read_budgets
from exactrisk.cli.paths import Output
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished
from exactrisk.data import excerpt, listing
from exactrisk.errors import InputError
from exactrisk.plots.images import Images
from exactrisk.teach.report.page import report
from exactrisk.teach.report.words import unsolved
from exactrisk.text import budget_text


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser, lists=True)
    add = parser.add_argument
    add("-o", "--output", required=True, type=Output, metavar="FILE", help="the HTML file")
    add("--shape", metavar="HxW", help="show flat rows as images of this shape, such as 28x28 or 3x32x32")
    add_shared(parser, "--time-limit")


def run(arguments: Namespace) -> Reply:
    if arguments.shape is not None and not re.fullmatch(r"\d{1,9}([x,]\d{1,9})+", arguments.shape):
        raise InputError(f"--shape is written like 28x28 or 3x32x32, not {excerpt(arguments.shape)}")
    shape = arguments.shape and tuple(map(int, re.split("[x,]", arguments.shape)))
    data, family, threats = read_budgets(arguments)
    Images.of(data, shape)  # refuses a shape that does not fit, before the work
    solutions = finished(arguments, curve, data, threats, threat=family)
    report(solutions, arguments.output, shape=shape, source=arguments.data)
    lines = [
        f"{arguments.output}: {len(solutions)} {'budget' if len(solutions) == 1 else 'budgets'}; open it in a browser"
    ]
    for heading in sorted(set(filter(None, map(unsolved, solutions)))):
        budgets = [budget_text(one.threat) for one in solutions if unsolved(one) == heading]
        lines.append(f"{heading}: {family.budget_name} = {listing(budgets)}. The page gives their proved bounds.")
    return Reply(solutions, "\n".join(lines))
