"""The tasks of Cholesky factorisation and the exact Gaussian processes."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from bench.datasets import Rows
from bench.job import Job


def _covariance(X: Any, length_scale: float, noise: float, out: Any = None) -> Any:
    """Fill the RBF kernel's matrix in place, so that no temporary sets the peak memory."""
    A = cdist(X, X, "sqeuclidean", out=out)
    A *= -0.5 / length_scale**2
    np.exp(A, out=A)
    A.flat[:: len(A) + 1] += noise
    return A


def _describe_factor(lower: Any) -> dict[str, Any]:
    return {"log_determinant": 2 * float(np.log(lower.diagonal()).sum())}


def _our_factorisation(train: Rows, _test: Rows, **kernel: float) -> Job:
    from gramian import _core
    from gramian._threads import thread_count

    gram, zeros = _core.stored_gram(_covariance(train.X, **kernel).T), np.zeros(len(train))
    return Job(
        lambda: _core.Cholesky(gram, zeros, threads=thread_count()),
        lambda factor: {"log_determinant": factor.log_determinant},
    )


def _dpotrf(train: Rows, _test: Rows, **kernel: float) -> Job:
    A = _covariance(train.X, **kernel)
    return Job(
        lambda: linalg.lapack.dpotrf(A.T, lower=True, clean=False, overwrite_a=True)[0],
        _describe_factor,
        reset=lambda: _covariance(train.X, **kernel, out=A),
    )


def _our_cholesky(train: Rows, _test: Rows, **kernel: float) -> Job:
    from gramian.linalg import cholesky

    A = _covariance(train.X, **kernel)
    return Job(lambda: cholesky(A), _describe_factor)


def _scipy_cholesky(train: Rows, _test: Rows, **kernel: float) -> Job:
    A = _covariance(train.X, **kernel)
    return Job(lambda: linalg.cholesky(A.T, lower=True), _describe_factor)


def _fit_job(build: Callable[[], Any], train: Rows, test: Rows) -> Job:
    def describe(model: Any) -> dict[str, Any]:
        likelihood = float(model.log_marginal_likelihood_value_)
        return {"log_likelihood": likelihood, "outputs": model.predict(test.X).tolist()}

    return Job(lambda: build().fit(train.X, train.y), describe)


def _our_fixed_fit(train: Rows, test: Rows, length_scale: float, noise: float) -> Job:
    from gramian import GaussianProcessRegressor
    from gramian.kernels import RBF

    settings = {"noise": noise, "mean": "zero", "optimize": False, "method": "exact"}
    return _fit_job(lambda: GaussianProcessRegressor(RBF(length_scale), **settings), train, test)


def _sklearn_fixed_fit(train: Rows, test: Rows, length_scale: float, noise: float) -> Job:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF

    settings = {"alpha": noise, "optimizer": None}
    return _fit_job(lambda: GaussianProcessRegressor(RBF(length_scale), **settings), train, test)


def _describe_gradient(value_and_gradient: tuple[Any, Any]) -> dict[str, Any]:
    value, gradient = value_and_gradient
    return {"log_likelihood": float(value), "gradient": np.asarray(gradient).tolist()}


def _gradient_job(model: Any, train: Rows, length_scale: float) -> Job:
    """Evaluate away from the fitted length scales, so that the fit's factor is of no use."""
    model.fit(train.X, train.y)
    theta = np.log([1.0, *[length_scale] * train.X.shape[1]])
    return Job(lambda: model.log_marginal_likelihood(theta, eval_gradient=True), _describe_gradient)


def _our_gradient(train: Rows, _test: Rows, length_scale: float, noise: float) -> Job:
    from gramian import GaussianProcessRegressor
    from gramian.kernels import RBF

    kernel = 1.0 * RBF(np.ones(train.X.shape[1]))
    settings = {"noise": noise, "mean": "zero", "optimize": False, "method": "exact"}
    return _gradient_job(GaussianProcessRegressor(kernel, **settings), train, length_scale)


def _sklearn_gradient(train: Rows, _test: Rows, length_scale: float, noise: float) -> Job:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF

    kernel = 1.0 * RBF(np.ones(train.X.shape[1]))
    model = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    return _gradient_job(model, train, length_scale)


def _gpytorch_gradient(train: Rows, _test: Rows, length_scale: float, noise: float) -> Job:
    import gpytorch
    import torch

    torch.set_default_dtype(torch.float64)
    X, y = torch.tensor(train.X), torch.tensor(train.y)
    # With exp as their transform, the raw parameters are the logarithms that the others use.
    logarithmic = gpytorch.constraints.Positive(transform=torch.exp, inv_transform=torch.log)
    rbf = gpytorch.kernels.RBFKernel(ard_num_dims=X.shape[1], lengthscale_constraint=logarithmic)
    kernel = gpytorch.kernels.ScaleKernel(rbf, outputscale_constraint=logarithmic)
    likelihood = gpytorch.likelihoods.GaussianLikelihood().requires_grad_(False)
    kernel.outputscale, rbf.lengthscale, likelihood.noise = 1.0, length_scale, noise

    def run() -> tuple[float, Any]:
        with gpytorch.settings.fast_computations(False, False, False):
            prior = gpytorch.distributions.MultivariateNormal(torch.zeros_like(y), kernel(X))
            value = likelihood(prior).log_prob(y)
            parts = torch.autograd.grad(value, [kernel.raw_outputscale, rbf.raw_lengthscale])
        return value.item(), torch.cat([part.ravel() for part in parts]).numpy()

    return Job(run, _describe_gradient)


def _our_learning(train: Rows, test: Rows) -> Job:
    from gramian import GaussianProcessRegressor

    return _fit_job(lambda: GaussianProcessRegressor(mean="zero", method="exact"), train, test)


def _sklearn_learning(train: Rows, test: Rows) -> Job:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern, WhiteKernel

    kernel = 1.0 * Matern(np.ones(train.X.shape[1]), nu=2.5) + WhiteKernel(0.1)
    return _fit_job(lambda: GaussianProcessRegressor(kernel), train, test)


def _our_subset_then_all(train: Rows, test: Rows, subset_rows: int) -> Job:
    from gramian import GaussianProcessRegressor

    def build() -> Any:
        subset = train[:subset_rows]
        small = GaussianProcessRegressor(method="exact").fit(subset.X, subset.y)
        settings = {"noise": small.noise_, "optimize": False, "method": "exact"}
        return GaussianProcessRegressor(small.kernel_, **settings)

    return _fit_job(build, train, test)


def _our_classification(
    train: Rows, test: Rows, inference: str, length_scale: float, amplitude: float
) -> Job:
    from gramian import GaussianProcessClassifier
    from gramian.kernels import RBF

    kernel = amplitude * RBF(length_scale)
    settings = {"link": "probit", "inference": inference, "optimize": False, "method": "exact"}
    return _fit_job(lambda: GaussianProcessClassifier(kernel, **settings), train, test)


TASKS: dict[tuple[str, str], Callable[..., Job]] = {
    ("factorisation", "gramian"): _our_factorisation,
    ("factorisation", "SciPy"): _dpotrf,
    ("cholesky", "gramian"): _our_cholesky,
    ("cholesky", "SciPy"): _scipy_cholesky,
    ("fixed_fit", "gramian"): _our_fixed_fit,
    ("fixed_fit", "scikit-learn"): _sklearn_fixed_fit,
    ("gradient", "gramian"): _our_gradient,
    ("gradient", "scikit-learn"): _sklearn_gradient,
    ("gradient", "GPyTorch"): _gpytorch_gradient,
    ("learning", "gramian"): _our_learning,
    ("learning", "scikit-learn"): _sklearn_learning,
    ("subset_then_all", "gramian"): _our_subset_then_all,
    ("classification", "gramian"): _our_classification,
}
