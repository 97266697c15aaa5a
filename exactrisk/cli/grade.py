"""`exactrisk grade`"""

import re
from argparse import ArgumentParser, Namespace

from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.reply import FALSE_CERTIFICATE, Reply
from exactrisk.cli.running import add_shared
from exactrisk.data import excerpt
from exactrisk.errors import InputError
from exactrisk.teach.grade import grade


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    # Before Python 3.14, argparse takes -1/2 and -1,2 for options, and has no public way to say otherwise.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    add = parser.add_argument
    add("--attack", nargs="+", metavar="ROWS:MASS", help="groups and their masses, such as 0,1:1/6 1,2:1/6")
    add("--potentials", nargs="+", metavar="G", help="one number a row, such as 1/2,1/2,1/2")
    add("--multiplier", metavar="S", help="under a Wasserstein ball: the potentials' price for a unit of its budget")
    add_shared(parser, "--json")


def _group(word: str) -> tuple[list[int], str]:
    if not (match := re.fullmatch(r"(\d{1,9}(?:,\d{1,9})*):(.+)", word)):
        raise InputError(f"a group is written like 0,1:1/6, not {excerpt(word)}")
    return list(map(int, match[1].split(","))), match[2]


def run(arguments: Namespace) -> Reply:
    attack = arguments.attack and list(map(_group, " ".join(arguments.attack).split()))
    potentials = arguments.potentials and " ".join(arguments.potentials).strip("[]").replace(",", " ").split()
    result = grade(*read_problem(arguments), attack=attack, potentials=potentials, multiplier=arguments.multiplier)
    return Reply(result, status=0 if result.valid else FALSE_CERTIFICATE)
