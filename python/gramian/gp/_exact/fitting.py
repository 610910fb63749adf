"""The steps of a classifier's fit, before and after the search for hyperparameters."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from gramian._runtime.memory import chunk_bytes, require_memory
from gramian._runtime.types import Floats, Indices
from gramian.gp._exact.clipping import clipping_bytes
from gramian.gp._exact.evidence import Evidence, Problem, pose
from gramian.gp._exact.latent import GaussianLatent, Latent, SampledLatent
from gramian.gp._exact.sampling import effective_sample_sizes, factorise_prior, sample
from gramian.gp._exact.site_posterior import Prior
from gramian.gp._factorisation import factor_bytes, require_exact_memory
from gramian.gp._likelihoods.links import Link, Logistic, Probit, Threshold
from gramian.gp._sklearn_kernels import convert_kernel
from gramian.kernels import Kernel
from gramian.kernels._theta import prepare_kernel

# A latent deviation of 2 spans the useful range of both smooth links.
_LATENT_VARIANCE = 4.0
_FEW_EFFECTIVE_DRAWS = 100


class Inferred(NamedTuple):
    """The posterior at the final kernel. The sample size is infinite without sampling."""

    latents: list[Latent]
    log_evidence: float
    converged: bool
    effective_sample_size: float


def make_link(name: str, label_noise: float) -> Link:
    """Return the link of this name."""
    return {"probit": Probit(), "logistic": Logistic(), "threshold": Threshold(label_noise)}[name]


def against_the_rest(labels: Indices) -> NDArray[np.int8]:
    """Return a row of ±1 for each class, or of two classes only for the second."""
    n_classes = labels.max() + 1
    positives = np.array([1]) if n_classes == 2 else np.arange(n_classes)
    return np.where(labels == positives[:, np.newaxis], np.int8(1), np.int8(-1))


def pose_problems(inference: str, link: Link, labels: Indices) -> list[Problem]:
    """Pair the inference method with each row of `against_the_rest`."""
    return [pose(inference, link, signs.astype(np.float64)) for signs in against_the_rest(labels)]


def starting_kernel(kernel: Any, link: Link, X: Floats, optimize: bool) -> Kernel:
    """Complete the user's kernel from the data."""
    converted, white_noise = convert_kernel(kernel, X.shape[1])
    if white_noise is not None:
        raise ValueError(
            "A classifier's noise is in its link, so remove the WhiteKernel. With link='probit', "
            "latent noise of variance s is the same as dividing the kernel by 1 + s."
        )
    return prepare_kernel(
        converted,
        X,
        variance=_LATENT_VARIANCE,
        optimize=optimize,
        learn_amplitude=not isinstance(link, Threshold),
    )


def require_fit_memory(
    n_rows: int, n_problems: int, link: Link, with_gradient: bool, n_draws: int, *, packed: int
) -> None:
    """Raise a MemoryError unless each stage of a fit has room, beside the `packed` points."""
    working = (1 + with_gradient) * packed + chunk_bytes(8 * n_rows**2)  # for the sites' variances
    require_exact_memory(n_rows, with_inverse=with_gradient, beside=working)
    if with_gradient and isinstance(link, Threshold):
        require_memory(
            clipping_bytes(n_rows) + working,
            f"Learning hyperparameters with link='threshold' on {n_rows:,} rows",
            "Learn them on a subset of the rows, then pass that kernel_ with optimize=False.",
        )
    if n_draws:
        diagnosis = chunk_bytes(64 * n_rows * n_draws)
        draws = 8 * n_rows * n_draws * (n_problems + 1)
        require_memory(
            2 * factor_bytes(n_rows) + draws + max(working, diagnosis),
            f"Keeping {n_draws:,} draws of {n_problems:,} function(s) on {n_rows:,} rows",
            "Use a smaller n_draws, fewer rows, or inference='ep'.",
        )
    else:
        require_memory(
            factor_bytes(n_rows) * n_problems + working,
            f"A factor for each of {n_problems:,} classes on {n_rows:,} rows",
            "Use method='inducing', fewer rows or classes, or SVC(probability=True).",
        )


def infer(
    prior: Prior, evidence: Evidence, n_draws: int, random_state: Any, verbose: bool
) -> Inferred:
    """Approximate each problem's posterior, and sample it too unless `n_draws` is 0."""
    if n_draws:
        prior_factor = factorise_prior(prior)
        rng = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1, size=4))
    latents: list[Latent] = []
    total, all_converged, sample_size = 0.0, True, math.inf
    for index, problem in enumerate(evidence.problems):
        posterior, log_evidence, converged = evidence.approximate(prior, index)
        total += log_evidence
        all_converged &= converged
        if n_draws:
            draws = sample(
                posterior, prior_factor, problem.link, problem.signs, n_draws, rng, verbose=verbose
            )
            sample_size = min(sample_size, float(effective_sample_sizes(draws).min()))
            latents.append(SampledLatent(posterior, prior_factor, draws))
            del posterior, draws  # or the next class would have to fit beside them
        else:
            latents.append(GaussianLatent(posterior))
    return Inferred(latents, total / len(latents), all_converged, sample_size)


def warn_of_few_draws(effective_sample_size: float) -> None:
    """Warn the caller of ``fit`` if the chains have mixed badly."""
    if effective_sample_size < _FEW_EFFECTIVE_DRAWS:
        warnings.warn(
            f"The effective sample size is only {effective_sample_size:.0f}, so the probabilities "
            "may be inaccurate. Raise n_draws, or use inference='ep'.",
            ConvergenceWarning,
            stacklevel=3,
        )
