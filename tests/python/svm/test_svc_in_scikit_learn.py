"""SVC keeps scikit-learn's estimator contract."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from gramian import SVC
from gramian.kernels import RBF, Linear
from tests.oracles import blobs, kernel_matrix

WEIGHT_CHECKS = [
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
]


def expected_failures(_estimator):
    reason = "it compares decision values to 1e-7, and the default tol is 1e-3"
    return dict.fromkeys(WEIGHT_CHECKS, reason)


@estimator_checks.parametrize_with_checks(
    [SVC(), SVC(kernel="precomputed"), SVC(kernel=2 * RBF(1.0))],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", WEIGHT_CHECKS)
def test_weight_checks_pass_at_a_tight_tolerance(name):
    getattr(estimator_checks, name)("SVC", SVC(tol=1e-11))


def test_column_names_are_checked():
    estimator_checks.check_dataframe_column_names_consistency("SVC", SVC())


def test_a_refit_forgets_the_old_features():
    model = SVC().fit(pd.DataFrame({"a": [0, 1]}), [0, 1])
    model.set_params(kernel=kernel_matrix).fit(np.eye(2), [0, 1])
    assert not hasattr(model, "n_features_in_")
    assert not hasattr(model, "feature_names_in_")


def test_set_params_rebuilds_the_kernel():
    original = RBF(1.0)
    model = SVC(kernel=original).set_params(kernel__length_scale=3.0, C=2)
    assert (original, clone(model).kernel, model.C) == (RBF(1.0), RBF(3.0), 2)
    assert model.get_params()["kernel__length_scale"] == 3
    model = SVC().set_params(kernel=RBF(1.0) + Linear(), kernel__k1__length_scale=2.0)
    assert model.kernel == RBF(2.0) + Linear()
    with pytest.raises(ValueError, match="width"):
        model.set_params(kernel__width=1)


def test_grid_search_over_a_kernels_parameter():
    pipeline = make_pipeline(StandardScaler(), SVC(kernel=RBF(1.0)))
    search = GridSearchCV(pipeline, {"svc__kernel__length_scale": [1e-3, 2.0]}, cv=3)
    assert search.fit(*blobs()).best_estimator_[-1].kernel == RBF(2.0)


def test_cross_validation_slices_a_precomputed_kernel():
    X, y = blobs()
    assert_array_equal(
        cross_val_score(SVC(kernel="precomputed", tol=1e-8), kernel_matrix(X, X), y),
        cross_val_score(SVC(gamma=1, tol=1e-8), X, y),
    )


def test_calibration_gives_probabilities_in_the_order_of_the_classes():
    X, y = blobs(n_features=20, n_classes=3, spread=0.3)
    names = np.array(["pear", "apple", "fig"])[y]
    model = CalibratedClassifierCV(SVC(), ensemble=False).fit(X, names)
    assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], names)
