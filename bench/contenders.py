"""The libraries that are measured, each behind scikit-learn's fit and predict."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from bench import workloads
from bench.workloads import Workload

PEER_CACHE_MB = 2000


def installed_version(distribution: str) -> str | None:
    """Return a package's version, or None if it is not installed."""
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


@dataclass(frozen=True)
class Contender:
    """A library, and how it is given a workload."""

    distribution: str
    module: str
    threaded: bool = True
    dtype: type = np.float64

    def version(self) -> str | None:
        """Return the installed version, or None."""
        return installed_version(self.distribution)

    def build(self, workload: Workload) -> Any:
        """Return an unfitted estimator: gramian's with its defaults, a peer's with a big cache."""
        module = importlib.import_module(self.module)
        if self.distribution == "gramian":
            return getattr(module, workload.estimator)(**workload.params)
        name = "OneClassSVM" if workload.estimator == "SVDD" else workload.estimator
        return getattr(module, name)(cache_size=PEER_CACHE_MB, **workload.params)


CONTENDERS = {
    "gramian": Contender("gramian", "gramian"),
    "libsvm": Contender("scikit-learn", "sklearn.svm", threaded=False),
    "oneDAL": Contender("scikit-learn-intelex", "sklearnex.svm", dtype=np.float32),
    "upstream": Contender("libsvm-official", "bench.upstream_libsvm"),
}


def contenders_for(workload: str) -> list[str]:
    """Name the libraries that run a workload."""
    if workload in workloads.HEADLINE:
        return ["gramian"]
    if workload == "ijcnn1":  # one row shows how upstream differs from scikit-learn's copy
        return ["gramian", "libsvm", "oneDAL", "upstream"]
    if workload in workloads.SVC:
        return ["gramian", "libsvm", "oneDAL"]
    return ["gramian", "libsvm"]
