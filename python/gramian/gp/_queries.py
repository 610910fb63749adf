"""Questions put to a regression's posterior, in bounded memory where the answer allows it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import gen_batches

from gramian._checks.points import row_chunks
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.progress import with_row_bar
from gramian._runtime.types import Floats
from gramian.gp._conjugate import ConjugatePosterior
from gramian.gp._factorisation import factor_bytes, factorise
from gramian.kernels import Kernel

# A triangular solve reads the whole factor for each chunk, so it needs many queries to be fast.
_LEAST_SOLVED_ROWS, _SOLVED_BYTES = 480, 32_000_000
# A posterior covariance is a difference, whose rounding error follows the prior variance.
_DRAW_NUGGETS = (1e-12, 1e-10, 1e-8, 1e-6)


def means(posterior: ConjugatePosterior, X: NDArray[Any], threads: int, *, verbose: bool) -> Floats:
    """Return the latent means, of shape (queries, targets)."""
    chunks = row_chunks(X, extra_bytes_per_row=8 * posterior.data.Y.shape[1])
    rows = with_row_bar(chunks, "Means", len(X), verbose=verbose)
    return np.concatenate([posterior.mean(_floats(X[chunk]), threads) for chunk in rows])


def means_and_variances(
    posterior: ConjugatePosterior, X: NDArray[Any], threads: int, *, verbose: bool
) -> tuple[Floats, Floats]:
    """Return the latent means, and the variances, which all targets share."""
    both = partial(posterior.mean_and_variance, threads=threads)
    return _in_chunks(both, posterior, X, "Variances", verbose=verbose)


def covariance(
    posterior: ConjugatePosterior, X: NDArray[Any], n_targets: int, threads: int
) -> Floats:
    """Return the latent covariance, if so many targets have room."""

    def require_room() -> None:
        require_memory(
            8 * len(X) ** 2 * (1 + n_targets),
            f"The covariance of {len(X):,} points",
            "Use return_std=True, or pass fewer points.",
        )

    require_room()
    gram = posterior.covariance(_floats(X), threads)
    require_room()  # again, beside what that Gram holds
    matrix = _core.matrix(gram, threads=threads)
    del gram
    matrix += matrix.T
    matrix /= 2
    np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 0))
    return matrix


def gradients(
    posterior: ConjugatePosterior, X: NDArray[Any], threads: int, *, verbose: bool
) -> tuple[Floats, Floats]:
    """Return the gradients of the latent means, and of the deviation that all targets share."""

    def both(points: Floats) -> tuple[Floats, Floats]:
        deviation = np.sqrt(posterior.variance(points, threads))[:, np.newaxis]
        # Where the deviation is 0 it has a kink, and 0 is among its subgradients.
        divisor = np.where(deviation > 0, 2 * deviation, np.inf)
        of_mean = posterior.mean_gradient(points, threads)
        return of_mean, posterior.variance_gradient(points, threads) / divisor

    return _in_chunks(both, posterior, X, "Gradients", verbose=verbose)


def centred_draws(
    kernel: Kernel,
    posterior: ConjugatePosterior | None,
    X: NDArray[Any],
    shape: tuple[int, ...],
    random: np.random.RandomState,
    threads: int,
) -> Floats:
    """Draw functions of mean 0 from `posterior` or else the prior, of shape (queries, *shape)."""
    n_draws = int(np.prod(shape, dtype=object))

    def require_room() -> None:
        require_memory(
            factor_bytes(len(X)) + 24 * len(X) * n_draws,
            f"Drawing {n_draws:,} function(s) at {len(X):,} points",
            "Pass fewer points, or draw fewer at a time.",
        )

    require_room()
    points = _floats(X)
    prior = kernel._bind(points, threads)(None)
    gram = prior if posterior is None else posterior.covariance(points, threads)
    require_room()  # again, beside what that Gram holds
    factor = _factorise_for_draws(gram, prior, threads)
    # One row for each draw, so that more draws from one seed begin with the same ones.
    normal = random.standard_normal((*shape[::-1], len(X))).reshape(n_draws, len(X))
    draws = factor.multiply_lower(_core.stored_gram(normal.T), threads=threads)
    return draws.reshape(*shape[::-1], len(X)).T


def _factorise_for_draws(gram: _core.Gram, prior: _core.Gram, threads: int) -> _core.Cholesky:
    """Factorise a covariance, which is singular for close points, with the least nugget."""
    size = np.abs(_core.diagonal(prior, threads=threads))
    *first, last = (np.maximum(share * size, np.finfo(np.float64).tiny) for share in _DRAW_NUGGETS)
    for nugget in first:
        with suppress(np.linalg.LinAlgError):
            return factorise(gram, nugget, threads)[0]
    return factorise(gram, last, threads)[0]


def _in_chunks(
    answer: Callable[[Floats], tuple[Floats, Floats]],
    posterior: ConjugatePosterior,
    X: NDArray[Any],
    title: str,
    *,
    verbose: bool,
) -> tuple[Floats, Floats]:
    """Ask for a few queries at a time, as each may take a number for every training row."""
    numbers = posterior.numbers_per_query + X.shape[1]
    step = max(_SOLVED_BYTES // (8 * numbers), _LEAST_SOLVED_ROWS)
    chunks = with_row_bar(gen_batches(len(X), step), title, len(X), verbose=verbose)
    first, second = zip(*(answer(_floats(X[chunk])) for chunk in chunks), strict=True)
    return np.concatenate(first), np.concatenate(second)


def _floats(X: NDArray[Any]) -> Floats:
    return np.asarray(X, dtype=np.float64)
