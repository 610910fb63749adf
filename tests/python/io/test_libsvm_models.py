import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import gramian
from gramian import SVC, SVCCV, SVDD, SVR, NuSVC, NuSVR, OneClassSVM
from gramian.io import read_libsvm, read_libsvm_model, write_libsvm_model
from gramian.kernels import RBF, Linear, Matern, Polynomial
from tests.python.io.libsvm_tools import (
    INFINITE_RHO,
    KERNELS,
    every_formulation,
    every_kernel,
    libsvm,
    libsvm_predictions,
    needs_libsvm,
    problem,
    train_and_test,
    write_data,
)

# libsvm stops coupling the pairs' probabilities at this error, and the estimators don't.
COUPLING_ERROR = 0.005

# Far from the vectors, the three votes go round in a circle.
TIED = """\
svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 3
total_sv 3
rho -0.25 0.25 -0.25
label 9 2 5
probA -1 -2 -3
probB 0.125 0.25 0.5
nr_sv 1 1 1
SV
1 1 1:1 \n\
-1 1 2:1 \n\
-1 -1 1:-1 2:-1 \n\
"""
ONE_CLASS = """\
svm_type one_class
kernel_type linear
nr_class 2
total_sv 1
rho 1
prob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5
SV
2 1:1 \n\
"""
LAPLACE = ONE_CLASS.replace("one_class", "nu_svr")
LAPLACE = re.sub("prob_density_marks.*", "probA 0.75", LAPLACE)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "a.model"

    def read_text(text):
        path.write_bytes(text.encode())
        return read_libsvm_model(path, zero_based=True)

    return read_text


@needs_libsvm
@every_formulation
@every_kernel
def test_we_predict_from_libsvms_file_and_write_it_back(tmp_path, flags, labels, kernel):
    train, test = train_and_test(tmp_path, labels, precomputed=kernel == "precomputed")
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    probability = ["-b", int(labels != [1])]
    libsvm("train", *flags.split(), *KERNELS[kernel].split(), *probability, train, theirs)
    model, X = read_libsvm_model(theirs, zero_based=True), read_libsvm(test)[0]
    X = X[:, 1:].toarray() if kernel == "precomputed" else X
    assert_allclose(model.predict(X), libsvm_predictions(test, theirs)[:, 0], atol=1e-12)
    if hasattr(model, "classes_"):
        listed = re.search("label (.*)", theirs.read_text())[1].split()
        columns = 1 + np.argsort(np.array(listed, int))
        expected = libsvm_predictions(test, theirs, *probability)[:, columns]
        assert_allclose(model.predict_proba(X), expected, atol=COUPLING_ERROR)

    write_libsvm_model(model, ours)
    assert words_of(ours) == words_of(theirs)


@needs_libsvm
@pytest.mark.parametrize("flags", INFINITE_RHO)
def test_an_infinite_rho_predicts_as_in_libsvm(tmp_path, flags):
    train, test = train_and_test(tmp_path, INFINITE_RHO[flags])
    libsvm("train", *flags.split(), train, theirs := tmp_path / "theirs")
    assert re.search("rho.*inf", theirs.read_text())
    model, X = read_libsvm_model(theirs, zero_based=True), read_libsvm(test)[0]
    expected = libsvm_predictions(test, theirs)
    assert_array_equal(model.predict(X), expected[:, 0])
    assert_array_equal(through_save(model, tmp_path / "saved").predict(X), expected[:, 0])
    write_libsvm_model(model, tmp_path / "ours")
    assert_array_equal(libsvm_predictions(test, tmp_path / "ours"), expected)
    if "-b 1" in flags:
        probabilities = libsvm_predictions(test, theirs, "-b", 1)[:, 1:]
        assert_allclose(model.predict_proba(X), probabilities, atol=COUPLING_ERROR)


def words_of(path):
    return [w if w[0].isalpha() else float(w) for w in path.read_text().replace(":", " ").split()]


@needs_libsvm
@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (SVC(probability=True), [1, -1]),
        (SVC(kernel="poly", coef0=1, probability=True), [7, -2, 30, 4]),
        (SVC(kernel=3 * RBF(2.0)), [True, False]),
        (SVC(gamma=0, class_weight={2: 3}), [1, 2]),
        (SVC(class_weight={2: 0}), [1, 2, 3]),
        (NuSVC(kernel="sigmoid", gamma=0.02, probability=True), [5.0, 2.0, 3.0]),
        (SVCCV(), [3, 1, 2]),
        (OneClassSVM(nu=0.3), [1]),
        (SVDD(nu=0.3, gamma=0.1), [1]),
        (SVDD(nu=0.3, kernel=2 * RBF(3.0)), [1]),
        (SVR(kernel="linear"), None),
        (SVR(epsilon=100), None),
        (NuSVR(kernel=Polynomial(2)), None),
    ],
    ids=str,
)
@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm_predicts_from_our_file(tmp_path, model, labels, zero_based):
    model = clone(model).fit(*problem(labels))
    X, y = problem(labels, seed=1)
    test, path = write_data(tmp_path / "test", X, y, first_index=1 - zero_based), tmp_path / "model"
    write_libsvm_model(model, path, zero_based=zero_based)
    again = read_libsvm_model(path, zero_based=zero_based)
    assert_allclose(libsvm_predictions(test, path)[:, 0], model.predict(X), atol=1e-12)
    assert_allclose(again.predict(X), model.predict(X), atol=1e-12)
    if getattr(model, "probability", False):
        theirs = libsvm_predictions(test, path, "-b", 1)[:, 1:]
        assert_allclose(theirs, model.predict_proba(X), atol=COUPLING_ERROR)
        assert_allclose(again.predict_proba(X), model.predict_proba(X), atol=1e-12)


def test_numbers_survive_to_the_bit(tmp_path):
    model = SVC(gamma=0.1).fit(*problem([3, 1, 2]))
    write_libsvm_model(model, tmp_path / "model.xz", zero_based=True)
    again = read_libsvm_model(tmp_path / "model.xz", zero_based=True)
    assert isinstance(again, SVC)
    assert again.gamma == 0.1
    assert_array_equal(again.support_vectors_.toarray(), model.support_vectors_)
    assert_array_equal(again.dual_coef_.toarray(), model.dual_coef_)
    assert_array_equal(again.intercept_, model.intercept_)


def test_a_precomputed_kernel_and_a_calibrated_ball_survive(tmp_path):
    X, y = problem([1, 2, 3])
    model = SVC(kernel="precomputed").fit(K := X @ X.T, y)
    write_libsvm_model(model, path := tmp_path / "model")
    assert_allclose(read_libsvm_model(path).decision_function(K), model.decision_function(K))
    with pytest.raises(ValueError, match="dense matrix of at least"):
        read_libsvm_model(path).predict(K[:, :3])

    ball = SVDD(nu=0.25, gamma=0.1).fit(X).calibrate(problem([1], seed=1)[0], 0.3)
    write_libsvm_model(ball, path, zero_based=True)
    expected = ball.decision_function(X) * 0.25 * len(X) / 2
    again = read_libsvm_model(path, zero_based=True)
    assert_allclose(again.decision_function(X), expected, atol=1e-12)


def through_save(model, path):
    gramian.save(model, path)
    return gramian.load(path)


COPIES = [lambda model, _: model, lambda model, _: pickle.loads(pickle.dumps(model)), through_save]


@pytest.mark.parametrize("copy", COPIES, ids=["itself", "pickle", "save"])
@pytest.mark.parametrize("text", [TIED, ONE_CLASS, LAPLACE], ids=["tied", "marks", "laplace"])
def test_a_file_is_written_back_as_it_was(tmp_path, read, text, copy):
    write_libsvm_model(copy(read(text), tmp_path / "saved"), tmp_path / "again", zero_based=True)
    assert (tmp_path / "again").read_text() == text


def test_ties_follow_the_files_order(read):
    model, far = read(TIED), [[0, 50, 50]]
    assert model.classes_.tolist() == [2, 5, 9]
    assert model.predict(far).tolist() == [9]
    # With values of exactly 0, each pair votes for the class that the file lists later.
    assert read(TIED.replace("-0.25 0.25 -0.25", "0 0 0")).predict(far).tolist() == [5]


def test_rows_of_any_width_until_a_new_fit(read):
    model = read(LAPLACE.replace("linear", "rbf\ngamma 0.5"))
    for row, squared_distance in [([0], 1), ([0, 1], 0), ([0, 1, 0, 2], 4), ([0, 3], 4)]:
        assert_allclose(model.predict([row]), 2 * np.exp(-squared_distance / 2) - 1)
    with pytest.warns(UserWarning, match="zero_based=False"):
        model.predict([[1]])
    model.fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="expecting 1 features"):
        model.predict([[0, 1]])


def test_a_huge_index(read, tmp_path):
    model = read(LAPLACE.replace("2 1:1", "2 2000000000:3"))
    (tmp_path / "test").write_text("0 2000000000:5 2100000000:1\n0 1:1\n")
    assert model.predict(read_libsvm(tmp_path / "test")[0]).tolist() == [29, -1]


@pytest.mark.parametrize(
    ("model", "labels", "reason"),
    [
        (SVC(), ["a", "b"], r"the labels \['a', 'b'\]"),
        (SVC(), [1, 2**40], "32-bit integers"),
        (SVC(break_ties=True), [1, 2, 3], "break_ties"),
        (SVC(kernel=Matern(1.0)), [1, 2], "only the linear, polynomial"),
        (SVC(kernel=RBF() * Linear()), [1, 2], "only the linear, polynomial"),
        (SVC(kernel=RBF([1, 2, 3, 4, 5])), [1, 2], "all features alike"),
        (SVC(kernel=Linear(active_dims=[0])), [1, 2], "all features alike"),
        (SVC(kernel=lambda A, B: A @ B.T), [1, 2], "Python function"),
        (SVDD(kernel="linear"), [1], "Only under the RBF kernel"),
        (make_pipeline(SVC()), [1, 2], "sklearn Pipeline"),
        (svm.SVC(), [1, 2], r"sklearn SVC.*gramian\.from_sklearn"),
    ],
)
def test_what_the_format_cant_express_is_refused(tmp_path, model, labels, reason):
    with pytest.raises(ValueError, match=f"can't express.*{reason}"):
        write_libsvm_model(clone(model).fit(*problem(labels)), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_search_is_written_as_its_best_estimator(tmp_path):
    search = GridSearchCV(SVC(), {"C": [0.1, 10]}, cv=2).fit(*problem([1, 2]))
    write_libsvm_model(search, tmp_path / "search", zero_based=True)
    write_libsvm_model(search.best_estimator_, tmp_path / "best", zero_based=True)
    assert (tmp_path / "search").read_bytes() == (tmp_path / "best").read_bytes()


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR"])
def test_the_classes_stay_where_old_pickles_name_them(name):
    reference = f"cgramian.io._libsvm_estimators\nLibsvm{name}\n."
    assert issubclass(pickle.loads(reference.encode()), getattr(gramian, name))


def test_an_unfitted_model_and_swapped_arguments_are_refused(tmp_path):
    with pytest.raises(ValueError, match="The model comes first"):
        write_libsvm_model(tmp_path / "model", SVC())
    with pytest.raises(NotFittedError):
        write_libsvm_model(SVC(), tmp_path / "model")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c_svc", "svdd", "line 1: svm_type must be one of"),
        ("svm_type c_svc", "1 1:2", "line 1: a libsvm model starts with svm_type"),
        ("svm_type c_svc", "solver_type L2R_LR", "LIBLINEAR"),
        ("gamma 0.5", "gamma 0,5", "line 3: gamma must hold finite numbers"),
        ("gamma 0.5", "gamma -1", "line 3: gamma can't be negative"),
        ("gamma 0.5\n", "", "without giving gamma"),
        ("gamma 0.5", "gamma 0.5\ngamma 1", "line 4: gamma is given twice"),
        ("nr_class 3", "nr_class 2000000000", "line 6: rho must hold"),
        ("total_sv 3", "total_sv 2000000000", "but 3 support vectors follow"),
        ("total_sv 3", "total_sv 2", "but more support vectors follow"),
        ("rho -0.25", "rho -nan", "line 6: rho is NaN, so the training failed"),
        ("rho -0.25", "rho 1inf", "line 6: rho must hold finite numbers"),
        ("gamma 0.5", "gamma inf", "line 3: gamma must hold finite numbers"),
        ("label 9 2 5", "label 9 2 9", "lists a class twice"),
        ("probB 0.125 0.25 0.5\n", "", "without giving probB"),
        ("nr_sv 1 1 1", "nr_sv 2 2 -1", "add up to total_sv"),
        ("-1 1 2:1", "-1 2:1", "line 13: .* must start with 2 coefficient"),
        ("-1 1 2:1", "-1 nan 2:1", "line 13: the coefficient 'nan' is NaN"),
        ("rbf", "precomputed", "line 12: .*0:serial_number"),
        (TIED[TIED.index("SV") :], "", "ends before the line SV"),
    ],
)
def test_a_malformed_model_is_named(read, old, new, message):
    with pytest.raises(ValueError, match=rf"a\.model.*{message}"):
        read(TIED.replace(old, new))


WORDS = ["", "0", "1", "2", "-1", "0.5", "1e99", "nan", "\n", "SV", "3:1", "rho", "é", "\0", "#"]


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(
    st.sampled_from([TIED, ONE_CLASS, LAPLACE]),
    st.lists(st.tuples(st.integers(0, 200), st.sampled_from(WORDS)), min_size=1, max_size=2),
)
def test_an_edited_model_gives_a_result_or_a_clear_error(read, text, edits):
    words = re.split(r"(\s)", text)
    for position, word in edits:
        words[position % len(words)] = word
    try:
        model = read("".join(words))
    except ValueError as error:
        message = str(error)
    else:
        assert np.isfinite(model.predict([[0, 1, 2, 3]])).all()
        return
    assert re.search(r"a\.model(, line \d+: \S| ends before)", message)


def test_importing_the_readers_doesnt_load_scikit_learn():
    code = "import sys, gramian.io; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
