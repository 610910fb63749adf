"""Checks that a kernel serves every model as its `oracle`, a formula in NumPy, says it should."""

import pickle

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import gramian
from gramian import SVC, SVDD, SVR, KernelRidge, NuSVC, NuSVR, OneClassSVM
from gramian import GaussianProcessClassifier as Classifier
from gramian import GaussianProcessRegressor as Regressor
from gramian.kernels._theta import get_theta

MACHINES = [SVC, NuSVC, SVR, NuSVR, OneClassSVM, SVDD]
METHODS = ["exact", "inducing", "vecchia"]
NOISE = 0.05


def check_machine(kind, kernel, oracle, X, y, queries):
    targets = y > np.median(y) if kind in (SVC, NuSVC) else y
    ours = kind(kernel=kernel, tol=1e-9).fit(X, targets)
    theirs = kind(kernel="precomputed", tol=1e-9).fit(oracle(X, X), targets)
    method = "predict" if kind in (SVR, NuSVR) else "decision_function"
    options = {"diagonal": oracle(queries, queries).diagonal()} if kind is SVDD else {}
    expected = getattr(theirs, method)(oracle(queries, X), **options)
    assert np.ptp(expected) > 0.01
    assert_allclose(getattr(ours, method)(queries), expected, atol=1e-6)
    return ours


def check_ridge(kernel, oracle, X, y, queries):
    model = KernelRidge(alpha=NOISE, kernel=kernel).fit(X, y)
    weights = np.linalg.solve(oracle(X, X) + NOISE * np.eye(len(y)), y)
    assert_allclose(model.predict(queries), oracle(queries, X) @ weights, atol=1e-9)
    return model


def regressor(kernel, method, n_rows, **options):
    """Return a regressor whose approximation leaves nothing out."""
    sizes = {"n_inducing": n_rows, "n_neighbors": n_rows}
    return Regressor(kernel, method=method, mean="zero", random_state=0, **sizes, **options)


def check_regression(method, kernel, oracle, X, y, queries, step):
    model = regressor(kernel, method, len(X), noise=NOISE, optimize=False).fit(X, y)
    covariance = oracle(X, X) + NOISE * np.eye(len(y))

    def posterior(points):
        gains = np.linalg.solve(covariance, oracle(X, points))
        variances = (oracle(points, points) - oracle(points, X) @ gains).diagonal()
        return np.array([y @ gains, np.sqrt(variances)])

    assert_allclose(model.predict_latent(queries, return_std=True), posterior(queries), atol=1e-6)
    steps = step * np.eye(X.shape[1])
    slopes = np.stack([posterior(queries + e) - posterior(queries - e) for e in steps], -1)
    slopes /= 2 * step
    found = model.predict_gradient(queries)
    assert_allclose(found, slopes, atol=1e-5 * np.abs(slopes).max())
    fit = y @ np.linalg.solve(covariance, y)
    evidence = -(fit + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    assert_allclose(model.log_marginal_likelihood(), evidence, rtol=1e-6)
    return model


def check_gradient_of_the_evidence(model):
    theta = np.append(get_theta(model.kernel_), np.log(NOISE)) + 0.3
    at, steps = model.log_marginal_likelihood, 1e-4 * np.eye(len(theta))
    expected = np.array([at(theta + e) - at(theta - e) for e in steps]) / 2e-4
    assert_allclose(at(theta, eval_gradient=True)[1], expected, atol=1e-4 * np.abs(expected).max())


def check_classification(method, kernel, X, y, queries, truth):
    model = Classifier(kernel, method=method, n_inducing=60, random_state=0)
    model.fit(X, y > np.median(y))
    assert model.score(queries, truth > np.median(y)) > 0.8
    return model


def check_storing(model, queries, path):
    gramian.save(model, path)
    for stored in (gramian.load(path), pickle.loads(pickle.dumps(model))):
        assert stored.kernel == model.kernel
        for method in ("predict", "predict_proba", "decision_function"):
            if hasattr(model, method):
                assert_array_equal(
                    getattr(stored, method)(queries), getattr(model, method)(queries)
                )
