import bz2
import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from bench.harness import datasets
from bench.runner import WORKLOADS


@pytest.fixture
def published(tmp_path):
    (folder := tmp_path / "published").mkdir()
    return folder


def publish(path, X, y):
    with (bz2.open if path.suffix == ".bz2" else open)(path, "wb") as file:
        dump_svmlight_file(X, y, file, zero_based=False)


def assert_same_workload(name, folder, other_folder):
    recipe = WORKLOADS[name].recipe
    for ours, theirs in zip(recipe.load(folder), recipe.load(other_folder), strict=True):
        assert type(ours.X) is type(theirs.X)
        assert_array_equal(sparse.csr_array(ours.X).toarray(), sparse.csr_array(theirs.X).toarray())
        assert_array_equal(ours.y, theirs.y)


def test_formats_agree_when_the_test_file_lacks_the_last_feature(tmp_path, published, rows):
    train, test = rows[:150], rows[150:]
    test.X[:, -1] = 0
    np.savez(tmp_path / "a9a.npz", X=train.X, y=train.y, X_test=test.X, y_test=test.y)
    publish(published / "a9a", train.X, train.y)
    publish(published / "a9a.t.bz2", test.X, test.y)
    assert_same_workload("a9a", tmp_path, published)


def test_formats_agree_on_sparse_rows(tmp_path, published, rows):
    X = sparse.csr_matrix(rows.X)
    arrays = {"data": X.data, "indices": X.indices, "indptr": X.indptr, "shape": X.shape}
    arrays["y"] = rows.y
    np.savez(tmp_path / "reuters_csr.npz", **arrays, **{f"{k}_test": v for k, v in arrays.items()})
    for name in ("reuters.trn.bz2", "reuters.tst.bz2"):
        publish(published / name, X, rows.y)
    assert_same_workload("reuters", tmp_path, published)
    assert datasets.read("reuters_csr", published)[0].X.indices.dtype == np.int32


@pytest.mark.parametrize(
    ("file", "relabel"),
    [
        ("covtype.bz2", lambda types: types),
        ("covtype.libsvm.binary.bz2", lambda types: np.where(types == 2, 2, 1)),
        ("covtype.libsvm.binary.bz2", lambda types: np.where(types == 2, 1, 2)),
    ],
)
def test_each_covtype_file_sets_type_2_against_the_rest(tmp_path, published, rows, file, relabel):
    types = np.arange(len(rows)) % 7 + 1
    np.savez(tmp_path / "covtype.npz", X=rows.X, y=types)
    publish(published / file, rows.X, relabel(types))
    assert_same_workload("covtype", tmp_path, published)


def test_published_skin_labels_become_one_and_zero(tmp_path, published, rows):
    is_skin = np.arange(len(rows)) < 40
    np.savez(tmp_path / "skin.npz", X=rows.X, y=is_skin.astype(int))
    publish(published / "skin_nonskin", rows.X, np.where(is_skin, 1, 2))
    assert_same_workload("skin", tmp_path, published)


def test_fashion_is_read_from_idx_files(tmp_path):
    for part in ("train", "t10k"):
        images, labels = bytes(16) + bytes([255, 0] * 784), bytes(8) + bytes([3, 9])
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    train, test = datasets.read("fashion", tmp_path)
    assert_array_equal(train.X, np.tile([1, 0], (2, 392)))
    assert_array_equal(test.y, [3, 9])


def test_a_missing_set_names_the_files_that_would_do(tmp_path, rows):
    publish(tmp_path / "a9a", rows.X, rows.y)
    with pytest.raises(datasets.MissingDataError, match=r"no a9a\.npz or a9a with a9a\.t"):
        datasets.read("a9a", tmp_path)


def test_a_forecast_trains_on_the_past_alone(tmp_path):
    years = np.arange(1990.0, 2000.0)
    np.savez(tmp_path / "mauna_loa.npz", X=years[:, np.newaxis], y=years)
    train, test = WORKLOADS["default_mauna_loa"].recipe.load(tmp_path)
    assert (train.y.tolist(), test.y.tolist()) == (years[:6].tolist(), years[6:].tolist())
