"""Gaussian processes."""

from gramian._estimator.summary import Effect, Summary
from gramian.gp._gpc import GaussianProcessClassifier
from gramian.gp._gpr import GaussianProcessRegressor

__all__ = ["Effect", "GaussianProcessClassifier", "GaussianProcessRegressor", "Summary"]
