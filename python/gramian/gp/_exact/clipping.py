"""The part of the evidence's gradient that comes from clipped sites.

A clipped site doesn't match its variance, so the evidence E has a derivative g by the variances v
of the Gaussians (m, v) under which the sites are fitted. Those move with K, directly and through
every site. With M = I - SΣ, and a site's pull e = ν - τμ taken at constant μ,

    dμ = Mᵀ dK α + Σ de,        diag dΣ = diag(Mᵀ dK M) - (Σ ∘ Σ) dτ.

A marginal has dm = dμ and dv = diag dΣ. A cavity has dv = diag dΣ / b² and dm = dμ / b - α dv, with
b = diag B⁻¹, and its own site left out of the sums. The sites in turn follow (m, v). One linear
solve with the transpose of this loop gives gᵀdv for every dK at once.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres
from sklearn.utils import gen_batches

from gramian._operators.stored import row_products
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._exact.site_posterior import SitePosterior, whiten
from gramian.gp._factorisation import factor_bytes
from gramian.gp._likelihoods.sites import Sites

_DIFFERENCE = 1e-6
_PRODUCT_ROWS = 384
_PANEL_BYTES_PER_ROW = 16_000  # in which the core multiplies


def clipping_bytes(n_rows: int) -> int:
    """Return the memory of three full matrices, beside the factor and its inverse."""
    return 24 * n_rows**2 + _PANEL_BYTES_PER_ROW * n_rows + 2 * factor_bytes(n_rows)


def clipping_term(
    posterior: SitePosterior,
    match: Callable[[Floats, Floats], Sites],
    mean: Floats,
    variance: Floats,
    by_variance: Floats,
    *,
    uses_cavity: bool,
) -> _core.Gram:
    """Return the derivative by K of ``by_variance @ variance``, as the sites follow `match`."""
    n_rows = len(mean)
    covariance = _covariance(posterior)
    transfer = -posterior.sites.precision[:, None] * covariance
    np.fill_diagonal(transfer, posterior.cavity_share)
    np.fill_diagonal(covariance, 0 if uses_cavity else posterior.variance)
    squares = covariance**2
    share, drift = (posterior.cavity_share, posterior.weights) if uses_cavity else (1.0, 0.0)

    # The unknowns are derivatives by m/√v and log v, which are all of one size.
    units = np.array([np.sqrt(variance), variance])
    inverse_units = np.divide(1, units, out=np.zeros_like(units), where=units > 0)
    responses = [_response(match, mean, variance, step) for step in np.eye(2)[..., None] * units]
    precision_response, shift_response = np.swapaxes(responses, 0, 1)
    pull_response = shift_response - precision_response * posterior.mean

    def by_marginals(unknowns: Floats) -> tuple[Floats, Floats]:
        by_m, by_v = unknowns.reshape(2, n_rows) * inverse_units
        return by_m / share, (by_v - drift * by_m) / share**2

    def without_feedback(unknowns: Floats) -> Floats:
        by_mean, by_diagonal = by_marginals(unknowns)
        by_pull, by_precision = covariance @ by_mean, -(squares @ by_diagonal)
        feedback = pull_response * by_pull + precision_response * by_precision
        return np.asarray(unknowns - feedback.ravel())

    loop = LinearOperator((2 * n_rows, 2 * n_rows), without_feedback, dtype=np.float64)
    source = np.concatenate([np.zeros(n_rows), by_variance * variance])
    # The default relative tolerance, 1e-5, is about as good as the fixed point itself.
    unknowns, failed = gmres(loop, source, atol=1e-9, restart=200, maxiter=5)
    if failed:
        raise np.linalg.LinAlgError(
            "The evidence has no gradient here, as the sites are not at a stable fixed point. "
            "Use a larger label_noise, or link='probit'."
        )
    by_mean, by_diagonal = by_marginals(np.asarray(unknowns, dtype=np.float64))

    # The two matrices that have served are reused, and the product is made a few rows at a time.
    term, weighted = covariance, np.multiply(transfer, by_diagonal, out=squares)
    for rows in gen_batches(n_rows, _PRODUCT_ROWS):
        term[rows] = row_products(weighted[rows], transfer, posterior.prior.threads)
    pair = np.column_stack([transfer @ by_mean, posterior.weights])
    term += np.matmul(pair, pair[:, ::-1].T / 2, out=squares)
    return _core.stored_gram(term)


def _covariance(posterior: SitePosterior) -> Floats:
    prior = posterior.prior
    explained = whiten(posterior.factor, posterior.root, prior.gram, prior.threads)
    covariance = _core.matrix(prior.gram, threads=prior.threads)
    covariance -= row_products(explained, explained, prior.threads)
    return covariance


def _response(
    match: Callable[[Floats, Floats], Sites], mean: Floats, variance: Floats, direction: Floats
) -> Floats:
    """Differentiate each site, a function of two numbers, by a central difference."""
    by_mean, by_variance = _DIFFERENCE * direction
    above = np.array(match(mean + by_mean, variance + by_variance))
    below = np.array(match(mean - by_mean, variance - by_variance))
    return (above - below) / (2 * _DIFFERENCE)
