"""The objects of an explicit method, as the command prints them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from exactrisk.data.rationals import brief, excerpt, listing, spell
from exactrisk.errors import InputError
from exactrisk.results.objects import Details, Measure, place_words
from exactrisk.results.solution import Solution

SHOWN = 4  # masses in a line, the heaviest first
LINES = 12  # of one kind


class Item(NamedTuple):
    """One measure. `of` tells it from the others of its `kind`, and `over` says what carries its masses."""

    kind: str
    of: Any
    over: str  # "at" for places, and "rows" for tuples of rows
    measure: Measure


def _barycenter(details: Details) -> Iterator[Item]:
    yield Item("barycenter", None, "at", details.barycenter)
    yield from (Item("perturbed", label, "at", measure) for label, measure in details.perturbed.items())


def _strata(details: Details) -> Iterator[Item]:
    return (Item("stratum", labels, "at", stratum.barycenter) for labels, stratum in details.strata.items())


def _couplings(details: Details) -> Iterator[Item]:
    return (Item("stratum", labels, "rows", stratum.coupling) for labels, stratum in details.strata.items())


def _coupling(details: Details) -> Iterator[Item]:
    yield Item("coupling", None, "rows", details.coupling)


def _strassen(details: Details) -> Iterator[Item]:
    yield from _coupling(details)
    for label, measure in details.perturbed.items():
        prior = sum(measure.values())
        yield Item("least_favourable", label, "at", {place: mass / prior for place, mass in measure.items()})


ITEMS: dict[str, Callable[[Details], Iterator[Item]]] = {
    "barycenter": _barycenter,
    "stratified": _strata,
    "multimarginal": _couplings,
    "lifted": _coupling,
    "mot": _coupling,
    "strassen": _strassen,
}


def _items(solution: Solution) -> tuple[dict[str, list[Item]], str | None]:
    """By kind; and why the rest are missing, as where a meeting point is irrational."""
    kinds: dict[str, list[Item]] = {}
    try:
        for item in ITEMS[solution.method](solution.details) if hasattr(solution.details, "program") else ():
            kinds.setdefault(item.kind, []).append(item)
    except InputError as error:
        return kinds, str(error)
    return kinds, None


def object_lines(solution: Solution) -> list[tuple[str, str]]:
    """The heaviest masses of each object, as (heading, text). The default method has none."""
    (kinds, missing), details, lines = _items(solution), solution.details, []
    for kind, items in kinds.items():
        heading = kind.replace("_", " ").capitalize()
        for item in sorted(items, key=lambda item: -sum(item.measure.values()))[:LINES]:
            of = [] if item.of is None else list(item.of) if kind == "stratum" else [item.of]
            lines.append((f"{heading} {listing(of, 6)}".strip(), _words(item)))
        if len(items) > LINES:
            lines.append((f"{heading} ...", f"and {len(items) - LINES:,} more; --json lists all"))
    if kinds and solution.method == "strassen":
        lines += [
            ("Optimal set A, rows", listing(details.set_a) or "none"),
            ("Rows that can meet A", listing(details.expansion) or "none"),
            ("Share that stays apart", f"D_eps = {brief(details.d_eps)}"),
        ]
    return lines if missing is None else [*lines, ("Not shown", missing)]


def _words(item: Item) -> str:
    def where(key: Any) -> str:
        if item.over == "at":
            return f"at {place_words(key)}"
        return f"on rows ({', '.join('ghost' if row is None else str(row) for row in key)})"

    heaviest = sorted(item.measure.items(), key=lambda entry: -entry[1])
    parts = [f"{brief(mass)} {where(key)}" for key, mass in heaviest[:SHOWN]]
    if len(heaviest) > SHOWN:
        parts.append(f"and {len(heaviest) - SHOWN:,} more")
    return f"mass {brief(sum(item.measure.values(), Fraction(0)))}: {'; '.join(parts)}".removesuffix(": ")


def object_json(solution: Solution) -> dict[str, Any]:
    """All of what `object_lines` shows, under the key "objects"."""

    def plain(thing: Any) -> Any:
        if isinstance(thing, tuple):
            return list(map(plain, thing))
        if isinstance(thing, Fraction):
            return spell(thing)
        return thing if thing is None or isinstance(thing, str | int | float) else excerpt(thing)

    def masses(item: Item) -> list[dict[str, Any]]:
        return [{item.over: plain(key), "mass": spell(mass)} for key, mass in item.measure.items()]

    (kinds, missing), details = _items(solution), solution.details
    objects: dict[str, Any] = {
        kind: masses(items[0])
        if items[0].of is None
        else [{"of": plain(item.of), "masses": masses(item)} for item in items]
        for kind, items in kinds.items()
    }
    if kinds and solution.method == "strassen":
        objects |= {"set_a": details.set_a, "expansion": details.expansion, "d_eps": spell(details.d_eps)}
    if missing is not None:
        objects["missing"] = missing
    return {"objects": objects} if objects else {}
