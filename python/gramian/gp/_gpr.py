"""Gaussian-process regression, as a scikit-learn estimator."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin
from sklearn.utils import Tags, check_random_state

from gramian._checks import rules
from gramian._checks.errors import InputError
from gramian._checks.targets import as_floats, check_targets
from gramian._estimator import parameter
from gramian._estimator.scores import RegressorMixin, r_squared
from gramian._operators.expansion import Expansion
from gramian._runtime.blas import one_blas_thread
from gramian._runtime.progress import stage_bar
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record
from gramian.gp import _queries as queries
from gramian.gp._base import GaussianProcess, at_theta
from gramian.gp._conjugate import ConjugatePosterior, ExpandedPosterior
from gramian.gp._defaults.tables import or_table_kernel
from gramian.gp._factorisation import warn_of_jitter
from gramian.gp._gaps import Gaps
from gramian.gp._likelihoods import Response
from gramian.gp._likelihoods.counts import NegativeBinomial, Poisson
from gramian.gp._likelihoods.gaussian import Gaussian, LogNormal
from gramian.gp._likelihoods.mixtures import Heteroscedastic, StudentT
from gramian.gp._likelihoods.predictive import Predictive, means_and_deviations
from gramian.gp._observations import check_magnitude
from gramian.gp._regression import Regression, validation
from gramian.gp._regression.conjugate import ConjugateRegression
from gramian.gp._regression.propagated import PropagatedRegression
from gramian.gp._regression.readings import Known, Readings
from gramian.gp._sklearn.arguments import OF_REGRESSOR, explaining
from gramian.gp._sklearn.kernels import convert_kernel
from gramian.gp._targets import Targets, for_each_target
from gramian.gp._targets.fitting import Fitter
from gramian.gp._targets.request import Request
from gramian.gp._targets.state import POSTERIORS
from gramian.gp._trend import Trend
from gramian.kernels import Matern
from gramian.rkhs._function import Function, Functions, functions

_LIKELIHOODS: dict[str, type[Response]] = {
    kind.name: kind
    for kind in (Gaussian, StudentT, Heteroscedastic, LogNormal, Poisson, NegativeBinomial)
}
_VARIANCES = rules.Rule(
    "one for each target (one for each row goes to fit, as noise=...)",
    lambda value: (
        (isinstance(value, list | tuple) or np.ndim(value) == 1)
        and all(map(rules.NON_NEGATIVE.accepts, value))
    ),
)


@public("gramian")
@explaining(OF_REGRESSOR)
@dataclass(kw_only=True, eq=False, repr=False)
class GaussianProcessRegressor(MultiOutputMixin, RegressorMixin, GaussianProcess):  # type: ignore[misc]  # scikit-learn is untyped
    """Regression with a Gaussian process, which gives each prediction its uncertainty.

    The model is ``y = h(x)ᵀβ + f(x) + ε``: a mean with unknown coefficients β, a function f whose
    covariance is the kernel, and independent noise, which is Gaussian unless `likelihood` says
    otherwise. Predictions are in the units of the data, and the defaults need no scaling of `X` or
    `y`.

    Parameters
    ----------
    kernel : Kernel or scikit-learn kernel, optional
        By default, a Matérn with one length scale for each feature, plus whatever seasons, trend,
        long scale and additive parts the evidence supports. When optimising, a kernel
        with no amplitude gets one, and an omitted length scale starts from the data. A
        scikit-learn kernel is converted, and its ``WhiteKernel`` becomes the noise. A tuple gives
        each of several targets its own.
    noise : float, optional
        The variance of ε. A number fixes it. None learns it, which needs `optimize`. A sequence
        has one for each of several targets. With "student_t" it is the square of ε's scale, and
        with "lognormal" the variance of log y. The other likelihoods take none.
    mean : {"constant", "zero", "linear"}, default="constant"
        The basis h. β is estimated by generalised least squares, and predicted variances include
        its uncertainty.
    optimize : bool, default=True
        Whether to learn the free hyperparameters, by maximising `log_marginal_likelihood` under
        any prior.
    method : {"auto", "exact", "vecchia", "inducing"}, default="auto"
        For n rows, "exact" takes 4n² bytes, and twice as many while optimising. The others are
        approximations whose time and memory are linear in n: "vecchia" conditions each point on
        its neighbours, and "inducing" summarises the function by its values at a few points.
        "auto" is exact up to 10,000 distinct inputs, unless from 2,000 on "vecchia" gives as
        good a model. Beyond that it takes the approximation that predicts held-out rows better.
        Likelihoods other than "gaussian" and "lognormal" leave the exact method sooner.
    likelihood : str, default="gaussian"
        How y follows from the latent value h(x)ᵀβ + f(x). "gaussian" adds noise of one size,
        "student_t" noise with outliers, and "heteroscedastic" noise whose size depends on x. For
        the others the latent value is a logarithm: of the median of a positive amount with
        "lognormal", and of the mean of a count with "poisson" and "negative_binomial".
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
    max_time : float, optional
        Seconds after which the search for hyperparameters ends, at the best so far, with a warning.
        Conditioning on all the rows then still takes its time.

    Attributes
    ----------
    kernel_ : Kernel, or a tuple with one for each target
        The covariance of f, without the noise. Several targets share one only if it was given
        with ``optimize=False``.
    noise_ : float, or ndarray of shape (n_targets,) if `kernel_` is a tuple
        What `noise` stands for, without the per-row noise that was passed to `fit`. With
        "heteroscedastic" it is the median variance over the training rows, and for counts 0.
    df_ : float, or ndarray of shape (n_targets,)
        Only with "student_t": the degrees of freedom, from 2.1 to 102. They are always learned.
    dispersion_ : float, or ndarray of shape (n_targets,)
        Only with "negative_binomial": the α in a count's variance, μ + αμ². It is always learned.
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

    noise: Any = parameter(None, rules.NONE | rules.NON_NEGATIVE | _VARIANCES, positional=True)
    mean: str = parameter("constant", rules.one_of("zero", "constant", "linear"), positional=True)
    optimize: bool = parameter(True, rules.BOOLEAN, positional=True)
    method: str = parameter("auto", rules.one_of("auto", *POSTERIORS), positional=True)
    likelihood: str = parameter("gaussian", rules.one_of(*_LIKELIHOODS))
    mean_dims: Sequence[int] | None = parameter(None)

    _regression: Regression = field(init=False)
    _posterior: ConjugatePosterior = field(init=False)  # of its first group of targets
    _request: Request = field(init=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        kind = _LIKELIHOODS.get(str(self.likelihood), Gaussian)
        tags.target_tags.positive_only = kind.has_log_link
        return tags

    @property
    def function_(self) -> Function | Functions:
        """The posterior mean of f, as an element of the kernel's Hilbert space."""
        self._check_fitted()
        if not isinstance(self._posterior, ExpandedPosterior):
            raise AttributeError(
                "function_ needs a mean that is one sum of kernels, but under method='vecchia' "
                "each prediction has its own neighbours. Use method='exact' or 'inducing'."
            )
        if not self._targets.is_shared:
            return Functions(
                cast("Function", functions(each)) for each in self._targets.expansions()
            )
        return functions(self._posterior.expansion, as_tuple=bool(self._target_shape))

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        noise: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Learn the hyperparameters, if asked to, and condition on the data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Each target gets its own β, amplitude and noise.
        noise : float or array-like of shape (n_samples,), optional
            Known variances, which add to the model's noise on these rows only. With "lognormal"
            they are those of log y. Counts have none.
        exposure : float or array-like of shape (n_samples,), optional
            For counts: the time, area or population that multiplies each row's rate. By default, 1.

        Returns
        -------
        self

        Raises
        ------
        MemoryError
            Before allocating, if the fit would not fit in the available memory.
        """
        self._check_parameters()
        kind = _LIKELIHOODS[self.likelihood]
        with self._draft() as draft, one_blas_thread(), self._in_time():
            points = draft._check_training(X)
            targets = check_targets(y, len(points))
            readings = Readings.checked(kind, points, targets, noise, exposure)
            check_magnitude(readings.Y)
            trend = Trend.of(self.mean, self.mean_dims, readings.X, draft._encoding)
            fitter, earlier = draft._fitter(readings), None
            if self.__sklearn_is_fitted__():
                self._targets.release()  # If this fit fails, the old one rebuilds its factors.
                is_alike = [self._request] == fitter.requests and self._regression.kind is kind
                earlier = self._regression if self.warm_start and is_alike else None
                for name in self._regression.attributes[0]:
                    draft.__dict__.pop(name, None)
            fitted = _regression_for(kind).fit(kind, readings, trend, fitter, earlier)
            warn_of_jitter(fitted.targets.jitter)
            draft._request, draft._target_shape = fitter.requests[0], targets.shape[1:]
            draft._n_learned = fitted.n_free if self.optimize else 0
            draft._adopt_regression(fitted)
        return self

    def update(
        self,
        X: ArrayLike,
        y: ArrayLike,
        noise: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Add observations, keeping `kernel_`, `noise_` and `method_`.

        The result is that of a fit on all the rows with those hyperparameters, β included. The
        exact method takes O(n²) a row, and "vecchia" one pass over all the rows for each call.
        Likelihoods other than "gaussian" and "lognormal" condition on all the rows several times,
        and with "heteroscedastic" the new rows tell of the noise too, so `noise_` moves.

        Parameters
        ----------
        X : array-like of shape (n_new, n_features)
        y : array-like of shape (n_new,) or (n_new, n_targets)
        noise, exposure : float or array-like of shape (n_new,), optional
            As in `fit`.

        Returns
        -------
        self
        """
        points, old = self._check_queries(X).points, self._regression
        self._require_exposure(exposure)
        more = Readings.checked(old.kind, points, self._check_targets(y, points), noise, exposure)
        check_magnitude(np.vstack([old.readings.Y, more.Y]))
        with one_blas_thread(), stage_bar("Adding rows", verbose=bool(self.verbose)):
            updated = old.with_rows(more, thread_count(self.n_threads))
        if updated.targets.jitter > old.targets.jitter:
            warn_of_jitter(updated.targets.jitter)
        self._adopt_regression(updated)
        return self

    @one_blas_thread()
    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        noise: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Floats | tuple[Floats, Floats]:
        """Describe new observations at `X`, in the units of y and with their noise.

        With the exact method on n training rows, a mean costs O(n) and a deviation O(n²). Where the
        latent value is a logarithm, a mean needs the deviation too.

        Parameters
        ----------
        X : array-like of shape (m, n_features)
        return_std, return_cov : bool, default=False
            Whether to return the standard deviations too, or else the covariance.
        noise, exposure : float or array-like of shape (m,), optional
            What is known of these rows, as in `fit`.

        Returns
        -------
        mean : ndarray of shape (m,), or (m, n_targets) if `y` was a matrix
        std : ndarray of the shape of `mean`, with `return_std`
        cov : ndarray of shape (m, m) or (m, m, n_targets), with `return_cov`
        """
        gaps, threads = self._check_queries(X, return_std, return_cov), thread_count(self.n_threads)
        kind = self._regression.kind
        known = Known.checked(kind, len(gaps.points), noise, exposure)
        if not (return_std or return_cov or kind.has_log_link):
            return gaps.mean(partial(self._means, threads=threads))
        if return_cov:
            means, covariances = self._regression.jointly(gaps, known, self._encoding, threads)
            return self._shaped(means), self._shaped(covariances, axis=2)
        means, deviations = map(self._shaped, means_and_deviations(self._predictives(gaps, known)))
        return (means, deviations) if return_std else means

    @one_blas_thread()
    def predict_quantiles(
        self,
        X: ArrayLike,
        q: ArrayLike,
        *,
        noise: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Floats:
        """Return quantiles of a new observation at each row of `X`. A count's are whole numbers.

        Parameters
        ----------
        X : array-like of shape (m, n_features)
        q : float or array-like of shape (n_levels,)
            Probabilities between 0 and 1, such as ``[0.025, 0.975]`` for a 95% interval.
        noise, exposure : float or array-like of shape (m,), optional
            What is known of these rows, as in `fit`.

        Returns
        -------
        ndarray of shape (m, n_levels), or (m, n_targets, n_levels) if `y` was a matrix
            Without the last axis if `q` is one number.
        """
        gaps, levels = self._check_queries(X), as_floats(q, "q")
        if levels.ndim > 1 or not (levels.size and np.all((levels > 0) & (levels < 1))):
            raise InputError(
                "q must be a probability above 0 and below 1, or a list of them, such as "
                f"[0.025, 0.975]; got {levels}."
            )
        known = Known.checked(self._regression.kind, len(gaps.points), noise, exposure)
        quantiles = [
            each.quantiles(levels.ravel(), verbose=bool(self.verbose))
            for each in self._predictives(gaps, known)
        ]
        shaped = self._shaped(np.stack(quantiles, axis=1))
        return shaped if levels.ndim else shaped[..., 0]

    @one_blas_thread()
    def log_predictive_density(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        noise: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Floats:
        """Return the log density of each new observation `y`, or a count's log probability.

        It is in the units of y, so its mean over test rows compares likelihoods: higher is better.

        Parameters
        ----------
        X : array-like of shape (m, n_features)
        y : array-like of shape (m,) or (m, n_targets)
        noise, exposure : float or array-like of shape (m,), optional
            What is known of these rows, as in `fit`.

        Returns
        -------
        ndarray of shape (m,), or (m, n_targets) if the `y` of `fit` was a matrix
        """
        tests = self._tests(X, y, noise, exposure)
        return self._shaped(np.column_stack([each.log_density(own) for each, own in tests]))

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        exposure: ArrayLike | None = None,
    ) -> float:
        """Return R², the share of the weighted variance of `y` that `predict` explains.

        Parameters
        ----------
        X : array-like of shape (m, n_features)
        y : array-like of shape (m,) or (m, n_targets)
        sample_weight : array-like of shape (m,), optional
        exposure : float or array-like of shape (m,), optional
            As in `fit`.

        Returns
        -------
        float
        """
        self._check_fitted()
        self._require_exposure(exposure)
        return r_squared(y, self.predict(X, exposure=exposure), sample_weight)

    @one_blas_thread()
    def predict_latent(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Floats | tuple[Floats, Floats]:
        """Describe h(x)ᵀβ + f(x): the noise-free function or, for some likelihoods, its logarithm.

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
        gaps, threads = self._check_queries(X, return_std, return_cov), thread_count(self.n_threads)
        if return_std:
            means, deviations = self._regression.latent(gaps, threads, verbose=bool(self.verbose))
            return self._shaped(means), self._shaped(deviations)
        if return_cov:
            covariances = self._shaped(self._targets.covariances(gaps.points, threads), axis=2)
            return self._means(gaps.points, threads), covariances
        return gaps.mean(partial(self._means, threads=threads))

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
        points, threads = self._check_complete(X, "predict_gradient"), thread_count(self.n_threads)
        of_mean, of_std = self._targets.gradients(points, threads, verbose=bool(self.verbose))
        return self._shaped(of_mean), self._shaped(of_std)

    @one_blas_thread()
    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | None = 0,
    ) -> Floats:
        """Draw noise-free functions from the posterior or, before `fit`, from the prior.

        The prior has the mean 0 and the kernel as it was given, in which omitted values are 1.
        Draws are in the units of y: where the latent value is a logarithm, its exponential.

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
        if not self.__sklearn_is_fitted__():
            # A throw-away estimator records the features, so that this one stays unfitted.
            blank = GaussianProcessRegressor(self.kernel)
            points = blank._check_training(X)
            given = convert_kernel(self.kernel, points.shape[1])[0]
            kernel = or_table_kernel(given, blank._encoding, 1.0) or Matern(nu=2.5)
            self._check_parameters("likelihood")
            kind = _LIKELIHOODS[self.likelihood]
            draws = queries.centred_draws(kernel, None, points, (n_samples,), random, threads)
        else:
            points, kind = self._check_complete(X, "sample_y"), self._regression.kind
            draws = self._shaped(self._targets.centred_draws(points, n_samples, random, threads))
            draws = draws + self._means(points, threads)[..., np.newaxis]
        return np.exp(draws, out=draws) if kind.has_log_link else draws

    @one_blas_thread()
    def loo_predict(
        self, return_std: bool = False, *, relearn: bool = True
    ) -> Floats | tuple[Floats, Floats]:
        """Predict each training observation from all the others.

        β is estimated without the row. At given hyperparameters, that costs one factorisation with
        the exact method, and one pass over the rows with the others.

        Parameters
        ----------
        return_std : bool, default=False
            Whether to return the deviations too. They include the noise, and the row's own.
        relearn : bool, default=True
            Hyperparameters that were learned from few rows flatter those rows. So with under 100
            rows for each, they are learned five more times, with the estimator's parameters as they
            are now, and each row is predicted with those that didn't see it. False keeps `kernel_`
            and `noise_`.

        Returns
        -------
        mean : ndarray of the shape of `y`
        std : ndarray of the shape of `y`, with `return_std`
        """
        self._check_fitted()
        readings, threads = self._regression.readings, thread_count(self.n_threads)
        self._posterior.trend.require_no_sole_row(readings.X)
        if relearn and validation.is_flattered(len(readings), self._n_learned):
            self._check_parameters()
            with self._in_time():
                mean, std = validation.leave_one_out(readings, self._fit_afresh, threads)
        else:
            with stage_bar("Leaving rows out", verbose=bool(self.verbose)):
                mean, std = means_and_deviations(self._regression.leave_one_out(threads))
        return (self._shaped(mean), self._shaped(std)) if return_std else self._shaped(mean)

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False
    ) -> float | tuple[float, Floats]:
        """Return the log density of the training targets, summed over their columns.

        With ``mean="zero"`` it is that of N(0, C), where C is the kernel matrix plus all noise.
        With an estimated mean it is the restricted likelihood: for a basis H of p columns, and the
        residual r = y − Hβ, ::

            −½ (rᵀC⁻¹r + log|C| + log|HᵀC⁻¹H| − log|HᵀH| + (n − p) log 2π)

        The method "vecchia" gives its approximation of this, and "inducing" its lower bound. Both
        keep the fit's neighbours or points at every `theta`. With "lognormal" it is that of log y,
        less Σ log y. With the other likelihoods it is the estimate of expectation propagation,
        which keeps the fit's sites, and so is good only near the fitted `theta`.

        Parameters
        ----------
        theta : array-like, optional
            The logarithms of the free hyperparameters: those of `kernel_`, from left to right as
            it prints, and then the noise, unless it is fixed, and ``df_ - 2`` or `dispersion_`.
            If `kernel_` is a tuple, those of each target in turn. By default, the fitted ones.
        eval_gradient : bool, default=False
            Whether to return the gradient with respect to `theta` too.

        Returns
        -------
        value : float
        gradient : ndarray of the shape of `theta`, with `eval_gradient`
        """
        self._check_fitted()
        regression, threads = self._regression, thread_count(self.n_threads)
        if theta is None and not eval_gradient:
            return regression.log_likelihood
        with one_blas_thread():
            at = None if theta is None else at_theta(regression.hyperparameters, theta)
            value, gradient = regression.evidence(at, threads, with_gradient=eval_gradient)
        return (value, gradient) if eval_gradient else value

    @property
    def _targets(self) -> Targets:
        return self._regression.targets

    def _latent_mean(self, threads: int) -> tuple[list[Expansion], Callable[[Floats], Floats]]:
        means = partial(self._targets.means, threads=threads, verbose=False)
        return self._targets.nearest_expansions(threads), means

    def _fitter(self, readings: Readings) -> Fitter:
        """Return what fits such readings from a cold start."""
        n_features, n_targets = readings.X.shape[1], readings.Y.shape[1]
        requests = [
            Request.of(kernel, noise, n_features, optimize=bool(self.optimize))
            for kernel, noise in for_each_target(n_targets, kernel=self.kernel, noise=self.noise)
        ]
        threads, verbose = thread_count(self.n_threads), bool(self.verbose)
        return Fitter(requests, self.method, self._encoding, self._settings, threads, verbose)

    def _fit_afresh(self, readings: Readings) -> Regression:
        """Fit some of the rows by the same method, with no memory of this fit."""
        state, fitted = copy.deepcopy(self.random_state), self._regression
        twin = self._copy_with(method=self.method_, optimize=True, random_state=state)
        trend = self._posterior.trend.within(readings.X)
        return fitted.fit(fitted.kind, readings, trend, twin._fitter(readings))

    def _adopt_regression(self, regression: Regression) -> None:
        each, targets = regression.attributes, regression.targets
        shown: dict[str, Any] = each[0]
        if not targets.is_shared:
            shown = {name: np.array([own[name] for own in each]) for name in shown}
            shown["kernel_"] = tuple(own.kernel for own in regression.hyperparameters)
        shown["log_marginal_likelihood_value_"] = regression.log_likelihood
        self._adopt(targets.groups[0].posterior, _regression=regression, **shown)

    def _predictives(self, gaps: Gaps, known: Known) -> list[Predictive[Response]]:
        threads, verbose = thread_count(self.n_threads), bool(self.verbose)
        latent = self._regression.latent(gaps, threads, verbose=verbose)
        return self._regression.predictives(gaps, latent, known, self._encoding, threads)

    def _tests(
        self, X: ArrayLike, y: ArrayLike, noise: ArrayLike | None, exposure: ArrayLike | None
    ) -> Iterator[tuple[Predictive[Response], Floats]]:
        """Pair each target's predictions with what was observed."""
        gaps, kind = self._check_queries(X), self._regression.kind
        kind.check(Y := self._check_targets(y, gaps.points))
        self._require_exposure(exposure)
        known = Known.checked(kind, len(Y), noise, exposure)
        return zip(self._predictives(gaps, known), Y.T, strict=True)

    @one_blas_thread()
    def _ranks(
        self, X: ArrayLike, y: ArrayLike, noise: ArrayLike | None, exposure: ArrayLike | None
    ) -> Floats:
        """Return the probabilities of less than each entry of `y`, and of no more."""
        return np.hstack([each.ranks(own) for each, own in self._tests(X, y, noise, exposure)])

    def _require_exposure(self, exposure: ArrayLike | None) -> None:
        """Refuse to take observed counts for rates, unless the fit's were."""
        regression = self._regression
        if (
            exposure is None
            and regression.kind.has_log_link
            and regression.readings.known.offsets.any()
        ):
            raise InputError(
                "The model was fitted with an exposure, so these counts need theirs too. Pass "
                "exposure=..., which may be 1. A search needs metadata routing to pass it on, and "
                "set_score_request(exposure=True)."
            )

    def _check_targets(self, y: ArrayLike, points: NDArray[Any]) -> Floats:
        """Return a column for each of the model's targets."""
        Y, n_targets = check_targets(y, len(points)).reshape(len(points), -1), len(self._targets)
        if Y.shape[1] != n_targets:
            raise ValueError(f"y has {Y.shape[1]} target(s), but the model has {n_targets}.")
        return Y

    def _check_complete(self, X: ArrayLike, request: str) -> NDArray[Any]:
        gaps = self._check_queries(X)
        gaps.refuse(request, self._column_names)
        return gaps.points

    def _training_rows(self) -> Floats:
        return self._regression.X  # with their repeats

    def _means(self, X: NDArray[Any], threads: int) -> Floats:
        return self._shaped(self._targets.means(X, threads, verbose=bool(self.verbose)))

    def _shaped(self, result: Floats, axis: int = 1) -> Floats:
        """Drop the targets' axis, unless `y` had one."""
        return result if self._target_shape else result.squeeze(axis)

    def _get_state(self) -> Fields:
        own: Fields = {"request": self._request.get_state(), "n_learned": self._n_learned}
        if (kind := self._regression.kind) is not Gaussian:
            own["likelihood"] = kind.name
        return super()._get_state() | self._regression.get_state(self._target_shape) | own

    def _set_state(self, state: Record) -> None:
        self.n_features_in_ = state.n_features()
        self._target_shape = state.target_axis()
        self._n_learned = state.integer("n_learned")
        is_named = "likelihood" in state.names()
        kind = _LIKELIHOODS[state.text("likelihood", _LIKELIHOODS)] if is_named else Gaussian
        self._adopt_regression(_regression_for(kind).from_state(kind, state))
        self._restore_encoding(state)
        self._request = Request.from_state(state.record("request"), self.n_features_in_)


def _regression_for(kind: type[Response]) -> type[Regression]:
    return ConjugateRegression if issubclass(kind, Gaussian) else PropagatedRegression
