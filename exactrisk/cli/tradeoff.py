"""`exactrisk tradeoff`"""

import argparse
from functools import partial

from exactrisk.certify.tradeoff.display import table, tradeoff_json
from exactrisk.certify.tradeoff.frontier import tradeoff
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.output import add_table_options, check_table_options, finished, print_table
from exactrisk.results.style import check_picture_path, save


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    parser.add_argument("--time-limit", type=float, metavar="S", help="stop after S seconds with the corners so far")
    parser.add_argument("--plot", metavar="FILE", help="save a picture: PNG, SVG or PDF")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_table_options(arguments)
    if arguments.plot is not None:
        check_picture_path(arguments.plot)
    result = finished(partial(tradeoff, *read_problem(arguments)), arguments)
    print_table(arguments, table(result, notes=False), tradeoff_json(result), result.records())
    if arguments.plot is not None:
        save(result.plot().figure, arguments.plot)
