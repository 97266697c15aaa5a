"""`exactrisk sweep`"""

import argparse

from exactrisk.certify.curves.budgets import choose_budgets
from exactrisk.certify.curves.sweep import sweep
from exactrisk.cli.options import add_budget_options, read_budgets
from exactrisk.cli.output import add_table_options, check_table_options, print_table
from exactrisk.threats.metric import Metric


def configure(parser: argparse.ArgumentParser) -> None:
    add_budget_options(parser)
    add = parser.add_argument
    add("--pairs", action="store_true", help="solve each two classes alone")
    add("--resamples", type=int, default=0, metavar="N", help="draw each class's rows again, N times")
    add("--seed", type=int, default=0, help="of the resamples (default: 0)")
    add("--jobs", type=int, default=-1, metavar="N", help="worker processes (default: one a core)")
    add("--time-limit", dest="limit_each", type=float, metavar="S", help="for each solve")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_table_options(arguments)
    data, threats = read_budgets(arguments)
    runs = sweep(
        data,
        threats or choose_budgets(data, Metric(arguments.metric, data.points)),
        pairs=arguments.pairs,
        resamples=arguments.resamples,
        seed=arguments.seed,
        time_limit=arguments.limit_each,
        n_jobs=arguments.jobs,
    )
    records = runs.records()
    print_table(arguments, repr(runs), {"runs": records}, records)
