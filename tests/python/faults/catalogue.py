"""Every estimator under each of its methods, and one way to fit and to question them all."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import sparse
from sklearn.base import clone, is_classifier

from gramian import (
    SVC,
    SVCCV,
    SVDD,
    SVR,
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    KernelPCA,
    KernelRidge,
    NuSVC,
    NuSVR,
    OneClassSVM,
)
from gramian.kernels import RBF
from gramian.rl import KernelQIteration

# Fixed bounds keep the searches for hyperparameters short.
_GP = {"kernel": RBF(1.5, bounds={"length_scale": (1, 2)}), "n_inducing": 12, "random_state": 0}
_SAMPLING = {"inference": "sampling", "n_draws": 100, "optimize": False}
_ESTIMATORS = {
    "SVC": SVC(),
    "SVC-probabilities": SVC(probability=True, random_state=0),
    "SVC-sparse": SVC(kernel="linear"),
    "NuSVC": NuSVC(nu=0.3),
    "SVR": SVR(),
    "NuSVR": NuSVR(),
    "OneClassSVM": OneClassSVM(),
    "SVDD": SVDD(nu=0.3),
    "SVDD-sparse": SVDD(nu=0.3),
    "SVCCV": SVCCV(SVC(), Cs=[3], cv=2),
    "GPR-exact": GaussianProcessRegressor(method="exact", **_GP),
    "GPR-vecchia": GaussianProcessRegressor(method="vecchia", n_neighbors=5, **_GP),
    "GPR-inducing": GaussianProcessRegressor(method="inducing", **_GP),
    "GPR-student": GaussianProcessRegressor(likelihood="student_t", **_GP),
    "GPC-vecchia": GaussianProcessClassifier(method="vecchia", n_neighbors=5, **_GP),
    "GPC-laplace": GaussianProcessClassifier(inference="laplace", **_GP),
    "GPC-ep": GaussianProcessClassifier(inference="ep", **_GP),
    "GPC-variational": GaussianProcessClassifier(inference="variational", **_GP),
    "GPC-sampling": GaussianProcessClassifier(**_SAMPLING, **_GP),
    "GPC-inducing": GaussianProcessClassifier(method="inducing", **_GP),
    "KernelRidge-cholesky": KernelRidge(kernel="rbf", solver="cholesky"),
    "KernelRidge-cg": KernelRidge(kernel="rbf", solver="cg"),
    "KernelRidge-sparse": KernelRidge(kernel="cosine"),
    "KernelPCA-dense": KernelPCA(2, kernel="rbf", eigen_solver="dense", fit_inverse_transform=True),
    "KernelPCA-arpack": KernelPCA(2, kernel="rbf", eigen_solver="arpack"),
    "KernelQIteration": KernelQIteration(RBF(1.0), discount=0.5),
}
FEW_DRAWS = "The effective sample size"  # a warning, since enough draws would take long
NAMES = list(_ESTIMATORS)
each_estimator = pytest.mark.parametrize("name", NAMES)

_QUESTIONS = (
    "predict",
    "decision_function",
    "predict_proba",
    "score_samples",
    "anomaly_score",
    "explain",
    "transform",
    "denoise",
    "predict_gradient",
    "sample_y",
    "q_values",
)


def make(name, *, quick=False, **params):
    """Return a new estimator with those of `params` that it has. A `quick` one learns no kernel."""
    model = clone(_ESTIMATORS[name])
    target = model.estimator if isinstance(model, SVCCV) else model
    params |= {"optimize": False, "noise": 0.1} if quick else {}
    target.set_params(**{key: params[key] for key in params.keys() & target.get_params().keys()})
    return model


def points(name, n_rows, n_features=3, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return sparse.csr_array(X) if name.endswith("sparse") else X


def training(name, n_rows=40, n_features=3, seed=0):
    """Return the arguments of ``fit``. The support vector classifiers get three classes."""
    n_rows = max(n_rows, 100) if name == "KernelPCA-arpack" else n_rows  # or it would go dense
    X, random = points(name, n_rows, n_features, seed), np.random.default_rng(seed + 1)
    y = np.sin(X @ np.ones(n_features)) + 0.3 * random.normal(size=n_rows)
    if name == "KernelQIteration":
        return X, np.arange(n_rows) % 2, y, X + 0.1 * random.normal(size=X.shape)
    if is_classifier(_ESTIMATORS[name]):
        y = np.digitize(y, np.quantile(y, [0.5] if name.startswith("GPC") else [1 / 3, 2 / 3]))
    return X, y


def fitted(name, n_rows=40, **params):
    return make(name, **params).fit(*training(name, n_rows))


def questions(model):
    """Return, by name, each function of some points that a fitted model offers."""
    found = {name: getattr(model, name) for name in _QUESTIONS if hasattr(model, name)}
    if hasattr(model, "predict_latent"):
        found["std"] = lambda X: model.predict_latent(X, return_std=True)
        found["cov"] = lambda X: model.predict_latent(X, return_cov=True)
        found["likelihood"] = lambda _: model.log_marginal_likelihood(eval_gradient=True)
    if hasattr(model, "loo_predict"):
        found["quantiles"] = lambda X: model.predict_quantiles(X, [0.1, 0.9])
        found["loo"] = lambda _: model.loo_predict(return_std=True)
    if getattr(model, "inference", None) == "sampling":
        del found["likelihood"]
    return found


def answers(model, X):
    return {name: ask(X) for name, ask in questions(model).items()}


def assert_answers(model, X, expected):
    """Check that the model gives these answers, to the bit."""
    assert_equal(answers(model, X), expected)


def run_apart(function, *arguments):
    """Call a test module's function in a new interpreter, which must exit quietly and with 0."""
    module, name = function.__module__, function.__name__
    code = f"from {module} import {name}; {name}(*{arguments!r})"
    result = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-W", f"ignore:{FEW_DRAWS}", "-u", "-c", code],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stdout[-500:] + result.stderr
    return result.stdout
