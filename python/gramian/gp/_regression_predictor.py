"""The regressor's methods of prediction, which are the same for every kind of posterior."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from gramian._checks import rules
from gramian._checks.features import check_features
from gramian._estimator.undeclared import KernelEstimator
from gramian._operators.expansion import Expansion
from gramian._runtime.blas import one_blas_thread
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian.gp import _queries as queries
from gramian.gp._conjugate import RegressionPosterior
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.kernels import Matern
from gramian.rkhs._function import Function, Functions, functions


class RegressionPredictor(KernelEstimator):
    """Checks queries, puts them to the fitted posterior, and shapes the answers as `y` was."""

    n_features_in_: int
    n_threads: int | None
    verbose: bool
    _posterior: RegressionPosterior
    _target_shape: tuple[int, ...]

    @property
    def function_(self) -> Function | Functions:
        """The posterior mean of f, as an element of the kernel's Hilbert space."""
        check_is_fitted(self)
        expansion = self._posterior.expansion()
        if expansion is None:
            raise AttributeError(
                "function_ needs a mean that is one sum of kernels, but under method='vecchia' "
                "each prediction has its own neighbours. Use method='exact' or 'inducing'."
            )
        centres, coefficients = expansion
        kernel = self._posterior.hyperparameters.kernel
        weights = coefficients.reshape(len(centres), -1).T
        return functions(Expansion(kernel, centres, weights), as_tuple=bool(self._target_shape))

    @one_blas_thread()
    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Describe new observations at `X`, with the noise `noise_` included.

        With the exact method on n training rows, a mean costs O(n) and a deviation O(n²).

        Parameters
        ----------
        X : array-like of shape (m, n_features)
        return_std, return_cov : bool, default=False
            Whether to return the standard deviations too, or else the covariance.

        Returns
        -------
        mean : ndarray of shape (m,), or (m, n_targets) if `y` was a matrix
        std : ndarray of the shape of `mean`, with `return_std`
        cov : ndarray of shape (m, m) or (m, m, n_targets), with `return_cov`
        """
        points = self._check_queries(X)
        return self._describe(points, self._posterior.hyperparameters.noise, return_std, return_cov)

    @one_blas_thread()
    def predict_latent(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Describe the noise-free function at `X`: the means of `predict`, without `noise_`.

        Parameters
        ----------
        X : array-like of shape (m, n_features)
        return_std, return_cov : bool, default=False
            Whether to return the standard deviations too, or else the covariance.

        Returns
        -------
        mean : ndarray of shape (m,), or (m, n_targets) if `y` was a matrix
        std : ndarray of the shape of `mean`, with `return_std`
        cov : ndarray of shape (m, m) or (m, m, n_targets), with `return_cov`
        """
        return self._describe(self._check_queries(X), 0.0, return_std, return_cov)

    @one_blas_thread()
    def predict_gradient(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """Differentiate the mean and deviation of `predict_latent` with respect to the input.

        Parameters
        ----------
        X : array-like of shape (m, n_features)

        Returns
        -------
        mean_gradient, std_gradient : ndarray of shape (m, n_features) or (m, n_targets, n_features)
            Where the deviation is 0, its gradient is given as 0.
        """
        points, threads = self._check_queries(X), thread_count(self.n_threads)
        of_mean, of_std = queries.gradients(
            self._posterior, points, threads, verbose=bool(self.verbose)
        )
        shape = (len(points), *self._target_shape, points.shape[1])
        return of_mean.reshape(shape), np.moveaxis(self._for_each_target(of_std), 1, -1)

    @one_blas_thread()
    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> Floats:
        """Draw noise-free functions from the posterior or, before `fit`, from the prior.

        The prior has the mean 0 and the kernel as it was given, in which omitted values are 1.

        Parameters
        ----------
        X : array-like of shape (m, n_features)
        n_samples : int, default=1
        random_state : int, RandomState or None, default=0

        Returns
        -------
        ndarray of shape (m, n_samples), or (m, n_targets, n_samples) if `y` was a matrix
        """
        rules.integer(1).check("n_samples", n_samples)
        rules.RANDOM_STATE.check("random_state", random_state)
        random, threads = check_random_state(random_state), thread_count(self.n_threads)
        if not hasattr(self, "_posterior"):
            # A throw-away estimator records the features, so that this one stays unfitted.
            points = check_features(KernelEstimator(), X, reset=True, accept_sparse=False)
            kernel = convert_kernel(self.kernel, points.shape[1])[0] or Matern(nu=2.5)
            return queries.centred_draws(kernel, None, points, (n_samples,), random, threads)
        points, shape = self._check_queries(X), (*self._target_shape, n_samples)
        kernel = self._posterior.hyperparameters.kernel
        draws = queries.centred_draws(kernel, self._posterior, points, shape, random, threads)
        return draws + self._means(points, threads)[..., np.newaxis]

    @one_blas_thread()
    def loo_predict(self, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict each training observation from all the others.

        The hyperparameters stay as they are, and β is estimated without the row. It costs one
        factorisation with the exact method, and one pass over the rows with the others.

        Parameters
        ----------
        return_std : bool, default=False
            Whether to return the deviations too. They include `noise_` and the row's own noise.

        Returns
        -------
        mean : ndarray of the shape of `y`
        std : ndarray of the shape of `y`, with `return_std`
        """
        check_is_fitted(self)
        mean, variance = self._posterior.leave_one_out(thread_count(self.n_threads))
        mean = mean.reshape(len(mean), *self._target_shape)
        return (mean, self._for_each_target(np.sqrt(variance))) if return_std else mean

    def _check_queries(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        if self.n_features_in_ != (n_features := self._posterior.data.X.shape[1]):
            raise ValueError(
                f"n_features_in_ was altered to {self.n_features_in_!r}, but the model was fitted "
                f"on {n_features} feature(s). Restore it, or fit again."
            )
        return np.asarray(check_features(self, X, reset=False, accept_sparse=False))

    def _describe(
        self, X: NDArray[Any], noise: float, return_std: bool, return_cov: bool
    ) -> Floats | tuple[Floats, Floats]:
        if return_std and return_cov:
            raise ValueError(
                "Ask for return_std or return_cov, not both. The deviations are the square roots "
                "of the covariance's diagonal."
            )
        threads = thread_count(self.n_threads)
        if return_cov:
            covariance = queries.covariance(self._posterior, X, noise, threads)
            return self._means(X, threads), self._for_each_target(covariance)
        if not return_std:
            return self._means(X, threads)
        means, variances = queries.means_and_variances(
            self._posterior, X, threads, verbose=bool(self.verbose)
        )
        deviations = np.sqrt(variances + noise)
        return means.reshape(len(X), *self._target_shape), self._for_each_target(deviations)

    def _means(self, X: NDArray[Any], threads: int) -> Floats:
        means = queries.means(self._posterior, X, threads, verbose=bool(self.verbose))
        return means.reshape(len(X), *self._target_shape)

    def _for_each_target(self, shared: Floats) -> Floats:
        """Repeat what the targets share along a last axis, if `y` had one."""
        if not self._target_shape:
            return shared
        return np.repeat(shared[..., np.newaxis], self._target_shape[0], axis=-1)
