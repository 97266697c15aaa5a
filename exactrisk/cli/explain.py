"""`exactrisk explain`"""

from argparse import ArgumentParser, Namespace
from functools import partial

from exactrisk.api import METHODS
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.paths import Output
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished, given
from exactrisk.teach.explain import FORMATS, IN_FULL, explain


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add("--method", choices=METHODS, default="auto", help="the program (default: multimarginal, the one over groups)")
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
    add_shared(parser, "--deterministic", "--time-limit")


def run(arguments: Namespace) -> Reply:
    options = given(arguments, "method", "deterministic", "limit")
    explanation = finished(arguments, explain, *read_problem(arguments), solution=not arguments.no_solution, **options)
    if arguments.output is None:
        return Reply(explanation, explanation.render(arguments.format or "text").removesuffix("\n"))
    return Reply(explanation, "", save=partial(explanation.save, arguments.output, arguments.format))
