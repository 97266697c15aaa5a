"""The number rule, against Python's own exact arithmetic."""

import math
import pickle
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from exactrisk import Ball, Box, InputError, LimitError, LinearModel, audit, load, solve, verify
from exactrisk.data.arrays import CellError
from exactrisk.data.dataset import as_dataset
from exactrisk.data.floats import BINARY, DECIMALS
from exactrisk.data.numbers import exact, first_rule, read
from exactrisk.data.rationals import Rationals, brief, decimal, float_above, float_below, parse, significant, spell

quick = settings(max_examples=200, deadline=None, derandomize=True)


def meaning(source):
    return read(source, "X").fractions().tolist()


def by_the_rule(array):
    """The three readings, one entry at a time."""
    digits = {np.float64: 12, np.float32: 6}[array.dtype.type]
    decimals = [Decimal(str(x)) for x in array]
    if all(len(decimal.normalize().as_tuple().digits) <= digits for decimal in decimals):
        return list(map(Fraction, decimals))
    binary = [Fraction(float(x)) for x in array]
    for denominator in range(1, 1001):
        near = (Fraction(round(x * denominator), denominator) for x in binary)
        if all(array.dtype.type(float(x)) == given for x, given in zip(near, array, strict=True)):
            return [Fraction(round(x * denominator), denominator) for x in binary]
    return binary


def floats_of(dtype):
    top, width = (10**12, 64) if dtype is np.float64 else (10**6, 32)
    short = st.builds("{}e{}".format, st.integers(-top, top), st.integers(-44, 25)).map(float)
    modest = st.builds(lambda k, places: k / 10**places, st.integers(-9999, 9999), st.integers(0, 4))
    ratios = st.builds(lambda k, d: k / d, st.integers(-3000, 3000), st.sampled_from([1, 3, 7, 255, 999, 1001]))
    anything = st.floats(allow_nan=False, allow_infinity=False, width=width)
    kinds = (short, modest, ratios, anything, short | modest | ratios)
    return st.one_of(st.lists(kind, min_size=1, max_size=5) for kind in kinds).map(lambda x: np.array(x, dtype))


@settings(quick, max_examples=400)
@given(floats_of(np.float64) | floats_of(np.float32))
def test_floats_follow_the_rule_of_format_1_when_asked(array):
    old = read(array, "X", first_rule(""))
    assert old.fractions().tolist() == by_the_rule(array)
    for reading in (old.reading, first_rule(old.reading)):
        assert read(array, "X", reading).fractions().tolist() == by_the_rule(array)


@quick
@given(floats_of(np.float64) | floats_of(np.float32))
def test_a_recorded_reading_gives_the_same_numbers(array):
    assert read(array, "X", read(array, "X").reading).fractions().tolist() == meaning(array)


ARITHMETIC = {
    "widened": (lambda x: (x / 255).astype(float), 1, 0),
    "reciprocal": (lambda x: x * (1 / 255), 1, 0),
    "reciprocal, widened": (lambda x: (x * (1 / 255)).astype(float), 1, 0),
    "centred": (lambda x: (x / 255 - 0.5) / 0.5, 2, -1),
    "halved": (lambda x: x / 127.5 - 1, 2, -1),
    "all three": (lambda x: (x * (1 / 255) * 2 - 1).astype(float), 2, -1),
    "there and back": (lambda x: x * (1 / 255) * 255, 255, 0),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ARITHMETIC)
@pytest.mark.parametrize("pixels", [range(256), [3, 11], [246, 254, 0]], ids=len)
def test_pixels_survive_ordinary_arithmetic(name, dtype, pixels):
    change, factor, shift = ARITHMETIC[name]
    assert meaning(change(np.array(pixels, dtype))) == [Fraction(k, 255) * factor + shift for k in pixels]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 100, 1000])
def test_no_grid_is_found_by_chance(dtype, size):
    for array in (np.random.default_rng(0).uniform(0.5, 1, (30, 8)) * size).astype(dtype):
        assert meaning(array) == meaning(array.astype(float)) == [Fraction(float(x)) for x in array]


@pytest.mark.parametrize(
    "array",
    [np.float32([0, 2**-10, 1]), np.float32([1 + 2**-10, 2]), np.array([0, 2**-60, 1]), np.array([1e17, 1 / 7e3])],
)
def test_a_small_difference_is_not_taken_for_rounding(array):
    numbers = read(array, "X")
    assert (numbers.reading, numbers.rounding > 0) == (BINARY, True)


def test_a_named_reading_must_fit():
    assert read([0.1, 0.4], "X", "fractions over 3").reading == DECIMALS
    assert read([0.1, 0.4], "X", BINARY).fractions()[0] == Fraction(0.1)


def test_the_name_of_a_reading_cannot_ask_for_another_rule():
    pixels = np.float32([3, 11]) * (1 / 255)
    assert read(pixels, "X", first_rule("")).reading == BINARY
    assert read(pixels, "X", "the rule of format 1").reading == "fractions over 255"


@quick
@given(st.decimals(-(10**6), 10**6, places=12), st.integers(1, 9))
def test_directed_rounding_agrees_with_decimal(number, digits):
    for rounding, mode in ((math.floor, "ROUND_FLOOR"), (math.ceil, "ROUND_CEILING"), (round, "ROUND_HALF_EVEN")):
        fixed = number.quantize(Decimal(10) ** -digits, mode) + 0
        assert decimal(Fraction(number), digits, rounding, pad=True) == f"{fixed:f}"
        assert decimal(Fraction(number), digits, rounding) == f"{fixed.normalize():f}"
        assert significant(Fraction(number), digits, rounding) == Context(digits, mode).plus(number)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, ">f8"])
def test_pixels_keep_their_ties(dtype):
    numbers = read((np.arange(256) / 255).astype(dtype), "X")
    assert numbers.reading == "fractions over 255"
    assert numbers.fractions().tolist() == [Fraction(k, 255) for k in range(256)]


def test_one_late_entry_decides_for_the_whole_array():
    array = np.full(200_000, 0.1)
    for last, reading, first in [
        (0.123456789012, DECIMALS, Fraction(1, 10)),
        (1.5e-30, DECIMALS, Fraction(1, 10)),
        (1 / 3, "fractions over 30", Fraction(1, 10)),
        (0.1234567890123, BINARY, Fraction(0.1)),
    ]:
        array[-1] = last
        numbers = read(array, "X")
        assert (numbers.reading, numbers.fractions([0])[0]) == (reading, first)
        assert numbers.floats([0, -1]).tolist() == [0.1, last]


def test_mixed_entries_mean_themselves():
    cells = [1, "8/255", Fraction(1, 3), Decimal("0.25"), 0.1, np.float32(0.2), True, 10**30, np.int8(-3)]
    texts = ["1", "8/255", "1/3", "0.25", "0.1", "0.2", "1", "1e30", "-3"]
    assert meaning(cells) == list(map(Fraction, texts))
    assert meaning([[2**53 + 1, 0.5]]) == [[2**53 + 1, Fraction(1, 2)]]
    assert meaning(np.array([2**64 - 1], np.uint64)) == [2**64 - 1]
    assert meaning(np.array([b"0.1"])) == [Fraction(1, 10)]


@pytest.mark.parametrize("cell", [math.nan, math.inf, None, "", "abc", 1j, Decimal("NaN"), {}, "1e999999"])
def test_a_bad_entry_is_named(cell):
    with pytest.raises(CellError, match="X, row 1, column 0: ") as caught:
        read([[1, 2], [cell, 3]], "X")
    assert pickle.loads(pickle.dumps(caught.value)).index == (1, 0)


def test_one_number():
    for number in (8 / 255, "8/255", np.float32(8 / 255), np.array([8 / 255]), Fraction(8, 255)):
        assert exact(number, "eps") == Fraction(8, 255)
    assert exact(0.15, "eps") == Fraction(3, 20)
    assert exact(0.1 + 0.2, "eps") == Fraction(3, 10)
    assert exact(2**0.5, "eps") == Fraction(2**0.5)
    for wrong in (True, np.True_, None, [1, 2], math.nan, "wide"):
        with pytest.raises(InputError, match="eps"):
            exact(wrong, "eps")


@settings(quick, max_examples=500)
@given(st.text("0123456789+-./eE _", max_size=7) | st.text(max_size=5))
def test_the_parser_agrees_with_fraction_or_refuses(text):
    try:
        number = parse(text)
    except InputError:
        return
    assert number == Fraction("".join(text.split()))


@quick
@given(st.fractions() | st.decimals(allow_nan=False, allow_infinity=False, places=30))
def test_the_parser_takes_what_python_prints(number):
    assert parse(str(number)) == parse(spell(Fraction(number))) == Fraction(number)


@pytest.mark.parametrize("text", ["", ".", "1/0", "1/-2", "1.5/2", "1_0", "0x10", "nan", "inf", "\u0663", "1 2"])
def test_what_is_no_number(text):
    with pytest.raises(InputError):
        parse(text)


def test_huge_numbers():
    for text in ("1e999999", "1e-999999999999999999999", "1e" + "9" * 5000, "1" * 300_000):
        with pytest.raises(LimitError):
            parse(text)
    long = Fraction(10**5000 + 1, 3)
    assert parse(spell(long)) == long
    assert brief(long) == "about 3.33333333333e+4999"


@quick
@given(st.fractions(), st.sampled_from([0, 0, 400, -400]))
def test_floats_enclose_a_number_tightly(number, power):
    number *= Fraction(10) ** power
    below, above = float_below(number), float_above(number)
    assert math.nextafter(above, -math.inf) < number < math.nextafter(below, math.inf)
    assert below <= number <= above


@quick
@given(st.lists(st.tuples(st.fractions(), st.fractions(), st.integers(0, 2)), min_size=1, max_size=6))
def test_rationals_compute_as_fractions_do(triples):
    first, second, bins = zip(*triples, strict=True)
    a, b = Rationals.of(first), Rationals.of(second)
    assert list((a - b * Fraction(2, 3)).reduced()) == [x - y * 2 / 3 for x, y, _ in triples]
    assert a.dot(b) == sum(x * y for x, y, _ in triples)
    assert list(a.totals(np.array(bins), 3)) == [sum(x for x, _, k in triples if k == j) for j in range(3)]
    assert list(Rationals.join([a, b])) == [*first, *second]
    assert list(a.replace([0], b.take([0]))) == [second[0], *first[1:]]
    assert a.strings() == list(map(str, first))
    assert a.floats().tolist() == list(map(float, first))


# A reading may restore what rounding took, and may never erase what the data says.


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_large_entry_erases_no_digits_of_a_small_one(dtype):
    a, b = np.float32([1.0002345, 0.9996543]).astype(dtype)
    for X, weights in (([[2024, a], [2024, b]], None), ([[a], [b], [2024]], [1, 1, 0]), ([[a], [b], [2024]], None)):
        assert solve(np.array(X, dtype), [0, 1, 1][: len(X)], Ball(0), weights=weights).risk == 0


@pytest.mark.parametrize(
    "column",
    [
        np.float32([1e-7 / 3, 2e-7 / 3]),  # within the slack of 0, but not within their own roundings
        np.array([0, 1e-17 / 3]),
        np.float32([1 / 255, 1 / 255 + 1e-7]),
        np.array([1, 1 + 2**-23]),  # neighbours as float32, but these are doubles
    ],
)
def test_two_values_of_a_column_stay_two(column):
    X = np.c_[np.resize(column, 256), np.arange(256, dtype=column.dtype) * (1 / 255)]
    for reading in ("", "fractions over 255"):
        first, second = read(X, "X", reading).fractions()[:2, 0]
        assert first < second


def test_values_within_their_own_roundings_may_become_one():
    assert meaning(np.array([0.1 + 0.2, 0.3, 0.7])) == [Fraction(3, 10), Fraction(3, 10), Fraction(7, 10)]


BYSTANDERS = st.sampled_from([2024, -1, 0.5, 0.1, 1 / 7, math.pi, 1e-9, 123456789.5, 1e20]) | st.floats(-1e6, 1e6)


@settings(quick, max_examples=150)
@given(st.integers(0, 999), st.sampled_from(list(ARITHMETIC)), st.sampled_from([np.float32, np.float64]), BYSTANDERS)
def test_pixels_keep_their_ties_beside_a_constant_column_or_a_row_without_weight(seed, name, dtype, value):
    change, factor, _ = ARITHMETIC[name]
    rng = np.random.default_rng(seed)
    pixels, y = rng.integers(6, size=(8, 2)) * 2 + rng.integers(240), [0, 1] * 4
    X, threat = change(pixels.astype(dtype)), Ball(Fraction(factor, 255), "linf")
    expected = solve(pixels, y, Ball(1, "linf")).risk
    assert solve(X, y, threat).risk == expected
    for kind in (X.dtype, np.float64):
        wide = np.c_[X, np.full(8, value, kind)]
        assert verify(solve(wide, y, threat).certificate, wide, y).risk == expected
        long = np.r_[X, np.array([[value, 3 * value]], kind)]
        assert solve(long, [*y, 0], threat, weights=[1] * 8 + [0]).risk == expected
        assert solve(long, [*y, 2], threat, priors=[1, 1, 0]).risk == expected


@settings(quick, max_examples=300)
@given(floats_of(np.float64) | floats_of(np.float32), BYSTANDERS)
def test_a_constant_column_changes_no_other_number(column, value):
    assume(np.ptp(column / 2) > 0)
    beside = np.c_[column, np.full(len(column), value, column.dtype)]
    assert [row[0] for row in meaning(beside)] == meaning(column)


@settings(quick, max_examples=300)
@given(floats_of(np.float64) | floats_of(np.float32), st.integers(-40, 40), st.integers(1, 1000))
def test_no_entry_moves_by_more_than_its_own_slack(array, nudge, denominator):
    assume(np.abs(array).max() < 1e30)
    array[0] += nudge * np.spacing(array[0])
    with np.errstate(over="ignore"):
        epsilon = Fraction(2) ** (-23 if (array.astype(np.float32) == array).all() else -52)
    for reading in ("", f"fractions over {denominator}"):
        for meant, given_ in zip(read(array, "X", reading).fractions(), map(Fraction, array.tolist()), strict=True):
            assert abs(meant - given_) <= 4 * epsilon * max(abs(given_), 1)


def test_a_budget_just_below_a_tie_stays_there():
    for below in (0.5 - 2**-24, np.float32(0.5 - 2**-24), np.float32(0.5 - 2**-25), 0.5 - 2**-50, 100 - 2**-17):
        assert exact(below, "eps") == Fraction(float(below))
    assert solve([0, 1], [0, 1], Ball(0.5 - 2**-24)).risk == 0
    assert [exact(eps, "eps") for eps in (3 * 1e-4, 1 - 0.9, 1e300)] == [Fraction(3, 10**4), Fraction(1, 10), 10**300]
    for k in range(256):
        for eps in (k / 255, k * (1 / 255), np.float32(k / 255), float(np.float32(k / 255))):
            assert exact(eps, "eps") == Fraction(k, 255)


def test_small_weights_get_no_slack_from_the_number_one():
    weights = [1 - 0.99, 0.005]  # the first is off by many of its own roundings, and by few of those of 1
    assert as_dataset([0, 1], [0, 1], weights=weights).weights[0] == 1 / (1 + Fraction(0.005) / Fraction(1 - 0.99))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_models_coefficients_are_never_moved_to_a_grid(dtype):
    coef = np.float32([1e-7, 1 / 3]).astype(dtype)
    model = LinearModel(coef, 0)
    assert (model.slopes[1] * model.step).tolist() == list(map(Fraction, coef.tolist()))
    assert audit(model, [[-1, 0], [1, 0]], [0, 1], Ball(0)).risk == 0


def test_a_cell_that_is_left_out_is_no_zero(tmp_path):
    """Otherwise it would stand beside the first entry, which is 0 but for rounding, and keep it from becoming 0."""
    column, y = [0.1 + 0.2 - 0.3, 0.1 * 3, 0.1 * 7, 0.9, 0.1 * 12], [0, 0, 0, 0, 1]
    for other in (5.0, 0.0):
        assert solve([*column, other], [*y, 0], Ball("0.15"), weights=[1] * 5 + [0]).risk == Fraction(1, 5)
    assert solve([*column, None], [*y, 0], Box("0.15")).risk == Fraction(1, 6)
    (tmp_path / "a.csv").write_text(
        "x,label\n" + "".join(f"{x},{k}\n" for x, k in zip([*column, ""], [*y, 0], strict=True))
    )
    assert solve(load(tmp_path / "a.csv", complete_rows=True), Ball("0.15")).risk == Fraction(1, 5)
