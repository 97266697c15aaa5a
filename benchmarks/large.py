"""All of MNIST through the command line, stage by stage, beside one float64 distance pass."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.baselines import distance_pass
from benchmarks.harness import Inputs, Row, bounds, timed

WORKS = [  # the goals are on the distance pass's time over ours
    ("all MNIST", (), {"510": None, "637.5": None, "765": 2, "892.5": 1 / 2, "1020": None, "1275": None, "1530": None}),
    ("all MNIST 1, 4, 7", (1, 4, 7), {"1020": 1 / 3}),
]
LIMITS = {"1020": ("--time-limit", 600, "--gap", 0.03), "1275": ("--time-limit", 120), "1530": ("--time-limit", 120)}
# A process inherits its parent's peak memory, so a small one stands between.
LAUNCH = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def measured(*words: object) -> tuple[float, float, dict[str, Any]]:
    """The seconds, the peak gigabytes and the JSON answer of a command. Needs Linux."""
    start = time.perf_counter()
    line = [sys.executable, "-c", LAUNCH, sys.executable, "-m", "exactrisk", *map(str, words), "--json"]
    answer, kilobytes = subprocess.run(line, check=True, capture_output=True, text=True).stdout.splitlines()
    return time.perf_counter() - start, int(kilobytes) * 1024 / 1e9, json.loads(answer)


def run(inputs: Inputs) -> Iterator[Row]:
    for title, classes, goals in WORKS if inputs.mnist else []:
        data = inputs.data("mnist", classes=classes)
        distances = timed(partial(distance_pass, data.X, data.y, 765))[0]
        options = ["--classes", ",".join(map(str, classes))] if classes else []
        for eps, goal in goals.items():
            with tempfile.TemporaryDirectory() as folder:
                proof = Path(folder) / "proof.json"
                limits = [*(() if classes else LIMITS.get(eps, ())), "--certificate", proof]
                seconds, peak, answer = measured("solve", inputs.mnist, *options, "--eps", eps, *limits)
                checking, checking_peak, _ = measured("verify", proof, inputs.mnist)
            risk = bounds(SimpleNamespace(lower=Fraction(answer["lower"]), upper=Fraction(answer["upper"])))
            stages = ", ".join(
                f"{stage} {took:.1f}" for stage, took in answer["seconds"].items() if took >= seconds / 20
            )
            yield Row(
                f"{title}, l2 {eps}", seconds, "distance pass", distances, goal, f"{risk}; {peak:.1f} GB; {stages}"
            )
            if goal or not answer["risk"]:
                yield Row(f"verify: {title}, l2 {eps}", checking, "solve", seconds, 1, f"{checking_peak:.1f} GB")
