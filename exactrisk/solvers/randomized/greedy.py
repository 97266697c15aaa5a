"""Quick attacks, so that a run that is cut short still proves something."""

from __future__ import annotations

import numpy as np

from exactrisk.data import Rationals, integers
from exactrisk.ledger import Ledger
from exactrisk.runtime import tick
from exactrisk.threats import Conflicts, Groups, Pairs

PROBES = 32  # groups, and members of each, whose pairs are tried first
SAMPLE = 1 << 20  # pairs that the greedy pairing looks at


def stack_classes(ledger: Ledger) -> None:
    """Lay the classes side by side, and offer the groups that line up, if the first few can meet.

    That is optimal when the budget joins everything, just where the conflicts would not fit in memory.
    """
    rows, labels = ledger.rows, ledger.data.labels[ledger.rows]
    classes = [rows[labels == label] for label in np.unique(labels)]
    ends = [np.cumsum(ledger.weights.numerators[members]) for members in classes]
    cuts = integers(sorted({0, *np.concatenate(ends)}))

    def lined_up(slots: slice, some: slice = slice(None)) -> Groups:
        places = [np.searchsorted(end, cuts[:-1][slots], side="right") for end in ends[some]]
        seated = [np.append(rows, -1)[place] for rows, place in zip(classes[some], places, strict=True)]
        table = np.column_stack(seated)
        return Groups.sized((table >= 0).sum(axis=1), table[table >= 0]).sorted()

    if (len(cuts) - 1) * len(classes) > 10 * SAMPLE:
        return
    _, first, second = lined_up(*(slice(0, None, -(-len(many) // PROBES)) for many in (cuts, classes))).pairs()
    if not len(first) or not ledger.geometry.ceilings(Groups.columns(first, second), ledger.finder).finite.all():
        return
    groups = lined_up(slice(None))
    meets = ledger.geometry.ceilings(groups, ledger.finder).finite
    ledger.offer_plan(groups.take(meets), Rationals(np.diff(cuts)[meets], ledger.weights.denominator))


def find_conflicts(ledger: Ledger, pair_early: bool = True) -> Conflicts:
    """The ledger's conflicts. If they take long, it gets an attack meanwhile."""

    def pair_so_far(batches: list[Pairs]) -> None:
        if ledger.checkpoint_is_due():
            with ledger.checkpoint():
                pair_up(ledger, batches)

    tick("conflicts")
    return ledger.conflicts(pair_so_far if pair_early else None)


def pair_up(ledger: Ledger, batches: list[Pairs]) -> None:
    """Offer a greedy pairing along some of the conflicts: the cheapest first, or else in a random order."""
    stride = 1 + sum(len(batch.first) for batch in batches) // SAMPLE
    pairs = Pairs.join(batch.take(np.arange(0, len(batch.first), stride)) for batch in batches)
    costs = ledger.geometry.pair_floors(pairs.values) + np.random.default_rng(0).random(len(pairs.first)) / 20
    first, second, _ = pairs.take(np.argsort(costs)[: np.count_nonzero(costs < 1)])
    unit = min(ledger.weights.denominator, 1 << 60)
    left = (ledger.weights.numerators * unit // ledger.weights.denominator).astype(np.int64)
    groups, amounts = [], [np.empty(0, np.int64)]
    for _ in range(30):  # in each round, the pairs that come first for both their members
        places, earliest = np.arange(len(first)), np.full(len(left), len(first))
        np.minimum.at(earliest, first, places)
        np.minimum.at(earliest, second, places)
        chosen = (earliest[first] == places) & (earliest[second] == places)
        groups.append(Groups.columns(first[chosen], second[chosen]))
        amounts.append(np.minimum(left[first[chosen]], left[second[chosen]]))
        left[first[chosen]] -= amounts[-1]
        left[second[chosen]] -= amounts[-1]
        alive = (left[first] > 0) & (left[second] > 0)
        first, second = first[alive], second[alive]
    plan = Groups.join(groups).sorted()
    costs_ = ledger.geometry.ceilings(plan, ledger.finder)
    worthwhile = costs_.finite & (costs_.values.numerators < costs_.values.denominator)
    ledger.offer_plan(plan.take(worthwhile), Rationals(integers(np.concatenate(amounts)[worthwhile]), unit))
