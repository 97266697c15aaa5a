"""`exactrisk curve`"""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Any

from exactrisk.certify.curves.curve import Curve, curve, record
from exactrisk.certify.curves.display import curve_json, table, threshold_json, verdict
from exactrisk.certify.curves.saved import save_certificates
from exactrisk.certify.curves.steps import breakpoints
from exactrisk.certify.curves.threshold import threshold
from exactrisk.cli.models import add_model_options, read_bounds, read_model
from exactrisk.cli.options import add_budget_options, read_budgets, read_family, read_list
from exactrisk.cli.output import (
    add_table_options,
    check_table_options,
    finished,
    print_table,
)
from exactrisk.cli.paths import Output
from exactrisk.errors import InputError
from exactrisk.runtime.files import check_writable, do_all

OPTIMUM_SHARE = 0.8  # of the time limit, if there are models to audit too


def configure(parser: argparse.ArgumentParser) -> None:
    add_budget_options(parser)
    question = parser.add_mutually_exclusive_group().add_argument
    question("--breakpoints", action="store_true", help="every budget at which the risk jumps, for small data")
    question("--accuracy", metavar="A", help="the budget from which a robust accuracy, such as 0.9, is impossible")
    question(
        "--largest", nargs="+", type=int, metavar="L", help="find first the lower bound from groups of at most L rows"
    )
    add = parser.add_argument
    add("--up-to", metavar="E", help="with --breakpoints: the largest budget of interest")
    add("--time-limit", type=float, metavar="S", help="for all the budgets together")
    add("--gap", metavar="G", help="leave each budget once its bounds are this close, such as 0.01")
    add("--plot", type=Output, metavar="FILE", help="save a picture: PNG, SVG or PDF")
    add(
        "--certificates",
        metavar="PREFIX",
        help="save each line's proof, as PREFIXl2-ball-eps-0.5.json or the like, and resume from those already there",
    )
    add_model_options(parser, several=True)
    add_table_options(parser)


def _check(arguments: argparse.Namespace) -> None:
    check_table_options(arguments)
    listed = arguments.eps or arguments.eps_squared or arguments.tau
    if arguments.breakpoints or arguments.accuracy is not None:
        if listed or len(read_list(arguments.wasserstein) or ()) > 1:
            raise InputError("--breakpoints and --accuracy find their own budgets; leave out the list")
        if arguments.gap is not None:
            raise InputError("--breakpoints and --accuracy need exact risks; leave out --gap")
    if arguments.up_to is not None and not arguments.breakpoints:
        raise InputError("--up-to belongs to --breakpoints; for a range, give --eps START:STOP:STEP")
    if arguments.accuracy is not None and (arguments.plot or arguments.csv or arguments.model):
        raise InputError("--accuracy gives one budget, so it has no plot, no table and no models")
    if arguments.bounds and not arguments.model:
        raise InputError("--bounds needs a --model; it does not change the optimum")
    if arguments.certificates is not None:
        check_writable(f"{arguments.certificates}.json")


def run(arguments: argparse.Namespace) -> None:
    _check(arguments)
    models = {path: read_model(path, arguments.ties) for path in arguments.model or ()}
    data, threats = read_budgets(arguments)
    family, prefix = read_family(arguments), arguments.certificates
    if arguments.accuracy is not None:
        result = finished(partial(threshold, data, accuracy=arguments.accuracy, threat=family), arguments)
        sides = list(filter(None, (result.possible, result.impossible)))
        shown = verdict(result, notes=False), threshold_json(result), list(map(record, sides))
        do_all(
            None if prefix is None else partial(save_certificates, prefix, sides),
            partial(print_table, arguments, *shown),
        )
        return
    if arguments.breakpoints:
        up_to = arguments.up_to or (threats[0].budget if threats else None)  # a Wasserstein ball comes with its radius
        job: Callable[..., Any] = partial(breakpoints, data, up_to=up_to)
    else:
        options = {"largest": arguments.largest, "gap": arguments.gap, "certificates": prefix}
        job = partial(curve, data, budgets=threats, **options)
    if models:
        from exactrisk.certify.audit.model import UserModel

        for model in models.values():
            UserModel(model, data)  # refuses a model that does not fit the data, before the work
    optimum = finished(partial(job, threat=family), arguments, share=OPTIMUM_SHARE if models else 1)
    unsaved = arguments.breakpoints and prefix is not None  # a curve saves its own
    do_all(
        partial(save_certificates, prefix, optimum) if unsaved else None, partial(_print, optimum, models, arguments)
    )


def _print(optimum: Curve, models: dict[str, Any], arguments: argparse.Namespace) -> None:
    result, text, fields = optimum, table(optimum, notes=False), curve_json(optimum)
    if models:
        from exactrisk.certify.audit.curve import audit_curve

        result = both = finished(partial(audit_curve, models, optimum, bounds=read_bounds(arguments.bounds)), arguments)
        text, fields["models"] = both.table(), both.json()
    print_table(arguments, text, fields, result.records(), lambda: result.plot().figure)
