"""Every estimator that can be saved, by the name in its file, which stays if the class moves."""

from typing import Any

from gramian.gp import GaussianProcessClassifier, GaussianProcessRegressor
from gramian.io._saved.estimators import Schema
from gramian.rkhs._pca import KernelPCA
from gramian.rkhs._ridge import KernelRidge
from gramian.rl import KernelQIteration
from gramian.svm import SVC, SVCCV, SVDD, SVR, NuSVC, NuSVR, OneClassSVM

_DECLARED: list[Any] = [SVC, NuSVC, SVR, NuSVR, OneClassSVM, SVDD, SVCCV]
_DECLARED += [KernelRidge, KernelPCA, KernelQIteration]
_DECLARED += [GaussianProcessRegressor, GaussianProcessClassifier]
SCHEMAS = {k.__name__: Schema(k, k._get_state, k._set_state, k._rules()) for k in _DECLARED}
