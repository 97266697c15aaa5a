"""`exactrisk lessons`"""

import argparse
from collections import Counter

from exactrisk.teach.lessons import write_lessons


def configure(parser: argparse.ArgumentParser) -> None:
    words = "gets the folders student, with the answers blanked, and teacher"
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help=words)


def run(arguments: argparse.Namespace) -> None:
    for folder, count in Counter(path.parent for path in write_lessons(arguments.output)).items():
        print(f"{folder}: {count} notebooks")
