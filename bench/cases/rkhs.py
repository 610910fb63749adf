"""Kernel ridge regression and kernel PCA."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.harness import scores
from bench.harness.datasets import Rows
from bench.harness.markdown import MEMORY, comparison_table, memory_cells
from bench.harness.results import Comparison, Comparisons, Result
from bench.harness.timing import Job
from bench.harness.workload import Recipe, Workload


def _our_ridge(train: Rows, test: Rows, **params: Any) -> Job:
    from gramian import KernelRidge

    def describe(model: Any) -> dict[str, Any]:
        outputs = model.predict(test.X).tolist()
        return {"outputs": outputs, "method": model.solver_, "residual": float(model.residual_)}

    return Job(lambda: KernelRidge(**params).fit(train.X, train.y), describe)


def _sklearn_ridge(train: Rows, test: Rows, **params: Any) -> Job:
    from sklearn.kernel_ridge import KernelRidge

    return Job(
        lambda: KernelRidge(**params).fit(train.X, train.y),
        lambda model: {"outputs": model.predict(test.X).tolist()},
    )


def _extraction_job(build: Callable[[], Any], train: Rows) -> Job:
    # The features' sums of squares are the eigenvalues, whatever signs a library gives them.
    return Job(
        lambda: build().fit_transform(train.X),
        lambda features: {"eigenvalues": np.square(features).sum(axis=0).tolist()},
    )


def _our_pca(train: Rows, _test: Rows, **params: Any) -> Job:
    from gramian import KernelPCA

    return _extraction_job(lambda: KernelPCA(**params), train)


def _sklearn_pca(solver: str, train: Rows, _test: Rows, **params: Any) -> Job:
    from sklearn.decomposition import KernelPCA

    return _extraction_job(lambda: KernelPCA(**params, eigen_solver=solver, random_state=0), train)


def _our_denoising(
    train: Rows, test: Rows, gamma: float, deviation: float, per_class: tuple[int, int]
) -> Job:
    """Follow Mika et al. (1999), trying every power of two as the number of components."""
    from sklearn.decomposition import PCA

    from gramian import KernelPCA

    random = np.random.default_rng(0)
    known, clean = _draw(train, per_class[0], random), _draw(test, per_class[1], random)
    noisy = clean + random.normal(0, deviation, clean.shape)

    def best(denoise: Callable[[int], Any], most: int) -> tuple[float, int]:
        counts = [2**power for power in range(most.bit_length())]
        return min((float(np.square(denoise(n) - clean).sum(axis=1).mean()), n) for n in counts)

    def by_kernel(n_components: int) -> Any:
        return KernelPCA(n_components, kernel="rbf", gamma=gamma).fit(known).denoise(noisy)

    def by_projection(n_components: int) -> Any:
        model = PCA(n_components, svd_solver="full").fit(known)
        return model.inverse_transform(model.transform(noisy))

    return Job(
        lambda: best(by_kernel, len(known) - 1),
        lambda kernel: {
            "best_kernel": kernel,
            "best_linear": best(by_projection, min(known.shape)),
        },
    )


def _draw(rows: Rows, per_class: int, random: np.random.Generator) -> Any:
    return np.vstack(
        [random.permutation(rows.X[rows.y == y])[:per_class] for y in np.unique(rows.y)]
    )


def _rbf(estimator: str, dataset: str, n_rows: int, **params: Any) -> Recipe:
    params = {"kernel": "rbf", **params}
    return Recipe(dataset, params, estimator, scaling="standard", max_train_rows=n_rows)


# The settings of Mika et al. (1999), and how many times linear PCA's squared error they report.
_DENOISING = {"gamma": 1 / (256 * 0.5), "deviation": 0.5, "per_class": (300, 50)}
PUBLISHED_DENOISING = 1.6

WORKLOADS = {
    "ridge_kin40k": Workload(
        _rbf("KernelRidge", "kin40k", 15_000, gamma=0.5 / 1.5**2, alpha=0.01),
        {"gramian": _our_ridge, "scikit-learn": _sklearn_ridge},
    ),
    "ridge_modis": Workload(
        _rbf("KernelRidge", "heaton_satellite", 100_000, gamma=10, alpha=0.1),
        {"gramian": _our_ridge},
    ),
    "pca_kin40k": Workload(
        _rbf("KernelPCA", "kin40k", 10_000, n_components=20),
        {
            "gramian": _our_pca,
            "sklearn-arpack": partial(_sklearn_pca, "arpack"),
            "sklearn-randomized": partial(_sklearn_pca, "randomized"),
        },
    ),
    "pca_modis": Workload(
        _rbf("KernelPCA", "heaton_satellite", 100_000, n_components=20), {"gramian": _our_pca}
    ),
    "denoise_usps": Workload(Recipe("usps", _DENOISING, "KernelPCA"), {"gramian": _our_denoising}),
}


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield the table, if any of its workloads ran."""
    return comparison_table(comparisons, WORKLOADS, "RKHS workload", [*MEMORY, "Result"], _cells)


def _cells(_name: str, comparison: Comparison, result: Result) -> list[str]:
    if result.eigenvalues:
        findings = f"sum of eigenvalues {sum(result.eigenvalues):,.4f}"
    elif result.best_kernel:
        (ours, n_ours), (linear, n_linear) = result.best_kernel, result.best_linear
        findings = (
            f"squared error {ours:.2f} with {n_ours} components; linear PCA {linear:.2f} with "
            f"{n_linear}: {linear / ours:.2f}× (published: {PUBLISHED_DENOISING}×)"
        )
    else:
        findings = f"RMSE {scores.rmse(result.outputs, comparison.test_targets):.4f}"
        if result.method:
            findings += f", {result.method}, residual {result.residual:.1e}"
    return [*memory_cells(result), findings]
