"""Files are written whole or not at all."""

import csv
import io
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from exactrisk.errors import InputError, WriteError

PathLike = str | os.PathLike[str]

_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


@contextmanager
def _draft(path: PathLike) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise WriteError(f"cannot write {path}: it is a folder or a device. Name a file.")
        draft.touch()
        try:
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from error


def check_writable(path: PathLike) -> None:
    """Raise `InputError` now if `path` could not be written later."""
    try:
        with _draft(path):
            pass
    except WriteError as error:
        raise InputError(str(error)) from None


@contextmanager
def atomic(path: PathLike, named: bool = True) -> Iterator[Path]:
    """A scratch path with the same suffix, which replaces `path` when the block ends without error.

    A file that the user has not `named` is never changed.
    """
    with _draft(path) as (draft, target):
        yield draft
        if not named and target.exists() and target.read_bytes() != draft.read_bytes():
            raise InputError(f"{path} exists, and would be replaced; move it away, or choose another name")
        os.replace(draft, target)


def write_text(path: PathLike, text: str, named: bool = True) -> None:
    with atomic(path, named) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def do_all(*steps: Callable[[], object] | None) -> None:
    """Each step in turn, even after one has failed, so that a full disk or a closed pipe loses the least."""
    with ExitStack() as stack:
        for step in filter(None, reversed(steps)):
            stack.callback(step)


def inert(value: Any) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{value}" if _FORMULA.match(str(value)) else str(value)


def records_csv(records: list[dict[str, Any]], columns: Iterable[str] = ()) -> str:
    """A table as CSV. Missing values leave their cell empty. `columns` are the header if there is no record."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for line in (records[0] if records else columns, *(record.values() for record in records)):
        writer.writerow(inert(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in line)
    return text.getvalue()


def suffix_of(path: PathLike, suffixes: Sequence[str], what: str) -> str:
    """The suffix in lower case, which must be one of these."""
    if (suffix := Path(path).suffix.lower()) not in suffixes:
        raise InputError(f"cannot save {what} as {path}: the name must end in {' or '.join(suffixes)}")
    return suffix
