"""The Gaussian posterior that Laplace's method, EP and the variational method share.

Each replaces the likelihood of row i by a site of precision τᵢ and shift νᵢ. With
S = diag(τ), the posterior has the covariance Σ = (K⁻¹ + S)⁻¹ and the mean μ = Σν = Kα. All of it
comes from the factor of B = I + S^½ K S^½, whose eigenvalues are at least 1 even if K is singular
(Rasmussen and Williams 2006, section 3.4.3).
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramian._checks.points import row_chunks
from gramian._operators.grams import outer, scaled, squared_norms
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats
from gramian.gp._factorisation import factor_bytes, factorise
from gramian.gp._likelihoods.sites import Sites
from gramian.kernels import Kernel

# Where τᵢΣᵢᵢ is below this, 1 - (B⁻¹)ᵢᵢ has too few digits left to give Σᵢᵢ.
_FAINT_SITE = 1e-7
_MOST_STORED_ROWS = 5000
_NOT_A_COVARIANCE = (
    "The kernel is not positive semi-definite on these rows, or its values are too large for "
    "float64. Use another kernel, such as Matern, a smaller amplitude, or scaled features."
)


class Prior:
    """The kernel on the training rows. `count` is a bar's, and hears of each posterior."""

    def __init__(
        self, kernel: Kernel, X: Floats, threads: int, count: Callable[[str], None] | None = None
    ) -> None:
        self.X, self.count = X, count
        self.threads = threads
        self.against = kernel._bind(X, threads)
        self.gram = self.against(None)
        if kernel._encoding() and len(X) <= _MOST_STORED_ROWS:  # Its entries are costly.
            n_bytes = 8 * len(X) ** 2 + 2 * factor_bytes(len(X))  # with the factors that follow
            require_memory(n_bytes, f"The kernel on {len(X):,} rows", "Use fewer rows.")
            self.gram = _core.stored_gram(_core.matrix(self.gram, threads=threads))
        self.variance = _core.diagonal(self.gram, threads=threads)
        if self.variance.min() < 0:
            raise np.linalg.LinAlgError(_NOT_A_COVARIANCE)

    def times(self, vectors: Floats) -> Floats:
        """Multiply K by a vector, or by each row of a matrix."""
        product = _core.combine(self.gram, np.atleast_2d(vectors), threads=self.threads)
        return product.T.reshape(vectors.shape)


class SitePosterior:
    """The prior times the sites. Making one costs a factorisation, and so does its `variance`."""

    def __init__(self, prior: Prior, sites: Sites) -> None:
        self.prior = prior
        self.sites = sites
        self._strength = sites.precision * prior.variance
        self.root = sites.root(prior.variance)
        balanced = _core.product_gram(prior.gram, outer(self.root))
        try:
            self.factor, jitter = factorise(balanced, np.ones(len(self.root)), prior.threads)
        except np.linalg.LinAlgError as error:
            raise np.linalg.LinAlgError(_NOT_A_COVARIANCE) from error
        if jitter:  # which would mean that the I in B is lost in rounding
            raise np.linalg.LinAlgError(_NOT_A_COVARIANCE)
        if prior.count:
            prior.count("")

    @cached_property
    def weights(self) -> Floats:
        """α."""
        # α = ν - S^½ B⁻¹ S^½ K ν cancels at strong sites, and α = S^½ B⁻¹ S^-½ ν divides by 0 at
        # weak ones. As α is linear in ν, each site can take the form that suits it.
        is_strong = self._strength > 1
        weak = np.where(is_strong, 0, self.sites.shift)
        strong = np.divide(self.sites.shift, self.root, out=np.zeros_like(weak), where=is_strong)
        return weak + self.root * self.solve(strong - self.root * self.prior.times(weak))

    @cached_property
    def mean(self) -> Floats:
        """μ."""
        return self.prior.times(self.weights)

    @cached_property
    def cavity_share(self) -> Floats:
        """(B⁻¹)ᵢᵢ = 1 - τᵢΣᵢᵢ, the share of row i's precision that its own site doesn't give."""
        return self.factor.inverse_diagonal(threads=self.prior.threads)

    @cached_property
    def variance(self) -> Floats:
        """The diagonal of Σ."""
        own_share = 1 - self.cavity_share
        is_faint = own_share < _FAINT_SITE
        if own_share.min() < -_FAINT_SITE:
            raise np.linalg.LinAlgError(_NOT_A_COVARIANCE)
        variance = own_share / np.where(is_faint, 1, self.sites.precision)
        faint = np.flatnonzero(is_faint)
        for chunk in row_chunks(self.prior.X[faint], extra_bytes_per_row=8 * len(variance)):
            rows = faint[chunk]
            cross = self.prior.against(self.prior.X[rows])
            explained = whiten(self.factor, self.root, cross, self.prior.threads)
            variance[rows] = self.prior.variance[rows] - squared_norms(explained)
            del explained  # or two chunks would be held
        return np.maximum(variance, np.finfo(np.float64).eps * self.prior.variance)

    def solve(self, vectors: Floats) -> Floats:
        """Multiply B⁻¹ by a vector, or by each row of a matrix."""
        columns = _core.stored_gram(np.atleast_2d(vectors).T)
        return self.factor.solve(columns, threads=self.prior.threads).reshape(vectors.shape)

    def evidence_by_kernel(self) -> _core.Gram:
        """Return ½(ααᵀ - S^½ B⁻¹ S^½), the log evidence's derivative by K while the sites stay."""
        inverse = self.factor.inverse(threads=self.prior.threads)
        precision = _core.product_gram(inverse, outer(self.root, -self.root))
        return scaled(_core.sum_gram(outer(self.weights), precision), 0.5)


def whiten(factor: _core.Cholesky, root: Floats, cross: _core.Gram, threads: int) -> Floats:
    """Return V = (L⁻¹ S^½ cross)ᵀ. The sites lower the covariance of its columns by VVᵀ."""
    columns = _core.product_gram(cross, outer(root, np.ones(cross.shape[1])))
    return factor.solve_lower(columns, threads=threads)


class Approximation(NamedTuple):
    """What an inference method found for one latent function."""

    posterior: SitePosterior
    log_evidence: float
    converged: bool
