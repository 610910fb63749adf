"""Elliptical slice sampling (Murray, Adams and MacKay 2010) of the latent values.

The posterior is written as q(f) times Πᵢ p(yᵢ | fᵢ) / siteᵢ(fᵢ), where q is EP's Gaussian. The
ellipses are drawn from q, which is much closer to the posterior than the prior is. The chains'
target is the true posterior, however good q may be.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import fft
from tqdm import tqdm

from gramian._checks.points import row_chunks
from gramian._runtime import _core
from gramian._runtime.types import Floats
from gramian.gp._exact.site_posterior import Prior, SitePosterior
from gramian.gp._factorisation import factorise
from gramian.gp._likelihoods import Link

# The chains advance together, so that a step is a few matrix products.
N_CHAINS = 16
_STEPS_PER_DRAW = 5
_LEAST_WARM_UP = 200
_MAX_SHRINKS = 100
_NUGGET = 1e-10


def factorise_prior(prior: Prior) -> _core.Cholesky:
    """Factorise K, which is often singular, with a nugget too small to matter."""
    nugget = _NUGGET * np.maximum(prior.variance, _NUGGET * (prior.variance.max() or 1))
    return factorise(prior.gram, nugget, prior.threads)[0]


def sample(
    guide: SitePosterior,
    prior_factor: _core.Cholesky,
    likelihood: Link,
    y: Floats,
    n_draws: int,
    rng: np.random.Generator,
    *,
    verbose: bool,
) -> Floats:
    """Return at least `n_draws` latent vectors, in the shape (draws per chain, chains, rows)."""
    precision, shift = guide.sites

    def log_ratio(offsets: Floats) -> Floats:
        latent = guide.mean + offsets
        log_sites = latent * (shift - precision * latent / 2)
        return np.asarray((likelihood.log_density(y, latent) - log_sites).sum(axis=1))

    draws = np.empty((math.ceil(n_draws / N_CHAINS), N_CHAINS, len(y)))
    n_steps = len(draws) * _STEPS_PER_DRAW
    offsets = _draw_offsets(guide, prior_factor, rng)
    heights = log_ratio(offsets)
    warm_up = max(n_steps // 2, _LEAST_WARM_UP)
    steps = range(-warm_up, n_steps)
    for step in tqdm(steps, desc="Sampling", unit="step") if verbose else steps:
        _slice_step(offsets, heights, _draw_offsets(guide, prior_factor, rng), log_ratio, rng)
        if step >= 0 and step % _STEPS_PER_DRAW == 0:
            draws[step // _STEPS_PER_DRAW] = guide.mean + offsets
    return draws


def _draw_offsets(
    guide: SitePosterior, prior_factor: _core.Cholesky, rng: np.random.Generator
) -> Floats:
    """Draw from N(0, Σ) for each chain, by conditioning a draw of the prior (Matheron's rule)."""
    prior, root = guide.prior, guide.root
    white, noise = rng.standard_normal((2, N_CHAINS, len(root)))
    free = prior_factor.multiply_lower(_core.stored_gram(white.T), threads=prior.threads)
    return free - prior.times(root * guide.solve(root * free + noise))


def _slice_step(
    offsets: Floats,
    heights: Floats,
    axes: Floats,
    log_ratio: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> None:
    """Move each chain along its ellipse, updating `offsets` and their `heights` in place."""
    levels = heights - rng.standard_exponential(N_CHAINS)
    chains = np.arange(N_CHAINS)
    angles = rng.uniform(0, 2 * math.pi, N_CHAINS)
    low, high = angles - 2 * math.pi, angles
    # The bracket closes on the current point, so a chain that runs out of tries rightly stays.
    for _ in range(_MAX_SHRINKS):
        trials = np.cos(angles)[:, None] * offsets[chains] + np.sin(angles)[:, None] * axes[chains]
        trial_heights = log_ratio(trials)
        done = trial_heights >= levels[chains]
        offsets[chains[done]], heights[chains[done]] = trials[done], trial_heights[done]
        if done.all():
            return
        low = np.where(angles < 0, angles, low)[~done]
        high = np.where(angles < 0, high, angles)[~done]
        chains = chains[~done]
        angles = low + (high - low) * rng.random(len(chains))


def effective_sample_sizes(draws: Floats) -> Floats:
    """Return, for each row, the number of independent draws that would give as good a mean.

    The autocorrelations count the differences between chains too, and are summed in pairs while
    those are positive and falling (Geyer's initial monotone sequence).
    """
    length, n_chains, n_rows = draws.shape
    sizes = np.empty(n_rows)
    for rows in row_chunks(draws[0].T, extra_bytes_per_row=64 * length * n_chains):
        means = draws[..., rows].mean(axis=0)
        power = np.abs(fft.rfft(draws[..., rows] - means, 2 * length, axis=0)) ** 2
        covariances = fft.irfft(power.mean(axis=1), axis=0)[: length - length % 2] / length
        between = means.var(axis=0, ddof=1)
        total = np.maximum(covariances[0] + between, np.finfo(np.float64).tiny)
        correlations = (covariances + between) / total
        pairs = np.minimum.accumulate(np.maximum(correlations[::2] + correlations[1::2], 0))
        sizes[rows] = length * n_chains / np.maximum(2 * pairs.sum(axis=0) - 1, 1)
    return sizes
