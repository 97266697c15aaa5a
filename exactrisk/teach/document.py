"""A short document of headings, paragraphs, formulas and tables, as text, Markdown or LaTeX."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from html import escape
from typing import Any, NamedTuple

from exactrisk.data import brief
from exactrisk.runtime import printable
from exactrisk.text.result import html_table

WIDTH = 110
GREEK = ("gamma", "lambda", "mu", "phi", "pi")
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"},
}


class Math(NamedTuple):
    """A formula. It holds numbers and our own names, never the user's text."""

    plain: str
    latex: str


def number(value: Fraction) -> Math:
    if max(abs(value.numerator), value.denominator) >= 10**12:
        digits = brief(value).removeprefix("about ") if abs(value) > 1e300 else f"{float(value):.12g}"
        return Math(f"~{digits}", rf"{{\sim}}\mathrm{{{digits}}}")
    sign = "-" if value < 0 else ""
    fraction = rf"{sign}\tfrac{{{abs(value.numerator)}}}{{{value.denominator}}}"
    return Math(brief(value), brief(value) if value.denominator == 1 else fraction)


def symbol(name: str) -> Math:
    """A name such as m_0_1."""
    letter, *indices = name.split("_")
    head = f"\\{letter}" if letter in GREEK else letter if len(letter) == 1 else rf"\mathrm{{{letter}}}"
    return Math(name, head + rf"_{{\mathrm{{{','.join(indices)}}}}}" if indices else head)


def formula(*parts: Math | str) -> Math:
    """The parts side by side. A string is an operator."""
    operators = {"<=": r"\le", ">=": r"\ge", "*": r"\cdot", "...": r"\cdots"}
    maths = [part if isinstance(part, Math) else Math(part, operators.get(part, part)) for part in parts]
    return Math(*map(" ".join, zip(*maths, strict=True)))


def arithmetic(text: str) -> Math:
    """Numbers and signs, with spaces between them."""
    return Math(text, text.replace("*", r"\cdot").replace("~", r"\approx").replace("(the rest)", r"\text{ (the rest)}"))


Cell = str | Math


class Heading(NamedTuple):
    text: str


class Grid(NamedTuple):
    """A table."""

    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]


Block = Heading | Grid | Math | str


def grid(headings: Sequence[str], items: Any, line: Callable[[Any], Any], shown: int | None) -> Iterator[Block]:
    """A table with a line for each of the first `shown` items, or for all, and a word on the rest."""
    if len(items):
        yield Grid(headings, [line(item) for item in items[:shown]])
    if shown is not None and len(items) > shown:
        yield f"... and {len(items) - shown:,} more."


def _plain(cell: Cell) -> str:
    return cell.plain if isinstance(cell, Math) else printable(cell)


def _fill(text: str, first: str = "", later: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False)


def _text_table(table: Grid) -> str:
    lines = [list(table.headings), *(list(map(_plain, row)) for row in table.rows)]
    *widths, _ = (max(map(len, column)) for column in zip(*lines, strict=True))
    indent = sum(widths) + 2 * len(widths) + 2
    if indent > WIDTH - 36:  # too wide for columns: the last cell goes on a line of its own
        stacked = (
            f"{_fill(': '.join(cells), '  ', ' ' * 6)}\n{_fill(last, ' ' * 4, ' ' * 4)}" for *cells, last in lines[1:]
        )
        return "\n".join(stacked)
    starts = (
        "  " + "".join(cell.ljust(width + 2) for cell, width in zip(line, widths, strict=False)) for line in lines
    )
    return "\n".join(_fill(line[-1], start, " " * indent) or start for start, line in zip(starts, lines, strict=True))


def text(title: str, blocks: Iterable[Block]) -> str:
    parts = [f"{_plain(title)}\n{'=' * min(len(title), WIDTH)}"]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"{block.text}\n{'-' * len(block.text)}")
        elif isinstance(block, Grid):
            parts.append(_text_table(block))
        else:
            parts.append(_fill(block.plain, " " * 4, " " * 8) if isinstance(block, Math) else _fill(_plain(block)))
    return "\n\n".join(parts) + "\n"


def html(title: str, blocks: Iterable[Block]) -> str:
    parts = [f"<h2>{escape(_plain(title))}</h2>"]
    for block in blocks:
        if isinstance(block, Grid):
            parts.append(html_table([list(map(_plain, line)) for line in (block.headings, *block.rows)]))
        elif isinstance(block, Heading):
            parts.append(f"<h3>{block.text}</h3>")
        else:
            parts.append(f"<p>{escape(_plain(block))}</p>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _markdown(cell: Cell) -> str:
    if isinstance(cell, Math):
        return f"`{cell.plain}`"
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return re.sub(r"[\\`*_\[\]|$~#<>&]", lambda sign: entities.get(sign[0], f"\\{sign[0]}"), _plain(cell))


def markdown(title: str, blocks: Iterable[Block]) -> str:
    parts = [f"# {_markdown(title)}"]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"## {block.text}")
        elif isinstance(block, Grid):
            lines = [block.headings, ["---"] * len(block.headings), *block.rows]
            parts.append("\n".join(f"| {' | '.join(map(_markdown, line))} |" for line in lines))
        else:
            parts.append(
                f"```text\n{_fill(block.plain, '', '    ')}\n```" if isinstance(block, Math) else _markdown(block)
            )
    return "\n\n".join(parts) + "\n"


def _latex(cell: Cell) -> str:
    return f"${cell.latex}$" if isinstance(cell, Math) else "".join(_LATEX.get(sign, sign) for sign in _plain(cell))


def _latex_table(table: Grid) -> str:
    lines = [table.headings, *table.rows]
    widths = [min(max(len(_plain(cell)) for cell in column), 45) + 3 for column in zip(*lines, strict=True)]
    shares = (0.98 * width / max(sum(widths), 95) for width in widths)
    layout = "".join(rf">{{\raggedright\arraybackslash}}p{{\dimexpr{share:.3f}\linewidth-6pt}}" for share in shares)
    head, *rows = (" & ".join(map(_latex, line)) + r" \\" for line in lines)
    return "\n".join([rf"\begin{{longtable}}[l]{{{layout}}}", head, r"\hline\endhead", *rows, r"\end{longtable}"])


def latex(title: str, blocks: Iterable[Block]) -> str:
    parts = [
        "\\documentclass{article}\n\\usepackage[margin=2cm]{geometry}\n\\usepackage{amsmath,array,longtable}\n"
        "\\setlength{\\parindent}{0pt}\\setlength{\\parskip}{1ex}\\setlength{\\tabcolsep}{3pt}\n"
        "\\renewcommand{\\arraystretch}{1.25}\n\\begin{document}",
        rf"\section*{{{_latex(title)}}}",
    ]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(rf"\subsection*{{{_latex(block.text)}}}")
        elif isinstance(block, Grid):
            parts.append(_latex_table(block))
        else:  # a formula is set inline, so that a long one breaks
            parts.append(
                rf"\begin{{quote}}\raggedright{_latex(block)}\end{{quote}}"
                if isinstance(block, Math)
                else _latex(block)
            )
    return "\n\n".join([*parts, r"\end{document}"]) + "\n"
