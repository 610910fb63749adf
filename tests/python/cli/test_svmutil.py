"""`gramian.svmutil`, alone and beside libsvm's own module."""

import gzip
import io
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from gramian import svmutil as ours
from gramian.cli import main

RANDOM = np.random.default_rng(0)
X = (RANDOM.normal(size=(150, 5)) * (RANDOM.uniform(size=(150, 5)) < 0.7)).round(3)
TARGETS = (X[:, 0] + np.sin(2 * X[:, 1]) + 0.3 * RANDOM.normal(size=150)).round(4)
SIGNS, LABELS = np.sign(TARGETS), np.array([7.0, -2, 3])[np.digitize(TARGETS, [-0.5, 0.5])]
TRAIN, TEST = slice(100), slice(100, None)
FORMS = {
    "dicts": lambda Z: [{j + 1: v for j, v in reversed([*enumerate(z)]) if v} for z in Z.tolist()],
    "lists": np.ndarray.tolist,
    "array": np.array,
    "arrays": list,
    "pairs": lambda Z: [(z.nonzero()[0], z[z != 0]) for z in Z],
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_matrix,
}
GETTERS = ["get_svm_type", "get_nr_class", "get_labels", "get_nr_sv", "is_probability_model"]
CASES = [
    ("-t 0 -c 4", SIGNS),
    ("-w7 3 -w-2 0.5", LABELS),
    ("-t 1 -d 2 -r 1 -h 0", LABELS),
    ("-t 3 -g 0.05 -r -0.1", SIGNS),
    ("-s 1 -n 0.3", SIGNS),
    ("-s 2 -n 0.2", SIGNS),
    ("-s 3 -p 0.2 -c 2", TARGETS),
    ("-s 4 -g 0.5", TARGETS),
    ("", np.full(150, 3.0)),
]


@pytest.fixture(scope="module")
def theirs():
    return pytest.importorskip("libsvm.svmutil")


def assert_alike(result, expected, tolerance):
    for mine, other in zip(result, expected, strict=True):
        assert type(mine) is type(other)
        assert np.shape(mine) == np.shape(other)
        assert_allclose(mine, other, atol=tolerance)


def data_text(y):
    rows = FORMS["dicts"](X)
    lines = (" ".join(f"{j}:{v}" for j, v in sorted(row.items())) for row in rows)
    return "".join(f"{label} {line}\n" for label, line in zip(y, lines, strict=True))


@pytest.mark.parametrize(("options", "y"), CASES)
def test_a_model_and_its_predictions_are_libsvms(theirs, options, y, capsys):
    mine, other = (m.svm_train(y[TRAIN], X[TRAIN], f"{options} -e 1e-7 -q") for m in (ours, theirs))
    assert capsys.readouterr().out == ""
    for getter in [*GETTERS, "get_sv_indices", "get_SV"]:
        assert getattr(mine, getter)() == getattr(other, getter)()
    assert_allclose(mine.get_sv_coef(), other.get_sv_coef(), atol=2e-3)
    assert_allclose(mine.rho, other.rho[: len(mine.rho)], atol=1e-4)
    assert mine.param.gamma == other.param.gamma

    result, printed = ours.svm_predict(y[TEST], X[TEST], mine), capsys.readouterr().out
    assert_alike(result, theirs.svm_predict(y[TEST], X[TEST], other), 1e-4)
    last_digits = re.compile(r"(?<=\.\d\d\d)\d+")
    assert last_digits.sub("", printed) == last_digits.sub("", capsys.readouterr().out)


@pytest.mark.parametrize("probability", ["-b 0", "-b 1"])
@pytest.mark.parametrize(("options", "y"), CASES[:-1])
def test_each_reads_the_others_file(theirs, options, y, probability, tmp_path):
    path = str(tmp_path / "model")
    for writer in (ours, theirs):
        writer.svm_save_model(path, writer.svm_train(y, X, f"{options} {probability} -q"))
        mine, other = ours.svm_load_model(path), theirs.svm_load_model(path)
        for getter in [*GETTERS, "get_sv_indices", "get_SV", "get_sv_coef", "get_svr_probability"]:
            assert getattr(mine, getter)() == getattr(other, getter)()
        expected = theirs.svm_predict(y, X + 0.1, other, probability)
        assert_alike(ours.svm_predict(y, X + 0.1, mine, probability), expected, 1e-9)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_rows_is_numbered_as_in_libsvm(theirs, form):
    # The empty last column counts towards gamma only in a sparse matrix.
    rows, wider = form(np.c_[X, np.zeros(150)]), form(np.c_[X, X[:, :2]])
    results = []
    for module in (ours, theirs):
        problem = module.svm_problem(LABELS.tolist(), rows)
        model = module.svm_train(problem, module.svm_parameter(["-e", "1e-7", "-q"]))
        results.append(((problem.l, problem.n), *module.svm_predict([], wider, model)))
    assert_alike(*results, 1e-4)


@pytest.mark.parametrize(
    "form",
    [np.array, sparse.csr_matrix, np.ndarray.tolist, lambda K: [dict(enumerate(k)) for k in K]],
)
def test_a_precomputed_kernel_starts_with_serial_numbers(theirs, form):
    K = np.c_[np.arange(1, 151), np.exp(-np.square(X[:, None] - X[TRAIN]).sum(axis=2) / 5)]
    results, vectors = [], []
    for module in (ours, theirs):
        problem = module.svm_problem(LABELS[TRAIN], form(K[TRAIN]), isKernel=True)
        model = module.svm_train(problem, "-t 4 -e 1e-7 -q")
        results.append(module.svm_predict(LABELS[TEST], form(K[TEST]), model))
        vectors.append([vector[0] for vector in model.get_SV()])
    assert_alike(*results, 1e-4)
    assert vectors[0] == vectors[1]


# With three classes, libsvm's own score varies, as its shuffled rows break tied votes.
@pytest.mark.parametrize(("options", "y"), [("-w1 3 -w-1 0.5", SIGNS), CASES[6]])
def test_leaving_one_out_gives_libsvms_score(theirs, options, y):
    mine, other = (
        m.svm_train(y[:25], X[:25], f"{options} -v 25 -e 1e-7 -q") for m in (ours, theirs)
    )
    assert type(mine) is float
    assert mine == pytest.approx(other, abs=1e-5)


@pytest.mark.parametrize("text", [data_text(LABELS), "1 0:1 2:0 3:5 4:0\n-1\n"], ids=["1", "0"])
def test_files_are_read_as_libsvm_does(theirs, text, tmp_path):
    (path := tmp_path / "data").write_text(text)
    (packed := tmp_path / "data.gz").write_bytes(gzip.compress(text.encode()))
    for source in (path, packed, io.StringIO(text), io.BytesIO(text.encode())):
        assert ours.svm_read_problem(source) == theirs.svm_read_problem(path)
    (y, x), (other_y, other_x) = (
        m.svm_read_problem(path, return_scipy=True) for m in (ours, theirs)
    )
    assert (type(x), x.nnz) == (type(other_x), other_x.nnz)
    assert_array_equal(y, other_y)
    assert_array_equal(x.toarray(), other_x.toarray())


@pytest.mark.parametrize("limits", [{}, {"lower": 0, "upper": 3}])
def test_scaling_is_libsvms(theirs, limits):
    x = sparse.csr_matrix(np.c_[X, abs(X), np.ones(150), np.zeros(150)])
    mine, other = (m.csr_find_scale_param(x[TRAIN], **limits) for m in (ours, theirs))
    assert_alike(mine.values(), other.values(), 1e-14)
    before, scaled = x.copy(), ours.csr_scale(x, mine)
    assert_allclose(scaled.toarray(), theirs.csr_scale(x, other).toarray(), atol=1e-14)
    assert isinstance(scaled, sparse.csr_matrix)
    assert (x != before).nnz == 0


def test_parameters_and_scores_are_libsvms(theirs):
    options = "-s 4 -t 1 -d 2 -g 3 -r -4 -m 5 -e 6 -c 7 -n 0.8 -p 9 -h 0 -b 1 -w3 2 -v 4"
    for text in ("", options):
        mine, other = ours.svm_parameter(text), theirs.svm_parameter(text)
        for name in vars(mine).keys() - {"quiet", "weight", "weight_label"}:
            assert getattr(mine, name) == getattr(other, name)
    assert (mine.weight_label, mine.weight) == (other.weight_label[:1], other.weight[:1])
    for name in ("svm_forms", "kernel_names"):
        assert getattr(ours, name).__members__ == getattr(theirs, name).__members__
    for predictions in (SIGNS, np.ones(150)):
        expected = theirs.evaluations(TARGETS.round(), predictions)
        assert_allclose(ours.evaluations(TARGETS.round(), predictions), expected)


def test_the_model_is_that_of_the_command_line(tmp_path, capsys):
    (data := tmp_path / "data").write_text(data_text(LABELS))
    assert main(["train", "-c", "3", "-b", "1", "-w7", "2", str(data), str(tmp_path / "a")]) == 0
    printed, parameter = capsys.readouterr().out, ours.svm_parameter()
    parameter.C, parameter.probability = np.float32(3), True
    parameter.nr_weight, parameter.weight_label, parameter.weight = 1, [7], [2]
    model = ours.svm_train(ours.svm_problem(*ours.svm_read_problem(data)), parameter)
    ours.svm_save_model(tmp_path / "b", pickle.loads(pickle.dumps(model)))
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text()
    assert capsys.readouterr().out == printed
    assert (parameter.gamma, model.param.gamma) == (0, 0.2)


def test_a_nu_classifier_gives_the_value_of_every_pair():
    model = ours.svm_train(LABELS, X, "-s 1 -q")
    assert np.shape(ours.svm_predict([], X, model, "-q")[2]) == (150, 3)
    assert ours.svm_predict([], [], model, "-q")[::2] == ([], [])


def test_two_rows_are_enough_for_probabilities():
    y, x = [1, -1], [{0: 1, 1: 2, 2: -2}, {0: 2, 1: -2, 2: 2}]
    model = ours.svm_train(y, x, "-t 4 -c 4 -b 1 -q")
    assert ours.svm_predict(y, x, model, "-b 1 -q")[0] == y


def test_scaling_takes_rows_of_another_width():
    found = ours.csr_find_scale_param(sparse.csr_matrix([[0, 2], [4, 6]]))
    assert ours.csr_scale(sparse.csr_matrix([[4]]), found).toarray().tolist() == [[1, -2]]
    assert ours.csr_scale(sparse.csr_matrix([[4, 2, 9]]), found).toarray().tolist() == [[1, -1]]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((SIGNS, X, "-z 1"), ValueError, "Wrong options. Unknown option: -z"),
        ((SIGNS, X, "-c"), ValueError, "-c needs 1 value"),
        ((SIGNS, X, "-c 1 2"), ValueError, "2 is neither"),
        ((SIGNS, X, "-c 0"), ValueError, "C <= 0"),
        ((SIGNS, X, "-v 1"), ValueError, "n must >= 2"),
        ((SIGNS, X, "-s 5"), ValueError, "gramian.SVDD"),
        ((SIGNS, X, "-t 4"), ValueError, "0:serial_number"),
        ((SIGNS, X, 4), TypeError, "must be a string"),
        ((LABELS, X, "-s 1 -n 1"), ValueError, "infeasible"),
        ((TARGETS, X), ValueError, "use -s 3"),
        ((SIGNS[1:], X), ValueError, r"len\(y\) != len\(x\)"),
        (([1, np.nan], [[1], [2]]), ValueError, "y contains NaN"),
        (([1, 2], [[1], [np.inf]]), ValueError, "x contains NaN or infinity"),
        (([1, 2], [{1: 1}, {-1: 1}]), ValueError, "indices in x"),
        (([1, 2], [{1: 1}, {"a": 1}]), ValueError, "indices in x"),
        (([1, 2], [1, 2]), TypeError, r"pass \[row\]"),
        (([], []), ValueError, "no rows"),
        ((SIGNS,), TypeError, "got a NoneType"),
    ],
)
def test_a_slip_in_training_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        ours.svm_train(*arguments)


def test_a_slip_with_a_model_is_named(tmp_path):
    model = ours.svm_train(SIGNS, X, "-q")
    with pytest.raises(ValueError, match="Train it with -b 1"):
        ours.svm_predict(SIGNS, X, model, "-b 1")
    with pytest.raises(TypeError, match="without -v"):
        ours.svm_predict(SIGNS, X, ours.svm_train(SIGNS, X, "-v 2 -q"))
    with pytest.raises(FileNotFoundError):
        ours.svm_load_model(tmp_path / "missing")
