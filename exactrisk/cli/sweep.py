"""`exactrisk sweep`"""

from argparse import ArgumentParser, Namespace

from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.certify.curves.ranges import choose_budgets
from exactrisk.certify.curves.sweep import sweep
from exactrisk.cli.options import add_problem_options, read_budgets
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import add_shared, finished, given

CHOSEN_LIMIT = 10.0  # seconds for each solve in a chosen range, whose upper half may never finish


def configure(parser: ArgumentParser) -> None:
    add_problem_options(parser, lists=True)
    add = parser.add_argument
    add("--pairs", action="store_true", help="solve each two classes alone")
    add("--resamples", type=int, default=0, metavar="N", help="draw each class's rows again, N times")
    add("--seed", type=int, default=0, help="of the resamples (default: 0)")
    add("--jobs", dest="n_jobs", type=int, default=-1, metavar="N", help="worker processes (default: one a core)")
    add("--time-limit", dest="limit_each", type=float, metavar="S", help="for each solve")
    add_shared(parser, "--gap", "--json", "--csv")


def run(arguments: Namespace) -> Reply:
    data, family, threats = read_budgets(arguments)
    by_default = threats is None and arguments.limit_each is None and arguments.gap is None
    options = given(arguments, "pairs", "resamples", "seed", "gap", "n_jobs")
    options["time_limit"] = CHOSEN_LIMIT if by_default else arguments.limit_each
    runs = finished(arguments, sweep, data, threats or choose_budgets(BudgetFamily(data, family)), **options)
    if not runs:
        raise KeyboardInterrupt
    hint = f"in a chosen range each solve gets {CHOSEN_LIMIT:g} s; give --time-limit or --gap to go on"
    return Reply(runs, notes=[hint] if by_default and not runs.finished else [])
