"""Curves, breakpoints, thresholds and truncations, against separate solves and brute force."""

import json
import sys
import time
from fractions import Fraction as F
from itertools import pairwise

import numpy as np
import oracle
import pytest
from cases import BALL_CASES, random_cases
from toy import Brighten

from exactrisk import (
    Ball,
    Box,
    InputError,
    Interrupted,
    Penalty,
    Wasserstein,
    breakpoints,
    curve,
    load,
    solve,
    sweep,
    threshold,
    truncation,
    verify,
)
from exactrisk.certify.curves import schedule
from exactrisk.cli import main
from exactrisk.runtime.watch import tick

SMALL = [case for kind in ("l2", "linf", "l1", "hamming") for case in random_cases(6, kind, rows=7, classes=4)]
HAIR = F(1, 10**30)


@pytest.mark.parametrize("case", SMALL + [case for case in BALL_CASES if len(case.y) <= 6][::2], ids=str)
def test_the_steps_equal_brute_force_at_below_and_above_each_breakpoint(case):
    metric, data = case.threat.metric, case.data
    steps = breakpoints(data, metric=metric)

    def risk(limit):
        return oracle.risk(case.X, case.y, Ball(0, metric).with_strength(limit), case.weights)

    for before, step in pairwise(steps):
        limit = step.threat.strength
        assert risk(limit - HAIR) == before.risk < step.risk == risk(limit) == risk(limit + HAIR)
        assert verify(step.certificate, data).upper == step.risk
    assert steps[0].risk == risk(F(0)) and steps[-1].risk == risk(F(10**6))


def test_the_breakpoints_of_three_points():
    steps = breakpoints(load("three-points"))
    assert [threat.eps_squared for threat in steps.threats] == [0, F(25, 4), 9, F(625, 64)]
    assert [steps.risk_at(eps) for eps in (2, 3, "3.12499999999999999999", 100)] == [0, F(1, 2), F(1, 2), F(2, 3)]


@pytest.mark.parametrize(
    ("name", "threats"),
    [
        ("iris", [Ball(eps, "linf") for eps in (0.25, 0, 3, 0.15, 0.15, 2)]),
        ("digits", [Ball(eps) for eps in (15, 12, 14)]),
        ("gaussians", [Penalty(tau) for tau in (4, 0.1, 1)]),
    ],
)
def test_a_curve_equals_separate_solves_in_the_order_given(name, threats):
    data = load(name)
    solutions = curve(data.X, data.y, threats)
    assert [solution.risk for solution in solutions] == [solve(data, threat).risk for threat in threats]
    frame = solutions.to_frame()
    assert all(F(row.lower) <= one.risk <= F(row.upper) for row, one in zip(frame.itertuples(), solutions, strict=True))


def test_a_chosen_range_runs_from_no_risk_to_a_constant_classifier():
    solutions = curve(load("gaussians"))
    assert 8 <= len(solutions) <= 21 and (solutions[0].risk, solutions[-1].risk) == (0, F(2, 3))


def test_evenly_spaced_floats_keep_their_ties():
    solutions = curve(load("iris"), budgets=np.linspace(0, 0.5, 11), metric="linf")
    assert (solutions[3].risk, solutions[5].risk) == (F(7, 150), F(19, 150))


def test_a_time_limit_leaves_bounds_at_every_budget():
    solutions = curve(load("iris"), budgets=[0.15, 0.25], metric="linf", time_limit=0)
    assert all(one.lower <= risk < one.upper for one, risk in zip(solutions, (F(7, 150), F(19, 150)), strict=True))


@pytest.mark.parametrize("metric", ["l2", "linf", "l1"])
def test_the_threshold_is_exact(metric):
    data = load("iris")
    limit = threshold(data, accuracy="90%", metric=metric).ball.strength
    assert (
        solve(data, Ball(0, metric).with_strength(limit - HAIR)).risk
        <= F(1, 10)
        < solve(data, Ball(0, metric).with_strength(limit)).risk
    )


def test_thresholds_that_no_budget_decides():
    assert threshold([0, 1], ["a", "b"], 0.5).status == "always"
    assert threshold([0, 0], ["a", "b"], 0.9).status == "never"
    with pytest.raises(InputError, match="from 0 to 1"):
        threshold([0, 1], ["a", "b"], 90)


@pytest.mark.parametrize("case", random_cases(20), ids=str)
def test_truncation_against_brute_force(case):
    groups = oracle.groups(case.X, case.y, case.threat)
    weights = oracle.masses(case.weights, len(case.y))
    for size, bound in truncation(case.data, case.threat).bounds.items():
        kept = {group: cost for group, cost in groups.items() if len(group) <= size}
        rows = [[int(row in group) for row in range(len(weights))] for group in kept]
        assert bound == 1 - oracle.maximize(weights, rows, [1 + cost for cost in kept.values()])


def test_the_command(tmp_path, capsys):
    def answer(*words):
        assert main(["curve", "three-points", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    prefix = str(tmp_path / "proof")
    solutions = answer("--eps", "2:3:0.5", "4", "--largest", "2", "--certificates", prefix)["solutions"]
    assert [(one["risk"], one["largest_2"]) for one in solutions[1:]] == [("1/3",) * 2, ("1/2",) * 2, ("2/3", "1/2")]
    assert verify(f"{prefix}l2-ball-eps-4.json", "three-points").lower == F(2, 3)
    assert len(answer("--breakpoints", "--plot", str(tmp_path / "steps.svg"))["solutions"]) == 4
    assert answer("--accuracy", "0.5")["impossible"]["threat"]["eps"] == "25/8"
    for words in (["--eps", "1:0:1"], ["--eps", "1", "--breakpoints"], ["--power", "2"], ["--eps", "x"]):
        assert main(["curve", "three-points", *words]) == 2


IRIS = load("iris")
FAMILIES = [
    (Box({0: (-0.2, 0), 2: 0.3, 3: 0.2}, attacked=["versicolor"]), [0, 1, 2, 50]),
    (Ball(0.5, "cosine"), [0.001, 0.0001, 0.002]),
    (Wasserstein(1), [0, 0.1, 0.3]),
    (Penalty(1, 1, "l1"), [0.3, 0.6]),
    (Brighten(1), [0, 0.1, 1]),
]


@pytest.mark.parametrize(("threat", "budgets"), FAMILIES, ids=str)
def test_a_curve_of_any_threat_equals_separate_solves(threat, budgets):
    data = load("iris", per_class=12)
    for solution, budget in zip(curve(data, budgets, threat=threat), budgets, strict=True):
        assert verify(solution.certificate, data).risk == solve(data, threat.with_budget(budget)).risk


@pytest.mark.parametrize("case", random_cases(4, "box") + random_cases(4, "table"), ids=str)
def test_the_steps_and_a_threshold_of_a_box(case):
    def risk(eps):
        return oracle.risk(case.X, case.y, case.threat.with_budget(eps), case.weights)

    steps = breakpoints(case.data, threat=case.threat)
    for before, step in pairwise(steps):
        assert risk(step.threat.budget - HAIR) == before.risk < step.risk == risk(step.threat.budget)
        assert threshold(case.data, 1 - before.risk, threat=case.threat).ball == step.threat
    assert steps[-1].risk == risk(10**6)
    assert threshold(case.data, 1 - steps[-1].risk, threat=case.threat).status == "always"


def test_what_cannot_be_served_is_refused_by_name():
    for call, name in [
        (lambda: breakpoints(IRIS, threat=Penalty(1)), "penalty"),
        (lambda: threshold(IRIS, 0.9, threat=Wasserstein(1)), "Wasserstein"),
        (lambda: curve(IRIS, [1], threat=Wasserstein(1), largest=2), "Wasserstein"),
        (lambda: curve(IRIS, threat=Brighten(1)), "brightening"),
        (lambda: curve(IRIS, [Ball(1), Penalty(1)]), "differ only"),
    ]:
        with pytest.raises(InputError, match=name):
            call()


@pytest.mark.parametrize("metric", ["l2", "linf"])
def test_a_chosen_range_skips_the_budgets_at_which_nothing_meets(metric):
    rng = np.random.default_rng(0)
    X, y = rng.integers(256, size=(120, 400)), np.arange(120) % 2  # all distances are alike, as between images
    risks = [solution.risk for solution in curve(X, y, metric=metric)]
    assert risks.count(0) <= 3 and len(set(risks)) >= 7 and risks[-1] == F(1, 2)


@pytest.fixture
def hard(monkeypatch):
    """The solver never finishes at the budgets in `stuck`, and lists those where it has."""
    optimize, stuck, solved = schedule.optimize, set(), set()

    def stalling(ledger, hints):
        budget = ledger.geometry.threat.position
        while budget in stuck and ledger.lower < ledger.upper:
            tick("stalling")
            time.sleep(0.005)
        optimize(ledger, hints)
        solved.add(budget)

    monkeypatch.setattr(schedule, "optimize", stalling)
    monkeypatch.setattr(schedule, "SHORTEST", 0.1)
    return stuck, solved


def test_a_hard_budget_starves_no_other_and_borrows_their_bounds(hard, monkeypatch):
    stuck, solved = hard
    stuck.add(0.2)

    def press(*_):
        if {0.15, 0.25} <= solved:
            raise KeyboardInterrupt

    monkeypatch.setattr(schedule, "LONGEST_QUICK", 0.5)
    with pytest.raises(Interrupted) as stop:
        curve(IRIS, [0.15, 0.2, 0.25], "linf", progress=press)
    low, middle, high = stop.value.result
    assert "interrupted" in middle.notes[0]
    proof = verify(middle.certificate, IRIS)
    assert (proof.lower, proof.upper) == (low.risk, high.risk) == (F(7, 150), F(19, 150))


def test_a_gap_and_starts_spare_the_solver(hard):
    ends = curve(IRIS, [0.15, 0.25], "linf")
    hard[0].update([0.15, 0.2, 0.25])
    gaps = [one.upper - one.lower for one in curve(IRIS, [0.15, 0.2, 0.25], "linf", gap=0.08, start=ends)]
    assert gaps == [0, F(2, 25), 0]


def test_a_curve_resumes_from_its_files_and_never_spoils_them(hard, tmp_path):
    prefix, budgets = f"{tmp_path}/", [0.15, F(1, 3)]
    risks = [solution.risk for solution in curve(IRIS, budgets, "linf", certificates=prefix)]
    files = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert files.keys() == {"linf-ball-eps-0.15.json", "linf-ball-eps-1_3.json"}
    curve(IRIS, budgets, "linf", certificates=prefix, time_limit=0)
    with pytest.raises(InputError, match="another prefix"):
        curve(load("wine"), budgets, "linf", certificates=prefix)
    assert files == {path.name: path.read_text() for path in tmp_path.iterdir()}
    hard[0].update([0.15, 1 / 3])
    assert [solution.risk for solution in curve(IRIS, budgets, "linf", certificates=prefix)] == risks
    assert curve(IRIS, [0.1], "l2", certificates=prefix)[0].status == "optimal"


def test_small_groups_come_first_and_a_chosen_range_ends(hard, monkeypatch):
    module = sys.modules["exactrisk.certify.curves.curve"]
    monkeypatch.setattr(module, "BESIDE_TRUNCATION", 0.2)
    monkeypatch.setattr(module, "CHOSEN_RANGE", 0.2)
    data = load("three-points")
    chosen = curve(data, time_limit=0).budgets
    hard[0].update([3, *chosen])
    result = curve(data, [3], largest=2)
    assert result.truncated == {2: (F(1, 2),)} and result[0].lower == F(1, 2) and "largest" in result.notes[0]
    assert "a chosen range gets" in curve(data).notes[0]


def test_a_picture_draws_no_line_through_an_interval_or_a_jump():
    ax = curve(IRIS, [0.15, 0.25], "linf", time_limit=0).plot()
    assert not any(np.isfinite(line.get_ydata()).any() for line in ax.lines) and ax.collections
    assert [line.get_linestyle() for line in curve(IRIS, [0.15, 0.25], "linf").plot().lines] == ["None"]
    moves = np.diff(breakpoints(load("three-points")).plot().lines[0].get_xydata(), axis=0)
    assert not moves.prod(axis=1).any()


def test_every_table_states_its_terms():
    data = load("iris", scale=1000, per_class=5, priors=[1, 2, 3])
    for text in (repr(curve(data, [1])), curve(data, [1])._repr_html_(), repr(threshold(data, 0.9))):
        assert "--scale 1000" in text and "1/6" in text


def test_a_table_with_no_line_keeps_its_header(tmp_path):
    empty, full = (truncation(load("three-points"), Ball(3), time_limit=limit) for limit in (0, None))
    empty.to_csv(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == ",".join(full.to_frame().columns) + "\n"
    assert list(empty.to_frame().columns) == list(full.to_frame().columns)


def test_budgets_of_one_strength_keep_their_own_names():
    assert curve([["a", "b"], ["c", "d"]], [0, 1], [0, 0.5, 1, 1.5], "hamming").budgets == [0, 0.5, 1, 1.5]


def test_a_sweep_over_numbers_and_categories():
    runs = sweep([[0, 1], [1, 2], [3, 3]], [0, 1, 1], [Ball(1), Ball(1, "hamming")], n_jobs=1)
    assert [run.risk for run in runs] == [F(1, 3)] * 2
