"""One small model of each kind, and all that can be asked of it."""

import functools
import json
import tempfile
import warnings
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.gaussian_process import kernels as theirs
from sklearn.model_selection import StratifiedKFold

import gramian
from gramian import SVC, SVCCV, SVDD, SVR, KernelPCA, KernelRidge, NuSVC, NuSVR, OneClassSVM
from gramian import GaussianProcessClassifier as Classifier
from gramian import GaussianProcessRegressor as Regressor
from gramian.kernels import (
    RBF,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    RationalQuadratic,
    Sigmoid,
)
from gramian.rl import KernelQIteration


def points(n_rows, phase=0.0):
    """Scattered rows, from no random generator, since its stream may change."""
    return np.sin(np.outer(np.arange(1, n_rows + 1) + phase, [1.0, 2.3, 3.7]) ** 1.1).round(3)


X, QUERIES = points(24), points(5, phase=100.5)
Y = X[:, 0] ** 2 + X[:, 1] + 0.3 * np.sin(50 * X[:, 2])
TWO_Y = np.column_stack([Y, X[:, 2] - Y])
BINARY = np.median(Y) < Y
THREE = np.array(["low", "médium", "高"])[np.argsort(np.argsort(Y)) // 8]
COLUMNS = ["width", 'the "height"', "Δ depth"]
FRAME = pd.DataFrame(X, columns=COLUMNS)
SPARSE = sparse.csr_matrix(np.where(np.abs(X) > 0.4, X, 0))
EVERY_KERNEL = (
    2 * RBF([1, 2, 3], bounds={"length_scale": (0.1, np.inf)})
    + Laplacian(2, active_dims=[0]) * Periodic(period=3, fixed=["period"])
    + Matern(nu=0.5) * RationalQuadratic(alpha=2)
    + Linear() * Polynomial(2)
    + 0.01 * Sigmoid(0.1)
)


def from_libsvm(svm_type, header, vectors="1 1:0.5 2:1\n-1 1:-1\n"):
    start = f"svm_type {svm_type}\nkernel_type rbf\ngamma 0.5\n"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        path.write_text(f"{start}{header}\nSV\n{vectors}")
        return gramian.io.read_libsvm_model(path, zero_based=True)


_PAIR = "nr_class 2\ntotal_sv 2\nrho 0.1"
_MARKS = " ".join(map(str, np.linspace(-0.5, 0.4, 10)))
_SAMPLING = {"inference": "sampling", "n_draws": 100, "random_state": 0, "optimize": False}
CASES = {
    "svc": lambda: SVC(
        probability=True, class_weight={"low": 2}, random_state=np.random.RandomState(0)
    ).fit(FRAME, pd.Series(THREE)),
    "svc_hard_margin": lambda: SVC(C=np.inf, gamma=np.float32(2)).fit(SPARSE, X[:, 0] > 0.4),
    "svc_precomputed": lambda: SVC(kernel="precomputed").fit(RBF()(X), BINARY.astype(np.int8)),
    "nu_svc": lambda: NuSVC(nu=0.3, kernel="poly", coef0=1).fit(X, THREE),
    "svr": lambda: SVR(kernel=EVERY_KERNEL).fit(X, Y),
    "nu_svr": lambda: NuSVR(kernel="linear").fit(SPARSE, Y),
    "one_class_svm": lambda: OneClassSVM(nu=0.2).fit(X),
    "svdd": lambda: SVDD(nu=0.2).fit(X, anomalies=Y > 1.6).calibrate(points(20, 50), 0.2),
    "svccv": lambda: SVCCV(
        SVC(tol=1e-4),
        Cs=np.array([1.0, 10.0]),
        gammas=("scale", 0.1),
        cv=StratifiedKFold(2, shuffle=True, random_state=0),
        scoring=["accuracy", "f1_macro"],
        refit="f1_macro",
    ).fit(FRAME, THREE),
    "gp_regressor_exact": lambda: (
        Regressor(theirs.RBF() + theirs.WhiteKernel(0.1), mean="linear", mean_dims=range(1, 3))
        .fit(X, TWO_Y, noise=np.linspace(0, 0.01, len(X)))
        .update(points(2, 30), TWO_Y[:2])
    ),
    "gp_regressor_vecchia": lambda: Regressor(RBF(), method="vecchia", n_neighbors=3).fit(X, Y),
    "gp_regressor_inducing": lambda: Regressor(RBF(), method="inducing", n_inducing=6).fit(X, Y),
    "gp_classifier_inducing": lambda: Classifier(
        RBF(), optimize=False, method="inducing", n_inducing=5
    ).fit(X, THREE),
    "gp_classifier_ep": lambda: Classifier(RBF()).fit(X, BINARY),
    "gp_classifier_laplace": lambda: Classifier(RBF(), "logistic", "laplace").fit(X, THREE),
    "gp_classifier_variational": lambda: Classifier(
        RBF(), "threshold", "variational", optimize=False
    ).fit(X, BINARY),
    "gp_classifier_sampling": lambda: Classifier(RBF(), **_SAMPLING).fit(X[:8], BINARY[:8]),
    "kernel_ridge": lambda: KernelRidge([0.1, 1], kernel="rbf").fit(X.astype(np.float32), TWO_Y),
    "kernel_pca": lambda: KernelPCA(2, kernel=RBF(2), fit_inverse_transform=True).fit(X),
    "kernel_pca_linear": lambda: KernelPCA().set_output(transform="pandas").fit(FRAME),
    "kernel_q_iteration": lambda: KernelQIteration(discount=0.5).fit(X, THREE, Y, X[::-1]),
    "libsvm_svc": lambda: from_libsvm(
        "c_svc",
        "nr_class 3\ntotal_sv 3\nrho 0.1 -0.2 0.3\nlabel 7 2 5\nnr_sv 1 1 1",
        "1 1 1:0.5\n-1 1 2:1\n-1 -1 1:-1 2:-1\n",
    ),
    "libsvm_nu_svc": lambda: from_libsvm(
        "nu_svc", f"{_PAIR}\nlabel 1 -1\nprobA -2\nprobB 0.1\nnr_sv 1 1"
    ),
    "libsvm_svr": lambda: from_libsvm("epsilon_svr", f"{_PAIR}\nprobA 0.25"),
    "libsvm_nu_svr": lambda: from_libsvm("nu_svr", _PAIR),
    "libsvm_one_class": lambda: from_libsvm(
        "one_class", f"{_PAIR}\nprob_density_marks {_MARKS}", "1 1:0.5 2:1\n1 1:-1\n"
    ),
}


@functools.cache
def fitted(case):
    """Return the model of this case, which callers share and must not change."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The effective sample size")  # few draws keep it small
        return CASES[case]()


def rows_for(model, rows):
    """Return these rows in the form that the model takes."""
    if getattr(model, "kernel", None) == "precomputed":
        return RBF()(rows, X)
    return pd.DataFrame(rows, columns=COLUMNS) if hasattr(model, "feature_names_in_") else rows


def answers(model):
    """Return the results of every method that the model has, by name."""
    queries = rows_for(model, QUERIES)
    methods = ("predict", "predict_proba", "decision_function", "score_samples", "transform")
    methods += ("q_values", "denoise")
    results = {name: getattr(model, name)(queries) for name in methods if hasattr(model, name)}
    if hasattr(model, "inverse_transform"):
        results["inverse_transform"] = model.inverse_transform(results["transform"])
    if hasattr(model, "predict_latent"):
        results["mean"], results["std"] = model.predict_latent(queries, return_std=True)
        results["cov"] = model.predict_latent(queries, return_cov=True)[1]
        results["evidence"] = model.log_marginal_likelihood()
    return {name: np.asarray(values) for name, values in results.items()}


def unpack(path):
    """Return a file's document and arrays, as any other program could."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name: np.load(BytesIO(archive.read(name))) for name in names}
        return json.loads(archive.read("model.json")), arrays


def pack(path, document, arrays):
    """Write these contents with valid checksums. An array may be given as its member's bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", document if type(document) is str else json.dumps(document))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                if isinstance(array, bytes):
                    member.write(array)
                else:
                    np.save(member, array)
        checksums = {entry.filename: entry.CRC for entry in archive.infolist()}
        archive.writestr("checksums.json", json.dumps(checksums))
    return path
