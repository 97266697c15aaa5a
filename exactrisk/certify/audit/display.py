"""An audit and a population bound, as text and as JSON."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from exactrisk.certify.audit.audit import Audit
from exactrisk.certify.population import PopulationBound
from exactrisk.data.rationals import listing, spell
from exactrisk.results.text import SHORT, aligned, as_json, decimal, interval, statement, value

Lines = list[tuple[str, str]]
SCOPE = (
    "The verdict holds only for these rows, in this space: "
    "it says nothing of another split, and a budget on embeddings says nothing about pixels"
)


def _exactly(number: Fraction) -> str:
    return value(number) if number.denominator < SHORT else f"about {decimal(number)}"


def _at_least(number: Fraction) -> str:
    return f"at least {value(number) if number.denominator < SHORT else decimal(number, 9, math.floor)}"


def _model_lines(audit: Audit) -> Lines:
    lower, upper, excess, solution = audit.lower, audit.upper, audit.excess, audit.solution
    if lower is None or upper is None or excess is None:
        return []
    if lower == upper:
        risk = f"{_exactly(lower)} (exact)"
    else:
        risk = interval(lower, upper) if audit.linear else f"{_at_least(lower)} (a lower bound only)"
    known = lower == upper and solution.status == "optimal"
    lines = [
        ("Model's robust risk", risk),
        ("Above the optimum by", _exactly(excess) if known else _at_least(excess)),
        ("With no attack", _exactly(audit.clean_risk or Fraction(0))),
        ("On the attack, argmax", _exactly(audit.argmax_risk or Fraction(0))),
    ]
    if audit.randomized_risk is not None:
        lines.append(("On the attack, randomized", f"{audit.randomized_risk:.9g}"))
    if not solution.geometry.hard:
        lines.append(("Attack's cost, subtracted", f"{audit.attack_cost:.9g}"))
    if audit.tied_rows is not None:
        tied = f"rows {listing(audit.tied_rows.tolist())}" if len(audit.tied_rows) else "no row"
        lines.append(("Ties", f"equal scores go to the model's first class; that decides {tied}"))
    return lines


def _claim_lines(audit: Audit) -> Lines:
    claim, solution = audit.claimed_accuracy, audit.solution
    if claim is None:
        return []
    who = "deterministic classifier" if solution.certificate.deterministic else "classifier"
    verdict = {
        "impossible": f"impossible: no {who} passes {decimal(1 - solution.lower, 9, math.ceil)}",
        "possible": f"possible: the optimal {who} reaches it",
        "undecided": "undecided: it lies between the bounds; allow more time",
    }[audit.verdict or ""]
    if audit.verdict != "impossible" and audit.lower is not None and claim > 1 - audit.lower:
        verdict += "; this model's top choice does not"
    return [("Claimed accuracy", f"{decimal(claim, 12)} is {verdict}"), ("Scope", SCOPE)]


def _cause_lines(audit: Audit, top: int) -> list[str]:
    def name(row: int, label: Any) -> str:
        return f"{row} ({listing([label])})"

    lines = []
    if pairs := audit.pairs[:top]:
        lines += ["", f"Class pairs that cause the optimal risk ({len(pairs)} of {len(audit.pairs):,}):"]
        lines += [f"  {risk:<11.6g} {listing([a])} and {listing([b])}" for a, b, risk in pairs]
    if rows := audit.rows[:top]:
        lines += ["", f"Rows that cause it, counted from 0 ({len(rows)} of {len(audit.rows):,}):"]
        for row, label, risk, meets in rows:
            others = ", ".join(name(*other) for other in sorted(meets.items())[:6])
            lines.append(f"  {risk:<11.6g} row {name(row, label)} meets {others}{', ...' * (len(meets) > 6)}")
    return lines


def summary(audit: Audit, top: int = 5, notes: bool = True) -> str:
    lines = [*statement(audit.solution), *_model_lines(audit), *_claim_lines(audit)]
    lines += [("Note", note) for note in audit.notes if notes]
    return "\n".join([aligned(lines), *_cause_lines(audit, top)])


def audit_json(audit: Audit) -> dict[str, Any]:
    """The keys of `solve --json`, and the audit's own. Labels that JSON lacks need `default=str`."""
    fields = as_json(audit.solution) | {"model": None, "claim": None}
    if audit.failed_rows is not None:
        exact = ("lower", "upper", "excess", "clean_risk", "argmax_risk")
        fields["model"] = {name: spell(getattr(audit, name)) for name in exact} | {
            "risk": spell(audit.risk) if audit.lower == audit.upper else None,
            "failed_rows": audit.failed_rows.tolist(),
            "tied_rows": None if audit.tied_rows is None else audit.tied_rows.tolist(),
        }
    if audit.claimed_accuracy is not None:
        fields["claim"] = {"accuracy": spell(audit.claimed_accuracy), "verdict": audit.verdict, "scope": SCOPE}
    fields["pairs"] = [pair._asdict() for pair in audit.pairs]
    fields["rows"] = [cause._asdict() | {"meets": sorted(cause.meets)} for cause in audit.rows]
    return fields


def population_lines(bound: PopulationBound) -> Lines:
    shares = ", from a population with these class shares" * bound.fixed_shares
    confidence = decimal(100 * bound.confidence, 12, math.floor)
    return [
        ("Population's optimal risk", f"at least {decimal(bound.lower, 6, math.floor)} with {confidence}% confidence"),
        ("That assumes", f"rows drawn independently{shares}, and a threat fixed beforehand; no upper bound follows"),
    ]


def population_json(bound: PopulationBound) -> dict[str, Any]:
    fields: dict[str, Any] = {name: spell(getattr(bound, name)) for name in ("lower", "margin", "confidence")}
    return fields | {"fixed_shares": bound.fixed_shares}
