import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.svm import SVC, SVR

from bench.harness.optimality import true_gap, true_regression_gap


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_gap_follows_the_tolerance_of_libsvm(n_classes, container):
    X, y = make_blobs([60, 40, 50, 30][:n_classes], cluster_std=3, random_state=0)
    X, y = container(X), np.array(list("dbca"))[y]
    loose, tight = (SVC(tol=tol, class_weight="balanced").fit(X, y) for tol in (0.3, 1e-4))
    assert 0.03 < true_gap(loose, X, y) < 0.3
    assert true_gap(tight, X, y) < 1.1e-4  # libsvm keeps kernel values in float32
    assert tight.decision_function_shape == "ovr"


def test_an_infeasible_model_has_an_infinite_gap(rows):
    model = SVC().fit(rows.X, rows.y)
    assert true_gap(model.set_params(C=0.5), rows.X, rows.y) == np.inf
    model.set_params(C=1).dual_coef_[0, 0] /= 2
    assert true_gap(model, rows.X, rows.y) == np.inf


def test_the_gap_of_a_regression_follows_the_tolerance_of_libsvm():
    X = np.random.default_rng(0).normal(size=(150, 3))
    y = np.sin(X).sum(axis=1)
    loose, tight = (SVR(tol=tol).fit(X, y) for tol in (0.3, 1e-4))
    assert 0.03 < true_regression_gap(loose, X, y) < 0.3
    assert true_regression_gap(tight, X, y) < 1.1e-4
