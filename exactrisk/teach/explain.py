"""A worked solution: the primal, the dual, both optima, and why their values meet."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field
from functools import partial
from pathlib import Path

from exactrisk.api import METHODS, fill, solve
from exactrisk.data import Dataset, listing, one_of
from exactrisk.errors import LimitError
from exactrisk.formulations import program, prove
from exactrisk.formulations.explicit import Program
from exactrisk.ledger import LongCall, Progress
from exactrisk.points.codec import exact_cells
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike, write_text
from exactrisk.teach import document, duality, strategies
from exactrisk.teach.document import Block, Cell, Grid, Heading, grid, number
from exactrisk.teach.sums import attack_sum, potentials_sum
from exactrisk.text import Record, Result, interval, terms, value
from exactrisk.threats import Data, Labels, Priors, Threat, Weights, problem, takes_dataset

FORMATS = {"text": document.text, "markdown": document.markdown, "latex": document.latex}
SUFFIXES = {".md": "markdown", ".markdown": "markdown", ".tex": "latex"}
IN_FULL = 150  # variables and constraints, up to which everything is written out
BUILT = 20_000  # variables, up to which the chosen program itself is solved
SHOWN = 8  # lines of a list in a summary


class Explanation(Result):
    title: str
    blocks: tuple[Block, ...] = field(repr=False)
    solution: Solution | None = None  # unless it is an exercise sheet

    def render(self, format: str = "text") -> str:
        one_of(format, FORMATS, "the format")
        return FORMATS[format](self.title, self.blocks)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """By default, Markdown for .md, a whole LaTeX document for .tex, and otherwise text."""
        write_text(path, self.render(format or SUFFIXES.get(Path(path).suffix.lower(), "text")))

    def entries(self) -> Record:
        return super().entries() | {"text": self.render()}

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return document.html(self.title, self.blocks)

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


@takes_dataset
def explain(
    X: Data,
    y: Labels = None,
    threat: Threat | None = None,
    *,
    method: str = "auto",
    deterministic: bool = False,
    weights: Weights = None,
    priors: Priors = None,
    solution: bool = True,
    limit: int = IN_FULL,
    time_limit: float | None = None,
    progress: Progress | None = None,
) -> Explanation:
    """Work through one program of the papers, by default the one over groups, and read each line in words.

    With `deterministic` it is the integer program of classifiers that do not randomize. A program with more than
    `limit` variables and constraints is summarized. Without the `solution`, the result is an exercise sheet.
    After `time_limit` seconds it explains the bounds proved so far; `progress` is as in `solve`.
    """
    call = LongCall(time_limit, progress)
    data, threat = problem(X, y, threat, weights, priors)
    one_of(method, METHODS, "the method")
    method = "multimarginal" if method == "auto" else method
    made: list[Program] = []

    def build() -> None:
        with suppress(LimitError):
            made.append(program(data, threat, method=method, deterministic=deterministic, limit=max(BUILT, limit)))

    cut = call.attempt(build)
    built = made[0] if made and not cut else None
    shown = None if built and len(built.variables) + len(built.constraints) <= limit else SHOWN
    blocks = list(_question(data, threat, deterministic, shown))
    if built:
        blocks += duality.programs(built, shown, by_pattern=limit <= IN_FULL)
    else:
        blocks.append(
            f"The program {f'was not written out: {cut}' if cut else 'is too large to write out'}. In short, the "
            "attacker puts masses on the groups that can meet, and the defender gives each row a potential."
        )
    solved = None
    if not solution:
        blocks += _tasks(threat, deterministic)
    else:
        if built and not deterministic:
            solved = fill(built.form.ledger, partial(prove, built), call, method)
        else:
            solved = call.delegate(partial(solve, data, threat, deterministic=deterministic))
        blocks += _worked(solved, shown, optima=bool(built and not deterministic and solved.details))
    ending = {"notes": solved.notes, "stop_reason": solved.stop_reason} if solved else call.ending(cut)
    return call.deliver(Explanation(f"{data.name}: {threat.describe()}", tuple(blocks), solved, **ending))


def _question(data: Dataset, threat: Threat, deterministic: bool, shown: int | None) -> Iterator[Block]:
    loss = "error, less the attacker's cost," if threat.subtracts_cost else "error"
    who = "a classifier can reach if it never randomizes" if deterministic else "any classifier can reach"
    yield Heading("The question")
    yield (
        f"The data has {data.summary()}. The attacker {threat.rule()}; labels stay. What is the lowest {loss} that "
        f"{who}? That is the optimal risk. Points of different classes that the attacker can bring to one place form "
        "a group. There the classifier can be right about one member at most."
    )

    def line(row: int) -> list[Cell]:
        return [str(row), listing([data.y[row]]), number(data.weights[row]), strategies.point(exact_cells(data, row))]

    named = f"point ({listing(data.columns, 8)})" if data.columns else "point"
    yield from grid(["row", "label", "weight", named], range(len(data)), line, shown)


def _worked(solved: Solution, shown: int | None, optima: bool) -> Iterator[Block]:
    if optima:
        yield from duality.optima(solved.details.primal, shown)
    if solved.certificate.tree:
        yield from strategies.defence(solved, shown)
        yield from strategies.no_better_set(solved, shown)
    else:
        yield from strategies.attack(solved, shown)
        yield from strategies.defence(solved, shown)
        if not optima:
            yield Heading("The two sums meet" if solved.status == "optimal" else "The two sums")
            for side, summed in (("attack proves at least", attack_sum), ("potentials prove at most", potentials_sum)):
                words, equation = summed(solved)
                yield from (f"The {side} {words}:", document.arithmetic(equation))
    yield from _answer(solved)


def _answer(solved: Solution) -> Iterator[Block]:
    subject = "optimal deterministic risk" if solved.deterministic else "optimal risk"
    gloss = " That is the error less the attacker's cost." if solved.threat.subtracts_cost else ""
    yield Heading("The answer")
    if solved.status == "optimal":
        floor = "count holds every deterministic" if solved.certificate.tree else "attack holds every"
        yield (
            f"The {subject} is {value(solved.risk)}.{gloss} The {floor} classifier to it, and no attack does better "
            "against this classifier. The exact checker has confirmed both, over every possible group."
        )
    else:
        reasons = "; ".join(solved.notes) or "some costs are irrational, and are rounded to the safe side"
        yield f"The {subject} is proved to lie {interval(solved.lower, solved.upper)}: {reasons}.{gloss}"
    if solved.deterministic and solved.details:
        yield (
            f"A classifier that randomizes reaches {value(solved.details.randomized.risk)}, so the price of not "
            f"randomizing is {value(solved.details.price)}."
        )
    yield Grid(["term", "that the answer rests on"], terms(solved.data, solved.threat))


def _tasks(threat: Threat, deterministic: bool) -> Iterator[Block]:
    yield Heading("Your task")
    if deterministic:
        yield "(a) Find a set of rows of which no two can meet. What bound on the risk does it prove?"
        yield "(b) Find the heaviest such set, and prove that none is heavier. Look for cycles of odd length."
        yield "(c) Can a classifier that randomizes do better?"
        yield "Hand in your set as potentials, one a row: 1 for its rows and 0 for the others."
        return
    yield "(a) Find a feasible solution of the primal. What bound on the risk does it prove?"
    yield "(b) Find a feasible solution of the dual. What bound does that prove?"
    yield "(c) Improve both until the bounds meet, and check complementary slackness line by line."
    if threat.hard:
        yield "(d) Describe an optimal classifier. Can it do without random choices?"
    yield "Hand in your attack as groups of rows with their masses, and your potentials as one number a row."
