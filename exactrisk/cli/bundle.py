"""`exactrisk bundle`"""

from argparse import ArgumentParser, Namespace

import exactrisk.cli.verify as verify
from exactrisk.cli.paths import check_paths
from exactrisk.cli.reply import Reply
from exactrisk.supplement.bundle import FILES, check_folder, write_bundle


def configure(parser: ArgumentParser) -> None:
    verify.configure(parser)
    parser.add_argument(
        "-o", "--output", dest="folder", required=True, metavar="FOLDER", help="a new folder, or an earlier bundle"
    )


def run(arguments: Namespace) -> Reply:
    folder = check_folder(arguments.folder)
    check_paths(arguments, [str(folder / name) for name in FILES])
    write_bundle(proof := verify.verified(arguments), folder)
    where = f"{folder}; to check it there, run: python check.py"
    return Reply(proof, facts=[("Bundle", where)], entries={"folder": str(folder)})
