"""`exactrisk curve`"""

from argparse import ArgumentParser, Namespace
from functools import partial

from exactrisk.certify.audit.curve import audit_curve
from exactrisk.certify.audit.model import UserModel
from exactrisk.certify.curves.curve import curve
from exactrisk.certify.curves.saved import save_certificates
from exactrisk.certify.curves.steps import breakpoints
from exactrisk.certify.curves.threshold import threshold
from exactrisk.cli.models import add_model_options, read_bounds, read_model
from exactrisk.cli.options import add_problem_options, read_budgets, read_list
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished, given, time_left
from exactrisk.errors import InputError
from exactrisk.runtime.files import check_writable
from exactrisk.text import Result

OPTIMUM_SHARE = 0.8  # of the time limit, if there are models to audit too


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser, lists=True)
    question = parser.add_mutually_exclusive_group().add_argument
    question("--breakpoints", action="store_true", help="every budget at which the risk jumps, for small data")
    question("--accuracy", metavar="A", help="the budget from which a robust accuracy, such as 0.9, is impossible")
    question(
        "--largest", nargs="+", type=int, metavar="L", help="find first the lower bound from groups of at most L rows"
    )
    add = parser.add_argument
    add("--up-to", metavar="E", help="with --breakpoints: the largest budget of interest")
    add(
        "--certificates",
        metavar="PREFIX",
        help="save each line's proof, as PREFIXl2-ball-eps-0.5.json or the like, and resume from those already there",
    )
    add_model_options(parser, several=True)
    add_shared(parser, "--time-limit", "--gap", "--json", "--csv", "--plot")


def _check(arguments: Namespace) -> None:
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


def run(arguments: Namespace) -> Reply:
    _check(arguments)
    models = {path: read_model(path, arguments.ties) for path in arguments.model or ()}
    data, family, threats = read_budgets(arguments)
    for model in models.values():
        UserModel(model, data)  # refuses a model that does not fit the data, before the work
    options = {"threat": family, "time_limit": time_left(arguments, OPTIMUM_SHARE if models else 1)}
    result: Result
    if arguments.accuracy is not None:
        result = found = finished(arguments, threshold, data, arguments.accuracy, **options)
        optimum = found.sides
    elif arguments.breakpoints:
        up_to = arguments.up_to or (threats[0].budget if threats else None)  # a Wasserstein ball comes with its radius
        result = optimum = finished(arguments, breakpoints, data, up_to=up_to, **options)
    else:
        options |= given(arguments, "largest", "gap", "certificates")
        result = optimum = finished(arguments, curve, data, threats, **options)
    if models:
        result = finished(arguments, audit_curve, models, optimum, bounds=read_bounds(arguments.bounds))
    if arguments.certificates is None or "certificates" in options:  # a curve saves its own
        return Reply(result)
    return Reply(result, save=partial(save_certificates, arguments.certificates, optimum))
