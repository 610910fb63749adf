"""Reading a data file in libsvm's format, which is first written from the rows."""

# ruff: noqa: PLC0415
from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from bench.cases import svm
from bench.harness.datasets import Rows
from bench.harness.markdown import comparison_table
from bench.harness.results import Comparison, Comparisons, Result
from bench.harness.timing import Job
from bench.harness.workload import Workload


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


def _file_of(name: str) -> Workload:
    readers = {"gramian": _our_reading, "scikit-learn": _sklearn_reading}
    return Workload(replace(svm.SVC[name], params={}), readers)


WORKLOADS = {"read_dense": _file_of("cod_rna"), "read_sparse": _file_of("reuters")}


def tables(comparisons: Comparisons) -> Iterator[str]:
    """Yield the table, if any of its workloads ran."""
    return comparison_table(comparisons, WORKLOADS, "Reading workload", ["File", "Speed"], _cells)


def _cells(_name: str, _comparison: Comparison, result: Result) -> list[str]:
    return [f"{result.file_mb:,.1f} MB", f"{result.file_mb / result.fit_seconds:,.0f} MB/s"]
