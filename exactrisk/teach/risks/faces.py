"""The five adversarial risks of one classifier, each from its own definition in Pydi and Jog."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from exactrisk.data import Array, Dataset, Number, Rationals, as_array, as_dataset, brief, excerpt, listing, read
from exactrisk.errors import InputError
from exactrisk.lp.exact import solve_exactly
from exactrisk.lp.program import LinearProgram, totals
from exactrisk.runtime import interruptible, reserve
from exactrisk.teach.risks.intervals import Intervals
from exactrisk.teach.risks.spaces import Finite, Line, Moves, Region, Sources, Space, distance_table
from exactrisk.text import Fact, Record, Result
from exactrisk.threats import Ball, Data, Labels, Priors, Threat, Weights, takes_dataset

Risk = Fraction | float  # the only float is infinity
TITLES = {
    "minkowski": "Minkowski expansion (2), (7)",
    "closed": "Closed expansion (8)",
    "maps": "Transport maps (3), (9)",
    "kernels": "Markov kernels (4)",
    "w_infinity": "W-infinity balls (5), (10)",
}


class Move(NamedTuple):
    row: int
    source: Any
    target: Any
    mass: Fraction


class Faces(Result, eq=True):
    """The five risks, and the risk with no attack.

    `attack` is a best transport map. `boundary` lists the rows to which closed expansion charges a loss
    that no move reaches.
    """

    minkowski: Risk
    closed: Risk
    maps: Risk
    kernels: Risk
    w_infinity: Risk
    standard: Risk
    boundary: tuple[int, ...]
    attack: tuple[Move, ...]

    @property
    def risks(self) -> dict[str, Risk]:
        return {name: getattr(self, name) for name in TITLES}

    @property
    def agree(self) -> bool:
        return len(set(self.risks.values())) == 1

    def facts(self) -> list[Fact]:
        risks = {"No attack": self.standard} | {TITLES[name]: risk for name, risk in self.risks.items()}
        verdict = f"Closed expansion is larger: it charges for a loss out of reach of row {listing(self.boundary)}."
        facts = [(title, str(risk) if isinstance(risk, float) else brief(risk)) for title, risk in risks.items()]
        return [*facts, ("Verdict", "All five agree." if self.agree else verdict)]


@takes_dataset
def faces(
    X: Data,
    y: Labels = None,
    threat: Ball | Number | None = None,
    classifier: Region | Mapping[Any, Any] | Callable[[Any], Any] | None = None,
    *,
    loss: ArrayLike | Mapping[Any, ArrayLike] | None = None,
    space: Space = None,
    locations: Iterable[Any] | None = None,
    weights: Weights = None,
    priors: Priors = None,
) -> Faces:
    """The risks (2) to (10) of a given classifier, under a `Ball` or a bare radius.

    On the line, a row of `X` is a number or an interval of uniform mass. The classifier is the region in
    which it predicts the second class, such as "(0, inf)", or a dict from each label to its region.

    `space` is a table of distances or a NetworkX graph, and a row of `X` is then a location. The classifier
    is one label a location (a list, a dict or a function), or the set in which it predicts the second class.

    With a classifier, `loss[true][predicted]` replaces the 0-1 loss. Without one, `loss[location][true]` is
    any loss table on a finite space (Theorem 4). Classes are in sorted order.
    """
    if isinstance(X, Dataset):
        data = as_dataset(X, y, weights=weights, priors=priors, categorical=X.categories is not None)
        X = data.points.fractions() if data.categories is None else data.X
    else:
        data = as_dataset(_row_numbers(X), y, weights=weights, priors=priors)
    eps = _radius(threat)
    world: Line | Finite
    if space is None:
        world, predictions = Line.classified(classifier, data.classes, eps)
        table, infinite = _classifier_losses(data, predictions, loss)
    else:
        world = Finite(distance_table(space, locations), eps)
        if classifier is not None:
            table, infinite = _classifier_losses(data, world.predictions(classifier, data.classes), loss)
        elif loss is not None:
            table, infinite = _read_losses(loss, data, world.cells, "location")
        else:
            raise InputError("give a classifier, or a loss table with one row a location")
    return interruptible(lambda: _faces(world, world.sources(X, data.weights), data, table, infinite))


def _row_numbers(X: Any) -> Array:
    if not hasattr(X, "__len__") or isinstance(X, str):
        raise InputError(f"X must hold one point a row, not {excerpt(X)}")
    return np.arange(len(X))


def _radius(threat: Any) -> Fraction:
    ball = threat if isinstance(threat, Threat) else Ball(threat)
    if not ball.hard or ball.norm is None or ball.categorical or ball.budget is None:
        raise ball.refusal("the five risks", "they need a ball of rational radius")
    return ball.budget


def _read_losses(loss: Any, data: Dataset, rows: int, owner: str) -> tuple[Array, Array]:
    """The finite losses, and a mask of the infinite ones. A dict holds one column a class."""
    if isinstance(loss, Mapping) or hasattr(loss, "columns"):
        columns = {data.class_index(label): list(column) for label, column in loss.items()}
        table = as_array([columns[k] for k in sorted(columns)], "loss").T
    else:
        table = as_array(loss, "loss")
    if table.shape != (rows, len(data.classes)):
        raise InputError(
            f"loss needs {rows} rows, one a {owner}, and {len(data.classes)} columns, one a class; "
            f"its shape is {table.shape}"
        )
    infinite = table.astype(str) == "inf"
    return read(np.where(infinite, table.dtype.type(0), table), "loss").fractions(), infinite


def _classifier_losses(data: Dataset, predictions: Sequence[Any], loss: Any) -> tuple[Array, Array]:
    count = len(data.classes)
    table, infinite = _read_losses(1 - np.eye(count, dtype=int) if loss is None else loss, data, count, "class")
    predicted = [data.class_index(label) for label in predictions]
    return table.T[predicted], infinite.T[predicted]


def _faces(world: Line | Finite, sources: Sources, data: Dataset, table: Array, infinite: Array) -> Faces:
    reserve(30 * len(sources.rows) * world.cells, "the table of moves", "Use fewer rows or locations.")
    labels, masses = data.labels[sources.rows], sources.masses
    # A loss above all others stands for infinity: whoever can be charged it, is.
    top = max(table.ravel()) + 1
    losses = Rationals.of(np.where(infinite, top, table).ravel())
    grid = losses.numerators.reshape(table.shape)

    def risk(cells: Array, classes: Array, amounts: Rationals) -> Risk:
        """The expected loss under a measure on cells and classes."""
        if infinite[cells, classes][amounts.numerators > 0].any():
            return math.inf
        return amounts.dot(Rationals(grid[cells, classes], losses.denominator))

    moves = world.moves(sources.places)
    reserve(1000 * len(moves.cells), "the linear programs", "Use fewer rows or a lower budget.")
    classes = labels[moves.sources]
    gains = Rationals(grid[moves.cells, classes], losses.denominator)
    stays = np.searchsorted(moves.sources, np.arange(len(labels)))
    best = np.lexsort((-np.unique(gains.numerators, return_inverse=True)[1], moves.sources))[stays]
    inner, outer = (_charged(world, sources.places, labels, grid, closed) for closed in (False, True))
    attack = zip(sources.rows.tolist(), world.names(sources.places), moves.targets[best], masses, strict=True)
    return Faces(
        minkowski=risk(inner, labels, masses),
        closed=risk(outer, labels, masses),
        maps=risk(moves.cells[best], labels, masses),
        kernels=risk(moves.cells, classes, _best_kernel(moves, masses, gains)),
        w_infinity=risk(*_best_measures(moves, classes, masses, grid)),
        standard=risk(moves.cells[stays], labels, masses),
        boundary=tuple(np.unique(sources.rows[grid[inner, labels] != grid[outer, labels]]).tolist()),
        attack=tuple(Move(*move) for move in attack),
    )


def _charged(world: Line | Finite, places: Array, labels: Array, losses: Array, closed: bool) -> Array:
    """(7) or (8) by levels: a source pays the highest t for which it is in the expansion of {loss >= t}.

    Returns a cell with that loss. Under the 0-1 loss, the only such set is where the classifier errs.
    """
    cells = np.empty(len(places), np.int64)
    for label in np.unique(labels):
        order = np.argsort(-losses[:, label], kind="stable")
        cells[labels == label] = order[world.expansions(order, places[labels == label], closed).argmax(axis=1)]
    return cells


def _maximize(matrix: Any, rhs: Rationals, gains: Rationals) -> Rationals:
    senses, free = np.full(len(rhs), "="), np.zeros(len(gains), dtype=bool)
    return solve_exactly(LinearProgram(matrix, senses, rhs, gains, free, maximize=True)).values


def _best_kernel(moves: Moves, masses: Rationals, gains: Rationals) -> Rationals:
    """(4): each source chooses a probability for each of its moves. Returns the mass that takes each move."""
    weights = masses.numerators[moves.sources]
    ones = Rationals.ones(len(masses))
    kernel = _maximize(totals(moves.sources), ones, Rationals(weights * gains.numerators))
    return Rationals(weights * kernel.numerators, masses.denominator * kernel.denominator)


def _best_measures(moves: Moves, classes: Array, masses: Rationals, losses: Array) -> tuple[Array, Array, Rationals]:
    """(5): a new measure for each class, coupled to the old on the moves. Returns cells, classes, masses."""
    seats, seat = np.unique(moves.cells * losses.shape[1] + classes, return_inverse=True)
    measure = -scipy.sparse.eye_array(len(seats), dtype=np.int64)
    matrix = scipy.sparse.block_array([[totals(moves.sources), None], [totals(seat), measure]])
    rhs = Rationals.join([masses, Rationals.zeros(len(seats))])
    gains = Rationals.join([Rationals.zeros(len(seat)), Rationals(losses.ravel()[seats])])
    cells, labels = np.divmod(seats, losses.shape[1])
    return cells, labels, _maximize(matrix.tocsc(), rhs, gains).take(slice(len(seat), None))


class Capacity(Result, eq=True):
    """v(S) = mu(S expanded by eps), for two sets, their union and their intersection."""

    first: Fraction
    second: Fraction
    union: Fraction
    intersection: Fraction

    @property
    def slack(self) -> Fraction:
        return self.first + self.second - self.union - self.intersection

    @property
    def holds(self) -> bool:
        return self.slack >= 0

    def entries(self) -> Record:
        return super().entries() | {"slack": self.slack, "holds": self.holds}


def capacity_inequality(
    X: ArrayLike,
    threat: Ball | Number,
    A: Region,
    B: Region,
    *,
    space: Space = None,
    locations: Iterable[Any] | None = None,
    weights: Weights = None,
) -> Capacity:
    """The four terms of v(A | B) + v(A & B) <= v(A) + v(B) (Lemma 5.3), for the sample `X`.

    The sets are intervals of the line, or collections of the locations of a finite `space`.
    """
    rows, eps = _row_numbers(X), _radius(threat)
    world: Any
    if space is None:
        A, B = Intervals(A), Intervals(B)
        world = Line([A, B], eps)
    else:
        world = Finite(distance_table(space, locations), eps)
        A, B = world.region(A), world.region(B)
    _, places, masses = world.sources(X, as_dataset(rows, 0 * rows, weights=weights).weights)
    return Capacity(*(masses.take(world.holds(world.expand(S), places)).sum() for S in (A, B, A | B, A & B)))
