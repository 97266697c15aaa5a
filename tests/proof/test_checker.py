"""The checker accepts valid proofs, whoever wrote them, and names the flaw in the others."""

import json
import math
import random
import subprocess
import sys
from fractions import Fraction

import numpy as np
import oracle
import pytest
from cases import BALLS, EXACT_PENALTIES, random_cases
from checkers import DATA, FOLDER, stored, verify

from exactrisk import Ball, CertificateError, NotOptimalError, Penalty, Wasserstein, load, solve
from exactrisk.data.dataset import as_dataset
from exactrisk.data.rationals import Rationals
from exactrisk.proof.check import potentials_bound
from exactrisk.proof.conflicts import ConflictStore
from exactrisk.threats.base import Witnesses

HAIR = Fraction(1, 10**30)
CORNERS = np.eye(3, dtype=int), "abc"  # at 3/4 each two can meet, and the three cannot


def sets(*entries):
    return [{"rows": list(rows), "mass": str(mass)} for rows, mass in entries]


def claim(threat, lower, upper, potentials, *groups, **more):
    numbers = {"lower": str(lower), "upper": str(upper), "potentials": list(map(str, potentials))}
    return {"format": 1, "threat": threat.to_json(), "groups": sets(*groups), **numbers, **more}


def check(fields, X, y, weights=None):
    return verify(fields, X, list(y), weights=weights)


def refused(flaw, fields, X, y, weights=None):
    with pytest.raises(CertificateError, match=flaw):
        check(fields, X, y, weights)


TRIANGLE = claim(Ball("3/4"), "1/2", "1/2", ["1/2"] * 3, ((0, 1), "1/6"), ((2, 1), "1/6"), ((0, 2), "1/6"))


@pytest.mark.parametrize("name", DATA)
def test_saved_certificates_still_open_and_their_bounds_cannot_be_improved(name):
    fields = stored(name)
    proof = verify(fields, **DATA[name])
    assert (proof.lower, proof.upper) == (Fraction(fields["lower"]), Fraction(fields["upper"]))
    assert json.loads(json.dumps(proof.certificate.to_json())) == fields
    for key, bound in (("lower", proof.lower + HAIR), ("upper", proof.upper - HAIR)):
        with pytest.raises(CertificateError, match="not the stated"):
            verify(fields | {key: str(bound)}, **DATA[name])


def test_verify_imports_no_solver():
    script = f"""
import json, sys
from exactrisk import verify
from exactrisk.cli import main
for name, data in json.load(open("data.json")).items():
    verify(name + ".json", **data)
assert main(["verify", "options.json", "iris"]) == 0
solvers = {("highspy", "scipy.optimize", "cvxpy", "pyomo", "exactrisk.lp", "exactrisk.solvers")}
sys.exit(", ".join(name for name in solvers if name in sys.modules) or 0)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=FOLDER, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"lower": 0.5, "upper": "5e-1", "comment": "unknown keys are ignored"},
        {"groups": [*TRIANGLE["groups"], *sets(((0, 1, 2), 0))]},
        {"groups": [*TRIANGLE["groups"][1:], *sets(((0, 1), "1/12"), ((1, 0), "1/12"))]},
        {"threat": {"kind": "ball", "metric": "l2", "eps_squared": "1/2"}},
        {"tree": "not read without the flag"},
    ],
    ids=str,
)
def test_proofs_written_by_hand(change):
    assert check(json.loads(json.dumps(TRIANGLE | change), parse_float=str), *CORNERS).risk == Fraction(1, 2)


@pytest.mark.parametrize(
    "change",
    [
        {"lower": "1/3"},
        {"upper": "2"},
        {"lower": "0", "groups": []},
        {"upper": "1", "potentials": [1, -1, 0]},
        {"lower": 0, "upper": 1, "groups": [], "potentials": [0] * 3, "threat": Penalty(1).to_json() | {"tau": 3}},
    ],
    ids=str,
)
def test_weaker_bounds_are_accepted_as_stated(change):
    fields = TRIANGLE | change
    proof = check(fields, *CORNERS)
    assert (proof.status, proof.lower, proof.upper) == ("bounded", *(Fraction(fields[k]) for k in ("lower", "upper")))
    with pytest.raises(NotOptimalError):
        _ = proof.risk


@pytest.mark.parametrize(
    ("flaw", "change"),
    [
        (r"rows \[0, 1, 2\] cannot meet", {"groups": sets(((0, 1, 2), "1/3"))}),
        ("cannot meet", {"threat": Ball(eps_squared=Fraction(1, 2) - HAIR).to_json()}),
        (r"rows \[0, 1, 2\] add up to 3/2", {"threat": Ball(eps_squared="2/3").to_json()}),
        (r"rows \[0, 1\] add up to", {"potentials": [str(Fraction(1, 2) + HAIR), "1/2", "0"]}),
        (r"rows \[1, 2\] add up to 2", {"potentials": ["-1", "1", "1"]}),
        ("row 0 is .* exceeds 1", {"potentials": [str(1 + HAIR), "0", "0"]}),
        ("2 potentials, but the data has 3", {"potentials": ["1/2"] * 2}),
        ("4 potentials, but the data has 3", {"potentials": ["1/2"] * 4}),
        ("masses of row 2 add up to 0", {"groups": sets(((0, 1), "1/3"))}),
        ("masses of row 0 add up to", {"groups": [*TRIANGLE["groups"], *sets(((0,), HAIR))]}),
        ("negative mass", {"groups": sets(((0, 1), "1/3"), ((1, 2), "1/3"), ((1,), "-1/3"))}),
        ("two members with one label", {"groups": sets(((0, 0), "1/6"), ((1, 2), "1/3"))}),
        ("beyond the data", {"groups": [*TRIANGLE["groups"], *sets(((0, 3), 0))]}),
        ("at least 0, not the stated", {"groups": [], "lower": str(HAIR)}),
        ("format is 3", {"format": 3}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_forgeries(flaw, change):
    refused(flaw, TRIANGLE | change, *CORNERS)


def test_other_data_labels_or_weights():
    X, y = CORNERS
    refused("cannot meet", TRIANGLE, X * Fraction(11, 10), y)
    refused("add up to 3/2", TRIANGLE, X * Fraction(9, 10), y)
    refused("one label", TRIANGLE, X, "aba")
    refused("its weight is", TRIANGLE, X, y, [1, 1, 1 + HAIR])
    assert check(TRIANGLE, X[::-1] + 7, "zxy", [5, 5, 5]).risk == Fraction(1, 2)  # no fingerprint is needed


def test_a_refusal_says_how_the_certificate_read_its_data():
    with pytest.raises(CertificateError, match="made with `priors="):
        verify(stored("options"), load("iris", priors="equal"))
    fields = TRIANGLE | {"data": {"reading": "short decimals"}}
    refused("read the numbers as 'short decimals'", fields, 2 * CORNERS[0], "abc")


@pytest.mark.parametrize("metric", BALLS)
def test_potentials_that_violate_one_group_that_the_solver_never_listed(metric):
    # Two far points and the corners, whose triple is the only violated group once the budget admits it.
    X, y = [[9, 9, 9], *CORNERS[0].tolist(), [-9, 9, 9]], "aabcb"
    radius = {"l2": Fraction(2, 3), "linf": Fraction(1, 2), "l1": Fraction(1)}[metric]
    potentials = [1, Fraction(1, 3), Fraction(1, 3) + HAIR, Fraction(1, 3), 1]
    refused(r"rows \[1, 2, 3\] add up", claim(Ball(0, metric).with_strength(radius), 0, 1, potentials), X, y)
    assert check(claim(Ball(0, metric).with_strength(radius - HAIR), 0, 1, potentials), X, y).upper == 1


def test_a_violated_group_of_ten_whose_parts_are_all_sound():
    potentials = [Fraction(1, 10)] * 9 + [Fraction(1, 10) + HAIR]
    X = np.eye(10, dtype=int)
    refused("8, 9. add up", claim(Ball(eps_squared="9/10"), 0, 1, potentials), X, range(10))
    assert check(claim(Ball(eps_squared=Fraction(9, 10) - HAIR), 0, 1, potentials), X, range(10)).upper == 1


def test_distances_that_single_precision_would_round_up():
    # An acute triangle in a circle of radius 5 s. Its squared sides are 64 s^2 and twice 80 s^2.
    s, potentials = 4_001, ["1/2"] * 3
    assert int(np.float32(80 * s**2)) > 80 * s**2
    X = s * np.array([[-4, -3], [4, -3], [0, 5]])
    refused(r"rows \[0, 1, 2\] add up", claim(Ball(5 * s), 0, 1, potentials), X, "abc")
    assert check(claim(Ball(5 * s - HAIR), 0, 1, potentials), X, "abc").upper == 1


@pytest.mark.parametrize("kind", [*BALLS, "hamming", *EXACT_PENALTIES, "finite"], ids=str)
def test_the_checker_agrees_with_brute_force_at_the_edge_of_feasibility(kind):
    """Each potential in turn rises as far as every group allows, and then by a hair more."""
    for case in random_cases(8, kind, rows=7, classes=3 if kind == "l1" else 5):
        rng, costs, data = random.Random(case.name), oracle.groups(case.X, case.y, case.threat), case.data
        g = [Fraction(rng.randint(0, 7), 37) for _ in case.y]
        for row in rng.sample(range(len(g)), len(g)):
            g[row] += min(1 + c - sum(g[i] for i in group) for group, c in costs.items() if row in group)
            assert verify(claim(case.threat, 0, 1, g), data).upper == 1, case
            with pytest.raises(CertificateError, match="potential"):
                verify(claim(case.threat, 0, 1, [x + HAIR * (i == row) for i, x in enumerate(g)]), data)


def test_twins_and_rows_without_weight_are_checked_too():
    X, y, ball = [[0], [0], [0], [1]], "aaab", Ball(1)
    refused(r"rows \[1, 3\] add up to 2", claim(ball, 0, "1/2", [0, 1, 0, 1]), X, y)
    refused(r"rows \[2, 3\]", claim(ball, 0, 1, [0, -1, "2/3", "1/2"]), X, y)
    refused("one label", claim(ball, "1/2", 1, [0] * 4, ((0, 1), "1/4"), ((2, 3), "1/4")), X, y)
    refused("at most 3/4", claim(ball, 0, "1/4", [1, 0, 0, 0]), X, y)
    refused(r"rows \[0, 1\]", claim(Ball(0), 0, 1, [1, 1]), [[0], [0]], "ab")  # one point, but no twins
    refused(r"rows \[0, 3\]", claim(ball, 0, 1, [1, 0, 0, 1]), X, y, [0, 1, 0, 1])
    refused("its weight is 0", claim(ball, 0, 1, [0] * 4, ((0, 3), "1/2")), X, y, [0, 1, 0, 1])


def test_the_attack_pays_for_its_moves():
    X, y, threat = [[-3], [0], [3]], "abc", Penalty(15)
    assert check(claim(threat, "4/15", 1, [0] * 3, ((0, 1, 2), "1/3")), X, y).lower == Fraction(4, 15)
    refused("at least 4/15", claim(threat, "2/3", 1, [0] * 3, ((0, 1, 2), "1/3")), X, y)
    # The outer pair costs more than 1, and still the triple is violated.
    refused(r"rows \[0, 1, 2\] .* a cost of 6/5", claim(threat, 0, 1, [1, "3/10", 1]), X, y)


def test_an_irrational_allowance_is_rounded_against_each_bound():
    # The pair costs 2 * 4^(3/2) = 16 and the allowance is 2^(3/2), so the risk is sqrt(2) / 8.
    X, y, threat = [[0], [8]], "ab", Wasserstein(2, "3/2")
    below = Fraction(math.isqrt(2 * 10**60), 8 * 10**30)
    above, room = below + HAIR, Fraction(1, 10**12)

    def between(lower, upper):
        rest = Fraction(1, 2) - lower
        return claim(threat, lower, upper, [1, 1], ((0, 1), lower), ((0,), rest), ((1,), rest), multiplier="1/16")

    assert check(between(below - room, above + room), X, y).status == "bounded"
    refused("the mean cost is", between(above, above + room), X, y)
    refused("the potentials prove", between(below - room, below), X, y)


@pytest.mark.parametrize(
    ("name", "flaw", "values"),
    [
        ("l1", "no witness shows that they cannot meet", None),
        ("l1", "no witness shows", [1, 1, 1, 1, 1]),
        ("l1", "no witness shows", [0, 0, 0, 0, 0]),
        ("l1", "no witness shows", [0, 1, 1, 0, 0]),  # proves a mean distance of exactly eps
        ("l1", "none negative", [1, 1, 2, 1, -1]),
        ("l1", "one weight a row", [1, 1, 2, 1]),
        ("penalty-enclosed", "no witness shows", None),
        ("penalty-enclosed", "no witness shows", [-1, -1, 1, 0, 0, 1]),
        ("penalty-enclosed", "no witness shows", [0] * 6),
        ("penalty-enclosed", "do not sum to 0", [0, 0, 1, 0, 0, 1]),
        ("penalty-enclosed", "do not sum to 0", [-1, 0, 1, 0, 0, 1]),
        ("penalty-enclosed", "one vector a row", [1, -1]),
    ],
)
def test_missing_and_false_separators(name, flaw, values):
    fields = stored(name)
    fields["witnesses"] = [fields["witnesses"][0] | {"values": values}] if values else []
    refused(flaw, fields, **DATA[name])


@pytest.mark.parametrize(
    ("name", "flaw", "point"),
    [
        ("l1", "without its meeting point", None),
        ("l1", "cannot meet", ["0", "1", "1/2", "1", str(Fraction(1, 2) + HAIR)]),
        ("l1", "4 coordinates", [0, 1, 1, 1]),
        ("penalty-enclosed", "without its meeting point", None),
        ("penalty-enclosed", "the attack proves", [1, 1]),
    ],
)
def test_missing_and_false_meeting_points(name, flaw, point):
    fields = stored(name)
    del fields["groups"][0]["point"]
    fields["groups"][0] |= {"point": point} if point else {}
    refused(flaw, fields, **DATA[name])


def test_a_separator_serves_only_the_groups_that_hold_its_rows():
    X = [*DATA["l1"]["X"], [0, 1, "1/2", 1, "1/2"]]  # the last row meets with rows 0, 1, 2 and 4
    fields = stored("l1") | {"groups": [], "lower": "0", "upper": "1"}
    refused(r"rows \[0, 1, 2, 4, 5\]", fields | {"potentials": ["1/4"] * 3 + ["0", "1/4", "1/4"]}, X, "abcdef")


def test_a_budget_that_joins_everything_is_refused_before_the_conflicts_are_listed(monkeypatch):
    fields = solve(load("iris"), Ball(0)).certificate.to_json() | {"threat": Ball(100).to_json()}
    monkeypatch.setattr("exactrisk.threats.base.reserve", lambda *_: pytest.fail("the conflicts were kept"))
    with pytest.raises(CertificateError, match="add up to 2"):
        verify(fields, "iris")


# Under linf at 1/2 each of these points conflicts with the next, and the last with the first.
PENTAGON = [np.roll([2, 1, 0, 0, 1], shift) for shift in range(5)], "abcde"
PAIRS = [((row, (row + 1) % 5), "1/10") for row in range(5)]
EMPTY = {"cliques": []}


def pentagon(*tree, lower="3/5", **more):
    fields = claim(Ball("1/2", "linf"), lower, "3/5", [1, 0, 1, 0, 0], deterministic=True, tree=list(tree))
    return fields | more


def cliques(*groups):
    return {"cliques": sets(*((rows, "1/5") for rows in groups))}


def cycle(*rows, mass="1/5"):
    return EMPTY | {"cycles": sets((rows, mass))}


@pytest.mark.parametrize(
    "fields",
    [
        pentagon({"cliques": sets(*PAIRS)}),  # 1/2, rounded down to fifths
        pentagon(cycle(0, 1, 2, 3, 4)),
        pentagon({"branch": 0}, cliques((1, 2), (3, 4)), cliques((2, 3))),
        pentagon({"branch": 0}, {"split": [1, 2]}, cliques((1, 2)), cliques((3, 4)), cliques((2, 3))),
        pentagon(*[{"split": [7]}, EMPTY] * 1500, cycle(4, 3, 2, 1, 0)),
        pentagon(*[{"split": [0, 1, 2, 3, 4]}] * 1500, cycle(4, 3, 2, 1, 0), *[EMPTY] * 1500),
    ],
)
def test_trees_written_by_hand(fields):
    proof = check(fields, *PENTAGON)
    assert (proof.risk, proof.deterministic) == (Fraction(3, 5), True)
    refused("the tree proves a risk of at least 3/5", fields | {"lower": str(proof.risk + HAIR)}, *PENTAGON)


@pytest.mark.parametrize(
    ("flaw", "fields"),
    [
        ("attack proves", pentagon(cycle(0, 1, 2, 3, 4), deterministic=False)),
        ("attack proves", pentagon()),
        ("1 of its branches missing", pentagon({"branch": 0}, cliques((1, 2), (3, 4)))),
        ("complete before its node 1", pentagon(cycle(0, 1, 2, 3, 4), EMPTY)),
        ("at least 2/5", pentagon({"branch": 0}, cliques((1, 2), (3, 4)), EMPTY)),
        ("at least 2/5", pentagon({"branch": 0}, cliques((1, 2)), cliques((2, 3)))),
        ("at least 2/5", pentagon({"split": [0]}, EMPTY, cliques((1, 2), (3, 4)))),
        ("at least 2/5", pentagon(cliques((1, 2), (3, 4)))),
        ("at least 2/5", pentagon(cycle(0, 1, 2, 3, 4, mass="3/10"))),
        ("node 0 .* rows 0 and 2 of a clique", pentagon(cliques((0, 1, 2), (3, 4)))),
        ("rows 0 and 0 of a clique", pentagon(cliques((0, 0)))),
        ("rows 2 and 0 of a cycle", pentagon(cycle(0, 1, 2) | cliques((3, 4)))),
        ("rows 0 and 2 of a cycle", pentagon(cycle(0, 2, 1, 3, 4))),
        ("rows 0 and 0 of a cycle", pentagon(cycle(0))),
        ("is negative", pentagon({"cliques": sets(((0,), -HAIR))})),
        ("row 5 is beyond", pentagon(cliques((0, 5)))),
        ("row 5 is beyond", pentagon(cycle(0, 1, 5))),
        ("row 5 is beyond", pentagon({"branch": 5}, EMPTY, EMPTY)),
        ("more rows than there are classes", pentagon(cliques([0, 1] * 50_000))),
        ("not deterministic", pentagon(lower=0, potentials=["1/2"] * 5, upper="1/2")),
        (r"rows \[0, 4\] add up to 2", pentagon(lower=0, potentials=[1, 0, 1, 0, 1], upper="2/5")),
        ("free or impossible", pentagon(lower=0, upper=1, potentials=[0] * 5, threat=Penalty(1).to_json())),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_forged_trees(flaw, fields):
    refused(flaw, fields, *PENTAGON)


def test_trees_under_other_labels_and_weights():
    X, y = PENTAGON
    refused("rows 0 and 1 of a cycle", pentagon(cycle(0, 1, 2, 3, 4)), X, "aacde")
    # Rows of one label do not conflict, so taking row 0 leaves row 1 open.
    refused("at least 2/5", pentagon({"branch": 0}, cliques((1, 2), (3, 4)), cliques((2, 3))), X, "aacde")
    # These weights share no step but 1/26, so the bound of 13/26 is not rounded at all.
    halves = pentagon({"cliques": sets(*((rows, "5/52") for rows, _ in PAIRS))}, upper=1)
    refused("at least 1/2,", halves, X, y, [5, 5, 5, 5, 6])
    # A twin's weight counts with the first of its kind.
    twins = pentagon({"branch": 0}, cliques((1, 2), (3, 4)), cliques((2, 3)), upper=1, potentials=[0] * 6)
    refused("at least 1/2,", twins, [*X, X[0]], [*y, "a"])


def test_a_deterministic_claim_stands_without_its_flag_where_the_bounds_follow():
    fields = pentagon(cycle(0, 1, 2, 3, 4), lower="1/2", groups=sets(*PAIRS))
    del fields["deterministic"]
    assert not check(fields, *PENTAGON).deterministic
    assert check(fields | {"deterministic": True, "tree": [{"branch": 0}]}, *PENTAGON).lower == Fraction(1, 2)


@pytest.mark.parametrize("rows", [[0, -1], [0, 1.5], [0, True], [0, "1"], [0, 2**64 + 1], "01"])
def test_each_row_number_must_be_one(rows):
    refused("row numbers", TRIANGLE | {"groups": [{"rows": rows, "mass": "1/6"}, *TRIANGLE["groups"][1:]]}, *CORNERS)


def test_a_witness_names_each_row_once():
    fields = stored("l1")
    fields["witnesses"][0]["rows"][1] = 0
    refused("must ascend", fields, **DATA["l1"])


def test_one_negative_mass_among_others_in_a_tree():
    refused("is negative", pentagon({"cliques": sets(((0, 1), "1/5"), ((0,), -HAIR))}), *PENTAGON)


def test_conflicts_that_leave_out_a_row_are_not_relied_on():
    geometry = Ball(1).on(as_dataset([0, 1, 9], list("abc")))
    with pytest.raises(CertificateError, match="can meet"):
        (store := ConflictStore()).among(geometry, np.array([1, 2]))
        potentials_bound(geometry, Rationals.of([1, 1, 1]), Witnesses(), store)


def test_a_threat_that_does_not_fit_the_data_is_a_flaw():
    refused("does not fit", TRIANGLE | {"threat": stored("finite")["threat"]}, *CORNERS)
