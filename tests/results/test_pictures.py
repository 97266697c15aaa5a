"""What the plots draw, and the report in a browser."""

import shutil

import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import exactrisk
from exactrisk import Ball, InputError, Penalty, curve, load, report, solve
from exactrisk.cli import main

MARKUP = "</script><img src=x onerror='window.ran=1'> $\\x{$"
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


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


@pytest.mark.parametrize("X", [[0, 1], [[0, 0, 0], [1, 0, 0]], [[5, 5], [5, 5]]])
def test_labels_stay_text(ax, X):
    solution = solve(X, [MARKUP, "_b"], Penalty(9))
    solution.plot(ax)
    exactrisk.plot_class_pairs(solution, ax.figure.add_subplot())
    curve(X, [MARKUP, "_b"], [0, 1]).plot(ax.figure.add_subplot(), label=MARKUP)
    assert len(ax.get_legend().texts) == 3 and str(solution.risk) in solution._repr_html_()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET.split())


@pytest.fixture
def visit(browser, tmp_path):
    page, trouble = browser.new_page(viewport={"width": 360, "height": 700}, offline=True), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))

    def visit(solutions):
        report(solutions, tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield visit
    page.close()
    assert trouble == []


def test_the_keyboard_moves_everything(visit):
    solutions = curve(load("three-points"), budgets=[4, 2, 2.5, 3])
    page, views = visit(solutions), []
    page.keyboard.press("Tab")
    for key, risk in zip(["Home", *["ArrowRight"] * 3], ["0", "1/3", "1/2", "2/3"], strict=True):
        page.keyboard.press(key)
        assert page.inner_text("#lower") == page.inner_text("#upper") == risk
        views.append([page.inner_html(part) for part in ("#picture", "#groups", "#potentials", "#curve")])
    assert all(len(set(part)) == 4 for part in zip(*views, strict=True))
    assert page.inner_text("#groups td:last-child") == "row 0 (a), row 1 (b), row 2 (c)"


def test_images_and_long_lists(visit):
    solutions = curve(load("digits"), budgets=[0, 14])
    page = visit(solutions)
    page.press("#slider", "End")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [8] * 36
    page.click("#groups-more")
    assert page.locator("#groups tbody tr").count() == 100
    assert f"of {solutions[1].group_sizes[2]} groups" in page.inner_text("#groups-count")


@pytest.mark.parametrize("metric", ["l2", "hamming"])
def test_labels_and_column_names_stay_text(visit, metric):
    table = pandas.DataFrame({MARKUP: [0, 1], "/*content*/": [0, 1]})
    page = visit(curve(table, [MARKUP, "<!--"], [1], metric))
    assert page.inner_text("#potentials").count(MARKUP) == 2 and page.evaluate("window.ran") is None


def test_a_bounded_budget_shows_both_bounds(visit):
    page = visit(curve(load("wine"), budgets=[50], time_limit=0))
    assert (page.inner_text("#lower"), page.inner_text("#upper")) == ("0", "107/178")
    assert "bounded" in page.inner_text("#statement")


def test_the_command(tmp_path):
    path = tmp_path / "report.html"
    assert main(["report", "iris", "--tau", "0.5,1", "-o", str(path)]) == 0 and "sepal_length" in path.read_text()
    assert main(["report", "iris", "--shape", "3x3", "-o", str(path)]) == 2
