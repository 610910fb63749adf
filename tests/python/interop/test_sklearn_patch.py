"""Unchanged code under patch_sklearn, and under python -m gramian.accel."""

import json
import pickle
import re
import subprocess
import sys
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.svm import SVC, _libsvm, _libsvm_sparse

import gramian
from gramian.accel import main
from gramian.interop._sklearn import patch

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")

X, QUERIES = np.random.default_rng(0).normal(size=(2, 60, 3))
TARGETS = X[:, 0] + X[:, 1] ** 2
RANKS = TARGETS.argsort().argsort()
TWO, THREE = RANKS < 30, np.array(["b", "c", "a"])[RANKS // 20]
METHODS = ("predict", "decision_function", "score_samples", "predict_proba")

# The tests of scikit-learn that may fail, each with its reason. docs/migrating.md has them too.
SAME_PATH = "asks two solves to agree far beyond tol, but kernels by name descend in float32"
DIFFERENCES = {
    "test_precomputed": SAME_PATH,
    "test_svc_clone_with_callable_kernel": SAME_PATH,
    "test_svr_errors": "fits with a kernel function of the wrong shape, which is refused at once",
    "test_svc_nonfinite_params.*": "expects infinite coefficients, but gamma is refused first",
    r"test_svm_with_infinite_C\[.*SVR.*": "gives SVR C=inf, whose solve may never end",
    r"test_negative_sample_weights_mask_all_samples\[.*NuSVC\]": "wants other words in 1.6",
}


@pytest.fixture
def patched(monkeypatch):
    """Patch, and take libsvm away."""
    for module in (_libsvm, _libsvm_sparse):
        for name in dir(module):
            if name.endswith(("fit", "train", "predict", "decision_function", "predict_proba")):
                monkeypatch.delattr(module, name)
    gramian.patch_sklearn()
    yield
    gramian.unpatch_sklearn()


def accel(*arguments, cwd):
    command = [sys.executable, "-m", "gramian.accel", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def outputs(model, queries):
    return {name: getattr(model, name)(queries) for name in METHODS if hasattr(model, name)}


def assert_same_outputs(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        if values.dtype.kind == "f":
            assert_allclose(found[name], values, atol=1e-10, err_msg=name)
        else:
            assert_array_equal(found[name], values, name)


def test_scikit_learns_own_tests_pass_but_for_the_listed_differences(tmp_path, monkeypatch):
    monkeypatch.setenv("SKLEARN_SEED", "0")
    modules = [f"sklearn.svm.tests.{name}" for name in ("test_svm", "test_sparse")]
    (tmp_path / "pytest.ini").touch()
    options = ["-c", "pytest.ini", "--junitxml=results.xml", "--tb=line", "--pyargs"]
    done = accel("-m", "pytest", *options, *modules, cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    cases = ET.parse(tmp_path / "results.xml").findall(".//testcase")
    failed = [each.get("name") for each in cases if {c.tag for c in each} & {"failure", "error"}]
    assert [name for name in failed if not re.fullmatch("|".join(DIFFERENCES), name)] == []
    assert len(failed) <= 10
    assert sum(not len(each) for each in cases) > 200


@pytest.mark.usefixtures("patched")
@pytest.mark.parametrize("prepare", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    ("name", "y", "parameters"),
    [
        ("SVC", TWO, {"probability": True, "random_state": 0, "class_weight": {True: 2}}),
        ("SVC", THREE, {"probability": True, "random_state": 0, "class_weight": "balanced"}),
        ("SVC", THREE, {"kernel": "linear", "decision_function_shape": "ovo"}),
        ("NuSVC", THREE, {"class_weight": {"a": 2}, "break_ties": True, "nu": 0.3}),
        ("SVR", TARGETS, {"kernel": "poly", "degree": 2}),
        ("NuSVR", TARGETS, {}),
        ("OneClassSVM", None, {"nu": 0.2}),
    ],
)
def test_the_model_is_gramians(name, y, parameters, prepare):
    ours, theirs = (
        getattr(library, name)(**parameters).fit(prepare(X), y, RANKS % 4)
        for library in (gramian, svm)
    )
    assert_array_equal(theirs.support_, ours.support_)
    assert_array_equal(theirs.kkt_gap_, ours.kkt_gap_)
    assert_same_outputs(outputs(theirs, prepare(QUERIES)), outputs(ours, prepare(QUERIES)))


@pytest.mark.usefixtures("patched")
def test_a_linear_model_far_from_the_origin_keeps_its_digits_and_its_vectors():
    ours, theirs = (each.SVR(kernel="linear").fit(X + 1e6, TARGETS) for each in (gramian, svm))
    assert_array_equal(theirs.support_vectors_, ours.support_vectors_)
    assert_allclose(theirs.predict(QUERIES + 1e6), ours.predict(QUERIES + 1e6), atol=1e-9)


@pytest.mark.usefixtures("patched")
def test_subclasses_and_input_that_only_scikit_learn_takes():
    class Soft(SVC):
        def __init__(self, softness=2):
            super().__init__(C=1 / softness)
            self.softness = softness

    codes = pd.DataFrame({"code": pd.Categorical(RANKS // 10)})
    days = TWO.astype(int).astype("datetime64[D]")
    assert_array_equal(Soft(4).fit(codes, days).predict(codes), days)


@pytest.mark.usefixtures("patched")
def test_a_kernel_function_gets_all_the_training_samples():
    def kernel(A, B):
        assert B is X
        return A @ X.T

    model = SVC(kernel=kernel, tol=1e-8).fit(X, TWO)
    expected = gramian.SVC(kernel="linear", tol=1e-8).fit(X, TWO).decision_function(QUERIES)
    assert_allclose(model.decision_function(QUERIES), expected, atol=1e-6)
    with pytest.raises(ValueError, match=r"must return shape \(60, 60\); got \(1, 1\)"):
        SVC(kernel=lambda *_: np.ones((1, 1))).fit(X, TWO)


@pytest.mark.usefixtures("patched")
def test_rows_of_negative_weight_are_left_out_with_a_warning():
    weights = RANKS % 4 - 1.0
    with pytest.warns(UserWarning, match="negative in 15 rows"):
        model = SVC().fit(X, TWO, weights)
    assert_array_equal(model.dual_coef_, SVC().fit(X, TWO, np.maximum(weights, 0)).dual_coef_)
    assert weights.min() == -1


@pytest.mark.usefixtures("patched")
def test_predictions_follow_attributes_that_were_changed():
    model = svm.SVR(kernel="linear").fit(X + 100, TARGETS)
    for changed in (model.dual_coef_, model.support_vectors_):
        model.predict(QUERIES)
        changed[0, 0] += 1
        assert_allclose(model.predict(QUERIES), QUERIES @ model.coef_[0] + model.intercept_)
    model.fit(sparse.csr_array(X), -TARGETS)
    assert_allclose(model.predict(QUERIES), model.coef_.toarray()[0] @ QUERIES.T + model.intercept_)


@pytest.mark.usefixtures("patched")
def test_a_conversion_serves_single_rows_and_ends_with_its_model():
    model = SVC().fit(X, THREE)
    model.predict(X[:1])
    kept = patch._conversions[key := id(model)]
    model.decision_function(X[1:2])
    assert patch._conversions[key] is kept
    del model
    assert key not in patch._conversions


@pytest.mark.parametrize("prepare", [np.asarray, sparse.csr_array])
def test_models_and_pickles_pass_in_and_out_of_the_patch(prepare):
    rows, queries = prepare(X), prepare(QUERIES)
    before = SVC().fit(rows, THREE)
    expected_before, stored_before = outputs(before, queries), pickle.dumps(before)
    gramian.patch_sklearn()
    gramian.patch_sklearn()
    try:
        assert_same_outputs(outputs(pickle.loads(stored_before), queries), expected_before)
        during = SVC().fit(rows, THREE)
        expected, stored = outputs(during, queries), pickle.dumps(during)
    finally:
        gramian.unpatch_sklearn()
    gramian.unpatch_sklearn()
    assert b"gramian" not in stored
    assert_same_outputs(outputs(pickle.loads(stored), queries), expected)
    assert hasattr(during, "kkt_gap_")
    assert not hasattr(SVC().fit(rows, THREE), "kkt_gap_")


SCRIPT = """
import json, multiprocessing, pickle, sys
import joblib
from sklearn.svm import SVC
import neighbour

class Own: ...

def is_patched(_=None):
    return hasattr(SVC().fit([[0], [1]], [0, 1]), "kkt_gap_")

def in_joblib():
    return joblib.Parallel(2)([joblib.delayed(is_patched)()])[0]

if __name__ == "__main__":
    pickle.dumps(Own())
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        answers = [is_patched(), pool.apply(is_patched), in_joblib()]
    import gramian
    gramian.unpatch_sklearn()
    print(json.dumps([sys.argv[1:], answers, in_joblib()]))
    sys.exit(7)
"""


def test_a_script_runs_as_main_and_its_workers_follow_the_patch(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "neighbour.py").touch()
    (tmp_path / "folder" / "script.py").write_text(SCRIPT)
    arguments = ["-m", "--help", "--", "a b"]
    done = accel("folder/script.py", *arguments, cwd=tmp_path)
    assert done.returncode == 7, done.stderr
    assert json.loads(done.stdout) == [arguments, [True, True, True], False]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "usage:"),
        (["-m"], 2, "usage:"),
        (["--help"], 0, "usage:"),
        (["absent.py"], 2, "there is no file absent.py"),
        (["-m", "absent"], 1, "No module named absent"),
    ],
)
def test_the_runner_explains_itself(arguments, status, words, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["accel", *arguments])
    assert main() == status
    assert words in "".join(capsys.readouterr())
