"""A claim about the optimal risk with its proof, and its JSON form. docs/certificate.md specifies both."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np

from exactrisk.data import DataOptions, Dataset, Rationals, brief, excerpt, parse, spell
from exactrisk.errors import CertificateError, InputError
from exactrisk.proof.tree import Branch, Cover, Node, Split
from exactrisk.runtime import PathLike, printable, reserve, write_text
from exactrisk.threats import Groups, Threat, Witnesses
from exactrisk.threats.threat import read_threat

FORMAT = 2  # format 1 lacks `resolved` and `rows`


@dataclass(frozen=True, eq=False)
class Certificate:
    """The claim `lower <= optimal risk <= upper`. It means nothing until it has been checked."""

    threat: Threat
    lower: Fraction
    upper: Fraction
    groups: Groups  # the attack (3.6); each group's rows ascend
    masses: Rationals
    potentials: Rationals  # g of (3.13), one a row
    witnesses: Witnesses = field(default_factory=Witnesses)
    options: DataOptions = field(default_factory=DataOptions)  # as they were typed
    resolved: DataOptions = field(default_factory=DataOptions)  # the same, with every guess about the file settled
    reading: str = ""  # of the features, by the number rule
    rows: str = ""  # those of the file that the options chose, as ranges
    format: int = FORMAT
    deterministic: bool = False  # the claim is about classifiers that do not randomize
    tree: tuple[Node, ...] = ()  # their lower bound, where the attack falls short
    multiplier: Fraction = Fraction(0)  # the price that the potentials put on a budget that all moves share
    stamp: UUID | None = field(default=None, init=False)  # the `identity` of the data on which it has been checked

    def __repr__(self) -> str:
        bounds = f"[{brief(self.lower)}, {brief(self.upper)}]"
        terms = self.threat.describe(), self.resolved.brief(), self.reading and f"numbers: {self.reading}"
        return printable(f"<Certificate: claims {self.subject} in {bounds}, {'; '.join(filter(None, terms))}>")

    @property
    def subject(self) -> str:
        return "deterministic risk" if self.deterministic else "risk"

    def to_json(self) -> dict[str, Any]:
        points = self.witnesses.points
        groups = [
            {"rows": list(group), "mass": mass} | ({"point": points[group].strings()} if group in points else {})
            for group, mass in zip(self.groups, self.masses.strings(), strict=True)
        ]
        separators = self.witnesses.separators.items()
        data: dict[str, Any] = {"options": self.options.given(), "reading": self.reading}
        if self.format > 1:
            settled = {
                name: value for name, value in self.resolved.given().items() if value != vars(self.options)[name]
            }
            data |= {"resolved": settled, "rows": self.rows}
        fields = {
            "format": self.format,
            "threat": self.threat.to_json(),
            "data": data,
            "lower": spell(self.lower),
            "upper": spell(self.upper),
            "potentials": self.potentials.strings(),
            "groups": groups,
            "witnesses": [{"rows": list(group), "values": values.strings()} for group, values in separators],
        }
        if self.threat.allowance is not None:
            fields["multiplier"] = spell(self.multiplier)
        if self.deterministic:
            fields |= {"deterministic": True, "tree": list(map(_node_json, self.tree))}
        return fields

    def save(self, path: PathLike) -> None:
        """Write the certificate as JSON, one key a line."""
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in self.to_json().items())
        write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def load(cls, path: PathLike) -> Certificate:
        """Read a certificate, without checking it."""
        try:
            content = Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read the certificate {path}: {error.strerror}") from error
        try:
            fields = json.loads(content, parse_float=str)
        except (ValueError, RecursionError) as error:
            raise CertificateError(f"the certificate is not valid JSON: {error}") from None
        return cls.from_json(fields)

    @classmethod
    def from_json(cls, fields: Any) -> Certificate:
        try:
            return _decode(_typed(fields, dict, "the certificate"))
        except KeyError as error:
            raise CertificateError(f"the certificate is damaged: {excerpt(error.args[0])} is missing") from None
        except (ValueError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
            raise CertificateError(f"the certificate is damaged: {printable(str(error))}") from None


def provenance(data: Dataset) -> dict[str, Any]:
    """The fields in which a certificate records how its data was read."""
    return {
        "options": data.options,
        "resolved": data.resolved,
        "reading": data.points.reading,
        "rows": data.row_ranges(),
    }


def _decode(fields: dict[str, Any]) -> Certificate:
    if _typed(fields["format"], int, "format") not in (1, FORMAT):
        raise ValueError(f"its format is {excerpt(fields['format'])}, and this release reads formats 1 and {FORMAT}")
    threat = read_threat(_typed(fields["threat"], dict, "threat"))
    entries = _objects(fields["groups"], "groups", "a group")
    groups = [tuple(sorted(read_rows(entry["rows"]))) for entry in entries]
    points = {
        group: read_numbers(entry["point"], "a meeting point")
        for group, entry in zip(groups, entries, strict=True)
        if "point" in entry
    }
    separators = {}
    for entry in _objects(fields.get("witnesses", []), "witnesses", "a witness"):
        rows = read_rows(entry["rows"])
        if rows != sorted(set(rows)):
            raise ValueError(f"the rows of a witness must ascend, unlike {excerpt(rows)}")
        separators[tuple(rows)] = read_numbers(entry["values"], "a witness")
    data, deterministic = _optional(fields, "data", dict), _optional(fields, "deterministic", bool)
    options = _optional(data, "options", dict)
    return Certificate(
        threat=threat,
        lower=read_numbers([fields["lower"]], "lower")[0],
        upper=read_numbers([fields["upper"]], "upper")[0],
        groups=Groups.of(groups),
        masses=read_numbers([entry["mass"] for entry in entries], "a mass"),
        potentials=read_numbers(fields["potentials"], "potentials"),
        witnesses=Witnesses(points, separators),
        options=DataOptions.from_json(options),
        resolved=DataOptions.from_json(options | _optional(data, "resolved", dict)),
        reading=_optional(data, "reading", str),
        rows=_optional(data, "rows", str),
        format=fields["format"],
        deterministic=deterministic,
        tree=tuple(map(_node, _optional(fields, "tree", list))) if deterministic else (),
        multiplier=read_numbers([0 if threat.allowance is None else fields["multiplier"]], "the multiplier")[0],
    )


def _node_json(node: Node) -> dict[str, Any]:
    if isinstance(node, Branch):
        return {"branch": node.row}
    if isinstance(node, Split):
        return {"split": node.rows.tolist()}
    sets = zip([*node.cliques, *node.cycles], node.masses.strings(), strict=True)
    entries = [{"rows": list(rows), "mass": mass} for rows, mass in sets]
    return {"cliques": entries[: len(node.cliques)], "cycles": entries[len(node.cliques) :]}


def _node(fields: Any) -> Node:
    if "branch" in _typed(fields, dict, "a node of the tree"):
        return Branch(*read_rows([fields["branch"]]))
    if "split" in fields:
        return Split(np.array(read_rows(fields["split"])))
    cliques = _objects(fields["cliques"], "cliques", "a clique")
    cycles = _objects(fields.get("cycles", []), "cycles", "a cycle")
    return Cover(
        Groups.of(read_rows(entry["rows"]) for entry in cliques),
        Groups.of(read_rows(entry["rows"]) for entry in cycles),
        read_numbers([entry["mass"] for entry in cliques + cycles], "a mass"),
    )


def _typed(value: Any, kind: type, name: str) -> Any:
    if type(value) is not kind:
        words = {dict: "an object", list: "a list", str: "text", int: "a whole number", bool: "true or false"}
        raise ValueError(f"{name} must be {words[kind]}, not {excerpt(value)}")
    return value


def _optional(fields: dict[str, Any], key: str, kind: type) -> Any:
    return _typed(fields.get(key, kind()), kind, key)


def _objects(value: Any, name: str, each: str) -> list[Any]:
    return [_typed(entry, dict, each) for entry in _typed(value, list, name)]


def _text(number: Any, name: str) -> str:
    return str(number) if type(number) is int else _typed(number, str, name)


def read_rows(rows: Any) -> list[int]:
    if type(rows) is not list or not rows or not all(type(row) is int and 0 <= row < 2**31 for row in rows):
        raise ValueError(f"rows must be a list of row numbers, counted from 0, not {excerpt(rows)}")
    return rows


def read_numbers(texts: Iterable[Any], name: str) -> Rationals:
    """A list of fraction strings. Each distinct one is parsed once."""
    codes: dict[str, int] = {}
    order = [codes.setdefault(_text(text, name), len(codes)) for text in _typed(texts, list, name)]
    distinct = Rationals.of(map(parse, codes))
    reserve(len(order) * distinct.denominator.bit_length() / 2, "these fractions", "Use shorter numbers.")
    return distinct.take(np.array(order, dtype=np.int64))
