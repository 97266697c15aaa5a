"""The plain checker on finite spaces and on costs with no closed form, and the bounds and the search that it uses."""

import copy
import itertools
import json
import random
from fractions import Fraction

import numpy as np
import oracle
import pytest
from cases import EXACT_PENALTIES, random_case, random_cases

from exactrisk import Ball, CertificateError, FiniteSpace, Penalty, Wasserstein, bundle, solve, verify
from exactrisk.data.dataset import as_dataset
from exactrisk.supplement import check as plain
from exactrisk.supplement.bundle import data_fields

HAIR = Fraction(1, 10**30)
BIT = Fraction(1, 10**5)  # more than the error of the package's enclosures, and of the oracle's floats
ENCLOSED = [
    *(("l2", power) for power in ("1", "3/2", "3")),
    *(("l1", power) for power in ("4/3", "2")),
    *(("linf", power) for power in ("3/2", "3")),
    ("hamming", "3/2"),
]
CORNERS = as_dataset([[0, 0, 1], [4, 1, 0], [1, 5, 2], [3, 3, 6]], list("abcd"))


def flaw(fields, data):
    """Why the plain checker refuses, or "" if it does not."""
    try:
        plain.check(fields, plain.Data(data_fields(data)))
    except plain.Flaw as error:
        return str(error)
    return ""


def accepted(fields, data):
    """The verdict of both checkers."""
    try:
        verdict = bool(verify(fields, data))
    except CertificateError:
        verdict = False
    assert (not flaw(fields, data)) is verdict, fields
    return verdict


def only_potentials(threat, potentials):
    fields = {"format": 2, "threat": threat.to_json(), "lower": 0, "upper": 1, "groups": []}
    return fields | {"potentials": list(map(str, potentials))}


def assert_tight(solution, data, step):
    """The certificate holds, but not with a better bound, nor with a higher potential for the heaviest row."""
    fields = solution.certificate.to_json()
    assert accepted(fields, data)
    assert not accepted(fields | {"lower": str(solution.lower + step)}, data)
    assert not accepted(fields | {"upper": str(solution.upper - step)}, data)
    row = max(range(len(data)), key=data.weights.__getitem__)
    raised = [str(g + step * (i == row)) for i, g in enumerate(solution.potentials)]
    assert not accepted(fields | {"potentials": raised}, data)


@pytest.mark.parametrize(("metric", "power"), ENCLOSED)
def test_penalties_and_wasserstein_balls(metric, power):
    for case in random_cases(3, (metric, Fraction(power)), rows=6, classes=4):
        solution = solve(case.data, case.threat)
        assert_tight(solution, case.data, BIT)
        assert abs(solution.lower - Fraction(oracle.risk(case.X, case.y, case.threat, case.weights))) < BIT
        radius = f"{float(case.threat.tau) ** (1 / float(case.threat.power)) / 3:.2g}"
        assert_tight(solve(case.data, Wasserstein(radius, power, metric)), case.data, BIT)


def test_finite_spaces():
    for case in random_cases(20, "finite", rows=7):
        solution = solve(case.data, case.threat)
        assert_tight(solution, case.data, HAIR)
        assert solution.risk == oracle.risk(case.X, case.y, case.threat, case.weights)
        if case.threat.hard:
            assert accepted(solve(case.data, case.threat, deterministic=True).certificate.to_json(), case.data)


def test_false_claims_about_a_finite_space():
    data = as_dataset([[0], [1]], ["a", "b"], categorical=True)
    together = {"lower": "1/2", "groups": [{"rows": [0, 1], "mass": "1/2"}]}
    assert accepted(only_potentials(FiniteSpace([[0, 0], [None, 0]]), [0, 0]) | together, data)
    assert not accepted(only_potentials(FiniteSpace([[0, None], [None, 0]]), [0, 0]) | together, data)
    priced = only_potentials(FiniteSpace([[0, 1], [1, 0]]), [1, 1])
    assert accepted(priced, data) and not accepted(priced | {"deterministic": True}, data)
    priced["threat"]["costs"]["0"]["1"] = "-1"
    assert "must cost 0" in flaw(priced, data)


@pytest.mark.parametrize(
    ("X", "names"),
    [([1.0, 2.0, 1.0], [1, 2]), ([1.0, 2.0, 1.0], [1.0, 2.0]), ([[0, 1], [1, 1], [0, 1]], [(0, 1), (1, 1)])],
    ids=["whole floats", "floats", "tuples"],
)
def test_a_bundle_names_each_rows_source(X, names, tmp_path, capsys):
    solution = solve(X, list("abb"), FiniteSpace([[0, "1/3"], ["1/2", 0]], names))
    bundle(solution.certificate, X, list("abb"), folder=tmp_path)
    assert json.loads((tmp_path / "data.json").read_text())["points"] == [[str(names[i])] for i in (0, 1, 0)]
    assert plain.main(tmp_path) == 0
    assert f"optimal risk = {solution.risk};" in capsys.readouterr().out


@pytest.mark.parametrize(("metric", "power"), ENCLOSED[:-1])
def test_witnesses_and_its_own_bounds(metric, power):
    cost = Fraction(oracle.cost(CORNERS.X, Penalty(1, power, metric)))
    threat = Penalty(round(8 * cost), power, metric)
    fields = solve(CORNERS, threat).certificate.to_json()
    moved = copy.deepcopy(fields)
    moved["groups"][0]["point"][0] = "10"
    assert accepted(fields, CORNERS) and not accepted(moved, CORNERS)
    del moved["groups"][0]["point"]
    assert "meeting point" in flaw(moved, CORNERS)

    # Equal potentials that only the group of all four can violate. The package would need a witness.
    under, over = (only_potentials(threat, [(1 + k * cost / threat.tau / 1000) / 4] * 4) for k in (999, 1001))
    assert not flaw(under, CORNERS)
    assert flaw(over, CORNERS).startswith("the potentials of rows [0, 1, 2, 3] exceed")
    for values in ([-1, 0, 0, 1, 0, 0] + [0] * 6, [0] * 12, [0, 0, 0, 9, 0, 0] + [0] * 6):  # weak, empty, unbalanced
        assert not accepted(over | {"witnesses": [{"rows": [0, 1, 2, 3], "values": values}]}, CORNERS)


def test_an_undecided_group_is_refused_as_such():
    data = as_dataset([[0, 0], [1, 0], [0, 1]], list("abc"))  # their cost is sqrt(2 + sqrt(3))
    cost = plain.raised(2 + plain.raised(Fraction(3), Fraction(1, 2)), Fraction(1, 2))
    fields = only_potentials(Penalty(10, 1), [(1 + cost / 10 + Fraction(1, 10**60)) / 3] * 3)
    assert flaw(fields, data).startswith("it is undecided whether the potentials of rows [0, 1, 2]")


@pytest.mark.parametrize("change", [{"kind": "rotation"}, {"metric": "l3"}, {"metric": "cosine"}], ids=str)
def test_an_unknown_threat_is_refused_by_name(change):
    fields = only_potentials(Penalty(1), [0] * 4)
    fields["threat"] |= change
    assert "does not cover" in flaw(fields, CORNERS) and str(*change.values()) in flaw(fields, CORNERS)


def test_powers_are_enclosed_and_exact_where_rational():
    rng = random.Random(0)
    for _ in range(60):
        base = Fraction(rng.randint(1, 10**6), rng.randint(1, 10**6)) * Fraction(10) ** rng.choice([-200, 0, 0, 50])
        exponent = Fraction(rng.randint(1, 30), rng.randint(1, 12))
        low, high = (plain.raised(base, exponent, up) for up in (False, True))
        assert low**exponent.denominator <= base**exponent.numerator <= high**exponent.denominator
        assert high - low <= low / 2**400
        if 10**-9 < base < 10**9:
            for up in False, True:
                assert plain.raised(base**exponent.denominator, exponent, up) == base**exponent.numerator
    long = Fraction("1.2345678901234567")
    assert plain.raised(1, long, True) == 1
    assert float(plain.raised(2, long)) == pytest.approx(2 ** float(long), rel=1e-15)


@pytest.mark.parametrize("kind", [*EXACT_PENALTIES, ("hamming", 2), "l2", "finite"], ids=str)
def test_the_search_finds_the_one_worst_group(kind):
    """Random potentials are scaled until the first group is violated, which no pruning may then hide."""
    for seed in range(12):
        case, rng = random_case(seed, kind, rows=8, classes=7), random.Random(seed)
        g = [Fraction(rng.randint(3, 9)) for _ in case.y]
        costs = oracle.groups(case.X, case.y, case.threat)
        scale = min((1 + cost) / sum(g[i] for i in group) for group, cost in costs.items())
        assert not flaw(only_potentials(case.threat, [x * scale for x in g]), case.data), case
        assert flaw(only_potentials(case.threat, [x * (scale + HAIR) for x in g]), case.data), case


def test_long_runs_show_progress_on_standard_error(tmp_path, capsys, monkeypatch):
    bundle(solve(np.eye(3), list("abc"), Ball("3/4")).certificate, np.eye(3), list("abc"), folder=tmp_path)
    assert plain.main(tmp_path) == 0
    quick = capsys.readouterr()
    monkeypatch.setattr(plain, "monotonic", itertools.count(step=3).__next__)
    assert plain.main(tmp_path) == 0
    slow = capsys.readouterr()
    assert not quick.err and slow.out == quick.out
    assert "checked 2 of 3 rows' potentials" in slow.err


@pytest.mark.parametrize("values", [[-1, 0, 1], [-1] * 3 + [0] * 3 + [1] * 3], ids=["narrow", "wide"])
def test_a_witness_needs_one_number_for_each_cell(values):
    """Broadcast over the features, these vectors would prove a cost above the true one, which is 0.283."""
    data = as_dataset([[0, 0], [1, 1], [2, 2]], list("abc"))
    fields = only_potentials(Penalty(10, 1), ["0.44"] * 3)
    assert "exceed 1 plus their cost" in flaw(fields, data)
    with pytest.raises(plain.DAMAGE, match="reshape"):
        flaw(fields | {"witnesses": [{"rows": [0, 1, 2], "values": values}]}, data)


@pytest.mark.parametrize("threat", [Ball(3), Penalty(20), Wasserstein(1)], ids=repr)
def test_unknown_keys_of_a_threat_are_ignored(threat):
    fields = solve(CORNERS, threat).certificate.to_json()
    assert accepted(fields | {"threat": fields["threat"] | {"note": "mine"}}, CORNERS)
