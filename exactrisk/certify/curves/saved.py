"""A curve's certificates as files, named by their threat and budget."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Iterable
from functools import partial

from exactrisk.data import decimal, spell
from exactrisk.proof.certificate import Certificate
from exactrisk.results.solution import Solution
from exactrisk.runtime import PathLike
from exactrisk.runtime.files import do_all
from exactrisk.threats import Threat

LONGEST = 40  # characters in each part of a name


def certificate_path(prefix: PathLike, threat: Threat) -> str:
    """Such as PREFIXl2-ball-eps-0.15.json, or PREFIXlinf-ball-eps-8_255.json."""
    number = threat.strength if threat.budget is None else threat.budget
    text = decimal(number) if 10**9 % number.denominator == 0 else spell(number).replace("/", "_")
    return f"{_stem(prefix, threat)}{'raised-' if threat.budget is None else ''}{_shortened(text, text)}.json"


def saved_certificates(prefix: PathLike, threat: Threat) -> list[Certificate]:
    """Those of the threat's family. None has been checked."""
    return [Certificate.load(path) for path in sorted(glob.glob(f"{glob.escape(_stem(prefix, threat))}*.json"))]


def save_certificates(prefix: PathLike, solutions: Iterable[Solution], older: Iterable[Certificate] = ()) -> None:
    """Save each solution's. One of the `older` stays if it claims a better bound, which there was no time to check."""
    claims = {certificate.threat: certificate for certificate in older}
    better = (
        new for new in solutions if (old := claims.get(new.threat, new)).lower <= new.lower and new.upper <= old.upper
    )
    do_all(*(partial(new.certificate.save, certificate_path(prefix, new.threat)) for new in better))


def _stem(prefix: PathLike, threat: Threat) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", threat.family.lower()).strip("-")
    plain = re.fullmatch(r"[\w ]+(, power = \d+)?", threat.family, re.ASCII)  # or else two families may share the words
    name = _shortened(words, threat.family) if plain else f"{words[:LONGEST]}-{_digest(threat.family)}"
    return f"{os.fspath(prefix)}{name}-{threat.budget_name}-"


def _shortened(text: str, source: str) -> str:
    return text if len(text) <= LONGEST else f"{text[:LONGEST]}-{_digest(source)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
