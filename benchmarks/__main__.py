"""Run the suites, and print their rows as Markdown tables."""

from __future__ import annotations

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Inputs, Row
from exactrisk.plots.style import COLOURS, new_axes, save

SUITES = (
    "goals",
    "hard",
    "large",
    "wide",
    "reading",
    "proofs",
    "programs",
    "deterministic",
    "curves",
    "answers",
    "entropy",
    "sinkhorn",
)
HEADER = "| Work | Seconds | Yardstick | Its seconds | Ratio | Goal | Result |\n|---|--:|---|--:|--:|--:|---|"


def line(row: Row) -> str:
    goal = "" if row.goal is None else f"{row.goal:.2g}{'' if row.speedup >= row.goal else ' **missed**'}"
    numbers = f"{row.seconds:.3g} | {row.yardstick} | {row.yardstick_seconds:.3g} | {row.speedup:.3g}"
    return f"| {row.work} | {numbers} | {goal} | {row.result} |"


def plot(rows: list[Row], path: Path) -> None:
    ax = new_axes(size=(10, 1.2 + 0.3 * len(rows)))
    names = [f"{row.work} / {row.yardstick}".replace("`", "") for row in rows]
    ax.scatter([row.speedup for row in rows], range(len(rows)), color=COLOURS[0], label="measured", zorder=3)
    ax.scatter([row.goal for row in rows], range(len(rows)), color=COLOURS[5], marker="|", s=150, label="goal")
    ax.set_yticks(range(len(rows)), names, fontsize=8)
    ax.set(xscale="log", xlabel="the yardstick's time over exactrisk's (right is faster)", ylim=(len(rows), -1))
    ax.grid(alpha=0.3)
    ax.legend()
    save(ax.figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--mnist", type=Path, help="NPZ with MNIST's 60,000 training images as X, and y")
    parser.add_argument("--cifar", type=Path, help="NPZ with CIFAR-10's first 4,000 training images")
    parser.add_argument("--suite", action="append", choices=SUITES, help="default: all")
    parser.add_argument("--plot", type=Path, help="draw the rows that have a goal")
    arguments = parser.parse_args()
    rows = []
    for suite in arguments.suite or SUITES:
        module = import_module(f"benchmarks.{suite}")
        print(f"\n### {suite}\n\n{module.__doc__.strip()}\n\n{HEADER}")
        for row in module.run(Inputs(arguments.mnist, arguments.cifar)):
            rows.append(row)
            print(line(row), flush=True)
    if arguments.plot:
        plot([row for row in rows if row.goal and not row.work.startswith("verify")], arguments.plot)


main()
