"""An audit as text, as tables and as JSON."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from exactrisk.certify.audit.features import MANY_FEATURES, FeatureCause
from exactrisk.certify.audit.result import Audit
from exactrisk.data.rationals import decimal, excerpt, float_above, float_below, listing, spell
from exactrisk.errors import InputError
from exactrisk.results.causes import PairCause, RowCause
from exactrisk.results.records import exact_bounds
from exactrisk.results.text import SHORT, aligned, as_json, interval, statement, value
from exactrisk.runtime.files import records_csv

TABLES = ("rows", "pairs", "features")
Lines = list[tuple[str, str]]
SCOPE = (
    "The verdict holds only for these rows, in this space: "
    "it says nothing of another split, and a budget on embeddings says nothing about pixels"
)


def _exactly(number: Fraction) -> str:
    return value(number) if number.denominator < SHORT else f"about {decimal(number)}"


def _at_least(number: Fraction) -> str:
    return f"at least {value(number) if number.denominator < SHORT else decimal(number, 9, math.floor)}"


def _model_risk(lower: Fraction, upper: Fraction) -> str:
    return f"{_exactly(lower)} (exact)" if lower == upper else interval(lower, upper)


def _model_lines(audit: Audit) -> Lines:
    lower, upper, excess, solution = audit.lower, audit.upper, audit.excess, audit.solution
    if lower is None or upper is None or excess is None:
        return []
    lines = [("Bounds on the features", audit.bounds.describe())] if audit.bounds else []
    risk = _model_risk(lower, upper) if audit.linear or lower == upper else f"{_at_least(lower)} (a lower bound only)"
    lines.append(("Model's robust risk", risk))
    for name, low, high in audit.within_range:
        if high < upper and low < lower:
            lines.append(("With a range kept", f"{_model_risk(low, high)} within {name}"))
            lower, upper = low, high
    known = audit.lower == audit.upper and solution.status == "optimal"
    lines.append(("Above the optimum by", _exactly(excess) if known else _at_least(excess)))
    errors = {
        "With no attack": audit.clean_risk,
        "On your attack": audit.adversarial_risk,
        "On the attack, argmax": audit.argmax_risk,
    }
    lines += [(heading, _exactly(error)) for heading, error in errors.items() if error is not None]
    if audit.randomized_risk is not None:
        lines.append(("On the attack, randomized", f"{audit.randomized_risk:.9g}"))
    if solution.threat.subtracts_cost and audit.attack_cost is not None:
        lines.append(("Attack's cost, subtracted", f"{audit.attack_cost:.9g}"))
    if audit.tied_rows is not None:
        rule = f"go to the model's {audit.ties} class" if audit.ties else "may go either way"
        if audit.ties and audit.lower != audit.upper and solution.threat.hard:
            rule += ", and the model's rounding settles nearly equal ones"
        tied = f"rows {listing(audit.tied_rows.tolist())}" if len(audit.tied_rows) else "no row"
        lines.append(("Ties", f"equal scores {rule}; that decides {tied}"))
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
            others = [name(*other) for other in meets.items()]
            shown = others if len(others) <= 6 else [*others[:6], "..."]
            lines.append(f"  {risk:<11.6g} row {name(row, label)} meets {', '.join(shown)}")
    if features := _features(audit)[:top]:
        lines += ["", f"The optimal risk with one feature fixed ({len(features)} of {len(audit.features):,}):"]
        for feature, lower, upper in features:
            risk_text = _exactly(lower) if lower == upper else interval(lower, upper)
            lines.append(f"  {listing([feature])}: {risk_text}")
    return lines


def _features(audit: Audit) -> list[FeatureCause]:
    """A solve for each of very many features is left until the user asks for it."""
    return audit.features if audit.solution.data.dimension <= MANY_FEATURES else audit.extras.features or []


def summary(audit: Audit, top: int = 5, notes: bool = True) -> str:
    lines = [*statement(audit.solution), *_model_lines(audit), *_claim_lines(audit)]
    causes = _cause_lines(audit, top) if top else []
    lines += [("Note", note) for note in audit.notes if notes]
    return "\n".join([aligned(lines), *causes])


def table_of(audit: Audit, table: str) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The names of its columns, and its lines."""
    if table == "rows":
        return list(RowCause._fields), [(*cause[:3], " ".join(map(str, cause.meets))) for cause in audit.rows]
    if table == "pairs":
        return list(PairCause._fields), list(audit.pairs)
    if table != "features":
        raise InputError(f"the table must be one of {', '.join(TABLES)}, not {excerpt(table)}")
    threat = audit.solution.threat
    if not audit.features:
        raise threat.refusal("the table of features", "it needs a Box in which some feature moves")
    lines = [(name, float_below(low), float_above(high), spell(low), spell(high)) for name, low, high in audit.features]
    return ["feature", "lower", "upper", "exact_lower", "exact_upper"], lines


def table_csv(audit: Audit, table: str) -> str:
    columns, lines = table_of(audit, table)
    return records_csv([dict(zip(columns, line, strict=True)) for line in lines], columns)


def audit_json(audit: Audit) -> dict[str, Any]:
    """The keys of `solve --json`, and the audit's own. Labels that JSON lacks need `default=str`."""
    fields = as_json(audit.solution) | {"model": None, "claim": None}
    if audit.failed_rows is not None:
        exact = ("lower", "upper", "excess", "clean_risk", "argmax_risk", "adversarial_risk")
        numbers = {name: getattr(audit, name) for name in exact}
        fields["model"] = {name: None if number is None else spell(number) for name, number in numbers.items()} | {
            "bounds": audit.bounds and audit.bounds.describe(),
            "within_range": [{"range": name, **exact_bounds(*ends)} for name, *ends in audit.within_range],
            "ties": audit.ties,
            "risk": spell(audit.risk) if audit.lower == audit.upper else None,
            "failed_rows": audit.failed_rows.tolist(),
            "tied_rows": None if audit.tied_rows is None else audit.tied_rows.tolist(),
        }
    if audit.claimed_accuracy is not None:
        fields["claim"] = {"accuracy": spell(audit.claimed_accuracy), "verdict": audit.verdict, "scope": SCOPE}
    fields["pairs"] = [pair._asdict() for pair in audit.pairs]
    fields["rows"] = [cause._asdict() | {"meets": sorted(cause.meets)} for cause in audit.rows]
    fields["features"] = [{"feature": name, **exact_bounds(*ends)} for name, *ends in _features(audit)]
    return fields | {"notes": list(audit.notes)}
