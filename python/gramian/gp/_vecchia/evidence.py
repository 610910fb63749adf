"""Vecchia's restricted likelihood, with its gradient and Fisher information.

Each term whitens one row of the basis H and the targets Y, given its neighbours. With A the sum of
the whitened rows' outer products, generalised least squares gives β = A_HH⁻¹ A_HY. For t targets,

    −2 log L = tr(A_YY − A_YH β) + t (Σ log variances + log|A_HH| − log|HᵀH| + (n − p) log 2π).
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramian._optimise import Evaluation, require_finite
from gramian._runtime import _core
from gramian._runtime.memory import require_memory
from gramian._runtime.types import Floats, Indices
from gramian.gp._factorisation import JITTERS, explain_indefinite
from gramian.gp._likelihoods.gaussian import Gaussian
from gramian.gp._observations import Observations
from gramian.gp._observations.pooling import Pooled
from gramian.gp._search import Hyperparameters
from gramian.gp._trend import Trend
from gramian.gp._vecchia.formula import KernelFormula
from gramian.gp._vecchia.neighbours import Terms
from gramian.kernels._theta import get_theta

# How the core divides the terms among its tasks.
_MOST_TASKS, _LEAST_TASK = 128, 32
_STEP = 1e-3  # in the logarithm of the noise


class Estimate(NamedTuple):
    """The likelihood at some θ. The covariance of β is ``beta_spread @ beta_spread.T``."""

    evaluation: Evaluation
    beta: Floats
    beta_spread: Floats
    jitter: float


class Evidence:
    """The marginal likelihood of `data`, whose rows are taken in this `order`."""

    def __init__(self, data: Observations, trend: Trend, order: Indices) -> None:
        ordered = data[order]
        self.X, self._order, self._data, self._level = ordered.X, order, ordered, trend.level
        # An orthonormal basis, and targets without their least-squares fit, keep A's digits.
        Q, R = np.linalg.qr(trend.basis(self.X))
        Y = ordered.Y - trend.level
        self._from_orthonormal, self._least_squares = np.linalg.inv(R), Q.T @ Y
        self._values = np.hstack([Q, Y - Q @ self._least_squares])

    def evaluate(
        self,
        hyperparameters: Hyperparameters[Gaussian],
        terms: Terms,
        threads: int,
        *,
        differentiate: bool,
    ) -> Estimate:
        """Sum the terms, with the least jitter that lets them, or raise a `LinAlgError`."""
        if not isinstance(self._data, Pooled):
            return self._estimate(hyperparameters, self._values, terms, threads, differentiate)
        found, likelihood = (
            self._pooled(hyperparameters, terms, threads, differentiate),
            hyperparameters.likelihood,
        )
        if differentiate and likelihood.is_learned:
            # The core differentiates by a variance that all rows share, but sites have unlike ones.
            noises = (
                replace(likelihood, noise=likelihood.noise * math.exp(step))
                for step in (_STEP, -_STEP)
            )
            above, below = (
                self._pooled(
                    replace(hyperparameters, likelihood=each), terms, threads, False
                ).evaluation.value
                for each in noises
            )
            found.evaluation.gradient[-1] = (above - below) / (2 * _STEP)
        return found

    def _pooled(
        self, at: Hyperparameters[Gaussian], terms: Terms, threads: int, differentiate: bool
    ) -> Estimate:
        """Estimate from the sites' means, and add their scatter."""
        noise, Q = at.likelihood.noise, self._values[:, : len(self._least_squares)]
        sites = self._data.weighted(noise)
        values = np.hstack([Q, sites.Y - self._level - Q @ self._least_squares])
        found, scatter = self._estimate(at, values, terms, threads, differentiate), sites.scatter(Q)
        value, gradient, information = found.evaluation
        if differentiate and at.likelihood.is_learned:
            # A site has about this share of the noise. The information only steers the steps.
            shares, share = np.bincount(sites.sites) ** -1.0, np.ones(len(gradient))
            precisions = sites.variances(noise).min() / sites.variances(noise)
            share[-1] = np.linalg.norm(shares * precisions) / np.linalg.norm(precisions)
            information = np.outer(share, share) * information
            information[-1, -1] += scatter.information
        evaluation = Evaluation(value + scatter.log_likelihood, gradient, information)
        return found._replace(evaluation=evaluation)

    def _estimate(
        self,
        hyperparameters: Hyperparameters[Gaussian],
        values: Floats,
        terms: Terms,
        threads: int,
        differentiate: bool,
    ) -> Estimate:
        (log_variances, moments, information), jitter = self._sums(
            hyperparameters, values, terms, threads, differentiate
        )
        p, n_targets = self._least_squares.shape
        A_HH, A_HY, A_YY = moments[:, :p, :p], moments[:, :p, p:], moments[:, p, p:].sum(axis=1)
        spread = np.linalg.inv(np.linalg.cholesky(A_HH[0])).T
        covariance = spread @ spread.T
        beta = covariance @ A_HY[0]
        # At the best β this is the misfit, and its layers after the first are the derivatives.
        misfit = A_YY - 2 * np.tensordot(A_HY, beta) + np.tensordot(A_HH, beta @ beta.T)
        volume = log_variances + np.tensordot(A_HH, covariance)
        volume[0] = log_variances[0] - 2 * np.log(spread.diagonal()).sum()
        volume[0] += (len(self.X) - p) * math.log(2 * math.pi)
        layers = -(misfit + n_targets * volume) / 2
        require_finite(layers)

        # The core's last parameter is the noise itself, where θ has its logarithm, if it is free.
        to_theta = np.eye(len(information))
        to_theta[-1:] *= hyperparameters.likelihood.noise
        to_theta = to_theta[: len(hyperparameters.theta)]
        information = n_targets * to_theta @ information @ to_theta.T
        return Estimate(
            Evaluation(float(layers[0]), to_theta @ layers[1:], information),
            self._from_orthonormal @ (self._least_squares + beta),
            self._from_orthonormal @ spread,
            jitter,
        )

    def _sums(
        self,
        hyperparameters: Hyperparameters[Gaussian],
        values: Floats,
        terms: Terms,
        threads: int,
        differentiate: bool,
    ) -> tuple[tuple[Floats, Floats, Floats], float]:
        kernel, rows = hyperparameters.kernel, terms.rows
        formula = KernelFormula(kernel, self.X[0])
        table = formula.table(self.X)
        layers = 1 + differentiate * (1 + len(get_theta(kernel)))
        n_sums = layers * (layers + (len(self._least_squares) + 1) * values.shape[1])
        # Each task of the core keeps its own sums, and each thread has them in up to 8 lanes.
        copies = min(_MOST_TASKS, 1 + len(rows) // _LEAST_TASK) + 8 * threads
        require_memory(
            8 * n_sums * copies,
            "Vecchia's likelihood for so many hyperparameters, terms of the mean and targets",
            "Name fewer columns in mean_dims, or use a kernel with one length scale.",
        )
        for share in (0.0, *JITTERS):
            try:
                jitter = share and share * kernel._typical_variance(self.X)
                noise = hyperparameters.likelihood.variances(self._data, jitter)
                blocks = _core.Neighbourhoods(
                    formula.core, table, noise, table[rows], noise[rows], terms.neighbours
                )
                return blocks.vecchia_sums(
                    values,
                    values[rows],
                    n_basis=len(self._least_squares),
                    weights=terms.weights,
                    differentiate=differentiate,
                    threads=threads,
                ), jitter
            except _core.NotPositiveDefiniteError as error:
                term = error.args[1]
            except ValueError as overflow:
                raise np.linalg.LinAlgError(*overflow.args) from None
        # The core names the term, but the row at fault may be any in its block.
        block = np.append(rows[term], terms.neighbours[term])
        block = block[block >= 0]
        variances = kernel.diag(self.X[block]) + noise[block]
        culprit = variances.argmin() if variances.min() <= 0 else 0
        row, variance = self._order[block[culprit]], variances[culprit]
        if isinstance(self._data, Pooled):  # whose readings have kept the caller's order
            row = np.argmax(self._data.sites == block[culprit])
        raise np.linalg.LinAlgError(explain_indefinite(row, variance, jitter, place="around"))
