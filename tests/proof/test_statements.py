"""A proof is printed with all that it rests on, and `verify` reads the data as the certificate did."""

import json
from fractions import Fraction

import numpy as np
import pytest
from checkers import stored

from exactrisk import Ball, CertificateError, FiniteSpace, InputError, load, solve, verify
from exactrisk.cli import main
from exactrisk.proof.certificate import Certificate
from exactrisk.results.text import as_json


def printed_forms(solution, data):
    proof = verify(solution.certificate, data)
    return [repr(solution), str(solution), solution._repr_html_(), repr(proof), str(proof), json.dumps(as_json(proof))]


def test_options_weights_and_reading_are_stated():
    data = load("iris", scale=1000, priors="1,2,4")
    for text in printed_forms(solve(data, Ball(1)), "iris"):
        assert all(term in text for term in ("scale", "1000", "virginica=4/7", data.points.reading)), text


def test_weights_that_replace_the_priors_are_stated_instead():
    solution = solve(load("iris", priors="1,2,4"), Ball(0), weights=[2] + [1] * 149)
    for text in printed_forms(solution, solution.data):
        assert "priors" not in text and "from 1/151 to 2/151" in text, text


def test_the_costs_of_a_finite_space_are_stated():
    solution = solve([0, 1], [0, 1], FiniteSpace([[0, "3/11"], ["5/11", 0]]))
    assert all("3/11" in text and "5/11" in text for text in printed_forms(solution, solution.data))


EVIL = "\r\x1b[2K\n\x9b\u202e"


@pytest.mark.parametrize(
    "change",
    [
        {"data": {"reading": EVIL, "rows": EVIL}},
        {"data": {"reading": EVIL, "rows": EVIL}, "lower": "1"},
        *({"data": {"options": {name: EVIL}}} for name in ("label", "labels", "weight", "priors", "scale", EVIL)),
        *({"data": {"options": {name: [EVIL]}}} for name in ("drop", "classes", "features")),
        {"data": {"options": {"scale": "\r1\n"}}},
        {"data": {"options": {"priors": "1,\r1,\n1"}}},
        {"threat": {"kind": EVIL}},
        {"threat": {"kind": "finite", "locations": [EVIL], "costs": {EVIL: {EVIL: 0}}}},
        {"threat": {"kind": "box", "eps": "1", "moves": {EVIL: "any"}, "attacked": [EVIL]}},
    ],
    ids=range(16),
)
def test_no_control_character_reaches_the_terminal(change, tmp_path, capsys):
    fields = {"format": 2, "threat": Ball(0).to_json(), "lower": 0, "upper": 1, "potentials": [0] * 150, "groups": []}
    (tmp_path / "proof.json").write_text(json.dumps(fields | change))
    assert main(["verify", str(tmp_path / "proof.json"), "iris"]) in (0, 1)
    text = "".join(capsys.readouterr())
    assert text.replace("\n", "").isprintable() and "\n1" not in text


def test_nor_a_repr():
    space = {"kind": "finite", "locations": [EVIL], "costs": {"0": {EVIL: 0}}}
    fields = {"format": 2, "threat": space, "lower": 0, "upper": 1, "potentials": [0], "groups": []}
    assert repr(verify(fields, [0], [0])).isprintable() and repr(Certificate.from_json(fields)).isprintable()


def test_a_recorded_reading_holds_though_the_rule_has_changed():
    X, y = (np.float32([[0], [2], [77], [200], [255]]) / 255).astype(float), list("abaab")
    eps = Fraction(X[1, 0]) / 2 - Fraction(1, 10**20)  # the bytes would meet, and their binary values do not
    assert solve(X, y, Ball(eps)).risk == Fraction(1, 5)
    fields = {"threat": Ball(eps).to_json(), "lower": 0, "upper": 0, "potentials": [1] * 5, "groups": []}
    for number in (1, 2):
        proof = verify(fields | {"format": number, "data": {"reading": "exact binary values"}}, X, y)
        assert proof.risk == 0 and "exact binary values" in repr(proof)


def test_a_reading_that_does_not_fit_cannot_round_the_data():
    fields = {"threat": Ball(0).to_json(), "lower": "1/2", "upper": 1, "potentials": [0, 0]}
    fields |= {"groups": [{"rows": [0, 1], "mass": "1/2"}], "data": {"reading": "fractions over 1"}}
    for number in (1, 2):
        with pytest.raises(CertificateError, match="cannot meet"):
            verify(fields | {"format": number}, np.array([0.9, 1.1]), [0, 1])


def table(tmp_path, header="number,x,label", more=""):
    lines = [f"{row + 1},{row // 2 * 10},{'ab'[row % 2]}{more}" for row in range(40)]
    (tmp_path / "rows.csv").write_text("\n".join([header, *lines]))
    return tmp_path / "rows.csv"


def test_format_2_repeats_no_guess(tmp_path):
    fields = json.loads(json.dumps(solve(load(table(tmp_path), per_class=15), Ball(0)).certificate.to_json()))
    options = fields["data"]["resolved"]
    assert (fields["format"], options["features"], options["label"], fields["data"]["rows"]) == (
        2,
        ["x"],
        "label",
        "0-29",
    )
    assert verify(fields, table(tmp_path, "number,x,label,target,weight", ",c,0")).risk == Fraction(1, 2)


def test_format_1_under_an_old_guess_verifies_once_its_columns_are_named(tmp_path, capsys):
    path = table(tmp_path)  # the row numbers counted as a feature, and kept the classes apart
    fields = {"format": 1, "threat": Ball(0).to_json(), "lower": 0, "upper": 0, "potentials": [1] * 40, "groups": []}
    (tmp_path / "old.json").write_text(json.dumps(fields))
    assert main(["verify", str(tmp_path / "old.json"), str(path)]) != 0
    assert "verifies once you name them with --features" in capsys.readouterr().err
    assert main(["verify", str(tmp_path / "old.json"), str(path), "--features", "number,x", "--label", "label"]) == 0
    assert verify(fields, path, features=["number", "x"]).risk == 0


def test_data_options_are_for_files():
    with pytest.raises(InputError, match="only with a file"):
        verify(stored("options"), load("iris"), scale=2)
    with pytest.raises(InputError, match="colour"):
        verify(stored("options"), "iris", colour=2)
