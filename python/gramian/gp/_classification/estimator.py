"""GaussianProcessClassifier."""

from __future__ import annotations

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from gramian import _validation as rules
from gramian._estimator import KernelEstimator
from gramian._threads import thread_count
from gramian._validation import check_features, check_parameters, staged
from gramian.gp._classification import fitting
from gramian.gp._classification.evidence import Evidence, warn_of_unsettled_sites
from gramian.gp._classification.links import Floats
from gramian.gp._classification.model import Model
from gramian.gp._hyperparameters import get_theta, theta_bounds, with_theta
from gramian.gp._optimiser import maximise
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.kernels import Kernel
from gramian.svm._classes import encode_labels

_RULES = {
    "link": rules.one_of("probit", "logistic", "threshold"),
    "inference": rules.one_of("auto", "laplace", "ep", "variational", "sampling"),
    "optimize": rules.BOOLEAN,
    "method": rules.one_of("auto", "exact"),
    "label_noise": rules.Rule(
        "a number above 0 and below 0.5, such as 0.05",
        lambda value: rules.POSITIVE.accepts(value) and value < 0.5,
    ),
    "n_draws": rules.integer(100),
    "n_restarts_optimizer": rules.integer(0),
    "warm_start": rules.BOOLEAN,
    "random_state": rules.RANDOM_STATE,
    "verbose": rules.BOOLEAN | rules.integer(0),
}


class GaussianProcessClassifier(ClassifierMixin, KernelEstimator):  # type: ignore[misc]  # scikit-learn is untyped
    """Classification with a Gaussian process, whose probabilities allow for what it doesn't know.

    A latent function f has a Gaussian-process prior with mean 0, and the second class has the
    probability ``link(f(x))``. A prediction averages that over the posterior of f. With more than
    two classes, each has its own f against the rest, and all share one kernel.

    Parameters
    ----------
    kernel : gramian or scikit-learn kernel, optional
        By default a Matérn 5/2 with one length scale per feature. When optimising, a kernel with
        no amplitude gets one, and an omitted length scale starts from the data.
    link : {"probit", "logistic", "threshold"}, default="probit"
        Φ(f), 1 / (1 + exp(-f)), or a step at 0 from `label_noise` to 1 - `label_noise`. A step
        ignores the size of f, so the kernel's amplitude is then not learned.
    inference : {"auto", "laplace", "ep", "variational", "sampling"}, default="auto"
        How the posterior is approximated. "auto" is "ep", expectation propagation. "laplace" is
        the fastest, but underconfident, and can't take the threshold. "variational" maximises a
        lower bound on the evidence. "sampling" is elliptical slice sampling, which becomes exact
        as `n_draws` grows; its hyperparameters and evidence are those of EP.
    optimize : bool, default=True
        Whether to learn the kernel's free parameters, by maximising the approximate evidence.
    method : {"auto", "exact"}, default="auto"
        Both use the whole kernel matrix, in O(n³) time and O(n²) memory.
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
        Seeds restarts and sampling. Nothing else is random.
    n_threads : int, optional
        By default, every available CPU.
    verbose : bool, default=False
        Whether to show progress bars.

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

    classes_: NDArray[Any]
    kernel_: Kernel
    log_marginal_likelihood_value_: float
    inference_: str
    method_: str
    effective_sample_size_: float
    _model: Model
    _layout: object

    def __init__(
        self,
        kernel: Any = None,
        link: str = "probit",
        inference: str = "auto",
        optimize: bool = True,
        method: str = "auto",
        *,
        label_noise: float = 0.05,
        n_draws: int = 4000,
        n_restarts_optimizer: int = 0,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.link = link
        self.inference = inference
        self.optimize = optimize
        self.method = method
        self.label_noise = label_noise
        self.n_draws = n_draws
        self.n_restarts_optimizer = n_restarts_optimizer
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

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
        check_parameters(self, _RULES)
        threads = thread_count(self.n_threads)
        inference = "ep" if self.inference == "auto" else self.inference
        link = fitting.make_link(self.link, float(self.label_noise))
        n_draws = int(self.n_draws) if inference == "sampling" else 0
        with staged(self) as draft:
            points = check_features(draft, X, reset=True, accept_sparse=False)
            draft.classes_, labels = encode_labels(y, len(points))
            points = np.array(points, dtype=np.float64, order="C")
            kernel = fitting.starting_kernel(self.kernel, link, points, bool(self.optimize))
            searches = bool(self.optimize) and get_theta(kernel).size > 0
            n_problems = 1 if len(draft.classes_) == 2 else len(draft.classes_)
            fitting.require_fit_memory(len(points), n_problems, link, searches, n_draws)
            problems = fitting.pose_problems(inference, link, labels)

            evidence = Evidence(points, problems, None, threads)
            # What decides the meaning of theta, which a warm start carries over.
            n_features = points.shape[1]
            draft._layout = (convert_kernel(self.kernel, n_features), link, searches, n_features)
            if searches:
                kernel = self._learn(kernel, evidence, draft._layout)
            found = fitting.infer(kernel, evidence, n_draws, self.random_state, bool(self.verbose))
            if not found.converged:
                warn_of_unsettled_sites(link)
            if n_draws:
                fitting.warn_of_few_draws(found.effective_sample_size)
                draft.effective_sample_size_ = found.effective_sample_size
            elif hasattr(draft, "effective_sample_size_"):
                del draft.effective_sample_size_
            draft._model = Model(points, kernel, link, problems, found.latents)
            draft.kernel_, draft.log_marginal_likelihood_value_ = kernel, found.log_evidence
            draft.inference_, draft.method_ = inference, "exact"
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the most probable class.

        For two classes, without sampling, that takes O(n) a point, and otherwise O(n²).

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
        two classes it is the mean over them.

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
        fitting.require_fit_memory(model.X.shape[0], 1, model.link, bool(eval_gradient), 0)
        evidence = model.evidence(thread_count(self.n_threads))
        value, gradient, converged = evidence.evaluate(kernel, with_gradient=bool(eval_gradient))
        if not converged:
            warn_of_unsettled_sites(model.link)
        return (value, gradient) if eval_gradient else value

    def _learn(self, kernel: Kernel, evidence: Evidence, layout: object) -> Kernel:
        start = get_theta(kernel)
        if self.warm_start and getattr(self, "_layout", None) == layout:
            start = get_theta(self.kernel_)
        best = maximise(
            partial(evidence.objective, kernel),
            start,
            theta_bounds(kernel),
            n_restarts=self.n_restarts_optimizer,
            random_state=self.random_state,
            verbose=bool(self.verbose),
            title="Hyperparameters",
        )
        return with_theta(kernel, best)

    def _check_queries(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(check_features(self, X, reset=False, accept_sparse=False))
