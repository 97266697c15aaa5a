"""Every certificate in these tests goes to both checkers, and they must agree."""

import json
from pathlib import Path

import exactrisk
from exactrisk import CertificateError, load
from exactrisk.data.dataset import as_dataset
from exactrisk.proof.certificate import Certificate
from exactrisk.supplement import check as plain
from exactrisk.supplement.bundle import data_fields

FOLDER = Path(__file__).parents[1] / "certificates"
DATA = json.loads((FOLDER / "data.json").read_text())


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
    except CertificateError:
        threat = fields["threat"]
        kind = {"categorical": threat.get("metric") == "hamming", "mixed": threat["kind"] == "box"}
        if isinstance(X, str):
            X = load(X, **Certificate.from_json(fields).resolved.given(), **kind)
        if threat["kind"] != "finite":
            assert not plain_verdict(fields, as_dataset(X, y, weights=weights, **kind))
        raise
    assert plain_verdict(fields, proof.data) is not False
    return proof
