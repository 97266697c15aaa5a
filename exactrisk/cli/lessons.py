"""`exactrisk lessons`"""

from argparse import ArgumentParser, Namespace
from collections import Counter

from exactrisk.cli.reply import Reply
from exactrisk.teach.lessons import write_lessons


def configure(parser: ArgumentParser) -> None:
    words = "gets the folders student, with the answers blanked, and teacher"
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help=words)


def run(arguments: Namespace) -> Reply:
    counts = Counter(path.parent for path in write_lessons(arguments.output))
    return Reply(text="\n".join(f"{folder}: {count} notebooks" for folder, count in counts.items()))
