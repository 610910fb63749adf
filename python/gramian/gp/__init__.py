"""Gaussian processes."""

from gramian.gp._gpc import GaussianProcessClassifier
from gramian.gp._gpr import GaussianProcessRegressor

__all__ = ["GaussianProcessClassifier", "GaussianProcessRegressor"]
