"""The least cross-entropy of two classes, by repeated minimum cuts (Bhagoji, Cullina, Sehwag, Mittal 2021).

A connected part with class masses A and B would like to predict A / (A + B) throughout. That is optimal if
the masses, scaled to be equal, can be matched along conflicts. Otherwise the minimum cut splits the part in
two, and no conflict between the halves matters. All parts share one flow a round.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from exactrisk.certify.entropy.ledger import EntropyLedger
from exactrisk.data import Array, Rationals
from exactrisk.runtime import tick
from exactrisk.solvers.graph.crowns import adjacency
from exactrisk.solvers.graph.flow import maximum_flow
from exactrisk.threats import Groups

GUARD = 64  # bits kept below the unit of weight
LONGEST = 1 << 2000  # past this common denominator the potentials are rounded down


def solve_by_cuts(ledger: EntropyLedger) -> None:
    from scipy.sparse.csgraph import connected_components

    tick("conflicts")
    first, second, _ = ledger.conflicts().pairs
    weights, count = ledger.weights.numerators, len(ledger.data)
    left = ledger.data.labels == ledger.data.labels[ledger.rows[0]]
    pending = weights > 0
    own, total = np.zeros(count, dtype=object), np.ones(count, dtype=object)  # g = own / total
    groups: list[Groups] = []
    masses: list[Array] = []
    while pending.any():
        tick("minimum cuts")
        graph = adjacency(first, second, count)
        parts, part = connected_components(graph, connection="strong")
        sides = Rationals(weights * pending).totals(2 * part + left, 2 * parts).numerators
        mine, theirs = sides[2 * part + left], sides[2 * part + ~left]
        amounts = weights * theirs * pending
        flow = maximum_flow(graph, amounts * left, amounts * ~left)
        reached = np.where(left, flow.left_reached, flow.right_reached)
        settled = pending & ~np.isin(part, part[reached])
        own[pending], total[pending] = mine[pending], (mine + theirs)[pending]

        # On a settled part these multipliers cover each row w / g times.
        pairs, rows = Groups.columns(flow.left, flow.right), flow.left
        shares = (flow.amounts * total[rows] << GUARD) // (mine[rows] * theirs[rows])
        pending &= ~settled
        if not pending.any() or ledger.checkpoint_is_due():
            with ledger.checkpoint():
                _prove(ledger, Groups.join([*groups, pairs]), np.concatenate([*masses, shares]), own, total)
        groups.append(pairs.take(settled[rows]))
        masses.append(shares[settled[rows]])
        inside = pending[first] & (reached[first] == reached[second])
        first, second = first[inside], second[inside]


def _prove(ledger: EntropyLedger, pairs: Groups, masses: Array, own: Array, total: Array) -> None:
    """Every round's predictions satisfy (3.13). Rows that the pairs leave short make up the rest alone."""
    tick("checking")
    short = (ledger.weights.numerators << GUARD) - pairs.coverage(Rationals(masses), len(own)).numerators
    alone = np.flatnonzero(short > 0)
    ledger.offer_multipliers(Groups.join([pairs, Groups.columns(alone)]), Rationals(np.append(masses, short[alone])))
    ledger.offer_potentials(_common(own, total, ledger.weights.denominator << GUARD).take(ledger.data.twins))


def _common(tops: Array, bottoms: Array, fallback: int) -> Rationals:
    denominator = 1
    for top, bottom in set(zip(tops, bottoms, strict=True)):
        denominator = math.lcm(denominator, Fraction(top, bottom).denominator)
        if denominator > LONGEST:
            return Rationals(tops * fallback // bottoms, fallback)
    return Rationals(tops * denominator // bottoms, denominator)
