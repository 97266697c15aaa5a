"""What a geometry or a threat may be able to do beyond the core. It has an ability if it has its members.

Only `Stepped` is trusted, for breakpoints. No check rests on the others.
"""

from fractions import Fraction
from typing import NamedTuple, Protocol, runtime_checkable

from exactrisk.data import Array, Dataset, ExactArray
from exactrisk.threats.base import Geometry, Witnesses
from exactrisk.threats.groups import Group
from exactrisk.threats.threat import Threat


@runtime_checkable
class Columnwise(Protocol):
    """A threat whose terms name the features and the classes of a table."""

    def among(self, data: Dataset, part: Dataset) -> Threat:
        """The same threat, for a part of the data that lacks some of its classes."""

    def with_each_fixed(self, data: Dataset) -> dict[str, Threat]:
        """For each feature that can move, by name, the threat under which it cannot."""


@runtime_checkable
class Ranged(Protocol):
    """For a range of budgets that is chosen for the user."""

    def pair_budgets(self, first: Array, second: Array) -> Array:
        """About the budgets, as floats, from which on it pays to join pairs of rows. Infinite for never."""


@runtime_checkable
class Stepped(Ranged, Protocol):
    """For breakpoints and thresholds, under a hard threat."""

    def least_strength(self, group: Group, witnesses: Witnesses) -> Fraction:
        """Exactly the strength from which on the group can meet."""

    def just_below(self, strength: Fraction) -> Fraction:
        """A smaller strength, so near that no group's least strength lies strictly between the two."""

    def full_strength(self) -> Fraction:
        """A strength at which every group meets that ever does."""


@runtime_checkable
class QuickMeetings(Protocol):
    """For the points of a large attack."""

    def float_meetings(self, members: Array) -> Array | float:
        """Meeting points in floats, for groups of one size, one a line. NaN asks for the exact point."""


class FreeMoves(NamedTuple):
    """How far each feature of a row may move on its own: one line a class, of Fractions and infinite floats."""

    down: Array  # 0 or less
    up: Array


@runtime_checkable
class Boxed(Protocol):
    """Each feature moves on its own."""

    def intervals(self) -> FreeMoves: ...


def free_moves(geometry: Geometry) -> FreeMoves | None:
    return geometry.intervals() if isinstance(geometry, Boxed) else None


@runtime_checkable
class Charted(Protocol):
    """Points have equivalent forms, and a chart in which the free moves are those up to the l2 length `chart_reach`."""

    chart_reach: float

    def chart(self, points: ExactArray) -> Array:
        """Floats of size 1 at most."""

    def landings(self, sources: Array, targets: Array) -> Array:
        """Where rows go to be at these meeting points, all in floats."""

    def least_signs(self, rows: Array, slopes: Array, products: Array, offsets: Array) -> Array:
        """For each row and each line w of `slopes`, the least sign of w . z + offset among the row's free moves.

        `products` holds each w . `points.whole(row)`.
        """


@runtime_checkable
class Located(Protocol):
    """Only finitely many points exist. A point is the number of its location."""

    locations: Array  # their names

    def reachable(self, rows: Array) -> Array:
        """Which of them each row can move to."""

    def network(self) -> tuple[Array, Array]:
        """For pictures: the one at which each row starts or -1, and the pairs of them to join."""


@runtime_checkable
class Outlined(Protocol):
    """For pictures of planar data."""

    def outlines(self, points: Array) -> Array:
        """For the rows, given as floats: the corners of a polygon around each one's free moves."""
