"""What a plan or potentials from the user's own solver claim, prove and break."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from exactrisk.comparison.bounds import offer_repaired, offer_rounded
from exactrisk.comparison.drawing import Entry
from exactrisk.comparison.layouts import floats, plan_of, potentials_of
from exactrisk.comparison.strata import Plan, Strata, float_prices
from exactrisk.data import Array, Number, Rationals, excerpt
from exactrisk.errors import InputError, LimitError
from exactrisk.formulations.groups import choices
from exactrisk.ledger import Ledger
from exactrisk.proof.check import violations
from exactrisk.proof.search import Effort
from exactrisk.solvers.randomized.repair import offer_estimate

NOISE = 1e-9  # floats within this of a constraint earn no remark
FEW = 200_000  # groups that are all listed, even those too dear to matter


def judge_estimate(estimate: Number) -> Entry:
    values = floats(estimate, "the estimate")
    if values.size != 1:
        raise InputError(f"the estimate must be one number, not {excerpt(estimate)}")
    return Entry("estimate", estimate=values.item())


def judge_potentials(ledger: Ledger, potentials: object, form: str, largest: int | None) -> Entry:
    """`infeasibility` is the most by which a group breaks (3.13), once negative potentials count as 0."""
    data, notes = ledger.data, list[str]()
    given = potentials_of(ledger, potentials, form, notes)
    worst, culprit = _most_violated(ledger, given)
    if worst > NOISE:
        notes.append(f"the potentials of rows {sorted(culprit)} add up to {worst:.3g} more than they may")
    try:
        strata = Strata.of(ledger, None if form == "strata" and choices(data.labels) <= FEW else 0.0, largest)
        upper = offer_repaired(ledger, strata, strata.scaling(), given)
    except LimitError as error:
        notes.append(f"the potentials were only lowered, and not raised, which takes a list of groups: {error}")
        upper = offer_estimate(ledger, data.highest_of_twins(given))
    estimate = float(1 - data.weights.floats() @ given)
    return Entry("potentials", estimate=estimate, upper=upper, infeasibility=max(worst, 0.0), notes=tuple(notes))


def _most_violated(ledger: Ledger, given: Array) -> tuple[float, list[int]]:
    data = ledger.data
    highest = data.highest_of_twins(given)
    worst, culprit = given.max() - 1, [int(given.argmax())]
    # The search takes potentials up to 1. Larger ones are already broken by their own row.
    clipped = Rationals.below(np.clip(highest, 0, 1), 1 << 52)
    for groups, _, limits in violations(
        ledger.geometry, clipped, ledger.finder, ledger.conflicts(), Effort(climb=True)
    ):
        excess = groups.sums(highest) - limits.floats()
        if excess.max() > worst:
            members = groups[int(excess.argmax())]
            worst = excess.max()
            culprit = [int(np.argmax(np.where(data.twins == row, given, -np.inf))) for row in members]
    return float(worst), culprit


def judge_plan(ledger: Ledger, plan: object, form: str, regs: Sequence[float], largest: int | None) -> Entry:
    """`infeasibility` adds up the errors of the marginals, negative mass, and mass that cannot meet."""
    data, notes = ledger.data, list[str]()
    groups, masses = plan_of(ledger, plan, form, regs, largest, notes)
    costs, meets = np.ones(len(groups)), np.ones(len(groups), dtype=bool)
    moved = np.flatnonzero((groups.sizes > 1) & (masses != 0))
    ceilings, meets[moved] = ledger.geometry.ceilings(groups.take(moved), ledger.finder)
    costs[moved] += float_prices(ceilings)
    claimed = Plan(data, groups, masses, costs)
    surplus = claimed.marginals - data.weights.floats()
    # A plan that leaves no point alone is read as its moves, and the weight that it does not use stays.
    stays = np.maximum(-surplus, 0) * (groups.sizes > 1).all()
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
    estimate = 1 - claimed.cost - float(stays.sum())
    return Entry("plan", estimate=estimate, lower=lower, infeasibility=infeasibility, notes=tuple(notes))
