"""The libraries that are measured."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import metadata

import joblib


def installed_version(distribution: str) -> str | None:
    """Return a package's version, or None if it is not installed."""
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


@dataclass(frozen=True)
class Library:
    """A column of the comparison, and the package that it needs."""

    distribution: str
    threaded: bool = True

    def version(self) -> str | None:
        """Return the installed version, or None."""
        return installed_version(self.distribution)

    def threads(self) -> int:
        """Return the number of threads that it is given."""
        return joblib.cpu_count() if self.threaded else 1


LIBRARIES = {
    "gramian": Library("gramian"),
    "libsvm": Library("scikit-learn", threaded=False),
    "liblinear": Library("scikit-learn", threaded=False),
    "oneDAL": Library("scikit-learn-intelex"),
    "upstream": Library("libsvm-official"),
    "NumPy": Library("numpy"),
    "SciPy": Library("scipy"),
    "scikit-learn": Library("scikit-learn"),
    "sklearn-arpack": Library("scikit-learn"),
    "sklearn-randomized": Library("scikit-learn"),
    "GPyTorch": Library("gpytorch"),  # in no dependency group: the user installs it
    "GPBoost": Library("gpboost"),
    "CatBoost": Library("catboost"),
    "statsmodels": Library("statsmodels"),
}
