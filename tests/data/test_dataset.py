"""Everything array-like becomes the same data set."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from exactrisk import InputError, LimitError
from exactrisk.data.dataset import DataOptions, as_dataset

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
    ],
)
def test_labels_are_any_sortable_values(labels):
    assert as_dataset(X, labels).labels.tolist() == [1, 0, 1]


@pytest.mark.parametrize("priors", ["3,1", "b=1, a=3", {"a": 0.75, "b": 0.25}, [3, 1], pd.Series({"b": 1, "a": 3})])
def test_priors(priors):
    data = as_dataset(X, Y, weights=[1e-12, 5, 3e-12], priors=priors)
    assert list(data.weights) == [Fraction(1, 16), Fraction(3, 4), Fraction(3, 16)]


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
        ({"y": np.eye(3)}, "3 labels"),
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
