"""Gaussian processes."""

from gramian.gp._classification.estimator import GaussianProcessClassifier
from gramian.gp._regressor import GaussianProcessRegressor

__all__ = ["GaussianProcessClassifier", "GaussianProcessRegressor"]
