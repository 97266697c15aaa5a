"""`exactrisk exercise`"""

import shlex
from argparse import ArgumentParser, Namespace

from exactrisk.cli.reply import Reply
from exactrisk.cli.running import given
from exactrisk.teach.exercises import exercise


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        required=True,
        metavar="FILE",
        help="the data (.csv) or the page to hand out (.svg, .pdf, .png); the other is written beside it",
    )
    add("--seed", type=int, default=0, help="the same seed gives the same exercise (default: 0)")
    add("--rows", type=int, default=6, metavar="N", help="default: 6")
    add(
        "--classes", type=int, default=3, metavar="K", help="2 for a matching; with more, a coin is needed (default: 3)"
    )
    add("--metric", default="l2", metavar="M", help="l2, linf or l1 (default: l2)")


def run(arguments: Namespace) -> Reply:
    made = exercise(**given(arguments, "seed", "rows", "classes", "metric"))
    table, page = made.save(arguments.output)
    problem = shlex.join([str(table), *(made.threat.flags() or ())])
    return Reply(
        text=f"The programs:  exactrisk explain {problem} --no-solution\n"
        f"The solution:  exactrisk explain {problem}\n"
        f"To grade:      exactrisk grade {problem} --attack ROWS:MASS ... --potentials G,...\n"
        f"To hand out:   {page}, with the budget, the drawing and the tasks"
    )
