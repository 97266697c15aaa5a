"""`exactrisk verify`"""

import argparse
import json

from exactrisk.cli.data_options import add_data_options, announce, given_options
from exactrisk.errors import CertificateError
from exactrisk.io.verify import load_as_recorded
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.verify import confirm
from exactrisk.results.text import aligned, as_json, statement


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("certificate", metavar="FILE", help="the certificate; it records the data options")
    add_data_options(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    try:
        claim = Certificate.load(arguments.certificate)
        data = load_as_recorded(claim, arguments.data, **given_options(arguments))
        announce(data)
        proof = confirm(claim, data)
    except CertificateError as error:
        if arguments.json:
            print(json.dumps({"status": "invalid", "lower": None, "upper": None, "risk": None, "flaw": str(error)}))
        raise
    if arguments.json:
        print(json.dumps(as_json(proof)))
    else:
        print(aligned([("Certificate", "valid"), *statement(proof)]))
