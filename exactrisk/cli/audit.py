"""`exactrisk audit`"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

from exactrisk.certify.audit.audit import audit
from exactrisk.certify.audit.display import TABLES, audit_json, summary, table_csv
from exactrisk.certify.audit.linear import LinearModel
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.output import check_table_options, finished, time_left
from exactrisk.cli.solve import add_run_options
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import excerpt, listing
from exactrisk.errors import InputError
from exactrisk.io.loading import load
from exactrisk.io.readers import read_arrays
from exactrisk.results.calls import LongCall
from exactrisk.runtime.files import write_text

ARRAYS = ["coef", "intercept", "classes"]
MODEL_HELP = "a linear model: an NPZ with coef, intercept and, if needed, classes"


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add("--claimed-accuracy", "--claim", metavar="A", help="a robust accuracy, such as 0.97 or 97%%")
    add("--model", metavar="FILE", help=MODEL_HELP)
    add_model_options(parser)
    add("--adversarial", metavar="FILE", help="your own attack on the model: the data file with its points moved")
    add("--top", type=int, default=10, metavar="N", help="print N lines of each table (default: 10; --json has all)")
    add("--csv", nargs="?", const="-", metavar="FILE", help="save one table as CSV; with no FILE, print it so")
    add("--table", choices=TABLES, default="rows", help="the table for --csv (default: rows)")
    add_run_options(parser)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    """What `read_model` and `read_bounds` take."""
    add = parser.add_argument
    add("--ties", choices=("first", "last"), default="first", help="the class that wins equal scores (default: first)")
    add(
        "--bounds",
        action="append",
        metavar="[COL=]LOW:HIGH",
        help="the model's attacker keeps all features, or one, in this range, such as 0:1 or Age=18:",
    )


def read_model(path: str, ties: str) -> LinearModel:
    arrays, others = read_arrays(Path(path), ARRAYS)
    if not {"coef", "intercept"} <= arrays.keys():
        raise InputError(
            f"{path} holds {listing([*arrays, *others])}, and a linear model needs coef and intercept. "
            "Save it with numpy.savez(FILE, coef=model.coef_, intercept=model.intercept_, classes=model.classes_)"
        )
    return LinearModel(**{name: arrays[name] for name in ARRAYS if name in arrays}, ties=ties)


def read_bounds(words: list[str] | None) -> dict[str | None, list[str]] | None:
    """By column. The range of all features, under None, comes first."""
    bounds = {}
    for word in sorted(words or (), key=lambda word: "=" in word):
        name, _, span = word.rpartition("=")
        bounds[name or None] = ends = span.replace(",", ":").split(":")
        if len(ends) != 2:
            raise InputError(f"--bounds takes LOW:HIGH or COL=LOW:HIGH, such as 0:1, not {excerpt(word)}")
    return bounds or None


def _read_points(path: str, data: Dataset) -> Any:
    """Read as the data was, with the same columns, rows and scale."""
    moved = load(
        path, categorical=data.categories is not None and not data.mixed, mixed=data.mixed, **data.resolved.given()
    )
    if moved.y.tolist() != data.y.tolist():
        raise InputError(f"{path} must hold the rows of {data.name}, in their order and with their labels")
    return moved.X.astype(moved.dtype) if moved.dtype.kind == "f" and moved.categories is None else moved.X


def run(arguments: argparse.Namespace) -> None:
    if arguments.top < 0:
        raise InputError(f"--top must be 0 or more, not {arguments.top}")
    check_table_options(arguments)
    model = None if arguments.model is None else read_model(arguments.model, arguments.ties)
    data, threat = read_problem(arguments)
    options = {name: getattr(arguments, name) for name in ("claimed_accuracy", "gap", "start")}
    options["bounds"] = read_bounds(arguments.bounds)
    options["adversarial"] = None if arguments.adversarial is None else _read_points(arguments.adversarial, data)
    result = finished(partial(audit, model, data, threat, **options), arguments)
    if arguments.csv is not None and arguments.table == "features":
        result.extras.find_features(LongCall(time_left(arguments.time_limit)))
    if arguments.csv == "-":
        print(table_csv(result, arguments.table), end="")
        return
    print(
        json.dumps(audit_json(result), default=str) if arguments.json else summary(result, arguments.top, notes=False)
    )
    if arguments.csv is not None:
        write_text(arguments.csv, table_csv(result, arguments.table))
