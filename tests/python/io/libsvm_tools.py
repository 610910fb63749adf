"""libsvm's own programs as the oracle, and small data files to give them."""

import shutil
import subprocess

import numpy as np
import pytest

needs_libsvm = pytest.mark.skipif(
    not all(map(shutil.which, ["svm-train", "svm-predict", "svm-scale"])),
    reason="libsvm's programs (Debian's libsvm-tools) are not installed",
)


def libsvm(program, *arguments):
    """Run svm-train, svm-predict or svm-scale, and return what it printed."""
    command = [f"svm-{program}", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def libsvm_predictions(test, model, *flags):
    """Return svm-predict's rows: a prediction, and any probabilities."""
    output = model.with_name("libsvm.out")
    libsvm("predict", *flags, test, model, output)
    return read_output(output)


def read_output(path):
    return np.loadtxt(path, comments="label", ndmin=2)


def write_data(path, X, y, *, first_index=1, zeros=False):
    lines = (
        f"{label:.17g} "
        + " ".join(f"{j}:{v:.17g}" for j, v in enumerate(row, first_index) if v or zeros)
        for row, label in zip(X, y, strict=True)
    )
    path.write_text("\n".join(lines) + "\n")
    return path


def problem(labels, *, n_rows=80, n_features=5, seed=0):
    """Return overlapping classes that first appear in the order of `labels`, or targets if None."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_features))
    if labels is None:
        y = np.sin(X[:, 0]) + X[:, 1] / 2 + random.normal(size=n_rows) / 5
    else:
        classes = np.arange(n_rows) % len(labels)
        X[np.arange(n_rows), classes % n_features] += 1.5
        y = np.array(labels)[classes]
    return X * (random.random(X.shape) < 0.8), y


def train_and_test(folder, labels, *, precomputed=False):
    """Write two files. The test rows have two features that no training row has."""
    X, y = problem(labels)
    X_test, y_test = problem(labels, n_rows=150, n_features=7, seed=1)
    layout = {}
    if precomputed:
        serials = np.arange(1, len(X) + 1)
        X_test = np.column_stack([np.zeros(len(X_test)), X_test[:, :5] @ X.T / 5])
        # The rows of a precomputed kernel may come in any order.
        X, y = np.column_stack([serials, X @ X.T / 5])[::-1], y[::-1]
        layout = {"first_index": 0, "zeros": True}
    return (
        write_data(folder / "train", X, y, **layout),
        write_data(folder / "test", X_test, y_test, **layout),
    )


# Each formulation's flags, with labels in an order that is not the sorted one. Where νn is
# whole, rho may not be unique.
FORMULATIONS = {
    "two classes": ("-s 0", [-1, 1]),
    "four classes": ("-s 0 -c 3 -w7 2 -w-2 0.5", [7, -2, 30, 4]),
    "nu-svc": ("-s 1 -n 0.6", [5, 2, 3]),
    "one-class": ("-s 2 -n 0.31", [1]),
    "svr": ("-s 3 -p 0.2 -c 2", None),
    "nu-svr": ("-s 4 -n 0.41", None),
}
KERNELS = {
    "linear": "-t 0",
    "polynomial": "-t 1 -d 2 -g 0.3 -r 1.5",
    "rbf": "",
    "sigmoid": "-t 3 -g 0.02 -r -1e-1",
    "precomputed": "-t 4",
}
# Flags with which one side always wins, and the labels to use them on.
INFINITE_RHO = {
    "-s 2 -n 1": [1],
    "-w1 0": [1, 2],
    "-w2 0": [1, 2],
    "-w2 0 -b 1": [1, 2, 3],
}
every_formulation = pytest.mark.parametrize(
    ("flags", "labels"), FORMULATIONS.values(), ids=FORMULATIONS
)
every_kernel = pytest.mark.parametrize("kernel", KERNELS)
