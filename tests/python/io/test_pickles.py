"""A pickle holds a model's public name and its state, and whatever else its user has put on it."""

import copy
import enum
import pickle
import pickletools
import subprocess
import sys
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal

import gramian
from gramian import SVC, SVDD, SVR, KernelPCA, KernelRidge, OneClassSVM
from gramian import GaussianProcessClassifier as Classifier
from gramian import GaussianProcessRegressor as Regressor
from gramian.kernels import RBF
from tests.python.io.kept_models import KEPT, ONLY_PICKLED, SAVED, behaviour
from tests.python.io.saved_models import BINARY, CASES, THREE, X, answers, fitted

EVERY_CASE = SAVED | ONLY_PICKLED


def again(model):
    return pickle.loads(pickle.dumps(model))


def private_names(model):
    """Return the globals that are ours and have a private part."""
    operations = pickletools.genops(pickle.dumps(model, protocol=3))  # which spells each one out
    paths = {name.replace(" ", ".") for code, name, _ in operations if code.name == "GLOBAL"}
    assert any(path.startswith(("gramian.", "tests.")) for path in paths)
    return {path for path in paths if path.startswith("gramian.") and "._" in path}


@pytest.mark.parametrize("case", EVERY_CASE)
def test_a_new_pickle_names_nothing_private_and_keeps_everything(case):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The effective sample size")
        model = EVERY_CASE[case]()
    expected = behaviour(model)
    assert not private_names(model)
    assert_equal(behaviour(again(model)), expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("case", ["svc", "gp_regressor_inducing", "gp_classifier_ep", "functions"])
def test_an_old_pickle_leaves_nothing_private_behind(case):
    pytest.importorskip("numpy", "2")
    assert not private_names(pickle.loads((KEPT / "v1/pickles" / f"{case}.pickle").read_bytes()))


def test_an_old_pickle_opens_before_anything_is_imported():
    pytest.importorskip("numpy", "2")
    code = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__module__)"
    content = (KEPT / "v1/pickles/gp_classifier_ep.pickle").read_bytes()
    done = subprocess.run(
        [sys.executable, "-c", code], input=content, capture_output=True, check=True
    )
    assert done.stdout.split() == [b"gramian"]


def test_only_the_releases_modules_are_served():
    with pytest.raises(ModuleNotFoundError):
        pickle.loads(b"cgramian.svm._never_released\nSVC\n.")


def test_a_pickle_of_a_later_version_is_called_so(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("gramian._estimator.VERSION", 99)
        content = pickle.dumps(fitted("svr"))
    with pytest.raises(ValueError, match="version 99, which is newer"):
        pickle.loads(content)


def shared_letters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A], float)


class OwnRBF(RBF):
    pass


WORDS = ["tea", "eat", "teas", "sky", "spy", "shy"]


@pytest.mark.parametrize("model", [SVC(), SVR(), OneClassSVM(), SVDD(0.5)], ids=repr)
def test_samples_that_are_not_numbers(model):
    model.set_params(kernel=shared_letters).fit(WORDS, [0, 0, 0, 1, 1, 1])
    assert_array_equal(again(model).predict(WORDS), model.predict(WORDS))
    assert not hasattr(again(model), "n_features_in_")


@pytest.mark.parametrize("kind", [SVC, SVDD, KernelRidge, KernelPCA, Regressor, Classifier])
def test_a_subclass_of_a_kernel(kind, tmp_path):
    model = kind(kernel=OwnRBF(2.0)).fit(X, BINARY)
    assert type(again(model).kernel) is OwnRBF
    assert_equal(answers(again(model)), answers(model))
    with pytest.raises(ValueError, match=r"OwnRBF.*joblib\.dump"):
        gramian.save(model, tmp_path / "model")


class Answer(enum.StrEnum):
    NO = "no"
    YES = "yes"


LABELS = {
    "Python strings": THREE.astype(object),
    "an enumeration": np.array([list(Answer)[int(each)] for each in BINARY], object),
    "categories": pd.Categorical(THREE),
    "booleans": BINARY.astype(bool),
}
if hasattr(np.dtypes, "StringDType"):
    LABELS["StringDType"] = THREE.astype(np.dtypes.StringDType())


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("model", [SVC(), Classifier(optimize=False)], ids=repr)
def test_labels_keep_their_type(model, labels):
    model.fit(X, LABELS[labels])
    assert_array_equal(again(model).predict(X), model.predict(X), strict=True)
    assert list(map(type, again(model).predict(X))) == list(map(type, model.predict(X)))


@pytest.mark.parametrize("case", CASES)
def test_parameters_that_a_fit_would_refuse(case):
    model = copy.copy(fitted(case))
    wrong = dict.fromkeys(model.get_params(deep=False), "wrong")
    assert again(model.set_params(**wrong)).get_params(deep=False) == wrong


@pytest.mark.parametrize("case", CASES)
def test_a_users_attributes_whatever_their_names(case):
    model = copy.copy(fitted(case))
    added = {"version": 7, "state": "ready", "parameters": [], "score_": 0.5, "_notes": {}}
    vars(model).update(added, itself=model)
    loaded = again(model)
    assert loaded.itself is loaded
    assert added.items() <= vars(loaded).items()


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("svc", "intercept_"),
        ("svr", "dual_coef_"),
        ("svdd", "offset_"),
        ("kernel_ridge", "dual_coef_"),
        ("kernel_pca", "eigenvalues_"),
    ],
)
def test_an_attribute_that_was_changed(case, name):
    model = copy.copy(fitted(case))
    setattr(model, name, 2 * getattr(model, name))
    assert_array_equal(getattr(again(model), name), getattr(model, name))
    assert_equal(answers(again(model)), answers(model))


def test_attributes_that_disagree():
    model = SVC().fit(X, THREE)
    expected, whole = model.predict(X), model.dual_coef_
    model.dual_coef_ = whole[:, 1:]
    loaded = again(model)
    with pytest.raises(ValueError, match="were altered and disagree"):
        loaded.predict(X)
    loaded.dual_coef_ = whole
    assert_array_equal(loaded.predict(X), expected)


class Locked(SVC):
    """It takes out what can't be pickled, as scikit-learn's own subclasses do."""

    def __getstate__(self):
        state = super().__getstate__()
        del state["lock"]
        return state

    def __setstate__(self, state):
        super().__setstate__(state)
        self.lock = threading.Lock()


def test_a_subclass_that_edits_its_state():
    model = Locked().fit(X, THREE)
    model.lock = threading.Lock()
    assert_equal(answers(again(model)), answers(model))


@pytest.mark.parametrize("case", CASES)
def test_a_subclass_that_pickles_its_attributes_as_they_are(case, monkeypatch):
    model = copy.copy(fitted(case))
    expected = answers(model)  # which fills its caches
    monkeypatch.setattr(type(model), "__getstate__", lambda self: dict(vars(self)))
    assert_equal(answers(again(model)), expected)
