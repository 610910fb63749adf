"""Support vector machines, each a small adapter on one solver and one predictor."""

# Every machine derives from _base (the fit) and _model (prediction), and then follows one line:
#
#     _voting -> _classifier -> _svc, _nu_svc
#     _single_problem -> _regressor -> _svr, _nu_svr
#     _single_problem -> _detector -> _one_class, and _ball -> _svdd
#
# The _search_* modules serve _svccv alone. Pickles name the modules of the public classes, so
# those can't move.

from gramian.svm._nu_svc import NuSVC
from gramian.svm._nu_svr import NuSVR
from gramian.svm._one_class import OneClassSVM
from gramian.svm._svc import SVC
from gramian.svm._svccv import SVCCV
from gramian.svm._svdd import SVDD
from gramian.svm._svr import SVR

__all__ = ["SVC", "SVCCV", "SVDD", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
