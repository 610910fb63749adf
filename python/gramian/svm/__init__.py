"""Support vector machines, each a small adapter on one solver and one predictor."""

from gramian.svm._svc import SVC

__all__ = ["SVC"]
