"""The unbalanced Strassen program (PJ Lemma D.1), and its dual (28). mu is the lighter class.

minimize  sum_ij c_ij x_ij                   subject to  sum_j x_ij = mu_i,  sum_i x_ij <= nu_j
maximize  sum_i mu_i w_i - sum_j nu_j v_j    subject to  w_i - v_j <= c_ij,  w and v in [0, 1]

c_ij is 0 if the two points can meet, and 1 if not. The risk is mu(X) minus the optimum (Theorem 7).
"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np

from exactrisk.data import Rationals
from exactrisk.errors import InputError
from exactrisk.formulations.base import Formulation, GroupMasses, minimize, scatter, stack, support
from exactrisk.formulations.names import Family, Index
from exactrisk.lp.program import LinearProgram
from exactrisk.lp.rows import Row, with_rows
from exactrisk.points.atoms import summed
from exactrisk.threats import Groups

CAN = {0: "can", 1: "cannot"}  # meet, by the cost of a pair


class Strassen(Formulation):
    title = "unbalanced Strassen program (Lemma D.1)"
    dual_title = "dual (28) of the unbalanced Strassen program"
    risk_formula = "weight of the lighter class - optimum"
    serves_a_budget = False

    def build(self) -> None:
        self._refuse_other_problems()
        self.heavier = max(range(len(self.data.classes)), key=lambda k: (self.data.class_weights[k], k))
        heavy = self.data.labels[self.rows] == self.heavier
        self.mu, self.nu = mu, nu = self.rows[~heavy], self.rows[heavy]
        self.take_rows(np.append(mu, nu))
        count = len(mu) * len(nu)
        self.check_size(count, 2 * count)
        self.pairs = Groups.columns(np.repeat(mu, len(nu)), np.tile(nu, len(mu)))
        self.apart = np.ones(count, dtype=int)
        self.apart[self._index(*self.ledger.conflicts().pairs[:2])] = 0
        senses = np.repeat(["=", "<"], [len(mu), len(nu)])
        self.lp = minimize(Rationals.whole(self.apart), self.members(self.pairs), senses, self.weights)
        self.variables = [
            Family(
                ("x", "the mass of row {0} that is matched with row {1}, which it {2} meet"),
                ("pair", "rows {0} and {1} {2} meet, so w exceeds v by at most {3}"),
                *map(Index, self.pairs.rows.reshape(-1, 2).T),
                Index(self.apart, None, CAN.__getitem__),
                Index(self.apart, None),
            )
        ]
        supply = ("supply", "all of row {}, in the lighter class, is matched"), ("w", "1 if row {} is in the set A")
        capacity = ("capacity", "row {} takes no more than its weight"), ("v", "1 if row {} can meet the set A")
        bound = (
            ("over", "the mass that row {} is spared at a cost of 1"),
            ("cap", "the indicator of row {} is at most 1"),
        )
        self.constraints = [Family(*supply, Index(mu)), Family(*capacity, Index(nu))]
        self.dual_bounds = [Family(*bound, Index(self.rows))]

    def _refuse_other_problems(self) -> None:
        if len(self.data.classes) > 2:
            raise InputError(
                f"the strassen program is for two classes, and the data has {len(self.data.classes)}. "
                'Load two of them with `classes=`, or use the method "multimarginal" or "auto".'
            )
        if not self.geometry.hard:
            raise self.geometry.threat.refusal(
                "the strassen program",
                'it needs moves that are free or impossible, as under a ball; use the method "multimarginal"',
            )

    def _index(self, first: Any, second: Any) -> Any:
        """The variable of two rows, in either order."""
        light, heavy = np.sort(self.place[[first, second]], axis=0)
        return light * len(self.nu) + heavy - len(self.mu)

    def risk(self, value: Fraction) -> Fraction:
        return 1 - self.data.class_weights[self.heavier] - value

    def bound_dual(self, plain: LinearProgram) -> LinearProgram:
        count = len(self.rows)
        caps = [Row(np.array([k]), Rationals.ones(1), "<", Fraction(1)) for k in range(count)]
        return replace(with_rows(plain, caps)[0], free=np.zeros(count, dtype=bool))

    def tidy(self, duals: Rationals) -> Rationals:
        """A common shift that brings the least v to 0 loses nothing, and neither does clipping after it."""
        shifted = duals.numerators - min(duals.numerators[len(self.mu) :])
        return Rationals(np.clip(shifted, 0, duals.denominator), duals.denominator)

    def to_potentials(self, duals: Rationals) -> Rationals:
        """g is w on the lighter class, and 1 - v on the heavier."""
        heavy = slice(len(self.mu), None)
        return duals.replace(heavy, Rationals.ones(len(self.nu)) - duals.take(heavy))

    def from_potentials(self, potentials: Rationals) -> Rationals:
        return self.to_potentials(potentials)  # which is its own inverse

    def to_plan(self, values: Rationals) -> GroupMasses:
        met: GroupMasses = {tuple(sorted(self.pairs[k])): mass for k, mass in support(values) if not self.apart[k]}
        used = scatter(len(self.data), ((row, mass) for pair, mass in met.items() for row in pair))
        return met | {(row,): mass for row, mass in support(self.ledger.weights - used)}

    def from_plan(self, plan: GroupMasses) -> Rationals:
        """The mass that meets nothing is matched at will."""
        alone = [[(row, plan[row,]) for row in side.tolist() if (row,) in plan] for side in (self.mu, self.nu)]
        pairs = chain(plan.items(), stack(alone))
        return scatter(len(self.apart), ((self._index(*pair), mass) for pair, mass in pairs if len(pair) == 2))

    def objects(self, values: Rationals, duals: Rationals) -> dict[str, Any]:
        coupling = {self.pairs[k]: mass for k, mass in support(values)}
        lighter, inside = self.risk(Fraction(0)), duals.numerators[: len(self.mu)] > 0
        reached = ~self.apart.reshape(len(self.mu), len(self.nu))[inside].all(axis=0)
        return {
            "coupling": coupling,
            "set_a": self.mu[inside].tolist(),
            "expansion": self.nu[reached].tolist(),
            "dominated": summed((row, mass / lighter) for (_, row), mass in coupling.items()),
            "d_eps": self.lp.costs.dot(values) / (lighter or 1),
        }
