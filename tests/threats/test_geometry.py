"""The geometry against plain arithmetic in fractions, at ties and a hair from them."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction as F
from itertools import combinations

import flint
import networkx
import numpy as np
import oracle
import pytest
from cases import BALLS, EXACT_PENALTIES, OTHER_PENALTIES, random_case, random_cases

from exactrisk import Ball, CertificateError, FiniteSpace, InputError, Penalty, Wasserstein, solve, verify
from exactrisk.data.dataset import as_dataset
from exactrisk.threats import floors, powers, prefilter
from exactrisk.threats.groups import Groups
from exactrisk.threats.threat import read_threat
from exactrisk.witnesses.finder import Finder

HAIR = F(1, 10**40)
SHAPES = {
    "bytes": lambda rng, shape: rng.integers(0, 256, shape).astype(np.uint8),
    "signed": lambda rng, shape: rng.integers(-(10**6), 10**6, shape),
    "near 2^53": lambda rng, shape: rng.integers(0, 3 * 10**7, shape) * 3 + 1,
    "huge": lambda rng, shape: rng.integers(0, 4, shape).astype(object) * 10**30 + rng.integers(0, 10**15, shape),
    "clustered": lambda rng, shape: (
        (np.arange(shape[0])[:, None] // 9).astype(object) * 2**60 + rng.integers(0, 999, shape)
    ),
    "doubles": lambda rng, shape: rng.normal(size=shape),
    "singles": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "offset": lambda rng, shape: rng.normal(size=shape) + 1e9,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-200,
    "mixed": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.choice([-170, 0], (shape[0], 1)),
}


def conflicts(data, threat):
    first, second, _ = threat.on(data).conflicts(np.arange(len(data))).pairs
    return sorted(Groups.columns(first, second).sorted())


@pytest.mark.parametrize("metric", BALLS)
@pytest.mark.parametrize("kind", SHAPES)
def test_conflicts_at_a_tie_and_a_hair_below_it(kind, metric):
    rng = np.random.default_rng(0)
    for width in (3, 131):
        data = as_dataset(SHAPES[kind](rng, (12, width)), np.arange(12) % 3)
        points = data.points.fractions()
        pairs = [(i, j) for i, j in combinations(range(12), 2) if (i - j) % 3]
        radii = {(i, j): oracle.distance(points[i], points[j], metric) / (4 if metric == "l2" else 2) for i, j in pairs}
        for tie in sorted(radii.values())[::7]:
            for limit in (tie, tie * (1 - HAIR)):
                assert conflicts(data, Ball(0, metric).with_strength(limit)) == [
                    one for one in pairs if radii[one] <= limit
                ]


@pytest.mark.parametrize(("count", "width", "rank"), [(2600, 160, 8), (1500, 2, 2), (700, 40, 40)])
def test_the_prefilter_loses_no_pair_of_a_lattice(count, width, rank, monkeypatch):
    """Many pairs are at exactly the limit, far from the centre, and within the principal directions."""
    rng = np.random.default_rng(1)
    steps = rng.integers(0, 2 if rank > 2 else 40, (count, rank)) + 997 * rng.integers(0, 2, (count, 1))
    X, y = np.repeat(steps, width // rank, axis=1), rng.choice(4, count, p=[0.45, 0.45, 0.05, 0.05])
    squares = (X * X).sum(axis=1)
    distances = squares[:, None] + squares - 2.0 * X @ X.T
    limit = width // rank * (12 if rank == width > 2 else 1)
    expected = np.argwhere(np.triu((distances <= limit) & (y[:, None] != y)))
    monkeypatch.setattr(prefilter, "BATCH", 1 << 19)
    assert (distances[tuple(expected.T)] == limit).sum() > 100
    assert conflicts(as_dataset(X, y), Ball(eps_squared=F(limit, 4))) == list(map(tuple, expected.tolist()))


@pytest.mark.parametrize("metric", [*BALLS, "hamming"])
def test_a_group_meets_from_its_radius_on_and_at_a_point_within_reach(metric):
    rng = np.random.default_rng(2)
    for trial in range(20):
        size, width = 2 + trial % 5, 1 + trial % 4
        X = rng.integers(0, 3, (size, width)) if trial % 3 or metric == "hamming" else rng.normal(size=(size, width))
        data = as_dataset(X, range(size), categorical=metric == "hamming")
        group, radius = tuple(range(size)), oracle.radius(data.points.fractions(), metric)
        for limit, meets in [(radius, True), (radius * (1 - HAIR), not radius), (radius * F(9, 10), not radius)]:
            geometry = Ball(0, metric).with_strength(limit).on(data)
            for bound in (geometry.ceilings, geometry.floors):
                assert bound(Groups.of([group]), Finder(geometry)).finite[0] == meets
            if meets:
                point = np.array(geometry.meeting_point(group, Finder(geometry)))
                assert max(oracle.distance(x, point, metric) for x in data.points.fractions()) == radius
                assert ((data.points.fractions().min(0) <= point) & (point <= data.points.fractions().max(0))).all()


@pytest.mark.parametrize("kind", [*EXACT_PENALTIES, *OTHER_PENALTIES, ("hamming", 1), ("hamming", 1.5)], ids=str)
def test_floors_and_ceilings_enclose_each_cost(kind):
    for case in random_cases(3, kind, rows=6, classes=6):
        geometry, costs = case.threat.on(case.data), oracle.groups(case.X, case.y, case.threat)
        groups, finder = Groups.of(sorted(costs, key=len)[-8:]), Finder(geometry)
        floors, ceilings = geometry.floors(groups, finder).values, geometry.ceilings(groups, finder).values
        for group, low, high in zip(groups, floors, ceilings, strict=True):
            assert low <= high <= low + F(1, 10**9) and abs(low - costs[group]) < 1e-6
            assert kind not in EXACT_PENALTIES or low == high == costs[group]
            paid = geometry.moves(np.array(group), geometry.meeting_point(group, finder)).values.sum()
            assert low <= paid <= high + F(1, 10**12)


@pytest.mark.parametrize("power", [1, 1.5, 2, 3])
@pytest.mark.parametrize("metric", BALLS)
def test_no_pair_that_costs_under_two_is_left_out(metric, power):
    X = [[0], [2 - HAIR], [-2 - F(1, 10**6)]]
    assert conflicts(as_dataset(X, ["a", "b", "b"]), Penalty(1, power, metric)) == [(0, 1)]
    case = random_case(0, (metric, power))
    costs = oracle.groups(case.X, case.y, case.threat)
    cheap = {group for group, cost in costs.items() if len(group) == 2 and cost < 2 - 1e-9}
    assert cheap <= set(conflicts(case.data, case.threat))


def test_irrational_powers_are_enclosed():
    for base, exponent in [(F(2), F(1, 2)), (F(7, 3), F(3, 4)), (F(10**9 + 7), F(5, 3)), (F(9, 4), F(1, 4))]:
        low, high = (3 * bound for bound in powers.power(base, exponent, F(3)))
        assert low**exponent.denominator < base**exponent.numerator < high**exponent.denominator
        assert high - low < high / 10**15
    with localcontext(prec=60):  # one pull of strength 1 that does the work w forces a cost of w^p
        truth = F(Decimal(2).sqrt() ** 3)
    assert truth - F(1, 10**15) < powers.holder_floor(F(2), [F(1)], F(3, 2), F(1)) < truth


@pytest.mark.parametrize(
    "X",
    [
        np.array([[0, 0], [1, 256], [2, 255]]),
        np.array([[-30000, 0], [30000, 1], [0, 0]], np.int16),
        np.array([[0, 0], [1, 2**63 + 5], [2, 2**63 + 1]], np.uint64),
        np.array([[0, 0], [1, 2**53 + 1], [0, 2**53 - 1]]),
        np.array([[0, 0], [2**27 + 1, 1], [2**27 + 1, 0]]),
        np.array([[0.1, -1e200], [0.3, -1.1e200], [2**0.5, -1e199]]),
        np.array([[0.1, 1e200], [0.3, 1.1e200], [2**0.5, 1e199]]),
        np.array([[0, 0], [2, 0], [2, 1]]).repeat([1024, 2], axis=1),
    ],
)
@pytest.mark.parametrize("metric", BALLS)
def test_numbers_at_the_edge_of_a_machine_type(X, metric):
    data = as_dataset(X, ["a", "b", "c"])
    points = data.points.fractions()
    halved = F(1, 4 if metric == "l2" else 2)
    radii = {(i, j): oracle.distance(points[i], points[j], metric) * halved for i, j in combinations(range(3), 2)}
    for limit in (radius * share for radius in radii.values() for share in (1, 1 - HAIR)):
        assert conflicts(data, Ball(0, metric).with_strength(limit)) == [pair for pair in radii if radii[pair] <= limit]


@pytest.mark.parametrize("metric", BALLS)
@pytest.mark.parametrize("kind", ["doubles", "singles", "offset", "tiny", "huge"])
def test_the_bracket_is_never_wrong_and_decides_all_but_near_ties(kind, metric):
    data = as_dataset(SHAPES[kind](np.random.default_rng(7), (8, 131)), range(8))
    points, floats = data.points.fractions(), Ball(1, metric).on(data).metric
    first, second = np.triu_indices(8, 1)
    for i, j, measure in zip(first, second, floats.measure(first, second), strict=True):
        truth = oracle.distance(points[i], points[j], metric)
        assert floats.bracket(truth * (1 - HAIR))[0] < measure <= floats.bracket(truth)[1]
        assert floats.bracket(truth * (1 - F(1, 10**10)))[1] < measure <= floats.bracket(truth * (1 + F(1, 10**10)))[0]


@pytest.mark.parametrize("skew", [0, 1e-5, 1e-2, 1])
def test_the_prefilter_is_right_whatever_its_directions(skew, monkeypatch):
    """Two tight blocks at exactly the limit, far from the centre, with directions that stretch their distance."""
    monkeypatch.setattr(prefilter, "_directions", lambda *_: np.eye(3, 2) * (1 + skew) if skew else None)
    rng = np.random.default_rng(3)
    for _ in range(12):
        start, step = rng.integers(10**6, size=3), rng.integers(1, 1000, 3) * (1, 1, 0)
        X = np.repeat([start, start + step, -2 * start], [129, 131, 130], axis=0)
        X[0] = start // 1000
        found = Ball(eps_squared=F(int(step @ step), 4)).on(as_dataset(X, np.repeat([0, 1, 2], [129, 131, 130])))
        assert len(found.conflicts(np.arange(len(X)))) == 128 * 131


def test_the_prefilter_allows_for_noise_in_the_remainder(monkeypatch):
    """The points lie along the directions, so their remainders are rounding noise that exceeds their distance."""
    monkeypatch.setattr(prefilter, "_directions", lambda *_: np.array([[0.6, -0.8], [0.8, 0.6], [0, 0]]))
    for start in np.random.default_rng(5).integers(10**12, size=(12, 3)) * (1, 1, 0):
        X = np.repeat([start, start + np.array([2, 0, 0]), -2 * start], 128, axis=0)
        assert len(conflicts(as_dataset(X, np.repeat([0, 1, 2], 128)), Ball(1))) == 128**2
    assert conflicts(as_dataset(X[127:129], [0, 1]), Ball(1)) == [(0, 1)]


@pytest.mark.parametrize("half", [0.5, 0.75])
def test_the_tangent_charge_stays_below_the_root_that_defines_it(half):
    rng, constants, charged = np.random.default_rng(6), np.array([1, 0, half, 2 * half, 9]), 0
    for _ in range(300):
        squares, total = rng.uniform(0.2, 2, (3, 1)), rng.uniform(0.5, 3)
        if (charge := floors.tangent_charge(constants, 3, squares, 0, None, total, 0.0, None)) > 0:
            assert ((squares - charge ** (1 / half)) ** half).sum() >= total
            charged += 1
    assert charged > 100


@pytest.mark.parametrize("metric", BALLS)
def test_a_far_row_that_coarsens_the_floats_changes_no_verdict(metric):
    rng = np.random.default_rng(4)
    for size in (3, 4, 5) * 4:
        X = [*rng.integers(1000, size=(size, 3)).tolist(), [-(2**62) * 5] * 3]
        data, groups, radius = as_dataset(X, range(size + 1)), Groups.of([range(size)]), oracle.radius(X[:-1], metric)
        for limit in (radius, radius * (1 - HAIR)):
            geometry = Ball(0, metric).with_strength(limit).on(data)
            assert geometry.ceilings(groups, Finder(geometry)).finite[0] == (limit == radius)


def test_three_categories_can_meet_in_pairs_and_not_together():
    geometry = Ball(1, "hamming").on(as_dataset([[0, 0], [1, 1], [2, 2]], range(3), categorical=True))
    assert geometry.ceilings(Groups.of([(0, 1), (0, 1, 2)]), Finder(geometry)).finite.tolist() == [True, False]


def test_a_root_a_hair_from_the_grid_is_still_enclosed():
    for shift in (-1, 1):
        square = 1 + F(shift, 10**60)
        low, high = powers.power(square, F(1, 2))
        assert low**2 < square < high**2
    assert powers.power(F(9, 4), F(3, 2)) == (F(27, 8), F(27, 8))


def test_enclosures_are_the_neighbours_on_the_grid_whatever_the_precision_of_flint():
    root = math.isqrt(2 << 112)
    with flint.ctx.workprec(10):
        assert powers.power(F(2), F(1, 2)) == (F(root, 2**56), F(root + 1, 2**56))
        assert flint.ctx.prec == 10
    # So near the power 1, the longest pull alone counts, although intervals cannot tell the two apart.
    assert 3 - F(1, 10**15) < powers.holder_floor(F(3), [F(1), 1 - HAIR**2], 1 + HAIR**3, F(1)) <= 3


def test_a_budget_that_is_given_by_its_power():
    for threat, budget in [(Ball(eps_squared=2), 2**0.5), (Wasserstein(power=3, mean_cost=2), 1.2599210498948732)]:
        assert (threat.budget, threat.strength, threat.position) == (None, 2, budget)
        assert threat.with_strength(F(64)) == threat.with_budget({2: 8, 3: 4}[threat.degree])
        assert read_threat(threat.to_json()) == threat


def test_a_ball_has_one_radius():
    assert (Ball(eps_squared="9/4").eps, Ball(eps_squared=2).eps) == (F(3, 2), None)
    for arguments in ({"eps": 1, "eps_squared": 4}, {"eps_squared": 4, "metric": "l1"}, {"eps": 1, "metric": "l3"}):
        with pytest.raises(InputError):
            Ball(**arguments)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Penalty(1, 2, "cosine"), "balls only"),
        (lambda: Penalty(0), "positive"),
        (lambda: Penalty(1, 0.5), "1 or more"),
        (lambda: Penalty(1, 101), "limit"),
        (lambda: FiniteSpace([0, 1]), "matrix"),
        (lambda: FiniteSpace([[0, -1], [1, 0]]), "negative"),
        (lambda: FiniteSpace([[None, 1], [1, 0]]), "no zero"),
        (lambda: FiniteSpace([[0, 1], [1, 0]], [1, "1"]), "differ as text"),
        (lambda: FiniteSpace([[0]]).on(as_dataset([0, 5], [0, 1], categorical=True)), "row 1"),
        (lambda: FiniteSpace.from_distances([[0]], Penalty(1, 1.5)), "whole power"),
        (lambda: FiniteSpace.from_graph(networkx.Graph([(0, 1), (1, 2, {"weight": -1})]), Ball(1)), "edge"),
    ],
)
def test_threats_that_make_no_sense(make, words):
    with pytest.raises(InputError, match=words):
        make()


@pytest.mark.parametrize(
    ("metric", "spellings"),
    [("l2", ["L2", "euclidean", 2]), ("linf", ["Linf", "l_inf", "chebyshev", np.inf]), ("l1", ["L1", "Manhattan"])],
)
def test_the_usual_spellings_of_a_metric(metric, spellings):
    for spelling in spellings:
        assert Ball(1, spelling) == Ball(1, metric) and Penalty(1, 2, spelling) == Penalty(1, 2, metric)


def test_a_weight_may_be_a_function():
    graph = networkx.Graph([(0, 1, {"km": 3}), (1, 2, {"km": 4}), (2, 3, {"km": None})])
    space = FiniteSpace.from_graph(graph, Penalty(10, 1), weight=lambda a, b, edge: edge["km"])
    assert space.to_json()["costs"]["0"] == {"0": "0", "1": "3/10", "2": "7/10"}
    parallel = networkx.MultiGraph([(0, 1, {"km": 3}), (0, 1, {"km": 2})])
    space = FiniteSpace.from_graph(parallel, Penalty(10, 1), lambda a, b, edges: min(e["km"] for e in edges.values()))
    assert space.to_json()["costs"]["1"] == {"0": "1/5", "1": "0"}


def test_a_finite_space_states_its_costs_and_reads_whole_ones():
    space = FiniteSpace([[0, "1/4"], [2, 0]], ["west", "east"])
    assert "west->east costs 1/4, east->west costs 2" in space.describe()
    costs = {"west": {"west": 0, "east": "1/4"}, "east": {"west": 2, "east": 0}}
    assert read_threat(space.to_json() | {"costs": costs}) == space
    large, other = 1 - np.eye(9, dtype=int), 1 - np.eye(9, dtype=int)
    other[3, 4] = 0
    assert FiniteSpace(large).describe() != FiniteSpace(other).describe()


@pytest.mark.parametrize(
    ("metric", "power", "tau", "vectors", "cost"),
    [("l2", 1, 18, [-1, 0, 1], F(1, 3)), ("l1", 2, 54, [-1, 0, 1], F(1, 3)), ("l2", 3, 162, [-9, 0, 9], F(1, 3))],
)
def test_an_exactly_tight_separator_is_accepted(metric, power, tau, vectors, cost):
    """The three points cost exactly 1/3 together, and the potentials add up to exactly 4/3."""
    claim = {
        "format": 1,
        "threat": Penalty(tau, power, metric).to_json(),
        "lower": "0",
        "upper": "5/9",
        "potentials": ["4/9"] * 3,
        "groups": [],
        "witnesses": [{"rows": [0, 1, 2], "values": list(map(str, vectors))}],
    }
    assert verify(claim, [-3, 0, 3], list("abc")).upper == 1 - (1 + cost) / 3
    with pytest.raises(CertificateError):
        verify(claim | {"potentials": ["4/9", "4/9", str(F(4, 9) + HAIR)]}, [-3, 0, 3], list("abc"))


def test_rational_powers_are_exact():
    assert powers.power(F(8, 27), F(4, 3), F(5)) == (F(16, 405), F(16, 405))


def test_a_subnormal_entry_overflows_nothing():
    X, y, threat = [[0], [1e-310], [1], [2]], list("abcd"), Penalty(10, 1, "linf")
    assert solve(X, y, threat).risk == oracle.risk(X, y, threat)


@pytest.mark.parametrize("kind", [*BALLS, "hamming", ("l2", 2), "finite", "box", "table", "cosine"], ids=str)
def test_pair_values_are_those_of_the_conflicts(kind):
    for case in random_cases(4, kind):
        geometry, rows = case.threat.on(case.data), np.arange(len(case.y))
        first, second, values = geometry.conflicts(rows).pairs
        expected = np.full((len(rows), len(rows)), np.inf)
        expected[first, second] = expected[second, first] = values
        a, b = np.nonzero(np.not_equal.outer(case.data.labels, case.data.labels))
        assert geometry.pair_values(a, b).tolist() == expected[a, b].tolist()


def test_costs_along_a_graph():
    graph = networkx.Graph([("a", "b", {"weight": 0.1}), ("b", "c", {"weight": 0.2}), ("d", "e")])
    assert FiniteSpace.from_graph(graph, Ball(0.3)).to_json()["costs"]["a"] == {"a": "0", "b": "0", "c": "0"}
    assert FiniteSpace.from_graph(graph, Penalty(2)).to_json()["costs"]["a"] == {"a": "0", "b": "1/200", "c": "9/200"}
