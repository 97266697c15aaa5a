"""The DATA argument and the data options, which every command shares."""

import argparse
import sys
from dataclasses import fields
from typing import Any

from exactrisk.data.dataset import DataOptions, Dataset
from exactrisk.data.rationals import listing
from exactrisk.io.loading import list_instances, load


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help=f"a CSV, TSV, Excel, Parquet or NPZ file, or one of {', '.join(list_instances())}"
    )
    add = parser.add_argument_group("data options", "COL is a column's name, or its position from 0.").add_argument
    add("--label", metavar="COL", help="the labels (default: label, class, target or y, else the last column)")
    add("--weight", metavar="COL", help="the weights of the rows (default: equal)")
    add(
        "--priors",
        nargs="?",
        const="equal",
        metavar="SHARES",
        help="each class's total weight: 1,3 or cat=1,dog=3 or equal (with no value: equal)",
    )
    add("--drop", action="append", metavar="COL", help="leave out a column, or several: a,b")
    add("--classes", action="append", metavar="A,B", help="keep only these classes")
    add("--per-class", type=int, metavar="N", help="keep the first N rows of each class")
    add("--scale", metavar="FACTOR", help="multiply every feature, exactly, by a number such as 1/255")


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {option.name: getattr(arguments, option.name, None) for option in fields(DataOptions)}
    return {name: value for name, value in given.items() if value is not None}


def read_data(arguments: argparse.Namespace, categorical: bool = False, mixed: bool = False) -> Dataset:
    """The data set that the command line names, announced on standard error."""
    data = load(arguments.data, categorical=categorical, mixed=mixed, **given_options(arguments))
    announce(data)
    return data


def announce(data: Dataset) -> None:
    """Tell the user, on standard error, how the data was read."""
    features = listing(data.columns) if data.columns else f"X, of shape {(len(data), *data.shape)}"
    roles = {
        "features": features,
        "label": f"{data.label_column or 'y'} ({listing(data.classes.tolist())})",
        "weights": data.weight_column,
        "numbers": data.points.reading,
        "options": data.options.flags(),
    }
    lines = [f"{data.name}: {data.summary()}"]
    lines += [f"  {role}: {text}" for role, text in roles.items() if text]
    lines += [f"  note: {note}" for note in data.notes]
    print("\n".join(lines), file=sys.stderr)
