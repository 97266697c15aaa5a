"""Try a model on the data, on the optimal attack and on the user's own attack."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np

from exactrisk.certify.audit.bounds import Bounds
from exactrisk.certify.audit.losses import Loss, loss
from exactrisk.certify.audit.model import Answers, UserModel
from exactrisk.data import Array, Dataset, Rationals, excerpt, listing, whole_number
from exactrisk.errors import InputError
from exactrisk.points.codec import codec_of
from exactrisk.points.rounding import float_type
from exactrisk.results.solution import Solution
from exactrisk.runtime import blocks, tick
from exactrisk.threats import Geometry

COST_ERROR = 1e-12  # covers the rounding in a cost that is computed in floats
ROUNDING = 1e-6  # the share by which an attack in single precision may miss a limit that it aims at


class Trial:
    """Keeps, for each row, the cheapest move so far at which the model fails. Each `try_` method adds some."""

    def __init__(
        self, model: UserModel, geometry: Geometry, bounds: Bounds | None, batch_size: int, dtype: Any
    ) -> None:
        self.model, self.geometry, self.bounds = model, geometry, bounds
        self.data = geometry.data
        self.threat = geometry.threat
        self.batch_size = whole_number(batch_size, "batch_size", 1)
        self.dtype = _batch_type(self.data, dtype, floats_only=model.torch is not None)
        self.codec, self.rows = codec_of(geometry), np.arange(len(self.data))
        self.costs = np.full(len(self.data), math.inf)
        self.outputs: list[Array] = []  # on the data
        self.findings: dict[str, Any] = {}  # fields of the `Audit`
        self.notes: list[str] = []

    @property
    def rounds_moves(self) -> bool:
        """Whether the model sees whole numbers only, so that the optimum need not bound its risk."""
        return self.dtype.kind in "iub" and not self.threat.categorical

    def found(self) -> Loss:
        costs: Any = np.full(len(self.costs), math.inf, dtype=object)
        finite = np.isfinite(self.costs)
        costs[finite] = [Fraction(cost * (1 + COST_ERROR)) if cost else 0 for cost in self.costs[finite].tolist()]
        return loss(self.threat, self.data.weights, costs)

    def try_data(self) -> Array:
        """Returns the model's predictions."""
        tick("running the model")
        self.outputs = self._ask(self.rows, lambda rows: self.codec.rows(rows, self.dtype))
        answers = self._judge(self.outputs, self.rows, np.zeros(len(self.rows)))
        self.findings["clean_risk"] = self.data.weights.dot(Rationals.whole(1 - answers.argmax))
        return answers.choices

    def try_optimal_attack(self, solution: Solution) -> None:
        tick("running the model")
        attack, count = solution.attack, len(self.data)
        sources, costs = attack.members.rows, np.zeros(len(attack))
        moved = np.flatnonzero(attack.members.sizes[attack.members.owners] > 1)

        def place(entries: Array) -> Array:
            points = self._clipped(attack.place(entries, self.dtype))
            costs[entries] = attack.price(entries, points)
            return points

        outputs, asked = self.outputs, sources.copy()
        if len(moved):
            outputs = [np.concatenate(two) for two in zip(outputs, self._ask(moved, place), strict=True)]
            asked[moved] = count + np.arange(len(moved))
        answers = self._judge(outputs, np.append(self.rows, sources[moved]), np.append(np.zeros(count), costs[moved]))
        paid = costs if self.threat.subtracts_cost else np.zeros(len(costs))
        losses = Rationals.whole(1 - answers.argmax[asked]) + Rationals.below(
            -np.minimum(paid * (1 + COST_ERROR), 2**20)
        )
        self.findings |= {"argmax_risk": attack.exact_masses.dot(losses), "attack_cost": float(attack.masses @ costs)}
        if answers.randomized is not None:
            self.findings["randomized_risk"] = float(attack.masses @ (1 - answers.randomized[asked] - paid))

    def try_own_attack(self, adversarial: Any) -> None:
        tick("checking your attack")
        cells = self.codec.flat(adversarial, "adversarial")
        if len(cells) != len(self.rows):
            raise InputError(f"adversarial needs one point for each of the {len(self.rows):,} rows, not {len(cells):,}")
        costs, points = self.codec.moves(self.rows, cells, "adversarial")
        self._refuse(np.isinf(costs), f"go further than the {self.threat.describe()} allows")
        clipped, weights = self._clipped(points), self.data.weights.floats()
        if self.bounds is not None:
            self._refuse(_differ(points, clipped), f"leave the bounds {self.bounds.describe()}")
        if self.threat.allowance is not None and weights @ costs > self.threat.allowance[1] * (1 + 10 * ROUNDING):
            raise InputError(
                f"the adversarial points cost {weights @ costs:.6g} on average, and the {self.threat.describe()} "
                f"allows {float(self.threat.allowance[1]):.6g}"
            )
        answers = self._judge(self._ask(self.rows, clipped.__getitem__), self.rows, costs)
        self.findings["adversarial_risk"] = self.data.weights.dot(Rationals.whole(1 - answers.argmax))

    def _refuse(self, faulty: Array, fault: str) -> None:
        if faulty.any():
            rows = self.data.source_rows[faulty].tolist()
            raise InputError(
                f"{len(rows):,} of the adversarial points {fault}, by more than rounding: rows {listing(rows)}. "
                "Give one point for each row of X, in X's order and on its scale."
            )

    def _clipped(self, points: Array) -> Array:
        """Each row is within the bounds, so this only shortens moves, and rows that met still do."""
        if self.bounds is None:
            return points
        flat, (low, high) = points.reshape(len(points), -1).copy(), self.bounds.floats()
        numbers = _numbers(flat)
        for outside, ends in ((numbers < low, low), (numbers > high, high)):
            flat[outside] = np.broadcast_to(ends, flat.shape)[outside]
        return flat.reshape(points.shape)

    def _ask(self, items: Array, place: Callable[[Array], Array]) -> list[Array]:
        replies = [self.model.ask(place(items[block])) for block in blocks(len(items), 1, self.batch_size)]
        return [np.concatenate(parts) for parts in zip(*replies, strict=True)]

    def _judge(self, outputs: list[Array], rows: Array, costs: Array) -> Answers:
        answers = self.model.answers(outputs, rows)
        np.minimum.at(self.costs, rows, np.where(answers.argmax, math.inf, costs))
        self.notes += [note for note in answers.notes if note not in self.notes]
        return answers


def _numbers(cells: Array) -> Array:
    """As floats, with NaN for the text and the gaps of a mixed table."""
    if cells.dtype != object:
        return cells.astype(float)
    return np.frompyfunc(lambda cell: cell if isinstance(cell, Real) else math.nan, 1, 1)(cells).astype(float)


def _differ(points: Array, clipped: Array) -> Array:
    """The rows that clipping has moved by more than rounding."""
    given, kept = (_numbers(array.reshape(len(array), -1)) for array in (points, clipped))
    return (np.abs(given - kept) > ROUNDING * np.fmax.reduce(np.abs(kept))).any(axis=1)


def _batch_type(data: Dataset, dtype: Any, floats_only: bool) -> np.dtype[Any]:
    if dtype is None:
        whole = data.dtype.kind in "iub" and data.points.unit == 1 and not floats_only
        return data.dtype if whole or data.dtype.kind == "f" else float_type(data)
    if dtype not in (float, np.float32, np.float64, "float32", "float64"):
        raise InputError(f"dtype must be float32 or float64, not {excerpt(dtype)}; by default it is X's own")
    if np.dtype(dtype).itemsize < data.dtype.itemsize and data.dtype.kind == "f":
        raise InputError(f"X is {data.dtype}, and {np.dtype(dtype)} would round it; convert X itself first")
    return np.dtype(dtype)
