"""`exactrisk cross-entropy`"""

from argparse import ArgumentParser, Namespace

from exactrisk.certify.entropy.cross_entropy import cross_entropy
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import ProgressLines, add_shared, finished


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    add_shared(parser, "--time-limit", "--gap", "--json")


def run(arguments: Namespace) -> Reply:
    progress = ProgressLines("nats")
    return Reply(finished(arguments, cross_entropy, *read_problem(arguments), gap=arguments.gap, progress=progress))
