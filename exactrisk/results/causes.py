"""Which classes and rows cause the risk.

A group G with mass m adds m * (|G| - 1 - c_G) to the risk, shared equally among its pairs or its members.
Where several attacks are optimal, they may name different rows.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from exactrisk.data.rationals import Array
from exactrisk.results.attack import Attack
from exactrisk.results.solution import Solution


class PairCause(NamedTuple):
    first: Any  # labels
    second: Any
    risk: float


class RowCause(NamedTuple):
    """Rows are the user's own, counted from 0 before any were left out."""

    row: int
    label: Any
    risk: float
    meets: dict[int, Any]  # the label of each row that it meets


def _harms(attack: Attack) -> Array:
    groups = attack.members
    costs = np.add.reduceat(attack.costs, groups.starts[:-1])
    return attack.group_masses.floats() * (groups.sizes - 1 - costs)


def class_pairs(solution: Solution) -> Array:
    """The risk that each two classes cause, as a symmetric matrix in the order of the sorted labels.

    The entries above the diagonal add up to the risk that the attack proves.
    """
    attack, labels = solution.attack, solution.data.labels
    owners, first, second = attack.members.pairs()
    matrix = np.zeros((len(solution.data.classes),) * 2)
    np.add.at(matrix, (labels[first], labels[second]), _harms(attack)[owners] / np.bincount(owners)[owners])
    return matrix + matrix.T


def pair_causes(solution: Solution) -> list[PairCause]:
    """The pairs of classes that cause risk, worst first."""
    matrix, names = np.triu(class_pairs(solution)), solution.data.classes.tolist()
    pairs = [PairCause(names[a], names[b], float(matrix[a, b])) for a, b in np.argwhere(matrix > 0)]
    return sorted(pairs, key=lambda pair: -round(pair.risk, 15))


def row_causes(solution: Solution) -> list[RowCause]:
    """The rows that cause risk, worst first."""
    data, groups = solution.data, solution.attack.members
    shares = (_harms(solution.attack) / groups.sizes)[groups.owners]
    risks = np.bincount(groups.rows, shares, len(data))
    numbers, labels = data.source_rows.tolist(), data.y.tolist()
    causes = {
        row: RowCause(numbers[row], labels[row], float(risks[row]), {}) for row in np.flatnonzero(risks > 0).tolist()
    }
    for pair in np.column_stack(groups.pairs()[1:]).tolist():
        for row, other in (pair, pair[::-1]):
            if row in causes:
                causes[row].meets[numbers[other]] = labels[other]
    return sorted(causes.values(), key=lambda cause: -float(f"{cause.risk:.12g}"))
