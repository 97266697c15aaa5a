"""`exactrisk solve`"""

from argparse import ArgumentParser, Namespace
from functools import partial

from exactrisk.api import METHODS, solve
from exactrisk.certify.population import population_bound, sampling_margin
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.paths import Output
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished, given


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add(
        "--method",
        choices=METHODS,
        default="auto",
        help="auto is the fast solver; the others write out and solve one program of the papers",
    )
    add("--certificate", type=Output, metavar="FILE", help="save the proof")
    add(
        "--confidence",
        metavar="C",
        help="also bound the population's optimal risk from below, at a confidence such as 0.95",
    )
    add_shared(parser, "--deterministic", "--time-limit", "--gap", "--start", "--json")


def run(arguments: Namespace) -> Reply:
    data, threat = read_problem(arguments)
    if arguments.confidence is not None:
        sampling_margin(data, arguments.confidence)  # refuses unequal weights before the work
    solution = finished(arguments, solve, data, threat, **given(arguments, "method", "deterministic", "gap", "start"))
    reply = Reply(solution, save=arguments.certificate and partial(solution.certificate.save, arguments.certificate))
    if arguments.confidence is not None:
        bound = population_bound(solution, arguments.confidence)
        reply.facts, reply.entries = bound.facts(), {"population": bound.to_json()}
    return reply
