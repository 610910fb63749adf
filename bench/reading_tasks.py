"""The task of reading a data file in libsvm's format, which is first written from the rows."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from bench.datasets import Rows
from bench.job import Job


def _reading_job(read: Callable[[Path], Any], rows: Rows) -> Job:
    path = Path("rows.libsvm").resolve()
    dump_svmlight_file(rows.X, rows.y, str(path), zero_based=False)

    def describe(contents: tuple[Any, Any]) -> dict[str, Any]:
        X, y = contents
        arrays = [np.array(part, np.float64) for part in (X.shape, X.indptr, X.indices, X.data, y)]
        return {"file_mb": path.stat().st_size / 1e6, "digest": joblib.hash(np.concatenate(arrays))}

    return Job(lambda: read(path), describe)


def _our_reading(train: Rows, _test: Rows) -> Job:
    from gramian.io import read_libsvm

    return _reading_job(read_libsvm, train)


def _sklearn_reading(train: Rows, _test: Rows) -> Job:
    # As in gramian, index j is then column j.
    return _reading_job(lambda path: load_svmlight_file(path, zero_based=True), train)


TASKS: dict[tuple[str, str], Callable[..., Job]] = {
    ("reading", "gramian"): _our_reading,
    ("reading", "scikit-learn"): _sklearn_reading,
}
