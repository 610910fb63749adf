"""A rare class has a say in the kernel."""

import numpy as np
from numpy.testing import assert_array_equal

from gramian import GaussianProcessClassifier
from gramian.gp._inducing import basis, search
from gramian.gp._observations.subsets import stratified_order
from gramian.kernels import RBF


def against_the_rest(labels):
    return np.where(labels == np.unique(labels)[:, np.newaxis], 1, -1)


def test_leading_rows_hold_every_class():
    labels = np.repeat([0, 1, 2, 3], [9000, 900, 97, 3])
    order = stratified_order(against_the_rest(labels), 0)
    assert_array_equal(np.sort(order), np.arange(10_000))
    assert (np.bincount(labels[order[:400]]) >= [300, 20, 18, 3]).all()


def test_without_a_rare_class_the_order_is_plainly_random():
    order = stratified_order(np.resize([1, -1, -1], (1, 300)), 4)
    assert_array_equal(order, np.random.default_rng(4).permutation(300))


def test_a_class_that_a_random_subset_lacks_is_learned(monkeypatch):
    monkeypatch.setattr(search, "_MOST_ROWS", 4)  # for subsets of 1,000 rows
    monkeypatch.setattr(basis, "_LEAST_CANDIDATES", 1000)
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (6000, 2))
    y = (X[:, 0] > 0).astype(int)
    rare = np.random.default_rng(0).permutation(6000)[-15:]
    X[rare, 1], y[rare] = random.uniform(1.3, 1.5, 15), 2
    model = GaussianProcessClassifier(RBF([1.0, 1.0]), n_inducing=30).fit(X, y)
    assert_array_equal(model.predict([[-0.5, 1.4], [0.5, 1.4], [0.5, 0.5]]), [2, 2, 1])
