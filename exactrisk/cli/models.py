"""The options that name a linear model, and the bounds on its attacker."""

from argparse import ArgumentParser
from pathlib import Path

from exactrisk.certify.audit.linear import LinearModel
from exactrisk.cli.paths import Input
from exactrisk.data import excerpt, listing
from exactrisk.errors import InputError
from exactrisk.io.formats.readers import read_arrays

ARRAYS = ["coef", "intercept", "classes"]


def add_model_options(parser: ArgumentParser, several: bool = False) -> None:
    add = parser.add_argument_group("model").add_argument
    add(
        "--model",
        action="append" if several else "store",
        type=Input,
        metavar="FILE",
        help="a linear model to set beside the optimum: an NPZ with coef, intercept and, if needed, classes",
    )
    add("--ties", choices=("first", "last"), default="first", help="the class that wins equal scores (default: first)")
    add(
        "--bounds",
        action="append",
        metavar="[COL=]LOW:HIGH",
        help="the model's attacker keeps all features, or one, in this range, such as 0:1, Age=18: or --bounds=-1:1",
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
