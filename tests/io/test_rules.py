"""The rules that give columns and rows their roles, the formats, and the scales."""

import ast
import gzip
import re
from fractions import Fraction

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import io, sparse
from sklearn import datasets

from exactrisk import Ball, Box, InputError, load, solve
from exactrisk.data.numbers import first_rule

IRIS = pd.DataFrame(datasets.load_iris().data, columns=list("abcd")).assign(kind=np.repeat(list("pqr"), 50))
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.integers(0, 256, (12, 2, 3)), [0, 1, 2] * 4


@pytest.fixture
def read(tmp_path):
    def read(frame, header_row=True, **options):
        frame.to_csv(tmp_path / "t.csv", index=False, header=header_row)
        data = load(tmp_path / "t.csv", **options)
        kind = {"mixed": options.get("mixed"), "categorical": options.get("categorical", False)}
        again = load(tmp_path / "t.csv", **data.resolved.given(), reading=data.points.reading, **kind)
        assert (again.X.tolist(), again.y.tolist(), again.resolved) == (data.X.tolist(), data.y.tolist(), data.resolved)
        return data

    return read


def with_column(place, name, values):
    frame = IRIS.copy()
    frame.insert(place, name, values)
    return frame


@pytest.mark.parametrize(
    "frame",
    [
        *(with_column(place, "t", range(1, 151)) for place in (0, 2, 5)),
        with_column(0, "rownames", RANDOM.permutation(999)[:150]),
        with_column(0, "patient_id", [f"p{k}" for k in range(150)]),
        with_column(5, "remarks", None),
        IRIS[["kind", *"abcd"]],
    ],
)
def test_what_is_no_feature_is_left_out(read, frame):
    assert solve(read(frame), Ball(0.15, "linf")).risk == Fraction(7, 150)


@pytest.mark.parametrize(
    ("frame", "options", "doubt"),
    [
        (with_column(0, "code", RANDOM.integers(10**5, 10**6, 150)), {}, "'code': it may be an identifier"),
        (with_column(2, "code", RANDOM.integers(10**5, 10**6, 150)), {}, "'code': it may be an identifier"),
        (with_column(2, "code", RANDOM.permutation(150)), {}, "'code': it may be an identifier"),
        (with_column(0, "code", np.sort(RANDOM.permutation(170)[:150])), {}, "'code': it may be an identifier"),
        (with_column(0, "who", RANDOM.integers(10, 10**4, 150) ** 2), {}, "'who': it may be an identifier"),
        (with_column(2, "CaseNo", RANDOM.integers(10**4, size=150)), {}, "'CaseNo': it may be an identifier"),
        (with_column(2, "who", RANDOM.integers(10**5, 10**6, 150)), {}, "'who': it may be an identifier"),
        (with_column(0, "name", [f"p{k}" for k in range(150)]), {"mixed": True}, "'name': it may be an identifier"),
        (with_column(4, "target", np.repeat([0, 1, 2], 50)), {"label": "kind"}, "'target': it repeats the label"),
        (with_column(0, "mass", ["2 kg", *np.arange(149) / 7]), {"mixed": True}, "line 2 .*'2 kg' is not a finite"),
    ],
)
def test_a_doubtful_column_stops_the_run_until_it_is_named(read, frame, options, doubt):
    with pytest.raises(InputError, match=doubt) as caught:
        read(frame, **options)
    call = ast.parse(str(caught.value).splitlines()[-1].strip()).body[0].value
    advice = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    assert read(frame, **advice).columns == tuple("abcd")
    assert read(frame, **options | {"features": list(frame.columns[:-1])}).dimension == 5


def test_amounts_are_features(read):
    frame = with_column(2, "mass", RANDOM.integers(2000, 2600, 150))
    assert read(frame).dimension == 5
    frame = with_column(0, "income", RANDOM.integers(10**4, 10**5, 150))
    assert read(frame, mixed=["income"]).dimension == 5


@pytest.mark.parametrize(
    "frame",
    [
        with_column(0, "alive", [0, 1] * 75).assign(kind=[0, 1, 2] * 50),
        with_column(1, "sex", ["f", "m"] * 75).assign(kind=[0, 1, 2] * 50),
        with_column(2, "ill", [0, 1] * 75).assign(kind=[0, 1, 2, 3, 4] * 30),
        with_column(0, "sort", [1, 2, 3] * 50).drop(columns="kind"),
    ],
)
def test_a_label_in_doubt(read, frame):
    with pytest.raises(InputError, match="the label is in doubt"):
        read(frame)


@pytest.mark.parametrize("last", [[*IRIS.iloc[:, :4].sum(), "all"], [1, 2, 3, 4, "Total"], [1, 2, 3, 4, "Mean"]])
def test_a_total_row(read, last):
    frame = pd.concat([IRIS, pd.DataFrame([last], columns=IRIS.columns)])
    with pytest.raises(InputError, match=r"line 152 .*total row"):
        read(frame)
    assert len(read(frame, features="a,b,c,d", label="kind")) == 151


def test_words_among_categories_are_no_row_of_units(read):
    rows = [[a, b, "xy"[k % 2]] for k, (a, b) in enumerate((a, b) for a in (2, 3, 4, "more") for b in (2, 4, "more"))]
    assert len(read(pd.DataFrame(rows), header_row=False, categorical=True)) == 12


def test_rows_of_error_cells_do_not_vanish(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b", "label"], [1, 2, "x"], ["#DIV/0!", "#REF!", "#N/A"], [3, 4, "y"], ["#N/A"] * 3]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"sheet row 3 .*'a': .*#DIV/0!.*2 such cells"):
        load(tmp_path / "a.xlsx")
    data = load(tmp_path / "a.xlsx", complete_rows=True)
    assert (data.source_rows.tolist(), data.row_ranges()) == ([0, 2], "0,2")
    assert "2 of 4 rows" in data.notes[0]


@pytest.mark.parametrize("change", [lambda x: x / 255, lambda x: x * (1 / 255), lambda x: (x / 255 - 0.5) / 0.5])
def test_float32_pixels_keep_their_ties_in_a_file(read, tmp_path, change):
    floats = change(np.arange(256, dtype=np.float32))
    data = read(pd.DataFrame({"x": floats, "label": [0, 1] * 128}))
    assert data.points.fractions().ravel().tolist() == [Fraction(round(float(x) * 255), 255) for x in floats]
    old = load(tmp_path / "t.csv", reading=first_rule("short decimals"))
    assert old.points.fractions().ravel().tolist() == [Fraction(str(x)) for x in floats]


def test_float32_without_a_grid_means_its_text(read):
    floats = RANDOM.normal(size=20).astype(np.float32)
    data = read(pd.DataFrame({"x": floats, "label": [0, 1] * 10}))
    assert data.points.fractions().ravel().tolist() == [Fraction(str(x)) for x in floats]


def idx(array):
    return bytes([0, 0, 11, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.astype(">i2").tobytes()


FLAT = X.reshape(12, 6)
FILES = {
    "names.npz": lambda path: np.savez(path, images=X, digits=Y),
    "sklearn.npz": lambda path: np.savez(path, data=X, target=Y, feature_names=list("abcdef")),
    "unnamed.npz": lambda path: np.savez(path, X, np.eye(3)[Y]),
    "rows.mat": lambda path: io.savemat(path, {"fea": sparse.csc_array(FLAT * 1.0), "gnd": Y}),
    "last axis.mat": lambda path: io.savemat(path, {"X": np.moveaxis(X, 0, -1), "y": np.c_[Y]}),
    "cells.mat": lambda path: io.savemat(path, {"meas": FLAT, "species": np.array(list(map(str, Y)), dtype=object)}),
    "one-hot.parquet": lambda path: pq.write_table(pa.table({"x": X.tolist(), "label": np.eye(3)[Y].tolist()}), path),
    "dates.parquet": lambda path: pd.DataFrame(
        {"x": FLAT.tolist(), "label": Y}, pd.date_range("2020", periods=12)
    ).to_parquet(path),
    "sparse.arff": lambda path: path.write_text(
        "@relation r\n"
        + "".join(f"@attribute 'x {j}' integer\n" for j in range(6))
        + "@attribute class {0,1,2}\n@data\n"
        + "".join("{" + ",".join(f"{j} {x}" for j, x in enumerate(row) if x) + "}\n" for row in np.c_[FLAT, Y])
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_formats(tmp_path, name):
    FILES[name](tmp_path / name)
    for data in (first := load(tmp_path / name), load(tmp_path / name, **first.resolved.given())):
        assert (data.X.reshape(12, 6).tolist(), data.y.tolist()) == (FLAT.tolist(), Y)


@pytest.mark.parametrize("features", ["X.npy", "X.txt", "images-idx3-ubyte"])
@pytest.mark.parametrize("labels", ["y.npy", "y.txt", "named.csv", "labels-idx1-ubyte.gz"])
def test_labels_in_a_second_file(tmp_path, features, labels):
    np.save(tmp_path / "X.npy", X)
    np.savetxt(tmp_path / "X.txt", FLAT)
    (tmp_path / "images-idx3-ubyte").write_bytes(idx(X))
    np.save(tmp_path / "y.npy", np.eye(3)[Y])
    np.savetxt(tmp_path / "y.txt", Y)
    pd.DataFrame({"digit": Y}).to_csv(tmp_path / "named.csv", index=False)
    (tmp_path / "labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(np.array(Y))))
    first = load(tmp_path / features, labels=tmp_path / labels)
    for data in (first, load(tmp_path / features, **first.resolved.given())):
        assert (data.X.reshape(12, 6).tolist(), data.y.tolist()) == (FLAT.tolist(), Y)
    np.save(tmp_path / "short.npy", Y[:-1])
    with pytest.raises(InputError, match=r"\(11,\)"):
        load(tmp_path / features, labels=tmp_path / "short.npy")


@pytest.mark.parametrize(
    ("name", "content", "format"),
    [("a.mat", b"MATLAB 7.3 MAT-file", "HDF5"), ("a", b"\x89HDF\r\n", "HDF5"), ("a.jsonl", b"{}", "JSON")],
)
def test_other_formats_are_named(tmp_path, name, content, format):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=format):
        load(tmp_path / name)


def test_labels_in_a_column_of_one_array(tmp_path):
    np.save(tmp_path / "a.npy", np.c_[Y, FLAT])
    data = load(tmp_path / "a.npy", **load(tmp_path / "a.npy", label=0).resolved.given())
    assert (data.X.tolist(), data.y.tolist()) == (FLAT.tolist(), Y)


def test_a_mixed_file_is_its_data_frame(read):
    frame = pd.DataFrame(
        {"pay": [1.5, None, 2, 1.5], "home": ["own", "NA", None, "own"], "post": ["02134", "10115"] * 2, "label": Y[:4]}
    )
    cells = [[1.5, "own", "02134"], [None, None, "10115"], [2, None, "02134"], [1.5, "own", "10115"]]
    assert read(frame, mixed=True).X.tolist() == cells
    with pytest.raises(InputError, match=re.compile("'pay'.*'home'.*Box", re.S)):
        read(frame)


def test_penguins():
    data = load("penguins")
    assert (len(data), data.missing.sum(), np.bincount(data.labels).tolist()) == (344, 19, [152, 68, 124])
    assert data.X[0].tolist() == ["Torgersen", 39.1, 18.7, 181, 3750, "male", 2007]
    assert solve(data, Box(["any"] * 7)).risk == Fraction(344 - 152, 344)


def test_scales(read):
    values = IRIS.iloc[:, :4].to_numpy()
    spread = read(IRIS.assign(constant=3)[[*"abcd", "constant", "kind"]], scale="range")
    assert spread.resolved.scale == "5/18,5/12,10/59,5/12,1"
    assert spread.points.fractions()[0].tolist() == [
        Fraction(*x) for x in ((17, 12), (35, 24), (14, 59), (1, 12), (3,))
    ]
    standard = read(IRIS, scale="std", classes="q,r")
    assert standard.options.scale == "std"
    assert np.allclose(standard.X, values[50:] / values[50:].std(axis=0), rtol=1e-8, atol=0)
    assert read(pd.DataFrame({"x": [0, 6], "label": [0, 1]}), scale="std").resolved.scale == "1/3"


def test_scales_leave_text_and_missing_cells_alone():
    plain, scaled = load("penguins"), load("penguins", scale="range")
    assert scaled.X[:, [0, 5]].tolist() == plain.X[:, [0, 5]].tolist()
    assert (scaled.X[0, 4], scaled.X[3, 4]) == (3750 / 3600, None)
