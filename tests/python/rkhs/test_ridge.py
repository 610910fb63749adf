import tracemalloc

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn import kernel_ridge
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import kernels as sklearn_kernels
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian import KernelRidge
from gramian._operators import kernel_matrix as _kernel_matrix
from gramian._runtime import memory as _memory
from gramian.kernels import RBF
from gramian.rkhs import _ridge
from tests.oracles import assert_close_and_alike

RANDOM = np.random.default_rng(0)
X, QUERIES = RANDOM.random((90, 4)), RANDOM.random((7, 4))
Y = np.sin(3 * X[:, :3]) + 0.1 * RANDOM.normal(size=(90, 3))
WEIGHTS = RANDOM.integers(0, 4, 90).astype(float)
MANY = RANDOM.normal(size=(1500, 5))
SOLVERS = ["cholesky", "cg"]


def of_rows(x, y, power=1):
    return np.minimum(x, y).sum() ** power


def assert_same_as_scikit_learn(params, solver, rows=X, y=Y, queries=QUERIES, weights=None):
    ours = KernelRidge(**params, solver=solver, tol=1e-12).fit(rows, y, weights)
    theirs = kernel_ridge.KernelRidge(**params).fit(rows, y, weights)
    assert_close_and_alike(ours.dual_coef_, theirs.dual_coef_, atol=1e-8)
    np.testing.assert_allclose(ours.predict(queries), theirs.predict(queries), atol=1e-9)
    assert ours.solver_ == solver
    assert ours.residual_ <= 1e-12


@parametrize_with_checks(
    [KernelRidge(), KernelRidge(kernel=RBF(), solver="cg", tol=1e-12)],
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_defaults_are_scikit_learns():
    assert kernel_ridge.KernelRidge().get_params().items() <= KernelRidge().get_params().items()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "params",
    [
        *({"kernel": name} for name in ["linear", "poly", "rbf", "laplacian", "cosine"]),
        {"kernel": "polynomial", "degree": 2.5, "gamma": 0.3, "coef0": 2},
        {"kernel": "rbf", "gamma": 0},
        {"kernel": "rbf", "alpha": [0.1, 2, 0.1]},
        {"kernel": "sigmoid", "gamma": 0.01},
        {"kernel": "chi2", "gamma": 0.5},
        {"kernel": of_rows, "kernel_params": {"power": 2}},
        {"kernel": sklearn_kernels.Matern()},
    ],
    ids=lambda params: str(getattr(params["kernel"], "__name__", params["kernel"])),
)
def test_every_kernel_gives_scikit_learns_model(params, solver):
    assert_same_as_scikit_learn(params, solver, weights=WEIGHTS)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("y", [Y[:, 0], Y[:, :1], np.tile(Y, 2) * [1, 0, 1, 2, 3, 4]])
@pytest.mark.parametrize("weights", [None, 2.0, WEIGHTS])
def test_sparse_and_precomputed_input(y, weights, solver):
    rows, queries = sparse.csc_array(X * (X > 0.5)), sparse.csr_array(QUERIES)
    assert_same_as_scikit_learn({"kernel": "rbf"}, solver, rows, y, queries, weights)
    K, cross = RBF()(X), RBF()(QUERIES, X)
    assert_same_as_scikit_learn({"kernel": "precomputed"}, solver, K, y, cross, weights)
    np.testing.assert_array_equal(K, RBF()(X))


def test_a_function_of_two_sets_is_called_on_sets():
    calls = []

    def kernel(A, B):
        calls.append(A.ndim)
        return A @ B.T

    values = KernelRidge(kernel=kernel).fit(X, Y).predict(QUERIES)
    np.testing.assert_allclose(values, KernelRidge().fit(X, Y).predict(QUERIES))
    assert len(calls) < 50
    model = KernelRidge(kernel=rbf_kernel, kernel_params={"gamma": 0.5}).fit(X, Y)
    np.testing.assert_allclose(model.dual_coef_, KernelRidge(kernel=RBF()).fit(X, Y).dual_coef_)


@pytest.mark.parametrize("kernel", ["rbf", "cosine", of_rows])
def test_the_function_predicts(kernel):
    model = KernelRidge(kernel=kernel).fit(X[:20], Y[:20])
    np.testing.assert_allclose(model.function_(QUERIES), model.predict(QUERIES))
    first = KernelRidge(kernel=kernel).fit(X[:20], Y[:20, 0]).function_
    assert (model.function_[0] - first).norm() < 1e-10


def test_singular_and_indefinite_systems_get_least_squares():
    with pytest.warns(UserWarning, match="least-squares"):
        model = KernelRidge(alpha=0).fit(X, Y)
    slopes = np.linalg.lstsq(X, Y, rcond=None)[0]
    np.testing.assert_allclose(model.predict(QUERIES), QUERIES @ slopes)
    with pytest.warns(UserWarning, match="least-squares"):
        ours = KernelRidge(kernel="additive_chi2").fit(X, Y)
    with pytest.warns(UserWarning, match="least-squares"):
        theirs = kernel_ridge.KernelRidge(kernel="additive_chi2").fit(X, Y)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-8)
    with pytest.raises(ValueError, match="not positive definite"):
        KernelRidge(kernel="additive_chi2", solver="cg").fit(X, Y)


def test_an_asymmetric_matrix_does_not_pass_silently():
    with pytest.warns(linalg.LinAlgWarning, match="not symmetric"):
        KernelRidge(kernel="precomputed").fit([[2, 1], [0, 2]], [1, 1])


@pytest.mark.parametrize("most_stored", [0, 10**9])
def test_the_stated_residual_is_the_true_one(most_stored, monkeypatch):
    monkeypatch.setattr(_kernel_matrix, "_MOST_STORED_BYTES", most_stored)
    y = np.sin(MANY[:, 0])
    model = KernelRidge(0.01, kernel=RBF(), solver="cg", tol=1e-6).fit(MANY, y)
    residual = y - RBF()(MANY) @ model.dual_coef_ - 0.01 * model.dual_coef_
    assert model.residual_ == pytest.approx(np.linalg.norm(residual) / np.linalg.norm(y), rel=1e-4)
    assert model.residual_ <= 1e-6


def test_the_preconditioner_solves_a_smooth_kernel_at_once():
    model = KernelRidge(1e-3, kernel=RBF(), solver="cg").fit(MANY[:, :1], MANY[:, 1])
    assert model.n_iter_ <= 3


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_targets_does_not_matter(scale):
    model = KernelRidge(kernel="rbf", solver="cg")
    expected = model.fit(X, Y).dual_coef_
    np.testing.assert_allclose(model.fit(X, scale * Y).dual_coef_ / scale, expected, atol=1e-7)


def test_stopping_short_warns():
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        model = KernelRidge(1e-3, kernel=RBF(), solver="cg", max_iter=2).fit(MANY, MANY[:, 0])
    assert model.residual_ > 1e-8
    with pytest.warns(ConvergenceWarning, match="above tol=1e-30"):
        KernelRidge(kernel="rbf", solver="cg", tol=1e-30).fit(X, Y)


@pytest.mark.filterwarnings("ignore:K . alpha I is singular")
@pytest.mark.parametrize(
    ("params", "solver"),
    [({"alpha": 10}, "cg"), ({"alpha": 1e-9}, "cholesky"), ({"kernel": "sigmoid"}, "lstsq")],
)
def test_auto_iterates_only_while_that_pays(params, solver, monkeypatch):
    monkeypatch.setattr(_ridge, "_FEWEST_PRODUCTS", 1)
    rows = MANY[:900] if solver != "lstsq" else MANY[:300]
    model = KernelRidge(**({"kernel": "rbf"} | params)).fit(rows, np.sin(rows[:, 0]))
    assert model.solver_ == solver
    assert model.residual_ < 1e-8


def test_without_room_for_a_factor_memory_is_linear(monkeypatch):
    for module in (_memory, _ridge, _kernel_matrix):
        monkeypatch.setattr(module, "memory_budget", lambda: 10**8)
    rows = np.random.default_rng(1).normal(size=(6000, 1))
    with pytest.raises(MemoryError, match="solver='cg'"):
        KernelRidge(kernel="rbf", solver="cholesky").fit(rows, rows[:, 0])
    monkeypatch.setattr("gramian._operators.conjugate_gradients.memory_budget", lambda: 10**8)
    tracemalloc.start()
    model = KernelRidge(kernel="rbf").fit(rows, rows[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.solver_ == "cg"
    assert peak < 10**8


def test_threads_change_no_bit():
    one, two = (
        KernelRidge(kernel="rbf", solver="cg", n_threads=n).fit(MANY, MANY[:, 0]) for n in (1, 3)
    )
    np.testing.assert_array_equal(one.dual_coef_, two.dual_coef_)


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({"alpha": -1}, Y, "alpha must be"),
        ({"alpha": [1, 2]}, Y, "each of the 3 targets"),
        ({"alpha": 0, "solver": "cg"}, Y, "alpha above 0"),
        ({"kernel": "gaussian"}, Y, "kernel must be"),
        ({"kernel": "precomputed"}, Y, "square"),
        ({"kernel": "poly", "degree": 0.5, "coef0": -9}, Y, "not whole"),
        ({}, Y[:5], "y must have shape"),
        ({}, np.ma.masked_greater(Y, 0), "masked entries"),
        ({}, np.arange(len(Y)).astype("datetime64[D]"), "dates"),
    ],
)
def test_a_failed_fit_names_the_cause_and_changes_nothing(params, y, message):
    rows = X.copy()
    model = KernelRidge(kernel="rbf").fit(rows, Y)
    before = model.predict(QUERIES)
    rows[:] = 0
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(X, y)
    np.testing.assert_array_equal(model.predict(QUERIES), before)


def test_altered_attributes_are_refused():
    model = KernelRidge().fit(X, Y)
    model.dual_coef_ = model.dual_coef_[:5]
    with pytest.raises(ValueError, match="altered"):
        model.predict(QUERIES)


def test_a_grid_search_reaches_the_kernel():
    search = GridSearchCV(KernelRidge(0.1, kernel=RBF()), {"kernel__length_scale": [0.01, 1]})
    assert search.fit(X, Y).best_estimator_.kernel == RBF(1)


@pytest.mark.parametrize("solver", SOLVERS)
def test_verbose_shows_a_bar(solver, capsys):
    KernelRidge(solver=solver, verbose=True).fit(X, Y)
    assert "KernelRidge" in capsys.readouterr().err


@pytest.mark.parametrize("width", [1, 9])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_a_matrix_too_large_to_keep_is_kept_by_half(width, layout, monkeypatch):
    whole, kernel = 8 * len(MANY) ** 2, RBF(2.0) + RBF(1.0) * RBF(3.0)
    monkeypatch.setattr(_kernel_matrix, "_MOST_STORED_BYTES", 0.7 * whole)
    matrix = _kernel_matrix.KernelMatrix(kernel, layout(MANY), 1)
    tracemalloc.start()
    kept = matrix.prepared_for(1000, width)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert whole / 2 < peak < 0.75 * whole
    vectors = np.random.default_rng(0).normal(size=(width, len(MANY)))
    assert kept.times(vectors) == pytest.approx(vectors @ kernel(MANY), rel=0, abs=1e-11)
