"""A row on a detector's boundary is inside, however many copies of it there are."""

import numpy as np
import pytest
from scipy import sparse

from gramian import SVDD, OneClassSVM
from gramian.io import read_libsvm_model, write_libsvm_model
from gramian.kernels import RBF

DETECTORS = pytest.mark.parametrize("kind", [OneClassSVM, SVDD])


def repeated_rows(name, seed):
    random = np.random.default_rng(seed)
    if name == "categories":
        return np.eye(5)[random.integers(5, size=1000)]
    return random.poisson(0.3, (1000, 3)).astype(float)


@DETECTORS
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", 1e-6 * RBF(0.5)], ids=str)
@pytest.mark.parametrize("name", ["categories", "counts"])
def test_at_most_the_share_nu_is_flagged(kind, kernel, name):
    for seed in range(5):
        X = repeated_rows(name, seed)
        model = kind(nu=0.05, kernel=kernel).fit(X)
        labels = model.predict(X)
        assert np.mean(labels == -1) <= 0.05
        assert ((model.decision_function(X) > 0) == (labels == 1)).all()
        assert (model.predict(sparse.csr_array(X)) == labels).all()
        assert [model.predict(X[[row]])[0] for row in range(20)] == labels[:20].tolist()


@DETECTORS
@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_equal_rows_are_inside_and_others_are_not(kind, unit):
    row = unit * np.array([3.0, 7.0])
    assert kind().fit(np.tile(row, (10, 1))).predict([row, 2 * row]).tolist() == [1, -1]


@DETECTORS
@pytest.mark.filterwarnings("ignore:.*kernel is too narrow")
def test_a_tiny_nu_with_a_narrow_kernel_still_flags_what_is_far(kind):
    X = np.random.default_rng(0).normal(size=(3000, 8))
    model = kind(nu=4e-4, gamma=20).fit(X)
    assert np.mean(model.predict(X) == -1) <= 4e-4
    assert (model.predict(X + 100) == -1).all()


@DETECTORS
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_fit_that_is_cut_short_still_flags_what_is_far(kind):
    X = np.random.default_rng(0).normal(size=(500, 3))
    assert (kind(nu=0.1, max_iter=2).fit(X).predict(X + 100) == -1).all()


@pytest.mark.parametrize("rate", [0.01, 0.3])
def test_calibration_leaves_the_rows_on_the_ball_inside(rate):
    X, held_out = repeated_rows("categories", 0), repeated_rows("categories", 1)
    with pytest.warns(UserWarning, match="Only 0 of 1,000 rows"):
        model = SVDD(nu=0.05).fit(X).calibrate(held_out, rate)
    assert [model.predict([row])[0] for row in np.eye(5)] == [1] * 5
    assert model.predict([np.full(5, 2.0)]) == -1


@pytest.mark.filterwarnings("ignore:Only 0 of")
def test_a_calibrated_ball_round_equal_rows_is_exported_with_them_inside(tmp_path):
    X = np.tile([1.5, 0.3], (50, 1))
    write_libsvm_model(SVDD(nu=0.3).fit(X).calibrate(X, 0.2), tmp_path / "model", zero_based=True)
    assert (read_libsvm_model(tmp_path / "model", zero_based=True).predict(X) == 1).all()
