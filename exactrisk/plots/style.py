"""What every picture shares."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from exactrisk.runtime import PathLike, atomic
from exactrisk.runtime.files import suffix_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colour-blind-safe palette, then two of Paul Tol's. Markers tell further classes apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555", "#332288", "#882255")
MARKERS = "os^DvP*X<>h"
OptionalAxes: TypeAlias = "Axes | None"  # Matplotlib's; None asks for a new figure
PICTURE_FORMATS = (".png", ".svg", ".pdf")


def colour_of(label: int) -> str:
    return COLOURS[label % len(COLOURS)]


def look_of(label: int) -> dict[str, str]:
    return {"color": colour_of(label), "marker": MARKERS[label % len(MARKERS)]}


def plain(text: object) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def new_axes(ax: Any = None, size: tuple[float, float] = (6, 4)) -> Any:
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="compressed")[1]


def save(figure: Any, path: PathLike, named: bool = True) -> None:
    """An SVG gets no date and no random names, so that the same picture is the same file."""
    from matplotlib import rc_context

    suffix = suffix_of(path, PICTURE_FORMATS, "a picture")
    with atomic(path, named) as draft, rc_context({"svg.hashsalt": "exactrisk"}):
        figure.savefig(draft, dpi=110, metadata={"Date": None} if suffix == ".svg" else None)
