"""Every estimator that can be saved, by the name in its file, which stays if the class moves."""

from typing import Any

from gramian.gp import _gpc as gp_classifier
from gramian.gp import _gpr as gp_regressor
from gramian.io._saved import gp_classification, gp_regression
from gramian.io._saved.estimators import Schema
from gramian.rkhs._pca import KernelPCA
from gramian.rkhs._ridge import KernelRidge
from gramian.rl import KernelQIteration
from gramian.svm import SVC, SVCCV, SVDD, SVR, NuSVC, NuSVR, OneClassSVM

_DECLARED: list[Any] = [SVC, NuSVC, SVR, NuSVR, OneClassSVM, SVDD, SVCCV]
_DECLARED += [KernelRidge, KernelPCA, KernelQIteration]
SCHEMAS = {k.__name__: Schema(k, k._get_state, k._set_state, k._rules()) for k in _DECLARED}
SCHEMAS |= {
    "GaussianProcessRegressor": Schema(
        gp_regressor.GaussianProcessRegressor,
        gp_regression.describe_regressor,
        gp_regression.restore_regressor,
        gp_regressor._RULES,
    ),
    "GaussianProcessClassifier": Schema(
        gp_classifier.GaussianProcessClassifier,
        gp_classification.describe_classifier,
        gp_classification.restore_classifier,
        gp_classifier._RULES,
    ),
}
