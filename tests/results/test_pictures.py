"""What the plots draw."""

import networkx
import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure
from pictures import overprinted
from toy import Brighten

import exactrisk
from exactrisk import Ball, Box, FiniteSpace, InputError, Penalty, Wasserstein, curve, exercise, load, solve
from exactrisk.data.dataset import as_dataset
from exactrisk.plots.images import Images

MARKUP = "<b> $\\x{$"


def key(ax):
    return [text.get_text() for text in ax.get_legend().texts]


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.canvas.draw()


def test_arrows_lead_to_the_meeting_points(ax):
    assert solve(load("three-points"), Ball(3)).plot(ax) is ax
    *_, arrows, stars = ax.collections
    ends = {(x + u, y + v) for x, y, u, v in zip(arrows.X, arrows.Y, arrows.U, arrows.V, strict=True)}
    assert ends == set(map(tuple, stars.get_offsets().tolist())) == {(3, 0), (1.5, 2), (4.5, 2)}


def test_regions_mix_where_the_classifier_randomizes(ax):
    exactrisk.plot_regions(solve(load("three-points"), Ball(3)), ax, resolution=60)
    assert len(np.unique(ax.images[0].get_array().reshape(-1, 3).round(6), axis=0)) > 3


def test_the_class_pairs_add_up_to_the_risk(ax):
    solution = solve(load("digits"), Ball(15))
    exactrisk.plot_class_pairs(solution, ax)
    assert ax.images[0].get_array().sum() / 200 == pytest.approx(float(solution.risk))


@pytest.mark.parametrize("shape", [(4, 4), (4, 4, 3), (3, 4, 4), (1, 4, 4)])
def test_a_meeting_point_lies_between_its_images(ax, shape):
    exactrisk.plot_meetings(solve(np.stack([np.zeros(shape), np.ones(shape)]), ["a", "b"], Ball(9)), ax)
    assert [image.get_array().mean() for image in ax.images] == [128, 0, 255]
    with pytest.raises(InputError, match="shape"):
        exactrisk.plot_meetings(solve(load("iris"), Ball(1)), ax)


@pytest.mark.parametrize("X", [[0, 1], [[0, 0, 0], [1, 0, 0]], [[5, 5], [5, 5]], [17 * 10**17, 17 * 10**17 + 2]])
def test_labels_stay_text(ax, X):
    solution = solve(X, [MARKUP, "_b"], Penalty(9))
    solution.plot(ax)
    exactrisk.plot_class_pairs(solution, ax.figure.add_subplot())
    curve(X, [MARKUP, "_b"], [0, 1]).plot(ax.figure.add_subplot(), label=MARKUP)
    assert len(ax.get_legend().texts) == 3 and str(solution.risk) in solution._repr_html_()


def test_no_label_overprints_another():
    crowded = [exercise(1, rows=26).solution, solve([0, 0, 0, 1, 1, 1.1, 9], list("abcabca"), Ball(1))]
    for solution in [*crowded, solve(np.zeros((9, 2)), list("abc") * 3, Ball(1))]:
        ax = solution.plot(Figure((7, 5), layout="constrained").subplots())
        assert overprinted(ax.figure) == []
        assert sum(text.get_visible() and ": g" in text.get_text() for text in ax.texts) == len(solution.data)


def test_randomized_regions_have_a_key(ax):
    exactrisk.plot_regions(solve(load("three-points"), Ball(3)), ax, resolution=60)
    assert {"at random: a (50%), c (50%)", "at random: b (50%), c (50%)"} <= set(key(ax))
    sure = exactrisk.plot_regions(solve(load("three-points"), Ball(1)), ax.figure.add_subplot(), resolution=20)
    assert key(sure) == ["a", "b", "c"]


def test_a_graph_is_drawn_with_its_edges(ax):
    grid = FiniteSpace.from_graph(networkx.grid_2d_graph(3, 2), Ball(1))
    solve([(0, 0), (2, 0)], ["a", "b"], grid).plot(ax)
    assert len(ax.collections[0].get_segments()) == 7 and ax.collections[-1].get_offsets().tolist() == [[1, 0]]


@pytest.mark.parametrize(
    "space",
    [
        FiniteSpace.from_graph(networkx.cycle_graph(6), Ball(1)),
        FiniteSpace.from_graph(networkx.empty_graph(5), Penalty(1)),
        FiniteSpace([[0, 1]] * 3 + [[None, 0]] * 2, locations=["left", "$right"]),
    ],
)
def test_any_finite_space_can_be_drawn(space):
    solution = solve([0, 0, 2, 4], list("abcb"), space)
    for plot in (exactrisk.plot_attack, exactrisk.plot_regions):
        assert overprinted(plot(solution, Figure((7, 5), layout="constrained").subplots()).figure) == []


@pytest.mark.parametrize(
    ("X", "threat", "meeting"),
    [
        ([[0, 0], [3, 0]], Box([(0, 3), 0], attacked=["a"]), [3, 0]),
        (pandas.DataFrame({"n": [0, 2], "m": [1, 1], "t": ["u", "v"]}), Box({"n": 1, "t": "any"}), [1, 1]),
        ([[4, 3], [4, -3]], Ball(0.2, "cosine"), [5, 0]),
        ([[0, 0], [2, 0]], Wasserstein(0.5), [1, 0]),
        ([[0, 0], [1, 1]], Brighten(1), [1, 1]),
    ],
    ids=["box", "table", "cosine", "wasserstein", "toy"],
)
def test_every_threat_is_drawn(ax, X, threat, meeting):
    solution = solve(X, ["a", "b"], threat)
    assert solution.plot(ax).collections[-1].get_offsets().tolist() == [pytest.approx(meeting)]
    exactrisk.plot_class_pairs(solution, pairs := ax.figure.add_subplot())
    assert pairs.images[0].get_array().sum() / 200 == pytest.approx(float(solution.risk))


def test_categories_are_refused_by_name(ax):
    with pytest.raises(InputError, match="hamming ball"):
        solve(["x", "y"], ["a", "b"], Ball(1, "hamming")).plot(ax)


def test_only_pixels_are_taken_for_images():
    rng, digits = np.random.default_rng(0), load("digits")
    moods = rng.normal(size=(300, 8))
    surveys = [rng.normal(size=(300, 64)), moods.repeat(8, axis=1), np.tile(moods, 8), moods[:, :1].repeat(64, axis=1)]
    for answers in surveys:
        X = np.clip(np.rint(3 + answers + rng.normal(size=(300, 64)) / 2), 1, 5).astype(int)
        assert Images.of(as_dataset(X, np.arange(300) % 2)) is None
    for X in (digits.X, digits.X > 8, digits.X / 16):
        assert Images.of(as_dataset(X.reshape(-1, 64), digits.y)).shape == (8, 8)
