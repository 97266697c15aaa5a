"""Choose round budgets that cover the range in which the risk changes.

It leaves 0 where the nearest rows of two classes meet. It reaches that of a constant classifier
where the rows can be dealt into groups, with one of each class, that all meet. Samples show both.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from exactrisk.certify.curves.family import BudgetFamily
from exactrisk.data import Array
from exactrisk.runtime import tick
from exactrisk.threats import Groups, Threat
from exactrisk.threats.abilities import Ranged
from exactrisk.witnesses.finder import Finder

INTERVALS = 18  # at most; 0 and a budget past the outliers may come on top
PROBES, PROBED_PAIRS = 200, 2_000_000  # the rows whose nearest rivals are found, and the pairs that this may take
DEALT_PAIRS = 150_000  # among the rows that are dealt into groups
FIRST = 0.02  # the share of the probed rows that may meet below the first evenly spaced budget
BULK = 0.7  # the share of the dealt groups that the evenly spaced budgets cover
ROUND = tuple(map(Fraction, ("1", "1.25", "1.5", "2", "2.5", "3", "4", "5", "6", "7.5", "10")))


def choose_budgets(family: BudgetFamily) -> list[Threat]:
    tick("choosing the budgets")
    if not isinstance(family.geometry, Ranged):
        raise family.threat.refusal("the choice of budgets", "give a list of them")
    threat, labels = family.threat, family.data.labels
    classes = [family.rows[labels[family.rows] == label] for label in np.unique(labels[family.rows])]
    groups, widths = _deal(family, classes)
    if not widths.any():
        return [threat.with_budget(1 if threat.subtracts_cost else 0)]
    bulk, last = float(np.quantile(widths[widths > 0], BULK, method="higher")), float(widths.max())
    unit = None
    if threat.hard:
        nearest = _nearest_rivals(family)
        unit = _resolution(np.append(nearest[nearest < np.inf], widths))
        low, (bulk, last) = float(np.quantile(nearest, FIRST, method="lower")), _merging(family, groups, bulk, last)
    elif threat.subtracts_cost:  # the risk nears its ceiling only as the costs vanish
        low, bulk, last = 0.0, bulk * len(classes), 0.0
    else:  # an allowance, whose pair budgets are the costs themselves
        low, bulk, last = 0.0, 1.2 * (bulk / 2) ** (1 / float(threat.power)), 0.0
    budgets = _grid(low if low < 0.999 * bulk else 0.0, bulk, last, unit)
    if (step := threat.budget_step) is not None:
        budgets = sorted({step * math.ceil(budget / step) for budget in budgets})
    if threat.budget_bound is not None:
        budgets = [budget for budget in budgets if budget < threat.budget_bound]
    return [threat.with_budget(budget) for budget in budgets if budget or not threat.subtracts_cost]


def _grid(low: float, bulk: float, last: float, unit: Fraction | None) -> list[Fraction]:
    top = Fraction(last if bulk < last < bulk + 0.2 * (bulk - low) else bulk)
    least = (top - Fraction(low)) / (INTERVALS - 1)
    step = unit * math.ceil(least / unit) if unit and least < 4 * unit else _round_above(least)
    noise = Fraction(1, 10**9)  # of the floats, in steps
    first, final = math.floor(Fraction(low) / step + noise), math.ceil(top / step - noise)
    multiples = {0, *range(first, final + 1), max(final, math.ceil(Fraction(last) / step - noise))}
    return [multiple * step for multiple in sorted(multiples)]


def _round_above(number: Fraction) -> Fraction:
    decade = Fraction(10) ** math.floor(math.log10(number.numerator) - math.log10(number.denominator))
    return next((step for factor in ROUND if (step := factor * decade) >= number), 10 * decade)


def _nearest_rivals(family: BudgetFamily) -> Array:
    """For some rows, the budget at which each first meets a row of another class."""
    rows, labels = family.rows, family.data.labels
    probes = np.random.default_rng(0).permutation(rows)[: min(PROBES, 10 + PROBED_PAIRS // len(rows))]
    nearest = np.full(len(labels), np.inf)
    for part in np.array_split(probes, 1 + len(probes) * len(rows) // DEALT_PAIRS):
        tick()
        rivals, own = np.nonzero(labels[rows, None] != labels[part])
        np.minimum.at(nearest, part[own], family.geometry.pair_budgets(part[own], rows[rivals]))
    return nearest[probes]


def _resolution(budgets: Array) -> Fraction | None:
    """The unit of which many pair budgets are all multiples, as with pixels under linf. A finer step shows nothing."""
    gaps = np.diff(np.unique(budgets))
    if len(budgets) < 50 or not len(gaps) or not gaps.min() > 1e-6 * budgets.max():
        return None
    multiples = budgets / gaps.min()
    return (
        Fraction(gaps.min()).limit_denominator(100_000) if np.allclose(multiples, multiples.round(), 0, 1e-6) else None
    )


def _deal(family: BudgetFamily, classes: list[Array]) -> tuple[Groups, Array]:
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


def _merging(family: BudgetFamily, groups: Groups, bulk: float, last: float) -> tuple[float, float]:
    """Groups meet later than their pairs do, though in a ball no more than twice as late."""
    count, factors, bound = len(groups), [], family.threat.budget_bound or math.inf
    for factor in (1, 1.05, 1.1, 1.15, 1.2, 1.25, 1.3, 1.35, 1.42, 1.6, 2):
        if groups.sizes.max() < 3 or factor * bulk * 1.002 >= bound:
            break
        tick()
        geometry = family.geometry.under(family.threat.with_budget(Fraction(f"{factor * bulk * 1.001:.4g}")))
        meets = geometry.ceilings(groups, Finder(geometry)).finite
        factors += [factor] * int(meets.sum())
        groups = groups.take(~meets)
        if len(factors) >= BULK * count:
            return factor * bulk, last * (factor if len(factors) == count else max(factor, 1.16))
    return bulk, last
