"""The deterministic optimum: against brute force, against NetworkX, and cut short."""

import json
import random
from fractions import Fraction
from itertools import combinations, islice

import networkx
import numpy as np
import oracle
import pytest
from cases import CASES, random_cases

from exactrisk import Ball, FiniteSpace, Penalty, load, solve, verify
from exactrisk.cli import main
from exactrisk.errors import CertificateError, InputError, NotOptimalError
from exactrisk.ledger.ledger import Ledger
from exactrisk.proof.tree import Branch
from exactrisk.runtime.watch import Stopped
from exactrisk.solvers.deterministic import solver
from exactrisk.solvers.deterministic.branching import Case
from exactrisk.solvers.randomized import dense

KNOWN = [case for case in CASES if case.deterministic_risk is not None]
RANDOM = [case for kind in ("l2", "linf", "l1", "hamming") for case in random_cases(15, kind, rows=10, classes=6)]
WEIGHTS = {
    "equal": lambda rng: 1,
    "small": lambda rng: rng.randint(3, 6),
    "near ties": lambda rng: 10**25 + rng.randint(0, 3),
    "far apart": lambda rng: rng.choice([0, 1, 2, 10**12, 10**12, 10**12 + 1, 10**12]),
}


def as_problem(graph):
    """Any graph is a conflict graph: each node has its own label, and each edge is a location."""
    places = [(node,) for node in graph] + list(graph.edges)
    costs = [[0 if node in place else None for place in places] for node in graph]
    return [[node] for node in graph], list(graph), FiniteSpace(costs)


def heaviest(graph, weights):
    others = networkx.complement(graph)
    networkx.set_node_attributes(others, dict(enumerate(weights)), "weight")
    return networkx.max_weight_clique(others)[1]


def stubborn():
    """A graph that no cover by cliques and cycles settles."""
    return networkx.gnp_random_graph(45, 0.3, seed=0)


@pytest.mark.parametrize("case", KNOWN, ids=str)
def test_known_cases(case):
    solution = solve(case.data, case.threat, deterministic=True)
    assert solution.risk == verify(solution.certificate, case.data).risk == case.deterministic_risk
    assert verify(solution.details.randomized.certificate, case.data).risk == case.risk
    assert solution.details.price == case.deterministic_risk - case.risk


@pytest.mark.parametrize("case", RANDOM, ids=str)
def test_brute_force(case):
    solution = solve(case.data, case.threat, deterministic=True)
    assert solution.risk == oracle.deterministic_risk(case.X, case.y, case.threat, case.weights)
    assert verify(solution.certificate, case.data).risk == solution.risk


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("seed", range(4))
def test_any_graph(seed, kind):
    rng = random.Random(seed)
    parts = [networkx.gnp_random_graph(count, 0.2 + seed / 10, seed=seed) for count in (24, 7)]
    graph = networkx.disjoint_union_all([*parts, networkx.complement(networkx.cycle_graph(7))])
    weights = [WEIGHTS[kind](rng) for _ in graph]
    X, y, space = as_problem(graph)
    solution = solve(X, y, space, weights=weights, deterministic=True)
    assert solution.risk == 1 - Fraction(heaviest(graph, weights), sum(weights))
    assert verify(solution.certificate, X, y, weights=weights).risk == solution.risk


def test_every_branch_is_needed_and_the_run_repeats():
    X, y, space = as_problem(graph := stubborn())
    solution = solve(X, y, space, deterministic=True)
    assert solution.risk == 1 - Fraction(heaviest(graph, [1] * 45), 45)
    assert any(isinstance(node, Branch) for node in solution.certificate.tree)
    fields = solution.certificate.to_json()
    assert fields == solve(X, y, space, deterministic=True).certificate.to_json()
    for gap in range(len(fields["tree"])):
        with pytest.raises(CertificateError, match="tree"):
            verify(fields | {"tree": fields["tree"][:gap] + fields["tree"][gap + 1 :]}, X, y)


def test_a_search_cut_short_leaves_an_interval_that_can_start_another(monkeypatch):
    X, y, space = as_problem(graph := stubborn())
    risk, search, lowers = 1 - Fraction(heaviest(graph, [1] * 45), 45), Case.search, []
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "checkpoint_is_due", lambda self: True)
        for steps in (0, 1, 4, 9):

            def cut_short(case, data, steps=steps):
                yield from islice(search(case, data), steps)
                raise Stopped

            patch.setattr(Case, "search", cut_short)
            partial = solve(X, y, space, deterministic=True)
            proof = verify(partial.certificate, X, y)
            assert proof.lower < risk <= proof.upper and proof.deterministic
            lowers.append(proof.lower)
    assert lowers == sorted(lowers) and lowers[0] < lowers[-1] and partial.certificate.tree
    with pytest.raises(NotOptimalError):
        _ = partial.risk
    assert solve(X, y, space, deterministic=True, start=partial.certificate).risk == risk


@pytest.mark.parametrize("path", ["after the crown", "on a table", "in batches"])
def test_early_bounds_hold_and_do_not_change_the_optimum(path, monkeypatch):
    data = load("digits", per_class=12)
    data = data.with_weights(np.arange(len(data)) % 3)
    risk = solve(data, Ball(23), deterministic=True).risk
    monkeypatch.setattr(solver, "CROWDED", 0)
    monkeypatch.setattr(dense, "is_worth_a_head_start", lambda *_: path != "after the crown")
    monkeypatch.setattr(dense, "BATCH", 50 if path == "in batches" else 500)
    assert verify(solve(data, Ball(23), deterministic=True).certificate, data).risk == risk

    def stop(*_):
        raise Stopped

    monkeypatch.setattr(Case, "search", stop)
    early = verify(solve(data, Ball(23), deterministic=True).certificate, data)
    assert early.lower <= risk <= early.upper and (path == "in batches" or early.upper - early.lower < 0.03)


def test_a_gap_stops_a_hard_run():
    solution = solve(load("digits"), Ball(24), deterministic=True, gap=0.03)
    proof = verify(solution.certificate, "digits")
    assert 0.79 < proof.lower <= proof.upper <= proof.lower + Fraction(3, 100) and proof.upper < 0.86


def test_no_time_at_all_still_proves_something():
    solution = solve(load("iris"), Ball(0.5), deterministic=True, time_limit=0)
    proof = verify(solution.certificate, "iris")
    assert (proof.lower, proof.upper, proof.deterministic) == (0, Fraction(2, 3), True)


def test_either_kind_of_certificate_starts_the_other():
    X, y, ball = np.eye(3), [0, 1, 2], Ball(0.75)
    randomized, fixed = solve(X, y, ball), solve(X, y, ball, deterministic=True)
    assert solve(X, y, ball, deterministic=True, start=randomized.certificate).risk == Fraction(2, 3)
    assert solve(X, y, ball, start=fixed.certificate).risk == Fraction(1, 2)
    for eps, risk in ((0.5, 0), (0.9, Fraction(2, 3))):  # the tree of one budget need not hold at another
        assert solve(X, y, Ball(eps), deterministic=True, start=fixed.certificate).risk == risk


def test_digits():
    data = load("digits")
    solution = solve(data, Ball(16), deterministic=True)
    # SciPy's MIP on the maximal cliques finds the same 509.
    assert verify(solution.certificate, data).risk == Fraction(509, 1797)
    assert solution.details.price == Fraction(5, 2 * 1797)
    rows = np.flatnonzero(solution.potentials.numerators)
    points, labels = data.X[rows].reshape(len(rows), -1).astype(int), data.y[rows]
    for a, b in combinations(range(10), 2):
        gaps = points[labels == data.classes[a], None] - points[labels == data.classes[b]]
        assert np.square(gaps).sum(axis=2).min() > 32**2


def test_the_classifier_tosses_no_coin_and_defends_its_rows():
    data, rng = load("iris"), np.random.default_rng(0)
    solution = solve(data, Ball(0.8, "linf"), deterministic=True)
    rows = np.repeat(np.flatnonzero(solution.potentials.numerators), 20)
    attacked = data.X[rows] + rng.choice([-0.799, 0, 0.799], (len(rows), 4))
    assert (solution.classifier.predict(attacked) == data.y[rows]).all()
    anywhere = np.concatenate([attacked, solution.attack.points, rng.normal(4, 5, (500, 4))])
    assert set(solution.classifier.predict_proba(anywhere).ravel()) == {0, 1}


def test_a_budget_that_joins_everything():
    assert solve(load("wine"), Ball(10**4), deterministic=True).risk == Fraction(107, 178)


@pytest.mark.parametrize("threat", [Penalty(1), FiniteSpace([[0, 1], [1, 0]])], ids=repr)
def test_soft_threats_are_refused(threat):
    with pytest.raises(InputError, match="free or impossible"):
        solve([[0], [1]], [0, 1], threat, deterministic=True)


def test_the_command_line_says_deterministic(tmp_path, capsys):
    data, proof = tmp_path / "corners.npz", tmp_path / "proof.json"
    np.savez(data, X=np.eye(3), y=[0, 1, 2])
    solving = ["solve", str(data), "--eps", "0.75", "--deterministic", "--certificate", str(proof)]
    for words in (solving, ["verify", str(proof), str(data)]):
        assert main(words) == 0
        assert "Optimal deterministic risk: 2/3" in capsys.readouterr().out
        assert main([*words, "--json"]) == 0
        printed = json.loads(capsys.readouterr().out)
        assert (printed["deterministic"], printed["risk"]) == (True, "2/3")
        assert printed.get("price_of_not_randomizing") == ("1/6" if words is solving else None)
