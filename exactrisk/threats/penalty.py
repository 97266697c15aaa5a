"""The attacker may move a point anywhere, and pays distance^power / tau (GJK Example 2.5)."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import starmap
from typing import Any

import numpy as np

from exactrisk.data import Array, Dataset, Number, Rationals, brief, float_below
from exactrisk.data.rationals import MAX_DIGITS
from exactrisk.errors import CertificateError, InputError, LimitError
from exactrisk.threats import floors, hamming, medians, powers
from exactrisk.threats.base import SLACK, Costs, Pruner, Witnesses, each
from exactrisk.threats.groups import Group, Groups
from exactrisk.threats.metric import Metric
from exactrisk.threats.norms import HAMMING, METRICS
from exactrisk.threats.spatial import MetricGeometry, MetricThreat
from exactrisk.threats.threat import parameter

MAX_POWER = 100
REMEMBERED = 1 << 17  # witnesses whose bounds are kept, since the same ones come up again and again


class Penalty(MetricThreat):
    """A move of length d costs d^power / tau, with tau > 0 and power >= 1."""

    kind, noun, budget_name, hard = "penalty", "penalty", "tau", False

    def __init__(self, tau: Number, power: Number = 2, metric: str = "l2") -> None:
        super().__init__(metric)
        if self.norm is None and not self.categorical:
            raise InputError(f"the {self.metric} distance serves balls only; use a Ball, or another metric")
        self.budget = self.tau = parameter(tau, "tau")
        self.power = parameter(power, "power", least=1)
        if not self.tau:
            raise InputError("tau must be positive; for an attacker who cannot move, use a ball with eps 0")
        if self.power > MAX_POWER:
            raise LimitError(f"power is above the limit of {MAX_POWER}; a ball is the limit of high powers")

    def _geometry(self) -> type[MetricGeometry]:
        if self.categorical:
            return HammingPenalty
        if self.metric == "l2":
            return QuadraticPenalty if self.power == 2 else PenaltyGeometry
        return MedianPenalty if self.power == 1 else PenaltyGeometry

    def numbers(self) -> dict[str, Fraction]:
        return {"tau": self.tau, "power": self.power}

    def rule(self) -> str:
        length = f"{self.metric} distance" if self.power == 1 else f"({self.metric} distance)^{brief(self.power)}"
        return f"may move each point, and pays {length} / {brief(self.tau)} ({self.metric} is {METRICS[self.metric]})"


class PenaltyGeometry(MetricGeometry):
    """Any norm and power. Groups of three or more are enclosed by a meeting point and a dual solution."""

    threat: Penalty

    def __init__(self, threat: Penalty, data: Dataset, metric: Metric) -> None:
        super().__init__(threat, data, metric)
        self._paid, self._dual_bound = map(lru_cache(REMEMBERED), (self.paid, self.dual_bound))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.threat, self.data, self.metric)

    @cached_property
    def _exponent(self) -> Fraction:
        return self.threat.power / self.metric.exponent

    @cached_property
    def _unit_move(self) -> Fraction:
        """At least the distance whose cost is 1, and very near it."""
        shift = (self.threat.tau.numerator.bit_length() - self.threat.tau.denominator.bit_length()) / self._exponent
        scale = Fraction(2) ** round(shift)  # keeps the root near 1, where the enclosure is tight
        inner = powers.power(scale, self._exponent, self.threat.tau)[0]
        return scale / powers.power(inner, 1 / self._exponent)[0]

    @cached_property
    def pair_limit(self) -> Fraction:  # type: ignore[override]
        return self._unit_move * 2**self.metric.exponent

    @cached_property
    def _constants(self) -> Array:
        rate = min(float_below(self.metric.unit / self._unit_move), 1e100)
        rate *= 1 - SLACK - self.metric.relative
        exponents = float(self._exponent), float(self.threat.power)
        return np.array([rate, self.metric.absolute, *exponents, len(self.data.classes)])

    def pair_floors(self, values: Array) -> Array:
        rate, absolute, exponent = self._constants[:3]
        return 2 * (rate * np.maximum(values - absolute, 0) / 2**self.metric.exponent) ** exponent

    def pair_budgets(self, first: Array, second: Array) -> Array:
        with np.errstate(over="ignore"):
            return 2 * self._half_distances(first, second) ** float(self.threat.power)

    def pruner(self) -> Pruner:
        width = medians.scratch_width(len(self.data.classes))
        loops: dict[str, Any] = {"floor": floors.holder_floor, "charge": floors.pair_charge, **floors.HELPERS}
        if self.metric.name == "l2":
            # Each charge is sound. With few classes or features, most candidates are too near for these two.
            if min(len(self.data.classes), self.data.dimension) > 4:
                loops["charge"] = floors.tangent_charge if self.threat.power < 2 else floors.reach_charge
            return Pruner(loops, constants=self._constants, memo_width=width)
        loops |= {"floor": floors.convex_floor, **medians.sum_loops(self.metric.name)}
        return Pruner(loops, self.metric.frame, self._constants, width)

    def needs_witness(self, size: int) -> bool:
        return size > 2

    def _price(self, distance: Fraction) -> tuple[Fraction, Fraction]:
        return powers.power(distance, self._exponent, self.threat.tau)

    def moves(self, rows: Array, point: Rationals) -> Costs:
        return Costs.of(self._price(distance)[1] for distance in self.metric.to_point(rows, point))

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        return witnesses.point(group) if self.needs_witness(len(group)) else self.mix(group)

    def _bounds(self, groups: Groups, side: int, witnessed: Callable[[Group], Fraction]) -> Costs:
        """Floors (side 0) or ceilings (side 1). A pair meets halfway."""
        pairs = groups.take(groups.sizes == 2).rows
        halves = iter(self.metric.exact(pairs[::2], pairs[1::2]) * Fraction(1, 2**self.metric.exponent))
        return Costs.of(
            witnessed(group)
            if len(group) > 2
            else 2 * self._price(next(halves))[side]
            if len(group) == 2
            else Fraction(0)
            for group in each(groups)
        )

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        witnesses.expect(groups)
        return self._bounds(groups, 1, lambda group: self._paid(self.data.first_twins(group), witnesses.point(group)))

    def floors(self, groups: Groups, witnesses: Witnesses) -> Costs:
        witnesses.expect(groups)

        def strongest(group: Group) -> Fraction:
            return max(starmap(self._dual_bound, witnesses.separating(group)), default=Fraction(0))

        return self._bounds(groups, 0, strongest)

    def paid(self, group: Group, point: Rationals) -> Fraction:
        digits = max([point.denominator, *map(abs, point.numerators)]).bit_length() * math.log10(2)
        if digits * self.threat.power > MAX_DIGITS:
            raise CertificateError(f"the cost at a meeting point would pass the limit of {MAX_DIGITS:,} digits")
        return self.moves(np.array(group), point).values.sum()

    def dual_bound(self, group: Group, separator: Rationals) -> Fraction:
        """Vectors u_i that sum to 0 have sum u_i . x_i <= sum |u_i|* |x_i - z| for every z: a floor."""
        if len(separator) != len(group) * self.data.dimension:
            raise CertificateError(f"the witness of rows {list(group)} needs one vector a row")
        vectors = separator.numerators.reshape(len(group), -1)
        if vectors.sum(axis=0).any():
            raise CertificateError(f"the vectors in the witness of rows {list(group)} do not sum to 0")
        work = (vectors * self.whole(group)).sum() * self.data.points.step
        if work <= 0:
            return Fraction(0)
        squares = self.metric.norm.dual.lengths(vectors) ** (2 // self.metric.exponent)
        grid = self.data.points.step.denominator
        return powers.holder_floor(work, map(Fraction, squares), self.threat.power, self.threat.tau, grid)


class ClosedFormPenalty(PenaltyGeometry):
    def needs_witness(self, size: int) -> bool:
        return False

    def floors(self, groups: Groups, witnesses: Witnesses) -> Costs:
        return self.ceilings(groups, witnesses)

    def _pair_sums(self, groups: Groups, divisors: Array) -> Rationals:
        """Each group's sum of distances over its pairs, divided by its divisor and by tau."""
        owners, first, second = groups.pairs()
        sums = self.metric.exact(first, second).totals(owners, len(groups))
        common = math.lcm(*np.unique(divisors).tolist())
        scaled = sums.numerators * (common // divisors.astype(object))
        return Rationals(scaled, sums.denominator * common) * (1 / self.threat.tau)


class QuadraticPenalty(ClosedFormPenalty):
    """l2 with power 2: a group meets at its mean."""

    def pruner(self) -> Pruner:
        loops: dict[str, Any] = {"floor": floors.spread_floor, "charge": floors.spread_charge, **floors.HELPERS}
        return Pruner(loops, constants=self._constants, quadratic=True)

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        return Costs(self._pair_sums(groups, groups.sizes), np.ones(len(groups), dtype=bool))

    def float_meetings(self, members: Array) -> Array:
        return self.float_mean(self.data.points.values[members])

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        return self.mix(group)


class MedianPenalty(ClosedFormPenalty):
    """l1 or linf with power 1: a group meets at its median."""

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        costs = self._pair_sums(groups, np.maximum(groups.sizes - 1, 1))  # right up to three members
        large = groups.sizes > 3
        sums = Rationals.of(map(self._least_sum, each(groups.take(large)))) * (1 / self.threat.tau)
        return Costs(costs.replace(large, sums), np.ones(len(groups), dtype=bool))

    def _radii(self, group: Group) -> Rationals:
        """Under linf, each member's distance to the centre."""
        table = self.metric.table(group)
        return Rationals(medians.linf_diameters(table.numerators), 2 * table.denominator)

    def _least_sum(self, group: Group) -> Fraction:
        if self.metric.name == "linf":
            return self._radii(group).sum()
        ordered, half = np.sort(self.whole(group), axis=0), len(group) // 2
        return (ordered[-half:] - ordered[:half]).sum() * self.data.points.step

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        if len(group) < 3:
            return self.mix(group)
        if self.metric.name == "linf":
            return medians.box_centre(self.data.points.fractions(list(group)), np.array(self._radii(group)))
        return Rationals(np.sort(self.whole(group), axis=0)[len(group) // 2]) * self.data.points.step


class HammingPenalty(ClosedFormPenalty):
    @cached_property
    def _prices(self) -> list[tuple[Fraction, Fraction]]:
        return [self._price(Fraction(distance)) for distance in range(self.data.dimension + 1)]

    def _cheapest(self, group: Group, side: int) -> tuple[Fraction, Array]:
        """The least cost and its location, with each move's price rounded down (0) or up (1)."""
        codes = self.data.points.values[list(group)]

        def price(distances: Any) -> Fraction:
            return sum((self._prices[distance][side] for distance in distances), Fraction(0))

        if self.threat.power == 1:
            location: Any = hamming.plurality(codes)
        else:
            location = hamming.best_location(codes, self.data.dimension, price)
        return price(HAMMING.lengths(codes - location)), location

    def ceilings(self, groups: Groups, witnesses: Witnesses) -> Costs:
        return Costs.of(self._cheapest(group, 1)[0] for group in each(groups))

    def floors(self, groups: Groups, witnesses: Witnesses) -> Costs:
        return Costs.of(self._cheapest(group, 0)[0] for group in each(groups))

    def meeting_point(self, group: Group, witnesses: Witnesses) -> Rationals:
        return Rationals.whole(self._cheapest(group, 1)[1])
