"""A user's plan or potentials, as masses on groups or as one potential a row. Nothing here improves them.

An exact shape tells the layout. With n rows that have weight, K classes, and h and w rows in two classes:

| Layout | Shape | Plan | Potentials |
| TRANSPORT | (h + 1, w + 1) | a matrix with dummies | (u, v) of these lengths |
| COUPLING | (h, w) | a matrix without | |
| TENSOR | K times n + 1 | the tensor | phi, in lines of these lengths |

Anything else is of the strata: one mass a group, or one potential a row.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np

from exactrisk.comparison.ghost import Ghost
from exactrisk.comparison.scaling import implied_reg
from exactrisk.comparison.strata import Plan, Strata, matrix_cells, two_sides
from exactrisk.data import Array, Dataset, as_array, excerpt, is_list, parse
from exactrisk.errors import InputError, LimitError
from exactrisk.ledger import Ledger
from exactrisk.ledger.given import read_plan
from exactrisk.threats import Groups

TRANSPORT, COUPLING, TENSOR = "transport()", "two classes without dummies", 'the form "mot"'
HUGE = 1e100
FIT = 0.01  # the total error of a marginal that scalings may leave


def floats(source: object, name: str, huge: float = HUGE) -> Array:
    cells = as_array(source, name)
    try:
        if cells.dtype.kind in "OU":
            numbers = [parse(cell) if isinstance(cell, str) else cell for cell in cells.ravel().tolist()]
            cells = np.array(numbers, dtype=object).reshape(cells.shape)
        values = np.atleast_1d(cells.astype(float))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if (wrong := ~(np.abs(values) < huge)).any():
        raise InputError(
            f"{name} has {values[wrong][0]} at {np.argwhere(wrong)[0].tolist()}. A solver that overflows needs a "
            "larger regularization or the log domain."
        )
    return values


def _layouts(data: Dataset, form: str) -> dict[tuple[int, ...], str]:
    """By their shapes. Rows without weight can give two layouts one shape, and then the `form` decides."""
    tensor = {(int(np.count_nonzero(data.weights.numerators)) + 1,) * len(data.classes): TENSOR}
    if len(data.classes) != 2:
        return tensor
    height, width = np.bincount(data.labels).tolist()
    matrices = {(height + 1, width + 1): TRANSPORT, (height, width): COUPLING}
    return matrices | tensor if form == "mot" else tensor | matrices


def potentials_of(ledger: Ledger, given: Any, form: str, notes: list[str]) -> Array:
    """g of (3.13), one a row."""
    data = ledger.data
    if isinstance(given, Mapping) and {"u", "v"} <= given.keys():  # the log that POT returns
        given = given["u"], given["v"]
    if not (isinstance(given, list | tuple) and all(map(is_list, given))):
        given = np.atleast_2d(floats(given, "the potentials", np.inf))
    listed = (list(line.values()) if isinstance(line, Mapping) else line for line in given)
    lines = [floats(line, "the potentials", np.inf).ravel() for line in listed]
    lengths = tuple(map(len, lines))
    layouts = {shape: layout for shape, layout in _layouts(data, form).items() if layout != COUPLING}
    if lengths in ((len(data),), (1,) * len(data)):
        potentials = np.ravel(lines)
    elif layouts.get(lengths) == TENSOR:
        ghost = Ghost.of(ledger)
        potentials = ghost.potentials(np.ravel(_dual_variables(lines, ghost.marginals, ghost.costs, notes)))
    elif lengths in layouts:
        *marginals, costs = Strata.of(ledger, None, None).transport()
        (u, v), (first, second) = _dual_variables(lines, marginals, costs, notes), two_sides(data)
        potentials = np.zeros(len(data))
        potentials[first], potentials[second] = u[:-1] + v[-1], v[:-1] + u[-1]
    else:
        raise InputError(
            f"the potentials have the lengths {excerpt(lengths)}. They need {len(data):,} numbers, one a row, or a "
            f"line for each marginal, in order, with the lengths {_choice(layouts)}"
        )
    return floats(potentials, "the potentials")


def _dual_variables(lines: list[Array], marginals: Any, costs: Array, notes: list[str]) -> list[Array]:
    """The lines themselves, unless they are Sinkhorn's scalings exp(potential / reg), or the logarithms of those.

    They are if the plan that they stand for has a marginal right, as it has after every step of Sinkhorn.
    """
    # The dummies, like the ghosts, meet at no cost. So their potentials add up to 0 at most, and scalings do not.
    positive = all(line.min() >= 0 and line[-1] > 0 for line in lines)
    logs = [np.log(np.maximum(line, np.finfo(float).tiny)) for line in lines] if positive else lines
    sums = reduce(np.add.outer, logs)
    if reg := implied_reg(sums.ravel(), costs.ravel()):
        plan = np.exp(sums - costs / reg)
        for axis, marginal in enumerate(marginals):
            if np.abs(np.moveaxis(plan, axis, -1).reshape(-1, len(marginal)).sum(axis=0) - marginal).sum() < FIT:
                kind = "scalings exp(potential / reg)" if positive else "logarithms of scalings, potential / reg"
                notes.append(f"the potentials were read as Sinkhorn's {kind}: they fit a marginal at reg = {reg:.4g}")
                return [reg * line for line in logs]
    if positive:
        raise InputError("these are all positive, like Sinkhorn's scalings, but fit no reg; pass reg * log of each")
    return lines


def plan_of(
    ledger: Ledger, given: Any, form: str, regs: Sequence[float], largest: int | None, notes: list[str]
) -> tuple[Groups, Array]:
    """Sorted groups and their masses. A vector is over the groups that `entropic_problem` lists with these options."""
    data = ledger.data
    if isinstance(given, Mapping) or (isinstance(given, list | tuple) and all(map(_is_entry, given))):
        return _listed(data, given)
    masses, layouts = floats(given, "the plan"), _layouts(data, form)
    if masses.shape not in layouts and masses.T.shape in layouts:
        masses = masses.T
        notes.append(f"the plan fits only when transposed, with the class {excerpt(data.classes[0])} along its rows")
    if layouts.get(masses.shape) == TENSOR:
        if (negative := -np.minimum(masses, 0).sum()) > 1e-9:
            notes.append(f"in the tensor, negative masses come to {negative:.3g}")
        return _listed(data, Ghost.of(ledger).plan(masses.ravel()))
    if masses.shape in layouts:
        return _matrix(ledger, masses, layouts[masses.shape])
    count = "the"
    for reg in (*regs, None):
        with suppress(LimitError):
            groups = Strata.of(ledger, reg, largest).groups
            if masses.size == max(masses.shape) == len(groups):
                return groups, masses.ravel()
            count = f"{len(groups):,}"
    raise InputError(
        f"the plan has the shape {masses.shape}. It needs one mass for each of {count} groups of entropic_problem "
        f"(give compare the same `largest=` and `reg=`), or to list (rows, mass), or the shape {_choice(layouts)}"
    )


def _is_entry(item: object) -> bool:
    """Whether it is a group with its mass, and no part of an array."""
    match item:
        case [rows, *_, mass]:
            return is_list(rows) and not is_list(mass)
    return isinstance(item, Mapping)


def _choice(layouts: dict[tuple[int, ...], str]) -> str:
    return " or ".join(f"{shape} of {layout}" for shape, layout in layouts.items())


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


def _matrix(ledger: Ledger, matrix: Array, layout: str) -> tuple[Groups, Array]:
    """Mass on a pair that cannot meet stays. Without dummies, so do pairs that gain nothing, and unused weight."""
    data, (first, second) = ledger.data, two_sides(ledger.data)
    used = np.zeros(len(data))
    used[first], used[second] = matrix.sum(axis=1)[: len(first)], matrix.sum(axis=0)[: len(second)]
    if layout == COUPLING:
        if matrix.sum() > 3 / 4:  # in our units it is 1/2 at most
            raise InputError(
                f"the plan has a mass of {matrix.sum():.3g}, but the weights of both classes together add up to 1; "
                f"multiply it by the lighter class's weight, {min(data.class_weights)}"
            )
        used = np.maximum(used, data.weights.floats())
    groups = Strata.of(ledger, 0.0 if layout == COUPLING else None, None).groups
    pairs = groups.take(groups.sizes == 2)
    masses = matrix[matrix_cells(data, pairs)]
    alone = used - np.bincount(pairs.rows, masses[pairs.owners], len(data))
    return Groups.join([pairs, Groups.columns(np.arange(len(data)))]), np.append(masses, alone)
