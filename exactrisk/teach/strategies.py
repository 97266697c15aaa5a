"""The part of an explanation that says what each player does, in terms of the data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from exactrisk.data import brief, decimal, listing
from exactrisk.formulations.base import Formulation
from exactrisk.proof.tree import Branch, Cover, Node
from exactrisk.results.solution import Solution
from exactrisk.teach.document import Block, Cell, Grid, Heading, grid, number

NEAR = Fraction(1, 10**6)  # irrational costs leave potentials this short of 0 and 1


def point(coordinates: Any) -> str:
    def spelled(x: Any) -> Any:
        if not isinstance(x, Fraction):
            return "missing" if x is None else x
        if abs(x) < 10**9 and 10**6 % x.denominator == 0:
            return decimal(x)
        return f"~{float(x):.8g}" if x.denominator > 1000 and abs(x) < 1e300 else brief(x)

    return f"({listing(list(map(spelled, coordinates)), 8)})"


def attack(solved: Solution, shown: int | None) -> Iterator[Block]:
    moved, threat, chosen = solved.attack, solved.threat, solved.attack.worst_groups
    yield Heading("The attacker's move")
    if not len(chosen):
        yield "No move helps the attacker, so every point stays." if solved.upper == 0 else "None has been found."
        return

    def line(k: int) -> list[Cell]:
        rows, mass = moved.members[k], moved.group_masses[k]
        cost = moved.exact_costs(k).sum()
        labels = listing(solved.data.y[list(rows)].tolist())
        price = "" if solved.geometry.hard else f", at a cost of {number(cost).plain} a unit"
        loss = mass * (len(rows) - 1 - (cost if threat.subtracts_cost else 0))
        words = f"the labels {labels} meet at {point(moved.exact_point(k))}{price}"
        return [Formulation.row_words(rows), number(mass), number(loss), words]

    less = ", less the cost of moving" if threat.subtracts_cost else ""
    yield (
        "Each member of a group sends the group's mass to the meeting point, and other weight stays. All but one "
        f"member's share is then lost, whatever the classifier says there{less}."
    )
    yield from grid(["group", "mass", "forced loss", "in words"], chosen, line, shown)


def defence(solved: Solution, shown: int | None) -> Iterator[Block]:
    hard = solved.geometry.hard
    yield Heading("The defender's chances")
    if hard:
        yield (
            "A row's potential g is the defender's chance of being right about it, wherever it is moved. At any "
            "point, the classifier gives each class the largest potential among its rows that can get there. These "
            "add up to 1 at most, because the potentials of every group do."
        )
    else:
        if solved.threat.allowance is not None:
            yield f"The defender prices each unit of the attacker's cost at {brief(solved.certificate.multiplier)}."
        yield (
            "A row's potential g is the defender's chance of being right about it, wherever it is moved, plus the "
            "price of that move. At any point, the classifier gives each class the largest potential among its rows, "
            "less the price of getting there. These add up to 1 at most, because the potentials of no group exceed 1 "
            "plus the price of its meeting."
        )

    def words(g: Fraction) -> str:
        near = 0 if hard else NEAR
        if g >= 1 - near:
            return "defended against every attack" if hard else "fully defended"
        return "given up" if g <= near else "right only by a random choice" if hard else "partly defended"

    if shown is None:
        lines: list[list[Cell]] = [[str(row), number(g), words(g)] for row, g in enumerate(solved.potentials)]
        yield Grid(["row", "potential", "in words"], lines)
    else:
        kinds = Counter(map(words, solved.potentials))
        yield Grid(["rows", "in words"], [[f"{count:,}", kind] for kind, count in sorted(kinds.items())])


def no_better_set(solved: Solution, shown: int | None) -> Iterator[Block]:
    """Why no deterministic classifier does better, where an attack cannot show it."""
    yield Heading("Why no other set is heavier")
    tree = solved.certificate.tree
    yield (
        "An attack binds classifiers that randomize too, so it proves too little here, and an integer program has no "
        "dual to turn to. Count instead. A deterministic classifier defends at most one row of a clique, in which "
        "each two can meet, and less than half the rows of a cycle of odd length. Cover the weights by masses on "
        "cliques and cycles: the defended weight is at most the sum of mass times limit, plus the weight left bare. "
        "It is also a sum of whole weights, so that bound may be rounded down. "
        "Each part of the data, and each case, is covered on its own."
    )
    lines: list[list[Cell]] = []
    for part, node in enumerate((node for node in tree if _says_something(node)), 1):
        lines += _lines(str(part), node)
        if shown is not None and len(lines) > shown:
            lines[shown:] = [["...", "", "", "the certificate of `solve` holds the whole argument"]]
            break
    yield Grid(["step", "mass", "limit", "in words"], lines)
    yield f"So the defended weight is at most {brief(1 - solved.lower)}."


def _says_something(node: Node) -> bool:
    return isinstance(node, Branch) or (isinstance(node, Cover) and len(node.masses) > 0)


def _lines(step: str, node: Node) -> Iterator[list[Cell]]:
    match node:
        case Branch(row):
            yield [step, "", "", f"two cases: row {row} is given up, or it is defended and all that it meets are not"]
        case Cover(cliques, cycles, masses):
            sets = [("clique", rows, 1) for rows in cliques] + [("cycle", rows, len(rows) // 2) for rows in cycles]
            for (kind, rows, limit), mass in zip(sets, masses, strict=True):
                yield [step, number(mass), str(limit), f"the {kind} of {Formulation.row_words(rows)}"]
