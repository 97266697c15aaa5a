"""Small invented files, laid out as published data sets are. Each is read rightly, or the run stops and asks."""

import json
import re
import shlex
from pathlib import Path

import pytest

from exactrisk.cli import main

BUDGET = "--eps 0.15 --metric linf"


@pytest.fixture
def run(monkeypatch, capsys):
    monkeypatch.chdir(Path(__file__).parent / "layouts")

    def run(command):
        return main(shlex.split(command)), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("words", "rows"),
    [
        *((name, 12) for name in ("rownames.csv", "row_dot_names.csv", "rownumber_second_column.csv")),
        *((f"hf_{name}.parquet", 12) for name in ("index_level", "labels_name", "array2d")),
        *((name, 12) for name in ("label_first_text.csv", "onehot_y.npz", "ragged_tabs.txt", "r_write_table.txt")),
        *((name, 12) for name in ("unicode_minus.csv", "excel_unicode.txt", "excel_cp1252.csv")),
        ("table.arff", 12),
        ("table.mat", 12),
        ("X.npy --labels y.npy", 12),
        ("images-idx3-ubyte.gz --labels labels-idx1-ubyte.gz --eps 0.5", 2),
        ("pixels_f32_widened.npz --eps 4/255", 24),
        ("pixels_f32_times_reciprocal.npz --eps 4/255", 24),
        ("numeric_header.csv --label kind", 12),
        ("id_first_no_header.data --label 1 --features 2,3", 12),
        ("keras_layout.npz --features x_train --label y_train", 12),
        ("na_row.csv --complete-rows", 12),
        ("two_headers.csv --skip-rows 1", 12),
        ("count_line_first.csv --skip-rows 1", 12),
        ("header_without_label_name.data --skip-rows 2", 12),
        ("onehot_labels.csv --label class_0,class_1,class_2", 12),
    ],
)
def test_read_rightly_and_verified_without_options(run, tmp_path, words, rows):
    status, out, told = run(f"solve {BUDGET} {words} --json --certificate {tmp_path / 'c.json'}")
    assert (status, json.loads(out)["risk"]) == (0, "1/2")
    assert f": {rows} rows" in told
    assert run(f"verify {tmp_path / 'c.json'} {words.split()[0]}")[0] == 0


@pytest.mark.parametrize(
    ("words", "doubt"),
    [
        ("id_first_no_header.data --label 1", "column 0: it may be an identifier"),
        ("label_first_categories.csv --eps 0 --metric hamming", "type, cap, stem, site.*--label"),
        ("onehot_labels.csv", "one-hot labels"),
        ("numeric_header.csv", "line 1: .*--header or --no-header"),
        ("keras_layout.npz", "--features and --label"),
        ("na_row.csv", "line 14 (?!.*--drop).*--complete-rows.*Box"),
        ("two_headers.csv", "line 2: .*second header.*--skip-rows 1"),
        ("count_line_first.csv", "line 1: .*--skip-rows 1"),
        ("header_without_label_name.data", "line 1: .*--skip-rows 1"),
        ("blame_wrong_cell.csv", "Port.*line 2 [^\n]*'Aa Bb'.*line 3 [^\n]*'C5'.*Box"),
        ("text_with_digits.csv", "columns 1, 3.*line 1 [^\n]*'Clerk' is text"),
    ],
)
def test_asks_once_with_a_command_that_works(run, words, doubt):
    status, _, told = run(f"solve {BUDGET} {words}")
    assert status == 2
    assert re.search(doubt, told, re.S)
    assert run(told.splitlines()[-1].removeprefix("  exactrisk "))[0] == 0


@pytest.mark.parametrize(("name", "advice"), [("sparse.libsvm", "LIBSVM.*savez"), ("hf_images.parquet", "images.*PIL")])
def test_other_formats_are_named(run, name, advice):
    status, _, told = run(f"solve {name} {BUDGET}")
    assert status == 2
    assert re.search(advice, told)
