"""From the bytes of a text file to its cells."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from bs4.dammit import UnicodeDammit

from exactrisk.errors import InputError
from exactrisk.io.formats.sheet import Sheet
from exactrisk.io.formats.table import HEAD

_SEPARATORS = "\t;,| "  # the earlier wins a tie
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d([\d.,/]*\d)?\.?(e[-+]?\d+)?", re.I)
_COMMENTS = re.compile(r"(# .*\n)+")  # at the top of the file
# numpy.savetxt puts the names in the last comment. A row of data that is commented out must not come back.
_NAMES = re.compile(r"# (?![-+.\d])(?!.*[,;\t|] *[-+.]?\d)")
_LIBSVM = re.compile(r"\S+( +(qid:\d+ +)?\d+:[-+.\d]\S*)+ *")


def decoded(content: bytes, source: str) -> str:
    # Any bytes are Latin-1, so the library never goes on to a detector that may or may not be installed.
    found = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "windows-1252", "latin-1"])
    text = found.unicode_markup or ""
    if "\0" in text or found.original_encoding == "latin-1":
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 or, if it is no text at all, "
            "give it the suffix of its format, such as .xlsx, .parquet or .npz."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def split_text(text: str, source: str, skip: int) -> Sheet:
    """The cells below the first `skip` lines."""
    text = "".join(text.split("\n", skip)[skip:])
    if comments := _COMMENTS.match(text):
        *notes, last = comments.group().split("\n")[:-1]
        text = "\n" * len(notes) + (last[2:] if _NAMES.match(last) else "") + text[comments.end() - 1 :]
    head = [line[:4096] for line in text[: HEAD << 16].split("\n", HEAD)[:HEAD] if line.strip(_SEPARATORS)]
    if head and all(_LIBSVM.fullmatch(line[:200].rpartition(" ")[0] if line[200:] else line) for line in head[-3:]):
        raise InputError(
            f"{source} is in the LIBSVM (SVMlight) format, which is not read. Convert it: X, y = "
            "sklearn.datasets.load_svmlight_file(path); numpy.savez('data.npz', X=X.toarray(), y=y)"
        )
    separator = max(_SEPARATORS, key=lambda separator: _merit(separator, head[len(head) // 2 :][-12:]))
    fields = {"decimal_commas": separator == ";" or None}
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    lines = lines[:-1] if text.endswith("\n") else lines
    if separator == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
    else:
        rows = pc.split_pattern(lines, separator)
    if separator == "\t" and "\t\t" in text and _tabs_align(rows):
        rows = pc.split_pattern_regex(pc.ascii_trim_whitespace(lines), "\t+")
    texts = rows.flatten()
    if " " in text or "\t" in text or not text.isascii():
        texts = pc.ascii_trim_whitespace(texts) if text.isascii() else pc.utf8_trim_whitespace(texts)
    if '"' in text:
        quoted = pc.and_(pc.starts_with(texts, '"'), pc.ends_with(texts, '"'))
        if 2 * pc.sum(pc.and_(quoted, pc.not_equal(texts, '"'))).as_py() != text.count('"'):  # a quote hides something
            return Sheet.of_rows(source, _quoted_rows(text, separator, skip, source), **fields)
        texts = pc.ascii_trim(texts, '" \t')
    return Sheet.of(source, texts, pc.list_value_length(rows).to_numpy(), np.arange(len(rows)) + skip + 1, **fields)


def _merit(separator: str, lines: list[str]) -> tuple[bool, int]:
    """The separator is the one that splits most lines, and into the most numbers."""
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    numbers = sum(_NUMBER.fullmatch(cell.strip()) is not None for row in rows for cell in row)
    if separator == " ":  # "a 1 2, b" is two cells, and so is "20 kg,b"
        numbers -= sum(len(re.findall(r"[,;](?!\d)|(?<!\d)[,;]", line)) for line in lines)
    return sum(len(row) > 1 for row in rows) > len(rows) / 2, numbers


def _tabs_align(rows: pa.Array) -> bool:
    """Whether the rows are of one length without their empty cells, but not with them."""
    full = pc.binary_length(pc.ascii_trim_whitespace(rows.flatten())).to_numpy() > 0
    filled = np.bincount(pc.list_parent_indices(rows).to_numpy()[full], minlength=len(rows))
    counts = pc.list_value_length(rows).to_numpy()
    return len(set(filled[filled > 1])) == 1 < len(set(counts[filled > 1]))


def _quoted_rows(text: str, separator: str, skip: int, source: str) -> Iterator[tuple[int, list[str]]]:
    if separator == " ":
        text = text.replace("\t", " ")
    else:
        text = re.sub(rf'" +(?={re.escape(separator)}|$)', '"', text, flags=re.M)
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True), skip + 1
    try:
        for row in reader:
            yield line, row
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}: line {line} has a stray quote or an overlong cell ({error})") from None
