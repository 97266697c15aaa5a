"""The optimal classifier (GJK Corollary 4.7): f_k(z) = max(0, max over class k of g_i - c(x_i, z))."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.data import Array, Dataset, ExactArray, Rationals, as_array, listing
from exactrisk.errors import InputError
from exactrisk.points.box_neighbours import BoxNeighbours
from exactrisk.points.codec import codec_of
from exactrisk.points.gaps import prices
from exactrisk.points.neighbours import ChartNeighbours, MetricNeighbours, Neighbours
from exactrisk.points.rounding import in_float_range, radius
from exactrisk.proof.certificate import Certificate
from exactrisk.runtime import reserve, tick
from exactrisk.text import Fact, Record, Result, terms
from exactrisk.threats import Data, Geometry
from exactrisk.threats.abilities import Boxed, Charted, Located
from exactrisk.threats.norms import L2

DUST = 1e-13  # less probability than this is a rounding error


class Classifier(Result):
    """It is optimal for the sample that it came from, and promises nothing about new data.

    No attack drives its risk above the solution's upper bound. That holds for `predict_proba`, read as a
    random choice; `predict` takes the likeliest class, and can do worse.
    """

    geometry: Geometry
    potentials: Array  # g of (3.13), as floats in [0, 1]
    constant: bool = False  # the potentials hold even if every move is free

    @classmethod
    def of(cls, certificate: Certificate, geometry: Geometry) -> Classifier:
        potentials, threat = np.clip(certificate.potentials.floats(), 0, 1), certificate.threat
        if threat.allowance is None:
            return cls(geometry, potentials)
        return cls(geometry.under(threat.priced(certificate.multiplier)), potentials, not certificate.multiplier)

    def entries(self) -> Record:
        return {"classes": self.classes_, "potentials": self.potentials, "threat": self.geometry.threat}

    def facts(self) -> list[Fact]:
        return [*terms(self.data, self.geometry.threat), ("Classes", listing(self.classes_.tolist()))]

    @property
    def data(self) -> Dataset:
        return self.geometry.data

    @property
    def classes_(self) -> Array:
        return self.data.classes

    @property
    def n_features_in_(self) -> int:
        return self.data.dimension

    def predict_proba(self, Z: ArrayLike) -> Array:
        """One row of probabilities a point, in the order of `classes_`. Z is read by the number rule.

        What f leaves over goes first to narrowly missed balls, nearest first, and then to the class of
        the nearest row.
        """
        data, codec = self.data, codec_of(self.geometry)
        cells = codec.flat(Z, "Z")
        reserve(32 * len(cells) * len(self.classes_), "the probabilities", "Ask for fewer points at a time.")
        if self.constant or not len(cells):
            chances = np.zeros((1, len(self.classes_)))
            np.maximum.at(chances[0], data.labels, self.potentials)
            return _fill(chances, chances.argmax(axis=1)).repeat(len(cells), axis=0)
        points, missing = codec.encode(cells, "Z")
        if isinstance(self.geometry, Located):
            distinct, repeat = np.unique(points.values[:, 0], return_inverse=True)
            return self._at_locations(distinct)[repeat]
        return self._in_space(points, missing)

    def predict(self, Z: ArrayLike) -> Array:
        """The likeliest class of each point; the first, where several tie."""
        return self.classes_[self.predict_proba(Z).argmax(axis=1)]

    def score(self, X: Data, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict` on points that nobody attacks. A `Dataset` brings its labels and its weights."""
        if isinstance(X, Dataset):
            return self.score(X.X, X.y, X.weights.floats() if sample_weight is None else sample_weight)
        predicted, labels = self.predict(X), as_array(y, "y").ravel()
        if len(labels) != len(predicted):
            raise InputError(f"X has {len(predicted)} rows, so y needs as many labels, not {len(labels)}")
        return float(
            np.average(predicted == labels, weights=None if sample_weight is None else np.asarray(sample_weight))
        )

    @cached_property
    def _neighbours(self) -> Neighbours:
        geometry = self.geometry
        if isinstance(geometry, Charted):
            return ChartNeighbours(geometry, L2, geometry.chart_reach)
        if not (geometry.data.mixed or in_float_range(geometry.data)):
            return Neighbours(geometry)
        if geometry.metric is not None:
            return MetricNeighbours(geometry, geometry.metric.norm, radius(geometry))
        return BoxNeighbours(geometry) if isinstance(geometry, Boxed) else Neighbours(geometry)

    def _in_space(self, queries: ExactArray, missing: Array | None = None) -> Array:
        neighbours, labels = self._neighbours, self.data.labels
        shape = (len(queries.values), len(self.classes_))
        chances, closest = np.zeros(shape), np.full(shape, np.inf)
        flat = chances.reshape(-1)
        cells, claims, misses = np.empty(0, np.int64), np.empty(0), np.empty(0)  # of narrowly missed balls
        for links in neighbours.links(queries, missing):
            seats, values = links.queries * shape[1] + labels[links.rows], self.potentials[links.rows] - links.costs
            np.minimum.at(closest.reshape(-1), seats, links.lengths)
            np.maximum.at(flat, seats, values * links.inside)
            missed = np.flatnonzero(~links.inside)
            cells, claims = np.append(cells, seats[missed]), np.append(claims, values[missed])
            wanting = claims > flat[cells]
            cells, claims = cells[wanting], claims[wanting]
            misses = np.append(misses, links.lengths[missed])[wanting]
        order = np.lexsort((cells, -claims, misses, cells // shape[1]))
        _restore(chances, cells[order], claims[order])
        favourites = closest.argmin(axis=1)
        # Under a metric, the links of a point that has any include its nearest row.
        found = isinstance(neighbours, MetricNeighbours) & (closest.min(axis=1) < np.inf)
        alone = np.flatnonzero(~found & (1 - chances.sum(axis=1) > DUST))
        if len(alone):
            favourites[alone] = labels[
                neighbours.nearest(queries.take(alone), None if missing is None else missing[alone])
            ]
        return _fill(chances, favourites)

    def _at_locations(self, locations: Array) -> Array:
        """In a finite space the rest goes to the class that gets there most cheaply, or else the heaviest."""
        data = self.data
        rows = np.unique(data.twins)
        potentials, labels = data.highest_of_twins(self.potentials)[rows], data.labels[rows]
        chances = np.zeros((len(locations), len(data.classes)))
        closest = np.full(chances.shape, np.inf)
        for k, location in enumerate(locations):
            tick()
            costs = prices(self.geometry.moves(rows, Rationals.whole([location])))
            np.maximum.at(chances[k], labels, potentials - costs)
            np.minimum.at(closest[k], labels, costs)
        by_weight = np.argsort(-data.class_weights.floats(), kind="stable")
        return _fill(chances, by_weight[closest[:, by_weight].argmin(axis=1)])


def _restore(chances: Array, cells: Array, claims: Array) -> None:
    """Raise each cell to its claim, in order, while its row has probability left. Rows come in runs."""
    flat, width = chances.reshape(-1), chances.shape[1]
    while len(cells):
        rows = cells // width
        first = np.flatnonzero(np.diff(rows, prepend=-1))
        left = 1 - chances[rows[first]].sum(axis=1)
        room = np.where(left > DUST, flat[cells[first]] + left, flat[cells[first]])
        served = np.minimum(claims[first], room)
        flat[cells[first]] = served
        wanting = (claims > flat[cells]) & np.repeat(served < room, np.diff(first, append=len(rows)))
        cells, claims = cells[wanting], claims[wanting]


def _fill(chances: Array, favourites: Array) -> Array:
    """Give what is left of each row to its favourite class."""
    left = 1 - chances.sum(axis=1)
    chances[np.arange(len(chances)), favourites] += np.where(left > DUST, left, 0)
    return chances / np.maximum(chances.sum(axis=1, keepdims=True), 1)
