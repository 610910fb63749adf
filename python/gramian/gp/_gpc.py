"""GaussianProcessClassifier."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from gramian._checks import rules
from gramian._checks.features import check_features
from gramian._checks.labels import encode_labels
from gramian._checks.rules import check_parameters, staged
from gramian._runtime.blas import one_blas_thread
from gramian._runtime.threads import thread_count
from gramian.gp._classification_methods import Job, choose_method, refuse_vecchia
from gramian.gp._classification_predictor import ClassificationPredictor
from gramian.gp._diagnosis import warn_of_unrelated_rows
from gramian.gp._exact import fitting
from gramian.gp._exact.evidence import warn_of_unsettled_sites
from gramian.gp._sklearn_arguments import OF_CLASSIFIER, explaining
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.kernels import Kernel
from gramian.kernels._theta import get_theta

_RULES = {
    "link": rules.one_of("probit", "logistic", "threshold"),
    "inference": rules.one_of("auto", "laplace", "ep", "variational", "sampling"),
    "optimize": rules.BOOLEAN,
    "method": rules.one_of("auto", "exact", "inducing"),
    "n_inducing": rules.integer(1),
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


class GaussianProcessClassifier(ClassifierMixin, ClassificationPredictor):  # type: ignore[misc]  # scikit-learn is untyped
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
        How the posterior is approximated. "auto" is "ep", expectation propagation, or with
        inducing points "variational", which maximises a lower bound on the evidence. "laplace" is
        the fastest, but underconfident, and can't take the threshold. "sampling" is elliptical
        slice sampling, which becomes exact as `n_draws` grows; its hyperparameters and evidence
        are those of EP.
    optimize : bool, default=True
        Whether to learn the kernel's free parameters, by maximising the approximate evidence.
    method : {"auto", "exact", "inducing"}, default="auto"
        "exact" uses the whole kernel matrix, in O(n³) time and O(n²) memory. "inducing" summarises
        f by its values at m of the rows, in O(nm²) time and O(n + m²) memory. It is always
        variational, and takes the threshold only with ``optimize=False``. "auto" is "inducing"
        beyond 5,000 rows, unless `link` is the threshold or `inference` names another kind.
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
        Seeds restarts, sampling and inducing points. With None, the last have a fixed seed.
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

    kernel_: Kernel
    method_: str
    effective_sample_size_: float
    _layout: object

    @explaining(OF_CLASSIFIER)
    def __init__(
        self,
        kernel: Any = None,
        link: str = "probit",
        inference: str = "auto",
        optimize: bool = True,
        method: str = "auto",
        *,
        n_inducing: int = 1000,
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
        self.n_inducing = n_inducing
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
        refuse_vecchia(self.method)
        check_parameters(self, _RULES)
        link = fitting.make_link(self.link, float(self.label_noise))
        with staged(self) as draft, one_blas_thread():
            points = check_features(draft, X, reset=True, accept_sparse=False)
            draft.classes_, labels = encode_labels(y, len(points))
            method, inference = choose_method(self.method, self.inference, link, len(points))
            points = np.array(points, dtype=np.float64, order="C")
            kernel = fitting.starting_kernel(self.kernel, link, points, bool(self.optimize))
            searches = bool(self.optimize) and get_theta(kernel).size > 0

            # What decides the meaning of theta, which a warm start carries over.
            n_features = points.shape[1]
            draft._layout = (convert_kernel(self.kernel, n_features), link, searches, n_features)
            is_warm = self.warm_start and getattr(self, "_layout", None) == draft._layout
            job = Job(
                points,
                labels,
                link,
                kernel,
                start=get_theta(self.kernel_ if is_warm else kernel) if searches else None,
                n_restarts=self.n_restarts_optimizer,
                random_state=self.random_state,
                threads=thread_count(self.n_threads),
                verbose=bool(self.verbose),
            )
            if method == "exact":
                found = job.fit_exactly(inference, int(self.n_draws))
            else:
                found = job.fit_inducing(int(self.n_inducing))
            if searches and self.kernel is not None:
                warn_of_unrelated_rows(kernel, found.model.kernel, points, job.threads)
            if not found.converged:
                warn_of_unsettled_sites(link)
            if inference == "sampling":
                fitting.warn_of_few_draws(found.effective_sample_size)
                draft.effective_sample_size_ = found.effective_sample_size
            elif hasattr(draft, "effective_sample_size_"):
                del draft.effective_sample_size_
            draft._model, draft.kernel_ = found.model, found.model.kernel
            draft.log_marginal_likelihood_value_ = found.log_evidence
            draft.inference_, draft.method_ = inference, method
        return self
