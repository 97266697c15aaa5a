"""The DATA argument and the data options, which every command shares."""

import argparse
import shlex
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import fields
from functools import partial
from typing import Any

from exactrisk.cli.paths import Input
from exactrisk.cli.reply import with_flags
from exactrisk.cli.running import read_in_time
from exactrisk.data import DataOptions, Dataset, listing
from exactrisk.errors import InputError
from exactrisk.io.formats.instances import list_instances
from exactrisk.io.guesses.questions import Question, offer
from exactrisk.io.loading import load
from exactrisk.runtime import printable
from exactrisk.threats import Threat


def add_data_options(parser: ArgumentParser) -> None:
    formats = "a CSV, Excel, Parquet, ARFF, NPZ, MAT, NPY or IDX file"
    parser.add_argument("data", type=Input, metavar="DATA", help=f"{formats}, or one of {', '.join(list_instances())}")
    add = parser.add_argument_group("data options", "COL is a column's name, or its position from 0.").add_argument
    add("--label", metavar="COL", help="the labels (default: label, class, target or y, else the last column)")
    add("--labels", type=Input, metavar="FILE", help="a second file that holds the labels, as with NPY and IDX")
    add("--features", action="append", metavar="A,B", help="exactly these columns, or this array; nothing is guessed")
    add("--drop", action="append", metavar="COL", help="leave out a column, or several: a,b")
    add("--weight", metavar="COL", help="the weights of the rows (default: equal)")
    add(
        "--priors",
        nargs="?",
        const="equal",
        metavar="SHARES",
        help="each class's total weight: 1,3 or cat=1,dog=3 or equal (with no value: equal)",
    )
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first with a table)")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row holds the column names")
    add("--skip-rows", type=int, metavar="N", help="skip the first N lines of the file")
    add("--complete-rows", action="store_const", const=True, help="leave out the rows that have a missing cell")
    add("--classes", action="append", metavar="A,B", help="keep only these classes")
    add("--per-class", type=int, metavar="N", help="keep the first N rows of each class")
    add("--scale", metavar="FACTOR", help="multiply every feature, as by 1/255, or divide each by its std or range")


def given_options(arguments: Namespace) -> dict[str, Any]:
    given = {option.name: getattr(arguments, option.name) for option in fields(DataOptions)}
    return {name: value for name, value in given.items() if value is not None}


def read_data(arguments: Namespace, threat: Threat | None = None, moves: Any = None) -> Dataset:
    """The data set that the command line names, announced on standard error. `moves` are a box's, as typed."""
    read = partial(load, arguments.data, categorical=bool(threat and threat.categorical), mixed=moves or False)
    try:
        data = read_in_time(partial(read, **given_options(arguments)), arguments)
    except Question as question:
        commands = []
        for answer, _, found in question.ways:
            with suppress(InputError):  # the answer may take away a column or a class that the box names
                if threat and moves:
                    threat.on(found)
                commands.append(printable(f"exactrisk {shlex.join(arguments.words)} {DataOptions(**answer).flags()}"))
        raise Question(offer(question.doubt, commands)) from None
    announce(data)
    return data


def announce(data: Dataset) -> None:
    """Tell the user, on standard error, how the data was read."""
    array = ",".join(data.resolved.features) or "X"
    roles = {
        "features": listing(data.columns) if data.columns else f"{array}, of shape {(len(data), *data.shape)}",
        "label": f"{data.label_column or data.options.labels or 'y'} ({listing(data.classes.tolist())})",
        "weights": data.weight_column,
        "numbers": data.points.reading,
        "options": data.options.brief(),
    }
    lines = [f"{data.name}: {data.summary()}"]
    lines += [f"  {role}: {text}" for role, text in roles.items() if text]
    lines += [f"  note: {with_flags(note)}" for note in data.notes]
    print("\n".join(map(printable, lines)), file=sys.stderr)
