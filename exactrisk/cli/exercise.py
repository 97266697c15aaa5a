"""`exactrisk exercise`"""

import argparse
import shlex

from exactrisk.teach.exercises import RINGS, exercise


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FILE", help="the CSV file to write")
    add("--seed", type=int, default=0, help="the same seed gives the same exercise (default: 0)")
    add("--rows", type=int, default=6, metavar="N", help="default: 6")
    add("--classes", type=int, default=3, metavar="K", help="default: 3")
    add("--metric", choices=RINGS, default="l2", help="default: l2")


def run(arguments: argparse.Namespace) -> None:
    made = exercise(arguments.seed, rows=arguments.rows, classes=arguments.classes, metric=arguments.metric)
    made.save(arguments.output)
    problem = f"{shlex.quote(arguments.output)} --eps {made.threat.eps} --metric {made.threat.metric}"
    print(f"The sheet:     exactrisk explain {problem} --no-solution")
    print(f"The solution:  exactrisk explain {problem}")
    print(f"To grade:      exactrisk grade {problem} --attack ROWS:MASS ... --potentials G,...")
