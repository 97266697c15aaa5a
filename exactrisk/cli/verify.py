"""`exactrisk verify`"""

import json
from argparse import ArgumentParser, Namespace

from exactrisk.cli.data_options import add_data_options, announce, given_options
from exactrisk.cli.paths import Input
from exactrisk.cli.reply import Reply, with_flags
from exactrisk.cli.running import add_shared
from exactrisk.errors import CertificateError
from exactrisk.io.verify import verify_against
from exactrisk.proof.certificate import Certificate
from exactrisk.results.proof import Proof


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("certificate", type=Input, metavar="FILE", help="the certificate; it records the data options")
    add_data_options(parser)
    add_shared(parser, "--json")


def verified(arguments: Namespace) -> Proof:
    """The proof, or else `CertificateError`, which --json reports too."""
    try:
        claim = Certificate.load(arguments.certificate)
        return verify_against(claim, arguments.data, None, None, None, given_options(arguments), announce)
    except CertificateError as error:
        if arguments.json:
            flaw = with_flags(str(error))
            print(json.dumps({"status": "invalid", "lower": None, "upper": None, "risk": None, "flaw": flaw}))
        raise


def run(arguments: Namespace) -> Reply:
    return Reply(verified(arguments))
