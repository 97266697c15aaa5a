"""`exactrisk figure`"""

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from exactrisk.cli.compare import FORM_HELP
from exactrisk.cli.data_options import add_data_options, read_data
from exactrisk.cli.options import read_list
from exactrisk.cli.reply import Reply
from exactrisk.cli.running import SHARED, ProgressLines, add_shared
from exactrisk.comparison.experiments import Findings, experiment, with_steps
from exactrisk.comparison.figures import curves_figure, regions_figure
from exactrisk.comparison.illustrations import ILLUSTRATIONS
from exactrisk.comparison.sinkhorn import FORMS
from exactrisk.plots.regions import check_planar

METRICS = ("l2", "linf", "l1")
CLASSES, PER_CLASS = 4, 25
DRAWINGS = {
    "1": "the classes move, and the barycenter covers them",
    "2": "the barycenter and the classes, split by which classes meet",
    "3": "the rows that meet, and the barycenter at their meeting points",
    "4": "the optimal attack on three points, case by case",
    "pydi-jog": "Pydi and Jog's Figure 1: five expressions for the risk of two classes",
}
OUTPUT: dict[str, Any] = {"required": True, "dest": "plot", **SHARED["--plot"]}


def configure(parser: ArgumentParser) -> None:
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
        add_shared(command, "--csv")
    curves.set_defaults(per_class=PER_CLASS)


def run(arguments: Namespace) -> Reply:
    if (name := arguments.figure) in DRAWINGS:
        return Reply(text=f"{arguments.plot}: {DRAWINGS[name]}", figure=ILLUSTRATIONS[name])
    data, notes = read_data(arguments), []
    if name == "5":
        check_planar(data)
    elif not arguments.classes and len(data.classes) > CLASSES:
        data = data.of_classes(data.classes[:CLASSES].tolist())
        notes.append(f"only the first {CLASSES} classes are used; choose others with --classes")
    budgets = read_list(None if arguments.eps is None else [arguments.eps])
    experiments = [
        experiment(data, budgets, metric, arguments.reg.split(","), arguments.form, ProgressLines())
        for metric in ([arguments.metric] if arguments.metric else METRICS[:2])
    ]
    figure = (
        partial(regions_figure, *experiments)
        if name == "5"
        else lambda: curves_figure([with_steps(one, ProgressLines()) for one in experiments])
    )
    return Reply(
        Findings(experiments), notes=[*notes, *(note for one in experiments for note in one.notes)], figure=figure
    )
