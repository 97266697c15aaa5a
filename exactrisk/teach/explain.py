"""A worked solution: the primal, the dual, both optima, and why their values meet."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from exactrisk.api import check_method, solve
from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import Array, Rationals, brief, excerpt, listing
from exactrisk.errors import InputError, LimitError
from exactrisk.formulations import Program, program
from exactrisk.formulations.base import Formulation
from exactrisk.formulations.explicit import ProgramSolution
from exactrisk.lp.files import RELATIONS
from exactrisk.results.layout import moves
from exactrisk.results.solution import Solution
from exactrisk.results.text import decimal, interval, value
from exactrisk.runtime.files import PathLike, write_text
from exactrisk.teach import document
from exactrisk.teach.document import Block, Cell, Heading, Math, Table, formula, number, symbol
from exactrisk.threats import Ball, Penalty, Threat
from exactrisk.threats.problem import problem

FORMATS = {"text": document.text, "markdown": document.markdown, "latex": document.latex}
SUFFIXES = {".md": "markdown", ".markdown": "markdown", ".tex": "latex"}
IN_FULL = 150  # variables and constraints, up to which everything is written out
BUILT = 20_000  # variables, up to which the chosen program itself is solved
SHOWN = 8  # lines of a list in a summary


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    title: str
    blocks: tuple[Block, ...]

    def render(self, format: str = "text") -> str:
        if format not in FORMATS:
            raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {excerpt(format)}")
        return FORMATS[format](self.title, self.blocks)

    def save(self, path: PathLike, format: str | None = None) -> None:
        """By default, Markdown for .md, a whole LaTeX document for .tex, and otherwise text."""
        write_text(path, self.render(format or SUFFIXES.get(Path(path).suffix.lower(), "text")))

    def __repr__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


def explain(
    X: Any,
    y: Any = None,
    threat: Threat | None = None,
    *,
    method: str = "auto",
    weights: Any = None,
    priors: Any = None,
    solution: bool = True,
    limit: int = IN_FULL,
) -> Explanation:
    """Work through one program of the papers, by default (3.6), and read each line in words.

    A program with more than `limit` variables and constraints is summarized. Without the `solution`,
    the result is an exercise sheet.
    """
    data, threat = problem(X, y, threat, weights, priors)
    check_method(method)
    method = "multimarginal" if method == "auto" else method
    try:
        primal = program(data, threat, method=method, limit=max(BUILT, limit))
    except LimitError:
        primal = None
    full = primal is not None and len(primal.variables) + len(primal.constraints) <= limit
    shown = None if full else SHOWN
    blocks = list(_instance(data, threat, shown))
    if primal is None:
        blocks.append(
            f"The {method} program is too large to write out. It is equivalent to the "
            "form (3.6): masses m on the groups that can meet, and in the dual one potential g a row."
        )
    else:
        blocks += [*primal.form.notes, *_program(primal, shown), *_program(primal.dual(), shown)]
    if not solution:
        blocks += _tasks(threat)
    else:
        solved = solve(data, threat, method="auto" if primal is None else method)
        if primal is not None:
            optimum = solved.details.primal
            blocks += [*_optima(optimum, shown), *_slackness(optimum, shown), *_sums(optimum, shown)]
        blocks += [*_attack(solved, shown), *_defence(solved, shown), *_conclusion(solved, primal is None)]
    return Explanation(f"{data.name}: {threat.describe()}", tuple(blocks))


def _table(headings: list[str], items: Any, line: Any, shown: int | None) -> Iterator[Block]:
    if len(items):
        yield Table(headings, [line(item) for item in items[:shown]])
    if shown is not None and len(items) > shown:
        yield f"... and {len(items) - shown:,} more."


def _point(coordinates: Any) -> str:
    def spelled(x: Any) -> Any:
        if not isinstance(x, Fraction):
            return x
        if abs(x) < 10**9 and 10**6 % x.denominator == 0:
            return decimal(x)
        return f"~{float(x):.4g}" if x.denominator > 1000 and abs(x) < 1e300 else brief(x)

    return f"({listing(list(map(spelled, coordinates)), 8)})"


def _instance(data: Dataset, threat: Threat, shown: int | None) -> Iterator[Block]:
    yield Heading("The question")
    rule = "moves each point at the price that the finite space lists"
    if isinstance(threat, Ball):
        radius = f"sqrt({brief(threat.eps_squared)})" if threat.eps is None else brief(threat.eps)
        rule = f"may move each point by {threat.metric} distance {radius} at most"
    elif isinstance(threat, Penalty):
        rule = f"may move each point, and pays ({threat.metric} distance)^{brief(threat.power)} / {brief(threat.tau)}"
    yield (
        f"The data has {data.summary()}. The attacker {rule}; labels stay. What is the lowest error that any "
        "classifier can reach? Points of different classes that the attacker can bring to one place form a group. "
        "There the classifier can be right about one member at most."
    )

    def line(row: int) -> list[Cell]:
        codes = data.points.fractions(row)
        point = [names[int(code)] for names, code in zip(data.categories or (), codes, strict=False)] or codes
        return [str(row), listing([data.y[row]]), number(data.weights[row]), _point(point)]

    named = f"point ({listing(data.columns, 8)})" if data.columns else "point"
    yield from _table(["row", "label", "weight", named], range(len(data)), line, shown)


def _linear(factors: Rationals, terms: Any, places: Array, shown: int | None, times: bool = False) -> Math:
    """The sum of factor k times `terms(places[k])`."""
    parts: list[Math | str] = []
    for factor, place in zip(factors.take(slice(shown)), places.tolist(), strict=False):
        parts.append("-" if factor < 0 else "+")
        if abs(factor) != 1:
            parts.append(formula(number(abs(factor)), "*") if times else number(abs(factor)))
        parts.append(terms(place))
    if shown is not None and len(places) > shown:
        parts += ["+", "..."]
    return formula(*(parts[1:] if parts[:1] == ["+"] else parts or ["0"]))


def _program(side: Program, shown: int | None) -> Iterator[Block]:
    lp, variables, constraints = side.lp, side.variables, side.constraints
    rows, paying = lp.matrix.tocsr(), np.flatnonzero(lp.costs.numerators)

    def name(k: int) -> Math:
        return symbol(variables[k])

    def constraint(k: int) -> list[Cell]:
        here = slice(*rows.indptr[k : k + 2])
        left = _linear(Rationals.whole(rows.data[here]), name, rows.indices[here], shown)
        return [
            symbol(constraints[k]),
            formula(left, RELATIONS[lp.senses[k]], number(lp.rhs[k])),
            constraints.meaning(k),
        ]

    yield Heading("The dual: the defender's program" if side.is_dual else "The primal: the attacker's program")
    yield f"This is the {side.title}, with {len(variables):,} variables and {len(constraints):,} constraints." + (
        " It has a variable for each constraint of the primal, and a constraint for each variable."
        if side.is_dual
        else f" It gives risk = {side.form.risk_formula}."
    )
    yield from _table(
        ["variable", "sign", "in words"],
        range(len(variables)),
        lambda k: (name(k), "free" if lp.free[k] else formula(">=", "0"), variables.meaning(k)),
        shown,
    )
    yield "Maximize" if lp.maximize else "Minimize"
    yield _linear(lp.costs.take(paying), name, paying, shown)
    yield "subject to"
    yield from _table(["name", "constraint", "in words"], range(len(constraints)), constraint, shown)


def _optima(optimum: ProgramSolution, shown: int | None) -> Iterator[Block]:
    yield Heading("Both optima")
    for owner, side in (("attacker", optimum), ("defender", optimum.dual())):
        names, used = side.program.variables, np.flatnonzero(side.values.numerators)
        yield f"The {owner}'s solution." + " A variable that is not listed is 0." * (len(used) < len(names))
        lines = [(symbol(names[k]), number(side.values[k]), names.meaning(k)) for k in used[:shown]]
        yield from _table(["variable", "value", "in words"], range(len(used)), lines.__getitem__, shown)


def _slackness(optimum: ProgramSolution, shown: int | None) -> Iterator[Block]:
    yield Heading("Complementary slackness")
    yield (
        "For any two feasible solutions, the primal's value less the dual's is the sum of each variable times the "
        "slack of its own constraint on the other side. No such product is negative, so the gap is 0 exactly when "
        "each one is. An equality has no slack, and is not listed."
    )
    for side, other in ((optimum, optimum.dual()), (optimum.dual(), optimum)):
        count = min(len(side.values), len(other.slacks))
        loose = np.flatnonzero(other.program.lp.senses[:count] != "=")
        amounts, slacks = side.values.take(loose), other.slacks.take(loose)
        order = np.argsort(amounts.numerators == 0, kind="stable")
        lines: list[list[Cell]] = []
        for k in order[:shown]:
            amount, slack = amounts[k], slacks[k]
            words = "in use, so tight" if amount else "slack, so not in use" if slack else "tight, though not in use"
            variable, constraint = side.program.variables[loose[k]], other.program.constraints[loose[k]]
            lines.append(
                [symbol(variable), number(amount), symbol(constraint), number(slack), number(amount * slack), words]
            )
        headings = ["variable", "value", "constraint", "slack", "product", "in words"]
        yield from _table(headings, range(len(loose)), lines.__getitem__, shown)
        if shown is not None and len(loose):
            yield f"All {len(loose):,} products add up to {brief(amounts.dot(slacks))}."


def _total(factors: Rationals, values: Rationals, shown: int | None) -> Math:
    used = np.flatnonzero((factors.numerators != 0) & (values.numerators != 0))

    def term(k: int) -> Math:
        return number(values[k]) if values[k] >= 0 else formula("(", number(values[k]), ")")

    return formula(_linear(factors.take(used), term, used, shown, times=True), "=", number(factors.dot(values)))


def _sums(optimum: ProgramSolution, shown: int | None) -> Iterator[Block]:
    yield Heading("The two sums meet")
    for name, side in (("primal", optimum), ("dual", optimum.dual())):
        yield f"The {name}'s value:"
        yield _total(side.program.lp.costs, side.values, shown)
    yield (
        "No feasible primal value is below any feasible dual one, so both are optimal. "
        f"So risk = {optimum.program.form.risk_formula} = {number(optimum.risk).plain}."
    )


def _attack(solved: Solution, shown: int | None) -> Iterator[Block]:
    attack, hard, chosen = solved.attack, solved.geometry.hard, moves(solved)
    yield Heading("The attacker's move")
    if not len(chosen):
        yield "No move helps the attacker, so every point stays."
        return

    def line(k: int) -> list[Cell]:
        rows, mass = attack.members[k], attack.group_masses[k]
        cost = attack.exact_costs(k).sum()
        labels = listing(solved.data.y[list(rows)].tolist())
        price = "" if hard else f", at a cost of {number(cost).plain} a unit"
        words = f"the labels {labels} meet at {_point(attack.exact_point(k))}{price}"
        return [Formulation.row_words(rows), number(mass), number(mass * (len(rows) - 1 - cost)), words]

    yield (
        "Each member of a group sends the group's mass to the meeting point, and other weight stays. All but one "
        f"member's share is then lost, whatever the classifier says there{'' if hard else ', less the cost of moving'}."
    )
    yield from _table(["group", "mass", "forced loss", "in words"], chosen, line, shown)


def _defence(solved: Solution, shown: int | None) -> Iterator[Block]:
    potentials, hard = solved.potentials, solved.geometry.hard
    yield Heading("The defender's chances")
    yield (
        "A row's potential g is the defender's chance of being right about it, wherever it is moved"
        + ("." if hard else ", plus what the attacker has paid for the move.")
        + " At a point z, the classifier gives each class the largest g - c(x, z) among its rows x (Corollary 4.7). "
        "These add up to 1 at most, because no group breaks (3.13)."
    )

    def words(g: Fraction) -> str:
        if not hard and 0 < g < 1:
            return "partly defended"
        return "defended against every attack" if g == 1 else "right only by a random choice" if g else "given up"

    if shown is None:
        lines: list[list[Cell]] = [[str(row), number(g), words(g)] for row, g in enumerate(potentials)]
        yield Table(["row", "potential", "in words"], lines)
        return
    kinds = [words(g) for g in potentials]
    yield Table(["rows", "in words"], [[f"{kinds.count(kind):,}", kind] for kind in sorted(set(kinds))])


def _conclusion(solved: Solution, with_sums: bool) -> Iterator[Block]:
    if with_sums:
        yield from _summarized_sums(solved)
    yield Heading("The answer")
    if solved.status == "optimal":
        yield (
            f"The optimal risk is {value(solved.risk)}. The attack holds every classifier to it, and no attack does "
            "better against this classifier. The exact checker has confirmed both, over every possible group."
        )
    else:
        reasons = "; ".join(solved.notes) or "some costs are irrational, and the program above rounds them up"
        yield f"The optimal risk is proved to lie {interval(solved.lower, solved.upper)}: {reasons}."


def _summarized_sums(solved: Solution) -> Iterator[Block]:
    proof = solved.certificate
    costs = solved.geometry.ceilings(proof.groups, proof.witnesses).values
    prices = costs + Rationals.whole(np.ones(len(costs)))
    slacks = prices - Rationals(proof.groups.sums(proof.potentials.numerators), proof.potentials.denominator)
    yield Heading("The two sums meet")
    yield (
        f"Complementary slackness: in {np.count_nonzero(slacks.numerators == 0):,} of the {len(slacks):,} groups in "
        "use, the potentials add up to exactly 1 plus the cost of meeting. The primal's value:"
    )
    yield _total(prices, proof.masses, SHOWN)
    yield "The dual's value:"
    yield _total(solved.data.weights, proof.potentials, SHOWN)


def _tasks(threat: Threat) -> Iterator[Block]:
    yield Heading("Your task")
    yield "(a) Find a feasible solution of the primal. What bound on the risk does it prove?"
    yield "(b) Find a feasible solution of the dual. What bound does that prove?"
    yield "(c) Improve both until the bounds meet, and check complementary slackness line by line."
    if isinstance(threat, Ball):
        yield "(d) Describe an optimal classifier. Can it do without random choices?"
    yield "Hand in your attack as groups of rows with their masses, and your potentials as one number a row."
