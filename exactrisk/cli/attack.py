"""`exactrisk attack`"""

import argparse
import json

from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.paths import Output
from exactrisk.cli.solve import add_run_options, solved
from exactrisk.data.rationals import spell
from exactrisk.results.attack_files import check_path
from exactrisk.results.text import aligned, as_json, solution_lines, value


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    parser.add_argument("-o", "--output", type=Output, metavar="FILE", help="an .npz or .csv file, one entry a row")
    add_run_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.output is not None:
        check_path(arguments.output)
    data, threat = read_problem(arguments)
    solution = solved(arguments, data, threat)
    attack, lines = solution.attack, solution_lines(solution)
    fields = as_json(solution) | {"entries": len(attack), "d_eps": None, "output": None}
    two_classes = len(data.classes) == 2 and all(data.class_weights)
    if two_classes and solution.geometry.hard and solution.status == "optimal":
        fields["d_eps"] = spell(attack.d_eps)
        lines.append(("Cannot be confused", f"{value(attack.d_eps)} of the lighter class (D_eps)"))
    saved = "; save them with -o FILE"
    try:
        if arguments.output is not None:
            attack.save(arguments.output)
            fields["output"], saved = arguments.output, f", saved in {arguments.output}"
    finally:
        print(json.dumps(fields) if arguments.json else aligned([*lines, ("Entries", f"{len(attack):,}{saved}")]))
