"""One table gives one data set however it was saved, and what is ambiguous is refused by name."""

import ast
import bz2
import gzip
import lzma
import re
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bs4 import dammit
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets

import exactrisk
from exactrisk import InputError, LimitError, list_instances, load
from exactrisk.cli import main
from exactrisk.cli.reply import with_flags
from exactrisk.data import DataOptions
from exactrisk.io.formats import sheet
from exactrisk.runtime import memory

FLAG = re.compile("--[a-z]")
HEADER = ["length", "width", "kind"]
ROWS = [[f"{3 + i * 7 % 11}.{i % 10}", f"{i * i % 7 - 2}.25", ("cat", "dog", "émeu")[i % 3]] for i in range(12)]
POINTS = [[Fraction(cell) for cell in row[:2]] for row in ROWS]
LABELS = [row[2] for row in ROWS]
FRAME = pd.DataFrame(ROWS, columns=HEADER).astype({"length": float, "width": float})


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


PLAIN = text([HEADER, *ROWS])


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load(tmp_path / name, **options)

    return read


def contents(data):
    return data.points.fractions().tolist(), data.y.tolist()


FORMS = {
    "plain": PLAIN,
    "no header": text(ROWS),
    "title": "Pets of 2024, by size\n\n" + PLAIN,
    "title with no gap": "Pets of 2024, by size\n" + PLAIN,
    "padded title": "Pets,,\n,,\nRows:,12,\n" + PLAIN,
    "title and no header": "Pets\n" + text(ROWS),
    "comments": "# made on Monday, at 5\n# 1.5,2.5,cat\n" + PLAIN,
    "names in a comment": "# Pets\n# " + PLAIN,
    "windows-1252": PLAIN.encode("cp1252"),
    "utf-16": PLAIN.encode("utf-16"),
    "empty rows": "\n" + PLAIN.replace("cat\n", "cat\n\n  \n,,\n"),
    "byte-order mark": "\ufeff" + text(ROWS),
    "crlf": text([HEADER, *ROWS], end="\r\n"),
    "cr": text([HEADER, *ROWS], end="\r"),
    "tabs": text([HEADER, *ROWS], "\t"),
    "aligned": " " + text([HEADER, *ROWS], "   ", " \n "),
    "bars": text([HEADER, *ROWS], "|"),
    "decimal commas": text([HEADER, *ROWS], ";").replace(".", ","),
    "decimal commas, no header": text(ROWS, ";").replace(".", ","),
    "quoted decimal commas": text([[f'"{c.replace(".", ",")}"' for c in row] for row in [HEADER, *ROWS]]),
    "separator line": "sep=;\n" + text([HEADER, *ROWS], ";"),
    "spaces": text([HEADER, *ROWS], " , ", " \n"),
    "spaces round quotes": text([[f' "{cell}" ' for cell in row] for row in [HEADER, *ROWS]]),
    "empty margins": text([["", *row, ""] for row in [HEADER, *ROWS]]),
    "label first": text([["Class", "length", "width"], *([row[2], *row[:2]] for row in ROWS)]),
    "decomposed accent": PLAIN.replace("é", "e\u0301", 1),
    "pandas index": FRAME.to_csv(),
    "pandas index, no header": FRAME.to_csv(header=False),
    "shuffled index": FRAME.set_axis([5, 3, 8, 1, 0, 20, 7, 7, 9, 11, 2, 4]).to_csv(),
    "index saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "numbered columns": FRAME.set_axis(range(3), axis=1).to_csv(index=False),
    "numbered columns and index": FRAME.set_axis(range(3), axis=1).to_csv(),
    "numbered features": FRAME.set_axis([0, 1, "kind"], axis=1).to_csv(index=False),
    "wavelengths": FRAME.set_axis([400, 410, "label"], axis=1).to_csv(index=False),
    "id": text([["Id", *HEADER], *([i + 1, *row] for i, row in enumerate(ROWS))]),
    "id last": text([[*HEADER, "ID"], *([*row, f"p{i}"] for i, row in enumerate(ROWS))]),
    "R": text([HEADER, *([f'"{i + 1}"', *row] for i, row in enumerate(ROWS))], " "),
    "padded digits": text([HEADER, *([f"{a}000000000000000000000", f"{b}0E+00", y] for a, b, y in ROWS)]),
    "fractions": text([HEADER, *([*point, y] for point, y in zip(POINTS, LABELS, strict=True))]),
}


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(read, form):
    assert contents(read(FORMS[form])) == (POINTS, LABELS)


def test_blocks_do_not_show(read, monkeypatch):
    monkeypatch.setattr(sheet, "_BLOCK", 7)
    assert contents(read(FORMS["padded title"])) == (POINTS, LABELS)


def test_gzip(read):
    assert contents(read(gzip.compress(PLAIN.encode()), "data.csv.gz")) == (POINTS, LABELS)


@pytest.mark.parametrize("form", ["pandas index", "pandas index, no header", "id", "id last", "R"])
def test_a_column_that_is_left_out_is_mentioned(read, form):
    assert any("is left out" in note for note in read(FORMS[form]).notes)


@pytest.mark.parametrize(
    ("content", "points"),
    [
        ("x,label\n0,a\n1,b\n2,a\n", [[0], [1], [2]]),
        ("0,1,a\n6,0,b\n3,4,c\n", [[0, 1], [6, 0], [3, 4]]),
        ("0,0,y\n1,6,n\n", [[0, 0], [1, 6]]),
        ("index,x,label\n1.5,0,a\n2.5,1,b\n", [[1.5, 0], [2.5, 1]]),
        ("x,y,class\n1,2,a\n3,4,b\n", [[1, 2], [3, 4]]),
        ("a,b,label\nTrue,0.5,p\nFalse,2,q\n", [[1, 0.5], [0, 2]]),
        ("5,a\n", [[5]]),
        ("a,b,class_id\n5,6,0\n7,8,1\n", [[5, 6], [7, 8]]),
        ("a,b,spam\n5,6,spam\n7,8,ham\n", [[5, 6], [7, 8]]),
    ],
)
def test_features_that_resemble_something_else(read, content, points):
    assert read(content).points.fractions().tolist() == points


SAVERS = {
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "index.XLSX": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1, engine="openpyxl"),
    "bare.xlsx": lambda frame, path: frame.to_excel(path, index=False, header=False),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "index.parquet": lambda frame, path: frame.set_axis(list("abcdefghijkl")).to_parquet(path),
    "typed.parquet": lambda frame, path: frame.astype({"length": "float32", "kind": "category"}).to_parquet(path),
    "decimal.parquet": lambda frame, path: frame.assign(width=[Decimal(r[1]) for r in ROWS]).to_parquet(path),
    "lists.parquet": lambda frame, path: pd.DataFrame(
        {"x": frame[HEADER[:2]].to_numpy().tolist(), "kind": LABELS}
    ).to_parquet(path),
    "a.npz": lambda frame, path: np.savez(path, X=frame[HEADER[:2]].to_numpy(), y=LABELS),
}


@pytest.mark.parametrize("name", SAVERS)
def test_binary_formats(tmp_path, name):
    SAVERS[name](FRAME, tmp_path / name)
    assert contents(load(tmp_path / name)) == (POINTS, LABELS)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npz"])
def test_a_missing_value_in_a_binary_format(tmp_path, name):
    SAVERS[name](FRAME.assign(width=FRAME.width.where(FRAME.index != 4)), tmp_path / name)
    with pytest.raises(InputError, match=r"row 4\)?, column ('width'|1): .*fill it in"):
        load(tmp_path / name)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.npz"])
def test_a_damaged_file(tmp_path, read, name):
    SAVERS[name](FRAME, tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    for content in (b"", whole[: len(whole) // 2], PLAIN.encode()):
        with pytest.raises(InputError, match="cannot read"):
            read(content, name)


def test_a_cover_sheet_and_a_title_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    page = book.create_sheet("Pets")
    for row in [["Pets"], [], HEADER, *FRAME.to_numpy().tolist()]:
        page.append(row)
    book.save(tmp_path / "a.xlsx")
    data = load(tmp_path / "a.xlsx")
    assert contents(data) == (POINTS, LABELS)
    assert any("only Pets is read" in note for note in data.notes)


PIXELS = np.random.default_rng(0).integers(0, 256, (9, 3))
NOISE = np.random.default_rng(0).normal(size=(9, 3)) * [1, 1e-7, 1e20]
DOUBLES = {
    "decimals": (PIXELS / 10, [[Fraction(k, 10) for k in row] for row in PIXELS.tolist()]),
    "pixels": (PIXELS / 255, [[Fraction(k, 255) for k in row] for row in PIXELS.tolist()]),
    "binary": (NOISE, [list(map(Fraction, row)) for row in NOISE.tolist()]),
}
PRINTERS = {
    "savetxt": lambda path, table: np.savetxt(path, table),
    "savetxt header": lambda path, table: np.savetxt(path, table, header="a b c label"),
    "savetxt commas": lambda path, table: np.savetxt(path, table, delimiter=",", header="a,b,c,d"),
    "pandas": lambda path, table: pd.DataFrame(table).to_csv(path, index=False),
    "semicolons": lambda path, table: pd.DataFrame(table).to_csv(path, sep=";", decimal=","),
}


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize("kind", DOUBLES)
def test_printed_doubles_mean_their_array(tmp_path, kind, printer):
    X, meaning = DOUBLES[kind]
    PRINTERS[printer](tmp_path / "data.txt", np.c_[X, np.arange(9) % 3])
    data = load(tmp_path / "data.txt")
    assert contents(data) == (meaning, [0, 1, 2] * 3)
    assert data.classes.dtype.kind == "i"


@pytest.mark.parametrize(
    "other", ["3.12499999999999999999", "0.10000000000000001", "0.50", "1/3", "9007199254740993", "1e-400"]
)
def test_one_number_that_is_no_printed_double_leaves_all_as_written(read, other):
    data = read(f"x,label\n0.30000000000000004,a\n{other},b\n")
    assert data.points.fractions().tolist() == [[Fraction("0.30000000000000004")], [Fraction(other)]]


SPELLED = st.from_regex(r"[+-]?([0-9]{1,25}\.?[0-9]{0,25}|\.[0-9]{1,9})([eE][+-]?[0-9]{1,3})?", fullmatch=True)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(SPELLED, min_size=1, max_size=4))
def test_text_means_itself(tmp_path_factory, cells):
    cells = [*cells, "0.50"]
    path = tmp_path_factory.getbasetemp() / "spelled.csv"
    path.write_text(text([["x", "label"], *([cell, "a"] for cell in cells)]))
    assert load(path).points.fractions().ravel().tolist() == list(map(Fraction, cells))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*'01a,,;" \t\n\n.-e#\0', "label", "id", "nan", "1.5", "2,b\n"]), max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "junk.csv"
    path.write_text("".join(pieces))
    for categorical in (False, True):
        try:
            assert load(path, categorical=categorical).weights.sum() == 1
        except InputError as error:
            assert error.__cause__ is None or "stray quote" in str(error)


def changed(row, column, cell, header=True):
    rows = [list(row) for row in ROWS]
    rows[row][column] = cell
    return text([HEADER, *rows] if header else rows)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (changed(3, 1, ""), {}, r"line 5 \(data row 3\), column 'width': the cell is empty; fill"),
        (changed(3, 1, "tall"), {}, r"(?s)line 5 .*'width': 'tall' is not a finite number.*`drop='width'`"),
        (changed(3, 0, "NaN"), {}, r"line 5 .*'length': the value is missing \('NaN'"),
        (changed(3, 0, "-inf"), {}, r"line 5 .*'length': '-inf'"),
        (changed(3, 0, "1e999999"), {}, r"line 5 .*'length'.*limit of 1000; rescale"),
        (changed(3, 0, "1/0"), {}, r"line 5 .*'1/0' is not a finite number"),
        (changed(3, 0, '"1,234"'), {}, r"line 5 .*'length'.*decimals or thousands"),
        (changed(3, 0, "1,234.5"), {}, r"line 5 .*4 cells.*3 columns"),
        (changed(3, 2, ""), {}, r"line 5 .*'kind': the label is missing"),
        (changed(3, 2, "NaN"), {}, r"line 5 .*'kind': the label is missing"),
        (changed(3, 2, "Cat"), {}, r"line 5 .*'kind': the labels 'Cat' and 'cat' differ only in case"),
        (changed(3, 2, "cat\u200b"), {}, r"line 5 .*spacing or typography"),
        (changed(3, 2, '"cat'), {}, r"line 5 has a stray quote"),
        (changed(0, 0, "tall", header=False), {}, r"line 1 .*column 0: 'tall'"),
        (changed(0, 0, "", header=False), {}, r"line 1 .*column 0: the cell is empty"),
        ("n/a,-,cat\n" + text(ROWS), {}, r"line 1 "),
        ("1.5\n" + text(ROWS), {}, r"line 1: .*`skip_rows=1`"),
        (text([HEADER, ["cm", "cm", ""], *ROWS]), {}, r"line 2 .*row of units"),
        ("x,kind\nabc,0\n1,1\n2,0\n", {}, r"line 2 .*'abc' is not a finite number"),
        ("a,b,outcome\n5,0,\n6,1,\n", {}, r"'outcome' is the last and is empty"),
        (PLAIN, {"skip_rows": 99}, r"is empty"),
        (PLAIN + "Source: a survey\n", {}, r"(?s)line 14 .*complete_rows=True\)$"),
        (PLAIN + PLAIN, {}, r"line 14 .*repeats the header"),
        (PLAIN, {"weight": "width"}, r"line 2 .*'width': -9/4 is negative"),
        (PLAIN, {"drop": "kind"}, r"line 2 .*'width': the labels look continuous.*`label=`"),
        (PLAIN, {"drop": "kind", "label": "length"}, r"look continuous"),
        (text([i % 2, i, 0] for i in range(5)), {}, r"every row has 0 here.*`label=`"),
        (text([i % 2, 7 * i] for i in range(40)), {}, r"last one does not look like classes"),
        ("400,410,kind\n" + text([i % 5, i % 3, "aab"[i % 3]] for i in range(9)) + "1,1,c", {}, r"names or data"),
        ("Made by,Ann\n\n" + text([i, 2, "ab"[i % 2]] for i in range(9)), {}, r"line 1: .*has 2 names"),
        ("400,410,420\n" + text([*row[:2], 0] for row in ROWS), {"label": 2, "features": "0,1"}, r"names or data"),
        ("0,1,2\n5,5,0\n3,1,2\n", {}, r"line 1: .*column names or data"),
        ("patient_id,x,label\n7,1,a\n7,2,b\n", {}, r"'patient_id'.*`drop='patient_id'`"),
        ("x,class,target\n1,2,3\n", {}, r"class, target could each be the label"),
        ("x,x,label\n1,2,a\n", {"drop": "x"}, r"columns 0, 1 .*position"),
        (PLAIN, {"label": "sort"}, r"`label='sort'`.*length, width, kind"),
        (PLAIN, {"label": "kind", "drop": 2}, r"one role"),
        (PLAIN, {"drop": "length,width"}, r"no column left for the features"),
        (PLAIN, {"classes": "cat,cow"}, r"no class 'cow'; the classes are cat, dog"),
        (PLAIN, {"per_class": 0}, r"1 or more"),
        (PLAIN, {"scale": 0}, r"positive"),
        (text([HEADER]), {}, r"no rows of data"),
        ("\n\n", {}, r"is empty"),
        (bytes(range(256)), {}, r"is not text"),
    ],
    ids=lambda value: "" if not isinstance(value, str) or "\n" in value else value[:30],
)
def test_what_is_ambiguous_is_refused(read, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content, **options)
    assert not FLAG.search(str(caught.value))


def test_no_message_names_a_flag():
    """The command line makes its flags from the options that a message names in backticks."""
    package = Path(exactrisk.__file__).parent
    for path in [*package.glob("io/**/*.py"), *package.glob("data/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant) and node.value != "--no-":  # which is how `DataOptions.flags` makes one
                assert not FLAG.search(str(node.value)), f"{path.name}, line {node.lineno}"


def test_options_in_a_message_become_their_flags():
    options = DataOptions(label="pet kind", features=("a", "b"), header=False, skip_rows=1, complete_rows=True)
    assert options.keywords().startswith("`label='pet kind'` `features='a,b'` `header=False`")
    assert with_flags(options.keywords()) == options.flags()


def test_pickles_are_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "loaded").touch, ()

    np.savez(tmp_path / "a.npz", X=np.eye(1), y=np.array([Trap()]))
    pd.to_pickle(Trap(), tmp_path / "a.pkl")
    for name in ("a.npz", "a.pkl"):
        with pytest.raises(InputError, match="pickles are never loaded"):
            load(tmp_path / name)
    assert not (tmp_path / "loaded").exists()


def test_npz_options(tmp_path):
    X = np.arange(12).reshape(3, 2, 2)
    np.savez(tmp_path / "a.npz", x=X, digit=[3.0, 7.0, 3.0], w=[1, 2, 5], extra=[0])
    data = load(tmp_path / "a.npz", label="digit", weight="w", drop="0,3", classes=3)
    assert contents(data) == ([[1, 2], [9, 10]], [3, 3])
    assert list(data.weights) == [Fraction(1, 6), Fraction(5, 6)]
    assert data.notes == ("arrays that are not used: extra",)
    with pytest.raises(InputError, match=r"holds x .*`features=` and `label=`"):
        load(tmp_path / "a.npz")


def test_options_are_applied_and_reproduce_the_data_set(tmp_path, read):
    rows = [[i, 10 * i, "note", i + 1, ["a,b", "c", "d"][i % 3]] for i in range(9)]
    content = pd.DataFrame(rows, columns=["x", "z", "memo", "w", "sort"]).to_csv(index=False)
    options = {"weight": "W", "drop": [1, "memo"], "classes": ["d", "a,b"], "per_class": 2}
    data = read(content, label=-1, scale=1 / 255, priors={"d": 3, "a,b": 1}, **options)
    again = load(tmp_path / "data.csv", **data.options.given())
    for each in (data, again):
        assert contents(each) == ([[Fraction(k, 255)] for k in (0, 2, 3, 5)], ["a,b", "d"] * 2)
        assert list(each.weights) == [Fraction(k, 20) for k in (1, 5, 4, 10)]
        assert each.source_rows.tolist() == [0, 2, 3, 5]
    assert again.options == data.options


@pytest.mark.parametrize("header", ["", "colour,legs,sort\n", "Animals\ncolour,legs,Label\n"])
def test_categories(read, header):
    data = read(header + "red,2,a\n?,2.0,b\nred,4,a\n", categorical=True)
    assert data.X.tolist() == [["red", 2], ["?", 2], ["red", 4]]


@pytest.mark.parametrize("header", ["", "colour,size,sort\n"])
def test_categories_without_any_number(read, header):
    data = read(header + "red,big,a\nblue,big,b\nred,small,a\n", categorical=True)
    assert data.X.tolist() == [["red", "big"], ["blue", "big"], ["red", "small"]]
    with pytest.raises(InputError, match=r"data row 1\), column .*the category is missing"):
        read(header + "red,big,a\nblue,,b\nred,big,a\n", categorical=True)


def test_many_columns(read):
    X = np.random.default_rng(0).integers(0, 9, (3, 100_000))
    assert np.array_equal(read(text(np.c_[X, [0, 1, 0]].tolist())).X, X)


def test_a_file_that_outgrows_the_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr(memory, "ALWAYS_FREE", 0)
    monkeypatch.setattr(memory, "free_bytes", lambda: 100)
    with pytest.raises(LimitError, match="memory limit"):
        read(PLAIN)


@pytest.mark.parametrize("name", ["iris", "wine", "digits"])
def test_instances_match_scikit_learn(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    data = load(name)
    assert np.array_equal(data.X.reshape(X.shape), X)
    assert np.array_equal(data.labels, y)


def test_gaussians_follow_their_recipe():
    means = np.repeat([[0, 0], [3, 0], [1.5, 2.6]], 40, axis=0)
    X = (means + np.random.default_rng(0).standard_normal((120, 2))).round(2)
    assert np.array_equal(load("gaussians").X, X)


def test_instances_and_npz_start_without_pandas(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.eye(2), y=["a", "b"])
    names = [*list_instances(), str(tmp_path / "a.npz")]
    code = f"import sys, exactrisk; [*map(exactrisk.load, {names})]; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "pyarrow"} & set(modules.split())


def test_the_command_line_names_the_columns_and_exits_with_2(tmp_path, capsys):
    path = tmp_path / "data.csv"
    path.write_text(FORMS["id"], encoding="utf-8")
    assert main(["solve", str(path), "--eps", "1"]) == 0
    told = capsys.readouterr().err
    assert all(part in told for part in ("features: length, width", "label: kind", "Id is left out"))
    for source in (tmp_path, tmp_path / "absent.csv"):
        assert main(["solve", str(source), "--eps", "1"]) == 2
        assert "bundled instances" in capsys.readouterr().err


@pytest.mark.parametrize("constant", ["2024", "0.50", "2024.10", "3.141592653589793", "1/3", "1e-9"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_constant_column_or_a_row_without_weight_changes_no_other_number(read, constant, dtype):
    rows = [[*map(str, point), "ab"[i % 2]] for i, point in enumerate(PIXELS.astype(dtype) * (1 / 255))]
    wide = read(text([["c", *"xyz", "label"], *([constant, *row] for row in rows)]))
    assert wide.points.fractions()[:, 1:].tolist() == DOUBLES["pixels"][1]
    assert wide.X[0, 0] == float(Fraction(constant))
    long = read(text([["w", *"xyz", "label"], *([1, *row] for row in rows), [0, *[constant] * 3, "a"]]), weight="w")
    assert long.points.fractions()[:-1].tolist() == DOUBLES["pixels"][1]


def test_two_numbers_that_a_file_tells_apart_stay_two(read):
    cells = ["1.0", "1.0000001", "0.33333334"]  # as float32, the first two would be one rounding apart
    data = read(text([["x", "label"], *zip(cells, "aba", strict=True)]))
    assert data.points.fractions().ravel().tolist() == list(map(Fraction, cells))


def test_no_detector_of_encodings_is_asked(read, monkeypatch):
    monkeypatch.setattr(dammit, "_chardet_dammit", lambda content: pytest.fail("the answer would depend on it"))
    assert contents(read(FORMS["windows-1252"])) == (POINTS, LABELS)
    with pytest.raises(InputError, match="is not text"):
        read("x,label\n1,\u3042\u3001\n2,\u3044\n".encode("shift_jis"))


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, bytes])
@pytest.mark.parametrize("name", ["a.parquet", "a.parquet.gzip", "a"])
def test_a_format_is_known_by_its_content(read, compress, name):
    assert contents(read(compress(FRAME.to_parquet()), name)) == (POINTS, LABELS)


@pytest.mark.parametrize("kind", [pa.list_view, pa.large_list_view])
def test_views_of_lists_in_parquet(tmp_path, kind):
    lists = pa.array(FRAME[HEADER[:2]].to_numpy().tolist(), kind(pa.float64()))
    ragged = pa.array([[1] * i for i in range(12)], kind(pa.int8()))
    try:
        pq.write_table(pa.table({"x": lists, "ragged": ragged, "kind": LABELS}), tmp_path / "a.parquet")
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow cannot write such a file")
    assert contents(load(tmp_path / "a.parquet", drop="ragged")) == (POINTS, LABELS)


KEEL = """@relation r
@attribute Kind {NA, EU}
@attribute 'it\\'s "x"'\treal [0.5, 9.0]
@attribute\t"n m" integer[1,3]
@attribute memo {1.1, 1.10}
@inputs it's "x", n m
@outputs Kind
@data
NA, 0.5, 1, 1.1
% a remark
EU, 9.0, <null>, 1.10
{0 EU, 2 3}, {2.5}
"""


def test_declared_columns_keep_their_names_and_roles(read):
    data = read(KEEL, "a.dat", mixed=True)
    assert (data.columns, data.y.tolist()) == (('it\'s "x"', "n m"), ["NA", "EU", "EU"])
    assert (data.X.tolist(), list(data.weights)) == ([[0.5, 1], [9, None], [0, 3]], [Fraction(k, 9) for k in (2, 2, 5)])
    assert read(KEEL, "a.dat", label="memo", features=1).y.tolist() == ["1.1", "1.10", "1.1"]
    with pytest.raises(InputError, match=r"AS.*instance 2"):
        read(KEEL.replace("EU, 9.0", "AS, 9.0"), "a.dat")
    roles = [
        ["kind", "memo", "length", "width"],
        ["cat dog émeu", "string", "c", "continuous"],
        ["class", "meta", "", ""],
    ]
    orange = text([*roles, *([y, "hm", a, b] for a, b, y in ROWS)], "\t")
    assert contents(read(orange, "a.tab")) == (POINTS, LABELS)
    one_line = "cD#kind\tmS#memo\tC#length\twidth\n" + orange.split("\n", 3)[3]
    assert contents(read(one_line, "a.tab")) == (POINTS, LABELS)


@pytest.mark.parametrize("place", [0, 5])
def test_a_second_header_among_words(read, place):
    rows = [["red", "big", "a"], ["blue", "big", "b"], ["red", "small", "b"]] * 3
    rows.insert(place, ["Which colour?", "What size?", "Which sort?"])
    with pytest.raises(InputError, match=f"line {place + 2} .*shares no cell"):
        read(text([["colour", "size", "label"], *rows]), categorical=True)


@pytest.mark.parametrize(
    "form", ["${:,}", "{:,}.00", "{} kg", "{}%", "<{}", "{}°C", "USD {}", "R$ {},00", "${}/mo", "{} sq ft", "{:,}[1]"]
)
def test_a_box_does_not_leave_dressed_numbers_unmoved(read, form):
    content = pd.DataFrame({"pay": [form.format(1000 + 37 * k) for k in range(30)], "age": 3, "label": [0, 1] * 15})
    with pytest.raises(InputError, match=r"line 2 .*'pay'.*write it like 1234.5") as caught:
        read(content.to_csv(index=False), mixed={"*": 5})
    assert "identifier" not in str(caught.value)
    assert len(read(content.to_csv(index=False), mixed={"*": 5, "pay": "any"}).categories[0]) == 30


def test_a_word_is_missing_only_where_the_format_has_no_null(tmp_path):
    frame = pd.DataFrame({"region": ["NA", None, "?"], "label": ["NA", "EU", "NULL"]})
    frame.to_parquet(tmp_path / "a.parquet")
    data = load(tmp_path / "a.parquet", mixed=True)
    assert (data.X.ravel().tolist(), data.y.tolist()) == (["NA", None, "?"], ["NA", "EU", "NULL"])
    np.save(tmp_path / "X.npy", np.eye(3))
    frame[["label"]].to_parquet(tmp_path / "y.parquet")
    assert load(tmp_path / "X.npy", labels="y.parquet").y.tolist() == ["NA", "EU", "NULL"]


@pytest.mark.parametrize("other", ["RED", "red.", "\uff52ed"])
@pytest.mark.parametrize("kind", ["categorical", "mixed"])
def test_categories_that_are_probably_one(read, other, kind):
    content = f"colour,size,label\nNA,big,a\nred,big,a\n{other},big,b\n"
    with pytest.raises(InputError, match=r"line 4 .*'colour': the categories .* differ only in"):
        read(content, **{kind: True})
    assert read(content, features="colour", label="label", **{kind: True}).X[1:, 0].tolist() == ["red", other]


def test_a_constant_column_still_shows_what_a_point_means(read):
    with pytest.raises(InputError, match=r"decimals or thousands, since '1\.000' has a point"):
        read("pay;share;label\n900;0,5;a\n1.000;0,5;b\n")


def test_a_unit_is_no_separator(read):
    with pytest.raises(InputError, match="'mass': '20 kg'"):
        read(text([["mass", "label"], *([f"{20 + k} kg", "ab"[k % 2]] for k in range(20))]))


def test_numerals_that_the_file_calls_categories(tmp_path):
    frame = pd.DataFrame({"zone": pd.Categorical(["1", "2"]), "code": ["007", "7"], "x": 0, "label": ["a", "b"]})
    frame.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r"calls zone text or categories.*`move='zone=0'`"):
        load(tmp_path / "a.parquet", mixed={"*": 1})
    assert load(tmp_path / "a.parquet", mixed={"*": 1, "zone": 0}).X[:, 1].tolist() == ["007", "7"]


@pytest.mark.parametrize("cells", [("1e-400", "2e-400"), ("9007199254740992", "9007199254740993")])
def test_a_column_that_doubles_would_make_constant(read, cells):
    data = read(text([["x", "z", "label"], *zip(cells, ("0.5", "0.25"), "ab", strict=True)]))
    assert data.points.fractions()[:, 0].tolist() == list(map(Fraction, cells))
