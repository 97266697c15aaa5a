"""`exactrisk audit`"""

import argparse
import json
from functools import partial
from pathlib import Path
from typing import Any

from exactrisk.certify.audit.audit import audit
from exactrisk.certify.audit.display import TABLES, audit_json, summary, table_csv
from exactrisk.cli.models import add_model_options, read_bounds, read_model
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.output import add_csv_option, check_table_options, finished, time_left
from exactrisk.cli.paths import Input
from exactrisk.cli.solve import add_run_options
from exactrisk.data.dataset import Dataset
from exactrisk.data.options import DataOptions
from exactrisk.errors import InputError
from exactrisk.io.loading import load_as_recorded
from exactrisk.io.readers import read_file
from exactrisk.results.calls import LongCall
from exactrisk.runtime.files import do_all


def configure(parser: argparse.ArgumentParser) -> None:
    add_problem_options(parser)
    add = parser.add_argument
    add("--claimed-accuracy", "--claim", metavar="A", help="a robust accuracy, such as 0.97 or 97%%")
    add_model_options(parser)
    add(
        "--adversarial",
        type=Input,
        metavar="FILE",
        help="your own attack on the model: an array, or the data file with its points moved",
    )
    add("--top", type=int, default=10, metavar="N", help="print N lines of each table (default: 10; --json has all)")
    add_csv_option(parser)
    add("--table", choices=TABLES, default="rows", help="the table for --csv (default: rows)")
    add_run_options(parser)


def _read_points(path: str, data: Dataset) -> Any:
    """A lone array as it is. Any other file is read as the data was, with the same columns, rows and scale."""
    if Path(path).suffix.lower() in (".npy", ".npz"):
        arrays = read_file(Path(path), DataOptions())
        if isinstance(arrays, dict) and len(arrays) == 1 and next(iter(arrays.values())) is not None:
            return arrays.popitem()[1]
    categorical = data.categories is not None and not data.mixed
    moved = load_as_recorded(path, data.resolved, {}, categorical=categorical, mixed=data.mixed)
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
    text = (
        json.dumps(audit_json(result), default=str) if arguments.json else summary(result, arguments.top, notes=False)
    )
    do_all(partial(print, text), arguments.csv and partial(result.to_csv, arguments.csv, arguments.table))
