"""GaussianProcessClassifier."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from gramian._checks import rules
from gramian._checks.labels import encode_labels
from gramian._estimator import parameter
from gramian._estimator.scores import ClassifierMixin
from gramian._operators.expansion import Expansion
from gramian._runtime.blas import one_blas_thread
from gramian._runtime.threads import thread_count
from gramian._runtime.types import Floats
from gramian._state.identity import public
from gramian._state.records import Fields, Record, describe_labels, integers
from gramian.gp._base import GaussianProcess, at_theta
from gramian.gp._defaults import find_start
from gramian.gp._defaults.pilots import LaplacePilot
from gramian.gp._defaults.tables import learn_from_labels, or_table_kernel
from gramian.gp._diagnosis import warn_of_unrelated_rows
from gramian.gp._exact.evidence import INFERENCES, require_room
from gramian.gp._exact.latent import ExactLatentPosterior
from gramian.gp._inducing.latent import InducingLatentPosterior
from gramian.gp._latent import LatentPosterior, warn_of_unsettled_sites
from gramian.gp._likelihoods import Link, LogConcave
from gramian.gp._likelihoods.links import log_probabilities, make_link
from gramian.gp._methods import MAP_COLUMNS, MOST_EXACT_SITES
from gramian.gp._propagation.latent import VecchiaLatentPosterior
from gramian.gp._search import Hyperparameters, Settings
from gramian.gp._sklearn.arguments import OF_CLASSIFIER, explaining
from gramian.gp._sklearn.kernels import convert_kernel
from gramian.gp._targets.fitting import Fitter
from gramian.gp._targets.request import Request
from gramian.kernels import Kernel
from gramian.kernels._state import describe_kernel, restore_kernel
from gramian.kernels._theta import prepare_kernel

_MOST_MAP_ROWS = 20_000  # More labels show finer detail than 1,000 inducing points can follow.
# A latent deviation of 2 spans the useful range of both smooth links.
_LATENT_VARIANCE = 4.0
_TABLE_VARIANCE = 1.0  # Most tables leave their classes in doubt.
_LINKS = ("probit", "logistic", "threshold")
_POSTERIORS: dict[str, type[LatentPosterior]] = {
    kind.method: kind
    for kind in (ExactLatentPosterior, VecchiaLatentPosterior, InducingLatentPosterior)
}
_LABEL_NOISE = rules.Rule(
    "a number above 0 and below 0.5, such as 0.05",
    lambda value: rules.POSITIVE.accepts(value) and value < 0.5,
)


class _Request(NamedTuple):
    kernel: Kernel | None
    searches: bool
    link: Link
    n_features: int


@public("gramian")
@explaining(OF_CLASSIFIER)
@dataclass(kw_only=True, eq=False, repr=False)
class GaussianProcessClassifier(ClassifierMixin, GaussianProcess):
    """Classification with a Gaussian process, whose probabilities allow for what it doesn't know.

    A latent function f has a Gaussian-process prior with mean 0, and the second class has the
    probability ``link(f(x))``. A prediction averages that over the posterior of f. With more than
    two classes, each has its own f against the rest, and all share one kernel.

    Parameters
    ----------
    kernel : gramian or scikit-learn kernel, optional
        By default, a Matérn with one length scale for each feature, plus whatever seasons, trend,
        long scale and additive parts the evidence supports. When optimising, a kernel with
        no amplitude gets one, and an omitted length scale starts from the data.
    link : {"probit", "logistic", "threshold"}, default="probit"
        Φ(f), 1 / (1 + exp(-f)), or a step at 0 from `label_noise` to 1 - `label_noise`. A step
        ignores the size of f, so the kernel's amplitude is then not learned.
    inference : {"auto", "laplace", "ep", "variational", "sampling"}, default="auto"
        How the posterior is approximated. "auto" is "ep", expectation propagation, or with
        inducing points "variational", which maximises a lower bound on the evidence. "laplace" is
        the fastest, but underconfident, and can't take the threshold. "sampling" is elliptical
        slice sampling, which becomes exact as `n_draws` grows; its hyperparameters and evidence
        are those of EP.
    optimize : bool, default=True
        Whether to learn the kernel's free parameters, by maximising the approximate evidence.
    method : {"auto", "exact", "vecchia", "inducing"}, default="auto"
        "exact" uses the whole kernel matrix, in O(n³) time and O(n²) memory. "inducing" summarises
        f by its values at m of the rows, in O(nm²) time and O(n + m²) memory. It is always
        variational, and takes the threshold only with ``optimize=False``. "vecchia" conditions
        each point on its neighbours, which suits maps, and is always EP with a smooth link. "auto"
        is "inducing" beyond 5,000 rows, or "vecchia" beyond 20,000 in up to three columns, unless
        `link` is the threshold or `inference` names another kind.
    n_neighbors : int, default=30
        The number of points on which "vecchia" conditions each term of the evidence.
    n_prediction_neighbors : int, optional
        The number from which it predicts. By default, four times `n_neighbors`.
    n_inducing : int, default=1000
        The most inducing points. Fewer are used if they already determine f at every row.
    label_noise : float, default=0.05
        With the threshold link, the probability that a label is wrong. It is not learned.
    n_draws : int, default=4000
        With sampling, the draws to keep for each latent function, rounded up to a multiple of 16.
    n_restarts_optimizer : int, default=0
        The number of further searches for hyperparameters, from random starts.
    warm_start : bool, default=False
        Whether to start the search from the last fit's hyperparameters, if `kernel` and `link`
        are unchanged.
    random_state : int or RandomState, optional
        Seeds restarts, sampling and the approximations. With None, the last have a fixed seed.
    n_threads : int, optional
        By default, every available CPU.
    verbose : bool, default=False
        Whether to show progress bars.
    max_time : float, optional
        Seconds after which the search for hyperparameters ends, at the best so far, with a warning.
        Conditioning on all the rows then still takes its time.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    kernel_ : Kernel
        The kernel, with its learned parameters.
    log_marginal_likelihood_value_ : float
        The approximate log evidence. With more than two classes, its mean over them.
    inference_, method_ : str
        What was used.
    effective_sample_size_ : float
        Only with sampling: the least, over the training rows' latent values, of the number of
        independent draws that would be as informative. Below 100, `fit` warns.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` had column names that are all strings.

    Examples
    --------
    >>> from gramian import GaussianProcessClassifier
    >>> X, y = [[0], [1], [2], [3], [6], [7], [8], [9]], ["low"] * 4 + ["high"] * 4
    >>> model = GaussianProcessClassifier().fit(X, y)
    >>> model.predict([[1.5], [7.5]]).tolist()
    ['low', 'high']
    >>> model.predict_proba([[1000]]).round(2)  # far from the data
    array([[0.5, 0.5]])
    """

    link: str = parameter("probit", rules.one_of(*_LINKS), positional=True)
    inference: str = parameter("auto", rules.one_of("auto", *INFERENCES), positional=True)
    optimize: bool = parameter(True, rules.BOOLEAN, positional=True)
    method: str = parameter("auto", rules.one_of("auto", *_POSTERIORS), positional=True)
    label_noise: float = parameter(0.05, _LABEL_NOISE)
    n_draws: int = parameter(4000, rules.integer(100))

    _posterior: LatentPosterior = field(init=False)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the hyperparameters, if asked to, and approximate the posterior.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Integers, booleans or strings, of at least two classes.

        Returns
        -------
        self

        Raises
        ------
        MemoryError
            Before allocating, if the fit would not fit in the available memory.
        """
        self._check_parameters()
        link = make_link(self.link, float(self.label_noise))
        with self._draft() as draft, one_blas_thread(), self._in_time():
            points = draft._check_training(X)
            draft.classes_, labels = encode_labels(y, len(points))
            method, inference = _choose_method(self.method, self.inference, link, points.shape)
            points, Y = np.array(points, dtype=np.float64, order="C"), _against_the_rest(labels)
            draft.__dict__.pop("effective_sample_size_", None)
            posterior = draft._fit_by(method, inference, link, points, Y)
            draft._adopt(posterior, inference_=inference)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class.

        For two classes, without sampling, that takes O(n) a point, and otherwise O(n²). With
        inducing points, n is their number. With k neighbours it takes O(k³).

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)

        Returns
        -------
        ndarray of shape (n_queries,)
        """
        gaps = self._check_queries(X)
        if len(self.classes_) == 2 and self._posterior.inference != "sampling" and not gaps:
            means = self._posterior.means(gaps.points, thread_count(self.n_threads))
            return np.asarray(self.classes_[(means[:, 0] > 0).astype(np.intp)])
        return np.asarray(self.classes_[gaps.mean(self._probabilities).argmax(axis=1)])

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
        return self._check_queries(X).mean(self._probabilities)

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
        gaps = self._check_queries(X, return_std, return_cov)
        posterior, threads = self._posterior, thread_count(self.n_threads)
        functions = 0 if len(self.classes_) == 2 else slice(None)

        def mean(queries: Floats) -> Floats:
            return posterior.means(queries, threads)[..., functions]

        def both(queries: Floats) -> tuple[Floats, Floats]:
            variances = posterior.variances(queries, threads, verbose=bool(self.verbose))
            return mean(queries), np.sqrt(variances)[..., functions]

        if return_cov:
            return mean(gaps.points), posterior.covariances(gaps.points, threads)[..., functions]
        return gaps.mean_and_deviation(both) if return_std else gaps.mean(mean)

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False
    ) -> float | tuple[float, Floats]:
        """Return the inference method's approximation of the log evidence, log p(y | X, theta).

        For the variational method it is a lower bound, and for sampling it is EP's. With more than
        two classes it is the mean over them. Inducing points stay those of the fit, and so do the
        neighbours and sites of "vecchia".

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
        self._check_fitted()
        if theta is None and not eval_gradient:
            return self._posterior.log_likelihood
        [at] = at_theta([self._posterior.hyperparameters], theta)
        with one_blas_thread():
            value, gradient, converged = self._posterior.log_evidence(
                at, thread_count(self.n_threads), with_gradient=bool(eval_gradient)
            )
        if not converged:
            warn_of_unsettled_sites(at.likelihood)
        return (value, gradient) if eval_gradient else value

    def _fit_by(
        self, method: str, inference: str, link: Link, X: Floats, Y: NDArray[Any]
    ) -> LatentPosterior:
        (settings, earlier), n_draws = self._start(X, link), int(self.n_draws)
        if method == "vecchia":
            guide = earlier if isinstance(earlier, VecchiaLatentPosterior) else None
            return VecchiaLatentPosterior.fit(X, Y, link, self._fitter(X, Y, settings), guide)
        if method == "exact":
            _require_room(X, Y, settings, n_draws if inference == "sampling" else 0)
        settings = _after_pilot_fits(self._request.kernel, X, Y, settings)
        posterior: LatentPosterior
        if method == "inducing":
            posterior = InducingLatentPosterior.fit(X, Y, settings)
        else:
            posterior = ExactLatentPosterior.fit(X, Y, settings, inference, n_draws)
            if inference == "sampling":
                self.effective_sample_size_ = posterior.effective_sample_size
        if settings.searches and self.kernel is not None:
            warn_of_unrelated_rows(settings, posterior.hyperparameters.kernel, X)
        return posterior

    def _fitter(self, X: Floats, Y: NDArray[Any], settings: Settings[Link]) -> Fitter:
        """Return what fits the sites as a regression. A table's kernel is learned beforehand."""
        kernel, searches = self._request.kernel, settings.searches
        if settings.initial.kernel._encoding() or not searches:
            kernel, searches = learn_from_labels(X, Y, settings).initial.kernel, False
        request = Request(kernel, None, 0.0, searches, X.shape[1])
        threads, verbose = settings.threads, settings.verbose
        return Fitter([request], "vecchia", self._encoding, self._settings, threads, verbose)

    def _probabilities(self, queries: Floats) -> Floats:
        threads = thread_count(self.n_threads)
        link, chunks = self._posterior.hyperparameters.likelihood, []
        for mixtures in self._posterior.marginals(queries, threads, verbose=bool(self.verbose)):
            pairs = [log_probabilities(link, *mixture) for mixture in mixtures]
            logs = pairs[0] if len(pairs) == 1 else np.column_stack([pair[:, 1] for pair in pairs])
            chunks.append(special.softmax(logs, axis=1))
        return np.vstack(chunks)

    def _latent_mean(self, threads: int) -> tuple[list[Expansion], Callable[[Floats], Floats]]:
        return self._posterior.expansions(threads), partial(self._posterior.means, threads=threads)

    def _start(self, X: Floats, link: Link) -> tuple[Settings[Link], LatentPosterior | None]:
        """Complete the user's kernel, and return the settings and any fit to go on from."""
        kernel, white_noise = convert_kernel(self.kernel, X.shape[1])
        if white_noise is not None:
            raise ValueError(
                "A classifier's noise is in its link, so remove the WhiteKernel. With "
                "link='probit', latent noise of variance s is the same as dividing the kernel by "
                "1 + s."
            )
        optimize, is_smooth = bool(self.optimize), isinstance(link, LogConcave)
        start = or_table_kernel(kernel, self._encoding, _TABLE_VARIANCE, with_offset=True)
        prepared = prepare_kernel(
            start, X, variance=_LATENT_VARIANCE, optimize=optimize, learn_amplitude=is_smooth
        )
        initial = Hyperparameters(prepared, link)
        request = _Request(kernel, optimize and initial.theta.size > 0, link, X.shape[1])
        is_warm = self.warm_start and self.__sklearn_is_fitted__() and request == self._request
        self._request = request
        earlier = self._posterior if is_warm else None
        return self._settings(initial, earlier), earlier

    def _get_state(self) -> Fields:
        posterior, (kernel, searched, link, _) = self._posterior, self._request
        Y = posterior.Y
        return super()._get_state() | {
            "points": posterior.X,
            "kernel": describe_kernel(posterior.hyperparameters.kernel),
            "method": posterior.method,
            "log_marginal_likelihood": float(posterior.log_likelihood),
            "posterior": posterior.get_state(),
            "classes": describe_labels(self.classes_),
            "labels": integers(Y[0] > 0 if len(Y) == 1 else Y.argmax(axis=0)),
            "link": link.name,
            "label_noise": getattr(link, "label_noise", None),
            "inference": posterior.inference,
            "effective_sample_size": vars(self).get("effective_sample_size_"),
            "request": {"kernel": kernel and describe_kernel(kernel), "searched": searched},
        }

    def _set_state(self, state: Record) -> None:
        self.n_features_in_ = n_features = state.n_features()
        self.classes_ = state.labels("classes")
        X = state.rows("points", n_features)
        labels = state.integers("labels", (len(X),), high=len(self.classes_) - 1)
        state.require(len(np.unique(labels)) == len(self.classes_), "labels", "of every class")
        link, method = _restore_link(state), state.text("method", _POSTERIORS)
        inference = state.text("inference", INFERENCES)
        _choose_method(method, inference, link, X.shape)  # which refuses those that don't combine
        if inference == "sampling":
            self.effective_sample_size_ = state.number("effective_sample_size", finite=False)
        else:
            state.require(not state.has("effective_sample_size"), "effective_sample_size", "null")
        learned = Hyperparameters(restore_kernel(state.record("kernel"), n_features), link)
        value = state.number("log_marginal_likelihood", finite=False)
        shared = X, _against_the_rest(labels), learned, inference, value
        posterior = _POSTERIORS[method].from_state(state.record("posterior"), shared)
        self._adopt(posterior, inference_=inference)
        self._restore_encoding(state)
        request = state.record("request")
        kernel = restore_kernel(request.record("kernel")) if request.has("kernel") else None
        self._request = _Request(kernel, request.boolean("searched"), link, n_features)


def _choose_method(
    method: str, inference: str, link: Link, shape: tuple[int, ...]
) -> tuple[str, str]:
    """Return the method and the inference that the parameters come to, for points of this shape."""
    is_variational, is_smooth = inference in ("auto", "variational"), isinstance(link, LogConcave)
    n_rows, n_columns = shape
    if method == "vecchia" and not (is_smooth and inference in ("auto", "ep")):
        raise ValueError(
            "method='vecchia' fits a site to each label by expectation propagation, and needs a "
            "smooth link. Use inference='auto' or 'ep', and link='probit' or 'logistic'."
        )
    is_large_map = n_rows > _MOST_MAP_ROWS and n_columns <= MAP_COLUMNS
    if method == "vecchia" or (method == inference == "auto" and is_smooth and is_large_map):
        return "vecchia", "ep"
    if method == "inducing" and not is_variational:
        raise ValueError(
            f"inference={inference!r} needs method='exact': with inducing points, the posterior is "
            "the one that maximises a variational bound. Use inference='auto' or 'variational'."
        )
    if inference == "laplace" and not is_smooth:
        raise ValueError(
            "inference='laplace' can't work with link='threshold': it expands the likelihood by "
            "its derivatives, and those of a step are 0 wherever they exist. Use inference='ep', "
            "or link='probit'."
        )
    is_supported = is_variational and is_smooth
    if method == "inducing" or (method == "auto" and n_rows > MOST_EXACT_SITES and is_supported):
        return "inducing", "variational"
    return "exact", "ep" if inference == "auto" else inference


def _require_room(X: Floats, Y: NDArray[Any], settings: Settings[Link], n_draws: int) -> None:
    """Refuse an exact fit before any time is spent on it. A table's search sees only a sample."""
    initial, threads = settings.initial, settings.threads
    with_gradient = settings.searches and not initial.kernel._encoding()
    require_room(X, len(Y), initial, threads, with_gradient=with_gradient, n_draws=n_draws)


def _after_pilot_fits(
    given: Kernel | None, X: Floats, Y: NDArray[Any], settings: Settings[Link]
) -> Settings[Link]:
    if settings.initial.kernel._encoding():
        return learn_from_labels(X, Y, settings)
    if settings.searches:
        return find_start(given, LaplacePilot(X, Y.T, _LATENT_VARIANCE, settings))
    return settings


def _against_the_rest(labels: NDArray[np.integer]) -> NDArray[np.int8]:
    """Return a row of ±1 for each class, or of two classes only for the second."""
    n_classes = labels.max() + 1
    positives = np.array([1]) if n_classes == 2 else np.arange(n_classes)
    return np.where(labels == positives[:, np.newaxis], np.int8(1), np.int8(-1))


def _restore_link(state: Record) -> Link:
    name = state.text("link", _LINKS)
    if name != "threshold":
        state.require(not state.has("label_noise"), "label_noise", "null with this link")
        return make_link(name, 0.0)
    label_noise = state.number("label_noise")
    state.require(_LABEL_NOISE.accepts(label_noise), "label_noise", "above 0 and below 0.5")
    return make_link(name, label_noise)
