"""Which classes and rows cause the risk.

Many attacks are optimal, and they blame different rows. So the shares here come from one that is unique:
the attack on pairs of rows that is best once its entropy is added, which spreads itself evenly over ties.
They do not depend on the order of the rows, or on the solver's path.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from exactrisk.data import Array
from exactrisk.results.solution import Solution
from exactrisk.runtime import interruptible, reserve, tick
from exactrisk.threats import Pairs
from exactrisk.threats.base import BYTES_PER_CONFLICT

REGULARIZATIONS = (0.25, 0.1, 0.04, 0.02)  # the weights of the entropy, in turn
STEPS = 60  # of Sinkhorn's iteration at each
MEETINGS = 20  # listed for each row
FAINT = 1e-9  # the gain of a pair that is worth joining only within a larger group


class PairCause(NamedTuple):
    first: Any  # labels
    second: Any
    risk: float


class RowCause(NamedTuple):
    """Rows are the user's own, counted from 0 before any were left out."""

    row: int
    label: Any
    risk: float
    meets: dict[int, Any]  # the rows that it meets most, with their labels


class Causes:
    """Shares of the risk that a solution's attack proves. `quick` looks only at the pairs of that one attack."""

    def __init__(self, solution: Solution, quick: bool = False) -> None:
        self.solution, self.data, self.quick = solution, solution.data, quick
        self.weights, self.geometry = self.data.weights.floats(), solution.geometry
        if (allowance := solution.threat.allowance) is not None:  # if none of it is scarce, moves are all but free
            price = solution.certificate.multiplier or 1 / Fraction(1000 * allowance[1] or 1)
            self.geometry = self.geometry.under(solution.threat.priced(price))
        if quick:
            _, first, second = solution.attack.members.pairs()
            links = scipy.sparse.coo_array((np.ones(len(first)), (first, second)), (len(self.data),) * 2)
            first, second = links.tocsr().nonzero()  # each pair once
            pairs = Pairs(first, second, self.geometry.pair_values(first, second))
        else:
            tick("finding the causes")
            pairs = self.geometry.conflicts(np.flatnonzero(self.weights)).pairs
        reserve(BYTES_PER_CONFLICT * len(pairs.first), "the causes of the risk", "Lower the budget or use fewer rows.")
        ends = np.append(pairs.first, pairs.second), np.append(pairs.second, pairs.first)
        self.gains = scipy.sparse.csr_array((np.tile(self._gains(pairs.values), 2), ends), (len(self.data),) * 2)
        self.potentials, self.plan = _even_attack(self.gains, self.weights / self.weights.mean())

    def _gains(self, values: Array) -> Array:
        """What the attacker gains by joining each pair."""
        return np.fmax(1 - self.geometry.pair_floors(values), FAINT)

    @cached_property
    def matrix(self) -> Array:
        """Each connected part of the conflicts has a risk of its own, which its pairs share as the even attack does."""
        from scipy.sparse.csgraph import connected_components

        data, groups, plan = self.data, self.solution.attack.members, self.plan.tocoo()
        parts = connected_components(self.gains, directed=False)[1]
        if self.solution.threat.allowance is not None:  # the parts compete for it
            parts = np.zeros_like(parts)
        amounts, homes = plan.data * self.gains.data, parts[plan.row]
        risks = np.bincount(parts[groups.rows[groups.starts[:-1]]], self.solution.attack.harms, len(data))
        shares = amounts / np.maximum(np.bincount(homes, amounts), 1e-300)[homes] * risks[homes]
        cells = data.labels[plan.row] * len(data.classes) + data.labels[plan.col]
        matrix = np.bincount(cells, shares, len(data.classes) ** 2).reshape(len(data.classes), -1)
        return (matrix + matrix.T).astype(float)

    def pairs(self) -> list[PairCause]:
        """The pairs of classes that cause risk, worst first."""
        matrix, names = np.triu(self.matrix), self.data.classes.tolist()
        cells = np.argwhere(matrix > FAINT * matrix.max()).tolist()
        return _worst_first([PairCause(names[a], names[b], float(matrix[a, b])) for a, b in cells])

    def rows(self) -> list[RowCause]:
        """The rows that cause risk, worst first.

        A row's share grows with its weight, with how surely the best answer to the even attack gives it up,
        and with how far other labels outweigh its own among the rows that it can meet.
        """
        data, plan, opposed = self.data, self.plan, self.gains @ self.weights
        given_up = np.round(1 - self.potentials, 9)
        blame = self.weights * given_up * opposed / np.maximum(opposed + self._support(), 1e-300)
        blame = blame if blame.any() else self.weights * opposed  # only groups of three or more pay
        risks = blame / max(blame.sum(), 1e-300) * self.solution.attack.harms.sum()
        numbers, labels, causes = data.source_rows.tolist(), data.y.tolist(), []
        for row in np.flatnonzero(risks > 0).tolist():
            tick()
            span = slice(plan.indptr[row], plan.indptr[row + 1])
            others = plan.indices[span][np.argsort(-plan.data[span], kind="stable")[:MEETINGS]].tolist()
            meets = {numbers[other]: labels[other] for other in others}
            causes.append(RowCause(numbers[row], labels[row], float(risks[row]), meets))
        return _worst_first(causes)

    def _support(self) -> Array:
        """For each row, the weight of its own class that it could meet, with itself."""
        support, everyone = self.weights.copy(), np.arange(len(self.data))
        for label in () if self.quick else np.unique(self.data.labels[self.gains.indices]):
            members = np.flatnonzero((self.data.labels == label) & (self.weights > 0))
            for first, second, values in self.geometry.pair_batches(members, everyone):
                gains = self._gains(values)
                np.add.at(support, first, gains * self.weights[second])
                np.add.at(support, second, gains * self.weights[first])
        return support


def _even_attack(gains: Any, weights: Array) -> tuple[Array, Any]:
    """Its potentials g, and the masses w_i w_j exp((g_i + g_j - 1 - c_ij) / reg) in the pattern of `gains`."""
    potentials, kernel = np.ones(len(weights)), gains.copy()
    for reg in REGULARIZATIONS:
        kernel.data = np.exp((gains.data - 1) / reg)
        for _ in range(STEPS):
            tick()
            scalings = np.exp((potentials - 0.5) / reg)
            used = scalings * (kernel @ (weights * scalings))  # the share of each row's weight
            potentials = np.minimum(potentials - reg / 2 * np.log(np.maximum(used, 1e-300)), 1)
    masses = weights * np.exp((potentials - 0.5) / reg)
    kernel.data *= np.repeat(masses, np.diff(kernel.indptr)) * masses[kernel.indices]
    return potentials, kernel


def _worst_first(causes: list[Any]) -> list[Any]:
    """Shares that differ by rounding alone stay in order."""
    return sorted(causes, key=lambda cause: -float(f"{cause.risk:.9g}"))


def class_pairs(solution: Solution) -> Array:
    """The risk that each two classes cause, as a symmetric matrix in the order of the sorted labels.

    The entries above the diagonal add up to the risk that the attack proves.
    """
    return interruptible(lambda: Causes(solution).matrix)
