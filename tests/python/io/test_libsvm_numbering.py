"""A model file and the data files beside it must agree on which index a column has."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_svmlight_file

import gramian
from gramian import SVC
from gramian.io import read_libsvm, read_libsvm_model, write_libsvm_model
from tests.python.io.kept_models import KEPT
from tests.python.io.libsvm_tools import (
    libsvm,
    libsvm_predictions,
    needs_libsvm,
    problem,
    write_data,
)

ADVICE = "zero_based=True.*read_libsvm.*dump_svmlight_file.*zero_based=False.*load_svmlight_file"

# What the advice says: a reader, its files' first index, and the model's zero_based.
every_pairing = pytest.mark.parametrize(
    ("read", "first_index", "zero_based"),
    [
        (read_libsvm, 0, True),
        (read_libsvm, 1, True),
        (partial(read_libsvm, zero_based=False), 1, False),
        (load_svmlight_file, 1, False),
        (partial(load_svmlight_file, zero_based=True), 0, True),
    ],
)
# Without a first feature, neither the vectors nor the rows show how their file counts.
any_file_may_lack_the_first_feature = pytest.mark.parametrize("lacking", [None, "train", "test"])


def data_files(folder, first_index, lacking):
    for seed, name in enumerate(["train", "test"]):
        X, y = problem([1, 2, 3], seed=seed)
        X[:, 0] *= name != lacking
        yield write_data(folder / name, X, y, first_index=first_index)


@needs_libsvm
@every_pairing
@any_file_may_lack_the_first_feature
def test_reading(tmp_path, read, first_index, zero_based, lacking):
    train, test = data_files(tmp_path, first_index, lacking)
    libsvm("train", train, path := tmp_path / "model")
    with pytest.raises(ValueError, match=ADVICE):
        read_libsvm_model(path)
    model = read_libsvm_model(path, zero_based=zero_based)
    assert_array_equal(model.predict(read(test)[0]), libsvm_predictions(test, path)[:, 0])


@needs_libsvm
@every_pairing
@any_file_may_lack_the_first_feature
def test_writing(tmp_path, read, first_index, zero_based, lacking):
    train, test = data_files(tmp_path, first_index, lacking)
    model, path = SVC().fit(*read(train)), tmp_path / "model"
    with pytest.raises(ValueError, match=ADVICE):
        write_libsvm_model(model, path)
    assert not path.exists()
    write_libsvm_model(model, path, zero_based=zero_based)
    assert_array_equal(libsvm_predictions(test, path)[:, 0], model.predict(read(test)[0]))


@pytest.mark.parametrize("zero_based", [True, np.False_])
def test_a_model_keeps_its_files_indices_for_as_long_as_it_knows_them(tmp_path, zero_based):
    X, y = problem([1, 2])
    first, again = tmp_path / "first", tmp_path / "again"
    write_libsvm_model(SVC().fit(X, y), first, zero_based=False)
    model = read_libsvm_model(first, zero_based=zero_based)
    write_libsvm_model(pickle.loads(pickle.dumps(model)), again)
    assert again.read_text() == first.read_text()

    gramian.save(model, tmp_path / "saved")
    write_libsvm_model(gramian.load(tmp_path / "saved"), tmp_path / "loaded")
    assert (tmp_path / "loaded").read_text() == first.read_text()

    for ignorant in (gramian.load(KEPT / "v1" / "files" / "libsvm_svc.gramian"), model.fit(X, y)):
        with pytest.raises(ValueError, match=ADVICE):
            write_libsvm_model(ignorant, again)
