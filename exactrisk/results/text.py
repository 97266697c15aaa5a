"""Results in a few lines that a person can quote."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from html import escape
from typing import Any

from exactrisk.data.dataset import Dataset
from exactrisk.data.rationals import decimal, spell
from exactrisk.proof.terms import describe_weights, terms
from exactrisk.proof.verify import Proof
from exactrisk.results.solution import Solution
from exactrisk.runtime.quoting import printable

SHORT = 10**12  # bounds with a longer denominator are shown as decimals


def value(number: Fraction) -> str:
    """The fraction, and the decimal that equals it or is near it."""
    if number.denominator == 1:
        return spell(number)
    places = 9 + max(0, -math.floor((number.numerator.bit_length() - number.denominator.bit_length()) * 0.3) - 3)
    exact = (number * 10**places).denominator == 1
    return f"{spell(number)} {'=' if exact else '~'} {decimal(number, places)}"


def interval(lower: Fraction, upper: Fraction) -> str:
    """Both bounds, rounded outward."""
    places = 9 if upper - lower > Fraction(1, 10**6) else 12
    text = f"between {decimal(lower, places, math.floor)} and {decimal(upper, places, math.ceil)}"
    short = max(lower.denominator, upper.denominator) < SHORT
    return f"{text} ({spell(lower)} and {spell(upper)})" if short else text


def statement(proof: Proof) -> list[tuple[str, str]]:
    """What has been proved, as (heading, text)."""
    # A valid certificate may state bounds of any size, but a risk lies in [0, 1].
    lower, upper = max(proof.lower, Fraction(0)), min(proof.upper, Fraction(1))
    accuracy = "Best accuracy plus attack cost" if proof.threat.subtracts_cost else "Best robust accuracy"
    lines = terms(proof.data, proof.threat)
    risk = f"Optimal {proof.certificate.subject}"
    if proof.deterministic:
        lines.append(("Classifiers", "deterministic only; a randomized one may do better"))
    if proof.status == "optimal":
        return [
            *lines,
            (risk, value(lower)),
            (accuracy, value(1 - lower)),
            ("Status", "optimal: the gap is 0, checked in exact arithmetic"),
        ]
    return [
        *lines,
        (risk, interval(lower, upper)),
        (accuracy, interval(1 - upper, 1 - lower)),
        ("Status", f"bounded: the gap is {float(upper - lower):.3g}, and both bounds are checked exactly"),
    ]


def solution_lines(solution: Solution) -> list[tuple[str, str]]:
    sizes = ", ".join(f"{count:,} of size {size}" for size, count in solution.group_sizes.items())
    lines = statement(solution)
    if solution.deterministic and solution.details:
        lines += [
            ("Optimal randomized risk", value(solution.details.randomized.risk)),
            ("Price of not randomizing", value(solution.details.price)),
        ]
    return [*lines, ("Groups in the attack", sizes)]


def aligned(lines: list[tuple[str, str]]) -> str:
    width = max(len(heading) for heading, _ in lines) + 2
    return "\n".join(printable(f"{heading + ':':<{width}}{text}") for heading, text in lines)


def columns(lines: Sequence[Sequence[str]], left: int = 1) -> str:
    """A table whose first line is its heading. The first `left` columns are flush left, and empty ones vanish."""
    kept = [list(map(printable, column)) for column in zip(*lines, strict=True) if any(column[1:])]
    padded = [
        [(cell.ljust if place < left else cell.rjust)(max(map(len, column))) for cell in column]
        for place, column in enumerate(kept)
    ]
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*padded, strict=True))


def html_table(lines: Sequence[Sequence[str]], heading: bool = True, notes: Iterable[str] = ()) -> str:
    """For notebooks. Without a `heading`, each line starts with its own."""

    def cell(text: str, leads: bool) -> str:
        tag = "th" if leads else "td"
        return f'<{tag} style="text-align: left">{escape(printable(text))}</{tag}>'

    rows = (
        "".join(cell(text, not (row if heading else place)) for place, text in enumerate(line))
        for row, line in enumerate(lines)
    )
    # The classes keep MathJax away from dollar signs in the user's labels.
    table = '<table class="tex2jax_ignore mathjax_ignore">' + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
    return table + "".join(f"<p>Note: {escape(note)}</p>" for note in notes)


def with_notes(text: str, notes: Iterable[str]) -> str:
    return "\n".join([text, *(f"Note: {printable(note)}" for note in notes)])


def summary_lines(solution: Solution) -> list[tuple[str, str]]:
    return [*solution_lines(solution), *(("Note", note) for note in solution.notes)]


def data_json(data: Dataset) -> dict[str, Any]:
    """What `data_terms` says, for programs."""
    return {
        "name": data.name,
        "rows": len(data),
        "features": data.dimension,
        "classes": len(data.classes),
        "options": data.options.given(),
        "resolved": data.resolved.given(),
        "reading": data.points.reading,
        "weights": describe_weights(data),
        "class_weights": dict(zip(map(str, data.classes.tolist()), data.class_weights.strings(), strict=True)),
    }


def as_json(proof: Proof) -> dict[str, Any]:
    """The object that `--json` prints."""
    fields: dict[str, Any] = {
        "status": proof.status,
        "lower": spell(proof.lower),
        "upper": spell(proof.upper),
        "risk": spell(proof.lower) if proof.status == "optimal" else None,
        "deterministic": proof.deterministic,
        "threat": proof.threat.to_json(),
        "data": data_json(proof.data),
    }
    if proof.deterministic and isinstance(proof, Solution) and proof.details:
        fields["randomized_risk"] = spell(proof.details.randomized.risk)
        fields["price_of_not_randomizing"] = spell(proof.details.price)
    return fields
