"""Explanations, grading and exercises."""

import json
import re
from fractions import Fraction as F
from itertools import combinations
from pathlib import Path

import numpy as np
import oracle
import pytest
from cases import CASES, random_cases
from test_programs import methods

from exactrisk import (
    Ball,
    InputError,
    Interrupted,
    Penalty,
    Wasserstein,
    conflict_graph,
    exercise,
    explain,
    grade,
    load,
    solve,
)
from exactrisk.cli import main
from exactrisk.formulations.multimarginal import Multimarginal

TRIANGLE = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"], Ball(3)


@pytest.mark.parametrize(
    "case", [case for case in CASES if len(case.y) <= 4][::2] + random_cases(3, "finite", rows=4, classes=2), ids=str
)
def test_the_printed_sums_add_up_and_meet(case):
    risk = oracle.risk(case.X, case.y, case.threat, case.weights)
    for method in methods(case):
        text = " ".join(explain(case.data, case.threat, method=method, limit=2000).render().split())
        sums = re.search(r"The primal's value: (.*) = (\S+) The dual's value: (.*?) = (\S+) No feasible", text)
        assert sums[2] == sums[4]
        for terms, total in (sums.group(1, 2), sums.group(3, 4)):
            assert "~" in terms + total or eval(re.sub(r"\d+", r"F(\g<0>)", terms)) == F(total)
        assert f"The optimal risk is {risk}" in text


def test_an_exercise_sheet_has_no_answer():
    sheet = explain(*TRIANGLE, solution=False).render()
    assert "g_0 + g_1 <= 1" in sheet and "1/2" not in sheet and "1/6" not in sheet


@pytest.mark.parametrize(("threat", "method"), [(Ball(14), "auto"), (Ball(14), "mot"), (Penalty(300), "lifted")])
def test_a_large_instance_is_summarized(threat, method):
    text = explain(load("digits"), threat, method=method).render()
    assert len(text.splitlines()) < 300 and "more." in text and str(solve(load("digits"), threat).risk) in text


def words(*problem, **options):
    return " ".join(explain(*problem, **options).render().split())


def test_the_ghost_program_is_short_unless_asked_for_in_full():
    text = explain(*TRIANGLE, method="mot").render()
    assert len(text.splitlines()) < 180 and re.search(r"1/2 +\(0, 1, 2\)", text)
    assert "tuple_2_1_0" in words(*TRIANGLE, method="mot", limit=1000)


def test_each_dual_and_each_risk_is_called_what_it_is():
    two = [0, 1, 5], ["a", "b", "a"]
    assert "not the mechanical dual" in words(*two, Ball(1), method="strassen")
    assert "mechanical" not in words(*two, Ball(1)) and "attacker's cost" not in words(*two, Ball(1))
    assert "lowest error, less the attacker's cost," in words(*two, Penalty(2), solution=False)


@pytest.mark.parametrize("case", random_cases(6, "l2"), ids=str)
def test_a_deterministic_explanation(case):
    text = words(case.data, case.threat, deterministic=True)
    risk = oracle.deterministic_risk(case.X, case.y, case.threat, case.weights)
    assert "0 or 1" in text and re.search(f"The optimal deterministic risk is {risk}[ .]", text)


def test_an_odd_cycle_is_counted():
    ring = [(3, 0), (9, 0), (11, 6), (6, 10), (1, 6)], list("ababc"), Ball("3.5")
    text = words(*ring, deterministic=True)
    assert "defended weight is at most 2/5" in text and "price of not randomizing is 1/10" in text


@pytest.mark.parametrize("case", [random_cases(2, kind)[1] for kind in ("box", "table", "cosine")], ids=str)
def test_every_threat_is_explained(case):
    risk = oracle.risk(case.X, case.y, case.threat, case.weights)
    assert re.search(f"The optimal risk is {risk}[ .]", words(case.data, case.threat))


def test_a_wasserstein_ball_subtracts_nothing_and_has_a_multiplier():
    two = [0, 2], ["a", "b"], Wasserstein("1/2")
    assert "rows 0 and 1 1/8 1/8" in words(*two) and "less the attacker's cost" not in words(*two)
    assert grade(*two, attack=[([0, 1], "1/8")], potentials=[1, 1], multiplier="1/2").status == "optimal"
    marks = grade(*two, attack=[([0, 1], 1)], potentials=[1, 1], multiplier="1/4")
    assert [flaw.rows for flaw in marks.flaws] == [(), (0,), (1,), (0, 1)]
    with pytest.raises(InputError, match=r"Wasserstein.*multiplier"):
        grade(*two, potentials=[1, 1])


def test_the_program_is_built_once(monkeypatch):
    built, build = [], Multimarginal.build
    monkeypatch.setattr(Multimarginal, "build", lambda form: built.append(build(form)))
    assert explain(*TRIANGLE).solution.risk == F(1, 2) and len(built) == 1


def test_ctrl_c_keeps_the_bounds_so_far():
    def interrupt(seconds, stage, lower, upper):
        if lower:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        explain(load("digits"), Ball(27), progress=interrupt)
    assert stop.value.result.solution.lower > 0 and "proved to lie between" in stop.value.result.render()
    assert "time limit" in words(*TRIANGLE, time_limit=0)


def test_labels_stay_text():
    explanation = explain([0, 1], [r"\input{x} 5% $_", "<b>|*x*\n# y"], Ball(1), method="stratified")
    markdown, latex = explanation.render("markdown"), explanation.render("latex")
    assert "<b>" not in markdown and "\n# y" not in markdown and r"&lt;b&gt;\|\*x\*" in markdown
    assert r"\input" not in latex and r"5\% \$\_" in latex


@pytest.mark.parametrize("case", random_cases(20), ids=str)
def test_a_solution_gets_full_marks(case):
    solution = solve(case.data, case.threat)
    moves = [group for group in solution.certificate.to_json()["groups"] if len(group["rows"]) > 1]
    marks = grade(case.data, case.threat, attack=moves, potentials=list(solution.potentials))
    assert marks.status == "optimal" and marks.lower == oracle.risk(case.X, case.y, case.threat, case.weights)


def test_floats_mean_what_the_student_meant():
    marks = grade(*TRIANGLE, attack={(0, 1): 1 / 6, (1, 2): 1 / 6, (2, 0): 1 / 6}, potentials=[0.7, 0.3, 0.3])
    assert (marks.lower, marks.upper, marks.status) == (F(1, 2), F(17, 30), "bounded")


@pytest.mark.parametrize(
    ("answer", "rows", "words"),
    [
        ({"attack": [([0, 1, 2], "1/3")]}, (0, 1, 2), "cannot meet"),
        ({"attack": [([0, 1], "1/4"), ([1, 2], "1/4")]}, (1,), "add up to 1/2, but its weight is 1/3"),
        ({"attack": [([0, 1], -1)]}, (0, 1), "negative"),
        ({"attack": [([0, 0], "1/6")]}, (0, 0), "one label"),
        ({"potentials": [0, "2/3", "1/2"]}, (1, 2), "add up to 7/6, but they can meet"),
        ({"potentials": [2, -1, -1]}, (0,), "exceeds 1"),
    ],
)
def test_the_very_constraint_is_named(answer, rows, words):
    marks = grade(*TRIANGLE, **answer)
    assert not marks and marks.lower is marks.upper is None
    assert marks.flaws[0].rows == rows and words in repr(marks)


@pytest.mark.parametrize("answer", [{}, {"potentials": [1, 0]}, {"attack": [([0, 7], 1)]}, {"attack": [0.5, 0.5]}])
def test_a_malformed_answer_is_bad_input(answer):
    with pytest.raises(InputError):
        grade(*TRIANGLE, **answer)


@pytest.mark.parametrize(("metric", "rows", "classes"), [("l2", 3, 3), ("l2", 8, 4), ("linf", 6, 3), ("l1", 5, 5)])
def test_exercises_are_seeded_and_need_a_coin(metric, rows, classes):
    made = [exercise(seed, rows=rows, classes=classes, metric=metric) for seed in (0, 1, 2, 3, 0)]
    assert len({one.X.tobytes() for one in made}) > 2 and (made[0].X == made[-1].X).all()
    for one in made[1:]:
        problem = one.X.tolist(), one.y.tolist(), one.threat
        assert one.solution.risk == oracle.risk(*problem) < oracle.deterministic_risk(*problem)


@pytest.mark.parametrize("case", random_cases(12, "linf", rows=6, classes=3), ids=str)
def test_every_broken_constraint_is_listed(case):
    g = [F(k % 5 - 1, 2) for k in range(3, 3 + len(case.y))]
    groups = [G for size in (1, 2, 3) for G in combinations(range(len(g)), size) if len({case.y[i] for i in G}) == size]
    meeting = [
        G for G in groups if np.ptp([case.data.points.fractions(i) for i in G], axis=0).max() <= 2 * case.threat.eps
    ]
    marks = grade(case.data, case.threat, potentials=g)
    assert [flaw.rows for flaw in marks.flaws] == [G for G in meeting if sum(g[i] for i in G) > 1]


def test_every_flaw_of_an_attack_is_listed():
    marks = grade(*TRIANGLE, attack=[([0, 1, 2], "1/2"), ([0, 1], "-1/6"), ([1, 1], "1/9")])
    assert [flaw.rows for flaw in marks.flaws] == [(0, 1, 2), (0, 1), (1, 1), (1,), (2,)]


@pytest.mark.parametrize(("metric", "rows"), [("l2", 4), ("linf", 6), ("l1", 7), ("l2", 26)])
def test_a_two_class_exercise_defeats_greed(metric, rows):
    made = exercise(2, rows=rows, classes=2, metric=metric)
    order = {"l2": 2, "l1": 1, "linf": np.inf}[metric]
    pairs = sorted(
        (np.linalg.norm(made.X[i] - made.X[j], order), i, j) for i, j in conflict_graph(made.data, made.threat).edges
    )
    matched = set()
    for _, *pair in pairs:
        if matched.isdisjoint(pair):
            matched.update(pair)
    assert set(made.y) == {"a", "b"} and F(len(matched), 2 * rows) < made.solution.risk


def test_a_seed_keeps_its_exercise():
    assert exercise(0).X.tolist() == [[1, 9], [4, 0], [8, 4], [1, 5], [0, 4], [7, 9]]


def test_a_sheet_carries_its_budget_and_a_drawing(tmp_path):
    made = exercise(1, classes=2)
    table, page = made.save(tmp_path / "sheet.csv")
    assert solve(load(table), made.threat).risk == made.solution.risk
    assert f"eps = {made.threat.eps}" in page.read_text() and "PolyCollection" in page.read_text()
    assert made.save(tmp_path / "other.pdf") == (tmp_path / "other.csv", tmp_path / "other.pdf")


@pytest.mark.parametrize("potentials", [["-1/2,1,0"], ["-1/2", "1", "-0.0"], ["[-0.5, 1, 0]"]])
def test_the_command_takes_negative_numbers(potentials, capsys):
    assert main(["grade", "three-points", "--eps", "3", "--potentials", *potentials, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["upper"] == "5/6"


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["exercise", "--seed", "5", "-o", "sheet.csv"]) == 0
    solving = capsys.readouterr().out.splitlines()[1].split()[3:]
    assert main([*solving, "-o", "answer.tex"]) == 0
    assert f"The optimal risk is {exercise(5).solution.risk}" in Path("answer.tex").read_text()
    grading = [
        "grade",
        "three-points",
        "--eps",
        "3",
        "--json",
        "--attack",
        "0,1:1/6 1,2:1/6",
        "0,2:1/6",
        "--potentials",
    ]
    assert main([*grading, "1/2,1/2,1/2"]) == 0 and json.loads(capsys.readouterr().out)["risk"] == "1/2"
    assert main([*grading, "1,1,0"]) == 1 and json.loads(capsys.readouterr().out)["flaws"][0]["rows"] == [0, 1]
