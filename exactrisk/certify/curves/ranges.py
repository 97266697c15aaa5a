"""Choose round budgets that cover the range in which the risk changes.

It leaves 0 where the nearest rows of two classes meet. It reaches that of a constant classifier
where the rows can be dealt into groups, with one of each class, that all meet. Samples show both.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from exactrisk.certify.curves.family import Family
from exactrisk.data.rationals import Array
from exactrisk.runtime.watch import tick
from exactrisk.threats import Threat
from exactrisk.threats.groups import Groups
from exactrisk.witnesses.finder import Finder

INTERVALS = 18  # at most; 0 and a budget past the outliers may come on top
PROBES, PROBED_PAIRS = 200, 2_000_000  # the rows whose nearest rivals are found, and the pairs that this may take
DEALT_PAIRS = 150_000  # among the rows that are dealt into groups
BULK = 0.9  # the share of those groups that the evenly spaced budgets cover
ROUND = tuple(map(Fraction, ("1", "1.25", "1.5", "2", "2.5", "3", "4", "5", "6", "7.5", "10")))


def choose_budgets(family: Family) -> list[Threat]:
    tick("choosing the budgets")
    threat, labels = family.threat, family.data.labels
    classes = [family.rows[labels[family.rows] == label] for label in np.unique(labels[family.rows])]
    groups, widths = _deal(family, classes)
    if not widths.any():
        return [threat.with_budget(1 if threat.subtracts_cost else 0)]
    bulk, last = float(np.quantile(widths[widths > 0], BULK, method="higher")), float(widths.max())
    if threat.hard:
        low, (bulk, last) = _first_conflict(family), _merging(family, groups, bulk, last)
    elif threat.subtracts_cost:  # the risk nears its ceiling only as the costs vanish
        low, bulk, last = 0.0, bulk * len(classes), 0.0
    else:  # an allowance, whose pair budgets are the costs themselves
        low, bulk, last = 0.0, 1.2 * _radius_of(threat, bulk / 2), 0.0
    budgets = _grid(min(low, 0.9 * bulk), bulk, last, threat.budget_step)
    if threat.budget_bound is not None:
        budgets = [budget for budget in budgets if budget < threat.budget_bound]
    return [threat.with_budget(budget) for budget in budgets if budget or not threat.subtracts_cost]


def _grid(low: float, bulk: float, last: float, unit: Fraction | None) -> list[Fraction]:
    top = Fraction(last if bulk < last < bulk + 0.3 * (bulk - low) else bulk)
    step = _round_above((top - Fraction(low)) / (INTERVALS - 1))
    step = step if unit is None else unit * math.ceil(step / unit)
    first, final = math.floor(Fraction(low) / step), math.ceil(top / step - Fraction(1, 10**9))
    multiples = {0, *range(first, final + 1), max(final, math.ceil(Fraction(last) / step - Fraction(1, 10**9)))}
    return [multiple * step for multiple in sorted(multiples)]


def _round_above(number: Fraction) -> Fraction:
    decade = Fraction(10) ** math.floor(math.log10(number.numerator) - math.log10(number.denominator))
    return next((step for factor in ROUND if (step := factor * decade) >= number), 10 * decade)


def _first_conflict(family: Family) -> float:
    """About the budget at which the nearest rivals meet."""
    rows, labels = family.rows, family.data.labels
    probes = np.random.default_rng(0).permutation(rows)[: min(PROBES, 10 + PROBED_PAIRS // len(rows))]
    nearest = math.inf
    for part in np.array_split(probes, 1 + len(probes) * len(rows) // DEALT_PAIRS):
        tick()
        first, second = np.nonzero(labels[rows, None] != labels[part])
        nearest = min(nearest, family.geometry.pair_budgets(part[second], rows[first]).min(initial=math.inf))
    return nearest


def _deal(family: Family, classes: list[Array]) -> tuple[Groups, Array]:
    """Groups of near rows with one of each class, and the largest finite pair budget in each."""
    from scipy.optimize import linear_sum_assignment

    pairs, random = max(len(classes) * (len(classes) - 1) // 2, 1), np.random.default_rng(0)
    count = min(max(map(len, classes)), max(math.isqrt(DEALT_PAIRS // pairs), 4))
    hands = [np.resize(random.permutation(rows), count) for rows in classes]
    table, widths = hands[0][:, None], np.zeros(count)
    for hand in hands[1:]:
        tick()
        first, second = np.repeat(table.ravel(), count), np.tile(hand, table.size)
        budgets = family.geometry.pair_budgets(first, second).reshape(count, -1, count)
        finite = np.where(budgets < np.inf, budgets, 0)
        costs = np.where(budgets < np.inf, (finite / (finite.max() or 1)) ** 2, 4).sum(axis=1)
        seats = linear_sum_assignment(costs)[1]
        table = np.column_stack([table, hand[seats]])
        widths = np.maximum(widths, finite[np.arange(count), :, seats].max(axis=1))
    return Groups.sized(np.full(count, table.shape[1]), table.ravel()).sorted(), widths


def _merging(family: Family, groups: Groups, bulk: float, last: float) -> tuple[float, float]:
    """Groups meet later than their pairs do, though in a ball no more than twice as late."""
    count, factors, bound = len(groups), [], family.threat.budget_bound or math.inf
    for factor in (1, 1.05, 1.1, 1.15, 1.2, 1.25, 1.3, 1.35, 1.42, 1.6, 2):
        if groups.sizes.max() < 3 or factor * bulk >= bound:
            break
        tick()
        geometry = family.geometry.under(family.threat.with_budget(Fraction(f"{factor * bulk * 1.001:.4g}")))
        meets = geometry.ceilings(groups, Finder(geometry)).finite
        factors += [factor] * int(meets.sum())
        groups = groups.take(~meets)
        if len(factors) >= BULK * count:
            return factor * bulk, last * (factor if len(factors) == count else max(factor, 1.16))
    return bulk, last


def _radius_of(threat: Threat, cost: float) -> float:
    """The budget whose allowance is this cost. An allowance is a power of its budget."""
    doubled = threat.with_budget(2).allowance
    return float(cost ** (1 / math.log2(doubled[0]))) if doubled else cost
