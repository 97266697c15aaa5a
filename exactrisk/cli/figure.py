"""`exactrisk figure`"""

import argparse
from functools import partial
from typing import Any

from exactrisk.cli.compare import FORM_HELP
from exactrisk.cli.data_options import add_data_options, read_data
from exactrisk.cli.options import read_list
from exactrisk.cli.output import ProgressLines, note
from exactrisk.cli.paths import Output
from exactrisk.comparison.experiments import Experiment, experiment, with_steps
from exactrisk.comparison.figures import curves_figure, regions_figure
from exactrisk.comparison.illustrations import ILLUSTRATIONS
from exactrisk.comparison.sinkhorn import FORMS
from exactrisk.results.regions import check_planar
from exactrisk.results.style import check_picture_path, save
from exactrisk.runtime.files import do_all, records_csv, write_text

METRICS = ("l2", "linf", "l1")
CLASSES, PER_CLASS = 4, 25
DRAWINGS = {
    "1": "the classes move, and the barycenter covers them",
    "2": "the barycenter and the classes, split by which classes meet",
    "3": "the rows that meet, and the barycenter at their meeting points",
    "4": "the optimal attack on three points, case by case",
    "pydi-jog": "Pydi and Jog's Figure 1: five expressions for the risk of two classes",
}
OUTPUT: dict[str, Any] = {"required": True, "type": Output, "metavar": "FILE", "help": "the picture: PNG, SVG or PDF"}


def configure(parser: argparse.ArgumentParser) -> None:
    figures = parser.add_subparsers(dest="figure", required=True, metavar="FIGURE")
    for name, words in DRAWINGS.items():
        figures.add_parser(name, help=words, description=words).add_argument("-o", "--output", **OUTPUT)
    regions = figures.add_parser("5", help="decision regions as the budget grows, for DATA such as gaussians")
    curves = figures.add_parser(
        "6", help=f"risk curves, by default for the first {PER_CLASS} rows of the first {CLASSES} classes"
    )
    regions.add_argument("--metric", choices=METRICS, default="l2", help="default: l2")
    curves.add_argument("--metric", choices=METRICS, help="default: both l2 and linf")
    for command, budgets, regs in ((regions, "0.1,0.3,0.6,1", "0.01"), (curves, None, "0.1,0.01")):
        add_data_options(command)
        add = command.add_argument
        add("--eps", default=budgets, metavar="E,...", help=f"the radii (default: {budgets or 'a range'})")
        add("--reg", default=regs, metavar="R,...", help=f"the regularizations (default: {regs})")
        add("--form", choices=FORMS, default="strata", help=FORM_HELP)
        add("-o", "--output", **OUTPUT)
        add("--csv", type=Output, metavar="FILE", help="save the numbers too")
    curves.set_defaults(per_class=PER_CLASS)


def run(arguments: argparse.Namespace) -> None:
    check_picture_path(arguments.output)
    if arguments.figure in DRAWINGS:
        save(ILLUSTRATIONS[arguments.figure](), arguments.output)
        print(f"{arguments.output}: {DRAWINGS[arguments.figure]}")
    else:
        _run_experiment(arguments)


def _run_experiment(arguments: argparse.Namespace) -> None:
    data, regions = read_data(arguments), arguments.figure == "5"
    if regions:
        check_planar(data)
    elif not arguments.classes and len(data.classes) > CLASSES:
        data = data.of_classes(data.classes[:CLASSES].tolist())
        note(f"only the first {CLASSES} classes are used; choose others with --classes")
    budgets = read_list(None if arguments.eps is None else [arguments.eps])
    experiments = [
        experiment(data, budgets, metric, arguments.reg.split(","), arguments.form, ProgressLines())
        for metric in ([arguments.metric] if arguments.metric else METRICS[:2])
    ]
    figure = (
        regions_figure(*experiments)
        if regions
        else curves_figure([with_steps(one, ProgressLines()) for one in experiments])
    )
    records = [record for one in experiments for record in one.records()]
    do_all(
        partial(save, figure, arguments.output),
        arguments.csv and partial(write_text, arguments.csv, records_csv(records)),
        partial(_print_errors, experiments),
    )


def _print_errors(experiments: list[Experiment]) -> None:
    for one in experiments:
        for text in one.notes:
            note(text)
        for reg in one.entropic:
            runs = [record for record in one.records() if record["reg"] == reg]
            error = max(abs(run["estimate"] - run["risk"]) for run in runs)
            gap = max(run["upper"] - run["lower"] for run in runs)
            print(f"{one.metric}, reg {reg:g}: the largest error is {error:.2g}, and the widest gap {gap:.2g}")
