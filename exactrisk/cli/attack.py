"""`exactrisk attack`"""

from argparse import ArgumentParser, Namespace
from functools import partial

from exactrisk.api import solve
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.paths import Output
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished, given
from exactrisk.points.attack import ATTACK_FORMATS
from exactrisk.runtime.files import suffix_of
from exactrisk.text.records import as_json


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    parser.add_argument("-o", "--output", type=Output, metavar="FILE", help="an .npz or .csv file, one entry a row")
    add_shared(parser, "--time-limit", "--gap", "--start", "--json")


def run(arguments: Namespace) -> Reply:
    if (path := arguments.output) is not None:
        suffix_of(path, ATTACK_FORMATS, "the attack")
    solution = finished(arguments, solve, *read_problem(arguments), **given(arguments, "gap", "start"))
    attack = solution.attack
    facts = [*attack.facts(), *([("Saved as", path)] if path else ())]
    return Reply(solution, facts=facts, entries=as_json(attack.entries()), save=path and partial(attack.save, path))
