"""`exactrisk explain`"""

import argparse
from functools import partial

from exactrisk.api import METHODS
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.output import finished
from exactrisk.cli.paths import Output
from exactrisk.teach.explain import FORMATS, IN_FULL, explain


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add("--method", choices=METHODS, default="auto", help="the program (default: multimarginal, the one over groups)")
    add("--deterministic", action="store_true", help="the integer program of classifiers that do not randomize")
    add("--time-limit", type=float, metavar="S", help="after S seconds explain the bounds so far, as Ctrl-C does")
    add("--format", choices=FORMATS, help="default: text, or by the suffix of the output (.md, .tex)")
    add("--no-solution", action="store_true", help="print an exercise sheet")
    add(
        "--limit",
        type=int,
        default=IN_FULL,
        metavar="N",
        help=f"summarize a program with more variables and constraints (default: {IN_FULL})",
    )
    add("-o", "--output", type=Output, metavar="FILE", help="write to a file")


def run(arguments: argparse.Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("method", "deterministic", "limit")}
    job = partial(explain, *read_problem(arguments), solution=not arguments.no_solution, **options)
    explanation = finished(job, arguments)
    if arguments.output is None:
        print(explanation.render(arguments.format or "text"), end="")
    else:
        explanation.save(arguments.output, arguments.format)
