"""The tasks of the fused Gram product, and of single fits that report more than their time."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np

from bench.datasets import Rows
from bench.job import Job

_REPEAT_FITS_WITHIN_SECONDS = 2


def _length_scale(rows: Rows) -> float:
    """Return one at which no kernel value between standard normal rows is negligible."""
    return float(np.sqrt(rows.X.shape[1]))


def _our_gram(train: Rows, test: Rows) -> Job:
    from gramian.kernels import RBF

    kernel = RBF(_length_scale(train))
    return Job(
        lambda: kernel.matvec(test.X, train.X, train.y),
        lambda product: {"outputs": product[:10].tolist()},
    )


def _matrix_product(train: Rows, test: Rows) -> Job:
    out = np.ones((len(test), len(train)))  # written, so that no page fault is timed

    def run() -> Any:
        return np.matmul(test.X, train.X.T, out=out)

    def describe(dots: Any) -> dict[str, Any]:
        squares = (test.X[:10] ** 2).sum(axis=1)[:, None] + (train.X**2).sum(axis=1) - 2 * dots[:10]
        product = np.exp(-squares / (2 * _length_scale(train) ** 2)) @ train.y
        blas = np.show_config(mode="dicts")["Build Dependencies"]["blas"]
        return {"outputs": product.tolist(), "method": f"{blas['name']} {blas['version']}"}

    return Job(run, describe)


def _warmed_up(train: Rows, estimator: str, **params: Any) -> Any:
    import gramian

    return getattr(gramian, estimator)(**params).fit(train.X[:200], train.y[:200])


def _threaded_fit(train: Rows, _test: Rows, **params: Any) -> Job:
    model = _warmed_up(train, **params)
    return Job(
        lambda: model.fit(train.X, train.y),
        lambda fitted: {"n_support": len(fitted.support_)},
        repeat_within=_REPEAT_FITS_WITHIN_SECONDS,
    )


def _serial_fit(train: Rows, _test: Rows, **params: Any) -> Job:
    model = _warmed_up(train, **params, n_threads=1)
    record = type(model)._record

    def run() -> Any:
        # No estimator keeps the solver's timers, so they are read as the solutions pass by.
        with mock.patch.object(type(model), "_record", autospec=True, side_effect=record) as spy:
            model.fit(train.X, train.y)
        return spy.call_args.args[1]

    return Job(
        run,
        lambda solutions: {"serial_share": solutions.serial_share},
        repeat_within=_REPEAT_FITS_WITHIN_SECONDS,
    )


TASKS: dict[tuple[str, str], Callable[..., Job]] = {
    ("gram", "gramian"): _our_gram,
    ("gram", "NumPy"): _matrix_product,
    ("threaded_fit", "gramian"): _threaded_fit,
    ("serial_fit", "gramian"): _serial_fit,
}
