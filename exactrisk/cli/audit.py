"""`exactrisk audit`"""

import argparse
import json
from pathlib import Path

from exactrisk.certify.audit.audit import audit
from exactrisk.certify.audit.display import audit_json, summary
from exactrisk.certify.audit.linear import LinearModel
from exactrisk.certify.audit.model import Model
from exactrisk.certify.population import proportion
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.output import note
from exactrisk.cli.solve import add_run_options, solved
from exactrisk.data.rationals import listing
from exactrisk.errors import InputError
from exactrisk.io.readers import read_arrays

ARRAYS = ["coef", "intercept", "classes"]


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add("--claimed-accuracy", "--claim", metavar="A", help="a robust accuracy, such as 0.97 or 97%%")
    add("--model", metavar="FILE", help="a linear model: an NPZ with coef, intercept and, if needed, classes")
    add("--top", type=int, default=10, metavar="N", help="list N pairs and rows (default: 10; --json has all)")
    add_run_options(parser)


def read_model(path: str) -> LinearModel:
    arrays, others = read_arrays(Path(path), ARRAYS)
    if not {"coef", "intercept"} <= arrays.keys():
        raise InputError(
            f"{path} holds {listing([*arrays, *others])}, and a linear model needs coef and intercept. "
            "Save it with numpy.savez(FILE, coef=model.coef_, intercept=model.intercept_, classes=model.classes_)"
        )
    return LinearModel(**{name: arrays[name] for name in ARRAYS if name in arrays})


def run(arguments: argparse.Namespace) -> None:
    if arguments.top < 0:
        raise InputError(f"--top must be 0 or more, not {arguments.top}")
    claim = arguments.claimed_accuracy
    claim = None if claim is None else proportion(claim, "the claimed accuracy")
    model = None if arguments.model is None else read_model(arguments.model)
    data, threat = read_problem(arguments)
    if model is not None:
        Model(model, data)  # refuses a model that does not fit the data, before the work
    solution = solved(arguments, data, threat)
    result = audit(model, solution, claimed_accuracy=claim)
    for text in result.notes[len(solution.notes) :]:
        note(text)
    if arguments.json:
        print(json.dumps(audit_json(result), default=str))
    else:
        print(summary(result, arguments.top, notes=False))
