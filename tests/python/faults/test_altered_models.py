"""Whatever is done to a fitted model's arrays, using it gives an answer or an exception."""

import itertools
import pickle
import warnings
from contextlib import suppress

import numpy as np
import pytest
from scipy import sparse

from gramian.kernels import RBF
from gramian.svm._machine import SupportVectorMachine
from tests.python.faults.catalogue import (
    NAMES,
    answers,
    assert_answers,
    fitted,
    make,
    points,
    questions,
    run_apart,
    training,
)

ALTERATIONS = {
    "shorter": lambda values: values[1:],
    "longer": lambda values: np.concatenate([values] * 3),
    "narrower": lambda values: values[..., 1:],
    "empty": lambda values: values[:0],
    "deeper": lambda values: values[..., np.newaxis],
    "of a small type": lambda values: values.astype(np.int8),
    "far above": lambda values: values + 2**30,
    "far below": lambda values: values - 2**30,
    "NaN": lambda values: values * np.nan,
}
MOMENTS = ("before a prediction", "after a prediction", "before pickling")


def array_paths(value, path=()):
    """Yield the way to each array in a model, through its private parts and sparse matrices."""
    if isinstance(value, np.ndarray):
        yield path
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from array_paths(item, (*path, index))
    elif sparse.issparse(value) or type(value).__module__.startswith("gramian"):
        for name, item in getattr(value, "__dict__", {}).items():
            yield from array_paths(item, (*path, name))


def altered(value, path, alter):
    """Alter the array at the end of `path`, in place but for the tuples on the way."""
    if not path:
        return alter(value)
    step, *rest = path
    if isinstance(step, str):
        vars(value)[step] = altered(vars(value)[step], rest, alter)
        return value
    items = [altered(item, rest, alter) if i == step else item for i, item in enumerate(value)]
    return getattr(value, "_make", type(value))(items)


def use_in_every_way(model, X):
    for ask in questions(model).values():
        with suppress(Exception):
            ask(X)
    for name in ("coef_", "center_", "function_"):
        with suppress(Exception):
            getattr(model, name)


def alter_every_array():
    warnings.simplefilter("ignore")
    for name in NAMES:
        model, X = fitted(name, 20, quick=True, warm_start=True), points(name, 3)
        kept, data = pickle.dumps(model), training(name, 20)
        paths = list(array_paths(pickle.loads(kept)))
        assert paths
        for (i, path), (j, how) in itertools.product(enumerate(paths), enumerate(ALTERATIONS)):
            moment, victim = MOMENTS[(i + j) % len(MOMENTS)], pickle.loads(kept)
            print(name, path, how, moment)  # noqa: T201 (the last line explains a crash)
            if moment == "after a prediction":
                use_in_every_way(victim, X)
            with suppress(Exception):  # Not every alteration suits every array.
                altered(victim, path, ALTERATIONS[how])
                if moment == "before pickling":
                    victim = pickle.loads(pickle.dumps(victim))
                use_in_every_way(victim, X)
                if isinstance(victim, SupportVectorMachine):
                    victim.fit(*data)


def test_no_alteration_crashes_the_interpreter():
    assert "KernelQIteration ('states_',) NaN" in run_apart(alter_every_array)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "SVDD-sparse"])
@pytest.mark.parametrize("attribute", ["support_", "n_support_", "dual_coef_"])
def test_a_warm_start_from_an_altered_model_starts_cold(name, attribute):
    model, X = fitted(name, warm_start=True), points(name, 5)
    expected = answers(model, X)
    setattr(model, attribute, getattr(model, attribute)[1:])
    assert_answers(model.fit(*training(name)), X, expected)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", 2**30), ("indices", -1), ("indptr", 2**30), ("indptr", -1)]
)
def test_a_malformed_sparse_matrix_is_refused(layout, dtype, part, value):
    X = layout(np.arange(1, 13, dtype=dtype).reshape(4, 3))
    getattr(X, part)[1] = value
    for use in (RBF(), fitted("SVR").predict, make("KernelPCA-arpack").fit):
        with pytest.raises(ValueError, match="sparse matrix is malformed"):
            use(X)
