"""All that a proof rests on, in words. Every printed form of a bound states these terms."""

from __future__ import annotations

from typing import Any

from exactrisk.data import Dataset, Rationals, brief, listing
from exactrisk.runtime import printable
from exactrisk.runtime.quoting import fingerprint
from exactrisk.threats import Threat

FEW = 12  # weights that are listed one by one


def data_terms(data: Dataset) -> list[tuple[str, str]]:
    """The rows and columns, what their numbers mean, and what they weigh, as (heading, text)."""
    return [
        ("Data", ", ".join(filter(None, [f"{data.name}: {data.summary()}", data.options.brief()]))),
        ("Numbers", data.points.reading),
        ("Weights", describe_weights(data)),
    ]


def terms(data: Dataset, threat: Threat) -> list[tuple[str, str]]:
    return [*data_terms(data), ("Threat", _unmistakable(threat.describe(), threat.to_json()))]


def terms_line(data: Dataset, threat: Threat) -> str:
    """The terms on one line, for a `repr`."""
    *others, (_, attacker) = terms(data, threat)
    return printable("; ".join([attacker, *(f"{heading.lower()}: {text}" for heading, text in others)]))


def describe_weights(data: Dataset) -> str:
    """The weights that the checker used. A record of their origin could be out of date."""
    weights = data.weights
    column = "" if data.weight_column is None else f" (from column {listing([data.weight_column])})"
    if len(set(weights.numerators)) == 1:
        return f"equal{column}"
    totals = listing([f"{name}={brief(total)}" for name, total in zip(data.classes, data.class_weights, strict=True)])
    if len(set(zip(data.labels.tolist(), weights.numerators, strict=True))) == len(data.classes):
        return _unmistakable(f"equal within each class{column}; the classes weigh {totals}", weights.strings())
    text = f"unequal{column}, {_span(weights)}; the classes weigh {totals}"
    return _unmistakable(text, weights.strings(), shortened=len(weights) > FEW)


def _span(weights: Rationals) -> str:
    if len(weights) <= FEW:
        return ", ".join(map(brief, weights))
    distinct = set(weights)
    return f"from {brief(min(distinct))} to {brief(max(distinct))}"


def _unmistakable(text: str, whole: object, shortened: bool = False) -> str:
    """With the fingerprint of the whole, if the text leaves out digits or names."""
    return f"{text} ({fingerprint(whole)})" if shortened or "about " in text or "..." in text else text


def data_entries(data: Dataset) -> dict[str, Any]:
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
        "class_weights": dict(zip(data.classes.tolist(), data.class_weights, strict=True)),
    }


def family_terms(data: Dataset, threat: Threat) -> list[tuple[str, str]]:
    """The `terms` of many budgets."""
    return [*data_terms(data), ("Threat", threat.family)]
