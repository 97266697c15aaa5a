"""Constraints beyond the papers': a user's own, and the budget of a Wasserstein ball."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from exactrisk.data import Number, Rationals, brief, exact, excerpt
from exactrisk.errors import InputError
from exactrisk.formulations.names import Family, Index, Names
from exactrisk.lp.rows import Added, Row

SENSES = {"<=": "<", "=": "=", "==": "=", ">=": ">"}
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,49}")
# Readers of LP and MPS files take these for their own words, and an export in whole numbers uses the last ones.
RESERVED = re.compile(
    r"(min|max)(imize|imum)?|subject|such|st|bounds?|bin(ary|aries)?|gen(erals?)?|int(egers?)?|semis?|sos|free|end"
    r"|(inf|nan).*|problem|objective|fractions|(digits|carry)_.*",
    re.IGNORECASE,
)


def read_row(variables: Names, terms: Mapping[str, Number], sense: str, rhs: Number) -> Row:
    if not isinstance(terms, Mapping) or not terms:
        example = dict.fromkeys(variables[-1:], 1)
        raise InputError(f"a constraint's terms map variables to coefficients, like {example}, not {excerpt(terms)}")
    for name in terms:
        if name not in variables.positions:
            raise InputError(f"there is no variable called {excerpt(name)}; the variables are {variables}")
    if not isinstance(sense, str) or sense not in SENSES:
        raise InputError(f"a constraint's sense is '<=', '=' or '>=', not {excerpt(sense)}")
    factors = Rationals.of(exact(factor, f"the coefficient of {name}") for name, factor in terms.items())
    columns = np.array([variables.positions[name] for name in terms])
    return Row(columns, factors, SENSES[sense], exact(rhs, "the right side"))


def check_name(name: str, *taken: Names) -> None:
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise InputError(f"a name has up to 50 letters, digits and _, and starts with a letter, unlike {excerpt(name)}")
    if RESERVED.fullmatch(name):
        raise InputError(f"the name {name} has a meaning of its own in LP files; choose another")
    if any(name in names.positions or name in dict(names.blocks) for names in taken):
        raise InputError(f"the name {name} is taken; choose another")


def name_row(name: str, meaning: str, added: Added) -> tuple[list[Family], list[Family]]:
    """The families of the new constraints and of the new variables."""
    if added.scale != 1:
        meaning += ", in its leading digits" if added.carries else f", times {brief(added.scale)}"
    row = Family((name, meaning), (f"y_{name}", f"the multiplier of {name}"))
    if not added.carries:
        return [row], []
    blocks = Index(np.arange(added.carries))
    digits = (f"digits_{name}", f"further digits of {name}"), (f"y_digits_{name}", "the multiplier of such digits")
    carries = (f"carry_{name}", f"a carry in the sum of {name}"), (f"link_{name}", "two blocks of digits agree")
    return [row, Family(*digits, blocks)], [Family(*carries, blocks)]
