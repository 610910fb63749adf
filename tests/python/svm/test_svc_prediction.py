"""Prediction: chunks, memory, the packed support vectors, and models that were altered."""

import copy
import pickle
import tracemalloc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian import SVC
from gramian._runtime import memory as _memory
from gramian.kernels import RBF, Linear
from tests.oracles import blobs, kernel_matrix

LAYOUTS = [np.asarray, sparse.csr_array]


@pytest.mark.parametrize("queried", LAYOUTS)
@pytest.mark.parametrize("fitted", LAYOUTS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_row_gets_its_value_in_a_batch(n_classes, fitted, queried):
    X, y = blobs(n_classes=n_classes)
    model = SVC().fit(fitted(X), y)
    alone = [model.decision_function(queried(X[[row]]))[0] for row in range(20)]
    assert_allclose(alone, model.decision_function(X)[:20], atol=1e-12, rtol=0)


@pytest.mark.parametrize(("n_classes", "shape"), [(2, "ovr"), (4, "ovr"), (4, "ovo")])
@pytest.mark.parametrize(
    ("kernel", "convert"),
    [
        ("rbf", np.asarray),
        ("rbf", sparse.csr_array),
        ("precomputed", lambda X: kernel_matrix(X, X)),
        (kernel_matrix, np.ndarray.tolist),
    ],
)
def test_chunks_do_not_change_the_result(kernel, convert, n_classes, shape, monkeypatch):
    X, y = blobs(n_classes=n_classes)
    X = convert(X)
    model = SVC(kernel=kernel, decision_function_shape=shape).fit(X, y)
    values, labels = model.decision_function(X), model.predict(X)
    monkeypatch.setattr("gramian._runtime.memory.CHUNK_BYTES", 700)
    assert_allclose(model.decision_function(X), values, atol=1e-12, rtol=0)
    assert_array_equal(model.predict(X), labels)


def test_1700_classes():
    centres = np.indices((34, 50)).reshape(2, -1).T
    X, y = np.vstack([centres - 0.1, centres + 0.1]), np.tile(np.arange(1700), 2)
    model = SVC(gamma=0.5).fit(X, y)
    assert model.dual_coef_.shape == (1699, 3400)
    tracemalloc.start()
    labels = model.predict(centres[::17])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(labels, np.arange(0, 1700, 17))
    assert peak < 20e6  # the values of all pairs would take 1.2 GB


def test_large_things_are_checked_against_the_memory_budget(monkeypatch):
    X, y = blobs(300, 500, n_classes=100)
    model = SVC(kernel="linear", decision_function_shape="ovo").fit(X, y)
    monkeypatch.setattr(_memory, "memory_budget", lambda: 10**6)
    with pytest.raises(MemoryError, match="600 x 4,950 values"):
        model.decision_function(np.vstack([X, X]))
    assert_array_equal(model.predict(np.vstack([X, X])), np.tile(y, 2))
    with pytest.raises(MemoryError, match="coef_"):
        _ = model.coef_
    with pytest.raises(MemoryError, match="pairs of 1,000 classes"):
        SVC().fit(*blobs(3000, n_classes=1000))
    with pytest.raises(MemoryError, match="A fit on 100,000 rows"):
        SVC().fit(*blobs(100_000))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kernel", ["rbf", RBF(2.0) + Linear(), kernel_matrix])
def test_pickles_predict_the_same_and_carry_no_packing(kernel, layout):
    X, y = blobs(n_classes=3)
    model = SVC(kernel=kernel).fit(layout(X), y)
    attributes, size = dict(vars(model)), len(pickle.dumps(model))
    expected = model.decision_function(X)
    assert vars(model).keys() == attributes.keys()
    assert all(getattr(model, name) is value for name, value in attributes.items())
    assert len(pickle.dumps(model)) == size
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(twin.decision_function(X), expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_support_vectors_are_packed_once_and_freed_with_the_model(layout, monkeypatch):
    X, y = blobs()
    model = pickle.loads(pickle.dumps(SVC().fit(layout(X), y), protocol=4))
    model.predict(X)
    monkeypatch.setattr(RBF, "_bind", lambda *_: pytest.fail("packed again"))
    model.predict(X)
    packing = weakref.ref(model._stored.cache["packed"])
    del model
    assert packing() is None


def test_the_packing_never_goes_stale():
    X, y = blobs()
    model = SVC(gamma=0.5)

    def assert_follows_the_attributes():
        K = kernel_matrix(X, model.support_vectors_, gamma=model.gamma)
        expected = K @ model.dual_coef_[0] + model.intercept_
        assert_allclose(model.decision_function(X), expected, atol=1e-12)

    model.fit(X, y)
    assert_follows_the_attributes()
    model.set_params(gamma=2.0).fit(X + 1, y)
    assert_follows_the_attributes()
    with pytest.raises(ValueError, match="read-only"):
        model.support_vectors_[0] = 0
    model.support_vectors_ = model.support_vectors_ - 1
    assert_follows_the_attributes()
    model.support_vectors_[0] = 0
    model.dual_coef_ *= 2
    assert_follows_the_attributes()


def test_a_model_is_independent_of_later_parameters_and_of_its_training_array():
    X, y = blobs()
    model, queries = SVC().fit(X, y), X.copy()
    expected = copy.deepcopy(model).decision_function(queries)
    X[:] = 0
    model.set_params(kernel="precomputed", gamma=7)
    assert_array_equal(model.decision_function(queries), expected)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "alter"),
    [
        ("n_support_", lambda counts: counts + 10**6),
        ("n_support_", lambda counts: np.r_[-1, counts[0] + counts[1] + 1, counts[2:]]),
        ("support_", lambda rows: rows[1:]),
        ("support_", lambda rows: rows + 10**6),
        ("support_vectors_", lambda vectors: vectors[1:]),
        ("support_vectors_", lambda vectors: vectors[:, 1:]),
        ("dual_coef_", lambda values: values[:, 1:]),
        ("intercept_", lambda values: values[1:]),
        ("intercept_", lambda values: values * np.nan),
        ("classes_", lambda classes: classes[1:]),
    ],
)
def test_attributes_that_disagree_are_an_error(name, alter, n_classes):
    X, y = blobs(n_classes=n_classes)
    model = SVC(kernel="linear").fit(X, y)
    model.predict(X)
    setattr(model, name, alter(getattr(model, name)))
    for use in (model.predict, model.decision_function, lambda _: model.coef_):
        with pytest.raises(ValueError, match="altered and disagree"):
            use(X)


def test_coef_is_read_only_and_needs_a_linear_kernel():
    X, y = blobs(n_classes=4)
    model = SVC(kernel=Linear(), decision_function_shape="ovo").fit(X, y)
    assert_allclose(X @ model.coef_.T + model.intercept_, model.decision_function(X), atol=1e-11)
    assert not model.coef_.flags.writeable
    assert not hasattr(SVC().fit(X, y), "coef_")
    assert not hasattr(SVC(kernel="linear"), "coef_")


def test_output_parameters_are_checked_when_they_are_used():
    X, y = blobs(n_classes=3)
    model = SVC(decision_function_shape="ovo", break_ties=True).fit(X, y)
    with pytest.raises(ValueError, match="break_ties must be False"):
        model.predict(X)
    with pytest.raises(ValueError, match="decision_function_shape must be"):
        model.set_params(decision_function_shape="all").decision_function(X)
