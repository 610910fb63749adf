"""Cholesky factorisation and the exact Gaussian processes."""

# ruff: noqa: PLC0415
from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from bench.cases import internals
from bench.harness import scores
from bench.harness.datasets import Rows
from bench.harness.markdown import MEMORY, comparison_table, memory_cells
from bench.harness.results import Comparison, Comparisons, Result
from bench.harness.timing import Job
from bench.harness.workload import Recipe, Workload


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
    return Job(
        internals.factoriser(_covariance(train.X, **kernel)),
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
    from gramian.kernels import Matern

    kernel = Matern(np.sqrt(train.X.shape[1]) * train.X.std(axis=0), nu=2.5)
    return _fit_job(
        lambda: GaussianProcessRegressor(kernel, mean="zero", method="exact"), train, test
    )


def _sklearn_learning(train: Rows, test: Rows) -> Job:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import Matern, WhiteKernel

    kernel = 1.0 * Matern(np.ones(train.X.shape[1]), nu=2.5) + WhiteKernel(0.1)
    return _fit_job(lambda: GaussianProcessRegressor(kernel), train, test)


def _our_subset_then_all(train: Rows, test: Rows, subset_rows: int) -> Job:
    from gramian import GaussianProcessRegressor
    from gramian.kernels import Matern

    def build() -> Any:
        subset = train[:subset_rows]
        kernel = Matern(np.sqrt(subset.X.shape[1]) * subset.X.std(axis=0), nu=2.5)
        small = GaussianProcessRegressor(kernel, method="exact").fit(subset.X, subset.y)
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


def _kin40k(n_rows: int | None, **params: Any) -> Recipe:
    estimator = "GaussianProcessRegressor"
    return Recipe("kin40k", params, estimator, scaling="standard", max_train_rows=n_rows)


def _usps(inference: str, log_length: float, log_deviation: float) -> Workload:
    kernel = {"length_scale": math.exp(log_length), "amplitude": math.exp(2 * log_deviation)}
    recipe = Recipe("usps_3v5", {"inference": inference, **kernel}, "GaussianProcessClassifier")
    return Workload(recipe, {"gramian": _our_classification})


_FIXED = {"length_scale": 1.5, "noise": 0.01}
WORKLOADS = {
    "factorisation": Workload(
        _kin40k(10_000, **_FIXED), {"gramian": _our_factorisation, "SciPy": _dpotrf}
    ),
    "cholesky": Workload(
        _kin40k(10_000, **_FIXED), {"gramian": _our_cholesky, "SciPy": _scipy_cholesky}
    ),
    "gp_fixed": Workload(
        _kin40k(10_000, **_FIXED), {"gramian": _our_fixed_fit, "scikit-learn": _sklearn_fixed_fit}
    ),
    "gp_gradient": Workload(
        _kin40k(5_000, **_FIXED),
        {
            "gramian": _our_gradient,
            "scikit-learn": _sklearn_gradient,
            "GPyTorch": _gpytorch_gradient,
        },
    ),
    "gp_learning": Workload(
        _kin40k(3_000), {"gramian": _our_learning, "scikit-learn": _sklearn_learning}
    ),
    "gp_full": Workload(_kin40k(None, subset_rows=3_000), {"gramian": _our_subset_then_all}),
    "usps_laplace": _usps("laplace", 2.75, 2.27),
    "usps_ep": _usps("ep", 2.55, 3.96),
}


@dataclass(frozen=True)
class Published:
    """The figures of Rasmussen and Williams (2006), with the evidence to the nearest unit."""

    log_evidence: float
    errors: int


PUBLISHED = {"usps_laplace": Published(-99, 22), "usps_ep": Published(-90, 19)}


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield the table, if any of its workloads ran."""
    return comparison_table(comparisons, WORKLOADS, "GP workload", [*MEMORY, "Result"], _cells)


def _cells(name: str, comparison: Comparison, result: Result) -> list[str]:
    peak, added = memory_cells(result)
    per_entry = 1e6 * result.added_mb / comparison.train_shape[0] ** 2
    return [peak, f"{added} = {per_entry:.2f} n² bytes", _findings(name, comparison, result)]


def _findings(name: str, comparison: Comparison, result: Result) -> str:
    if result.log_likelihood is None:
        return f"log determinant {result.log_determinant:,.2f}"
    if published := PUBLISHED.get(name):
        errors = scores.errors(result.outputs, comparison.test_targets)
        return (
            f"log evidence {result.log_likelihood:.2f}, {errors} errors "
            f"(published: {published.log_evidence}, {published.errors})"
        )
    likelihood = f"log likelihood {result.log_likelihood:,.2f}"
    if result.outputs is None:
        return likelihood
    return f"{likelihood}, RMSE {scores.rmse(result.outputs, comparison.test_targets):.4f}"
