"""The search never misses a violated group that has no violated part, interpreted or compiled."""

import random
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import oracle
import pytest
from cases import BALLS, EXACT_PENALTIES, Case, random_cases
from test_checker import check, claim, refused

from exactrisk.data.rationals import Rationals
from exactrisk.proof import cliques, graph, quadratic, search
from exactrisk.proof.search import Effort, Search, levels
from exactrisk.runtime.kernels import Kernel
from exactrisk.threats import Ball, Penalty
from exactrisk.threats.base import Witnesses
from exactrisk.threats.groups import Groups
from exactrisk.witnesses.finder import Finder

KINDS = [*BALLS, "hamming", "finite", *EXACT_PENALTIES, ("hamming", 2), ("l2", 1), ("l2", 3), ("l1", 2), ("linf", 1.5)]
HAIR = Fraction(1, 10**20)


@pytest.fixture(autouse=True)
def interpreted(monkeypatch):
    monkeypatch.setattr(Kernel, "interprets", lambda *_: True)


@pytest.fixture
def compiled(monkeypatch):
    """The search's kernels, as they are chosen. Their interpreted loops are taken away."""
    kernels, linked = set(), search.linked

    def only_compiled(loop, helpers):
        kernels.add(kernel := linked(loop, helpers))
        monkeypatch.setattr(kernel, "_interpreted", None)
        return kernel

    monkeypatch.setattr(Kernel, "interprets", lambda *_: False)
    monkeypatch.setattr(search, "linked", only_compiled)
    return kernels


def named(case, potentials, effort=None, **options):
    geometry = case.threat.on(case.data)
    started = Search(geometry, geometry.conflicts(np.arange(len(case.y))), levels(Rationals.of(potentials)))
    return {tuple(sorted(group)) for batch in started.batches(effort, **options) for group in batch}


def smallest_violated(costs, potentials):
    violated = {group for group, cost in costs.items() if sum(potentials[i] for i in group) - 1 > cost}
    return {
        group
        for group in violated
        if not any(part in violated for size in range(2, len(group)) for part in combinations(group, size))
    }


def barely_violating(rng, costs, count):
    """Potentials that break one chosen group by a hair, on a grid that the search has to round."""
    group = max(rng.choices(list(costs), k=4), key=len)
    hair = 1e-6 if isinstance(costs[group], float) else HAIR
    shares = {row: rng.randint(20, 29) for row in group}
    total = (1 + Fraction(costs[group]) + Fraction(hair)) / sum(shares.values())
    others = [Fraction(-1, 5), 0, HAIR, Fraction(1, 23), Fraction(1, 3), Fraction(1, 2)]
    return [min(1, shares[row] * total) if row in group else rng.choice(others) for row in range(count)]


def assert_nothing_is_missed(kind, count):
    rng, found = random.Random(0), 0
    for case in random_cases(count, kind, rows=7):
        costs = oracle.groups(case.X, case.y, case.threat)
        for _ in range(5):
            potentials = barely_violating(rng, costs, len(case.y))
            expected = smallest_violated(costs, potentials)
            assert expected <= named(case, potentials), (case, potentials)
            found += len(expected)
    assert found >= count


@pytest.mark.parametrize("cells", [0, 10**6], ids=["lists", "matrix"])
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_no_smallest_violated_group_is_missed(kind, cells, monkeypatch):
    monkeypatch.setattr(graph, "CELLS_PER_PAIR", cells)
    monkeypatch.setattr(cliques, "CACHED_VALUES", 0)  # so that members' values keep evicting each other
    assert_nothing_is_missed(kind, 4)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("threat", [Ball(5), Ball(3, "linf"), Penalty(90)], ids=repr)
def test_crowded_classes_against_a_list_of_all_groups(threat, seed, monkeypatch):
    """Several candidates a class and large groups, which is where the bounds and the orders do their work."""
    monkeypatch.setattr(graph, "CELLS_PER_PAIR", 10**6)
    monkeypatch.setattr(search, "QUADRATIC_FROM", 0)
    monkeypatch.setattr(quadratic, "BLOCK", 2)
    rng = np.random.default_rng(seed)
    case = Case("crowd", rng.integers(8, size=(14, 4)).tolist(), (np.arange(14) % 6).tolist(), None, threat)
    members = [[None, *(row for row in range(14) if case.y[row] == label)] for label in range(6)]
    groups = Groups.of(filter(None, (sorted(row for row in rows if row is not None) for rows in product(*members))))
    found = case.threat.on(case.data).ceilings(groups, Witnesses())
    costs = {group: cost for group, cost, meets in zip(groups, found.values, found.finite, strict=True) if meets}
    shape = [Fraction(int(level), 40) for level in rng.integers(20, 41, size=14)]
    scales = sorted((1 + cost) / sum(shape[row] for row in group) for group, cost in costs.items())
    for scale in (scales[0], scales[5], scales[40]):
        potentials = [level * (scale + HAIR) for level in shape]
        assert set() < smallest_violated(costs, potentials) <= named(case, potentials)


@pytest.mark.parametrize("kind", [*KINDS, "box", "cosine"], ids=str)
def test_the_compiled_search_misses_nothing(kind, compiled, monkeypatch):
    monkeypatch.setattr(cliques, "CACHED_VALUES", 0)
    for cells, least in ((10**6, 0), (0, search.UNLIMITED)):  # matrices, then lists and the general loop alone
        monkeypatch.setattr(graph, "CELLS_PER_PAIR", cells)
        monkeypatch.setattr(search, "QUADRATIC_FROM", least)
        assert_nothing_is_missed(kind, 15)
    assert compiled and all(kernel._compiled.signatures for kernel in compiled)


@pytest.mark.parametrize("seed", range(6))
def test_one_root_leaves_nothing_behind_for_the_next(seed, monkeypatch):
    """With many rows, a member has neighbours that were an earlier root's candidates and are not its own root's."""
    monkeypatch.setattr(graph, "CELLS_PER_PAIR", 0)
    rng = np.random.default_rng(seed)
    case = Case("square", rng.integers(12, size=(36, 2)).tolist(), (np.arange(36) % 3).tolist(), None, Ball(4))
    triples = {group for group in oracle.groups(case.X, case.y, case.threat) if len(group) == 3}
    assert set() < triples <= named(case, [Fraction(1, 2)] * 36)


@pytest.mark.parametrize("metric", BALLS)
def test_a_tight_pair_does_not_hide_its_violated_extension(metric):
    case = Case("one place", [[0]] * 3, list("abc"), None, Ball(0, metric))
    assert (0, 1, 2) in named(case, [Fraction(22, 23), Fraction(1, 23), Fraction(1, 100)])


def test_sums_of_exactly_one_are_not_named():
    case = Case("one place", [[0]] * 7, list("abcdefg"), None, Ball(0))
    assert named(case, [Fraction(1, 7)] * 7) == set()
    assert named(case, [Fraction(1, 7)] * 6 + [Fraction(1, 7) + HAIR]) == {tuple(range(7))}


def test_a_pair_that_costs_more_than_one_can_be_part_of_a_violated_group():
    case = Case("-3, 0, 3", [[-3], [0], [3]], list("abc"), None, Penalty(15))
    assert (0, 1, 2) in named(case, [Fraction(9, 10), Fraction(4, 10) + HAIR, Fraction(9, 10)])


@pytest.mark.parametrize("size", range(2, 13))
def test_the_quadratic_search_finds_a_group_of_each_size(size, monkeypatch):
    """k unit vectors cost (k - 1) / tau, so at the tie they are tight, and all their parts have room.

    Potentials of 3/4 need no rounding, which would otherwise make up for a cost that is rounded the wrong way.
    """
    monkeypatch.setattr(search, "QUADRATIC_FROM", 0)
    monkeypatch.setattr(quadratic, "BLOCK", 2)
    monkeypatch.delattr(cliques, "walk")  # so that the general search cannot stand in
    potentials, tie = [Fraction(3, 4)] * 12, (size - 1) / (Fraction(3, 4) * size - 1)
    X = np.diag([1] * size + [9] * (12 - size))  # the other rows are far from all
    assert check(claim(Penalty(tie), 0, 1, potentials), X, range(12)).upper == 1
    refused(f"{size - 1}. add up", claim(Penalty(tie + HAIR), 0, 1, potentials), X, range(12))


@pytest.mark.parametrize("kind", ["l2", "linf", "finite"])
def test_small_batches_list_every_group(kind):
    for case in random_cases(8, kind):
        costs = oracle.groups(case.X, case.y, case.threat)
        expected = {group for group, cost in costs.items() if len(group) > 1 and cost < 1}
        listed = named(case, [1] * len(case.y), Effort(every=True), room=1)
        assert expected <= listed
        assert all(len({case.y[row] for row in group}) == len(group) for group in listed)
        assert kind == "l2" or listed <= set(costs)


@pytest.mark.parametrize(("scale", "offset"), [(Fraction(1, 10**300), 0), (10**300, 0), (1, 10**30), (1 + HAIR, 7)])
@pytest.mark.parametrize("kind", [*BALLS, *EXACT_PENALTIES], ids=str)
def test_scales_and_offsets_hide_nothing(kind, scale, offset):
    rng = random.Random(1)
    for case in random_cases(2, kind, rows=6):
        costs, threat = oracle.groups(case.X, case.y, case.threat), case.threat
        if isinstance(threat, Ball):
            threat = Ball(0, kind).with_strength(threat.strength * scale ** (2 if kind == "l2" else 1))
        else:
            threat = Penalty(threat.tau * scale**threat.power, threat.power, threat.metric)
        X = [[x * scale + offset for x in point] for point in case.X]
        # A far outlier takes all the digits that floats have.
        moved = Case(case.name, [*X, [10**25 * scale] * len(X[0])], [*case.y, "far"], None, threat)
        potentials = barely_violating(rng, costs, len(X))
        assert smallest_violated(costs, potentials) <= named(moved, [*potentials, 1])


def one_group(rng, shape, size):
    """Points of different classes in six dimensions."""
    points = {
        "cloud": lambda: rng.normal(size=(size, 6)),
        "simplex": lambda: np.eye(size, 6) + rng.normal(size=(size, 6)) / 50,
        "line": lambda: rng.normal(size=(size, 1)) * np.eye(1, 6),
        "clusters": lambda: rng.normal(size=(2, 6))[np.arange(size) % 2] + rng.normal(size=(size, 6)) / 30,
        "outlier": lambda: rng.normal(size=(size, 6)) / np.where(np.arange(size), 20, 1)[:, None],
    }[shape]()
    return np.rint(1000 * points).astype(int).astype(object)


@pytest.mark.parametrize("far", [0, 2**24 * 10**12], ids=["exact", "rounded"])
@pytest.mark.parametrize("power", [1, 1.5, 2, 3])
@pytest.mark.parametrize("metric", BALLS)
def test_the_bounds_under_a_penalty_spare_a_group_that_is_barely_violated(metric, power, far):
    """Each member is worth its own move and a share of 1. A row `far` away makes the floats coarse."""
    rng, whole = np.random.default_rng(0), 0
    for trial, shape in enumerate(["cloud", "simplex", "line", "clusters", "outlier"] * (4 if metric == "l2" else 1)):
        size = 3 + (trial + trial // 5) % 3
        X = [*one_group(rng, shape, size).tolist(), *[[-far - 1] * 6] * (5 - size + bool(far))]
        y, group = list(range(len(X))), tuple(range(size))
        unit = Penalty(1, power, metric).on(Case("", X, y, None, Ball(0)).data)
        finder = Finder(unit)
        parts = Groups.of(part for count in range(2, size + 1) for part in combinations(group, count))
        moves = unit.moves(np.array(group), unit.meeting_point(group, finder)).values
        tau = Fraction(max(moves) / rng.uniform(0.1, 0.6))
        costs = {part: cost / tau for part, cost in zip(parts, unit.ceilings(parts, finder).values, strict=True)}
        shares = rng.dirichlet(np.full(size, 8)) * (1 + 1e-9)
        potentials = [min(1, move / tau + Fraction(share)) for move, share in zip(moves, shares, strict=True)]
        expected = smallest_violated(costs, potentials)
        case = Case(shape, X, y, None, Penalty(tau, power, metric))
        assert expected <= named(case, potentials + [0] * (len(X) - size)), (shape, size)
        whole += group in expected
    assert whole >= 2


@pytest.mark.parametrize("power", [1, 3])
def test_the_compiled_charges_for_many_classes_and_features(power, compiled):
    test_the_bounds_under_a_penalty_spare_a_group_that_is_barely_violated("l2", power, 0)
    assert compiled and all(kernel._compiled.signatures for kernel in compiled)
