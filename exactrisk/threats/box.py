"""The attacker may change each feature of a table within a budget of its own.

Each row has its own box, and by Helly's theorem some boxes share a point if each two of them do.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from exactrisk.data import (
    Array,
    Dataset,
    ExactArray,
    Number,
    Rationals,
    as_list,
    brief,
    exact,
    excerpt,
    float_above,
    float_below,
    is_list,
    listing,
    spell,
)
from exactrisk.data.arrays import as_pandas
from exactrisk.errors import InputError
from exactrisk.runtime import Kernel, blocks, in_threads
from exactrisk.runtime.quoting import fingerprint
from exactrisk.threats.abilities import FreeMoves
from exactrisk.threats.base import Costs, Geometry, Witnesses
from exactrisk.threats.groups import Group, Groups, Pairs
from exactrisk.threats.metric import STRIDE, ULP, Metric, float_frame
from exactrisk.threats.prefilter import Tile, candidate_tiles
from exactrisk.threats.threat import LISTED, Threat, json_number, parameter

Move = tuple[Any, Any]  # the least and the greatest change: Fractions, or infinite floats
Moves: TypeAlias = Mapping[Any, Number | Sequence[Number]] | Sequence[Number | Sequence[Number]] | ArrayLike | Number
FIXED: Move = (Fraction(0), Fraction(0))
ANY: Move = (-math.inf, math.inf)
OTHERS = "*"


class Box(Threat):
    """`moves` maps features, by name or position, to their budgets; or it lists one for each feature.

    A budget is a number (so much either way), a pair (down, up), or "any". The key "*" covers the other columns of
    numbers, and the rest are fixed. `eps` multiplies every finite budget. Only the classes in `attacked` move, if it
    is given. A missing cell is a value of its own, which changes only under "any".
    """

    kind, budget_name, mixed = "box", "eps", True

    def __init__(self, moves: Moves, eps: Number = 1, *, attacked: Iterable[Hashable] | Hashable = None) -> None:
        given = as_pandas(moves)
        self.listed = is_list(given) and not hasattr(given, "items")  # one entry a feature
        entries = list(enumerate(given) if self.listed else given.items() if is_list(given) else [(OTHERS, given)])
        self.moves = {str(key): _read_move(move, f"the move of {excerpt(key)}") for key, move in entries}
        if len(self.moves) < len(entries):
            raise InputError("the box names a feature twice; give each one move")
        self.budget = self.eps = parameter(eps, "eps")
        self.attacked = None
        if attacked is not None:
            self.attacked = sorted(set(map(str, as_list(attacked))))

    def on(self, data: Dataset) -> BoxGeometry:
        return BoxGeometry(self, data)

    def by_column(self, data: Dataset) -> list[Move]:
        """Each feature's move at eps = 1. A key is a name before it is a position."""
        count, names = data.dimension, data.columns or ()
        if self.listed and len(self.moves) != count:
            raise InputError(f"the box lists {len(self.moves)} moves, but the data has {count} features")
        positions = {str(j): j for j in range(count)} | ({} if self.listed else {x: j for j, x in enumerate(names)})
        is_text = data.is_text
        found: dict[int, Move] = {}
        for key, move in self.moves.items():
            if key == OTHERS:
                continue
            if key not in positions:
                guess = "".join(f" Is it {excerpt(name)}?" for name in get_close_matches(key, names, 1))
                known = listing(names) if names else f"numbered from 0 to {count - 1}"
                raise InputError(f"the box moves {excerpt(key)}, which is no feature; the features are {known}.{guess}")
            if positions[key] in found or names.count(key) > 1:
                raise InputError(f"the feature {excerpt(key)} is named twice, in the box or in the data")
            if is_text[positions[key]] and move not in (FIXED, ANY):
                raise InputError(f'the feature {excerpt(key)} holds text, so its move is "any", or 0 to fix it')
            found[positions[key]] = move
        return [found.get(j, FIXED if is_text[j] else self.moves.get(OTHERS, FIXED)) for j in range(count)]

    def among(self, data: Dataset, part: Dataset) -> Threat:
        if self.attacked is None:
            return self
        present = [label for label in self.attacked if data.classes[data.class_index(label)] in part.classes.tolist()]
        return self.from_json(self.to_json() | {"attacked": present})

    def with_each_fixed(self, data: Dataset) -> dict[str, Threat]:
        moves = self.by_column(data)
        return {
            name: Box([*moves[:j], FIXED, *moves[j + 1 :]], self.eps, attacked=self.attacked)
            for j, name in enumerate(data.columns or map(str, range(len(moves))))
            if moves[j] != FIXED
        }

    @cached_property
    def family(self) -> str:
        moving = {key: move for key, move in self.moves.items() if move != FIXED or OTHERS in self.moves}
        parts = [f"{_name(key, self.listed)}={_move_text(move, brief)}" for key, move in list(moving.items())[:LISTED]]
        if len(moving) > LISTED:
            parts[3:] = [f"{len(moving) - 3:,} more with {fingerprint(self.with_budget(1).to_json())}"]
        only = "" if self.attacked is None else f"; attacks {listing(self.attacked, 1000) or 'no class'}"
        return f"box ({', '.join(parts) or 'no moves'}{only})"

    def rule(self) -> str:
        if len(self.moves) > LISTED:
            return f"may change each feature as far as the {self.describe()} allows"
        changes = []
        for key, move in self.moves.items():
            name = "every other number" if key == OTHERS else _name(key, self.listed)
            down, up = _ends(_scaled(move, self.eps), brief)
            if move != FIXED or OTHERS in self.moves:
                changes.append(f"{name} to anything" if move == ANY else f"{name} by {down} to {up}")
        rows = "" if self.attacked is None else f", in rows of class {listing(self.attacked)} only"
        return f"may change {', '.join(changes)} and nothing else{rows}" if changes else "may change nothing"

    def flags(self) -> list[str] | None:
        if self.listed or not self.moves or self.attacked == [] or "," in "".join(self.attacked or ()):
            return None
        moves = [f"--move={key}={_move_text(move, spell)}" for key, move in self.moves.items()]
        return [*moves, *(f"--attacked={label}" for label in self.attacked or ()), "--eps", spell(self.eps)]

    def terms(self) -> dict[str, Any]:
        moves = {key: "any" if move == ANY else _ends(move, spell) for key, move in self.moves.items()}
        fields = {"eps": self.eps, "moves": list(moves.values()) if self.listed else moves}
        return fields if self.attacked is None else fields | {"attacked": self.attacked}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Box:
        return cls(fields["moves"], json_number(fields["eps"], "eps"), attacked=fields.get("attacked"))


def _read_move(move: Any, name: str) -> Move:
    if isinstance(move, str) and move.strip().lower() == "any":
        return ANY
    ends = list(move) if is_list(move) else move.split(":") if isinstance(move, str) else [move]
    try:
        numbers = [float(end) if str(end).strip().lstrip("+-") == "inf" else exact(end, name) for end in ends]
        down, up = (-numbers[0], numbers[0]) if len(ends) == 1 else numbers
    except ValueError:
        raise InputError(f'{name} must be a number, a pair (down, up) or "any", not {excerpt(move)}') from None
    if not down <= 0 <= up:
        raise InputError(f"{name} must allow no change, as 5 and (-5, 0) do, unlike {excerpt(move)}")
    return down, up


def _name(key: str, listed: bool) -> str:
    return f"position {key}" if listed else f"feature {key}" if key.isdigit() else listing([key])


def _scaled(move: Move, eps: Fraction) -> Move:
    down, up = (end if isinstance(end, float) else end * eps for end in move)
    return down, up


def _ends(move: Move, write: Any) -> list[str]:
    return [str(end) if isinstance(end, float) else write(end) for end in move]


def _move_text(move: Move, write: Any) -> str:
    down, up = _ends(move, write)
    return "any" if move == ANY else up if -move[0] == move[1] else f"{down}:{up}"


def coordinates(data: Dataset, rows: Array, exactly: bool = False) -> Array:
    """Rows as points, in floats or Fractions. A mixed table has codes for its text, then a flag for each gap."""
    points = data.points.fractions(rows) if exactly else data.points.floats(rows)
    if data.categories is not None:
        points[..., data.is_text] = data.points.values[rows][..., data.is_text].astype(int)
    return points if data.missing is None else np.concatenate([points, data.missing[rows].astype(int)], axis=-1)


def _fit(frame: Array, first: Array, second: Array, attacked: Array, lows: Array, highs: Array) -> Array:
    """Which pairs differ by no less than `lows` and no more than `highs`, in the line for who is attacked."""
    kind, width = lows.dtype.type, frame.shape[1]
    fits = np.ones(len(first), np.bool_)
    for pair in range(len(first)):
        x, y = np.uint64(first[pair]), np.uint64(second[pair])  # unsigned indices let the loop vectorize
        line = np.uint64(2 * attacked[x] + attacked[y])
        for start in range(0, width, STRIDE):
            outside = False
            for j in range(np.uint64(start), np.uint64(min(start + STRIDE, width))):
                gap = kind(kind(frame[y, j]) - kind(frame[x, j]))
                outside |= (gap < lows[line, j]) | (gap > highs[line, j])
            if outside:
                fits[pair] = False
                break
    return fits


_FIT = Kernel(_fit)


class BoxGeometry(Geometry):
    """Fixed columns must be equal, free ones matter only between rows that stay, and the rest `slide`."""

    threat: Box

    def __init__(self, threat: Box, data: Dataset) -> None:
        super().__init__(threat, data)
        self.base = np.array(threat.by_column(data), dtype=object).T  # down and up, at eps = 1
        self.ends = np.array([_scaled(move, threat.eps) for move in self.base.T], dtype=object).T
        self.free = (self.base[0] == -math.inf) & (self.base[1] == math.inf)
        self.slide = np.flatnonzero(~self.free & (self.base[0] != self.base[1]))
        if len(self.slide) > STRIDE:  # the liveliest columns first, so that most pairs stop early
            sample = data.points.values[:256, self.slide]
            self.slide = self.slide[np.argsort((sample[1:] == sample[:-1]).sum(axis=0), kind="stable")]
        classes = np.arange(len(data.classes))
        chosen = classes if threat.attacked is None else list(map(data.class_index, threat.attacked))
        self._classes_attacked = np.isin(classes, chosen)
        self.attacked = self._classes_attacked[data.labels].astype(np.int64)

    def intervals(self) -> FreeMoves:
        return FreeMoves(*np.where(self._classes_attacked[:, None], self.ends[:, None], np.array(Fraction(0))))

    @staticmethod
    def _reach(ends: Array) -> Array:
        """How far the second row of a pair may lie below the first, and above it, in each column that slides.

        There is a line for each case: neither is attacked, the second is, the first is, both are.
        """
        below, above = np.abs(ends)
        none, both = np.zeros_like(below), np.maximum(below, above)
        np.add(below, above, out=both, where=both < math.inf)  # a long Fraction cannot be added to a float
        return np.array([[none, above, below, both], [none, below, above, both]])

    def _keys(self, ignored: Array) -> Array:
        """A number for each row. Two share it if they agree in all that neither slides nor is in an ignored column."""
        compared = ~ignored
        gaps = [] if self.data.missing is None else [self.data.missing[:, compared]]
        compared[self.slide] = False
        cells = np.hstack([self.data.points.values[:, compared], *gaps]) + 0  # -0.0 + 0 is 0.0
        seen: dict[Any, int] = {}
        lines = map(tuple if cells.dtype == object else np.ndarray.tobytes, cells)
        return np.array([seen.setdefault(line, len(seen)) for line in lines])

    @cached_property
    def _fixed_keys(self) -> Array:
        return self._keys(self.free)

    @cached_property
    def _still_keys(self) -> Array:
        return self._keys(np.zeros_like(self.free))

    def _agree(self, first: Array, second: Array) -> Array:
        """Which pairs can be made equal in the columns that do not slide."""
        agree = self._fixed_keys[first] == self._fixed_keys[second]
        if not self._classes_attacked.all():
            moving = (self.attacked[first] | self.attacked[second]) > 0
            agree &= moving | (self._still_keys[first] == self._still_keys[second])
        return agree

    @cached_property
    def _sliding(self) -> ExactArray:
        """The columns that slide, in rows that are contiguous."""
        return ExactArray(self.data.points.values.take(self.slide, axis=1), self.data.points.unit)

    @cached_property
    def _span(self) -> Fraction:
        """No two rows differ by more in a column that slides."""
        return np.ptp(self._sliding.corners().fractions(), axis=0).max(initial=Fraction(0))

    @cached_property
    def _finite_ends(self) -> Array:
        """Of the columns that slide. A longer move would join no more rows."""
        longest = np.array(2 * self._span)  # so that the farthest rows are no tie
        return np.clip(self.ends[:, self.slide], -longest, longest)

    @cached_property
    def _whole_reach(self) -> Array:
        return self._reach(self._finite_ends) // self._sliding.step

    @cached_property
    def _unit_reach(self) -> Array:
        """At eps = 1."""
        return self._reach(self.base[:, self.slide])

    @cached_property
    def _filter(self) -> tuple[Array, Fraction, Array, Array]:
        """Machine numbers and their unit; the reach that surely holds for their differences, and that which may."""
        if not len(self.slide):
            return np.zeros((len(self.data), 0)), Fraction(1), np.zeros((2, 4, 0)), np.zeros((2, 4, 0))
        frame, unit, error = float_frame(self._sliding)
        if self._sliding.values.dtype.kind != "f" and not error:
            whole = self._whole_reach.astype(np.int16 if frame.dtype == np.uint8 else float)
            return frame, unit, whole, whole
        # A difference is rounded by a share of itself, so a reach of 0 stays exact unless the entries were rounded.
        reach = self._reach(self._finite_ends) / unit
        sure = np.frompyfunc(float_below, 1, 1)((reach - 4 * Fraction(error)) * Fraction(1 - ULP))
        possible = np.frompyfunc(float_above, 1, 1)((reach + 4 * Fraction(error)) * Fraction(1 + ULP))
        return frame, unit, sure.astype(float), possible.astype(float)

    def _meet(self, first: Array, second: Array) -> Array:
        """Exactly which pairs can meet."""
        frame, _, sure, possible = self._filter

        def fit(pairs: Array, reach: Array) -> Array:
            ends = first[pairs].astype(np.int32, copy=False), second[pairs].astype(np.int32, copy=False)
            return _FIT(frame, *ends, self.attacked, -reach[0], reach[1], steps=4 * len(pairs) * (len(self.slide) + 2))

        meets = self._agree(first, second)
        meets[meets] = fit(meets.nonzero()[0], possible)
        if sure is not possible:
            close = np.flatnonzero(meets)[~fit(np.flatnonzero(meets), sure)]
            for part in blocks(len(close), len(self.slide)):
                block = close[part]
                gaps, line = self._gaps(first[block], second[block])
                meets[block] = ((gaps >= -self._whole_reach[0, line]) & (gaps <= self._whole_reach[1, line])).all(1)
        return meets

    def _gaps(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The exact differences in steps of the sliding columns, and each pair's line of `_reach`."""
        gaps = self._sliding.whole(second) - self._sliding.whole(first)
        return gaps, 2 * self.attacked[first] + self.attacked[second]

    @cached_property
    def _sketch(self) -> tuple[Metric, float]:
        """The rows with each column scaled to about its reach, and a squared distance that no conflict exceeds."""
        frame, _, _, possible = self._filter
        reach = possible.max(axis=(0, 1)).astype(float)
        spans = frame.max(axis=0).astype(float) - frame.min(axis=0)
        telling = np.flatnonzero(reach < spans)
        # Powers of two round nothing. A column whose scale dwarfed the others' would only blur them.
        scales = np.ldexp(1.0, np.clip(-np.frexp(np.maximum(reach, spans / 4096)[telling])[1], -100, 100))
        limit = float(np.square(reach[telling] * scales).sum()) * (1 + 1e-6) + 1e-6
        sketch = np.empty((len(frame), len(telling) + 1), np.promote_types(frame.dtype, np.float32))
        np.multiply(frame.take(telling, axis=1), scales.astype(sketch.dtype), out=sketch[:, :-1])
        sketch[:, -1] = self._fixed_keys % 1024 * math.ceil(2 * math.sqrt(limit))
        return Metric("l2", ExactArray(sketch)), limit

    def pair_values(self, first: Array, second: Array) -> Array:
        values, meets = np.full(len(first), np.inf), self._meet(first, second)
        values[meets] = self._sketch[0].measure(first[meets], second[meets])
        return values

    def pair_batches(self, rows: Array, labels: Array) -> Iterator[Pairs]:
        def settle(tile: Tile) -> Pairs:
            return self._conflicting(*tile.pairs())

        sketch, limit = self._sketch
        for tiles in candidate_tiles(sketch.frame, rows, labels, float_above(Fraction(limit) / sketch.unit)):
            yield Pairs.join(in_threads(settle, tiles))

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        owners, first, second = groups.pairs()
        return Costs.free(np.bincount(owners[~self._meet(first, second)], minlength=len(groups)) == 0)

    def moves(self, rows: Array, point: Rationals) -> Costs:
        gaps, width = np.array(point) - coordinates(self.data, rows, exactly=True), self.data.dimension
        down, up = (side[self.data.labels[rows]] for side in self.intervals())
        allowed = (down <= gaps[:, :width]) & (gaps[:, :width] <= up)
        if self.data.missing is not None:
            allowed &= (gaps[:, width:] == 0) | (self.free & (self.attacked[rows, None] > 0))
        return Costs.free(allowed.all(axis=1))

    def _needs(self, gaps: Array, reach: Array) -> Array:
        """The eps at which each row of gaps closes, given each one's reach at eps = 1 below and above."""
        reach = np.where(gaps > 0, reach[1], reach[0])
        usual = (reach > 0) & (reach < math.inf)
        needs = np.where(usual, np.abs(gaps) / np.where(usual, reach, 1), 0)
        return np.where((reach == 0) & (gaps != 0), math.inf, needs).max(axis=1, initial=0)

    def least_strength(self, group: Group, witnesses: Witnesses) -> Fraction:
        gaps, line = self._gaps(*Groups.of([group]).pairs()[1:])
        return Fraction(self._needs(gaps * self._sliding.step, self._unit_reach[:, line]).max(initial=0))

    def _rates(self) -> set[Fraction]:
        """At which the reaches grow with eps."""
        return set(self._unit_reach.flat) - {0, math.inf}

    def just_below(self, strength: Fraction) -> Fraction:
        """A pair meets from a whole number of the data's steps, divided by some column's reach."""
        ticks = [self._sliding.step / rate for rate in self._rates()]
        return (strength + max([(math.ceil(strength / tick) - 1) * tick for tick in ticks], default=0)) / 2

    def full_strength(self) -> Fraction:
        return max((self._span / rate for rate in self._rates()), default=Fraction(0))

    # No check rests on the rest.

    @np.errstate(over="ignore")
    def _middles(self, members: Array, exactly: bool) -> Array:
        """For groups of one size: the middle of what all can reach, or a whole number near it if they hold such.

        In the other columns it is a member's own cell: one who stays, if any does.
        """
        points, attacked = coordinates(self.data, members, exactly), self.attacked[members]
        middles, sliding = points[np.arange(len(members)), attacked.argmin(axis=1)], points[..., self.slide]
        lowest, highest = sliding.min(axis=1), sliding.max(axis=1)
        down, up = self._finite_ends if exactly else np.clip(self._finite_ends, -(10**308), 10**308).astype(float)
        low = np.maximum((sliding + attacked[..., None] * down).max(axis=1), lowest)
        high = np.minimum((sliding + attacked[..., None] * up).min(axis=1), highest)
        middle = low + (high - low) / 2
        whole = (middle + Fraction(1, 2) if exactly else middle + 0.5) // 1
        suits = (sliding // 1 == sliding).all(axis=1) & (low <= whole) & (whole <= high)
        middles[:, self.slide] = np.where(suits, whole, middle)
        return middles

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        return Rationals.of(self._middles(np.array([group]), exactly=True)[0])

    def float_meetings(self, members: Array) -> Array:
        middles = self._middles(members, exactly=False)
        # They lie on a grid. Where floats can tell its points apart, rounding to it leaves short decimals.
        ends = [end for end in set(self.ends.ravel()) if abs(end) < math.inf]
        grid = 2 * math.lcm(*(number.denominator for number in (self.data.points.step, *ends)))
        if grid < 1e12 / float(np.abs(middles[:, self.slide]).max(initial=1)):
            middles[:, self.slide] = np.rint(middles[:, self.slide] * grid) / grid
        return middles

    def outlines(self, points: Array) -> Array:
        edge = 2 * (np.nanmax(points) - np.nanmin(points) or 1)  # past the picture
        ends = np.zeros((2, len(self.data.classes), 2))
        ends[..., : self.data.dimension] = np.clip(np.array(self.intervals()), -edge, edge)
        corners = np.where([[0, 0], [1, 0], [1, 1], [0, 1]], ends[1, :, None], ends[0, :, None])
        return points[:, None] + corners[self.data.labels]

    def pair_budgets(self, first: Array, second: Array) -> Array:
        frame, unit = self._filter[:2]
        reach, needs = self._unit_reach.astype(float) / float(unit), np.empty(len(first))
        for block in blocks(len(first), len(self.slide)):
            a, b = first[block], second[block]
            gaps = np.subtract(frame[b], frame[a], dtype=float)
            needs[block] = self._needs(gaps, reach[:, 2 * self.attacked[a] + self.attacked[b]])
        return np.where(self._agree(first, second), needs, np.inf)
