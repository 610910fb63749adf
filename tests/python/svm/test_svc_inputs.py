"""What SVC accepts as data and as a kernel, and how it refuses the rest."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

from gramian import SVC
from gramian.kernels import RBF, Laplacian, Linear, Matern, Periodic
from tests.oracles import blobs, kernel_matrix


def decisions(X, y, queries=None, **params):
    model = SVC(tol=1e-9, **params).fit(X, y)
    return model.decision_function(X if queries is None else queries)


@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(np.float32, id="float32"),
        pytest.param(np.float16, id="float16"),
        pytest.param(np.int8, id="int8"),
        pytest.param(np.asfortranarray, id="fortran"),
        pytest.param(lambda X: X.astype(">f8"), id="big-endian"),
        pytest.param(lambda X: X[::-1].repeat(2, axis=1)[::-1, ::2], id="strided"),
        pytest.param(np.ndarray.tolist, id="list"),
        pytest.param(pd.DataFrame, id="frame"),
        pytest.param(sparse.csc_array, id="csc"),
        pytest.param(lambda X: sparse.coo_matrix(X.astype(int)), id="coo"),
    ],
)
def test_the_container_does_not_matter(convert):
    X, y = blobs(n_classes=3)
    X = (8 * X).round()
    assert_allclose(decisions(convert(X), y), decisions(X, y), atol=1e-7)


def test_read_only_memory_map(tmp_path):
    X, y = blobs()
    np.save(tmp_path / "X.npy", X)
    assert_array_equal(decisions(np.load(tmp_path / "X.npy", mmap_mode="r"), y), decisions(X, y))


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_read_only_csr_with_unsorted_and_duplicate_indices(index_type):
    X, y = blobs()
    arrays = (
        np.hstack([X[:, ::-1], X]).ravel() / 2,
        np.tile(np.array([3, 2, 1, 0, 0, 1, 2, 3], index_type), len(X)),
        8 * np.arange(len(X) + 1, dtype=index_type),
    )
    messy = sparse.csr_array(tuple(array.copy() for array in arrays), shape=X.shape)
    for array in (messy.data, messy.indices, messy.indptr):
        array.flags.writeable = False
    assert_allclose(decisions(messy, y), decisions(X, y), atol=1e-7)
    for after, before in zip((messy.data, messy.indices, messy.indptr), arrays, strict=True):
        assert_array_equal(after, before, strict=True)


def test_nullable_and_boolean_columns():
    X, y = blobs()
    X[:, 1], X[:, 2:] = X[:, 1].round(), X[:, 2:] > 0
    types = {"a": "Float64", "b": "Int32", "c": "bool", "d": "boolean"}
    frame = pd.DataFrame(X, columns=list(types)).astype(types)
    assert_array_equal(SVC().fit(frame, y).feature_names_in_, list(types))
    assert_allclose(decisions(frame, pd.Series(y, dtype="category")), decisions(X, y), atol=1e-7)


def test_a_categorical_column_is_named_in_fit_and_in_predict():
    frame = pd.DataFrame({"age": [1, 2], "postcode": [10, 20]})
    categorical = frame.astype({"postcode": "category"})
    with pytest.raises(ValueError, match="'postcode'"):
        SVC().fit(categorical, [0, 1])
    with pytest.raises(ValueError, match="'postcode'"):
        SVC().fit(frame, [0, 1]).predict(categorical)


@pytest.mark.parametrize(
    "kernel",
    [
        Laplacian(2.0),
        3 * Matern([1, 2, 3, 4], nu=1.5) + Linear(),
        RBF(2.0) * Periodic(active_dims=[1]),
    ],
    ids=repr,
)
def test_kernel_objects_equal_their_matrices(kernel):
    X, y = blobs(n_classes=3)
    expected = decisions(kernel(X), y, kernel(X + 1, X), kernel="precomputed")
    assert_allclose(decisions(X, y, X + 1, kernel=kernel), expected, atol=1e-6)


@pytest.mark.parametrize(
    "container", [np.asarray, np.ndarray.tolist, pd.DataFrame, sparse.coo_array]
)
def test_a_function_gets_subsets_in_the_users_container(container):
    X, y = blobs(n_classes=3)
    seen = set()

    def kernel(A, B):
        seen.update([type(A), type(B)])
        return kernel_matrix(A, B)

    assert_allclose(decisions(container(X), y, kernel=kernel), decisions(X, y, gamma=1), atol=1e-7)
    assert seen == {sparse.csr_array if container is sparse.coo_array else type(container(X))}


def test_a_function_may_compare_strings():
    def shared_letters(words, others):
        return [[len(set(word) & set(other)) for other in others] for word in words]

    model = SVC(kernel=shared_letters, C=10).fit(["abc", "cab", "xyz", "zzyx"], [0, 0, 1, 1])
    assert_array_equal(model.predict(["yz", "ba", "aaac"]), [1, 0, 0])
    assert model.shape_fit_ == (4,)


def test_a_function_may_return_a_sparse_matrix():
    X, y = blobs()
    actual = decisions(sparse.csr_array(X), y, kernel=lambda A, B: A @ B.T)
    assert_allclose(actual, decisions(X, y, kernel="linear"), atol=1e-6)


@pytest.mark.parametrize(
    ("kernel", "X", "error", "message"),
    [
        (lambda A, _: np.ones(len(A)), np.eye(2), ValueError, "must return shape"),
        (lambda A, B: np.nan * A @ B.T, np.eye(2), ValueError, "returned NaN"),
        (lambda A, B: {}[len(A), len(B)], np.eye(2), KeyError, None),
        (np.dot, iter([1, 2]), ValueError, "list of samples"),
        (np.dot, [], ValueError, "no samples"),
        ("precomputed", np.ones((2, 3)), ValueError, "square"),
        ("precomputed", sparse.eye(2), TypeError, "toarray"),
        ("rbf", 1e-320 * np.eye(2), ValueError, "gamma='scale' overflows"),
        ("poly", 1e200 * np.eye(2), ValueError, "gamma='scale' overflows"),
    ],
)
def test_bad_kernel_input_is_refused(kernel, X, error, message):
    with pytest.raises(error, match=message):
        SVC(kernel=kernel).fit(X, [0, 1])


BAD_PARAMETERS = {
    "C": [0, -1, np.nan, "1", None, 10**400],
    "kernel": ["gaussian", None, RBF, np.eye(2)],
    "degree": [-1, 2.5, 2**31],
    "gamma": [-1, np.inf, np.nan, "mean", None],
    "coef0": [np.inf, "0"],
    "shrinking": ["yes", None],
    "probability": ["yes", None],
    "warm_start": ["yes", None],
    "tol": [0, np.inf],
    "cache_size": [0, "large"],
    "class_weight": ["auto", [1, 2]],
    "verbose": [-1, "yes"],
    "max_iter": [-2, 1e3, None],
    "decision_function_shape": ["ova", None],
    "break_ties": ["no"],
    "random_state": [-1, "seed"],
    "n_threads": [0, 1.5],
    "max_time": [0, np.nan, "1s"],
}


@pytest.mark.parametrize("name", SVC().get_params())
def test_a_bad_parameter_is_named(name):
    for value in BAD_PARAMETERS[name]:
        with pytest.raises(ValueError, match=f"^{name} must be .*got {re.escape(repr(value))}"):
            SVC(**{name: value}).fit(np.eye(2), [0, 1])


def test_numpy_scalars_and_huge_limits_are_parameters_too():
    params = {"C": np.float32(2), "degree": np.int8(2), "shrinking": np.True_, "kernel": "poly"}
    model = SVC(max_iter=10**30, max_time=np.inf, gamma=np.float32(1), **params)
    assert model.fit(np.eye(2), [0, 1]).score(np.eye(2), [0, 1]) == 1


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1.5, 2.5], "continuous.*regressor"),
        ([1, 1, 1], "only one class"),
        ([0, 1, np.nan], "NaN"),
        (np.array([0, 1, 2], dtype=object), "Unknown label type: object"),
        (np.array([b"a", b"b", b"c"]), "integers or strings"),
        (["a", None, "b"], "missing labels"),
        ([0, 1], "3 samples but y has 2"),
        (np.eye(3), "1d array"),
    ],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        SVC().fit(np.eye(3), y)


@pytest.mark.parametrize("n_rows", [47_000, 200_000])
@pytest.mark.parametrize("dtype", [int, float])
def test_continuous_whole_numbers_are_refused(n_rows, dtype):
    with pytest.raises(ValueError, match=r"over 20,000 distinct values.*continuous"):
        SVC().fit(np.zeros((n_rows, 1)), np.arange(n_rows, dtype=dtype) % 47_000)


def test_a_few_dozen_single_labels_only_warn():
    with pytest.warns(UserWarning, match="looks continuous") as caught:
        SVC().fit(np.eye(30), np.arange(30))
    assert caught[0].filename == __file__


def test_a_small_precomputed_matrix_that_is_not_quite_symmetric_still_converges():
    random = np.random.default_rng(0)
    X = random.normal(size=(150, 4))
    y = X[:, 0] + random.normal(size=150) > 0
    for noise in (1e-7, 1e-5, 1e-3, 1e-2):
        K = rbf_kernel(X) + noise * random.normal(size=(150, 150))
        assert SVC(kernel="precomputed", C=10).fit(K, y).kkt_gap_.max() <= 1e-3
