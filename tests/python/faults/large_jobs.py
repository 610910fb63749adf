"""For each estimate of memory, a job that it covers, which is large in bytes but quick.

Each entry prepares its input, and returns the call that is to be measured.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import gramian
from gramian import SVC, SVDD, SVR, KernelPCA, KernelRidge, cli, linalg, svmutil
from gramian import GaussianProcessClassifier as Classifier
from gramian import GaussianProcessRegressor as Regressor
from gramian._operators.kernel_matrix import KernelMatrix
from gramian._operators.pivoted_cholesky import pivoted_cholesky
from gramian.io._libsvm.text import Rows, data_blocks, join_blocks
from gramian.kernels import RBF, Matern, Periodic, Polynomial, Sigmoid
from gramian.rkhs import check_mercer
from gramian.rl import KernelQIteration
from gramian.svmutil._data import as_dicts

ROUGH = Matern(0.5, nu=1.5)
NARROW = RBF(1.0, bounds={"length_scale": (1, 1.01)})  # bounds, which keep a search short


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def labels(n_rows, n_classes=2):
    return np.arange(n_rows) % n_classes


def regressor(method, **params):
    return Regressor(**{"kernel": ROUGH, "noise": 0.1, "optimize": False} | params, method=method)


def classifier(**params):
    return Classifier(**{"kernel": ROUGH, "inference": "laplace", "optimize": False} | params)


def inducing_classifier(n_inducing):
    return classifier(method="inducing", inference="auto", n_inducing=n_inducing)


def fit(model, n_rows, n_features=3, *, targets=(), classes=None):
    y = labels(n_rows, classes) if classes else normal(n_rows, *targets)
    return partial(model.fit, normal(n_rows, n_features), y)


def ask(fitting, method, n_rows, n_columns=None, **options):
    model = fitting()
    return partial(
        getattr(model, method), normal(n_rows, n_columns or model.n_features_in_), **options
    )


def read(fitting, attribute):
    return partial(getattr, fitting(), attribute)


def gradient(fitting):
    return partial(fitting().log_marginal_likelihood, eval_gradient=True)


def update(fitting, n_rows, shift=0, targets=()):
    return partial(fitting().update, normal(n_rows, 3) + shift, normal(n_rows, *targets))


def transitions(n_rows, n_actions):
    states = normal(n_rows, 2)
    model = KernelQIteration(RBF(1.0), discount=0.5, max_iter=3)
    return partial(model.fit, states, labels(n_rows, n_actions), normal(n_rows), states + 0.1)


def table(n_rows, n_levels):
    return pd.DataFrame({"size": normal(n_rows), "kind": labels(n_rows, n_levels).astype(str)})


def table_classifier():
    kernel = Classifier().fit(table(40, 3), labels(40)).kernel_
    return partial(classifier(kernel=kernel).fit, table(1800, 3), labels(1800))


def table_encoding():
    return partial(gramian.TableEncoder().fit(table(2000, 20)).transform, table(150_000, 20))


def weighted_precomputed_ridge():
    weights = np.append(np.ones(2499), 0)
    return partial(KernelRidge(kernel="precomputed").fit, np.eye(2500), normal(2500), weights)


def sparse_coefficients():
    X = sparse.random(100, 40_000, 0.1, "csr", random_state=np.random.default_rng(0))
    return read(partial(SVC(kernel="linear").fit, X, labels(100, 20)), "coef_")


def joining():
    X = sparse.csr_array(np.ones((10_000, 20)))
    block = Rows(np.ones((10_000, 1)), X, np.arange(10_000))
    return partial(join_blocks, [block] * 30, "rows.txt")


def with_folder(prepare):
    folder = tempfile.TemporaryDirectory()
    call = prepare(Path(folder.name))
    return lambda: (call(), folder.cleanup())


def loading(folder):
    gramian.save(fit(KernelRidge(), 100, 50_000)(), folder / "model")
    return partial(gramian.load, folder / "model")


def loading_a_long_list(folder):
    model = fit(KernelRidge(), 5)().set_params(kernel_params={"rows": [{"a": "b" * 150}] * 30_000})
    gramian.save(model, folder / "model")
    return partial(gramian.load, folder / "model")


def reading_a_long_line(folder):
    (folder / "rows").write_text("1" + "".join(f" {i}:1" for i in range(1, 1_500_000)) + "\n")
    return lambda: sum(1 for _ in data_blocks(folder / "rows"))


def training_on_a_precomputed_kernel(folder, n_rows=1500):
    (folder / "few").write_text("0 1:1\n1 1:2\n")  # The command imports its parts on first use.
    cli.main(["train", "-q", str(folder / "few"), str(folder / "model")])
    values = " ".join(f"{column + 1}:1" for column in range(n_rows))
    (folder / "rows").write_text("".join(f"{i % 2} 0:{i + 1} {values}\n" for i in range(n_rows)))
    return partial(
        cli.main, ["train", "-q", "-t", "4", str(folder / "rows"), str(folder / "model")]
    )


def svc(**params):
    return SVC(cache_size=1, max_iter=20, **params)  # The cache has a cap of its own.


def loading_many_columns(folder):
    pipeline = make_pipeline(make_column_transformer(("passthrough", [0])), SVR())
    gramian.save(pipeline.fit(normal(2, 200_000), [0, 1]), folder / "model")
    return partial(gramian.load, folder / "model")


def loading_many_levels(folder):
    X = np.zeros((4000, 500), np.int16)
    X[:, 0] = np.arange(4000)
    step = OneHotEncoder(min_frequency=1).fit(X)
    gramian.save(make_pipeline(step, SVR().fit(step.transform(X[:2]), [0, 1])), folder / "model")
    return partial(gramian.load, folder / "model")


def exporting():
    X = normal(100, 10_000)
    model = KernelRidge(kernel="rbf").fit(X, normal(100))
    gramian.to_onnx(SVR().fit(X[:2, :1], [0, 1]), X[:1, :1])  # which imports onnx
    return partial(gramian.to_onnx, model, X[:1])


def scaling():
    X = sparse.csr_matrix(normal(10_000, 100))
    return partial(svmutil.csr_scale, X, svmutil.csr_find_scale_param(X))


JOBS = {
    "kernel matrix": lambda: partial(RBF(), normal(3000, 3)),
    "kernel matrix of wide rows": lambda: partial(RBF(), normal(500, 10_000), normal(400, 10_000)),
    "periodic matrix of wide rows": lambda: partial(2 * Periodic(), normal(500, 4000)),
    "feature map": lambda: partial(Polynomial(3).feature_map, normal(4000, 20)),
    "cholesky": lambda: partial(linalg.cholesky, np.eye(2500)),
    "cholesky of integers": lambda: partial(linalg.cholesky, np.eye(2000, dtype=int)),
    "pivoting": lambda: partial(
        pivoted_cholesky,
        KernelMatrix(ROUGH, normal(15_000, 5), 2).submatrix,
        300,
        np.random.default_rng(0),
        2,
    ),
    "exact fit": lambda: fit(regressor("exact"), 3500),
    "exact fit of wide rows": lambda: fit(regressor("exact"), 500, 8000),
    "exact fit of many targets": lambda: fit(regressor("exact"), 500, targets=[4000]),
    "exact gradient": lambda: gradient(fit(regressor("exact"), 3000)),
    "exact search with many targets": lambda: fit(
        regressor("exact", optimize=True, kernel=NARROW), 200, targets=[4000]
    ),
    "exact search of wide rows": lambda: fit(
        regressor("exact", optimize=True, kernel=NARROW), 150, 8000
    ),
    "exact fit with a wide trend": lambda: fit(regressor("exact", mean="linear"), 1500, 700),
    "exact update": lambda: update(fit(regressor("exact"), 2000), 2000),
    "exact covariance": lambda: ask(fit(regressor("exact"), 50), "predict", 2500, return_cov=True),
    "exact covariance given many rows": lambda: ask(
        fit(regressor("exact"), 2000), "predict", 1500, return_cov=True
    ),
    "exact covariance of targets": lambda: ask(
        fit(regressor("exact"), 50, targets=[4]), "predict", 1500, return_cov=True
    ),
    "draws at many points": lambda: ask(fit(regressor("exact"), 500), "sample_y", 3000),
    "many draws": lambda: ask(fit(regressor("exact"), 50), "sample_y", 200, n_samples=15_000),
    "vecchia fit": lambda: fit(regressor("vecchia"), 60_000),
    "vecchia fit of many targets": lambda: fit(regressor("vecchia"), 2000, targets=[1000]),
    "vecchia fit of wide rows": lambda: fit(regressor("vecchia", n_neighbors=3), 500, 3000),
    "vecchia fit with a wide trend": lambda: fit(
        regressor("vecchia", n_neighbors=3, mean="linear"), 3000, 150
    ),
    "vecchia gradient": lambda: gradient(
        fit(
            regressor("vecchia", kernel=RBF(np.full(50, 7.0)), mean="linear", n_neighbors=5),
            300,
            50,
            targets=[20],
        )
    ),
    "vecchia covariance": lambda: ask(
        fit(regressor("vecchia", n_neighbors=5), 500), "predict", 2500, return_cov=True
    ),
    "vecchia draws": lambda: ask(fit(regressor("vecchia", n_neighbors=5), 500), "sample_y", 2500),
    "inducing fit": lambda: fit(regressor("inducing", n_inducing=600), 6000),
    "inducing fit of many rows": lambda: fit(regressor("inducing", n_inducing=10), 500_000),
    "inducing fit of many targets": lambda: fit(
        regressor("inducing", n_inducing=20), 1000, targets=[3000]
    ),
    "inducing fit of wide rows": lambda: fit(regressor("inducing", n_inducing=20), 2000, 2000),
    "inducing fit with a wide trend": lambda: fit(
        regressor("inducing", n_inducing=20, mean="linear"), 3000, 500
    ),
    "inducing search": lambda: fit(
        regressor("inducing", n_inducing=200, optimize=True, kernel=NARROW), 4000
    ),
    "inducing update": lambda: update(fit(regressor("inducing", n_inducing=400), 4000), 4000, 10),
    "inducing covariance": lambda: ask(
        fit(regressor("inducing", n_inducing=900), 900), "predict", 2000, return_cov=True
    ),
    "inducing draws": lambda: ask(
        fit(regressor("inducing", n_inducing=900), 900), "sample_y", 2000
    ),
    "sites of many rows": lambda: fit(
        regressor("inducing", n_inducing=10, noise=None, likelihood="poisson"), 100_000, classes=5
    ),
    "classifier fit": lambda: fit(classifier(), 2500, classes=2),
    "classifier fit by EP": lambda: fit(
        classifier(inference="ep", link="threshold", label_noise=0.49), 1500, classes=2
    ),
    "classifier fit of many classes": lambda: fit(classifier(), 800, classes=20),
    "classifier fit of wide rows": lambda: fit(classifier(), 300, 10_000, classes=2),
    "classifier fit of a table": table_classifier,
    "encoding a table": table_encoding,
    "classifier gradient": lambda: gradient(fit(classifier(), 2000, classes=2)),
    "classifier gradient with the threshold": lambda: gradient(
        fit(classifier(link="threshold", inference="ep"), 1300, classes=2)
    ),
    "classifier sampling": lambda: fit(
        classifier(inference="sampling", n_draws=1000, kernel=RBF(0.02)), 400, classes=2
    ),
    "classifier covariance": lambda: ask(
        fit(classifier(), 300, classes=3), "predict_latent", 1500, return_cov=True
    ),
    "inducing classifier fit": lambda: fit(inducing_classifier(400), 3000, classes=2),
    "inducing classifier covariance": lambda: ask(
        fit(inducing_classifier(100), 300, classes=3), "predict_latent", 1500, return_cov=True
    ),
    "ridge factor": lambda: fit(KernelRidge(kernel="rbf", solver="cholesky"), 3500),
    "ridge factor of many targets": lambda: fit(KernelRidge(kernel="rbf"), 500, targets=[4000]),
    "ridge factor of wide rows": lambda: fit(KernelRidge(kernel="rbf"), 500, 10_000),
    "ridge least squares": lambda: fit(KernelRidge(alpha=0), 1300),
    "ridge iteration": lambda: fit(
        KernelRidge(kernel="rbf", solver="cg", max_iter=3), 500, targets=[2000]
    ),
    "ridge without some rows": weighted_precomputed_ridge,
    "ridge prediction": lambda: ask(fit(KernelRidge(), 20, targets=[500]), "predict", 20_000),
    "all components": lambda: fit(KernelPCA(kernel="rbf"), 1300, 20),
    "few components": lambda: fit(KernelPCA(40, kernel=Sigmoid(), max_iter=9), 6000),
    "few components with a guide": lambda: fit(KernelPCA(30, kernel="rbf", max_iter=10), 6000),
    "linear pre-images": lambda: ask(fit(KernelPCA(2), 20, 1000), "inverse_transform", 8000, 2),
    "pre-images": lambda: ask(
        fit(KernelPCA(2, kernel="poly", degree=1), 5, 1000), "inverse_transform", 2000, 2
    ),
    "Mercer's test": lambda: partial(check_mercer, Sigmoid(), normal(1500, 3)),
    "Mercer's test of a sparse matrix": lambda: partial(check_mercer, sparse.eye(1600)),
    "Q-iteration": lambda: transitions(3000, 20),
    "Q values": lambda: ask(transitions(100, 50), "q_values", 150_000),
    "SVM of many rows": lambda: fit(SVR(cache_size=1, max_iter=20), 200_000, 1),
    "SVM classifier of many rows": lambda: fit(svc(), 200_000, 1, classes=2),
    "SVM of wide rows": lambda: fit(svc(), 1000, 4000, classes=2),
    "SVM of many classes": lambda: fit(svc(), 10_000, classes=200),
    "SVM probabilities": lambda: fit(svc(probability=True), 4000, classes=100),
    "SVM decision values": lambda: ask(
        fit(svc(decision_function_shape="ovo"), 80, classes=40), "decision_function", 10_000
    ),
    "SVM functions": lambda: read(fit(svc(), 120, 1000, classes=60), "function_"),
    "SVM coefficients": lambda: read(fit(svc(kernel="linear"), 120, 5000, classes=60), "coef_"),
    "SVM sparse coefficients": sparse_coefficients,
    "SVDD explanation": lambda: ask(fit(SVDD(), 20, 500), "explain", 15_000),
    "joining a file's rows": joining,
    "loading": lambda: with_folder(loading),
    "loading a long list": lambda: with_folder(loading_a_long_list),
    "loading a choice among many columns": lambda: with_folder(loading_many_columns),
    "loading an encoder of many levels": lambda: with_folder(loading_many_levels),
    "exporting to ONNX": exporting,
    "scaling as libsvm does": scaling,
    "a dict for each row": lambda: partial(as_dicts, sparse.csr_array(normal(600, 500))),
    "reading a long line": lambda: with_folder(reading_a_long_line),
    "training on a precomputed kernel": lambda: with_folder(training_on_a_precomputed_kernel),
}
