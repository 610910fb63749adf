"""Gaussian-process regression, as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from gramian._checks import rules
from gramian._checks.features import check_features
from gramian._checks.rules import check_parameters, staged
from gramian._checks.targets import check_targets
from gramian._optimise.lbfgsb import fixed_seed
from gramian._runtime.blas import one_blas_thread
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian.gp._conjugate import FitSettings, Hyperparameters, RegressionPosterior
from gramian.gp._diagnosis import warn_of_small_variance, warn_of_unrelated_rows
from gramian.gp._exact.conjugate import working_bytes
from gramian.gp._exact.search import starting_hyperparameters
from gramian.gp._factorisation import require_exact_memory, warn_of_jitter
from gramian.gp._methods import METHOD_NAMES, Methods
from gramian.gp._observations import Observations, check_magnitude
from gramian.gp._regression_predictor import RegressionPredictor
from gramian.gp._sklearn_arguments import OF_REGRESSOR, explaining
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.gp._trend import Trend
from gramian.gp._vecchia.conjugate import Sizes

_PREDICTION_NEIGHBORS_PER_NEIGHBOR = 4
_RULES = {
    "noise": rules.NONE
    | rules.Rule(
        f"{rules.NON_NEGATIVE.expected} (one for each row goes to fit, as noise=...)",
        rules.NON_NEGATIVE.accepts,
    ),
    "mean": rules.one_of("zero", "constant", "linear"),
    "optimize": rules.BOOLEAN,
    "method": rules.one_of("auto", "exact", "vecchia", "inducing"),
    "n_neighbors": rules.integer(1),
    "n_prediction_neighbors": rules.NONE | rules.integer(1),
    "n_inducing": rules.integer(1),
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
    method : {"auto", "exact", "vecchia", "inducing"}, default="auto"
        For n rows, "exact" takes 4n² bytes, and twice as many while optimising. The others are
        approximations whose time and memory are linear in n: "vecchia" conditions each point on
        its neighbours, and "inducing" summarises the function by its values at a few points.
        "auto" is exact up to 10,000 rows, and beyond that takes the approximation that predicts
        held-out rows better.
    mean_dims : sequence of int, optional
        The columns over which the mean is linear. By default, all.
    n_neighbors : int, default=30
        The number of rows on which "vecchia" conditions each term of the likelihood.
    n_prediction_neighbors : int, optional
        The number from which it predicts. By default, four times `n_neighbors`.
    n_inducing : int, default=1000
        The most points that "inducing" uses.
    n_restarts_optimizer : int, default=0
        The number of further searches, from random starts. The most likely result is kept.
    warm_start : bool, default=False
        Whether to search from the last fit's hyperparameters, if `kernel` and `noise` are the same.
    random_state : int or RandomState, optional
        Seeds the restarts, and the random choices of the approximations. With None, those choices
        are the same in every fit.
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
        ``"exact"``, ``"vecchia"`` or ``"inducing"``.
    log_marginal_likelihood_value_ : float
        At `kernel_` and `noise_`.
    function_ : Function, or a tuple with one for each target
        The posterior mean of f, without h(x)ᵀβ. Not with "vecchia".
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

    @explaining(OF_REGRESSOR)
    def __init__(
        self,
        kernel: Any = None,
        noise: float | None = None,
        mean: str = "constant",
        optimize: bool = True,
        method: str = "auto",
        *,
        mean_dims: Sequence[int] | None = None,
        n_neighbors: int = 30,
        n_prediction_neighbors: int | None = None,
        n_inducing: int = 1000,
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
        self.n_neighbors = n_neighbors
        self.n_prediction_neighbors = n_prediction_neighbors
        self.n_inducing = n_inducing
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
        with staged(self) as draft, one_blas_thread():
            points = check_features(draft, X, reset=True, accept_sparse=False)
            targets = check_targets(y, len(points))
            data = Observations.copy_of(points, targets, noise)
            check_magnitude(data.Y)
            trend = Trend.of(self.mean, self.mean_dims, data)
            if hasattr(self, "_posterior"):
                self._posterior.release()  # If this fit fails, the old one rebuilds its factor.
            predicting = _PREDICTION_NEIGHBORS_PER_NEIGHBOR * self.n_neighbors
            sizes = Sizes(int(self.n_neighbors), int(self.n_prediction_neighbors or predicting))
            distinct, initial = draft._start(data, trend)
            settings, methods = (
                draft._settings(initial, threads),
                Methods(sizes, int(self.n_inducing)),
            )
            posterior = methods.fit(self.method, data, distinct, trend, settings)
            warn_of_jitter(posterior.jitter)
            if settings.searches and self.kernel is not None:
                warn_of_unrelated_rows(
                    initial.kernel, posterior.hyperparameters.kernel, data.X, threads
                )
                warn_of_small_variance(posterior)
            draft._target_shape = targets.shape[1:]
            draft._adopt(posterior)
        return self

    def update(self, X: ArrayLike, y: ArrayLike, noise: ArrayLike | None = None) -> Self:
        """Add observations, keeping `kernel_`, `noise_` and `method_`.

        The result is that of a fit on all the rows with those hyperparameters, β included. The
        exact method takes O(n²) a row, and "vecchia" one pass over all the rows for each call.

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
        with one_blas_thread():
            posterior = old.with_rows(more, thread_count(self.n_threads))
        if posterior.jitter > old.jitter:
            warn_of_jitter(posterior.jitter)
        self._adopt(posterior)
        return self

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False
    ) -> float | tuple[float, Floats]:
        """Return the log density of the training targets, summed over their columns.

        With ``mean="zero"`` it is that of N(0, C), where C is the kernel matrix plus all noise.
        With an estimated mean it is the restricted likelihood: for a basis H of p columns, and the
        residual r = y − Hβ, ::

            −½ (rᵀC⁻¹r + log|C| + log|HᵀC⁻¹H| − log|HᵀH| + (n − p) log 2π)

        The method "vecchia" gives its approximation of this, and "inducing" its lower bound. Both
        keep the fit's neighbours or points at every `theta`.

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
            if METHOD_NAMES[type(posterior)] == "exact":
                data, with_inverse = posterior.data, bool(eval_gradient)
                working = working_bytes(data, posterior.trend, hyperparameters.kernel, threads)
                beside = (1 + with_inverse) * working
                require_exact_memory(len(data), with_inverse=with_inverse, beside=beside)
            if theta is not None:
                with one_blas_thread():
                    posterior = posterior.with_hyperparameters(hyperparameters, threads)
                warn_of_jitter(posterior.jitter)
        if eval_gradient:
            with one_blas_thread():
                return posterior.log_likelihood, posterior.log_likelihood_gradient(threads)
        return posterior.log_likelihood

    def _start(self, data: Observations, trend: Trend) -> tuple[Observations, Hyperparameters]:
        """Return the rows from which to learn, and the hyperparameters that they start with."""

        def start_on(rows: Observations) -> Hyperparameters:
            variance = trend.unexplained_variance(rows)
            return starting_hyperparameters(
                self.kernel, self.noise, rows, variance, optimize=bool(self.optimize)
            )

        initial = start_on(data)
        # Each copy of a record would add to the likelihood without limit as the noise goes to 0.
        learns_noise = self.optimize and initial.noise_bounds is not None
        distinct = data.without_copies() if learns_noise else data
        return distinct, initial if distinct is data else start_on(distinct)

    def _settings(self, initial: Hyperparameters, threads: int) -> FitSettings:
        # What decides the meaning of θ, which a warm start carries over.
        optimize, n_features = bool(self.optimize), self.n_features_in_
        layout = (convert_kernel(self.kernel, n_features), self.noise, optimize, n_features)
        is_warm = self.warm_start and getattr(self, "_layout", None) == layout
        self._layout = layout
        return FitSettings(
            initial,
            searches=optimize and initial.theta.size > 0,
            previous=self._posterior.hyperparameters.theta if is_warm else None,
            n_restarts=self.n_restarts_optimizer,
            random_state=self.random_state,
            seed=fixed_seed(self.random_state),
            threads=threads,
            verbose=bool(self.verbose),
        )

    def _adopt(self, posterior: RegressionPosterior) -> None:
        self.__dict__.update(  # one step, which Ctrl-C can't split
            _posterior=posterior,
            kernel_=posterior.hyperparameters.kernel,
            noise_=posterior.hyperparameters.noise,
            method_=METHOD_NAMES[type(posterior)],
            log_marginal_likelihood_value_=posterior.log_likelihood,
        )


def _check_theta(theta: ArrayLike, hyperparameters: Hyperparameters) -> Floats:
    values, expected = np.asarray(theta, dtype=np.float64), hyperparameters.theta.shape
    if values.shape != expected or not np.all(np.abs(values) < 700):  # exp overflows at 710
        noise = "" if hyperparameters.noise_bounds is None else ", and then of the noise"
        raise ValueError(
            f"theta must hold {expected[0]} numbers between -700 and 700: the logarithms of the "
            f"free parameters of kernel_{noise}; got {theta!r}."
        )
    return values
