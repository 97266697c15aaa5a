"""`exactrisk tradeoff`"""

from argparse import ArgumentParser, Namespace

from exactrisk.certify.tradeoff import tradeoff
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    add_shared(parser, "--time-limit", "--json", "--csv", "--plot")


def run(arguments: Namespace) -> Reply:
    return Reply(finished(arguments, tradeoff, *read_problem(arguments)))
