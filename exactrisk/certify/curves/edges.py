"""Where the risk under a ball jumps, found by going from certificate to certificate.

The risk changes only at the radius of some group. An attack holds from its widest group's radius
on, and potentials hold until a group that they violate can meet. Where the two coincide, it jumps.
Radii are `Ball.limit`s here: squared under l2.
"""

from __future__ import annotations

from fractions import Fraction
from functools import cache
from itertools import count
from typing import NamedTuple, cast

import numpy as np

from exactrisk.certify.curves.series import Series, borrow_attack, borrow_potentials, solution_of
from exactrisk.data.rationals import integers
from exactrisk.proof.check import Violation
from exactrisk.results.solution import Solution
from exactrisk.threats import Ball
from exactrisk.threats.enclosing import smallest_ball
from exactrisk.threats.groups import Group, Groups
from exactrisk.threats.metric import lengths
from exactrisk.witnesses.cuts import Cuts
from exactrisk.witnesses.finder import Finder


class Edge(NamedTuple):
    """Solutions at a radius, and so little below it that no group's radius lies between."""

    below: Solution
    at: Solution


def limit_of(solution: Solution) -> Fraction:
    return cast(Ball, solution.threat).limit


class Edges:
    def __init__(self, series: Series) -> None:
        self.series, self.data, self.metric = series, series.data, series.metric
        self.reach = cache(self._reach)

    def ball(self, limit: Fraction) -> Ball:
        return Ball.reaching(limit, self.metric.name)

    def solve(self, limit: Fraction) -> Solution:
        ledger = self.series.ledger(self.ball(limit))
        self.series.close(ledger)
        return solution_of(ledger)

    def span(self) -> Fraction:
        """A radius at which every group meets."""
        diameter = lengths(self.metric.name, np.diff(self.data.points.corners().fractions(), axis=0)[0])
        return Fraction(int(diameter)) if self.metric.name == "hamming" else diameter / 2**self.metric.exponent

    def beyond(self, limit: Fraction) -> Fraction:
        """A somewhat larger radius."""
        if self.metric.name == "hamming":
            return limit + 1
        return limit * Fraction(9, 8) ** self.metric.exponent if limit else self.span() / 1000

    def split(self, low: Solution, high: Solution, few: int) -> Edge | Solution:
        """The only jump between two solutions of different risk; or else a new solution between them.

        That lies where a group first violates the lower one's potentials, if `few` do, or else halfway.
        """
        radius = self.reach(high)
        below = self.series.ledger(self.ball(self._just_below(radius)))
        try:
            borrow_potentials(below, low)
        except Violation as violation:
            groups = violation.groups
            if len(groups) > few:
                return self.solve((limit_of(low) + radius) / 2)
            return self.solve(self._radius(groups[int(np.argmin(self._diameters(groups)))]))
        borrow_attack(below, low)
        if radius < limit_of(high):
            at = self.series.ledger(self.ball(radius))
            borrow_attack(at, high)
            borrow_potentials(at, high)
            high = solution_of(at)
        return Edge(solution_of(below), high)

    def _just_below(self, radius: Fraction) -> Fraction:
        """In the data's own unit, a smaller radius is a fraction whose denominator Hadamard's inequality bounds.

        Under l2 that is 4 times the Gram determinant of the edges, each no longer than the diameter.
        Under l1 it is a minor of the program in `Cuts`, whose entries are 0, 1 or -1.
        """
        unit, members = self.data.points.step**self.metric.exponent, len(self.data.classes)
        whole = radius / unit
        denominator = {
            "l2": 4 * (int(4 * whole) + 1) ** min(members - 1, self.data.dimension),
            "l1": members ** (members // 2 + 1),
        }.get(self.metric.name, 2)
        return radius - unit / (2 * denominator * whole.denominator)

    def _reach(self, solution: Solution) -> Fraction:
        """The smallest radius at which the solution's attack holds."""
        groups = solution.certificate.groups
        groups = groups.take(groups.sizes > 1)
        while True:
            radius = self._radius(groups[int(np.argmax(self._diameters(groups)))])
            geometry = self.ball(radius).on(self.data, self.metric)
            groups = groups.take(~geometry.ceilings(groups, Finder(geometry)).finite)
            if not len(groups):
                return radius

    def _diameters(self, groups: Groups) -> np.ndarray:
        owners, first, second = groups.pairs()
        diameters = np.zeros(len(groups))
        np.maximum.at(diameters, owners, self.metric.measure(first, second))
        return diameters

    def _radius(self, group: Group) -> Fraction:
        """The radius of the group's smallest enclosing ball."""
        name, tables = self.metric.name, self.metric.tables(np.array([group]))
        diameter = Fraction(tables.numerators.max(), tables.denominator)
        if name == "l2":
            return smallest_ball(tables.numerators[0])[0] / tables.denominator
        if name == "hamming":
            balls = (Ball(radius, name).on(self.data, self.metric) for radius in count(diameter // 2))
            meeting = (ball for ball in balls if ball.ceilings(Groups.of([group]), Finder(ball)).finite[0])
            return cast(Ball, next(meeting).threat).limit
        if name == "l1" and len(group) > 3 and diameter:
            points = self.data.points
            return Cuts(integers(points.whole(np.array(group)))).smallest_ball()[0] * points.step
        return diameter / 2
