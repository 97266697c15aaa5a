"""`exactrisk solve`"""

import argparse
import json
from functools import partial
from typing import Any

from exactrisk.api import METHODS, solve
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.output import finished
from exactrisk.cli.paths import Input, Output
from exactrisk.data.dataset import Dataset
from exactrisk.results.objects_text import object_json, object_lines
from exactrisk.results.solution import Solution
from exactrisk.results.text import aligned, as_json, solution_lines
from exactrisk.runtime.files import do_all
from exactrisk.threats import Threat


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """What `solved` reads, and --json."""
    add = parser.add_argument
    add("--time-limit", type=float, metavar="S", help="stop after S seconds with proved bounds, as Ctrl-C does")
    add("--gap", metavar="G", help="stop once the bounds on the risk are this close, such as 0.01")
    add(
        "--start",
        action="append",
        type=Input,
        metavar="FILE",
        help="go on from an earlier certificate, of this budget or another; may be repeated",
    )
    add("--json", action="store_true", help="print one JSON object")


def solved(arguments: argparse.Namespace, data: Dataset, threat: Threat, **options: Any) -> Solution:
    return finished(partial(solve, data, threat, gap=arguments.gap, start=arguments.start, **options), arguments)


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add(
        "--method",
        choices=METHODS,
        default="auto",
        help="auto is the fast solver; the others write out and solve one program of the papers",
    )
    add("--deterministic", action="store_true", help="allow only classifiers that do not randomize")
    add("--certificate", type=Output, metavar="FILE", help="save the proof")
    add(
        "--confidence",
        metavar="C",
        help="also bound the population's optimal risk from below, at a confidence such as 0.95",
    )
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> None:
    data, threat = read_problem(arguments)
    if arguments.confidence is not None:
        from exactrisk.certify.population import population_bound, population_json, population_lines, sampling_margin

        sampling_margin(data, arguments.confidence)  # refuses unequal weights before the work
    solution = solved(arguments, data, threat, method=arguments.method, deterministic=arguments.deterministic)
    lines = solution_lines(solution)
    fields = as_json(solution) | {"group_sizes": solution.group_sizes, "seconds": solution.seconds}
    if arguments.confidence is not None:
        bound = population_bound(solution, arguments.confidence)
        lines, fields["population"] = lines + population_lines(bound), population_json(bound)
    text = json.dumps(fields | object_json(solution)) if arguments.json else aligned(lines + object_lines(solution))
    do_all(arguments.certificate and partial(solution.certificate.save, arguments.certificate), partial(print, text))
