"""Where rows and meeting points go in a flat picture."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from exactrisk.data import Array
from exactrisk.points.attack import Attack
from exactrisk.runtime import blocks
from exactrisk.threats import Geometry
from exactrisk.threats.abilities import Located, Outlined

SAMPLE = 1000  # rows that choose the principal directions
MARGIN = 1 / 12  # around the points, as a share of their span
FINEST = 1e-13  # of the coordinates: floats cannot frame a narrower picture
LANE = 0.3  # half the height of a ball on the line, where the classes are 1 apart
SHAPELY = 4  # features whose spans are within this factor of each other are drawn to one scale
TIDY_NODES = 300  # up to here a graph is laid out by its path lengths, which takes cubic time


class Layout(ABC):
    """`points` has the place of each row. Called on points in the user's terms, it gives their places."""

    points: Array
    axes: tuple[str, str] = ("", "")  # their names
    to_scale = True  # whether both axes have one unit
    outlines: Array | None = None  # for each row, the corners of a polygon around where it can go

    def __init__(self, geometry: Any) -> None:
        self.geometry, self.data = geometry, geometry.data

    @abstractmethod
    def __call__(self, points: Any) -> Array: ...

    @abstractmethod
    def meetings(self, attack: Attack, groups: Array) -> Array:
        """Where some groups of the attack meet."""

    def box(self, margin: Any = None) -> tuple[Array, Array]:
        """Two corners, `margin` past the points. By default they leave room for balls no larger than the data."""
        lows, highs = self.points.min(axis=0), self.points.max(axis=0)
        if margin is None:
            reach = self.points if self.outlines is None else self.outlines.reshape(-1, 2)
            spans = np.where(highs > lows, highs - lows, np.ptp(reach, axis=0))
            spans = np.full(2, (highs - lows).max() or spans.max()) if self.to_scale else spans
            spans = np.where(spans > 0, spans, 1)
            lows, highs = np.maximum(reach.min(axis=0), lows - spans), np.minimum(reach.max(axis=0), highs + spans)
            margin = np.maximum(MARGIN * spans, FINEST * np.maximum(-lows, highs))
        return lows - margin, highs + margin


def layout_of(geometry: Geometry) -> Layout:
    return Network(geometry) if isinstance(geometry, Located) else Plane(geometry)


class Plane(Layout):
    """The numeric features: one with a lane for each class, two as they are, more by two principal directions.

    It is `faithful` if it shows all that there is to a row. A missing number is drawn at its column's mean.
    """

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        data, self.columns = self.data, np.flatnonzero(~self.data.is_text).tolist()
        count = len(self.columns)
        if not count:
            raise geometry.threat.refusal("a picture", "categories have no place in one, so print the solution")
        self.faithful, self.lanes = data.dimension <= 2 and not data.mixed, count == 1
        sample = np.ma.masked_invalid(self._numbers(np.arange(0, len(data), -(-len(data) // SAMPLE))))
        self.means = np.ma.filled(sample.mean(axis=0), 0)
        if count <= 2:
            names = [data.columns[j] if data.columns else f"x{j + 1}" for j in self.columns]
            gaps = [data.missing is not None and data.missing[:, j].any() for j in self.columns]
            names = [f"{name} (at the mean if missing)" if gap else name for name, gap in zip(names, gaps, strict=True)]
            self.axes = names[0], "" if self.lanes else names[1]
            self.centre, self.directions = np.zeros(count), np.eye(count, 2)
        else:
            self.axes = "first principal direction", "second principal direction"
            centred = np.ma.filled(sample - self.means, 0)
            # Without a norm that joins them, the features need not share a unit.
            spreads = np.maximum(centred.std(axis=0), np.ptp(centred, axis=0) / 10)
            units = np.ones(count) if geometry.threat.norm else spreads
            units = np.where(units > 0, units, 1)
            self.centre, self.directions = self.means, _principal(centred / units) / units[:, None]
        rows = np.arange(len(data))
        self.points = np.vstack([self._project(self._numbers(rows[part])) for part in blocks(len(data), count)])
        spans = np.ptp(self.points, axis=0)
        self.to_scale = count == 2 and bool(geometry.threat.norm or spans.max() <= SHAPELY * spans.min())
        if self.lanes:
            self.points[:, 1] = -data.labels.astype(int)

    def _numbers(self, rows: Array) -> Array:
        numbers = self.data.points.floats(rows)
        if self.data.missing is None:
            return numbers
        return np.where(self.data.missing[rows], np.nan, numbers)[:, self.columns]

    def _project(self, numbers: Array) -> Array:
        return (np.where(np.isnan(numbers), self.means, numbers) - self.centre) @ self.directions

    def __call__(self, points: Any) -> Array:
        cells = points if isinstance(points, np.ndarray) else np.array(points, dtype=object)
        return self._project(cells.reshape(len(cells), self.data.dimension)[:, self.columns].astype(float))

    @cached_property
    def outlines(self) -> Array | None:  # type: ignore[override]
        return self.outlines_under(self.geometry)

    def outlines_under(self, geometry: Geometry) -> Array | None:
        """The `outlines` at another budget."""
        if not (self.faithful and isinstance(geometry, Outlined)):
            return None
        if not self.lanes:
            return geometry.outlines(self.points)
        flat = geometry.outlines(self.points * (1, 0))
        left, right = flat[..., 0].min(axis=1), flat[..., 0].max(axis=1)
        heights = self.points[:, 1:] + LANE * np.array([-1, -1, 1, 1])
        return np.stack([np.column_stack([left, right, right, left]), heights], axis=-1)

    def box(self, margin: Any = None) -> tuple[Array, Array]:
        lows, highs = super().box(margin)
        if self.lanes:
            lows[1], highs[1] = 0.3 - len(self.data.classes), 0.7
        return lows, highs

    def meetings(self, attack: Attack, groups: Array) -> Array:
        parts = [self(attack.coordinates(groups[part])) for part in blocks(len(groups), self.data.dimension)]
        places = np.vstack([np.empty((0, 2)), *parts])
        if self.lanes and len(groups):
            members = attack.members.take(groups)
            middles = members.sums(self.points[:, 1]) / members.sizes
            places[:, 1] = np.where(middles % 1, middles, middles + 0.5)  # between lanes, where it hides no row
        return places


class Network(Layout):
    """A finite space. `nodes` has the place of each location, and `links` the pairs of them to join."""

    def __init__(self, geometry: Any) -> None:
        super().__init__(geometry)
        homes, self.links = geometry.network()
        self.names = geometry.locations.tolist()
        # A row that starts at no location gets a node of its own, joined to where it can go.
        away = np.flatnonzero(homes < 0)
        homes = np.where(homes < 0, len(self.names) + np.cumsum(homes < 0) - 1, homes)
        starts, ends = np.nonzero(geometry.reachable(away))
        links = np.vstack([np.reshape(self.links, (-1, 2)), np.column_stack([homes[away][starts], ends])])
        self.links = np.unique(np.sort(links.astype(int), axis=1), axis=0)
        self.spots = _spots(self.names, len(self.names) + len(away), self.links)
        self.nodes = self.spots[: len(self.names)]
        self.step = float(np.ptp(self.spots, axis=0).max() or 1) / max(np.sqrt(len(self.spots)), 3)
        # Rows that share a location stand in a small ring around it.
        order = np.argsort(homes, kind="stable")
        seats, crowds = np.empty(len(homes)), np.bincount(homes)[homes]
        seats[order] = np.arange(len(homes)) - np.searchsorted(homes[order], homes[order])
        turns = 2 * np.pi * seats / crowds
        ring = np.column_stack([np.cos(turns), np.sin(turns)]) * self.step / 7
        self.points = self.spots[homes] + np.where(crowds[:, None] > 1, ring, 0)

    def __call__(self, points: Any) -> Array:
        index = {name: z for z, name in enumerate(self.names)}
        return self.nodes[[index[name] for name in points]]

    def meetings(self, attack: Attack, groups: Array) -> Array:
        return self([attack.exact_point(group)[0] for group in groups.tolist()])

    def box(self, margin: Any = None) -> tuple[Array, Array]:
        margin = 0.9 * self.step if margin is None else margin
        return self.spots.min(axis=0) - margin, self.spots.max(axis=0) + margin


def _spots(names: list[Any], count: int, links: Array) -> Array:
    """Places for the nodes of a graph. Names that are pairs of numbers, as in a grid, are places already."""
    import networkx

    pairs = all(isinstance(name, tuple) and [isinstance(x, Real) for x in name] == [True, True] for name in names)
    if pairs and count == len(names):
        return np.array(names, dtype=float)
    graph = networkx.empty_graph(count)
    graph.add_edges_from(links.tolist())
    if count > TIDY_NODES:
        spots = networkx.spring_layout(graph, pos=networkx.spectral_layout(graph), iterations=20, seed=0)
    else:
        lengths = networkx.floyd_warshall_numpy(graph)
        lengths[np.isinf(lengths)] = lengths[np.isfinite(lengths)].max() + 1  # parts lie side by side
        spots = networkx.kamada_kawai_layout(graph, {a: dict(enumerate(line)) for a, line in enumerate(lengths)})
    places = np.array([spots[node] for node in range(count)])
    return places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]  # the long side across


def _principal(sample: Array) -> Array:
    sample = sample / (np.abs(sample).max() or 1)
    span = np.random.default_rng(0).normal(size=(sample.shape[1], 10))
    for _ in range(6):
        span = np.linalg.qr(sample.T @ (sample @ span))[0]
    along = sample @ span
    return span @ np.linalg.eigh(along.T @ along)[1][:, :-3:-1]
