"""The report, in Chromium and in Firefox."""

import io
import re
import shlex
from fractions import Fraction as F

import numpy as np
import pandas
import pytest
from browsers import Chromium, Firefox
from PIL import Image
from toy import Brighten

from exactrisk import breakpoints, class_pairs, curve, load, report
from exactrisk.cli import main

MARKUP = "</script><img src=x onerror='window.ran=1'> $\\x{$"
in_chromium = pytest.mark.parametrize("tab", [Chromium], ids=["chromium"], indirect=True)
PHONE, PROJECTOR = (360, 700), (1280, 720)


@pytest.fixture(scope="module", params=[Chromium, Firefox], ids=["chromium", "firefox"])
def tab(request):
    if not request.param.program():
        pytest.skip(f"needs {request.param.__name__}")
    tab = request.param(dark=True)
    yield tab
    tab.close()


@pytest.fixture
def visit(tab, tmp_path):
    def visit(solutions=None, budget="", screen=PHONE):
        if solutions is not None:
            report(solutions, tmp_path / "report.html")
        tab.resize(*screen)
        tab.go((tmp_path / "report.html").as_uri() + budget)
        assert tab.run("document.documentElement.scrollWidth <= innerWidth")
        return tab

    tab.trouble.clear()
    yield visit
    assert tab.trouble == []


@pytest.fixture(scope="module")
def triangle():
    return curve(load("three-points"), budgets=[4, 2, 2.5, 3])


def test_the_keyboard_moves_everything(visit, triangle):
    page, views = visit(triangle), []
    page.press("Tab")
    for key, risk in zip(["Home", *["ArrowRight"] * 3], ["0", "1/3", "1/2", "2/3"], strict=True):
        page.press(key)
        assert page.text("#lower") == page.text("#upper") == risk
        views.append(
            [
                page.each(part, "it.innerHTML")[0]
                for part in ("#picture", "#groups", "#potentials", "#curve", "#commands")
            ]
        )
    assert all(len(set(part)) == 4 for part in zip(*views, strict=True))
    assert page.text("#groups td:last-child") == "row 0 (a), row 1 (b), row 2 (c)"


def test_each_pair_of_classes_has_its_risk_and_its_own_images(visit):
    solutions = curve(load("digits", classes=["3", "8", "9"]), budgets=[16])
    page, matrix = visit(solutions), class_pairs(solutions[0])
    pairs = page.each(".pair")
    assert len(pairs) == 3 and pairs[0].startswith("3 and 9")
    for text in pairs:
        first, second, risk = re.match(r"(\d) and (\d)\s+([\d.]+)", text).groups()
        assert float(risk) == pytest.approx(matrix["389".index(first), "389".index(second)], rel=1e-3)
        assert set(re.findall(r"row \d+ \((\d)\)", text)) == {first, second}
    assert page.each("img", "it.naturalWidth") == [8] * 36
    page.each("#groups-more", "it.click()")
    assert len(page.each("#groups tbody tr")) == 100


def test_the_page_explains_itself_and_its_commands_work(visit, tmp_path, monkeypatch, capsys):
    page = visit(
        curve(load("iris", classes=["versicolor", "virginica"], priors="1,2"), budgets=[0.15, 0.3]), "#eps=0.3"
    )
    assert "distance 3/10" in page.text("#meaning") and "lowest error" in page.text("#meaning")
    risk = page.text("#lower")
    for side in ("#lower-sum", "#upper-sum"):
        terms, total = page.text(side).translate({0xD7: "*", 0x2212: "-"}).split(" = ")
        assert eval(re.sub(r"\d+", r"F(\g<0>)", terms)) == F(total) == F(risk)
    monkeypatch.chdir(tmp_path)
    for line in page.text("#commands").splitlines():
        assert main(shlex.split(line)[1:]) == 0 and f" {risk} " in capsys.readouterr().out


@in_chromium
def test_arrays_get_their_commands_in_python(visit, tmp_path, monkeypatch):
    names = {"X": [0, 1, 5], "y": ["a", "b", "a"], "weights": [1, 2, 3]}
    first, second = visit(curve(budgets=[1], **names)).text("#commands").splitlines()
    monkeypatch.chdir(tmp_path)
    exec(f"import exactrisk; {first}; proof = {second}", names)
    assert names["proof"].upper == F(1, 6)


def test_a_budget_has_a_link_and_survives_back(visit, triangle, tmp_path):
    def state():
        return page.each("#slider", "it.value")[0], page.text("#budget"), page.text("#lower")

    page = visit(triangle, "#eps=5/2")
    assert state() == ("1", "eps = 2.5", "1/3")
    page.each("#slider", "it.focus()")
    page.press("End")
    assert page.each("#link", "it.hash") == ["#eps=4"]
    (tmp_path / "other.html").write_text("<!DOCTYPE html><meta charset=utf-8><link rel=icon href=data:,>")
    page.go((tmp_path / "other.html").as_uri())
    page.back()
    assert state() == ("3", "eps = 4", "2/3")
    page.run("new Promise(done => { addEventListener('hashchange', () => done()); location.hash = 'eps=3'; })")
    assert state() == ("2", "eps = 3", "1/2")


def test_breakpoints_are_drawn_as_steps(visit):
    page = visit(breakpoints(load("three-points")), "#eps=2.99")
    paths = page.each("#curve g path", "it.getAttribute('d')")
    assert len(paths) == 4 and all(re.fullmatch(r"M[\d.]+,([\d.]+)L[\d.]+,\1", path) for path in paths)
    assert page.text("#lower") == "1/3"


def test_an_unsolved_budget_says_so(visit, tmp_path, capsys):
    assert main(["report", "wine", "--eps", "50", "--time-limit", "0", "-o", str(tmp_path / "report.html")]) == 0
    assert "Not solved in the time: eps = 50" in capsys.readouterr().out
    page = visit()
    assert (page.text("#lower"), page.text("#upper")) == ("0", "107/178")
    assert "Not solved in the time" in page.text("#meaning") and "bounded" in page.text("#statement")
    assert "No group meets" not in page.text("body")


def test_close_numbers_stay_apart(visit):
    page = visit(curve([[4182346, 0], [4182351, 0]], ["a", "b"], [3], weights=[1, 200000]))
    assert {"4182346", "4182351"} <= set(page.text("#potentials").split())
    assert len(set(re.search(r"x1, (\S+) to (\S+)\.", page.text("#caption")).groups())) == 2
    assert page.text("#brief") == "risk = 1/200001 ≈ 0.000005"


def test_a_survey_is_a_table(visit):
    page = visit(curve(np.random.default_rng(0).integers(1, 6, (40, 64)), np.arange(40) % 2, [8]))
    assert len(page.each("img")) == 0 and len(page.each("#potentials th")) == 4 + 64


def test_irrational_costs_give_short_decimals_and_solid_points(visit):
    page = visit(curve([[0, 0, 0], [1, 1, 0], [30, 9, 0], [0, 40, 0]], list("abab"), taus=[5], power=1))
    assert not re.search(r"\d{12}", page.text("body")) and "Not solved" not in page.text("body")
    solid = page.each("#picture [data-kind=defended]", "it.getAttribute('d')")
    assert "".join(solid).count("M") >= 2


def test_a_projector_shows_the_tables_beside_the_picture(visit):
    page = visit(curve(load("gaussians", per_class=20), budgets=[0.75]), screen=PROJECTOR)
    picture, *others = page.each(
        "#picture, #groups-count, #potentials-count, #curve", "it.getBoundingClientRect().toJSON()"
    )
    assert len(others) == 3 and all(box["left"] > picture["right"] and box["bottom"] <= 720 for box in others)
    assert "ball" in page.text("#legend") and picture["bottom"] <= 720


def contrast(page):
    """The usual shade of grey around the attack, and how far the lowest star stands out from it."""
    box = page.each("#moves", "['left', 'top', 'right', 'bottom'].map((side) => it.getBoundingClientRect()[side])")
    grey = np.array(Image.open(io.BytesIO(page.screenshot())).crop(box[0]).convert("L"))
    return np.median(grey), abs(grey[-2, grey.shape[1] // 2] - np.median(grey))


def test_dark_mode_shows_the_attack(visit, triangle):
    page = visit(triangle, "#eps=3", PROJECTOR)
    ground, star = contrast(page)
    assert ground < 80 and star > 150 and "at random: a (50%), c (50%)" in page.text("#legend")


@in_chromium
def test_so_does_a_page_that_is_darkened_by_force(visit, tab, triangle):
    tools = tab.page.context.new_cdp_session(tab.page)
    tools.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    tab.page.emulate_media(color_scheme="null")
    _, star = contrast(visit(triangle, "#eps=3", PROJECTOR))
    tools.send("Emulation.setAutoDarkModeOverride", {})
    tab.page.emulate_media(color_scheme="dark")
    assert star > 150


@pytest.mark.parametrize(
    "words",
    [
        "penguins --per-class 9 --move bill_length_mm=9 --move *=500 --move island=any --move sex=any --eps 1",
        "iris --per-class 9 --metric cosine --eps 0.01",
        "data/points.csv --wasserstein 2",
    ],
    ids=["box", "cosine", "wasserstein"],
)
@in_chromium
def test_every_threat_has_a_page_whose_commands_work(visit, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "points.csv").write_text("x,label\n0,a\n6,b\n7,c\n")
    assert main(["report", *words.split(), "-o", "report.html"]) == 0
    page = visit()
    risk = page.text("#lower")
    assert risk != "0" and page.each("#moves", "it.getTotalLength()") > [0] and page.text("#upper-sum").endswith(risk)
    for line in page.text("#commands").splitlines():
        assert main(shlex.split(line)[1:]) == 0 and f" {risk} " in capsys.readouterr().out


@in_chromium
def test_a_threat_of_ones_own(visit):
    page = visit(curve([[0, 0, 0], [1, 1, 1]], ["a", "b"], [Brighten(0), Brighten(1)]), "#eps=1")
    assert page.text("#lower") == "1/2" and "brightening" in page.text("#meaning")


@pytest.mark.parametrize("metric", ["l2", "hamming"])
def test_labels_and_column_names_stay_text(visit, metric):
    table = pandas.DataFrame({MARKUP: [0, 1], "/*content*/": [0, 1]})
    page = visit(curve(table, [MARKUP, "<!--"], [1], metric))
    assert page.text("#potentials").count(MARKUP) == 2 and page.run("window.ran") is None


def test_the_command(tmp_path):
    path = tmp_path / "report.html"
    assert (
        main(["report", "iris", "--tau", "0.5,1", "--per-class", "9", "-o", str(path)]) == 0
        and "sepal_length" in path.read_text()
    )
    assert main(["report", "iris", "--shape", "3x3", "-o", str(path)]) == 2
