"""Support vector machines: each is a few lines of formulation on one solver and one model."""

from gramian.svm._nu_svc import NuSVC
from gramian.svm._one_class import OneClassSVM
from gramian.svm._regressors import SVR, NuSVR
from gramian.svm._search.estimator import SVCCV
from gramian.svm._svc import SVC
from gramian.svm._svdd import SVDD

__all__ = ["SVC", "SVCCV", "SVDD", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
