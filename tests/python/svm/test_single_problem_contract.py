"""The regressors and detectors keep scikit-learn's contract, and share SVC's ways."""

import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks

from gramian import SVDD, SVR, NuSVR, OneClassSVM
from gramian.kernels import RBF, Linear
from gramian.svm import _solver
from tests.oracles import kernel_matrix, noisy_surface

KINDS = [SVDD, OneClassSVM, SVR, NuSVR]
each_kind = pytest.mark.parametrize("kind", KINDS)

WEIGHT_CHECKS = [
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
]


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def expected_failures(_estimator):
    reason = "it compares outputs to 1e-7, and the default tol is 1e-3"
    return dict.fromkeys(WEIGHT_CHECKS, reason)


@estimator_checks.parametrize_with_checks(
    [*(kind() for kind in KINDS), SVDD(kernel="linear"), SVR(kernel="precomputed")],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [SVR, NuSVR])
@pytest.mark.parametrize("name", WEIGHT_CHECKS)
def test_weight_checks_pass_at_a_tight_tolerance(kind, name):
    getattr(estimator_checks, name)(kind.__name__, kind(tol=1e-11))


@each_kind
def test_column_names_are_checked(kind):
    estimator_checks.check_dataframe_column_names_consistency(kind.__name__, kind())


@each_kind
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_weight_means_repetition(kind, convert):
    X, y = noisy_surface()
    weights = np.random.default_rng(0).integers(5, size=len(y))
    weighted = kind(tol=1e-10).fit(convert(X), y, sample_weight=weights)
    repeated = kind(tol=1e-10).fit(convert(X.repeat(weights, axis=0)), y.repeat(weights))
    assert_allclose(values(weighted, X), values(repeated, X), atol=1e-7)
    assert_allclose(weighted.dual_objective_, repeated.dual_objective_, rtol=1e-10)


@each_kind
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_rows_without_weight_are_left_out(kind, convert):
    X, y = noisy_surface()
    kept = np.flatnonzero(np.arange(len(y)) % 3)
    X[0], y[0] = 1e3, 1e30
    weighted = kind(tol=1e-10).fit(convert(X), y, sample_weight=np.arange(len(y)) % 3 > 0)
    without = kind(tol=1e-10).fit(convert(X[kept]), y[kept])
    assert_array_equal(weighted.support_, kept[without.support_])
    assert_allclose(values(weighted, X), values(without, X), atol=1e-7)


@each_kind
@pytest.mark.parametrize("kernel", ["rbf", "linear", RBF(3.0) + 0.1 * Linear()], ids=str)
def test_a_row_alone_or_in_any_batch_has_one_value(kind, kernel):
    X, y = noisy_surface()
    model = kind(kernel=kernel).fit(X, y)
    expected = values(model, X)
    assert_allclose(values(model, X[7:8]), expected[7:8], atol=1e-11)
    assert_allclose(values(model, sparse.csr_array(X)), expected, atol=1e-11)
    assert_array_equal(values(pickle.loads(pickle.dumps(model)), X), expected)


@each_kind
def test_untidy_read_only_csr_is_read_and_left_alone(kind):
    X, y = noisy_surface()
    halves = np.tile(X[:, ::-1] / 2, 2).ravel()
    layout = np.tile(np.arange(4)[::-1], 2 * len(X)), 8 * np.arange(len(X) + 1)
    untidy = sparse.csr_array((halves, *(part.astype(np.int64) for part in layout)), shape=X.shape)
    for array in (untidy.data, untidy.indices, untidy.indptr, y):
        array.flags.writeable = False
    model = kind(tol=1e-10).fit(untidy, y)
    assert_allclose(values(model, untidy), values(kind(tol=1e-10).fit(X, y), X), atol=1e-7)
    assert untidy.nnz == halves.size


@each_kind
def test_a_function_takes_samples_of_any_type(kind):
    def letters_in_common(A, B):
        return np.array([[len(set(a) & set(b)) for b in B] for a in A])

    words, y = ["pear", "peach", "plum", "apple", "grape", "lime", "lemon"], np.arange(7.0)
    counts = np.array([[letter in word for letter in "acehgilmnopru"] for word in words])
    model = kind(kernel=letters_in_common, tol=1e-10, warm_start=True).fit(words, y)
    linear = kind(kernel="linear", tol=1e-10).fit(counts, y)
    assert_allclose(values(model, words), values(linear, counts), atol=1e-7)
    assert model.fit(words[::-1], y[::-1]).n_iter_ == 0


@each_kind
def test_the_thread_count_changes_no_bit(kind):
    X, y = noisy_surface(1500)
    one, three = (kind(n_threads=count).fit(X, y) for count in (1, 3))
    assert_array_equal(values(one, X), values(three, X))


CHANGES = {
    SVDD: [{"nu": 0.03}, {"nu": 0.3}, {"C": 0.02}, {"C": np.inf}, {"nu": 1e-6}],
    OneClassSVM: [{"nu": 0.2}, {"nu": 0.8}, {"nu": 1e-6}],
    SVR: [{"C": 0.1}, {"C": 3}, {"epsilon": 0.4}],
    NuSVR: [{"C": 0.1}, {"C": 3}, {"nu": 0.2}, {"nu": 0.9}],
}


@pytest.mark.parametrize(
    ("kind", "change"),
    [(kind, change) for kind in KINDS for change in [*CHANGES[kind], {"gamma": 0.1}]],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_a_warm_start_reaches_the_same_optimum(kind, change):
    X, y = noisy_surface(200)
    warm = kind(gamma=0.05, tol=1e-9, warm_start=True).fit(X, y)
    first = values(warm, X)
    cold = kind(gamma=0.05, tol=1e-9).set_params(**change).fit(X, y)
    assert_allclose(values(warm.set_params(**change).fit(X, y), X), values(cold, X), atol=1e-6)
    warm.set_params(**kind(gamma=0.05, tol=1e-9, warm_start=True).get_params())
    assert_allclose(values(warm.fit(X, y), X), first, atol=1e-6)


@each_kind
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_warm_start_follows_a_sliding_window(kind, convert):
    X, y = noisy_surface(610, 8)
    warm = kind(gamma=0.05, warm_start=True).fit(convert(X[:600]), y[:600])
    window = np.random.default_rng(0).permutation(np.arange(5, 610))
    cold = kind(gamma=0.05).fit(convert(X[window]), y[window])
    warm.fit(convert(X[window]), y[window])
    assert warm.n_iter_ < cold.n_iter_
    assert_allclose(warm.dual_objective_, cold.dual_objective_, rtol=1e-5)
    assert warm.fit(convert(X[window]), y[window]).n_iter_ == 0


@each_kind
def test_a_warm_start_on_unrelated_data_is_a_cold_one(kind):
    X, y = noisy_surface()
    warm = kind(warm_start=True).fit(*noisy_surface(50, 7, seed=3)).fit(X, y)
    assert_array_equal(values(warm, X), values(kind().fit(X, y), X))


@pytest.mark.parametrize(
    ("kind", "advice"),
    [(SVDD, "raise nu"), (OneClassSVM, "lower gamma"), (SVR, "raise epsilon"), (NuSVR, "C or nu")],
)
@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"max_time": 1e-9}], ids=str)
def test_a_limit_gives_a_feasible_model_and_fitting_advice(kind, advice, limit):
    X, y = noisy_surface(300)
    with pytest.warns(ConvergenceWarning, match=f"{next(iter(limit))}=.*{advice}") as caught:
        model = kind(tol=1e-9, **limit).fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.fit_status_ == 1
    assert model.kkt_gap_.shape == model.dual_objective_.shape == (1,)
    assert model.dual_coef_.sum() == pytest.approx({SVDD: 1, OneClassSVM: 150}.get(kind, 0))
    assert np.isfinite(values(model, X)).all()


@pytest.mark.parametrize("kernel", ["rbf", "precomputed", kernel_matrix])
def test_symmetry_is_questioned_only_in_the_users_own_kernel(kernel):
    X, y = noisy_surface(40)
    with pytest.warns(ConvergenceWarning) as caught:
        SVR(kernel=kernel, tol=1e-300).fit(kernel_matrix(X, X), y)
    assert ("symmetric" in str(caught[0].message)) == (kernel != "rbf")


@each_kind
def test_overflow_is_an_error(kind):
    X, y = noisy_surface()
    with pytest.raises(ValueError, match="overflow"):
        kind(kernel="poly", degree=30, gamma=0.05).fit(1e6 * X, y)


@each_kind
def test_an_altered_model_is_refused(kind):
    X, y = noisy_surface()
    model = kind().fit(X, y)
    model.dual_coef_ = model.dual_coef_[:, 1:]
    with pytest.raises(ValueError, match="dual_coef_ has shape"):
        model.predict(X)


@each_kind
def test_verbose_shows_a_bar(kind, capfd):
    kind(verbose=True).fit(*noisy_surface())
    assert f"{kind.__name__}: 100%" in capfd.readouterr().err


BAD_PARAMETERS = {
    "nu": [0, -0.1, 1.01, np.nan, "0.5"],
    "C": [0, np.nan, "1"],
    "epsilon": [-1, np.inf],
    "gamma": [-1, "median"],
    "warm_start": ["yes", None],
}


@pytest.mark.parametrize(
    ("kind", "name"), [(k, name) for k in KINDS for name in BAD_PARAMETERS if name in vars(k())]
)
def test_a_bad_parameter_is_named(kind, name):
    for value in BAD_PARAMETERS[name]:
        with pytest.raises(ValueError, match=f"^{name} must be .*got {re.escape(repr(value))}"):
            kind(**{name: value}).fit(np.eye(2), [0, 1])


@pytest.mark.parametrize(("cache_size", "megabytes"), [(50, 50), (1e9, 300), ("auto", 100)])
def test_the_cache_fits_the_memory_budget(cache_size, megabytes, monkeypatch):
    monkeypatch.setattr(_solver, "memory_budget", lambda: 400 * 2**20)
    assert SVR(cache_size=cache_size)._solver().cache_bytes(10**6) == megabytes * 2**20
