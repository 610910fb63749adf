"""Gaussian-process regression, as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from gramian import _validation as rules
from gramian._threads import thread_count
from gramian._validation import check_features, check_parameters, staged
from gramian.gp._algebra import require_exact_memory, warn_of_jitter
from gramian.gp._exact_regression import ExactPosterior
from gramian.gp._observations import Observations, check_magnitude, check_targets
from gramian.gp._regression_model import Hyperparameters, RegressionPosterior
from gramian.gp._regression_predictor import RegressionPredictor
from gramian.gp._regression_search import LikelihoodSearch, starting_hyperparameters
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.gp._trend import Trend

_Floats: TypeAlias = NDArray[np.float64]

_RULES = {
    "noise": rules.NONE | rules.NON_NEGATIVE,
    "mean": rules.one_of("zero", "constant", "linear"),
    "optimize": rules.BOOLEAN,
    "method": rules.one_of("auto", "exact"),
    "n_restarts_optimizer": rules.integer(0),
    "warm_start": rules.BOOLEAN,
    "random_state": rules.RANDOM_STATE,
    "verbose": rules.BOOLEAN | rules.integer(0),
}


class GaussianProcessRegressor(MultiOutputMixin, RegressorMixin, RegressionPredictor):  # type: ignore[misc]  # scikit-learn is untyped
    """Regression with a Gaussian process, which gives each prediction its uncertainty.

    The model is ``y = h(x)ᵀβ + f(x) + ε``: a mean with unknown coefficients β, a function f whose
    covariance is the kernel, and independent Gaussian noise. Every quantity is in the units of the
    data, and the defaults need no scaling of `X` or `y`.

    Parameters
    ----------
    kernel : Kernel or scikit-learn kernel, optional
        By default, a Matérn 5/2 with one length scale for each feature. When optimising, a kernel
        with no amplitude gets one, and an omitted length scale starts from the data. A
        scikit-learn kernel is converted, and its ``WhiteKernel`` becomes the noise.
    noise : float, optional
        The variance of ε. A number fixes it. None learns it, which needs `optimize`.
    mean : {"constant", "zero", "linear"}, default="constant"
        The basis h. β is estimated by generalised least squares, and predicted variances include
        its uncertainty.
    optimize : bool, default=True
        Whether to learn the free hyperparameters, by maximising `log_marginal_likelihood`.
    method : {"auto", "exact"}, default="auto"
        Both are exact. For n rows, that takes 4n² bytes, and twice as many while optimising.
    mean_dims : sequence of int, optional
        The columns over which the mean is linear. By default, all.
    n_restarts_optimizer : int, default=0
        The number of further searches, from random starts. The most likely result is kept.
    warm_start : bool, default=False
        Whether to search from the last fit's hyperparameters, if `kernel` and `noise` are the same.
    random_state : int or RandomState, optional
        Seeds the restarts. Nothing else in a fit is random.
    n_threads : int, optional
        By default, every available CPU.
    verbose : bool, default=False
        Whether to show the progress of long calls.

    Attributes
    ----------
    kernel_ : Kernel
        The covariance of f, without the noise.
    noise_ : float
        The variance of ε, without the per-row noise that was passed to `fit`.
    method_ : str
        ``"exact"``.
    log_marginal_likelihood_value_ : float
        At `kernel_` and `noise_`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` had string column names.

    Examples
    --------
    >>> import numpy as np
    >>> from gramian import GaussianProcessRegressor
    >>> X = np.linspace(0, 6000, 200)[:, np.newaxis]
    >>> y = 50 * np.sin(X[:, 0] / 1000) + np.random.default_rng(0).normal(size=200)
    >>> model = GaussianProcessRegressor().fit(X, y)
    >>> mean, std = model.predict([[1571.0]], return_std=True)
    >>> mean.round(), std.round()
    (array([50.]), array([1.]))
    """

    def __init__(
        self,
        kernel: Any = None,
        noise: float | None = None,
        mean: str = "constant",
        optimize: bool = True,
        method: str = "auto",
        *,
        mean_dims: Sequence[int] | None = None,
        n_restarts_optimizer: int = 0,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.mean = mean
        self.optimize = optimize
        self.method = method
        self.mean_dims = mean_dims
        self.n_restarts_optimizer = n_restarts_optimizer
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, noise: ArrayLike | None = None) -> Self:
        """Learn the hyperparameters, if asked to, and condition on the data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Targets share the kernel and the noise, and each has its own β.
        noise : float or array-like of shape (n_samples,), optional
            Known variances, which add to the model's noise on these rows only.

        Returns
        -------
        self

        Raises
        ------
        MemoryError
            Before allocating, if the fit would not fit in the available memory.
        """
        check_parameters(self, _RULES)
        threads = thread_count(self.n_threads)
        with staged(self) as draft:
            points = check_features(draft, X, reset=True, accept_sparse=False)
            targets = check_targets(y, len(points))
            data = Observations.copy_of(points, targets, noise)
            check_magnitude(data.Y)
            trend = Trend.of(self.mean, self.mean_dims, data)
            if hasattr(self, "_posterior"):
                self._posterior.release()  # If this fit fails, the old one rebuilds its factor.
            hyperparameters = draft._learn(data, trend, threads)
            posterior = ExactPosterior.given(
                data, trend, hyperparameters, threads, verbose=bool(self.verbose)
            )
            warn_of_jitter(posterior.jitter)
            draft._target_shape = targets.shape[1:]
            draft._adopt(posterior)
        return self

    def update(self, X: ArrayLike, y: ArrayLike, noise: ArrayLike | None = None) -> Self:
        """Add observations in O(n²) each, keeping `kernel_` and `noise_`.

        The result is that of a fit on all the rows with those hyperparameters, β included.

        Parameters
        ----------
        X : array-like of shape (n_new, n_features)
        y : array-like of shape (n_new,) or (n_new, n_targets)
        noise : float or array-like of shape (n_new,), optional
            Known variances, as in `fit`.

        Returns
        -------
        self
        """
        points = self._check_queries(X)
        more = Observations.copy_of(points, check_targets(y, len(points)), noise)
        old = self._posterior
        if more.Y.shape[1] != old.data.Y.shape[1]:
            raise ValueError(
                f"y has {more.Y.shape[1]} target(s), but the model has {old.data.Y.shape[1]}."
            )
        check_magnitude(np.vstack([old.data.Y, more.Y]))
        posterior = old.with_rows(more, thread_count(self.n_threads))
        if posterior.jitter > old.jitter:
            warn_of_jitter(posterior.jitter)
        self._adopt(posterior)
        return self

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False
    ) -> float | tuple[float, _Floats]:
        """Return the log density of the training targets, summed over their columns.

        With ``mean="zero"`` it is that of N(0, C), where C is the kernel matrix plus all noise.
        With an estimated mean it is the restricted likelihood: for a basis H of p columns, and the
        residual r = y − Hβ, ::

            −½ (rᵀC⁻¹r + log|C| + log|HᵀC⁻¹H| − log|HᵀH| + (n − p) log 2π)

        Parameters
        ----------
        theta : array-like, optional
            The logarithms of the free hyperparameters: those of `kernel_`, from left to right as
            it prints, and then the noise, unless it is fixed. By default, the fitted ones.
        eval_gradient : bool, default=False
            Whether to return the gradient with respect to `theta` too.

        Returns
        -------
        value : float
        gradient : ndarray of the shape of `theta`, with `eval_gradient`
        """
        check_is_fitted(self)
        posterior, threads = self._posterior, thread_count(self.n_threads)
        if theta is not None or eval_gradient:
            hyperparameters = posterior.hyperparameters
            if theta is not None:
                hyperparameters = hyperparameters.at(_check_theta(theta, hyperparameters))
            require_exact_memory(len(posterior.data), with_inverse=bool(eval_gradient))
            if theta is not None:
                posterior = posterior.with_hyperparameters(hyperparameters, threads)
                warn_of_jitter(posterior.jitter)
        if eval_gradient:
            return posterior.log_likelihood, posterior.log_likelihood_gradient(threads)
        return posterior.log_likelihood

    def _learn(self, data: Observations, trend: Trend, threads: int) -> Hyperparameters:
        variance = trend.unexplained_variance(data)
        optimize = bool(self.optimize)
        initial = starting_hyperparameters(
            self.kernel, self.noise, data, variance, optimize=optimize
        )
        searches = optimize and initial.theta.size > 0
        require_exact_memory(len(data), with_inverse=searches)

        # What decides the meaning of θ, which a warm start carries over.
        n_features = data.X.shape[1]
        layout = (convert_kernel(self.kernel, n_features), self.noise, optimize, n_features)
        is_warm = self.warm_start and getattr(self, "_layout", None) == layout
        self._layout = layout
        if not searches:
            return initial
        return LikelihoodSearch(initial, threads, bool(self.verbose)).run(
            data,
            trend,
            previous=self._posterior.hyperparameters.theta if is_warm else None,
            n_restarts=self.n_restarts_optimizer,
            random_state=self.random_state,
        )

    def _adopt(self, posterior: RegressionPosterior) -> None:
        self.__dict__.update(  # one step, which Ctrl-C can't split
            _posterior=posterior,
            kernel_=posterior.hyperparameters.kernel,
            noise_=posterior.hyperparameters.noise,
            method_="exact",
            log_marginal_likelihood_value_=posterior.log_likelihood,
        )


def _check_theta(theta: ArrayLike, hyperparameters: Hyperparameters) -> _Floats:
    values, expected = np.asarray(theta, dtype=np.float64), hyperparameters.theta.shape
    if values.shape != expected or not np.all(np.abs(values) < 700):  # exp overflows at 710
        noise = "" if hyperparameters.noise_bounds is None else ", and then of the noise"
        raise ValueError(
            f"theta must hold {expected[0]} numbers between -700 and 700: the logarithms of the "
            f"free parameters of kernel_{noise}; got {theta!r}."
        )
    return values
