"""The same command lines, through libsvm's programs and ours."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.python.io.libsvm_tools import (
    INFINITE_RHO,
    KERNELS,
    every_formulation,
    every_kernel,
    libsvm,
    libsvm_predictions,
    needs_libsvm,
    problem,
    read_output,
    train_and_test,
    write_data,
)

pytestmark = needs_libsvm

NUMBER = re.compile(r"-?\d+\.?\d*(?:e[+-]\d+)?")


def assert_same_text(ours, theirs, tolerance):
    assert NUMBER.sub("0", ours) == NUMBER.sub("0", theirs)
    numbers = [np.array(NUMBER.findall(text), float) for text in (ours, theirs)]
    assert_allclose(*numbers, rtol=tolerance, atol=tolerance)


def without_progress(summary):
    return re.sub(r"(?m)^[.*]+\n|(?<=#iter = )\d+|^(WARNING: using -h 0.*)?\n", "", summary)


@every_formulation
@every_kernel
def test_training_gives_libsvms_summary_and_model(run, tmp_path, flags, labels, kernel):
    train_and_test(tmp_path, labels, precomputed=kernel == "precomputed")
    if labels == [1] and kernel in ("linear", "sigmoid", "precomputed"):
        # Round the origin, the solution of a one-class SVM is 0, and not unique.
        X, y = problem(labels)
        X = (
            np.column_stack([np.arange(1, 81), (X + 2) @ (X + 2).T / 20])
            if kernel[0] == "p"
            else X + 2
        )
        write_data(tmp_path / "train", X, y, first_index=int(kernel != "precomputed"))
    line = f"{flags} {KERNELS[kernel]} -e 1e-8 train"
    theirs, ours = libsvm("train", *line.split(), "theirs"), run(f"train {line}")
    assert not ours.err
    # libsvm keeps its kernel values in float32.
    assert_same_text(without_progress(ours.out), without_progress(theirs), 1e-4)
    models = [(tmp_path / name).read_text() for name in ("train.model", "theirs")]
    assert_same_text(*models, 1e-2)
    predictions = [libsvm_predictions("test", tmp_path / m) for m in ("train.model", "theirs")]
    assert_allclose(*predictions, atol=1e-3)


@every_formulation
@every_kernel
def test_prediction_prints_what_libsvm_prints(run, tmp_path, flags, labels, kernel):
    train_and_test(tmp_path, labels, precomputed=kernel == "precomputed")
    b = int(labels != [1])
    libsvm("train", *flags.split(), *KERNELS[kernel].split(), "-b", b, "train", "model")
    for option in {"-b 0", f"-b {b}"}:
        theirs = libsvm("predict", *option.split(), "test", "model", "theirs")
        assert run(f"predict {option} test model ours").out == theirs
        outputs = [(tmp_path / name).read_text() for name in ("ours", "theirs")]
        assert_same_text(*outputs, 1e-12)


@pytest.mark.parametrize(
    ("flags", "labels"), [("", [-1, 1]), ("-s 1", [7, -2, 30, 4]), ("-s 3", None)]
)
def test_our_probabilities_are_near_libsvms(run, tmp_path, flags, labels):
    write_data(tmp_path / "train", *problem(labels, n_rows=600))
    libsvm("train", *flags.split(), "-b", 1, "train", "theirs")
    run(f"train {flags} -b 1 train ours")
    if labels is None:
        texts = [(tmp_path / name).read_text() for name in ("ours", "theirs")]
        assert_allclose(*(float(re.search("probA (.*)", text)[1]) for text in texts), rtol=0.1)
    else:
        ours, theirs = (
            libsvm_predictions("train", tmp_path / m, "-b", 1) for m in ("ours", "theirs")
        )
        assert np.abs(ours - theirs)[:, 1:].mean() < 0.02


@pytest.mark.parametrize(
    ("flags", "labels"), [("", [3, 1, 2]), ("-s 2", [1]), ("-s 3", None), ("-t 4", [1, 2])]
)
def test_leaving_one_out_gives_libsvms_score(run, tmp_path, flags, labels):
    train, _ = train_and_test(tmp_path, labels, precomputed=flags == "-t 4")
    train.write_text("".join(train.read_text().splitlines(keepends=True)[:20]))
    line = f"{flags} -q -e 1e-6 -v 25 train"
    ours = run(f"train {line}")
    assert_same_text(ours.out, libsvm("train", *line.split()), 1e-5)
    assert "leave-one-out" in ours.err
    assert not (tmp_path / "train.model").exists()


def test_nu_is_checked_on_the_whole_set_and_not_on_each_fold(run, tmp_path):
    # 5 rows of 20 allow 0.5, but the 4 of 19 in some folds allow only 0.42.
    X, y = problem([1, 2, 2, 2], n_rows=20)
    write_data(tmp_path / "train", X + 3 * y[:, np.newaxis], y)
    line = "-q -s 1 -n 0.5 -t 0 -v 20 train"
    assert libsvm("train", *line.split()).startswith("Cross Validation Accuracy")
    assert float(NUMBER.search(run(f"train {line}").out)[0]) >= 90
    assert "Lower -n to 0.5 or less" in run("train -s 1 -n 0.51 -v 2 train", code=1).err


@pytest.mark.parametrize("flags", INFINITE_RHO)
def test_a_model_with_an_infinite_rho(run, tmp_path, flags):
    train_and_test(tmp_path, INFINITE_RHO[flags])
    libsvm("train", *flags.split(), "train", "model")
    assert re.search("rho.*inf", (tmp_path / "model").read_text())
    for b in {0, int("-b 1" in flags)}:
        theirs = libsvm("predict", "-b", b, "test", "model", "theirs")
        assert run(f"predict -b {b} test model ours").out == theirs
        assert_same_text(*((tmp_path / name).read_text() for name in ("ours", "theirs")), 1e-12)


def test_a_multi_label_file_is_scaled_alike_and_keeps_all_its_labels(run, tmp_path):
    (tmp_path / "tags").write_text("1,2 1:1 2:5\n3 1:2 2:3\n\n10,7,9\t1:3\n4,5\n")
    ours = [line.split(" ", 1) for line in run("scale tags").out.splitlines()]
    theirs = (tmp_path / "tags").read_text().replace("\n\n", "\n")  # it takes no blank line
    (tmp_path / "theirs").write_text(theirs)
    expected = [line.split(" ", 1)[1] for line in libsvm("scale", "theirs").splitlines()]
    assert [features for _, features in ours] == expected
    assert [labels for labels, _ in ours] == ["1,2", "3", "10,7,9", "4,5"]


def test_svdd_is_written_as_the_one_class_model(run, tmp_path):
    train_and_test(tmp_path, [1])
    theirs = libsvm("train", "-s", 2, "-n", 0.25, "-e", 1e-8, "train", "theirs")
    for price in ("-n 0.25", "-c 0.05"):
        summary = run(f"train -s 5 {price} -e 1e-8 train ours").out
        summary = re.sub(r"R\^2.*\n", "", summary)
        assert_same_text(without_progress(summary), without_progress(theirs), 1e-5)
        assert_same_text(*((tmp_path / m).read_text() for m in ("ours", "theirs")), 1e-4)


def test_training_on_one_label(run, tmp_path):
    train_and_test(tmp_path, [3])
    libsvm("train", "train", "theirs")
    assert "only one class" in run("train train ours").out
    assert (tmp_path / "ours").read_text() == (tmp_path / "theirs").read_text()
    run("predict test ours out")
    assert_array_equal(read_output(tmp_path / "out"), np.full((150, 1), 3))


@pytest.mark.parametrize("flags", ["", "-l 0", "-l -0.5 -u 3 -y -1 1"])
def test_scaling_prints_the_same_bytes(run, tmp_path, flags):
    for name, seed, width in (("train", 0, 6), ("test", 1, 8)):
        X, y = problem(None, n_features=width, seed=seed)
        X[:, 1], X[:, 2], X[:, 3] = np.abs(X[:, 1]), 7, 0
        write_data(tmp_path / name, X, y)
    theirs = libsvm("scale", *flags.split(), "-s", "theirs", "train")
    assert run(f"scale {flags} -s ours train").out == theirs
    assert (tmp_path / "ours").read_text() == (tmp_path / "theirs").read_text()
    ours = run("scale -r theirs test")
    assert ours.out == libsvm("scale", "-r", "ours", "test")
    assert "feature index 7, 8 in test has no range" in ours.err
