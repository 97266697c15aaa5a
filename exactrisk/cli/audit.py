"""`exactrisk audit`"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from exactrisk.certify.audit.audit import audit
from exactrisk.certify.audit.extras import find_features
from exactrisk.certify.audit.result import TABLES
from exactrisk.cli.models import add_model_options, read_bounds, read_model
from exactrisk.cli.options import add_problem_options, read_problem
from exactrisk.cli.paths import Input
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished, given, time_left
from exactrisk.data import DataOptions, Dataset, whole_number
from exactrisk.errors import InputError
from exactrisk.io.formats.readers import read_file
from exactrisk.io.loading import load_as_recorded
from exactrisk.ledger import LongCall


def configure(parser: ArgumentParser) -> None:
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
    add("--table", choices=TABLES, default="rows", help="the table for --csv (default: rows)")
    add_shared(parser, "--time-limit", "--gap", "--start", "--json", "--csv")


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


def run(arguments: Namespace) -> Reply:
    top = whole_number(arguments.top, "--top")
    model = None if arguments.model is None else read_model(arguments.model, arguments.ties)
    data, threat = read_problem(arguments)
    options = given(arguments, "claimed_accuracy", "gap", "start")
    options["bounds"] = read_bounds(arguments.bounds)
    options["adversarial"] = None if arguments.adversarial is None else _read_points(arguments.adversarial, data)
    result = finished(arguments, audit, model, data, threat, **options)
    if arguments.csv is not None and arguments.table == "features":
        result.extras.found(find_features, LongCall(time_left(arguments)))
    return Reply(replace(result, top=top, table=arguments.table))
