"""What a plan or potentials from the user's own solver claim, prove and break."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.comparison.bounds import offer_rounded
from exactrisk.comparison.strata import Plan, two_sides
from exactrisk.data.dataset import Dataset
from exactrisk.data.numbers import as_array
from exactrisk.data.rationals import Array, Rationals, excerpt, parse
from exactrisk.errors import InputError
from exactrisk.proof.check import violations
from exactrisk.proof.search import Effort
from exactrisk.results.given import read_plan
from exactrisk.results.ledger import Ledger
from exactrisk.solvers.randomized.repair import offer_estimate
from exactrisk.threats.groups import Groups

NOISE = 1e-9  # floats within this of a constraint earn no remark
HUGE = 1e100


class Verdict(NamedTuple):
    estimate: float
    lower: Fraction | None
    upper: Fraction | None
    infeasibility: float
    notes: list[str]


def _floats(source: Any, name: str) -> Array:
    cells = as_array(source.toarray() if scipy.sparse.issparse(source) else source, name)
    try:
        if cells.dtype.kind in "OU":
            numbers = [parse(cell) if isinstance(cell, str) else cell for cell in cells.ravel().tolist()]
            cells = np.array(numbers, dtype=object).reshape(cells.shape)
        values = cells.astype(float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    for place in np.argwhere(~(np.abs(values) < HUGE))[:1].tolist():
        raise InputError(
            f"{name} has {values[tuple(place)]} at {place}. A solver that overflows needs a larger "
            "regularization or the log domain."
        )
    return values


def read_estimate(estimate: Any) -> float:
    values = _floats(estimate, "the estimate")
    if values.size != 1:
        raise InputError(f"the estimate must be one number, not {excerpt(estimate)}")
    return float(values.item())


def judge_potentials(ledger: Ledger, potentials: Any) -> Verdict:
    """`infeasibility` is the most by which a group breaks (3.13), once negative potentials count as 0."""
    data, given = ledger.data, _floats(potentials, "the potentials")
    if given.shape not in ((len(data),), (len(data), 1)):
        raise InputError(f"the potentials need {len(data):,} numbers, one a row; their shape is {given.shape}")
    given = given.ravel()
    highest = data.highest_of_twins(given)
    worst, culprit = given.max() - 1, [int(given.argmax())]
    # The search takes potentials up to 1. Larger ones are already broken by their own row.
    clipped = Rationals.below(np.minimum(highest, 1), 1 << 52)
    found = violations(ledger.geometry, clipped, ledger.finder, ledger.conflicts(), Effort(climb=True))
    for groups, _, limits in found:
        excess = groups.sums(highest) - limits.floats()
        if excess.max() > worst:
            members = groups[int(excess.argmax())]
            worst = excess.max()
            culprit = [int(np.argmax(np.where(data.twins == row, given, -np.inf))) for row in members]
    notes = [f"the potentials break (3.13) by {worst:.3g} at rows {sorted(culprit)}"] * bool(worst > NOISE)
    upper = offer_estimate(ledger, highest)
    return Verdict(1 - data.weights.floats() @ given, None, upper, max(float(worst), 0.0), notes)


def judge_plan(ledger: Ledger, plan: Any) -> Verdict:
    """`infeasibility` adds up the errors of the marginals, negative mass, and mass that cannot meet."""
    data = ledger.data
    listed = isinstance(plan, Mapping) or (
        isinstance(plan, list | tuple)
        and all(isinstance(item, list | tuple) and item and np.iterable(item[0]) for item in plan)
        and not any(isinstance(item[0], str) for item in plan)
    )
    groups, masses, notes = (
        (*_read_groups(data, plan), []) if listed else _read_matrix(ledger, _floats(plan, "the plan"))
    )
    costs, meets = np.ones(len(groups)), np.ones(len(groups), dtype=bool)
    moved = np.flatnonzero(groups.sizes > 1)
    ceilings, meets[moved] = ledger.geometry.ceilings(groups.take(moved), ledger.finder)
    costs[moved] += (np.minimum(ceilings.numerators, 10**15 * ceilings.denominator) / ceilings.denominator).astype(
        float
    )
    claimed = Plan(data, groups, masses, costs)
    surplus = claimed.marginals - data.weights.floats()
    # A plan that leaves no point alone is read as its moves, and the weight that it does not use stays.
    stays = np.maximum(-surplus, 0) * (len(moved) == len(groups))
    faults = {
        "the marginals miss the weights by": np.abs(surplus + stays),
        "negative masses come to": np.maximum(-masses, 0),
        "groups that cannot meet hold": np.abs(masses) * ~meets,
    }
    for index, (fault, amounts) in enumerate(faults.items()):
        if amounts.sum() > NOISE:
            place = f"rows {list(groups[int(amounts.argmax())])}" if index else f"row {amounts.argmax()}"
            notes.append(f"in the plan, {fault} {amounts.sum():.3g}, the most at {place}")
    lower = offer_rounded(ledger, Plan(data, groups, masses * meets, costs))
    infeasibility = float(sum(amounts.sum() for amounts in faults.values()))
    return Verdict(1 - claimed.cost - stays.sum(), lower, None, infeasibility, notes)


def _read_groups(data: Dataset, plan: Any) -> tuple[Groups, Array]:
    if isinstance(plan, Plan):
        groups, masses = plan.groups, plan.masses
    else:
        groups, given = read_plan(data, plan)
        masses = _floats(given, "the plan") if given else np.empty(0)
    if masses.ndim != 1 or groups.rows.max(initial=0) >= len(data):
        raise InputError(f"a plan has one mass for each group, and rows from 0 to {len(data) - 1}")
    owners, first, second = groups.pairs()
    for index in owners[data.labels[first] == data.labels[second]][:1]:
        raise InputError(f"the plan's group of rows {list(groups[index])} has two members with one label")
    return groups, masses


def _read_matrix(ledger: Ledger, matrix: Array) -> tuple[Groups, Array, list[str]]:
    """A coupling of two classes, perhaps with a dummy last row and column. Pairs too far apart stay."""
    data, notes = ledger.data, []
    first, second = two_sides(data)
    height, width = len(first), len(second)
    if matrix.shape not in ((height, width), (height + 1, width + 1)):
        raise InputError(
            f"the plan needs {height} rows and {width} columns, one for each point of the first class and "
            f"of the second, or one more of each for a dummy; its shape is {matrix.shape}"
        )
    bordered, lighter = len(matrix) > height, float(min(data.class_weights))
    if not bordered and abs(matrix.sum() - 1) < 0.25:  # in our units its mass is 1/2 at most
        matrix = matrix * lighter
        notes.append(f"the plan has a mass of about 1, so it was scaled by a class's weight, {lighter:.6g}")
    used = np.zeros(len(data))
    used[first], used[second] = matrix[:height].sum(axis=1), matrix[:, :width].sum(axis=0)
    place = np.empty(len(data), np.int64)
    place[first], place[second] = np.arange(height), np.arange(width)
    a, b, _ = ledger.geometry.conflicts(np.arange(len(data))).pairs
    a, b = np.where(data.labels[a], (b, a), (a, b))
    masses = matrix[place[a], place[b]]
    pairs, masses = Groups.columns(a, b).take(masses != 0).sorted(), masses[masses != 0]
    costs, meets = ledger.geometry.ceilings(pairs, ledger.finder)
    meets = meets & (bordered | (costs.numerators < costs.denominator))
    pairs, masses = pairs.take(meets), masses[meets]
    if not bordered:
        used = np.maximum(used, data.weights.floats())
    alone = used - np.bincount(pairs.rows, masses[pairs.owners], len(data))
    return Groups.join([pairs, Groups.columns(np.arange(len(data)))]), np.append(masses, alone), notes
