"""A damaged certificate is refused with `CertificateError` and exit status 1, or still proves the truth."""

import copy
import json
from fractions import Fraction
from functools import cache

import pytest
from checkers import DATA, FOLDER, plain_verdict, stored
from hypothesis import given, settings
from hypothesis import strategies as st

from exactrisk import CertificateError, InputError, verify
from exactrisk.cli import main

FUZZ = settings(max_examples=200, derandomize=True, deadline=None, database=None)
NUMBERS = [
    *("0", "1", "-1", "2", "3/2", "1/0", "1e999", "1e-999", "-1e999", "1e999999", "nan", "inf", "0x10", "1_0"),
    *("9" * 5000, "1/" + "7" * 5000, "9" * 300_000, "1." + "0" * 900 + "1", "99.5", "\u0661", "\x00", "\ud800"),
]
WORDS = ["", "l1", "l2", "linf", "hamming", "ball", "penalty", "finite", "u", "equal", "1,2,3", "setosa"]
KEYS = ["rows", "mass", "point", "values", "branch", "split", "cliques", "eps", "eps_squared", "label", "weight"]
ATOMS = st.one_of(
    st.sampled_from([None, True, False, 0.5, float("nan"), -1, 2**31 - 1, 2**31, 2**63, 10**400]),
    st.integers(0, 15),
    st.sampled_from(NUMBERS),
    st.sampled_from(WORDS),
    st.fractions().map(str),
    st.text(max_size=4),
)
VALUES = ATOMS | st.recursive(
    ATOMS,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=5,
)


def damage(fields, draw):
    """Walk down to some entry, and replace, remove or repeat it, or put another beside it."""
    holder = fields
    while True:
        key = draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (isinstance(holder[key], dict | list) and holder[key] and draw(st.integers(0, 5))):
            break
        holder = holder[key]
    action = draw(st.sampled_from(["replace", "replace", "remove", "add"]))
    if action == "replace":
        holder[key] = draw(VALUES)
    elif action == "remove":
        del holder[key]
    elif isinstance(holder, list):
        holder.append(copy.deepcopy(holder[key]))
    else:
        holder[draw(st.sampled_from(KEYS))] = draw(VALUES)


@cache
def known_proof(name):
    return verify(stored(name), **DATA[name])


def refused_or_true(source, name):
    try:
        proof = verify(source, **DATA[name])
    except CertificateError as error:
        assert 10 < len(str(error)) < 1000
        return
    except InputError as error:  # under a threat that needs numbers, a name in the data is a bad cell
        assert name in ("hamming", "finite") and "not a finite number" in str(error)
        return
    known = known_proof(name).certificate
    claim = proof.certificate
    if (claim.threat, claim.resolved, claim.deterministic) == (known.threat, known.resolved, known.deterministic):
        assert proof.lower <= known.upper and known.lower <= proof.upper


@FUZZ
@given(st.sampled_from(list(DATA)), st.integers(1, 2), st.data())
def test_damaged_fields(name, blows, data):
    fields, known = stored(name), known_proof(name)
    for _ in range(blows):
        damage(fields, data.draw)
    refused_or_true(fields, name)
    same_question = all(fields.get(key) == stored(name).get(key) for key in ("threat", "deterministic"))
    if same_question and plain_verdict(fields, known.data):
        assert Fraction(fields["lower"]) <= known.upper and known.lower <= Fraction(fields["upper"])


@pytest.mark.parametrize("name", DATA)
def test_extreme_numbers_in_the_threat(name):
    for key in stored(name)["threat"].keys() & {"eps", "eps_squared", "tau", "power"}:
        for number in NUMBERS:
            fields = stored(name)
            fields["threat"][key] = number
            refused_or_true(fields, name)


def test_a_long_meeting_point_under_a_high_power():
    fields = stored("penalty-enclosed")
    fields["threat"]["power"], fields["groups"][0]["point"][0] = "100", "9" * 5000
    with pytest.raises(CertificateError, match="limit of 100,000 digits"):
        verify(fields, **DATA["penalty-enclosed"])


@FUZZ
@given(st.sampled_from(list(DATA)), st.integers(0, 10**4), st.integers(0, 3), st.binary(max_size=2))
def test_damaged_bytes(tmp_path_factory, name, place, lost, extra):
    content, path = (FOLDER / f"{name}.json").read_bytes(), tmp_path_factory.getbasetemp() / "damaged.json"
    place %= len(content)
    path.write_bytes(content[:place] + extra + content[place + lost :])
    refused_or_true(path, name)


def edited(**changes):
    return json.dumps(stored("options") | changes)


def with_options(**options):
    return edited(data={"options": stored("options")["data"]["options"] | options})


@pytest.mark.parametrize(
    "content",
    [
        *("", "null", "[]", "{}", "\xff\xfe\x00", edited()[:-20], "[" * 100_000, '{"a":' * 100_000),
        *(edited(lower="@").replace('"@"', "[" * depth + "]" * depth) for depth in (500, 900, 960, 990)),
        *(edited(lower="@").replace('"@"', text) for text in ("9" * 10**6, "1e999999", "NaN", "true")),
        edited(potentials=[f"1/{10**3000 + row}" for row in range(200)]),
        edited(threat={"kind": [], "eps": "1"}),
        edited(threat={"kind": "finite", "locations": ["u"], "costs": {"u": {"u": "0"}}}, data={}),
        edited(deterministic="yes"),
        with_options(per_class=0),
        with_options(per_class=10**30),
        with_options(scale="1/0"),
        with_options(scale="-1"),
        with_options(colour="red"),
        with_options(drop="0"),
    ],
    ids=lambda content: str(len(content)),
)
def test_exit_status_1(content, tmp_path, capsys):
    (tmp_path / "proof.json").write_bytes(content.encode("latin-1"))
    assert main(["verify", str(tmp_path / "proof.json"), "iris", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["status"] == "invalid"


@pytest.mark.parametrize(
    "options", [{"label": "nothing"}, {"classes": ["rose"]}, {"priors": "1,-2"}, {"drop": ["9"]}], ids=str
)
def test_recorded_options_that_do_not_fit_are_the_fault_of_the_certificate(options):
    with pytest.raises(CertificateError, match="options of the certificate do not fit"):
        verify(json.loads(with_options(**options)), "iris")


def test_missing_files_are_bad_input(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        verify(stored("options"), tmp_path / "nothing.csv")
    with pytest.raises(InputError, match="cannot read the certificate"):
        verify(tmp_path / "nothing.json", "iris")


def test_huge_stated_bounds_are_valid_and_print(tmp_path, capsys):
    (tmp_path / "proof.json").write_text(edited(lower="-" + "9" * 5000, upper="1e999"))
    assert verify(tmp_path / "proof.json", "iris").upper == Fraction(10**999)
    assert main(["verify", str(tmp_path / "proof.json"), "iris"]) == 0
    assert "between 0 and 1" in capsys.readouterr().out
