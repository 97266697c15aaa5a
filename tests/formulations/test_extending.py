"""Constraints of the user's own, the integer program, large programs and pickles."""

import json
import pickle
import random
from fractions import Fraction as F
from itertools import combinations, product

import pytest
from cases import BALL_CASES, random_cases
from scipy.optimize import linprog
from test_programs import TRIANGLE, methods

from exactrisk import Ball, InputError, Penalty, conflict_graph, load, program, solve
from exactrisk.runtime.watch import Stopped


def test_a_constraint_gives_fractions_and_a_dual():
    plain = program(*TRIANGLE, Ball(4))
    lp = plain.with_constraint({"m_0_1_2": "1/2"}, "<=", "1/20", name="few_triples")
    optimum = lp.solve()
    assert optimum["m_0_1_2"] == F(1, 10) and optimum.objective == optimum.dual_objective == F(9, 20)
    assert optimum.multiplier("few_triples") == -1 and optimum.dual()["y_few_triples"] == F(1, 2)
    assert lp.dual().solve().objective == F(9, 20) and lp.dual().dual() is lp
    assert plain.solve().objective == F(1, 3) and "few_triples" in str(lp)


@pytest.mark.parametrize("seed", range(30))
def test_any_constraints_on_either_side(seed):
    rng = random.Random(seed)
    (case,) = random_cases(seed + 1, rows=4, classes=2 + seed % 2)[seed:]
    lp = program(case.X, case.y, case.threat, method=rng.choice(methods(case)))
    lp = lp.dual() if seed % 3 else lp
    costs, rows = lp.lp.costs.floats(), lp.lp.matrix.toarray().tolist()
    senses, rhs, free, names = list(lp.lp.senses), list(lp.lp.rhs.floats()), lp.lp.free, list(lp.variables)
    for _ in range(2):
        terms = {name: rng.choice([1, -2, F(1, 3), rng.random()]) for name in rng.choices(names, k=2)}
        sense, bound = rng.choice(["<=", "=", ">="]), rng.choice([0, F(1, 7), rng.random() / 5])
        lp = lp.with_constraint(terms, sense, bound)
        rows, senses, rhs = [*rows, [terms.get(name, 0) for name in names]], [*senses, sense[0]], [*rhs, bound]
    sides = [(k, sign) for k, sense in enumerate(senses) for sign in {"<": [1], ">": [-1], "=": [1, -1]}[sense]]
    direction = -1 if lp.lp.maximize else 1
    theirs = linprog(
        direction * costs,
        [[sign * x for x in rows[k]] for k, sign in sides],
        [sign * rhs[k] for k, sign in sides],
        bounds=[(None if loose else 0, None) for loose in free],
    )
    if theirs.status == 2:
        for side in (lp, lp.dual()):
            with pytest.raises(InputError, match="no feasible solution"):
                side.solve()
    else:
        optimum = lp.solve()
        assert lp.value(optimum.values) == lp.dual().value(optimum.duals) == pytest.approx(direction * theirs.fun)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (({"m_9": 1}, "<=", 0), "no variable"),
        (([1, 2], "<=", 0), "map variables"),
        (({"m_0": 1}, "<", 0), "sense"),
        (({"m_0": "a"}, "<=", 0), "number"),
        (({"m_0": 1}, "<=", 0, "weight_0"), "taken"),
        (({"m_0": 1}, "<=", 0, "End"), "LP files"),
        (({"m_0": 1}, "<=", 0, "a\nb"), "letters"),
    ],
)
def test_a_bad_constraint_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        program(*TRIANGLE, Ball(3)).with_constraint(*arguments)


@pytest.mark.parametrize("case", [case for case in BALL_CASES if len(case.y) <= 7], ids=str)
def test_the_integer_program_against_every_set(case):
    graph, weights = conflict_graph(case.data, case.threat), list(case.data.weights)
    chosen = ([row for row in graph if flags[row]] for flags in product([0, 1], repeat=len(graph)))
    sets = [rows for rows in chosen if not any(graph.has_edge(*pair) for pair in combinations(rows, 2))]
    lp = program(case.data, case.threat, deterministic=True)
    optimum = lp.solve()
    assert lp.value(optimum.values) == max(sum(weights[row] for row in rows) for rows in sets)
    assert lp.convert(solve(case.data, case.threat, deterministic=True)).risk == optimum.risk
    assert lp.with_constraint({lp.variables[0]: 1}, ">=", 0).solve().risk == optimum.risk
    assert lp.relaxed().solve().risk <= case.risk <= optimum.risk


def test_the_integer_program_has_no_dual_and_needs_a_ball():
    lp = program(*TRIANGLE, Ball(3), weights=[5, 4, 3], deterministic=True)
    assert lp.with_constraint({"g_0": 1}, "=", 0).solve().nonzero() == {"g_1": 1}
    assert lp.relaxed().dual().solve().objective == F(1, 2)
    for call in (
        lp.dual,
        lp.with_constraint({"g_0": 2}, "=", 1).solve,
        lambda: lp.convert(solve(*TRIANGLE, Ball(3), weights=[5, 4, 3])),
        lambda: program(*TRIANGLE, Penalty(1), deterministic=True),
        lambda: program(*TRIANGLE, Ball(3), method="mot", deterministic=True),
    ):
        with pytest.raises(InputError):
            call()


@pytest.mark.parametrize("method", ["barycenter", "stratified", "multimarginal", "lifted", "mot", "strassen"])
def test_programs_and_their_results_can_be_pickled(method):
    solution = solve([0, 1, 2, 5], list("abab"), Ball(1), method=method)
    lp = solution.details.program.dual()
    lp = lp.with_constraint({lp.variables[0]: 0.1234567891}, "<=", 1)
    assert str(pickle.loads(pickle.dumps(lp))) == str(lp)
    copy = pickle.loads(pickle.dumps(solution))
    assert copy.details.primal.nonzero() == solution.details.primal.nonzero()
    assert copy.details.program.dual().solve().risk == copy.risk == solution.risk
    assert copy.barycenter == solution.barycenter


def test_a_program_is_a_result():
    lp = program(TRIANGLE[0], ["<a>", "b", "c"], Ball(3), method="barycenter").dual()
    saved = json.loads(json.dumps(lp.to_json()))
    rows = [[0] * len(saved["variables"]) for _ in saved["constraints"]]
    for row, column, factor in saved["matrix"]:
        rows[row][column] = factor
    bounds = [(None if free else 0, None) for free in saved["free"]]
    best = linprog([-float(F(x)) for x in saved["costs"]], rows, [float(F(x)) for x in saved["rhs"]], bounds=bounds)
    assert saved["maximize"] and set(saved["senses"]) == {"<"} and -best.fun == pytest.approx(1 / 2)
    assert "maximize" in lp._repr_html_() and "&lt;a&gt;" in lp._repr_html_()


@pytest.mark.parametrize("method", ["barycenter", "stratified", "multimarginal"])
def test_a_large_program_starts_at_the_default_optimum_and_is_checked(method):
    lp = program(load("digits", per_class=50), Ball(18 if method == "multimarginal" else 17), method=method)
    optimum = lp.solve()
    assert lp.value(optimum.values) == lp.dual().value(optimum.duals)


def test_an_explicit_method_that_is_cut_short_has_good_bounds(monkeypatch):
    def never(*_):
        raise Stopped

    monkeypatch.setattr("exactrisk.formulations.barycenter.Barycenter.build", never)
    solution = solve(load("iris"), Ball(0.25, "linf"), method="barycenter", time_limit=600)
    assert solution.risk == F(19, 150)
