"""The papers' figures."""

import csv

import pytest
from pictures import overprinted

from exactrisk.cli import main
from exactrisk.comparison.experiments import experiment, with_steps
from exactrisk.comparison.figures import curves_figure, regions_figure
from exactrisk.comparison.illustrations import ILLUSTRATIONS
from exactrisk.data.dataset import as_dataset


@pytest.mark.parametrize(
    "name, facts",
    [
        ("1", ["Its mass is 1/2"]),
        ("2", ["Class c"]),
        ("3", ["{a, b, c}", "{a, b}"]),
        ("4", ["risk 3/5", "risk 7/20", "risk 1/2", "risk 2/5"]),  # the closed forms of section 5.2
        ("pydi-jog", ["D_eps = 1/2", "variation is 1/2", "p1) is 1/4", "variation is 1/4", "again 1/4"]),
    ],
)
def test_an_illustration_states_its_values_legibly(name, facts):
    figure = ILLUSTRATIONS[name]()
    titles = " ".join(ax.get_title() + ax.get_title("left") for ax in figure.axes)
    assert all(fact in titles for fact in facts) and not overprinted(figure)
    assert all(text.get_visible() for ax in figure.axes for text in ax.texts)


def test_figure_5_counts_the_points_that_are_given_up():
    data = as_dataset([(0, 0), (1, 0), (2, 0), (9, 9)], list("abab"))
    figure = regions_figure(experiment(data, [0.1, 0.5], "l2", [0.01], "strata"))
    assert [ax.get_title().split("\n")[1] for ax in figure.axes] == ["0 given up", "1 given up"] * 2


def test_figure_6_draws_a_jump_as_a_jump():
    found = with_steps(experiment(as_dataset([0, 1], ["a", "b"]), [0, 0.25, 0.625], "linf", [0.1], "strata"))
    line = curves_figure([found]).axes[0].lines[0]
    budgets, risks = line.get_data()
    assert line.get_drawstyle() == "steps-post" and 0.49 < max(budgets[risks == 0]) < min(budgets[risks > 0]) < 0.51


def test_the_command(tmp_path):
    table, picture = str(tmp_path / "table.csv"), str(tmp_path / "picture.png")
    assert main(["figure", "1", "-o", picture]) == 0
    assert main(["figure", "6", "iris", "--per-class", "4", "--eps", "0.5,1", "-o", picture, "--csv", table]) == 0
    with open(table) as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 8 and all(float(row["lower"]) <= float(row["risk"]) <= float(row["upper"]) for row in rows)
