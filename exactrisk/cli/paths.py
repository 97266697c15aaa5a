"""The types of the arguments that name files. No output may be an input, or another output."""

import os
from argparse import Namespace
from collections.abc import Iterable

from exactrisk.errors import InputError
from exactrisk.io.loading import labels_path
from exactrisk.plots.style import PICTURE_FORMATS
from exactrisk.runtime.files import check_writable, suffix_of


class Input(str):
    """A file that is read."""


class Output(str):
    """A file that is written."""


def check_paths(arguments: Namespace, more: Iterable[str] = ()) -> None:
    """Before any work. `more` has outputs in a folder that may be yet to be made."""
    given = [item for value in vars(arguments).values() for item in (value if isinstance(value, list) else [value])]
    inputs = [os.path.expanduser(path) for path in given if isinstance(path, Input)]
    if labels := getattr(arguments, "labels", None):
        inputs += [labels_path(path, name) for path in inputs for name in (labels, os.path.basename(labels))]
    outputs = [path for path in given if isinstance(path, Output) and path != "-"]
    for number, path in enumerate([*outputs, *more]):
        if any(os.path.exists(other) and _same(path, other) for other in inputs):
            raise InputError(f"{path} is an input of this command; give the output another name")
        if any(_same(path, other) for other in outputs[:number]):
            raise InputError(f"{path} is named for two outputs; give each its own name")
    for path in outputs:
        check_writable(path)
    if arguments.json and arguments.csv == "-":
        raise InputError("--json and --csv cannot both print; give --csv a file")
    if arguments.plot is not None:
        suffix_of(arguments.plot, PICTURE_FORMATS, "a picture")


def _same(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)
