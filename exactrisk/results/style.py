"""What every picture shares."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from exactrisk.data.rationals import significant, spell
from exactrisk.errors import InputError
from exactrisk.runtime.files import PathLike, atomic

# Okabe and Ito's colour-blind-safe palette, then two of Paul Tol's. Markers tell further classes apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555", "#332288", "#882255")
MARKERS = "os^DvP*X<>h"
GLANCE = 10**7  # longer denominators give way to decimals
FORMATS = (".png", ".svg", ".pdf")


def colour_of(label: int) -> str:
    return COLOURS[label % len(COLOURS)]


def leading(number: Fraction, digits: int, rounding: Callable[[Fraction], int] = round) -> str:
    """The number's first digits, however small it is."""
    rounded = significant(number, digits, rounding)
    return f"{Decimal(rounded.numerator) / rounded.denominator:g}"


def short(number: Fraction, digits: int = 6, rounding: Callable[[Fraction], int] = round, equals: bool = False) -> str:
    """A fraction that can be taken in at a glance, or else its leading digits after "≈".

    A bound that is rounded outward is still a bound, and gets no such sign. With `equals` the text starts with
    "=" or "≈".
    """
    if number.denominator < GLANCE:
        return f"= {spell(number)}" if equals else spell(number)
    text = leading(number, digits, rounding)
    if Fraction(text) != number and rounding is round:
        return f"≈ {text}" if equals else f"≈{text}"
    return f"= {text}" if equals else text


def plain(text: object) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def new_axes(ax: Any = None, size: tuple[float, float] = (6, 4)) -> Any:
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="compressed")[1]


def check_picture_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in FORMATS:
        raise InputError(f"a picture's name must end in {', '.join(FORMATS)}, unlike {path}")


def save(figure: Any, path: PathLike, named: bool = True) -> None:
    """An SVG gets no date and no random names, so that the same picture is the same file."""
    from matplotlib import rc_context

    check_picture_path(path)
    with atomic(path, named) as draft, rc_context({"svg.hashsalt": "exactrisk"}):
        figure.savefig(draft, dpi=110, metadata={"Date": None} if draft.suffix.lower() == ".svg" else None)
