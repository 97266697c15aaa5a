"""`exactrisk cross-entropy`"""

import argparse
import json
import math
import sys
from fractions import Fraction
from functools import partial
from typing import Any

from exactrisk.certify.entropy.cross_entropy import CrossEntropy, cross_entropy
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.output import ProgressLines, finished
from exactrisk.data.rationals import decimal
from exactrisk.proof.terms import terms
from exactrisk.results.text import aligned, data_json


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add("--time-limit", type=float, metavar="S", help="stop after S seconds with proved bounds")
    add("--gap", metavar="G", help="stop once the bounds are within G nats of each other")
    add("--json", action="store_true", help="print one JSON object, with each row's probability")


def run(arguments: argparse.Namespace) -> None:
    result = finished(partial(cross_entropy, *read_problem(arguments), gap=arguments.gap), arguments, _Progress())
    print(json.dumps(_fields(result)) if arguments.json else aligned(_lines(result)))


class _Progress(ProgressLines):
    def __call__(self, seconds: float, stage: str, lower: Fraction, upper: Fraction) -> None:
        if seconds >= self.next:
            self.next = 1.5 * seconds
            print(f"{seconds:6.0f} s  {_between(lower, upper, 6)}  {stage}", file=sys.stderr, flush=True)


def _between(lower: Fraction | float, upper: Fraction | float, places: int) -> str:
    low, high = decimal(Fraction(lower), places, math.floor), decimal(Fraction(upper), places, math.ceil)
    return f"between {low} and {high} nats"


def _fields(result: CrossEntropy) -> dict[str, Any]:
    return {
        "status": result.status,
        "lower": result.lower,
        "upper": result.upper,
        "unit": "nats",
        "threat": result.threat.to_json(),
        "data": data_json(result.data),
        "seconds": result.seconds,
        "rows": result.data.source_rows.tolist(),
        "probabilities": result.probabilities.tolist(),
    }


def _lines(result: CrossEntropy) -> list[tuple[str, str]]:
    return [
        *terms(result.data, result.threat),
        ("Least cross-entropy", _between(result.lower, result.upper, 10)),
        ("Status", f"{result.status}: the gap is {result.gap:.2g}, and both bounds are proved"),
    ]
