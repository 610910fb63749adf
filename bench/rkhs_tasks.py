"""The tasks of kernel ridge regression and kernel PCA."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.datasets import Rows
from bench.job import Job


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


TASKS: dict[tuple[str, str], Callable[..., Job]] = {
    ("ridge", "gramian"): _our_ridge,
    ("ridge", "scikit-learn"): _sklearn_ridge,
    ("pca", "gramian"): _our_pca,
    ("pca", "sklearn-arpack"): partial(_sklearn_pca, "arpack"),
    ("pca", "sklearn-randomized"): partial(_sklearn_pca, "randomized"),
    ("denoising", "gramian"): _our_denoising,
}
