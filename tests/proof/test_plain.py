"""The plain checker agrees with the fast one on every threat that it covers, and `bundle` ships it."""

import ast
import json
import random
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import oracle
import pytest
from cases import BALLS, EXACT_PENALTIES, random_cases
from checkers import DATA, FOLDER, plain, plain_verdict, stored

from exactrisk import Ball, Box, CertificateError, InputError, Wasserstein, bundle, load, solve, verify
from exactrisk.cli import main
from exactrisk.data.dataset import as_dataset

HAIR = Fraction(1, 10**30)


def accepted(fields, data):
    """The verdict of both checkers."""
    try:
        verdict = bool(verify(fields, data))
    except CertificateError:
        verdict = False
    assert plain_verdict(fields, data) is verdict, fields
    return verdict


def changed(fields, **numbers):
    return fields | {key: str(number) for key, number in numbers.items()}


@pytest.mark.parametrize(
    "kind", [*BALLS, "hamming", "cosine", "box", "table", *EXACT_PENALTIES, ("hamming", 2)], ids=str
)
def test_solved_and_forged_certificates(kind):
    for case in random_cases(5, kind, rows=6, classes=4):
        rng, data = random.Random(case.name), case.data
        solution = solve(data, case.threat, deterministic=case.threat.hard and rng.random() < 0.3)
        fields = solution.certificate.to_json()
        assert accepted(fields, data), case
        assert not accepted(changed(fields, lower=solution.lower + HAIR), data)
        for row in np.flatnonzero(data.weights.numerators)[:3]:  # the potentials are optimal, so none can rise
            raised = [str(g + HAIR * int(i == row)) for i, g in enumerate(solution.potentials)]
            assert not accepted(changed(fields, lower=0) | {"potentials": raised, "deterministic": False}, data)
        for factor in (1 - HAIR, 1 + HAIR, Fraction(1, 2)):  # ties are common, so either verdict is
            accepted(fields | {"threat": case.threat.with_strength(case.threat.strength * factor).to_json()}, data)


@pytest.mark.parametrize("kind", ["l2", "cosine", "table"])
def test_which_groups_meet(kind):
    for case in random_cases(15, kind, rows=5):
        count = len(case.y)
        labels = case.y if kind == "table" else list(range(count))  # a box names the classes that it attacks
        data, meeting = as_dataset(case.X, labels, mixed=case.threat.mixed), oracle.groups(case.X, labels, case.threat)
        for size in range(2, count + 1):  # equal potentials that only the groups of this size or more violate
            potentials = [str(Fraction(1, size) + HAIR)] * count
            fields = {"format": 2, "threat": case.threat.to_json(), "lower": 0, "upper": 1, "groups": []}
            assert accepted(fields | {"potentials": potentials}, data) == (max(map(len, meeting)) < size), case


def test_the_smallest_ball_of_points_in_special_positions():
    rng = np.random.default_rng(0)
    for _ in range(60):
        points = rng.integers(0, 3, (rng.integers(1, 8), rng.integers(1, 4)))
        table = np.square(points[:, None] - points).sum(axis=2).tolist()
        radius = plain.smallest_ball(table)[0]
        assert oracle.cost(points.astype(object), Ball(eps_squared=radius)) == 0
        assert not radius or oracle.cost(points.astype(object), Ball(eps_squared=radius - HAIR)) is None


@pytest.mark.parametrize("kind", EXACT_PENALTIES, ids=str)
def test_wasserstein_balls(kind):
    data = as_dataset([[0, 0], [2, 1], [1, 4], [3, 3]], list("abca"))
    solution = solve(data, Wasserstein("2/3", kind[1], kind[0]))
    fields, s = solution.certificate.to_json(), solution.certificate.multiplier
    assert s and accepted(fields, data)
    for multiplier in (s + HAIR, s - HAIR, 0, -s):
        assert not accepted(changed(fields, multiplier=multiplier), data)
    assert accepted(changed(fields, multiplier=s + 1, upper=solution.upper + 1), data)
    for radius in (Fraction(2, 3) - HAIR, Fraction(2, 3) + HAIR):
        assert not accepted(fields | {"threat": solution.threat.with_budget(radius).to_json()}, data)
    free = changed(fields, multiplier=0, upper="2/3")
    assert accepted(free | {"potentials": ["1/3"] * 4}, data)
    assert not accepted(free | {"potentials": ["1/3"] * 3 + [str(Fraction(1, 3) + HAIR)]}, data)
    assert not accepted(changed(fields, multiplier=-1, lower=0, upper="1/2") | {"potentials": [0] * 4}, data)
    assert not accepted({key: value for key, value in fields.items() if key != "multiplier"}, data)


def test_it_is_short_and_stands_alone():
    source = Path(plain.__file__).read_text()
    nodes = list(ast.walk(ast.parse(source)))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy"}
    assert not any(isinstance(node, ast.Constant) and isinstance(node.value, float) for node in nodes)
    assert len(source.splitlines()) <= 800


def run(folder):
    done = subprocess.run([sys.executable, "-O", "check.py"], cwd=folder, capture_output=True, text=True)
    assert not done.stderr
    return done.returncode, done.stdout


def test_a_bundle_from_the_command_line(tmp_path):
    folder = tmp_path / "new" / "supplement"
    for _ in range(2):  # an earlier bundle is replaced
        assert main(["bundle", str(FOLDER / "options.json"), "iris", "-o", str(folder)]) == 0
    status, text = run(folder)
    assert status == 0 and "optimal risk = 1/6" in text and "--scale 1/10" in text and "virginica=2/3" in text
    (folder / "certificate.json").write_text(json.dumps(changed(stored("options"), upper="1/7")))
    assert run(folder)[0] == 1
    (folder / "data.json").unlink()
    assert run(folder)[0] == 1


@pytest.mark.parametrize(
    ("data", "threat"),
    [
        (load("penguins"), Box({"bill_length_mm": (0, 4), "*": 300, "sex": "any"}, attacked=["Adelie", "Gentoo"])),
        (as_dataset(np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 3), Ball(0.6)),
        (as_dataset([[1, 0], ["1", 0]], ["a\r", "b"], categorical=True), Ball(0, "hamming")),
        (as_dataset([0, 3], [0.0, 1.0]), Box([(0, 3)], attacked=[0])),
    ],
    ids=["table", "floats", "categories", "float labels"],
)
def test_the_data_is_written_exactly(data, threat, tmp_path, capsys):
    solution = solve(data, threat)
    assert bundle(solution.certificate, data, folder=tmp_path).risk == solution.risk
    assert plain.main(tmp_path) == 0
    assert f"optimal risk = {solution.risk};" in capsys.readouterr().out


@pytest.mark.parametrize("name", DATA)
def test_every_saved_certificate_is_bundled(name, tmp_path):
    bundle(stored(name), **DATA[name], folder=tmp_path)
    assert plain.main(tmp_path) == 0


def test_nothing_false_is_bundled_and_no_file_is_lost(tmp_path):
    with pytest.raises(CertificateError):
        bundle(changed(stored("options"), lower=1), "iris", folder=tmp_path)
    assert not list(tmp_path.iterdir())
    (tmp_path / "check.py").write_text("my own")
    with pytest.raises(InputError, match="no earlier bundle"):
        bundle(stored("options"), "iris", folder=tmp_path)
    assert (tmp_path / "check.py").read_text() == "my own"
