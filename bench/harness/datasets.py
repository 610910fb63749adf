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

# The ways in which each set is published in libsvm's format: a training file, then any test file.
PUBLISHED_FILES = {
    "a9a": [("a9a", "a9a.t")],
    "cod_rna": [("cod-rna", "cod-rna.t")],
    "covtype": [("covtype",), ("covtype.libsvm.binary",)],
    "ijcnn1": [("ijcnn1", "ijcnn1.t")],
    "letter": [("letter.scale", "letter.scale.t")],
    "reuters_csr": [("reuters.trn", "reuters.tst")],
    "skin": [("skin_nonskin",)],
    "w8a": [("w8a",)],
}
COMPRESSIONS = ("", ".bz2", ".gz")

# These files number their two classes 1 and 2. The rarer is cover type 2 (283,301 rows of 581,012)
# or skin (50,859 of 245,057). Here are the labels that the rarer and the other have in the .npz.
RARE_AND_COMMON_LABELS = {"covtype.libsvm.binary": (2, 1), "skin_nonskin": (1, 0)}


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
    if name.startswith("gaussian_"):
        return _generate_gaussian(int(name.removeprefix("gaussian_")))
    if (archive := folder / f"{name}.npz").exists():
        return _read_npz(archive)
    editions = PUBLISHED_FILES.get(name, [])
    for stems in editions:
        paths = [_find(folder, stem) for stem in stems]
        if all(paths):
            parts = _read_libsvm(paths, keep_sparse=name.endswith("_csr"))
            if labels := RARE_AND_COMMON_LABELS.get(stems[0]):
                return [_relabelled(rows, *labels) for rows in parts]
            return parts
    wanted = [archive.name, *(" with ".join(stems) for stems in editions)]
    raise MissingDataError(f"{folder} holds no {' or '.join(wanted)}")


def _generate_gaussian(n_features: int, n_rows: int = 8_000) -> list[Rows]:
    normal = np.random.default_rng(0).standard_normal
    return [Rows(normal((n_rows, n_features)), normal(n_rows)) for _ in ("train", "test")]


def _find(folder: Path, stem: str) -> Path | None:
    paths = (folder / (stem + suffix) for suffix in COMPRESSIONS)
    return next(filter(Path.is_file, paths), None)


def _read_libsvm(paths: list[Path], keep_sparse: bool) -> list[Rows]:
    arrays = load_svmlight_files(paths)
    return [
        Rows(_with_int32_indices(X) if keep_sparse else X.toarray(), y)
        for X, y in zip(arrays[::2], arrays[1::2], strict=True)
    ]


def _relabelled(rows: Rows, rare: int, common: int) -> Rows:
    labels, counts = np.unique(rows.y, return_counts=True)
    return Rows(rows.X, np.where(rows.y == labels[counts.argmin()], rare, common))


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
    def payload(stem: str, header_bytes: int) -> Any:
        for place in (folder, DEBIAN_FASHION):
            if (path := place / f"{stem}.gz").exists():
                return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8)[header_bytes:]
        raise MissingDataError(f"{folder} holds no {stem}.gz")

    return [
        Rows(
            payload(f"{part}-images-idx3-ubyte", 16).reshape(-1, 28 * 28) / 255,
            payload(f"{part}-labels-idx1-ubyte", 8),
        )
        for part in ("train", "t10k")
    ]
