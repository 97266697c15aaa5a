"""A proof is printed with all that it rests on, and `verify` reads the data as the certificate did."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from checkers import stored

from exactrisk import Ball, Box, CertificateError, FiniteSpace, InputError, load, solve, verify
from exactrisk.cli import main
from exactrisk.proof.certificate import Certificate
from exactrisk.text.records import as_json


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


def test_what_was_typed_and_what_was_resolved_must_agree():
    honest = json.loads(json.dumps(solve(load("wine", scale="std"), Ball("3/2")).certificate.to_json()))
    assert verify(honest, "wine").risk == Fraction(10, 89)
    factors = list(map(Fraction, honest["data"]["resolved"]["scale"].split(",")))
    factors[6] *= 1000
    forged = json.loads(json.dumps(solve(load("wine", scale=factors), Ball("3/2")).certificate.to_json()))
    assert verify(forged, "wine").risk == Fraction(1, 178)
    forged["data"]["resolved"]["scale"], forged["data"]["options"]["scale"] = forged["data"]["options"]["scale"], "std"
    with pytest.raises(CertificateError, match="does not follow from `scale='std'`"):
        verify(forged, "wine")
    with pytest.raises(CertificateError, match="potentials"):  # an option of one's own does not bring the factors back
        verify(forged, "wine", label=-1)


@pytest.mark.parametrize(
    ("typed", "resolved"),
    [
        ({}, {"scale": "2"}),
        ({}, {"per_class": 50}),
        ({"scale": "2"}, {"scale": "3"}),
        ({"priors": "1/3,1/3,1/3"}, {"priors": "1/2,1/4,1/4"}),
        ({"classes": ["setosa", "virginica"], "per_class": 5}, {"classes": []}),
        ({"features": ["sepal_length"]}, {"features": ["petal_width"]}),
        ({"drop": ["sepal_length"]}, {"features": ["sepal_length", "petal_width"], "drop": ["sepal_width"]}),
    ],
)
def test_only_a_guess_is_resolved(typed, resolved):
    rows = len(load("iris", **typed))
    fields = {"format": 2, "threat": Ball(0).to_json(), "lower": 0, "upper": 1, "potentials": [0] * rows, "groups": []}
    assert verify(fields | {"data": {"options": typed}}, "iris").upper == 1
    with pytest.raises(CertificateError, match="does not follow"):
        verify(fields | {"data": {"options": typed, "resolved": resolved}}, "iris")


def test_a_part_of_standardized_data_states_its_factors():
    part = load("wine", scale="std").of_classes(load("wine").classes[:2].tolist())
    solution = solve(part, Ball("3/2"))
    assert "std" not in part.options.scale and verify(solution.certificate, "wine").risk == solution.risk


def test_no_two_statements_print_alike():
    hair, factors = Fraction(1, 10**50), [Fraction(k, 1009 * 1013) for k in range(1, 14)]
    weights = np.arange(178) + 1

    def statement(eps=1, weights=None, **options):
        fields = {"format": 2, "threat": Ball(eps).to_json(), "lower": 0, "upper": 1, "potentials": [0] * 178}
        return repr(verify(fields | {"groups": []}, "wine", weights=weights, **options))

    statements = [
        *(statement(scale=[*factors[:6], middle, *factors[7:]]) for middle in (1, 2)),
        *(statement(1 + k * hair) for k in (1, 2)),
        *(statement(priors=[1, 2, 3 + k * hair]) for k in (1, 2)),
        *(statement(weights=order) for order in (weights, np.r_[weights[1::-1], weights[2:]])),
    ]
    assert len(set(statements)) == len(statements)


def test_a_certificate_of_erased_digits_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("year,ratio,label\n2024,1.0002345,a\n2024,0.9996543,b\n")
    fields = {"format": 2, "threat": Ball(0).to_json(), "lower": "1/2", "upper": "1/2", "potentials": [1, 0]}
    fields |= {"groups": [{"rows": [0, 1], "mass": "1/2"}], "data": {"reading": "fractions over 1"}}
    for data in ([tmp_path / "a.csv"], [np.float32([[2024, 1.0002345], [2024, 0.9996543]]), ["a", "b"]]):
        with pytest.raises(CertificateError, match=r"cannot meet.*read the numbers as 'fractions over 1'"):
            verify(fields, *data)


def test_a_recorded_option_that_the_format_ignored_is_not_stated(tmp_path):
    pd.read_csv(table(tmp_path)).to_parquet(tmp_path / "rows.parquet")
    fields = solve(load(tmp_path / "rows.parquet"), Ball(0)).certificate.to_json()
    fields["data"]["options"]["skip_rows"] = 3
    proof = verify(fields, tmp_path / "rows.parquet")
    assert proof.risk == Fraction(1, 2) and "skip" not in repr(proof)
    with pytest.raises(InputError, match="does not apply"):
        verify(fields, tmp_path / "rows.parquet", skip_rows=3)


def test_names_and_positions_do_not_print_alike():
    spaces = (
        FiniteSpace([[0, None], [0, 0]], ["x", "y"], ["a", "b"]),
        FiniteSpace([[0, None], [None, 0]], ["x costs 0, b->x", "y"], ["a", "b"]),
    )
    for first, second in (spaces, (Box([1, 0]), Box({0: 1}))):
        assert first.describe() != second.describe()
