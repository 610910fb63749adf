"""Repeated rows lie on a detector's boundary by the hundred, and stay inside it in every file."""

import numpy as np
import pytest

import gramian
from gramian.io import read_libsvm_model, write_libsvm_model
from tests.python.io.libsvm_tools import libsvm_predictions, needs_libsvm, read_output, write_data

NU = 0.05

every_detector = pytest.mark.parametrize("detector", [gramian.OneClassSVM, gramian.SVDD])


@pytest.fixture(params=range(3))
def rows(request, tmp_path):
    """Two one-hot columns of categories, which are also written to the file "rows"."""
    random = np.random.default_rng(request.param)
    X = np.hstack([np.eye(n)[random.integers(n, size=600)] for n in (3, 4)])
    write_data(tmp_path / "rows", X, np.ones(len(X)))
    return X


def flagged(labels):
    return np.mean(labels == -1)


@pytest.mark.usefixtures("rows")
@pytest.mark.parametrize("flags", ["-s 2", "-s 2 -t 0", "-s 5", "-s 5 -t 0"])
def test_the_commands(run, tmp_path, flags):
    run(f"train -q {flags} -n {NU} rows model")
    run("predict rows model out")
    assert flagged(read_output(tmp_path / "out")) <= NU


@needs_libsvm
@every_detector
def test_a_libsvm_model(rows, tmp_path, detector):
    write_libsvm_model(detector(nu=NU).fit(rows), path := tmp_path / "model", zero_based=False)
    assert flagged(libsvm_predictions(tmp_path / "rows", path)) <= NU
    assert flagged(read_libsvm_model(path, zero_based=False).predict(rows)) <= NU


@every_detector
def test_a_saved_model(rows, tmp_path, detector):
    gramian.save(detector(nu=NU).fit(rows), tmp_path / "model")
    assert flagged(gramian.load(tmp_path / "model").predict(rows)) <= NU
