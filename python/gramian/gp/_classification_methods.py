"""The classifier's two methods: the choice between them, and a fit by each."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from gramian._optimise.lbfgsb import fixed_seed, maximise
from gramian._runtime.progress import evaluation_bar
from gramian._runtime.types import Floats, Indices
from gramian.gp._exact import fitting
from gramian.gp._exact.evidence import Evidence
from gramian.gp._exact.model import Model
from gramian.gp._exact.site_posterior import Prior
from gramian.gp._inducing.basis import Basis
from gramian.gp._inducing.evidence import (
    InducingEvidence,
    require_classifier_memory,
    require_differentiable,
)
from gramian.gp._inducing.latent import InducingModel
from gramian.gp._likelihoods.links import Link, SmoothLink
from gramian.kernels import Kernel
from gramian.kernels._theta import theta_bounds, with_theta

_MOST_EXACT_ROWS = 5000


def refuse_vecchia(method: Any) -> None:
    """Explain why the regressor's third method is missing, to someone who asks for it."""
    if isinstance(method, str) and method == "vecchia":
        raise ValueError(
            "method='vecchia' is for regression only: it conditions each row on its neighbours' "
            "Gaussian observations, and labels are not Gaussian. Use method='inducing'."
        )


def choose_method(method: str, inference: str, link: Link, n_rows: int) -> tuple[str, str]:
    """Return the method and the inference that the estimator's parameters come to."""
    is_variational = inference in ("auto", "variational")
    if method == "inducing" and not is_variational:
        raise ValueError(
            f"inference={inference!r} needs method='exact': with inducing points, the posterior is "
            "the one that maximises a variational bound. Use inference='auto' or 'variational'."
        )
    is_supported = is_variational and isinstance(link, SmoothLink)
    if method == "inducing" or (method == "auto" and n_rows > _MOST_EXACT_ROWS and is_supported):
        return "inducing", "variational"
    return "exact", "ep" if inference == "auto" else inference


class Fitted(NamedTuple):
    """The result of either method. The sample size is infinite without sampling."""

    model: Model | InducingModel
    log_evidence: float
    converged: bool
    effective_sample_size: float


@dataclass(frozen=True)
class Job:
    """What both methods are told. The kernel is learned from the θ `start`, unless that is None."""

    X: Floats
    labels: Indices
    link: Link
    kernel: Kernel
    start: Floats | None
    n_restarts: int
    random_state: Any
    threads: int
    verbose: bool

    def fit_exactly(self, inference: str, n_draws: int) -> Fitted:
        """Fit on the whole kernel matrix."""
        n_draws = n_draws if inference == "sampling" else 0
        evidence = self._exact_evidence(inference, n_draws)
        kernel = self.kernel if self.start is None else self._learn_exactly(evidence, self.start)
        with evaluation_bar("Posterior", verbose=self.verbose) as count:
            prior = Prior(kernel, self.X, self.threads, count)
            found = fitting.infer(prior, evidence, n_draws, self.random_state, self.verbose)
        model = Model(self.X, kernel, self.link, [*evidence.problems], found.latents)
        return Fitted(model, found.log_evidence, found.converged, found.effective_sample_size)

    def fit_inducing(self, n_inducing: int) -> Fitted:
        """Fit on at most `n_inducing` points."""
        if self.start is not None:
            require_differentiable(self.link)
        require_classifier_memory(len(self.X), self._n_problems, n_inducing)
        seed = fixed_seed(self.random_state)
        signs, threads = fitting.against_the_rest(self.labels), self.threads
        evidence = InducingEvidence(self.X, self.link, signs, threads, verbose=self.verbose)
        if self.start is None:
            kernel = self.kernel
        elif len(self.X) <= n_inducing:  # where the bound is that of the exact method
            kernel = self._learn_exactly(self._exact_evidence("variational", 0), self.start)
        else:
            kernel = evidence.learn(
                self.kernel, self.start, n_inducing, seed, self.n_restarts, self.random_state
            )
        basis = Basis.chosen(kernel, self.X, n_inducing, seed, threads)
        posteriors, bound, _, converged = evidence.evaluate(basis, seed, with_gradient=False)
        model = InducingModel.of(self.X, signs, self.link, posteriors)
        return Fitted(model, bound, converged, math.inf)

    @property
    def _n_problems(self) -> int:
        n_classes = int(self.labels.max()) + 1
        return 1 if n_classes == 2 else n_classes

    def _exact_evidence(self, inference: str, n_draws: int) -> Evidence:
        searches = self.start is not None
        packed = self.kernel._packed_bytes(self.X, self.threads)
        fitting.require_fit_memory(
            len(self.X), self._n_problems, self.link, searches, n_draws, packed=packed
        )
        problems = fitting.pose_problems(inference, self.link, self.labels)
        return Evidence(self.X, problems, None, self.threads)

    def _learn_exactly(self, evidence: Evidence, start: Floats) -> Kernel:
        best = maximise(
            partial(evidence.objective, self.kernel),
            start,
            theta_bounds(self.kernel),
            n_restarts=self.n_restarts,
            random_state=self.random_state,
            verbose=self.verbose,
            title="Hyperparameters",
        )
        return with_theta(self.kernel, best)
