"""`exactrisk verify`"""

import argparse
import json

from exactrisk.cli.data_options import add_data_options, announce, given_options
from exactrisk.cli.paths import Input
from exactrisk.errors import CertificateError
from exactrisk.io.verify import verify_against
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.verify import Proof
from exactrisk.results.text import aligned, as_json, statement


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("certificate", type=Input, metavar="FILE", help="the certificate; it records the data options")
    add_data_options(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def verified(arguments: argparse.Namespace) -> Proof:
    """The proof, or else `CertificateError`, which --json reports too."""
    try:
        claim = Certificate.load(arguments.certificate)
        return verify_against(claim, arguments.data, None, None, None, given_options(arguments), announce)
    except CertificateError as error:
        if arguments.json:
            print(json.dumps({"status": "invalid", "lower": None, "upper": None, "risk": None, "flaw": str(error)}))
        raise


def run(arguments: argparse.Namespace) -> None:
    proof = verified(arguments)
    print(json.dumps(as_json(proof)) if arguments.json else aligned([("Certificate", "valid"), *statement(proof)]))
