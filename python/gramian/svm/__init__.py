"""Support vector machines, each a small adapter on one solver and one predictor."""

from gramian.svm._nu_svc import NuSVC
from gramian.svm._nu_svr import NuSVR
from gramian.svm._one_class import OneClassSVM
from gramian.svm._svc import SVC
from gramian.svm._svccv import SVCCV
from gramian.svm._svdd import SVDD
from gramian.svm._svr import SVR

__all__ = ["SVC", "SVCCV", "SVDD", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
