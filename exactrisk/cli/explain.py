"""`exactrisk explain`"""

import argparse

from exactrisk.api import METHODS
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.runtime.files import check_writable
from exactrisk.teach.explain import FORMATS, IN_FULL, explain


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add("--method", choices=METHODS, default="auto", help="the program (default: the multimarginal one)")
    add("--format", choices=FORMATS, help="default: text, or by the suffix of the output (.md, .tex)")
    add("--no-solution", action="store_true", help="print an exercise sheet")
    add(
        "--limit",
        type=int,
        default=IN_FULL,
        metavar="N",
        help=f"summarize a program with more variables and constraints (default: {IN_FULL})",
    )
    add("-o", "--output", metavar="FILE", help="write to a file")


def run(arguments: argparse.Namespace) -> None:
    if arguments.output is not None:
        check_writable(arguments.output)
    options = {"method": arguments.method, "solution": not arguments.no_solution, "limit": arguments.limit}
    explanation = explain(*read_problem(arguments), **options)
    if arguments.output is None:
        print(explanation.render(arguments.format or "text"), end="")
    else:
        explanation.save(arguments.output, arguments.format)
