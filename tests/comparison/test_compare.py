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
def test_pots_exact_plan_and_potentials_either_way_round(data, threat):
    matrix, log = ot.emd(*entropic_problem(*data, threat).transport(), log=True)
    for given, transposed in ((matrix, False), (matrix.T, True), (matrix.T[:-1, :-1], True)):
        result = compare(*data, threat, plan=given, potentials=(log["u"], log["v"]))
        plan, potentials = result.rows
        assert max(abs(plan.error), plan.infeasibility, abs(potentials.error), potentials.infeasibility) < 1e-9
        assert potentials.upper - plan.lower < 1e-8
        assert any("transposed" in note for note in result.notes) == transposed


def test_pots_scalings_tell_their_own_reg():
    _, log = ot.sinkhorn(*entropic_problem(*UNEVEN, Ball(0.4)).transport(), 0.05, log=True, stopThr=1e-4)
    logs = [0.05 * np.log(log[side]) for side in "uv"]
    expected = compare(*UNEVEN, Ball(0.4), potentials=logs).rows[0]
    for given in ((log["u"], log["v"]), (log["v"], log["u"]), log):
        result = compare(*UNEVEN, Ball(0.4), potentials=given)
        assert result.rows[0].upper == pytest.approx(expected.upper) and "reg = 0.05" in result.notes[-1]
    assert expected.upper < result.exact.risk + F(1, 50)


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
