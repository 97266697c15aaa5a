"""Tables that declare their columns: ARFF with its dialect KEEL, and the headers of Orange."""

from __future__ import annotations

import re
from dataclasses import replace

from exactrisk.data import DataOptions
from exactrisk.errors import InputError
from exactrisk.io.formats.sheet import Sheet
from exactrisk.io.formats.table import MISSING, TEXT, Role

_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:(['"])((?:\\.|.)*?)\1|([^\s{]+))\s*(.*)""", re.I | re.M)
_ROLES = re.compile(r"^\s*@(input|output)s?\s+(.*\S)", re.I | re.M)
_WEIGHT = re.compile(r",\s*\{([^{}]*)\}$")
_ORANGE_NAME = re.compile(r"([cmiw]?)([CDST]?)#.+")  # its role, and its type
_ORANGE_ROLES: dict[str, Role] = {"class": "label", "weight": "weight", "meta": "ignored", "ignore": "ignored"}
_ORANGE_TYPES = re.compile(r"[cdst]?|continuous|discrete|string|time|.+ .+")  # the last lists the values


def read_arff(text: str, source: str) -> Sheet:
    """The library splits the rows. It would round numbers and cut names, so it sees only text, under plain names."""
    import arff

    head, *body = re.split(r"(?im)^\s*@data\b.*", text.replace("<null>", "?"), maxsplit=1)
    attributes = [
        (re.sub(r"\\(.)", r"\1", quoted).strip() or bare, kind) for _, quoted, bare, kind in _ATTRIBUTE.findall(head)
    ]
    if not (attributes and body) or any(kind.lower().startswith("relational") for _, kind in attributes):
        raise InputError(f"{source} needs its columns as plain @attribute lines, then @data and the rows")
    lines = [line for line in map(str.strip, body[0].split("\n")) if line and not line.startswith("%")]
    kinds = (kind if kind.startswith("{") else "STRING" for _, kind in attributes)
    plain = ["@relation r", *(f"@attribute a{j} {kind}" for j, kind in enumerate(kinds)), "@data"]
    try:
        found = arff.loads("\n".join([*plain, *(_WEIGHT.sub("", line) for line in lines)]))["data"]
    except arff.ArffException as error:
        place = f"instance {error.line - len(plain)}" if error.line > len(plain) else f"attribute {error.line - 1}"
        raise InputError(f"{source}: {str(error).replace(f'line {error.line}', place)}") from None
    names, rows = [name for name, _ in attributes], [[cell or "?" for cell in row] for row in found]
    if weighted := any(weights := list(map(_WEIGHT.search, lines))):
        names.append("instance weight")
        rows = [[*row, weight[1] if weight else "1"] for row, weight in zip(rows, weights, strict=True)]
    table = Sheet.of_rows(source, enumerate(rows, 1), line_word="instance").without_empty_rows()
    table.textual = {j for j, (_, kind) in enumerate(attributes) if kind.lower().startswith(("{", "string"))}
    for j in table.textual:  # only ? is missing, and NA is a word like any other
        table.kinds[(table.kinds[:, j] == MISSING) & (table.column(j) != "?"), j] = TEXT
    roles = {role.lower(): re.split(r"\s*,\s*", given) for role, given in _ROLES.findall(head)}
    inputs, outputs = roles.get("input", names), roles.get("output", [])
    if len(outputs) == 1 and set(inputs + outputs) <= set(names):
        table.roles = {j: "ignored" for j, name in enumerate(names) if name not in inputs}
        table.roles[names.index(outputs[0])] = "label"
    if weighted:
        table.roles[len(attributes)] = "weight"
    return replace(table, names=names, lists_classes=True)


def read_orange(sheet: Sheet, options: DataOptions) -> Sheet | None:
    """The table, if its names stand above a line of types and a line of roles, or begin with them, as `cD#kind`."""
    if len(sheet) < 4 or options.header is False or not sheet.kinds[0].all():
        return None
    names, types, roles = sheet.cells([0, 1, 2], slice(None)).tolist()
    prefixed = [_ORANGE_NAME.fullmatch(name) for name in names]
    if roles.count("class") == 1 and "" in roles and all(map(_ORANGE_TYPES.fullmatch, types)):
        top = 3
    elif [match and match[1] for match in prefixed].count("c") == 1:
        roles, types = ([match[k].lower() if match else "" for match in prefixed] for k in (1, 2))
        top = 1
    else:
        return None
    table = sheet.part(slice(top, None), names=names, header=True).without_empty_rows()
    table.notes.append("the header gives the columns' types and roles, as Orange writes them")
    table.roles = {
        j: role for j, word in enumerate(roles) for name, role in _ORANGE_ROLES.items() if word in (name, name[0])
    }
    table.textual = {j for j, kind in enumerate(types) if kind not in ("", "c", "continuous", "t", "time")}
    return table
