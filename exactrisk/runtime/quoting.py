"""Text from files and certificates, made safe to print."""

import hashlib
import json
from typing import Any


def printable(text: str) -> str:
    """The text on one line. Characters that could steer a terminal are spelt as Python spells them."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def fingerprint(terms: Any) -> str:
    """What stands in a statement for terms that are too long to print, so that no two statements print alike."""
    return "SHA-256 " + hashlib.sha256(json.dumps(terms, sort_keys=True).encode()).hexdigest()[:16]
