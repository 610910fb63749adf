"""What the commands do by themselves: usage, errors, streams and the cases that libsvm lacks."""

import gzip
import io
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import gramian
from gramian import cli
from gramian.cli import _predict
from gramian.cli._probabilities import density_marks, laplace_scale, normal_probabilities
from gramian.io import read_libsvm
from tests.python.io.libsvm_tools import read_output, train_and_test

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs /dev, modes or SIGPIPE")
COMMAND = [sys.executable, "-m", "gramian"]


@pytest.fixture(autouse=True)
def files(run, tmp_path):
    train_and_test(tmp_path, [-1, 1])
    run("train -q train model")


@pytest.mark.parametrize("command", ["train", "predict", "scale"])
def test_usage(run, capsys, command):
    usage = run(f"{command} --help").out
    assert usage.startswith(f"Usage: gramian {command} [options]")
    assert run(command, code=1).out == run(f"{command} -h").out == usage
    assert run(f"{command} -z 1 train", code=1).err == "Unknown option: -z\n"
    assert getattr(cli, command)(["--help"]) == 0
    assert capsys.readouterr().out == usage


def test_the_top_level(run):
    assert run("--help").out == run("", code=1).out == run("fit", code=1).out
    assert run("--version").out == f"gramian {gramian.__version__}\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train -c 0 train", "C <= 0"),
        ("train -c 1,5 train", "-c needs a finite number"),
        ("train -c10 train", "put a blank between -c and its value"),
        ("train -c", "-c needs 1 value"),
        ("train -s 6 train", "unknown svm type"),
        ("train -h 2 train", "-h needs 0 or 1"),
        ("train -b 2 train", "-b needs 0 or 1"),
        ("train -wx 2 train", "-wLABEL"),
        ("train -v 1 train", "n must >= 2"),
        ("train -s 1 -n 2 train", "nu <= 0 or nu > 1"),
        ("train -w1 0 train", "-w leaves fewer than two classes"),
        ("train -v 2 -w1 0 train", "-w leaves fewer than two classes"),
        ("train -s 1 -n 1 uneven", r"-n 1.0 is infeasible.* Lower -n to 0.6666 or less\.$"),
        ("train -s 3 -c inf train", "-c must be a finite number"),
        ("train -c inf uneven", "can't be separated with -c inf"),
        ("train -t 1 -d 999 -g 99 train", r"Scale the features, or lower the degree or gamma"),
        ("train -s 2 -n 1e-320 train", r"-n times the number of rows .* \(or -c\) nearer"),
        ("train -s 5 -n 0.1 -c 1 train", "Give one"),
        ("train -s 5 -t 4 train", r"needs k\(x, x\)"),
        ("train -s 5 -t 0 train ball.gz", "not compressed"),
        ("train -t 4 train", "train, line 1: .*serial_number"),
        ("train -", "Name the model file"),
        ("train absent", "absent: No such file"),
        ("train train absent/model", r"model: No such file .*make the folder .*absent first"),
        ("train train absent/", "absent/: Is a directory"),
        ("train train -q", r"Options must come before the files.* \./-q"),
        ("train -s 5 -t 0 train -", "Name a file"),
        ("predict test model", "Missing: output_file"),
        ("scale train out", "Unexpected: out.* > FILE"),
        ("train utf16", "utf16, line 1: .*Save UTF-16"),
        ("predict test utf16 out", "utf16, line 1: .*Save UTF-16"),
        ("scale -r utf16 test", "utf16, line 1: .*Save UTF-16"),
        ("train model", "model, line 1: this is a model file"),
        ("predict model test out", "test, line 1: a libsvm model starts with svm_type"),
        ("predict -b 1 test model out", "does not support probability"),
        ("scale -l 1 -u 0 train", "inconsistent lower/upper"),
        ("scale -r a -s b train", "simultaneously"),
        ("scale -y 0 1 tags", "tags, line 2: it has several labels or none"),
        ("scale table", "table, line 1: this looks like a CSV file"),
        ("scale -r train test", "train, line 1: a range file"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(run, tmp_path, line, message):
    (tmp_path / "uneven").write_text("1 1:1\n1 1:2\n-1 1:1\n")
    (tmp_path / "tags").write_text("1 1:1\n1,2 1:2\n")
    (tmp_path / "table").write_text("1,5,3\n0,2,4\n")
    (tmp_path / "utf16").write_text("1 1:1\n", encoding="utf-16")
    before = set(tmp_path.iterdir())
    assert re.fullmatch(f".*{message}.*\n", run(line, code=1).err)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "line",
    [
        "train train ./train",
        "predict test model test",
        "predict test model model",
        "scale -s train train",
    ],
)
def test_an_input_is_never_replaced(run, tmp_path, line):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "would replace the input" in run(line, code=1).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@posix_only
def test_a_protected_folder_is_found_before_the_data_is_read(run, tmp_path):
    tmp_path.chmod(0o555)
    try:
        if os.access(tmp_path, os.W_OK):
            pytest.skip("this user may write to anything")
        printed = run("train test model", code=1)
        assert "model: Permission denied" in printed.err
        assert not printed.out
    finally:
        tmp_path.chmod(0o755)


def test_a_dash_is_standard_output(run, tmp_path):
    assert run("train -q train -").out == (tmp_path / "model").read_text()
    run("predict test model out")
    assert run("predict -q test model -").out == (tmp_path / "out").read_text()
    assert not (tmp_path / "-").exists()


def test_a_gzip_file_records_no_name_or_time(run, tmp_path):
    run("train train model.gz")
    flags_and_time = (tmp_path / "model.gz").read_bytes()[3:8]
    assert flags_and_time == bytes(5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-e 1e-300", r"short of -e 1e-300.*\(with gramian scale\), lower -c or raise -e"),
        ("-s 3 -e 1e-300", "scale the targets, lower -c, raise -p or raise -e"),
        ("-s 5 -n 1", "Raise -c or lower -n"),
        ("-s 5 -n 0.01 -g 1000", "lower -g, or add rows"),
    ],
)
def test_the_solvers_warnings_name_flags(run, flags, message):
    assert re.fullmatch(f"WARNING: .*{message}\\.\n", run(f"train {flags} train").err)


def test_a_bound_that_overflows_is_a_hard_margin(run):
    assert not run("train -g 10 -c 1e308 -w1 100 train").err


def test_a_fractional_label_is_not_truncated(run, tmp_path):
    (tmp_path / "targets").write_text("1 1:1\n\n1.5 1:2\n")
    assert "line 3: the label 1.5 is not" in run("train targets", code=1).err


def test_weights_multiply_and_unused_values_are_ignored(run, tmp_path):
    run("train -q -w-1 6 train once")
    warnings = run("train -q -w-1 2 -w-1 3 -w8 2 -n 7 -h 1 train twice -c 9").err
    assert (tmp_path / "once").read_text() == (tmp_path / "twice").read_text()
    assert (tmp_path / "once").read_text() != (tmp_path / "model").read_text()
    assert "class label 8 specified in weight is not found" in warnings
    assert "-c 9 is ignored" in warnings


def test_cross_validation_is_repeatable_and_survives_a_lone_row(run, tmp_path):
    assert run("train -q -b 1 -v 3 train").out == run("train -q -b 1 -v 3 train").out
    (tmp_path / "few").write_text("1 1:1\n1 1:2\n1 1:3\n2 1:9\n")
    assert run("train -q -v 4 few").out == "Cross Validation Accuracy = 75%\n"


@pytest.mark.parametrize(("flags", "kernel"), [("-t 0", "linear"), ("-t 1", "poly")])
def test_svdd_with_another_kernel_uses_our_format(run, tmp_path, flags, kernel):
    run(f"train -s 5 -n 0.3 {flags} train ball")
    run("predict test ball out")
    X, X_test = read_libsvm("train", n_features=8)[0], read_libsvm("test")[0]
    expected = gramian.SVDD(nu=0.3, kernel=kernel, gamma=0.2).fit(X).predict(X_test)
    assert set(expected) == {-1, 1}
    assert_array_equal(read_output(tmp_path / "out")[:, 0], expected)
    assert gramian.load("ball").nu == 0.3
    assert run(f"train -q -s 5 {flags} -v 2 train").out.startswith("Cross Validation Accuracy")


def write_timestamps(path, offset, seed=0):
    """Write rows whose first feature is a time in seconds."""
    X = np.random.default_rng(seed).integers(-4096, 4096, (200, 2)) / 1024  # exact in any sum
    y = X[:, 0] + X[:, 1]
    rows = zip(np.where(y > 0, 1, -1), (X + np.array([offset, 0])).tolist(), strict=True)
    path.write_text("".join(f"{label} 1:{a!r} 2:{b!r}\n" for label, (a, b) in rows))


@pytest.mark.parametrize("flags", ["-s 0", "-s 1", "-s 3", "-s 4", "-s 5 -n 0.3"])
def test_a_linear_model_keeps_its_digits_far_from_the_origin(run, tmp_path, flags):
    predictions = []
    for offset in (0, 1.7e9):
        write_timestamps(tmp_path / "times", offset)
        write_timestamps(tmp_path / "later", offset, seed=1)
        run(f"train -q -t 0 -e 1e-7 {flags} times line")
        run("predict later line out")
        predictions.append(read_output(tmp_path / "out")[:, 0])
    assert predictions[0].min() < 0 < predictions[0].max()
    assert_allclose(*predictions, rtol=0, atol=1e-4)


def test_a_ball_saved_from_python_keeps_its_digits_too(run, tmp_path):
    write_timestamps(tmp_path / "times", 1.7e9)
    write_timestamps(tmp_path / "later", 1.7e9, seed=1)
    X, later = (read_libsvm(name)[0].toarray() for name in ("times", "later"))
    gramian.save(gramian.SVDD(0.3, kernel="linear").fit(X), "ball")
    run("predict later ball out")
    expected = gramian.SVDD(0.3, kernel="linear").fit(X - X[0]).predict(later - X[0])
    assert set(expected) == {-1, 1}
    assert_array_equal(read_output(tmp_path / "out")[:, 0], expected)


def test_a_ball_whose_columns_are_shifted_is_refused(run, tmp_path):
    gramian.save(gramian.SVDD(kernel="linear").fit(load_svmlight_file("train")[0]), "ball")
    assert "features are 0 to 4, but" in run("predict train ball out", code=1).err
    (tmp_path / "marked").write_text("1 0:0 5:1\n")
    run("predict marked ball out")


def test_scikit_learn_reads_a_scaled_multi_label_file_back(run, tmp_path):
    X, tags = np.array([[1.0, 8], [3, 4], [5, 0]]), np.array([[1, 0, 1], [0, 0, 0], [0, 1, 0]])
    dump_svmlight_file(X, tags, "tags", multilabel=True)
    (tmp_path / "scaled").write_text(run("scale -l 0 tags").out)
    scaled, labels = load_svmlight_file("scaled", multilabel=True)
    assert scaled.toarray().tolist() == [[0, 1], [0.5, 0.5], [1, 0]]
    assert labels == [(0, 2), (), (1,)]


def test_one_class_probabilities(run, tmp_path):
    marks = density_marks(np.arange(-10.0, 10) + 0.5)
    assert marks.tolist() == [-8.5, -6.5, -4.5, -2.5, -0.75, 0.75, 2.5, 4.5, 6.5, 8.5]
    assert normal_probabilities(np.array([-9, -8, 0, 9]), marks).tolist() == [1e-3, 0.1, 0.5, 0.999]
    run("train -s 2 -b 1 train detector")
    run("predict -b 1 test detector out")
    assert (tmp_path / "out").read_text().startswith("label normal outlier\n")
    label, normal, outlier = read_output(tmp_path / "out").T
    assert np.allclose(normal + outlier, 1)
    assert normal[label < 0].max() <= 0.5 <= normal[label > 0].min()


def test_the_laplace_scale_leaves_out_far_residuals():
    assert laplace_scale(np.array([1.0, -1.0] * 20 + [100])) == 1


def test_standard_input_and_compressed_files(run, tmp_path, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO((tmp_path / "train").read_bytes()))
    )
    run("train - model.gz")
    assert (
        gzip.decompress((tmp_path / "model.gz").read_bytes()) == (tmp_path / "model").read_bytes()
    )
    assert run("predict test model.gz out").out == run("predict test model out").out


def test_an_empty_test_file_has_no_predictions(run, tmp_path):
    (tmp_path / "empty").touch()
    assert "(0/0)" in run("predict empty model out").out
    for line in ("predict empty model out", "scale empty"):
        assert run(line).err.startswith("WARNING: empty has no data")
    assert (tmp_path / "out").read_text() == run("scale -y 0 1 empty").out == ""


def test_a_failure_or_ctrl_c_leaves_the_old_output(run, tmp_path, monkeypatch):
    (tmp_path / "out").write_text("old")
    (tmp_path / "bad").write_text("1 1:1\n1 1:nan\n")
    assert "bad, line 2" in run("predict bad model out", code=1).err

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(_predict.Predictor, "predict", interrupt)
    assert not run("predict test model out", code=130).err
    assert (tmp_path / "out").read_text() == "old"


def test_progress_shows_only_on_a_terminal(run, monkeypatch):
    assert not run("train train").err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "100%" in run("train train").err
    assert vars(run("train -q train")) == {"out": "", "err": ""}


def test_index_0_and_a_huge_index_are_features_like_any(run, tmp_path):
    (tmp_path / "wide").write_text("1 0:2 2000000000:8\n-1 0:4\n-1 0:3 5:1\n")
    scaled = run("scale -l 0 -s ranges wide").out
    assert scaled == "1 2000000000:1 \n-1 0:1 \n-1 0:0.5 5:1 \n" == run("scale -r ranges wide").out
    run("train -g 1 -c 10 wide")
    assert "(3/3)" in run("predict wide wide.model out").out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y\n0 1\n", "cut short"),
        ("x\n-1 1\n1 0,5 1\n", "line 3: .*index least greatest"),
        ("x\n-1 1\n2 0 1\n2 0 1\n", "line 4: .*each above the last"),
        ("x\n-1 1\n1 -1e308 1e308\n", "not finite"),
    ],
)
def test_a_bad_range_file(run, tmp_path, text, message):
    (tmp_path / "ranges").write_text(text)
    assert re.search(message, run("scale -r ranges train", code=1).err)


def test_only_training_loads_scikit_learn(run):
    run("train -s 5 -t 0 train ball")
    lines = ["train --help", "scale train", "predict test model out", "predict test ball out"]
    code = (
        "import sys; from gramian.cli import main\n"
        f"sys.exit(any(main(line.split()) for line in {lines}) or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_scipy_loads_only_where_ctrl_c_is_handled():
    code = "import sys, gramian.cli; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@posix_only
def test_predictions_stream_to_standard_output(run, tmp_path):
    summary = run("predict test model out").out
    command = [*COMMAND, "predict", "test", "model", "/dev/stdout"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert printed == (tmp_path / "out").read_text() + summary


@posix_only
def test_a_closed_pipe_ends_the_command_in_silence():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "scale", "train"], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
