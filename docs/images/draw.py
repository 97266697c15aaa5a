"""Redraw the manual's pictures, by running the gallery's own code. Those of Figure 6 need outside data."""

import contextlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from playwright.sync_api import sync_playwright

from exactrisk import Ball, curve, load, plot_regions, report, solve
from exactrisk.cli import main

HERE = Path(__file__).resolve().parent
BLOCKS = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n!\[[^\]]*\]\(images/([^)]+)\))?", re.M | re.S)  # and the picture below
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


def draw_gallery() -> None:
    names: dict[str, object] = {}
    for language, code, picture in BLOCKS.findall((HERE.parent / "gallery.md").read_text("utf-8")):
        if language == "python":
            exec(code, names)
            if picture:
                plt.savefig(picture, dpi=90, bbox_inches="tight")
        else:
            for line in code.splitlines():
                assert main(shlex.split(line)[1:]) == 0, line


def draw_overview() -> None:
    gaussians = curve(load("gaussians"), budgets=[k / 4 for k in range(11)])
    attack, regions, risks = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")[1]
    solve(load("three-points"), Ball(3)).plot(attack, legend=False).set_title("The optimal attack: risk 1/2")
    plot_regions(gaussians[2], regions, legend=False).set_title(f"The optimal classifier: risk {gaussians[2].risk}")
    gaussians.plot(risks).set_title("The risk at each budget")
    plt.savefig("overview.png", dpi=90)

    report(gaussians, page := Path("report.html").resolve())
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET.split())
        tab = browser.new_page(viewport={"width": 1280, "height": 720})
        tab.goto(f"{page.as_uri()}#eps=0.75")
        tab.screenshot(path=page.with_suffix(".png"))


with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    draw_gallery()
    draw_overview()
    for picture in Path().glob("*.png"):
        shutil.copy(picture, HERE)
