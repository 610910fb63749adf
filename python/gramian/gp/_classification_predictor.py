"""What a fitted classifier answers, which is the same for every method."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from gramian._checks.features import check_features
from gramian._estimator.undeclared import KernelEstimator
from gramian._runtime.blas import one_blas_thread
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian.gp._exact.evidence import warn_of_unsettled_sites
from gramian.gp._exact.model import Model
from gramian.gp._inducing.latent import InducingModel
from gramian.kernels._theta import with_theta


class ClassificationPredictor(KernelEstimator):
    """Checks queries, puts them to the fitted model, and shapes the answers by the classes."""

    n_threads: int | None
    verbose: bool
    classes_: NDArray[Any]
    log_marginal_likelihood_value_: float
    inference_: str
    _model: Model | InducingModel

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class.

        For two classes, without sampling, that takes O(n) a point, and otherwise O(n²). With
        inducing points, n is their number.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        check_is_fitted(self)
        if len(self.classes_) == 2 and self.inference_ != "sampling":
            means = self._model.means(self._check_queries(X), thread_count(self.n_threads))
            return np.asarray(self.classes_[(means[:, 0] > 0).astype(np.intp)])
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's probability, ∫ link(f) p(f | data) df.

        With more than two classes, those against the rest are scaled to sum to 1.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            The columns follow `classes_`.
        """
        queries, threads = self._check_queries(X), thread_count(self.n_threads)
        return self._model.probabilities(queries, threads, verbose=bool(self.verbose))

    def predict_latent(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Describe the posterior of the latent function, which is positive for ``classes_[1]``.

        With more than two classes, each result has a last axis for them.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
        return_std, return_cov : bool, default=False
            Whether to return the standard deviations, or else the covariance matrix, too.

        Returns
        -------
        mean : ndarray of shape (n_queries,)
        std : ndarray of shape (n_queries,), with `return_std`
        cov : ndarray of shape (n_queries, n_queries), with `return_cov`
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, not both.")
        queries, threads = self._check_queries(X), thread_count(self.n_threads)
        problems = 0 if len(self.classes_) == 2 else slice(None)
        mean = self._model.means(queries, threads)[..., problems]
        if return_cov:
            return mean, self._model.covariances(queries, threads)[..., problems]
        if return_std:
            variances = self._model.variances(queries, threads, verbose=bool(self.verbose))
            return mean, np.sqrt(variances)[..., problems]
        return mean

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False
    ) -> float | tuple[float, Floats]:
        """Return the inference method's approximation of the log evidence, log p(y | X, theta).

        For the variational method it is a lower bound, and for sampling it is EP's. With more than
        two classes it is the mean over them. Inducing points stay those of the fit.

        Parameters
        ----------
        theta : array-like, optional
            The logarithms of the free parameters of `kernel_`, from left to right as it prints.
            By default, the fitted ones.
        eval_gradient : bool, default=False
            Whether to return the gradient with respect to `theta` too.

        Returns
        -------
        value : float
        gradient : ndarray of the shape of `theta`, with `eval_gradient`
        """
        check_is_fitted(self)
        if theta is None and not eval_gradient:
            return float(self.log_marginal_likelihood_value_)
        model = self._model
        kernel = model.kernel if theta is None else with_theta(model.kernel, theta)
        with one_blas_thread():
            value, gradient, converged = model.log_evidence(
                kernel, thread_count(self.n_threads), with_gradient=bool(eval_gradient)
            )
        if not converged:
            warn_of_unsettled_sites(model.link)
        return (value, gradient) if eval_gradient else value

    def _check_queries(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(check_features(self, X, reset=False, accept_sparse=False))
