"""`exactrisk bundle`"""

import argparse
import json

from exactrisk.cli import verify
from exactrisk.cli.paths import check_paths
from exactrisk.results.text import aligned, as_json, statement
from exactrisk.supplement.bundle import FILES, check_folder, write_bundle


def configure(parser: argparse.ArgumentParser) -> None:
    verify.configure(parser)
    parser.add_argument(
        "-o", "--output", dest="folder", required=True, metavar="FOLDER", help="a new folder, or an earlier bundle"
    )


def run(arguments: argparse.Namespace) -> None:
    folder = check_folder(arguments.folder)
    check_paths(arguments, [str(folder / name) for name in FILES])
    proof = verify.verified(arguments)
    write_bundle(proof, folder)
    if arguments.json:
        print(json.dumps(as_json(proof) | {"folder": str(folder)}))
    else:
        where = f"{folder}; to check it there, run: python check.py"
        print(aligned([("Certificate", "valid"), *statement(proof), ("Bundle", where)]))
