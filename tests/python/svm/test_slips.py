"""A newcomer's slips, each of which must be harmless or be answered with the way out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.gaussian_process import kernels as theirs

from gramian import SVC, SVCCV, SVDD, SVR, GaussianProcessRegressor, KernelRidge, NuSVC
from gramian.kernels import RBF, Linear
from tests.oracles import blobs


@pytest.mark.parametrize("kind", [SVC, KernelRidge, GaussianProcessRegressor])
def test_a_nested_parameter_needs_a_kernel_object(kind):
    model = kind()
    with pytest.raises(ValueError, match="kernel__length_scale needs a kernel object"):
        model.set_params(n_threads=1, kernel__length_scale=2)
    assert model.n_threads is None
    assert model.set_params(kernel=theirs.RBF(), kernel__length_scale=2).kernel == theirs.RBF(2)


@pytest.mark.parametrize(
    ("combine", "advice"),
    [
        (lambda: RBF() + 1, "add Constant"),
        (lambda: 1.0 + RBF(), "add Constant"),
        (lambda: RBF() + theirs.RBF(), "from gramian.kernels"),
        (lambda: RBF() * theirs.RBF(), "from gramian.kernels"),
        (lambda: RBF() + Linear, "from gramian.kernels"),
    ],
)
def test_what_does_not_combine_with_a_kernel(combine, advice):
    with pytest.raises(TypeError, match=advice):
        combine()


@pytest.mark.parametrize("container", [list, np.array, lambda rows: np.array(rows, object)])
def test_text_among_the_features(container):
    with pytest.raises(ValueError, match=r"Köln.*TableEncoder"):
        SVC().fit(container([[1.0, "Köln"], [2.0, "Oslo"]]), [0, 1])


def test_a_search_of_a_class():
    with pytest.raises(ValueError, match=r"the class gramian.*SVC\. Pass an instance"):
        SVCCV(SVC).fit(*blobs())


def test_a_score_that_needs_probabilities():
    with pytest.raises(ValueError, match=r"SVC\(probability=True\)"):
        SVCCV(scoring="neg_log_loss").fit(*blobs())


@pytest.mark.parametrize(
    ("kind", "method"), [(SVC, "decision_function"), (SVR, "predict"), (SVDD, "score_samples")]
)
def test_a_kernel_function_gets_shuffled_columns_in_the_order_of_the_fit(kind, method):
    X, y = blobs(n_features=3)
    frame = pd.DataFrame(X, columns=["größe", "收入", "age"])
    model = kind(kernel=theirs.RBF([2.0, 5.0, 20.0])).fit(frame, y)
    evaluate = getattr(model, method)
    assert_array_equal(evaluate(frame[["age", "größe", "收入"]]), evaluate(frame))


def test_the_bars_of_a_calibration_name_their_folds(capfd):
    model = SVC(probability=True, verbose=True).fit(*blobs())
    assert "SVC probabilities, fold 5 of 5: 100%" in capfd.readouterr().err
    model.set_params(probability=False).fit(*blobs())
    assert "fold" not in capfd.readouterr().err


@pytest.mark.parametrize("container", [list, np.array])
def test_a_vector_of_features_is_not_printed(container):
    with pytest.raises(ValueError, match=r"^Expected 2D array, got 1D array of 500 values\. Resh"):
        SVR().fit(container(range(500)), np.arange(500))


@pytest.mark.parametrize(
    ("model", "weights", "opening"),
    [
        (SVR(), [0, 0, 0, -1], "Invalid input - all samples have zero or negative weights"),
        (SVC(), [1, 1, 0, 0], "Invalid input - all samples with positive weights belong"),
        (NuSVC(), [1, 1, 0, 0], "The specified nu is infeasible"),
        (NuSVC(nu=1), [1, 1, 1, 9], "The specified nu is infeasible"),
        (SVC(kernel="precomputed"), None, "Sparse precomputed kernels are not supported"),
    ],
)
def test_errors_open_with_scikit_learns_words_and_go_on_to_advice(model, weights, opening):
    with pytest.raises(ValueError, match=rf"^{opening}.*\. .*(Give|Lower|Pass|must be)"):
        model.fit(sparse.csr_array(np.eye(4)), [0, 0, 1, 1], weights)


def test_a_worked_example_has_round_coefficients():
    model = SVC(kernel="linear").fit([[-2, -1], [-1, -1], [1, 1], [1, 2]], [0, 0, 1, 1])
    np.testing.assert_allclose(model.dual_coef_, [[-0.25, 0.25]], rtol=1e-14)
