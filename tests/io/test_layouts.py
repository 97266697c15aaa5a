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


@pytest.mark.parametrize(
    ("words", "risk"),
    [
        ("erased_digits.csv --eps 0", "0"),
        ("amount_plain.csv --move *=50", "69/200"),
        ("amount_thousands.csv --move *=50 --move amount=0", "3/20"),
        ("mixed_reference.csv --move *=50", "7/16"),
        ("near_identifier.csv --move age=2 --drop family", "37/75"),
        ("label_first_word_counts.csv --eps 0.25 --label topic", "19/90"),
        ("orange.tab --move size=0", "1/4"),
        ("orange.tab --move size=0 --label kind", "1/4"),
        ("hamming_na.csv --eps 0 --metric hamming", "1/4"),
        ("area.csv --eps 500", "0"),
        ("income_plain.csv --move *=50", "33/100"),
        ("na_label.parquet --eps 0.1", "1/4"),
        ("quoted_names.arff --eps 0.5", "1/5"),
        ("data_on_second_sheet.xlsx --eps 1 --sheet Data", "1/3"),
        ("case_labels.csv --eps 1 --label Class --features x", "1/4"),
        ("table.parquet.gzip --eps 0.5", "1/4"),
    ],
)
def test_the_risk_of_the_table_that_the_user_has(run, tmp_path, words, risk):
    status, out, _ = run(f"solve {words} --json --certificate {tmp_path / 'c.json'}")
    assert (status, json.loads(out)["risk"]) == (0, risk)
    assert json.loads(run(f"verify {tmp_path / 'c.json'} {words.split()[0]} --json")[1])["risk"] == risk


@pytest.mark.parametrize(
    ("words", "doubt", "offers"),
    [
        ("amount_thousands.csv --move *=50", "line 2 .*'4,300.00'.*thousands.*--move amount=0", []),
        ("amount_thousands.csv --move amount=50", "line 2 .*thousands", []),
        ("amount_thousands.csv --move *=50 --features amount,age --label label", "line 2 .*thousands", []),
        ("mixed_dirty_cell.csv --move *=50", "line 2 .*'income': 'about 1200.5'", []),
        ("near_identifier.csv --move age=2", "'family'.*most rows apart", ["--features family,age", "--drop family"]),
        ("near_identifier.csv --move 1=2", "'family'", ["--features family,age"]),  # else there is no column 1
        ("label_first_word_counts.csv --eps 0.25", "topic, w29", ["--label topic", "--label w29"]),
        ("churn_small.csv --move months=1", "gender, plan, Churn", ["--label gender", "--label plan", "--label Churn"]),
        ("churn_small.csv --move months=1 --attacked Yes", "gender, plan, Churn", ["--label Churn"]),
        ("data_on_second_sheet.xlsx --eps 1", "sheets About, Data", ["--sheet Data"]),
        ("data_on_second_sheet.xlsx --eps 1 --sheet Sums", "no sheet 'Sums', only About, Data", []),
        ("case_labels.csv --eps 1", "only in case.*--label and --features", []),
        ("complex.mat --eps 1", "complex numbers", []),
        ("na_label.parquet --eps 1 --skip-rows 1", "Parquet, to which --skip-rows 1 does not apply", []),
        ("table.arff --eps 1 --no-header", "--no-header does not apply", []),
        ("area.csv --eps 1 --sheet Data", "--sheet Data does not apply", []),
        ("iris --eps 1 --skip-rows 1", "does not apply", []),
    ],
)
def test_a_doubt_is_named_and_each_command_that_is_offered_runs(run, words, doubt, offers):
    status, _, told = run(f"solve {words}")
    assert status == 2
    assert re.search(doubt, told, re.S)
    commands = re.findall(r"^  exactrisk (.*)", told, re.M)
    assert [shlex.split(command) for command in commands] == [shlex.split(f"solve {words} {more}") for more in offers]
    assert [run(command)[0] for command in commands] == [0] * len(offers)
