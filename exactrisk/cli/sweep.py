"""`exactrisk sweep`"""

import argparse

from exactrisk.certify.curves.display import sweep_table
from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.certify.curves.ranges import choose_budgets
from exactrisk.certify.curves.sweep import sweep
from exactrisk.cli.options import add_budget_options, read_budgets, read_family
from exactrisk.cli.output import ProgressLines, add_table_options, check_table_options, note, print_table
from exactrisk.errors import Interrupted
from exactrisk.results.text import data_json

CHOSEN_LIMIT = 10.0  # seconds for each solve in a chosen range, whose upper half may never finish


def configure(parser: argparse.ArgumentParser) -> None:
    add_budget_options(parser)
    add = parser.add_argument
    add("--pairs", action="store_true", help="solve each two classes alone")
    add("--resamples", type=int, default=0, metavar="N", help="draw each class's rows again, N times")
    add("--seed", type=int, default=0, help="of the resamples (default: 0)")
    add("--jobs", type=int, default=-1, metavar="N", help="worker processes (default: one a core)")
    add("--time-limit", dest="limit_each", type=float, metavar="S", help="for each solve")
    add("--gap", metavar="G", help="stop each solve once its bounds are this close, such as 0.01")
    add_table_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_table_options(arguments)
    data, threats = read_budgets(arguments)
    limit = arguments.limit_each
    by_default = threats is None and limit is None and arguments.gap is None
    try:
        runs = sweep(
            data,
            threats or choose_budgets(BudgetFamily(data, read_family(arguments))),
            pairs=arguments.pairs,
            resamples=arguments.resamples,
            seed=arguments.seed,
            time_limit=CHOSEN_LIMIT if by_default else limit,
            gap=arguments.gap,
            n_jobs=arguments.jobs,
            progress=ProgressLines(),
        )
    except Interrupted as stop:
        if not (runs := stop.result):
            raise
    for text in runs.notes:
        note(text)
    if by_default and any(run.status != "optimal" for run in runs):
        note(f"in a chosen range each solve gets {CHOSEN_LIMIT:g} s; give --time-limit or --gap to go on")
    records = runs.records()
    fields = {"runs": records, "data": data_json(data), "notes": list(runs.notes)}
    print_table(arguments, sweep_table(runs, notes=False), fields, records)
