"""Gaussian-process regression, as a scikit-learn estimator."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin
from sklearn.utils import check_random_state

from gramian._checks import rules
from gramian._checks.targets import check_targets
from gramian._estimator import parameter
from gramian._estimator.scores import RegressorMixin
from gramian._operators.expansion import Expansion
from gramian._runtime.blas import one_blas_thread
from gramian._runtime.progress import stage_bar
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats, Indices
from gramian._state.identity import public
from gramian._state.records import Fields, Record
from gramian.gp import _queries as queries
from gramian.gp._base import GaussianProcess, at_theta
from gramian.gp._conjugate import ConjugatePosterior, ExpandedPosterior
from gramian.gp._defaults.tables import or_table_kernel
from gramian.gp._exact.conjugate import ExactPosterior
from gramian.gp._factorisation import warn_of_jitter
from gramian.gp._gaps import Gaps
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations, check_magnitude
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._sklearn_arguments import OF_REGRESSOR, explaining
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.gp._targets import Group, Targets, for_each_target, validation
from gramian.gp._targets.fitting import Fitter
from gramian.gp._targets.request import Request
from gramian.gp._targets.state import (
    POSTERIORS,
    describe_targets,
    restore_targets,
)
from gramian.gp._trend import Trend
from gramian.kernels import Matern
from gramian.rkhs._function import Function, Functions, functions

_PREDICTION_NEIGHBORS_PER_NEIGHBOR = 4
_SUMMARY_ROWS = 3000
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
    covariance is the kernel, and independent Gaussian noise. Every quantity is in the units of the
    data, and the defaults need no scaling of `X` or `y`.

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
        has one for each of several targets.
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

    noise: Any = parameter(None, rules.NONE | rules.NON_NEGATIVE | _VARIANCES, positional=True)
    mean: str = parameter("constant", rules.one_of("zero", "constant", "linear"), positional=True)
    optimize: bool = parameter(True, rules.BOOLEAN, positional=True)
    method: str = parameter("auto", rules.one_of("auto", *POSTERIORS), positional=True)
    mean_dims: Sequence[int] | None = parameter(None)
    n_neighbors: int = parameter(30, rules.integer(1))
    n_prediction_neighbors: int | None = parameter(None, rules.NONE | rules.integer(1))

    _targets: Targets = field(init=False)
    _posterior: ConjugatePosterior = field(init=False)  # of the first group of them
    _request: Request = field(init=False)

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

    def fit(self, X: ArrayLike, y: ArrayLike, noise: ArrayLike | None = None) -> Self:
        """Learn the hyperparameters, if asked to, and condition on the data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Each target gets its own β, amplitude and noise.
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
        self._check_parameters()
        with self._draft() as draft, one_blas_thread(), self._in_time():
            points = draft._check_training(X)
            targets = check_targets(y, len(points))
            data = Observations.copy_of(points, targets, noise)
            check_magnitude(data.Y)
            trend = Trend.of(self.mean, self.mean_dims, data, draft._encoding)
            fitter = draft._fitter(data)
            if self.__sklearn_is_fitted__():
                self._targets.release()  # If this fit fails, the old one rebuilds its factors.
                if self.warm_start and [self._request] == fitter.requests:
                    fitter = replace(fitter, earlier=self._targets.posteriors)
            fitted = fitter(data, trend)
            warn_of_jitter(fitted.jitter)
            draft._request, draft._target_shape = fitter.requests[0], targets.shape[1:]
            draft._n_learned = fitted.n_free if self.optimize else 0
            draft._adopt_targets(fitted)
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
        points = self._check_queries(X).points
        more = Observations.copy_of(points, check_targets(y, len(points)), noise)
        old, old_Y = self._targets, self._targets.values
        if more.Y.shape[1] != old_Y.shape[1]:
            raise ValueError(
                f"y has {more.Y.shape[1]} target(s), but the model has {old_Y.shape[1]}."
            )
        check_magnitude(np.vstack([old_Y, more.Y]))
        with one_blas_thread(), stage_bar("Adding rows", verbose=bool(self.verbose)):
            updated = old.with_rows(more, thread_count(self.n_threads))
        if updated.jitter > old.jitter:
            warn_of_jitter(updated.jitter)
        self._adopt_targets(updated)
        return self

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
        return self._describe(X, return_std, return_cov, with_noise=True)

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
        return self._describe(X, return_std, return_cov, with_noise=False)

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
            return queries.centred_draws(kernel, None, points, (n_samples,), random, threads)
        points = self._check_complete(X, "sample_y")
        draws = self._shaped(self._targets.centred_draws(points, n_samples, random, threads))
        return draws + self._means(points, threads)[..., np.newaxis]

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
            Whether to return the deviations too. They include `noise_` and the row's own noise.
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
        readings, threads = self._posterior.data.readings, thread_count(self.n_threads)
        self._posterior.trend.require_no_sole_row(readings.X)
        if relearn and validation.is_flattered(len(readings), self._n_learned):
            self._check_parameters()
            with self._in_time():
                data = readings.with_targets(self._targets.values)
                mean, std = validation.leave_one_out(data, self._fit_afresh, threads)
        else:
            with stage_bar("Leaving rows out", verbose=bool(self.verbose)):
                mean, std = self._targets.leave_one_out(threads)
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
        keep the fit's neighbours or points at every `theta`.

        Parameters
        ----------
        theta : array-like, optional
            The logarithms of the free hyperparameters: those of `kernel_`, from left to right as
            it prints, and then the noise, unless it is fixed. If `kernel_` is a tuple, those of
            each target in turn. By default, the fitted ones.
        eval_gradient : bool, default=False
            Whether to return the gradient with respect to `theta` too.

        Returns
        -------
        value : float
        gradient : ndarray of the shape of `theta`, with `eval_gradient`
        """
        self._check_fitted()
        targets, threads = self._targets, thread_count(self.n_threads)
        if theta is None and not eval_gradient:
            return targets.log_likelihood
        with one_blas_thread():
            at = None if theta is None else at_theta(targets.distinct_hyperparameters, theta)
            value, gradient, jitter = targets.evidence(at, threads, with_gradient=eval_gradient)
        if theta is not None:
            warn_of_jitter(jitter)
        return (value, gradient) if eval_gradient else value

    def _latent_mean(self, threads: int) -> tuple[list[Expansion], Callable[[Floats], Floats]]:
        def expanded(group: Group) -> Group:
            """Let the exact posterior of some rows stand in for one that has no expansion."""
            if isinstance(own := group.posterior, ExpandedPosterior):
                return group
            data = own.data[np.random.default_rng(0).permutation(len(own.data))[:_SUMMARY_ROWS]]
            exact = ExactPosterior.given(data, own.trend.within(data), own.hyperparameters, threads)
            return group._replace(posterior=exact)

        expansions = Targets.of(map(expanded, self._targets.groups)).expansions()
        return expansions, partial(self._targets.means, threads=threads, verbose=False)

    def _fitter(self, data: Observations) -> Fitter:
        """Return what fits such data from a cold start."""
        n_features, n_targets, optimize = data.X.shape[1], data.Y.shape[1], bool(self.optimize)
        requests = [
            Request.of(kernel, noise, n_features, optimize=optimize)
            for kernel, noise in for_each_target(n_targets, kernel=self.kernel, noise=self.noise)
        ]
        threads = thread_count(self.n_threads)
        return Fitter(requests, self.method, self._encoding, self._regression_settings, threads)

    def _regression_settings(
        self, initial: Hyperparameters[Gaussian], earlier: ConjugatePosterior | None
    ) -> Settings[Gaussian]:
        predicting = _PREDICTION_NEIGHBORS_PER_NEIGHBOR * self.n_neighbors
        return replace(
            self._settings(initial, earlier),
            n_neighbors=int(self.n_neighbors),
            n_prediction_neighbors=int(self.n_prediction_neighbors or predicting),
        )

    def _fit_afresh(self, data: Observations) -> Targets:
        """Fit some of the rows by the same method, with no memory of this fit."""
        state = copy.deepcopy(self.random_state)
        twin = self._copy_with(method=self.method_, optimize=True, random_state=state)
        return twin._fitter(data)(data, self._posterior.trend.levelled(data).within(data))

    def _adopt_targets(self, targets: Targets) -> None:
        first = targets.groups[0].posterior
        learned: dict[str, Any] = {"noise_": first.hyperparameters.likelihood.noise}
        if not targets.is_shared:
            each = targets.hyperparameters
            learned["kernel_"] = tuple(own.kernel for own in each)
            learned["noise_"] = np.array([own.likelihood.noise for own in each])
        value = targets.log_likelihood
        self._adopt(first, _targets=targets, log_marginal_likelihood_value_=value, **learned)

    def _describe(
        self, X: ArrayLike, return_std: bool, return_cov: bool, *, with_noise: bool
    ) -> Floats | tuple[Floats, Floats]:
        gaps = self._check_queries(X, return_std, return_cov)
        targets, threads = self._targets, thread_count(self.n_threads)
        if not (return_std or return_cov):
            return gaps.mean(partial(self._means, threads=threads))
        gap_noise = self._gap_noise(gaps.points, threads) if with_noise else ()
        if return_cov:
            covariances = targets.covariances(gaps.points, threads, with_noise=with_noise)
            for rows, variances in gap_noise:
                covariances[rows, rows] += variances
            return self._means(gaps.points, threads), self._shaped(covariances, axis=2)
        both = partial(targets.means_and_deviations, threads=threads, with_noise=with_noise)
        means, deviations = gaps.mean_and_deviation(partial(both, verbose=bool(self.verbose)))
        for rows, variances in gap_noise:
            deviations[rows] = np.hypot(deviations[rows], np.sqrt(variances))
        return self._shaped(means), self._shaped(deviations)

    def _gap_noise(self, points: Floats, threads: int) -> Iterator[tuple[Indices, Floats]]:
        """Yield rows with gaps such as the fit saw, and the variance that those hide.

        The latent function has learned the mean of such rows, but not how they scatter about it.
        """
        if self._encoding:
            gaps = Gaps(points, self._encoding.blanks(seen=True), self._training_rows())
            yield from gaps.variances(partial(self._targets.means, threads=threads, verbose=False))

    def _check_complete(self, X: ArrayLike, request: str) -> NDArray[Any]:
        gaps = self._check_queries(X)
        gaps.refuse(request, self._column_names)
        return gaps.points

    def _training_rows(self) -> Floats:
        return self._posterior.data.readings.X  # with their repeats

    def _means(self, X: NDArray[Any], threads: int) -> Floats:
        return self._shaped(self._targets.means(X, threads, verbose=bool(self.verbose)))

    def _shaped(self, result: Floats, axis: int = 1) -> Floats:
        """Drop the targets' axis, unless `y` had one."""
        return result if self._target_shape else result.squeeze(axis)

    def _get_state(self) -> Fields:
        own = {"request": self._request.get_state(), "n_learned": self._n_learned}
        return super()._get_state() | describe_targets(self._targets, self._target_shape) | own

    def _set_state(self, state: Record) -> None:
        self.n_features_in_ = state.n_features()
        self._target_shape = state.target_axis()
        self._n_learned = state.integer("n_learned")
        self._adopt_targets(restore_targets(state))
        self._restore_encoding(state)
        self._request = Request.from_state(state.record("request"), self.n_features_in_)
