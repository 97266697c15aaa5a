"""`exactrisk tradeoff`"""

import argparse
from functools import partial

from exactrisk.certify.tradeoff.display import table, tradeoff_json
from exactrisk.certify.tradeoff.frontier import tradeoff
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.output import add_table_options, check_table_options, finished, print_table
from exactrisk.cli.paths import Output


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    parser.add_argument("--time-limit", type=float, metavar="S", help="stop after S seconds with the corners so far")
    parser.add_argument("--plot", type=Output, metavar="FILE", help="save a picture: PNG, SVG or PDF")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_table_options(arguments)
    result = finished(partial(tradeoff, *read_problem(arguments)), arguments)
    text, fields = table(result, notes=False), tradeoff_json(result)
    print_table(arguments, text, fields, result.records(), lambda: result.plot().figure)
