"""Read the benchmark's public data sets from a folder, as .npz or as they are published."""

from __future__ import annotations

import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import load_svmlight_files

DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")

# The training and test file of each set in libsvm's format. A ".bz2" or ".gz" may follow.
PUBLISHED_FILES = {
    "a9a": ("a9a", "a9a.t"),
    "cod_rna": ("cod-rna", "cod-rna.t"),
    "covtype": ("covtype",),
    "ijcnn1": ("ijcnn1", "ijcnn1.t"),
    "letter": ("letter.scale", "letter.scale.t"),
    "reuters_csr": ("reuters.trn", "reuters.tst"),
    "skin": ("skin_nonskin",),
    "w8a": ("w8a",),
}


class MissingDataError(Exception):
    """The folder doesn't hold a data set."""


@dataclass(frozen=True)
class Rows:
    """Samples with their targets."""

    X: Any
    y: Any

    def __getitem__(self, selection: Any) -> Rows:
        return Rows(self.X[selection], self.y[selection])

    def __len__(self) -> int:
        return len(self.y)


def read(name: str, folder: Path) -> list[Rows]:
    """Return a set's training rows, then its test rows if it has its own."""
    if name == "fashion":
        return _read_fashion(folder)
    if (archive := folder / f"{name}.npz").exists():
        return _read_npz(archive)
    if name not in PUBLISHED_FILES:
        raise MissingDataError(f"{archive} is missing")
    arrays = load_svmlight_files([_find(folder, stem) for stem in PUBLISHED_FILES[name]])
    keep_sparse = name.endswith("_csr")
    return [
        Rows(_with_int32_indices(X) if keep_sparse else X.toarray(), y)
        for X, y in zip(arrays[::2], arrays[1::2], strict=True)
    ]


def _find(folder: Path, stem: str) -> Path:
    for suffix in ("", ".bz2", ".gz"):
        if (path := folder / (stem + suffix)).exists():
            return path
    raise MissingDataError(f"{folder / stem} is missing")


def _with_int32_indices(X: Any) -> Any:
    """Rebuild a matrix with the narrowest indices, since libsvm refuses 64-bit ones."""
    return sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape)


def _read_npz(path: Path) -> list[Rows]:
    with np.load(path) as arrays:

        def matrix(part: str) -> Any:
            if f"X{part}" in arrays:
                return arrays[f"X{part}"].astype(np.float64)
            csr = tuple(arrays[key + part] for key in ("data", "indices", "indptr"))
            return sparse.csr_matrix(csr, tuple(arrays[f"shape{part}"]))

        parts = [part for part in ("", "_test") if f"y{part}" in arrays]
        return [Rows(matrix(part), arrays[f"y{part}"]) for part in parts]


def _read_fashion(folder: Path) -> list[Rows]:
    if DEBIAN_FASHION.is_dir():
        folder = DEBIAN_FASHION

    def payload(stem: str, header_bytes: int) -> Any:
        with gzip.open(_find(folder, stem)) as file:
            return np.frombuffer(file.read(), np.uint8)[header_bytes:]

    return [
        Rows(
            payload(f"{part}-images-idx3-ubyte", 16).reshape(-1, 28 * 28) / 255,
            payload(f"{part}-labels-idx1-ubyte", 8),
        )
        for part in ("train", "t10k")
    ]
