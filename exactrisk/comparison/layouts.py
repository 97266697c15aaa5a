"""A user's plan or potentials, in any layout that `entropic_problem` hands out, as groups and rows.

The shape of an array tells its layout. With n rows that have weight, K classes, and h and w rows in two classes:

| Layout | Plan | Potentials |
| strata | one mass a group | one a row |
| transport | h + 1 by w + 1, or h by w | (u, v) of lengths h + 1 and w + 1 |
| mot | K axes of length n + 1 | phi, K by n + 1 |
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse

from exactrisk.comparison.ghost import Ghost
from exactrisk.comparison.scaling import implied_reg
from exactrisk.comparison.strata import Plan, Strata, two_sides
from exactrisk.data import Array, Dataset, as_array, excerpt, is_list, parse
from exactrisk.errors import InputError, LimitError
from exactrisk.ledger import Ledger
from exactrisk.ledger.given import read_plan
from exactrisk.threats import Groups

HUGE = 1e100
CLEARLY = 1.02  # by this factor a square matrix must gain when transposed, to be read so


def floats(source: Any, name: str, huge: float = HUGE) -> Array:
    cells = as_array(source.toarray() if scipy.sparse.issparse(source) else source, name)
    try:
        if cells.dtype.kind in "OU":
            numbers = [parse(cell) if isinstance(cell, str) else cell for cell in cells.ravel().tolist()]
            cells = np.array(numbers, dtype=object).reshape(cells.shape)
        values = cells.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if not (np.abs(values) < huge).all():
        place = np.argwhere(~(np.abs(np.atleast_1d(values)) < huge))[0].tolist()
        raise InputError(
            f"{name} has {np.atleast_1d(values)[tuple(place)]} at {place}. A solver that overflows needs a larger "
            "regularization or the log domain."
        )
    return values


def _ghost_shape(data: Dataset) -> tuple[int, ...]:
    return (int(np.count_nonzero(data.weights.numerators)) + 1,) * len(data.classes)


def potentials_of(ledger: Ledger, given: Any, notes: list[str]) -> Array:
    """g of (3.13), one a row."""
    data, shape = ledger.data, _ghost_shape(ledger.data)
    if isinstance(given, Mapping) and {"u", "v"} <= given.keys():  # the log that POT returns
        given = given["u"], given["v"]
    if isinstance(given, list | tuple) and len(given) > 1 and all(map(is_list, given)):
        lines = [list(line.values()) if isinstance(line, Mapping) else line for line in given]
        sides = [floats(line, "the potentials", np.inf).ravel() for line in lines]
    else:
        sides = list(np.atleast_2d(floats(given, "the potentials", np.inf)))
    lengths = tuple(side.size for side in sides)
    if lengths in ((len(data),), (1,) * len(data)):
        return floats(np.ravel(sides), "the potentials")
    # The dummies, like the ghosts, meet at no cost. So their potentials add up to 0 at most, and scalings do not.
    scalings = all(side.size and side.min() >= 0 and side.flat[-1] > 0 for side in sides)
    potentials = np.zeros(len(data))
    if lengths == shape:
        if scalings:
            sides = _from_scalings(sides, Ghost.of(ledger).costs, notes)
        sums = np.sum(sides, axis=0)
        potentials[np.flatnonzero(data.weights.numerators)] = sums[:-1] + sums[-1]
        return floats(potentials, "the potentials")
    bordered = tuple((np.bincount(data.labels) + 1).tolist())
    if len(lengths) == 2 and bordered in (lengths, lengths[::-1]):
        if lengths != bordered:
            sides = sides[::-1]
            notes.append("the two vectors of potentials were in the other order, and have been swapped")
        u, v = _from_scalings(sides, Strata.of(ledger, None, None).transport()[2], notes) if scalings else sides
        first, second = two_sides(data)
        potentials[first], potentials[second] = u[:-1] + v[-1], v[:-1] + u[-1]
        return floats(potentials, "the potentials")
    pair = f", or a pair (u, v) of the lengths {bordered}" if len(bordered) == 2 else ""
    raise InputError(
        f"the potentials need {len(data):,} numbers, one a row, or phi of the shape {len(shape), shape[0]}{pair}; "
        f"these have the lengths {excerpt(lengths)}"
    )


def _from_scalings(scalings: Sequence[Array], costs: Array, notes: list[str]) -> list[Array]:
    """Scalings are exp(potential / reg). Their plan has a mass of 1, and that tells `reg`."""
    logs = [np.log(np.maximum(scaling, np.finfo(float).tiny)) for scaling in scalings]
    reg = implied_reg(reduce(np.add.outer, logs).ravel(), costs.ravel())
    if reg is None:
        raise InputError("these are all positive, like Sinkhorn's scalings, but fit no reg; pass reg * log of each")
    notes.append(f"the potentials were read as Sinkhorn's scalings exp(potential / reg), which fit reg = {reg:.4g}")
    return [reg * line for line in logs]


def plan_of(
    ledger: Ledger, given: Any, notes: list[str], form: str, regs: Sequence[float], largest: int | None
) -> tuple[Groups, Array]:
    """Sorted groups and their masses. A vector is over the groups that `entropic_problem` lists with these options."""
    data = ledger.data
    if isinstance(given, Mapping) or (
        isinstance(given, list | tuple)
        and all(isinstance(item, list | tuple) and item and is_list(item[0]) for item in given)
        and not any(is_list(item[-1]) for item in given)
    ):
        return _listed(data, given)
    masses, shape = floats(given, "the plan"), _ghost_shape(data)
    if masses.shape == shape or (form == "mot" and masses.shape == (shape[0] ** len(shape),)):
        ghost = Ghost.of(ledger)
        if (negative := -np.minimum(masses, 0).sum()) > 1e-9:
            notes.append(f"in the tensor, negative masses come to {negative:.3g}")
        plan = ghost.plan(masses.ravel())
        return plan.groups, plan.masses
    if masses.ndim == 2 and len(data.classes) == 2 and (masses.shape[1] > 1 or masses.shape in _matrices(data)):
        return _matrix(ledger, masses, notes)
    counts = set()
    for strata in _lists(ledger, regs, largest) if masses.size == max(masses.shape, default=0) else ():
        counts.add(len(strata.groups))
        if masses.size == len(strata.groups):
            return strata.groups, masses.ravel()
    groups = " or ".join(f"{count:,}" for count in sorted(counts)) or "the"
    raise InputError(
        f"the plan has the shape {masses.shape}. It needs one mass for each of {groups} groups of entropic_problem "
        f'(give compare the same largest and reg), or the shape {shape} of the form "mot", or to list (rows, mass)'
    )


def _lists(ledger: Ledger, regs: Sequence[float], largest: int | None) -> Iterator[Strata]:
    for reg in (None, *(() if ledger.geometry.hard else regs)):
        with suppress(LimitError):
            yield Strata.of(ledger, reg, largest)


def _listed(data: Dataset, plan: Any) -> tuple[Groups, Array]:
    if isinstance(plan, Plan):
        groups, masses = plan.groups, plan.masses
    else:
        groups, given = read_plan(data, plan)
        masses = floats(given, "the plan") if given else np.empty(0)
    if masses.ndim != 1 or groups.rows.max(initial=0) >= len(data):
        raise InputError(f"a plan has one mass for each group, and rows from 0 to {len(data) - 1}")
    owners, first, second = groups.pairs()
    if len(mixed := owners[data.labels[first] == data.labels[second]]):
        raise InputError(f"the plan's group of rows {list(groups[mixed[0]])} has two members with one label")
    return groups, masses


def _matrices(data: Dataset) -> list[tuple[int, int]]:
    """The shapes of a matrix that couples two classes: without and with the dummies, then both transposed."""
    height, width = np.bincount(data.labels).tolist()
    return [(height, width), (height + 1, width + 1), (width, height), (width + 1, height + 1)]


def _matrix(ledger: Ledger, matrix: Array, notes: list[str]) -> tuple[Groups, Array]:
    """A coupling of two classes, perhaps with a dummy last row and column. Pairs too far apart stay."""
    data, shapes = ledger.data, _matrices(ledger.data)
    first, second = two_sides(data)
    height, width = shapes[0]
    if matrix.shape not in shapes:
        raise InputError(
            f"the plan needs {height} rows and {width} columns, one for each point of the first class and of the "
            f'second, or one more of each for a dummy, or the shape {_ghost_shape(data)} of the form "mot"; '
            f"its shape is {matrix.shape}"
        )
    bordered, lighter = matrix.shape in shapes[1::2], float(min(data.class_weights))
    if not bordered and abs(matrix.sum() - 1) < 0.25:  # in our units its mass is 1/2 at most
        matrix = matrix * lighter
        notes.append(f"the plan has a mass of about 1, so it was scaled by a class's weight, {lighter:.6g}")
    place = np.empty(len(data), np.int64)
    place[first], place[second] = np.arange(height), np.arange(width)
    a, b, _ = ledger.geometry.conflicts(np.arange(len(data))).pairs
    a, b = np.where(data.labels[a], (b, a), (a, b))
    pairs, cells = Groups.columns(a, b).sorted(), (place[a], place[b])
    costs, meets = ledger.geometry.ceilings(pairs, ledger.finder)
    gains = meets * (1 - np.minimum(costs.numerators, costs.denominator) / costs.denominator).astype(float)
    if matrix.shape not in shapes[:2] or (height == width and _is_transposed(matrix, cells, gains)):
        matrix, labels = matrix.T, [excerpt(label) for label in data.classes]
        notes.append(f"the plan seems transposed, and was read so: its rows should be of {', then '.join(labels)}")
    used = np.zeros(len(data))
    used[first], used[second] = matrix[:height].sum(axis=1), matrix[:, :width].sum(axis=0)
    kept = meets & (matrix[cells] != 0) & (bordered | (gains > 0))
    pairs, masses = pairs.take(kept), matrix[cells][kept]
    if not bordered:
        used = np.maximum(used, data.weights.floats())
    alone = used - np.bincount(pairs.rows, masses[pairs.owners], len(data))
    return Groups.join([pairs, Groups.columns(np.arange(len(data)))]), np.append(masses, alone)


def _is_transposed(square: Array, cells: tuple[Array, Array], gains: Array) -> bool:
    return bool(square.T[cells] @ gains > CLEARLY * max(float(square[cells] @ gains), 0) + 1e-9)
