"""`compare`: both variants of Sinkhorn, and whatever a user's own solver hands back."""

import json
import pickle
import time
from fractions import Fraction as F

import numpy as np
import ot
import pytest

from exactrisk import Ball, InputError, Interrupted, Penalty, compare, entropic_problem, load, sinkhorn, solve
from exactrisk.cli import main

TRIANGLE = [(0, 0), (6, 0), (3, 4)], ["a", "b", "c"], Ball(3)
TWO = load("iris", classes=["versicolor", "virginica"])
FEW = load("gaussians", per_class=5)
UNEVEN = TWO.X[10:], TWO.y[10:]


def test_the_default_shows_both_variants_by_name():
    result = compare(TWO, Ball(0.4), reg=0.01)
    newton, plain = result.rows
    assert (newton.source, plain.source) == ("sinkhorn-newton", "sinkhorn-plain")
    assert newton.iterations < 50 < plain.iterations and "textbook" in str(result)
    assert [row.source for row in compare(*TRIANGLE, reg=0.1, plain=True).rows] == ["sinkhorn-plain"]
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_compare_judges_the_users_own_results():
    result = compare(*TRIANGLE, estimate=0.6, plan={(0, 1): 0.5}, potentials=[0.75, 0.5, 0.5])
    estimate, plan, potentials = result.rows
    assert estimate.error == pytest.approx(0.1)
    assert plan.infeasibility == pytest.approx(1 / 3) and F(1, 3) - F(1, 10**9) < plan.lower <= F(1, 3)
    assert potentials.infeasibility == pytest.approx(0.25) and potentials.upper >= F(1, 2)
    assert compare(*TRIANGLE, plan={(0, 1, 2): 1 / 3}).rows[0].lower == 0


@pytest.mark.parametrize("form", ["strata", "mot"])
@pytest.mark.parametrize("reg", [0.2, 0.01])
@pytest.mark.parametrize("problem", [TRIANGLE, (FEW, Ball(0.9)), (FEW, Penalty(3))], ids=["three", "ball", "penalty"])
def test_the_users_results_prove_what_ours_do(problem, reg, form):
    run = sinkhorn(*problem, reg=reg, form=form)
    for given in (run.plan, run.coupling if form == "mot" else run.plan.masses):
        result = compare(*problem, plan=given, potentials=run.potentials, form=form, reg=reg, plain=False)
        *_, plan, potentials = result.rows
        assert plan.estimate == pytest.approx(run.estimate) and plan.infeasibility < 1e-8
        assert (plan.lower, potentials.upper) == pytest.approx((run.lower, run.upper), abs=1e-9)


@pytest.mark.parametrize("threat", [Ball(0.4), Penalty(1)], ids=repr)
@pytest.mark.parametrize("data", [(TWO,), UNEVEN], ids=["square", "oblong"])
def test_pots_exact_plan_and_potentials(data, threat):
    matrix, log = ot.emd(*entropic_problem(*data, threat).transport(), log=True)
    layouts = [(matrix, False), (matrix[:-1, :-1], False)]
    if len(matrix) != len(matrix.T):
        layouts += [(matrix.T, True), (matrix.T[:-1, :-1], True)]
    for given, transposed in layouts:
        result = compare(*data, threat, plan=given, potentials=(log["u"], log["v"]))
        plan, potentials = result.rows
        assert max(abs(plan.error), plan.infeasibility, abs(potentials.error), potentials.infeasibility) < 1e-9
        assert potentials.upper - plan.lower < 1e-8
        assert ["transposed" in note for note in result.notes] == [True] * transposed


@pytest.mark.parametrize("threat", [Ball(0.4), Penalty(1)], ids=repr)
def test_a_square_matrix_is_judged_as_it_is_given(threat):
    a, b, costs = entropic_problem(TWO, threat).transport()
    best = ot.emd(a, b, costs)
    for matrix in (best.T, ot.sinkhorn(a, b, costs, 0.5)):
        result = compare(TWO, threat, plan=matrix)
        assert result.rows[0].estimate == pytest.approx(1 - (matrix * costs).sum())
        assert result.rows[0].error < -0.05 and not result.notes


def test_a_coupling_of_mass_1_is_refused_with_its_factor():
    with pytest.raises(InputError, match=r"multiply it by .* 1/2"):
        compare(TWO, Ball(0.4), plan=np.eye(50) / 50)


def test_the_form_decides_between_two_layouts_of_one_shape():
    problem = [0, 1, 9, 20], list("abab"), Ball(1)
    options = {"weights": [1, 1, 0, 0]}
    for form in ("strata", "mot"):
        listed = entropic_problem(*problem, form=form, **options)
        plan = ot.emd(*listed.marginals, listed.costs) if form == "mot" else ot.emd(*listed.transport())
        row = compare(*problem, plan=plan, form=form, **options).rows[0]
        assert plan.shape == (3, 3) and (row.estimate, row.infeasibility) == pytest.approx((1 / 2, 0))


@pytest.mark.parametrize("reg", [0.2, 0.05])
def test_pots_scalings_and_their_logarithms_tell_their_own_reg(reg):
    a, b, costs = entropic_problem(*UNEVEN, Ball(0.4)).transport()
    _, log = ot.sinkhorn(a, b, costs, reg, log=True, stopThr=1e-4)
    logs = [np.log(log[side]) for side in "uv"]
    duals = compare(*UNEVEN, Ball(0.4), potentials=[reg * line for line in logs])
    expected = duals.rows[0]
    assert expected.estimate == pytest.approx(1 - reg * (a @ logs[0] + b @ logs[1])) and not duals.notes
    assert expected.upper < duals.exact.risk + reg
    solved = ot.solve(costs, a, b, reg=reg).potentials
    for given, kind in (((log["u"], log["v"]), "'s scalings"), (log, "'s scalings"), (logs, "log"), (solved, "log")):
        result = compare(*UNEVEN, Ball(0.4), potentials=given)
        assert result.rows[0].estimate == pytest.approx(expected.estimate, abs=1e-3)
        assert kind in result.notes[-1] and f"reg = {reg}" in result.notes[-1]
    with pytest.raises(InputError, match=r"in order, with the lengths .*\(41, 51\)"):
        compare(*UNEVEN, Ball(0.4), potentials=(log["v"], log["u"]))
    with pytest.raises(InputError, match="fit no reg"):
        compare(*UNEVEN, Ball(0.4), potentials=(np.full(41, 0.5), np.full(51, 0.5)))


def test_a_certificates_groups_are_a_plan(tmp_path, capsys):
    groups = [{"rows": [0, 1], "mass": "1/3"}, {"rows": [2], "mass": "1/3"}]
    assert compare(*TRIANGLE, plan=groups).rows[0].estimate == pytest.approx(1 / 3)
    solve(load("three-points"), Ball(3)).certificate.save(path := str(tmp_path / "proof.json"))
    assert main(["compare", "three-points", "--eps", "3", "--plan", path, "--potentials", path, "--json"]) == 0
    assert [row["estimate"] for row in json.loads(capsys.readouterr().out)["rows"]] == pytest.approx([1 / 2] * 2)


def test_phi_and_the_tensor_of_the_explicit_program():
    details = solve(FEW, Ball(0.9), method="mot").details
    shape = entropic_problem(FEW, Ball(0.9), form="mot").costs.shape
    tensor = details.primal.values.floats().reshape(shape)
    for phi, plan in ((details.phi, tensor), (details.dual.values.floats().reshape(3, -1), tensor.tolist())):
        assert [abs(row.error) < 1e-9 for row in compare(FEW, Ball(0.9), plan=plan, potentials=phi).rows] == [True] * 2


@pytest.mark.parametrize(
    "given, message",
    [
        ({"plan": np.ones(5)}, "each of 6 groups"),
        ({"plan": np.ones((3, 3))}, r"\(4, 4, 4\)"),
        ({"plan": [np.nan] * 6}, "overflows"),
        ({"potentials": [1, 2]}, "one a row"),
        ({"potentials": [0, np.inf, 0]}, "overflows"),
        ({"potentials": np.full((3, 4), 7.0)}, "fit no reg"),
        ({"potentials": "abc"}, "numbers"),
    ],
)
def test_a_wrong_layout_is_named(given, message):
    with pytest.raises(InputError, match=message):
        compare(*TRIANGLE, **given)


def test_a_deadline_or_ctrl_c_keeps_what_is_finished():
    result = compare(*TRIANGLE, reg=0.1, potentials=[0.5] * 3, time_limit=0)
    assert result.exact.lower <= F(1, 2) <= result.exact.upper and "time limit" in str(result)

    def interrupt(seconds, stage, *_):
        if len(runs) == 2:
            raise KeyboardInterrupt

    runs = []

    def slow(self, reg, tolerance):
        runs[:] = [reg, tolerance]
        time.sleep(1)
        yield from ()

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted) as stop:
        patch.setattr("exactrisk.comparison.scaling.Scaling.plain_iterates", slow)
        compare(*TRIANGLE, reg=[0.1, 0.01], progress=interrupt)
    result = stop.value.result
    assert result.exact.risk == F(1, 2) and [row.converged for row in result.rows] == [True, True, False]


def test_the_command(tmp_path, capsys):
    table, picture = str(tmp_path / "table.csv"), tmp_path / "picture.png"
    words = ["compare", "iris", "--eps", "0.4", "--reg", "0.1,0.03", "--json", "--csv", table, "--plot", str(picture)]
    assert main(words) == 0 and picture.stat().st_size
    answer = json.loads(capsys.readouterr().out)
    assert len(answer["rows"]) == 4
    assert all(F(row["lower"]) <= F(answer["risk"]) <= F(row["upper"]) for row in answer["rows"])
    (tmp_path / "uv.csv").write_text("0,0\n1,0\n")
    (tmp_path / "data.csv").write_text("x,label\n0,a\n1,b\n")
    assert main(["compare", str(tmp_path / "data.csv"), "--eps", "1", "--potentials", str(tmp_path / "uv.csv")]) == 0
    assert "your potentials" in capsys.readouterr().out
