import numpy as np
import pytest
from scipy import sparse
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from gramian import KernelPCA
from gramian._runtime import memory as _memory
from gramian.kernels import RBF

RANDOM = np.random.default_rng(0)
X, QUERIES = RANDOM.random((300, 4)) * [1, 2, 3, 4], RANDOM.random((7, 4))
MANY = RANDOM.normal(size=(1200, 3)) * [1, 0.8, 0.6]
SOLVERS = ["dense", "arpack"]


def assert_same_as_scikit_learn(params, solver, rows=X, queries=QUERIES):
    ours = KernelPCA(**params, eigen_solver=solver)
    theirs = decomposition.KernelPCA(**params, eigen_solver="dense")
    np.testing.assert_allclose(ours.fit_transform(rows), theirs.fit_transform(rows), atol=1e-6)
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-9)
    np.testing.assert_allclose(ours.eigenvectors_, theirs.eigenvectors_, atol=1e-7)
    np.testing.assert_allclose(ours.transform(queries), theirs.transform(queries), atol=1e-6)
    assert ours.gamma_ == theirs.gamma_
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()
    return ours, theirs


@parametrize_with_checks([KernelPCA(), KernelPCA(2, kernel=RBF())])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_defaults_are_scikit_learns():
    assert decomposition.KernelPCA().get_params().items() <= KernelPCA().get_params().items()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "cosine"])
def test_every_kernel_gives_scikit_learns_components(kernel, layout, solver):
    params = {"n_components": 3, "kernel": kernel}
    assert_same_as_scikit_learn(params, solver, layout(X), layout(QUERIES))


@pytest.mark.parametrize("solver", SOLVERS)
def test_precomputed_and_callable_kernels(solver):
    K = RBF()(X)
    params = {"n_components": 5, "kernel": "precomputed"}
    assert_same_as_scikit_learn(params, solver, K, RBF()(QUERIES, X))
    np.testing.assert_array_equal(K, RBF()(X))
    params = {"n_components": 2, "kernel": lambda x, y: np.minimum(x, y).sum()}
    assert_same_as_scikit_learn(params, solver, X[:100])


def test_the_learned_inverse_is_scikit_learns():
    params = {"n_components": 6, "kernel": "rbf", "alpha": 0.1, "fit_inverse_transform": True}
    ours, theirs = assert_same_as_scikit_learn(params, "dense")
    Z = ours.transform(QUERIES)
    np.testing.assert_allclose(ours.inverse_transform(Z), theirs.inverse_transform(Z), atol=1e-8)
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-7)
    assert not hasattr(ours.set_params(fit_inverse_transform=False).fit(X), "dual_coef_")


@pytest.mark.parametrize("length_scale", [0.03, 0.3, 1.0, 30.0])
def test_iteration_finds_the_leading_pairs_of_narrow_and_wide_kernels(length_scale):
    model = KernelPCA(8, kernel=RBF(length_scale)).fit(MANY)
    K = RBF(length_scale)(MANY)
    K = K - K.mean(axis=0) - K.mean(axis=1)[:, np.newaxis] + K.mean()
    values, vectors = model.eigenvalues_, model.eigenvectors_
    np.testing.assert_allclose(values, np.linalg.eigvalsh(K)[::-1][:8], rtol=1e-8)
    assert (np.linalg.norm(K @ vectors - values * vectors, axis=0) < 1e-8 * values + 1e-11).all()
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(8), atol=1e-12)


def test_crowded_eigenvalues_fall_back_on_a_full_decomposition():
    grid = np.arange(700.0)[:, np.newaxis]
    expected = KernelPCA(3, kernel="rbf", eigen_solver="dense").fit_transform(grid)
    np.testing.assert_allclose(KernelPCA(3, kernel="rbf").fit_transform(grid), expected, atol=1e-6)


def test_a_small_tight_cluster_among_isolated_points_is_found():
    rows = np.vstack([100.0 * np.arange(1000)[:, np.newaxis], [[-50.0]] * 3])
    assert KernelPCA(2, kernel="rbf").fit(rows).eigenvalues_[0] == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("kernel", "rows", "rank"),
    [
        ("linear", X[:, :2] + 1e6, 2),
        ("poly", X[:, :1], 3),
        ("rbf", np.tile(X[:3], (100, 1)), 2),
        ("rbf", np.ones((300, 2)), 0),
        ("linear", np.full((300, 2), 0.1), 0),
        ("linear", X[:1], 0),
        ("precomputed", (X @ X.T).astype(np.float32), 4),
    ],
)
def test_zero_eigenvalues_give_zero_coordinates(kernel, rows, rank, solver):
    model = KernelPCA(6, kernel=kernel, eigen_solver=solver)
    Z = model.fit_transform(rows)
    assert np.count_nonzero(model.eigenvalues_) == rank
    assert not Z[:, rank:].any()
    np.testing.assert_allclose(model.transform(rows), Z, atol=1e-6)
    assert model.set_params(remove_zero_eig=True).fit(rows).transform(rows).shape[1] == rank
    assert KernelPCA(kernel=kernel).fit_transform(rows).shape[1] == rank


def test_signs_are_stable_even_on_symmetric_data():
    rows = np.linspace(-3, 3, 300)[:, np.newaxis]
    expected = KernelPCA(4, kernel="rbf", eigen_solver="dense").fit_transform(rows)
    for seed in range(4):
        model = KernelPCA(4, kernel="rbf", eigen_solver="randomized", random_state=seed)
        np.testing.assert_allclose(model.fit_transform(rows), expected, atol=1e-7)


def test_a_second_fit_and_more_threads_change_no_bit():
    one, two = (KernelPCA(5, kernel="rbf", n_threads=n).fit_transform(MANY) for n in (1, 3))
    np.testing.assert_array_equal(one, two)


def test_stopping_short_warns_and_verbose_shows_a_bar(capsys):
    with pytest.warns(ConvergenceWarning, match="after 1 iterations"):
        KernelPCA(5, kernel="rbf", max_iter=1, verbose=True).fit(MANY)
    assert "Eigenvectors" in capsys.readouterr().err


def test_all_components_of_many_rows_are_refused_and_a_few_are_not(monkeypatch):
    monkeypatch.setattr(_memory, "memory_budget", lambda: 2 * 10**7)
    with pytest.raises(MemoryError, match="few components"):
        KernelPCA(kernel="rbf").fit(MANY)
    assert KernelPCA(3, kernel="rbf").fit_transform(MANY).shape == (1200, 3)
    assert KernelPCA().fit_transform(MANY).shape == (1200, 3)


@pytest.mark.parametrize(
    ("params", "rows", "message"),
    [
        ({"n_components": 0}, X, "n_components must be"),
        ({"n_components": None, "kernel": "sigmoid"}, X, "significant negative eigenvalues"),
        ({"kernel": "precomputed", "fit_inverse_transform": True}, np.eye(3), "precomputed"),
        ({"kernel": "chi2"}, -X, "no negative entry"),
    ],
)
def test_a_failed_fit_names_the_cause_and_changes_nothing(params, rows, message):
    model = KernelPCA(2, kernel="rbf").fit(X)
    before = model.transform(QUERIES)
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(rows)
    np.testing.assert_array_equal(model.transform(QUERIES), before)
