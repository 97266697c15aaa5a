"""`exactrisk export`"""

import argparse
from argparse import ArgumentParser, Namespace

from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.paths import Output
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, given
from exactrisk.errors import InputError
from exactrisk.formulations import FORMS, program
from exactrisk.formulations.base import LIMIT
from exactrisk.lp.files import file_format, is_negated, rounding_note

METHODS_HELP = (
    "multimarginal (the default): a mass for each group of rows that can meet; barycenter: moves to meeting points; "
    "stratified: the same for each set of classes; lifted: a mass for each choice of at most one row a class; "
    "mot: the dense transport tensor; strassen: a matching of two classes"
)


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add("--method", choices=FORMS, default="multimarginal", help=METHODS_HELP)
    add_shared(parser, "--deterministic")
    add("-o", "--output", type=Output, metavar="FILE", required=True, help="an .lp or .mps file")
    add("--dual", action="store_true", help="write the program's dual")
    add("--exact", action="store_true", help="round nothing: write the program in whole numbers")
    add(
        "--prune",
        action=argparse.BooleanOptionalAction,
        help="under a penalty, leave out groups that cannot help (default: in large programs)",
    )
    add("--limit", type=int, default=LIMIT, metavar="N", help=f"the most variables (default: {LIMIT:,})")


def run(arguments: Namespace) -> Reply:
    file_format(arguments.output)
    if arguments.dual and arguments.deterministic:
        raise InputError("an integer program has no dual; leave out --dual or --deterministic")
    chosen = program(*read_problem(arguments), **given(arguments, "method", "deterministic", "prune", "limit"))
    chosen, path = chosen.dual() if arguments.dual else chosen, arguments.output
    notes = list(chosen.notes)
    if rounded := chosen.write(path, arguments.exact):
        notes.append(rounding_note(rounded))
    if is_negated(chosen.lp, path):
        notes.append("not every solver maximizes an MPS file, so this one minimizes minus the objective")
    return Reply(text=f"{path}: the {chosen.summary()}\nrisk = {chosen.risk_formula(path)}", notes=notes)
