"""Everything array-like becomes the same data set."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import sparse

from exactrisk import Ball, InputError, LimitError, solve
from exactrisk.data import DataOptions
from exactrisk.data.dataset import as_dataset

X = np.array([[0.1, 0], [0, 2], [0.3, 5]])
POINTS = [[Fraction(1, 10), 0], [0, 2], [Fraction(3, 10), 5]]
Y = ["b", "a", "b"]


class Tensor:
    """As in PyTorch, it becomes an array only once it is detached and on the CPU."""

    def __init__(self, values, steps=()):
        self.values, self.steps, self.dtype = values, steps, values.dtype

    def detach(self):
        return Tensor(self.values, (*self.steps, "detach"))

    def cpu(self):
        return Tensor(self.values, (*self.steps, "cpu"))

    def to_dense(self):
        return self

    def __array__(self, dtype=None, copy=None):
        assert self.steps == ("detach", "cpu")
        return self.values


FORMS = {
    "array": X,
    "float32": X.astype(np.float32),
    "float16": X.astype(np.float16),
    "fortran": np.asfortranarray(X),
    "big-endian": X.astype(">f4"),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "images": X.reshape(3, 1, 2, 1),
    "lists": X.tolist(),
    "rows of two precisions": [X[0].astype(np.float32), X[1], X[2]],
    "fractions": POINTS,
    "strings": [["1/10", "0"], ["0", "2e0"], [" 0.3", "5"]],
    "string array": X.astype(str),
    "frame": pd.DataFrame(X),
    "frame with integers": pd.DataFrame(X).astype({0: "float32", 1: "int64"}),
    "frame of two precisions": pd.DataFrame(X).astype({0: "float32"}),
    "nullable frame": pd.DataFrame(X).astype("Float32"),
    "arrow frame": pd.DataFrame(X).astype("float32[pyarrow]"),
    "sparse frame": pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
    "csr": sparse.csr_matrix(X),
    "coo": sparse.coo_array(X),
    "masked": np.ma.array(X),
    "tensor": Tensor(X.astype(np.float32)),
    "tensors": [Tensor(row) for row in X],
}


@pytest.mark.parametrize("form", FORMS)
def test_array_likes(form):
    data = as_dataset(FORMS[form], Y)
    assert data.points.fractions().tolist() == POINTS
    assert (data.classes.tolist(), data.y.tolist()) == (["a", "b"], Y)
    assert np.array_equal(data.X.reshape(3, 2), X)


def test_long_integers_in_a_frame_are_not_rounded():
    for other in (np.array([0.5]), np.array([-1])):
        frame = pd.DataFrame({"a": np.array([2**63 + 1], np.uint64), "b": other})
        assert as_dataset(frame, [0]).points.fractions().tolist() == [[2**63 + 1, other[0]]]


def test_shape_and_type_are_kept_and_later_edits_are_not():
    images = np.arange(8, dtype=np.uint8).reshape(2, 2, 2)
    data = as_dataset(images, [0, 1])
    images[:] = 0
    assert data.X.dtype == np.uint8
    assert data.X.tolist() == [[[0, 1], [2, 3]], [[4, 5], [6, 7]]]


@pytest.mark.parametrize(
    "labels",
    [
        [2, 1, 2],
        [True, False, True],
        [(1, "b"), (1, "a"), (1, "b")],
        [2**70, 1, 2**70],
        np.array([[1.5], [0.5], [1.5]]),
        pd.Series(Y, dtype="category"),
        pd.DataFrame({"y": Y}),
        Tensor(np.array([2, 1, 2])),
        np.eye(2)[[1, 0, 1]],
        pd.get_dummies(Y),
        sparse.csr_array(np.eye(3)[[2, 0, 2]]),
        np.frombuffer(bytes([1, 0, 255]), bool),
    ],
)
def test_labels_are_any_sortable_values(labels):
    assert as_dataset(X, labels).labels.tolist() == [1, 0, 1]


@pytest.mark.parametrize("priors", ["3,1", "b=1, a=3", {"a": 0.75, "b": 0.25}, [3, 1], pd.Series({"b": 1, "a": 3})])
def test_priors(priors):
    data = as_dataset(X, Y, weights=[1e-12, 5, 3e-12], priors=priors)
    assert list(data.weights) == [Fraction(1, 16), Fraction(3, 4), Fraction(3, 16)]


@pytest.mark.parametrize("priors", ["0=1,1=1,0=2", "0=1,1=1,0.0=2", {0: 1, 1: 1, "0": 2}])
def test_priors_that_name_a_class_twice(priors):
    with pytest.raises(InputError, match="name a class twice"):
        as_dataset([0, 1], [0, 1], priors=priors)


def test_weights_and_subsets():
    data = as_dataset([1, 1, 1, 2], ["b", "a", "b", "c"], weights=["1/3", 0, 1, 0.5])
    assert list(data.weights) == [Fraction(k, 11) for k in (2, 0, 6, 3)]
    assert data.twins.tolist() == [0, 1, 0, 3]
    part = data.subset(np.array([2, 3]))
    assert (part.y.tolist(), part.source_rows.tolist()) == (["b", "c"], [2, 3])
    assert list(part.with_priors("equal").class_weights) == [Fraction(1, 2)] * 2


def test_categories():
    rows = [["red", 1], ["blue", 1], ["red", 2]]
    for source in (rows, pd.DataFrame(rows)):
        data = as_dataset(source, Y, categorical=True)
        assert (data.X.tolist(), data.points.values.tolist()) == (rows, [[0, 0], [1, 0], [0, 1]])
    with pytest.raises(InputError, match="hamming"):
        as_dataset(data)


def test_numbers_that_one_float_stands_for_stay_two_categories():
    data = as_dataset(as_dataset(["0.1", "0.10000000000000000001", "0.1"], Y), categorical=True)
    assert data.points.values.ravel().tolist() == [0, 1, 0]
    assert len(set(data.X.tolist())) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[1, 2], [3], [4, 5]]}, "differ in length"),
        ({"X": [np.zeros(2), np.zeros(3), np.zeros(2)]}, "differ in length"),
        ({"X": np.empty((3, 0))}, "at least one feature"),
        ({"X": "data.csv"}, "one point a row"),
        ({"X": X * 1j}, "complex"),
        ({"X": np.ma.masked_equal(X, 2)}, "row 1, column 1: the entry is masked"),
        ({"X": pd.DataFrame({"a": pd.array([1, None, 3], "Int64")})}, "row 1, column 0"),
        ({"X": pd.DataFrame({"a": [1, 2, 3], "b": pd.date_range("2020", periods=3, unit="ns")})}, "column 1"),
        ({"X": pd.DataFrame({"a": [1, 2, 3], "b": pd.to_timedelta([1, 2, 3])})}, "column 1"),
        ({"X": [["a"], [None], ["b"]], "categorical": True}, "row 1, column 0: the category is missing"),
        ({"y": None}, "labels y are missing"),
        ({"y": [0, 1]}, "3 labels"),
        ({"y": np.ones((3, 2))}, "3 labels"),
        ({"y": [0, np.nan, 1]}, "row 1: the label is missing"),
        ({"y": pd.array(["a", None, "b"], "string")}, "row 1: the label is missing"),
        ({"y": [0, "a", 1]}, "mix int and str"),
        ({"weights": [1, -1, 1]}, "row 1: -1 is negative"),
        ({"weights": [0, 0, 0]}, "all zero"),
        ({"weights": [1, 1]}, "3 numbers"),
        ({"priors": {"a": 1}}, "leave out class b"),
        ({"priors": "a=1,a=2,b=1"}, "twice"),
        ({"priors": {"a": 1, "z": 1}}, "no class 'z'"),
        ({"weights": [1, 0, 1], "priors": "equal"}, "'a' has no weight"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        as_dataset(**{"X": X, "y": Y, **change})


def test_a_sparse_matrix_too_large_to_be_dense_is_refused():
    with pytest.raises(LimitError, match="dense"):
        as_dataset(sparse.coo_array((10**7, 10**7)), [0])


def test_options_print_as_they_are_typed():
    options = DataOptions(label="pet kind", classes=("3", "7"), per_class=5)
    assert options.flags() == "--label 'pet kind' --classes 3,7 --per-class 5"


def test_true_is_one_whatever_its_byte():
    bits = np.array([np.asarray(Image.new("1", (1, 1), colour)) for colour in (0, 1)])
    assert bits.view(np.uint8).max() == 255
    for source in (bits, list(bits), pd.DataFrame({"a": bits.ravel(), "b": [0, 0]})):
        assert solve(source, [0, 1], Ball(1)).risk == Fraction(1, 2)
    assert list(as_dataset([0, 1], [0, 1], weights=np.frombuffer(bytes([1, 255]), bool)).weights) == [0.5, 0.5]


def test_big_endian_integers():
    assert solve(np.array([[1], [256], [3]], ">i2"), [0, 0, 1], Ball(1)).risk == Fraction(1, 3)


def test_a_data_set_says_where_its_weights_came_from():
    data = as_dataset(X, Y, priors="1,3")
    assert (data.weighting, data.options.priors) == ("equal within each class, with class totals 1/4, 3/4", "1/4,3/4")
    replaced = as_dataset(data, weights=[1, 1, 2])
    assert (replaced.weighting, replaced.options, replaced.resolved) == ("given with the call", *[DataOptions()] * 2)
    assert as_dataset(X, Y).weighting == "equal"


def test_options_from_json_are_typed():
    options = DataOptions(features=("a,b", "-c"), header=False, per_class=2)
    assert DataOptions.from_json({"features": ["a,b", "-c"], "header": False, "per_class": 2}) == options
    assert options.flags() == "--features a,b --features=-c --no-header --per-class 2"
    for wrong in ({"label": 1}, {"header": 1}, {"per_class": True}, {"drop": "a"}, {"drop": [1]}, {"size": 1}):
        with pytest.raises(ValueError, match="data option"):
            DataOptions.from_json(wrong)


TABLE = pd.DataFrame(
    {
        "age": pd.array([2**60 + 1, None, 0, 0], "Int64"),
        "rate": np.float32([0.1, 0.2, np.nan, 0]),
        "post": ["10115", "02134", None, None],
        "band": pd.Categorical([1, 2, 1, 1]),
    }
)
CELLS = [[2**60 + 1, 0.1, "10115", 1], [None, 0.2, "02134", 2], [0, None, None, 1], [0, 0, None, 1]]


def test_a_mixed_table_is_read_as_it_is():
    data = as_dataset(TABLE, list("abaa"), mixed=True)
    assert data.X.tolist() == CELLS
    assert [names is None for names in data.categories] == [True, True, False, False]
    assert data.missing.tolist() == TABLE.isna().to_numpy().tolist()
    assert data.twins.tolist() == [0, 1, 2, 3]  # a missing cell is no 0
    assert data.subset(np.array([1, 2])).X.tolist() == CELLS[1:3]
    points, missing = data.encode(TABLE.iloc[:2, ::-1].assign(post=["02134", "new"]))
    assert (points.values[:, 2:].tolist(), missing.sum()) == ([[1, 0], [-1, 1]], 1)
    assert not as_dataset(X, Y, mixed=True).mixed
    assert as_dataset([["1/2", "a"], [None, "b"]], [0, 1], mixed=True).X.tolist() == [[0.5, "a"], [None, "b"]]


def test_other_threats_point_to_the_box():
    with pytest.raises(InputError, match="text in post, band and missing cells in age, rate, post; a Box"):
        as_dataset(TABLE, list("abaa"))
    with pytest.raises(InputError, match="Box"):
        as_dataset(as_dataset(TABLE, list("abaa"), mixed=True))
