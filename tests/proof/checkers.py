"""Every certificate in these tests goes to both checkers, and they must agree."""

import json
import re
from pathlib import Path

import exactrisk
from exactrisk import CertificateError, load
from exactrisk.data.dataset import as_dataset
from exactrisk.proof.certificate import Certificate
from exactrisk.supplement import check as plain
from exactrisk.supplement.bundle import data_fields

FOLDER = Path(__file__).parents[1] / "certificates"
DATA = json.loads((FOLDER / "data.json").read_text())
CLOSED_FORMS = {("l2", "2"), ("l1", "1"), ("linf", "1"), *(("hamming", str(power)) for power in range(1, 101))}
UNPROVED = "no witness shows|not the stated"


def stored(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def plain_verdict(fields, data):
    """True, False, or None for a threat that it does not cover."""
    fields, table = (json.loads(json.dumps(part), parse_float=str) for part in (fields, data_fields(data)))
    try:
        plain.check(fields, plain.Data(table))
    except (plain.Flaw, *plain.DAMAGE) as error:
        return None if "does not cover" in str(error) else False
    return True


def verify(fields, X, y=None, weights=None):
    """`exactrisk.verify` of a certificate's JSON, with the plain checker's verdict compared."""
    try:
        proof = exactrisk.verify(fields, X, y, weights=weights)
    except CertificateError as error:
        threat = fields["threat"]
        kind = {"categorical": threat.get("metric") == "hamming", "mixed": threat["kind"] == "box"}
        if isinstance(X, str):
            X = load(X, **Certificate.from_json(fields).resolved.given(), **kind)
        # The plain checker has floors of its own and tighter roots, so it may prove more of an irrational cost.
        enclosed = "power" in threat and (threat["metric"], threat["power"]) not in CLOSED_FORMS
        if threat["kind"] != "finite" and not (enclosed and re.search(UNPROVED, str(error))):
            assert not plain_verdict(fields, as_dataset(X, y, weights=weights, **kind))
        raise
    assert plain_verdict(fields, proof.data)
    return proof
