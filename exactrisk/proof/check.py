"""The checker. An attack proves a lower bound on the risk, and potentials prove an upper one.

Everything here is decided in exact arithmetic, from the data and the threat alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache

import numpy as np

from exactrisk.data import Array, Dataset, Rationals, brief
from exactrisk.errors import CertificateError
from exactrisk.proof.certificate import Certificate
from exactrisk.proof.cliques import ONE
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.proof.search import Effort, Search, levels
from exactrisk.proof.tree import tree_bound
from exactrisk.runtime import tick
from exactrisk.threats import Conflicts, Geometry, Groups, Pairs, Threat, Witnesses


class Violation(CertificateError):
    """Some groups break (3.13). The message names the first."""

    groups: Groups


def check(certificate: Certificate, geometry: Geometry) -> None:
    """Raise `CertificateError` unless the stated bounds follow."""
    tick("checking the attack")
    lower = attack_bound(geometry, certificate.groups, certificate.masses, certificate.witnesses)
    evidence = "attack"
    if certificate.deterministic:
        check_deterministic(geometry, certificate.potentials)
        if certificate.lower > lower and certificate.tree:
            tick("checking the tree")
            lower, evidence = max((lower, evidence), (tree_bound(geometry, certificate.tree), "tree"))
    if certificate.lower > lower:
        raise CertificateError(
            f"the {evidence} proves a risk of at least {brief(lower)}, not the stated {brief(certificate.lower)}"
        )
    tick("checking the potentials")
    upper = potentials_bound(geometry, certificate.potentials, certificate.witnesses, None, certificate.multiplier)
    if certificate.upper < upper:
        raise CertificateError(
            f"the potentials prove a risk of at most {brief(upper)}, not the stated {brief(certificate.upper)}"
        )


def require_hard(geometry: Geometry, claim: str) -> None:
    if not geometry.hard:
        raise CertificateError(
            f"{claim} needs a threat whose moves are free or impossible, unlike the {geometry.threat.describe()}"
        )


def check_deterministic(geometry: Geometry, potentials: Rationals) -> None:
    """Under a hard threat, potentials of 0 and 1 that satisfy (3.13) are a deterministic classifier."""
    require_hard(geometry, "a deterministic claim")
    fractional = np.flatnonzero(potentials.numerators % potentials.denominator)
    if len(fractional):
        row = fractional[0]
        raise CertificateError(
            f"the potential of row {row} is {brief(potentials[row])}, so the classifier is not deterministic"
        )


def attack_bound(geometry: Geometry, groups: Groups, masses: Rationals, witnesses: Witnesses) -> Fraction:
    """1 minus the cost of a solution of (3.6). Each group is sorted. No groups at all prove 0.

    If the threat has an allowance, the moves must stay within it, and are then free.
    """
    data = geometry.data
    if not len(groups):
        return Fraction(0)
    cost = masses.dot(group_costs(geometry, groups, masses, witnesses))
    coverage = groups.coverage(masses, len(data))
    uneven = np.flatnonzero((coverage - data.weights).numerators).tolist()
    if uneven:
        row = uneven[0]
        raise CertificateError(
            f"the masses of row {row} add up to {brief(coverage[row])}, but its weight is {brief(data.weights[row])}",
            [row],
        )
    allowance = geometry.threat.allowance
    if allowance is None:
        return 1 - masses.sum() - cost
    if cost > allowance[0]:
        raise CertificateError(
            f"the mean cost is {brief(cost)}, but the {geometry.threat.describe()} allows {brief(allowance[0])}"
        )
    return 1 - masses.sum()


def group_costs(geometry: Geometry, groups: Groups, masses: Rationals, witnesses: Witnesses) -> Rationals:
    """A ceiling on each sorted group's cost, once it has proved real. A group without mass is given 0."""
    data = geometry.data

    def refuse(indices: Array, fault: str) -> None:
        if len(indices):
            group = groups[indices[0]]
            raise CertificateError(f"the group of rows {list(group[:20])} {fault}", group)

    beyond = (groups.rows < 0) | (groups.rows >= len(data))
    refuse(groups.owners[beyond], f"is beyond the data, which has {len(data):,} rows")
    refuse(np.flatnonzero(masses.numerators < 0), "has a negative mass")
    moved = np.flatnonzero((masses.numerators > 0) & (groups.sizes > 1))
    movers, classes = groups.take(moved), len(data.classes)
    seats = np.sort(movers.owners * classes + data.labels[movers.rows])
    refuse(moved[seats[1:][seats[1:] == seats[:-1]] // classes], "has two members with one label")
    costs = geometry.ceilings(movers, witnesses)
    if not costs.finite.all():
        refuse(moved[~costs.finite], f"cannot meet ({geometry.threat.describe()})")
    return Rationals.zeros(len(groups)).replace(moved, costs.values)


def potentials_bound(
    geometry: Geometry,
    potentials: Rationals,
    witnesses: Witnesses,
    store: ConflictStore | None = None,
    multiplier: Fraction = Fraction(0),
) -> Fraction:
    """1 minus the value of a solution of (3.13).

    If the threat has an allowance, each cost counts `multiplier` times, and the bound rises by that
    multiple of the allowance: no attack within it can be charged more.
    """
    data = geometry.data
    if len(potentials) != len(data):
        raise CertificateError(f"there are {len(potentials):,} potentials, but the data has {len(data):,} rows")
    row = int(potentials.numerators.argmax())
    if potentials[row] > 1:
        raise CertificateError(f"the potential of row {row} is {brief(potentials[row])}, which exceeds 1", [row])
    # No cost is negative, so potentials that suit an attacker who moves for free suit every threat.
    costs_matter = _highest_by_class(data, potentials).sum() > 1
    upper = 1 - data.weights.dot(potentials) + charge(geometry.threat, multiplier)
    if geometry.threat.allowance is not None:
        if costs_matter and not multiplier:
            raise CertificateError("with a multiplier of 0, the classes' highest potentials may add up to 1 at most")
        geometry = geometry.under(geometry.threat.priced(multiplier))
    if costs_matter:
        _check_every_group(geometry, potentials, witnesses, store)
    return upper


def charge(threat: Threat, multiplier: Fraction) -> Fraction:
    """The most that an attack within the threat's allowance, if it has one, is charged at this price."""
    if multiplier < 0:
        raise CertificateError(f"the multiplier {brief(multiplier)} is negative")
    return Fraction(0) if threat.allowance is None else multiplier * threat.allowance[1]


def _highest_by_class(data: Dataset, potentials: Rationals) -> Rationals:
    highest = np.zeros(len(data.classes), dtype=object)
    np.maximum.at(highest, data.labels, potentials.numerators)
    return Rationals(highest, potentials.denominator)


def _check_every_group(
    geometry: Geometry, potentials: Rationals, witnesses: Witnesses, store: ConflictStore | None
) -> None:
    # Twins have one point and one label, so they swap freely in any group: the highest stands for all.
    merged = Rationals(geometry.data.highest_of_twins(potentials.numerators), potentials.denominator)
    grid = cache(lambda: levels(merged))
    conflicts = store.known(geometry, np.flatnonzero(merged.numerators)) if store else None

    def refuse_early(batches: list[Pairs]) -> None:
        """A claim with far too large a budget fails here, before its conflicts fill the memory."""
        first, second, _ = batches[-1]
        if geometry.hard and (over := grid()[first] + grid()[second] > ONE + 2).any():
            raise _violation(geometry, potentials, Groups.columns(first[over], second[over]).sorted(), Fraction(1))

    for groups, _, limits in violations(geometry, merged, witnesses, conflicts, observer=refuse_early):
        raise _violation(geometry, potentials, groups, limits[0])


def _violation(geometry: Geometry, potentials: Rationals, groups: Groups, limit: Fraction) -> Violation:
    """The error that names the first of these groups, by the twins whose potentials are to blame."""
    twins = (np.flatnonzero(geometry.data.twins == row) for row in groups[0])
    rows = sorted(int(same[potentials.numerators[same].argmax()]) for same in twins)
    if geometry.needs_witness(len(rows)):
        reason = "no witness shows " + ("that they cannot meet" if geometry.hard else "a dearer meeting")
    else:
        reason = "they can meet" if geometry.hard else f"they can meet at a cost of {brief(limit - 1)}"
    error = Violation(
        f"the potentials of rows {rows} add up to {brief(potentials.take(rows).sum())}, "
        f"but {reason}, so they may add up to {brief(limit)} at most",
        rows,
    )
    error.groups = groups
    return error


def violations(
    geometry: Geometry,
    potentials: Rationals,
    witnesses: Witnesses,
    conflicts: Conflicts | None = None,
    effort: Effort | None = None,
    observer: Callable[[list[Pairs]], None] | None = None,
) -> Iterator[tuple[Groups, Rationals, Rationals]]:
    """Batches of groups that break (3.13), each with its root first, and their sums and limits.

    Unless a solver's `effort` cuts the search short, there is none only if no group does.
    """
    grid = levels(potentials)
    if np.count_nonzero(np.bincount(geometry.data.labels[grid > 0])) < 2:
        return
    if conflicts is None or not conflicts.covered[grid > 0].all():
        conflicts = geometry.conflicts(np.flatnonzero(grid), observer)
    if not len(conflicts):
        return
    search = Search(geometry, conflicts, grid)
    for named in search.batches(effort):
        totals = Rationals(named.sums(potentials.numerators), potentials.denominator)
        over = np.flatnonzero(totals.numerators > totals.denominator)
        # A block at a time, since costs can be slow and the first violation ends the check.
        for block in np.array_split(over, range(0, len(over), 20_000))[1:]:
            tick()
            groups, sums = named.take(block), totals.take(block)
            costs = geometry.floors(groups.sorted(), witnesses)
            limits = costs.values + 1
            broken = np.flatnonzero(costs.finite & ((sums - limits).numerators > 0))
            if len(broken):
                yield groups.take(broken), sums.take(broken), limits.take(broken)
    if search.cut and effort is None:
        raise RuntimeError("the checker's search ended early")
